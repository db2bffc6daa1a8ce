//! Device queries.
//!
//! Only the one for free memory needs a context, so listing devices creates none. A query that is
//! not answered here gets the SDK's default.

use super::management;
use crate::driver::GpuAttribute::{self, *};
use crate::driver::{Gpu, LaunchAttributes, nvrtc};
use crate::limits::{
    ComputeCapability, Limits, MAX_PARAMETER_BYTES, SPIRV_SUB_GROUP_SIZES, WARP_SIZE,
};
use crate::{image, usm};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv;

pub const VENDOR: &str = "NVIDIA Corporation";
const NVIDIA_PCI_VENDOR: u32 = 0x10de;

type UsmAccess = ur_device_usm_access_capability_flags_t;

/// What a platform says of itself and of all its devices.
#[derive(Clone)]
pub struct Description {
    /// The newest CUDA that the driver supports, such as "CUDA 12.4".
    pub driver_version: String,
    /// libsycl gives SPIR-V only to a platform that reports OpenCL, so a second one with the same
    /// GPUs does that.
    pub is_for_spirv: bool,
}

/// The attribute whose value is our answer as it stands.
fn attribute_for(query: ur_device_info_t) -> Option<GpuAttribute> {
    Some(match query {
        UR_DEVICE_INFO_DEVICE_ID => CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        UR_DEVICE_INFO_MAX_COMPUTE_UNITS => CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE => CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        UR_DEVICE_INFO_MAX_REGISTERS_PER_WORK_GROUP => CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK,
        UR_DEVICE_INFO_GLOBAL_MEM_CACHE_SIZE => CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        UR_DEVICE_INFO_MAX_CONSTANT_BUFFER_SIZE => CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
        UR_DEVICE_INFO_LOCAL_MEM_SIZE => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        UR_DEVICE_INFO_MEMORY_BUS_WIDTH => CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        UR_DEVICE_INFO_ERROR_CORRECTION_SUPPORT => CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
        UR_DEVICE_INFO_HOST_UNIFIED_MEMORY | UR_DEVICE_INFO_IS_INTEGRATED_GPU => {
            CU_DEVICE_ATTRIBUTE_INTEGRATED
        }
        UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT => {
            CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED
        }
        UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP => {
            CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED
        }
        UR_DEVICE_INFO_IPC_EVENT_SUPPORT_EXP => CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED,
        UR_DEVICE_INFO_IPC_PHYSICAL_MEMORY_SUPPORT_EXP
        | UR_DEVICE_INFO_MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP => {
            CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED
        }
        _ => return None,
    })
}

