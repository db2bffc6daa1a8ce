//! The trace when the program or the machine fails.
//!
//! A trace matters most after a crash or a hang, so it must then hold every call, with the one that
//! did not return. It installs no signal handler for that, and survives a file that cannot be
//! written. `harmless.rs` has the other ways in which it must not harm the host.

use crate::formats::parse_json_lines;
use crate::support::*;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

tests!(
    a_crash_leaves_its_call_and_those_before,
    a_hang_shows_its_call_while_it_lasts,
    the_host_keeps_its_signal_handlers,
    a_full_disk_or_a_closed_pipe_gives_one_warning,
    threads_lose_no_line_and_memory_stays_level,
    a_forked_child_writes_its_own_file
);

/// The calls that come before a crash or a hang.
const EARLIER_CALLS: usize = 5000;

/// In a child: makes many calls, then runs `fault` inside `urContextRelease`.
fn run_inside_a_call(fault: extern "C" fn(*mut c_void)) {
    let device = open()[0].device;
    let context = make!(urContextCreate(1, &device, null()));
    for _ in 0..EARLIER_CALLS {
        ok!(urDeviceRetain(device));
    }
    let deleter = ur_context_extended_deleter_t(Some(fault));
    ok!(urContextSetExtendedDeleter(context, deleter, null_mut()));
    ok!(urContextRelease(context));
}

/// Checks the text trace of a child that has not come back from [`run_inside_a_call`].
fn assert_ends_inside_the_call(trace: &str) {
    assert_eq!(trace.matches("---> urDeviceRetain(").count(), EARLIER_CALLS);
    let last = trace.lines().last().unwrap().trim();
    let start = "...> urContextRelease(.hContext = 0x";
    assert!(last.starts_with(start), "{last}");
    assert!(last.ends_with(") has not returned"), "{last}");
}

