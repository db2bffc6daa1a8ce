//! The `urPrint*` functions, which write a value or a call's arguments as a trace shows them.
//!
//! `generated.rs` lists them, and each passes a description of its type to the tracer. As in
//! `exports.rs`, the link step gives them their public names.

#![allow(non_snake_case)]

use std::ffi::c_char;
use ur_api::error::Result;
use ur_api::reflect::{Record, Reflect, Type};
use ur_api::*;

/// Where a printer's caller wants the text. The C API demands that `buffer` is null or has `room`
/// bytes, and that `needed` is null or writable.
struct Destination {
    buffer: *mut c_char,
    room: usize,
    needed: *mut usize,
}

impl Destination {
    /// # Safety
    /// The pointers are as the C API demands.
    unsafe fn write(&self, text: String) -> Result {
        let text = text + "\0";
        let size = text.len();
        // SAFETY: `needed` is null or writable.
        if let Some(needed) = unsafe { self.needed.as_mut() } {
            *needed = size;
        }
        ensure!(
            self.room >= size,
            UR_RESULT_ERROR_INVALID_SIZE,
            "the text needs {size} bytes"
        );
        ensure!(
            !self.buffer.is_null(),
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "buffer is null"
        );
        // SAFETY: the buffer is not null, so it has `room` bytes, which is at least `size`.
        unsafe { std::ptr::copy_nonoverlapping(text.as_ptr().cast(), self.buffer, size) };
        Ok(())
    }
}

/// # Safety
/// `value` points to a `ty` whose pointers are null or valid, and `to` is as the C API demands.
#[inline(never)]
unsafe fn print_value(ty: &Type, value: *const u8, to: Destination) -> ur_result_t {
    // SAFETY: the bytes are one whole value of that type, and the destination is valid.
    error::boundary(|| unsafe {
        let bytes = std::slice::from_raw_parts(value, ty.size());
        to.write(ur_trace::answer(ty, bytes))
    })
}

/// Copies the arguments of a call into one record.
///
/// # Safety
/// `params` is null or holds, for each field of `record`, null or the address of its value.
unsafe fn gather(record: &Record, params: *const *const u8) -> Result<Vec<u8>> {
    let mut gathered = vec![0u8; record.size];
    for (index, field) in record.fields.iter().enumerate() {
        let argument = if params.is_null() {
            std::ptr::null()
        } else {
            // SAFETY: `params` has an entry for each field.
            unsafe { *params.add(index) }
        };
        ensure!(
            !argument.is_null(),
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "the address of {} is null",
            field.name
        );
        // SAFETY: the address is not null, so a value of the field's type lies there.
        let bytes = unsafe { std::slice::from_raw_parts(argument, field.ty.size()) };
        gathered[field.offset..][..bytes.len()].copy_from_slice(bytes);
    }
    Ok(gathered)
}

/// `params` holds the address of each argument. Outputs are not followed, because the call may not
/// have been made.
#[unsafe(export_name = "ur_entry_urPrintFunctionParams")]
unsafe extern "C" fn any_function(
    id: ur_function_t,
    params: *const *const u8,
    buffer: *mut c_char,
    room: usize,
    needed: *mut usize,
) -> ur_result_t {
    let to = Destination {
        buffer,
        room,
        needed,
    };
    error::boundary(|| {
        let Some(function) = call::FUNCTIONS.iter().find(|function| function.id == id) else {
            let code = UR_RESULT_ERROR_INVALID_ENUMERATION;
            return Err(error!(code, "{id:?} is no function"));
        };
        // SAFETY: the C API demands that `params` is this function's parameter struct, that the
        // pointers among its arguments are null or valid, and that the destination is valid.
        unsafe {
            let gathered = gather(function.arguments, params)?;
            to.write(ur_trace::inputs(function.arguments, &gathered))
        }
    })
}

/// Defines the printer of an enum, a set of flags or a struct.
macro_rules! value {
    ($name:ident, $ty:ty) => {
        #[unsafe(export_name = concat!("ur_entry_", stringify!($name)))]
        unsafe extern "C" fn $name(
            value: $ty,
            buffer: *mut c_char,
            room: usize,
            needed: *mut usize,
        ) -> ur_result_t {
            let to = Destination {
                buffer,
                room,
                needed,
            };
            // SAFETY: `TYPE` describes the value, and the C API demands that its pointers and the
            // destination's are null or valid.
            unsafe { print_value(&<$ty>::TYPE, (&raw const value).cast(), to) }
        }
    };
}

/// Defines the printer of one function's arguments.
macro_rules! arguments {
    ($name:ident, $id:ident) => {
        #[unsafe(export_name = concat!("ur_entry_", stringify!($name)))]
        unsafe extern "C" fn $name(
            params: *const *const u8,
            buffer: *mut c_char,
            room: usize,
            needed: *mut usize,
        ) -> ur_result_t {
            // SAFETY: this printer's C signature makes `params` the struct that belongs to this id.
            unsafe { any_function($id, params, buffer, room, needed) }
        }
    };
}

include!("generated.rs");
