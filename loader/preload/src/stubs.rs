//! Finds the function behind an exported stub, on its first call.
//!
//! `stubs.s` has the stubs. Each jumps to the address in its slot, so it leaves the arguments, the
//! result and C++ exceptions alone. While the slot is empty, the stub comes here first.

use crate::{notice, route, warn};
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use ur_api::{UR_RESULT_ERROR_UNSUPPORTED_VERSION, release, ur_result_t};

unsafe extern "C" {
    /// Empties every slot, so that each stub finds its function again.
    #[link_name = "ur_preload_forget"]
    pub safe fn forget_functions();
}

/// Fills the slot of the stub at this address, and returns its function.
#[unsafe(no_mangle)]
extern "C" fn ur_preload_bind(stub: usize, slot: &'static AtomicUsize) -> usize {
    // SAFETY: a stub is an exported symbol, so the dynamic linker has its name as a C string.
    let name = unsafe { CStr::from_ptr(release::describe(stub).dli_sname) }.to_string_lossy();
    notice::ur_preload_library_starts();
    let function = match route::function(&name) {
        Some(function) => function,
        None if name.starts_with("ur") => (refuse as *const ()).expose_provenance(),
        None => {
            // Without us, the dynamic linker would have ended the program with this status.
            warn(&format!("no library of this process defines {name}"));
            // SAFETY: the call has no pointers, and does not return.
            unsafe { libc::_exit(127) }
        }
    };
    slot.store(function, Ordering::Release);
    function
}

/// Stands for a function of the API that no loader in reach has.
extern "C" fn refuse() -> ur_result_t {
    UR_RESULT_ERROR_UNSUPPORTED_VERSION
}
