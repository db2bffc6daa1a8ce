//! C++ exceptions that the program's callbacks throw.
//!
//! An exception that unwinds into Rust would abort the host. So each must reach the program's own
//! handler, or be logged and dropped, and the queue must work afterwards.

use crate::support::*;

tests!(through_the_c_abi, from_host_tasks_of_sycl_2026);

/// Compiles a file of `conformance` into `folder`, and links it to `library`.
pub fn compile_cpp(folder: &Path, source: &str, headers: &Path, library: &Path) -> PathBuf {
    let program = folder.join("program");
    let library_folder = library.parent().unwrap();
    run("c++")
        .args("-std=c++17 -w -pthread -I")
        .arg(headers)
        .arg(repository("conformance").join(source))
        .arg(library)
        .arg(format!("-Wl,-rpath,{}", library_folder.display()))
        .arg("-o")
        .arg(&program)
        .succeeds();
    program
}

fn through_the_c_abi() {
    let folder = scratch();
    let program = compile_cpp(
        folder.path(),
        "system/fixtures/throwing_callbacks.cpp",
        &dist("include"),
        &loader(),
    );
    // Tracing and validation each put more frames between the callback and its caller.
    for (name, value) in [
        ("UR_TRACE", "0"),
        ("UR_TRACE", "2"),
        ("UR_ENABLE_LAYERS", "UR_LAYER_FULL_VALIDATION"),
    ] {
        let output = run(&program).on(Driver::Intel).env(name, value).succeeds();
        assert_eq!(
            output.stdout,
            "caught from a native command\nthe queue still works\n"
        );
        for thrower in ["a context's deleter", "a host task", "an event's callback"] {
            contains(&output.stderr, &format!("{thrower} threw an exception"));
        }
    }
}

/// The tests install no compiler of these releases, and a program without kernels needs none.
fn from_host_tasks_of_sycl_2026() {
    for release in ["2026.1", "2026.2"] {
        let folder = scratch();
        let program = compile_cpp(
            folder.path(),
            "system/fixtures/throwing_host_task.cpp",
            &oneapi(release, "include"),
            &oneapi(release, "lib/libsycl.so"),
        );
        let output = tool("urrun")
            .arg("--")
            .arg(program)
            .on(Driver::Intel)
            .env("UR_TRACE", "2")
            .succeeds();
        contains(&output.stderr, "---> urEnqueueNativeCommandExp(");
        assert_eq!(
            output.stdout,
            "the handler got: first\nthe handler got: second\na native command still runs\n"
        );
    }
}
