//! Asks the installed loader for everything that it knows.
//!
//! # Safety
//! Each handle here came from the loader a moment before.

#![allow(unsafe_op_in_unsafe_fn)]

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, c_char};
use ur_api::client::{Client, Query, array, list, text, value};
use ur_api::reflect::Type;
use ur_api::*;
use ur_loader::report::Report;
use ur_loader::selector::Selector;

/// The queries that have an answer, by name.
pub type Properties = BTreeMap<String, String>;

#[derive(Serialize)]
pub struct Survey {
    /// Of this JSON format.
    version: u32,
    pub adapters: Vec<Adapter>,
    pub discovery: Report,
}

#[derive(Serialize)]
pub struct Adapter {
    pub properties: Properties,
    pub platforms: Vec<Platform>,
}

#[derive(Serialize)]
pub struct Platform {
    pub name: String,
    pub backend: String,
    pub properties: Properties,
    pub devices: Vec<Device>,
}

#[derive(Serialize)]
pub struct Device {
    pub name: String,
    pub r#type: String,
    pub version: String,
    pub driver_version: String,
    /// The targets of the device images that it runs, best first.
    pub targets: Vec<String>,
    /// By ONEAPI_DEVICE_SELECTOR.
    #[serde(skip)]
    pub is_selected: bool,
    pub properties: Properties,
}

/// The answers to all queries of one type.
macro_rules! properties {
    ($query:ty, $ask:expr) => {
        <$query>::KNOWN
            .iter()
            .filter_map(|&query| Some((format!("{query:?}"), show(query.payload()?, $ask(query))?)))
            .collect()
    };
}

unsafe fn show(ty: &Type, query: impl Query) -> Option<String> {
    Some(ur_trace::answer(ty, &array(query).ok()?))
}

impl Survey {
    pub fn take() -> Result<Self> {
        Selector::from_environment().map_err(|problem| anyhow!(problem))?;
        let path = Client::installed_libraries()?.join("libur_loader.so.0");
        // SAFETY: this is our own loader, and its report is a C string.
        unsafe {
            let ur =
                Client::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
            let ur = &*Box::leak(Box::new(ur));
            let failed = |code| anyhow!("the loader returns {code:?}; UR_TRACE=-1 shows the call");
            ur.urLoaderInit(Default::default(), Default::default())
                .ok()
                .map_err(failed)?;
            let report = ur
                .library()
                .get::<extern "C" fn() -> *const c_char>("urxLoaderGetReport")?(
            );
            let discovery = serde_json::from_slice(CStr::from_ptr(report).to_bytes())?;
            let adapters =
                list(|room, to, count| ur.urAdapterGet(room, to, count)).map_err(failed)?;
            Ok(Self {
                version: 1,
                adapters: adapters
                    .into_iter()
                    .map(|handle| adapter(ur, handle))
                    .collect(),
                discovery,
            })
        }
    }

    /// Without the devices that the selector hides.
    pub fn selected(mut self) -> Self {
        let platforms = self
            .adapters
            .iter_mut()
            .flat_map(|adapter| &mut adapter.platforms);
        platforms.for_each(|platform| platform.devices.retain(|device| device.is_selected));
        self
    }

    /// Each device with its label, which numbers it within its back end or else within its platform.
    pub fn devices(&self, is_linear: bool) -> impl Iterator<Item = (String, &Platform, &Device)> {
        let (mut counts, mut found) = (HashMap::new(), Vec::new());
        for (adapter, a) in self.adapters.iter().zip(0..) {
            for (platform, p) in adapter.platforms.iter().zip(0..) {
                for (device, d) in platform.devices.iter().zip(0..) {
                    let (backend, kind) = (&platform.backend, &device.r#type);
                    let linear = *counts
                        .entry(backend)
                        .and_modify(|count| *count += 1)
                        .or_insert(0);
                    let label = match is_linear {
                        true => format!("[{backend}:{kind}][{backend}:{linear}]"),
                        false => {
                            format!("[adapter({a},{backend}):platform({p}):device({d},{kind})]")
                        }
                    };
                    found.push((label, platform, device));
                }
            }
        }
        found.into_iter()
    }
}

unsafe fn adapter(ur: &Client, handle: ur_adapter_handle_t) -> Adapter {
    let ask = |query| move |room, to, size| ur.urAdapterGetInfo(handle, query, room, to, size);
    let platforms =
        list(|room, to, count| ur.urPlatformGet(handle, room, to, count)).unwrap_or_default();
    let platforms = platforms
        .into_iter()
        .map(|handle| platform(ur, handle))
        .collect();
    Adapter {
        properties: properties!(ur_adapter_info_t, ask),
        platforms,
    }
}

unsafe fn platform(ur: &Client, handle: ur_platform_handle_t) -> Platform {
    let ask = |query| move |room, to, size| ur.urPlatformGetInfo(handle, query, room, to, size);
    let selected =
        list(|room, to, count| ur.urDeviceGetSelected(handle, UR_DEVICE_TYPE_ALL, room, to, count))
            .unwrap_or_default();
    let mut devices =
        list(|room, to, count| ur.urDeviceGet(handle, UR_DEVICE_TYPE_ALL, room, to, count))
            .unwrap_or_default();
    // A selector may also name sub-devices.
    devices.extend(Vec::from_iter(
        selected.iter().filter(|device| !devices.contains(device)),
    ));
    Platform {
        name: text(ask(UR_PLATFORM_INFO_NAME)).unwrap_or_default(),
        backend: value::<ur_backend_t>(ask(UR_PLATFORM_INFO_BACKEND))
            .unwrap_or_default()
            .label(),
        properties: properties!(ur_platform_info_t, ask),
        devices: devices
            .into_iter()
            .map(|handle| device(ur, handle, selected.contains(&handle)))
            .collect(),
    }
}

/// Offers every target, then every other, until the device takes none.
unsafe fn targets(ur: &Client, device: ur_device_handle_t) -> Vec<String> {
    let mut left = vec![
        c"spir64",
        c"spir64_x86_64",
        c"spir64_gen",
        c"spir64_fpga",
        c"nvptx64",
        c"amdgcn",
        c"native_cpu",
        c"host",
    ];
    std::iter::from_fn(|| {
        let binary = |target: &&CStr| ur_device_binary_t {
            pDeviceTargetSpec: target.as_ptr(),
            ..Default::default()
        };
        let (offered, mut index) = (Vec::from_iter(left.iter().map(binary)), u32::MAX);
        ur.urDeviceSelectBinary(device, offered.as_ptr(), offered.len() as u32, &mut index)
            .ok()
            .ok()?;
        ((index as usize) < left.len())
            .then(|| left.remove(index as usize).to_string_lossy().into())
    })
    .collect()
}

unsafe fn device(ur: &Client, handle: ur_device_handle_t, is_selected: bool) -> Device {
    let ask = |query| move |room, to, size| ur.urDeviceGetInfo(handle, query, room, to, size);
    let kind = value::<ur_device_type_t>(ask(UR_DEVICE_INFO_TYPE)).unwrap_or_default();
    Device {
        name: text(ask(UR_DEVICE_INFO_NAME)).unwrap_or_default(),
        r#type: format!("{kind:?}")
            .trim_start_matches("UR_DEVICE_TYPE_")
            .to_lowercase(),
        version: text(ask(UR_DEVICE_INFO_VERSION)).unwrap_or_default(),
        driver_version: text(ask(UR_DEVICE_INFO_DRIVER_VERSION)).unwrap_or_default(),
        targets: targets(ur, handle),
        is_selected,
        properties: properties!(ur_device_info_t, ask),
    }
}
