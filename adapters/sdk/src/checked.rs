//! The arguments of a call, in types that make them safe to use.
//!
//! Whoever calls a function of the API promises that each pointer is null or points to what the API
//! table says, and that no other thread ends an object while the call uses it. A [`Checked`] holds
//! the arguments of such a call. It has a method for each parameter, generated from the table, that
//! wraps the value by its role there: an [`Input`], an [`InputList`] with its length, an [`Output`]
//! or an [`OutputList`]. Those follow the pointer, so the functions in `api` need no `unsafe` for
//! their own parameters. Plain numbers are read as fields.
//!
//! The wrappers borrow the call, so nothing that they lead to can be used after it has returned.

use crate::Result;
use crate::backend::Backend;
use crate::command::Address;
use crate::object::{Object, ObjectHandle};
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ops::Deref;
use ur_api::reflect::Role;
use ur_api::*;

/// The arguments `C` of a call that is in progress.
pub struct Checked<C>(C);

impl<C> Checked<C> {
    /// # Safety
    /// Each pointer and handle in `call`, and in the structs that it leads to, is null or valid as
    /// the API table describes it, for as long as the result lives.
    #[inline(always)]
    pub unsafe fn new(call: C) -> Self {
        Self(call)
    }
}

impl<C> Deref for Checked<C> {
    type Target = C;

    #[inline(always)]
    fn deref(&self) -> &C {
        &self.0
    }
}

/// A raw pointer of either mutability. The API does not mark all of its inputs `const`.
pub trait RawPointer: Copy {
    type Target;
    fn get(self) -> *const Self::Target;
}

impl<T> RawPointer for *const T {
    type Target = T;

    #[inline(always)]
    fn get(self) -> *const T {
        self
    }
}

impl<T> RawPointer for *mut T {
    type Target = T;

    #[inline(always)]
    fn get(self) -> *const T {
        self
    }
}

/// A handle, a struct that holds handles or pointers, or a pointer to one value, to a string or to
/// the program's memory.
#[derive(Clone, Copy)]
pub struct Input<'a, T> {
    raw: T,
    call: PhantomData<&'a ()>,
}

impl<T> Input<'_, T> {
    /// Wraps a parameter, or a member of a struct that a parameter leads to.
    ///
    /// # Safety
    /// `raw` is null, or valid as the API table describes it for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(raw: T) -> Self {
        Self {
            raw,
            call: PhantomData,
        }
    }

    #[inline(always)]
    pub fn raw(self) -> T {
        self.raw
    }
}

impl<'a, H: ObjectHandle> Input<'a, H> {
    /// The object behind a handle, unless it is of another type, adapter or process.
    #[inline(always)]
    pub fn object<B: Backend>(self) -> Result<&'a Object<H::Object<B>>> {
        self.object_even_after_fork::<B>()?.usable()
    }

    /// As [`Self::object`], for a handle that may be null.
    #[inline]
    pub fn optional_object<B: Backend>(self) -> Result<Option<&'a Object<H::Object<B>>>> {
        if self.raw.as_ptr().is_null() {
            return Ok(None);
        }
        self.object::<B>().map(Some)
    }

    /// As [`Self::object`], for what a forked child may still do with its parent's objects.
    #[inline(always)]
    pub fn object_even_after_fork<B: Backend>(self) -> Result<&'a Object<H::Object<B>>> {
        // SAFETY: an input handle is null or points to an object that lives during the call.
        unsafe { Object::from_handle(self.raw) }
    }

    /// As [`Self::object`], for a call that only lets go of something. `None` means that the call
    /// must not reach the driver.
    #[inline(always)]
    pub fn object_for_release<B: Backend>(self) -> Result<Option<&'a Object<H::Object<B>>>> {
        // SAFETY: an input handle is null or points to an object that lives during the call.
        unsafe { Object::for_release(self.raw) }
    }
}

impl<'a, P: RawPointer<Target: Default>> Input<'a, P> {
    /// The struct that an optional parameter points to.
    #[inline(always)]
    pub fn optional(self) -> Option<&'a P::Target> {
        // SAFETY: the pointer is null or points to one value, and any bytes make a valid value of
        // the API's types. The `Default` bound keeps out `c_void`, for which that is not so.
        unsafe { self.raw.get().as_ref() }
    }

    /// The struct that a required parameter points to.
    #[inline]
    pub fn required(self) -> Result<&'a P::Target> {
        self.optional().ok_or_else(null_pointer)
    }
}

