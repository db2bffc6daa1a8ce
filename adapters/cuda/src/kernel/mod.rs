//! Kernels. A launch reads the kernel and changes nothing in it, so any number of threads can share one.

mod geometry;
mod packing;

pub use geometry::Limits;
pub use packing::PARAMETER_BYTES;

use crate::prelude::*;
use crate::program::Demands;
use crate::queue::Queue;
use backend::Hint;
use packing::{Packed, Room};
use std::ffi::CString;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use sys::CUfunc_cache::*;
use sys::CUfunction_attribute::{self, *};
use sys::CUlaunchAttributeID::*;

pub const WARP: usize = 32;
/// The driver must be told to allow a cluster of more blocks, which not every GPU can run.
const PORTABLE_CLUSTER: u32 = 8;
/// SYCL's compiler gives a kernel that uses the global offset a twin with this suffix.
pub const WITH_OFFSET: &str = "_with_offset";

pub struct Kernel {
    name: CString,
    demands: Demands,
    /// The size of each argument, which drivers tell from CUDA 12.4 on.
    declared: Option<Vec<usize>>,
    /// One for each GPU that the program was built for.
    variants: Vec<Variant>,
}

pub struct Variant {
    pub site: Arc<Site>,
    pub plain: Function,
    pub with_offset: Option<Function>,
}

pub struct Function {
    id: Id,
    most_threads: usize,
    static_shared: usize,
    /// How much dynamic shared memory the driver has been told to allow.
    dynamic_shared: AtomicUsize,
}

/// A launch as the driver takes it.
pub struct Ready {
    pub function: Id,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: *const *const u8,
}

fn ask(function: Id, which: CUfunction_attribute) -> Result<usize> {
    Ok(get!(cuFuncGetAttribute(which, function))? as usize)
}

