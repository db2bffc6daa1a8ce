//! The `urPrint*` functions. As in `exports.rs`, the link step gives them their public names.

#![allow(non_snake_case)]

use std::ffi::c_char;
use ur_api::error::Result;
use ur_api::reflect::Reflect;
use ur_api::*;

/// # Safety
/// `buffer` is null or has `room` bytes, and `needed` is null or writable.
unsafe fn deliver(
    text: &dyn Fn() -> Result<String>,
    buffer: *mut c_char,
    room: usize,
    needed: *mut usize,
) -> ur_result_t {
    // SAFETY: the caller's promise.
    error::boundary(|| unsafe {
        let text = text()? + "\0";
        needed
            .as_mut()
            .into_iter()
            .for_each(|needed| *needed = text.len());
        ensure!(
            room >= text.len(),
            UR_RESULT_ERROR_INVALID_SIZE,
            "the text needs {} bytes",
            text.len()
        );
        ensure!(
            !buffer.is_null(),
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "buffer is null"
        );
        buffer.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        Ok(())
    })
}

/// `params` holds the address of each argument. Outputs are not followed, because the call may not have been made.
#[unsafe(export_name = "ur_entry_urPrintFunctionParams")]
unsafe extern "C" fn any_function(
    id: ur_function_t,
    params: *const *const u8,
    buffer: *mut c_char,
    room: usize,
    needed: *mut usize,
) -> ur_result_t {
    let text = || {
        let function = call::FUNCTIONS.iter().find(|function| function.id == id);
        let record = function
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_ENUMERATION, "{id:?} is no function"))?
            .arguments;
        let mut gathered = vec![0u8; record.size];
        for (index, field) in record.fields.iter().enumerate() {
            // SAFETY: the caller vouches for what is not null.
            let argument = unsafe { params.as_ref().and_then(|_| (*params.add(index)).as_ref()) };
            let argument = argument.ok_or_else(|| {
                error!(
                    UR_RESULT_ERROR_INVALID_NULL_POINTER,
                    "the address of {} is null", field.name
                )
            })?;
            // SAFETY: as above.
            gathered[field.offset..][..field.ty.size()]
                .copy_from_slice(unsafe { std::slice::from_raw_parts(argument, field.ty.size()) });
        }
        // SAFETY: as above.
        Ok(unsafe { ur_trace::inputs(record, &gathered) })
    };
    // SAFETY: whoever calls a function of the API vouches for its arguments.
    unsafe { deliver(&text, buffer, room, needed) }
}

macro_rules! value {
    ($name:ident, $ty:ty) => {
        #[unsafe(export_name = concat!("ur_entry_", stringify!($name)))]
        unsafe extern "C" fn $name(
            value: $ty,
            buffer: *mut c_char,
            room: usize,
            needed: *mut usize,
        ) -> ur_result_t {
            // SAFETY: whoever calls a function of the API vouches for its arguments.
            unsafe {
                let bytes = std::slice::from_raw_parts((&raw const value).cast(), size_of::<$ty>());
                deliver(
                    &|| Ok(ur_trace::answer(&<$ty>::TYPE, bytes)),
                    buffer,
                    room,
                    needed,
                )
            }
        }
    };
}

macro_rules! arguments {
    ($name:ident, $id:ident) => {
        #[unsafe(export_name = concat!("ur_entry_", stringify!($name)))]
        unsafe extern "C" fn $name(
            params: *const *const u8,
            buffer: *mut c_char,
            room: usize,
            needed: *mut usize,
        ) -> ur_result_t {
            // SAFETY: whoever calls a function of the API vouches for its arguments.
            unsafe { any_function($id, params, buffer, room, needed) }
        }
    };
}

include!("generated.rs");
