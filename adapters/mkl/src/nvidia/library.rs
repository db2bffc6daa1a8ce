//! Loads NVIDIA's libraries on first use, and calls their functions with cudarc's signatures.
//!
//! cudarc's own wrappers are never run. They look for a library by themselves, panic if it is
//! missing, and return a Rust enum that a newer library's code would break.

use super::driver;
use crate::cxx::symbols::Cached;
use crate::error::{Error, Result};
use std::ffi::{OsString, c_int};
use std::sync::OnceLock;
use ur_api::nvidia;

pub struct Library {
    /// The driver has none, since it is always there.
    description: Option<&'static nvidia::Library>,
    /// It is never closed. A failure is not kept, so a notebook can install it and try again.
    opened: OnceLock<libloading::Library>,
    statuses: Statuses,
}

/// The results that have an exception of their own.
struct Statuses {
    out_of_memory: c_int,
    invalid_value: c_int,
    not_supported: c_int,
}

const fn library(description: Option<&'static nvidia::Library>, statuses: Statuses) -> Library {
    Library {
        description,
        opened: OnceLock::new(),
        statuses,
    }
}

pub static DRIVER: Library = {
    use cudarc::driver::sys::CUresult::*;
    let statuses = Statuses {
        out_of_memory: CUDA_ERROR_OUT_OF_MEMORY as c_int,
        invalid_value: CUDA_ERROR_INVALID_VALUE as c_int,
        not_supported: CUDA_ERROR_NOT_SUPPORTED as c_int,
    };
    library(None, statuses)
};

pub static CUBLAS: Library = {
    use cudarc::cublas::sys::cublasStatus_t::*;
    let statuses = Statuses {
        out_of_memory: CUBLAS_STATUS_ALLOC_FAILED as c_int,
        invalid_value: CUBLAS_STATUS_INVALID_VALUE as c_int,
        not_supported: CUBLAS_STATUS_NOT_SUPPORTED as c_int,
    };
    library(Some(&nvidia::CUBLAS), statuses)
};

pub static CUSOLVER: Library = {
    use cudarc::cusolver::sys::cusolverStatus_t::*;
    let statuses = Statuses {
        out_of_memory: CUSOLVER_STATUS_ALLOC_FAILED as c_int,
        invalid_value: CUSOLVER_STATUS_INVALID_VALUE as c_int,
        not_supported: CUSOLVER_STATUS_NOT_SUPPORTED as c_int,
    };
    library(Some(&nvidia::CUSOLVER), statuses)
};

pub static CUFFT: Library = {
    use cudarc::cufft::sys::cufftResult_t::*;
    let statuses = Statuses {
        out_of_memory: CUFFT_ALLOC_FAILED as c_int,
        invalid_value: CUFFT_INVALID_VALUE as c_int,
        not_supported: CUFFT_NOT_SUPPORTED as c_int,
    };
    library(Some(&nvidia::CUFFT), statuses)
};

pub static CUSPARSE: Library = {
    use cudarc::cusparse::sys::cusparseStatus_t::*;
    let statuses = Statuses {
        out_of_memory: CUSPARSE_STATUS_ALLOC_FAILED as c_int,
        invalid_value: CUSPARSE_STATUS_INVALID_VALUE as c_int,
        not_supported: CUSPARSE_STATUS_NOT_SUPPORTED as c_int,
    };
    library(Some(&nvidia::CUSPARSE), statuses)
};

