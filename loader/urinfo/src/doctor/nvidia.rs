//! The state of NVIDIA's driver, of the compiler that lets its GPUs run SPIR-V, and of the
//! libraries that run oneMKL's routines there.
//!
//! The driver has three parts that a container may lack one by one: the kernel module, the device
//! files and the library.

use super::{Finding, fact, problem};
use crate::survey::{FoundDevice, Survey};
use std::path::Path;
use ur_api::nvidia::{CUBLAS, CUFFT, CUSOLVER, CUSPARSE, NVRTC, cuda_version_in};
use ur_api::release::loaded_library;
use ur_api::{UR_BACKEND_CUDA, UR_BACKEND_OPENCL};
use ur_locate::libsycl::Libsycl;

pub fn findings(survey: &Survey, installations: &[Libsycl]) -> Vec<Finding> {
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
        findings.extend(onemkl_support(gpu, installations));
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

/// The driver's major version of CUDA, which no library may exceed. It is the platform's version.
fn cuda_version(gpu: &FoundDevice) -> i32 {
    cuda_version_in(&gpu.platform.version).unwrap_or_default()
}

/// A missing library hides no device, and most programs need none, so each is only a fact.
fn onemkl_support(gpu: &FoundDevice, installations: &[Libsycl]) -> Vec<Finding> {
    let cuda = cuda_version(gpu);
    // A program finds the wheels that are installed beside its libsycl.
    let environments: Vec<_> = installations
        .iter()
        .map(|found| found.folder().to_owned())
        .collect();
    let needs = [
        (CUBLAS, "BLAS and LAPACK"),
        (CUSOLVER, "LAPACK"),
        (CUFFT, "DFT"),
        (CUSPARSE, "sparse products"),
    ];
    let mut findings = Vec::new();
    for (library, routines) in needs {
        let title = library.title;
        findings.push(fact(match library.find(cuda, &environments) {
            Some(file) => format!("{title}: {}", file.display()),
            None => format!(
                "{title} is not found; for oneMKL's {routines} on the GPU, run `{}`",
                library.install_command(cuda)
            ),
        }));
    }
    findings
}

fn spirv_support(gpu: &FoundDevice, devices: &[FoundDevice]) -> Finding {
    if !gpu.device.takes_spirv {
        return problem(
            "NVRTC is not found, so programs that hold only SPIR-V cannot use the GPU",
            format!(
                "run `{}`, or name the folder of libnvrtc in UR_CUDA_NVRTC",
                NVRTC.install_command(cuda_version(gpu))
            ),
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
