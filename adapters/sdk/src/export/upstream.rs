//! Being driven by Intel's loader, the only way into oneAPI 2026.2's libsycl.
//!
//! That loader asks for several tables of functions, and later finds them again through the first
//! word of each handle. It neither checks arguments nor knows `UR_TRACE`, so the functions in these
//! tables do both before they call the SDK's entries.

use super::entries;
use crate::backend::Backend;
use crate::{Error, Result};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use ur_api::call::{self, Call, Entry, Handler, ID_LIMIT};
use ur_api::check::OwnedBy;
use ur_api::*;
use ur_trace::Untraced;

/// One of Intel's tables, named by the function that fills it.
struct Table {
    name: &'static str,
    slots: usize,
}

macro_rules! layout {
    ($($table:ident { $($slot:ident)* })*) => {
        const TABLES: &[Table] = &[$(Table {
            name: stringify!($table),
            slots: [$(stringify!($slot)),*].len(),
        }),*];

        const ALL_SLOTS: usize = [$($(stringify!($slot),)*)*].len();

        /// The functions of all tables in a row.
        fn functions() -> [Entry; ALL_SLOTS] {
            [$($(call::$slot::entry::<CheckAndTrace>(),)*)*]
        }
    };
}

for_each_table_2026_2!(layout);

/// All tables in a row. Intel's loader calls through it; ours only compares its address.
static ALL_TABLES: [AtomicUsize; ALL_SLOTS] = [const { AtomicUsize::new(0) }; ALL_SLOTS];

/// The entries that the tables' functions call, by id.
static ENTRIES: OnceLock<[Option<Entry>; ID_LIMIT]> = OnceLock::new();

/// The first word of each of this adapter's objects.
#[inline(always)]
pub fn table_address() -> usize {
    ALL_TABLES.as_ptr().expose_provenance()
}

/// Fills one of Intel's tables, unless its loader is of a release whose layout differs.
///
/// # Safety
/// `table` is null or has room for the slots that oneAPI 2026.2 gives the table `name`.
pub unsafe fn fill<B: Backend>(
    name: &str,
    version: ur_api_version_t,
    table: *mut Entry,
) -> ur_result_t {
    static PREPARED: OnceLock<Result> = OnceLock::new();
    error::boundary(|| {
        ensure!(
            !table.is_null(),
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "the table is null"
        );
        let prepared = PREPARED
            .get_or_init(|| prepare::<B>(version).inspect_err(|error| tracing::warn!("{error}")));
        prepared.clone()?;
        let mut rest = &functions()[..];
        for known in TABLES {
            let (own, later) = rest.split_at(known.slots);
            if known.name == name {
                // SAFETY: `table` is not null, and has room for the slots of this very table.
                unsafe { table.copy_from_nonoverlapping(own.as_ptr(), own.len()) };
            }
            rest = later;
        }
        Ok(())
    })
}

fn prepare<B: Backend>(version: ur_api_version_t) -> Result {
    super::join_host::<B>(&ur_trace::log::SERVICES);
    ensure!(
        version == UR_API_VERSION_0_12 && !release::older_intel_loader_is_loaded(),
        UR_RESULT_ERROR_UNSUPPORTED_VERSION,
        "this adapter works under Intel's loader of oneAPI 2026.2 only; start the program with \
         `urrun --`"
    );
    let entry_for = |id: usize| entries::lookup::<B>(ur_function_t(id as u32));
    ENTRIES.get_or_init(|| std::array::from_fn(entry_for));
    for (slot, function) in ALL_TABLES.iter().zip(functions()) {
        slot.store(function.0 as usize, Relaxed);
    }
    Ok(())
}

/// Does for each call what our own loader would have done.
struct CheckAndTrace;

impl<C: Call> Handler<C> for CheckAndTrace {
    #[inline]
    unsafe fn handle(call: C) -> ur_result_t {
        // SAFETY: the program's pointers are null or valid during its call, which is all that the
        // checks and the tracer follow.
        let result = unsafe {
            if ur_trace::is_off() {
                Self::call(call)
            } else {
                ur_trace::observe::<Self, C>(call)
            }
        };
        ur_trace::noted::<C>(result)
    }
}

impl Untraced for CheckAndTrace {
    unsafe fn call<C: Call>(call: C) -> ur_result_t {
        let owners = &mut OwnedBy(table_address());
        // The quick check finds that something is wrong, and the slow one what the header lists
        // first.
        // SAFETY: the program's pointers are null or valid during its call.
        let verdict = unsafe {
            call.verify(owners)
                .or_else(|_| call.verify_in_order(owners))
        };
        if let Err(violation) = verdict {
            // SAFETY: the program's output pointers are null or valid during its call.
            unsafe { check::clear_linked_program(&call) };
            return Error::from(violation).report();
        }
        let id = C::FUNCTION.id.0 as usize;
        match ENTRIES.get().and_then(|entries| entries[id]) {
            // SAFETY: the entry for this id has this call's signature, and the checks have passed.
            Some(entry) => unsafe { call.invoke(entry) },
            None => Error::unsupported(C::FUNCTION.name).report(),
        }
    }
}
