//! The state of NVIDIA's driver, and of the compiler that lets its GPUs run SPIR-V.
//!
//! The driver has three parts that a container may lack one by one: the kernel module, the device
//! files and the library.

use super::{Finding, fact, problem};
use crate::survey::{FoundDevice, Survey};
use std::path::Path;
use ur_api::release::loaded_library;
use ur_api::{UR_BACKEND_CUDA, UR_BACKEND_OPENCL};

pub fn findings(survey: &Survey) -> Vec<Finding> {
    let devices = survey.devices();
    let gpu = devices
        .iter()
        .find(|found| found.platform.backend == UR_BACKEND_CUDA);
    let module_version = std::fs::read_to_string("/proc/driver/nvidia/version").ok();

    let mut findings = Vec::new();
    if let Some(version) = &module_version
        && let Some(first_line) = version.lines().next()
    {
        findings.push(fact(first_line));
    }
    if let Some(visible) = std::env::var_os("CUDA_VISIBLE_DEVICES") {
        let text = format!(
            "CUDA_VISIBLE_DEVICES is {visible:?}, and hides every GPU that it does not name"
        );
        findings.push(match gpu {
            Some(_) => fact(text),
            None => problem(text, "unset it, or name a GPU that `nvidia-smi -L` lists"),
        });
    }

    if let Some(gpu) = gpu {
        findings.push(fact("libcuda.so.1 works"));
        findings.push(spirv_support(gpu, &devices));
    } else if loaded_library("libcuda.so.1").is_some() {
        findings.push(why_the_library_has_no_gpu());
    } else if module_version.is_some() {
        findings.push(problem(
            "the kernel module is there, but libcuda.so.1 was not loaded",
            "install the driver's libraries; start a container with --gpus all",
        ));
    } else {
        findings.push(fact("not installed; only NVIDIA GPUs need it"));
    }
    findings
}

fn why_the_library_has_no_gpu() -> Finding {
    if Path::new("/dev/nvidiactl").exists() {
        problem(
            "libcuda.so.1 offers no GPU",
            "see the cuda adapter above, and run nvidia-smi",
        )
    } else {
        problem(
            "libcuda.so.1 is there, but /dev/nvidiactl is not",
            "run nvidia-smi; start a container with --gpus all",
        )
    }
}

fn spirv_support(gpu: &FoundDevice, devices: &[FoundDevice]) -> Finding {
    if !gpu.device.takes_spirv {
        // NVRTC must not be newer than the driver, whose CUDA version is the platform's version.
        let package = if gpu.platform.version.starts_with("CUDA 12") {
            "nvidia-cuda-nvrtc-cu12"
        } else {
            "nvidia-cuda-nvrtc"
        };
        return problem(
            "NVRTC is not found, so programs that hold only SPIR-V cannot use the GPU",
            format!("run `pip install {package}`, or name the folder of libnvrtc in UR_CUDA_NVRTC"),
        );
    }
    // libsycl gives SPIR-V only to a platform that reports OpenCL, so the CUDA adapter has one.
    let has_spirv_platform = devices.iter().any(|found| {
        found.adapter.backend == UR_BACKEND_CUDA && found.platform.backend == UR_BACKEND_OPENCL
    });
    if has_spirv_platform {
        fact("NVRTC is there, so programs that hold only SPIR-V run on the GPU too")
    } else {
        problem(
            "UR_CUDA_SPIRV_PLATFORM hides the GPU from programs that hold only SPIR-V",
            "unset it",
        )
    }
}
