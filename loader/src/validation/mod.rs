//! The validation layers. They sit in front of every adapter, Intel's too, and refuse a call that breaks a rule.

/// Puts a query to the adapter, about handles that have passed the table's checks. Gives the answer, if any.
macro_rules! ask {
    ($query:ident { $($field:ident: $value:expr),* }) => {{
        let query = $query { $($field: $value,)* ..Default::default() };
        // SAFETY: the handles are live, the answer's pointers are the client's own, and each answer that the
        // layers ask for is a number or a handle, for which any bytes are valid.
        #[allow(unused_unsafe)]
        let answer = unsafe {
            client::value(|room, to, size| {
                $crate::dispatch::forward($query { propSize: room, pPropValue: to, pPropSizeRet: size, ..query })
            })
        };
        answer.ok()
    }};
}

mod addresses;
mod bounds;
mod conditions;
mod objects;

pub use conditions::check_ahead_of_wait_lists;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use ur_api::error::{Error, Result};
use ur_api::reflect::Arguments;
use ur_api::*;

pub const PARAMETERS: u8 = 1;
pub const BOUNDS: u8 = 2;
pub const LEAKS: u8 = 4;
pub const LIFETIMES: u8 = 8;

static ENABLED: AtomicU8 = AtomicU8::new(0);

pub fn enable(checks: u8) {
    ENABLED.fetch_or(checks, Relaxed);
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

/// `is_well_formed` applies the table's checks, which follow handles; `run` reports what they find.
pub fn around(
    call: Arguments,
    is_well_formed: &dyn Fn() -> bool,
    run: &dyn Fn() -> ur_result_t,
) -> ur_result_t {
    let check = || -> Result<bool> {
        if is_enabled(LIFETIMES) {
            objects::ensure_alive(call)?;
        }
        if !is_well_formed() {
            return Ok(false);
        }
        if is_enabled(LIFETIMES) {
            objects::ensure_memory_is_alive(call)?;
        }
        if is_enabled(PARAMETERS) {
            conditions::check(call)?;
        }
        if is_enabled(BOUNDS) {
            bounds::check(call)?;
        }
        Ok(true)
    };
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(check))
        .unwrap_or_else(|panic| Err(Error::from_panic(panic)))
    {
        Ok(true) => objects::follow(call, run),
        Ok(false) => run(),
        Err(error) => {
            // libsycl shows only the code.
            log(
                UR_LOGGER_LEVEL_ERROR,
                &format!("{}: {error}", call.function.name),
            );
            error.report()
        }
    }
}

/// For the last `urLoaderTearDown`.
pub fn report_leaks() {
    if is_enabled(LEAKS) {
        objects::take_leaks()
            .iter()
            .for_each(|leak| log(UR_LOGGER_LEVEL_ERROR, leak));
    }
}
