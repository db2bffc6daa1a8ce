//! `urLoaderConfig*`, and the layers that a configuration or `UR_ENABLE_LAYERS` turns on.
//!
//! A configuration is only a list of layers, which `urLoaderInit` enables for the rest of the
//! process. Its handle is looked up in a map, so one that has been released is an error.

use crate::validation::{BOUNDS, LEAKS, LIFETIMES, PARAMETERS, enable};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::CStr;
use ur_api::call::*;
use ur_api::error::Result;
use ur_api::release::oneapi;
use ur_api::*;

type EnableLayer = fn();

/// Each layer's name, and what turns it on.
const LAYERS: &[(&str, EnableLayer)] = &[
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

/// Finds a layer by its name, whose `UR_LAYER_` may be left out.
fn layer_named(name: &str) -> Result<EnableLayer, String> {
    setting::choose(&format!("UR_LAYER_{name}"), LAYERS).or_else(|_| setting::choose(name, LAYERS))
}

struct Config {
    /// The handle is the address of this word, because the argument checks read a handle's first
    /// word.
    _first_word: Box<usize>,
    references: u32,
    layers: Vec<EnableLayer>,
}

/// The live configurations, by their handles' addresses.
static CONFIGS: Mutex<BTreeMap<usize, Config>> = Mutex::new(BTreeMap::new());

fn with_config<T>(
    handle: ur_loader_config_handle_t,
    action: impl FnOnce(&mut Config) -> T,
) -> Result<T> {
    match CONFIGS.lock().get_mut(&handle.0.addr()) {
        Some(config) => Ok(action(config)),
        None => Err(error!(
            UR_RESULT_ERROR_INVALID_ARGUMENT,
            "hLoaderConfig is not a live loader configuration"
        )),
    }
}

fn ensure_live(handle: ur_loader_config_handle_t) -> Result {
    with_config(handle, |_| ())
}

/// Turns on the layers of the configuration, which may be null, and those of `UR_ENABLE_LAYERS`.
pub fn enable_layers(handle: ur_loader_config_handle_t) -> Result {
    if !handle.0.is_null() {
        for enable_layer in with_config(handle, |config| config.layers.clone())? {
            enable_layer();
        }
    }
    let names = setting::get("UR_ENABLE_LAYERS").unwrap_or_default();
    for name in setting::parts(&names, &[',', ';', ':', ' ']) {
        match layer_named(name) {
            Ok(enable_layer) => enable_layer(),
            Err(problem) => tracing::warn!("UR_ENABLE_LAYERS: {problem}"),
        }
    }
    Ok(())
}

/// # Safety
/// `phLoaderConfig` is writable.
pub unsafe fn create(call: urLoaderConfigCreate) -> Result {
    let first_word = Box::new(0);
    let handle = ur_loader_config_handle_t((&raw const *first_word).cast_mut().cast());
    let config = Config {
        _first_word: first_word,
        references: 1,
        layers: Vec::new(),
    };
    CONFIGS.lock().insert(handle.0.addr(), config);
    // SAFETY: `phLoaderConfig` is writable; the argument checks have refused a null one.
    unsafe { call.phLoaderConfig.write(handle) };
    Ok(())
}

pub fn retain(call: urLoaderConfigRetain) -> Result {
    with_config(call.hLoaderConfig, |config| config.references += 1)
}

pub fn release(call: urLoaderConfigRelease) -> Result {
    with_config(call.hLoaderConfig, |config| {
        config.references = config.references.saturating_sub(1);
    })?;
    CONFIGS.lock().retain(|_, config| config.references > 0);
    Ok(())
}

/// # Safety
/// `pPropValue` is null or has room for `propSize` bytes, and `pPropSizeRet` is null or writable.
pub unsafe fn get_info(call: urLoaderConfigGetInfo) -> Result {
    let references = with_config(call.hLoaderConfig, |config| config.references)?;
    // The argument checks let only two queries through, and the other is for the available layers.
    let answer = if call.propName == UR_LOADER_CONFIG_INFO_REFERENCE_COUNT {
        references.to_ne_bytes().to_vec()
    } else {
        let names: Vec<_> = LAYERS.iter().map(|&(name, _)| name).collect();
        format!("{}\0", names.join(";")).into_bytes()
    };
    let size = answer.len();
    if !call.pPropValue.is_null() {
        let room = call.propSize;
        ensure!(
            size <= room,
            UR_RESULT_ERROR_INVALID_SIZE,
            "the answer has {size} bytes, but propSize is {room}"
        );
        // SAFETY: the buffer has `propSize` bytes, which is at least `size`.
        unsafe { std::ptr::copy_nonoverlapping(answer.as_ptr(), call.pPropValue.cast(), size) };
    }
    // SAFETY: `pPropSizeRet` is null or writable.
    if let Some(size_output) = unsafe { call.pPropSizeRet.as_mut() } {
        *size_output = size;
    }
    Ok(())
}

/// # Safety
/// `pLayerName` is a C string.
pub unsafe fn enable_layer(call: urLoaderConfigEnableLayer) -> Result {
    // SAFETY: `pLayerName` is a C string; the argument checks have refused a null one.
    let name = unsafe { CStr::from_ptr(call.pLayerName) }.to_string_lossy();
    if oneapi::SANITIZER_LAYERS.contains(&&*name) {
        let sentence = format!(
            "only Intel's runtime has the device sanitizer {name}; start the program with \
             `urrun --`, which hands it over, or build it without -fsanitize"
        );
        // libsycl goes on, and fails later for a cause that does not name this one.
        ur_trace::log::write(UR_LOGGER_LEVEL_ERROR, "loader", &sentence);
        return Err(error!(UR_RESULT_ERROR_LAYER_NOT_PRESENT, "{sentence}"));
    }
    let layer = layer_named(&name)
        .map_err(|problem| error!(UR_RESULT_ERROR_LAYER_NOT_PRESENT, "{problem}"))?;
    with_config(call.hLoaderConfig, |config| config.layers.push(layer))
}

/// Accepts the callback and never calls it. Upstream passes code locations only to XPTI
/// subscribers, which this loader does not have.
pub fn set_code_location_callback(call: urLoaderConfigSetCodeLocationCallback) -> Result {
    ensure_live(call.hLoaderConfig)
}

pub fn set_mocking_enabled(call: urLoaderConfigSetMockingEnabled) -> Result {
    ensure_live(call.hLoaderConfig)?;
    ensure!(
        !bool::from(call.enable),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "there is no mock adapter; for one that needs no driver, set UR_ADAPTERS_FORCE_LOAD=host"
    );
    Ok(())
}
