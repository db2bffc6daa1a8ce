//! Kernels, and how a launch of one gets to the driver.
//!
//! A launch reads the kernel and changes nothing in it, so any number of threads can share one. It
//! allocates nothing and takes no lock. The SDK's trait is implemented in `kernel_queries`, because
//! it names the queue, which is built on this module.

mod geometry;
mod requirements;

pub use requirements::Requirements;

use crate::Cuda;
use crate::device_context::DeviceContext;
use crate::driver::FunctionAttribute::*;
use crate::driver::{
    self, Function, Gpu, HiddenParameter, KernelLaunch, LaunchAttributes, Packer, ParameterRoom,
    Signature,
};
use crate::limits::{Limits, WARP_SIZE};
use geometry::Bounds;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use ur_adapter_sdk::prelude::*;

/// The driver must be told to allow a cluster of more blocks, which not every GPU can run.
const MAX_PORTABLE_CLUSTER: u32 = 8;

pub struct Kernel {
    pub name: CString,
    pub requirements: Requirements,
    /// The parameters that the program supplies, if the driver tells them.
    pub signature: Option<Signature>,
    /// There is one for each GPU that the program was built for, and at least one.
    pub instances: Vec<Instance>,
}

/// A kernel's code on one GPU.
pub struct Instance {
    pub context: Arc<DeviceContext>,
    pub plain: EntryPoint,
    /// SYCL's compiler gives a kernel that uses the global offset a twin that takes it.
    pub with_offset: Option<EntryPoint>,
}

/// A function, and the attributes of it that each launch needs.
pub struct EntryPoint {
    pub function: Function,
    pub max_threads: usize,
    pub static_shared_bytes: usize,
    /// How much dynamic shared memory the driver has been told to allow.
    allowed_shared_bytes: AtomicUsize,
}

impl EntryPoint {
    pub fn new(function: Function) -> Result<Self> {
        Ok(Self {
            max_threads: function.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            static_shared_bytes: function.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            allowed_shared_bytes: function
                .attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?
                .into(),
            function,
        })
    }

    /// Beyond 48 KiB the driver must be asked. It is asked for all there is, so that launches
    /// cannot race.
    #[cold]
    pub fn allow_shared_memory(&self, bytes: usize, limits: &Limits) -> Result {
        let available = limits.shared_bytes.saturating_sub(self.static_shared_bytes);
        ensure!(
            bytes <= available,
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the launch needs {bytes} bytes of local memory, and the limit is {available}"
        );
        self.function.allow_dynamic_shared_memory(available)?;
        self.allowed_shared_bytes.store(available, Relaxed);
        Ok(())
    }
}

impl Kernel {
    pub fn new(
        name: CString,
        requirements: Requirements,
        instances: Vec<Instance>,
    ) -> Result<Self> {
        if let Some(size) = requirements.sub_group_size {
            ensure!(
                size == WARP_SIZE,
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "{name:?} requires sub-groups of {size}, and NVIDIA's have {WARP_SIZE}"
            );
        }
        let mut signature = None;
        if Signature::is_available() {
            let current = instances[0].context.enter()?;
            let mut declared = Signature::of(&current, &instances[0].plain.function)?;
            if requirements.takes_range {
                declared.hide_last();
            }
            signature = Some(declared);
        }
        Ok(Self {
            name,
            requirements,
            signature,
            instances,
        })
    }

