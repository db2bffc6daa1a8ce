//! `urLoaderConfig*`, and the layers that a configuration or `UR_ENABLE_LAYERS` turns on.

use crate::validation::{BOUNDS, LEAKS, LIFETIMES, PARAMETERS, enable};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::CStr;
use ur_api::call::*;
use ur_api::error::Result;
use ur_api::*;

/// Each layer and what turns it on.
const LAYERS: &[(&str, fn())] = &[
    ("UR_LAYER_TRACING", ur_trace::enable_layer),
    // The API lists copies past the end among a function's errors.
    ("UR_LAYER_PARAMETER_VALIDATION", || {
        enable(PARAMETERS | BOUNDS)
    }),
    ("UR_LAYER_BOUNDS_CHECKING", || enable(BOUNDS)),
    ("UR_LAYER_LEAK_CHECKING", || enable(LEAKS)),
    ("UR_LAYER_LIFETIME_VALIDATION", || enable(LIFETIMES)),
    ("UR_LAYER_FULL_VALIDATION", || {
        enable(PARAMETERS | BOUNDS | LEAKS | LIFETIMES)
    }),
];

/// The prefix may be left out.
fn layer_named(name: &str) -> Result<fn(), String> {
    setting::choose(&format!("UR_LAYER_{name}"), LAYERS).or_else(|_| setting::choose(name, LAYERS))
}

struct Config {
    /// The handle is the address of this word.
    _anchor: Box<usize>,
    references: u32,
    layers: Vec<fn()>,
}

static CONFIGS: Mutex<BTreeMap<usize, Config>> = Mutex::new(BTreeMap::new());

fn with<T>(handle: ur_loader_config_handle_t, act: impl FnOnce(&mut Config) -> T) -> Result<T> {
    let found = CONFIGS.lock().get_mut(&handle.0.addr()).map(act);
    found.ok_or_else(|| {
        error!(
            UR_RESULT_ERROR_INVALID_ARGUMENT,
            "hLoaderConfig is not a live loader configuration"
        )
    })
}

pub fn enable_layers(handle: ur_loader_config_handle_t) -> Result {
    if !handle.0.is_null() {
        with(handle, |config| config.layers.clone())?
            .iter()
            .for_each(|enable| enable());
    }
    for name in setting::parts(
        &setting::get("UR_ENABLE_LAYERS").unwrap_or_default(),
        &[',', ';', ':', ' '],
    ) {
        match layer_named(name) {
            Ok(enable) => enable(),
            Err(problem) => tracing::warn!("UR_ENABLE_LAYERS: {problem}"),
        }
    }
    Ok(())
}

pub unsafe fn create(a: urLoaderConfigCreate) -> Result {
    let anchor = Box::new(0);
    let handle = ur_loader_config_handle_t((&raw const *anchor).cast_mut().cast());
    CONFIGS.lock().insert(
        handle.0.addr(),
        Config {
            _anchor: anchor,
            references: 1,
            layers: Vec::new(),
        },
    );
    // SAFETY: the pointer has been checked.
    unsafe { a.phLoaderConfig.write(handle) };
    Ok(())
}

pub fn retain(a: urLoaderConfigRetain) -> Result {
    with(a.hLoaderConfig, |config| config.references += 1)
}

pub fn release(a: urLoaderConfigRelease) -> Result {
    with(a.hLoaderConfig, |config| {
        config.references = config.references.saturating_sub(1)
    })?;
    CONFIGS.lock().retain(|_, config| config.references > 0);
    Ok(())
}

pub unsafe fn get_info(a: urLoaderConfigGetInfo) -> Result {
    let references = with(a.hLoaderConfig, |config| config.references)?;
    let answer = match a.propName {
        UR_LOADER_CONFIG_INFO_REFERENCE_COUNT => references.to_ne_bytes().to_vec(),
        _ => (LAYERS
            .iter()
            .map(|layer| layer.0)
            .collect::<Vec<_>>()
            .join(";")
            + "\0")
            .into_bytes(),
    };
    let (needed, room) = (answer.len(), a.propSize);
    // SAFETY: each pointer is null or has the room that the caller states.
    unsafe {
        if !a.pPropValue.is_null() {
            ensure!(
                needed <= room,
                UR_RESULT_ERROR_INVALID_SIZE,
                "the answer has {needed} bytes, but propSize is {room}"
            );
            a.pPropValue
                .cast::<u8>()
                .copy_from_nonoverlapping(answer.as_ptr(), needed);
        }
        a.pPropSizeRet
            .as_mut()
            .into_iter()
            .for_each(|size| *size = needed);
    }
    Ok(())
}

pub unsafe fn enable_layer(a: urLoaderConfigEnableLayer) -> Result {
    // SAFETY: the name has been checked, and is a C string.
    let name = unsafe { CStr::from_ptr(a.pLayerName) }.to_string_lossy();
    let enable = layer_named(&name)
        .map_err(|problem| error!(UR_RESULT_ERROR_LAYER_NOT_PRESENT, "{problem}"))?;
    with(a.hLoaderConfig, |config| config.layers.push(enable))
}

/// Upstream passes code locations to XPTI subscribers only, which this loader does not have.
pub fn set_code_location_callback(a: urLoaderConfigSetCodeLocationCallback) -> Result {
    with(a.hLoaderConfig, |_| ())
}

pub fn set_mocking_enabled(a: urLoaderConfigSetMockingEnabled) -> Result {
    with(a.hLoaderConfig, |_| ())?;
    let advice =
        "there is no mock adapter; for one that needs no driver, set UR_ADAPTERS_FORCE_LOAD=host";
    ensure!(
        !bool::from(a.enable),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "{advice}"
    );
    Ok(())
}
