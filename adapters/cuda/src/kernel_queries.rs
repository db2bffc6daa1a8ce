//! What the program can ask of a kernel, and the hints that it can give.
//!
//! The answers are about the kernel's plain function, and not its twin with the global offset. The
//! largest work-group is the largest that a launch may have, also if that takes fewer registers. A
//! query that names no device is answered for the first GPU that the kernel was built for.

use crate::Cuda;
use crate::device::Device;
use crate::driver::FunctionAttribute::{self, *};
use crate::driver::GpuAttribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use crate::driver::{CachePreference, Signature};
use crate::kernel::{Instance, Kernel};
use crate::limits::WARP_SIZE;
use crate::queue::Queue;
use std::ffi::CStr;
use ur_adapter_sdk::backend::Hint;
use ur_adapter_sdk::prelude::*;

fn attribute(instance: &Instance, which: FunctionAttribute) -> Result<usize> {
    let _current = instance.context.enter()?;
    instance.plain.function.attribute(which)
}

impl backend::Native for Kernel {
    fn native(&self) -> Result<usize> {
        Ok(self.instances[0].plain.function.native())
    }
}

impl backend::Kernel<Cuda> for Kernel {
    fn name(&self) -> &CStr {
        &self.name
    }

    fn argument_count(&self) -> Option<usize> {
        self.signature.as_ref().map(Signature::parameter_count)
    }

    fn check_value(&self, index: u32, value: &[u8]) -> Result {
        match &self.signature {
            Some(signature) => signature.ensure_size(index as usize, value.len()),
            None => Ok(()),
        }
    }

    fn info(&self, query: ur_kernel_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_KERNEL_INFO_NUM_REGS => {
                reply.number(attribute(&self.instances[0], CU_FUNC_ATTRIBUTE_NUM_REGS)?)
            }
            _ => Ok(()),
        }
    }

    fn group_info(
        &self,
        device: &Device,
        query: ur_kernel_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        let instance = self.instance_on(device.gpu)?;
        let limits = &instance.context.limits;
        let requirements = &self.requirements;
        match query {
            UR_KERNEL_GROUP_INFO_GLOBAL_WORK_SIZE => {
                reply.list(&[0, 1, 2].map(|axis| limits.block[axis] * limits.grid[axis]))
            }
            UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE => reply.number(instance.max_threads()),
            UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE => {
                reply.list(&requirements.required_size.unwrap_or_default())
            }
            UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE => {
                reply.list(&requirements.max_size.unwrap_or_default())
            }
            UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE => {
                reply.number(requirements.max_items.unwrap_or(0))
            }
            UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE => {
                reply.number(instance.plain.static_shared_bytes + requirements.local_bytes)
            }
            UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.number(WARP_SIZE),
            UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE => {
                reply.number(attribute(instance, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?)
            }
            _ => Ok(()),
        }
    }

    fn sub_group_info(
        &self,
        device: &Device,
        query: ur_kernel_sub_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        let size = self.requirements.sub_group_size.unwrap_or(WARP_SIZE);
        let answer = match query {
            UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE => size,
            UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS => {
                let instance = self.instance_on(device.gpu)?;
                instance.max_threads().div_ceil(size)
            }
            UR_KERNEL_SUB_GROUP_INFO_SUB_GROUP_SIZE_INTEL => {
                self.requirements.sub_group_size.unwrap_or(0)
            }
            _ => 0,
        };
        reply.number(answer)
    }

    fn suggest_local_size(&self, queue: &Queue, range: &Range) -> Result<[usize; 3]> {
        self.choose_block(queue.context().gpu(), range)
    }

    fn hint(&self, hint: Hint) -> Result {
        let Hint::Cache(config) = hint else {
            return Ok(());
        };
        let preference = match config {
            UR_KERNEL_CACHE_CONFIG_LARGE_SLM => CachePreference::CU_FUNC_CACHE_PREFER_SHARED,
            UR_KERNEL_CACHE_CONFIG_LARGE_DATA => CachePreference::CU_FUNC_CACHE_PREFER_L1,
            _ => CachePreference::CU_FUNC_CACHE_PREFER_NONE,
        };
        for instance in &self.instances {
            let _current = instance.context.enter()?;
            instance.plain.function.prefer_cache(preference)?;
            if let Some(twin) = &instance.with_offset {
                twin.function.prefer_cache(preference)?;
            }
            if let Some(translated) = &instance.translated {
                translated.prefer_cache(preference)?;
            }
        }
        Ok(())
    }

    fn max_cooperative_groups(
        &self,
        device: &Device,
        local: [usize; 3],
        shared_bytes: usize,
    ) -> Result<u32> {
        let instance = self.instance_on(device.gpu)?;
        let context = &instance.context;
        let _current = context.enter()?;
        let threads = local.into_iter().fold(1, usize::saturating_mul);
        let shared_bytes = shared_bytes.saturating_add(self.requirements.local_bytes);
        let entry_point = instance.entry_point_for(threads)?;
        let can_run = threads <= entry_point.max_threads
            && entry_point
                .allow_shared_memory(shared_bytes, &context.limits)
                .is_ok();
        if !can_run {
            return Ok(0);
        }
        let blocks_on_each = entry_point
            .function
            .max_active_blocks(threads, shared_bytes)?;
        let multiprocessors = device
            .gpu
            .attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        Ok(blocks_on_each * multiprocessors as u32)
    }
}
