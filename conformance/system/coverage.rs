//! Finds what the conformance suite leaves untried.
//!
//! One test compares the functions that the SDK implements with those that the suite's code names.
//! The other traces the suite's failing calls, and compares them with the result codes that Intel's
//! header lists for each function.

use crate::support::*;
use regex::Regex;
use std::collections::BTreeSet;

tests!(
    every_entry_point_that_is_implemented_has_a_case,
    every_condition_in_the_header_is_met_by_a_case
);

/// The conditions that a CPU driver with no layer cannot show. Each is a part of the text
/// "function code", where the code lacks its `UR_RESULT_ERROR_`.
const EXEMPT: &[&str] = &[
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
    "urBindlessImages",
    "urMemoryExport",
    "urUSMHostAllocUnregisterExp INVALID_VALUE",
    // No driver finds a function and has no address for it.
    " FUNCTION_ADDRESS_NOT_AVAILABLE",
    // A bad binary fails when it is built, with a log.
    " INVALID_NATIVE_BINARY",
    // A launch property that the device lacks is an unsupported feature.
    "urEnqueueKernelLaunchWithArgsExp INVALID_OPERATION",
];

/// The lines that match `pattern`, in a file or in a folder's files.
fn grep(options: &str, pattern: &str, path: &Path) -> String {
    run("grep")
        .args("--recursive --no-filename")
        .args(options)
        .arg(pattern)
        .arg(path)
        .succeeds()
        .stdout
}

/// The API functions that the Rust code under `path` names. A comment does not count.
fn functions_in(path: &str) -> BTreeSet<String> {
    let function = Regex::new(r"\bur[A-Z]\w*").unwrap();
    let mut names = BTreeSet::new();
    for line in grep("--include=*.rs", function.as_str(), &repository(path)).lines() {
        let code = line.split("//").next().unwrap();
        for name in function.find_iter(code) {
            names.insert(name.as_str().to_owned());
        }
    }
    names
}

fn implemented() -> BTreeSet<String> {
    functions_in("adapters/sdk/src/export/entries.rs")
}

/// The cases that try every function name none, so each function has a case of its own.
fn every_entry_point_that_is_implemented_has_a_case() {
    let implemented = implemented();
    assert!(implemented.len() > 150);
    let mut called = functions_in("conformance/suite");
    called.extend(functions_in("conformance/client"));
    let uncalled: Vec<_> = implemented.difference(&called).collect();
    assert_eq!(uncalled, [""; 0]);
}

/// Each "function code" for which the header gives a condition, among the implemented functions.
fn conditions_in(header: &Path) -> BTreeSet<String> {
    let declaration = Regex::new(r"UR_APICALL\s+(ur\w+)\(").unwrap();
    // A code that has a condition is followed by a line that is indented further.
    let code_with_condition = Regex::new(r"- ::UR_RESULT_ERROR_(\w+)\n///         [+-] ").unwrap();
    let implemented = implemented();
    let mut conditions = BTreeSet::new();
    for section in fs::read_to_string(header).unwrap().split("/// @brief") {
        if let Some(function) = declaration.captures(section)
            && implemented.contains(&function[1])
        {
            for code in code_with_condition.captures_iter(section) {
                conditions.insert(format!("{} {}", &function[1], &code[1]));
            }
        }
    }
    conditions
}

/// Each "function code" that a call returns in a run of the suite.
fn failures_in_the_suite() -> BTreeSet<String> {
    let traces = scratch();
    // The skipped cases are slow, and are not about result codes.
    tool("ur-conformance")
        .args("--skip footprint:: --skip scale:: --skip threads:: --skip random:: --skip spirv::")
        .args("--skip spvasm::")
        .on(Driver::Intel)
        .env("UR_TRACE_FILTER", "failures")
        .env("UR_TRACE_FILE", traces.path().join("%p"))
        .succeeds();
    let calls = grep("--only-matching", "^---> .*", traces.path());
    let failure = Regex::new(r"---> (\w+)\(.*\) -> UR_RESULT_ERROR_(\w+)").unwrap();
    failure
        .captures_iter(&calls)
        .map(|found| format!("{} {}", &found[1], &found[2]))
        .collect()
}

fn every_condition_in_the_header_is_met_by_a_case() {
    let conditions = conditions_in(&oneapi("2026.2", "include/unified-runtime/ur_api.h"));
    assert!(conditions.len() > 500, "{}", conditions.len());
    let met = failures_in_the_suite();
    let unmet: Vec<_> = conditions
        .difference(&met)
        .filter(|condition| !EXEMPT.iter().any(|part| condition.contains(part)))
        .collect();
    assert_eq!(unmet, [""; 0]);
}
