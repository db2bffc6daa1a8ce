//! The driver's own compiler and linker: their options, their log, and linking.
//!
//! The driver writes its log through a pointer among the options, and a linker keeps the options
//! until it is destroyed. So one [`Jit`] outlives all the calls of a build or a link.

use super::api::cuda;
use super::binary::Binary;
use super::context::Current;
use cudarc::driver::sys::CUjit_option::{self, *};
use cudarc::driver::sys::CUlinkState;
use std::ffi::{CStr, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use ur_adapter_sdk::prelude::*;

const LOG_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct JitOptions {
    /// The most registers that a thread may use.
    pub max_registers: Option<usize>,
}

/// The options as the driver takes them: two arrays of the same length.
pub(super) struct Jit {
    pub names: Vec<CUjit_option>,
    pub values: Vec<*mut c_void>,
    log: Vec<u8>,
}

impl Jit {
    pub fn new(options: JitOptions) -> Self {
        let mut log = vec![0u8; LOG_BYTES];
        let mut names = vec![CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // A number stands in the place of the pointer. The log's last byte stays NUL.
        let mut values = vec![
            log.as_mut_ptr().cast(),
            without_provenance_mut(LOG_BYTES - 1),
        ];
        if let Some(limit) = options.max_registers {
            names.push(CU_JIT_MAX_REGISTERS);
            values.push(without_provenance_mut(limit));
        }
        Self { names, values, log }
    }

    /// Gives a failure `code`, unless the GPU is lost, and adds the compiler's log to it.
    pub fn explain(&self, mut error: Error, code: ur_result_t) -> Error {
        if error.code() != UR_RESULT_ERROR_DEVICE_LOST {
            error = error.with_code(code);
        }
        let log = CStr::from_bytes_until_nul(&self.log)
            .unwrap_or_default()
            .to_string_lossy();
        match log.trim() {
            "" => error,
            log => error.and(log),
        }
    }
}

impl Binary {
    /// Links `inputs` into a cubin for the GPU of the current context.
    pub fn link(_: &Current, inputs: &[Self], options: JitOptions) -> Result<Self> {
        let mut jit = Jit::new(options);
        link(inputs, &mut jit)
            .map_err(|error| jit.explain(error, UR_RESULT_ERROR_PROGRAM_LINK_FAILURE))
    }
}

fn link(inputs: &[Binary], jit: &mut Jit) -> Result<Binary> {
    let count = jit.names.len() as u32;
    let names = jit.names.as_mut_ptr();
    let values = jit.values.as_mut_ptr();
    let mut linker = null_mut();
    // SAFETY: both arrays have `count` items, and they and the log outlive the linker.
    unsafe { cuda().cuLinkCreate_v2(count, names, values, &mut linker) }.check()?;
    // SAFETY: the linker has just been created.
    let linked = unsafe { add_and_complete(linker, inputs) };
    // SAFETY: the linker is ours, and its output has been copied.
    unsafe { cuda().cuLinkDestroy(linker) }.check()?;
    linked
}

/// # Safety
///
/// `linker` is live.
unsafe fn add_and_complete(linker: CUlinkState, inputs: &[Binary]) -> Result<Binary> {
    for input in inputs {
        let bytes = input.bytes_with_nul();
        // SAFETY: the linker is live, and it only reads `bytes`, although the pointer is mutable.
        // The input has no options of its own.
        let outcome = unsafe {
            cuda().cuLinkAddData_v2(
                linker,
                input.kind(),
                bytes.as_ptr().cast_mut().cast(),
                bytes.len(),
                c"program".as_ptr(),
                0,
                null_mut(),
                null_mut(),
            )
        };
        outcome.check()?;
    }
    let mut start = null_mut();
    let mut length = 0;
    // SAFETY: the linker is live, and the call only writes `start`, `length` and the log.
    unsafe { cuda().cuLinkComplete(linker, &mut start, &mut length) }.check()?;
    // SAFETY: the linker holds these bytes until it is destroyed.
    let cubin = unsafe { std::slice::from_raw_parts(start.cast::<u8>(), length) };
    Ok(Binary::linked(cubin))
}
