//! The error for a kernel that is not there.
//!
//! SYCL's kernel names are long and mangled, so the sentence shows the nearest names that the
//! program does have, demangled.

use crate::Error;
use ur_api::*;

const NAMES_SHOWN: usize = 3;
/// Edit distance is quadratic, so only this many characters of a name are compared.
const CHARACTERS_COMPARED: usize = 256;

fn readable(name: &str) -> String {
    match ur_trace::demangle(name) {
        Some(demangled) => format!("`{demangled}` ({name})"),
        None => format!("`{name}`"),
    }
}

fn describe_nearest(wanted: &str, mut present: Vec<String>) -> String {
    let start_of = |name: &str| name.chars().take(CHARACTERS_COMPARED).collect::<String>();
    let wanted = start_of(wanted);
    present.sort_by_cached_key(|name| strsim::levenshtein(&wanted, &start_of(name)));
    let nearest = present.iter().take(NAMES_SHOWN);
    let nearest: Vec<_> = nearest.map(|name| readable(name)).collect();
    let count = present.len();
    format!("the nearest of its {count} are {}", nearest.join(", "))
}

/// `present` names the program's kernels, or is `None` if the driver cannot list them.
pub fn no_such_kernel(wanted: &str, present: Option<Vec<String>>) -> Error {
    let others = match present {
        None => "the driver cannot list those that it has".to_owned(),
        Some(present) if present.is_empty() => "it has no kernels at all".to_owned(),
        Some(present) => describe_nearest(wanted, present),
    };
    error!(
        UR_RESULT_ERROR_INVALID_KERNEL_NAME,
        "the program has no kernel {}; {others}. Check the name, and that SYCL code was linked \
         with -fsycl",
        readable(wanted)
    )
}