impl Function {
    pub fn new(id: Id) -> Result<Self> {
        let (most_threads, static_shared) = (
            ask(id, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            ask(id, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        );
        Ok(Self {
            id,
            most_threads,
            static_shared,
            dynamic_shared: ask(id, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into(),
        })
    }

    /// Beyond 48 KiB the driver must be asked. It is asked for all there is, so that launches cannot race.
    #[cold]
    fn allow_shared(&self, bytes: usize, limits: &Limits) -> Result {
        let most = limits.shared_bytes.saturating_sub(self.static_shared);
        ensure!(
            bytes <= most,
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the launch needs {bytes} bytes of local memory, and the limit is {most}"
        );
        cu!(cuFuncSetAttribute(
            self.id,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            most as i32
        ))?;
        self.dynamic_shared.store(most, Relaxed);
        Ok(())
    }
}

impl Kernel {
    /// There is at least one variant.
    pub fn new(name: CString, demands: Demands, variants: Vec<Variant>) -> Result<Self> {
        if let Some(size) = demands.sub_group_size.filter(|&size| size != WARP) {
            return Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "{name:?} requires sub-groups of {size}, and NVIDIA's have {WARP}"
            ));
        }
        let mut declared = has!(cuFuncGetParamInfo).then(Vec::new);
        if let Some(sizes) = &mut declared {
            let (_entered, mut size) = (variants[0].site.enter()?, 0);
            while cu!(cuFuncGetParamInfo(variants[0].plain.id, sizes.len(), &mut 0, &mut size) unless CUDA_ERROR_INVALID_VALUE)?
            {
                sizes.push(size);
            }
            sizes.truncate(sizes.len().saturating_sub(demands.takes_range.into()));
        }
        Ok(Self {
            name,
            demands,
            declared,
            variants,
        })
    }

    #[inline(always)]
    fn on(&self, ordinal: i32) -> Result<&Variant> {
        let variant = self
            .variants
            .iter()
            .find(|variant| variant.site.ordinal == ordinal);
        variant.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "{:?} was not built for GPU {ordinal}", self.name
            )
        })
    }

    #[inline(always)]
    pub fn prepare(
        &self,
        site: &Site,
        launch: &Launch<Cuda>,
        submit: impl FnOnce(Ready) -> Result,
    ) -> Result {
        let (variant, range, declared) = (
            self.on(site.ordinal)?,
            &launch.range,
            self.declared.as_deref(),
        );
        launch.ensure_arguments(match declared {
            Some(sizes) => sizes.len(),
            None => launch
                .arguments
                .last()
                .map_or(0, |last| last.0 as usize + 1),
        })?;
        let mut room = Room::new();
        let mut packed = Packed::new(
            &mut room,
            launch.arguments,
            launch.options.scratch_bytes,
            declared,
            |buffer| buffer.address(site),
        )?;
        let (mut function, mut last, offset, whole_range) =
            (&variant.plain, Address(0), &mut [0; 3], &mut [0; 4]);
        if self.demands.takes_range {
            *whole_range = [
                range.offset[0],
                range.offset[1],
                range.offset[2],
                range.dimensions as usize,
            ];
            last = Address::of(whole_range);
        } else if let Some(twin) = variant
            .with_offset
            .as_ref()
            .filter(|_| range.offset != [0; 3])
        {
            *offset = range.offset.map(|offset| offset as u32);
            let fits = offset.map(|offset| offset as usize) == range.offset;
            ensure!(
                fits,
                UR_RESULT_ERROR_INVALID_VALUE,
                "the global offset {:?} exceeds the limit of {}",
                range.offset,
                u32::MAX
            );
            (function, last) = (twin, Address::of(offset));
        }
        let (grid, block) =
            geometry::plan(range, &site.limits, &self.demands, function.most_threads)?;
        if packed.shared_bytes > function.dynamic_shared.load(Relaxed) {
            function.allow_shared(packed.shared_bytes, &site.limits)?;
        }
        if self.demands.takes_range && packed.shared_bytes != 0 {
            // Code for Intel's devices may read an element for each work-item from a shorter array, as dpctl does.
            let slack = 8 * (1 + block.iter().product::<u32>() as usize);
            packed.shared_bytes = packed
                .shared_bytes
                .max(slack.min(function.dynamic_shared.load(Relaxed)));
        }
        submit(Ready {
            function: function.id,
            grid,
            block,
            shared_bytes: packed.shared_bytes as u32,
            parameters: packed.list(last),
        })
    }

    #[inline(always)]
    pub fn launch(&self, site: &Site, stream: Id, launch: &Launch<Cuda>) -> Result {
        self.prepare(
            site,
            launch,
            #[inline(always)]
            |ready| {
                if launch.options.cooperative || launch.options.cluster.is_some() {
                    return launch_with_attributes(stream, ready, launch.options);
                }
                let Ready {
                    function,
                    grid,
                    block,
                    shared_bytes,
                    parameters,
                } = ready;
                cu!(cuLaunchKernel(
                    function,
                    grid[0],
                    grid[1],
                    grid[2],
                    block[0],
                    block[1],
                    block[2],
                    shared_bytes,
                    stream,
                    parameters,
                    null()
                ))
            },
        )
    }

    fn each_function(&self, act: impl Fn(Id) -> Result) -> Result {
        self.variants.iter().try_for_each(|variant| {
            variant.site.run(|| {
                [&variant.plain]
                    .into_iter()
                    .chain(&variant.with_offset)
                    .try_for_each(|function| act(function.id))
            })
        })
    }
}

#[inline(never)]
fn launch_with_attributes(stream: Id, ready: Ready, options: LaunchOptions) -> Result {
    let attribute = |id, words: [u32; 3]| {
        let mut value = sys::CUlaunchAttributeValue { pad: [0; 64] };
        value.clusterDim = sys::CUlaunchAttributeValue_union__bindgen_ty_1 {
            x: words[0],
            y: words[1],
            z: words[2],
        };
        sys::CUlaunchAttribute {
            id,
            pad: [0; 4],
            value,
        }
    };
    if options
        .cluster
        .is_some_and(|groups| groups.into_iter().fold(1, u32::saturating_mul) > PORTABLE_CLUSTER)
    {
        cu!(cuFuncSetAttribute(
            ready.function,
            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
            1
        ))?;
    }
    let mut attributes = smallvec::SmallVec::<[_; 2]>::new();
    attributes.extend(
        options
            .cooperative
            .then(|| attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, [1, 0, 0])),
    );
    attributes.extend(
        options
            .cluster
            .map(|groups| attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, groups)),
    );
    let config = sys::CUlaunchConfig {
        gridDimX: ready.grid[0],
        gridDimY: ready.grid[1],
        gridDimZ: ready.grid[2],
        blockDimX: ready.block[0],
        blockDimY: ready.block[1],
        blockDimZ: ready.block[2],
        sharedMemBytes: ready.shared_bytes,
        hStream: Address(stream.0).as_ptr(),
        attrs: attributes.as_mut_ptr(),
        numAttrs: attributes.len() as u32,
    };
    cu!(cuLaunchKernelEx(
        &config,
        ready.function,
        ready.parameters,
        null()
    ))
}

