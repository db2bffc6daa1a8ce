//! Kernels, and how a launch is shared among threads.
//!
//! A work-group here is one work-item, so kernels need no barriers and can run in any order.

use crate::Host;
use crate::device::{Device, THREADS};
use crate::driver::{Kernel, PreparedLaunch};
use crate::queue::{Queue, Work};
use std::ffi::CStr;
use ur_adapter_sdk::prelude::*;

/// A smaller share of a launch is not worth a thread.
const ITEMS_PER_THREAD: usize = 4096;

/// Checks a launch, and turns it into work for a queue's thread.
pub fn prepare(launch: &Launch<Host>) -> Result<Work> {
    ensure!(
        launch.range.local.is_none_or(|local| local == [1; 3]),
        UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
        "a work-group here is one work-item; pass no local size"
    );
    let mut sizes = launch.range.global.into_iter();
    let Some(items) = sizes.try_fold(1, usize::checked_mul) else {
        return Err(error!(
            UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
            "the range exceeds {} work-items",
            usize::MAX
        ));
    };
    let prepared = PreparedLaunch::new(launch)?;
    Ok(Box::new(move || run_on_threads(&prepared, items)))
}

fn run_on_threads(launch: &PreparedLaunch, items: usize) {
    let share = items.div_ceil(*THREADS).max(ITEMS_PER_THREAD);
    let run_share = |first: usize| launch.run(first..items.min(first.saturating_add(share)));
    std::thread::scope(|scope| {
        for first in (share..items).step_by(share) {
            let thread = std::thread::Builder::new().spawn_scoped(scope, move || run_share(first));
            // A process that can start no more threads still gets its result, only later.
            if thread.is_err() {
                run_share(first);
            }
        }
        run_share(0);
    });
}

impl backend::Native for Kernel {}

impl backend::Kernel<Host> for Kernel {
    fn name(&self) -> &CStr {
        Kernel::name(self)
    }

    fn argument_count(&self) -> Option<usize> {
        Some(Kernel::argument_count(self))
    }

    fn group_info(&self, _: &Device, query: ur_kernel_group_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE
            | UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.number(1),
            UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE | UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE => {
                reply.number(0)
            }
            UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE => reply.list(&[0usize; 3]),
            _ => Ok(()),
        }
    }

    fn suggest_local_size(&self, _: &Queue, _: &Range) -> Result<[usize; 3]> {
        Ok([1; 3])
    }
}
