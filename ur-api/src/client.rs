//! Calling the API from Rust, through any implementation of the loader.
//!
//! A [`Client`] looks every function up once, so the same program can drive our loader or Intel's.
//! [`list`], [`value`], [`array()`] and [`text`] run the API's two-step pattern of asking for a
//! size and then for the contents. They only lend a buffer to a closure: the closure makes the
//! unsafe call, and answers for what it writes there.

use crate::call::{self, Call, Entry, FUNCTIONS, ID_LIMIT};
use crate::*;
use libloading::Library;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

/// A loader, opened at run time. It has one method for each function of the API.
pub struct Client {
    /// By function id. Each was found under its function's name in `library`.
    entries: [Option<Entry>; ID_LIMIT],
    library: Library,
}

impl Client {
    /// Loads a loader. It does not call `urLoaderInit`.
    ///
    /// # Safety
    /// `path` is a loader whose functions have this crate's signatures.
    pub unsafe fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the file is a loader, whose initialisers are made to run in any program.
        let library = unsafe { Library::new(path)? };
        let mut entries = [None; ID_LIMIT];
        for function in FUNCTIONS {
            // SAFETY: the symbol is a function, and `library` is kept for as long as its address.
            if let Ok(entry) = unsafe { library.get::<Entry>(function.name) } {
                entries[function.id.0 as usize] = Some(*entry);
            }
        }
        Ok(Self { entries, library })
    }

    /// The `lib` folder of the installed tree whose `bin` holds the running program.
    pub fn installed_libraries() -> std::io::Result<PathBuf> {
        let program = std::env::current_exe()?;
        let tree = program.ancestors().nth(2).unwrap_or(&program);
        Ok(tree.join("lib"))
    }

    /// The loader's library, for symbols that are not in the API table.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// Whether the loader exports this function.
    pub fn has(&self, function: ur_function_t) -> bool {
        matches!(self.entries.get(function.0 as usize), Some(Some(_)))
    }

    /// Makes a call. A function that the loader does not export is an unsupported feature.
    ///
    /// # Safety
    /// The arguments are valid as the API defines it.
    #[inline(always)]
    pub unsafe fn call<C: Call>(&self, call: C) -> ur_result_t {
        match self.entries[C::FUNCTION.id.0 as usize] {
            // SAFETY: the entry was found under this function's name, so it has its signature, and
            // this method requires valid arguments.
            Some(entry) => unsafe { call.invoke(entry) },
            None => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        }
    }
}

macro_rules! methods {
    ($($name:ident = $id:ident { $($field:ident: $ty:ty [$($role:ident)*] $($link:ident=$to:ident)*;)* })*) => {
        #[allow(clippy::too_many_arguments)]
        impl Client {$(
            #[doc = concat!("Makes the call [`call::", stringify!($name), "`].")]
            ///
            /// # Safety
            /// The arguments are valid as the API defines it.
            #[inline(always)]
            pub unsafe fn $name(&self, $($field: $ty),*) -> ur_result_t {
                // SAFETY: the record holds the arguments, which this method requires to be valid.
                unsafe { self.call(call::$name { $($field),* }) }
            }
        )*}
    };
}

for_each_function!(methods);

impl ur_result_t {
    /// Turns any code but success into an error, for use with `?`.
    pub fn ok(self) -> Result<(), Self> {
        if self == UR_RESULT_SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }
}

/// Runs a `ur*Get` function twice: for the number of handles, then for the handles.
///
/// `get` receives the room, the list and the place for the count. It may write only valid `H`s.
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
///
/// It receives a buffer's size, that buffer or null, and the place for the answer's size or null.
pub trait Query: Fn(usize, *mut c_void, *mut usize) -> ur_result_t {}

impl<F: Fn(usize, *mut c_void, *mut usize) -> ur_result_t> Query for F {}

/// Runs a query whose answer is one `T`.
///
/// # Safety
/// Any bytes are a valid `T`, as they are for every type of this crate.
pub unsafe fn value<T>(query: impl Query) -> Result<T, ur_result_t> {
    let mut value = MaybeUninit::<T>::zeroed();
    query(size_of::<T>(), value.as_mut_ptr().cast(), null_mut()).ok()?;
    // SAFETY: each byte is 0 or was written by the query, and any bytes are a valid `T`.
    Ok(unsafe { value.assume_init() })
}

/// Runs a query twice: for the size of its answer, then for the answer.
///
/// The buffer holds `T`s, so the unsafe code in `query` may write only valid ones.
pub fn array<T: Default + Clone>(query: impl Query) -> Result<Vec<T>, ur_result_t> {
    let mut size = 0;
    query(0, null_mut(), &mut size).ok()?;
    let mut values = vec![T::default(); size.div_ceil(size_of::<T>())];
    if size > 0 {
        query(size, values.as_mut_ptr().cast(), null_mut()).ok()?;
    }
    Ok(values)
}

/// Runs a query whose answer is a C string.
pub fn text(query: impl Query) -> Result<String, ur_result_t> {
    let bytes = array::<u8>(query)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_end_matches('\0').to_owned())
}
