//! The trace's formats and files, and `urtrace`.

use crate::support::*;
use serde_json::{Value, json};

tests!(
    json_has_typed_arguments_threads_and_times,
    a_timeline_joins_each_enqueue_to_its_work,
    the_summary_adds_up_calls_kernels_and_copies,
    timing_is_hidden_from_the_program,
    filters_choose_functions_or_failures,
    the_flight_recorder_prints_what_led_to_a_failure,
    a_terminal_gets_colour_unless_refused,
    upstream_s_flags_work,
    ranks_get_their_own_files_and_merge,
    two_adapters_under_intel_s_loader_share_a_file,
    stored_traces_of_version_1_open,
    bad_traces_and_flags_are_named
);

/// Three launches, a copy each way, a fill and one failure.
fn work() {
    let rig = Rig::new(open()[0]);
    let data = rig.upload(&[1; 1 << 16]);
    enqueue!(urEnqueueUSMFill(
        rig.queue,
        data.raw(),
        1,
        [0u8].as_ptr().cast(),
        4096
    ));
    (0..2).for_each(|_| rig.affine(data, 1 << 16, 1, 1).run());
    ok!(urEventRelease(rig.affine(data, 1 << 16, 1, 1).event()));
    rig.holds(data, &[3; 1024]);
    call!(urKernelCreate(
        rig.program(),
        c"a\"b".as_ptr(),
        &mut Default::default()
    ));
}

fn traced(format: &str, run: Run) -> String {
    let folder = scratch();
    let file = folder.path().join("trace");
    assert_eq!(
        run.env("UR_TRACE_FORMAT", format)
            .env("UR_TRACE_FILE", &file)
            .succeeds()
            .err,
        ""
    );
    fs::read_to_string(file).unwrap()
}

pub fn objects(lines: &str) -> Vec<Value> {
    lines
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn with<'a>(objects: &'a [Value], key: &str, value: &str) -> Vec<&'a Value> {
    objects
        .iter()
        .filter(|object| object[key] == value)
        .collect()
}

fn json_has_typed_arguments_threads_and_times() {
    let calls = objects(&traced(" JSON", child(work).on(Driver::Intel)));
    for call in &calls {
        assert!(
            call["version"] == 1
                && call["kind"] == "call"
                && call["thread"] == call["process"]
                && call["duration_ns"].is_u64(),
            "{call}"
        );
    }
    assert!(calls.is_sorted_by_key(|call| call["time_ns"].as_u64().unwrap()));
    let launch = &with(&calls, "function", "urEnqueueKernelLaunchWithArgsExp")[0]["arguments"];
    assert_eq!(
        [
            &launch["workDim"],
            &launch["pGlobalWorkSize"]["value"],
            &launch["phEvent"]
        ],
        [&json!(1), &json!([65536]), &json!(null)]
    );
    assert_eq!(
        launch["pArgs"]["value"][1]["type"],
        "UR_EXP_KERNEL_ARG_TYPE_VALUE"
    );
    let failure = calls.last().unwrap();
    assert_eq!(
        [
            &failure["result"],
            &failure["arguments"]["pKernelName"]["value"]
        ],
        ["UR_RESULT_ERROR_INVALID_KERNEL_NAME", "a\"b"]
    );
    contains(failure["message"].as_str().unwrap(), "no kernel `a\"b`");
}

