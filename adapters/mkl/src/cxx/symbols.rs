//! Finds the functions and data of the C++ libraries that the program has loaded.
//!
//! Python loads its modules' libraries outside of the global scope, where `RTLD_NEXT` does not
//! look. So each loaded library is asked in turn.

use crate::error::{Error, Result};
use std::ffi::c_void;
use std::mem::{MaybeUninit, transmute_copy};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use ur_api::release::{loaded_files, loaded_library};

/// The address of the first definition that is not our own. Its library then stays loaded.
pub fn find(symbol: &str) -> Result<usize> {
    let own_library = library_start(find as *const c_void);
    for file in loaded_files() {
        let Some(library) = loaded_library(file) else {
            continue;
        };
        // SAFETY: any symbol is an address, and it is not followed here.
        let found = unsafe { library.get::<*const c_void>(symbol) }.map(|found| *found);
        if let Ok(address) = found
            && library_start(address) != own_library
        {
            library.into_raw();
            return Ok(address.expose_provenance());
        }
    }
    Err(Error::Failed(format!(
        "no library of this process defines {symbol}"
    )))
}

fn library_start(address: *const c_void) -> usize {
    let mut description = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` only compares the address, and zeroes are valid where it writes nothing.
    unsafe {
        libc::dladdr(address, description.as_mut_ptr());
        description.assume_init().dli_fbase.addr()
    }
}

/// A symbol's address, once it has been found.
pub struct Cached(AtomicUsize);

impl Cached {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    pub fn get(&self, find: impl FnOnce() -> Result<usize>) -> Result<usize> {
        let mut address = self.0.load(Relaxed);
        if address == 0 {
            address = find()?;
            self.0.store(address, Relaxed);
        }
        Ok(address)
    }
}

/// A C++ function, with the pointer type `F` that its mangled name and its header give it.
pub struct Function<F> {
    symbol: &'static str,
    address: Cached,
    signature: std::marker::PhantomData<F>,
}

impl<F: Copy> Function<F> {
    pub const fn new(symbol: &'static str) -> Self {
        Self {
            symbol,
            address: Cached::new(),
            signature: std::marker::PhantomData,
        }
    }

    pub fn get(&self) -> Result<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        let address = self.address.get(|| find(self.symbol))?;
        // SAFETY: each `F` is a pointer to an unsafe function, which any address but 0 may be.
        Ok(unsafe { transmute_copy(&address) })
    }
}
