//! CUDA's driver API, on the primary context that the runtime uses too.
//!
//! It takes no native handle from the runtime, which would from then on leave every free to the driver.

use crate::Side;
use std::ffi::CString;
use ur_conformance::prelude::*;

pub struct Driver {
    context: usize,
    function: usize,
    data: Pointer,
    stream: usize,
    /// Made once and recorded again, as a careful CUDA program does.
    event: usize,
}

const NON_BLOCKING: u32 = 1;
const NO_TIMING: u32 = 2;
const MULTIPROCESSOR_COUNT: u32 = 16;

impl Driver {
    pub fn beside(rig: &Rig) -> Option<Box<dyn Side>> {
        (rig.backend == UR_BACKEND_CUDA).then(|| {
            let (mut gpu, mut context, mut module, mut function) = (0i32, 0, 0usize, 0);
            let address = CString::new(rig.ask(UR_DEVICE_INFO_PCI_ADDRESS).text()).unwrap();
            let image = CString::new(rig.image(Module::Basic)).unwrap();
            bare!(cuDeviceGetByPCIBusId(&mut gpu, address.as_ptr()));
            bare!(cuDevicePrimaryCtxRetain(&mut context, gpu));
            bare!(cuCtxSetCurrent(context));
            bare!(cuModuleLoadData(&mut module, image.as_ptr()));
            bare!(cuModuleGetFunction(
                &mut function,
                module,
                c"affine".as_ptr()
            ));
            Box::new(Self::new(context, function, rig.upload(&[0]))) as _
        })
    }

    fn new(context: usize, function: usize, data: Pointer) -> Self {
        let (mut stream, mut event) = (0, 0);
        bare!(cuCtxSetCurrent(context));
        bare!(cuStreamCreate(&mut stream, NON_BLOCKING));
        bare!(cuEventCreate(&mut event, NO_TIMING));
        Self {
            context,
            function,
            data,
            stream,
            event,
        }
    }
}

impl Side for Driver {
    fn query(&self, times: usize) {
        (0..times).for_each(|_| bare!(cuDeviceGetAttribute(&mut 0i32, MULTIPROCESSOR_COUNT, 0i32)));
    }

    fn launch(&self) {
        let arguments = [
            Pointer::of(&self.data.0),
            Pointer::of(&1i32),
            Pointer::of(&1i32),
        ]
        .map(Pointer::raw);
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

    fn for_thread(&self) -> Option<Box<dyn Side>> {
        Some(Box::new(Self::new(self.context, self.function, self.data)))
    }

    fn record(&self, launches: usize) -> Option<Box<dyn Fn() + '_>> {
        let (mut graph, mut executable) = (0usize, 0usize);
        bare!(cuStreamBeginCapture_v2(self.stream, 0u32));
        (0..launches).for_each(|_| self.launch());
        bare!(cuStreamEndCapture(self.stream, &mut graph));
        bare!(cuGraphInstantiateWithFlags(&mut executable, graph, 0u64));
        Some(Box::new(move || {
            bare!(cuGraphLaunch(executable, self.stream))
        }))
    }
}
