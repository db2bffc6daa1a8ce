//! The trace's formats and files, and `urtrace`.
//!
//! Most tests trace [`work`], whose calls and commands are known, and look for them in the output.
//! The formats are released, so what an earlier release wrote must still open.

use crate::support::*;
use serde_json::{Value, json};
use std::collections::BTreeSet;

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

/// In a child: an upload, a fill, three launches, a download and one failing call.
fn work() {
    let rig = Rig::new(open()[0]);
    let data = rig.upload(&[1; 1 << 16]);
    let pattern = [0u8].as_ptr().cast();
    enqueue!(urEnqueueUSMFill(rig.queue, data.raw(), 1, pattern, 4096));
    // The tracer must time a launch whether or not the program asks for its event.
    rig.affine(data, 1 << 16, 1, 1).run();
    rig.affine(data, 1 << 16, 1, 1).run();
    ok!(urEventRelease(rig.affine(data, 1 << 16, 1, 1).event()));
    rig.holds(data, &[3; 1024]);
    let name = c"a\"b".as_ptr();
    call!(urKernelCreate(rig.program(), name, &mut Default::default()));
}

/// Runs a program with its trace in a file, and returns the trace.
fn traced(format: &str, program: Run) -> String {
    let folder = scratch();
    let file = folder.path().join("trace");
    let output = program
        .env("UR_TRACE_FORMAT", format)
        .env("UR_TRACE_FILE", &file)
        .succeeds();
    assert_eq!(output.stderr, "");
    fs::read_to_string(file).unwrap()
}

/// The events of a trace in Chrome's format.
fn timeline_of(program: Run) -> Vec<Value> {
    serde_json::from_str(&traced("chrome", program)).unwrap()
}

/// The records of a trace in the JSON format, which has one on each line.
pub fn parse_json_lines(trace: &str) -> Vec<Value> {
    trace
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The records in which `key` has this value.
fn select<'a>(records: &'a [Value], key: &str, value: &str) -> Vec<&'a Value> {
    records
        .iter()
        .filter(|record| record[key] == value)
        .collect()
}

pub fn stored_trace(name: &str) -> PathBuf {
    repository("conformance/system/fixtures/traces").join(name)
}

fn json_has_typed_arguments_threads_and_times() {
    // The format's name is typed loosely on purpose.
    let calls = parse_json_lines(&traced(" JSON", child(work).on(Driver::Intel)));
    for call in &calls {
        assert_eq!(call["version"], 1, "{call}");
        assert_eq!(call["kind"], "call", "{call}");
        // The main thread's id is that of its process.
        assert!(call["thread"].is_u64(), "{call}");
        assert_eq!(call["thread"], call["process"], "{call}");
        assert!(call["duration_ns"].is_u64(), "{call}");
    }
    assert!(calls.is_sorted_by_key(|call| call["time_ns"].as_u64().unwrap()));

    let launch = select(&calls, "function", "urEnqueueKernelLaunchWithArgsExp")[0];
    let arguments = &launch["arguments"];
    assert_eq!(arguments["workDim"], 1);
    assert_eq!(arguments["pGlobalWorkSize"]["value"], json!([65536]));
    assert_eq!(arguments.get("phEvent"), Some(&Value::Null));
    assert_eq!(
        arguments["pArgs"]["value"][1]["type"],
        "UR_EXP_KERNEL_ARG_TYPE_VALUE"
    );

    let failure = calls.last().unwrap();
    assert_eq!(failure["result"], "UR_RESULT_ERROR_INVALID_KERNEL_NAME");
    assert_eq!(failure["arguments"]["pKernelName"]["value"], "a\"b");
    contains(failure["message"].as_str().unwrap(), "no kernel `a\"b`");
}

/// In microseconds, like every time in a timeline.
fn start_of(event: &Value) -> f64 {
    event["ts"].as_f64().unwrap()
}

fn end_of(event: &Value) -> f64 {
    start_of(event) + event["dur"].as_f64().unwrap()
}

