//! A traced program's files, output, children and exit are as they are untraced, and a trace that
//! loses anything says so.

use crate::support::*;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

tests!(
    the_program_s_own_log_keeps_its_lines,
    a_descriptor_that_is_closed_and_reused_is_left_alone,
    a_file_that_is_cut_gives_a_warning,
    processes_share_a_file_where_locks_do_nothing,
    an_exit_from_a_signal_handler_ends,
    the_process_ends_with_its_last_thread,
    the_program_has_no_child_and_gets_no_signal,
    a_killed_process_leaves_its_summary,
    a_non_blocking_pipe_loses_nothing
);

const A_CALL: &str = "---> urDeviceRetain(";
/// Their lines are enough to make a mapped file grow.
const MANY: usize = 10_000;

fn retain(device: ur_device_handle_t, times: usize) {
    for _ in 0..times {
        ok!(urDeviceRetain(device));
    }
}

fn trace_file() -> String {
    std::env::var("UR_TRACE_FILE").unwrap()
}

fn traced_to(file: &Path, body: fn()) -> Run {
    child(body).on(Driver::Host).env("UR_TRACE_FILE", file)
}

/// Checks that the file is whole lines: this many calls, and the program's five results.
fn assert_has_calls_and_results(file: &Path, calls: usize) {
    let text = fs::read_to_string(file).unwrap();
    let count = |start| text.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!((count(A_CALL), count("result")), (calls, 5));
    assert_eq!(count("---> ur") + 5, text.lines().count());
}

