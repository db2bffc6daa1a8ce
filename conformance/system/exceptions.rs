//! C++ exceptions that the program's callbacks throw.

use crate::support::*;

tests!(through_the_c_abi, from_host_tasks_of_sycl_2026);

fn compile_cpp(folder: &Path, name: &str, headers: &Path, libraries: &[PathBuf]) -> PathBuf {
    let (source, program) = (
        repository("conformance/system/fixtures").join(name),
        folder.join("program"),
    );
    let search = libraries
        .iter()
        .map(|library| format!("-Wl,-rpath,{}", library.parent().unwrap().display()));
    let compiler = run("c++")
        .args("-std=c++17 -w -pthread -I")
        .arg(headers)
        .arg(source);
    compiler
        .args_of(libraries)
        .args_of(search)
        .arg("-o")
        .arg(&program)
        .succeeds();
    program
}

fn through_the_c_abi() {
    let folder = scratch();
    let program = compile_cpp(
        folder.path(),
        "throwing_callbacks.cpp",
        &dist("include"),
        &[loader()],
    );
    for (name, value) in [
        ("UR_TRACE", "0"),
        ("UR_TRACE", "2"),
        ("UR_ENABLE_LAYERS", "UR_LAYER_FULL_VALIDATION"),
    ] {
        let output = run(&program).on(Driver::Intel).env(name, value).succeeds();
        assert_eq!(
            output.out,
            "caught from a native command\nthe queue still works\n"
        );
        for what in ["a context's deleter", "a host task", "an event's callback"] {
            contains(&output.err, &format!("{what} threw an exception"));
        }
    }
}

/// These releases have no compiler here, and a program without kernels needs none.
fn from_host_tasks_of_sycl_2026() {
    for release in ["2026.1", "2026.2"] {
        let (folder, libsycl) = (scratch(), oneapi(release, "lib/libsycl.so"));
        let program = compile_cpp(
            folder.path(),
            "throwing_host_task.cpp",
            &oneapi(release, "include"),
            &[libsycl],
        );
        let output = tool("urrun")
            .arg("--")
            .arg(program)
            .on(Driver::Intel)
            .env("UR_TRACE", "2")
            .succeeds();
        contains(&output.err, "---> urEnqueueNativeCommandExp(");
        assert_eq!(
            output.out,
            "the handler got: first\nthe handler got: second\na native command still runs\n"
        );
    }
}
