//! Takes a [`Survey`], by asking the installed loader every query that the API table knows.
//!
//! All of the tool's calls into the loader are here. Each handle came from the loader a moment
//! before and is never released, and each buffer is lent by a function of [`ur_api::client`], which
//! passes its true size. A query that fails is left out, so one faulty driver hides no other.

use crate::survey::{Adapter, Device, Platform, Properties, Survey};
use crate::translation::dialect_of;
use anyhow::{Context, Result, anyhow};
use std::ffi::{CStr, c_char};
use ur_api::client::{Client, array, list, text, value};
use ur_api::release::oneapi;
use ur_api::*;
use ur_loader::report::Discovery;
use ur_loader::selector::Selector;

/// Every target that a SYCL compiler builds device images for.
const TARGETS: &[&CStr] = &[
    c"spir64",
    c"spir64_x86_64",
    c"spir64_gen",
    c"spir64_fpga",
    c"nvptx64",
    c"amdgcn",
    c"native_cpu",
    c"host",
];

/// The answers to all queries of one type. `$ask` binds a query to an object of the loader's.
macro_rules! properties {
    ($query_type:ty, $ask:ident) => {{
        let mut properties = Properties::new();
        for &query in <$query_type>::KNOWN {
            if let Some(answer_type) = query.payload()
                && let Ok(answer) = array($ask(query))
            {
                // SAFETY: the bytes answer the query whose type this is.
                let shown = unsafe { ur_trace::answer(answer_type, &answer) };
                properties.insert(format!("{query:?}"), shown);
            }
        }
        properties
    }};
}

impl Survey {
    pub fn take() -> Result<Self> {
        // With a malformed selector the loader would only return no devices.
        Selector::from_environment().map_err(|problem| anyhow!(problem))?;
        let path = Client::installed_libraries()?.join(oneapi::LOADER);
        // SAFETY: this is the loader that was built and installed with this tool.
        let loader = unsafe { Client::open(&path) }
            .with_context(|| format!("cannot open {}", path.display()))?;
        // Drivers keep threads that outlive the survey, so nothing is unloaded.
        let loader = &*Box::leak(Box::new(loader));

        let failed = |code| anyhow!("the loader returns {code:?}; UR_TRACE=-1 shows the call");
        // SAFETY: the call takes no pointer, and its configuration may be null.
        let result = unsafe { loader.urLoaderInit(Default::default(), Default::default()) };
        result.ok().map_err(failed)?;
        let discovery = discovery(loader)?;
        // SAFETY: `list` lends buffers of that room.
        let handles = list(|room, to, count| unsafe { loader.urAdapterGet(room, to, count) });
        let mut adapters = Vec::new();
        for handle in handles.map_err(failed)? {
            // SAFETY: the loader has just listed this adapter.
            adapters.push(unsafe { adapter(loader, handle) });
        }
        Ok(Self {
            version: 1,
            adapters,
            discovery,
        })
    }
}

fn discovery(loader: &Client) -> Result<Discovery> {
    type GetReport = extern "C" fn() -> *const c_char;
    // SAFETY: our loader exports the function with this signature.
    let get_report = unsafe { loader.library().get::<GetReport>("urxLoaderGetReport") }?;
    // SAFETY: the report is a C string, which is valid until the next `urLoaderInit`.
    let report = unsafe { CStr::from_ptr(get_report()) };
    Ok(serde_json::from_slice(report.to_bytes())?)
}

/// # Safety
/// `handle` is a live adapter of this loader.
unsafe fn adapter(loader: &Client, handle: ur_adapter_handle_t) -> Adapter {
    let ask = |query| {
        // SAFETY: the adapter is live, and the buffer has that room.
        move |room, to, size| unsafe { loader.urAdapterGetInfo(handle, query, room, to, size) }
    };
    // SAFETY: the adapter is live, and `list` lends buffers of that room.
    let handles = list(|room, to, count| unsafe { loader.urPlatformGet(handle, room, to, count) });
    let mut platforms = Vec::new();
    for handle in handles.unwrap_or_default() {
        // SAFETY: the loader has just listed this platform.
        platforms.push(unsafe { platform(loader, handle) });
    }
    Adapter {
        // SAFETY: the answer's type is an integer, so any bytes are valid.
        backend: unsafe { value(ask(UR_ADAPTER_INFO_BACKEND)) }.unwrap_or_default(),
        properties: properties!(ur_adapter_info_t, ask),
        platforms,
    }
}

