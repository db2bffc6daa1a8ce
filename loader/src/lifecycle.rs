//! `urLoaderInit`, `urLoaderTearDown` and `urAdapterGet`.
//!
//! Teardown only ends the listing of adapters. Objects stay usable, because programs release them
//! from exit handlers and static destructors.

use crate::adapter::Adapter;
use crate::{config, discovery, release};
use parking_lot::Mutex;
use std::ffi::{CString, c_char};
use ur_api::call::*;
use ur_api::error::Result;
use ur_api::*;

struct State {
    inits: usize,
    adapters: Vec<&'static Adapter>,
    report: Option<CString>,
}

static STATE: Mutex<State> = Mutex::new(State {
    inits: 0,
    adapters: Vec::new(),
    report: None,
});

pub fn init(a: urLoaderInit) -> Result {
    ur_trace::log::install(|level, message| ur_trace::log::write(level, "loader", message));
    release::ensure_served().inspect_err(|error| tracing::error!("{error}"))?;
    config::enable_layers(a.hLoaderConfig)?;
    let mut state = STATE.lock();
    if state.inits == 0 {
        let (adapters, report) = discovery::discover();
        state.adapters = adapters;
        state.report = serde_json::to_vec(&report)
            .ok()
            .and_then(|json| CString::new(json).ok());
    }
    state.inits += 1;
    Ok(())
}

pub fn tear_down(_: urLoaderTearDown) -> Result {
    let mut state = STATE.lock();
    if state.inits == 1 {
        crate::validation::report_leaks();
    }
    state.inits = state.inits.saturating_sub(1);
    Ok(())
}

/// The adapters that the latest search found, in its order.
pub fn adapters() -> Vec<&'static Adapter> {
    STATE.lock().adapters.clone()
}

pub fn report() -> *const c_char {
    STATE.lock().report.as_deref().unwrap_or(c"{}").as_ptr()
}

pub unsafe fn get_adapters(a: urAdapterGet) -> Result {
    ensure!(
        STATE.lock().inits > 0,
        UR_RESULT_ERROR_UNINITIALIZED,
        "call urLoaderInit first"
    );
    ensure!(
        a.NumEntries != 0 || a.phAdapters.is_null(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is a list, but room for 0 entries"
    );
    let adapters = adapters();
    let room = if a.phAdapters.is_null() {
        0
    } else {
        a.NumEntries as usize
    };
    for (index, adapter) in adapters.iter().take(room).enumerate() {
        let failed = |reason| {
            error!(
                UR_RESULT_ERROR_UNINITIALIZED,
                "the {} adapter fails: {reason}", adapter.name
            )
        };
        // SAFETY: the list has room for this entry.
        unsafe {
            a.phAdapters
                .add(index)
                .write(adapter.entries.get_handle().map_err(failed)?)
        };
    }
    // SAFETY: the pointer is null or valid.
    unsafe { a.pNumAdapters.as_mut() }
        .into_iter()
        .for_each(|count| *count = adapters.len() as u32);
    Ok(())
}
