//! Launching a kernel: its arguments are set and it is queued under one hold of its lock.
//!
//! Where USM is built on SVM, two more things happen. A kernel that follows pointers is told of
//! the context's allocations whenever those have changed, and a launch that would put a buffer
//! where a pointer has been gets a kernel of its own.

use super::Kernel;
use crate::OpenCl;
use crate::driver::{ArgumentError, Enqueue, LockedKernel, SvmList, UsmApi};
use opencl_sys::*;
use parking_lot::RwLockReadGuard;
use ur_adapter_sdk::prelude::*;

/// What the driver's kernel has been given, as far as that matters with SVM.
#[derive(Default)]
pub struct SvmState {
    /// Whether the kernel may follow pointers that are not its arguments.
    pub has_indirect_access: bool,
    /// The generation of the context's list of allocations that the driver has.
    list_generation: Option<u64>,
    /// A bit for each argument that has been an SVM pointer, by its index modulo 64.
    pointer_arguments: u64,
}

impl SvmState {
    /// Notes the launch's pointers, and says whether it has a buffer where an earlier launch had
    /// one. NVIDIA's driver loses such a buffer, and may only say so in the event.
    fn replaces_pointer_with_buffer(&mut self, launch: &Launch<OpenCl>) -> bool {
        let earlier_pointers = self.pointer_arguments;
        let mut buffers = 0;
        for (index, argument) in launch.arguments {
            let bit = 1 << (index % u64::BITS);
            match argument {
                Argument::Pointer(_) => self.pointer_arguments |= bit,
                Argument::Buffer(..) => buffers |= bit,
                _ => {}
            }
        }
        earlier_pointers & buffers != 0
    }
}

impl Kernel {
    #[inline]
    pub fn launch(&self, launch: &Launch<OpenCl>, enqueue: Enqueue) -> Result {
        let mut locked = self.handle.lock();
        let uses_svm = matches!(self.context.handle.usm(), UsmApi::Svm { .. });
        if uses_svm && locked.state.replaces_pointer_with_buffer(launch) {
            return self.launch_fresh_copy(&locked.state, launch, enqueue);
        }
        self.launch_locked(&mut locked, launch, enqueue)
    }

    /// Launches a new kernel for the same function, which has never had an argument.
    #[cold]
    fn launch_fresh_copy(
        &self,
        state: &SvmState,
        launch: &Launch<OpenCl>,
        enqueue: Enqueue,
    ) -> Result {
        let handle = self.handle.recreate(&self.context.handle)?;
        let mut copy = Self::new(&self.context, handle)?;
        if let Some(original) = &self.original {
            copy = copy.translated_from(&self.name, original.clone());
        }
        let mut locked = copy.handle.lock();
        locked.state.has_indirect_access = state.has_indirect_access;
        copy.launch_locked(&mut locked, launch, enqueue)
    }

    #[inline]
    fn launch_locked(
        &self,
        locked: &mut LockedKernel<SvmState>,
        launch: &Launch<OpenCl>,
        enqueue: Enqueue,
    ) -> Result {
        if let Err(ArgumentError { index, error }) = locked.set_arguments(launch) {
            return Err(error.and(format_args!("see argument {index} of {:?}", self.name)));
        }

        // This may allocate SVM, so it must come before the list of allocations is held.
        let original = self.original.as_ref();
        let storage = match original.and_then(|original| original.variables.as_ref()) {
            Some(variables) => Some(variables.storage_on(&*enqueue.queue().device()?)?),
            None => None,
        };
        let range = match original {
            Some(original) if original.description.has_grid_barrier => {
                &self.as_one_work_group(&launch.range)?
            }
            _ => &launch.range,
        };
        let _held_until_queued = if locked.state.has_indirect_access {
            Some(self.declare_svm_allocations(locked)?)
        } else {
            None
        };

        let queue_kernel = |locked: &mut LockedKernel<SvmState>, enqueue: Enqueue| {
            locked
                .enqueue(enqueue, range)
                .or_else(|error| self.retry_with_required_size(error, locked, range, enqueue))
                .map_err(|error| self.explain(error, range, enqueue))
        };
        match storage {
            Some(storage) => {
                storage.launch_with(enqueue, locked, self.argument_count as u32, queue_kernel)
            }
            None => queue_kernel(locked, enqueue),
        }
    }

    /// OpenCL refuses to choose the local size of a kernel that requires one, and the API leaves
    /// that choice to the adapter. Asking only after a refusal keeps other launches fast.
    #[cold]
    fn retry_with_required_size(
        &self,
        error: Error,
        locked: &mut LockedKernel<SvmState>,
        range: &Range,
        enqueue: Enqueue,
    ) -> Result {
        if range.local.is_some() || error.driver_code() != CL_INVALID_WORK_GROUP_SIZE {
            return Err(error);
        }
        let device = enqueue.queue().device()?;
        let query = CL_KERNEL_COMPILE_WORK_GROUP_SIZE;
        let required = self.handle.work_group_info(&device, query)?.sizes();
        if required[0] == 0 {
            return Err(error);
        }
        let local = Some(required);
        locked.enqueue(enqueue, &Range { local, ..*range })
    }

    /// The range for a kernel with a barrier over all of its work-items. OpenCL has none between
    /// work-groups, so the driver may not choose a local size.
    #[cold]
    fn as_one_work_group(&self, range: &Range) -> Result<Range> {
        let local = range.local.unwrap_or(range.global);
        if local != range.global {
            return Err(ur_adapter_sdk::show_to_libsycl(error!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "{:?} has a barrier across work-groups, which OpenCL lacks; launch it as one \
                 work-group, not as {:?} work-items in groups of {local:?}",
                self.name,
                range.global
            )));
        }
        Ok(Range {
            local: Some(local),
            ..*range
        })
    }

    /// Tells the driver of all SVM allocations. None of them is freed while the result lives.
    fn declare_svm_allocations(
        &self,
        locked: &mut LockedKernel<SvmState>,
    ) -> Result<RwLockReadGuard<'_, SvmList>> {
        let list = self.context.handle.svm_list()?;
        if locked.state.list_generation != Some(list.generation()) {
            locked.set_svm_pointers(&list)?;
            locked.state.list_generation = Some(list.generation());
        }
        Ok(list)
    }

    /// Adds what to do about a launch that the driver has refused.
    #[cold]
    fn explain(&self, error: Error, range: &Range, enqueue: Enqueue) -> Error {
        match error.driver_code() {
            CL_INVALID_KERNEL_ARGS => {
                let count = self.argument_count;
                error.and(format_args!("set all {count} arguments of {:?}", self.name))
            }
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
                let max_items = match enqueue.queue().device() {
                    Ok(device) => self.handle.max_work_group_size(&device).unwrap_or(0),
                    Err(_) => 0,
                };
                error.and(format_args!(
                    "the local size must divide the global size {:?}, and have at most \
                     {max_items} work-items",
                    range.global
                ))
            }
            _ => error,
        }
    }
}
