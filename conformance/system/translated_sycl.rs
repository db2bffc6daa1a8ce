//! The SYCL programs that are hard to translate, on each CPU driver.
//!
//! `groups` is about sub-groups and divergence. `lowering` is about what the compiler makes of
//! plain C++, and `unoptimised` is the same source built with `-O0 -g`. A driver compiles each
//! kernel for up to a second, so PoCL runs only the checks that are translated differently for it.

use crate::support::*;
use crate::sycl::program;

tests!(
    groups_on_intel_s_cpu_driver,
    groups_on_pocl_3,
    groups_on_pocl_7,
    lowering_on_intel_s_cpu_driver,
    intel_s_compiler_agrees_with_lowering,
    unoptimised_code_on_pocl_3,
    std_functions_keep_their_accuracy
);

fn checks(name: &str, driver: Driver) -> Run {
    tool("urrun").arg("--").arg(program(name)).on(driver)
}

/// Every chosen check must pass. A skip would hide a feature that the device has lost.
fn all_pass(checks: Run) {
    contains(&checks.succeeds().stdout, " 0 wrong, 0 skipped");
}

fn groups_on_intel_s_cpu_driver() {
    all_pass(checks("groups", Driver::Translated));
}

/// This driver has no sub-groups, so each work-item is its own.
fn groups_on_pocl_3() {
    let names = "sub_groups_of_any_size opportunistic_groups work_groups_of_odd_sizes \
        root_group_barriers";
    all_pass(checks("groups", Driver::Pocl3).args(names));
}

/// This driver's sub-group functions wait for the whole work-group, so divergence is refused.
fn groups_on_pocl_7() {
    let translated = || checks("groups", Driver::Pocl7).env("UR_OPENCL_SPIRV", "translate");
    all_pass(translated().args("work_groups_of_odd_sizes root_group_barriers"));
    let refused = translated().arg("tangle_groups_in_a_branch").fails();
    contains(&refused.stdout, "cannot translate the kernel");
}

fn lowering_on_intel_s_cpu_driver() {
    for name in ["lowering", "unoptimised"] {
        all_pass(checks(name, Driver::Translated).args("--skip checked_casts_that_fail"));
    }
}

/// This checks the program's own expectations. OpenCL's `printf` has no `*`.
fn intel_s_compiler_agrees_with_lowering() {
    let untranslated = checks("lowering", Driver::Intel).env("UR_OPENCL_SPIRV", "native");
    all_pass(untranslated.args("--skip checked_casts_that_fail printf_with_stars"));
}

/// This driver has no generic address space, and unoptimised code keeps every pointer in memory.
fn unoptimised_code_on_pocl_3() {
    all_pass(checks("unoptimised", Driver::Pocl3).args("--skip checked_casts_that_fail"));
}

/// The program is built with icpx's default flags, which write `std::sin` as `native_sin`.
fn std_functions_keep_their_accuracy() {
    all_pass(checks("fast_math", Driver::Translated));
    // This driver has no halves.
    all_pass(checks("fast_math", Driver::Pocl3).args("--skip sums_of_products_of_pairs_of_halves"));
}
