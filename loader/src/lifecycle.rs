//! `urLoaderInit`, `urLoaderTearDown` and `urAdapterGet`.
//!
//! Inits are counted, and the first one searches for adapters. Teardown only ends the listing of
//! adapters. Objects stay usable, because programs release them from exit handlers and static
//! destructors.

use crate::adapter::Adapter;
use crate::{config, discovery, release, validation};
use parking_lot::Mutex;
use std::ffi::{CString, c_char};
use ur_api::call::{urAdapterGet, urLoaderInit, urLoaderTearDown};
use ur_api::error::Result;
use ur_api::*;

struct State {
    /// How many calls of `urLoaderInit` no teardown has matched yet.
    init_count: usize,
    adapters: Vec<&'static Adapter>,
    /// The latest search, as JSON.
    report: Option<CString>,
}

static STATE: Mutex<State> = Mutex::new(State {
    init_count: 0,
    adapters: Vec::new(),
    report: None,
});

pub fn init(call: urLoaderInit) -> Result {
    ur_trace::log::install(|level, message| ur_trace::log::write(level, "loader", message));
    if let Err(error) = release::ensure_served() {
        // With no adapter to ask for the last error, the log is the only way to the user.
        tracing::error!("{error}");
        return Err(error);
    }
    config::enable_layers(call.hLoaderConfig)?;
    let mut state = STATE.lock();
    if state.init_count == 0 {
        if let Some(prepare) = ur_api::release::preload_prepare() {
            prepare();
        }
        let found = discovery::discover();
        state.adapters = found.adapters;
        state.report = serde_json::to_vec(&found.report)
            .ok()
            .and_then(|json| CString::new(json).ok());
    }
    state.init_count += 1;
    Ok(())
}

pub fn tear_down(_: urLoaderTearDown) -> Result {
    let mut state = STATE.lock();
    if state.init_count == 1 {
        validation::report_leaks();
    }
    state.init_count = state.init_count.saturating_sub(1);
    Ok(())
}

/// The adapters that the latest search found, in its order.
pub fn adapters() -> Vec<&'static Adapter> {
    STATE.lock().adapters.clone()
}

/// The latest search as JSON, which is valid until the next search.
pub fn report() -> *const c_char {
    STATE.lock().report.as_deref().unwrap_or(c"{}").as_ptr()
}

/// # Safety
/// `phAdapters` is null or has room for `NumEntries` handles, and `pNumAdapters` is null or
/// writable.
pub unsafe fn get_adapters(call: urAdapterGet) -> Result {
    ensure!(
        STATE.lock().init_count > 0,
        UR_RESULT_ERROR_UNINITIALIZED,
        "call urLoaderInit first"
    );
    let has_list = !call.phAdapters.is_null();
    ensure!(
        !has_list || call.NumEntries != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is a list, but room for 0 entries"
    );
    let adapters = adapters();
    let room = if has_list {
        call.NumEntries as usize
    } else {
        0
    };
    for (index, adapter) in adapters.iter().take(room).enumerate() {
        let handle = adapter.entries.get_handle().map_err(|reason| {
            error!(
                UR_RESULT_ERROR_UNINITIALIZED,
                "the {} adapter fails: {reason}", adapter.name
            )
        })?;
        // SAFETY: the list is not null, and the index is below `NumEntries`.
        unsafe { call.phAdapters.add(index).write(handle) };
    }
    // SAFETY: `pNumAdapters` is null or writable.
    if let Some(count) = unsafe { call.pNumAdapters.as_mut() } {
        *count = adapters.len() as u32;
    }
    Ok(())
}
