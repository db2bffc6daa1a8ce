//! Runs a function of this program in a new process.
//!
//! The loader reads its settings once and is never unloaded, so a test that calls the API needs a
//! process of its own. The new process is this same program. Its code lies at other addresses, but
//! the distance between two functions is the same, so the parent passes that.

use super::paths::{dist, loader};
use super::run::{Run, run};
use ur_conformance::prelude::Target;

/// Holds the distance from [`child`] to the function that the process is to run.
const DISTANCE: &str = "SYSTEM_TEST_CHILD";

/// A process that runs `body`, and succeeds if `body` returns.
pub fn child(body: fn()) -> Run {
    // Only the parent can tell the harness that the installed tree is missing.
    dist("");
    let origin = (child as *const ()).addr();
    let distance = (body as *const ()).addr().wrapping_sub(origin);
    run(std::env::current_exe().unwrap()).env(DISTANCE, distance.to_string())
}

/// In a process that [`child`] started, runs its function and exits.
///
/// # Safety
///
/// Nothing but [`child`], in this same build of the program, may have set [`DISTANCE`].
pub unsafe fn be_the_child_if_asked() {
    let Ok(distance) = std::env::var(DISTANCE) else {
        return;
    };
    let address = (child as *const ()).wrapping_byte_add(distance.parse().unwrap());
    // SAFETY: `child` measured this distance to a `fn()`, in the same executable.
    let body = unsafe { std::mem::transmute::<*const (), fn()>(address) };
    body();
    std::process::exit(0);
}

/// In a child: opens our loader, and returns its devices.
pub fn open() -> Vec<Target> {
    ur_conformance::calls::open(&loader()).unwrap();
    Target::all()
}
