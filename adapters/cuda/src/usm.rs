//! USM from the driver. The SDK pools it, and decides when a block may be freed.
//!
//! Paging shared memory in and out of a full GPU can hang it. So the shared memory of each GPU is
//! counted here, and is refused beyond what the GPU has room for.

use crate::device_context::DeviceContext;
use crate::driver::{self, Allocation, Current, Gpu};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use ur_adapter_sdk::backend::{Backend, ForeignUsm, UsmRequest};
use ur_adapter_sdk::prelude::*;

/// The alignment of every allocation of the driver's.
pub const DRIVER_ALIGNMENT: usize = 256;

const OVERSUBSCRIBE: &str = "UR_CUDA_OVERSUBSCRIBE";

static MAY_OVERSUBSCRIBE: LazyLock<bool> =
    LazyLock::new(|| match setting::parse(OVERSUBSCRIBE, setting::switch) {
        Ok(switch) => switch.unwrap_or(false),
        Err(problem) => {
            tracing::warn!("{problem}");
            false
        }
    });

/// The driver does not count shared memory against the free memory until it is touched.
static SHARED_BYTES: Mutex<BTreeMap<Gpu, usize>> = Mutex::new(BTreeMap::new());

pub fn allocate(context: &DeviceContext, kind: ur_usm_type_t, bytes: usize) -> Result<Address> {
    let current = context.enter()?;
    let gpu = context.gpu();
    match kind {
        UR_USM_TYPE_HOST => driver::allocate_usm(&current, kind, bytes),
        UR_USM_TYPE_SHARED => {
            ensure_room_for_shared(&current, gpu, bytes)?;
            let start = driver::allocate_usm(&current, kind, bytes)?;
            *SHARED_BYTES.lock().entry(gpu).or_default() += bytes;
            Ok(start)
        }
        _ => driver::allocate_usm(&current, kind, bytes)
            .map_err(|error| explain_device_failure(error, gpu, bytes)),
    }
}

fn explain_device_failure(error: Error, gpu: Gpu, bytes: usize) -> Error {
    match gpu.total_memory() {
        Ok(total) if bytes > total => error!(
            UR_RESULT_ERROR_INVALID_USM_SIZE,
            "{bytes} bytes exceed the GPU's whole memory of {total}"
        ),
        _ => error.and(format_args!("{bytes} bytes were asked for")),
    }
}

fn ensure_room_for_shared(current: &Current, gpu: Gpu, bytes: usize) -> Result {
    let shared = SHARED_BYTES.lock().get(&gpu).copied().unwrap_or(0);
    let memory = current.memory_info()?;
    let room = memory.free.min(memory.total.saturating_sub(shared));
    ensure!(
        bytes <= room || *MAY_OVERSUBSCRIBE,
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        "{bytes} bytes of shared memory exceed the {room} that the GPU has free; set \
         {OVERSUBSCRIBE}=1 to allow that"
    );
    Ok(())
}

/// Waits for all of the GPU's work, and frees what the SDK gives back with `request`.
pub fn free<B: Backend>(context: &DeviceContext, request: &UsmRequest<B>) {
    if request.kind == UR_USM_TYPE_SHARED
        && let Some(shared) = SHARED_BYTES.lock().get_mut(&context.gpu())
    {
        // Memory that the program has allocated with the driver directly was never counted.
        *shared = shared.saturating_sub(request.bytes);
    }
    if let Some(current) = context.enter_when_idle()
        && let Err(error) = driver::free_usm(&current, request)
    {
        tracing::debug!("{error}");
    }
}

/// The driver's allocation that holds `address`, or `None` for ordinary host memory.
pub fn find(address: Address) -> Option<ForeignUsm> {
    let allocation = Allocation::containing(address)?;
    Some(ForeignUsm {
        kind: allocation.kind,
        base: allocation.start,
        bytes: allocation.bytes,
        native_device: allocation.gpu.map(Gpu::native),
    })
}
