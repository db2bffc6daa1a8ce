//! Sharing device memory and events with other processes.
//!
//! The driver shares only whole allocations, so a token is given only for the start of one.

use crate::Cuda;
use crate::device::Device;
use crate::device_context::DeviceContexts;
use crate::driver::{self, Allocation, EventToken, ipc};
use crate::event::Event;
use ur_adapter_sdk::prelude::*;

impl backend::SharedMemory<Cuda> for DeviceContexts {
    fn token_bytes(&self) -> usize {
        size_of::<ipc::Token>()
    }

    fn export(&self, address: Address) -> Result<Vec<u8>> {
        // The other process would get the start of the allocation, whatever address is given here.
        let gpu = match Allocation::containing(address) {
            Some(Allocation {
                kind: UR_USM_TYPE_DEVICE,
                start,
                gpu: Some(gpu),
                ..
            }) if start == address => gpu,
            _ => {
                let code = UR_RESULT_ERROR_INVALID_VALUE;
                return Err(error!(
                    code,
                    "only the start of a device allocation can be shared"
                ));
            }
        };
        let current = self.on(gpu)?.enter()?;
        Ok(ipc::export(&current, address)?.into())
    }

    fn open(&self, device: &Device, token: &[u8]) -> Result<Address> {
        let token = token
            .try_into()
            .expect("the SDK has checked the token's size");
        let current = self.on(device.gpu)?.enter()?;
        ipc::open(&current, token)
    }

    fn close(&self, address: Address) -> Result {
        let current = self.first().enter()?;
        ipc::close(&current, address)
    }
}

impl backend::SharedEvents<Cuda> for DeviceContexts {
    fn token_bytes(&self) -> usize {
        size_of::<EventToken>()
    }

    fn create(&self, device: &Device) -> Result<Event> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        Ok(Event::of(driver::Event::for_processes(&context.handle)?))
    }

    fn export(&self, event: &Event) -> Result<Vec<u8>> {
        let _current = self.first().enter()?;
        Ok(event.end().export()?.into())
    }

    fn open(&self, token: &[u8]) -> Result<Event> {
        let token = token
            .try_into()
            .expect("the SDK has checked the token's size");
        let context = self.first();
        let _current = context.enter()?;
        let opened = driver::Event::open(&context.handle, token).map_err(|error| {
            let advice = "the handle data must be that of a live event of another process";
            error
                .with_code(UR_RESULT_ERROR_INVALID_VALUE)
                .with_advice(advice)
        })?;
        Ok(Event::of(opened))
    }
}
