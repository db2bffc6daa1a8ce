//! USM from the driver, and sharing it with other processes. The SDK pools it.

use crate::context::Context;
use crate::prelude::*;
use backend::{ForeignUsm, UsmRequest};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use sys::CUpointer_attribute::*;

pub const DRIVER_ALIGNMENT: usize = 256;

const OVERSUBSCRIBE: &str = "UR_CUDA_OVERSUBSCRIBE";

static MAY_OVERSUBSCRIBE: LazyLock<bool> = LazyLock::new(|| {
    setting::parse(OVERSUBSCRIBE, setting::switch).inspect_err(|problem| tracing::warn!("{problem}"))
        == Ok(Some(true))
});

#[derive(Default)]
pub struct Usm {
    /// Untouched shared memory does not yet count against the GPU's free memory.
    shared_bytes: AtomicUsize,
}

impl Usm {
    pub fn allocate(&self, site: &Site, request: &UsmRequest<Cuda>) -> Result<Address> {
        let _entered = site.enter()?;
        let bytes = request.bytes;
        Ok(match request.kind {
            UR_USM_TYPE_HOST => {
                let pin = || pin(bytes);
                pin().or_else(|_| {
                    *site.stager.lock() = None;
                    pin()
                })?
            }
            UR_USM_TYPE_SHARED => {
                self.ensure_room_for_shared(bytes)?;
                let start =
                    get!(cuMemAllocManaged(bytes, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32))?;
                self.shared_bytes.fetch_add(request.bytes, Relaxed);
                start
            }
            _ => get!(cuMemAlloc_v2(bytes))
                .map_err(|error| error.and(format_args!("{bytes} bytes were asked for")))?,
        })
    }

    /// Paging shared memory in and out of a full GPU can hang it.
    fn ensure_room_for_shared(&self, bytes: usize) -> Result {
        let mut total = 0;
        let room =
            get!(cuMemGetInfo_v2(&mut total))?.min(total.saturating_sub(self.shared_bytes.load(Relaxed)));
        ensure!(
            bytes <= room || *MAY_OVERSUBSCRIBE,
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            "{bytes} bytes of shared memory exceed the {room} that the GPU has free; set {OVERSUBSCRIBE}=1 to allow that"
        );
        Ok(())
    }

    pub fn free(&self, site: &Arc<Site>, start: Address, request: &UsmRequest<Cuda>) {
        let kind = request.kind;
        if kind == UR_USM_TYPE_SHARED {
            let _ = self.shared_bytes.fetch_update(Relaxed, Relaxed, |all| all.checked_sub(request.bytes));
        }
        site.release_when_idle(move || {
            if kind == UR_USM_TYPE_HOST { cu!(cuMemFreeHost(start)) } else { cu!(cuMemFree_v2(start)) }
        });
    }
}

/// Host memory that every GPU reaches directly.
pub fn pin(bytes: usize) -> Result<Address> {
    let pinned = get!(cuMemHostAlloc(bytes, sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP));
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
    let slots = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
    cu!(cuPointerGetAttributes(which.len() as u32, which.as_ptr(), slots.as_ptr(), address)).ok()?;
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
        let whole =
            describe(address).filter(|found| found.kind == UR_USM_TYPE_DEVICE && found.base == address);
        let ordinal = whole.and_then(|found| found.native_device);
        let ordinal = ordinal.ok_or_else(|| {
            error!(UR_RESULT_ERROR_INVALID_VALUE, "only the start of a device allocation can be shared")
        })?;
        let mut token = sys::CUipcMemHandle { reserved: [0; TOKEN_BYTES] };
        self.sites.0[self.sites.index_of(ordinal as i32)?]
            .run(|| cu!(cuIpcGetMemHandle(&mut token, address)))?;
        Ok(token.reserved.map(|byte| byte as u8).into())
    }

    fn open(&self, device: &Device, token: &[u8]) -> Result<Address> {
        let token = sys::CUipcMemHandle { reserved: std::array::from_fn(|index| token[index] as _) };
        let flags = sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        self.sites.of(Some(device))?.run(|| get!(cuIpcOpenMemHandle_v2(token, flags)))
    }

    fn close(&self, address: Address) -> Result {
        self.first().run(|| cu!(cuIpcCloseMemHandle(address)))
    }
}
