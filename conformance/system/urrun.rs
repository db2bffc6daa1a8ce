//! How `urrun` tells a command's oneAPI release, and what it sets for it.
//!
//! `--print-env` prints the release and the settings without running the command, so these tests
//! need no driver. `sycl.rs` and `dpctl.rs` run real programs through `urrun`.

use crate::support::*;
use std::os::unix::fs::PermissionsExt;

tests!(
    the_release_is_found_for_each_kind_of_command,
    the_release_can_be_given_as_people_type_it,
    printed_settings_are_shell_text,
    the_command_s_own_status_and_arguments_pass_through,
    a_missing_libsycl_is_named
);

fn print_env() -> Run {
    tool("urrun").arg("--print-env")
}

#[track_caller]
fn prints(urrun: Run, part: &str) {
    contains(&urrun.succeeds().stdout, part);
}

fn the_release_is_found_for_each_kind_of_command() {
    // An environment's Python, directly and behind `env`.
    let python = oneapi("2026.1", "bin/python");
    prints(print_env().arg(&python), "# oneAPI 2026.1");
    let behind_env = print_env().args("-- env A=1").arg(&python);
    prints(behind_env, "# oneAPI 2026.1");

    // A script that names its interpreter, and one that leaves that to PATH.
    let pytest = oneapi("2026.2", "bin/pytest");
    prints(print_env().arg(pytest), "# oneAPI 2026.2");
    let folder = scratch();
    let script = folder.path().join("script");
    fs::write(&script, "#!/usr/bin/env python\n").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", oneapi("2026.2", "bin").display());
    prints(print_env().arg(script).env("PATH", path), "# oneAPI 2026.2");

    // A command that tells nothing, with an active environment and without one.
    let activated = print_env().env("VIRTUAL_ENV", oneapi("2026.2", ""));
    prints(activated.args("-- sh -c true"), "# oneAPI 2026.2");
    prints(print_env().args("-- true"), "# no libsycl found");
}

fn the_release_can_be_given_as_people_type_it() {
    for typed in ["2025.3", " '2025.3.2' "] {
        let urrun = print_env().arg("--oneapi").arg(typed);
        prints(urrun, "lib/oneapi-2025.3/libur_loader.so.0");
    }
    let refusal = print_env().args("--oneapi 2026").fails();
    contains(&refusal.stderr, "2025.3, 2026.0, 2026.1, 2026.2");
}

fn printed_settings_are_shell_text() {
    let awkward_folder = "/a b/$(echo run)/'\"`x`";
    let settings = print_env()
        .env("LD_LIBRARY_PATH", awkward_folder)
        .succeeds();
    let script = settings.stdout + "printenv LD_LIBRARY_PATH";
    let output = run("sh").arg("-c").arg(script).succeeds();
    let expected = format!("{}:{awkward_folder}\n", dist("lib").display());
    assert_eq!(output.stdout, expected);
}

fn the_command_s_own_status_and_arguments_pass_through() {
    let output = tool("urrun")
        .args("-- sh -c")
        .arg("echo \"$0\"; exit 7")
        .arg("--oneapi x")
        .output();
    assert_eq!(output.status.code(), Some(7));
    assert_eq!(output.stdout, "--oneapi x\n");

    // A shell gives this status for a command that it cannot find.
    let output = tool("urrun").args("-- no-such-program").output();
    assert_eq!(output.status.code(), Some(127));
}

fn a_missing_libsycl_is_named() {
    // The program then needs a library of that name, and no file has it.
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
    let output = tool("urrun").arg(program).fails();
    contains(&output.stderr, "needs libsycl.so.8");
}
