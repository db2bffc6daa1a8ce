//! The C functions.
//!
//! The link step gives `ur_entry_urX` its public name `urX` and its symbol version, or takes
//! `ur_2025_3_urX` instead for the loader that serves that release. Each is `extern "C-unwind"`,
//! because an exception from a native command's callback passes through it to the program.

#![allow(non_snake_case)]

use crate::dispatch::enter;
use std::ffi::{c_char, c_void};
use ur_api::*;

macro_rules! exports {
    ($($name:ident = $id:ident {
        $($field:ident: $ty:ty [$($role:ident)*] $($link:ident=$to:ident)*;)*
    })*) => {$(
        #[unsafe(export_name = concat!("ur_entry_", stringify!($name)))]
        unsafe extern "C-unwind" fn $name($($field: $ty),*) -> ur_result_t {
            // SAFETY: the C API demands that each pointer and handle is null or valid.
            unsafe { enter(call::$name { $($field),* }) }
        }
    )*};
}

for_each_function!(exports);

/// What the last `urLoaderInit` searched and found, as JSON. The text is valid until the next one.
#[unsafe(no_mangle)]
extern "C" fn urxLoaderGetReport() -> *const c_char {
    crate::lifecycle::report()
}
