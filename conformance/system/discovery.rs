//! Which adapters the loader finds, and what it says of those that it cannot use.
//!
//! The tests lay out folders of good, broken and foreign adapters, and read the outcome from
//! `urinfo`. A bad adapter must be skipped with its reason, and must never harm a good one.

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

/// Copies the host adapter into `folder`, and returns the copy's path as the loader reports it.
fn copy_of_the_host_adapter(folder: &Path, file_name: &str) -> PathBuf {
    fs::create_dir_all(folder).unwrap();
    let copy = folder.canonicalize().unwrap().join(file_name);
    fs::copy(host_adapter(), &copy).unwrap();
    copy
}

/// An adapter in `fixtures`, which cargo builds as an example.
fn fixture(name: &str) -> PathBuf {
    let library = repository(&format!("target/release/examples/lib{name}.so"));
    need(library, "run `cargo xtask test`")
}

/// What this run of `urinfo` reports of each adapter that the loader finds.
fn candidates(urinfo: Run) -> Vec<serde_json::Value> {
    let output = urinfo.arg("--json").succeeds();
    let survey: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    survey["discovery"]["candidates"]
        .as_array()
        .unwrap()
        .clone()
}

/// The files of the adapters that this run of `urinfo` loads.
fn loaded(urinfo: Run) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for candidate in candidates(urinfo) {
        if !candidate["skipped"].is_string() {
            files.push(candidate["path"].as_str().unwrap().into());
        }
    }
    files
}

fn any_name_is_found_and_several_adapters_serve_at_once() {
    let folder = scratch();
    copy_of_the_host_adapter(folder.path(), "libur_adapter_unheard_of.so.3.1");
    let on_both_adapters = |program: Run| {
        program
            .on(Driver::Intel)
            .env("UR_ADAPTERS_SEARCH_PATH", folder.path())
            .succeeds()
            .stdout
    };
    let sums = on_both_adapters(vector_add(folder.path(), &dist("include"), &loader()));
    assert_eq!(sums.matches(SUMS_ARE_RIGHT).count(), 2);
    let report = on_both_adapters(tool("ur-conformance").arg("devices_of_another_adapter"));
    contains(&report, "2 passed, 0 failed");
}

fn the_search_path_comes_first_and_forcing_overrides_all() {
    let search_folder = scratch();
    let library_folder = scratch();
    let first = copy_of_the_host_adapter(search_folder.path(), "libur_adapter_host.so.0");
    let second = copy_of_the_host_adapter(library_folder.path(), "libur_adapter_host.so.0");
    let urinfo = || {
        tool("urinfo")
            .env("UR_ADAPTERS_SEARCH_PATH", search_folder.path())
            .env("LD_LIBRARY_PATH", library_folder.path())
    };
    assert_eq!(loaded(urinfo()), [first.as_path()]);
    let reason = format!(
        "skipped {}: {} was found first",
        second.display(),
        first.display()
    );
    contains(&urinfo().succeeds().stderr, &reason);

    // The OpenCL adapter has a driver here, and is still left out.
    let named_twice = format!("{0},{0}", second.display());
    let forced = urinfo().env("UR_ADAPTERS_FORCE_LOAD", named_twice);
    assert_eq!(loaded(forced.on(Driver::Intel)), [second]);

    let output = urinfo()
        .env("UR_ADAPTERS_FORCE_LOAD", "/nowhere/libur_adapter_x.so")
        .succeeds();
    contains(&output.stderr, "UR_ADAPTERS_FORCE_LOAD names /nowhere");
}

