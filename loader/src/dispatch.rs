//! The path of every call: trace, check, and hand to the adapter.
//!
//! [`enter`] is inlined into each C function. It is the whole path of a call that is sound, is not
//! watched, and goes to an adapter, so it takes no lock and calls nothing but that adapter. Every
//! other call goes through [`Unusual`], then the tracer, then the validation layers, and then
//! [`serve`]. What is generic here is compiled for each function of the API, so it must stay small.
//!
//! "A valid call" below means one whose every pointer and handle is null or points to what the API
//! table says. The C API demands that of its callers, and the checks establish the rest.

use crate::adapter::Adapter;
use crate::{config, lifecycle, older, selection, validation};
use std::any::Any;
use std::ffi::CStr;
use ur_api::call::{self, Call, Handler};
use ur_api::check::{Owners, Violation};
use ur_api::error::{Error, Result};
use ur_api::reflect::Arguments;
use ur_api::*;

/// The body of each C function.
///
/// # Safety
/// The call is valid.
#[inline(always)]
pub unsafe fn enter<C: Call>(call: C) -> ur_result_t {
    let mut route = Route::default();
    if ur_trace::is_off()
        && own_function(&call).is_none()
        // SAFETY: the call is valid, which is all that the checks need.
        && unsafe { call.verify(&mut route) }.is_ok()
        && let Some(adapter) = route.0
        // SAFETY: the arguments have passed the checks, and the handles are this adapter's.
        && let Some(result) = unsafe { adapter.entries.call(call) }
    {
        if result == UR_RESULT_SUCCESS {
            return ur_trace::noted::<C>(result);
        }
        return ur_trace::noted::<C>(explain(adapter, C::FUNCTION, Some(result)));
    }
    // This entry has our own signature and is not inlined, so the path above can keep its arguments
    // in registers.
    let unusual = std::hint::black_box(C::entry::<Unusual>());
    // SAFETY: the entry was made for this function, and its handler needs only a valid call.
    unsafe { call.invoke(unusual) }
}

/// Takes the calls that are watched, faulty, or the loader's own.
struct Unusual;

impl<C: Call> Handler<C> for Unusual {
    unsafe fn handle(call: C) -> ur_result_t {
        // SAFETY: `enter` passes on a valid call, which is what each of these needs.
        let result = unsafe {
            check::clear_linked_program(&call);
            if ur_trace::is_off() {
                serve(call)
            } else {
                ur_trace::observe::<Self, C>(call)
            }
        };
        ur_trace::noted::<C>(result)
    }
}

impl ur_trace::Untraced for Unusual {
    #[inline]
    unsafe fn call<C: Call>(mut call: C) -> ur_result_t {
        if !validation::is_on() {
            // SAFETY: the tracer passes on only valid calls.
            return unsafe { serve(call) };
        }
        let copy = call;
        // SAFETY: the call is valid and outlives the view of it, and both closures act on its copy.
        unsafe {
            validation::around(
                Arguments::of(&raw mut call),
                &|| is_well_formed(&copy),
                &|| serve(copy),
            )
        }
    }
}

/// Checks a call, and makes it on the loader or on its adapter.
///
/// # Safety
/// The call is valid.
#[inline(never)]
unsafe fn serve<C: Call>(call: C) -> ur_result_t {
    let function = own_function(&call).unwrap_or(forward);
    // SAFETY: each of these functions needs only a valid call, and applies the checks itself.
    unsafe { function(call) }
}

/// Whether [`serve`] would find the call to pass the checks.
///
/// # Safety
/// The call is valid.
unsafe fn is_well_formed<C: Call>(call: &C) -> bool {
    // SAFETY: the call is valid, which is all that the checks need.
    let verdict = unsafe {
        if own_function(call).is_some() {
            call.verify(&mut Anyone)
        } else {
            call.verify(&mut Route::default())
        }
    };
    verdict.is_ok()
}

/// Accepts every handle. The loader's own functions take some that belong to no adapter.
struct Anyone;

impl Owners for Anyone {
    fn accept(&mut self, _: usize) -> bool {
        true
    }
}

/// Serves a valid call, and applies the checks itself.
type Server<C> = unsafe fn(C) -> ur_result_t;

/// What serves a call that does not simply go to an adapter.
///
/// Each function is matched to its call by the type of its parameter. Those comparisons are
/// constant, so the compiler keeps at most one branch for each `C`.
#[inline(always)]
fn own_function<C: Call>(call: &C) -> Option<Server<C>> {
    #[inline(always)]
    fn if_it_serves<Own: Call, C: Call>(server: Server<Own>) -> Option<Server<C>> {
        (&server as &dyn Any).downcast_ref().copied()
    }
    macro_rules! first_of {
        ($($function:path),* $(,)?) => {
            // SAFETY: a `Server` is only given a valid call.
            None$(.or(if_it_serves(|call| unsafe { serve_here(call, $function) })))*
        };
    }
    if let Some(query) = (call as &dyn Any).downcast_ref::<call::urDeviceGetInfo>()
        && older::queries::is_ambiguous(query.propName)
    {
        return if_it_serves(older::queries::ask);
    }
    first_of!(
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
    )
}

