//! OpenCL with Intel's USM extension, in a context of its own.
//!
//! It takes no native handle from the runtime, which would from then on leave every free to the
//! driver. So it finds the device by its name, and builds the kernel itself.

use crate::DeviceApi;
use ur_conformance::prelude::*;

const USM_EXTENSION: &str = "cl_intel_unified_shared_memory";
const CL_DEVICE_TYPE_ALL: u64 = 0xffff_ffff;
const CL_DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002;
const CL_DEVICE_NAME: u32 = 0x102b;
const CL_DEVICE_EXTENSIONS: u32 = 0x1030;

type SetKernelArgMemPointer = extern "C" fn(kernel: usize, index: u32, pointer: usize) -> i32;
type EnqueueMemcpy = extern "C" fn(
    queue: usize,
    blocking: u32,
    to: usize,
    from: usize,
    bytes: usize,
    wait_count: u32,
    wait_list: usize,
    event: usize,
) -> i32;
type DeviceMemAlloc = extern "C" fn(
    context: usize,
    device: usize,
    properties: usize,
    bytes: usize,
    alignment: u32,
    status: usize,
) -> usize;
type MemBlockingFree = extern "C" fn(context: usize, pointer: usize) -> i32;

/// The driver's handles are held as addresses.
pub struct Driver {
    device: usize,
    context: usize,
    kernel: usize,
    queue: usize,
    data: Pointer,
    set_pointer: SetKernelArgMemPointer,
    copy: EnqueueMemcpy,
    allocate: DeviceMemAlloc,
    free: MemBlockingFree,
}

struct FoundDevice {
    platform: usize,
    device: usize,
}

fn device_text(device: usize, query: u32) -> String {
    let mut bytes = vec![0u8; 1 << 16];
    bare!(clGetDeviceInfo(
        device,
        query,
        bytes.len(),
        bytes.as_mut_ptr(),
        0usize
    ));
    let text = CStr::from_bytes_until_nul(&bytes).unwrap();
    text.to_string_lossy().into_owned()
}

/// The first device of this name that has the extension.
fn find_device(name: &str) -> Option<FoundDevice> {
    const MOST: usize = 64;
    let is_filled = |handle: &usize| *handle != 0;
    let mut platforms = [0usize; MOST];
    bare!(clGetPlatformIDs(MOST as u32, &mut platforms, 0usize));
    for platform in platforms.into_iter().filter(is_filled) {
        let mut devices = [0usize; MOST];
        let all = CL_DEVICE_TYPE_ALL;
        // A platform with no devices returns an error, and leaves the list empty.
        bare!(clGetDeviceIDs(platform, all, MOST as u32, &mut devices, 0usize) -> i32);
        for device in devices.into_iter().filter(is_filled) {
            if device_text(device, CL_DEVICE_NAME) == name
                && device_text(device, CL_DEVICE_EXTENSIONS).contains(USM_EXTENSION)
            {
                return Some(FoundDevice { platform, device });
            }
        }
    }
    None
}

impl Driver {
    /// The driver under this rig, if that is OpenCL with the extension.
    pub fn beside(rig: &Rig) -> Option<Box<dyn DeviceApi>> {
        let extensions = rig.ask(UR_DEVICE_INFO_EXTENSIONS).text();
        if !extensions.contains(USM_EXTENSION) {
            return None;
        }
        let FoundDevice { platform, device } = find_device(&rig.ask(UR_DEVICE_INFO_NAME).text())?;
        let context =
            bare!(clCreateContext(0usize, 1u32, &device, 0usize, 0usize, 0usize) -> usize);
        let spirv = rig.image(Module::Basic);
        let program =
            bare!(clCreateProgramWithIL(context, spirv.as_ptr(), spirv.len(), 0usize) -> usize);
        bare!(clBuildProgram(
            program, 0u32, 0usize, 0usize, 0usize, 0usize
        ));
        let kernel = bare!(clCreateKernel(program, c"affine".as_ptr(), 0usize) -> usize);
        let queue =
            bare!(clCreateCommandQueueWithProperties(context, device, 0usize, 0usize) -> usize);

        macro_rules! extension {
            ($name:literal) => {{
                let name = $name.as_ptr();
                bare!(clGetExtensionFunctionAddressForPlatform(platform, name) -> Option<_>)
            }};
        }
        let mut driver = Self {
            device,
            context,
            kernel,
            queue,
            data: Pointer::NULL,
            set_pointer: extension!(c"clSetKernelArgMemPointerINTEL")?,
            copy: extension!(c"clEnqueueMemcpyINTEL")?,
            allocate: extension!(c"clDeviceMemAllocINTEL")?,
            free: extension!(c"clMemBlockingFreeINTEL")?,
        };
        driver.data = driver.allocate(4);
        Some(Box::new(driver))
    }

    /// It sets the arguments each time, since the runtimes are given them with each launch.
    fn launch_into(&self, event: *mut usize) {
        assert_eq!((self.set_pointer)(self.kernel, 0, self.data.0), 0);
        for index in 1..3u32 {
            bare!(clSetKernelArg(self.kernel, index, 4usize, &1i32));
        }
        bare!(clEnqueueNDRangeKernel(
            self.queue,
            self.kernel,
            1u32,
            0usize,
            &1usize,
            &1usize,
            0u32,
            0usize,
            event
        ));
    }
}

impl DeviceApi for Driver {
    fn query(&self, times: usize) {
        let query = CL_DEVICE_MAX_COMPUTE_UNITS;
        for _ in 0..times {
            bare!(clGetDeviceInfo(
                self.device,
                query,
                4usize,
                &mut 0u32,
                0usize
            ));
        }
    }

    fn launch(&self) {
        self.launch_into(null_mut());
    }

    fn launch_with_event(&self) {
        let mut event = 0;
        self.launch_into(&mut event);
        bare!(clReleaseEvent(event));
    }

    fn finish(&self) {
        bare!(clFinish(self.queue));
    }

    fn copy(&self, to: Pointer, from: Pointer, bytes: usize) {
        assert_eq!((self.copy)(self.queue, 0, to.0, from.0, bytes, 0, 0, 0), 0);
    }

    fn allocate(&self, bytes: usize) -> Pointer {
        Pointer((self.allocate)(self.context, self.device, 0, bytes, 0, 0))
    }

    fn free(&self, memory: Pointer) {
        assert_eq!((self.free)(self.context, memory.0), 0);
    }
}
