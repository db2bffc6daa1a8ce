//! What a SYCL or Python user is told of failures: nothing of libsycl's probes, and our sentence,
//! once, for a refusal that ends the program.

use crate::formats::parse_json_lines;
use crate::support::*;
use crate::sycl::program;

tests!(
    a_healthy_run_shows_no_failure,
    a_refusal_that_ends_a_program_is_explained_once,
    a_program_with_no_image_for_the_device_is_told_so
);

fn a_healthy_run_shows_no_failure() {
    let mut commands = vec![vec![program("vector_add")]];
    for release in ["2026.1", "2026.2"] {
        let script = "import dpctl; dpctl.SyclQueue().sycl_device.print_device_info()";
        commands.push(vec![
            oneapi(release, "bin/python"),
            "-c".into(),
            script.into(),
        ]);
    }
    for command in commands {
        let trace = |flags| {
            let urtrace = tool("urtrace").args(flags).arg("--").args_of(&command);
            urtrace.on(Driver::Intel).succeeds().stderr
        };
        assert_eq!(trace("--filter failures"), "");
        assert_eq!(trace("--last 10"), "");

        lacks(&trace("--format chrome"), "UR_RESULT_ERROR");
        contains(&trace("--debug"), "; // probe: ");
        let probes = trace("--filter failures,probes");
        contains(&probes, "---> urDeviceGetInfo(");
        assert!(probes.lines().all(|line| line.contains("; // probe: \"")));
        let records = parse_json_lines(&trace("--filter failures,probes --format json"));
        assert_eq!(records.len(), probes.lines().count());
        assert!(records.iter().all(|record| record["probe"] == true));

        // There is one table, also where each adapter traces itself.
        let summary = trace("--format summary --filter probes");
        assert_eq!(summary.matches(" errors ").count(), 1, "{summary}");
        for row in summary.lines().filter(|line| line.contains("  ur")) {
            assert_eq!(row.split_whitespace().nth(1), Some("0"), "{row}");
        }
    }
}

fn a_refusal_that_ends_a_program_is_explained_once() {
    const SENTENCE: &str = "urUsmP2PEnablePeerAccessExp failed with";
    // The program is a library, so that Python can call it too.
    let folder = scratch();
    let library = folder.path().join("host.so");
    let host = folder.path().join("host");
    run("c++")
        .args("-std=c++17 -w -shared -fPIC -I")
        .arg(oneapi("2026.1", "include"))
        .arg(repository("conformance/system/fixtures/sycl_host.cpp"))
        .arg(oneapi("2026.1", "lib/libsycl.so"))
        .arg("-o")
        .arg(&library)
        .succeeds();
    let link = run("c++").arg(&library).arg("-Wl,--allow-shlib-undefined");
    link.arg("-o").arg(&host).succeeds();

    for release in ["2026.1", "2026.2"] {
        let urrun = |program: &Path| {
            tool("urrun")
                .arg(program)
                .on(Driver::Intel)
                .env("LD_LIBRARY_PATH", oneapi(release, "lib"))
        };
        let uncaught = urrun(&host).arg("uncaught").output();
        contains(&uncaught.stderr, "terminate called");
        let failed = urrun(&host).arg("failed").output();
        assert_eq!(failed.status.code(), Some(3));
        // Python may show the exception in a notebook, and go on.
        let script =
            "import ctypes, sys; f = ctypes.CDLL(sys.argv[1]).is_refused; assert f() and f()";
        let python = urrun(&oneapi(release, "bin/python")).args_of(["-c", script]);
        let in_python = python.arg(&library).succeeds();
        for Output { stderr, .. } in [uncaught, failed, in_python] {
            assert_eq!(stderr.matches(SENTENCE).count(), 1, "{release}: {stderr}");
        }
        assert_eq!(urrun(&host).arg("handled").succeeds().stderr, "");
    }
}

fn a_program_with_no_image_for_the_device_is_told_so() {
    let for_nvidia = need(
        repository("target/sycl/nvptx64/vector_add"),
        "run `cargo xtask test --sycl`",
    );
    let output = tool("urrun").arg(for_nvidia).on(Driver::Intel).output();
    let advice = "build it with one of those in -fsycl-targets";
    assert_eq!(
        output.stderr.matches(advice).count(),
        1,
        "{}",
        output.stderr
    );
}
