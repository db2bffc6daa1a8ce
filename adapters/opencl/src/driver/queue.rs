//! Command queues. [`super::enqueue`] has the commands that go on them.

use super::context::Context;
use super::device::Device;
use super::enqueue::Enqueue;
use super::error::Check;
use super::functions::Extensions;
use super::handle::{Borrowed, CountFunction, Importable, Object, Owned, RawHandle};
use super::info::Info;
use super::usm::UsmApi;
use super::waiting::{Waiting, try_take_turn};
use opencl_sys::*;
use std::sync::Arc;
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::prelude::*;

impl Object for opencl3::command_queue::CommandQueue {
    const NAME: &str = "CommandQueue";
    const RETAIN: CountFunction = cl3::command_queue::retain_command_queue;
    const RELEASE: CountFunction = cl3::command_queue::release_command_queue;

    /// The number of dimensions is only for opencl3's launch builder, which is not used.
    fn wrap(raw: RawHandle) -> Self {
        Self::new(raw, 3)
    }

    fn raw(&self) -> RawHandle {
        self.get()
    }
}

impl Importable for opencl3::command_queue::CommandQueue {
    type UrHandle = ur_queue_handle_t;
}

pub struct CommandQueue {
    object: Owned<opencl3::command_queue::CommandQueue>,
    pub(super) extensions: Arc<Extensions>,
    pub(super) usm: UsmApi,
    pub(super) waiting: Waiting,
}

impl CommandQueue {
    /// Uses OpenCL 1.0's function, which every driver has.
    pub fn create(
        context: &Context,
        device: &Device,
        bits: cl_command_queue_properties,
    ) -> Result<Self> {
        // SAFETY: both objects are live, and the driver checks that they belong together.
        let raw =
            unsafe { cl3::command_queue::create_command_queue(context.raw(), device.raw(), bits) };
        let raw = raw.check("clCreateCommandQueue")?;
        // SAFETY: the driver has just created the queue.
        Ok(Self::new(context, unsafe { Owned::from_raw(raw) }))
    }

    /// Uses OpenCL 2.0's function. The priorities are those of `cl_khr_priority_hints`.
    pub fn create_with_properties(
        context: &Context,
        device: &Device,
        bits: cl_command_queue_properties,
        priorities: &[cl_queue_priority_khr],
    ) -> Result<Self> {
        let mut properties = vec![CL_QUEUE_PROPERTIES.into(), bits];
        for &priority in priorities {
            properties.extend([CL_QUEUE_PRIORITY_KHR, priority.into()]);
        }
        properties.push(0);
        // SAFETY: both objects are live, and the properties are pairs of numbers and a final 0.
        let raw = unsafe {
            cl3::command_queue::create_command_queue_with_properties(
                context.raw(),
                device.raw(),
                properties.as_ptr(),
            )
        };
        let raw = raw.check("clCreateCommandQueueWithProperties")?;
        // SAFETY: the driver has just created the queue.
        Ok(Self::new(context, unsafe { Owned::from_raw(raw) }))
    }

    pub fn import(context: &Context, native: NativeHandle<ur_queue_handle_t>) -> Result<Self> {
        Ok(Self::new(context, Owned::import(native)?))
    }

    fn new(context: &Context, object: Owned<opencl3::command_queue::CommandQueue>) -> Self {
        Self {
            object,
            extensions: context.extensions.clone(),
            usm: context.usm(),
            waiting: context.waiting,
        }
    }

    /// One more reference to the same queue.
    pub fn share(&self) -> Result<Self> {
        Ok(Self {
            object: self.object.share()?,
            extensions: self.extensions.clone(),
            usm: self.usm,
            waiting: self.waiting,
        })
    }

    #[inline]
    pub(super) fn raw(&self) -> cl_command_queue {
        self.object.raw()
    }

    pub fn native(&self) -> usize {
        self.object.native()
    }

    pub fn device(&self) -> Result<Borrowed<'_, Device>> {
        let raw = self.object.device().check("clGetCommandQueueInfo")?;
        // SAFETY: a queue keeps its device alive.
        Ok(unsafe { Device::borrow_raw(raw) })
    }

    pub fn properties(&self) -> Result<cl_command_queue_properties> {
        self.object.properties().check("clGetCommandQueueInfo")
    }

    pub fn info(&self, query: cl_command_queue_info) -> Result<Info> {
        let bytes = self.object.get_data(query).check("clGetCommandQueueInfo")?;
        Ok(Info(bytes))
    }

    pub fn flush(&self) -> Result {
        self.object.flush().check("clFlush")
    }

    pub fn finish(&self) -> Result {
        if self.waiting == Waiting::Together {
            return self.object.finish().check("clFinish");
        }
        match try_take_turn() {
            Some(_turn) => self.object.finish().check("clFinish"),
            None => Enqueue::on(self).marker_event()?.wait(),
        }
    }
}
