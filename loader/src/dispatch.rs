//! The path of every call: trace, check, and hand to the adapter.

use crate::adapter::Adapter;
use crate::{config, lifecycle, older, selection, validation};
use std::any::Any;
use std::ffi::CStr;
use ur_api::call::{self, Call, Handler};
use ur_api::check::Owners;
use ur_api::error::{Error, Result};
use ur_api::*;

/// # Safety
/// Every pointer and handle in the call is null or points to what the API table says.
#[inline(always)]
pub unsafe fn enter<C: Call>(call: C) -> ur_result_t {
    let mut route = Route::default();
    // SAFETY: the caller's promise. An adapter gets only its own handles, and arguments that pass the checks.
    unsafe {
        if ur_trace::is_off()
            && own_function(&call).is_none()
            && call.verify(&mut route).is_ok()
            && let Some(adapter) = route.0
            && let Some(result) = adapter.entries.call(call)
        {
            return if result == UR_RESULT_SUCCESS {
                result
            } else {
                explain(adapter, C::FUNCTION, Some(result))
            };
        }
        // This call has our own signature, so the path above keeps its arguments in registers.
        call.invoke(std::hint::black_box(C::entry::<Unusual>()))
    }
}

/// Takes the calls that are watched, faulty, or the loader's own.
struct Unusual;

impl<C: Call> Handler<C> for Unusual {
    unsafe fn handle(call: C) -> ur_result_t {
        // SAFETY: the caller's promise.
        unsafe {
            check::clear_linked_program(&call);
            if ur_trace::is_off() {
                serve(call)
            } else {
                ur_trace::observe::<Self, C>(call)
            }
        }
    }
}

impl ur_trace::Untraced for Unusual {
    #[inline]
    unsafe fn call<C: Call>(mut call: C) -> ur_result_t {
        // SAFETY: the caller's promise.
        unsafe {
            if !validation::is_on() {
                return serve(call);
            }
            let given = call;
            validation::around(
                reflect::Arguments::of(&raw mut call),
                &|| is_well_formed(&given),
                &|| serve(given),
            )
        }
    }
}

#[inline(never)]
unsafe fn serve<C: Call>(call: C) -> ur_result_t {
    // SAFETY: the caller's promise.
    unsafe { own_function(&call).unwrap_or(forward)(call) }
}

unsafe fn is_well_formed<C: Call>(call: &C) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        if own_function(call).is_some() {
            call.verify(&mut Anyone)
        } else {
            call.verify(&mut Route::default())
        }
    }
    .is_ok()
}

struct Anyone;

impl Owners for Anyone {
    fn accept(&mut self, _: usize) -> bool {
        true
    }
}

/// What serves a call that does not simply go to an adapter. The compiler keeps the one branch for `C`.
#[inline(always)]
fn own_function<C: Call>(call: &C) -> Option<unsafe fn(C) -> ur_result_t> {
    #[inline(always)]
    fn cast<Own: Call, C: Call>(
        serve: unsafe fn(Own) -> ur_result_t,
    ) -> Option<unsafe fn(C) -> ur_result_t> {
        (&serve as &dyn Any).downcast_ref().copied()
    }
    macro_rules! own {
        ($($function:path),* $(,)?) => {
            // SAFETY: whoever calls the result vouches for the arguments.
            None$(.or(cast(|call| unsafe { serve_here(call, $function) })))*
        };
    }
    match (call as &dyn Any).downcast_ref::<call::urDeviceGetInfo>() {
        Some(query) if older::queries::is_ambiguous(query.propName) => cast(older::queries::ask),
        _ => own!(
            config::create,
            config::retain,
            config::release,
            config::get_info,
            config::enable_layer,
            config::set_code_location_callback,
            config::set_mocking_enabled,
            lifecycle::init,
            lifecycle::tear_down,
            lifecycle::get_adapters,
            selection::get_selected,
            get_last_error,
        ),
    }
}

unsafe fn serve_here<C: Call>(call: C, function: unsafe fn(C) -> Result) -> ur_result_t {
    // SAFETY: the caller's promise, and the function runs only on checked arguments.
    error::boundary(|| unsafe {
        call.verify_in_order(&mut Anyone)?;
        function(call)
    })
}

