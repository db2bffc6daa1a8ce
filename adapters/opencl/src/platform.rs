//! Platforms: one for each driver that the ICD loader finds.

use crate::context::Context;
use crate::device::Device;
use crate::query::forward;
use crate::{OpenCl, driver};
use opencl_sys::*;
use std::ffi::CStr;
use std::path::PathBuf;
use ur_adapter_sdk::backend::{ImportedDevice, NativeHandle, PlatformImports};
use ur_adapter_sdk::prelude::*;

pub struct Platform {
    handle: driver::Platform,
}

pub fn all() -> Result<Vec<Platform>> {
    let handles = driver::Platform::all()?;
    if handles.is_empty() {
        let error = error!(
            UR_RESULT_ERROR_UNINITIALIZED,
            "the OpenCL ICD loader finds no driver"
        );
        let advice = "install one, or name its .icd file's folder in OCL_ICD_VENDORS";
        return Err(error.with_advice(advice));
    }
    let shown = handles.into_iter().filter(|handle| !is_superseded(handle));
    Ok(shown.map(|handle| Platform { handle }).collect())
}

/// Whether this is NVIDIA's OpenCL, in a SYCL program that gets the same GPUs from the CUDA
/// adapter.
///
/// Intel's runtime never shows that driver to SYCL. It has no host or shared USM, so a program that
/// goes through all devices would fail on it.
fn is_superseded(platform: &driver::Platform) -> bool {
    let text = |name| {
        platform
            .info(name)
            .map(|answer| answer.text().to_string())
            .unwrap_or_default()
    };
    let is_cuda_adapter = |file: &PathBuf| file.to_string_lossy().contains("libur_adapter_cuda.so");
    text(CL_PLATFORM_NAME) == "NVIDIA CUDA"
        && ur_adapter_sdk::serves_libsycl()
        && release::loaded_files().iter().any(is_cuda_adapter)
        && nvidia::wants_spirv_platform() != Ok(false)
        && nvidia::cuda_version_in(&text(CL_PLATFORM_VERSION))
            .and_then(nvidia::find_nvrtc)
            .is_some()
}

impl backend::Native for Platform {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.native())
    }
}

impl backend::Platform<OpenCl> for Platform {
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result {
        let name = match query {
            UR_PLATFORM_INFO_NAME => CL_PLATFORM_NAME,
            UR_PLATFORM_INFO_VENDOR_NAME => CL_PLATFORM_VENDOR,
            UR_PLATFORM_INFO_VERSION => CL_PLATFORM_VERSION,
            UR_PLATFORM_INFO_EXTENSIONS => CL_PLATFORM_EXTENSIONS,
            UR_PLATFORM_INFO_PROFILE => CL_PLATFORM_PROFILE,
            _ => return Ok(()),
        };
        forward(self.handle.info(name), reply)
    }

    fn devices(&self) -> Result<Vec<Device>> {
        let handles = self.handle.devices()?.into_iter();
        handles
            .map(|handle| Device::new(&self.handle, handle))
            .collect()
    }

    fn create_context(&self, devices: &[&Device]) -> Result<Context> {
        Context::create(&self.handle, devices)
    }

    /// Intel's CPU driver does. PoCL waits for ever for threads that the child lacks, and GPU
    /// drivers fail.
    fn survives_fork(&self) -> bool {
        let name = self.handle.info(CL_PLATFORM_NAME);
        name.is_ok_and(|name| name.text() == "Intel(R) OpenCL")
    }

    fn optimization_option(&self, level: u8) -> &'static CStr {
        if level == 0 { c"-cl-opt-disable" } else { c"" }
    }

    fn imports(&self) -> Result<&dyn PlatformImports<OpenCl>> {
        Ok(self)
    }
}

impl PlatformImports<OpenCl> for Platform {
    fn context_devices(&self, context: NativeHandle<ur_context_handle_t>) -> Result<Vec<usize>> {
        driver::Context::native_devices(context)
    }

    fn import_context(
        &self,
        context: NativeHandle<ur_context_handle_t>,
        devices: &[&Device],
    ) -> Result<Context> {
        Context::import(&self.handle, context, devices)
    }

    fn import_device(
        &self,
        device: NativeHandle<ur_device_handle_t>,
    ) -> Result<Option<ImportedDevice<OpenCl>>> {
        let Some(handle) = self.handle.import_device(device)? else {
            return Ok(None);
        };
        let device = Device::new(&self.handle, handle)?;
        let native_parent = device.handle.native_parent()?;
        Ok(Some(ImportedDevice {
            device,
            native_parent,
        }))
    }
}
