//! The loader's own functions, the device selector, and `urinfo`'s listing.
//!
//! These are the parts of the API that no adapter sees, so the conformance suite, which is about
//! one device at a time, leaves them out.

use crate::support::*;

tests!(
    the_c_host_works_with_either_header,
    valgrind_finds_no_fault_in_the_c_hosts,
    configurations_count_references_and_enable_layers,
    init_and_teardown_nest_and_repeat,
    handles_survive_dlclose_and_reload,
    the_selector_counts_devices_over_platforms,
    the_selector_reaches_sub_devices,
    a_malformed_selector_points_at_its_term,
    urinfo_has_upstream_s_flags
);

/// `fixtures/reload.c`, compiled in `folder`, ready to run on our loader.
fn reloading_host(folder: &Path) -> Run {
    let source = include_str!("fixtures/reload.c");
    run(compile(folder.join("reload"), "-ldl", source)).arg(loader())
}

fn the_c_host_works_with_either_header() {
    for headers in [
        dist("include"),
        oneapi("2026.2", "include/unified-runtime"),
        oneapi("2026.1", "include/unified-runtime"),
    ] {
        let folder = scratch();
        let output = vector_add(folder.path(), &headers, &loader())
            .on(Driver::Intel)
            .succeeds();
        contains(&output.stdout, SUMS_ARE_RIGHT);
    }
}

fn valgrind_finds_no_fault_in_the_c_hosts() {
    const FLAGS: &str =
        "--quiet --error-exitcode=1 --leak-check=full --errors-for-leak-kinds=definite";
    let valgrind = need("/usr/bin/valgrind".into(), "install valgrind");
    let folder = scratch();
    for trace_level in ["0", "-1"] {
        let under_valgrind = |host: Run| {
            host.under(run(&valgrind).args(FLAGS))
                .on(Driver::Host)
                .env("UR_TRACE", trace_level)
                .succeeds()
        };
        let output = under_valgrind(vector_add(folder.path(), &dist("include"), &loader()));
        contains(&output.stdout, SUMS_ARE_RIGHT);
        let output = under_valgrind(reloading_host(folder.path()));
        contains(&output.stdout, "released at exit");
    }
}

fn configurations_count_references_and_enable_layers() {
    let body = || {
        open();
        let config = make!(urLoaderConfigCreate());
        ok!(urLoaderConfigRetain(config));
        let count = ask!(urLoaderConfigGetInfo(
            config,
            UR_LOADER_CONFIG_INFO_REFERENCE_COUNT
        ));
        count.is(2u32);

        let layers = ask!(urLoaderConfigGetInfo(
            config,
            UR_LOADER_CONFIG_INFO_AVAILABLE_LAYERS
        ));
        contains(&layers.text(), "UR_LAYER_TRACING");
        let message = fails!(
            UR_RESULT_ERROR_LAYER_NOT_PRESENT,
            urLoaderConfigEnableLayer(config, c"UR_LAYER_NONE".as_ptr())
        );
        contains(&message, "UR_LAYER_TRACING");

        let tracing = c"UR_LAYER_TRACING";
        ok!(urLoaderConfigEnableLayer(config, tracing.as_ptr()));
        ok!(urLoaderInit(Default::default(), config));
        ok!(urLoaderConfigRelease(config));
        ok!(urLoaderConfigRelease(config));
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            urLoaderConfigRetain(Default::default())
        );
    };
    let output = child(body).on(Driver::Host).succeeds();
    contains(&output.stderr, "   <--- urLoaderConfigRelease(");
}

fn init_and_teardown_nest_and_repeat() {
    let body = || {
        let device = open()[0].device;
        for _ in 0..100 {
            ok!(urLoaderInit(Default::default(), Default::default()));
            ok!(urLoaderTearDown());
            assert_eq!(Target::all()[0].device, device);
            // This teardown is the outer one.
            ok!(urLoaderTearDown());
            fails!(
                UR_RESULT_ERROR_UNINITIALIZED,
                urAdapterGet(0, null_mut(), &mut 0)
            );
            ok!(urLoaderInit(Default::default(), Default::default()));
        }
    };
    child(body).on(Driver::Intel).succeeds();
}

fn handles_survive_dlclose_and_reload() {
    let folder = scratch();
    let stderr_at = |trace_level| {
        let output = reloading_host(folder.path())
            .on(Driver::Intel)
            .env("UR_TRACE", trace_level)
            .succeeds();
        assert_eq!(output.stdout, "released at exit\n");
        output.stderr
    };
    lacks(&stderr_at("0"), "---> ");
    // The trace still works in an exit handler.
    let trace = stderr_at("-1");
    let last_line = trace.trim_end().lines().last().unwrap();
    assert!(last_line.starts_with("---> urContextRelease("), "{trace}");
}