fn a_timeline_joins_each_enqueue_to_its_work() {
    for driver in [Driver::Intel, Driver::Host] {
        let events = timeline_of(child(work).on(driver));
        let commands: Vec<_> = events
            .iter()
            .filter(|event| event["args"]["queue"].is_string())
            .collect();
        let names: Vec<_> = commands.iter().map(|command| &command["name"]).collect();
        let expected_names = [
            "host to device",
            "fill",
            "affine",
            "affine",
            "affine",
            "device to host",
        ];
        assert_eq!(names, expected_names);

        // The queue is in order, so its commands follow one another on one track.
        for [earlier, later] in commands.array_windows() {
            assert_eq!(earlier["tid"], later["tid"]);
            let rounding = 0.01;
            assert!(end_of(earlier) <= start_of(later) + rounding);
        }

        // An arrow is two events with one id. Their phases are "s" for start and "f" for finish.
        let arrow_starts = select(&events, "ph", "s");
        let arrow_ends = select(&events, "ph", "f");
        assert_eq!(arrow_starts.len(), 6);
        assert_eq!(arrow_ends.len(), 6);
        for (start, command) in arrow_starts.iter().zip(&commands) {
            let end = arrow_ends.iter().find(|end| end["id"] == start["id"]);
            let end = end.expect("every arrow has an end");
            assert_eq!(end["ts"], command["ts"]);
            assert_eq!(end["tid"], command["tid"]);
            assert!(start_of(start) <= start_of(end));
            assert!(command["dur"].as_f64().unwrap() > 0.0);
        }

        // The download is blocking, so it ends inside its call, as far as the two clocks agree.
        let call = *select(&events, "name", "urEnqueueUSMMemcpy")
            .last()
            .unwrap();
        let download = commands[5];
        assert!(end_of(download) <= end_of(call) + 50.0, "{call} {download}");
    }
}

/// The first two figures of a summary's row, with one space between them.
#[track_caller]
fn figures(summary: &str, row_name: &str) -> String {
    let ending = format!("  {row_name}");
    let Some(row) = summary.lines().find(|line| line.ends_with(&ending)) else {
        panic!("no row {row_name:?} in:\n{summary}");
    };
    let cells: Vec<_> = row.split_whitespace().collect();
    cells[..2].join(" ")
}

/// Checks the summary of this many runs of [`work`].
fn assert_summary_of_work(summary: &str, runs: usize) {
    let calls_and_failures = format!("{} {runs}", 2 * runs);
    assert_eq!(figures(summary, "urKernelCreate"), calls_and_failures);
    let launches_and_share = format!("{} 100.0%", 3 * runs);
    assert_eq!(figures(summary, "affine"), launches_and_share);
    for (direction, bytes) in [("host to device", 4 << 16), ("device to host", 4096)] {
        let copies_and_bytes = format!("{runs} {}", runs * bytes);
        assert_eq!(figures(summary, direction), copies_and_bytes);
    }
}

fn the_summary_adds_up_calls_kernels_and_copies() {
    let output = child(work)
        .on(Driver::Intel)
        .env("UR_TRACE_FORMAT", "summary")
        .succeeds();
    assert_summary_of_work(&output.stderr, 1);

    // `urtrace` makes the same summary from a file, to which two runs have written.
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
        assert_eq!(output.stderr, "");
        assert_eq!(figures(&output.stdout, "urKernelCreate"), "4 2");
        // The text format holds no work on the device.
        if format != "text" {
            assert_summary_of_work(&output.stdout, 2);
        }
    }
    // The second run has left the timeline one valid JSON document.
    let timeline = fs::read(folder.path().join("chrome")).unwrap();
    serde_json::from_slice::<Value>(&timeline).unwrap();
}

/// To time commands, the tracer turns profiling on and asks for events. These cases would notice.
fn timing_is_hidden_from_the_program() {
    tool("ur-conformance")
        .args("queue:: command_buffer:: process:: deleters --skip released")
        .on(Driver::Host)
        .env("UR_TRACE_FORMAT", "summary")
        .succeeds();
}

fn filters_choose_functions_or_failures() {
    let filtered = |filter| {
        let program = child(work).on(Driver::Host).env("UR_TRACE_FILTER", filter);
        traced("text", program)
    };
    let copies = filtered("urEnqueueUSM*, !*Fill");
    assert_eq!(copies.lines().count(), 2, "{copies}");
    assert_eq!(copies.matches("---> urEnqueueUSMMemcpy(").count(), 2);
    let failures = filtered("Failures");
    assert_eq!(failures.lines().count(), 1, "{failures}");
    assert!(failures.starts_with("---> urKernelCreate("), "{failures}");
}

