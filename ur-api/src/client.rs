//! Calling the API from Rust, through any implementation of the loader.

use crate::call::{self, Call, Entry, FUNCTIONS, ID_LIMIT};
use crate::*;
use libloading::Library;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

/// A loader, opened at run time. It has one method for each function of the API.
pub struct Client {
    entries: [Option<Entry>; ID_LIMIT],
    library: Library,
}

impl Client {
    /// # Safety
    /// `path` is a loader whose functions have this crate's signatures.
    pub unsafe fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the caller's promise.
        let library = unsafe { Library::new(path)? };
        let mut entries = [None; ID_LIMIT];
        for function in FUNCTIONS {
            // SAFETY: an entry is only called with the signature that belongs to its name.
            entries[function.id.0 as usize] = unsafe { library.get(function.name) }
                .ok()
                .map(|entry| *entry);
        }
        Ok(Self { entries, library })
    }

    /// The `lib` folder of the installed tree whose `bin` holds the running program.
    pub fn installed_libraries() -> std::io::Result<PathBuf> {
        let program = std::env::current_exe()?;
        Ok(program.ancestors().nth(2).unwrap_or(&program).join("lib"))
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    pub fn has(&self, function: ur_function_t) -> bool {
        self.entries
            .get(function.0 as usize)
            .is_some_and(Option::is_some)
    }

    /// Makes a call. A function that the loader does not export is an unsupported feature.
    ///
    /// # Safety
    /// The arguments are valid as the API defines it.
    #[inline(always)]
    pub unsafe fn call<C: Call>(&self, call: C) -> ur_result_t {
        match self.entries[C::FUNCTION.id.0 as usize] {
            // SAFETY: the entry was found under this function's name.
            Some(entry) => unsafe { call.invoke(entry) },
            None => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        }
    }
}

macro_rules! methods {
    ($($name:ident = $id:ident { $($field:ident: $ty:ty [$($role:ident)*] $($link:ident=$to:ident)*;)* })*) => {
        #[allow(clippy::too_many_arguments)]
        impl Client {$(
            /// # Safety
            /// The arguments are valid as the API defines it.
            #[inline(always)]
            pub unsafe fn $name(&self, $($field: $ty),*) -> ur_result_t {
                // SAFETY: the caller's promise.
                unsafe { self.call(call::$name { $($field),* }) }
            }
        )*}
    };
}

for_each_function!(methods);

impl ur_result_t {
    pub fn ok(self) -> Result<(), Self> {
        if self == UR_RESULT_SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }
}

/// Runs a `ur*Get` function twice: for the number of handles, then for the handles.
pub fn list<H: Default + Clone>(
    get: impl Fn(u32, *mut H, *mut u32) -> ur_result_t,
) -> Result<Vec<H>, ur_result_t> {
    let mut count = 0;
    get(0, null_mut(), &mut count).ok()?;
    let mut handles = vec![H::default(); count as usize];
    if count > 0 {
        get(count, handles.as_mut_ptr(), null_mut()).ok()?;
    }
    Ok(handles)
}

/// A `ur*GetInfo` function with its leading arguments bound.
pub trait Query: Fn(usize, *mut c_void, *mut usize) -> ur_result_t {}

impl<F: Fn(usize, *mut c_void, *mut usize) -> ur_result_t> Query for F {}

/// Runs a query whose answer is one `T`.
///
/// # Safety
/// Any bytes are a valid `T`, as they are for every type of this crate.
pub unsafe fn value<T>(query: impl Query) -> Result<T, ur_result_t> {
    let mut value = MaybeUninit::<T>::zeroed();
    query(size_of::<T>(), value.as_mut_ptr().cast(), null_mut()).ok()?;
    // SAFETY: the caller's promise.
    Ok(unsafe { value.assume_init() })
}

/// Runs a query twice: for the size of its answer, then for the answer.
pub fn array<T: Default + Clone>(query: impl Query) -> Result<Vec<T>, ur_result_t> {
    let mut size = 0;
    query(0, null_mut(), &mut size).ok()?;
    let mut values = vec![T::default(); size.div_ceil(size_of::<T>())];
    if size > 0 {
        query(size, values.as_mut_ptr().cast(), null_mut()).ok()?;
    }
    Ok(values)
}

pub fn text(query: impl Query) -> Result<String, ur_result_t> {
    Ok(String::from_utf8_lossy(&array(query)?)
        .trim_end_matches('\0')
        .to_owned())
}
