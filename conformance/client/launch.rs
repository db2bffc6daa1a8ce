//! A kernel launch, built up step by step.

use crate::calls::{expect, first};
use crate::prelude::*;

#[derive(Clone)]
pub enum Arg {
    Value(Vec<u8>),
    Pointer(Pointer),
    Buffer(ur_mem_handle_t),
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

#[derive(Clone)]
#[must_use]
pub struct Launch {
    pub queue: ur_queue_handle_t,
    pub kernel: ur_kernel_handle_t,
    pub arguments: Vec<Arg>,
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub after: Vec<ur_event_handle_t>,
}

impl Rig {
    /// One work-item, on the rig's queue.
    pub fn launch(&self, kernel: ur_kernel_handle_t, arguments: impl Into<Vec<Arg>>) -> Launch {
        let (queue, arguments) = (self.queue, arguments.into());
        Launch {
            queue,
            kernel,
            arguments,
            offset: vec![],
            global: vec![1],
            local: vec![],
            after: vec![],
        }
    }
}

impl Launch {
    pub fn over(self, global: &[usize]) -> Self {
        Self {
            global: global.into(),
            ..self
        }
    }

    pub fn in_groups(self, local: &[usize]) -> Self {
        Self {
            local: local.into(),
            ..self
        }
    }

    pub fn on(self, queue: ur_queue_handle_t) -> Self {
        Self { queue, ..self }
    }

    pub fn after(self, event: ur_event_handle_t) -> Self {
        Self {
            after: [self.after, vec![event]].concat(),
            ..self
        }
    }

    /// The arguments as the API takes them. They point into `self`.
    pub fn properties(&self) -> Vec<ur_exp_kernel_arg_properties_t> {
        use ur_exp_kernel_arg_value_t as Value;
        let describe = |(argument, index): (&Arg, u32)| {
            let (r#type, size, value) = match *argument {
                Arg::Value(ref bytes) => (
                    UR_EXP_KERNEL_ARG_TYPE_VALUE,
                    bytes.len(),
                    Value {
                        value: bytes.as_ptr().cast(),
                    },
                ),
                Arg::Pointer(to) => (
                    UR_EXP_KERNEL_ARG_TYPE_POINTER,
                    8,
                    Value { pointer: to.raw() },
                ),
                Arg::Buffer(buffer) => {
                    let tuple = ur_exp_kernel_arg_mem_obj_tuple_t {
                        hMem: buffer,
                        flags: UR_MEM_FLAG_READ_WRITE,
                    };
                    (
                        UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ,
                        8,
                        Value { memObjTuple: tuple },
                    )
                }
                Arg::Local(bytes) => (UR_EXP_KERNEL_ARG_TYPE_LOCAL, bytes, Value::default()),
                Arg::Sampler(sampler) => (UR_EXP_KERNEL_ARG_TYPE_SAMPLER, 8, Value { sampler }),
            };
            ur_exp_kernel_arg_properties_t {
                r#type,
                index,
                size,
                value,
                ..ur_exp_kernel_arg_properties_t::empty()
            }
        };
        self.arguments.iter().zip(0..).map(describe).collect()
    }

    /// Queues the launch, and returns its result unchecked.
    pub fn try_run(&self) -> ur_result_t {
        self.attempt(None, None)
    }

    pub fn attempt(
        &self,
        options: Option<&ur_kernel_launch_ext_properties_t>,
        event: Option<&mut ur_event_handle_t>,
    ) -> ur_result_t {
        let arguments = self.properties();
        call!(urEnqueueKernelLaunchWithArgsExp(
            self.queue,
            self.kernel,
            self.global.len() as u32,
            first(&self.offset),
            self.global.as_ptr(),
            first(&self.local),
            arguments.len() as u32,
            first(&arguments),
            first(options.map(std::slice::from_ref).unwrap_or_default()),
            self.after.len() as u32,
            first(&self.after),
            event.map_or(null_mut(), std::ptr::from_mut)
        ))
    }

    #[track_caller]
    pub fn run(&self) {
        self.fails(UR_RESULT_SUCCESS);
    }

    /// Gives the sentence.
    #[track_caller]
    pub fn fails(&self, code: ur_result_t) -> String {
        expect(code, self.try_run(), "the launch");
        if code == UR_RESULT_SUCCESS {
            String::new()
        } else {
            crate::calls::last_error().0
        }
    }

    #[track_caller]
    pub fn event(&self) -> ur_event_handle_t {
        let mut event = Default::default();
        expect(
            UR_RESULT_SUCCESS,
            self.attempt(None, Some(&mut event)),
            "the launch",
        );
        event
    }

    /// Records the launch behind sync points, and gives its own.
    pub fn append(
        &self,
        to: ur_exp_command_buffer_handle_t,
        after: &[u32],
        alternatives: &[ur_kernel_handle_t],
        command: Option<&mut ur_exp_command_buffer_command_handle_t>,
    ) -> u32 {
        let (arguments, mut point) = (self.properties(), 0);
        ok!(urCommandBufferAppendKernelLaunchWithArgsExp(
            to,
            self.kernel,
            self.global.len() as u32,
            first(&self.offset),
            self.global.as_ptr(),
            first(&self.local),
            arguments.len() as u32,
            first(&arguments),
            alternatives.len() as u32,
            first(alternatives).cast_mut(),
            after.len() as u32,
            first(after),
            0,
            null(),
            &mut point,
            null_mut(),
            command.map_or(null_mut(), std::ptr::from_mut)
        ));
        point
    }
}
