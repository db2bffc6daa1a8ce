//! CUDA's driver API, on the primary context that the runtime uses too.
//!
//! It takes no native handle from the runtime, which would from then on leave every free to the
//! driver. So it finds the GPU by its PCI address, and loads the kernel itself.

use crate::{DeviceApi, Replay};
use std::ffi::CString;
use ur_conformance::prelude::*;

const CU_STREAM_NON_BLOCKING: u32 = 1;
const CU_EVENT_DISABLE_TIMING: u32 = 2;
const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: u32 = 16;
const CU_STREAM_CAPTURE_MODE_GLOBAL: u32 = 0;

/// The driver's handles are held as addresses.
pub struct Driver {
    context: usize,
    function: usize,
    data: Pointer,
    stream: usize,
    /// Made once and recorded again, as a careful CUDA program does.
    event: usize,
}

impl Driver {
    /// The driver under this rig, if that is CUDA.
    pub fn beside(rig: &Rig) -> Option<Box<dyn DeviceApi>> {
        if rig.backend != UR_BACKEND_CUDA {
            return None;
        }
        let pci_address = CString::new(rig.ask(UR_DEVICE_INFO_PCI_ADDRESS).text()).unwrap();
        let ptx = CString::new(rig.image(Module::Basic)).unwrap();
        let mut gpu = 0i32;
        bare!(cuDeviceGetByPCIBusId(&mut gpu, pci_address.as_ptr()));
        let mut context = 0usize;
        bare!(cuDevicePrimaryCtxRetain(&mut context, gpu));
        bare!(cuCtxSetCurrent(context));
        let mut module = 0usize;
        bare!(cuModuleLoadData(&mut module, ptx.as_ptr()));
        let mut function = 0usize;
        bare!(cuModuleGetFunction(
            &mut function,
            module,
            c"affine".as_ptr()
        ));
        Some(Box::new(Self::new(context, function, rig.upload(&[0]))))
    }

    fn new(context: usize, function: usize, data: Pointer) -> Self {
        bare!(cuCtxSetCurrent(context));
        let mut stream = 0usize;
        bare!(cuStreamCreate(&mut stream, CU_STREAM_NON_BLOCKING));
        let mut event = 0usize;
        bare!(cuEventCreate(&mut event, CU_EVENT_DISABLE_TIMING));
        Self {
            context,
            function,
            data,
            stream,
            event,
        }
    }
}

impl DeviceApi for Driver {
    fn query(&self, times: usize) {
        let attribute = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        for _ in 0..times {
            bare!(cuDeviceGetAttribute(&mut 0i32, attribute, 0i32));
        }
    }

    fn launch(&self) {
        let one = Pointer::of(&1i32).raw();
        let arguments = [Pointer::of(&self.data.0).raw(), one, one];
        // The grid and the block are 1 in each dimension, and there is no shared memory.
        bare!(cuLaunchKernel(
            self.function,
            1u32,
            1u32,
            1u32,
            1u32,
            1u32,
            1u32,
            0u32,
            self.stream,
            &arguments,
            0usize
        ));
    }

    fn launch_with_event(&self) {
        self.launch();
        bare!(cuEventRecord(self.event, self.stream));
    }

    fn finish(&self) {
        bare!(cuStreamSynchronize(self.stream));
    }

    fn copy(&self, to: Pointer, from: Pointer, bytes: usize) {
        bare!(cuMemcpyAsync(to.0, from.0, bytes, self.stream));
    }

    fn allocate(&self, bytes: usize) -> Pointer {
        let mut start = 0;
        bare!(cuMemAlloc_v2(&mut start, bytes));
        Pointer(start)
    }

    fn free(&self, memory: Pointer) {
        bare!(cuMemFree_v2(memory.0));
    }

    fn adopt_thread(&self) {
        bare!(cuCtxSetCurrent(self.context));
    }

    fn for_thread(&self) -> Option<Box<dyn DeviceApi>> {
        Some(Box::new(Self::new(self.context, self.function, self.data)))
    }

    fn record(&self, launches: usize) -> Option<Replay<'_>> {
        bare!(cuStreamBeginCapture_v2(
            self.stream,
            CU_STREAM_CAPTURE_MODE_GLOBAL
        ));
        for _ in 0..launches {
            self.launch();
        }
        let mut graph = 0usize;
        bare!(cuStreamEndCapture(self.stream, &mut graph));
        let mut executable = 0usize;
        bare!(cuGraphInstantiateWithFlags(&mut executable, graph, 0u64));
        Some(Box::new(move || {
            bare!(cuGraphLaunch(executable, self.stream))
        }))
    }
}
