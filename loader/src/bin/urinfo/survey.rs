//! Asks the installed loader for everything that it knows.
//!
//! # Safety
//! Each handle here came from the loader a moment before.

#![allow(unsafe_op_in_unsafe_fn)]

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use std::collections::BTreeMap;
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
            let ur = Client::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
            let ur = &*Box::leak(Box::new(ur));
            let failed = |code| anyhow!("the loader returns {code:?}; UR_TRACE=-1 shows the call");
            ur.urLoaderInit(Default::default(), Default::default()).ok().map_err(failed)?;
            let report = ur.library().get::<extern "C" fn() -> *const c_char>("urxLoaderGetReport")?();
            let discovery = serde_json::from_slice(CStr::from_ptr(report).to_bytes())?;
            let adapters = list(|room, to, count| ur.urAdapterGet(room, to, count)).map_err(failed)?;
            Ok(Self {
                version: 1,
                adapters: adapters.into_iter().map(|handle| adapter(ur, handle)).collect(),
                discovery,
            })
        }
    }
}

unsafe fn adapter(ur: &Client, handle: ur_adapter_handle_t) -> Adapter {
    let ask = |query| move |room, to, size| ur.urAdapterGetInfo(handle, query, room, to, size);
    let platforms = list(|room, to, count| ur.urPlatformGet(handle, room, to, count)).unwrap_or_default();
    let platforms = platforms.into_iter().map(|handle| platform(ur, handle)).collect();
    Adapter { properties: properties!(ur_adapter_info_t, ask), platforms }
}

unsafe fn platform(ur: &Client, handle: ur_platform_handle_t) -> Platform {
    let ask = |query| move |room, to, size| ur.urPlatformGetInfo(handle, query, room, to, size);
    let devices = list(|room, to, count| ur.urDeviceGetSelected(handle, UR_DEVICE_TYPE_ALL, room, to, count));
    Platform {
        name: text(ask(UR_PLATFORM_INFO_NAME)).unwrap_or_default(),
        backend: value::<ur_backend_t>(ask(UR_PLATFORM_INFO_BACKEND)).unwrap_or_default().label(),
        properties: properties!(ur_platform_info_t, ask),
        devices: devices.unwrap_or_default().into_iter().map(|handle| device(ur, handle)).collect(),
    }
}

unsafe fn device(ur: &Client, handle: ur_device_handle_t) -> Device {
    let ask = |query| move |room, to, size| ur.urDeviceGetInfo(handle, query, room, to, size);
    let kind = value::<ur_device_type_t>(ask(UR_DEVICE_INFO_TYPE)).unwrap_or_default();
    Device {
        name: text(ask(UR_DEVICE_INFO_NAME)).unwrap_or_default(),
        r#type: format!("{kind:?}").trim_start_matches("UR_DEVICE_TYPE_").to_lowercase(),
        version: text(ask(UR_DEVICE_INFO_VERSION)).unwrap_or_default(),
        driver_version: text(ask(UR_DEVICE_INFO_DRIVER_VERSION)).unwrap_or_default(),
        properties: properties!(ur_device_info_t, ask),
    }
}
