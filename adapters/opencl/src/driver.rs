//! Calling the driver: its entry points, its errors, its queries and its reference counts.
//!
//! The macros here hold the adapter's calls into C. A call is sound because each handle comes from an
//! [`Id`] or [`Owned`] that lives across it, and each pointer from a Rust value or from the program.

use crate::prelude::*;
use std::marker::PhantomData;

pub fn api() -> Result<&'static cl3::OpenClRuntime> {
    cl3::load_library().as_ref().map_err(|error| {
        error!(
            UR_RESULT_ERROR_UNINITIALIZED,
            "no OpenCL ICD loader ({error})"
        )
        .with_advice("install one, such as the package ocl-icd-libopencl1")
    })
}

/// Calls a core function, `f(..)`, or an extension's, `table.f(..)`, and gives what it returns.
macro_rules! raw {
    ($table:ident.$name:ident($($argument:expr),*)) => {
        match $table.$name {
            // SAFETY: see the module's comment.
            #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
            Some(function) => Ok(unsafe { function($($argument),*) }),
            None => Err($crate::driver::missing(stringify!($name))),
        }
    };
    ($name:ident($($argument:expr),*)) => {
        $crate::driver::api().and_then(|api| api.$name($($argument),*).ok_or_else(|| $crate::driver::missing(stringify!($name))))
    };
}

/// Calls a function that returns a status.
macro_rules! cl {
    ($($path:ident).+($($argument:expr),* $(,)?)) => {
        raw!($($path).+($($argument),*)).and_then(|status| $crate::driver::check(status, stringify!($($path).+)))
    };
}

/// Calls a function that returns a pointer, and takes the address of a status last.
macro_rules! create {
    ($($path:ident).+($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        raw!($($path).+($($argument,)* &raw mut status))
            .and_then(|made| $crate::driver::check(status, stringify!($($path).+)).map(|()| made))
    }};
}

/// Binds the leading arguments of a `clGet*Info` function.
macro_rules! info {
    ($($path:ident).+($($argument:expr),* $(,)?)) => {
        Info(move |room: usize, to: *mut c_void, size: *mut usize| cl!($($path).+($($argument,)* room, to, size)))
    };
}

#[cold]
pub fn missing(function: &str) -> Error {
    error!(
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "this OpenCL driver has no {function}"
    )
}

#[inline]
pub fn check(status: cl_int, call: &str) -> Result {
    if status == CL_SUCCESS {
        Ok(())
    } else {
        Err(failure(status, call))
    }
}

#[cold]
fn failure(status: cl_int, call: &str) -> Error {
    let code = match status {
        CL_DEVICE_NOT_FOUND => UR_RESULT_ERROR_DEVICE_NOT_FOUND,
        CL_DEVICE_NOT_AVAILABLE => UR_RESULT_ERROR_DEVICE_NOT_AVAILABLE,
        CL_COMPILER_NOT_AVAILABLE | CL_LINKER_NOT_AVAILABLE => {
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE
        }
        CL_MEM_OBJECT_ALLOCATION_FAILURE => UR_RESULT_ERROR_MEM_OBJECT_ALLOCATION_FAILURE,
        CL_OUT_OF_RESOURCES => UR_RESULT_ERROR_OUT_OF_RESOURCES,
        CL_OUT_OF_HOST_MEMORY => UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        CL_PROFILING_INFO_NOT_AVAILABLE => UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
        CL_MEM_COPY_OVERLAP => UR_RESULT_ERROR_OVERLAPPING_REGIONS,
        CL_IMAGE_FORMAT_NOT_SUPPORTED => UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE => {
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE
        }
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS => {
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE
        }
        CL_LINK_PROGRAM_FAILURE | CL_INVALID_LINKER_OPTIONS => UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
        CL_MISALIGNED_SUB_BUFFER_OFFSET => UR_RESULT_ERROR_MISALIGNED_SUB_BUFFER_OFFSET,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS,
        CL_DEVICE_PARTITION_FAILED => UR_RESULT_ERROR_DEVICE_PARTITION_FAILED,
        CL_INVALID_DEVICE_PARTITION_COUNT => UR_RESULT_ERROR_INVALID_DEVICE_PARTITION_COUNT,
        CL_INVALID_VALUE
        | CL_INVALID_GLOBAL_OFFSET
        | CL_INVALID_PROPERTY
        | CL_INVALID_ARG_VALUE => UR_RESULT_ERROR_INVALID_VALUE,
        CL_INVALID_PLATFORM => UR_RESULT_ERROR_INVALID_PLATFORM,
        CL_INVALID_DEVICE => UR_RESULT_ERROR_INVALID_DEVICE,
        CL_INVALID_CONTEXT => UR_RESULT_ERROR_INVALID_CONTEXT,
        CL_INVALID_QUEUE_PROPERTIES => UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
        CL_INVALID_COMMAND_QUEUE => UR_RESULT_ERROR_INVALID_QUEUE,
        CL_INVALID_HOST_PTR => UR_RESULT_ERROR_INVALID_HOST_PTR,
        CL_INVALID_MEM_OBJECT => UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR | CL_INVALID_IMAGE_DESCRIPTOR => {
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR
        }
        CL_INVALID_IMAGE_SIZE => UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
        CL_INVALID_SAMPLER => UR_RESULT_ERROR_INVALID_SAMPLER,
        CL_INVALID_BINARY => UR_RESULT_ERROR_INVALID_BINARY,
        CL_INVALID_PROGRAM => UR_RESULT_ERROR_INVALID_PROGRAM,
        CL_INVALID_PROGRAM_EXECUTABLE => UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
        CL_INVALID_KERNEL_NAME => UR_RESULT_ERROR_INVALID_KERNEL_NAME,
        CL_INVALID_KERNEL => UR_RESULT_ERROR_INVALID_KERNEL,
        CL_INVALID_ARG_INDEX => UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
        CL_INVALID_ARG_SIZE => UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        CL_INVALID_KERNEL_ARGS => UR_RESULT_ERROR_INVALID_KERNEL_ARGS,
        CL_INVALID_WORK_DIMENSION | CL_INVALID_GLOBAL_WORK_SIZE => {
            UR_RESULT_ERROR_INVALID_WORK_DIMENSION
        }
        CL_INVALID_WORK_GROUP_SIZE => UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
        CL_INVALID_WORK_ITEM_SIZE => UR_RESULT_ERROR_INVALID_WORK_ITEM_SIZE,
        CL_INVALID_EVENT_WAIT_LIST => UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
        CL_INVALID_EVENT => UR_RESULT_ERROR_INVALID_EVENT,
        CL_INVALID_OPERATION => UR_RESULT_ERROR_INVALID_OPERATION,
        CL_INVALID_BUFFER_SIZE => UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        CL_INVALID_SPEC_ID => UR_RESULT_ERROR_INVALID_SPEC_ID,
        _ => UR_RESULT_ERROR_ADAPTER_SPECIFIC,
    };
    let function = call.rsplit('.').next().unwrap_or(call).trim();
    error!(
        code,
        "{function} fails with {}",
        cl3::error_codes::error_text(status)
    )
    .with_driver_code(status)
}

