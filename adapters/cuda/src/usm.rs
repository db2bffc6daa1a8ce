//! USM from the driver, and sharing it with other processes. The SDK pools it.

use crate::context::Context;
use crate::prelude::*;
use backend::{ForeignUsm, UsmRequest};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use sys::CUpointer_attribute::*;

pub const DRIVER_ALIGNMENT: usize = 256;

const OVERSUBSCRIBE: &str = "UR_CUDA_OVERSUBSCRIBE";

static MAY_OVERSUBSCRIBE: LazyLock<bool> = LazyLock::new(|| {
    setting::parse(OVERSUBSCRIBE, setting::switch)
        .inspect_err(|problem| tracing::warn!("{problem}"))
        == Ok(Some(true))
});

/// The shared memory of each GPU, by ordinal. Until it is touched, it does not count against the free memory.
static SHARED_BYTES: Mutex<BTreeMap<i32, usize>> = Mutex::new(BTreeMap::new());

pub fn allocate(site: &Site, request: &UsmRequest<Cuda>) -> Result<Address> {
    let _entered = site.enter()?;
    let bytes = request.bytes;
    match request.kind {
        UR_USM_TYPE_HOST => pin(bytes),
        UR_USM_TYPE_SHARED => {
            ensure_room_for_shared(site, bytes)?;
            let start = get!(cuMemAllocManaged(
                bytes,
                sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32
            ))?;
            *SHARED_BYTES.lock().entry(site.ordinal).or_default() += bytes;
            Ok(start)
        }
        _ => get!(cuMemAlloc_v2(bytes)).map_err(|error| {
            match get!(cuDeviceTotalMem_v2(site.ordinal)) {
                Ok(total) if bytes > total => {
                    error!(
                        UR_RESULT_ERROR_INVALID_USM_SIZE,
                        "{bytes} bytes exceed the GPU's whole memory of {total}"
                    )
                }
                _ => error.and(format_args!("{bytes} bytes were asked for")),
            }
        }),
    }
}

/// Paging shared memory in and out of a full GPU can hang it.
fn ensure_room_for_shared(site: &Site, bytes: usize) -> Result {
    let shared = SHARED_BYTES.lock().get(&site.ordinal).copied().unwrap_or(0);
    let mut total = 0;
    let room = get!(cuMemGetInfo_v2(&mut total))?.min(total.saturating_sub(shared));
    ensure!(
        bytes <= room || *MAY_OVERSUBSCRIBE,
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        "{bytes} bytes of shared memory exceed the {room} that the GPU has free; set {OVERSUBSCRIBE}=1 to allow that"
    );
    Ok(())
}

pub fn free(site: &Site, start: Address, request: &UsmRequest<Cuda>) {
    if request.kind == UR_USM_TYPE_SHARED {
        // The program may have allocated it with the driver directly.
        SHARED_BYTES
            .lock()
            .entry(site.ordinal)
            .and_modify(|all| *all = all.saturating_sub(request.bytes));
    }
    site.release(|| match request.kind {
        UR_USM_TYPE_HOST => cu!(cuMemFreeHost(start)),
        _ => cu!(cuMemFree_v2(start)),
    });
}

/// Host memory that every GPU reaches directly.
pub fn pin(bytes: usize) -> Result<Address> {
    let pinned = get!(cuMemHostAlloc(
        bytes,
        sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP
    ));
    pinned.map_err(|error| match error.code() {
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => error.with_code(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY),
        _ => error,
    })
}

/// `None` for ordinary host memory.
pub fn describe(address: Address) -> Option<ForeignUsm> {
    let which = [
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    ];
    let mut values = [0usize; 5];
    let slots = values
        .each_mut()
        .map(|value| std::ptr::from_mut(value).cast());
    cu!(cuPointerGetAttributes(
        which.len() as u32,
        which.as_ptr(),
        slots.as_ptr(),
        address
    ))
    .ok()?;
    let [memory_type, is_managed, ordinal, base, bytes] = values;
    let kind = match memory_type {
        0 => return None,
        _ if is_managed != 0 => UR_USM_TYPE_SHARED,
        _ if memory_type == sys::CUmemorytype::CU_MEMORYTYPE_HOST as usize => UR_USM_TYPE_HOST,
        _ => UR_USM_TYPE_DEVICE,
    };
    Some(ForeignUsm {
        kind,
        base: Address(base),
        bytes,
        native_device: (kind != UR_USM_TYPE_HOST).then_some(ordinal),
    })
}

const TOKEN_BYTES: usize = size_of::<sys::CUipcMemHandle>();

impl backend::SharedMemory<Cuda> for Context {
    fn token_bytes(&self) -> usize {
        TOKEN_BYTES
    }

    fn export(&self, address: Address) -> Result<Vec<u8>> {
        // The other process gets the start of the driver's allocation, whatever address is given here.
        let whole = describe(address)
            .filter(|found| found.kind == UR_USM_TYPE_DEVICE && found.base == address);
        let ordinal = whole.and_then(|found| found.native_device);
        let ordinal = ordinal.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "only the start of a device allocation can be shared"
            )
        })?;
        let mut token = sys::CUipcMemHandle {
            reserved: [0; TOKEN_BYTES],
        };
        self.sites.0[self.sites.index_of(ordinal as i32)?]
            .run(|| cu!(cuIpcGetMemHandle(&mut token, address)))?;
        Ok(token.reserved.map(|byte| byte as u8).into())
    }

    fn open(&self, device: &Device, token: &[u8]) -> Result<Address> {
        let token = sys::CUipcMemHandle {
            reserved: std::array::from_fn(|index| token[index] as _),
        };
        let flags = sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        self.sites
            .of(Some(device))?
            .run(|| get!(cuIpcOpenMemHandle_v2(token, flags)))
    }

    fn close(&self, address: Address) -> Result {
        self.first().run(|| cu!(cuIpcCloseMemHandle(address)))
    }
}