pub fn answer(
    gpu: Gpu,
    description: &Description,
    free_memory: impl FnOnce() -> Result<usize>,
    query: ur_device_info_t,
    reply: &mut Reply,
) -> Result {
    if let Some(which) = attribute_for(query) {
        return reply.number(gpu.attribute(which)?);
    }
    let is_for_spirv = description.is_for_spirv;
    let capability = ComputeCapability::of(gpu)?;
    let ComputeCapability { major, minor } = capability;
    match query {
        UR_DEVICE_INFO_TYPE => reply.value(UR_DEVICE_TYPE_GPU),
        UR_DEVICE_INFO_VENDOR_ID => reply.number(NVIDIA_PCI_VENDOR),
        UR_DEVICE_INFO_VENDOR => reply.text(VENDOR),
        UR_DEVICE_INFO_NAME => reply.text(gpu.name()?.as_bytes()),
        UR_DEVICE_INFO_PCI_ADDRESS => reply.text(gpu.pci_bus_id()?.as_bytes()),
        UR_DEVICE_INFO_UUID => reply.value(gpu.uuid()?),
        UR_DEVICE_INFO_DRIVER_VERSION => reply.text(&description.driver_version),
        // On an OpenCL platform, libsycl reads that API's version from these.
        UR_DEVICE_INFO_VERSION if is_for_spirv => {
            reply.text(format!("OpenCL 3.0 sm_{major}{minor}"))
        }
        UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION if is_for_spirv => reply.text("3.0"),
        // libsycl takes the architecture from this.
        UR_DEVICE_INFO_VERSION | UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION => {
            reply.text(format!("{major}.{minor}"))
        }
        UR_DEVICE_INFO_EXTENSIONS => reply.text(extensions(description, capability)),
        UR_DEVICE_INFO_IL_VERSION if nvrtc::library_file().is_ok() => reply.text(spirv::VERSIONS),
        UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS => reply.number(is_for_spirv),
        UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP => reply.number(!is_for_spirv),
        // SYCL's compiler reads the device's clocks only in SPIR-V.
        UR_DEVICE_INFO_CLOCK_SUB_GROUP_SUPPORT_EXP
        | UR_DEVICE_INFO_CLOCK_WORK_GROUP_SUPPORT_EXP
        | UR_DEVICE_INFO_CLOCK_DEVICE_SUPPORT_EXP => reply.number(is_for_spirv),
        // In SPIR-V, SYCL's compiler turns every gather into zeroes.
        UR_DEVICE_INFO_BINDLESS_IMAGES_GATHER_SUPPORT_EXP if is_for_spirv => {
            reply.number(!ur_adapter_sdk::serves_libsycl())
        }

        UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES => reply.list(&Limits::of(gpu)?.block),
        UR_DEVICE_INFO_MAX_WORK_GROUPS_3D => reply.list(&Limits::of(gpu)?.grid),
        UR_DEVICE_INFO_MAX_WORK_GROUPS => {
            reply.number(Limits::of(gpu)?.grid.iter().product::<usize>())
        }
        UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS => {
            let smallest = sub_group_sizes(description)[0] as usize;
            reply.number(gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? / smallest)
        }
        UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL => reply.list(sub_group_sizes(description)),
        UR_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            reply.number(capability.is_at_least(7, 0))
        }
        UR_DEVICE_INFO_MAX_PARAMETER_SIZE => reply.number(MAX_PARAMETER_BYTES),
        UR_DEVICE_INFO_MAX_CONSTANT_ARGS => {
            reply.number(MAX_PARAMETER_BYTES / size_of::<Address>())
        }
        UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES => reply.value(launch_capabilities(gpu)),

        // The driver gives clocks in kHz, and the API wants MHz.
        UR_DEVICE_INFO_MAX_CLOCK_FREQUENCY => {
            reply.number(gpu.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000)
        }
        UR_DEVICE_INFO_MEMORY_CLOCK_RATE => {
            reply.number(gpu.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)? / 1000)
        }
        UR_DEVICE_INFO_MAX_MEMORY_BANDWIDTH => reply.number(bytes_per_second(gpu)?),
        UR_DEVICE_INFO_GLOBAL_MEM_SIZE | UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE => {
            reply.number(gpu.total_memory()?)
        }
        UR_DEVICE_INFO_GLOBAL_MEM_FREE => reply.number(free_memory()?),
        UR_DEVICE_INFO_GLOBAL_MEM_CACHE_TYPE => {
            reply.value(UR_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE)
        }
        UR_DEVICE_INFO_GLOBAL_MEM_CACHELINE_SIZE => reply.number(128),
        // The API wants this one in bits.
        UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN => reply.number(usm::DRIVER_ALIGNMENT * 8),
        UR_DEVICE_INFO_LOCAL_MEM_TYPE => reply.value(UR_DEVICE_LOCAL_MEM_TYPE_LOCAL),
        UR_DEVICE_INFO_PRINTF_BUFFER_SIZE => reply.number(1 << 20),
        UR_DEVICE_INFO_PROFILING_TIMER_RESOLUTION => reply.number(500),
        UR_DEVICE_INFO_QUEUE_PROPERTIES => reply
            .value(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE | UR_QUEUE_FLAG_PROFILING_ENABLE),

        UR_DEVICE_INFO_USM_DEVICE_SUPPORT => reply.value(UsmAccess::ALL),
        UR_DEVICE_INFO_USM_HOST_SUPPORT => reply.value(host_usm_access(gpu)),
        UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT | UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT
            if has(gpu, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) =>
        {
            reply.value(shared_usm_access(gpu))
        }
        UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT => {
            let is_reachable = has(gpu, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
            reply.value(concurrent_access().when(is_reachable))
        }

        UR_DEVICE_INFO_SINGLE_FP_CONFIG | UR_DEVICE_INFO_DOUBLE_FP_CONFIG => reply.number(
            ur_device_fp_capability_flags_t::ALL.0 & !UR_DEVICE_FP_CAPABILITY_FLAG_SOFT_FLOAT.0,
        ),
        UR_DEVICE_INFO_HALF_FP_CONFIG => reply.value(
            (UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST
                | UR_DEVICE_FP_CAPABILITY_FLAG_INF_NAN
                | UR_DEVICE_FP_CAPABILITY_FLAG_DENORM
                | UR_DEVICE_FP_CAPABILITY_FLAG_FMA)
                .when(capability.is_at_least(5, 3)),
        ),
        UR_DEVICE_INFO_BFLOAT16_CONVERSIONS_NATIVE => reply.number(capability.is_at_least(8, 0)),
        UR_DEVICE_INFO_ATOMIC_MEMORY_ORDER_CAPABILITIES
        | UR_DEVICE_INFO_ATOMIC_FENCE_ORDER_CAPABILITIES => reply.value(
            UR_MEMORY_ORDER_CAPABILITY_FLAG_RELAXED
                | ur_memory_order_capability_flags_t::ALL.when(capability.is_at_least(7, 0)),
        ),
        UR_DEVICE_INFO_ATOMIC_MEMORY_SCOPE_CAPABILITIES
        | UR_DEVICE_INFO_ATOMIC_FENCE_SCOPE_CAPABILITIES => {
            let lacking =
                UR_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM.when(!capability.is_at_least(6, 0));
            reply.number(ur_memory_scope_capability_flags_t::ALL.0 & !lacking.0)
        }
        UR_DEVICE_INFO_ASYNC_BARRIER => reply.number(capability.is_at_least(8, 0)),
        UR_DEVICE_INFO_ATOMIC_64
        | UR_DEVICE_INFO_COMPILER_AVAILABLE
        | UR_DEVICE_INFO_LINKER_AVAILABLE
        | UR_DEVICE_INFO_USE_NATIVE_ASSERT
        | UR_DEVICE_INFO_GLOBAL_VARIABLE_SUPPORT
        | UR_DEVICE_INFO_PREFERRED_INTEROP_USER_SYNC
        | UR_DEVICE_INFO_COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP
        | UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP
        | UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP
        | UR_DEVICE_INFO_IPC_MEMORY_SUPPORT_EXP
        | UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP
        | UR_DEVICE_INFO_EXTERNAL_SEMAPHORE_IMPORT_SUPPORT_EXP
        | UR_DEVICE_INFO_USM_P2P_SUPPORT_EXP
        | UR_DEVICE_INFO_DEVICE_WAIT_SUPPORT_EXP => reply.number(true),

        UR_DEVICE_INFO_CURRENT_CLOCK_THROTTLE_REASONS
        | UR_DEVICE_INFO_FAN_SPEED
        | UR_DEVICE_INFO_MIN_POWER_LIMIT
        | UR_DEVICE_INFO_MAX_POWER_LIMIT => management::answer(gpu, query, reply),
        _ => image::limits::answer(gpu, query, reply),
    }
}

