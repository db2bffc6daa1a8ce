//! Calls to CUDA and OpenCL themselves, as a host makes them beside the runtime.

#![allow(clippy::macro_metavars_in_unsafe)]

use libloading::Library;

pub fn address_of(function: &str) -> usize {
    let file = if function.starts_with("cu") {
        "libcuda.so.1"
    } else {
        "libOpenCL.so.1"
    };
    // SAFETY: an adapter has loaded this library already, and it is never unloaded.
    unsafe {
        *Box::leak(Box::new(Library::new(file).unwrap()))
            .get(function)
            .unwrap()
    }
}

/// Calls a driver's function with the types that the arguments have. Without `-> T` it must return 0.
#[macro_export]
macro_rules! bare {
    (@any $argument:expr) => { _ };
    ($function:ident($($argument:expr),* $(,)?) -> $result:ty) => {{
        static ADDRESS: std::sync::LazyLock<usize> =
            std::sync::LazyLock::new(|| $crate::bare::address_of(stringify!($function)));
        #[allow(unused_unsafe)]
        // SAFETY: the caller passes the types of the driver's header.
        let result = unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn($(bare!(@any $argument)),*) -> $result>(*ADDRESS)(
                $($argument),*
            )
        };
        result
    }};
    ($function:ident $arguments:tt) => {
        assert_eq!(bare!($function $arguments -> i32), 0, stringify!($function))
    };
}
