//! Tables of the functions in a library that is loaded at run time.
//!
//! A table has a field for each function, which is `None` if the library lacks it, and an unsafe
//! method of the same name that calls it. The macros only declare these, so each call still needs
//! its own `unsafe` block. A method returns the `Outcome` that is in scope where the table is
//! declared, since each library has its own way from a status to an error.

/// A function's result code. It is an integer, because a newer library has codes that no enum of
/// ours lists.
pub type Status = std::ffi::c_int;

pub const SUCCESS: Status = 0;

/// Declares a table whose signatures nothing checks. Prefer [`checked_function_table`].
macro_rules! function_table {
    ($table:ident { $(fn $name:ident($($parameter:ident: $type:ty),* $(,)?);)* }) => {
        #[allow(non_snake_case)]
        pub struct $table {
            $(pub $name: Option<unsafe extern "C" fn($($type),*) -> Status>,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $table {
            /// # Safety
            ///
            /// Each of these names that `library` exports is a function with the declared
            /// signature.
            unsafe fn find(library: &'static libloading::Library) -> Self {
                Self {$(
                    // SAFETY: the symbol has this field's type, by this function's contract, and
                    // a library that is borrowed for ever is never unloaded.
                    $name: unsafe { library.get(stringify!($name)) }.ok().map(|symbol| *symbol),
                )*}
            }

            $(
                /// # Safety
                ///
                /// The arguments meet what the library's header demands of this function's.
                #[inline(always)]
                pub unsafe fn $name(&self, $($parameter: $type),*) -> Outcome {
                    // SAFETY: `find` has given the pointer this signature, and the arguments meet
                    // the header's demands by this method's contract.
                    let status = self.$name.map(|function| unsafe { function($($parameter),*) });
                    Outcome { function: stringify!($name), status }
                }
            )*
        }
    };
}

/// Declares a table, and fails to compile unless each function in the module `$sys` of cudarc has
/// the same signature. Wherever ours says `Status`, theirs must have the enum `$result`.
macro_rules! checked_function_table {
    (
        $table:ident matches $sys:ident with $result:ident {
            $(fn $name:ident($($parameter:ident: $type:ty),* $(,)?);)*
        }
    ) => {
        $crate::driver::table::function_table!($table { $(fn $name($($parameter: $type),*);)* });

        const _: () = {
            type Status = $sys::$result;
            assert!(size_of::<Status>() == size_of::<$crate::driver::table::Status>());
            $(let _: unsafe fn($($type),*) -> Status = $sys::$name;)*
        };
    };
}

pub(super) use {checked_function_table, function_table};