impl backend::Native for Kernel {
    fn native(&self) -> Result<usize> {
        Ok(self.variants[0].plain.id.0)
    }
}

impl backend::Kernel<Cuda> for Kernel {
    fn name(&self) -> &CStr {
        &self.name
    }

    fn argument_count(&self) -> Option<usize> {
        self.declared.as_ref().map(Vec::len)
    }

    fn check_value(&self, index: u32, value: &[u8]) -> Result {
        packing::ensure_size(index as usize, value.len(), self.declared.as_deref())
    }

    fn info(&self, query: ur_kernel_info_t, reply: &mut Reply) -> Result {
        let Variant { site, plain, .. } = &self.variants[0];
        if query == UR_KERNEL_INFO_NUM_REGS {
            reply.number(site.run(|| ask(plain.id, CU_FUNC_ATTRIBUTE_NUM_REGS))?)
        } else {
            Ok(())
        }
    }

    fn group_info(
        &self,
        device: &Device,
        query: ur_kernel_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        let (Variant { site, plain, .. }, demands) = (self.on(device.ordinal)?, &self.demands);
        match query {
            UR_KERNEL_GROUP_INFO_GLOBAL_WORK_SIZE => {
                reply.list(&[0, 1, 2].map(|axis| site.limits.block[axis] * site.limits.grid[axis]))
            }
            UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE => reply.number(plain.most_threads),
            UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE => {
                reply.list(&demands.required_size.unwrap_or_default())
            }
            UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE => {
                reply.list(&demands.most_size.unwrap_or_default())
            }
            UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE => {
                reply.number(demands.most_items.unwrap_or(0))
            }
            UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE => reply.number(plain.static_shared),
            UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.number(WARP),
            UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE => {
                reply.number(site.run(|| ask(plain.id, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES))?)
            }
            _ => Ok(()),
        }
    }

    fn sub_group_info(
        &self,
        device: &Device,
        query: ur_kernel_sub_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        reply.number(match query {
            UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE => WARP,
            UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS => {
                self.on(device.ordinal)?.plain.most_threads.div_ceil(WARP)
            }
            UR_KERNEL_SUB_GROUP_INFO_SUB_GROUP_SIZE_INTEL => {
                self.demands.sub_group_size.unwrap_or(0)
            }
            _ => 0,
        })
    }

    fn suggest_local_size(&self, queue: &Queue, range: &Range) -> Result<[usize; 3]> {
        let variant = self.on(queue.site().ordinal)?;
        Ok(geometry::choose_block(
            range,
            &variant.site.limits,
            &self.demands,
            variant.plain.most_threads,
        ))
    }

    fn hint(&self, hint: Hint) -> Result {
        let preference = match hint {
            Hint::Cache(UR_KERNEL_CACHE_CONFIG_LARGE_SLM) => CU_FUNC_CACHE_PREFER_SHARED,
            Hint::Cache(UR_KERNEL_CACHE_CONFIG_LARGE_DATA) => CU_FUNC_CACHE_PREFER_L1,
            Hint::Cache(_) => CU_FUNC_CACHE_PREFER_NONE,
            _ => return Ok(()),
        };
        self.each_function(|function| cu!(cuFuncSetCacheConfig(function, preference)))
    }

    fn max_cooperative_groups(
        &self,
        device: &Device,
        local: [usize; 3],
        shared_bytes: usize,
    ) -> Result<u32> {
        let Variant { site, plain, .. } = self.on(device.ordinal)?;
        let (_entered, threads) = (
            site.enter()?,
            local.into_iter().fold(1, usize::saturating_mul),
        );
        if threads > plain.most_threads || plain.allow_shared(shared_bytes, &site.limits).is_err() {
            return Ok(0);
        }
        let each = get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
            plain.id,
            threads as i32,
            shared_bytes
        ))?;
        let units = crate::device::attribute(
            device.ordinal,
            sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        )?;
        Ok(each as u32 * units as u32)
    }
}
