//! OpenCL with Intel's USM extension, on the runtime's own context and kernel.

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

const MAX_COMPUTE_UNITS: u32 = 0x1002;

impl Driver {
    pub fn beside(rig: &Rig) -> Option<Box<dyn Side>> {
        if !rig.ask(UR_DEVICE_INFO_EXTENSIONS).text().contains("cl_intel_unified_shared_memory") {
            return None;
        }
        let handles = [
            make!(urPlatformGetNativeHandle(rig.platform)),
            make!(urDeviceGetNativeHandle(rig.device)),
            make!(urContextGetNativeHandle(rig.context)),
            make!(urKernelGetNativeHandle(rig.kernel(c"affine"))),
        ];
        let [platform, device, context, kernel] = handles.map(|handle: ur_native_handle_t| handle.0);
        macro_rules! extension {
            ($name:literal) => {
                bare!(clGetExtensionFunctionAddressForPlatform(platform, $name.as_ptr()) -> Option<_>)?
            };
        }
        Some(Box::new(Self {
            device,
            context,
            kernel,
            queue: bare!(clCreateCommandQueueWithProperties(context, device, 0usize, 0usize) -> usize),
            data: rig.upload(&[0]),
            set_pointer: extension!(c"clSetKernelArgMemPointerINTEL"),
            copy: extension!(c"clEnqueueMemcpyINTEL"),
            allocate: extension!(c"clDeviceMemAllocINTEL"),
            free: extension!(c"clMemBlockingFreeINTEL"),
        }))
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
        (0..times)
            .for_each(|_| bare!(clGetDeviceInfo(self.device, MAX_COMPUTE_UNITS, 4usize, &mut 0u32, 0usize)));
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
