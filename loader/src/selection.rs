//! `urDeviceGetSelected`: applies `ONEAPI_DEVICE_SELECTOR` to a platform's devices.
//!
//! # Safety
//! Every handle here is the checked argument, or came from an adapter a moment before.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use crate::dispatch::{forward, last_failure, try_forward};
use crate::lifecycle;
use crate::selector::{Position, Selector};
use ur_api::call::*;
use ur_api::client::{list, value};
use ur_api::error::{Error, Result};
use ur_api::*;

pub unsafe fn get_selected(a: urDeviceGetSelected) -> Result {
    let urDeviceGetSelected {
        hPlatform,
        DeviceType,
        NumEntries,
        phDevices,
        pNumDevices,
    } = a;
    let selector = Selector::from_environment().inspect_err(|problem| tracing::warn!("{problem}"));
    let Some(selector) =
        selector.map_err(|problem| Error::new(UR_RESULT_ERROR_INVALID_VALUE, problem))?
    else {
        return try_forward(urDeviceGet {
            hPlatform,
            DeviceType,
            NumEntries,
            phDevices,
            pNumDevices,
        });
    };
    ensure!(
        NumEntries != 0 || phDevices.is_null(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is a list, but room for 0 entries"
    );
    ensure!(
        NumEntries == 0 || !phDevices.is_null(),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "phDevices is null, but NumEntries is not 0"
    );
    let selected = select(&selector, hPlatform, DeviceType).map_err(last_failure)?;
    pNumDevices
        .as_mut()
        .into_iter()
        .for_each(|count| *count = selected.len() as u32);
    for (index, hDevice) in selected.into_iter().enumerate() {
        if index < NumEntries as usize {
            phDevices.add(index).write(hDevice);
        } else {
            forward(urDeviceRelease { hDevice });
        }
    }
    Ok(())
}

unsafe fn select(
    selector: &Selector,
    platform: ur_platform_handle_t,
    wanted: ur_device_type_t,
) -> Result<Vec<ur_device_handle_t>, ur_result_t> {
    let backend = backend_of(platform)?;
    let of_wanted_type = devices_of(platform, wanted)?;
    let mut selected = Vec::new();
    for (hDevice, index) in devices_of(platform, UR_DEVICE_TYPE_ALL)?
        .into_iter()
        .zip(first_index(platform, backend)..)
    {
        let propName = UR_DEVICE_INFO_TYPE;
        let kind = value(|propSize, pPropValue, pPropSizeRet| {
            forward(urDeviceGetInfo {
                hDevice,
                propName,
                propSize,
                pPropValue,
                pPropSizeRet,
            })
        })?;
        if of_wanted_type.contains(&hDevice) {
            visit(
                selector,
                hDevice,
                Position {
                    backend,
                    kind,
                    index,
                    parts: Vec::new(),
                },
                &mut selected,
            );
        }
    }
    Ok(selected)
}

/// Takes over a reference to `device`.
unsafe fn visit(
    selector: &Selector,
    hDevice: ur_device_handle_t,
    at: Position,
    selected: &mut Vec<ur_device_handle_t>,
) {
    let is_selected = selector.selects(&at);
    selected.extend(is_selected.then_some(hDevice));
    if selector.looks_inside(&at) {
        for (part, index) in parts_of(hDevice).into_iter().zip(0..) {
            visit(
                selector,
                part,
                Position {
                    parts: [&at.parts[..], &[index]].concat(),
                    ..at.clone()
                },
                selected,
            );
        }
    }
    if !is_selected {
        forward(urDeviceRelease { hDevice });
    }
}

/// As libsycl divides a device: by the next affinity domain, or else by compute slice.
unsafe fn parts_of(hDevice: ur_device_handle_t) -> Vec<ur_device_handle_t> {
    let value = ur_device_partition_value_t {
        affinity_domain: UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE,
    };
    let divide = |r#type| {
        let how = ur_device_partition_property_t { r#type, value };
        let pProperties = &ur_device_partition_properties_t {
            pProperties: &how,
            PropCount: 1,
            ..ur_device_partition_properties_t::empty()
        };
        list(|NumDevices, phSubDevices, pNumDevicesRet| {
            forward(urDevicePartition {
                hDevice,
                pProperties,
                NumDevices,
                phSubDevices,
                pNumDevicesRet,
            })
        })
        .ok()
    };
    [
        UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        UR_DEVICE_PARTITION_BY_CSLICE,
    ]
    .into_iter()
    .find_map(divide)
    .unwrap_or_default()
}

/// The number of devices on the earlier platforms of the same back end.
unsafe fn first_index(platform: ur_platform_handle_t, backend: ur_backend_t) -> u32 {
    let platforms = lifecycle::adapters().into_iter().flat_map(|adapter| {
        let hAdapter = adapter.handle;
        list(|NumEntries, phPlatforms, pNumPlatforms| {
            forward(urPlatformGet {
                hAdapter,
                NumEntries,
                phPlatforms,
                pNumPlatforms,
            })
        })
        .unwrap_or_default()
    });
    let earlier = platforms
        .take_while(|other| *other != platform)
        .filter(|other| backend_of(*other) == Ok(backend));
    earlier
        .map(|other| {
            devices_of(other, UR_DEVICE_TYPE_ALL).map_or(0, |devices| devices.len() as u32)
        })
        .sum()
}

unsafe fn backend_of(hPlatform: ur_platform_handle_t) -> Result<ur_backend_t, ur_result_t> {
    let propName = UR_PLATFORM_INFO_BACKEND;
    value(|propSize, pPropValue, pPropSizeRet| {
        forward(urPlatformGetInfo {
            hPlatform,
            propName,
            propSize,
            pPropValue,
            pPropSizeRet,
        })
    })
}

unsafe fn devices_of(
    hPlatform: ur_platform_handle_t,
    DeviceType: ur_device_type_t,
) -> Result<Vec<ur_device_handle_t>, ur_result_t> {
    list(|NumEntries, phDevices, pNumDevices| {
        forward(urDeviceGet {
            hPlatform,
            DeviceType,
            NumEntries,
            phDevices,
            pNumDevices,
        })
    })
}
