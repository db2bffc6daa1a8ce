//! `urDeviceGetSelected`: applies `ONEAPI_DEVICE_SELECTOR` to a platform's devices.
//!
//! [`selector`](crate::selector) decides on a device by its position. This module asks the adapters
//! for those positions, and partitions a device if the selector names its parts. Partitioning makes
//! new references, so each device that the program does not receive is released here.

use crate::adapter::Adapter;
use crate::dispatch::{forward, last_failure, try_forward};
use crate::lifecycle;
use crate::selector::{Position, Selector};
use ur_api::call::*;
use ur_api::client::{list, value};
use ur_api::error::{Error, Result};
use ur_api::*;

/// # Safety
/// `hPlatform` is live, `phDevices` is null or has room for `NumEntries` handles, and `pNumDevices`
/// is null or writable.
pub unsafe fn get_selected(call: urDeviceGetSelected) -> Result {
    let selector = match Selector::from_environment() {
        Ok(Some(selector)) => selector,
        Ok(None) => {
            let get_all = urDeviceGet {
                hPlatform: call.hPlatform,
                DeviceType: call.DeviceType,
                NumEntries: call.NumEntries,
                phDevices: call.phDevices,
                pNumDevices: call.pNumDevices,
            };
            // SAFETY: the two functions ask the same of their arguments.
            return unsafe { try_forward(get_all) };
        }
        Err(problem) => {
            tracing::warn!("{problem}");
            return Err(Error::new(UR_RESULT_ERROR_INVALID_VALUE, problem));
        }
    };
    let room = call.NumEntries as usize;
    let has_list = !call.phDevices.is_null();
    ensure!(
        room != 0 || !has_list,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is a list, but room for 0 entries"
    );
    ensure!(
        room == 0 || has_list,
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "phDevices is null, but NumEntries is not 0"
    );

    let platform = Platform(call.hPlatform);
    let selected = select(&selector, platform, call.DeviceType).map_err(last_failure)?;
    // SAFETY: `pNumDevices` is null or writable.
    if let Some(count) = unsafe { call.pNumDevices.as_mut() } {
        *count = selected.len() as u32;
    }
    for (index, device) in selected.into_iter().enumerate() {
        if index < room {
            // SAFETY: the index is below `NumEntries`, and a list with room is not null.
            unsafe { call.phDevices.add(index).write(device.0) };
        } else {
            device.release();
        }
    }
    Ok(())
}

fn select(
    selector: &Selector,
    platform: Platform,
    wanted_type: ur_device_type_t,
) -> Result<Vec<Device>, ur_result_t> {
    let backend = platform.backend()?;
    let of_wanted_type = platform.devices(wanted_type)?;
    // An index counts devices of every type.
    let all = platform.devices(UR_DEVICE_TYPE_ALL)?;
    let mut selected = Vec::new();
    for (device, index) in all.into_iter().zip(first_index(platform, backend)..) {
        let position = Position {
            backend,
            kind: device.device_type()?,
            index,
            parts: Vec::new(),
        };
        if of_wanted_type.contains(&device) {
            select_within(selector, device, &position, &mut selected);
        }
    }
    Ok(selected)
}

/// Adds the device if it is selected, and then those of its parts that are.
fn select_within(
    selector: &Selector,
    device: Device,
    position: &Position,
    selected: &mut Vec<Device>,
) {
    let mut selected_parts = Vec::new();
    if selector.looks_inside(position) {
        for (part, index) in device.parts().into_iter().zip(0..) {
            let mut part_position = position.clone();
            part_position.parts.push(index);
            select_within(selector, part, &part_position, &mut selected_parts);
        }
    }
    if selector.selects(position) {
        selected.push(device);
    } else {
        device.release();
    }
    selected.append(&mut selected_parts);
}

/// The index of the platform's first device, which is the number of devices on the earlier
/// platforms of the same back end.
fn first_index(platform: Platform, backend: ur_backend_t) -> u32 {
    let mut count = 0;
    for adapter in lifecycle::adapters() {
        for other in Platform::all_of(adapter) {
            if other == platform {
                return count;
            }
            if other.backend() == Ok(backend) {
                count += other.devices(UR_DEVICE_TYPE_ALL).unwrap_or_default().len() as u32;
            }
        }
    }
    count
}