fn a_timeline_joins_each_enqueue_to_its_work() {
    for driver in [Driver::Intel, Driver::Host] {
        let events: Vec<Value> =
            serde_json::from_str(&traced("chrome", child(work).on(driver))).unwrap();
        let time = |event: &Value, key| event[key].as_f64().unwrap();
        let on_device: Vec<_> = events
            .iter()
            .filter(|event| event["args"]["queue"].is_string())
            .collect();
        let names: Vec<_> = on_device
            .iter()
            .map(|event| event["name"].as_str().unwrap())
            .collect();
        assert_eq!(
            names,
            [
                "host to device",
                "fill",
                "affine",
                "affine",
                "affine",
                "device to host"
            ]
        );
        assert!(on_device.is_sorted_by(|one, next| one["tid"] == next["tid"]
            && time(one, "ts") + time(one, "dur") <= time(next, "ts") + 0.01));
        assert_eq!(
            [
                with(&events, "ph", "s").len(),
                with(&events, "ph", "f").len()
            ],
            [6, 6]
        );
        for (start, work) in with(&events, "ph", "s").into_iter().zip(&on_device) {
            let end = with(&events, "ph", "f")
                .into_iter()
                .find(|end| end["id"] == start["id"])
                .unwrap();
            assert!(
                end["ts"] == work["ts"]
                    && end["tid"] == work["tid"]
                    && time(start, "ts") <= time(end, "ts")
                    && time(work, "dur") > 0.0
            );
        }
        // The last copy is blocking, so it lies inside its call.
        let (call, copy) = (
            *with(&events, "name", "urEnqueueUSMMemcpy").last().unwrap(),
            on_device[5],
        );
        assert!(
            time(copy, "ts") + time(copy, "dur") <= time(call, "ts") + time(call, "dur") + 50.0,
            "{call} {copy}"
        );
    }
}

/// The first two figures of a summary's row.
fn row<'a>(summary: &'a str, name: &str) -> Vec<&'a str> {
    summary
        .lines()
        .find(|line| line.ends_with(&format!("  {name}")))
        .unwrap_or_else(|| panic!("{summary}"))
        .split_whitespace()
        .take(2)
        .collect()
}

fn is_summary_of_work(summary: &str, runs: usize) {
    let figures = |figures: [usize; 2]| figures.map(|figure| (runs * figure).to_string());
    assert_eq!(row(summary, "urKernelCreate"), figures([2, 1]));
    assert_eq!(row(summary, "affine"), [&(3 * runs).to_string(), "100.0%"]);
    assert_eq!(row(summary, "host to device"), figures([1, 4 << 16]));
    assert_eq!(row(summary, "device to host"), figures([1, 4096]));
}

fn the_summary_adds_up_calls_kernels_and_copies() {
    is_summary_of_work(
        &child(work)
            .on(Driver::Intel)
            .env("UR_TRACE_FORMAT", "summary")
            .succeeds()
            .err,
        1,
    );
    let folder = scratch();
    for format in ["json", "chrome", "text"] {
        let file = folder.path().join(format);
        for _ in 0..2 {
            child(work)
                .on(Driver::Host)
                .env("UR_TRACE_FORMAT", format)
                .env("UR_TRACE_OPTIONS", "profiling")
                .env("UR_TRACE_FILE", &file)
                .succeeds();
        }
        let output = tool("urtrace").arg("summary").arg(&file).succeeds();
        assert_eq!(
            (row(&output.out, "urKernelCreate"), output.err.as_str()),
            (vec!["4", "2"], "")
        );
        if format != "text" {
            is_summary_of_work(&output.out, 2);
        }
    }
    serde_json::from_slice::<Value>(&fs::read(folder.path().join("chrome")).unwrap()).unwrap();
}

fn timing_is_hidden_from_the_program() {
    let suite = tool("ur-conformance")
        .args("queue:: command_buffer:: process:: deleters --skip released")
        .on(Driver::Host);
    suite.env("UR_TRACE_FORMAT", "summary").succeeds();
}

fn filters_choose_functions_or_failures() {
    let lines = |filter| {
        traced(
            "text",
            child(work).on(Driver::Host).env("UR_TRACE_FILTER", filter),
        )
    };
    let copies = lines("urEnqueueUSM*, !*Fill");
    assert_eq!(
        [
            copies.lines().count(),
            copies.matches("---> urEnqueueUSMMemcpy(").count()
        ],
        [2, 2]
    );
    let failures = lines("Failures");
    assert!(
        failures.lines().count() == 1 && failures.starts_with("---> urKernelCreate("),
        "{failures}"
    );
}

