//! Device queries.
//!
//! Most are forwarded to the driver by [`super::tables`]. The rest are worked out here, from other
//! queries and from the extensions. A vendor's query only goes to a driver that names the vendor's
//! extension, and a query that is left unanswered gets the SDK's default.

use super::Device;
use super::tables::{self, FP_CAPABILITIES, INTEL_ATTRIBUTES, MEMORY_ORDERS, MEMORY_SCOPES};
use crate::driver::convert::{FlagTable, QUEUE_FLAGS};
use crate::driver::{Context, UsmApi};
use crate::query::forward;
use crate::usm::SupportQuery;
use opencl_sys::*;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv;

/// What every version of OpenCL demands of both atomics and fences.
const LEAST_ATOMICS: cl_bitfield =
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;

impl Device {
    pub(super) fn answer(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        if query == UR_DEVICE_INFO_IL_VERSION && self.translates() {
            return reply.text(spirv::VERSIONS);
        }
        if query == UR_DEVICE_INFO_EXTENSIONS && self.translates() {
            return reply.text(self.extensions_when_translating());
        }
        if let Some(name) = self.forwarded_query(query) {
            return forward(self.handle.info(name), reply);
        }
        if let Some(support) = SupportQuery::of(query) {
            return reply.value(self.usm_access(&support));
        }
        if let Some(flags) = self.flags(query) {
            return reply.number(flags);
        }
        if let Some(is_supported) = self.supports(query) {
            return reply.number(is_supported);
        }
        match query {
            UR_DEVICE_INFO_TYPE => reply.value(self.device_type()),
            UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION => {
                reply.text(format!("{}.{}", self.version.major, self.version.minor))
            }
            UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS => {
                reply.number(self.number(CL_DEVICE_MAX_NUM_SUB_GROUPS))
            }
            UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL => reply.list(&self.sub_group_sizes()?),
            UR_DEVICE_INFO_SUPPORTED_PARTITIONS => reply.list(&self.supported_partitions()?),
            UR_DEVICE_INFO_PARTITION_TYPE => reply.list(&self.partition_type()?),
            UR_DEVICE_INFO_PCI_ADDRESS if self.has_extension("cl_khr_pci_bus_info") => {
                let address = self.handle.info(CL_DEVICE_PCI_BUS_INFO_KHR)?;
                let [domain, bus, device, function] = address.fields();
                reply.text(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
            }
            UR_DEVICE_INFO_IMAGE_SRGB => reply.number(self.reads_srgb_images()?),
            UR_DEVICE_INFO_2D_BLOCK_ARRAY_CAPABILITIES_EXP => {
                let all = ur_exp_device_2d_block_array_capability_flags_t::ALL;
                reply.value(all.when(self.has_extension("cl_intel_subgroup_2d_block_io")))
            }
            _ => Ok(()),
        }
    }

    /// The driver's query whose answer is ours as it stands, if this driver may be asked it.
    fn forwarded_query(&self, query: ur_device_info_t) -> Option<cl_device_info> {
        if let Some(found) = tables::extension_query(query) {
            return self.has_extension(found.extension).then_some(found.name);
        }
        match query {
            UR_DEVICE_INFO_LUID if self.has_luid() => Some(CL_DEVICE_LUID_KHR),
            UR_DEVICE_INFO_NODE_MASK if self.has_luid() => Some(CL_DEVICE_NODE_MASK_KHR),
            UR_DEVICE_INFO_GPU_EU_COUNT if self.is_intel_gpu() => Some(CL_DEVICE_MAX_COMPUTE_UNITS),
            _ => tables::core_query(query),
        }
    }

    /// The answer to a query whose flags are OpenCL's under other numbers.
    fn flags(&self, query: ur_device_info_t) -> Option<u32> {
        let convert = |table: FlagTable, name| table.to_ours(self.number(name));
        Some(match query {
            UR_DEVICE_INFO_SINGLE_FP_CONFIG => convert(FP_CAPABILITIES, CL_DEVICE_SINGLE_FP_CONFIG),
            UR_DEVICE_INFO_DOUBLE_FP_CONFIG => convert(FP_CAPABILITIES, CL_DEVICE_DOUBLE_FP_CONFIG),
            UR_DEVICE_INFO_HALF_FP_CONFIG if self.has_extension("cl_khr_fp16") => {
                convert(FP_CAPABILITIES, CL_DEVICE_HALF_FP_CONFIG)
            }
            UR_DEVICE_INFO_QUEUE_PROPERTIES => {
                convert(QUEUE_FLAGS, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)
            }
            UR_DEVICE_INFO_QUEUE_ON_DEVICE_PROPERTIES => {
                convert(QUEUE_FLAGS, CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES)
            }
            UR_DEVICE_INFO_ATOMIC_MEMORY_ORDER_CAPABILITIES => {
                MEMORY_ORDERS.to_ours(self.atomic_capabilities())
            }
            UR_DEVICE_INFO_ATOMIC_MEMORY_SCOPE_CAPABILITIES => {
                MEMORY_SCOPES.to_ours(self.atomic_capabilities())
            }
            UR_DEVICE_INFO_ATOMIC_FENCE_ORDER_CAPABILITIES => {
                MEMORY_ORDERS.to_ours(self.fence_capabilities())
            }
            UR_DEVICE_INFO_ATOMIC_FENCE_SCOPE_CAPABILITIES => {
                MEMORY_SCOPES.to_ours(self.fence_capabilities())
            }
            _ => return None,
        })
    }

    /// The answer to a query of yes or no that OpenCL does not have.
    fn supports(&self, query: ur_device_info_t) -> Option<bool> {
        Some(match query {
            UR_DEVICE_INFO_ATOMIC_64 => {
                self.has_extension("cl_khr_int64_base_atomics")
                    && self.has_extension("cl_khr_int64_extended_atomics")
            }
            UR_DEVICE_INFO_ESIMD_SUPPORT => self.is_intel_gpu(),
            UR_DEVICE_INFO_IS_INTEGRATED_GPU => {
                self.is_gpu() && self.number(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0
            }
            UR_DEVICE_INFO_BFLOAT16_CONVERSIONS_NATIVE => {
                self.has_extension("cl_intel_bfloat16_conversions")
            }
            UR_DEVICE_INFO_USE_NATIVE_ASSERT => {
                self.translates() || self.has_extension("cl_intel_devicelib_assert")
            }
            UR_DEVICE_INFO_MEM_CHANNEL_SUPPORT => {
                self.has_extension("cl_intel_mem_channel_property")
            }
            UR_DEVICE_INFO_HOST_PIPE_READ_WRITE_SUPPORT => {
                self.has_extension("cl_intel_program_scope_host_pipe")
            }
            UR_DEVICE_INFO_GLOBAL_VARIABLE_SUPPORT => {
                self.translates() || self.platform.has_global_variables()
            }
            UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS => {
                self.translates() || (self.is_at_least(2, 2) && self.takes_spirv())
            }
            UR_DEVICE_INFO_CLOCK_DEVICE_SUPPORT_EXP => {
                self.has_kernel_clock(CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR)
            }
            UR_DEVICE_INFO_CLOCK_WORK_GROUP_SUPPORT_EXP => {
                self.has_kernel_clock(CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR)
            }
            UR_DEVICE_INFO_CLOCK_SUB_GROUP_SUPPORT_EXP => {
                self.has_kernel_clock(CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR)
            }
            // Told yes, libsycl runs interop host tasks as native commands, and the loader that is
            // built into 2026.2 turns their exceptions into a bare error. It queues real native
            // commands either way.
            UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP => !ur_adapter_sdk::serves_libsycl(),
            UR_DEVICE_INFO_BUILD_ON_SUBDEVICE
            | UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP
            | UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP => true,
            _ => return None,
        })
    }

    /// libsycl links its own device libraries unless the driver claims them, and a translation
    /// cannot reach the driver's. So those claims give way to the translator's own.
    fn extensions_when_translating(&self) -> String {
        let mut names: Vec<_> = self.extensions.split_whitespace().collect();
        names.retain(|name| {
            !name.starts_with("cl_intel_devicelib") && !spirv::EXTENSIONS.contains(name)
        });
        names.extend([spirv::EXTENSIONS, spirv::TRANSLATED_EXTENSION]);
        if self.has_generic_address_space() {
            names.push(spirv::GENERIC_SPACE_EXTENSION);
        }
        names.join(" ")
    }

    fn device_type(&self) -> ur_device_type_t {
        match self.number(CL_DEVICE_TYPE) & !CL_DEVICE_TYPE_DEFAULT {
            CL_DEVICE_TYPE_CPU => UR_DEVICE_TYPE_CPU,
            CL_DEVICE_TYPE_GPU => UR_DEVICE_TYPE_GPU,
            CL_DEVICE_TYPE_ACCELERATOR => UR_DEVICE_TYPE_FPGA,
            _ => UR_DEVICE_TYPE_CUSTOM,
        }
    }

    fn is_gpu(&self) -> bool {
        self.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0
    }

    fn is_intel_gpu(&self) -> bool {
        self.has_extension(INTEL_ATTRIBUTES) && self.is_gpu()
    }

    fn has_luid(&self) -> bool {
        self.has_extension("cl_khr_device_uuid") && self.number(CL_DEVICE_LUID_VALID_KHR) != 0
    }

    fn has_kernel_clock(&self, scope: cl_bitfield) -> bool {
        self.has_extension("cl_khr_kernel_clock")
            && self.number(CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR) & scope != 0
    }

    fn usm_access(&self, support: &SupportQuery) -> ur_device_usm_access_capability_flags_t {
        match self.usm_api() {
            UsmApi::Intel => {
                ur_device_usm_access_capability_flags_t(self.number(support.intel_query) as u32)
            }
            UsmApi::Svm { capabilities } => support.access_through_svm(capabilities),
            UsmApi::Absent => ur_device_usm_access_capability_flags_t::NONE,
        }
    }

    /// Before OpenCL 3.0 there is no query, and each version demands a fixed set.
    fn atomic_capabilities(&self) -> cl_bitfield {
        match self.version.major {
            1 => LEAST_ATOMICS,
            2 => cl_bitfield::MAX,
            _ => LEAST_ATOMICS | self.number(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES),
        }
    }

    /// Before OpenCL 3.0 there is no query, and each version demands a fixed set.
    fn fence_capabilities(&self) -> cl_bitfield {
        match self.version.major {
            1 => LEAST_ATOMICS | CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
            2 => cl_bitfield::MAX,
            _ => LEAST_ATOMICS | self.number(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES),
        }
    }

    fn sub_group_sizes(&self) -> Result<Vec<u32>> {
        if !self.has_extension("cl_intel_required_subgroup_size") {
            return Ok(vec![1]);
        }
        let sizes = self.handle.info(CL_DEVICE_SUB_GROUP_SIZES_INTEL)?.words();
        Ok(sizes.into_iter().map(|size| size as u32).collect())
    }

    /// The ways to partition have the same numbers in both APIs. Those that ours lacks are left
    /// out.
    fn supported_partitions(&self) -> Result<Vec<ur_device_partition_t>> {
        let words = self.handle.info(CL_DEVICE_PARTITION_PROPERTIES)?.words();
        let ways = words
            .into_iter()
            .map(|way| ur_device_partition_t(way as u32));
        Ok(ways.filter(|way| way.name().is_some()).collect())
    }

    /// OpenCL lists the way once, then its values up to a 0. Our API repeats it for each value.
    fn partition_type(&self) -> Result<Vec<ur_device_partition_property_t>> {
        let words = self.handle.info(CL_DEVICE_PARTITION_TYPE)?.words();
        let Some((&way, values)) = words.split_first() else {
            return Ok(Vec::new());
        };
        let mut properties = Vec::new();
        for &value in values.iter().take_while(|&&value| value != 0) {
            properties.push(ur_device_partition_property_t {
                r#type: ur_device_partition_t(way as u32),
                value: ur_device_partition_value_t {
                    count: value as u32,
                },
            });
        }
        Ok(properties)
    }

    /// Only a context tells its image formats, so this makes one.
    fn reads_srgb_images(&self) -> Result<bool> {
        if !self.has_images() {
            return Ok(false);
        }
        let context = Context::create(&self.platform, &[&self.handle], UsmApi::Absent)?;
        Ok(context.readable_channel_orders()?.contains(&CL_sRGBA))
    }
}
