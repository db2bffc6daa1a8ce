//! Platforms, and starting the driver.
//!
//! The first platform is CUDA's. Where NVRTC is installed there is a second with the same GPUs,
//! which reports OpenCL so that libsycl gives it SPIR-V. Starting creates no context, so listing
//! devices takes no device memory.

use crate::Cuda;
use crate::context::Context;
use crate::device::{Description, Device, VENDOR};
use crate::device_context::DeviceContext;
use crate::driver::{self, Gpu, nvrtc};
use ur_adapter_sdk::backend::{NativeHandle, PlatformImports};
use ur_adapter_sdk::prelude::*;

const OLDEST_DRIVER: i32 = 12000;

pub struct Platform {
    description: Description,
}

pub fn all() -> Result<Vec<Platform>> {
    driver::start()?;
    let number = driver::version()?;
    let version = format!("CUDA {}.{}", number / 1000, number % 1000 / 10);
    if number < OLDEST_DRIVER {
        let error = error!(
            UR_RESULT_ERROR_UNSUPPORTED_VERSION,
            "the NVIDIA driver has {version}"
        );
        return Err(error.with_advice("update it to CUDA 12 or later"));
    }
    let mut description = Description {
        driver_version: version,
        is_for_spirv: false,
    };
    let mut platforms = vec![Platform {
        description: description.clone(),
    }];
    if offers_spirv() {
        description.is_for_spirv = true;
        platforms.push(Platform { description });
    }
    Ok(platforms)
}

fn offers_spirv() -> bool {
    match nvidia::wants_spirv_platform() {
        Ok(false) => return false,
        Ok(true) => {}
        Err(problem) => tracing::warn!("{problem}"),
    }
    match nvrtc::library_file() {
        Ok(_) => true,
        Err(cause) => {
            tracing::info!("{cause}");
            false
        }
    }
}

impl backend::Native for Platform {}

impl backend::Platform<Cuda> for Platform {
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result {
        let is_for_spirv = self.description.is_for_spirv;
        let version = &self.description.driver_version;
        match query {
            // libsycl hides OpenCL platforms that have "NVIDIA CUDA" in their names.
            UR_PLATFORM_INFO_NAME if is_for_spirv => {
                reply.text("SPIR-V translated for NVIDIA GPUs")
            }
            UR_PLATFORM_INFO_BACKEND if is_for_spirv => reply.value(UR_BACKEND_OPENCL),
            UR_PLATFORM_INFO_VERSION if is_for_spirv => reply.text(format!("OpenCL 3.0 {version}")),
            UR_PLATFORM_INFO_NAME => reply.text("NVIDIA CUDA BACKEND"),
            UR_PLATFORM_INFO_VENDOR_NAME => reply.text(VENDOR),
            UR_PLATFORM_INFO_VERSION => reply.text(version),
            _ => Ok(()),
        }
    }

    fn devices(&self) -> Result<Vec<Device>> {
        let device_of = |gpu| Device::new(gpu, self.description.clone());
        Ok(Gpu::all()?.into_iter().map(device_of).collect())
    }

    fn create_context(&self, devices: &[&Device]) -> Result<Context> {
        let mut contexts = Vec::new();
        for device in devices {
            contexts.push(device.primary_context()?);
        }
        Ok(Context::new(contexts))
    }

    /// A caller would hand the handles of the platform for SPIR-V to OpenCL.
    fn allow_native_handles(&self) -> Result {
        ensure!(
            !self.description.is_for_spirv,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "this platform reports OpenCL but runs on CUDA, so it has no native handles and builds \
             no OpenCL C; for CUDA's handles use the cuda platform, and for oneMKL link it \
             dynamically and start the program with `urrun --`"
        );
        Ok(())
    }

    fn imports(&self) -> Result<&dyn PlatformImports<Cuda>> {
        Ok(self)
    }
}

impl PlatformImports<Cuda> for Platform {
    fn context_devices(&self, native: NativeHandle<ur_context_handle_t>) -> Result<Vec<usize>> {
        Ok(vec![driver::Context::gpu_of(native)?.native()])
    }

    fn import_context(
        &self,
        native: NativeHandle<ur_context_handle_t>,
        devices: &[&Device],
    ) -> Result<Context> {
        let gpu = driver::Context::gpu_of(native.borrowed())?;
        ensure!(
            matches!(devices, [device] if device.gpu == gpu),
            UR_RESULT_ERROR_INVALID_DEVICE,
            "a CUDA context has one device, and this one's is {gpu}"
        );
        Ok(Context::new(vec![DeviceContext::import(native, gpu)?]))
    }
}
