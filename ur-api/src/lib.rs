//! The contract between programs, the loader and adapters.
//!
//! Everything at the top level has the name and layout that it has in `ur_api.h`. C enums are integer
//! newtypes, because callers and drivers send values that this release has not heard of.
//!
//! The types and the structs in [`call`] are generated from `table/api.txt`. This crate is released,
//! so its public items only grow: one that is replaced stays, deprecated.

#![deny(missing_docs)]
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
mod deprecated;
pub mod error;
pub mod exception;
#[doc(hidden)]
pub mod nvidia;
pub mod plugin;
pub mod reflect;
pub mod release;
#[doc(hidden)]
pub mod routine;
pub mod setting;

use std::ffi::{c_char, c_void};

include!("generated/types.rs");

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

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
///
/// Safe code can make a handle of any address, so code that follows one must be `unsafe`.
pub trait Handle: Copy {
    /// The result for a handle of another type or adapter.
    const INVALID: ur_result_t;

    /// The handle that holds this address.
    fn from_ptr(pointer: *mut c_void) -> Self;

    /// The address that this handle holds.
    fn as_ptr(self) -> *mut c_void;
}

/// A struct that can appear in a `pNext` chain.
///
/// # Safety
/// The struct starts as `ur_base_desc_t` does, and `STYPE` is its structure type.
pub unsafe trait Extension: Default {
    /// The value of `stype` that announces this struct.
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
        // SAFETY: each link of a valid chain is null or starts as `ur_base_desc_t` does.
        let base = unsafe { link.as_ref() }?;
        if base.stype == T::STYPE {
            // SAFETY: a link's `stype` names the struct that it starts, which is `T`.
            return unsafe { link.cast::<T>().as_ref() };
        }
        link = base.pNext.cast();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extension_is_found_behind_others_and_a_cycle_ends() {
        let mut wanted = ur_queue_index_properties_t::empty();
        wanted.computeIndex = 7;
        let mut first = ur_queue_properties_t::empty();
        let first = &raw mut first;
        // SAFETY: every link is a local struct with its own `stype`.
        unsafe {
            let find = move || find_extension::<ur_queue_index_properties_t>(first.cast());
            assert!(find().is_none());
            (*first).pNext = first.cast();
            assert!(find().is_none());
            (*first).pNext = (&raw mut wanted).cast();
            assert_eq!(find().unwrap().computeIndex, 7);
        }
    }

    #[test]
    fn a_value_without_a_name_is_kept_and_shown_as_a_number() {
        assert_eq!(format!("{UR_BACKEND_CUDA:?}"), "UR_BACKEND_CUDA");
        assert_eq!(format!("{:?}", ur_backend_t(0x77)), "0x77");
        assert_eq!(UR_BACKEND_LEVEL_ZERO.label(), "level_zero");
        assert_eq!(ur_backend_t(0x77).label(), "unknown");
    }
}
