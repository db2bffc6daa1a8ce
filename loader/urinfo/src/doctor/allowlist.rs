//! libsycl's `SYCL_DEVICE_ALLOWLIST`: alternatives joined by `|`, each a list of `Key:value` or `Key:{{regex}}`.

use super::releases::Installation;
use crate::survey::{Device, Platform};
use regex_lite::Regex;
use std::path::PathBuf;

const VARIABLE: &str = "SYCL_DEVICE_ALLOWLIST";

pub struct Allowlist {
    text: String,
    /// The configuration file that sets it, if the variable does not.
    file: Option<PathBuf>,
}

impl Allowlist {
    pub fn find(installations: &[Installation]) -> Option<Self> {
        if let Some(text) = ur_api::setting::get(VARIABLE) {
            return Some(Self { text, file: None });
        }
        let file = std::env::var_os("SYCL_CONFIG_FILE_NAME")
            .map(PathBuf::from)
            .or_else(|| Some(installations.first()?.folder.join("sycl.conf")))?;
        let text = std::fs::read_to_string(&file)
            .ok()?
            .lines()
            .find_map(|line| {
                Some(
                    line.trim()
                        .strip_prefix(VARIABLE)?
                        .strip_prefix('=')?
                        .to_owned(),
                )
            })?;
        Some(Self {
            text,
            file: Some(file),
        })
    }

    /// Why the device is hidden, and what to do.
    pub fn objection(&self, platform: &Platform, device: &Device) -> Option<(String, String)> {
        let vendor = device
            .properties
            .get("UR_DEVICE_INFO_VENDOR_ID")
            .and_then(|id| id.parse::<u32>().ok())
            .unwrap_or(0);
        let facts = [
            ("BackendName", platform.backend.clone()),
            ("DeviceType", device.r#type.clone()),
            ("DeviceVendorId", format!("{vendor:#x}")),
            ("DriverVersion", device.driver_version.clone()),
            (
                "PlatformVersion",
                platform
                    .properties
                    .get("UR_PLATFORM_INFO_VERSION")
                    .cloned()
                    .unwrap_or_default(),
            ),
            ("PlatformName", platform.name.clone()),
            ("DeviceName", device.name.clone()),
        ];
        let cause = match allows(&self.text, &facts) {
            Some(true) => return None,
            Some(false) => format!("by {VARIABLE}"),
            None => format!("by a malformed {VARIABLE}"),
        };
        Some(match &self.file {
            None => (cause, format!("unset it, or add |BackendName:{} to it", platform.backend)),
            Some(file) => (
                format!("{cause} in {}", file.display()),
                "set SYCL_CONFIG_FILE_NAME=/dev/null; `urrun --` does so for the file that Intel ships"
                    .into(),
            ),
        })
    }
}

/// `None` if the list is malformed.
fn allows(mut list: &str, facts: &[(&str, String)]) -> Option<bool> {
    let (mut any, mut all) = (false, true);
    while !list.is_empty() {
        let (key, rest) = list.split_once(':')?;
        let actual = &facts.iter().find(|fact| fact.0 == key)?.1;
        let (fits, rest) = match rest.strip_prefix("{{") {
            Some(rest) => rest.split_once("}}").and_then(|(pattern, rest)| {
                Some((
                    Regex::new(&format!("^(?:{pattern})$"))
                        .ok()?
                        .is_match(actual),
                    rest,
                ))
            })?,
            None => Some(rest.split_at(rest.find([',', '|']).unwrap_or(rest.len())))
                .map(|(value, rest)| (value == "*" || value.eq_ignore_ascii_case(actual), rest))?,
        };
        all &= fits;
        if !rest.starts_with(',') {
            (any, all) = (any || all, true);
        }
        list = rest.strip_prefix([',', '|']).unwrap_or(rest);
    }
    Some(any)
}
