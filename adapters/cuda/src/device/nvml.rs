//! The queries that only the driver's management library answers.

use crate::prelude::*;
use libloading::Library;
use std::ffi::c_char;
use std::sync::LazyLock;

/// NVML's reasons for a lower clock, and ours.
const THROTTLE_BITS: &[(u64, ur_device_throttle_reasons_flags_t)] = &[
    (0x2, UR_DEVICE_THROTTLE_REASONS_FLAG_SW_RANGE),
    (0x4, UR_DEVICE_THROTTLE_REASONS_FLAG_POWER_CAP),
    (0x20 | 0x40, UR_DEVICE_THROTTLE_REASONS_FLAG_THERMAL_LIMIT),
    (0x80, UR_DEVICE_THROTTLE_REASONS_FLAG_PSU_ALERT),
    (0x8 | 0x10 | 0x100, UR_DEVICE_THROTTLE_REASONS_FLAG_OTHER),
];

static NVML: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: the library is part of NVIDIA's driver, and this is the function's signature.
    unsafe {
        let library = Library::new("libnvidia-ml.so.1").ok()?;
        (library
            .get::<unsafe extern "C" fn() -> i32>("nvmlInit_v2")
            .ok()?()
            == 0)
            .then_some(library)
    }
});

/// Calls a function that takes a device and up to two outputs of at most eight bytes.
fn ask(bus_id: &CStr, function: &str) -> Option<[u64; 2]> {
    let (library, mut device, mut first, mut second) = (NVML.as_ref()?, Id(0), 0, 0);
    // SAFETY: these are the signatures in nvml.h; a function with one output ignores the second.
    unsafe {
        let find = library
            .get::<unsafe extern "C" fn(*const c_char, *mut Id) -> i32>(
                "nvmlDeviceGetHandleByPciBusId_v2",
            )
            .ok()?;
        let read = library
            .get::<unsafe extern "C" fn(Id, *mut u64, *mut u64) -> i32>(function)
            .ok()?;
        (find(bus_id.as_ptr(), &mut device) == 0 && read(device, &mut first, &mut second) == 0)
            .then_some([first, second])
    }
}

/// `None` if NVML or the GPU has no answer.
pub fn answer(bus_id: &CStr, query: ur_device_info_t) -> Option<u64> {
    Some(match query {
        UR_DEVICE_INFO_FAN_SPEED => ask(bus_id, "nvmlDeviceGetFanSpeed")?[0],
        UR_DEVICE_INFO_MIN_POWER_LIMIT => {
            ask(bus_id, "nvmlDeviceGetPowerManagementLimitConstraints")?[0]
        }
        UR_DEVICE_INFO_MAX_POWER_LIMIT => {
            ask(bus_id, "nvmlDeviceGetPowerManagementLimitConstraints")?[1]
        }
        _ => {
            let reasons = ask(bus_id, "nvmlDeviceGetCurrentClocksThrottleReasons")?[0];
            THROTTLE_BITS
                .iter()
                .filter(|row| reasons & row.0 != 0)
                .map(|row| u64::from(row.1.0))
                .sum()
        }
    })
}
