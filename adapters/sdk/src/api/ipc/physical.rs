//! Physical memory that is shared between processes.
//!
//! The driver shares it as a file descriptor, which plain bytes cannot carry. So the token is the
//! memory's size and a [`Ticket`] for the descriptor.

use super::courier::{self, Ticket};
use super::{lend_token, put_token, read_token};
use crate::api::prelude::*;
use crate::api::virtual_memory::PhysicalMemory;
use backend::Context as _;
use std::os::fd::AsFd;

/// This starts a token, so that a later release can tell its own from these.
const VERSION: &[u8; 8] = b"URPHYS\0\x01";
const TOKEN_BYTES: usize = VERSION.len() + size_of::<usize>() + size_of::<Ticket>();

pub fn get_handle<B: Backend>(call: &Checked<urIPCGetPhysMemHandleExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let exportable = context.backend().exportable_memory()?;
    let memory = call.hPhysMem().object::<B>()?;
    context.ensure_owns("physical memory", &memory.context)?;
    ensure!(
        memory.flags.contains(UR_PHYSICAL_MEM_FLAG_ENABLE_IPC),
        UR_RESULT_ERROR_INVALID_ARGUMENT,
        "create the physical memory with UR_PHYSICAL_MEM_FLAG_ENABLE_IPC to share it"
    );
    let offer = courier::offer(exportable.export(&*memory.backend)?)?;
    let token = [&VERSION[..], &memory.bytes.to_le_bytes(), &offer.ticket].concat();
    call.ppIPCPhysMemHandleData()
        .set(lend_token(context, token, offer));
    call.pIPCPhysMemHandleDataSizeRet().set(TOKEN_BYTES);
    Ok(())
}

pub fn put_handle<B: Backend>(call: &Checked<urIPCPutPhysMemHandleExp>) -> Result {
    let Some(context) = call.hContext().object_for_release::<B>()? else {
        return Ok(());
    };
    context.backend().exportable_memory()?;
    put_token(call.pIPCPhysMemHandleData)
}

/// The size of the memory, and the ticket.
fn split(token: &[u8]) -> Option<(usize, Ticket)> {
    let (bytes, ticket) = token.strip_prefix(VERSION)?.split_first_chunk()?;
    Some((usize::from_le_bytes(*bytes), ticket.try_into().ok()?))
}

pub fn open<B: Backend>(call: &Checked<urIPCOpenPhysMemHandleExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let exportable = context.backend().exportable_memory()?;
    let device = context.device(call.hDevice())?;
    let size = call.ipcPhysMemHandleDataSize;
    // SAFETY: the program has `ipcPhysMemHandleDataSize` bytes at `pIPCPhysMemHandleData`.
    let token = unsafe { read_token(call.pIPCPhysMemHandleData, size, TOKEN_BYTES)? };
    let Some((bytes, ticket)) = split(token) else {
        return Err(error!(
            UR_RESULT_ERROR_INVALID_VALUE,
            "the handle data does not come from this runtime's urIPCGetPhysMemHandleExp"
        ));
    };
    let file = courier::fetch(&ticket)?;
    let memory = PhysicalMemory {
        backend: exportable.import(&device.backend, file.as_fd())?,
        bytes,
        flags: UR_PHYSICAL_MEM_FLAG_ENABLE_IPC,
        device: device.share(),
        context: context.share(),
    };
    call.phPhysMem().set(Object::publish(memory));
    Ok(())
}

/// This is the release of an opened handle, which `urPhysicalMemRelease` also does.
pub fn close<B: Backend>(call: &Checked<urIPCClosePhysMemHandleExp>) -> Result {
    call.hContext().object_for_release::<B>()?;
    // SAFETY: the handle is this call's, and nothing here borrows its object.
    unsafe { Object::<PhysicalMemory<B>>::release(call.hPhysMem) }
}
