//! A kernel launch, built up step by step.
//!
//! A [`Launch`] is only a description. It can be queued or recorded any number of times, and each
//! time it passes all of its arguments with the call.

use crate::calls::{expect, list_pointer};
use crate::prelude::*;

/// A kernel's argument.
#[derive(Clone)]
pub enum Arg {
    Value(Vec<u8>),
    Pointer(Pointer),
    /// A buffer or an image.
    Buffer(ur_mem_handle_t),
    /// This many bytes of local memory.
    Local(usize),
    Sampler(ur_sampler_handle_t),
}

impl From<i32> for Arg {
    fn from(value: i32) -> Self {
        Self::Value(value.to_ne_bytes().into())
    }
}

impl From<Pointer> for Arg {
    fn from(pointer: Pointer) -> Self {
        Self::Pointer(pointer)
    }
}

impl From<ur_mem_handle_t> for Arg {
    fn from(buffer: ur_mem_handle_t) -> Self {
        Self::Buffer(buffer)
    }
}

impl Arg {
    /// The argument as the API takes it. A value's bytes stay in `self`.
    fn properties(&self, index: u32) -> ur_exp_kernel_arg_properties_t {
        let mut properties = ur_exp_kernel_arg_properties_t {
            index,
            size: size_of::<usize>(),
            ..ur_exp_kernel_arg_properties_t::empty()
        };
        match *self {
            Self::Value(ref bytes) => {
                properties.r#type = UR_EXP_KERNEL_ARG_TYPE_VALUE;
                properties.size = bytes.len();
                properties.value.value = bytes.as_ptr().cast();
            }
            Self::Pointer(pointer) => {
                properties.r#type = UR_EXP_KERNEL_ARG_TYPE_POINTER;
                properties.value.pointer = pointer.raw();
            }
            Self::Buffer(buffer) => {
                properties.r#type = UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ;
                properties.value.memObjTuple = ur_exp_kernel_arg_mem_obj_tuple_t {
                    hMem: buffer,
                    flags: UR_MEM_FLAG_READ_WRITE,
                };
            }
            Self::Local(bytes) => {
                properties.r#type = UR_EXP_KERNEL_ARG_TYPE_LOCAL;
                properties.size = bytes;
            }
            Self::Sampler(sampler) => {
                properties.r#type = UR_EXP_KERNEL_ARG_TYPE_SAMPLER;
                properties.value.sampler = sampler;
            }
        }
        properties
    }
}

/// An empty `offset` or `local` is passed as a null pointer.
#[derive(Clone)]
#[must_use]
pub struct Launch {
    pub queue: ur_queue_handle_t,
    pub kernel: ur_kernel_handle_t,
    pub arguments: Vec<Arg>,
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    /// The wait list.
    pub after: Vec<ur_event_handle_t>,
}

impl Rig {
    /// A launch of one work-item, on the rig's queue.
    pub fn launch(&self, kernel: ur_kernel_handle_t, arguments: impl Into<Vec<Arg>>) -> Launch {
        Launch {
            queue: self.queue,
            kernel,
            arguments: arguments.into(),
            offset: vec![],
            global: vec![1],
            local: vec![],
            after: vec![],
        }
    }
}

impl Launch {
    /// Sets the global size, and with it the number of dimensions.
    pub fn over(mut self, global: &[usize]) -> Self {
        self.global = global.into();
        self
    }

    pub fn in_groups(mut self, local: &[usize]) -> Self {
        self.local = local.into();
        self
    }

    pub fn with_offset(mut self, offset: &[usize]) -> Self {
        self.offset = offset.into();
        self
    }

    pub fn on(mut self, queue: ur_queue_handle_t) -> Self {
        self.queue = queue;
        self
    }

    /// Adds an event to the wait list.
    pub fn after(mut self, event: ur_event_handle_t) -> Self {
        self.after.push(event);
        self
    }

    /// The arguments as the API takes them. They point into `self`.
    pub fn properties(&self) -> Vec<ur_exp_kernel_arg_properties_t> {
        (0..)
            .zip(&self.arguments)
            .map(|(index, argument)| argument.properties(index))
            .collect()
    }

    /// Queues the launch, which must be accepted.
    #[track_caller]
    pub fn run(&self) {
        expect(UR_RESULT_SUCCESS, self.try_run(), "the launch");
    }

    /// As [`Self::run`], and gives the launch's event.
    #[track_caller]
    pub fn event(&self) -> ur_event_handle_t {
        let mut event = Default::default();
        let result = self.enqueue(null(), &mut event);
        expect(UR_RESULT_SUCCESS, result, "the launch");
        event
    }

    /// Asserts that the launch is refused with this code, and gives the error's message.
    #[track_caller]
    pub fn fails(&self, code: ur_result_t) -> String {
        expect(code, self.try_run(), "the launch");
        last_message()
    }

    /// Queues the launch, and returns its result unchecked.
    pub fn try_run(&self) -> ur_result_t {
        self.enqueue(null(), null_mut())
    }

    /// As [`Self::try_run`], with launch properties.
    pub fn try_run_with(&self, options: &ur_kernel_launch_ext_properties_t) -> ur_result_t {
        self.enqueue(options, null_mut())
    }

    fn enqueue(
        &self,
        options: *const ur_kernel_launch_ext_properties_t,
        event: *mut ur_event_handle_t,
    ) -> ur_result_t {
        let arguments = self.properties();
        call!(urEnqueueKernelLaunchWithArgsExp(
            self.queue,
            self.kernel,
            self.global.len() as u32,
            list_pointer(&self.offset),
            self.global.as_ptr(),
            list_pointer(&self.local),
            arguments.len() as u32,
            list_pointer(&arguments),
            options,
            self.after.len() as u32,
            list_pointer(&self.after),
            event
        ))
    }

    /// Records the launch in a command buffer, and gives its sync point.
    pub fn append(&self, commands: ur_exp_command_buffer_handle_t) -> u32 {
        self.append_after(commands, &[])
    }

    /// As [`Self::append`], behind these sync points.
    pub fn append_after(&self, commands: ur_exp_command_buffer_handle_t, after: &[u32]) -> u32 {
        self.record(commands, after, &[], null_mut())
    }

    /// Records the launch, and gives the handle through which it can be updated. An update may
    /// choose one of the `alternatives` as its kernel.
    pub fn append_updatable(
        &self,
        commands: ur_exp_command_buffer_handle_t,
        alternatives: &[ur_kernel_handle_t],
    ) -> ur_exp_command_buffer_command_handle_t {
        let mut command = Default::default();
        self.record(commands, &[], alternatives, &mut command);
        command
    }

    fn record(
        &self,
        commands: ur_exp_command_buffer_handle_t,
        after: &[u32],
        alternatives: &[ur_kernel_handle_t],
        command: *mut ur_exp_command_buffer_command_handle_t,
    ) -> u32 {
        let arguments = self.properties();
        let mut sync_point = 0;
        ok!(urCommandBufferAppendKernelLaunchWithArgsExp(
            commands,
            self.kernel,
            self.global.len() as u32,
            list_pointer(&self.offset),
            self.global.as_ptr(),
            list_pointer(&self.local),
            arguments.len() as u32,
            list_pointer(&arguments),
            alternatives.len() as u32,
            list_pointer(alternatives).cast_mut(),
            after.len() as u32,
            list_pointer(after),
            0,
            null(),
            &mut sync_point,
            null_mut(),
            command
        ));
        sync_point
    }
}
