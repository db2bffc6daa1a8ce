//! C++ exceptions that the program's callbacks throw.
//!
//! Rust aborts the process when a foreign exception reaches `catch_unwind` or an `extern "C"` frame. So each
//! callback runs under [`catch`], which stops the exception right outside it. The caller then finishes its own
//! work, and either drops the exception or throws it on from its outermost frame, which is `extern "C-unwind"`.
//!
//! This speaks the Itanium unwinding ABI directly, so that no library of ours depends on a C++ runtime.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;

/// An exception that has been stopped on its way up the stack. Dropping it destroys the thrown object.
pub struct Exception(*mut Header);

/// The start of `_Unwind_Exception`.
#[repr(C)]
struct Header {
    /// Names the vendor and, in its low four bytes, the language.
    class: u64,
}

// The actions and reason codes of `unwind.h`.
const SEARCH_PHASE: c_int = 1;
const FORCE_UNWIND: c_int = 8;
const HANDLER_FOUND: c_int = 6;
const INSTALL_CONTEXT: c_int = 7;
const CONTINUE_UNWIND: c_int = 8;

/// DWARF's number for `rax`, which holds a function's result.
const RESULT_REGISTER: c_int = 0;

unsafe extern "C" {
    fn _Unwind_SetGR(context: *mut c_void, register: c_int, value: usize);
    fn _Unwind_DeleteException(exception: *mut Header);
}

unsafe extern "C-unwind" {
    fn _Unwind_RaiseException(exception: *mut Header) -> c_int;
}

/// Runs `callback`, which calls the program's code through an `extern "C-unwind"` pointer.
pub fn catch<T, F: FnOnce() -> T>(callback: F) -> Result<T, Exception> {
    struct Call<T, F> {
        callback: Option<F>,
        result: Option<T>,
    }
    unsafe extern "C-unwind" fn run<T, F: FnOnce() -> T>(call: *mut c_void) -> *mut Header {
        // SAFETY: `catch` passes its own `Call<T, F>`, which it does not touch until this returns.
        let call = unsafe { &mut *call.cast::<Call<T, F>>() };
        if let Some(callback) = call.callback.take() {
            call.result = Some(callback());
        }
        std::ptr::null_mut()
    }
    let mut call = Call {
        callback: Some(callback),
        result: None,
    };
    // SAFETY: `run` is instantiated for the type of `call`.
    let thrown = unsafe { handler_frame((&raw mut call).cast(), run::<T, F>) };
    call.result.ok_or_else(|| Exception(thrown))
}

impl Exception {
    /// Throws the exception on, from the thread that caught it.
    ///
    /// # Safety
    /// No `catch_unwind` or `extern "C"` frame lies between here and the next [`catch`] or the program.
    pub unsafe fn rethrow(self) -> ! {
        // SAFETY: the exception was never handled, so it is still valid to raise.
        unsafe { _Unwind_RaiseException(ManuallyDrop::new(self).0) };
        // The unwinder returns only if the program has no handler, where C++ would call `std::terminate`.
        eprintln!("a callback threw an exception that the program does not catch");
        std::process::abort()
    }
}

impl Drop for Exception {
    fn drop(&mut self) {
        // SAFETY: the unwinder gave us this header, which lives until it is deleted below.
        let class = unsafe { (*self.0).class }.to_be_bytes();
        // Another language may forbid this: destroying a Rust panic aborts.
        if &class[4..7] == b"C++" {
            // SAFETY: the exception was stopped and not rethrown, so nothing else refers to it.
            unsafe { _Unwind_DeleteException(self.0) };
        }
    }
}

/// Returns what `run(data)` returns, or the exception that it throws.
#[unsafe(naked)]
unsafe extern "C-unwind" fn handler_frame(
    data: *mut c_void,
    run: unsafe extern "C-unwind" fn(*mut c_void) -> *mut Header,
) -> *mut Header {
    std::arch::naked_asm!(
        ".cfi_startproc",
        // 0x9b says that the unwinder finds the routine through a pointer, at a relative address.
        ".cfi_personality 0x9b, {personality}",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "call rsi",
        "pop rbp",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        personality = sym PERSONALITY,
    )
}

type Personality = unsafe extern "C" fn(c_int, c_int, u64, *mut Header, *mut c_void) -> c_int;

static PERSONALITY: Personality = personality;

/// The unwinder asks this what [`handler_frame`] does with an exception. It resumes that frame behind its
/// call, with the exception as the call's result.
unsafe extern "C" fn personality(
    _version: c_int,
    actions: c_int,
    _class: u64,
    exception: *mut Header,
    context: *mut c_void,
) -> c_int {
    // `pthread_exit` and cancellation unwind by force, and must not be stopped.
    if actions & FORCE_UNWIND != 0 {
        return CONTINUE_UNWIND;
    }
    if actions & SEARCH_PHASE != 0 {
        return HANDLER_FOUND;
    }
    // SAFETY: the unwinder passes the context of the frame that it is about to resume.
    unsafe { _Unwind_SetGR(context, RESULT_REGISTER, exception.expose_provenance()) };
    INSTALL_CONTEXT
}
