//! The device queries that only the driver's management library, NVML, answers.
//!
//! That library may be missing, as in some containers, and a GPU may have no fan. Such a query is
//! left unanswered.

use crate::driver::{Gpu, nvml};
use ur_adapter_sdk::prelude::*;

/// NVML's bits for why the clock is lower than it could be, and our flag for each.
const THROTTLE_REASONS: &[(u64, ur_device_throttle_reasons_flags_t)] = &[
    // The application has set the clocks.
    (0x2, UR_DEVICE_THROTTLE_REASONS_FLAG_SW_RANGE),
    (0x4, UR_DEVICE_THROTTLE_REASONS_FLAG_POWER_CAP),
    // The software or the hardware has slowed a hot GPU down.
    (0x20 | 0x40, UR_DEVICE_THROTTLE_REASONS_FLAG_THERMAL_LIMIT),
    // The power supply has pulled the brake.
    (0x80, UR_DEVICE_THROTTLE_REASONS_FLAG_PSU_ALERT),
    // These are any slowdown by the hardware, a sync boost, and the display's clock.
    (0x8 | 0x10 | 0x100, UR_DEVICE_THROTTLE_REASONS_FLAG_OTHER),
];

pub fn answer(gpu: Gpu, query: ur_device_info_t, reply: &mut Reply) -> Result {
    let Some(device) = nvml::Device::at(&gpu.pci_bus_id()?) else {
        return Ok(());
    };
    let answer = match query {
        UR_DEVICE_INFO_FAN_SPEED => device.fan_percent(),
        UR_DEVICE_INFO_MIN_POWER_LIMIT => device.power_limits().map(|limits| limits.min),
        UR_DEVICE_INFO_MAX_POWER_LIMIT => device.power_limits().map(|limits| limits.max),
        UR_DEVICE_INFO_CURRENT_CLOCK_THROTTLE_REASONS => {
            device.throttle_reasons().map(throttle_flags)
        }
        _ => None,
    };
    match answer {
        Some(number) => reply.number(number),
        None => Ok(()),
    }
}

fn throttle_flags(reasons: u64) -> u32 {
    let mut flags = 0;
    for &(bits, flag) in THROTTLE_REASONS {
        if reasons & bits != 0 {
            flags |= flag.0;
        }
    }
    flags
}
