//! What a handle points to.

use crate::process::{self, Generation};
use crate::{Error, Result, export};
use std::any::TypeId;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use ur_api::*;

/// Children hold their parents through a `Ref`. All of the program's references together hold one more.
pub type Ref<T> = Arc<Object<T>>;

#[repr(C)]
pub struct Object<T> {
    /// Every loader finds the adapter through this word. It is zero once the object is gone.
    table: AtomicUsize,
    kind: TypeId,
    references: AtomicU32,
    pub generation: Generation,
    value: T,
}

impl<T: 'static> Object<T> {
    #[inline]
    pub fn new(value: T) -> Ref<T> {
        Self::of_generation(Generation::current(), value)
    }

    #[inline]
    pub fn of_generation(generation: Generation, value: T) -> Ref<T> {
        let table = export::table_address().into();
        Arc::new(Self {
            table,
            kind: TypeId::of::<T>(),
            references: 0.into(),
            generation,
            value,
        })
    }

    /// Makes an object, and a handle that holds the program's one reference to it.
    #[inline(always)]
    pub fn publish<H: Handle>(value: T) -> H {
        let object = Self::new(value);
        object.references.store(1, Relaxed);
        H::from_ptr(Arc::into_raw(object).cast_mut().cast())
    }

    /// # Safety
    /// `handle` is null or points to readable memory, and no other thread ends the object during `'a`.
    #[inline(always)]
    pub unsafe fn get<'a, H: Handle>(handle: H) -> Result<&'a Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::get_after_fork(handle)?.usable() }
    }

    /// Refuses an object that did not survive a fork.
    #[inline(always)]
    pub fn usable(&self) -> Result<&Self> {
        if self.generation.is_usable() {
            Ok(self)
        } else {
            Err(process::forked())
        }
    }

    /// For a call that only lets go of something. `None` means that it must not reach the driver, because the
    /// process is exiting or the object is the parent's.
    ///
    /// # Safety
    /// As for [`Self::get`].
    #[inline(always)]
    pub unsafe fn get_for_release<'a, H: Handle>(handle: H) -> Result<Option<&'a Self>> {
        if process::is_exiting() {
            return Ok(None);
        }
        // SAFETY: the caller vouches for the handle.
        let object = unsafe { Self::get_after_fork(handle)? };
        Ok(object.generation.is_usable().then_some(object))
    }

    /// For what a forked child may still do.
    ///
    /// # Safety
    /// As for [`Self::get`].
    #[inline(always)]
    pub unsafe fn get_after_fork<'a, H: Handle>(handle: H) -> Result<&'a Self> {
        let header = handle.as_ptr().cast::<Object<()>>();
        // SAFETY: all objects start alike, and the header says which type follows.
        unsafe {
            if check::is_plausible(header.cast())
                && (*header).table.load(Relaxed) == export::table_address()
                && (*header).kind == TypeId::of::<T>()
            {
                return Ok(&*header.cast());
            }
        }
        Err(wrong_handle(
            header.addr(),
            std::any::type_name::<H>(),
            H::INVALID,
        ))
    }

    /// # Safety
    /// As for [`Self::get`].
    pub unsafe fn optional<'a, H: Handle>(handle: H) -> Result<Option<&'a Self>> {
        // SAFETY: the caller's promise.
        (!handle.as_ptr().is_null())
            .then(|| unsafe { Self::get(handle) })
            .transpose()
    }

    pub fn handle<H: Handle>(&self) -> H {
        H::from_ptr(std::ptr::from_ref(self).cast_mut().cast())
    }

    #[inline]
    pub fn share(&self) -> Ref<T> {
        // SAFETY: an object only ever exists inside an `Arc`.
        unsafe {
            Arc::increment_strong_count(self);
            Arc::from_raw(self)
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// The program's references. An object that only its children keep alive counts as having one.
    pub fn references(&self) -> u32 {
        self.references.load(Relaxed).max(1)
    }

    pub fn retain(&self) {
        if self.references.fetch_add(1, Relaxed) == 0 {
            std::mem::forget(self.share());
        }
    }

    /// # Safety
    /// As for [`Self::get`].
    #[inline]
    pub unsafe fn release<H: Handle>(handle: H) -> Result {
        // SAFETY: the caller's promise.
        let Some(object) = (unsafe { Self::get_for_release(handle)? }) else {
            return Ok(());
        };
        match object
            .references
            .fetch_update(AcqRel, Relaxed, |count| count.checked_sub(1))
        {
            // SAFETY: this is the count that `publish` or `retain` left behind.
            Ok(1) => unsafe { Arc::decrement_strong_count(handle.as_ptr().cast::<Self>()) },
            Ok(_) => {}
            Err(_) => {
                return Err(Error::new(
                    H::INVALID,
                    "this handle was released more often than it was retained",
                ));
            }
        }
        Ok(())
    }
}

#[cold]
fn wrong_handle(address: usize, expected: &str, code: ur_result_t) -> Error {
    let expected = expected.trim_start_matches("ur_api::");
    match address {
        0 => error!(
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            "a {expected} is null; pass a handle"
        ),
        _ => error!(
            code,
            "{address:#x} is not a live {expected} of this adapter; check where it came from"
        ),
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        // SAFETY: the field is ours. The write is volatile because it only matters to a stale handle.
        unsafe { self.table.as_ptr().write_volatile(0) };
    }
}
