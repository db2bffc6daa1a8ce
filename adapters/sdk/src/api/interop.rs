//! Native handles that come in from the program, or back from the back end.

use super::prelude::*;
use crate::backend::{NativeHandle, Ownership};

/// Reads the `isNativeHandleOwned` of a call's properties, which may be absent.
pub fn ownership(is_owned: Option<ur_bool_t>) -> Ownership {
    if is_owned.is_some_and(bool::from) {
        Ownership::Taken
    } else {
        Ownership::Borrowed
    }
}

impl Input<'_, ur_native_handle_t> {
    /// The handle of a device or a queue, for which 0 is a value like any other: CUDA numbers its
    /// devices, and has a default stream.
    pub fn native_or_zero<H>(self, ownership: Ownership) -> NativeHandle<H> {
        // SAFETY: a program that imports a handle vouches that it is the driver's, of the kind that
        // the function is for, and says who owns it.
        unsafe { NativeHandle::new(self.raw().0, ownership) }
    }

    /// The handle of any other object. The header leaves native handles unchecked, so 0 is just one
    /// that names no object of the kind `H`.
    pub fn native<H: Handle>(self, ownership: Ownership) -> Result<NativeHandle<H>> {
        ensure!(
            self.raw().0 != 0,
            H::INVALID,
            "the native handle is 0, which names no object of the driver's"
        );
        Ok(self.native_or_zero(ownership))
    }
}

/// A handle that the back end has just reported, such as that of an imported queue's device.
pub struct Reported(pub usize);

impl Reported {
    pub fn borrowed<H>(self) -> NativeHandle<H> {
        // SAFETY: the back end got the handle from its driver, for an object that is alive, and the
        // wrapper will not release it.
        unsafe { NativeHandle::new(self.0, Ownership::Borrowed) }
    }
}

impl Output<'_, ur_native_handle_t> {
    /// Gives the program the native handle of a back end's object.
    pub fn set_native(&self, object: &(impl backend::Native + ?Sized)) -> Result {
        self.set(ur_native_handle_t(object.native()?));
        Ok(())
    }
}
