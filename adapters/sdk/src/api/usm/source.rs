//! A back end's USM, in the form that the heap holds.
//!
//! The heap is not generic, so it sees an allocation as a [`DriverMemory`]. That keeps the back
//! end's context and the device alive, because the heap may free the block after both are released.

use crate::api::prelude::*;
use crate::backend::{Context as _, FreeWaits, UsmRequest};
use crate::heap::{DriverMemory, Placement};
use std::sync::Arc;

/// Where memory of one kind comes from.
pub struct UsmSource<'a, B: Backend> {
    pub context: &'a Context<B>,
    pub kind: ur_usm_type_t,
    /// This is `None` for host memory.
    pub device: Option<&'a Object<Device<B>>>,
}

struct Allocation<B: Backend> {
    start: Address,
    bytes: usize,
    kind: ur_usm_type_t,
    context: Arc<B::Context>,
    device: Option<Ref<Device<B>>>,
}

impl<B: Backend> UsmSource<'_, B> {
    #[inline]
    pub fn placement(&self) -> Placement {
        let device: ur_device_handle_t = self.device.map(Object::handle).unwrap_or_default();
        Placement {
            context: self.context.id(),
            kind: self.kind,
            device: Address::of(device.0).0,
        }
    }

    pub fn allocate(&self, bytes: usize) -> Result<Box<dyn DriverMemory>> {
        let request = UsmRequest {
            kind: self.kind,
            device: self.device.map(|device| &device.backend),
            bytes,
            freed: 0.into(),
        };
        let start = self.context.backend().allocate(&request)?;
        Ok(self.adopt(start, bytes))
    }

    /// Wraps an allocation that the back end has made or described.
    pub fn adopt(&self, start: Address, bytes: usize) -> Box<dyn DriverMemory> {
        Box::new(Allocation {
            start,
            bytes,
            kind: self.kind,
            context: self.context.share_backend(),
            device: self.device.map(Object::share),
        })
    }
}

impl<B: Backend> DriverMemory for Allocation<B> {
    fn start(&self) -> Address {
        self.start
    }

    fn free_waits(&self) -> FreeWaits {
        self.context.free_waits()
    }

    fn gpu(&self) -> Option<usize> {
        self.device.as_ref()?.gpu()
    }

    fn free(self: Box<Self>) {
        if crate::process::is_exiting() {
            return;
        }
        let request = UsmRequest {
            kind: self.kind,
            device: self.device.as_ref().map(|device| &device.backend),
            bytes: self.bytes,
            freed: self.start.0.into(),
        };
        self.context.free(self.start, &request);
    }
}
