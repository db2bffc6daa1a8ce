//! The trace when the program or the machine fails.

use crate::formats::objects;
use crate::support::*;
use std::os::unix::process::ExitStatusExt;

tests!(
    a_crash_leaves_its_call_and_those_before,
    a_hang_shows_its_call_while_it_lasts,
    the_host_keeps_its_signal_handlers,
    a_full_disk_or_a_closed_pipe_gives_one_warning,
    threads_lose_no_line_and_memory_stays_level,
    a_forked_child_writes_its_own_file
);

/// Makes many calls, then runs `fault` inside `urContextRelease`.
fn inside_a_call(fault: extern "C" fn(*mut c_void)) {
    let device = open()[0].device;
    let context = make!(urContextCreate(1, &device, null()));
    (0..5000).for_each(|_| ok!(urDeviceRetain(device)));
    ok!(urContextSetExtendedDeleter(
        context,
        ur_context_extended_deleter_t(Some(fault)),
        null_mut()
    ));
    ok!(urContextRelease(context));
}

fn raise<const SIGNAL: i32>() {
    extern "C" fn fault<const SIGNAL: i32>(_: *mut c_void) {
        // SAFETY: the test wants the process to die here.
        unsafe {
            libc::signal(SIGNAL, libc::SIG_DFL);
            libc::raise(SIGNAL);
        }
    }
    inside_a_call(fault::<SIGNAL>);
}

fn ends_inside_the_call(trace: &str) {
    assert_eq!(trace.matches("---> urDeviceRetain(").count(), 5000);
    let last = trace.lines().last().unwrap().trim();
    assert!(
        last.starts_with("...> urContextRelease(.hContext = 0x")
            && last.ends_with(") has not returned"),
        "{last}"
    );
}

fn a_crash_leaves_its_call_and_those_before() {
    for body in [
        raise::<{ libc::SIGSEGV }>,
        raise::<{ libc::SIGABRT }>,
        raise::<{ libc::SIGKILL }>,
    ] {
        let (folder, crash) = (scratch(), || {
            child(body).on(Driver::Host).env("UR_TRACE", "2")
        });
        let stored = |format: &str| {
            let file = folder.path().join(format);
            assert!(
                crash()
                    .env("UR_TRACE_FORMAT", format)
                    .env("UR_TRACE_FILE", &file)
                    .output()
                    .status
                    .signal()
                    .is_some()
            );
            assert_eq!(tool("urtrace").arg("summary").arg(&file).succeeds().err, "");
            fs::read_to_string(file).unwrap()
        };
        ends_inside_the_call(&stored("text"));
        ends_inside_the_call(&String::from_utf8(crash().0.output().unwrap().stderr).unwrap());
        let last = objects(&stored("json")).pop().unwrap();
        assert_eq!(
            [&last["kind"], &last["function"]],
            ["unfinished", "urContextRelease"]
        );
        serde_json::from_str::<serde_json::Value>(&(stored("chrome") + "]")).unwrap();
    }
}

fn a_hang_shows_its_call_while_it_lasts() {
    extern "C" fn hang(_: *mut c_void) {
        std::thread::sleep(std::time::Duration::from_secs(60));
    }
    let folder = scratch();
    for name in ["file", "stderr"] {
        let (file, hanging) = (
            folder.path().join(name),
            child(|| inside_a_call(hang))
                .on(Driver::Host)
                .env("UR_TRACE", "2"),
        );
        let mut process = match name {
            "file" => hanging.env("UR_TRACE_FILE", &file).0.spawn(),
            _ => { hanging }
                .0
                .stderr(fs::File::create(&file).unwrap())
                .spawn(),
        }
        .unwrap();
        let read = || fs::read_to_string(&file).unwrap_or_default();
        while !read().contains("...> urContextRelease") {
            assert!(process.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        ends_inside_the_call(&read());
        process.kill().and_then(|()| process.wait()).unwrap();
    }
}

fn the_host_keeps_its_signal_handlers() {
    let body = || {
        let handlers = || {
            // SAFETY: with no new action, the call only reads.
            (1..32).map(|signal| unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, null(), &mut action);
                action.sa_sigaction
            })
        };
        let before: Vec<_> = handlers().collect();
        open();
        assert_eq!(handlers().collect::<Vec<_>>(), before);
        // SAFETY: the call only fills the status.
        let waited = unsafe { libc::waitpid(-1, &mut 0, libc::WNOHANG) };
        assert_eq!(waited, -1, "the host has a child that it did not start");
    };
    child(body).on(Driver::Host).env("UR_TRACE", "2").succeeds();
}

