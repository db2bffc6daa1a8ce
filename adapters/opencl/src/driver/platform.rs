//! Platforms, which are the drivers that the ICD loader finds. They last as long as the process.

use super::device::Device;
use super::error::Check;
use super::functions::{Extensions, core};
use super::info::Info;
use opencl_sys::*;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::prelude::*;

#[derive(Clone)]
pub struct Platform {
    object: opencl3::platform::Platform,
    pub(super) extensions: Arc<Extensions>,
}

impl Platform {
    /// Loads the ICD loader, and lists what it finds. Having no driver is not an error here.
    pub fn all() -> Result<Vec<Self>> {
        preload_oneapi_icd_loader();
        core()?;
        let objects = match opencl3::platform::get_platforms() {
            Err(status) if status.0 == CL_PLATFORM_NOT_FOUND_KHR => Vec::new(),
            outcome => outcome.check("clGetPlatformIDs")?,
        };
        objects.into_iter().map(Self::new).collect()
    }

    fn new(object: opencl3::platform::Platform) -> Result<Self> {
        let lookup = core()?.clGetExtensionFunctionAddressForPlatform.get().ok();
        let find = |name: &CStr| match lookup {
            // SAFETY: the ICD loader has listed the platform, and `name` is a C string.
            Some(lookup) => unsafe { lookup(object.id(), name.as_ptr()) },
            None => null_mut(),
        };
        // SAFETY: the driver gives null or its function of that name.
        let extensions = Arc::new(unsafe { Extensions::resolve(find) });
        Ok(Self { object, extensions })
    }

    pub(super) fn raw(&self) -> cl_platform_id {
        self.object.id()
    }

    pub fn native(&self) -> usize {
        self.raw().expose_provenance()
    }

    pub fn info(&self, query: cl_platform_info) -> Result<Info> {
        let bytes = self.object.get_data(query).check("clGetPlatformInfo")?;
        Ok(Info(bytes))
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        let ids = self.object.get_devices(CL_DEVICE_TYPE_ALL);
        let ids = ids.check("clGetDeviceIDs")?;
        // SAFETY: these are root devices, which are always live and count no references.
        let devices = ids.into_iter().map(|id| unsafe { Device::from_raw(id) });
        Ok(devices.collect())
    }

    /// `None` if the handle is no device of this platform.
    pub fn import_device(
        &self,
        native: NativeHandle<ur_device_handle_t>,
    ) -> Result<Option<Device>> {
        Device::import(native, self.raw())
    }

    pub fn has_intel_usm(&self) -> bool {
        self.extensions.clDeviceMemAllocINTEL.exists()
    }

    pub fn has_global_variables(&self) -> bool {
        self.extensions.clEnqueueReadGlobalVariableINTEL.exists()
    }
}

/// A oneAPI installation has its own ICD loader beside libsycl. Once that is loaded, it is the one
/// that answers to the name `libOpenCL.so.1`.
fn preload_oneapi_icd_loader() {
    let Some(libsycl) = release::loaded_libsycl() else {
        return;
    };
    for name in release::oneapi::ICD_LOADER_LIBRARIES {
        // SAFETY: libsycl's own adapter links these libraries, so their initialisers are meant to
        // run in this process. They are never unloaded.
        let library = unsafe { libloading::Library::new(libsycl.with_file_name(name)) };
        std::mem::forget(library);
    }
}
