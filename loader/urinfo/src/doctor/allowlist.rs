//! libsycl's `SYCL_DEVICE_ALLOWLIST`, which hides devices that the loader lists.
//!
//! The list is alternatives joined by `|`. Each is conditions joined by `,`, and each condition is
//! `Key:value` or `Key:{{regex}}`. A regex may itself contain both separators, so the list is read
//! from left to right and not split.

use super::{Finding, problem};
use crate::survey::FoundDevice;
use regex_lite::Regex;
use std::path::PathBuf;
use ur_api::release::oneapi;
use ur_locate::libsycl::{Libsycl, is_stock_configuration};

const VARIABLE: &str = "SYCL_DEVICE_ALLOWLIST";
const SEPARATORS: [char; 2] = [',', '|'];

pub struct Allowlist {
    text: String,
    /// The configuration file that sets it, if the variable does not.
    file: Option<PathBuf>,
}

struct Malformed;

impl Allowlist {
    /// The list that the first installation's libsycl would use on this runtime.
    pub fn find(installations: &[Libsycl]) -> Option<Self> {
        if let Some(text) = ur_api::setting::get(VARIABLE) {
            return Some(Self { text, file: None });
        }
        let file = match std::env::var_os("SYCL_CONFIG_FILE_NAME") {
            Some(named) => PathBuf::from(named),
            None => {
                let folder = installations.first()?.folder();
                let file = folder.join(oneapi::SYCL_CONFIGURATION);
                // The preloaded library lifts this one.
                if is_stock_configuration(&file) {
                    return None;
                }
                file
            }
        };
        let configuration = std::fs::read_to_string(&file).ok()?;
        let text = configuration
            .lines()
            .find_map(|line| line.trim().strip_prefix(VARIABLE)?.strip_prefix('='))?;
        Some(Self {
            text: text.into(),
            file: Some(file),
        })
    }

    /// A problem if the list hides this device.
    pub fn objection(&self, found: &FoundDevice) -> Option<Finding> {
        let list = match allows(&self.text, found) {
            Ok(true) => return None,
            Ok(false) => VARIABLE.into(),
            Err(Malformed) => format!("a malformed {VARIABLE}"),
        };
        let text = format!("{} is hidden from SYCL programs by {list}", found.title());
        let backend = found.platform.backend.label();
        Some(match &self.file {
            None => problem(
                text,
                format!("unset it, or add |BackendName:{backend} to it"),
            ),
            Some(file) => problem(
                format!("{text} in {}", file.display()),
                "change that file, or set SYCL_CONFIG_FILE_NAME=/dev/null",
            ),
        })
    }
}

fn allows(mut list: &str, found: &FoundDevice) -> Result<bool, Malformed> {
    let mut is_allowed = false;
    let mut alternative_holds = true;
    while !list.is_empty() {
        let (key, rest) = list.split_once(':').ok_or(Malformed)?;
        list = rest;
        let actual = property(key, found)?;
        alternative_holds &= take_value(&mut list)?.matches(&actual);
        if !list.starts_with(',') {
            is_allowed |= alternative_holds;
            alternative_holds = true;
        }
        list = list.strip_prefix(SEPARATORS).unwrap_or(list);
    }
    Ok(is_allowed)
}

fn property(key: &str, found: &FoundDevice) -> Result<String, Malformed> {
    let FoundDevice {
        platform, device, ..
    } = found;
    Ok(match key {
        "BackendName" => platform.backend.label(),
        "DeviceType" => device.device_type.clone(),
        "DeviceVendorId" => format!("{:#x}", device.vendor_id),
        "DriverVersion" => device.driver_version.clone(),
        "PlatformVersion" => platform.version.clone(),
        "PlatformName" => platform.name.clone(),
        "DeviceName" => device.name.clone(),
        _ => return Err(Malformed),
    })
}

enum Value<'a> {
    Literal(&'a str),
    Pattern(Regex),
}

impl Value<'_> {
    fn matches(&self, actual: &str) -> bool {
        match self {
            Self::Literal(literal) => *literal == "*" || literal.eq_ignore_ascii_case(actual),
            Self::Pattern(pattern) => pattern.is_match(actual),
        }
    }
}

/// Takes a condition's value off the front of the list.
fn take_value<'a>(list: &mut &'a str) -> Result<Value<'a>, Malformed> {
    if let Some(after_braces) = list.strip_prefix("{{") {
        let (pattern, rest) = after_braces.split_once("}}").ok_or(Malformed)?;
        *list = rest;
        let whole_match = Regex::new(&format!("^(?:{pattern})$")).map_err(|_| Malformed)?;
        Ok(Value::Pattern(whole_match))
    } else {
        let (literal, rest) = list.split_at(list.find(SEPARATORS).unwrap_or(list.len()));
        *list = rest;
        Ok(Value::Literal(literal))
    }
}
