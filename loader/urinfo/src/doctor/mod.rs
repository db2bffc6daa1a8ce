//! `urinfo --doctor`: why a device is missing, and what to do next.

mod allowlist;
mod drivers;
mod releases;

use crate::survey::Survey;
use anyhow::Result;
use serde::Serialize;
use std::io::Write;
use std::path::Path;
use ur_api::setting;
use ur_loader::selector::{Selector, VARIABLE};

#[derive(Serialize)]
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
    /// Of this JSON format.
    version: u32,
    sections: Vec<Section>,
}

impl Diagnosis {
    /// # Safety
    /// No other thread runs yet.
    pub unsafe fn make() -> Result<Self> {
        let (malformed, installations) = (
            Selector::from_environment().err(),
            releases::installations(),
        );
        // An ICD loader may cut its variables short as it reads them.
        let icds = drivers::registered_icds();
        // SAFETY: the caller's promise. Every adapter must start, to see what the selector hides.
        unsafe {
            std::env::set_var("UR_LOADER_PRELOAD_FILTER", "0");
            malformed
                .iter()
                .for_each(|_| std::env::remove_var(VARIABLE));
        }
        let survey = Survey::take()?;
        let mut devices = Vec::from_iter(malformed.map(|cause| {
            problem(
                cause,
                "correct it or unset it; until then no program sees a device",
            )
        }));
        devices.extend(self::devices(&survey, &installations));
        let sections = [
            ("Places searched for adapters", places(&survey)),
            ("Adapters", adapters(&survey)),
            ("NVIDIA driver", drivers::nvidia(&survey)),
            ("OpenCL drivers", drivers::opencl(icds, &installations)),
            ("oneAPI", releases::findings(&installations)),
            ("Devices", devices),
        ];
        Ok(Self {
            version: 1,
            sections: sections
                .map(|(title, findings)| Section { title, findings })
                .into(),
        })
    }

    pub fn print(&self, out: &mut impl Write) -> std::io::Result<()> {
        for Section { title, findings } in &self.sections {
            writeln!(out, "{title}")?;
            for Finding { text, advice } in findings {
                writeln!(
                    out,
                    "  {} {}",
                    if advice.is_some() { "!" } else { " " },
                    text.replace(char::is_control, "\u{fffd}")
                )?;
                advice
                    .iter()
                    .try_for_each(|advice| writeln!(out, "      next: {advice}"))?;
            }
        }
        Ok(())
    }
}

fn places(survey: &Survey) -> Vec<Finding> {
    if let Some(forced) = setting::get("UR_ADAPTERS_FORCE_LOAD") {
        return vec![problem(
            format!("none, because UR_ADAPTERS_FORCE_LOAD is {forced:?}"),
            "unset it to find the other adapters",
        )];
    }
    let place = |place: &ur_loader::report::Place| match (
        Path::new(&place.folder).is_dir(),
        place.source.as_str(),
    ) {
        (false, source @ "UR_ADAPTERS_SEARCH_PATH") => problem(
            format!("{} is no folder", place.folder),
            format!("correct {source}"),
        ),
        (_, source) => fact(format!("{} ({source})", place.folder)),
    };
    survey.discovery.searched.iter().map(place).collect()
}

fn adapters(survey: &Survey) -> Vec<Finding> {
    let candidate = |found: &ur_loader::report::Candidate| match found.skipped.as_deref() {
        None => fact(format!("{}: loaded from {}", found.name, found.path)),
        Some(reason) if reason.ends_with("was found first") => fact(format!(
            "{}: {} is not used, because {reason}",
            found.name, found.path
        )),
        Some(reason) => {
            // Most reasons end in what to do.
            let (cause, advice) = reason.rsplit_once("; ").unwrap_or((
                reason,
                "if you need it, mend that or install it again; `ldd` shows what it lacks",
            ));
            problem(
                format!("{}: {} is skipped: {cause}", found.name, found.path),
                advice,
            )
        }
    };
    let mut findings: Vec<_> = survey.discovery.candidates.iter().map(candidate).collect();
    if findings.is_empty() {
        findings.push(problem(
            "none found",
            "install the runtime again, or name the adapters' folder in UR_ADAPTERS_SEARCH_PATH",
        ));
    }
    findings
}

fn devices(survey: &Survey, installations: &[releases::Installation]) -> Vec<Finding> {
    let (allowlist, mut findings) = (allowlist::Allowlist::find(installations), Vec::new());
    for (id, platform, device) in survey.devices(true) {
        let name = format!("{id} {}, {}", platform.name, device.name);
        findings.push(
            match allowlist
                .as_ref()
                .and_then(|allowlist| allowlist.objection(platform, device))
            {
                _ if !device.is_selected => problem(
                    format!(
                        "{name} is hidden by {VARIABLE}={:?}",
                        setting::get(VARIABLE).unwrap_or_default()
                    ),
                    format!(
                        "unset it, or add {}:{} to it",
                        platform.backend, device.r#type
                    ),
                ),
                Some((cause, advice)) => problem(
                    format!("{name} is hidden from SYCL programs {cause}"),
                    advice,
                ),
                None => fact(name),
            },
        );
    }
    if findings.is_empty() {
        findings.push(problem(
            "none",
            "mend a problem above; to try the API with no driver, set UR_ADAPTERS_FORCE_LOAD=host",
        ));
    }
    findings
}
