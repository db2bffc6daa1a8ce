//! What a handle points to.
//!
//! An [`Object`] always lives in an `Arc`, and its handle is its address. Children hold their
//! parents through that `Arc`. The program's references are counted apart, because it can query
//! and misuse them; while there is any, they hold one strong count together.

use crate::backend::Backend;
use crate::process::{self, Generation};
use crate::{Error, Result, export};
use std::any::TypeId;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use ur_api::*;

/// A reference that keeps an object alive, and that the program does not see.
pub type Ref<T> = Arc<Object<T>>;

/// A handle type of the API, and the kind of object that it stands for.
pub trait ObjectHandle: Handle {
    type Object<B: Backend>: 'static;
}

/// The fields before `value` are the same for every `T`, so a handle can be checked before its type
/// is known.
#[repr(C)]
pub struct Object<T> {
    /// Every loader finds the adapter through this word. It is zero once the object is gone.
    table: usize,
    kind: TypeId,
    references: AtomicU32,
    pub generation: Generation,
    value: T,
}

impl<T: 'static> Object<T> {
    /// Makes an object that only this process can use, and that the program has no reference to.
    #[inline]
    pub fn new(value: T) -> Ref<T> {
        Self::of_generation(Generation::current(), value)
    }

    #[inline]
    pub fn of_generation(generation: Generation, value: T) -> Ref<T> {
        let object = Arc::new(Self {
            table: export::table_address(),
            kind: TypeId::of::<T>(),
            references: AtomicU32::new(0),
            generation,
            value,
        });
        // `arc_pointer` takes this up again.
        Arc::as_ptr(&object).expose_provenance();
        object
    }

    /// Makes an object, and a handle that holds the program's one reference to it.
    #[inline(always)]
    pub fn publish<H: Handle>(value: T) -> H {
        let object = Self::new(value);
        object.references.store(1, Relaxed);
        H::from_ptr(Arc::into_raw(object).cast_mut().cast())
    }

    /// Finds the object behind a handle, even if it is from before a fork.
    ///
    /// # Safety
    /// `handle` is null or points to readable memory, and no thread ends the object during `'a`.
    #[inline(always)]
    pub unsafe fn from_handle<'a, H: Handle>(handle: H) -> Result<&'a Self> {
        // No reference is made until the checks have passed, since the memory may be anybody's.
        let header = handle.as_ptr().cast::<Object<()>>();
        // SAFETY: a plausible handle is aligned, and its first word is readable. If that word is
        // our table, it is one of our objects, which all start alike and say which type they hold.
        unsafe {
            if check::is_plausible(header.cast())
                && (*header).table == export::table_address()
                && (*header).kind == TypeId::of::<T>()
            {
                return Ok(&*header.cast());
            }
        }
        let expected = std::any::type_name::<H>();
        Err(wrong_handle(header.addr(), expected, H::INVALID))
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

    /// Finds the object for a call that only lets go of something. `None` means that the call must
    /// not reach the driver, because the process is exiting or the object is the parent's.
    ///
    /// # Safety
    /// `handle` is null or points to readable memory, and no thread ends the object during `'a`.
    #[inline(always)]
    pub unsafe fn for_release<'a, H: Handle>(handle: H) -> Result<Option<&'a Self>> {
        if process::is_exiting() {
            return Ok(None);
        }
        // SAFETY: the handle is null or readable, and its object lives during `'a`.
        let object = unsafe { Self::from_handle(handle)? };
        Ok(object.generation.is_usable().then_some(object))
    }

    /// The pointer that the `Arc` would give. One made from `&self` would not be allowed to reach
    /// the counts in front of the object, or to free it.
    #[inline(always)]
    fn arc_pointer(&self) -> *const Self {
        std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr())
    }

    /// The object's handle. It comes with no reference.
    pub fn handle<H: Handle>(&self) -> H {
        H::from_ptr(self.arc_pointer().cast_mut().cast())
    }

    /// The object's handle, with a new reference of the program's.
    pub fn retained_handle<H: Handle>(&self) -> H {
        self.retain();
        self.handle()
    }

    #[inline]
    pub fn share(&self) -> Ref<T> {
        let pointer = self.arc_pointer();
        // SAFETY: an object only ever exists inside an `Arc`, which `&self` shows to be alive. The
        // new `Arc` takes over the count that is added here.
        unsafe {
            Arc::increment_strong_count(pointer);
            Arc::from_raw(pointer)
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

    /// Drops one of the program's references, and with the last one perhaps the object.
    ///
    /// # Safety
    /// `handle` is null or points to readable memory. No borrow of the object that rests on this
    /// reference is used afterwards.
    #[inline]
    pub unsafe fn release<H: Handle>(handle: H) -> Result {
        // SAFETY: the handle is null or readable, and the reference to be dropped keeps the object
        // alive until the count has changed.
        let Some(object) = (unsafe { Self::for_release(handle)? }) else {
            return Ok(());
        };
        let one_less = |count: u32| count.checked_sub(1);
        let Ok(before) = object.references.fetch_update(AcqRel, Relaxed, one_less) else {
            return Err(Error::new(
                H::INVALID,
                "this handle was released more often than it was retained",
            ));
        };
        if before == 1 {
            // SAFETY: the program's first reference left a strong count behind, in `publish` or
            // `retain`, and this was its last.
            unsafe { Arc::decrement_strong_count(handle.as_ptr().cast::<Self>()) };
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
        // The compiler would remove a plain write, since only a stale handle ever reads it.
        // SAFETY: `&mut self` makes the field valid and ours alone.
        unsafe { (&raw mut self.table).write_volatile(0) };
    }
}
