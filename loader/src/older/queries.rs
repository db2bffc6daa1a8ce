//! oneAPI 2026.2 moved six Intel GPU queries up by one, and gave the freed number to another query.

use crate::dispatch::{Route, forward};
use crate::release::{CLIENT, Release};
use ur_api::call::{Call, urDeviceGetInfo};
use ur_api::*;

const FIRST: u32 = UR_DEVICE_INFO_MAX_WORK_GROUPS.0;
const LAST: u32 = UR_DEVICE_INFO_MAX_LANES_PER_HW_THREAD.0;

#[inline(always)]
pub fn is_ambiguous(query: ur_device_info_t) -> bool {
    (FIRST..=LAST).contains(&query.0)
}

/// Renumbers the query when only one of the caller and the adapter is from 2026.1.
///
/// # Safety
/// As for any call.
#[cold]
pub unsafe fn ask(mut call: urDeviceGetInfo) -> ur_result_t {
    let mut route = Route::default();
    // SAFETY: the caller's promise. A violation is reported by `forward` below.
    let _ = unsafe { call.verify(&mut route) };
    let caller_is_older = CLIENT
        .as_ref()
        .is_some_and(|client| client.1 == Release::V2026_1);
    match (
        caller_is_older,
        route
            .0
            .is_some_and(|adapter| adapter.intel == Some(Release::V2026_1)),
    ) {
        (true, false) => call.propName.0 += 1,
        (false, true) if call.propName.0 == FIRST => {
            return error!(
                UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                "oneAPI 2026.1 has no {:?}", call.propName
            )
            .report();
        }
        (false, true) => call.propName.0 -= 1,
        _ => {}
    }
    // SAFETY: the caller's promise.
    unsafe { forward(call) }
}