fn the_flight_recorder_prints_what_led_to_a_failure() {
    let body = || {
        let rig = Rig::new(open()[0]);
        for _ in 0..1000 {
            rig.finish();
        }
        println!("{:?}", rig.new_queue(Default::default()).0);
        call!(urQueueFlush(Default::default()));
        call!(urQueueFlush(Default::default()));
        rig.finish();
    };
    let output = child(body)
        .on(Driver::Host)
        .env("UR_TRACE_LAST", "3")
        .succeeds();
    let functions: Vec<_> = output
        .stderr
        .lines()
        .map(|line| &line["---> ".len()..line.find('(').unwrap()])
        .collect();
    // Three calls come before the first failure. The second repeats none, and nothing follows it.
    let expected = [
        "urQueueFinish",
        "urQueueFinish",
        "urQueueCreate",
        "urQueueFlush",
        "urQueueFlush",
    ];
    assert_eq!(functions, expected);
    // A recorded call still shows its output, though the variable that received it is gone.
    let new_queue = output.stdout.trim();
    let creation = format!(" ({new_queue})) -> UR_RESULT_SUCCESS;");
    contains_all(&output.stderr, &[&creation, "hQueue is null"]);
}

fn a_terminal_gets_colour_unless_refused() {
    let on_terminal = |no_color| {
        run("python3")
            .arg("-c")
            .arg("import pty, sys; pty.spawn(sys.argv[1:])")
            .arg(dist("bin/urinfo"))
            .on(Driver::Host)
            .env("UR_TRACE", "2")
            .env("NO_COLOR", no_color)
            .succeeds()
            .stdout
    };
    contains(&on_terminal(""), "---> \x1b[1murLoaderInit\x1b[0m(");
    let plain = on_terminal("1");
    contains(&plain, "---> urLoaderInit(");
    lacks(&plain, "\x1b");
}

fn upstream_s_flags_work() {
    let traced_urinfo = |flags| {
        tool("urtrace")
            .args(flags)
            .args("--adapter host --stdout --flush info --")
            .arg(dist("bin/urinfo"))
            .succeeds()
            .stdout
    };
    let trace =
        traced_urinfo("--filter urLoaderInit --no-args --print-begin --profiling --time-unit s");
    let start = "...> urLoaderInit() begins\n---> urLoaderInit() -> UR_RESULT_SUCCESS; (0.";
    assert!(trace.starts_with(start), "{trace}");
    contains(&trace, " s)\n[native_cpu");
    contains(&traced_urinfo("--json"), "\"ph\":\"X\"");

    // `--file` starts the file afresh, so it holds only the second run.
    let folder = scratch();
    for _ in 0..2 {
        let output = tool("urtrace")
            .args("--file 100%%.txt --libpath")
            .arg(dist("lib/optional"))
            .arg(dist("bin/urinfo"))
            .current_dir(folder.path())
            .succeeds();
        contains(&output.stdout, "Host threads");
    }
    let trace = fs::read_to_string(folder.path().join("100%.txt")).unwrap();
    assert_eq!(trace.matches("urLoaderInit").count(), 1);
}