/// A driver that is too old to know an attribute does not have the feature.
fn has(gpu: Gpu, feature: GpuAttribute) -> bool {
    gpu.attribute(feature).is_ok_and(|value| value != 0)
}

/// The sizes rise. NVIDIA's binaries, which the first platform is given, have only whole warps.
fn sub_group_sizes(description: &Description) -> &'static [u32] {
    if description.is_for_spirv {
        &SPIRV_SUB_GROUP_SIZES
    } else {
        &[WARP_SIZE as u32]
    }
}

fn extensions(description: &Description, capability: ComputeCapability) -> String {
    let mut names = vec!["cl_khr_fp64", "cl_khr_subgroups", routine::EXTENSION];
    if capability.is_at_least(5, 3) {
        names.push("cl_khr_fp16");
    }
    if description.is_for_spirv {
        names.push(spirv::EXTENSIONS);
    }
    names.join(" ")
}

fn launch_capabilities(gpu: Gpu) -> ur_kernel_launch_properties_flags_t {
    let can_launch = |feature| LaunchAttributes::are_available() && has(gpu, feature);
    let has_cooperative = can_launch(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
    let has_clusters = can_launch(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH);
    UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY
        | UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE.when(has_cooperative)
        | UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION.when(has_clusters)
}

/// The memory's peak bandwidth, at two transfers a cycle.
fn bytes_per_second(gpu: Gpu) -> Result<usize> {
    let cycles_per_second = 1000 * gpu.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?;
    let bus_bits = gpu.attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?;
    Ok(2 * cycles_per_second * bus_bits / 8)
}

/// The GPU can use the memory, with atomics too, while the host leaves it alone.
fn exclusive_access() -> UsmAccess {
    UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS
}

/// The host can use the memory at the same time, but the atomics of the two do not see each other.
fn concurrent_access() -> UsmAccess {
    exclusive_access() | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS
}

fn host_usm_access(gpu: Gpu) -> UsmAccess {
    if has(gpu, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED) {
        UsmAccess::ALL
    } else {
        concurrent_access()
    }
}

fn shared_usm_access(gpu: Gpu) -> UsmAccess {
    if has(gpu, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) {
        UsmAccess::ALL
    } else {
        exclusive_access()
    }
}
