//! Finds the functions and data of the C++ libraries that the program has loaded.

use crate::error::{Error, Result};
use std::mem::transmute_copy;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use ur_api::release::other_definition;

/// The address of the first definition that is not our own.
pub fn find(symbol: &str) -> Result<usize> {
    other_definition(symbol)
        .ok_or_else(|| Error::Failed(format!("no library of this process defines {symbol}")))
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
