//! How `urrun` tells the release, and what it sets.

use crate::support::*;
use std::os::unix::fs::PermissionsExt;

tests!(
    the_release_is_found_for_each_kind_of_command,
    the_release_can_be_given_as_people_type_it,
    printed_settings_are_shell_text,
    the_command_s_own_status_and_arguments_pass_through,
    a_missing_libsycl_is_named
);

fn settings() -> Run {
    tool("urrun").arg("--print-env")
}

fn the_release_is_found_for_each_kind_of_command() {
    let folder = scratch();
    let script = folder.path().join("script");
    fs::write(&script, "#!/usr/bin/env python\n").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let path =
        std::env::join_paths([oneapi("2026.2", "bin"), "/usr/bin".into(), "/bin".into()]).unwrap();
    for (urrun, release) in [
        (
            settings().arg(oneapi("2026.1", "bin/python")),
            "# oneAPI 2026.1",
        ),
        (
            settings().arg(oneapi("2026.2", "bin/pytest")),
            "# oneAPI 2026.2",
        ),
        (
            settings()
                .args("-- env A=1")
                .arg(oneapi("2026.1", "bin/python")),
            "# oneAPI 2026.1",
        ),
        (settings().arg(&script).env("PATH", path), "# oneAPI 2026.2"),
        (
            settings()
                .args("-- sh -c true")
                .env("VIRTUAL_ENV", oneapi("2026.2", "")),
            "# oneAPI 2026.2",
        ),
        (settings().args("-- true"), "# no libsycl found"),
    ] {
        contains(&urrun.succeeds().out, release);
    }
}

fn the_release_can_be_given_as_people_type_it() {
    for typed in ["2025.3", " '2025.3.2' "] {
        contains(
            &settings().arg("--oneapi").arg(typed).succeeds().out,
            "lib/oneapi-2025.3/libur_loader.so.0",
        );
    }
    contains(
        &settings().args("--oneapi 2026").fails().err,
        "2025.3, 2026.0, 2026.1, 2026.2",
    );
}

fn printed_settings_are_shell_text() {
    let hostile = "/a b/$(echo run)/'\"`x`";
    let script =
        settings().env("LD_LIBRARY_PATH", hostile).succeeds().out + "printenv LD_LIBRARY_PATH";
    assert_eq!(
        run("sh").arg("-c").arg(script).succeeds().out,
        format!("{}:{hostile}\n", dist("lib").display())
    );
}

fn the_command_s_own_status_and_arguments_pass_through() {
    let output = tool("urrun")
        .args("-- sh -c")
        .arg("echo \"$0\"; exit 7")
        .arg("--oneapi x")
        .output();
    assert_eq!(
        (output.status.code(), output.out.as_str()),
        (Some(7), "--oneapi x\n")
    );
    assert_eq!(
        tool("urrun")
            .args("-- no-such-program")
            .output()
            .status
            .code(),
        Some(127)
    );
}

fn a_missing_libsycl_is_named() {
    let folder = scratch();
    let library = compile(
        folder.path().join("stub.so"),
        "-shared -Wl,-soname,libsycl.so.8",
        "int answer;",
    );
    let program = compile(
        folder.path().join("app"),
        library.to_str().unwrap(),
        "extern int answer; int main(void) { return answer; }",
    );
    contains(
        &tool("urrun").arg(program).fails().err,
        "needs libsycl.so.8",
    );
}
