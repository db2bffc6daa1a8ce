//! A slice of the differential fuzzer, `conformance/fuzz`, on each route of the translator.
//!
//! `cargo xtask test --sycl` builds the slice. Each of its seeds gives three kernels: C++ at two
//! levels of optimisation, and one of sub-group operations in divergent code.

use crate::spirv::WithNvrtc;
use crate::support::*;

tests!(
    translated_on_intel_s_cpu_driver,
    translated_on_pocl_3,
    the_slice_compiles_under_nvrtc,
    a_wrong_result_names_its_seed,
    a_fault_of_icpx_s_is_told_apart,
    a_module_that_is_made_again_is_judged_again
);

/// `xtask/src/test.rs` has the same number.
const SEEDS: usize = 10;

fn slice() -> PathBuf {
    let folder = repository("target/fuzz/slice");
    need(folder, "run `cargo xtask test --sycl`")
}

/// Other tests run meanwhile, so the fuzzer takes one core.
fn fuzzer(campaign: &Path) -> Run {
    run(env!("CARGO_BIN_EXE_ur-fuzz"))
        .arg("run")
        .arg(campaign)
        .args("--jobs 1 --loader")
        .arg(loader())
}

fn translated_on_intel_s_cpu_driver() {
    let report = fuzzer(&slice()).on(Driver::Intel).succeeds().stdout;
    contains(&report, &format!(" {} right\n", 3 * SEEDS));
}

fn translated_on_pocl_3() {
    let report = fuzzer(&slice()).on(Driver::Pocl3).succeeds().stdout;
    contains(&report, &format!(" {} right\n", 2 * SEEDS));
    contains(&report, &format!(" {SEEDS} not run, for want of their"));
}

/// The fake driver has two GPUs on each of two platforms, and runs no kernel.
fn the_slice_compiles_under_nvrtc() {
    let program = fuzzer(&slice())
        .arg("--compile-only")
        .env("ONEAPI_DEVICE_SELECTOR", "opencl:0");
    let report = WithNvrtc::new().runs(program, scratch().path()).stdout;
    contains(&report, &format!(" {} compiled\n", 3 * SEEDS));
}

/// A campaign of this one module, in which work-item 5 expects a wrong result.
fn with_a_wrong_expectation(module: &str) -> TempDir {
    let folder = scratch();
    let spirv = format!("{module}.spv");
    fs::copy(slice().join(&spirv), folder.path().join(&spirv)).unwrap();

    let list = format!("{module}.json");
    let text = fs::read(slice().join(&list)).unwrap();
    let mut kernels: Vec<serde_json::Value> = serde_json::from_slice(&text).unwrap();
    kernels[0]["expected"][5] = 0x1234.into();
    let text = serde_json::to_vec(&kernels).unwrap();
    fs::write(folder.path().join(&list), text).unwrap();
    folder
}

fn a_wrong_result_names_its_seed() {
    let campaign = with_a_wrong_expectation("divergence_3");
    let report = fuzzer(campaign.path()).on(Driver::Intel).fails().stdout;
    contains_all(
        &report,
        &[
            "divergence_3.spvasm",
            "work-item 5 gives",
            "not 0x1234",
            "cargo xtask fuzz --mode divergence --seed 3 --count 1",
            " 1 FAILED",
        ],
    );
}

/// To the fuzzer, a wrong expectation looks like a module that does not do what its source says.
fn a_fault_of_icpx_s_is_told_apart() {
    let campaign = with_a_wrong_expectation("values_3-O0");
    let report = fuzzer(campaign.path()).on(Driver::Intel).succeeds().stdout;
    contains(&report, "untranslated on Intel's CPU driver: the same");

    // A machine without that driver learns it from the campaign.
    let report = fuzzer(campaign.path()).on(Driver::Pocl3).succeeds().stdout;
    contains(&report, " 1 miscompiled by icpx");
}

/// Its source may have been edited since, to reduce a finding.
fn a_module_that_is_made_again_is_judged_again() {
    let assembler = repository("target/tools/spirv-tools/bin/spirv-as");
    let assembler = need(assembler, "run `cargo xtask test --sycl`");
    let campaign = scratch();
    fs::write(campaign.path().join("divergence_3.3.miscompiled"), "").unwrap();
    run(env!("CARGO_BIN_EXE_ur-fuzz"))
        .arg("build")
        .arg(campaign.path())
        .args("--mode divergence --seed 3 --count 1 --assembler")
        .arg(assembler)
        .succeeds();
    let report = fuzzer(campaign.path()).on(Driver::Intel).succeeds().stdout;
    contains(&report, " 1 right\n");
}