/// Ends the process with the signal whose number is in `SIGNAL`.
extern "C" fn crash(_: *mut c_void) {
    let signal = std::env::var("SIGNAL").unwrap().parse().unwrap();
    // SAFETY: neither call takes a pointer to our memory, and the default action runs no handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn a_crash_leaves_its_call_and_those_before() {
    for signal in [libc::SIGSEGV, libc::SIGABRT, libc::SIGKILL] {
        let crashing = || {
            child(|| run_inside_a_call(crash))
                .on(Driver::Host)
                .env("SIGNAL", signal.to_string())
                .env("UR_TRACE", "2")
        };
        let folder = scratch();
        let trace_in_a_file = |format: &str| {
            let file = folder.path().join(format);
            let output = crashing()
                .env("UR_TRACE_FORMAT", format)
                .env("UR_TRACE_FILE", &file)
                .output();
            assert_eq!(output.status.signal(), Some(signal));
            let summary = tool("urtrace").arg("summary").arg(&file).succeeds();
            assert_eq!(summary.stderr, "");
            fs::read_to_string(file).unwrap()
        };
        assert_ends_inside_the_call(&trace_in_a_file("text"));

        let through_a_pipe = crashing().into_command().output().unwrap();
        assert_ends_inside_the_call(str::from_utf8(&through_a_pipe.stderr).unwrap());

        // A file that somebody else has open is finished by the helper, just after the crash.
        let watched = folder.path().join("watched");
        let _reader = fs::File::create(&watched).unwrap();
        crashing().env("UR_TRACE_FILE", &watched).output();
        let trace = || fs::read_to_string(&watched).unwrap();
        // The loop is bounded only so that a fault fails the test instead of hanging it.
        for _ in 0..60_000 {
            if trace().ends_with("has not returned\n") {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_ends_inside_the_call(&trace());

        let last = parse_json_lines(&trace_in_a_file("json")).pop().unwrap();
        assert_eq!(last["kind"], "unfinished");
        assert_eq!(last["function"], "urContextRelease");

        // Chrome's format allows the closing bracket to be missing.
        let timeline = trace_in_a_file("chrome") + "]";
        serde_json::from_str::<serde_json::Value>(&timeline).unwrap();
    }
}

/// Watches the trace of a hanging child in `file`, and then ends the child.
fn assert_shows_the_hang(mut hanging: std::process::Command, file: &Path) {
    let mut process = hanging.spawn().unwrap();
    let trace = || fs::read_to_string(file).unwrap_or_default();
    while !trace().contains("...> urContextRelease") {
        assert!(process.try_wait().unwrap().is_none(), "the hang is over");
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_ends_inside_the_call(&trace());
    process.kill().unwrap();
    process.wait().unwrap();
}

fn a_hang_shows_its_call_while_it_lasts() {
    extern "C" fn hang(_: *mut c_void) {
        std::thread::sleep(Duration::from_secs(60));
    }
    let hanging = || {
        child(|| run_inside_a_call(hang))
            .on(Driver::Host)
            .env("UR_TRACE", "2")
    };
    let folder = scratch();

    let file = folder.path().join("file");
    let to_a_file = hanging().env("UR_TRACE_FILE", &file).into_command();
    assert_shows_the_hang(to_a_file, &file);

    let file = folder.path().join("stderr");
    let mut to_stderr = hanging().into_command();
    to_stderr.stderr(fs::File::create(&file).unwrap());
    assert_shows_the_hang(to_stderr, &file);
}

/// The address of each standard signal's handler.
fn signal_handlers() -> Vec<usize> {
    let mut handlers = Vec::new();
    for signal in 1..32 {
        // SAFETY: the struct holds integers and a nullable function pointer, for which 0 is valid.
        let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
        // SAFETY: with no new action, the call only writes the current one into `action`.
        unsafe { libc::sigaction(signal, null(), &mut action) };
        handlers.push(action.sa_sigaction);
    }
    handlers
}

fn the_host_keeps_its_signal_handlers() {
    let body = || {
        let before = signal_handlers();
        open();
        assert_eq!(signal_handlers(), before);
        let mut status = 0;
        // SAFETY: the call writes only to `status`.
        let waited = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
        assert_eq!(waited, -1, "the host has a child that it did not start");
    };
    let output = child(body).on(Driver::Host).env("UR_TRACE", "2").succeeds();
    contains(&output.stderr, "---> urLoaderInit(");
}

fn a_full_disk_or_a_closed_pipe_gives_one_warning() {
    let body = || {
        // Rust ignores SIGPIPE, but a C program starts with the default action, which kills it.
        // SAFETY: the call takes no pointer to our memory, and installs no handler.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let device = open()[0].device;
        for _ in 0..50_000 {
            ok!(urDeviceRetain(device));
        }
        eprintln!("done");
    };
    let folder = scratch();
    let limited = folder.path().join("limited");
    let tiny = folder.path().join("tiny");
    for (script, trace_file) in [
        (r#""$@""#, Path::new("/dev/full")),
        (r#""$@" | head -c 9"#, Path::new("-")),
        (r#"ulimit -f 2000; "$@""#, &limited),
        (r#"ulimit -f 8; "$@""#, &tiny),
    ] {
        let stderr = child(body)
            .under(run("sh").arg("-c").arg(script).arg("sh"))
            .on(Driver::Host)
            .env("UR_TRACE_FILE", trace_file)
            .succeeds()
            .stderr;
        assert_eq!(stderr.lines().count(), 2, "{script}: {stderr}");
        contains(&stderr, "the program goes on without it\ndone");
    }
    // The trace stops at the end of a line.
    let trace = fs::read_to_string(limited).unwrap();
    assert!(trace.ends_with("UR_RESULT_SUCCESS;\n"));
}

/// In a child: eight threads make 160,000 fills and 1,600 waits in all.
fn fill_on_many_threads() {
    let rig = Rig::new(open()[0]);
    let data = rig.upload(&[0]);
    let bytes_before = resident_bytes();
    let fill_often = || {
        let pattern = [0u8].as_ptr().cast();
        for round in 0..20_000 {
            enqueue!(urEnqueueUSMFill(rig.queue, data.raw(), 1, pattern, 4));
            if round % 100 == 0 {
                rig.finish();
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(fill_often);
        }
    });
    let bytes_after = resident_bytes();
    assert!(
        bytes_after < bytes_before + (12 << 20),
        "{bytes_before} bytes grow to {bytes_after}"
    );
}

fn threads_lose_no_line_and_memory_stays_level() {
    let folder = scratch();
    let trace_as = |format| {
        let file = folder.path().join(format);
        child(fill_on_many_threads)
            .on(Driver::Host)
            .env("UR_TRACE_FORMAT", format)
            .env("UR_TRACE_FILE", &file)
            .succeeds();
        fs::read_to_string(file).unwrap()
    };
    let text = trace_as("text");
    assert_eq!(text.matches("---> urEnqueueUSMFill(").count(), 160_000);
    for line in text.lines() {
        assert!(line.starts_with("---> ur") && line.ends_with(';'), "{line}");
    }
    // The timeline also has the calls that set the child up.
    assert!(trace_as("chrome").matches(r#""cat":"call""#).count() >= 161_600);
    contains(&trace_as("summary"), "160000 ");
}

fn a_forked_child_writes_its_own_file() {
    let body = || {
        let device = open()[0].device;
        // SAFETY: no other thread runs, so none can hold a lock at the fork.
        if unsafe { libc::fork() } == 0 {
            ok!(urDeviceRelease(device));
            std::process::exit(0);
        }
        let mut status = 0;
        // SAFETY: the call writes only to `status`.
        unsafe { libc::wait(&mut status) };
        assert_eq!(status, 0);
        ok!(urDeviceRetain(device));
    };
    // The files must differ even if the name has no place for the process's id.
    for file_name in ["trace.%p", "trace"] {
        let folder = scratch();
        child(body)
            .on(Driver::Host)
            .env("UR_TRACE_FILE", folder.path().join(file_name))
            .succeeds();
        let mut traces: Vec<_> = fs::read_dir(folder.path())
            .unwrap()
            .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
            .collect();
        traces.sort_by_key(String::len);
        let [forked, parent] = &traces[..] else {
            panic!("{traces:?}");
        };
        assert_eq!(forked.lines().count(), 1, "{forked}");
        assert!(forked.starts_with("---> urDeviceRelease("), "{forked}");
        let last_line = parent.lines().last().unwrap();
        assert!(last_line.starts_with("---> urDeviceRetain("), "{parent}");
    }
}
