//! One struct for each function, holding the arguments of a call to it.

use crate::check::{Check, Owners, Rule, Stage, Verdict};
use crate::reflect::Record;
use crate::*;

/// The address of a function of the API, whichever signature it has.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, abi_stable::StableAbi)]
pub struct Entry(pub unsafe extern "C" fn());

/// Implements the function whose arguments are `C`.
pub trait Handler<C> {
    /// # Safety
    /// The arguments are valid as the API defines it, but for what the handler checks itself.
    unsafe fn handle(call: C) -> ur_result_t;
}

pub trait Call: Copy + Check + 'static {
    const FUNCTION: &'static Function;

    /// A C function with this call's signature, which runs `H`.
    fn entry<H: Handler<Self>>() -> Entry;

    /// # Safety
    /// `entry` has this call's signature, and the arguments are valid for it.
    unsafe fn invoke(self, entry: Entry) -> ur_result_t;

    /// Applies the table's checks.
    ///
    /// # Safety
    /// Every pointer and handle is null or points to what the table says.
    #[inline(always)]
    unsafe fn verify(&self, owners: &mut impl Owners) -> Verdict {
        // SAFETY: the caller's promise.
        unsafe { self.check(Rule::for_call(None), owners) }
    }

    /// The same checks, but of several violations it gives the one that the header lists first.
    ///
    /// # Safety
    /// As for [`Self::verify`].
    #[inline(never)]
    unsafe fn verify_in_order(&self, owners: &mut impl Owners) -> Verdict {
        // SAFETY: the caller vouches for the pointers and handles, which is all that the checks follow.
        unsafe {
            for stage in Stage::in_order(Self::FUNCTION.arguments) {
                self.check(Rule::for_call(Some(stage)), owners)?;
            }
        }
        Ok(())
    }
}

#[non_exhaustive]
pub struct Function {
    pub id: ur_function_t,
    pub name: &'static str,
    pub arguments: &'static Record,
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

macro_rules! calls {
    ($($name:ident = $id:ident { $($field:ident: $ty:ty [$($role:ident)*] $($link:ident=$to:ident)*;)* })*) => {
        $(
            record!($name { $($field: $ty [$($role)*] $($link=$to)*;)* });

            impl $name {
                pub const ID: ur_function_t = $id;
            }

            impl Call for $name {
                const FUNCTION: &'static Function =
                    &Function { id: $id, name: stringify!($name), arguments: &Self::RECORD };

                fn entry<H: Handler<Self>>() -> Entry {
                    unsafe extern "C-unwind" fn entry<H: Handler<$name>>($($field: $ty),*) -> ur_result_t {
                        // SAFETY: whoever calls a function of the API vouches for its arguments.
                        unsafe { H::handle($name { $($field),* }) }
                    }
                    // SAFETY: an entry is only called after a cast back to this signature.
                    unsafe { std::mem::transmute::<*const (), Entry>(entry::<H> as *const ()) }
                }

                #[inline(always)]
                unsafe fn invoke(self, entry: Entry) -> ur_result_t {
                    type Signature = unsafe extern "C-unwind" fn($($ty),*) -> ur_result_t;
                    // SAFETY: the caller's promise.
                    unsafe { std::mem::transmute::<Entry, Signature>(entry)($(self.$field),*) }
                }
            }
        )*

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
