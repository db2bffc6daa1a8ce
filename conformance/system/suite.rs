//! The conformance suite on each driver, and its runner.
//!
//! Each driver runs with its list of expected skips, so a case that stops running fails too.

use crate::support::*;

tests!(
    on_intel_s_cpu_driver,
    with_translated_spirv,
    intel_s_compiler_agrees_with_the_spvasm_modules,
    on_pocl_3,
    on_pocl_7,
    on_the_host_adapter,
    a_crash_or_a_hang_fails_its_case_alone,
    skips_must_match_their_list,
    a_bad_list_of_skips_is_refused,
    every_list_of_skips_is_valid,
    the_benchmarks_run
);

const LISTS: &str = "conformance/suite/expected-skips";

/// The cases about faults that have broken other runtimes, but for those about leaks.
const FAULTS: &str = "arguments:: process:: threads:: images_at_one_address kernel_names \
    a_missing_kernel a_vendor_query barrier sub_devices free_memory spirv_works range dimension";

fn suite(driver: Driver, list: impl AsRef<Path>) -> Run {
    tool("ur-conformance")
        .on(driver)
        .arg("--expect-skips")
        .arg(repository(LISTS).join(list))
}

/// Runs every case, and then those about faults again with tracing on.
fn passes(driver: Driver, list: &str) {
    suite(driver, list).succeeds();
    let traced = |cases| suite(driver, list).args(cases).env("UR_TRACE", "-1");
    traced(FAULTS).succeeds();
    // The trace of the cases about leaks would take gigabytes.
    traced("memory_level")
        .env("UR_TRACE_FILE", "/dev/null")
        .succeeds();
}

fn on_intel_s_cpu_driver() {
    passes(Driver::Intel, "intel.txt");
}

fn with_translated_spirv() {
    suite(Driver::Translated, "intel-translated.txt")
        .args("spirv:: accuracy:: kernel:: program:: image:: command_buffer::")
        .args("sampling:: dynamic_link::")
        .succeeds();
}

/// Everywhere else these modules are translated. This checks what they expect.
fn intel_s_compiler_agrees_with_the_spvasm_modules() {
    suite(Driver::Intel, "intel-untranslated.txt")
        .arg("spvasm::")
        .env("UR_OPENCL_SPIRV", "native")
        .succeeds();
}

fn on_pocl_3() {
    passes(Driver::Pocl3, "pocl-3.1.txt");
}

fn on_pocl_7() {
    passes(Driver::Pocl7, "pocl-7.1.txt");
}

fn on_the_host_adapter() {
    passes(Driver::Host, "host.txt");
}

fn a_crash_or_a_hang_fails_its_case_alone() {
    const SABOTAGE: &str = r#"
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        __attribute__((constructor)) void start(int count, char **words) {
          for (int i = 0; i < count; i++) {
            if (strstr(words[i], "::vectors_add")) abort();
            if (strstr(words[i], "::null_pointers")) pause();
          }
        }"#;
    let folder = scratch();
    let library = compile(folder.path().join("sabotage.so"), "-shared -fPIC", SABOTAGE);
    let junit = folder.path().join("junit.xml");
    let output = tool("ur-conformance")
        .args("vectors_add null_pointers null_handles --timeout 5 --junit")
        .arg(&junit)
        .on(Driver::Host)
        .env("LD_PRELOAD", library)
        .fails();
    contains(&output.stdout, "kernel::vectors_add: signal: 6");
    contains(&output.stdout, "null_pointers: no end after 5s");
    contains(&output.stdout, "\nFailed on ");
    contains(&output.stdout, "1 passed, 2 failed");
    let junit = fs::read_to_string(junit).unwrap();
    contains(&junit, "tests=\"3\" failures=\"2\"");
}

/// On the host adapter the first of these passes, and the second is skipped.
const PASSES_AND_SKIPS: &str = "vectors_add cubins_load";
const RIGHT_LINE: &str = "cuda::cubins_load: it is about the cuda driver's own API";

fn with_list(folder: &TempDir, lines: &[&str]) -> Run {
    let list = folder.path().join("list.txt");
    fs::write(&list, lines.join("\n")).unwrap();
    suite(Driver::Host, list).args(PASSES_AND_SKIPS)
}

fn skips_must_match_their_list() {
    let folder = scratch();
    let json = folder.path().join("results.json");
    tool("ur-conformance")
        .on(Driver::Host)
        .args(PASSES_AND_SKIPS)
        .arg("--json")
        .arg(&json)
        .succeeds();
    let report: serde_json::Value = serde_json::from_slice(&fs::read(json).unwrap()).unwrap();
    let cases = &report["devices"][0]["cases"];
    assert_eq!(cases[0]["outcome"], "skipped");
    assert_eq!(cases[1]["outcome"], "passed");

    let not_run = "usm::hints_change_no_contents: a filter leaves it out";
    with_list(&folder, &["# A comment.", "", RIGHT_LINE, not_run]).succeeds();
    let maybe_skips = format!("maybe {RIGHT_LINE}");
    let maybe_passes = "maybe kernel::vectors_add: any reason";
    with_list(&folder, &[&maybe_skips, maybe_passes]).succeeds();

    let unlisted = with_list(&folder, &[]).fails().stdout;
    contains(&unlisted, &format!("\n# Add:\n{RIGHT_LINE}\n"));
    contains(&unlisted, "1 passed, 1 failed, 0 skipped");

    let stale = "kernel::vectors_add: any reason";
    let passed = with_list(&folder, &[RIGHT_LINE, stale]).fails().stdout;
    contains(&passed, &format!("\n# Remove:\n{stale}\n"));
    contains(&passed, "0 passed, 1 failed, 1 skipped");

    let wrong = "maybe cuda::cubins_load: another reason";
    let reworded = with_list(&folder, &[wrong]).fails().stdout;
    let correction = format!("\n# Remove:\n{wrong}\n# Add:\n{RIGHT_LINE}\n");
    contains(&reworded, &correction);
}

fn a_bad_list_of_skips_is_refused() {
    let folder = scratch();
    for (line, complaint) in [
        ("cuda::cubins: a reason", "no case is named cuda::cubins;"),
        ("kernel::vectors_add", "a line must be `CASE: REASON`"),
        (RIGHT_LINE, "cuda::cubins_load is listed twice"),
    ] {
        let output = with_list(&folder, &[RIGHT_LINE, line]).fails();
        contains(&output.stderr, "list.txt:2");
        contains(&output.stderr, complaint);
    }
}

/// No other test reads the lists for GPUs, which a renamed case would break.
fn every_list_of_skips_is_valid() {
    for list in repository(LISTS).read_dir().unwrap() {
        suite(Driver::Host, list.unwrap().path())
            .arg("vectors_add")
            .succeeds();
    }
}

/// A row has three times and two ratios.
fn the_benchmarks_run() {
    let output = tool("ur-bench")
        .args("--rounds 1 --intel")
        .arg(oneapi("2026.1", "lib/libur_loader.so.0"))
        .on(Driver::Intel)
        .succeeds();
    let mut rows = output.stdout.lines();
    let row = rows
        .find(|row| row.starts_with("launch with an event"))
        .unwrap();
    let is_figure = |cell: &&str| cell.parse::<f64>().is_ok_and(|figure| figure > 0.0);
    assert_eq!(row.split_whitespace().filter(is_figure).count(), 5, "{row}");
}