    #[inline(always)]
    pub fn instance_on(&self, gpu: Gpu) -> Result<&Instance> {
        let instance = self
            .instances
            .iter()
            .find(|instance| instance.context.gpu() == gpu);
        instance.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "{:?} was not built for {gpu}", self.name
            )
        })
    }

    #[inline(always)]
    fn bounds<'a>(&'a self, context: &'a DeviceContext, entry_point: &EntryPoint) -> Bounds<'a> {
        Bounds {
            limits: &context.limits,
            requirements: &self.requirements,
            max_threads: entry_point.max_threads,
        }
    }

    /// The block that a launch of this range gets if it gives no local size.
    pub fn choose_block(&self, gpu: Gpu, range: &Range) -> Result<[usize; 3]> {
        let instance = self.instance_on(gpu)?;
        Ok(self
            .bounds(&instance.context, &instance.plain)
            .choose_block(range))
    }

    /// Checks a launch and puts it in the driver's terms. `context` is current.
    #[inline(always)]
    pub fn prepare<'a>(
        &'a self,
        context: &'a DeviceContext,
        launch: &'a Launch<Cuda>,
        room: &'a mut ParameterRoom,
    ) -> Result<KernelLaunch<'a>> {
        let instance = self.instance_on(context.gpu())?;
        let signature = self.signature.as_ref();
        let packer = Packer::new(room, launch, signature, |buffer| buffer.span_on(context))?;
        let mut shared_bytes = packer.shared_bytes;

        let range = &launch.range;
        let mut entry_point = &instance.plain;
        let parameters = if self.requirements.takes_range {
            let [x, y, z] = range.offset;
            packer.finish(HiddenParameter::Range([x, y, z, range.dimensions as usize]))
        } else if let Some(twin) = &instance.with_offset
            && range.offset != [0; 3]
        {
            entry_point = twin;
            packer.finish(HiddenParameter::Offset(narrow_offset(range.offset)?))
        } else {
            packer.finish(HiddenParameter::None)
        };
        let shape = self.bounds(context, entry_point).shape(range)?;

        if shared_bytes > entry_point.allowed_shared_bytes.load(Relaxed) {
            entry_point.allow_shared_memory(shared_bytes, &context.limits)?;
        }
        if self.requirements.takes_range && shared_bytes != 0 {
            // Code for Intel's devices may read an element for each work-item from a shorter array,
            // as dpctl does. That is harmless there, but would be a fault here.
            let threads = shape.block.iter().product::<u32>() as usize;
            let padded = size_of::<u64>() * (1 + threads);
            let allowed = entry_point.allowed_shared_bytes.load(Relaxed);
            shared_bytes = shared_bytes.max(padded.min(allowed));
        }
        Ok(KernelLaunch {
            function: &entry_point.function,
            shape,
            shared_bytes: shared_bytes as u32,
            parameters,
        })
    }

    /// Queues a launch in a stream of `context`, which is current.
    #[inline(always)]
    pub fn launch(
        &self,
        context: &DeviceContext,
        stream: &driver::Stream,
        launch: &Launch<Cuda>,
    ) -> Result {
        let mut room = ParameterRoom::new();
        let prepared = self.prepare(context, launch, &mut room)?;
        if launch.options.cooperative || launch.options.cluster.is_some() {
            return launch_with_attributes(stream, prepared, &launch.options);
        }
        prepared.run(stream)
    }
}

/// SYCL's compiler takes the global offset in 32 bits.
#[inline(always)]
fn narrow_offset(offset: [usize; 3]) -> Result<[u32; 3]> {
    ensure!(
        offset.iter().all(|&part| u32::try_from(part).is_ok()),
        UR_RESULT_ERROR_INVALID_VALUE,
        "the global offset {offset:?} exceeds the limit of {}",
        u32::MAX
    );
    Ok(offset.map(|part| part as u32))
}

#[inline(never)]
fn launch_with_attributes(
    stream: &driver::Stream,
    launch: KernelLaunch,
    options: &LaunchOptions,
) -> Result {
    if let Some(cluster) = options.cluster {
        let blocks = cluster.into_iter().fold(1, u32::saturating_mul);
        if blocks > MAX_PORTABLE_CLUSTER {
            launch.function.allow_non_portable_clusters()?;
        }
    }
    let attributes = LaunchAttributes {
        is_cooperative: options.cooperative,
        cluster: options.cluster,
    };
    launch.run_with(stream, &attributes)
}