fn ranks_get_their_own_files_and_merge() {
    let mpirun = need("/usr/bin/mpirun".into(), "install openmpi-bin");
    let folder = scratch();
    let launcher = run(mpirun)
        .args("--allow-run-as-root --oversubscribe -n 3")
        .arg(dist("bin/urtrace"))
        .args("--format=json --profiling --file")
        .arg(folder.path().join("rank%r.json"))
        .arg("--");
    child(work).under(launcher).on(Driver::Host).succeeds();
    let files = [0, 1, 2].map(|rank| folder.path().join(format!("rank{rank}.json")));
    let merge = || tool("urtrace").arg("merge").args_of(&files);

    // As JSON, the merged trace has every record, with the calls in the order in which they ended.
    let merged = parse_json_lines(&merge().args("--format json").succeeds().stdout);
    let mut record_count = 0;
    for file in &files {
        record_count += fs::read_to_string(file).unwrap().lines().count();
    }
    assert_eq!(merged.len(), record_count);
    let calls = select(&merged, "kind", "call");
    assert!(!calls.is_empty());
    assert!(calls.is_sorted_by_key(|call| {
        call["time_ns"].as_u64().unwrap() + call["duration_ns"].as_u64().unwrap()
    }));

    // As a timeline, it names each process by its rank.
    let timeline = folder.path().join("all.json");
    merge().arg("-o").arg(&timeline).succeeds();
    let events: Vec<Value> = serde_json::from_slice(&fs::read(&timeline).unwrap()).unwrap();
    let processes: BTreeSet<_> = select(&events, "name", "process_name")
        .iter()
        .map(|event| event["args"]["name"].as_str().unwrap())
        .collect();
    assert_eq!(processes, BTreeSet::from(["rank 0", "rank 1", "rank 2"]));
    let summary = tool("urtrace").arg("summary").arg(timeline).succeeds();
    assert_summary_of_work(&summary.stdout, 3);
}

fn two_adapters_under_intel_s_loader_share_a_file() {
    // Intel's urDeviceGetSelected fails on a device that has no affinity domains, with its own
    // adapter too. This header makes the example call urDeviceGet in its place.
    let folder = scratch();
    let header = format!(
        "#include {:?}\n#define urDeviceGetSelected urDeviceGet\n",
        dist("include/ur_api.h")
    );
    fs::write(folder.path().join("ur_api.h"), header).unwrap();
    let adapters = format!(
        "{},{}",
        dist("lib/optional/libur_adapter_host.so.0").display(),
        dist("lib/libur_adapter_opencl.so.0").display()
    );
    let intel_s_loader = oneapi("2026.2", "lib/libur_loader.so.0");
    let program = vector_add(folder.path(), folder.path(), &intel_s_loader)
        .on(Driver::Intel)
        .env("UR_ADAPTERS_FORCE_LOAD", adapters);
    assert_eq!(select(&timeline_of(program), "cat", "kernel").len(), 2);
}

/// These files were written by the first release, and stay as they are.
fn stored_traces_of_version_1_open() {
    for name in ["v1.txt", "v1.jsonl", "v1.chrome.json"] {
        let output = tool("urtrace")
            .arg("summary")
            .arg(stored_trace(name))
            .succeeds();
        assert_eq!(output.stderr, "", "{name}");
        assert_eq!(
            figures(&output.stdout, "urMemBufferCreate"),
            "3 0",
            "{name}"
        );
        let lists_the_kernel = output.stdout.contains("  add\n");
        assert_eq!(lists_the_kernel, name != "v1.txt");
    }
}

fn bad_traces_and_flags_are_named() {
    let folder = scratch();
    let file = folder.path().join("trace");
    let summarise = |text: &str| {
        fs::write(&file, text).unwrap();
        tool("urtrace").arg("summary").arg(&file)
    };
    let refuses = |urtrace: Run, cause| contains(&urtrace.fails().stderr, cause);
    let good = fs::read_to_string(stored_trace("v1.jsonl")).unwrap();

    refuses(summarise("a shopping list\n"), "it holds no calls");
    let from_the_future = good.replace("\"version\":1", "\"version\":2");
    refuses(summarise(&from_the_future), "format version 2");
    refuses(summarise(&"x".repeat(17 << 20)), "longer than 16 MiB");

    let saved_on_windows = format!("\u{feff}{}", good.replace('\n', "\r\n"));
    assert_eq!(
        summarise(&saved_on_windows).succeeds().stdout,
        summarise(&good).succeeds().stdout
    );
    let cut_short = &good[..good.len() - 9];
    contains(&summarise(cut_short).succeeds().stderr, "skipped 1 lines");

    let onto_its_input = tool("urtrace").arg("merge").arg(&file).arg("-o").arg(&file);
    refuses(onto_its_input, "one of the traces to merge");
    assert_eq!(fs::read_to_string(&file).unwrap(), cut_short);

    refuses(
        tool("urtrace").args("--format xml -- true"),
        "text, json, chrome, summary",
    );
    refuses(
        tool("urtrace").args("--file /nowhere/trace -- true"),
        "cannot write to /nowhere/trace",
    );
}
