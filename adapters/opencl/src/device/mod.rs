//! Devices: what each can do, and whose driver it has. [`info`] answers the API's queries.
//!
//! A device keeps its version and its extensions. Everything else is asked of the driver each
//! time, so whoever needs a fact for every command keeps it.

mod info;
mod tables;

use crate::driver::UsmApi;
use crate::spirv_route::SpirvRoute;
use crate::{OpenCl, driver};
use opencl_sys::*;
use std::ffi::CStr;
use ur_adapter_sdk::backend::{Clocks, Partition};
use ur_adapter_sdk::prelude::*;

pub struct Device {
    pub handle: driver::Device,
    platform: driver::Platform,
    /// The names of its extensions, with spaces between them.
    extensions: String,
    pub version: Version,
}

/// A version of OpenCL.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    /// Reads text of the form "OpenCL 3.0 and the vendor's words".
    fn parse(text: &str) -> Self {
        let words = text.split([' ', '.']).skip(1);
        let mut numbers = words.map(|word| word.parse().unwrap_or(0));
        Self {
            major: numbers.next().unwrap_or(1),
            minor: numbers.next().unwrap_or(0),
        }
    }
}

impl Device {
    pub fn new(platform: &driver::Platform, handle: driver::Device) -> Result<Self> {
        let version = Version::parse(&handle.info(CL_DEVICE_VERSION)?.text());
        let extensions = handle.info(CL_DEVICE_EXTENSIONS)?.text();
        Ok(Self {
            handle,
            platform: platform.clone(),
            extensions,
            version,
        })
    }

    pub fn handles<'a>(devices: &[&'a Self]) -> Vec<&'a driver::Device> {
        devices.iter().map(|device| &device.handle).collect()
    }

    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.version >= Version { major, minor }
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.extensions.split(' ').any(|name| name == extension)
    }

    /// The answer to a query that an older driver may not know, which then counts as 0.
    pub fn number(&self, query: cl_device_info) -> u64 {
        self.handle.info(query).map_or(0, |info| info.number())
    }

    /// This asks the platform, since PoCL names the processor's maker as the device's vendor.
    pub fn driver_is_from(&self, maker: &str) -> bool {
        let vendor = self.handle.platform_info(CL_PLATFORM_VENDOR);
        vendor.is_ok_and(|vendor| vendor.text().starts_with(maker))
    }

    /// Whether this is a processor under Intel's driver.
    pub fn is_intel_cpu(&self) -> bool {
        self.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0 && self.driver_is_from("Intel")
    }

    pub fn is_pocl(&self) -> bool {
        let name = self.handle.platform_info(CL_PLATFORM_NAME);
        name.is_ok_and(|name| name.text() == "Portable Computing Language")
    }

    pub fn has_images(&self) -> bool {
        self.number(CL_DEVICE_IMAGE_SUPPORT) != 0
    }

    pub fn has_sub_groups(&self) -> bool {
        self.is_at_least(2, 1) && self.number(CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0
    }

    /// OpenCL 2 demands the generic address space, and OpenCL 3 has a query for it.
    pub fn has_generic_address_space(&self) -> bool {
        self.version.major == 2 || self.number(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT) != 0
    }

    pub fn takes_spirv(&self) -> bool {
        if !self.is_at_least(2, 1) && !self.has_extension("cl_khr_il_program") {
            return false;
        }
        let versions = self.handle.info(CL_DEVICE_IL_VERSION);
        versions.is_ok_and(|versions| versions.text().contains("SPIR-V"))
    }

    /// Whether all SPIR-V is translated for this device.
    fn translates(&self) -> bool {
        match SpirvRoute::get() {
            SpirvRoute::Auto => !self.takes_spirv(),
            SpirvRoute::Native => false,
            SpirvRoute::Translate => true,
        }
    }

    /// Intel's extension is preferred to SVM.
    pub fn usm_api(&self) -> UsmApi {
        let capabilities = if self.is_at_least(2, 0) {
            self.number(CL_DEVICE_SVM_CAPABILITIES)
        } else {
            0
        };
        if self.has_extension("cl_intel_unified_shared_memory") && self.platform.has_intel_usm() {
            UsmApi::Intel
        } else if capabilities & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0 {
            UsmApi::Svm { capabilities }
        } else {
            UsmApi::Absent
        }
    }

    fn has_host_timer(&self) -> bool {
        let resolution = || self.handle.platform_info(CL_PLATFORM_HOST_TIMER_RESOLUTION);
        self.is_at_least(2, 1) && resolution().is_ok_and(|resolution| resolution.number() != 0)
    }
}

impl backend::Native for Device {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.native())
    }
}

impl backend::Device<OpenCl> for Device {
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        self.answer(query, reply)
    }

    fn binary_targets(&self) -> &[&CStr] {
        const GENERIC: &CStr = UR_DEVICE_BINARY_TARGET_SPIRV64;
        // Images that were compiled ahead of time are for Intel's drivers only.
        let is_intel = self.has_extension(tables::INTEL_ATTRIBUTES);
        match self.number(CL_DEVICE_TYPE) {
            CL_DEVICE_TYPE_CPU if is_intel => &[UR_DEVICE_BINARY_TARGET_SPIRV64_X86_64, GENERIC],
            CL_DEVICE_TYPE_GPU if is_intel => &[UR_DEVICE_BINARY_TARGET_SPIRV64_GEN, GENERIC],
            CL_DEVICE_TYPE_ACCELERATOR => &[UR_DEVICE_BINARY_TARGET_SPIRV64_FPGA, GENERIC],
            _ => &[GENERIC],
        }
    }

    fn partition(&self, how: &Partition) -> Result<Vec<Self>> {
        let handles = self.handle.partition(how)?.into_iter();
        handles
            .map(|handle| Self::new(&self.platform, handle))
            .collect()
    }

    fn read_clocks(&self) -> Result<Clocks> {
        // libsycl knows this code as "no timer", and times submissions by other means.
        ensure!(
            self.has_host_timer(),
            UR_RESULT_ERROR_INVALID_OPERATION,
            "this OpenCL driver has no clGetDeviceAndHostTimer"
        );
        self.handle.clocks()
    }
}
