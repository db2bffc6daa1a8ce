//! The C edge: one function for each entry point, in a file for each kind of object.
//!
//! # Safety
//! Every `unsafe fn` here has one contract: its arguments have passed the table's checks, and each
//! pointer in them is null or valid as the API table describes it. Their bodies rely on nothing else,
//! so they do not repeat it at each dereference.
#![allow(unsafe_op_in_unsafe_fn)]

pub mod adapter;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod enqueue;
pub mod event;
pub mod ipc;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod platform;
pub mod pool;
pub mod program;
pub mod queue;
pub mod sampler;
pub mod transfer;
pub mod usm;
mod usm_memory;
pub mod virtual_memory;

/// What every file here needs.
mod prelude {
    pub(super) use super::context::Context;
    pub(super) use super::device::Device;
    pub(super) use super::queue::Queue;
    pub(super) use super::{Answer, answer, hand_out, import, items, put, put_native};
    pub(super) use crate::backend::{self, Backend, Native as _};
    pub(super) use crate::command::*;
    pub(super) use crate::object::{Object, Ref};
    pub(super) use crate::{Error, Reply, Result};
    pub(super) use std::ffi::{CStr, c_void};
    pub(super) use ur_api::call::*;
    pub(super) use ur_api::*;
}

use crate::backend::Import;
use prelude::*;

/// A list that may be null if it is empty.
#[inline(always)]
unsafe fn items<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    if first.is_null() {
        &[]
    } else {
        std::slice::from_raw_parts(first, count.try_into().unwrap_or(0))
    }
}

/// Writes an output, unless the caller did not ask for it.
#[inline(always)]
unsafe fn put<T>(to: *mut T, value: T) -> Result {
    if !to.is_null() {
        to.write(value);
    }
    Ok(())
}

unsafe fn put_native(to: *mut ur_native_handle_t, native: Result<usize>) -> Result {
    put(to, ur_native_handle_t(native?))
}

/// The header leaves native handles unchecked, so 0 is just one that names no object of the kind `H`.
fn import<H: Handle>(native: ur_native_handle_t, owned: Option<ur_bool_t>) -> Result<Import> {
    ensure!(
        native.0 != 0,
        H::INVALID,
        "the native handle is 0, which names no object of the driver's"
    );
    Ok(Import {
        native: native.0,
        owned: owned.is_some_and(bool::from),
    })
}

/// The protocol of the `ur*Get` functions: as many handles as fit, and how many there are.
unsafe fn hand_out<H>(
    all: impl Iterator<Item = H>,
    room: u32,
    list: *mut H,
    count: *mut u32,
) -> Result {
    ensure!(
        room != 0 || list.is_null(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is a list, but room for 0 entries"
    );
    let mut total = 0;
    for handle in all {
        if total < room && !list.is_null() {
            list.add(total as usize).write(handle);
        }
        total += 1;
    }
    put(count, total)
}

/// Where the answer to a query goes.
#[derive(Clone, Copy)]
struct Answer {
    room: usize,
    value: *mut c_void,
    size: *mut usize,
}

impl Answer {
    #[inline(always)]
    unsafe fn write(self, bytes: &[u8]) -> Result {
        if !self.value.is_null() {
            let (needed, room) = (bytes.len(), self.room);
            ensure!(
                needed <= room,
                UR_RESULT_ERROR_INVALID_SIZE,
                "the answer has {needed} bytes, but propSize is {room}"
            );
            match bytes.try_into() {
                // The commonest size needs no call to `memcpy`.
                Ok(word) => self.value.cast::<[u8; 4]>().write(word),
                Err(_) => self
                    .value
                    .cast::<u8>()
                    .copy_from_nonoverlapping(bytes.as_ptr(), needed),
            }
        }
        put(self.size, bytes.len())
    }
}

/// Answers the query in the arguments `$call` through a closure that takes a [`Reply`].
macro_rules! answer {
    ($call:ident) => {
        Answer {
            room: $call.propSize,
            value: $call.pPropValue,
            size: $call.pPropSizeRet,
        }
    };
    ($call:ident, $ask:expr) => {
        Reply::collect(
            &$call.propName,
            $call.propName.payload(),
            &mut |bytes| answer!($call).write(bytes),
            $ask,
        )
    };
}

use answer;