impl<'a> Input<'a, *const c_char> {
    /// The string, which is empty if the pointer is null.
    pub fn text(self) -> &'a CStr {
        if self.raw.is_null() {
            return c"";
        }
        // SAFETY: an input `char` pointer that is not null points to a C string.
        unsafe { CStr::from_ptr(self.raw) }
    }
}

impl<P: RawPointer<Target = c_void>> Input<'_, P> {
    /// The memory that a command reads or writes.
    #[inline(always)]
    pub fn memory(self) -> ProgramMemory {
        ProgramMemory(Address::of(self.raw.get()))
    }
}

/// A loader has refused such calls already, so only an adapter's own caller can meet this.
#[cold]
fn null_pointer() -> crate::Error {
    error!(
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "a pointer is null; this call needs it"
    )
}

/// A place in the memory that the program passed for a command. The program keeps as much of it
/// valid as the same call's sizes span, until the command has run.
#[derive(Clone, Copy)]
pub struct ProgramMemory(Address);

impl ProgramMemory {
    #[inline(always)]
    pub fn address(self) -> Address {
        self.0
    }

    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.offset(bytes))
    }
}

/// A pointer whose length is another parameter. For `c_void`, the length is in bytes.
pub struct InputList<'a, T> {
    first: *const T,
    length: usize,
    call: PhantomData<&'a T>,
}

impl<T> InputList<'_, T> {
    /// Wraps a parameter, or a member of a struct that a parameter leads to.
    ///
    /// # Safety
    /// `first` is null, or points to `length` items that are valid as the API table describes them
    /// for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(first: *const T, length: usize) -> Self {
        Self {
            first,
            length,
            call: PhantomData,
        }
    }

    pub fn empty() -> Self {
        Self {
            first: std::ptr::null(),
            length: 0,
            call: PhantomData,
        }
    }

    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.first.is_null()
    }

    /// The length that the program gave, even for a null pointer.
    #[inline(always)]
    pub fn length(&self) -> usize {
        self.length
    }
}

impl<'a, T: Copy> InputList<'a, T> {
    /// The items, of which a null pointer has none.
    #[inline(always)]
    pub fn items(&self) -> &'a [T] {
        if self.first.is_null() {
            return &[];
        }
        // SAFETY: a list that is not null has `length` items.
        unsafe { std::slice::from_raw_parts(self.first, self.length) }
    }

    /// The items as inputs of their own, for a list of handles.
    #[inline(always)]
    pub fn inputs(&self) -> impl Iterator<Item = Input<'a, T>> + use<'a, T> {
        // SAFETY: each item of an input list is valid during the call, as the list is.
        self.items().iter().map(|&raw| unsafe { Input::new(raw) })
    }

    /// The items as inputs of their own, for a list of structs that hold pointers or handles.
    #[inline(always)]
    pub fn structs(&self) -> impl Iterator<Item = Input<'a, &'a T>> + use<'a, T> {
        // SAFETY: what the items of an input list lead to is valid during the call, as the list is.
        self.items().iter().map(|item| unsafe { Input::new(item) })
    }
}

impl<'a> InputList<'a, c_void> {
    /// The bytes, of which a null pointer has none.
    #[inline(always)]
    pub fn bytes(&self) -> &'a [u8] {
        // SAFETY: the length of a list of `c_void` counts bytes.
        unsafe { InputList::new(self.first.cast::<u8>(), self.length) }.items()
    }
}

/// Where the call puts one value. It is null if the caller does not want the value.
pub struct Output<'a, T> {
    target: *mut T,
    call: PhantomData<&'a ()>,
}

impl<T> Output<'_, T> {
    /// # Safety
    /// `target` is null, or has room for a `T` for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(target: *mut T) -> Self {
        Self {
            target,
            call: PhantomData,
        }
    }

    /// An output that nobody wants.
    pub fn unwanted() -> Self {
        Self {
            target: std::ptr::null_mut(),
            call: PhantomData,
        }
    }

    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        !self.target.is_null()
    }

    /// What the output holds before the call sets it, for one that the table says is an input too.
    /// That may be any bytes.
    pub fn given(&self) -> Option<T>
    where
        T: Handle,
    {
        // SAFETY: an output that is not null has room for one value, and any bytes make a handle.
        self.is_wanted()
            .then(|| unsafe { self.target.read_volatile() })
    }

    #[inline(always)]
    pub fn set(&self, value: T) {
        if self.is_wanted() {
            // SAFETY: an output that is not null has room for one value.
            unsafe { self.target.write(value) };
        }
    }
}

