//! Device queries. Only the one for free memory needs a context.

use super::{VENDOR, attribute, nvml};
use crate::kernel::{Limits, PARAMETER_BYTES, WARP};
use crate::prelude::*;
use std::ffi::CString;
use sys::CUdevice_attribute::{self, *};
use ur_adapter_sdk::spirv;

type Access = ur_device_usm_access_capability_flags_t;

/// The attribute whose value is our answer as it stands.
fn plain(query: ur_device_info_t) -> Option<CUdevice_attribute> {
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
        _ => return None,
    })
}

fn text(fill: impl FnOnce(*mut u8, i32) -> Result) -> Result<CString> {
    let mut buffer = [0; 256];
    fill(buffer.as_mut_ptr(), 255)?;
    Ok(CStr::from_bytes_until_nul(&buffer)
        .unwrap_or_default()
        .into())
}

impl Device {
    pub(super) fn answer(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        let ask = |which| attribute(self.ordinal, which);
        if let Some(which) = plain(query) {
            return reply.number(ask(which)?);
        }
        let is = |which| ask(which).is_ok_and(|value| value != 0);
        let capability = (
            ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        let bus_id = || text(|to, room| cu!(cuDeviceGetPCIBusId(to, room, self.ordinal)));
        // What the host may do at the same time as the GPU.
        let alongside = |is_allowed| {
            UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS
                | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS
                | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS.when(is_allowed)
        };
        match query {
            UR_DEVICE_INFO_TYPE => reply.value(UR_DEVICE_TYPE_GPU),
            UR_DEVICE_INFO_VENDOR_ID => reply.number(0x10de),
            UR_DEVICE_INFO_VENDOR => reply.text(VENDOR),
            UR_DEVICE_INFO_NAME => reply
                .text(text(|to, room| cu!(cuDeviceGetName(to, room, self.ordinal)))?.as_bytes()),
            UR_DEVICE_INFO_PCI_ADDRESS => reply.text(bus_id()?.as_bytes()),
            UR_DEVICE_INFO_UUID => reply.value(get!(cuDeviceGetUuid_v2(self.ordinal))?),
            UR_DEVICE_INFO_DRIVER_VERSION => reply.text(&self.driver_version),
            // On an OpenCL platform, libsycl reads that API's version from these.
            UR_DEVICE_INFO_VERSION if self.is_for_spirv => {
                reply.text(format!("OpenCL 3.0 sm_{}{}", capability.0, capability.1))
            }
            UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION if self.is_for_spirv => reply.text("3.0"),
            // libsycl takes the architecture from this.
            UR_DEVICE_INFO_VERSION | UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION => {
                reply.text(format!("{}.{}", capability.0, capability.1))
            }
            UR_DEVICE_INFO_EXTENSIONS => {
                let all = [
                    ("cl_khr_fp64 cl_khr_subgroups", true),
                    ("cl_khr_fp16", capability >= (5, 3)),
                    (spirv::EXTENSIONS, self.is_for_spirv),
                ];
                reply.text(
                    Vec::from_iter(
                        all.into_iter()
                            .filter_map(|(names, has)| has.then_some(names)),
                    )
                    .join(" "),
                )
            }
            UR_DEVICE_INFO_IL_VERSION if crate::spirv::NVRTC.is_ok() => reply.text(spirv::VERSIONS),
            UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS => reply.number(self.is_for_spirv),
            UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP => reply.number(!self.is_for_spirv),

            UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES => reply.list(&Limits::of(self.ordinal)?.block),
            UR_DEVICE_INFO_MAX_WORK_GROUPS_3D => reply.list(&Limits::of(self.ordinal)?.grid),
            UR_DEVICE_INFO_MAX_WORK_GROUPS => {
                reply.number(Limits::of(self.ordinal)?.grid.iter().product::<usize>())
            }
            UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS => {
                reply.number(ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? / WARP)
            }
            UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL => reply.list(&[WARP as u32]),
            UR_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
                reply.number(capability >= (7, 0))
            }
            UR_DEVICE_INFO_MAX_PARAMETER_SIZE => reply.number(PARAMETER_BYTES),
            UR_DEVICE_INFO_MAX_CONSTANT_ARGS => {
                reply.number(PARAMETER_BYTES / size_of::<Address>())
            }
            UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES => reply.value(
                UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY
                    | UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE
                        .when(has!(cuLaunchKernelEx) && is(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH))
                    | UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION
                        .when(has!(cuLaunchKernelEx) && is(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)),
            ),

            UR_DEVICE_INFO_MAX_CLOCK_FREQUENCY => {
                reply.number(ask(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000)
            }
            UR_DEVICE_INFO_MEMORY_CLOCK_RATE => {
                reply.number(ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)? / 1000)
            }
            // Two transfers a cycle; the clock is in kHz and the width in bits.
            UR_DEVICE_INFO_MAX_MEMORY_BANDWIDTH => reply.number(
                ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?
                    * ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?
                    * 250,
            ),
            UR_DEVICE_INFO_GLOBAL_MEM_SIZE | UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE => {
                reply.number(get!(cuDeviceTotalMem_v2(self.ordinal))?)
            }
            UR_DEVICE_INFO_GLOBAL_MEM_FREE => {
                reply.number(self.primary()?.run(|| get!(cuMemGetInfo_v2(&mut 0)))?)
            }
            UR_DEVICE_INFO_GLOBAL_MEM_CACHE_TYPE => {
                reply.value(UR_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE)
            }
            UR_DEVICE_INFO_GLOBAL_MEM_CACHELINE_SIZE => reply.number(128),
            UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN => reply.number(crate::usm::DRIVER_ALIGNMENT * 8),
            UR_DEVICE_INFO_LOCAL_MEM_TYPE => reply.value(UR_DEVICE_LOCAL_MEM_TYPE_LOCAL),
            UR_DEVICE_INFO_PRINTF_BUFFER_SIZE => reply.number(1 << 20),
            UR_DEVICE_INFO_PROFILING_TIMER_RESOLUTION => reply.number(500),
            UR_DEVICE_INFO_QUEUE_PROPERTIES => reply.value(
                UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE | UR_QUEUE_FLAG_PROFILING_ENABLE,
            ),

            UR_DEVICE_INFO_USM_DEVICE_SUPPORT => reply.value(Access::ALL),
            UR_DEVICE_INFO_USM_HOST_SUPPORT
                if is(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED) =>
            {
                reply.value(Access::ALL)
            }
            UR_DEVICE_INFO_USM_HOST_SUPPORT => reply.value(alongside(true)),
            UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT | UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT
                if is(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) =>
            {
                reply.value(if is(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) {
                    Access::ALL
                } else {
                    alongside(false)
                })
            }
            UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT => {
                reply.value(alongside(true).when(is(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)))
            }

            UR_DEVICE_INFO_SINGLE_FP_CONFIG | UR_DEVICE_INFO_DOUBLE_FP_CONFIG => reply.number(
                ur_device_fp_capability_flags_t::ALL.0 & !UR_DEVICE_FP_CAPABILITY_FLAG_SOFT_FLOAT.0,
            ),
            UR_DEVICE_INFO_HALF_FP_CONFIG => reply.value(
                (UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST
                    | UR_DEVICE_FP_CAPABILITY_FLAG_INF_NAN
                    | UR_DEVICE_FP_CAPABILITY_FLAG_DENORM
                    | UR_DEVICE_FP_CAPABILITY_FLAG_FMA)
                    .when(capability >= (5, 3)),
            ),
            UR_DEVICE_INFO_BFLOAT16_CONVERSIONS_NATIVE => reply.number(capability >= (8, 0)),
            UR_DEVICE_INFO_ATOMIC_MEMORY_ORDER_CAPABILITIES
            | UR_DEVICE_INFO_ATOMIC_FENCE_ORDER_CAPABILITIES => reply.value(
                UR_MEMORY_ORDER_CAPABILITY_FLAG_RELAXED
                    | ur_memory_order_capability_flags_t::ALL.when(capability >= (7, 0)),
            ),
            UR_DEVICE_INFO_ATOMIC_MEMORY_SCOPE_CAPABILITIES
            | UR_DEVICE_INFO_ATOMIC_FENCE_SCOPE_CAPABILITIES => {
                let lacking = UR_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM.when(capability < (6, 0));
                reply.number(ur_memory_scope_capability_flags_t::ALL.0 & !lacking.0)
            }
            UR_DEVICE_INFO_ASYNC_BARRIER => reply.number(capability >= (8, 0)),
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
            | UR_DEVICE_INFO_USM_P2P_SUPPORT_EXP
            | UR_DEVICE_INFO_DEVICE_WAIT_SUPPORT_EXP => reply.number(true),

            UR_DEVICE_INFO_CURRENT_CLOCK_THROTTLE_REASONS
            | UR_DEVICE_INFO_FAN_SPEED
            | UR_DEVICE_INFO_MIN_POWER_LIMIT
            | UR_DEVICE_INFO_MAX_POWER_LIMIT => {
                nvml::answer(&bus_id()?, query).map_or(Ok(()), |number| reply.number(number))
            }
            _ => Ok(()),
        }
    }
}
