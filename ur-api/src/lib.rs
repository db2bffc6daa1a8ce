//! The contract between programs, the loader and adapters.
//!
//! Everything at the top level has the name and layout that it has in `ur_api.h`. C enums are integer
//! newtypes, because callers and drivers send values that this release has not heard of.

#![allow(non_camel_case_types, non_snake_case)]

#[macro_use]
mod macros;
#[macro_use]
#[rustfmt::skip]
#[path = "generated/functions.rs"]
mod functions;

pub mod call;
pub mod check;
pub mod client;
pub mod error;
pub mod exception;
pub mod plugin;
pub mod reflect;
pub mod release;
pub mod setting;

use std::ffi::{c_char, c_void};

include!("generated/types.rs");

/// C's `bool` and `ur_bool_t`. Any byte is a valid value, which is not so for Rust's `bool`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ur_bool_t(pub u8);

impl From<bool> for ur_bool_t {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<ur_bool_t> for bool {
    fn from(value: ur_bool_t) -> Self {
        value.0 != 0
    }
}

/// A pointer to an object of an adapter.
pub trait Handle: Copy {
    /// The result for a handle of another type or adapter.
    const INVALID: ur_result_t;
    fn from_ptr(pointer: *mut c_void) -> Self;
    fn as_ptr(self) -> *mut c_void;
}

/// A struct that can appear in a `pNext` chain.
///
/// # Safety
/// The struct starts as `ur_base_desc_t` does, and `STYPE` is its structure type.
pub unsafe trait Extension: Default {
    const STYPE: ur_structure_type_t;
}

/// The longest `pNext` chain that is followed, so that a cycle ends.
pub const CHAIN_LIMIT: usize = 32;

/// Finds the struct of type `T` in the chain that starts at `first`.
///
/// # Safety
/// `first` is null or starts a chain that is valid for `'a`.
pub unsafe fn find_extension<'a, T: Extension>(first: *const c_void) -> Option<&'a T> {
    let mut link = first.cast::<ur_base_desc_t>();
    for _ in 0..CHAIN_LIMIT {
        // SAFETY: the chain is valid, and a link's `stype` names the struct that it starts.
        unsafe {
            if link.as_ref()?.stype == T::STYPE {
                return link.cast::<T>().as_ref();
            }
            link = (*link).pNext.cast();
        }
    }
    None
}

impl ur_backend_t {
    /// The name that `ONEAPI_DEVICE_SELECTOR` and `urinfo` use, such as `level_zero`.
    pub fn label(self) -> String {
        self.name()
            .unwrap_or("unknown")
            .trim_start_matches("UR_BACKEND_")
            .to_lowercase()
    }
}
