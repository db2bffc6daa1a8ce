//! Device queries. A vendor's query only goes to a driver that names the vendor's extension.

use crate::driver::from_bits;
use crate::prelude::*;
use crate::queue::QUEUE_BITS;
use ur_adapter_sdk::spirv;

const INTEL_ATTRIBUTES: &str = "cl_intel_device_attribute_query";

const FP_BITS: &[(u64, u32)] = &[
    (CL_FP_DENORM, UR_DEVICE_FP_CAPABILITY_FLAG_DENORM.0),
    (CL_FP_INF_NAN, UR_DEVICE_FP_CAPABILITY_FLAG_INF_NAN.0),
    (
        CL_FP_ROUND_TO_NEAREST,
        UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST.0,
    ),
    (
        CL_FP_ROUND_TO_ZERO,
        UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_ZERO.0,
    ),
    (
        CL_FP_ROUND_TO_INF,
        UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_INF.0,
    ),
    (CL_FP_FMA, UR_DEVICE_FP_CAPABILITY_FLAG_FMA.0),
    (CL_FP_SOFT_FLOAT, UR_DEVICE_FP_CAPABILITY_FLAG_SOFT_FLOAT.0),
    (
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        UR_DEVICE_FP_CAPABILITY_FLAG_CORRECTLY_ROUNDED_DIVIDE_SQRT.0,
    ),
];

const ORDER_BITS: &[(u64, u32)] = &[
    (
        CL_DEVICE_ATOMIC_ORDER_RELAXED,
        UR_MEMORY_ORDER_CAPABILITY_FLAG_RELAXED.0,
    ),
    (
        CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        UR_MEMORY_ORDER_CAPABILITY_FLAG_ACQUIRE.0,
    ),
    (
        CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        UR_MEMORY_ORDER_CAPABILITY_FLAG_RELEASE.0,
    ),
    (
        CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        UR_MEMORY_ORDER_CAPABILITY_FLAG_ACQ_REL.0,
    ),
    (
        CL_DEVICE_ATOMIC_ORDER_SEQ_CST,
        UR_MEMORY_ORDER_CAPABILITY_FLAG_SEQ_CST.0,
    ),
];

/// A scope includes the narrower ones.
const SCOPE_BITS: &[(u64, u32)] = &[
    (
        CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        UR_MEMORY_SCOPE_CAPABILITY_FLAG_WORK_ITEM.0,
    ),
    (
        CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        UR_MEMORY_SCOPE_CAPABILITY_FLAG_SUB_GROUP.0,
    ),
    (
        CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        UR_MEMORY_SCOPE_CAPABILITY_FLAG_WORK_GROUP.0,
    ),
    (
        CL_DEVICE_ATOMIC_SCOPE_DEVICE,
        UR_MEMORY_SCOPE_CAPABILITY_FLAG_DEVICE.0,
    ),
    (
        CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
        UR_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM.0,
    ),
];

