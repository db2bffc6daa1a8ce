//! Device queries: remembered answers, and the answers for a back end that gives none.

use super::super::prelude::*;
use crate::heap::Heap;
use backend::Device as _;
use std::sync::OnceLock;
use ur_api::reflect::Type;

/// The answers to the core queries, by number. The experimental ones have large numbers and are not kept.
pub struct Answers([OnceLock<Box<[u8]>>; 160]);

impl Answers {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| OnceLock::new()))
    }
}

fn can_change(query: ur_device_info_t) -> bool {
    matches!(
        query,
        UR_DEVICE_INFO_REFERENCE_COUNT
            | UR_DEVICE_INFO_AVAILABLE
            | UR_DEVICE_INFO_GLOBAL_MEM_FREE
            | UR_DEVICE_INFO_CURRENT_CLOCK_THROTTLE_REASONS
            | UR_DEVICE_INFO_FAN_SPEED
    )
}

pub unsafe fn get_info<B: Backend>(a: urDeviceGetInfo) -> Result {
    Object::<Device<B>>::get_after_fork(a.hDevice)?.ask(a.propName, |bytes| answer!(a).write(bytes))
}

impl<B: Backend> Object<Device<B>> {
    #[inline(always)]
    fn ask(&self, query: ur_device_info_t, mut sink: impl FnMut(&[u8]) -> Result) -> Result {
        match self.answers.0.get(query.0 as usize).and_then(OnceLock::get) {
            Some(bytes) => sink(bytes),
            None => self.ask_afresh(query, &mut sink),
        }
    }

    /// The answer to a query for one number, or 0 if there is none.
    #[inline]
    pub fn number(&self, query: ur_device_info_t) -> u64 {
        let mut number = 0;
        let _ = self.ask(query, |bytes| {
            number = bytes
                .iter()
                .rev()
                .fold(0, |number, &byte| number << 8 | u64::from(byte));
            Ok(())
        });
        number
    }

    #[inline(never)]
    fn ask_afresh(&self, query: ur_device_info_t, sink: &mut dyn FnMut(&[u8]) -> Result) -> Result {
        self.usable()?;
        let mut remember = |bytes: &[u8]| {
            if let Some(slot) = self
                .answers
                .0
                .get(query.0 as usize)
                .filter(|_| !can_change(query))
            {
                slot.get_or_init(|| bytes.into());
            }
            sink(bytes)
        };
        Reply::collect(&query, query.payload(), &mut remember, |reply| {
            match query {
                UR_DEVICE_INFO_GLOBAL_MEM_FREE => return self.free_memory(reply),
                // Told yes, libsycl queues the program's function bare, and its exceptions could reach no
                // asynchronous handler. Told no, it runs the task on a thread of its own.
                UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP
                    if crate::helpers::serves_libsycl() =>
                {
                    return reply.number(false);
                }
                _ => self.backend.info(query, reply)?,
            }
            if reply.is_answered() {
                Ok(())
            } else {
                self.default_answer(query, reply)
            }
        })
    }

    /// The native handle of a device that has memory of its own.
    pub fn gpu(&self) -> Option<usize> {
        let is_gpu = self.number(UR_DEVICE_INFO_TYPE) == u64::from(UR_DEVICE_TYPE_GPU.0);
        let is_discrete = is_gpu && self.number(UR_DEVICE_INFO_HOST_UNIFIED_MEMORY) == 0;
        self.backend.native().ok().filter(|_| is_discrete)
    }

    /// The driver's figure, and what the heap holds for the next allocation.
    fn free_memory(&self, reply: &mut Reply) -> Result {
        const QUERY: ur_device_info_t = UR_DEVICE_INFO_GLOBAL_MEM_FREE;
        let unallocated = Reply::size(&QUERY, |reply| self.backend.info(QUERY, reply))?;
        reply.number(unallocated + self.gpu().map_or(0, |gpu| Heap::get().freed_bytes_on(gpu)))
    }

    fn default_answer(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        let has_usm = || self.number(UR_DEVICE_INFO_USM_DEVICE_SUPPORT) != 0;
        match query {
            UR_DEVICE_INFO_PLATFORM => reply.value::<ur_platform_handle_t>(self.platform.handle()),
            UR_DEVICE_INFO_REFERENCE_COUNT => reply.number(self.references()),
            UR_DEVICE_INFO_PARENT_DEVICE => reply.value::<ur_device_handle_t>(
                self.parent
                    .as_ref()
                    .map(|parent| parent.handle())
                    .unwrap_or_default(),
            ),

            // What the SDK itself provides.
            UR_DEVICE_INFO_USM_POOL_SUPPORT
            | UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP
            | UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP => reply.number(has_usm()),
            UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP
            | UR_DEVICE_INFO_MULTI_DEVICE_COMPILE_SUPPORT_EXP => reply.number(true),
            UR_DEVICE_INFO_COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP => reply.number(
                ur_device_command_buffer_update_capability_flags_t::ALL.0
                    & !UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_EVENTS.0,
            ),

            // What follows from other answers.
            UR_DEVICE_INFO_NUM_COMPUTE_UNITS => {
                reply.number(self.number(UR_DEVICE_INFO_MAX_COMPUTE_UNITS))
            }
            UR_DEVICE_INFO_QUEUE_ON_HOST_PROPERTIES => {
                reply.number(self.number(UR_DEVICE_INFO_QUEUE_PROPERTIES))
            }
            UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_LONG_LONG => {
                reply.number(self.number(UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_LONG))
            }
            UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_LONG_LONG => {
                reply.number(self.number(UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_LONG))
            }

            // An ordinary 64-bit scalar device.
            UR_DEVICE_INFO_AVAILABLE | UR_DEVICE_INFO_ENDIAN_LITTLE => reply.number(true),
            UR_DEVICE_INFO_ADDRESS_BITS => reply.number(64),
            UR_DEVICE_INFO_MAX_WORK_ITEM_DIMENSIONS => reply.number(3),
            UR_DEVICE_INFO_MAX_WORK_GROUPS => reply.number(usize::MAX),
            UR_DEVICE_INFO_MAX_WORK_GROUPS_3D => reply.list(&[usize::MAX; 3]),
            UR_DEVICE_INFO_MAX_COMPUTE_QUEUE_INDICES => reply.number(1),
            UR_DEVICE_INFO_EXECUTION_CAPABILITIES => {
                reply.value(UR_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL)
            }
            UR_DEVICE_INFO_PROFILE => reply.text("FULL_PROFILE"),
            _ if (UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_CHAR.0
                ..=UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF.0)
                .contains(&query.0) =>
            {
                reply.number(1)
            }

            // What the back end does not mention, the device lacks.
            UR_DEVICE_INFO_BUILT_IN_KERNELS
            | UR_DEVICE_INFO_EXTENSIONS
            | UR_DEVICE_INFO_IL_VERSION => reply.text(""),
            UR_DEVICE_INFO_SUPPORTED_PARTITIONS | UR_DEVICE_INFO_PARTITION_TYPE => {
                reply.list::<u8>(&[])
            }
            UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES => reply.number(0),
            _ if (UR_DEVICE_INFO_MAX_READ_IMAGE_ARGS.0..=UR_DEVICE_INFO_MAX_SAMPLERS.0)
                .contains(&query.0) =>
            {
                reply.number(0)
            }
            UR_DEVICE_INFO_CURRENT_CLOCK_THROTTLE_REASONS => Ok(()),
            _ if matches!(reply.expected(), Type::Bool | Type::Flags(_)) => reply.number(0),
            _ => Ok(()),
        }
    }
}
