//! What a context's queues, programs and kernels need of it, and each keep alive.
//!
//! The facts about the devices and their driver are read once, when the context is made, so that
//! no command has to ask for them.

use crate::device::Device;
use crate::downloads::Downloads;
use crate::driver;
use opencl_sys::*;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

pub struct ContextState {
    /// This is there only for the driver that needs it.
    pub downloads: Option<Downloads>,
    pub handle: Arc<driver::Context>,
    pub has_several_devices: bool,
    /// Intel's CPU driver runs small commands a quarter faster if each has an event that is held
    /// until the next is queued.
    pub is_faster_with_events: bool,
    /// Intel's CPU driver can lose a worker thread to the release of a queue. `Queue`'s `Drop`
    /// prevents that.
    pub can_lose_workers: bool,
    max_allocation_bytes: u64,
}

impl ContextState {
    /// All of `devices` have the same driver, so the first speaks for it.
    pub fn new(mut handle: driver::Context, devices: &[&Device]) -> Self {
        let limits = devices
            .iter()
            .map(|device| device.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
        let max_allocation_bytes = limits.max().unwrap_or(0);
        let is_intel_cpu = devices[0].is_intel_cpu();
        if is_intel_cpu {
            handle.set_waiting(driver::Waiting::InTurns);
        }
        Self {
            downloads: devices[0].driver_is_from("NVIDIA").then(Downloads::default),
            handle: Arc::new(handle),
            has_several_devices: devices.len() > 1,
            is_faster_with_events: is_intel_cpu,
            can_lose_workers: is_intel_cpu,
            max_allocation_bytes,
        }
    }

    pub fn check_allocation_size(&self, bytes: usize) -> Result {
        let limit = self.max_allocation_bytes;
        ensure!(
            bytes as u64 <= limit,
            UR_RESULT_ERROR_INVALID_USM_SIZE,
            "one allocation can have {limit} bytes, not {bytes}"
        );
        Ok(())
    }
}
