//! Small things that several back ends need: the host's clock, the answers about a build, and who
//! the client is.

use crate::{Error, Reply, Result};
use std::ffi::CStr;
use ur_api::*;

/// The host's clock in nanoseconds, as libsycl's `steady_clock` reads it.
pub fn host_clock() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a local of the type that the call fills.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// Answers a build query from the `outcome` of the last build, whose error is the log. `built` is
/// the type of binary that a successful build leaves.
pub fn build_info<T>(
    outcome: Option<&Result<T>>,
    built: ur_program_binary_type_t,
    options: &CStr,
    query: ur_program_build_info_t,
    reply: &mut Reply,
) -> Result {
    match (query, outcome) {
        (UR_PROGRAM_BUILD_INFO_STATUS, None) => reply.value(UR_PROGRAM_BUILD_STATUS_NONE),
        (UR_PROGRAM_BUILD_INFO_STATUS, Some(Ok(_))) => reply.value(UR_PROGRAM_BUILD_STATUS_SUCCESS),
        (UR_PROGRAM_BUILD_INFO_STATUS, _) => reply.value(UR_PROGRAM_BUILD_STATUS_ERROR),
        (UR_PROGRAM_BUILD_INFO_BINARY_TYPE, Some(Ok(_))) => reply.value(built),
        (UR_PROGRAM_BUILD_INFO_BINARY_TYPE, _) => reply.value(UR_PROGRAM_BINARY_TYPE_NONE),
        (UR_PROGRAM_BUILD_INFO_LOG, Some(Err(error))) => reply.text(error.to_string()),
        (UR_PROGRAM_BUILD_INFO_LOG, _) => reply.text(""),
        (UR_PROGRAM_BUILD_INFO_OPTIONS, _) => reply.list(options.to_bytes_with_nul()),
        _ => Ok(()),
    }
}

/// Makes sure that a SYCL program's exception has this error's sentence.
///
/// libsycl asks for the sentence only after `UR_RESULT_ERROR_ADAPTER_SPECIFIC`, so it gets that
/// code. Any other caller gets the error as it is.
pub fn show_to_libsycl(error: Error) -> Error {
    if serves_libsycl() {
        error.with_code(UR_RESULT_ERROR_ADAPTER_SPECIFIC)
    } else {
        error
    }
}

/// Whether the process has libsycl, which misuses a few capabilities that it is therefore not told
/// of.
pub fn serves_libsycl() -> bool {
    ur_trace::has_libsycl()
}
