//! One struct for each function, holding the arguments of a call to it.
//!
//! A struct has its function's name, and a field for each parameter. Through [`Call`], the loader,
//! the tracer and the adapters each handle all functions with one generic body. A function's
//! "Conditions" are those that the loader's validation layers add to the checks of [`check`].

use crate::check::{Check, Owners, Rule, Stage, Verdict};
use crate::reflect::Record;
use crate::*;
use std::any::TypeId;

/// The address of a function of the API, whichever signature it has.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, abi_stable::StableAbi)]
pub struct Entry(pub unsafe extern "C" fn());

/// Implements the function whose arguments are `C`.
pub trait Handler<C> {
    /// Serves one call.
    ///
    /// # Safety
    /// The arguments are valid as the API defines it, but for what the handler checks itself.
    unsafe fn handle(call: C) -> ur_result_t;
}

/// The arguments of a call to one function. The structs of this module implement it, and no others
/// should.
pub trait Call: Copy + Check + 'static {
    /// The function's description.
    const FUNCTION: &'static Function;

    /// A C function with this call's signature, which runs `H`.
    fn entry<H: Handler<Self>>() -> Entry;

    /// Calls `entry` with these arguments.
    ///
    /// # Safety
    /// `entry` has this call's signature, and the arguments are valid for it.
    unsafe fn invoke(self, entry: Entry) -> ur_result_t;

    /// Applies the table's checks.
    ///
    /// # Safety
    /// Every pointer and handle is null or points to what the table says.
    #[inline(always)]
    unsafe fn verify(&self, owners: &mut impl Owners) -> Verdict {
        // SAFETY: the checks follow only pointers and handles that are not null, which are valid.
        unsafe { self.check(Rule::for_call(None), owners) }
    }

    /// The same checks, but of several violations it gives the one that the header lists first.
    ///
    /// # Safety
    /// As for [`Self::verify`].
    #[inline(never)]
    unsafe fn verify_in_order(&self, owners: &mut impl Owners) -> Verdict {
        for stage in Stage::in_order(Self::FUNCTION.arguments) {
            // SAFETY: the checks follow only pointers and handles that are not null, which are valid.
            unsafe { self.check(Rule::for_call(Some(stage)), owners) }?;
        }
        Ok(())
    }
}

/// The description of one function of the API.
#[non_exhaustive]
pub struct Function {
    /// Its number, which never changes.
    pub id: ur_function_t,
    /// Its C name.
    pub name: &'static str,
    /// Its parameters, as they lie in its struct.
    pub arguments: &'static Record,
    /// Identifies that struct.
    pub(crate) call_type: TypeId,
}

impl Function {
    /// Whether it calls the program back before it returns, so that an exception may pass through it.
    #[inline(always)]
    pub const fn may_throw(&self) -> bool {
        matches!(
            self.id,
            urEnqueueNativeCommandExp::ID | urCommandBufferAppendNativeCommandExp::ID
        )
    }
}

include!("generated/calls.rs");

macro_rules! calls {
    ($($name:ident = $id:ident {
        $($field:ident: $ty:ty [$($role:ident)*] $($link:ident=$to:ident)*;)*
    })*) => {
        $(
            impl $name {
                /// The function's number.
                pub const ID: ur_function_t = $id;
            }

            impl Call for $name {
                const FUNCTION: &'static Function = &Function {
                    id: $id,
                    name: stringify!($name),
                    arguments: &Self::RECORD,
                    call_type: TypeId::of::<Self>(),
                };

                fn entry<H: Handler<Self>>() -> Entry {
                    unsafe extern "C-unwind" fn entry<H: Handler<$name>>(
                        $($field: $ty),*
                    ) -> ur_result_t {
                        // SAFETY: the C API demands valid arguments of whoever calls this function.
                        unsafe { H::handle($name { $($field),* }) }
                    }
                    // SAFETY: an entry is only called after a cast back to this signature.
                    unsafe { std::mem::transmute::<*const (), Entry>(entry::<H> as *const ()) }
                }

                #[inline(always)]
                unsafe fn invoke(self, entry: Entry) -> ur_result_t {
                    type Signature = unsafe extern "C-unwind" fn($($ty),*) -> ur_result_t;
                    // SAFETY: `entry` has this signature, and the arguments are valid for it.
                    unsafe { std::mem::transmute::<Entry, Signature>(entry)($(self.$field),*) }
                }
            }
        )*

        /// Every function of the API, in the table's order.
        pub const FUNCTIONS: &[&Function] = &[$($name::FUNCTION),*];

        /// One more than the largest function id.
        pub const ID_LIMIT: usize = {
            let mut limit = 0;
            $(if $id.0 >= limit { limit = $id.0 + 1 })*
            limit as usize
        };
    };
}

for_each_function!(calls);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_hands_its_handler_the_arguments_in_order() {
        struct Digits;
        impl Handler<urVirtualMemMap> for Digits {
            unsafe fn handle(call: urVirtualMemMap) -> ur_result_t {
                ur_result_t((call.size * 10 + call.offset) as u32)
            }
        }
        let call = urVirtualMemMap {
            size: 4,
            offset: 2,
            ..Default::default()
        };
        // SAFETY: the entry was made for this call, and its handler follows no pointer.
        let result = unsafe { call.invoke(urVirtualMemMap::entry::<Digits>()) };
        assert_eq!(result, ur_result_t(42));
    }

    #[test]
    fn each_function_has_a_slot_of_its_own() {
        let mut is_taken = [false; ID_LIMIT];
        for function in FUNCTIONS {
            let slot = &mut is_taken[function.id.0 as usize];
            assert!(!std::mem::replace(slot, true), "{}", function.name);
        }
        assert!(is_taken[ID_LIMIT - 1]);
    }
}
