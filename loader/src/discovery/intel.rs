//! Starts one of Intel's adapters, through its `urGet*ProcAddrTable` functions.

use crate::adapter::Entries;
use crate::release::Release;
use libloading::os::unix::Library;
use ur_api::call::{Entry, ID_LIMIT};
use ur_api::*;

type Layout = &'static [(&'static str, &'static [ur_function_t])];

macro_rules! layout {
    ($($table:ident { $($slot:ident)* })*) => {
        &[$((stringify!($table), &[$(call::$slot::ID),*])),*]
    };
}

const LAYOUT_2026_1: Layout = for_each_table_2026_1!(layout);
const LAYOUT_2026_2: Layout = for_each_table_2026_2!(layout);

/// Far more slots than any table has, so that a longer one than expected harms nothing.
const ROOM: usize = 256;

pub fn too_old(release: &str) -> String {
    format!(
        "it is Intel's adapter from oneAPI {release}, whose calls differ; those of 2026.1 and 2026.2 work"
    )
}

pub fn start(library: &Library, release: Release) -> Result<Entries, String> {
    type Getter = unsafe extern "C" fn(ur_api_version_t, *mut Option<Entry>) -> ur_result_t;
    let mut entries = Entries([None; ID_LIMIT]);
    for &(name, functions) in if release == Release::V2026_1 {
        LAYOUT_2026_1
    } else {
        LAYOUT_2026_2
    } {
        let mut slots = [None; ROOM];
        // SAFETY: a function of this name has this signature, and fills no more than `ROOM` slots.
        let outcome = unsafe {
            library
                .get::<Getter>(name)
                .map_err(|_| format!("it lacks {name}"))?(
                UR_API_VERSION_0_12, slots.as_mut_ptr()
            )
        };
        outcome
            .ok()
            .map_err(|code| format!("its {name} returns {code:?} for version 0.12"))?;
        let filled = slots
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        if filled > functions.len() {
            return Err(format!(
                "its {name} fills {filled} slots, so it is from a release that this loader does not know"
            ));
        }
        if release == Release::V2026_1
            && name == "urGetGraphExpProcAddrTable"
            && filled < functions.len()
        {
            return Err(too_old("2026.0"));
        }
        functions
            .iter()
            .zip(slots)
            .for_each(|(function, slot)| entries.0[function.0 as usize] = slot);
    }
    Ok(entries)
}