fn a_list_of_folders_reads_the_same_however_it_is_typed() {
    let root = scratch();
    let loaded_from = |list: &str| loaded(tool("urinfo").env("UR_ADAPTERS_SEARCH_PATH", list));

    let folder = root.path().join("one, with a comma");
    let adapter = copy_of_the_host_adapter(&folder, "libur_adapter_host.so");
    assert_eq!(loaded_from(folder.to_str().unwrap()), [adapter]);

    let folder = root.path().join("other");
    let adapter = copy_of_the_host_adapter(&folder, "libur_adapter_host.so");
    for typed in [
        "/nowhere,@",
        " /nowhere , @/ ,,",
        "\"/nowhere\",'@'",
        "/nowhere:@",
        "/nowhere;@;",
    ] {
        let list = typed.replace('@', folder.to_str().unwrap());
        assert_eq!(loaded_from(&list), [adapter.as_path()], "{typed}");
    }
}

/// The line of `log` that starts with `start` and is about the adapter of this name.
#[track_caller]
fn line_about<'a>(log: &'a str, start: &str, adapter: &str) -> &'a str {
    let file_name = format!("libur_adapter_{adapter}.so");
    log.lines()
        .find(|line| line.starts_with(start) && line.contains(&file_name))
        .unwrap_or_else(|| panic!("no {start:?} line about {file_name} in:\n{log}"))
}

/// Checks that each named adapter is skipped for its reason, both in the output of `urinfo` and in
/// the trace, and that the host adapter still works. `folder` is searched first.
fn all_are_skipped(urinfo: impl Fn() -> Run, folder: &Path, reasons: &[(&str, &str)]) {
    let search_path = format!("{},{}", folder.display(), dist("lib/optional").display());
    let urinfo = || urinfo().env("UR_ADAPTERS_SEARCH_PATH", &search_path);
    let plain = urinfo().succeeds();
    let traced = urinfo().env("UR_TRACE", "1").succeeds();
    contains(&plain.stdout, "[native_cpu:0]");
    for (adapter, reason) in reasons {
        contains(line_about(&plain.stderr, "skipped ", adapter), reason);
        let logged = line_about(&traced.stderr, "<LOADER>[INFO]: skipped ", adapter);
        contains(logged, reason);
    }
}

fn broken_files_are_skipped_with_their_reasons() {
    const CALLS_ELSEWHERE: &str =
        "int elsewhere(void); int urGetEventExpProcAddrTable(void) { return elsewhere(); }";
    const DEFINES_ELSEWHERE: &str = "int elsewhere(void) { return 0; }";
    let folder = scratch();
    let file = |name: &str| folder.path().join(format!("libur_adapter_{name}.so"));

    let whole = fs::read(host_adapter()).unwrap();
    fs::write(file("truncated"), &whole[..whole.len() / 2]).unwrap();
    fs::write(file("text"), "INPUT(nothing)").unwrap();
    fs::create_dir(file("folder")).unwrap();
    compile(file("other"), "-shared -fPIC", "int answer;");
    compile(file("undefined"), "-shared -fPIC", CALLS_ELSEWHERE);

    let dependency = folder.path().join("libgone.so");
    compile(dependency.clone(), "-shared -fPIC", DEFINES_ELSEWHERE);
    let flags = format!("-shared -fPIC {}", dependency.display());
    compile(file("dependent"), &flags, CALLS_ELSEWHERE);
    fs::remove_file(dependency).unwrap();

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
        let copy = folder.path().join(format!("libur_adapter_{name}.so"));
        fs::copy(fixture(&format!("{name}_adapter")), copy).unwrap();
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

    // The report also has the reason in parts, which is what the doctor reads.
    let panicking = tool("urinfo")
        .env("FAULT", "panic")
        .env("UR_ADAPTERS_FORCE_LOAD", fixture("faulty_adapter"));
    let reason = &candidates(panicking)[0]["reason"];
    assert_eq!(reason["kind"], "start_failed", "{reason}");
    assert_eq!(reason["advice"], "please report it", "{reason}");
}

