//! The device queries whose numbers depend on the oneAPI release.
//!
//! oneAPI 2026.2 moved six Intel GPU queries up by one, and gave the freed number to another query.
//! The API table has the new numbers. A query is renumbered when only one of the caller and the
//! adapter has the old ones.

use crate::dispatch::{Route, forward};
use crate::release::LIBSYCL;
use ur_api::call::{Call, urDeviceGetInfo};
use ur_api::release::oneapi::OneApi;
use ur_api::*;

/// The query that took the freed number.
const FIRST: u32 = UR_DEVICE_INFO_MAX_WORK_GROUPS.0;
/// The last of the six that moved.
const LAST: u32 = UR_DEVICE_INFO_MAX_LANES_PER_HW_THREAD.0;

/// Whether this number means different queries in different releases.
#[inline(always)]
pub fn is_ambiguous(query: ur_device_info_t) -> bool {
    (FIRST..=LAST).contains(&query.0)
}

/// Asks an ambiguous query by the number that the device's adapter knows it by.
///
/// # Safety
/// Every pointer and handle in the call is null or points to what the API table says.
#[cold]
pub unsafe fn ask(mut call: urDeviceGetInfo) -> ur_result_t {
    // This check only finds the adapter. `forward` repeats it, and reports a violation.
    let mut route = Route::default();
    // SAFETY: the checks need only that pointers and handles are null or as the table says.
    let _ = unsafe { call.verify(&mut route) };

    let caller_release = LIBSYCL.as_ref().and_then(|libsycl| libsycl.release.facts());
    let adapter_release = route.0.and_then(|adapter| adapter.intel);
    match (if_lower(caller_release), if_lower(adapter_release)) {
        (Some(_), None) => call.propName.0 += 1,
        (None, Some(release)) if call.propName.0 == FIRST => {
            let error = error!(
                UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                "oneAPI {} has no {:?}", release.name, call.propName
            );
            return error.report();
        }
        (None, Some(_)) => call.propName.0 -= 1,
        _ => {}
    }
    // SAFETY: only the query's number has changed, so the pointers and handles are as they were.
    unsafe { forward(call) }
}

/// The release, if it has the old numbers.
fn if_lower(release: Option<&OneApi>) -> Option<&OneApi> {
    release.filter(|release| release.has_lower_query_numbers)
}
