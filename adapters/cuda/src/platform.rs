use crate::context::Context;
use crate::prelude::*;

const OLDEST_DRIVER: i32 = 12000;

pub struct Platform {
    version: String,
}

impl Platform {
    /// Creates no context, so listing devices takes no device memory.
    pub fn start() -> Result<Self> {
        crate::driver::load()?;
        cu!(cuInit(0))?;
        let number = get!(cuDriverGetVersion())?;
        let version = format!("CUDA {}.{}", number / 1000, number % 1000 / 10);
        ensure!(
            number >= OLDEST_DRIVER,
            UR_RESULT_ERROR_UNSUPPORTED_VERSION,
            "the NVIDIA driver has {version}; update it to CUDA 12 or later"
        );
        Ok(Self { version })
    }
}

impl backend::Native for Platform {}

impl backend::Platform<Cuda> for Platform {
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_PLATFORM_INFO_NAME => reply.text("NVIDIA CUDA BACKEND"),
            UR_PLATFORM_INFO_VENDOR_NAME => reply.text(crate::device::VENDOR),
            UR_PLATFORM_INFO_VERSION => reply.text(&self.version),
            _ => Ok(()),
        }
    }

    fn devices(&self) -> Result<Vec<Device>> {
        (0..get!(cuDeviceGetCount())?)
            .map(|index| Ok(Device::new(get!(cuDeviceGet(index))?, &self.version)))
            .collect()
    }

    fn create_context(&self, devices: &[&Device]) -> Result<Context> {
        Ok(Context::new(devices.iter().map(|device| device.primary()).collect::<Result<_>>()?))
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
        Ok(Context::new(vec![Site::new(Id(import.native), ordinal, import.owned)?]))
    }
}
