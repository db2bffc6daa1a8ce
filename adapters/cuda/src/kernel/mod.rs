//! Kernels, and how a launch of one gets to the driver.
//!
//! A launch reads the kernel and changes nothing in it, so any number of threads can share one. It
//! allocates nothing and takes no lock, unless it is the first to need code from SPIR-V that is not
//! loaded yet. The SDK's trait is implemented in `kernel_queries`, because it names the queue,
//! which is built on this module.

mod geometry;
mod requirements;
mod translated;

pub use requirements::Requirements;

use crate::Cuda;
use crate::device_context::DeviceContext;
use crate::downcast::own;
use crate::driver::FunctionAttribute::*;
use crate::driver::{
    self, Function, Gpu, HiddenParameter, KernelLaunch, LaunchAttributes, Packer, ParameterRoom,
    Resolved, Shape, Signature,
};
use crate::image::Sampler;
use crate::limits::{Limits, WARP_SIZE};
use crate::memory::Memory;
use crate::spirv::preload;
use geometry::Bounds;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use translated::Translated;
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
    /// This is there if the kernel is from SPIR-V.
    pub translated: Option<Translated>,
}

impl Instance {
    /// The most threads that a launch may have in a block.
    pub fn max_threads(&self) -> usize {
        match &self.translated {
            Some(translated) => translated.max_threads,
            None => self.plain.max_threads,
        }
    }

