//! The state of the drivers behind the adapters.

use super::releases::Installation;
use super::{Finding, fact, problem};
use crate::survey::Survey;
use std::path::{Path, PathBuf};
use ur_api::setting;

pub fn nvidia(survey: &Survey) -> Vec<Finding> {
    let module = std::fs::read_to_string("/proc/driver/nvidia/version").ok();
    let has_library = ur_api::release::loaded_library("libcuda.so.1").is_some();
    let has_gpus = survey.devices(true).any(|found| found.1.backend == "cuda");
    let mut findings = Vec::from_iter(module.iter().flat_map(|text| text.lines().next()).map(fact));
    if let Some(visible) = std::env::var_os("CUDA_VISIBLE_DEVICES") {
        let text = format!(
            "CUDA_VISIBLE_DEVICES is {visible:?}, and hides every GPU that it does not name"
        );
        findings.push(if has_gpus {
            fact(text)
        } else {
            problem(text, "unset it, or name a GPU that `nvidia-smi -L` lists")
        });
    }
    findings.push(match (has_gpus, has_library, module.is_some()) {
        (true, ..) => fact("libcuda.so.1 works"),
        (_, false, false) => fact("not installed; only NVIDIA GPUs need it"),
        (_, false, true) => problem(
            "the kernel module is there, but libcuda.so.1 was not loaded",
            "install the driver's libraries; start a container with --gpus all",
        ),
        _ if !Path::new("/dev/nvidiactl").exists() => problem(
            "libcuda.so.1 is there, but /dev/nvidiactl is not",
            "run nvidia-smi; start a container with --gpus all",
        ),
        _ => problem(
            "libcuda.so.1 offers no GPU",
            "see the cuda adapter above, and run nvidia-smi",
        ),
    });
    if let Some((_, platform, gpu)) = survey.devices(true).find(|found| found.1.backend == "cuda") {
        findings.push(if gpu.properties.get("UR_DEVICE_INFO_IL_VERSION").is_none_or(String::is_empty) {
            let is_12 = platform
                .properties
                .get("UR_PLATFORM_INFO_VERSION")
                .is_some_and(|version| version.starts_with("CUDA 12"));
            let package = if is_12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
            problem(
                "NVRTC is not found, so programs that hold only SPIR-V cannot use the GPU",
                format!("run `pip install {package}`, or name the folder of libnvrtc in UR_CUDA_NVRTC"),
            )
        } else if survey.devices(true).any(|found| found.1.name.starts_with("SPIR-V translated")) {
            fact("NVRTC is there, so programs that hold only SPIR-V run on the GPU too")
        } else {
            problem("UR_CUDA_SPIRV_PLATFORM hides the GPU from programs that hold only SPIR-V", "unset it")
        });
    }
    findings
}

/// Where each OpenCL driver is registered, and its library.
pub fn registered_icds() -> (PathBuf, Vec<(String, String)>) {
    let vendors =
        PathBuf::from(setting::get("OCL_ICD_VENDORS").unwrap_or("/etc/OpenCL/vendors".into()));
    let mut files: Vec<_> = vendors
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .chain([vendors.clone()])
        .collect();
    files.retain(|file| file.extension() == Some("icd".as_ref()));
    files.sort();
    let library = |file: &Path| {
        std::fs::read_to_string(file)
            .unwrap_or_default()
            .lines()
            .next()
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    let mut icds: Vec<_> = files
        .iter()
        .map(|file| (file.display().to_string(), library(file)))
        .collect();
    let named = setting::get("OCL_ICD_FILENAMES").unwrap_or_default();
    icds.extend(
        setting::parts(&named, &[':']).map(|library| ("OCL_ICD_FILENAMES".into(), library.into())),
    );
    (vendors, icds)
}

pub fn opencl(
    (vendors, icds): (PathBuf, Vec<(String, String)>),
    installations: &[Installation],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if icds.is_empty() {
        findings.push(problem(
            format!("{} has no .icd file", vendors.display()),
            "install an OpenCL driver, or name the folder of its .icd file in OCL_ICD_VENDORS",
        ));
    }
    for (source, library) in &icds {
        let is_in_use = ur_api::release::loaded_library(library).is_some();
        // SAFETY: the user has registered this library as a driver.
        findings.push(match unsafe { libloading::Library::new(library.as_str()) }.map(std::mem::forget) {
            _ if library.is_empty() => problem(format!("{source} names no library"), "write the driver's path into it"),
            Err(error) => problem(format!("{source} names {library}, which does not load: {:#}", anyhow::Error::new(error)), "correct the path there, or install the driver again"),
            Ok(()) if is_in_use => fact(format!("{source}: {library}")),
            Ok(()) => problem(
                format!("{source} names {library}, which loads but offers no platform here"),
                "check the opencl adapter above and the driver's hardware; an ICD loader may ignore OCL_ICD_FILENAMES, but all read .icd files",
            ),
        });
    }
    let is_registered = icds.iter().any(|icd| icd.1.contains("libintelocl"));
    let drivers = installations
        .iter()
        .map(|found| found.folder.join("libintelocl.so"))
        .filter(|driver| !is_registered && driver.exists());
    findings.extend(drivers.map(|driver| {
        problem(
            format!("{} is not registered", driver.display()),
            "start programs with `urrun --`, or write that path into an .icd file",
        )
    }));
    findings
}