impl Library {
    fn title(&self) -> &'static str {
        self.description
            .map_or("NVIDIA's driver", |library| library.title)
    }

    pub fn load(&self) -> Result {
        self.opened().map(drop)
    }

    fn opened(&self) -> Result<&libloading::Library> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let opened = match self.description {
            Some(library) => {
                let cuda = driver::major_version()?;
                let remedy = format!("run `{}`", library.install_command(cuda));
                let Some(file) = library.find(cuda, &[]) else {
                    let (title, soname) = (library.title, library.soname(cuda));
                    return Err(Error::Failed(format!(
                        "it needs {title} on this GPU, and there is no {soname}; {remedy}, or add \
                         its folder to LD_LIBRARY_PATH"
                    )));
                };
                self.open(file.into(), &remedy)?
            }
            None => self.open("libcuda.so.1".into(), "run `urinfo --doctor`")?,
        };
        Ok(self.opened.get_or_init(|| opened))
    }

    fn open(&self, file: OsString, remedy: &str) -> Result<libloading::Library> {
        // SAFETY: NVIDIA's libraries may be loaded at any time, on any thread.
        unsafe { libloading::Library::new(file) }.map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            let title = self.title();
            Error::Failed(format!("{title} does not load ({cause}); {remedy}"))
        })
    }

    /// The function of this name, with the parameters that `declared` has.
    pub fn function<S: Signature>(
        &self,
        name: &str,
        cache: &Cached,
        _declared: S,
    ) -> Result<S::InC> {
        let address = cache.get(|| {
            // SAFETY: any symbol is an address, and it is not followed here.
            let symbol = unsafe { self.opened()?.get::<usize>(name) };
            symbol.map(|address| *address).map_err(|_| {
                let title = self.title();
                Error::Failed(format!(
                    "{title} has no {name}; update it to CUDA 12 or later"
                ))
            })
        })?;
        // SAFETY: `InC` is a pointer to an unsafe function, which any address but 0 may be.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    pub fn check(&self, function: &str, status: c_int) -> Result {
        if status == 0 {
            return Ok(());
        }
        let cause = format!("{function} of {} returned {status}", self.title());
        Err(if status == self.statuses.out_of_memory {
            Error::OutOfMemory(cause)
        } else if status == self.statuses.invalid_value {
            Error::invalid(format!(
                "{cause}, for a size or an increment that it does not take"
            ))
        } else if status == self.statuses.not_supported {
            Error::Unimplemented(format!("{cause}, for sizes or types that it does not take"))
        } else {
            Error::Failed(cause)
        })
    }
}

/// The type of one of cudarc's wrappers.
pub trait Signature {
    /// The type of the library's own function, whose status is a plain integer.
    type InC;
}

macro_rules! signatures {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<Status, $first, $($rest),*> Signature for unsafe fn($first, $($rest),*) -> Status {
            type InC = unsafe extern "C" fn($first, $($rest),*) -> c_int;
        }
        signatures!($($rest)*);
    };
}

signatures!(A B C D E F G H I J K L M N O P Q R S T U V W);

/// Stands for the type of an argument, which the compiler takes from cudarc.
macro_rules! inferred {
    ($argument:expr) => {
        _
    };
}

/// Calls a library's function, as the module `sys` in scope declares it. It needs an `unsafe`
/// block.
macro_rules! call {
    ($library:ident.$name:ident($($argument:expr),* $(,)?)) => {{
        static ADDRESS: $crate::cxx::symbols::Cached = $crate::cxx::symbols::Cached::new();
        let declared: unsafe fn($($crate::nvidia::library::inferred!($argument)),*) -> _ = sys::$name;
        match $library.function(stringify!($name), &ADDRESS, declared) {
            Ok(function) => $library.check(stringify!($name), function($($argument),*)),
            Err(error) => Err(error),
        }
    }};
}

/// Calls the one of four functions that is for this type: float, double, and their complex types.
/// A `_` stands for one that the library lacks.
macro_rules! call_for_type {
    ($ty:expr, $library:ident.[$s:tt $d:tt $c:tt $z:tt] $arguments:tt) => {
        match $ty {
            $crate::types::Type::F32 => call_for_type!(@ $library.$s $arguments),
            $crate::types::Type::F64 => call_for_type!(@ $library.$d $arguments),
            $crate::types::Type::C32 => call_for_type!(@ $library.$c $arguments),
            $crate::types::Type::C64 => call_for_type!(@ $library.$z $arguments),
            _ => call_for_type!(@ $library._ ()),
        }
    };
    (@ $library:ident._ $arguments:tt) => {
        Err($crate::error::Error::Unimplemented("it has no version for this type".into()))
    };
    (@ $library:ident.$name:ident $arguments:tt) => {
        $crate::nvidia::library::call!($library.$name $arguments)
    };
}

pub(super) use {call, call_for_type, inferred};
