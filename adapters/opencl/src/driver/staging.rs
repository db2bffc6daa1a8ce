//! A copy between two devices' memory that passes through the host.
//!
//! Each half runs on a short-lived queue of the device that it touches. The host's memory is freed
//! by a callback on the last half that was queued, so it outlives every command that uses it.

use super::context::Context;
use super::device::Device;
use super::enqueue::Enqueue;
use super::event::{Event, Status};
use super::queue::CommandQueue;
use std::mem::ManuallyDrop;
use ur_adapter_sdk::prelude::*;

/// Device memory, and the device that has it.
pub struct DeviceRegion<'a> {
    pub device: &'a Device,
    pub region: Region,
}

impl Enqueue<'_> {
    /// Returns the event at which the copy can start.
    pub fn copy_through_host(
        self,
        context: &Context,
        to: DeviceRegion,
        from: DeviceRegion,
    ) -> Result<Event> {
        let bytes = from.region.bytes();
        let mut stage = Vec::<u8>::new();
        ensure!(
            stage.try_reserve_exact(bytes).is_ok(),
            UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
            "a copy between devices needs {bytes} bytes on the host"
        );
        // SAFETY: the vector has room for `bytes`. Once a command uses it, only the callback below
        // frees it.
        let host = unsafe { Region::new(Address::of(stage.as_mut_ptr()), bytes) };

        let ready = self.marker_event()?;
        self.queue().flush()?;
        let downloaded = copy_on(context, from.device, &ready, host, from.region)?;
        // If the callback cannot be set the memory is leaked, since a command may be using it.
        let stage = ManuallyDrop::new(stage);
        let uploaded = copy_on(context, to.device, &downloaded, to.region, host);

        // Freeing plain host memory is safe on the driver's thread. Freeing USM there would hang.
        let free_stage = move || drop(ManuallyDrop::into_inner(stage));
        let last_user = uploaded.as_ref().unwrap_or(&downloaded);
        last_user.on_status(Status::Complete, Box::new(free_stage))?;

        self.after(&[uploaded?.id()]).marker()?;
        Ok(ready)
    }
}

fn copy_on(
    context: &Context,
    device: &Device,
    after: &Event,
    to: Region,
    from: Region,
) -> Result<Event> {
    let queue = CommandQueue::create(context, device, 0)?;
    Enqueue::on(&queue)
        .after(&[after.id()])
        .with_event(|enqueue| enqueue.copy_usm(to, from))
}
