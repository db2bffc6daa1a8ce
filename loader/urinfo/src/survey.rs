//! Everything that the installed loader knows, as plain data.
//!
//! [`query`](crate::query) fills these structs. They are also the output of `urinfo --json`, which
//! is released, so a field that only the other views need is left out of it.

use serde::{Serialize, Serializer};
use std::collections::{BTreeMap, HashMap};
use ur_api::ur_backend_t;
use ur_loader::report::Discovery;
use ur_spirv::Dialect;

/// The queries that have an answer, by name. They are for people; code reads the typed fields.
pub type Properties = BTreeMap<String, String>;

#[derive(Serialize)]
pub struct Survey {
    /// The version of this JSON format.
    pub version: u32,
    pub adapters: Vec<Adapter>,
    pub discovery: Discovery,
}

#[derive(Serialize)]
pub struct Adapter {
    #[serde(skip)]
    pub backend: ur_backend_t,
    pub properties: Properties,
    pub platforms: Vec<Platform>,
}

#[derive(Serialize)]
pub struct Platform {
    pub name: String,
    /// It may differ from its adapter's.
    #[serde(serialize_with = "serialize_label")]
    pub backend: ur_backend_t,
    #[serde(skip)]
    pub version: String,
    pub properties: Properties,
    pub devices: Vec<Device>,
}

#[derive(Serialize)]
pub struct Device {
    pub name: String,
    /// As `ONEAPI_DEVICE_SELECTOR` names it, such as `gpu`.
    #[serde(rename = "type")]
    pub device_type: String,
    pub version: String,
    pub driver_version: String,
    /// The targets of the device images that it runs, best first.
    pub targets: Vec<String>,
    #[serde(skip)]
    pub vendor_id: u32,
    #[serde(skip)]
    pub takes_spirv: bool,
    /// What its SPIR-V is translated to, unless its driver compiles that itself.
    #[serde(skip)]
    pub dialect: Option<Dialect>,
    /// Whether `ONEAPI_DEVICE_SELECTOR` lets programs see it.
    #[serde(skip)]
    pub is_selected: bool,
    pub properties: Properties,
}

fn serialize_label<S: Serializer>(backend: &ur_backend_t, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&backend.label())
}

/// A device with its parents and its numbers.
pub struct FoundDevice<'a> {
    pub adapter: &'a Adapter,
    pub platform: &'a Platform,
    pub device: &'a Device,
    adapter_index: usize,
    platform_index: usize,
    index_in_platform: usize,
    index_in_backend: usize,
}

impl Survey {
    /// Drops the devices that the selector hides.
    pub fn remove_unselected(&mut self) {
        for adapter in &mut self.adapters {
            for platform in &mut adapter.platforms {
                platform.devices.retain(|device| device.is_selected);
            }
        }
    }

    pub fn devices(&self) -> Vec<FoundDevice<'_>> {
        let mut found = Vec::new();
        let mut backend_counts = HashMap::new();
        for (adapter_index, adapter) in self.adapters.iter().enumerate() {
            for (platform_index, platform) in adapter.platforms.iter().enumerate() {
                let backend_count = backend_counts.entry(platform.backend.label()).or_insert(0);
                for (index_in_platform, device) in platform.devices.iter().enumerate() {
                    found.push(FoundDevice {
                        adapter,
                        platform,
                        device,
                        adapter_index,
                        platform_index,
                        index_in_platform,
                        index_in_backend: *backend_count,
                    });
                    *backend_count += 1;
                }
            }
        }
        found
    }
}

impl FoundDevice<'_> {
    /// Numbers the device within its back end, as `ONEAPI_DEVICE_SELECTOR` does.
    pub fn linear_id(&self) -> String {
        let backend = self.platform.backend.label();
        let device_type = &self.device.device_type;
        format!(
            "[{backend}:{device_type}][{backend}:{}]",
            self.index_in_backend
        )
    }

    /// Numbers the device within its platform, and the platform within its adapter.
    pub fn nested_id(&self) -> String {
        format!(
            "[adapter({},{}):platform({}):device({},{})]",
            self.adapter_index,
            self.platform.backend.label(),
            self.platform_index,
            self.index_in_platform,
            self.device.device_type
        )
    }

    /// What a message calls the device.
    pub fn title(&self) -> String {
        format!(
            "{} {}, {}",
            self.linear_id(),
            self.platform.name,
            self.device.name
        )
    }
}