fn the_flight_recorder_prints_what_led_to_a_failure() {
    let body = || {
        let rig = Rig::new(open()[0]);
        (0..1000).for_each(|_| rig.finish());
        println!("{:?}", rig.new_queue(Default::default()).0);
        (0..2).for_each(|_| _ = call!(urQueueFlush(Default::default())));
        rig.finish();
    };
    let output = child(body)
        .on(Driver::Host)
        .env("UR_TRACE_LAST", "3")
        .succeeds();
    let functions: Vec<_> = output
        .err
        .lines()
        .map(|line| &line[5..line.find('(').unwrap()])
        .collect();
    assert_eq!(
        functions,
        [
            "urQueueFinish",
            "urQueueFinish",
            "urQueueCreate",
            "urQueueFlush",
            "urQueueFlush"
        ]
    );
    contains(
        &output.err,
        &format!(" ({})) -> UR_RESULT_SUCCESS;", output.out.trim()),
    );
    contains(&output.err, "hQueue is null");
}

fn a_terminal_gets_colour_unless_refused() {
    let on_terminal = |no_color| {
        let python = run("python3")
            .arg("-c")
            .arg("import pty, sys; pty.spawn(sys.argv[1:])")
            .arg(dist("bin/urinfo"));
        python
            .on(Driver::Host)
            .env("UR_TRACE", "2")
            .env("NO_COLOR", no_color)
            .succeeds()
            .out
    };
    contains(&on_terminal(""), "---> \x1b[1murLoaderInit\x1b[0m(");
    assert!(on_terminal("1").contains("---> urLoaderInit(") && !on_terminal("1").contains('\x1b'));
}

fn upstream_s_flags_work() {
    let urtrace = |flags| {
        tool("urtrace")
            .args(flags)
            .args("--adapter host --stdout --flush info --")
            .arg(dist("bin/urinfo"))
            .succeeds()
            .out
    };
    let out = urtrace("--filter urLoaderInit --no-args --print-begin --profiling --time-unit s");
    assert!(
        out.starts_with(
            "...> urLoaderInit() begins\n---> urLoaderInit() -> UR_RESULT_SUCCESS; (0."
        ) && out.contains(" s)\n[native_cpu"),
        "{out}"
    );
    contains(&urtrace("--json"), "\"ph\":\"X\"");
    let folder = scratch();
    for _ in 0..2 {
        let mut urtrace = tool("urtrace")
            .args("--file 100%%.txt --libpath")
            .arg(dist("lib/optional"))
            .arg(dist("bin/urinfo"));
        urtrace.0.current_dir(folder.path());
        contains(&urtrace.succeeds().out, "Host threads");
    }
    assert_eq!(
        fs::read_to_string(folder.path().join("100%.txt"))
            .unwrap()
            .matches("urLoaderInit")
            .count(),
        1
    );
}

fn ranks_get_their_own_files_and_merge() {
    let (folder, mpirun) = (
        scratch(),
        need("/usr/bin/mpirun".into(), "install openmpi-bin"),
    );
    let pattern = folder.path().join("rank%r.json");
    let urtrace = [
        dist("bin/urtrace"),
        "--format=json".into(),
        "--profiling".into(),
        "--file".into(),
        pattern,
    ];
    let under_mpi = child(work).under(
        run(mpirun)
            .args("--allow-run-as-root --oversubscribe -n 3")
            .args_of(urtrace)
            .arg("--"),
    );
    under_mpi.on(Driver::Host).succeeds();
    let files = [0, 1, 2].map(|rank| folder.path().join(format!("rank{rank}.json")));
    let merged = objects(
        &tool("urtrace")
            .args("merge --format json")
            .args_of(&files)
            .succeeds()
            .out,
    );
    let calls = with(&merged, "kind", "call");
    assert!(calls.is_sorted_by_key(
        |call| call["time_ns"].as_u64().unwrap() + call["duration_ns"].as_u64().unwrap()
    ));
    assert_eq!(
        merged.len(),
        files
            .iter()
            .map(|file| fs::read_to_string(file).unwrap().lines().count())
            .sum::<usize>()
    );
    let timeline = folder.path().join("all.json");
    tool("urtrace")
        .arg("merge")
        .args_of(&files)
        .arg("-o")
        .arg(&timeline)
        .succeeds();
    let events: Vec<Value> = serde_json::from_slice(&fs::read(&timeline).unwrap()).unwrap();
    let processes: std::collections::BTreeSet<_> = with(&events, "name", "process_name")
        .iter()
        .map(|event| event["args"]["name"].as_str().unwrap())
        .collect();
    assert_eq!(Vec::from_iter(processes), ["rank 0", "rank 1", "rank 2"]);
    is_summary_of_work(
        &tool("urtrace").arg("summary").arg(timeline).succeeds().out,
        3,
    );
}