/// A query to the driver, ready to be asked.
pub struct Info<F>(pub F);

impl<F: Fn(usize, *mut c_void, *mut usize) -> Result> Info<F> {
    pub fn list<T: Default + Clone>(&self) -> Result<Vec<T>> {
        let mut bytes = 0;
        self.0(0, null_mut(), &mut bytes)?;
        let mut values = vec![T::default(); bytes.div_ceil(size_of::<T>())];
        if bytes > 0 {
            self.0(bytes, values.as_mut_ptr().cast(), null_mut())?;
        }
        Ok(values)
    }

    pub fn value<T: Default>(&self) -> Result<T> {
        let mut value = T::default();
        self.0(size_of::<T>(), (&raw mut value).cast(), null_mut())?;
        Ok(value)
    }

    /// An integer or bit field of whichever width.
    pub fn number(&self) -> Result<u64> {
        Ok(self.list::<u64>()?.first().copied().unwrap_or(0))
    }

    pub fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.list()?)
            .trim_end_matches('\0')
            .to_owned())
    }

    /// Passes on an answer that means the same in both APIs. A query that the driver rejects has none.
    pub fn forward(&self, reply: &mut Reply) -> Result {
        use reflect::Type;
        match reply.expected() {
            Type::Array(Type::Char, _) => {
                known(self.text())?.map_or(Ok(()), |text| reply.text(text))
            }
            Type::Array(..) => known(self.list::<u8>())?.map_or(Ok(()), |bytes| reply.list(&bytes)),
            _ => known(self.number())?.map_or(Ok(()), |number| reply.number(number)),
        }
    }
}

fn known<T>(answer: Result<T>) -> Result<Option<T>> {
    answer.map(Some).or_else(|error| {
        if error.driver_code() == CL_INVALID_VALUE {
            Ok(None)
        } else {
            Err(error)
        }
    })
}

/// A driver's handle, which any thread may use.
#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Id(pub usize);

impl Id {
    pub fn of(handle: *mut c_void) -> Self {
        Self(handle.expose_provenance())
    }

    pub fn raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

/// A kind of object that the driver counts references to.
pub trait Counted {
    fn retain(handle: *mut c_void) -> Result;
    fn release(handle: *mut c_void) -> Result;
}

/// Implements [`Counted`], and `Native` through the field that holds the [`Owned`].
macro_rules! counted {
    ($name:ident.$field:tt, $retain:ident, $release:ident) => {
        impl Counted for $name {
            fn retain(handle: *mut c_void) -> Result {
                cl!($retain(handle))
            }
            fn release(handle: *mut c_void) -> Result {
                cl!($release(handle))
            }
        }

        impl $name {
            #[inline]
            pub fn raw(&self) -> *mut c_void {
                self.$field.raw()
            }
        }

        impl backend::Native for $name {
            fn native(&self) -> Result<usize> {
                Ok(self.raw().expose_provenance())
            }
        }
    };
}

/// One reference to an object of the kind `K`.
pub struct Owned<K: Counted>(Id, PhantomData<fn() -> K>);

impl<K: Counted> Owned<K> {
    pub fn new(handle: *mut c_void) -> Self {
        Self(Id::of(handle), PhantomData)
    }

    pub fn import(import: Import) -> Result<Self> {
        let handle = Id(import.native).raw();
        if !import.owned {
            K::retain(handle)?;
        }
        Ok(Self::new(handle))
    }

    /// One more reference to the same object.
    pub fn share(&self) -> Result<Self> {
        K::retain(self.raw()).map(|()| Self::new(self.raw()))
    }

    pub fn raw(&self) -> *mut c_void {
        self.0.raw()
    }
}

impl<K: Counted> Drop for Owned<K> {
    fn drop(&mut self) {
        let _ = K::release(self.raw()).inspect_err(|error| tracing::debug!("{error}"));
    }
}

/// Translates a bit field by a table of (OpenCL's bit, ours).
pub fn from_bits(bits: u64, table: &[(u64, u32)]) -> u32 {
    table
        .iter()
        .filter(|pair| bits & pair.0 != 0)
        .fold(0, |all, pair| all | pair.1)
}

pub fn to_bits(flags: u32, table: &[(u64, u32)]) -> u64 {
    table
        .iter()
        .filter(|pair| flags & pair.1 != 0)
        .fold(0, |all, pair| all | pair.0)
}
