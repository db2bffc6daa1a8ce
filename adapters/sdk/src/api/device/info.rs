//! Device queries: remembered answers, and the answers for a back end that gives none.
//!
//! libsycl asks the same queries again and again, so the first answer that cannot change is kept as
//! bytes, and later calls only copy them.

use crate::api::prelude::*;
use crate::api::write_answer;
use crate::heap::Heap;
use backend::Device as _;
use std::sync::OnceLock;
use ur_api::reflect::Type;

/// The core queries have numbers below this. The experimental ones have far larger numbers, and
/// their answers are not kept.
const KEPT_QUERIES: usize = 160;

/// The remembered answers of one device, by the query's number.
pub struct Answers([OnceLock<Box<[u8]>>; KEPT_QUERIES]);

impl Answers {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| OnceLock::new()))
    }

    #[inline(always)]
    fn get(&self, query: ur_device_info_t) -> Option<&[u8]> {
        Some(self.0.get(query.0 as usize)?.get()?)
    }

    fn remember(&self, query: ur_device_info_t, bytes: &[u8]) {
        if let Some(slot) = self.0.get(query.0 as usize)
            && !can_change(query)
        {
            slot.get_or_init(|| bytes.into());
        }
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

/// The queries about vector widths have consecutive numbers.
fn is_vector_width(query: ur_device_info_t) -> bool {
    (UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_CHAR.0..=UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF.0)
        .contains(&query.0)
}

/// The queries about the limits of images and samplers have consecutive numbers.
fn is_image_limit(query: ur_device_info_t) -> bool {
    (UR_DEVICE_INFO_MAX_READ_IMAGE_ARGS.0..=UR_DEVICE_INFO_MAX_SAMPLERS.0).contains(&query.0)
}

#[inline]
pub fn get_info<B: Backend>(call: &Checked<urDeviceGetInfo>) -> Result {
    let device = call.hDevice().object_even_after_fork::<B>()?;
    let value = call.pPropValue();
    let size = call.pPropSizeRet();
    device.ask(call.propName, move |bytes| {
        write_answer(bytes, &value, &size)
    })
}

impl<B: Backend> Object<Device<B>> {
    #[inline(always)]
    fn ask(&self, query: ur_device_info_t, mut sink: impl FnMut(&[u8]) -> Result) -> Result {
        match self.answers.get(query) {
            Some(bytes) => sink(bytes),
            None => self.ask_afresh(query, &mut sink),
        }
    }

    /// The answer to a query for one number, or 0 if there is none.
    #[inline]
    pub fn number(&self, query: ur_device_info_t) -> u64 {
        let mut number = 0;
        let _ = self.ask(query, |bytes| {
            // The number is little-endian, and its width depends on the query.
            for &byte in bytes.iter().rev() {
                number = number << 8 | u64::from(byte);
            }
            Ok(())
        });
        number
    }

    #[inline(never)]
    fn ask_afresh(&self, query: ur_device_info_t, sink: &mut dyn FnMut(&[u8]) -> Result) -> Result {
        self.usable()?;
        let mut remember = |bytes: &[u8]| {
            self.answers.remember(query, bytes);
            sink(bytes)
        };
        Reply::collect(&query, query.payload(), &mut remember, |reply| {
            self.answer(query, reply)
        })
    }

    fn answer(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        if query == UR_DEVICE_INFO_GLOBAL_MEM_FREE {
            return self.free_memory(reply);
        }
        // Told yes, libsycl queues the program's function bare, and its exceptions could reach no
        // asynchronous handler. Told no, it runs the task on a thread of its own.
        if query == UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP && crate::serves_libsycl() {
            return reply.number(false);
        }
        self.backend.info(query, reply)?;
        if reply.is_answered() {
            return Ok(());
        }
        self.default_answer(query, reply)
    }

    /// The device's native handle, if it is a GPU with memory of its own.
    pub fn gpu(&self) -> Option<usize> {
        let is_gpu = self.number(UR_DEVICE_INFO_TYPE) == u64::from(UR_DEVICE_TYPE_GPU.0);
        let is_discrete = is_gpu && self.number(UR_DEVICE_INFO_HOST_UNIFIED_MEMORY) == 0;
        self.backend.native().ok().filter(|_| is_discrete)
    }

    /// Answers with the driver's figure, plus what the heap holds for the next allocation.
    fn free_memory(&self, reply: &mut Reply) -> Result {
        const QUERY: ur_device_info_t = UR_DEVICE_INFO_GLOBAL_MEM_FREE;
        let unallocated = Reply::size(&QUERY, |reply| self.backend.info(QUERY, reply))?;
        let cached = self.gpu().map_or(0, |gpu| Heap::get().freed_bytes_on(gpu));
        reply.number(unallocated + cached)
    }

    fn default_answer(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        let has_usm = || self.number(UR_DEVICE_INFO_USM_DEVICE_SUPPORT) != 0;
        match query {
            UR_DEVICE_INFO_PLATFORM => reply.value::<ur_platform_handle_t>(self.platform.handle()),
            UR_DEVICE_INFO_REFERENCE_COUNT => reply.number(self.references()),
            UR_DEVICE_INFO_PARENT_DEVICE => match &self.parent {
                Some(parent) => reply.value::<ur_device_handle_t>(parent.handle()),
                None => reply.value(ur_device_handle_t::default()),
            },

            // The SDK itself provides these features.
            UR_DEVICE_INFO_USM_POOL_SUPPORT
            | UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP
            | UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP => reply.number(has_usm()),
            UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP
            | UR_DEVICE_INFO_COMMAND_BUFFER_EVENT_SUPPORT_EXP
            | UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP
            | UR_DEVICE_INFO_REUSABLE_EVENTS_SUPPORT_EXP
            | UR_DEVICE_INFO_MULTI_DEVICE_COMPILE_SUPPORT_EXP => reply.number(true),
            UR_DEVICE_INFO_COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP => {
                reply.value(ur_device_command_buffer_update_capability_flags_t::ALL)
            }
            UR_DEVICE_INFO_PER_EVENT_PROFILING_SUPPORT_EXP => {
                reply.number(self.number(UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP))
            }
            UR_DEVICE_INFO_DYNAMIC_LINK_SUPPORT_EXP => {
                reply.number(self.number(UR_DEVICE_INFO_LINKER_AVAILABLE))
            }
            UR_DEVICE_INFO_KERNEL_SET_SPECIALIZATION_CONSTANTS => {
                reply.number(self.number(UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS))
            }

            // These answers follow from others.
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

            // Unless the back end says otherwise, it is an ordinary 64-bit scalar device.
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
            _ if is_vector_width(query) => reply.number(1),

            // What the back end does not mention, the device lacks.
            UR_DEVICE_INFO_BUILT_IN_KERNELS
            | UR_DEVICE_INFO_EXTENSIONS
            | UR_DEVICE_INFO_IL_VERSION => reply.text(""),
            UR_DEVICE_INFO_SUPPORTED_PARTITIONS | UR_DEVICE_INFO_PARTITION_TYPE => {
                reply.list::<u8>(&[])
            }
            UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES => reply.number(0),
            _ if is_image_limit(query) => reply.number(0),
            // An answer of no flags would claim that the clock is not throttled.
            UR_DEVICE_INFO_CURRENT_CLOCK_THROTTLE_REASONS => Ok(()),
            _ if matches!(reply.expected(), Type::Bool | Type::Flags(_)) => reply.number(0),
            _ => Ok(()),
        }
    }
}