fn two_adapters_under_intel_s_loader_share_a_file() {
    let folder = scratch();
    let adapters = [
        "lib/optional/libur_adapter_host.so.0",
        "lib/libur_adapter_opencl.so.0",
    ]
    .map(|file| dist(file).display().to_string());
    // Intel's urDeviceGetSelected fails on a device that has no affinity domains, with its own adapter too.
    let header = format!(
        "#include {:?}\n#define urDeviceGetSelected urDeviceGet\n",
        dist("include/ur_api.h")
    );
    fs::write(folder.path().join("ur_api.h"), header).unwrap();
    let add = vector_add(
        folder.path(),
        folder.path(),
        &oneapi("2026.2", "lib/libur_loader.so.0"),
    )
    .on(Driver::Intel);
    let events: Vec<Value> = serde_json::from_str(&traced(
        "chrome",
        add.env("UR_ADAPTERS_FORCE_LOAD", adapters.join(",")),
    ))
    .unwrap();
    assert_eq!(with(&events, "cat", "kernel").len(), 2);
}

/// These files were written by the first release, and stay as they are.
fn stored_traces_of_version_1_open() {
    for name in ["v1.txt", "v1.jsonl", "v1.chrome.json"] {
        let output = tool("urtrace")
            .arg("summary")
            .arg(repository("conformance/system/fixtures/traces").join(name))
            .succeeds();
        assert_eq!(
            (row(&output.out, "urMemBufferCreate"), output.err.as_str()),
            (vec!["3", "0"], ""),
            "{name}"
        );
        assert_eq!(output.out.contains("  add\n"), name != "v1.txt");
    }
}

fn bad_traces_and_flags_are_named() {
    let (folder, stored) = (
        scratch(),
        fs::read_to_string(repository("conformance/system/fixtures/traces/v1.jsonl")).unwrap(),
    );
    let file = folder.path().join("trace");
    let summary = |text: &str| {
        fs::write(&file, text).unwrap();
        tool("urtrace").arg("summary").arg(&file)
    };
    contains(
        &summary("a shopping list\n").fails().err,
        "it holds no calls",
    );
    contains(
        &summary(&stored.replace("\"version\":1", "\"version\":2"))
            .fails()
            .err,
        "format version 2",
    );
    contains(
        &summary(&"x".repeat(17 << 20)).fails().err,
        "longer than 16 MiB",
    );
    assert_eq!(
        summary(&format!("\u{feff}{}", stored.replace('\n', "\r\n")))
            .succeeds()
            .out,
        summary(&stored).succeeds().out
    );
    contains(
        &summary(&stored[..stored.len() - 9]).succeeds().err,
        "skipped 1 lines",
    );
    contains(
        &tool("urtrace")
            .arg("merge")
            .arg(&file)
            .arg("-o")
            .arg(&file)
            .fails()
            .err,
        "one of the traces to merge",
    );
    assert_eq!(fs::read_to_string(&file).unwrap().len(), stored.len() - 9);
    contains(
        &tool("urtrace").args("--format xml -- true").fails().err,
        "text, json, chrome, summary",
    );
    contains(
        &tool("urtrace")
            .args("--file /nowhere/trace -- true")
            .fails()
            .err,
        "cannot write to /nowhere/trace",
    );
}