fn a_panic_in_a_call_is_an_error() {
    let body = || {
        assert!(open().is_empty());
        let mut adapter = Default::default();
        ok!(urAdapterGet(1, &mut adapter, null_mut()));
        let mut platform = Default::default();
        ok!(urPlatformGet(adapter, 1, &mut platform, null_mut()));
        let message = fails!(
            UR_RESULT_ERROR_UNKNOWN,
            urPlatformGetInfo(platform, UR_PLATFORM_INFO_NAME, 0, null_mut(), &mut 0)
        );
        contains(&message, "a panic: in a call");
        // The adapter still works.
        ask!(urPlatformGetInfo(platform, UR_PLATFORM_INFO_ADAPTER)).is(adapter);
    };
    child(body)
        .env("UR_ADAPTERS_FORCE_LOAD", fixture("faulty_adapter"))
        .succeeds();
}

/// Each library is one of the test's own, so the reasons do not depend on the machine's drivers.
fn a_missing_driver_leaves_the_other_adapters_alone() {
    let folder = scratch();
    let no_gpu = crate::fake_cuda::FakeDriver::compile("-DINIT_STATUS=NO_DEVICE");
    let icd_loader = need(
        repository("target/tools/icd-loader"),
        "run `cargo xtask test`",
    );
    let libraries = std::env::join_paths([no_gpu.folder(), &icd_loader]).unwrap();
    all_are_skipped(
        || tool("urinfo").env("LD_LIBRARY_PATH", &libraries),
        folder.path(),
        &[
            ("opencl", "the OpenCL ICD loader finds no driver"),
            ("cuda", "CUDA_ERROR_NO_DEVICE"),
        ],
    );

    for library in ["libOpenCL.so.1", "libcuda.so.1"] {
        fs::write(folder.path().join(library), "").unwrap();
    }
    all_are_skipped(
        || tool("urinfo").env("LD_LIBRARY_PATH", folder.path()),
        folder.path(),
        &[
            ("opencl", "no OpenCL ICD loader"),
            ("cuda", "no NVIDIA driver"),
        ],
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

    let moved_loader = moved.join("lib/libur_loader.so.0");
    let sums = vector_add(folder.path(), &moved.join("include"), &moved_loader)
        .on(Driver::Host)
        .succeeds();
    contains(&sums.stdout, SUMS_ARE_RIGHT);
}

fn the_selector_keeps_unwanted_adapters_from_starting() {
    let urinfo = || {
        tool("urinfo")
            .on(Driver::Intel)
            .env("ONEAPI_DEVICE_SELECTOR", "cuda:*")
    };
    contains(
        &urinfo().succeeds().stderr,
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
        // The loader's own checks stand in front of Intel's adapter too.
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            urQueueFinish(Default::default())
        );
        // This function is newer than the adapter.
        let message = fails!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            urQueueGetGraphExp(rig.queue, &mut Default::default())
        );
        contains(&message, "urQueueGetGraphExp");
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        lacks(&maps, "dist/lib/libur_adapter");
    };
    let intel_s_adapter = oneapi("2026.1", "lib/libur_adapter_opencl.so.0");
    let trace = child(body)
        .on(Driver::Intel)
        .env("UR_ADAPTERS_FORCE_LOAD", intel_s_adapter)
        .env("UR_TRACE", "2")
        .succeeds()
        .stderr;
    contains(&trace, "---> urEnqueueKernelLaunchWithArgsExp(.hQueue = 0x");
}

fn intel_s_older_adapter_is_refused() {
    let older_adapter = oneapi("2025.3", "lib/libur_adapter_opencl.so.0");
    let output = tool("urinfo")
        .on(Driver::Intel)
        .env("UR_ADAPTERS_FORCE_LOAD", older_adapter)
        .succeeds();
    contains(&output.stderr, "2025.3 or older, whose calls differ");
}

fn our_adapter_refuses_intel_s_older_loader() {
    let folder = scratch();
    let older_loader = oneapi("2026.1", "lib/libur_loader.so.0");
    let output = vector_add(folder.path(), &dist("include"), &older_loader)
        .env("UR_ADAPTERS_FORCE_LOAD", host_adapter())
        .fails();
    contains(&output.stderr, "start the program with `urrun --`");
}
