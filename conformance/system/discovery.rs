//! Which adapters the loader finds, and what it says of those that it cannot use.

use crate::support::*;

tests!(
    any_name_is_found_and_several_adapters_serve_at_once,
    the_search_path_comes_first_and_forcing_overrides_all,
    a_list_of_folders_reads_the_same_however_it_is_typed,
    broken_files_are_skipped_with_their_reasons,
    faulty_plugins_are_skipped_with_their_reasons,
    a_panic_in_a_call_is_an_error,
    a_missing_driver_leaves_the_other_adapters_alone,
    a_moved_tree_works,
    the_selector_keeps_unwanted_adapters_from_starting,
    intel_s_adapter_runs_and_is_traced,
    intel_s_older_adapter_is_refused,
    our_adapter_refuses_intel_s_older_loader
);

fn host_adapter() -> PathBuf {
    dist("lib/optional/libur_adapter_host.so.0")
}

/// A fixture that cargo builds as an example.
fn fixture(name: &str) -> PathBuf {
    need(
        std::env::current_exe()
            .unwrap()
            .with_file_name(format!("../examples/lib{name}.so")),
        "run `cargo xtask test`",
    )
}

/// The file of each candidate, and why it was skipped.
fn candidates(urinfo: Run) -> Vec<(PathBuf, Option<String>)> {
    let survey: serde_json::Value =
        serde_json::from_str(&urinfo.arg("--json").succeeds().out).unwrap();
    let candidates = survey["discovery"]["candidates"].as_array().unwrap().iter();
    candidates
        .map(|found| {
            (
                found["path"].as_str().unwrap().into(),
                found["skipped"].as_str().map(Into::into),
            )
        })
        .collect()
}

fn loaded(urinfo: Run) -> Vec<PathBuf> {
    candidates(urinfo)
        .into_iter()
        .filter(|found| found.1.is_none())
        .map(|found| found.0)
        .collect()
}

fn any_name_is_found_and_several_adapters_serve_at_once() {
    let folder = scratch();
    fs::copy(
        host_adapter(),
        folder.path().join("libur_adapter_unheard_of.so.3.1"),
    )
    .unwrap();
    let add = vector_add(folder.path(), &dist("include"), &loader()).on(Driver::Intel);
    assert_eq!(
        add.env("UR_ADAPTERS_SEARCH_PATH", folder.path())
            .succeeds()
            .out
            .matches(SUMS_ARE_RIGHT)
            .count(),
        2
    );
    let suite = tool("ur-conformance")
        .arg("devices_of_another_adapter")
        .on(Driver::Intel);
    contains(
        &suite
            .env("UR_ADAPTERS_SEARCH_PATH", folder.path())
            .succeeds()
            .out,
        "2 passed, 0 failed",
    );
}

fn the_search_path_comes_first_and_forcing_overrides_all() {
    let folders = [scratch(), scratch()];
    let [first, second] = folders.each_ref().map(|folder| {
        folder
            .path()
            .canonicalize()
            .unwrap()
            .join("libur_adapter_host.so.0")
    });
    [&first, &second]
        .into_iter()
        .for_each(|copy| _ = fs::copy(host_adapter(), copy).unwrap());
    let urinfo = || {
        tool("urinfo")
            .env("UR_ADAPTERS_SEARCH_PATH", folders[0].path())
            .env("LD_LIBRARY_PATH", folders[1].path())
    };
    assert_eq!(loaded(urinfo()), std::slice::from_ref(&first));
    contains(
        &urinfo().succeeds().err,
        &format!(
            "skipped {}: {} was found first",
            second.display(),
            first.display()
        ),
    );
    assert_eq!(
        loaded(
            urinfo()
                .env(
                    "UR_ADAPTERS_FORCE_LOAD",
                    format!("{0},{0}", second.display())
                )
                .on(Driver::Intel)
        ),
        [second]
    );
    contains(
        &urinfo()
            .env("UR_ADAPTERS_FORCE_LOAD", "/nowhere/libur_adapter_x.so")
            .succeeds()
            .err,
        "UR_ADAPTERS_FORCE_LOAD names /nowhere",
    );
}

