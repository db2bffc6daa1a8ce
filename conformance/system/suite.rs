//! The conformance suite on each driver, and its runner.

use crate::support::*;

tests!(
    on_intel_s_cpu_driver,
    with_translated_spirv,
    on_pocl_3,
    on_pocl_7,
    on_the_host_adapter,
    a_crash_or_a_hang_fails_its_case_alone,
    the_benchmarks_run
);

/// The cases about faults that have broken other runtimes. Those about leaks would write gigabytes.
const FAULTS: &str = "arguments:: process:: threads:: images_at_one_address kernel_names a_missing_kernel \
    a_vendor_query barrier sub_devices free_memory spirv_works range dimension";

/// Runs every case, then with tracing on those about faults.
fn passes(driver: Driver, at_least: usize) {
    let folder = scratch();
    let file = folder.path().join("results.json");
    let output = tool("ur-conformance")
        .on(driver)
        .arg("--json")
        .arg(&file)
        .succeeds();
    let report: serde_json::Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let cases = report["devices"][0]["cases"].as_array().unwrap();
    assert!(
        cases
            .iter()
            .filter(|case| case["outcome"] == "passed")
            .count()
            >= at_least,
        "{}",
        output.out
    );
    let traced = |cases| {
        tool("ur-conformance")
            .on(driver)
            .args(cases)
            .env("UR_TRACE", "-1")
    };
    traced(FAULTS).succeeds();
    traced("memory_level")
        .env("UR_TRACE_FILE", "/dev/null")
        .succeeds();
}

fn on_intel_s_cpu_driver() {
    passes(Driver::Intel, 130);
}

fn with_translated_spirv() {
    let suite = tool("ur-conformance")
        .args("spirv:: kernel:: program:: image:: command_buffer::")
        .on(Driver::Translated);
    contains(
        &suite.succeeds().out,
        "ok      spirv::groups_copy_and_count",
    );
}

fn on_pocl_3() {
    passes(Driver::Pocl3, 128);
}

fn on_pocl_7() {
    passes(Driver::Pocl7, 130);
}

fn on_the_host_adapter() {
    passes(Driver::Host, 115);
}

fn a_crash_or_a_hang_fails_its_case_alone() {
    const SABOTAGE: &str = "#include <string.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
        __attribute__((constructor)) void start(int count, char **words) { for (int i = 0; i < count; i++) {\
        if (strstr(words[i], \"::vectors_add\")) abort();\n if (strstr(words[i], \"::null_pointers\")) pause(); } }";
    let folder = scratch();
    let library = compile(folder.path().join("sabotage.so"), "-shared -fPIC", SABOTAGE);
    let suite = tool("ur-conformance")
        .args("vectors_add null_pointers null_handles --timeout 5")
        .on(Driver::Host);
    let junit = folder.path().join("junit.xml");
    let out = suite
        .arg("--junit")
        .arg(&junit)
        .env("LD_PRELOAD", library)
        .fails()
        .out;
    contains(
        &fs::read_to_string(junit).unwrap(),
        "tests=\"3\" failures=\"2\"",
    );
    [
        "kernel::vectors_add: signal: 6",
        "null_pointers: no end after 5s",
        "1 passed, 2 failed",
    ]
    .iter()
    .for_each(|part| contains(&out, part));
}

fn the_benchmarks_run() {
    let bench = tool("ur-bench")
        .args("--rounds 1 --intel")
        .arg(oneapi("2026.1", "lib/libur_loader.so.0"))
        .on(Driver::Intel);
    let out = bench.succeeds().out;
    let row = out
        .lines()
        .find(|line| line.starts_with("launch with an event"))
        .unwrap();
    assert_eq!(
        row.split_whitespace()
            .filter(|cell| cell.parse::<f64>().is_ok_and(|figure| figure > 0.0))
            .count(),
        5,
        "{row}"
    );
}
