//! Calls to CUDA and OpenCL themselves, as a host makes them beside the runtime.
//!
//! There are no bindings, so that a case shares no declaration with the adapter that it tests. A
//! function's signature is taken from its arguments, and so each must have the width that the
//! driver's header gives it: write `0usize` for a null pointer, and `1u32` for a `cl_uint`.

#![allow(clippy::macro_metavars_in_unsafe)]

use libloading::Library;

/// Looks a function up in CUDA's driver if its name starts with `cu`, and otherwise in OpenCL's.
pub fn address_of(function: &str) -> usize {
    let file = if function.starts_with("cu") {
        "libcuda.so.1"
    } else {
        "libOpenCL.so.1"
    };
    // SAFETY: an adapter has loaded this library already, so no initialiser runs.
    let library = unsafe { Library::new(file) }.unwrap();
    let library = Box::leak(Box::new(library));
    // SAFETY: the symbol is only read as an address, and its library is never unloaded.
    *unsafe { library.get::<usize>(function) }.unwrap()
}

/// Calls a driver's function with the types that the arguments have. With `-> T` it gives the
/// function's result, and without it the function must return 0.
#[macro_export]
macro_rules! bare {
    (@infer $argument:expr) => { _ };
    ($function:ident($($argument:expr),* $(,)?) -> $result:ty) => {{
        static ADDRESS: std::sync::LazyLock<usize> =
            std::sync::LazyLock::new(|| $crate::bare::address_of(stringify!($function)));
        #[allow(unused_unsafe)]
        // SAFETY: the address is that of the function of this name, and each use of the macro
        // passes the types that the driver's header declares for it.
        let result = unsafe {
            let function = std::mem::transmute::<
                usize,
                unsafe extern "C" fn($(bare!(@infer $argument)),*) -> $result,
            >(*ADDRESS);
            function($($argument),*)
        };
        result
    }};
    ($function:ident $arguments:tt) => {
        assert_eq!(bare!($function $arguments -> i32), 0, stringify!($function))
    };
}
