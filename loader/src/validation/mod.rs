//! The validation layers. They sit in front of every adapter, Intel's too, and refuse a call that
//! breaks a rule.
//!
//! The API table says what is checked for each function. Its `early`, `require` and `bound` lines
//! become the calls in `generated`, which go to `conditions` and `bounds`. Its roles tell `lifetimes`
//! what each call makes, uses and releases. Nothing here is generic over the function, so it is
//! compiled once, and nothing here finds a function or an argument by its name.

mod addresses;
mod argument;
mod bounds;
mod conditions;
#[rustfmt::skip]
mod generated;
mod inputs;
mod lifetimes;
mod objects;
mod queries;
#[cfg(test)]
mod tests;

pub use generated::early as check_ahead_of_wait_lists;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use ur_api::error::{Error, Result};
use ur_api::reflect::Arguments;
use ur_api::*;

// The kinds of check, as bits for `enable`.
pub const PARAMETERS: u8 = 1;
pub const BOUNDS: u8 = 2;
pub const LEAKS: u8 = 4;
pub const LIFETIMES: u8 = 8;

static ENABLED: AtomicU8 = AtomicU8::new(0);

/// Turns checks on for the rest of the process's life.
pub fn enable(checks: u8) {
    ENABLED.fetch_or(checks, Relaxed);
    // The fast path tests only the tracer's flag.
    ur_trace::keep_watching();
}

#[inline]
pub fn is_on() -> bool {
    ENABLED.load(Relaxed) != 0
}

fn is_enabled(check: u8) -> bool {
    ENABLED.load(Relaxed) & check != 0
}

fn log(level: ur_logger_level_t, message: &str) {
    ur_trace::log::write(level, "validation", message);
}

/// What the layers find of a call that they do not refuse.
enum Finding {
    Sound,
    /// It fails the checks that are always on, which will report it themselves.
    Malformed,
}

/// Checks a call, and makes it with `run` unless a layer refuses it.
///
/// # Safety
/// `is_well_formed` applies the checks that are always on to `call`, and `run` makes that same call.
/// Each handle in it is null, live, or known to the lifetime layer as released.
pub unsafe fn around(
    call: Arguments,
    is_well_formed: &dyn Fn() -> bool,
    run: &dyn Fn() -> ur_result_t,
) -> ur_result_t {
    // SAFETY: `check` demands the same of `call` and `is_well_formed` as this function does.
    let finding = catch_unwind(AssertUnwindSafe(|| unsafe { check(call, is_well_formed) }));
    match finding.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
        // SAFETY: the call has passed the checks that are always on, and `run` makes it.
        Ok(Finding::Sound) => unsafe { lifetimes::follow(call, run) },
        Ok(Finding::Malformed) => run(),
        Err(error) => {
            // libsycl shows only the code, so the sentence goes to the log too.
            let message = format!("{}: {error}", call.function.name);
            log(UR_LOGGER_LEVEL_ERROR, &message);
            error.report()
        }
    }
}

/// # Safety
/// As for [`around`].
unsafe fn check(call: Arguments, is_well_formed: &dyn Fn() -> bool) -> Result<Finding> {
    // This comes first, because `is_well_formed` reads the object behind each handle.
    if is_enabled(LIFETIMES) {
        lifetimes::ensure_handles_are_alive(call)?;
    }
    if !is_well_formed() {
        return Ok(Finding::Malformed);
    }
    // SAFETY: the call has passed the checks that are always on, and none of its handles is released.
    unsafe {
        if is_enabled(LIFETIMES) {
            lifetimes::ensure_memory_is_alive(call)?;
        }
        if is_enabled(PARAMETERS) {
            generated::early(call)?;
            generated::require(call)?;
        }
        if is_enabled(BOUNDS) {
            generated::bound(call)?;
        }
    }
    Ok(Finding::Sound)
}

/// Logs each object that the program still holds. The last `urLoaderTearDown` calls this.
pub fn report_leaks() {
    if is_enabled(LEAKS) {
        for leak in objects::take_leaks() {
            log(UR_LOGGER_LEVEL_ERROR, &leak);
        }
    }
}
