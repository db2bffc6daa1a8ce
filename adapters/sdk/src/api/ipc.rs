//! Device memory shared between processes.

use super::prelude::*;
use crate::heap::Heap;
use backend::Context as _;

pub unsafe fn get_handle<B: Backend>(a: urIPCGetMemHandleExp) -> Result {
    let (context, address) = (Object::<Context<B>>::get(a.hContext)?, Address::of(a.pMem));
    let sharing = context.backend().shared_memory()?;
    if !a.ppIPCMemHandleData.is_null() {
        let token = sharing.export(address)?;
        Heap::get().forbid_reuse(address);
        put(
            a.ppIPCMemHandleData,
            Box::into_raw(token.into_boxed_slice()).cast(),
        )?;
    }
    put(a.pIPCMemHandleDataSizeRet, sharing.token_bytes())
}

pub unsafe fn put_handle<B: Backend>(a: urIPCPutMemHandleExp) -> Result {
    let bytes = Object::<Context<B>>::get(a.hContext)?
        .backend()
        .shared_memory()?
        .token_bytes();
    drop(Box::from_raw(std::ptr::slice_from_raw_parts_mut(
        a.pIPCMemHandleData.cast::<u8>(),
        bytes,
    )));
    Ok(())
}

pub unsafe fn open<B: Backend>(a: urIPCOpenMemHandleExp) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    let (sharing, device) = (
        context.backend().shared_memory()?,
        context.device(a.hDevice)?,
    );
    let (given, bytes) = (a.ipcMemHandleDataSize, sharing.token_bytes());
    ensure!(
        given == bytes,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the handle data has {bytes} bytes, not {given}"
    );
    put(
        a.ppMem,
        sharing
            .open(&device.backend, items(a.pIPCMemHandleData.cast(), bytes))?
            .as_ptr(),
    )
}

pub unsafe fn close<B: Backend>(a: urIPCCloseMemHandleExp) -> Result {
    Object::<Context<B>>::get(a.hContext)?
        .backend()
        .shared_memory()?
        .close(Address::of(a.pMem))
}
