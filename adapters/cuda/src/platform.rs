use crate::context::Context;
use crate::prelude::*;

const OLDEST_DRIVER: i32 = 12000;

pub struct Platform {
    version: String,
    /// libsycl gives SPIR-V only to a platform that reports OpenCL, so a second one with the same GPUs does.
    is_for_spirv: bool,
}

/// Creates no context, so listing devices takes no device memory.
pub fn all() -> Result<Vec<Platform>> {
    crate::driver::load()?;
    cu!(cuInit(0))?;
    let number = get!(cuDriverGetVersion())?;
    let version = format!("CUDA {}.{}", number / 1000, number % 1000 / 10);
    if number < OLDEST_DRIVER {
        let error = error!(
            UR_RESULT_ERROR_UNSUPPORTED_VERSION,
            "the NVIDIA driver has {version}"
        );
        return Err(error.with_advice("update it to CUDA 12 or later"));
    }
    let is_wanted = setting::parse("UR_CUDA_SPIRV_PLATFORM", setting::switch)
        .inspect_err(|problem| tracing::warn!("{problem}"));
    let has_second = is_wanted != Ok(Some(false))
        && crate::spirv::NVRTC
            .as_ref()
            .inspect_err(|cause| tracing::info!("{cause}"))
            .is_ok();
    let kinds = [false].into_iter().chain(has_second.then_some(true));
    Ok(kinds
        .map(|is_for_spirv| Platform {
            version: version.clone(),
            is_for_spirv,
        })
        .collect())
}

impl backend::Native for Platform {}

impl backend::Platform<Cuda> for Platform {
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result {
        match query {
            // libsycl hides OpenCL platforms that have "NVIDIA CUDA" in their names.
            UR_PLATFORM_INFO_NAME if self.is_for_spirv => {
                reply.text("SPIR-V translated for NVIDIA GPUs")
            }
            UR_PLATFORM_INFO_BACKEND if self.is_for_spirv => reply.value(UR_BACKEND_OPENCL),
            UR_PLATFORM_INFO_VERSION if self.is_for_spirv => {
                reply.text(format!("OpenCL 3.0 {}", self.version))
            }
            UR_PLATFORM_INFO_NAME => reply.text("NVIDIA CUDA BACKEND"),
            UR_PLATFORM_INFO_VENDOR_NAME => reply.text(crate::device::VENDOR),
            UR_PLATFORM_INFO_VERSION => reply.text(&self.version),
            _ => Ok(()),
        }
    }

    fn devices(&self) -> Result<Vec<Device>> {
        (0..get!(cuDeviceGetCount())?)
            .map(|index| {
                Ok(Device::new(
                    get!(cuDeviceGet(index))?,
                    &self.version,
                    self.is_for_spirv,
                ))
            })
            .collect()
    }

    fn create_context(&self, devices: &[&Device]) -> Result<Context> {
        Ok(Context::new(
            devices
                .iter()
                .map(|device| device.primary())
                .collect::<Result<_>>()?,
        ))
    }

    /// A caller would hand them to OpenCL.
    fn allow_native_handles(&self) -> Result {
        ensure!(
            !self.is_for_spirv,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "this platform reports OpenCL but runs on CUDA, so it has no native handles; libraries that need them, \
             such as oneMKL's BLAS and FFT, must use another device"
        );
        Ok(())
    }

    fn context_devices(&self, native: usize) -> Result<Vec<usize>> {
        Ok(vec![Site::device_of(Id(native))? as usize])
    }

    fn import_context(&self, import: Import, devices: &[&Device]) -> Result<Context> {
        let ordinal = Site::device_of(Id(import.native))?;
        let is_its_device = matches!(devices, [device] if device.ordinal == ordinal);
        ensure!(
            is_its_device,
            UR_RESULT_ERROR_INVALID_DEVICE,
            "a CUDA context has one device, and this one's is GPU {ordinal}"
        );
        Ok(Context::new(vec![Site::new(
            Id(import.native),
            ordinal,
            import.owned,
        )?]))
    }
}