fn a_list_of_folders_reads_the_same_however_it_is_typed() {
    let root = scratch();
    let [one, other] =
        ["one, with a comma", "other"].map(|name| root.path().canonicalize().unwrap().join(name));
    [&one, &other]
        .into_iter()
        .for_each(|folder| fs::create_dir(folder).unwrap());
    fs::copy(host_adapter(), other.join("libur_adapter_host.so")).unwrap();
    fs::copy(host_adapter(), one.join("libur_adapter_host.so")).unwrap();
    let found = |list: String| loaded(tool("urinfo").env("UR_ADAPTERS_SEARCH_PATH", list));
    assert_eq!(
        found(one.display().to_string()),
        [one.join("libur_adapter_host.so")]
    );
    for typed in [
        "/nowhere,@",
        " /nowhere , @/ ,,",
        "\"/nowhere\",'@'",
        "/nowhere:@",
        "/nowhere;@;",
    ] {
        assert_eq!(
            found(typed.replace('@', other.to_str().unwrap())),
            [other.join("libur_adapter_host.so")],
            "{typed}"
        );
    }
}

/// Checks that each named adapter in `folder` is skipped for its reason, and that the host adapter still works.
fn all_are_skipped(urinfo: impl Fn() -> Run, folder: &Path, reasons: &[(&str, &str)]) {
    let urinfo = || {
        urinfo().env(
            "UR_ADAPTERS_SEARCH_PATH",
            format!("{},{}", folder.display(), dist("lib/optional").display()),
        )
    };
    let (plain, traced) = (
        urinfo().succeeds(),
        urinfo().env("UR_TRACE", "1").succeeds(),
    );
    contains(&plain.out, "[native_cpu:0]");
    for (name, reason) in reasons {
        for (text, start) in [
            (&plain.err, "skipped "),
            (&traced.err, "<LOADER>[INFO]: skipped "),
        ] {
            let line = text.lines().find(|line| {
                line.starts_with(start) && line.contains(&format!("libur_adapter_{name}.so"))
            });
            contains(line.unwrap_or(text), reason);
        }
    }
}

fn broken_files_are_skipped_with_their_reasons() {
    const CALLS_OUT: &str =
        "int elsewhere(void); int urGetEventExpProcAddrTable(void) { return elsewhere(); }";
    let (folder, whole) = (scratch(), fs::read(host_adapter()).unwrap());
    let file = |name: &str| folder.path().join(format!("libur_adapter_{name}.so"));
    fs::write(file("truncated"), &whole[..whole.len() / 2]).unwrap();
    fs::write(file("text"), "INPUT(nothing)").unwrap();
    fs::create_dir(file("folder")).unwrap();
    compile(file("other"), "-shared -fPIC", "int answer;");
    compile(file("undefined"), "-shared -fPIC", CALLS_OUT);
    let gone = compile(
        folder.path().join("libgone.so"),
        "-shared -fPIC",
        "int elsewhere(void) { return 0; }",
    );
    compile(
        file("dependent"),
        &format!("-shared -fPIC {}", gone.display()),
        CALLS_OUT,
    );
    fs::remove_file(gone).unwrap();
    let reasons = [
        ("truncated", "install it again"),
        ("text", "not a whole 64-bit shared library"),
        ("folder", "not a file"),
        ("other", "not an adapter"),
        ("undefined", "undefined symbol: elsewhere"),
        ("dependent", "libgone.so"),
    ];
    all_are_skipped(|| tool("urinfo"), folder.path(), &reasons);
}

fn faulty_plugins_are_skipped_with_their_reasons() {
    let folder = scratch();
    for name in ["faulty", "future"] {
        fs::copy(
            fixture(&format!("{name}_adapter")),
            folder.path().join(format!("libur_adapter_{name}.so")),
        )
        .unwrap();
    }
    for (fault, reason) in [
        ("fail", "the device is unplugged"),
        ("panic", "a panic: at the start"),
    ] {
        all_are_skipped(
            || tool("urinfo").env("FAULT", fault),
            folder.path(),
            &[("faulty", reason), ("future", "plugin ABI 2")],
        );
    }
}

