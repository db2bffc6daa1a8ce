//! Programs from Intel's SYCL compiler of oneAPI 2025.3, through `urrun`.
//!
//! The programs are in `conformance/programs/sycl`, and `cargo xtask test --sycl` compiles them.
//! Most check their own results, and fail if one is wrong. Each driver runs those that it can.

use crate::support::*;

tests!(
    on_intel_s_cpu_driver,
    translated_on_intel_s_cpu_driver,
    translated_on_pocl_3,
    on_pocl_7,
    images_on_every_driver,
    graphs_on_every_driver,
    the_extensions_of_2026_on_every_driver,
    sycl_ls_describes_every_driver,
    upstream_s_trace_switches_work,
    the_wrong_loader_refuses_and_names_the_right_one,
    a_driver_without_spirv_is_named
);

/// A compiled SYCL program whose kernels are SPIR-V.
pub fn program(name: &str) -> PathBuf {
    need(
        repository("target/sycl/spir64").join(name),
        "run `cargo xtask test --sycl`",
    )
}

fn urrun(program: PathBuf, driver: Driver) -> Run {
    tool("urrun").arg("--").arg(program).on(driver)
}

/// Runs the programs that need no extension of the driver's.
fn core_programs_pass(driver: Driver) {
    // The trace shows that it is our runtime that serves libsycl.
    let traced = urrun(program("vector_add"), driver)
        .env("UR_TRACE", "-1")
        .succeeds();
    contains(&traced.stdout, SUMS_ARE_RIGHT);
    contains(&traced.stderr, "dist/lib/libur_adapter_opencl.so.0");
    contains(&traced.stderr, "---> urEnqueueKernelLaunch(");
    contains(&traced.stderr, "---> urLoaderTearDown()");

    urrun(program("founding"), driver).succeeds();
    urrun(program("runtime"), driver).succeeds();
    let language = urrun(program("language"), driver).succeeds();
    contains_all(&language.stdout, &["a stream says 42", "printf says 42"]);
}

/// Runs the core programs, and those about device globals and built-in functions.
fn all_programs_pass(driver: Driver, builtins_flags: &str) {
    core_programs_pass(driver);
    urrun(program("globals"), driver).succeeds();
    let builtins = urrun(program("builtins"), driver)
        .args(builtins_flags)
        .succeeds();
    contains(
        &builtins.stdout,
        r#"formats:  1.50 -1099511627776 0xff c text 100% "??/\"#,
    );
}

fn on_intel_s_cpu_driver() {
    // This driver's mad_sat is wrong for 32 and 64 bits, under Intel's runtime too.
    all_programs_pass(Driver::Intel, "--skip saturated_products");
}

fn translated_on_intel_s_cpu_driver() {
    all_programs_pass(Driver::Translated, "");
    let output = urrun(program("assertion"), Driver::Translated).output();
    contains(&output.stdout, "Assertion `count == 42` failed.");
}

fn translated_on_pocl_3() {
    let sums = urrun(program("vector_add"), Driver::Pocl3).succeeds();
    contains(&sums.stdout, SUMS_ARE_RIGHT);
    urrun(program("globals"), Driver::Pocl3).succeeds();
    urrun(program("language"), Driver::Pocl3)
        .args("group_algorithms sub_groups atomics local_memory_and_barriers")
        .arg("an_aligned_argument_follows_a_small_one")
        .succeeds();
}

fn on_pocl_7() {
    core_programs_pass(Driver::Pocl7);
    let refused = urrun(program("globals"), Driver::Pocl7)
        .env("UR_TRACE_FILTER", "failures")
        .fails();
    contains(
        &refused.stderr,
        "this OpenCL driver has no clEnqueueWriteGlobalVariableINTEL",
    );
}

fn images_on_every_driver() {
    for driver in [Driver::Intel, Driver::Translated] {
        let output = urrun(program("images"), driver).succeeds();
        contains(&output.stdout, " 0 wrong, 0 skipped");
    }
    // PoCL has no halves.
    for (driver, route) in [
        (Driver::Pocl3, "translate"),
        (Driver::Pocl7, "translate"),
        (Driver::Pocl7, "native"),
    ] {
        let images = urrun(program("images"), driver).env("UR_OPENCL_SPIRV", route);
        let output = images.args("--skip pixels_of_halves").succeeds();
        contains(&output.stdout, " 0 wrong, 0 skipped");
    }
}

