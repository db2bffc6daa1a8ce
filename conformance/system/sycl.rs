//! Programs from Intel's compiler of oneAPI 2025.3, through `urrun`.

use crate::support::*;

tests!(
    on_intel_s_cpu_driver,
    translated_on_intel_s_cpu_driver,
    translated_on_pocl_3,
    on_pocl_7,
    sycl_ls_describes_every_driver,
    upstream_s_trace_switches_work,
    the_wrong_loader_refuses_and_names_the_right_one,
    a_driver_without_spirv_is_named
);

pub fn program(name: &str) -> PathBuf {
    need(
        repository("target/sycl/spir64").join(name),
        "run `cargo xtask test --sycl`",
    )
}

fn urrun(program: PathBuf, driver: Driver) -> Run {
    tool("urrun").arg("--").arg(program).on(driver)
}

fn all_are_right(driver: Driver) {
    let traced = urrun(program("vector_add"), driver)
        .env("UR_TRACE", "-1")
        .succeeds();
    contains(&traced.out, SUMS_ARE_RIGHT);
    [
        "dist/lib/libur_adapter_opencl.so.0",
        "---> urEnqueueKernelLaunch(",
        "---> urLoaderTearDown()",
    ]
    .iter()
    .for_each(|part| contains(&traced.err, part));
    for name in ["founding", "runtime"] {
        urrun(program(name), driver).succeeds();
    }
    let out = urrun(program("language"), driver).succeeds().out;
    ["a stream says 42", "printf says 42"]
        .iter()
        .for_each(|line| contains(&out, line));
}

fn everything_is_right(driver: Driver, builtins: &str) {
    all_are_right(driver);
    urrun(program("globals"), driver).succeeds();
    contains(
        &urrun(program("builtins"), driver)
            .args(builtins)
            .succeeds()
            .out,
        r#"formats:  1.50 -1099511627776 0xff c text 100% "??/\"#,
    );
}

fn on_intel_s_cpu_driver() {
    // This driver's mad_sat is wrong for 32 and 64 bits, under Intel's runtime too.
    everything_is_right(Driver::Intel, "--skip saturated_products");
}

fn translated_on_intel_s_cpu_driver() {
    everything_is_right(Driver::Translated, "");
    contains(
        &urrun(program("assertion"), Driver::Translated).output().out,
        "Assertion `count == 42` failed.",
    );
}

fn translated_on_pocl_3() {
    contains(
        &urrun(program("vector_add"), Driver::Pocl3).succeeds().out,
        SUMS_ARE_RIGHT,
    );
    urrun(program("globals"), Driver::Pocl3).succeeds();
    urrun(program("language"), Driver::Pocl3)
        .args("group_algorithms sub_groups atomics local_memory_and_barriers")
        .succeeds();
}

fn on_pocl_7() {
    all_are_right(Driver::Pocl7);
    let refused = urrun(program("globals"), Driver::Pocl7)
        .env("UR_TRACE_FILTER", "failures")
        .fails();
    contains(
        &refused.err,
        "this OpenCL driver has no clEnqueueWriteGlobalVariableINTEL",
    );
}

fn sycl_ls_describes_every_driver() {
    for (driver, name) in [
        (Driver::Intel, "Intel(R) OpenCL"),
        (Driver::Pocl7, "Portable Computing"),
        (Driver::Pocl3, "Portable Computing"),
    ] {
        let out = urrun(oneapi("2025.3", "bin/sycl-ls"), driver)
            .arg("--verbose")
            .succeeds()
            .out;
        [
            &format!("[opencl:cpu][opencl:0] {name}"),
            "usm_shared_allocations",
            "default_selector()      : cpu",
        ]
        .iter()
        .for_each(|part| contains(&out, part));
    }
}

fn upstream_s_trace_switches_work() {
    let traced = |level| {
        urrun(program("vector_add"), Driver::Intel)
            .env("SYCL_UR_TRACE", level)
            .succeeds()
            .out
    };
    for (level, discovery, calls) in [("1", true, false), ("2", false, true), ("-1", true, true)] {
        let out = traced(level);
        assert_eq!(
            [
                out.contains("<LOADER>[INFO]: loaded "),
                out.contains("   ---> urQueueCreate\n   <--- urQueueCreate(.hContext = 0x")
            ],
            [discovery, calls]
        );
    }
}

fn the_wrong_loader_refuses_and_names_the_right_one() {
    let err = run(program("vector_add"))
        .on(Driver::Intel)
        .env("LD_PRELOAD", loader())
        .fails()
        .err;
    contains(
        &err,
        "is from oneAPI 2025.3, whose calls this loader would misread; use lib/oneapi-2025.3/libur_loader.so.0",
    );
    let python = run(oneapi("2026.1", "bin/python"))
        .args("-c")
        .arg("import dpctl; dpctl.SyclQueue()")
        .on(Driver::Intel);
    contains(
        &python
            .env("LD_PRELOAD", dist("lib/oneapi-2025.3/libur_loader.so.0"))
            .fails()
            .err,
        "use lib/libur_loader.so.0",
    );
}

fn a_driver_without_spirv_is_named() {
    let untranslated = urrun(program("vector_add"), Driver::Pocl3).env("UR_OPENCL_SPIRV", "native");
    contains(&untranslated.env("UR_TRACE", "2").fails().err, "SPIR-V");
}