/// The core query whose answer is ours as it stands.
fn core_query(query: ur_device_info_t) -> Option<cl_device_info> {
    Some(match query {
        UR_DEVICE_INFO_VENDOR_ID => CL_DEVICE_VENDOR_ID,
        UR_DEVICE_INFO_MAX_COMPUTE_UNITS => CL_DEVICE_MAX_COMPUTE_UNITS,
        UR_DEVICE_INFO_MAX_WORK_ITEM_DIMENSIONS => CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS,
        UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES => CL_DEVICE_MAX_WORK_ITEM_SIZES,
        UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE => CL_DEVICE_MAX_WORK_GROUP_SIZE,
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_CHAR => CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_SHORT => CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_INT => CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT,
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_LONG => CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_FLOAT => CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_DOUBLE => CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_HALF => CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
        UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_CHAR => CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
        UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_SHORT => CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
        UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_INT => CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
        UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_LONG => CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
        UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_FLOAT => CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
        UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_DOUBLE => CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
        UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF => CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
        UR_DEVICE_INFO_MAX_CLOCK_FREQUENCY => CL_DEVICE_MAX_CLOCK_FREQUENCY,
        UR_DEVICE_INFO_ADDRESS_BITS => CL_DEVICE_ADDRESS_BITS,
        UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE => CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        UR_DEVICE_INFO_IMAGE_SUPPORT => CL_DEVICE_IMAGE_SUPPORT,
        UR_DEVICE_INFO_MAX_READ_IMAGE_ARGS => CL_DEVICE_MAX_READ_IMAGE_ARGS,
        UR_DEVICE_INFO_MAX_WRITE_IMAGE_ARGS => CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
        UR_DEVICE_INFO_MAX_READ_WRITE_IMAGE_ARGS => CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
        UR_DEVICE_INFO_IMAGE2D_MAX_WIDTH => CL_DEVICE_IMAGE2D_MAX_WIDTH,
        UR_DEVICE_INFO_IMAGE2D_MAX_HEIGHT => CL_DEVICE_IMAGE2D_MAX_HEIGHT,
        UR_DEVICE_INFO_IMAGE3D_MAX_WIDTH => CL_DEVICE_IMAGE3D_MAX_WIDTH,
        UR_DEVICE_INFO_IMAGE3D_MAX_HEIGHT => CL_DEVICE_IMAGE3D_MAX_HEIGHT,
        UR_DEVICE_INFO_IMAGE3D_MAX_DEPTH => CL_DEVICE_IMAGE3D_MAX_DEPTH,
        UR_DEVICE_INFO_IMAGE_MAX_BUFFER_SIZE => CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
        UR_DEVICE_INFO_IMAGE_MAX_ARRAY_SIZE => CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
        UR_DEVICE_INFO_MAX_SAMPLERS => CL_DEVICE_MAX_SAMPLERS,
        UR_DEVICE_INFO_MAX_PARAMETER_SIZE => CL_DEVICE_MAX_PARAMETER_SIZE,
        UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN => CL_DEVICE_MEM_BASE_ADDR_ALIGN,
        UR_DEVICE_INFO_GLOBAL_MEM_CACHE_TYPE => CL_DEVICE_GLOBAL_MEM_CACHE_TYPE,
        UR_DEVICE_INFO_GLOBAL_MEM_CACHELINE_SIZE => CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE,
        UR_DEVICE_INFO_GLOBAL_MEM_CACHE_SIZE => CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
        UR_DEVICE_INFO_GLOBAL_MEM_SIZE => CL_DEVICE_GLOBAL_MEM_SIZE,
        UR_DEVICE_INFO_MAX_CONSTANT_BUFFER_SIZE => CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
        UR_DEVICE_INFO_MAX_CONSTANT_ARGS => CL_DEVICE_MAX_CONSTANT_ARGS,
        UR_DEVICE_INFO_LOCAL_MEM_TYPE => CL_DEVICE_LOCAL_MEM_TYPE,
        UR_DEVICE_INFO_LOCAL_MEM_SIZE => CL_DEVICE_LOCAL_MEM_SIZE,
        UR_DEVICE_INFO_ERROR_CORRECTION_SUPPORT => CL_DEVICE_ERROR_CORRECTION_SUPPORT,
        UR_DEVICE_INFO_HOST_UNIFIED_MEMORY => CL_DEVICE_HOST_UNIFIED_MEMORY,
        UR_DEVICE_INFO_PROFILING_TIMER_RESOLUTION => CL_DEVICE_PROFILING_TIMER_RESOLUTION,
        UR_DEVICE_INFO_ENDIAN_LITTLE => CL_DEVICE_ENDIAN_LITTLE,
        UR_DEVICE_INFO_AVAILABLE => CL_DEVICE_AVAILABLE,
        UR_DEVICE_INFO_COMPILER_AVAILABLE => CL_DEVICE_COMPILER_AVAILABLE,
        UR_DEVICE_INFO_LINKER_AVAILABLE => CL_DEVICE_LINKER_AVAILABLE,
        UR_DEVICE_INFO_EXECUTION_CAPABILITIES => CL_DEVICE_EXECUTION_CAPABILITIES,
        UR_DEVICE_INFO_BUILT_IN_KERNELS => CL_DEVICE_BUILT_IN_KERNELS,
        UR_DEVICE_INFO_IL_VERSION => CL_DEVICE_IL_VERSION,
        UR_DEVICE_INFO_NAME => CL_DEVICE_NAME,
        UR_DEVICE_INFO_VENDOR => CL_DEVICE_VENDOR,
        UR_DEVICE_INFO_PROFILE => CL_DEVICE_PROFILE,
        UR_DEVICE_INFO_VERSION => CL_DEVICE_VERSION,
        UR_DEVICE_INFO_EXTENSIONS => CL_DEVICE_EXTENSIONS,
        UR_DEVICE_INFO_PRINTF_BUFFER_SIZE => CL_DEVICE_PRINTF_BUFFER_SIZE,
        UR_DEVICE_INFO_PREFERRED_INTEROP_USER_SYNC => CL_DEVICE_PREFERRED_INTEROP_USER_SYNC,
        UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES => CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
        UR_DEVICE_INFO_PARTITION_AFFINITY_DOMAIN => CL_DEVICE_PARTITION_AFFINITY_DOMAIN,
        UR_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        }
        UR_DEVICE_INFO_DRIVER_VERSION => CL_DRIVER_VERSION,
        _ => return None,
    })
}