/// # Safety
/// `handle` is a live platform of this loader.
unsafe fn platform(loader: &Client, handle: ur_platform_handle_t) -> Platform {
    let ask = |query| {
        // SAFETY: the platform is live, and the buffer has that room.
        move |room, to, size| unsafe { loader.urPlatformGetInfo(handle, query, room, to, size) }
    };
    // SAFETY: the platform is live, and `list` lends buffers of that room.
    let selected = list(|room, to, count| unsafe {
        loader.urDeviceGetSelected(handle, UR_DEVICE_TYPE_ALL, room, to, count)
    });
    // SAFETY: the platform is live, and `list` lends buffers of that room.
    let roots = list(|room, to, count| unsafe {
        loader.urDeviceGet(handle, UR_DEVICE_TYPE_ALL, room, to, count)
    });
    let selected = selected.unwrap_or_default();
    let roots = roots.unwrap_or_default();
    let sub_devices = selected.iter().filter(|device| !roots.contains(device));

    let mut platform = Platform {
        name: text(ask(UR_PLATFORM_INFO_NAME)).unwrap_or_default(),
        // SAFETY: the answer's type is an integer, so any bytes are valid.
        backend: unsafe { value(ask(UR_PLATFORM_INFO_BACKEND)) }.unwrap_or_default(),
        version: text(ask(UR_PLATFORM_INFO_VERSION)).unwrap_or_default(),
        properties: properties!(ur_platform_info_t, ask),
        devices: Vec::new(),
    };
    for &handle in roots.iter().chain(sub_devices) {
        // SAFETY: the loader has just listed this device.
        platform
            .devices
            .push(unsafe { device(loader, handle, &selected) });
    }
    platform
}

/// # Safety
/// `handle` is a live device of this loader.
unsafe fn device(
    loader: &Client,
    handle: ur_device_handle_t,
    selected: &[ur_device_handle_t],
) -> Device {
    let ask = |query| {
        // SAFETY: the device is live, and the buffer has that room.
        move |room, to, size| unsafe { loader.urDeviceGetInfo(handle, query, room, to, size) }
    };
    // SAFETY: the answer's type is an integer, so any bytes are valid.
    let device_type = unsafe { value::<ur_device_type_t>(ask(UR_DEVICE_INFO_TYPE)) };
    let type_name = format!("{:?}", device_type.unwrap_or_default());
    let extensions = text(ask(UR_DEVICE_INFO_EXTENSIONS)).unwrap_or_default();
    // SAFETY: the answer's type is an integer, so any bytes are valid.
    let most_sub_groups = unsafe { value(ask(UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS)) };
    Device {
        dialect: dialect_of(&extensions, most_sub_groups.unwrap_or(0)),
        name: text(ask(UR_DEVICE_INFO_NAME)).unwrap_or_default(),
        device_type: type_name
            .trim_start_matches("UR_DEVICE_TYPE_")
            .to_lowercase(),
        version: text(ask(UR_DEVICE_INFO_VERSION)).unwrap_or_default(),
        driver_version: text(ask(UR_DEVICE_INFO_DRIVER_VERSION)).unwrap_or_default(),
        // SAFETY: the device is live.
        targets: unsafe { targets(loader, handle) },
        // SAFETY: the answer's type is an integer, so any bytes are valid.
        vendor_id: unsafe { value(ask(UR_DEVICE_INFO_VENDOR_ID)) }.unwrap_or_default(),
        takes_spirv: text(ask(UR_DEVICE_INFO_IL_VERSION)).is_ok_and(|text| !text.is_empty()),
        is_selected: selected.contains(&handle),
        properties: properties!(ur_device_info_t, ask),
    }
}

/// The targets that the device runs, best first. The API only picks the best of those that it is
/// offered, so each pick is taken off the list until the device takes none.
///
/// # Safety
/// `device` is a live device of this loader.
unsafe fn targets(loader: &Client, device: ur_device_handle_t) -> Vec<String> {
    let mut remaining = TARGETS.to_vec();
    let mut picked = Vec::new();
    loop {
        let offered: Vec<_> = remaining
            .iter()
            .map(|target| ur_device_binary_t {
                pDeviceTargetSpec: target.as_ptr(),
                ..Default::default()
            })
            .collect();
        let count = offered.len() as u32;
        let mut index = u32::MAX;
        // SAFETY: the device is live, and the list has `count` entries that point to C strings.
        let result =
            unsafe { loader.urDeviceSelectBinary(device, offered.as_ptr(), count, &mut index) };
        if result != UR_RESULT_SUCCESS || index >= count {
            return picked;
        }
        picked.push(remaining.remove(index as usize).to_string_lossy().into());
    }
}
