//! Device USM that the adapter owns, as opposed to what it allocates for the program.
//!
//! A driver does not keep USM for the commands that use it. So every such command is queued here,
//! with an event, and the memory is freed only after those events. That happens on another thread,
//! since dropping an object must not wait and some drivers' free waits for everything.

use super::context::Context;
use super::device::Device;
use super::enqueue::Enqueue;
use super::event::{Event, Status};
use super::kernel::LockedKernel;
use super::queue::CommandQueue;
use parking_lot::Mutex;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

pub struct Allocation {
    context: Arc<Context>,
    /// The driver's block, within which `region` is aligned.
    block: Address,
    region: Region,
    /// The events of the commands that use the memory. Some may have completed.
    users: Mutex<Vec<Event>>,
}

impl Allocation {
    /// Allocates the memory, and waits until it holds `contents`.
    pub fn from_contents(
        context: &Arc<Context>,
        device: &Device,
        contents: &[u8],
        alignment: usize,
    ) -> Result<Self> {
        let bytes = contents.len();
        // A driver may align to only 128 bytes, so the block has room for padding.
        let block = context.allocate(UR_USM_TYPE_DEVICE, Some(device), bytes + alignment)?;
        let start = Address(block.0.next_multiple_of(alignment));
        let allocation = Self {
            context: context.clone(),
            block,
            // SAFETY: the memory is ours until the commands in `users` have completed.
            region: unsafe { Region::new(start, bytes) },
            users: Mutex::default(),
        };

        // SAFETY: the slice is only the source of the copy below, which this function waits for.
        let source = unsafe { Region::new(Address::of(contents.as_ptr()), bytes) };
        let queue = CommandQueue::create(context, device, 0)?;
        let upload = |enqueue: Enqueue| enqueue.copy_usm(allocation.region, source);
        Enqueue::on(&queue).with_event(upload)?.wait()?;
        Ok(allocation)
    }

    pub fn start(&self) -> Address {
        self.region.start()
    }

    pub fn read(&self, enqueue: Enqueue, offset: usize, to: Region) -> Result {
        let from = self.region.slice(offset, to.bytes())?;
        self.track(enqueue, |enqueue| enqueue.copy_usm(to, from))
    }

    pub fn write(&self, enqueue: Enqueue, offset: usize, from: Region) -> Result {
        let to = self.region.slice(offset, from.bytes())?;
        self.track(enqueue, |enqueue| enqueue.copy_usm(to, from))
    }

    /// Launches a kernel with this memory as the argument at `index`.
    pub fn launch_with<State>(
        &self,
        enqueue: Enqueue,
        kernel: &mut LockedKernel<State>,
        index: u32,
        launch: impl FnOnce(&mut LockedKernel<State>, Enqueue) -> Result,
    ) -> Result {
        // SAFETY: the launch is tracked, so the memory lasts until it has run.
        unsafe { kernel.set_pointer(index, self.start()) }?;
        self.track(enqueue, |enqueue| launch(kernel, enqueue))
    }

    /// Queues a command that uses the memory, and keeps its event.
    fn track(&self, enqueue: Enqueue, command: impl FnOnce(Enqueue) -> Result) -> Result {
        let event = enqueue.with_event(command)?;
        let outcome = enqueue.set_event(&event);
        let mut users = self.users.lock();
        // Looking only when the list is full, and then making room for as many again, bounds the
        // number of queries for each command.
        if users.len() == users.capacity() {
            users.retain(|user| user.poll().is_ok_and(|status| status != Status::Complete));
            let pending = users.len();
            users.reserve(pending);
        }
        users.push(event);
        outcome
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let context = self.context.clone();
        let block = self.block;
        let users = std::mem::take(self.users.get_mut());
        ur_adapter_sdk::background::run(move || {
            for user in &users {
                let _ = user.wait();
            }
            ur_adapter_sdk::memory::release(move || {
                // SAFETY: the context allocated this, and every command that used it is over.
                let _ = unsafe { context.free_address(block) };
            });
        });
    }
}