fn a_panic_in_a_call_is_an_error() {
    let body = || {
        assert!(open().is_empty());
        let (mut adapter, mut platform) = Default::default();
        ok!(urAdapterGet(1, &mut adapter, null_mut()));
        ok!(urPlatformGet(adapter, 1, &mut platform, null_mut()));
        let sentence = fails!(
            UR_RESULT_ERROR_UNKNOWN,
            urPlatformGetInfo(platform, UR_PLATFORM_INFO_NAME, 0, null_mut(), &mut 0)
        );
        contains(&sentence, "a panic: in a call");
        ask!(urPlatformGetInfo(platform, UR_PLATFORM_INFO_ADAPTER)).is(adapter);
    };
    child(body)
        .env("UR_ADAPTERS_FORCE_LOAD", fixture("faulty_adapter"))
        .succeeds();
}

fn a_missing_driver_leaves_the_other_adapters_alone() {
    let reasons = [("opencl", "OpenCL ICD loader"), ("cuda", "")];
    all_are_skipped(|| tool("urinfo"), scratch().path(), &reasons);
    let folder = scratch();
    fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    all_are_skipped(
        || tool("urinfo").env("LD_LIBRARY_PATH", folder.path()),
        folder.path(),
        &reasons,
    );
}

fn a_moved_tree_works() {
    let folder = scratch();
    let moved = folder.path().canonicalize().unwrap().join("moved tree");
    run("cp").arg("-a").arg(dist("")).arg(&moved).succeeds();
    assert_eq!(
        loaded(run(moved.join("bin/urinfo")).on(Driver::Intel)),
        [moved.join("lib/libur_adapter_opencl.so.0")]
    );
    let add = vector_add(
        folder.path(),
        &moved.join("include"),
        &moved.join("lib/libur_loader.so.0"),
    );
    contains(&add.on(Driver::Host).succeeds().out, SUMS_ARE_RIGHT);
    contains(
        &run(moved.join("bin/urrun"))
            .args("-- cat /proc/self/maps")
            .succeeds()
            .out,
        "moved tree/lib/libur_loader.so.0",
    );
}

fn the_selector_keeps_unwanted_adapters_from_starting() {
    let urinfo = || {
        tool("urinfo")
            .on(Driver::Intel)
            .env("ONEAPI_DEVICE_SELECTOR", "cuda:*")
    };
    contains(
        &urinfo().succeeds().err,
        "ONEAPI_DEVICE_SELECTOR selects no opencl device",
    );
    assert_eq!(
        loaded(urinfo().env("UR_LOADER_PRELOAD_FILTER", "0")),
        [dist("lib/libur_adapter_opencl.so.0")]
    );
}

fn intel_s_adapter_runs_and_is_traced() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let data = rig.upload(&[20; 8]);
        rig.affine(data, 8, 2, 2).run();
        rig.holds(data, &[42; 8]);
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            urQueueFinish(Default::default())
        );
        contains(
            &fails!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                urQueueGetGraphExp(rig.queue, &mut Default::default())
            ),
            "urQueueGetGraphExp",
        );
        lacks(
            &fs::read_to_string("/proc/self/maps").unwrap(),
            "dist/lib/libur_adapter",
        );
    };
    let theirs = oneapi("2026.1", "lib/libur_adapter_opencl.so.0");
    let trace = child(body)
        .on(Driver::Intel)
        .env("UR_ADAPTERS_FORCE_LOAD", theirs)
        .env("UR_TRACE", "2")
        .succeeds()
        .err;
    contains(&trace, "---> urEnqueueKernelLaunchWithArgsExp(.hQueue = 0x");
}

fn intel_s_older_adapter_is_refused() {
    let urinfo = tool("urinfo").on(Driver::Intel).env(
        "UR_ADAPTERS_FORCE_LOAD",
        oneapi("2025.3", "lib/libur_adapter_opencl.so.0"),
    );
    contains(
        &urinfo.succeeds().err,
        "2025.3 or older, whose calls differ",
    );
}

fn our_adapter_refuses_intel_s_older_loader() {
    let folder = scratch();
    let add = vector_add(
        folder.path(),
        &dist("include"),
        &oneapi("2026.1", "lib/libur_loader.so.0"),
    );
    contains(
        &add.env("UR_ADAPTERS_FORCE_LOAD", host_adapter())
            .fails()
            .err,
        "start the program with `urrun --`",
    );
}