/// The queries of extensions whose answer is ours as it stands, the preferred one first.
const EXTENSION_QUERIES: &[(ur_device_info_t, &str, cl_device_info)] = &[
    (
        UR_DEVICE_INFO_DEVICE_ID,
        INTEL_ATTRIBUTES,
        CL_DEVICE_ID_INTEL,
    ),
    (
        UR_DEVICE_INFO_IP_VERSION,
        INTEL_ATTRIBUTES,
        CL_DEVICE_IP_VERSION_INTEL,
    ),
    (
        UR_DEVICE_INFO_GPU_EU_SLICES,
        INTEL_ATTRIBUTES,
        CL_DEVICE_NUM_SLICES_INTEL,
    ),
    (
        UR_DEVICE_INFO_GPU_SUBSLICES_PER_SLICE,
        INTEL_ATTRIBUTES,
        CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL,
    ),
    (
        UR_DEVICE_INFO_GPU_EU_COUNT_PER_SUBSLICE,
        INTEL_ATTRIBUTES,
        CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL,
    ),
    (
        UR_DEVICE_INFO_GPU_HW_THREADS_PER_EU,
        INTEL_ATTRIBUTES,
        CL_DEVICE_NUM_THREADS_PER_EU_INTEL,
    ),
    (
        UR_DEVICE_INFO_UUID,
        "cl_khr_device_uuid",
        CL_DEVICE_UUID_KHR,
    ),
    (
        UR_DEVICE_INFO_MAX_REGISTERS_PER_WORK_GROUP,
        "cl_nv_device_attribute_query",
        CL_DEVICE_REGISTERS_PER_BLOCK_NV,
    ),
];

