//! `urinfo --inspect`: a file's device images and kernels, and which devices can run them.

use crate::images::{self, FatbinPart, Image};
use crate::survey::{Device, Survey};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

#[derive(Serialize)]
pub struct Inspection {
    /// Of this JSON format.
    version: u32,
    images: Vec<Image>,
    /// Why there are no images.
    finding: Option<&'static str>,
    devices: Vec<Verdict>,
}

#[derive(Serialize)]
struct Verdict {
    device: String,
    runs: bool,
    reason: String,
}

fn label(part: &FatbinPart) -> String {
    format!(
        "{} sm_{}",
        if part.is_ptx { "PTX for" } else { "code for" },
        part.architecture
    )
}

fn judge(device: &Device, images: &[Image]) -> Result<String, String> {
    let Some(image) = device
        .targets
        .iter()
        .find_map(|target| images.iter().find(|image| image.target == *target))
    else {
        let needed = device.targets.last().map_or("its target", |target| {
            if target == "nvptx64" {
                "nvptx64-nvidia-cuda"
            } else {
                target
            }
        });
        return Err(format!(
            "no image is for it; add {needed} to -fsycl-targets"
        ));
    };
    if image.target == "spir64"
        && device
            .properties
            .get("UR_DEVICE_INFO_IL_VERSION")
            .is_none_or(String::is_empty)
    {
        return Err("its driver takes no SPIR-V".into());
    }
    // PTX compiles for any later GPU, and code runs on those of its own generation.
    let own = device.version.replace('.', "").parse().unwrap_or(0);
    let fits = |part: &FatbinPart| {
        part.architecture <= own && (part.is_ptx || part.architecture / 10 == own / 10)
    };
    if !image.parts.is_empty() && !image.parts.iter().any(fits) {
        return Err(format!(
            "it is sm_{own}; build with --cuda-gpu-arch=sm_{own} or lower"
        ));
    }
    Ok(format!("from {}", image.target))
}

impl Inspection {
    pub fn of(path: &Path, survey: impl FnOnce() -> Result<Survey>) -> Result<Self> {
        let read = || {
            ensure!(path.metadata()?.is_file(), "it is not a file");
            // SAFETY: the file is only read, and the tool ends soon.
            images::read(&unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?)? })
        };
        let images::Contents {
            images,
            uses_sycl,
            launches_kernels,
        } = read().with_context(|| format!("cannot inspect {}", path.display()))?;
        let finding = images.is_empty().then_some(match (uses_sycl, launches_kernels) {
            (true, true) => "It has SYCL host code and no device image: it was compiled with -fsycl and linked without. Link it again with -fsycl.",
            (true, false) => "It has SYCL host code and no device image. It launches no kernel of its own, so it needs none.",
            _ => "It has no SYCL code and no device image. Its kernels, if any, are in a library that it loads.",
        });
        let mut devices = Vec::new();
        if !images.is_empty() {
            for (id, platform, device) in
                survey()?.devices(true).filter(|found| found.2.is_selected)
            {
                let verdict = judge(device, &images);
                devices.push(Verdict {
                    device: format!("{id} {}, {}", platform.name, device.name),
                    runs: verdict.is_ok(),
                    reason: verdict.unwrap_or_else(|reason| reason),
                });
            }
        }
        Ok(Self {
            version: 1,
            images,
            finding,
            devices,
        })
    }

    pub fn print(&self, out: &mut impl Write) -> std::io::Result<()> {
        if let Some(finding) = self.finding {
            return writeln!(out, "{finding}");
        }
        for target in self
            .images
            .iter()
            .map(|image| &image.target)
            .collect::<BTreeSet<_>>()
        {
            let images: Vec<_> = self
                .images
                .iter()
                .filter(|image| image.target == *target)
                .collect();
            let formats = images
                .iter()
                .flat_map(|image| image.parts.iter().map(label).chain([image.format.into()]));
            let formats = Vec::from_iter(formats.collect::<BTreeSet<_>>()).join(", ");
            let kernels: BTreeSet<_> = images.iter().flat_map(|image| &image.kernels).collect();
            let bytes: usize = images.iter().map(|image| image.bytes).sum();
            writeln!(
                out,
                "{target}: {} image(s) ({formats}), {bytes} bytes, {} kernel(s)",
                images.len(),
                kernels.len()
            )?;
            kernels.into_iter().try_for_each(|name| {
                writeln!(
                    out,
                    "  {}",
                    ur_trace::demangle(name).as_ref().unwrap_or(name)
                )
            })?;
        }
        writeln!(out, "\nOn this machine:")?;
        if self.devices.is_empty() {
            writeln!(out, "  no devices; `urinfo --doctor` says why")?;
        }
        self.devices.iter().try_for_each(
            |Verdict {
                 device,
                 runs,
                 reason,
             }| {
                writeln!(
                    out,
                    "  {device}: {} ({reason})",
                    if *runs { "runs it" } else { "cannot run it" }
                )
            },
        )
    }
}