fn a_full_disk_or_a_closed_pipe_gives_one_warning() {
    let body = || {
        // SAFETY: this is how a C program starts.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let device = open()[0].device;
        (0..50_000).for_each(|_| ok!(urDeviceRetain(device)));
        eprintln!("done");
    };
    let folder = scratch();
    let (limited, tiny) = (folder.path().join("limited"), folder.path().join("tiny"));
    for (script, file) in [
        ("\"$@\"", Path::new("/dev/full")),
        ("\"$@\" | head -c 9", "-".as_ref()),
        ("ulimit -f 2000; \"$@\"", &limited),
        ("ulimit -f 8; \"$@\"", &tiny),
    ] {
        let err = child(body)
            .under(run("sh").arg("-c").arg(script).arg("sh"))
            .on(Driver::Host)
            .env("UR_TRACE_FILE", file)
            .succeeds()
            .err;
        assert!(
            err.lines().count() == 2 && err.contains("the program goes on without it\ndone"),
            "{script}: {err}"
        );
    }
    assert!(
        fs::read_to_string(limited)
            .unwrap()
            .ends_with("UR_RESULT_SUCCESS;\n")
    );
}

fn threads_lose_no_line_and_memory_stays_level() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let (data, before) = (rig.upload(&[0]), resident_bytes());
        let work = || {
            for round in 0..20_000 {
                enqueue!(urEnqueueUSMFill(
                    rig.queue,
                    data.raw(),
                    1,
                    [0u8].as_ptr().cast(),
                    4
                ));
                (round % 100 == 0).then(|| rig.finish());
            }
        };
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
        assert!(
            resident_bytes() < before + (12 << 20),
            "{before} {}",
            resident_bytes()
        );
    };
    let folder = scratch();
    for (format, each, count) in [
        ("text", "---> urEnqueueUSMFill(", 160_000),
        ("chrome", "\"cat\":\"call\"", 161_600),
        ("summary", "160000 ", 1),
    ] {
        let file = folder.path().join(format);
        child(body)
            .on(Driver::Host)
            .env("UR_TRACE_FORMAT", format)
            .env("UR_TRACE_FILE", &file)
            .succeeds();
        let trace = fs::read_to_string(file).unwrap();
        assert!(trace.matches(each).count() >= count, "{format}");
        assert!(
            format != "text"
                || trace
                    .lines()
                    .all(|line| line.starts_with("---> ur") && line.ends_with(';'))
        );
    }
}

fn a_forked_child_writes_its_own_file() {
    let body = || {
        let device = open()[0].device;
        // SAFETY: no other thread runs, and the child makes one call and exits.
        if unsafe { libc::fork() } == 0 {
            ok!(urDeviceRelease(device));
            std::process::exit(0);
        }
        // SAFETY: the call only fills the status.
        unsafe { libc::wait(&mut 0) };
        ok!(urDeviceRetain(device));
    };
    for pattern in ["trace.%p", "trace"] {
        let folder = scratch();
        child(body)
            .on(Driver::Host)
            .env("UR_TRACE_FILE", folder.path().join(pattern))
            .succeeds();
        let mut traces: Vec<_> = folder
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
            .collect();
        traces.sort_by_key(String::len);
        assert!(
            traces.len() == 2
                && traces[0].lines().count() == 1
                && traces[0].starts_with("---> urDeviceRelease("),
            "{traces:?}"
        );
        assert!(
            traces[1]
                .lines()
                .last()
                .unwrap()
                .starts_with("---> urDeviceRetain(")
        );
    }
}
