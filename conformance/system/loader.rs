//! The loader's own functions, and `urinfo`.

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

fn the_c_host_works_with_either_header() {
    for headers in [
        dist("include"),
        oneapi("2026.2", "include/unified-runtime"),
        oneapi("2026.1", "include/unified-runtime"),
    ] {
        contains(
            &vector_add(scratch().path(), &headers, &loader())
                .on(Driver::Intel)
                .succeeds()
                .out,
            SUMS_ARE_RIGHT,
        );
    }
}

fn valgrind_finds_no_fault_in_the_c_hosts() {
    let (folder, valgrind) = (
        scratch(),
        need("/usr/bin/valgrind".into(), "install valgrind"),
    );
    let reload = compile(
        folder.path().join("reload"),
        "-ldl",
        include_str!("fixtures/reload.c"),
    );
    for trace in ["0", "-1"] {
        let checked = |host: Run| {
            let valgrind = run(&valgrind).args(
                "--quiet --error-exitcode=1 --leak-check=full --errors-for-leak-kinds=definite",
            );
            host.under(valgrind)
                .on(Driver::Host)
                .env("UR_TRACE", trace)
                .succeeds()
                .out
        };
        contains(
            &checked(vector_add(folder.path(), &dist("include"), &loader())),
            SUMS_ARE_RIGHT,
        );
        contains(&checked(run(&reload).arg(loader())), "released at exit");
    }
}

fn configurations_count_references_and_enable_layers() {
    let body = || {
        open();
        let config = make!(urLoaderConfigCreate());
        ok!(urLoaderConfigRetain(config));
        ask!(urLoaderConfigGetInfo(
            config,
            UR_LOADER_CONFIG_INFO_REFERENCE_COUNT
        ))
        .is(2u32);
        contains(
            &ask!(urLoaderConfigGetInfo(
                config,
                UR_LOADER_CONFIG_INFO_AVAILABLE_LAYERS
            ))
            .text(),
            "UR_LAYER_TRACING",
        );
        contains(
            &fails!(
                UR_RESULT_ERROR_LAYER_NOT_PRESENT,
                urLoaderConfigEnableLayer(config, c"UR_LAYER_NONE".as_ptr())
            ),
            "UR_LAYER_TRACING",
        );
        ok!(urLoaderConfigEnableLayer(
            config,
            c"UR_LAYER_TRACING".as_ptr()
        ));
        ok!(urLoaderInit(Default::default(), config));
        (0..2).for_each(|_| ok!(urLoaderConfigRelease(config)));
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            urLoaderConfigRetain(Default::default())
        );
    };
    contains(
        &child(body).on(Driver::Host).succeeds().err,
        "   <--- urLoaderConfigRelease(",
    );
}

fn init_and_teardown_nest_and_repeat() {
    let body = || {
        let device = open()[0].device;
        for _ in 0..100 {
            ok!(urLoaderInit(Default::default(), Default::default()));
            ok!(urLoaderTearDown());
            assert_eq!(Target::all()[0].device, device);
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
    let program = compile(
        folder.path().join("reload"),
        "-ldl",
        include_str!("fixtures/reload.c"),
    );
    for trace in ["0", "-1"] {
        let output = run(&program)
            .arg(loader())
            .on(Driver::Intel)
            .env("UR_TRACE", trace)
            .succeeds();
        assert_eq!(output.out, "released at exit\n");
        assert_eq!(
            output
                .err
                .trim_end()
                .lines()
                .last()
                .is_some_and(|line| line.starts_with("---> urContextRelease(")),
            trace == "-1"
        );
    }
}

fn the_selector_counts_devices_over_platforms() {
    let (folder, pocl) = (
        scratch(),
        need(
            "/etc/OpenCL/vendors/pocl.icd".into(),
            "install pocl-opencl-icd",
        ),
    );
    fs::copy(pocl, folder.path().join("pocl.icd")).unwrap();
    fs::copy(
        repository("target/tools/icd/intel/intel.icd"),
        folder.path().join("intel.icd"),
    )
    .unwrap();
    let names = |selector: &str| -> Vec<String> {
        let urinfo = tool("urinfo")
            .on(Driver::Intel)
            .env("OCL_ICD_VENDORS", folder.path())
            .env("UR_ADAPTERS_SEARCH_PATH", dist("lib/optional"));
        urinfo
            .env("ONEAPI_DEVICE_SELECTOR", selector)
            .succeeds()
            .out
            .lines()
            .map(|line| line.split_once(' ').unwrap().1.into())
            .collect()
    };
    let all = names("");
    assert_eq!(all.len(), 3);
    assert_eq!(names("opencl:1"), all[2..]);
    assert_eq!(names(" 'OpenCL : 0 ; Native_CPU:*;' "), all[..2]);
    assert_eq!(names("!native_cpu:*"), all[1..]);
    assert_eq!(names("*:gpu"), [""; 0]);
}

fn the_selector_reaches_sub_devices() {
    let body = || {
        let root = {
            let selected = open();
            assert!(
                selected
                    .iter()
                    .all(|part| part.has(UR_DEVICE_INFO_PARENT_DEVICE)
                        || part.device == selected[0].device)
            );
            selected[0]
        };
        assert!(!root.has(UR_DEVICE_INFO_PARENT_DEVICE));
    };
    child(body)
        .on(Driver::Intel)
        .env("ONEAPI_DEVICE_SELECTOR", "opencl:0,0.*")
        .succeeds();
}

fn a_malformed_selector_points_at_its_term() {
    let body = || {
        ur_conformance::calls::open(&loader()).unwrap();
        let (mut adapter, mut platform) = Default::default();
        ok!(urAdapterGet(1, &mut adapter, null_mut()));
        ok!(urPlatformGet(adapter, 1, &mut platform, null_mut()));
        let sentence = fails!(
            UR_RESULT_ERROR_INVALID_VALUE,
            urDeviceGetSelected(platform, UR_DEVICE_TYPE_ALL, 0, null_mut(), &mut 0)
        );
        contains(&sentence, "in the term \"cude:0\"");
    };
    for trace in ["0", "-1"] {
        child(body)
            .on(Driver::Host)
            .env("ONEAPI_DEVICE_SELECTOR", "*:cpu;cude:0")
            .env("UR_TRACE", trace)
            .succeeds();
    }
    contains(
        &tool("urinfo")
            .env("ONEAPI_DEVICE_SELECTOR", "cuda")
            .fails()
            .err,
        "a colon is missing",
    );
}

fn urinfo_has_upstream_s_flags() {
    let urinfo = |flags| {
        tool("urinfo")
            .args(flags)
            .on(Driver::Host)
            .env("ONEAPI_DEVICE_SELECTOR", "*:gpu")
            .succeeds()
            .out
    };
    assert_eq!(urinfo(""), "");
    contains(
        &urinfo("--ignore-device-selector"),
        "[native_cpu:cpu][native_cpu:0] Host, Host threads",
    );
    contains(
        &urinfo("--ignore-device-selector --no-linear-ids"),
        "[adapter(0,native_cpu):platform(0):device(0,cpu)]",
    );
    contains(
        &urinfo("--ignore-device-selector --verbose"),
        "  UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES: {1, 1, 1}",
    );
}