fn the_selector_counts_devices_over_platforms() {
    let vendors = scratch();
    let pocl = need(
        "/etc/OpenCL/vendors/pocl.icd".into(),
        "install pocl-opencl-icd",
    );
    let intel = need(
        repository("target/tools/icd/intel/intel.icd"),
        "run `cargo xtask test`",
    );
    fs::copy(pocl, vendors.path().join("pocl.icd")).unwrap();
    fs::copy(intel, vendors.path().join("intel.icd")).unwrap();
    let selected_names = |selector: &str| -> Vec<String> {
        let listing = tool("urinfo")
            .on(Driver::Intel)
            .env("OCL_ICD_VENDORS", vendors.path())
            .env("UR_ADAPTERS_SEARCH_PATH", dist("lib/optional"))
            .env("ONEAPI_DEVICE_SELECTOR", selector)
            .succeeds();
        // A line starts with the device's number among the selected ones, which varies.
        let lines = listing.stdout.lines();
        lines
            .map(|line| line.split_once(' ').unwrap().1.to_owned())
            .collect()
    };
    // The host adapter's device comes first, then one device on each OpenCL platform.
    let all = selected_names("");
    assert_eq!(all.len(), 3);
    assert_eq!(selected_names("opencl:1"), all[2..]);
    assert_eq!(selected_names(" 'OpenCL : 0 ; Native_CPU:*;' "), all[..2]);
    assert_eq!(selected_names("!native_cpu:*"), all[1..]);
    assert_eq!(selected_names("*:gpu"), [""; 0]);
}

fn the_selector_reaches_sub_devices() {
    let describe_devices = || {
        for device in open() {
            let is_part = device.has(UR_DEVICE_INFO_PARENT_DEVICE);
            let kind = if is_part { "part" } else { "root" };
            let units: u32 = device.ask(UR_DEVICE_INFO_MAX_COMPUTE_UNITS).value();
            print!("{kind} of {units}; ");
        }
    };
    // PoCL has a compute unit for each thread, however many cores the machine has.
    let selecting = |selector| {
        child(describe_devices)
            .on(Driver::Pocl3)
            .env("POCL_MAX_PTHREAD_COUNT", "4")
            .env("ONEAPI_DEVICE_SELECTOR", selector)
    };
    let folder = scratch();
    let shim = include_str!("fixtures/affinity_domains.c");
    for (selector, expected) in [
        ("opencl:0", "root of 4; "),
        ("opencl:0,0.*", "root of 4; part of 1; part of 3; "),
        ("opencl:0.1", "part of 3; "),
        ("opencl:0.*;!opencl:0.1", "part of 1; "),
    ] {
        let output = with_opencl_shim(selecting(selector), folder.path(), shim).succeeds();
        assert_eq!(output.stdout, expected, "{selector}");
    }
    // Without the shim the device has no affinity domains, and that is no error.
    assert_eq!(selecting("opencl:0,0.*").succeeds().stdout, "root of 4; ");
}

fn a_malformed_selector_points_at_its_term() {
    let body = || {
        ur_conformance::calls::open(&loader()).unwrap();
        let mut adapter = Default::default();
        ok!(urAdapterGet(1, &mut adapter, null_mut()));
        let mut platform = Default::default();
        ok!(urPlatformGet(adapter, 1, &mut platform, null_mut()));
        let message = fails!(
            UR_RESULT_ERROR_INVALID_VALUE,
            urDeviceGetSelected(platform, UR_DEVICE_TYPE_ALL, 0, null_mut(), &mut 0)
        );
        contains(&message, "in the term \"cude:0\"");
    };
    for trace_level in ["0", "-1"] {
        child(body)
            .on(Driver::Host)
            .env("ONEAPI_DEVICE_SELECTOR", "*:cpu;cude:0")
            .env("UR_TRACE", trace_level)
            .succeeds();
    }
    let output = tool("urinfo").env("ONEAPI_DEVICE_SELECTOR", "cuda").fails();
    contains(&output.stderr, "a colon is missing");
}

fn urinfo_has_upstream_s_flags() {
    let listing = |flags| {
        tool("urinfo")
            .args(flags)
            .on(Driver::Host)
            .env("ONEAPI_DEVICE_SELECTOR", "*:gpu")
            .succeeds()
            .stdout
    };
    assert_eq!(listing(""), "");
    contains(
        &listing("--ignore-device-selector"),
        "[native_cpu:cpu][native_cpu:0] Host, Host threads",
    );
    contains(
        &listing("--ignore-device-selector --no-linear-ids"),
        "[adapter(0,native_cpu):platform(0):device(0,cpu)]",
    );
    contains(
        &listing("--ignore-device-selector --verbose"),
        "  UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES: {1, 1, 1}",
    );
}
