//! Kernels: making them and answering queries about them. [`launch`] queues them.
//!
//! A kernel of a translated program has another name in the driver, and may have one more
//! argument. It answers as the kernel in the SPIR-V would.

mod launch;

use crate::context_state::ContextState;
use crate::device::Device;
use crate::driver::UsmApi;
use crate::query::forward;
use crate::queue::Queue;
use crate::variables::Variables;
use crate::{OpenCl, driver};
use launch::SvmState;
use opencl_sys::*;
use std::ffi::{CStr, CString};
use std::sync::Arc;
use ur_adapter_sdk::backend::{Hint, NativeHandle};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv;

pub struct Kernel {
    handle: driver::Kernel<SvmState>,
    name: CString,
    argument_count: usize,
    /// This is absent unless the kernel is translated.
    original: Option<SpirvKernel>,
    context: Arc<ContextState>,
}

/// What a translated kernel keeps of its SPIR-V.
#[derive(Clone)]
pub struct SpirvKernel {
    pub description: spirv::Kernel,
    /// The program's global variables, if the kernel takes them after its arguments.
    pub variables: Option<Arc<Variables>>,
}

impl Kernel {
    /// Returns `None` if the program has no such kernel.
    pub fn create(
        context: &Arc<ContextState>,
        program: &driver::Program,
        name: &CStr,
    ) -> Result<Option<Self>> {
        match driver::Kernel::create(&context.handle, program, name) {
            Ok(handle) => Self::new(context, handle).map(Some),
            Err(error) => match error.driver_code() {
                CL_INVALID_KERNEL_NAME => Ok(None),
                CL_INVALID_PROGRAM_EXECUTABLE => Err(error.and("build the program first")),
                _ => Err(error),
            },
        }
    }

    pub fn import(
        context: &Arc<ContextState>,
        native: NativeHandle<ur_kernel_handle_t>,
    ) -> Result<Self> {
        Self::new(context, driver::Kernel::import(&context.handle, native)?)
    }

    fn new(context: &Arc<ContextState>, handle: driver::Kernel<SvmState>) -> Result<Self> {
        let name = handle.info(CL_KERNEL_FUNCTION_NAME)?.text();
        let argument_count = handle.info(CL_KERNEL_NUM_ARGS)?.number() as usize;
        Ok(Self {
            handle,
            name: CString::new(name).unwrap_or_default(),
            argument_count,
            original: None,
            context: context.clone(),
        })
    }

    /// Makes a kernel of a translation look like the one in the SPIR-V.
    pub fn translated_from(self, name: &CStr, original: SpirvKernel) -> Self {
        let hidden_arguments = usize::from(original.variables.is_some());
        Self {
            name: name.into(),
            argument_count: self.argument_count - hidden_arguments,
            original: Some(original),
            ..self
        }
    }
}

impl backend::Native for Kernel {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.native())
    }
}

impl backend::Kernel<OpenCl> for Kernel {
    fn name(&self) -> &CStr {
        &self.name
    }

    fn argument_count(&self) -> Option<usize> {
        Some(self.argument_count)
    }

    fn check_value(&self, index: u32, value: &[u8]) -> Result {
        self.handle.lock().set_value(index, value)
    }

    fn info(&self, query: ur_kernel_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_KERNEL_INFO_ATTRIBUTES => forward(self.handle.info(CL_KERNEL_ATTRIBUTES), reply),
            _ => Ok(()),
        }
    }

    fn group_info(
        &self,
        device: &Device,
        query: ur_kernel_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        // OpenCL has no query for these limits, so they are known only from the SPIR-V.
        if let Some(SpirvKernel { description, .. }) = &self.original {
            if query == UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE {
                return reply.list(&description.most_size.unwrap_or_default());
            }
            if query == UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE {
                return reply.number(description.most_items().unwrap_or(0));
            }
        }
        let name = match query {
            UR_KERNEL_GROUP_INFO_GLOBAL_WORK_SIZE => CL_KERNEL_GLOBAL_WORK_SIZE,
            UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE => CL_KERNEL_WORK_GROUP_SIZE,
            UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE => CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
            UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE => CL_KERNEL_LOCAL_MEM_SIZE,
            UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
            }
            UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE => CL_KERNEL_PRIVATE_MEM_SIZE,
            _ => return Ok(()),
        };
        forward(self.handle.work_group_info(&device.handle, name), reply)
    }

    fn sub_group_info(
        &self,
        device: &Device,
        query: ur_kernel_sub_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        let max_items = self.handle.max_work_group_size(&device.handle)?;
        let name = match query {
            UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE => CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
            UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS => CL_KERNEL_MAX_NUM_SUB_GROUPS,
            UR_KERNEL_SUB_GROUP_INFO_COMPILE_NUM_SUB_GROUPS => CL_KERNEL_COMPILE_NUM_SUB_GROUPS,
            _ if device.has_extension("cl_intel_required_subgroup_size") => {
                CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL
            }
            _ => return reply.number(0),
        };

        // Without sub-groups, each work-item counts as a sub-group of its own.
        if !device.has_sub_groups() {
            return reply.number(match name {
                CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => 1,
                CL_KERNEL_MAX_NUM_SUB_GROUPS => max_items,
                _ => 0,
            });
        }

        let largest_group = [max_items, 1, 1];
        let input: &[usize] = match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => &largest_group,
            _ => &[],
        };
        match self.handle.sub_group_info(&device.handle, name, input) {
            // PoCL claims Intel's extension, and does not know its query.
            Err(error) if error.driver_code() == CL_INVALID_VALUE => Ok(()),
            answer => reply.number(answer?),
        }
    }

    /// Where the driver makes no suggestion, this is the size that the kernel requires, or else
    /// the largest that divides the range.
    fn suggest_local_size(&self, queue: &Queue, range: &Range) -> Result<[usize; 3]> {
        let locked = self.handle.lock();
        if let Ok(local) = locked.suggested_local_size(&queue.handle, range) {
            return Ok(local);
        }
        let device = queue.handle.device()?;
        let query = CL_KERNEL_COMPILE_WORK_GROUP_SIZE;
        let required = self.handle.work_group_info(&device, query)?.sizes();
        let limits = device.info(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.sizes();
        if required[0] != 0 {
            return Ok(required);
        }
        Ok(range.divide(self.handle.max_work_group_size(&device)?, limits))
    }

    fn hint(&self, hint: Hint) -> Result {
        let mut locked = self.handle.lock();
        match (self.context.handle.usm(), hint) {
            (UsmApi::Intel, Hint::IndirectAccess(is_on)) => locked.set_indirect_usm_access(is_on),
            (UsmApi::Intel, Hint::Pointers(pointers)) => locked.set_usm_pointers(pointers),
            // The driver must never keep a list with freed memory in it, so a kernel that has had
            // one always gets the context's current list.
            (UsmApi::Svm { .. }, Hint::IndirectAccess(true) | Hint::Pointers(_)) => {
                locked.state.has_indirect_access = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
