//! Ownership of the objects whose references the driver counts.
//!
//! opencl3's objects release their handles in `Drop` and panic if that fails, which a library in
//! another program's process must not do. [`Owned`] gives access to such an object, never runs its
//! `Drop`, and releases the handle itself.

use super::error::Check;
use opencl_sys::cl_int;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use ur_adapter_sdk::backend::{NativeHandle, Ownership};
use ur_adapter_sdk::prelude::*;

/// Any `cl_*` handle. opencl-sys gives them all this one type.
pub type RawHandle = *mut c_void;

pub type CountFunction = unsafe fn(RawHandle) -> Result<(), cl_int>;

/// A kind of object that the driver counts references to. It must own nothing but its handle.
pub trait Object {
    /// What follows `clRetain` and `clRelease` in the names of its functions.
    const NAME: &str;
    const RETAIN: CountFunction;
    const RELEASE: CountFunction;

    fn wrap(raw: RawHandle) -> Self;
    fn raw(&self) -> RawHandle;
}

/// One reference to an object.
pub struct Owned<T: Object>(ManuallyDrop<T>);

// SAFETY: OpenCL lets any thread use and release any object.
unsafe impl<T: Object> Send for Owned<T> {}
// SAFETY: OpenCL's functions are thread-safe, except those that use a kernel's arguments. Only a
// `LockedKernel` calls those.
unsafe impl<T: Object> Sync for Owned<T> {}

impl<T: Object> Owned<T> {
    /// # Safety
    ///
    /// `raw` must be a live object of this kind. The result takes over one reference to it.
    #[inline]
    pub unsafe fn from_raw(raw: RawHandle) -> Self {
        Self(ManuallyDrop::new(T::wrap(raw)))
    }

    /// # Safety
    ///
    /// `object` must be one that opencl3 has just created.
    pub unsafe fn from_created(object: T) -> Self {
        Self(ManuallyDrop::new(object))
    }

    /// Takes over the program's reference if it is given up, and otherwise adds one.
    pub fn import(native: NativeHandle<T::UrHandle>) -> Result<Self>
    where
        T: Importable,
    {
        let raw = raw_handle(&native);
        if native.ownership() == Ownership::Borrowed {
            // SAFETY: a `NativeHandle` is a live object of the kind that its type names.
            unsafe { T::RETAIN(raw) }.check(format_args!("clRetain{}", T::NAME))?;
        }
        // SAFETY: the object is live, and the reference was either given to us or just added.
        Ok(unsafe { Self::from_raw(raw) })
    }

    /// One more reference to the same object.
    #[inline]
    pub fn share(&self) -> Result<Self> {
        let raw = self.raw();
        // SAFETY: our own reference keeps the object alive.
        unsafe { T::RETAIN(raw) }.check(format_args!("clRetain{}", T::NAME))?;
        // SAFETY: the reference that was just added is the result's.
        Ok(unsafe { Self::from_raw(raw) })
    }

    /// The handle as the API gives it to the program.
    pub fn native(&self) -> usize {
        self.raw().expose_provenance()
    }
}

impl<T: Object> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Object> Drop for Owned<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this value has one reference, and does not use the handle again.
        let outcome = unsafe { T::RELEASE(self.raw()) };
        if let Err(error) = outcome.check(format_args!("clRelease{}", T::NAME)) {
            tracing::debug!("{error}");
        }
    }
}

/// Names the API's handle type whose native handle is an object of this kind.
pub trait Importable: Object {
    type UrHandle;
}

pub fn raw_handle<H>(native: &NativeHandle<H>) -> RawHandle {
    std::ptr::with_exposed_provenance_mut(native.raw())
}

/// An object that something else keeps alive for `'a`, so that using it costs no retain.
pub struct Borrowed<'a, T> {
    object: ManuallyDrop<T>,
    owner: PhantomData<&'a ()>,
}

impl<T> Borrowed<'_, T> {
    /// `object` is never dropped, so it gives back no reference.
    pub(super) fn new(object: T) -> Self {
        Self {
            object: ManuallyDrop::new(object),
            owner: PhantomData,
        }
    }
}

impl<T> Deref for Borrowed<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}