/// No CPU driver has the virtual memory in which a graph keeps its own allocations.
fn graphs_on_every_driver() {
    for (driver, also_skipped) in [
        (Driver::Intel, ""),
        (Driver::Pocl7, ""),
        // libsycl times nothing on a driver that cannot read its clock.
        (Driver::Pocl3, "a_run_is_timed"),
    ] {
        let graphs = urrun(program("graphs"), driver).args("--skip a_graph_owns_memory");
        let graphs = graphs.args(also_skipped);
        contains(&graphs.succeeds().stdout, " 0 wrong, 0 skipped");
    }
}

/// No CPU driver has bindless images, or shares anything with another process.
fn the_extensions_of_2026_on_every_driver() {
    let folder = scratch();
    let program = crate::exceptions::compile_cpp(
        folder.path(),
        "programs/sycl/extensions_2026.cpp",
        &oneapi("2026.2", "include"),
        &oneapi("2026.2", "lib/libsycl.so"),
    );
    for driver in [Driver::Intel, Driver::Pocl7, Driver::Pocl3] {
        let output = urrun(program.clone(), driver)
            .args("--skip another_process_writes_and_signals a_box_of_an_image_is_copied")
            .env("UR_TRACE", "2")
            .succeeds();
        contains(&output.stdout, " 0 wrong, 0 skipped");
        let calls = ["---> urEnqueueGraphExp(", "---> urEventCreateExp("];
        contains_all(&output.stderr, &calls);
    }
}

fn sycl_ls_describes_every_driver() {
    for (driver, platform) in [
        (Driver::Intel, "Intel(R) OpenCL"),
        (Driver::Pocl7, "Portable Computing"),
        (Driver::Pocl3, "Portable Computing"),
    ] {
        let listing = urrun(oneapi("2025.3", "bin/sycl-ls"), driver)
            .arg("--verbose")
            .succeeds()
            .stdout;
        contains(&listing, &format!("[opencl:cpu][opencl:0] {platform}"));
        contains(&listing, "usm_shared_allocations");
        contains(&listing, "default_selector()      : cpu");
    }
}

fn upstream_s_trace_switches_work() {
    const DISCOVERY: &str = "<LOADER>[INFO]: loaded ";
    const CALLS: &str = "   ---> urQueueCreate\n   <--- urQueueCreate(.hContext = 0x";
    let trace_at = |level| {
        urrun(program("vector_add"), Driver::Intel)
            .env("SYCL_UR_TRACE", level)
            .succeeds()
            .stdout
    };
    let trace = trace_at("1");
    contains(&trace, DISCOVERY);
    lacks(&trace, CALLS);
    let trace = trace_at("2");
    lacks(&trace, DISCOVERY);
    contains(&trace, CALLS);
    contains_all(&trace_at("-1"), &[DISCOVERY, CALLS]);
}

fn the_wrong_loader_refuses_and_names_the_right_one() {
    let older_program = run(program("vector_add"))
        .on(Driver::Intel)
        .env("LD_PRELOAD", loader())
        .fails();
    contains(
        &older_program.stderr,
        "is from oneAPI 2025.3, whose calls this loader would misread; \
         use lib/oneapi-2025.3/libur_loader.so.0",
    );
    let newer_program = run(oneapi("2026.1", "bin/python"))
        .arg("-c")
        .arg("import dpctl; dpctl.SyclQueue()")
        .on(Driver::Intel)
        .env("LD_PRELOAD", dist("lib/oneapi-2025.3/libur_loader.so.0"))
        .fails();
    contains(&newer_program.stderr, "use lib/libur_loader.so.0");
}

fn a_driver_without_spirv_is_named() {
    let untranslated = urrun(program("vector_add"), Driver::Pocl3)
        .env("UR_OPENCL_SPIRV", "native")
        .env("UR_TRACE", "2")
        .fails();
    contains(&untranslated.stderr, "this OpenCL driver takes no SPIR-V");
}