/// The adapter of a call's first handle, which must own the others too.
#[derive(Default)]
pub struct Route(pub Option<&'static Adapter>);

impl Owners for Route {
    #[inline(always)]
    fn accept(&mut self, word: usize) -> bool {
        match self.0 {
            Some(adapter) => adapter.word == word,
            None => {
                self.0 = Adapter::owning(word);
                self.0.is_some()
            }
        }
    }
}

/// Checks a call and makes it on its adapter, untraced.
///
/// # Safety
/// As for [`enter`].
pub unsafe fn forward<C: Call>(call: C) -> ur_result_t {
    let mut route = Route::default();
    // SAFETY: the caller's promise.
    if let Err(violation) = unsafe { call.verify(&mut route) } {
        // SAFETY: these checks follow the same pointers as the first.
        return unsafe { first_error(call, violation) }.report();
    }
    let Some(adapter) = route.0 else {
        return without_handles(C::FUNCTION);
    };
    // SAFETY: the arguments have passed the checks, and the handles are this adapter's.
    match unsafe { adapter.entries.call(call) } {
        Some(UR_RESULT_SUCCESS) => UR_RESULT_SUCCESS,
        failure => explain(adapter, C::FUNCTION, failure),
    }
}

/// Of all that is wrong with a call that breaks the table's rules, what the header lists first.
#[cold]
unsafe fn first_error<C: Call>(mut call: C, found: check::Violation) -> Error {
    // SAFETY: the caller vouches for the call's pointers, and `call` outlives the view of it.
    unsafe {
        let first = call
            .verify_in_order(&mut Route::default())
            .err()
            .unwrap_or(found);
        let arguments = reflect::Arguments::of(&raw mut call);
        let earlier = first
            .is_in_wait_list()
            .then(|| validation::check_ahead_of_wait_lists(arguments));
        earlier
            .and_then(Result::err)
            .unwrap_or_else(|| first.into())
    }
}

/// For a call whose only handles are in a list, which is empty.
#[cold]
fn without_handles(function: &call::Function) -> ur_result_t {
    let code = if function.id == UR_FUNCTION_EVENT_WAIT {
        UR_RESULT_ERROR_INVALID_VALUE
    } else {
        UR_RESULT_ERROR_INVALID_SIZE
    };
    error!(
        code,
        "{} needs at least one handle in its list", function.name
    )
    .report()
}

/// Makes the adapter's sentence the loader's last error, so that one slot holds the latest of both.
#[cold]
#[inline(never)]
fn explain(
    adapter: &Adapter,
    function: &call::Function,
    failure: Option<ur_result_t>,
) -> ur_result_t {
    let Some(code) = failure else {
        return error!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the {} adapter does not support {}", adapter.name, function.name
        )
        .report();
    };
    error!(
        code,
        "the {} adapter gives no reason why {} fails", adapter.name, function.name
    )
    .report();
    // Intel's adapters set their sentence for one code only; after any other it is an old one.
    if adapter.intel.is_none() || code == UR_RESULT_ERROR_ADAPTER_SPECIFIC {
        let (mut message, mut driver_code) = (std::ptr::null(), 0);
        let ask = call::urAdapterGetLastError {
            hAdapter: adapter.handle,
            ppMessage: &mut message,
            pError: &mut driver_code,
        };
        // SAFETY: the handle is the adapter's own, and its message is null or a C string.
        unsafe {
            if adapter.entries.call(ask).is_some() && !message.is_null() {
                Error::new(code, CStr::from_ptr(message).to_string_lossy())
                    .with_driver_code(driver_code)
                    .report();
            }
        }
    }
    code
}

unsafe fn get_last_error(a: call::urAdapterGetLastError) -> Result {
    // SAFETY: both pointers have been checked.
    unsafe {
        a.verify(&mut Route::default())?;
        (*a.ppMessage, *a.pError) = error::last().unwrap_or((c"".as_ptr(), 0));
    }
    Ok(())
}

/// For the loader's own calls to an adapter: a failure as an error, with its sentence.
///
/// # Safety
/// As for [`enter`].
pub unsafe fn try_forward<C: Call>(call: C) -> Result {
    // SAFETY: the caller's promise.
    unsafe { forward(call) }.ok().map_err(last_failure)
}

pub fn last_failure(code: ur_result_t) -> Error {
    let (message, driver_code) = error::last_sentence().unwrap_or_default();
    Error::new(code, message).with_driver_code(driver_code)
}
