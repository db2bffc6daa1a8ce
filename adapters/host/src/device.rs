//! The one platform and its one device, which is the host's threads.
//!
//! The device answers only what is particular to it. The SDK has defaults for the other queries.

use crate::Host;
use crate::context::Context;
use crate::driver::LOCAL_BYTES;
use backend::Clocks;
use std::ffi::CStr;
use std::sync::LazyLock;
use ur_adapter_sdk::prelude::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const VENDOR: &str = "Unified Runtime in Rust";

/// How many threads a launch is shared among.
pub static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

pub struct Platform;

impl backend::Native for Platform {}

impl backend::Platform<Host> for Platform {
    fn info(&self, query: ur_platform_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_PLATFORM_INFO_NAME => reply.text("Host"),
            UR_PLATFORM_INFO_VENDOR_NAME => reply.text(VENDOR),
            UR_PLATFORM_INFO_VERSION => reply.text(VERSION),
            _ => Ok(()),
        }
    }

    fn devices(&self) -> Result<Vec<Device>> {
        Ok(vec![Device])
    }

    fn create_context(&self, _: &[&Device]) -> Result<Context> {
        Ok(Context)
    }

    fn survives_fork(&self) -> bool {
        true
    }
}

pub struct Device;

impl backend::Native for Device {}

impl backend::Device<Host> for Device {
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_DEVICE_INFO_TYPE => reply.value(UR_DEVICE_TYPE_CPU),
            UR_DEVICE_INFO_NAME => reply.text("Host threads"),
            UR_DEVICE_INFO_VENDOR => reply.text(VENDOR),
            UR_DEVICE_INFO_VERSION
            | UR_DEVICE_INFO_DRIVER_VERSION
            | UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION => reply.text(VERSION),
            UR_DEVICE_INFO_VENDOR_ID => reply.number(0),
            UR_DEVICE_INFO_MAX_COMPUTE_UNITS => reply.number(*THREADS),
            UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE | UR_DEVICE_INFO_PROFILING_TIMER_RESOLUTION => {
                reply.number(1)
            }
            UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES => reply.list(&[1usize; 3]),
            UR_DEVICE_INFO_GLOBAL_MEM_SIZE | UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE => {
                match memory_bytes() {
                    Some(bytes) => reply.number(bytes),
                    None => Ok(()),
                }
            }
            UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN => reply.number(8),
            UR_DEVICE_INFO_LOCAL_MEM_TYPE => reply.value(UR_DEVICE_LOCAL_MEM_TYPE_GLOBAL),
            UR_DEVICE_INFO_LOCAL_MEM_SIZE => reply.number(LOCAL_BYTES),
            UR_DEVICE_INFO_QUEUE_PROPERTIES => reply.value(
                UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE | UR_QUEUE_FLAG_PROFILING_ENABLE,
            ),
            UR_DEVICE_INFO_USM_HOST_SUPPORT
            | UR_DEVICE_INFO_USM_DEVICE_SUPPORT
            | UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT => {
                reply.value(ur_device_usm_access_capability_flags_t::ALL)
            }
            UR_DEVICE_INFO_HOST_UNIFIED_MEMORY
            | UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP
            | UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP => reply.number(true),
            _ => Ok(()),
        }
    }

    fn binary_targets(&self) -> &[&CStr] {
        &[c"host"]
    }

    fn read_clocks(&self) -> Result<Clocks> {
        let now = ur_adapter_sdk::host_clock();
        Ok(Clocks {
            device: now,
            host: now,
        })
    }
}

/// The size of the machine's memory, which the first line of `/proc/meminfo` gives in KiB.
fn memory_bytes() -> Option<u64> {
    let meminfo = std::fs::read_to_string("/proc/meminfo").ok()?;
    let total = meminfo.strip_prefix("MemTotal:")?;
    let kibibytes: u64 = total.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}
