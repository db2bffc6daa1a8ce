//! One environment for every process: each finds its own way by the libsycl that it loads.
//!
//! A process shows that it is on our runtime by its trace, which Intel's runtime does not write.

use crate::exceptions::compile_cpp;
use crate::formats::parse_json_lines;
use crate::support::*;
use crate::sycl::program;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

tests!(
    a_script_starts_programs_of_every_release,
    a_child_gets_the_settings_of_its_own_release,
    printed_settings_serve_a_profile,
    the_command_s_own_status_and_arguments_pass_through,
    a_program_without_sycl_is_left_alone,
    sanitized_and_profiled_programs_start,
    a_device_sanitizer_is_handed_to_intel_s_runtime,
    an_older_release_says_so_and_runs_on_2025_3,
    a_newer_release_is_not_called_older,
    a_c_host_is_served_with_the_release_that_is_named,
    odd_paths_are_served_or_refused
);

const MAKE_A_QUEUE: &str = "import dpctl; dpctl.SyclQueue()";
const A_TRACED_QUEUE: &str = "---> urQueueCreate(";

fn shell(script: &str) -> Run {
    tool("urrun").args("-- sh -c").arg(script)
}

fn a_script_starts_programs_of_every_release() {
    let script = r#"
        env LD_LIBRARY_PATH= "$OLDEST" && "$NEWER" -c "$CODE" && "$NEWEST" -c "$CODE""#;
    let output = shell(script)
        .env("OLDEST", program("vector_add"))
        .env("NEWER", oneapi("2026.1", "bin/python"))
        .env("NEWEST", oneapi("2026.2", "bin/python"))
        .env("CODE", MAKE_A_QUEUE)
        .on(Driver::Intel)
        .env("UR_TRACE_FILTER", "urQueueCreate")
        .env("UR_TRACE_FORMAT", "json")
        .succeeds();
    contains(&output.stdout, SUMS_ARE_RIGHT);
    let records = parse_json_lines(&output.stderr);
    let processes = records.iter().map(|record| record["process"].as_u64());
    assert_eq!(BTreeSet::from_iter(processes).len(), 3);
}

/// With no folder of drivers given, each process registers the CPU driver beside its libsycl.
fn a_child_gets_the_settings_of_its_own_release() {
    const SCRIPT: &str = "
import dpctl, os, subprocess, sys
dpctl.SyclQueue()
paths = {line.split()[-1] for line in open('/proc/self/maps')}
print(*(path for path in paths if 'libintelocl' in path or 'libur_adapter' in path), flush=True)
if sys.argv[1:]:
    subprocess.run([sys.argv[1], '-c', os.environ['SCRIPT']], check=True)";
    for [parent, child] in [["2026.2", "2026.1"], ["2026.1", "2026.2"]] {
        let output = tool("urrun")
            .arg(oneapi(parent, "bin/python"))
            .args_of(["-c", SCRIPT])
            .arg(oneapi(child, "bin/python"))
            .env("SCRIPT", SCRIPT)
            .env_remove("OCL_ICD_VENDORS")
            .succeeds();
        let lines: Vec<_> = output.stdout.lines().collect();
        for (line, own, other) in [(lines[0], parent, child), (lines[1], child, parent)] {
            contains(line, "dist/lib/libur_adapter_opencl.so.0");
            contains(line, &format!("oneapi-{own}/lib/libintelocl"));
            lacks(line, &format!("oneapi-{other}"));
        }
    }
}

