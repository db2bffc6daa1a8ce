//! Device USM that is shared between processes.

use super::{lend_token, put_token, read_token};
use crate::api::prelude::*;
use crate::heap::Heap;
use backend::Context as _;

pub fn get_handle<B: Backend>(call: &Checked<urIPCGetMemHandleExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let sharing = context.backend().shared_memory()?;
    if call.ppIPCMemHandleData().is_wanted() {
        let address = Address::of(call.pMem);
        let mut token = sharing.export(address)?;
        Heap::get().forbid_reuse(address);
        // The program reads this many bytes, whatever the back end returned.
        token.resize(sharing.token_bytes(), 0);
        call.ppIPCMemHandleData()
            .set(lend_token(context, token, ()));
    }
    call.pIPCMemHandleDataSizeRet().set(sharing.token_bytes());
    Ok(())
}

pub fn put_handle<B: Backend>(call: &Checked<urIPCPutMemHandleExp>) -> Result {
    let Some(context) = call.hContext().object_for_release::<B>()? else {
        return Ok(());
    };
    context.backend().shared_memory()?;
    put_token(call.pIPCMemHandleData)
}

pub fn open<B: Backend>(call: &Checked<urIPCOpenMemHandleExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let sharing = context.backend().shared_memory()?;
    let device = context.device(call.hDevice())?;
    let size = call.ipcMemHandleDataSize;
    // SAFETY: the program has `ipcMemHandleDataSize` bytes at `pIPCMemHandleData`.
    let token = unsafe { read_token(call.pIPCMemHandleData, size, sharing.token_bytes())? };
    let address = sharing.open(&device.backend, token)?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}

pub fn close<B: Backend>(call: &Checked<urIPCCloseMemHandleExp>) -> Result {
    let sharing = call.hContext().object::<B>()?.backend().shared_memory()?;
    sharing.close(Address::of(call.pMem))
}
