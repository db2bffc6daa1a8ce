//! Being driven by Intel's loader, the only way into oneAPI 2026.2's libsycl.
//!
//! That loader neither checks arguments nor knows `UR_TRACE`, so the functions in these tables do both.

use super::entries;
use crate::backend::Backend;
use crate::{Error, Result};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use ur_api::call::{self, Call, Entry, Handler, ID_LIMIT};
use ur_api::check::OwnedBy;
use ur_api::*;
use ur_trace::Untraced;

macro_rules! layout {
    ($($table:ident { $($slot:ident)* })*) => {
        const TABLES: &[(&str, usize)] = &[$((stringify!($table), [$(stringify!($slot)),*].len())),*];
        const SLOTS: usize = [$($(stringify!($slot),)*)*].len();

        fn slots() -> [Entry; SLOTS] {
            [$($(call::$slot::entry::<Checked>(),)*)*]
        }
    };
}

for_each_table_2026_2!(layout);

/// All tables in a row. Intel's loader calls through it; ours only compares its address.
static TABLE: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; SLOTS];

/// What the functions in [`TABLE`] call, by id.
static ENTRIES: OnceLock<[Option<Entry>; ID_LIMIT]> = OnceLock::new();

#[inline(always)]
pub fn table_address() -> usize {
    TABLE.as_ptr().expose_provenance()
}

/// # Safety
/// `table` is null or has room for the slots that oneAPI 2026.2 gives the table `name`.
pub unsafe fn fill<B: Backend>(
    name: &str,
    version: ur_api_version_t,
    table: *mut Entry,
) -> ur_result_t {
    static SERVED: OnceLock<Result> = OnceLock::new();
    error::boundary(|| {
        ensure!(
            !table.is_null(),
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "the table is null"
        );
        SERVED
            .get_or_init(|| prepare::<B>(version).inspect_err(|error| tracing::warn!("{error}")))
            .clone()?;
        let mut slots = &slots()[..];
        for &(own_name, length) in TABLES {
            if own_name == name {
                // SAFETY: the caller's promise.
                unsafe { table.copy_from_nonoverlapping(slots.as_ptr(), length) };
            }
            slots = &slots[length..];
        }
        Ok(())
    })
}

fn prepare<B: Backend>(version: ur_api_version_t) -> Result {
    super::settle_in::<B>(&ur_trace::log::SERVICES);
    ensure!(
        version == UR_API_VERSION_0_12 && !release::older_intel_loader_is_loaded(),
        UR_RESULT_ERROR_UNSUPPORTED_VERSION,
        "this adapter works under Intel's loader of oneAPI 2026.2 only; start the program with `urrun --`"
    );
    ENTRIES
        .get_or_init(|| std::array::from_fn(|id| entries::lookup::<B>(ur_function_t(id as u32))));
    TABLE
        .iter()
        .zip(slots())
        .for_each(|(slot, entry)| slot.store(entry.0 as usize, Relaxed));
    Ok(())
}

struct Checked;

impl<C: Call> Handler<C> for Checked {
    #[inline]
    unsafe fn handle(call: C) -> ur_result_t {
        // SAFETY: the caller's promise.
        unsafe {
            if ur_trace::is_off() {
                Self::call(call)
            } else {
                ur_trace::observe::<Self, C>(call)
            }
        }
    }
}

impl Untraced for Checked {
    unsafe fn call<C: Call>(call: C) -> ur_result_t {
        let entry = ENTRIES
            .get()
            .and_then(|entries| entries[C::FUNCTION.id.0 as usize]);
        // SAFETY: the caller's promise, and the entry is the one for this call.
        unsafe {
            let owners = &mut OwnedBy(table_address());
            match (
                call.verify(owners)
                    .or_else(|_| call.verify_in_order(owners)),
                entry,
            ) {
                (Err(violation), _) => {
                    check::clear_linked_program(&call);
                    Error::from(violation).report()
                }
                (Ok(()), Some(entry)) => call.invoke(entry),
                (Ok(()), None) => Error::unsupported(C::FUNCTION.name).report(),
            }
        }
    }
}