/// A live platform: the call's argument, or one that an adapter has listed.
#[derive(Clone, Copy, PartialEq)]
struct Platform(ur_platform_handle_t);

impl Platform {
    fn all_of(adapter: &Adapter) -> Vec<Self> {
        let handles = list(|room, platforms, count| {
            let get = urPlatformGet {
                hAdapter: adapter.handle,
                NumEntries: room,
                phPlatforms: platforms,
                pNumPlatforms: count,
            };
            // SAFETY: a loaded adapter's handle stays valid, and `list` lends buffers of that room.
            unsafe { forward(get) }
        });
        handles.unwrap_or_default().into_iter().map(Self).collect()
    }

    fn backend(self) -> Result<ur_backend_t, ur_result_t> {
        let query = |room, answer, size| {
            let get = urPlatformGetInfo {
                hPlatform: self.0,
                propName: UR_PLATFORM_INFO_BACKEND,
                propSize: room,
                pPropValue: answer,
                pPropSizeRet: size,
            };
            // SAFETY: the platform is live, and `value` lends a buffer of that room.
            unsafe { forward(get) }
        };
        // SAFETY: the answer's type is an integer, so any bytes are valid.
        unsafe { value(query) }
    }

    fn devices(self, device_type: ur_device_type_t) -> Result<Vec<Device>, ur_result_t> {
        let handles = list(|room, devices, count| {
            let get = urDeviceGet {
                hPlatform: self.0,
                DeviceType: device_type,
                NumEntries: room,
                phDevices: devices,
                pNumDevices: count,
            };
            // SAFETY: the platform is live, and `list` lends buffers of that room.
            unsafe { forward(get) }
        })?;
        Ok(handles.into_iter().map(Device).collect())
    }
}

/// A reference to a live device, which an adapter has just returned.
#[derive(PartialEq)]
struct Device(ur_device_handle_t);

impl Device {
    fn device_type(&self) -> Result<ur_device_type_t, ur_result_t> {
        let query = |room, answer, size| {
            let get = urDeviceGetInfo {
                hDevice: self.0,
                propName: UR_DEVICE_INFO_TYPE,
                propSize: room,
                pPropValue: answer,
                pPropSizeRet: size,
            };
            // SAFETY: the device is live, and `value` lends a buffer of that room.
            unsafe { forward(get) }
        };
        // SAFETY: the answer's type is an integer, so any bytes are valid.
        unsafe { value(query) }
    }

    /// Divides the device as libsycl does: by the next affinity domain, or else by compute slice.
    fn parts(&self) -> Vec<Self> {
        self.partition(UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN)
            .or_else(|_| self.partition(UR_DEVICE_PARTITION_BY_CSLICE))
            .unwrap_or_default()
    }

    fn partition(&self, scheme: ur_device_partition_t) -> Result<Vec<Self>, ur_result_t> {
        let property = ur_device_partition_property_t {
            r#type: scheme,
            value: ur_device_partition_value_t {
                affinity_domain: UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE,
            },
        };
        let properties = ur_device_partition_properties_t {
            pProperties: &property,
            PropCount: 1,
            ..ur_device_partition_properties_t::empty()
        };
        let handles = list(|room, parts, count| {
            let partition = urDevicePartition {
                hDevice: self.0,
                pProperties: &properties,
                NumDevices: room,
                phSubDevices: parts,
                pNumDevicesRet: count,
            };
            // SAFETY: the device is live, the properties are locals, and `list` lends buffers of
            // that room.
            unsafe { forward(partition) }
        })?;
        Ok(handles.into_iter().map(Self).collect())
    }

    fn release(self) {
        // SAFETY: the device is live, and taking `self` ends the use of this reference.
        unsafe { forward(urDeviceRelease { hDevice: self.0 }) };
    }
}