/// Where the call puts several values, as many as another parameter gives room for. For `c_void`,
/// the room is in bytes.
pub struct OutputList<'a, T> {
    first: *mut T,
    room: usize,
    call: PhantomData<&'a ()>,
}

impl<T> OutputList<'_, T> {
    /// # Safety
    /// `first` is null, or has room for `room` items for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(first: *mut T, room: usize) -> Self {
        Self {
            first,
            room,
            call: PhantomData,
        }
    }

    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        !self.first.is_null()
    }

    /// How many items fit, which is none if the list is not wanted.
    #[inline(always)]
    pub fn room(&self) -> usize {
        if self.is_wanted() { self.room } else { 0 }
    }

    /// Sets one item, if there is room for it.
    pub fn set(&self, index: usize, value: T) {
        if index < self.room() {
            // SAFETY: the list is not null, and has room for more than `index` items.
            unsafe { self.first.add(index).write(value) };
        }
    }
}

impl OutputList<'_, c_void> {
    /// Writes the answer to a query, if it is wanted.
    #[inline(always)]
    pub fn write_answer(&self, bytes: &[u8]) -> Result {
        if !self.is_wanted() {
            return Ok(());
        }
        let needed = bytes.len();
        let room = self.room;
        ensure!(
            needed <= room,
            UR_RESULT_ERROR_INVALID_SIZE,
            "the answer has {needed} bytes, but propSize is {room}"
        );
        let target = self.first.cast::<u8>();
        // SAFETY: the target is not null, has room for `needed` bytes, and is the caller's memory,
        // which the answer is not.
        unsafe {
            if needed == 4 {
                // With a constant length, the commonest size needs no call to `memcpy`.
                target.copy_from_nonoverlapping(bytes.as_ptr(), 4);
            } else {
                target.copy_from_nonoverlapping(bytes.as_ptr(), needed);
            }
        }
        Ok(())
    }
}

/// The length of a list. A work size has at most three entries, whatever its count says.
#[inline(always)]
fn list_length(given: usize, roles: &[Role]) -> usize {
    if roles.iter().any(|role| role.has(Role::DIMENSIONS)) {
        given.min(3)
    } else {
        given
    }
}

/// Makes the method for one parameter, from its roles and links in the table.
macro_rules! accessor {
    ($field:ident: $ty:ty [$($role:ident)*] bytes=$length:ident $($other:tt)*) => {
        accessor!($field: $ty [$($role)*] count=$length);
    };
    ($field:ident: $ty:ty [OUT $($role:ident)*] count=$length:ident $($other:tt)*) => {
        #[inline(always)]
        pub fn $field(&self) -> OutputList<'_, <$ty as RawPointer>::Target> {
            let room = list_length(self.$length as usize, &[$(Role::$role),*]);
            // SAFETY: the table says that this parameter is an output with that much room.
            unsafe { OutputList::new(self.0.$field, room) }
        }
    };
    ($field:ident: $ty:ty [OUT $($role:ident)*] $($other:tt)*) => {
        #[inline(always)]
        pub fn $field(&self) -> Output<'_, <$ty as RawPointer>::Target> {
            // SAFETY: the table says that this parameter is an output.
            unsafe { Output::new(self.0.$field) }
        }
    };
    ($field:ident: $ty:ty [$($role:ident)*] count=$length:ident $($other:tt)*) => {
        #[inline(always)]
        pub fn $field(&self) -> InputList<'_, <$ty as RawPointer>::Target> {
            let length = list_length(self.$length as usize, &[$(Role::$role),*]);
            // SAFETY: the table says that this parameter is a list of that length.
            unsafe { InputList::new(self.0.$field.get(), length) }
        }
    };
    ($field:ident: $ty:ty [$($role:ident)*] $($other:tt)*) => {
        #[inline(always)]
        pub fn $field(&self) -> Input<'_, $ty> {
            // SAFETY: the parameters of a checked call are valid while it lives.
            unsafe { Input::new(self.0.$field) }
        }
    };
}

macro_rules! accessors {
    ($($name:ident = $id:ident {
        $($field:ident: $ty:ty [$($role:ident)*] $($link:ident=$to:ident)*;)*
    })*) => {$(
        #[allow(dead_code, non_snake_case, clippy::unnecessary_cast)]
        impl Checked<call::$name> {
            $(accessor!($field: $ty [$($role)*] $($link=$to)*);)*
        }
    )*};
}

for_each_function!(accessors);