    /// What this code takes for a memory object or a sampler.
    #[inline(never)]
    fn resolve<'a>(&self, object: Argument<'a, Cuda>) -> Result<Resolved<'a>> {
        let context = &self.context;
        let is_translated = self.translated.is_some();
        Ok(match object {
            Argument::Buffer(Some(Memory::Buffer(buffer)), _) => {
                Resolved::Buffer(buffer.span_on(context)?)
            }
            Argument::Buffer(Some(Memory::Image(image)), _) if is_translated => {
                Resolved::Image(image.for_translated_kernel(context)?)
            }
            Argument::Buffer(Some(Memory::Image(image)), _) => {
                Resolved::Image(image.for_native_kernel(context)?)
            }
            Argument::Sampler(sampler) => {
                let sampler = own::<Sampler>(sampler);
                if is_translated {
                    Resolved::Sampler(sampler.for_translated_kernel())
                } else {
                    Resolved::Sampler(sampler.for_native_kernel())
                }
            }
            _ => return Err(Error::unsupported("this kind of argument")),
        })
    }

    /// The function that runs blocks of this size, or the plain one if none can. The context is
    /// current.
    #[inline(always)]
    pub fn entry_point_for(&self, threads: usize) -> Result<&EntryPoint> {
        match &self.translated {
            Some(translated)
                if threads > self.plain.max_threads && threads <= translated.max_threads =>
            {
                translated.capped_for(threads)
            }
            _ => Ok(&self.plain),
        }
    }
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
        // The translator has refused the sizes that it cannot make of parts of a warp.
        if let Some(size) = requirements.sub_group_size
            && !requirements.takes_range
        {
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
    fn bounds<'a>(&'a self, context: &'a DeviceContext, max_threads: usize) -> Bounds<'a> {
        Bounds {
            limits: &context.limits,
            requirements: &self.requirements,
            max_threads,
        }
    }

    /// The block that a launch of this range gets if it gives no local size.
    pub fn choose_block(&self, gpu: Gpu, range: &Range) -> Result<[usize; 3]> {
        let instance = self.instance_on(gpu)?;
        Ok(self
            .bounds(&instance.context, instance.max_threads())
            .choose_block(range))
    }

    /// Loads all code that must be there before a launch of this range is queued, which the launch
    /// would otherwise do itself. `context` is current.
    pub fn load_for(&self, context: &DeviceContext, range: &Range) -> Result {
        if !self.requirements.never_polls {
            preload::load_all();
        }
        let instance = self.instance_on(context.gpu())?;
        if let Some(translated) = &instance.translated {
            let shape = self.bounds(context, translated.max_threads).shape(range)?;
            instance.entry_point_for(shape.threads())?;
        }
        Ok(())
    }

    /// Whether a launch of this shape must be cooperative, whatever the program has asked for.
    fn needs_cooperative(&self, context: &DeviceContext, shape: Shape) -> Result<bool> {
        let is_available = context.limits.has_cooperative_launch;
        let has_barrier = self.requirements.has_grid_barrier;
        if has_barrier && !is_available && shape.grid != [1; 3] {
            return Err(ur_adapter_sdk::show_to_libsycl(error!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "{:?} has a barrier across work-groups, and {} has no cooperative launches; launch \
                 it as one work-group",
                self.name,
                context.gpu()
            )));
        }
        Ok(has_barrier && is_available)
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
        let packer = Packer::new(room, launch, signature, |object| instance.resolve(object))?;
        let argument_bytes = packer.shared_bytes;

        let range = &launch.range;
        let mut entry_point = &instance.plain;
        let mut max_threads = entry_point.max_threads;
        let parameters = if let Some(translated) = &instance.translated {
            max_threads = translated.max_threads;
            let [x, y, z] = range.offset;
            let dimensions = range.dimensions as usize;
            packer.finish(HiddenParameter::Range([
                x,
                y,
                z,
                dimensions,
                translated.globals.0,
            ]))
        } else if let Some(twin) = &instance.with_offset
            && range.offset != [0; 3]
        {
            entry_point = twin;
            max_threads = twin.max_threads;
            packer.finish(HiddenParameter::Offset(narrow_offset(range.offset)?))
        } else {
            packer.finish(HiddenParameter::None)
        };
        let shape = self.bounds(context, max_threads).shape(range)?;

        let mut shared_bytes = argument_bytes;
        let mut padded_bytes = 0;
        if instance.translated.is_some() {
            entry_point = instance.entry_point_for(shape.threads())?;
            let local_bytes = self.requirements.local_bytes;
            shared_bytes = argument_bytes.saturating_add(local_bytes);
            if argument_bytes != 0 {
                // Code for Intel's devices may read an element for each work-item from a shorter
                // array, as dpctl does. That is harmless there, but would be a fault here.
                padded_bytes = local_bytes + size_of::<u64>() * (1 + shape.threads());
            }
        }
        if shared_bytes > entry_point.allowed_shared_bytes.load(Relaxed) {
            entry_point.allow_shared_memory(shared_bytes, &context.limits)?;
        }
        if padded_bytes > shared_bytes {
            shared_bytes = padded_bytes.min(entry_point.allowed_shared_bytes.load(Relaxed));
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
        if !self.requirements.never_polls {
            preload::load_all();
        }
        let mut room = ParameterRoom::new();
        let prepared = self.prepare(context, launch, &mut room)?;
        let options = &launch.options;
        if options.cooperative || options.cluster.is_some() || self.requirements.has_grid_barrier {
            return self.launch_with_attributes(context, stream, prepared, options);
        }
        prepared.run(stream)
    }

    #[inline(never)]
    fn launch_with_attributes(
        &self,
        context: &DeviceContext,
        stream: &driver::Stream,
        launch: KernelLaunch,
        options: &LaunchOptions,
    ) -> Result {
        let attributes = self.attributes(context, &launch, options)?;
        if attributes == LaunchAttributes::default() {
            return launch.run(stream);
        }
        launch.run_with(stream, &attributes)
    }

    /// The attributes that a launch needs, which its function is allowed from here on.
    pub fn attributes(
        &self,
        context: &DeviceContext,
        launch: &KernelLaunch,
        options: &LaunchOptions,
    ) -> Result<LaunchAttributes> {
        if let Some(cluster) = options.cluster {
            let blocks = cluster.into_iter().fold(1, u32::saturating_mul);
            if blocks > MAX_PORTABLE_CLUSTER {
                launch.function.allow_non_portable_clusters()?;
            }
        }
        Ok(LaunchAttributes {
            is_cooperative: options.cooperative || self.needs_cooperative(context, launch.shape)?,
            cluster: options.cluster,
        })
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