fn the_program_s_own_log_keeps_its_lines() {
    let folder = scratch();
    let prints = || {
        let device = open()[0].device;
        for _ in 0..5 {
            retain(device, MANY);
            println!("result");
        }
    };
    for redirection in [">", ">>"] {
        let log = folder.path().join(format!("log{}", redirection.len()));
        let script = format!(r#""$@" {redirection} "$UR_TRACE_FILE""#);
        let shell = run("sh").args_of(["-c", &script, "sh"]);
        traced_to(&log, prints).under(shell).succeeds();
        assert_has_calls_and_results(&log, 5 * MANY);
    }

    let opens_it_later = || {
        let device = open()[0].device;
        for _ in 0..5 {
            retain(device, MANY);
            let mut log = File::options().append(true).open(trace_file()).unwrap();
            log.write_all(b"result\n").unwrap();
        }
    };
    let log = folder.path().join("later");
    traced_to(&log, opens_it_later).succeeds();
    assert_has_calls_and_results(&log, 5 * MANY);

    // Nor does `urtrace` empty a log that the program's output goes to.
    let script = r#""$0" --file "$1" -- true >>"$1""#;
    let shell = run("sh").args_of(["-c", script]).arg(dist("bin/urtrace"));
    shell.arg(&log).succeeds();
    assert_has_calls_and_results(&log, 5 * MANY);
}

/// In a child: closes descriptors from `FIRST` on, and gives each number to the file `data`.
fn reuse_descriptors() {
    let device = open()[0].device;
    let first: i32 = std::env::var("FIRST").unwrap().parse().unwrap();
    fs::write("data", "precious").unwrap();
    let data = File::options().append(true).open("data").unwrap();
    for number in (first..1000).filter(|&number| number != data.as_raw_fd()) {
        // SAFETY: the call takes no pointer. Taking the tracer's descriptors is what is tested.
        unsafe { libc::dup2(data.as_raw_fd(), number) };
    }
    retain(device, MANY);
}

fn a_descriptor_that_is_closed_and_reused_is_left_alone() {
    let folder = scratch();
    let trace = folder.path().join("trace");
    let stderr_of = |program: Run, first| {
        let program = program.current_dir(folder.path()).env("FIRST", first);
        let output = program.into_command().output().unwrap();
        assert!(output.status.success());
        let data = fs::read_to_string(folder.path().join("data")).unwrap();
        assert_eq!(data, "precious");
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(stderr_of(traced_to(&trace, reuse_descriptors), "3"), "");
    let text = fs::read_to_string(&trace).unwrap();
    assert_eq!(text.matches(A_CALL).count(), MANY);
    lacks(&text, "\r");

    let to_stderr = || traced_to("stderr".as_ref(), reuse_descriptors);
    assert_eq!(stderr_of(to_stderr(), "3").matches(A_CALL).count(), MANY);
    contains(&stderr_of(to_stderr(), "2"), "the program has closed it");
}

fn a_file_that_is_cut_gives_a_warning() {
    let body = || {
        let device = open()[0].device;
        retain(device, MANY);
        File::create(trace_file()).unwrap();
        retain(device, MANY);
    };
    let folder = scratch();
    let file = folder.path().join("trace");
    let warning = traced_to(&file, body).succeeds().stderr;
    assert_eq!(warning.lines().count(), 1);
    contains(&warning, "the trace lacks calls");
    let text = fs::read_to_string(file).unwrap();
    assert_eq!(text.matches(A_CALL).count(), MANY);
}

/// On Lustre a lock may keep out only the processes of the same machine.
fn processes_share_a_file_where_locks_do_nothing() {
    let folder = scratch();
    // The tracer's helper waits for a lock on memory, which has no name.
    let source = "
        #include <sys/stat.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int flock(int descriptor, int operation) {
          struct stat file;
          fstat(descriptor, &file);
          return file.st_nlink ? 0 : syscall(SYS_flock, descriptor, operation);
        }";
    let no_locks = compile(folder.path().join("no_locks.so"), "-shared -fPIC", source);
    let file = folder.path().join("trace");
    let shell = run("sh").args_of(["-c", r#""$@" & "$@" & "$@"; wait"#, "sh"]);
    traced_to(&file, || retain(open()[0].device, 10 * MANY))
        .env("LD_PRELOAD", no_locks)
        .under(shell)
        .succeeds();
    let text = fs::read_to_string(file).unwrap();
    assert_eq!(text.matches(A_CALL).count(), 30 * MANY);
    assert!(
        text.lines()
            .all(|line| line.starts_with("---> ur") && line.ends_with(';'))
    );
}

fn an_exit_from_a_signal_handler_ends() {
    extern "C" fn leave(_: i32) {
        // SAFETY: this is not safe in a handler, but programs do it, and that is what is tested.
        unsafe { libc::exit(5) }
    }
    extern "C" fn tear_down() {
        ok!(urLoaderTearDown());
    }
    let body = || {
        let device = open()[0].device;
        // SAFETY: the functions stay mapped, and the thread lives as long as the process.
        unsafe {
            libc::atexit(tear_down);
            libc::signal(libc::SIGINT, leave as *const () as usize);
            let caller = libc::pthread_self();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(5));
                libc::pthread_kill(caller, libc::SIGINT);
            });
        }
        retain(device, usize::MAX);
    };
    let folder = scratch();
    for format in ["text", "json", "chrome", "summary"] {
        for round in 0..20 {
            let file = folder.path().join(format!("{format}{round}"));
            let program = traced_to(&file, body).env("UR_TRACE_FORMAT", format);
            let output = program.output();
            assert_eq!(output.status.code(), Some(5));
            let is_whole = fs::read_to_string(file)
                .unwrap()
                .contains("urLoaderTearDown");
            assert!(is_whole || output.stderr.contains("the trace lacks calls"));
        }
    }
}

fn the_process_ends_with_its_last_thread() {
    const HOST: &str = "
        #include <pthread.h>
        #include <ur_api.h>
        int main(void) { urLoaderInit(0, 0); pthread_exit(0); }";
    let folder = scratch();
    let flags = format!("-L{} -lur_loader", dist("lib").display());
    let host = compile(folder.path().join("host"), &flags, HOST);
    let layer_setting = format!("output:file,{}", folder.path().join("layer").display());
    let output = tool("urrun")
        .arg(host)
        .on(Driver::Host)
        .env("UR_TRACE", "2")
        .env("UR_ENABLE_LAYERS", "UR_LAYER_TRACING")
        .env("UR_LOG_TRACING", layer_setting)
        .succeeds();
    contains(&output.stderr, "---> urLoaderInit(");
    lacks(
        &fs::read_to_string(folder.path().join("layer")).unwrap(),
        "\r",
    );
}

