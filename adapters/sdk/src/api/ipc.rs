//! Device memory shared between processes.
//!
//! The handle data that the program passes around is the back end's token, in a box of ours that
//! the program gives back with `urIPCPutMemHandleExp`.

use super::prelude::*;
use crate::heap::Heap;
use backend::Context as _;

pub fn get_handle<B: Backend>(call: &Checked<urIPCGetMemHandleExp>) -> Result {
    let sharing = call.hContext().object::<B>()?.backend().shared_memory()?;
    if call.ppIPCMemHandleData().is_wanted() {
        let address = Address::of(call.pMem);
        let mut token = sharing.export(address)?;
        Heap::get().forbid_reuse(address);
        // The box is freed by this size, whatever the back end returned.
        token.resize(sharing.token_bytes(), 0);
        let data = Box::into_raw(token.into_boxed_slice());
        call.ppIPCMemHandleData().set(data.cast());
    }
    call.pIPCMemHandleDataSizeRet().set(sharing.token_bytes());
    Ok(())
}

pub fn put_handle<B: Backend>(call: &Checked<urIPCPutMemHandleExp>) -> Result {
    let sharing = call.hContext().object::<B>()?.backend().shared_memory()?;
    let data = call.pIPCMemHandleData.cast::<u8>();
    let token = std::ptr::slice_from_raw_parts_mut(data, sharing.token_bytes());
    // SAFETY: the program gives back, once, the box of this size that `get_handle` gave it.
    drop(unsafe { Box::from_raw(token) });
    Ok(())
}

pub fn open<B: Backend>(call: &Checked<urIPCOpenMemHandleExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let sharing = context.backend().shared_memory()?;
    let device = context.device(call.hDevice())?;
    let given = call.ipcMemHandleDataSize;
    let needed = sharing.token_bytes();
    ensure!(
        given == needed,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the handle data has {needed} bytes, not {given}"
    );
    // SAFETY: the program has `ipcMemHandleDataSize` bytes at `pIPCMemHandleData`.
    let token = unsafe { InputList::new(call.pIPCMemHandleData, given) };
    let address = sharing.open(&device.backend, token.bytes())?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}

pub fn close<B: Backend>(call: &Checked<urIPCCloseMemHandleExp>) -> Result {
    let sharing = call.hContext().object::<B>()?.backend().shared_memory()?;
    sharing.close(Address::of(call.pMem))
}
