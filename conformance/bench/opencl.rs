//! OpenCL with Intel's USM extension, in a context of its own.
//!
//! It takes no native handle from the runtime, which would from then on leave every free to the driver.

use crate::Side;
use ur_conformance::prelude::*;

pub struct Driver {
    device: usize,
    context: usize,
    kernel: usize,
    queue: usize,
    data: Pointer,
    set_pointer: extern "C" fn(usize, u32, usize) -> i32,
    copy: extern "C" fn(usize, u32, usize, usize, usize, u32, usize, usize) -> i32,
    allocate: extern "C" fn(usize, usize, usize, usize, u32, usize) -> usize,
    free: extern "C" fn(usize, usize) -> i32,
}

const USM: &str = "cl_intel_unified_shared_memory";
const MAX_COMPUTE_UNITS: u32 = 0x1002;

/// The first device of this name that has the extension, and its platform.
fn find_device(name: &str) -> Option<(usize, usize)> {
    const ROOM: usize = 64;
    const ALL_TYPES: u64 = 0xffff_ffff;
    const NAME: u32 = 0x102b;
    const EXTENSIONS: u32 = 0x1030;
    let text = |device: usize, query: u32| {
        let mut room = vec![0u8; 1 << 16];
        bare!(clGetDeviceInfo(
            device,
            query,
            room.len(),
            room.as_mut_ptr(),
            0usize
        ));
        CStr::from_bytes_until_nul(&room)
            .unwrap()
            .to_string_lossy()
            .into_owned()
    };
    let mut platforms = [0usize; ROOM];
    bare!(clGetPlatformIDs(ROOM as u32, &mut platforms, 0usize));
    platforms
        .into_iter()
        .filter(|&platform| platform != 0)
        .find_map(|platform| {
            let mut devices = [0usize; ROOM];
            bare!(clGetDeviceIDs(platform, ALL_TYPES, ROOM as u32, &mut devices, 0usize) -> i32);
            let suits = |&device: &usize| {
                device != 0 && text(device, NAME) == name && text(device, EXTENSIONS).contains(USM)
            };
            Some((platform, devices.into_iter().find(suits)?))
        })
}

impl Driver {
    pub fn beside(rig: &Rig) -> Option<Box<dyn Side>> {
        if !rig.ask(UR_DEVICE_INFO_EXTENSIONS).text().contains(USM) {
            return None;
        }
        let (platform, device) = find_device(&rig.ask(UR_DEVICE_INFO_NAME).text())?;
        let context =
            bare!(clCreateContext(0usize, 1u32, &device, 0usize, 0usize, 0usize) -> usize);
        let image = rig.image(Module::Basic);
        let program =
            bare!(clCreateProgramWithIL(context, image.as_ptr(), image.len(), 0usize) -> usize);
        bare!(clBuildProgram(
            program, 0u32, 0usize, 0usize, 0usize, 0usize
        ));
        let kernel = bare!(clCreateKernel(program, c"affine".as_ptr(), 0usize) -> usize);
        macro_rules! extension {
            ($name:literal) => {
                bare!(clGetExtensionFunctionAddressForPlatform(platform, $name.as_ptr()) -> Option<_>)?
            };
        }
        let mut driver = Self {
            device,
            context,
            kernel,
            queue: bare!(clCreateCommandQueueWithProperties(context, device, 0usize, 0usize) -> usize),
            data: Pointer(0),
            set_pointer: extension!(c"clSetKernelArgMemPointerINTEL"),
            copy: extension!(c"clEnqueueMemcpyINTEL"),
            allocate: extension!(c"clDeviceMemAllocINTEL"),
            free: extension!(c"clMemBlockingFreeINTEL"),
        };
        driver.data = driver.allocate(4);
        Some(Box::new(driver))
    }

    fn launch_into(&self, event: *mut usize) {
        assert_eq!((self.set_pointer)(self.kernel, 0, self.data.0), 0);
        (1..3u32).for_each(|index| bare!(clSetKernelArg(self.kernel, index, 4usize, &1i32)));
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

impl Side for Driver {
    fn query(&self, times: usize) {
        (0..times).for_each(|_| {
            bare!(clGetDeviceInfo(
                self.device,
                MAX_COMPUTE_UNITS,
                4usize,
                &mut 0u32,
                0usize
            ))
        });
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
