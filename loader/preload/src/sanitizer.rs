//! Hands a program whose kernels are built with `-fsanitize` to Intel's loader.
//!
//! Such kernels need a layer that only that loader has. The first sign of one is that libsycl asks
//! for the layer, after it has made a configuration with our loader and before `urLoaderInit`. So
//! the layers' names are kept here, and Intel's loader is started with a configuration of its own.
//! The program's configuration stays with our loader until it is released.

use crate::route::{intel_function, our_function};
use crate::warn;
use std::ffi::{CStr, CString, c_char};
use std::mem::transmute;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use ur_api::release::oneapi::SANITIZER_LAYERS;
use ur_api::*;

type Config = ur_loader_config_handle_t;
type Create = unsafe extern "C" fn(*mut Config) -> ur_result_t;
type EnableLayer = unsafe extern "C" fn(Config, *const c_char) -> ur_result_t;
type Init = unsafe extern "C" fn(ur_device_init_flags_t, Config) -> ur_result_t;
type Release = unsafe extern "C" fn(Config) -> ur_result_t;

/// The layers that the program has asked for.
static LAYERS: Mutex<Vec<CString>> = Mutex::new(Vec::new());
static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);
/// Once our loader has been asked to start, handles may exist, and it is too late to hand over.
static HAS_STARTED_OURS: AtomicBool = AtomicBool::new(false);

/// The function for this name, unless it is simply our loader's.
pub fn function(name: &str) -> Option<usize> {
    let is_handed_over = IS_HANDED_OVER.load(Relaxed);
    match name {
        "urLoaderConfigEnableLayer" => Some(enable_layer as EnableLayer as usize),
        "urLoaderInit" if is_handed_over => Some(start_intel_s_loader as Init as usize),
        "urLoaderInit" => {
            HAS_STARTED_OURS.store(true, Relaxed);
            None
        }
        _ if is_handed_over && !name.starts_with("urLoaderConfig") => intel_function(name),
        _ => None,
    }
}

/// # Safety
/// The arguments are valid for `urLoaderConfigEnableLayer`.
unsafe extern "C" fn enable_layer(config: Config, name: *const c_char) -> ur_result_t {
    if !name.is_null() {
        // SAFETY: the name is a C string.
        let layer = unsafe { CStr::from_ptr(name) };
        LAYERS.lock().unwrap().push(layer.into());
        if SANITIZER_LAYERS.contains(&&*layer.to_string_lossy()) && hand_over() {
            return UR_RESULT_SUCCESS;
        }
    }
    match our_function("urLoaderConfigEnableLayer") {
        // SAFETY: the function of that name has this signature, and the arguments are its own.
        Some(ours) => unsafe { transmute::<usize, EnableLayer>(ours)(config, name) },
        None => UR_RESULT_ERROR_UNINITIALIZED,
    }
}

/// Whether Intel's loader serves the process from now on.
fn hand_over() -> bool {
    if HAS_STARTED_OURS.load(Relaxed) || intel_function("urLoaderInit").is_none() {
        return false;
    }
    if !IS_HANDED_OVER.swap(true, Relaxed) {
        warn(
            "this program's kernels are built with a sanitizer that only Intel's runtime has, so \
             this process is left to it; for NVIDIA GPUs, build without -fsanitize and use \
             compute-sanitizer",
        );
    }
    true
}

/// # Safety
/// The flags are valid for `urLoaderInit`.
unsafe extern "C" fn start_intel_s_loader(
    flags: ur_device_init_flags_t,
    _our_config: Config,
) -> ur_result_t {
    let names = [
        "urLoaderConfigCreate",
        "urLoaderConfigEnableLayer",
        "urLoaderInit",
        "urLoaderConfigRelease",
    ];
    let [Some(create), Some(enable), Some(init), Some(release)] = names.map(intel_function) else {
        return UR_RESULT_ERROR_UNINITIALIZED;
    };
    let layers = LAYERS.lock().unwrap().clone();
    let mut config = Config::default();
    // SAFETY: each function has the signature of its name in every release. The configuration is
    // live from the first call to the last, and if that fails it is null, which the others take.
    unsafe {
        transmute::<usize, Create>(create)(&mut config);
        for layer in layers {
            transmute::<usize, EnableLayer>(enable)(config, layer.as_ptr());
        }
        let result = transmute::<usize, Init>(init)(flags, config);
        transmute::<usize, Release>(release)(config);
        result
    }
}
