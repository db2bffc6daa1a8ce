//! Which calls are timed, and what each one puts on the device.
//!
//! [`Work::of`] is the one list of them. A function that is not in it is traced as a call alone.

use super::Calls;
use crate::record::Kind;
use std::ffi::c_void;
use std::mem::offset_of;
use ur_api::call::*;
use ur_api::reflect::Arguments;
use ur_api::routine::Ticket;
use ur_api::*;

/// What one call queues.
pub struct Work {
    action: Action,
    pub bytes: Option<u64>,
    pub queue: ur_queue_handle_t,
    /// Points to the call's `phEvent`, so that the timer can ask for an event.
    pub event_argument: *mut *mut ur_event_handle_t,
}

enum Action {
    Launch(ur_kernel_handle_t),
    Copy {
        from: End,
        to: End,
    },
    Fill,
    /// The kernels of a library's routine, with its name.
    Routine(&'static str),
    CommandBuffer,
}

/// One end of a copy.
#[derive(Clone, Copy)]
enum End {
    /// A buffer, an image, a program's variable or a pipe.
    Object,
    Pointer(*const c_void),
}

fn read(to: *const c_void) -> Action {
    Action::Copy {
        from: End::Object,
        to: End::Pointer(to),
    }
}

fn write(from: *const c_void) -> Action {
    Action::Copy {
        from: End::Pointer(from),
        to: End::Object,
    }
}

fn memcpy(from: *const c_void, to: *const c_void) -> Action {
    Action::Copy {
        from: End::Pointer(from),
        to: End::Pointer(to),
    }
}

fn image_copy(call: &urBindlessImagesImageCopyExp) -> Action {
    match call.imageCopyFlags {
        UR_EXP_IMAGE_COPY_FLAG_HOST_TO_DEVICE => write(call.pSrc),
        UR_EXP_IMAGE_COPY_FLAG_DEVICE_TO_HOST => read(call.pDst),
        UR_EXP_IMAGE_COPY_FLAG_HOST_TO_HOST => memcpy(call.pSrc, call.pDst),
        _ => BETWEEN_OBJECTS,
    }
}

/// The name of the library's routine that this fill stands for, if it stands for one.
pub fn routine(call: &urEnqueueUSMFill) -> Option<&'static str> {
    Ticket::at(call.pMem.addr())?.name()
}

fn fill(call: &urEnqueueUSMFill) -> Action {
    routine(call).map_or(Action::Fill, Action::Routine)
}

const BETWEEN_OBJECTS: Action = Action::Copy {
    from: End::Object,
    to: End::Object,
};

fn length(bytes: usize) -> Option<u64> {
    Some(bytes as u64)
}

fn area(width: usize, height: usize) -> Option<u64> {
    length(width.saturating_mul(height))
}

fn volume(region: ur_rect_region_t) -> Option<u64> {
    let slice = region.width.saturating_mul(region.height);
    Some(slice.saturating_mul(region.depth))
}

impl Work {
    pub fn of(arguments: Arguments) -> Option<Self> {
        /// Each row is a function, what it does, and how many bytes that moves.
        macro_rules! timed {
            (|$call:ident| $($function:ident => $action:expr, $bytes:expr;)*) => {
                match arguments.function.id {
                    $($function::ID => {
                        let $call = arguments.downcast::<$function>()?;
                        let event_offset = offset_of!($function, phEvent);
                        Some(Self {
                            action: $action,
                            bytes: $bytes,
                            queue: $call.hQueue,
                            event_argument: arguments.as_ptr().wrapping_add(event_offset).cast(),
                        })
                    })*
                    _ => None,
                }
            };
        }
        // An image's region counts pixels, so its copies have no size in bytes.
        timed! { |call|
            urEnqueueKernelLaunch => Action::Launch(call.hKernel), None;
            urEnqueueKernelLaunchWithArgsExp => Action::Launch(call.hKernel), None;
            urEnqueueCommandBufferExp => Action::CommandBuffer, None;
            urEnqueueGraphExp => Action::CommandBuffer, None;
            urEnqueueMemBufferFill => Action::Fill, length(call.size);
            urEnqueueUSMFill => fill(&call), length(call.size).filter(|_| routine(&call).is_none());
            urEnqueueUSMFill2D => Action::Fill, area(call.width, call.height);
            urEnqueueUSMMemcpy => memcpy(call.pSrc, call.pDst), length(call.size);
            urEnqueueUSMMemcpy2D => memcpy(call.pSrc, call.pDst), area(call.width, call.height);
            urEnqueueMemBufferRead => read(call.pDst), length(call.size);
            urEnqueueMemBufferWrite => write(call.pSrc), length(call.size);
            urEnqueueMemBufferCopy => BETWEEN_OBJECTS, length(call.size);
            urEnqueueMemBufferReadRect => read(call.pDst), volume(call.region);
            urEnqueueMemBufferWriteRect => write(call.pSrc), volume(call.region);
            urEnqueueMemBufferCopyRect => BETWEEN_OBJECTS, volume(call.region);
            urEnqueueMemImageRead => read(call.pDst), None;
            urEnqueueMemImageWrite => write(call.pSrc), None;
            urEnqueueMemImageCopy => BETWEEN_OBJECTS, None;
            urBindlessImagesImageCopyExp => image_copy(&call), None;
            urEnqueueDeviceGlobalVariableRead => read(call.pDst), length(call.count);
            urEnqueueDeviceGlobalVariableWrite => write(call.pSrc), length(call.count);
            urEnqueueReadHostPipe => read(call.pDst), length(call.size);
            urEnqueueWriteHostPipe => write(call.pSrc), length(call.size);
        }
    }

    pub fn kind(&self) -> Kind {
        match self.action {
            Action::Launch(_) | Action::Routine(_) => Kind::Kernel,
            Action::Copy { .. } => Kind::Copy,
            Action::Fill => Kind::Fill,
            Action::CommandBuffer => Kind::Commands,
        }
    }

    /// What a timeline or a summary calls it.
    ///
    /// # Safety
    /// The handles of the call that it is from are live.
    pub unsafe fn name(&self, calls: &Calls) -> String {
        let place = |end| {
            let End::Pointer(pointer) = end else {
                return "device";
            };
            // SAFETY: the queue is one of the call's handles.
            match unsafe { calls.usm_type(self.queue, pointer) } {
                Some(UR_USM_TYPE_DEVICE) => "device",
                Some(UR_USM_TYPE_SHARED) => "shared",
                _ => "host",
            }
        };
        match self.action {
            Action::Launch(kernel) => {
                // SAFETY: the kernel is one of the call's handles.
                let name = unsafe { calls.kernel_name(kernel) };
                crate::demangle(&name).unwrap_or(name)
            }
            Action::Copy { from, to } => format!("{} to {}", place(from), place(to)),
            Action::Fill => "fill".into(),
            Action::Routine(name) => name.into(),
            Action::CommandBuffer => "(command buffer)".into(),
        }
    }
}
