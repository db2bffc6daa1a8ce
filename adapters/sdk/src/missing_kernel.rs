//! The error for a kernel that is not there.

use crate::Error;
use ur_api::*;

const SHOWN: usize = 3;
/// Edit distance is quadratic, so only this many characters of a name are compared.
const COMPARED: usize = 256;

fn readable(name: &str) -> String {
    ur_trace::demangle(name).map_or(format!("`{name}`"), |plain| format!("`{plain}` ({name})"))
}

/// `listed` is `None` if the driver cannot list the kernels.
pub fn no_such_kernel(wanted: &str, listed: Option<Vec<String>>) -> Error {
    let (is_listed, mut present) = (listed.is_some(), listed.unwrap_or_default());
    let head = |name: &str| name.chars().take(COMPARED).collect::<String>();
    present.sort_by_cached_key(|name| strsim::levenshtein(&head(wanted), &head(name)));
    let nearest: Vec<_> = present
        .iter()
        .take(SHOWN)
        .map(|name| readable(name))
        .collect();
    let has = match present.len() {
        _ if !is_listed => "the driver cannot list those that it has".to_owned(),
        0 => "it has no kernels at all".to_owned(),
        count => format!("the nearest of its {count} are {}", nearest.join(", ")),
    };
    error!(
        UR_RESULT_ERROR_INVALID_KERNEL_NAME,
        "the program has no kernel {}; {has}. Check the name, and that SYCL code was linked with -fsycl",
        readable(wanted)
    )
}
