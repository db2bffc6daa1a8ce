//! The driver's management library, which alone knows of fans, power and throttling.
//!
//! It is loaded by the first query, and never shut down. Every failure is only the lack of an
//! answer. cudarc has no bindings for it, so these signatures are checked against nothing but
//! nvml.h, by reading.

use super::table::{SUCCESS, Status, function_table};
use libloading::Library;
use std::ffi::{CStr, c_char, c_uint, c_ulonglong, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

type RawDevice = *mut c_void;

function_table! { Api {
    fn nvmlInit_v2();
    fn nvmlDeviceGetHandleByPciBusId_v2(bus_id: *const c_char, device: *mut RawDevice);
    fn nvmlDeviceGetFanSpeed(device: RawDevice, percent: *mut c_uint);
    fn nvmlDeviceGetPowerManagementLimitConstraints(
        device: RawDevice, min: *mut c_uint, max: *mut c_uint,
    );
    fn nvmlDeviceGetCurrentClocksThrottleReasons(device: RawDevice, reasons: *mut c_ulonglong);
}}

#[must_use]
pub struct Outcome {
    function: &'static str,
    /// This is `None` if the library lacks the function.
    status: Option<Status>,
}

impl Outcome {
    fn ok(self) -> Option<()> {
        if self.status != Some(SUCCESS) {
            tracing::debug!("{} gives no answer", self.function);
            return None;
        }
        Some(())
    }
}

static API: LazyLock<Option<Api>> = LazyLock::new(|| {
    // SAFETY: this library is part of NVIDIA's driver, and its initialisers may run in any process.
    let library = unsafe { Library::new("libnvidia-ml.so.1") }.ok()?;
    // SAFETY: the library is NVML, and the signatures are those in nvml.h.
    let api = unsafe { Api::find(Box::leak(Box::new(library))) };
    // SAFETY: the call has no arguments.
    unsafe { api.nvmlInit_v2() }.ok()?;
    Some(api)
});

/// The range in which a GPU's power limit can be set, in milliwatts.
pub struct PowerLimits {
    pub min: u32,
    pub max: u32,
}

/// NVML's handle of a GPU, which is valid until NVML is shut down.
pub struct Device {
    api: &'static Api,
    raw: RawDevice,
}

impl Device {
    pub fn at(pci_bus_id: &CStr) -> Option<Self> {
        let api = API.as_ref()?;
        let mut raw = null_mut();
        // SAFETY: the call only reads the C string and writes `raw`.
        unsafe { api.nvmlDeviceGetHandleByPciBusId_v2(pci_bus_id.as_ptr(), &mut raw) }.ok()?;
        Some(Self { api, raw })
    }

    pub fn fan_percent(&self) -> Option<u32> {
        let mut percent = 0;
        // SAFETY: NVML has given the handle, and the call only writes `percent`.
        unsafe { self.api.nvmlDeviceGetFanSpeed(self.raw, &mut percent) }.ok()?;
        Some(percent)
    }

    pub fn power_limits(&self) -> Option<PowerLimits> {
        let mut min = 0;
        let mut max = 0;
        // SAFETY: NVML has given the handle, and the call only writes the two numbers.
        unsafe {
            self.api
                .nvmlDeviceGetPowerManagementLimitConstraints(self.raw, &mut min, &mut max)
        }
        .ok()?;
        Some(PowerLimits { min, max })
    }

    /// NVML's bits for why the clock is lower than it could be.
    pub fn throttle_reasons(&self) -> Option<u64> {
        let mut reasons = 0;
        // SAFETY: NVML has given the handle, and the call only writes `reasons`.
        unsafe {
            self.api
                .nvmlDeviceGetCurrentClocksThrottleReasons(self.raw, &mut reasons)
        }
        .ok()?;
        Some(reasons)
    }
}
