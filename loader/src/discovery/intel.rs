//! Starts one of Intel's adapters, through its `urGet*ProcAddrTable` functions.
//!
//! Each of those fills a table of function pointers whose order depends on the oneAPI release,
//! though every release states API version 0.12. A table's length is the only check on that order,
//! so an adapter that fills more slots than expected is refused.

use crate::adapter::Entries;
use crate::report::{SkipKind, SkipReason};
use libloading::os::unix::Library;
use ur_api::call::{Entry, ID_LIMIT};
use ur_api::release::oneapi::{self, OneApi};
use ur_api::*;

struct Table {
    /// The exported function that fills it.
    getter: &'static str,
    /// The function in each slot.
    functions: &'static [ur_function_t],
}

macro_rules! tables {
    ($($getter:ident { $($slot:ident)* })*) => {
        &[$(Table { getter: stringify!($getter), functions: &[$(call::$slot::ID),*] }),*]
    };
}

const TABLES_2026_1: &[Table] = for_each_table_2026_1!(tables);
const TABLES_2026_2: &[Table] = for_each_table_2026_2!(tables);

/// Far more slots than any table has, so that a longer one than expected harms nothing.
const SLOT_COUNT: usize = 256;

/// The reason to refuse an adapter whose calls are not the API table's.
pub fn too_old(release: &str) -> SkipReason {
    let usable: Vec<_> = oneapi::SERVED
        .iter()
        .filter(|release| release.has_usable_adapters)
        .map(|release| release.name)
        .collect();
    let cause = format!("it is Intel's adapter from oneAPI {release}, whose calls differ");
    SkipReason::new(SkipKind::Incompatible, cause)
        .with_advice(format!("those of {} work", usable.join(" and ")))
}

/// Collects the adapter's functions.
///
/// # Safety
/// `library` is Intel's adapter, exports the marker of `release` and of no later one, and is never
/// unloaded.
pub unsafe fn start(library: &Library, release: &OneApi) -> Result<Entries, SkipReason> {
    let is_2026_1 = *release == oneapi::V2026_1;
    let tables = if is_2026_1 {
        TABLES_2026_1
    } else {
        TABLES_2026_2
    };
    let mut entries = [None; ID_LIMIT];
    for &Table { getter, functions } in tables {
        // SAFETY: the library is Intel's adapter, and the name is one of its table getters.
        let slots = unsafe { read_table(library, getter) }?;
        let filled = slots
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        if filled > functions.len() {
            let cause = format!(
                "its {getter} fills {filled} slots, so it is from a release that this loader does \
                 not know"
            );
            return Err(SkipReason::new(SkipKind::Incompatible, cause));
        }
        // 2026.0 has the same marker, and only the length of that table gives it away.
        if is_2026_1 && getter == oneapi::V2026_0.adapter_marker && filled < functions.len() {
            return Err(too_old(oneapi::V2026_0.name));
        }
        for (function, slot) in functions.iter().zip(slots) {
            entries[function.0 as usize] = slot;
        }
    }
    // SAFETY: each slot was stored under the function that this release keeps in it, and the
    // library is never unloaded.
    Ok(unsafe { Entries::new(entries) })
}

/// # Safety
/// If `library` exports `getter`, that is a `urGet*ProcAddrTable` function.
unsafe fn read_table(
    library: &Library,
    getter: &str,
) -> Result<[Option<Entry>; SLOT_COUNT], SkipReason> {
    type Getter = unsafe extern "C" fn(ur_api_version_t, *mut Option<Entry>) -> ur_result_t;
    // SAFETY: every `urGet*ProcAddrTable` function has this signature.
    let Ok(fill) = (unsafe { library.get::<Getter>(getter) }) else {
        let cause = format!("it lacks {getter}");
        return Err(SkipReason::new(SkipKind::Incompatible, cause));
    };
    let mut slots = [None; SLOT_COUNT];
    // SAFETY: no table has as many as `SLOT_COUNT` slots.
    let result = unsafe { fill(UR_API_VERSION_0_12, slots.as_mut_ptr()) };
    if result != UR_RESULT_SUCCESS {
        let cause = format!("its {getter} returns {result:?} for version 0.12");
        return Err(SkipReason::new(SkipKind::Incompatible, cause).with_result(result));
    }
    Ok(slots)
}