fn the_program_has_no_child_and_gets_no_signal() {
    static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: i32) {
        WAS_SIGNALLED.store(true, Relaxed);
    }
    let body = || {
        let adopts_orphans = std::env::var("ADOPTS").unwrap() == "yes";
        // SAFETY: the calls take no pointer to our memory, and the handler only sets a flag.
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, u64::from(adopts_orphans));
            for signal in [libc::SIGCHLD, libc::SIGIO, libc::SIGSTKFLT] {
                libc::signal(signal, note as *const () as usize);
            }
        }
        let first_free_number = File::open("/dev/null").unwrap().as_raw_fd();
        retain(open()[0].device, 1);
        // Reading the trace makes the tracer give its lease back, and start its helper.
        let _ = fs::read(trace_file());
        assert_eq!(
            File::open("/dev/null").unwrap().as_raw_fd(),
            first_free_number
        );
        // SAFETY: the pointer for the status may be null.
        let waited = unsafe { libc::waitpid(-1, null_mut(), libc::WNOHANG | libc::__WALL) };
        assert_eq!(waited, -1, "the program has a child that it did not start");
        assert!(!WAS_SIGNALLED.load(Relaxed));
    };
    let folder = scratch();
    for file in [&folder.path().join("trace"), Path::new("stderr")] {
        for adopts_orphans in ["yes", "no"] {
            traced_to(file, body)
                .env("ADOPTS", adopts_orphans)
                .succeeds();
        }
    }
}

fn a_killed_process_leaves_its_summary() {
    let body = || {
        let rig = Rig::new(open()[0]);
        rig.affine(rig.allocate(24), 6, 2, 1).run();
        rig.finish();
        retain(rig.device, 1234);
        let signal = std::env::var("SIGNAL").unwrap().parse().unwrap();
        // SAFETY: none of the calls takes a pointer to our memory. Signal 0 does nothing.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
            libc::_exit(0);
        }
    };
    let folder = scratch();
    for signal in [0, libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        let file = folder.path().join(signal.to_string());
        let summary_on_stderr = |file: &Path| {
            let program = traced_to(file, body)
                .env("UR_TRACE_FORMAT", "summary")
                .env("SIGNAL", signal.to_string());
            let output = program.into_command().output().unwrap();
            assert_eq!(output.status.signal().unwrap_or(0), signal);
            String::from_utf8(output.stderr).unwrap()
        };
        assert_eq!(summary_on_stderr(&file), "");
        let in_a_file = fs::read_to_string(file).unwrap();
        for summary in [in_a_file, summary_on_stderr("stderr".as_ref())] {
            let row = |name| summary.lines().find(|line| line.ends_with(name)).unwrap();
            assert!(
                row("urDeviceRetain").trim().starts_with("1234 "),
                "{summary}"
            );
            contains(row("affine"), "100.0%");
        }
    }
}

fn a_non_blocking_pipe_loses_nothing() {
    let body = || {
        // SAFETY: the call takes no pointer.
        unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_SETFL, libc::O_NONBLOCK) };
        retain(open()[0].device, MANY);
    };
    let mut command = traced_to("stderr".as_ref(), body).into_command();
    let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
    // The pipe fills meanwhile.
    std::thread::sleep(Duration::from_millis(300));
    let mut trace = String::new();
    let mut pipe = process.stderr.take().unwrap();
    pipe.read_to_string(&mut trace).unwrap();
    assert!(process.wait().unwrap().success());
    assert_eq!(trace.matches(A_CALL).count(), MANY);
}
