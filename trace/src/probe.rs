//! Tells libsycl's probes from failures.
//!
//! libsycl learns what a device has by asking, and takes an error for a no. The same call from a C
//! program, which has no libsycl, is a failure like any other.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use ur_api::call::{self, Function};
use ur_api::*;

/// Whether the call has failed in a way that libsycl expects and goes on from.
#[inline]
pub fn is_probe(function: &Function, result: ur_result_t) -> bool {
    result != UR_RESULT_SUCCESS && is_expected(function, result) && has_libsycl()
}

fn is_expected(function: &Function, result: ur_result_t) -> bool {
    let is_unsupported = matches!(
        result,
        UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION | UR_RESULT_ERROR_UNSUPPORTED_FEATURE
    );
    match function.id {
        // Each of a program's images is offered to the device in turn.
        call::urDeviceSelectBinary::ID => result == UR_RESULT_ERROR_INVALID_BINARY,
        // Intel's loader asks every adapter, also one whose driver is not installed.
        call::urAdapterGet::ID => true,
        call::urDeviceGetInfo::ID
        | call::urContextGetInfo::ID
        | call::urKernelGetGroupInfo::ID
        | call::urKernelGetSuggestedLocalWorkSize::ID => is_unsupported,
        _ => false,
    }
}

/// Whether the process has libsycl.
pub fn has_libsycl() -> bool {
    // A program may load libsycl later, so only a yes is remembered.
    static WAS_FOUND: AtomicBool = AtomicBool::new(false);
    if !WAS_FOUND.load(Relaxed) && release::loaded_libsycl().is_some() {
        WAS_FOUND.store(true, Relaxed);
    }
    WAS_FOUND.load(Relaxed)
}

/// A probe's sentence without its advice, since nothing needs to be done.
pub fn cause_in(sentence: &str) -> &str {
    sentence
        .split_once("; ")
        .map_or(sentence, |(cause, _)| cause)
}
