//! The memory that holds a translated program's global variables.
//!
//! The translation lays them all out in one block, which a kernel that uses any takes as an extra
//! argument after its own. Each device gets a copy of the block when it first needs one.

use crate::context_state::ContextState;
use crate::driver::{Allocation, Device, Enqueue, LockedKernel, Memory, UsmApi};
use parking_lot::Mutex;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::Translation;

/// A program's variables on all devices.
pub struct Variables {
    context: Arc<ContextState>,
    initial_contents: Vec<u8>,
    alignment: usize,
    copies: Mutex<Vec<DeviceCopy>>,
}

struct DeviceCopy {
    native_device: usize,
    storage: Arc<Storage>,
}

/// A program's variables on one device.
pub enum Storage {
    /// Device USM, so that a variable has an address.
    Usm(Allocation),
    /// A buffer, for a driver without USM.
    Buffer(Memory),
}

#[derive(Clone, Copy)]
pub enum Direction {
    ToHost,
    FromHost,
}

impl Variables {
    pub fn new(context: &Arc<ContextState>, translation: &Translation) -> Self {
        Self {
            context: context.clone(),
            initial_contents: translation.buffer.clone(),
            alignment: translation.buffer_alignment,
            copies: Mutex::default(),
        }
    }

    pub fn storage_on(&self, device: &Device) -> Result<Arc<Storage>> {
        let native_device = device.native();
        let mut copies = self.copies.lock();
        let existing = copies
            .iter()
            .find(|copy| copy.native_device == native_device);
        if let Some(copy) = existing {
            return Ok(copy.storage.clone());
        }
        let storage = Arc::new(self.create_storage(device)?);
        copies.push(DeviceCopy {
            native_device,
            storage: storage.clone(),
        });
        Ok(storage)
    }

    fn create_storage(&self, device: &Device) -> Result<Storage> {
        let context = &self.context.handle;
        let contents = &self.initial_contents;
        if context.usm() == UsmApi::Absent {
            return Memory::from_contents(context, contents).map(Storage::Buffer);
        }
        self.context.check_allocation_size(contents.len())?;
        Allocation::from_contents(context, device, contents, self.alignment).map(Storage::Usm)
    }
}

impl Storage {
    pub fn address(&self) -> Result<Address> {
        match self {
            Self::Usm(allocation) => Ok(allocation.start()),
            Self::Buffer(_) => Err(Error::unsupported(
                "the address of a variable on a driver without USM",
            )),
        }
    }

    /// Copies between the host's region and as many bytes of the block, from `offset`.
    pub fn copy(
        &self,
        offset: usize,
        host: Region,
        direction: Direction,
        enqueue: Enqueue,
    ) -> Result {
        match (self, direction) {
            (Self::Usm(allocation), Direction::ToHost) => allocation.read(enqueue, offset, host),
            (Self::Usm(allocation), Direction::FromHost) => allocation.write(enqueue, offset, host),
            (Self::Buffer(buffer), Direction::ToHost) => enqueue.read_buffer(buffer, offset, host),
            (Self::Buffer(buffer), Direction::FromHost) => {
                enqueue.write_buffer(buffer, offset, host)
            }
        }
    }

    /// Makes the block the kernel's argument at `index`, and has `launch` queue the kernel.
    pub fn launch_with<State>(
        &self,
        enqueue: Enqueue,
        kernel: &mut LockedKernel<State>,
        index: u32,
        launch: impl FnOnce(&mut LockedKernel<State>, Enqueue) -> Result,
    ) -> Result {
        match self {
            Self::Usm(allocation) => allocation.launch_with(enqueue, kernel, index, launch),
            Self::Buffer(buffer) => {
                kernel.set_buffer(index, Some(buffer))?;
                launch(kernel, enqueue)
            }
        }
    }
}
