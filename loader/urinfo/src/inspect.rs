//! `urinfo --inspect`: a file's device images and kernels, which of those translate, and which
//! devices can run them. It also names the oneMKL routines that NVIDIA GPUs lack.
//!
//! The file is only read, so it may be for another machine. Drivers are started only if it has
//! images to compare with their devices.

use crate::images::{self, Contents, FatbinPart, Image};
use crate::onemkl::Routines;
use crate::survey::{Device, Survey};
use crate::translation::{self, Translation};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

#[derive(Serialize)]
pub struct Inspection {
    /// The version of this JSON format.
    version: u32,
    images: Vec<Image>,
    /// Why there are no images.
    finding: Option<&'static str>,
    translations: Vec<Translation>,
    devices: Vec<Verdict>,
    onemkl: Option<Routines>,
}

#[derive(Serialize)]
struct Verdict {
    device: String,
    runs: bool,
    reason: String,
}

impl Inspection {
    pub fn of(path: &Path) -> Result<Self> {
        let contents = read(path).with_context(|| format!("cannot inspect {}", path.display()))?;
        let translations = translation::translate(&contents.images);
        let mut finding = None;
        let mut devices = Vec::new();
        if contents.images.is_empty() {
            finding = Some(why_no_images(&contents));
        } else {
            devices = verdicts(&Survey::take()?, &contents.images, &translations);
        }
        Ok(Self {
            version: 1,
            onemkl: Routines::among(&contents.onemkl_imports)?,
            images: contents.images,
            finding,
            translations,
            devices,
        })
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        match self.finding {
            Some(finding) => writeln!(out, "{finding}")?,
            None => self.print_images(out)?,
        }
        match &self.onemkl {
            Some(routines) => routines.print(out),
            None => Ok(()),
        }
    }

    fn print_images(&self, out: &mut impl Write) -> io::Result<()> {
        let mut by_target = BTreeMap::<&str, Vec<&Image>>::new();
        for image in &self.images {
            by_target.entry(&image.target).or_default().push(image);
        }
        for (target, images) in by_target {
            print_target(target, &images, out)?;
        }
        if !self.translations.is_empty() {
            writeln!(out, "\nIts SPIR-V translates:")?;
        }
        for translation in &self.translations {
            translation.print(out)?;
        }

        writeln!(out, "\nOn this machine:")?;
        if self.devices.is_empty() {
            writeln!(out, "  no devices; `urinfo --doctor` says why")?;
        }
        for verdict in &self.devices {
            let answer = if verdict.runs {
                "runs it"
            } else {
                "cannot run it"
            };
            writeln!(out, "  {}: {answer} ({})", verdict.device, verdict.reason)?;
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Contents> {
    // Opening a pipe would wait for its writer.
    ensure!(path.metadata()?.is_file(), "it is not a file");
    let file = File::open(path)?;
    // SAFETY: this process never writes to the file. Like any tool that maps its input, it relies
    // on no other process changing the file during the moment that it reads it.
    let mapped = unsafe { memmap2::Mmap::map(&file) }?;
    images::read(&mapped)
}

fn why_no_images(contents: &Contents) -> &'static str {
    if !contents.uses_sycl {
        "It has no SYCL code and no device image. Its kernels, if any, are in a library that it \
         loads."
    } else if contents.launches_kernels {
        "It has SYCL host code and no device image: it was compiled with -fsycl and linked \
         without. Link it again with -fsycl."
    } else {
        "It has SYCL host code and no device image. It launches no kernel of its own, so it needs \
         none."
    }
}

fn verdicts(survey: &Survey, images: &[Image], translations: &[Translation]) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    for found in survey.devices() {
        if !found.device.is_selected {
            continue;
        }
        let target = image_for(found.device, images).map(|image| image.target.as_str());
        let mut outcome = target.clone().map(|target| format!("from {target}"));
        if let (Ok("spir64"), Some(dialect)) = (target, found.device.dialect) {
            let is_for_it = |translation: &&Translation| translation.dialect == dialect;
            let mut own_translation = None;
            let translation = translations.iter().find(is_for_it).or_else(|| {
                own_translation = translation::translate_for(images, &[("", dialect)]).pop();
                own_translation.as_ref()
            });
            if let Some(translation) = translation {
                outcome = outcome.and_then(|source| with_refusals(&source, translation));
            }
        }
        verdicts.push(Verdict {
            device: found.title(),
            runs: outcome.is_ok(),
            reason: outcome.unwrap_or_else(|reason| reason),
        });
    }
    verdicts
}

fn with_refusals(source: &str, translation: &Translation) -> Result<String, String> {
    match translation.refused.len() {
        0 => Ok(source.into()),
        _ if translation.translated == 0 && translation.unchecked.is_empty() => {
            Err("all of its kernels are refused".into())
        }
        count => Ok(format!("{source}, but for {count} refused kernel(s)")),
    }
}

/// The image that the device would run, or why there is none.
fn image_for<'a>(device: &Device, images: &'a [Image]) -> Result<&'a Image, String> {
    let best = device
        .targets
        .iter()
        .find_map(|target| images.iter().find(|image| image.target == *target));
    let Some(image) = best else {
        let flag_value = match device.targets.last().map(String::as_str) {
            Some("nvptx64") => "nvptx64-nvidia-cuda",
            Some(target) => target,
            None => "its target",
        };
        return Err(format!(
            "no image is for it; add {flag_value} to -fsycl-targets"
        ));
    };
    if image.target == "spir64" && !device.takes_spirv {
        return Err("its driver takes no SPIR-V".into());
    }
    // An NVIDIA GPU's version is its compute capability, such as 9.0.
    let gpu = device.version.replace('.', "").parse().unwrap_or(0);
    if !image.parts.is_empty() && !image.parts.iter().any(|part| runs_on(part, gpu)) {
        return Err(format!(
            "it is sm_{gpu}; build with --cuda-gpu-arch=sm_{gpu} or lower"
        ));
    }
    Ok(image)
}

/// PTX compiles for any later GPU, and code runs only on the later ones of its own generation.
fn runs_on(part: &FatbinPart, gpu_architecture: u32) -> bool {
    let is_same_generation = part.architecture / 10 == gpu_architecture / 10;
    part.architecture <= gpu_architecture && (part.is_ptx || is_same_generation)
}

fn print_target(target: &str, images: &[&Image], out: &mut impl Write) -> io::Result<()> {
    let mut formats = BTreeSet::new();
    let mut kernels = BTreeSet::new();
    let mut bytes = 0;
    for image in images {
        formats.insert(image.format.to_string());
        formats.extend(image.parts.iter().map(FatbinPart::to_string));
        kernels.extend(&image.kernels);
        bytes += image.bytes;
    }
    writeln!(
        out,
        "{target}: {} image(s) ({}), {bytes} bytes, {} kernel(s)",
        images.len(),
        Vec::from_iter(formats).join(", "),
        kernels.len()
    )?;
    for name in kernels {
        let demangled = ur_trace::demangle(name);
        writeln!(out, "  {}", demangled.as_ref().unwrap_or(name))?;
    }
    Ok(())
}