/// # Safety
/// The call is valid, and `function` needs no more than that it has passed the checks.
unsafe fn serve_here<C: Call>(call: C, function: unsafe fn(C) -> Result) -> ur_result_t {
    // SAFETY: the call is valid, and the function runs only once it has passed the checks.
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
/// The call is valid.
pub unsafe fn forward<C: Call>(call: C) -> ur_result_t {
    let mut route = Route::default();
    // SAFETY: the call is valid, which is all that the checks need.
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

/// Of all that is wrong with a call that fails the checks, what the header lists first.
///
/// # Safety
/// The call is valid.
#[cold]
unsafe fn first_error<C: Call>(mut call: C, found: Violation) -> Error {
    // SAFETY: the call is valid, which is all that the checks need.
    let in_order = unsafe { call.verify_in_order(&mut Route::default()) };
    let first = in_order.err().unwrap_or(found);
    if first.is_in_wait_list() {
        // SAFETY: `call` outlives the view of it. Wait lists are checked last, so all of its other
        // handles have passed.
        let early = unsafe { validation::check_ahead_of_wait_lists(Arguments::of(&raw mut call)) };
        if let Err(error) = early {
            return error;
        }
    }
    first.into()
}

/// Refuses a call whose only handles are in a list, which is empty, so that it has no adapter.
#[cold]
fn without_handles(function: &call::Function) -> ur_result_t {
    let code = match function.id {
        call::urEventWait::ID => UR_RESULT_ERROR_INVALID_VALUE,
        _ => UR_RESULT_ERROR_INVALID_SIZE,
    };
    let name = function.name;
    error!(code, "{name} needs at least one handle in its list").report()
}

/// Makes the adapter's sentence the loader's last error, so that one slot holds the latest of both.
/// `failure` is `None` if the adapter lacks the function.
#[cold]
#[inline(never)]
fn explain(
    adapter: &Adapter,
    function: &call::Function,
    failure: Option<ur_result_t>,
) -> ur_result_t {
    let error = match failure {
        None => error!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the {} adapter does not support {}", adapter.name, function.name
        ),
        Some(code) => last_error_of(adapter, code).unwrap_or_else(|| {
            error!(
                code,
                "the {} adapter gives no reason why {} fails", adapter.name, function.name
            )
        }),
    };
    error.report()
}

/// The adapter's own account of why its latest call on this thread gave `code`.
fn last_error_of(adapter: &Adapter, code: ur_result_t) -> Option<Error> {
    // Intel's adapters set their sentence for one code only; after any other it is an old one.
    if adapter.intel.is_some() && code != UR_RESULT_ERROR_ADAPTER_SPECIFIC {
        return None;
    }
    let mut message = std::ptr::null();
    let mut driver_code = 0;
    let query = call::urAdapterGetLastError {
        hAdapter: adapter.handle,
        ppMessage: &mut message,
        pError: &mut driver_code,
    };
    // SAFETY: the handle is the adapter's own, and both outputs are local variables.
    unsafe { adapter.entries.call(query) }?;
    if message.is_null() {
        return None;
    }
    // SAFETY: an adapter's message is a C string, which lives until its next failure on this
    // thread.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    Some(Error::new(code, message).with_driver_code(driver_code))
}

/// # Safety
/// The call has passed the checks.
unsafe fn get_last_error(call: call::urAdapterGetLastError) -> Result {
    // SAFETY: these are the same checks, except that the handle must now be a loaded adapter's.
    unsafe { call.verify(&mut Route::default()) }?;
    let (message, driver_code) = error::last().unwrap_or((c"".as_ptr(), 0));
    // SAFETY: the checks have found neither output to be null.
    unsafe {
        *call.ppMessage = message;
        *call.pError = driver_code;
    }
    Ok(())
}

/// For the loader's own calls to an adapter: a failure as an error, with its sentence.
///
/// # Safety
/// The call is valid.
pub unsafe fn try_forward<C: Call>(call: C) -> Result {
    // SAFETY: the call is valid, which is all that `forward` needs.
    unsafe { forward(call) }.ok().map_err(last_failure)
}

/// This thread's last error, for a call that has just failed with `code`.
pub fn last_failure(code: ur_result_t) -> Error {
    let (message, driver_code) = error::last_sentence().unwrap_or_default();
    Error::new(code, message).with_driver_code(driver_code)
}
