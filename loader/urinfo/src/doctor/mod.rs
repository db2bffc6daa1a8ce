//! `urinfo --doctor`: why a device is missing, and what to do next.
//!
//! The sections follow a device's way to a program: the search for adapters, the drivers, oneAPI,
//! and what hides a device that works. Findings come from types and from the answers to queries. No
//! message is ever matched, so any of them can be reworded.

mod adapters;
mod allowlist;
mod nvidia;
mod opencl;
mod releases;

use crate::survey::Survey;
use allowlist::Allowlist;
use anyhow::Result;
use serde::Serialize;
use std::io::{self, Write};
use ur_api::setting;
use ur_loader::selector::{self, Selector};
use ur_locate::libsycl::Libsycl;

#[derive(Debug, PartialEq, Serialize)]
pub struct Finding {
    text: String,
    /// Present if this may be why a device is missing.
    advice: Option<String>,
}

fn fact(text: impl Into<String>) -> Finding {
    Finding {
        text: text.into(),
        advice: None,
    }
}

fn problem(text: impl Into<String>, advice: impl Into<String>) -> Finding {
    Finding {
        text: text.into(),
        advice: Some(advice.into()),
    }
}

#[derive(Serialize)]
struct Section {
    title: &'static str,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Diagnosis {
    /// The version of this JSON format.
    version: u32,
    sections: Vec<Section>,
}

impl Diagnosis {
    /// # Safety
    /// The process has no other thread, because this changes the environment.
    pub unsafe fn make() -> Result<Self> {
        let installations = releases::installations();
        // An ICD loader may cut its variables short as it reads them, so they are read before it
        // runs.
        let registry = opencl::Registry::read();

        let mut device_findings = Vec::new();
        if let Err(cause) = Selector::from_environment() {
            let advice = "correct it or unset it; until then no program sees a device";
            device_findings.push(problem(cause, advice));
            // SAFETY: there is no other thread to read the environment.
            unsafe { std::env::remove_var(selector::VARIABLE) };
        }
        // Every adapter must start, to show what the selector hides.
        // SAFETY: there is no other thread to read the environment.
        unsafe { std::env::set_var("UR_LOADER_PRELOAD_FILTER", "0") };
        let survey = Survey::take()?;
        device_findings.extend(devices(&survey, &installations));

        let section = |title, findings| Section { title, findings };
        let sections = vec![
            section(
                "Places searched for adapters",
                adapters::folders(&survey.discovery),
            ),
            section("Adapters", adapters::files(&survey.discovery)),
            section("NVIDIA driver", nvidia::findings(&survey, &installations)),
            section("OpenCL drivers", registry.findings(&installations)),
            section("oneAPI", releases::findings(&installations)),
            section("Devices", device_findings),
        ];
        Ok(Self {
            version: 1,
            sections,
        })
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        for section in &self.sections {
            writeln!(out, "{}", section.title)?;
            for finding in &section.findings {
                // The text quotes files and variables, which must not steer the terminal.
                let text = finding.text.replace(char::is_control, "\u{fffd}");
                match &finding.advice {
                    Some(advice) => writeln!(out, "  ! {text}\n      next: {advice}")?,
                    None => writeln!(out, "    {text}")?,
                }
            }
        }
        Ok(())
    }
}

/// Each device, and what hides it.
fn devices(survey: &Survey, installations: &[Libsycl]) -> Vec<Finding> {
    let allowlist = Allowlist::find(installations);
    let mut findings = Vec::new();
    for found in survey.devices() {
        let title = found.title();
        if !found.device.is_selected {
            let variable = selector::VARIABLE;
            let value = setting::get(variable).unwrap_or_default();
            let backend = found.platform.backend.label();
            findings.push(problem(
                format!("{title} is hidden by {variable}={value:?}"),
                format!(
                    "unset it, or add {backend}:{} to it",
                    found.device.device_type
                ),
            ));
        } else if let Some(allowlist) = &allowlist
            && let Some(objection) = allowlist.objection(&found)
        {
            findings.push(objection);
        } else {
            findings.push(fact(title));
        }
    }
    if findings.is_empty() {
        findings.push(problem(
            "none",
            "mend a problem above; to try the API with no driver, set UR_ADAPTERS_FORCE_LOAD=host",
        ));
    }
    findings
}
