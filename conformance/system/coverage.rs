//! What the conformance suite leaves untried.

use crate::support::*;
use regex::Regex;
use std::collections::BTreeSet;

tests!(
    every_entry_point_that_is_implemented_has_a_case,
    every_condition_in_the_header_is_met_by_a_case
);

/// The functions and codes that a CPU driver with no layer cannot show, as parts of "function code".
const ELSEWHERE: &[&str] = &[
    // The parameter validation layer gives these; see `validation.rs`.
    " IN_EVENT_LIST_EXEC_STATUS",
    "urEventGetProfilingInfo INVALID_VALUE",
    // These need a device that lacks the feature.
    " UNSUPPORTED_FEATURE",
    " UNSUPPORTED_ENUMERATION",
    " COMPILER_NOT_AVAILABLE",
    "Alloc INVALID_OPERATION",
    "AllocExp INVALID_OPERATION",
    // The cases for these run on CUDA.
    "urVirtualMem",
    "urPhysicalMem",
    "urIPC",
    "urUSMHostAllocUnregisterExp INVALID_VALUE",
    // No driver finds a function and has no address for it.
    " FUNCTION_ADDRESS_NOT_AVAILABLE",
    // A bad binary fails when it is built, with a log, and a launch property that the device lacks is unsupported.
    " INVALID_NATIVE_BINARY",
    "urEnqueueKernelLaunchWithArgsExp INVALID_OPERATION",
];

fn matches(pattern: &str, paths: &[PathBuf]) -> String {
    run("grep")
        .args("--recursive --no-filename --only-matching")
        .arg(pattern)
        .args_of(paths)
        .succeeds()
        .out
}

fn functions_in(path: &str) -> BTreeSet<String> {
    matches(r"\bur[A-Z]\w*", &[repository(path)])
        .lines()
        .map(String::from)
        .collect()
}

fn implemented() -> BTreeSet<String> {
    functions_in("adapters/sdk/src/export/entries.rs")
}

/// A case of its own, that is: the cases that try every function name none.
fn every_entry_point_that_is_implemented_has_a_case() {
    assert!(implemented().len() > 150);
    let mut called = functions_in("conformance/suite");
    called.extend(functions_in("conformance/client"));
    assert_eq!(Vec::from_iter(implemented().difference(&called)), [""; 0]);
}

fn every_condition_in_the_header_is_met_by_a_case() {
    let (header, folder) = (
        oneapi("2026.2", "include/unified-runtime/ur_api.h"),
        scratch(),
    );
    tool("ur-conformance")
        .args("--skip footprint:: --skip scale:: --skip threads:: --skip random:: --skip spirv::")
        .on(Driver::Intel)
        .env("UR_TRACE_FILTER", "failures")
        .env("UR_TRACE_FILE", folder.path().join("%p"))
        .succeeds();
    let [failure, condition, function] = [
        r"---> (\w+)\(.*\) -> UR_RESULT_ERROR_(\w+)",
        r"- ::UR_RESULT_ERROR_(\w+)\n///         [+-] ",
        r"UR_APICALL\s+(ur\w+)\(",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let trace = matches("^---> .*", &[folder.path().into()]);
    let seen = BTreeSet::from_iter(
        failure
            .captures_iter(&trace)
            .map(|found| format!("{} {}", &found[1], &found[2])),
    );
    let (mut listed, implemented) = (BTreeSet::new(), implemented());
    for section in fs::read_to_string(header).unwrap().split("/// @brief") {
        if let Some(name) = function
            .captures(section)
            .filter(|name| implemented.contains(&name[1]))
        {
            listed.extend(
                condition
                    .captures_iter(section)
                    .map(|code| format!("{} {}", &name[1], &code[1])),
            );
        }
    }
    assert!(listed.len() > 500, "{}", listed.len());
    let unmet = listed
        .difference(&seen)
        .filter(|pair| !ELSEWHERE.iter().any(|part| pair.contains(part)));
    assert_eq!(Vec::from_iter(unmet), [""; 0]);
}