fn printed_settings_serve_a_profile() {
    let awkward_options = "log_path=/a b/$(echo run)/'\"`x`";
    // A profile may be read twice.
    let script = r#"
        eval "$("$URRUN" --print-env)"; eval "$("$URRUN" --print-env)"
        printenv LD_PRELOAD ASAN_OPTIONS; "$0" -c "$1""#;
    let output = run("sh")
        .args_of(["-c", script])
        .arg(oneapi("2026.2", "bin/python"))
        .arg(MAKE_A_QUEUE)
        .env("URRUN", dist("bin/urrun"))
        .env("ASAN_OPTIONS", awkward_options)
        .on(Driver::Intel)
        .env("UR_TRACE", "2")
        .succeeds();
    let library = dist("lib/libur_preload.so");
    let expected = format!(
        "{}\nverify_asan_link_order=0:{awkward_options}\n",
        library.display()
    );
    assert_eq!(output.stdout, expected);
    contains(&output.stderr, A_TRACED_QUEUE);

    let full = shell(r#""$0" --print-env >/dev/full"#).arg(dist("bin/urrun"));
    contains(&full.fails().stderr, "urrun: cannot print the settings");
}

fn the_command_s_own_status_and_arguments_pass_through() {
    let output = shell("echo \"$0\"; exit 7").arg("--oneapi x").output();
    assert_eq!(output.status.code(), Some(7));
    assert_eq!(output.stdout, "--oneapi x\n");

    // A shell gives this status for a command that it cannot find.
    let output = tool("urrun").args("-- no-such-program").output();
    assert_eq!(output.status.code(), Some(127));
}

fn a_program_without_sycl_is_left_alone() {
    let libraries = |cat: Run| -> Vec<String> {
        let output = cat.arg("/proc/self/maps").env("UR_TRACE", "-1").succeeds();
        assert_eq!(output.stderr, "");
        let paths = output.stdout.split_whitespace();
        let mut paths = Vec::from_iter(paths.filter(|word| word.contains(".so")).map(String::from));
        paths.sort();
        paths.dedup();
        paths
    };
    let mut added = libraries(tool("urrun").arg("cat"));
    let usual = libraries(run("cat"));
    added.retain(|path| !usual.contains(path));
    assert_eq!(added, [dist("lib/libur_preload.so").to_str().unwrap()]);
}

fn sanitized_and_profiled_programs_start() {
    const HOST: &str = "
        #include <ur_api.h>
        int main(void) { return urLoaderInit(0, 0); }";
    let folder = scratch();
    for (index, flag) in ["-fsanitize=address", "-fsanitize=leak", "-pg"]
        .iter()
        .enumerate()
    {
        let flags = format!("{flag} -L{} -lur_loader", dist("lib").display());
        let host = compile(folder.path().join(index.to_string()), &flags, HOST);
        // A script may replace the options that `urrun` has set.
        let output = shell(r#"ASAN_OPTIONS=halt_on_error=1 exec "$0""#)
            .arg(host)
            .current_dir(folder.path())
            .on(Driver::Host)
            .env("UR_TRACE", "2")
            .succeeds();
        contains(&output.stderr, "---> urLoaderInit(");
    }
}

fn a_device_sanitizer_is_handed_to_intel_s_runtime() {
    const NOTICE: &str = "a sanitizer that only Intel's runtime has";
    let sanitized = || tool("urrun").arg(program("sanitized")).on(Driver::Intel);
    let sound = sanitized().succeeds();
    contains(&sound.stdout, "the last element is 7");
    assert_eq!(sound.stderr.matches(NOTICE).count(), 1);
    let faulty = sanitized().arg("overflow").output();
    contains_all(&faulty.stderr, &["out-of-bounds-access", "overflow.cpp:12"]);

    let on_our_loader_alone = run(program("sanitized"))
        .on(Driver::Intel)
        .env("LD_PRELOAD", dist("lib/oneapi-2025.3/libur_loader.so.0"))
        .output();
    contains(&on_our_loader_alone.stderr, "start the program with `urrun");
}

fn an_older_release_says_so_and_runs_on_2025_3() {
    let folder = scratch();
    let host = compile_cpp(
        folder.path(),
        "system/fixtures/sycl_host.cpp",
        &oneapi("2025.1", "include"),
        &oneapi("2025.1", "lib/libsycl.so"),
    );
    let on_libraries_of = |release| {
        let output = tool("urrun")
            .arg(&host)
            .on(Driver::Intel)
            .env("LD_LIBRARY_PATH", oneapi(release, "lib"))
            .env("UR_TRACE", "2")
            .succeeds();
        assert_eq!(output.stdout, "copied\n");
        output.stderr
    };
    let warning = on_libraries_of("2025.1");
    assert_eq!(warning.lines().count(), 1, "{warning}");
    let parts = ["is from oneAPI 2025.1", "runs on the libsycl of 2025.3"];
    contains_all(&warning, &parts);

    let trace = on_libraries_of("2025.3");
    contains(&trace, A_TRACED_QUEUE);
    lacks(&trace, "WARNING");
}

fn a_newer_release_is_not_called_older() {
    let folder = scratch();
    let library = compile(
        folder.path().join("libsycl.so.10"),
        "-shared -fPIC",
        "int answer(void) { return 0; }",
    );
    let host = compile(
        folder.path().join("host"),
        library.to_str().unwrap(),
        "int answer(void); int main(void) { return answer(); }",
    );
    let warning = tool("urrun").arg(&host).succeeds().stderr;
    assert_eq!(warning.lines().count(), 1, "{warning}");
    let diagnosis = tool("urinfo")
        .arg("--doctor")
        .env("LD_LIBRARY_PATH", folder.path());
    for text in [warning, diagnosis.succeeds().stdout] {
        contains_all(&text, &["newer than oneAPI 2026.2", "install a newer"]);
        lacks(&text, "or older");
    }
    let named = tool("urrun").args("--oneapi 2026.2").arg(host).succeeds();
    assert_eq!(named.stderr, "");
}

fn a_c_host_is_served_with_the_release_that_is_named() {
    const HOST: &str = r#"
        #include <dlfcn.h>
        #include <stdlib.h>
        int main(void) {
          int (*init)(int, void *) = dlsym(dlopen("libur_loader.so.0", RTLD_NOW), "urLoaderInit");
          return init(0, 0) || system("cat /proc/$PPID/maps");
        }"#;
    let folder = scratch();
    let host = compile(folder.path().join("host"), "", HOST);
    let maps = |urrun: Run| urrun.arg(&host).on(Driver::Host).succeeds().stdout;
    contains(&maps(tool("urrun")), "dist/lib/libur_loader.so.0");
    for typed in ["2025.3", " '2025.3.2' "] {
        let urrun = tool("urrun").arg("--oneapi").arg(typed);
        contains(&maps(urrun), "dist/lib/oneapi-2025.3/libur_loader.so.0");
    }
    let refusal = tool("urrun").args("--oneapi 2026 true").fails();
    contains(&refusal.stderr, "2025.3, 2026.0, 2026.1, 2026.2");

    // It has no libsycl, and gets the CPU driver of the active environment.
    let urinfo = tool("urrun")
        .arg(dist("bin/urinfo"))
        .on(Driver::Intel)
        .env_remove("OCL_ICD_VENDORS")
        .env("VIRTUAL_ENV", oneapi("2026.1", ""));
    contains(&urinfo.succeeds().stdout, "Intel(R) OpenCL");
}

fn odd_paths_are_served_or_refused() {
    let folder = scratch();
    let mut tree = folder.path().join("plain");
    run("cp").arg("-a").arg(dist("")).arg(&tree).succeeds();
    let mut move_to = |name: &[u8]| {
        let moved = folder.path().join(OsStr::from_bytes(name));
        fs::rename(&tree, &moved).unwrap();
        tree = moved.clone();
        moved
    };
    for name in [&b"a,b"[..], b"a b", b"a;b", b"caf\xe9 100%r"] {
        let tree = move_to(name);
        for release in ["2026.1", "2026.2"] {
            run(tree.join("bin/urtrace"))
                .args("--file trace --")
                .arg(oneapi(release, "bin/python"))
                .args_of(["-c", MAKE_A_QUEUE])
                .current_dir(&tree)
                .on(Driver::Intel)
                .env("OPENCL_DYLIB_PATH", " ")
                .succeeds();
            let trace = fs::read_to_string(tree.join("trace")).unwrap();
            contains(&trace, A_TRACED_QUEUE);
        }
    }
    let refusal = run(move_to(b"a:b").join("bin/urrun")).arg("true").fails();
    contains(&refusal.stderr, "move the runtime to one with no colon");
}
