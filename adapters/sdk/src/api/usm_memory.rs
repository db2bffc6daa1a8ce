//! A back end's USM allocation, in the form that the heap holds.

use super::prelude::*;
use crate::backend::{Context as _, FreeWaits, UsmRequest};
use crate::heap::{DriverMemory, Home};
use std::sync::Arc;

/// Where memory is allocated.
pub struct Origin<'a, B: Backend> {
    pub context: &'a Context<B>,
    pub kind: ur_usm_type_t,
    /// `None` for host memory.
    pub device: Option<&'a Object<Device<B>>>,
}

struct Allocation<B: Backend> {
    start: Address,
    bytes: usize,
    kind: ur_usm_type_t,
    context: Arc<B::Context>,
    device: Option<Ref<Device<B>>>,
}

impl<B: Backend> Origin<'_, B> {
    #[inline]
    pub fn home(&self) -> Home {
        let device = self
            .device
            .map_or(0, |device| std::ptr::from_ref(device).expose_provenance());
        Home {
            context: self.context.id(),
            kind: self.kind,
            device,
        }
    }

    pub fn allocate(&self, bytes: usize) -> Result<Box<dyn DriverMemory>> {
        let request = UsmRequest {
            kind: self.kind,
            device: self.device.map(|device| &device.backend),
            bytes,
        };
        Ok(self.adopt(self.context.backend().allocate(&request)?, bytes))
    }

    pub fn adopt(&self, start: Address, bytes: usize) -> Box<dyn DriverMemory> {
        let (context, device) = (self.context.share_backend(), self.device.map(Object::share));
        Box::new(Allocation {
            start,
            bytes,
            kind: self.kind,
            context,
            device,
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
        if !crate::process::is_exiting() {
            let device = self.device.as_ref().map(|device| &device.backend);
            self.context.free(
                self.start,
                &UsmRequest {
                    kind: self.kind,
                    device,
                    bytes: self.bytes,
                },
            );
        }
    }
}
