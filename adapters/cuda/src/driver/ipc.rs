//! Device memory that is shared between processes.
//!
//! The program owns what it opens, so there is no handle for that here. The driver only looks each
//! address up in its own tables.

use super::api::cuda;
use super::context::Current;
use cudarc::driver::sys::{CUipcMem_flags, CUipcMemHandle};
use ur_adapter_sdk::prelude::*;

/// What another process needs in order to open an allocation.
pub type Token = [u8; size_of::<CUipcMemHandle>()];

/// The token of the whole allocation that `address` lies in.
pub fn export(_: &Current, address: Address) -> Result<Token> {
    let mut handle = CUipcMemHandle { reserved: [0; _] };
    // SAFETY: the driver only looks `address` up, and writes `handle`.
    unsafe { cuda().cuIpcGetMemHandle(&mut handle, address.0 as u64) }.check()?;
    Ok(handle.reserved.map(|byte| byte as u8))
}

/// Maps another process's allocation into the current context.
pub fn open(_: &Current, token: Token) -> Result<Address> {
    let handle = CUipcMemHandle {
        reserved: token.map(|byte| byte as _),
    };
    let flags = CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
    let mut start = 0;
    // SAFETY: the handle is plain data, which the driver checks, and the call only writes `start`.
    unsafe { cuda().cuIpcOpenMemHandle_v2(&mut start, handle, flags) }.check()?;
    Ok(Address(start as usize))
}

pub fn close(_: &Current, start: Address) -> Result {
    // SAFETY: the driver refuses any address but one from `open`. That is device memory, which the
    // host never accesses.
    unsafe { cuda().cuIpcCloseMemHandle(start.0 as u64) }.check()
}
