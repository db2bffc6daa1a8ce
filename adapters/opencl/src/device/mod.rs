mod info;

use crate::context::Shared;
use crate::extensions::Extensions;
use crate::platform::listed;
use crate::prelude::*;
use crate::program::{ROUTE, Route};
use crate::usm::Model;
use backend::Partition;

pub struct Device {
    handle: Owned<Self>,
    pub extensions: Arc<Extensions>,
    extension_names: String,
    /// The OpenCL version, as major and minor.
    pub version: (u32, u32),
}

counted!(Device.handle, clRetainDevice, clReleaseDevice);

impl Device {
    pub fn new(handle: Owned<Self>, extensions: &Arc<Extensions>) -> Result<Self> {
        let id = handle.raw();
        let text = |name| info!(clGetDeviceInfo(id, name)).text();
        let version = text(CL_DEVICE_VERSION)?;
        let mut numbers = version
            .split([' ', '.'])
            .skip(1)
            .map(|number| number.parse().unwrap_or(0));
        let version = (numbers.next().unwrap_or(1), numbers.next().unwrap_or(0));
        Ok(Self {
            handle,
            extensions: extensions.clone(),
            extension_names: text(CL_DEVICE_EXTENSIONS)?,
            version,
        })
    }

    pub fn raws(devices: &[&Self]) -> Vec<cl_device_id> {
        devices.iter().map(|device| device.raw()).collect()
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extension_names
            .split(' ')
            .any(|name| name == extension)
    }

    pub fn ask(
        &self,
        name: cl_device_info,
    ) -> Info<impl Fn(usize, *mut c_void, *mut usize) -> Result> {
        info!(clGetDeviceInfo(self.raw(), name))
    }

    /// The answer to a query that an older driver may not know, which then counts as 0.
    pub fn number(&self, name: cl_device_info) -> u64 {
        self.ask(name).number().unwrap_or(0)
    }

    /// Intel's CPU driver runs small commands a quarter faster if each has an event that is held until the
    /// next is queued.
    pub fn is_faster_with_events(&self) -> bool {
        self.is_intel_s_cpu()
    }

    pub fn is_intel_s_cpu(&self) -> bool {
        self.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0 && self.is_intel_s()
    }

    pub fn is_intel_s(&self) -> bool {
        self.driver_is_from("Intel")
    }

    /// This asks the platform, since PoCL names the processor's maker as the device's vendor.
    pub fn driver_is_from(&self, maker: &str) -> bool {
        let vendor =
            |platform: Id| info!(clGetPlatformInfo(platform.raw(), CL_PLATFORM_VENDOR)).text();
        self.ask(CL_DEVICE_PLATFORM)
            .value()
            .and_then(vendor)
            .is_ok_and(|vendor| vendor.starts_with(maker))
    }

    /// Only a context tells its image formats, so this makes one.
    fn reads_srgb_images(&self) -> Result<bool> {
        if self.number(CL_DEVICE_IMAGE_SUPPORT) == 0 {
            return Ok(false);
        }
        let context = Owned::<Shared>::new(create!(clCreateContext(
            null(),
            1,
            &self.raw(),
            None,
            null_mut()
        ))?);
        let list = |room, to, count| {
            cl!(clGetSupportedImageFormats(
                context.raw(),
                CL_MEM_READ_ONLY,
                CL_MEM_OBJECT_IMAGE2D,
                room,
                to,
                count
            ))
        };
        let mut count = 0;
        list(0, null_mut(), &mut count)?;
        // Each format is a channel order and a channel type.
        let mut formats = vec![[0u32; 2]; count as usize];
        if count != 0 {
            list(count, formats.as_mut_ptr().cast(), null_mut())?;
        }
        Ok(formats.iter().any(|&[order, _]| order == CL_sRGBA))
    }

    pub fn takes_spirv(&self) -> bool {
        (self.version >= (2, 1) || self.has("cl_khr_il_program"))
            && self
                .ask(CL_DEVICE_IL_VERSION)
                .text()
                .is_ok_and(|versions| versions.contains("SPIR-V"))
    }

    /// Whether all SPIR-V is translated for this device.
    pub fn translates(&self) -> bool {
        *ROUTE == Route::Translate || *ROUTE == Route::Auto && !self.takes_spirv()
    }

    pub fn has_sub_groups(&self) -> bool {
        self.version >= (2, 1) && self.number(CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0
    }

    pub fn usm_model(&self) -> Model {
        let svm = if self.version >= (2, 0) {
            self.number(CL_DEVICE_SVM_CAPABILITIES)
        } else {
            0
        };
        if self.has("cl_intel_unified_shared_memory")
            && self.extensions.clDeviceMemAllocINTEL.is_some()
        {
            Model::Intel
        } else if svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0 {
            Model::Svm(svm)
        } else {
            Model::Absent
        }
    }
}

impl backend::Device<OpenCl> for Device {
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        self.answer(query, reply)
    }

    fn binary_targets(&self) -> &[&CStr] {
        const GENERIC: &CStr = UR_DEVICE_BINARY_TARGET_SPIRV64;
        // Images compiled ahead of time are for Intel's drivers only.
        match (
            self.ask(CL_DEVICE_TYPE).number(),
            self.has("cl_intel_device_attribute_query"),
        ) {
            (Ok(CL_DEVICE_TYPE_CPU), true) => &[UR_DEVICE_BINARY_TARGET_SPIRV64_X86_64, GENERIC],
            (Ok(CL_DEVICE_TYPE_GPU), true) => &[UR_DEVICE_BINARY_TARGET_SPIRV64_GEN, GENERIC],
            (Ok(CL_DEVICE_TYPE_ACCELERATOR), _) => &[UR_DEVICE_BINARY_TARGET_SPIRV64_FPGA, GENERIC],
            _ => &[GENERIC],
        }
    }

    fn partition(&self, how: &Partition) -> Result<Vec<Self>> {
        let properties = match how {
            Partition::Equally(units) => vec![CL_DEVICE_PARTITION_EQUALLY, *units as isize, 0],
            Partition::ByAffinityDomain(domain) => {
                vec![CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain.0 as isize, 0]
            }
            Partition::ByCounts(counts) => [CL_DEVICE_PARTITION_BY_COUNTS]
                .into_iter()
                .chain(counts.iter().map(|&n| n as isize))
                .chain([0, 0])
                .collect(),
            _ => return Err(Error::unsupported("this way to partition a device")),
        };
        let ids = listed(
            |room, to, count| {
                cl!(clCreateSubDevices(
                    self.raw(),
                    properties.as_ptr(),
                    room,
                    to,
                    count
                ))
            },
            CL_SUCCESS,
        )?;
        let handles: Vec<_> = ids.into_iter().map(|id| Owned::new(id.raw())).collect();
        handles
            .into_iter()
            .map(|handle| Self::new(handle, &self.extensions))
            .collect()
    }

    fn clocks(&self) -> Result<(u64, u64)> {
        let has_timer = self.version >= (2, 1) && {
            let platform = self.ask(CL_DEVICE_PLATFORM).value::<Id>()?;
            info!(clGetPlatformInfo(
                platform.raw(),
                CL_PLATFORM_HOST_TIMER_RESOLUTION
            ))
            .number()
            .unwrap_or(0)
                != 0
        };
        // libsycl knows this code as "no timer", and times submissions by other means.
        ensure!(
            has_timer,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "this OpenCL driver has no clGetDeviceAndHostTimer"
        );
        let (mut device, mut host) = (0, 0);
        cl!(clGetDeviceAndHostTimer(self.raw(), &mut device, &mut host))?;
        Ok((device, host))
    }
}