impl Device {
    pub(super) fn answer(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_DEVICE_INFO_IL_VERSION if self.translates() => return reply.text(spirv::VERSIONS),
            UR_DEVICE_INFO_EXTENSIONS if self.translates() => {
                // libsycl links its own device libraries unless the driver claims them.
                let kept = self.extension_names.split_whitespace().filter(|name| {
                    !name.starts_with("cl_intel_devicelib") && !spirv::EXTENSIONS.contains(name)
                });
                return reply.text(Vec::from_iter(kept.chain([spirv::EXTENSIONS])).join(" "));
            }
            _ => {}
        }
        let of_extension = EXTENSION_QUERIES
            .iter()
            .find(|row| row.0 == query && self.has(row.1))
            .map(|row| row.2);
        if let Some(name) = core_query(query).or(of_extension) {
            return self.ask(name).forward(reply);
        }
        let bits = |name, table| from_bits(self.number(name), table);
        let is_gpu = || self.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0;
        let has_luid =
            || self.has("cl_khr_device_uuid") && self.number(CL_DEVICE_LUID_VALID_KHR) != 0;
        match query {
            UR_DEVICE_INFO_TYPE => reply.value(
                match self.number(CL_DEVICE_TYPE) & !CL_DEVICE_TYPE_DEFAULT {
                    CL_DEVICE_TYPE_CPU => UR_DEVICE_TYPE_CPU,
                    CL_DEVICE_TYPE_GPU => UR_DEVICE_TYPE_GPU,
                    CL_DEVICE_TYPE_ACCELERATOR => UR_DEVICE_TYPE_FPGA,
                    _ => UR_DEVICE_TYPE_CUSTOM,
                },
            ),
            UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION => {
                reply.text(format!("{}.{}", self.version.0, self.version.1))
            }
            UR_DEVICE_INFO_SINGLE_FP_CONFIG => {
                reply.number(bits(CL_DEVICE_SINGLE_FP_CONFIG, FP_BITS))
            }
            UR_DEVICE_INFO_DOUBLE_FP_CONFIG => {
                reply.number(bits(CL_DEVICE_DOUBLE_FP_CONFIG, FP_BITS))
            }
            UR_DEVICE_INFO_HALF_FP_CONFIG if self.has("cl_khr_fp16") => {
                reply.number(bits(CL_DEVICE_HALF_FP_CONFIG, FP_BITS))
            }
            UR_DEVICE_INFO_QUEUE_PROPERTIES => {
                reply.number(bits(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, QUEUE_BITS))
            }
            UR_DEVICE_INFO_QUEUE_ON_DEVICE_PROPERTIES => {
                reply.number(bits(CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, QUEUE_BITS))
            }

            UR_DEVICE_INFO_ATOMIC_64 => reply.number(
                self.has("cl_khr_int64_base_atomics") && self.has("cl_khr_int64_extended_atomics"),
            ),
            UR_DEVICE_INFO_ATOMIC_MEMORY_ORDER_CAPABILITIES => {
                reply.number(from_bits(self.atomics(false), ORDER_BITS))
            }
            UR_DEVICE_INFO_ATOMIC_MEMORY_SCOPE_CAPABILITIES => {
                reply.number(from_bits(self.atomics(false), SCOPE_BITS))
            }
            UR_DEVICE_INFO_ATOMIC_FENCE_ORDER_CAPABILITIES => {
                reply.number(from_bits(self.atomics(true), ORDER_BITS))
            }
            UR_DEVICE_INFO_ATOMIC_FENCE_SCOPE_CAPABILITIES => {
                reply.number(from_bits(self.atomics(true), SCOPE_BITS))
            }

            UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS => {
                reply.number(self.number(CL_DEVICE_MAX_NUM_SUB_GROUPS))
            }
            UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL => reply.list(&self.sub_group_sizes()?),
            UR_DEVICE_INFO_SUPPORTED_PARTITIONS => {
                let ways = self
                    .ask(CL_DEVICE_PARTITION_PROPERTIES)
                    .list::<isize>()?
                    .into_iter();
                let ways = ways
                    .map(|way| ur_device_partition_t(way as u32))
                    .filter(|way| way.name().is_some());
                reply.list(&ways.collect::<Vec<_>>())
            }
            UR_DEVICE_INFO_PARTITION_TYPE => reply.list(&self.partition_type()?),

            UR_DEVICE_INFO_USM_HOST_SUPPORT
            | UR_DEVICE_INFO_USM_DEVICE_SUPPORT
            | UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT
            | UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT
            | UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT => {
                reply.value(self.usm_model().access(self, query))
            }

            UR_DEVICE_INFO_LUID if has_luid() => self.ask(CL_DEVICE_LUID_KHR).forward(reply),
            UR_DEVICE_INFO_NODE_MASK if has_luid() => {
                self.ask(CL_DEVICE_NODE_MASK_KHR).forward(reply)
            }
            UR_DEVICE_INFO_PCI_ADDRESS if self.has("cl_khr_pci_bus_info") => {
                let [domain, bus, device, function] =
                    self.ask(CL_DEVICE_PCI_BUS_INFO_KHR).value::<[u32; 4]>()?;
                reply.text(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
            }
            UR_DEVICE_INFO_GPU_EU_COUNT if self.has(INTEL_ATTRIBUTES) && is_gpu() => {
                self.ask(CL_DEVICE_MAX_COMPUTE_UNITS).forward(reply)
            }
            UR_DEVICE_INFO_IMAGE_SRGB => reply.number(self.reads_srgb_images()?),
            UR_DEVICE_INFO_ESIMD_SUPPORT => reply.number(self.has(INTEL_ATTRIBUTES) && is_gpu()),
            UR_DEVICE_INFO_IS_INTEGRATED_GPU => {
                reply.number(is_gpu() && self.number(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0)
            }
            UR_DEVICE_INFO_2D_BLOCK_ARRAY_CAPABILITIES_EXP => reply.value(
                ur_exp_device_2d_block_array_capability_flags_t::ALL
                    .when(self.has("cl_intel_subgroup_2d_block_io")),
            ),
            UR_DEVICE_INFO_BFLOAT16_CONVERSIONS_NATIVE => {
                reply.number(self.has("cl_intel_bfloat16_conversions"))
            }
            UR_DEVICE_INFO_USE_NATIVE_ASSERT => {
                reply.number(self.translates() || self.has("cl_intel_devicelib_assert"))
            }
            UR_DEVICE_INFO_MEM_CHANNEL_SUPPORT => {
                reply.number(self.has("cl_intel_mem_channel_property"))
            }
            UR_DEVICE_INFO_HOST_PIPE_READ_WRITE_SUPPORT => {
                reply.number(self.has("cl_intel_program_scope_host_pipe"))
            }
            UR_DEVICE_INFO_GLOBAL_VARIABLE_SUPPORT => reply.number(
                self.translates() || self.extensions.clEnqueueReadGlobalVariableINTEL.is_some(),
            ),
            UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS => {
                reply.number(self.translates() || self.version >= (2, 2) && self.takes_spirv())
            }
            UR_DEVICE_INFO_CLOCK_DEVICE_SUPPORT_EXP => reply.number(self.has_clock(0)),
            UR_DEVICE_INFO_CLOCK_WORK_GROUP_SUPPORT_EXP => reply.number(self.has_clock(1)),
            UR_DEVICE_INFO_CLOCK_SUB_GROUP_SUPPORT_EXP => reply.number(self.has_clock(2)),
            // Told yes, libsycl runs interop host tasks as native commands, and the loader that is built into
            // 2026.2 turns their exceptions into a bare error. It queues real native commands either way.
            UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP => {
                reply.number(!ur_adapter_sdk::serves_libsycl())
            }
            UR_DEVICE_INFO_BUILD_ON_SUBDEVICE | UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP => {
                reply.number(true)
            }
            _ => Ok(()),
        }
    }

    /// Before OpenCL 3.0 there is no query, and each version demands a fixed set.
    fn atomics(&self, of_fences: bool) -> u64 {
        let least = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
        least
            | match (self.version.0, of_fences) {
                (1, false) => 0,
                (1, true) => CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
                (2, _) => u64::MAX,
                (_, false) => self.number(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES),
                (_, true) => self.number(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES),
            }
    }

    fn has_clock(&self, scope_bit: u32) -> bool {
        self.has("cl_khr_kernel_clock")
            && self.number(CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR) >> scope_bit & 1 != 0
    }

    fn sub_group_sizes(&self) -> Result<Vec<u32>> {
        Ok(if self.has("cl_intel_required_subgroup_size") {
            self.ask(CL_DEVICE_SUB_GROUP_SIZES_INTEL)
                .list::<usize>()?
                .into_iter()
                .map(|size| size as u32)
                .collect()
        } else {
            vec![1]
        })
    }

    fn partition_type(&self) -> Result<Vec<ur_device_partition_property_t>> {
        let words = self.ask(CL_DEVICE_PARTITION_TYPE).list::<isize>()?;
        let Some((&way, values)) = words.split_first() else {
            return Ok(Vec::new());
        };
        let property = |&value: &isize| ur_device_partition_property_t {
            r#type: ur_device_partition_t(way as u32),
            value: ur_device_partition_value_t {
                count: value as u32,
            },
        };
        Ok(values
            .iter()
            .take_while(|&&value| value != 0)
            .map(property)
            .collect())
    }
}
