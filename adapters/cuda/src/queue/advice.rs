//! Hints about shared memory: prefetches and advice.
//!
//! The program may give them for any memory, but the driver refuses all but managed memory, so the
//! rest is passed over. Advice that CUDA does not have is passed over too.

use crate::driver::Advice::{self, *};
use crate::driver::{self, Allocation, Location};
use crate::stream::Stream;
use ur_adapter_sdk::prelude::*;

/// What CUDA is told about the queue's GPU for each flag. The default undoes all other advice.
const ABOUT_GPU: &[(ur_usm_advice_flags_t, Advice)] = &[
    (UR_USM_ADVICE_FLAG_DEFAULT, CU_MEM_ADVISE_UNSET_READ_MOSTLY),
    (
        UR_USM_ADVICE_FLAG_DEFAULT,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
    ),
    (UR_USM_ADVICE_FLAG_DEFAULT, CU_MEM_ADVISE_UNSET_ACCESSED_BY),
    (
        UR_USM_ADVICE_FLAG_SET_READ_MOSTLY,
        CU_MEM_ADVISE_SET_READ_MOSTLY,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE,
        CU_MEM_ADVISE_SET_ACCESSED_BY,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_DEVICE,
        CU_MEM_ADVISE_UNSET_ACCESSED_BY,
    ),
];

/// What CUDA is told about the host for each flag.
const ABOUT_HOST: &[(ur_usm_advice_flags_t, Advice)] = &[
    (
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION_HOST,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_HOST,
        CU_MEM_ADVISE_SET_ACCESSED_BY,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST,
        CU_MEM_ADVISE_UNSET_ACCESSED_BY,
    ),
];

fn is_shared(address: Address) -> bool {
    Allocation::containing(address).is_some_and(|allocation| allocation.kind == UR_USM_TYPE_SHARED)
}

pub fn prefetch(stream: &Stream, start: Address, bytes: usize, to: Location) -> Result {
    if !is_shared(start) {
        return Ok(());
    }
    stream.handle.prefetch(start, bytes, to)
}

/// Advice takes effect at once, and not in the stream's order.
pub fn advise(
    stream: &Stream,
    start: Address,
    bytes: usize,
    flags: ur_usm_advice_flags_t,
) -> Result {
    if !is_shared(start) {
        return Ok(());
    }
    let gpu = Location::Gpu(stream.context.gpu());
    for (location, table) in [(gpu, ABOUT_GPU), (Location::Host, ABOUT_HOST)] {
        for &(flag, advice) in table {
            if flags.contains(flag) {
                driver::advise(start, bytes, advice, location)?;
            }
        }
    }
    Ok(())
}
