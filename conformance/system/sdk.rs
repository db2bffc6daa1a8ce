//! Adapters that are built against this tree's SDK from outside the workspace.
//!
//! The SDK is released, so the source of every release's reference adapter must still compile
//! against it, unchanged, and work.

use crate::outside::{CHost, Release, building, follow_the_manual};
use crate::support::*;
use regex::Regex;

tests!(
    each_release_s_adapter_source_compiles_and_runs,
    the_manual_makes_an_adapter_that_works
);

/// The suite's subjects that exercise an adapter's own objects and commands. The others are mostly
/// about the loader's checks, other drivers, or scale, and are slow on a build that is not
/// optimised.
const SUBJECTS: [&str; 11] = [
    "buffer::",
    "callback::",
    "command_buffer::",
    "device::",
    "errors::",
    "event::",
    "free::",
    "kernel::",
    "program::",
    "queue::",
    "usm::",
];

/// Cases about faults in release 1.0's adapter itself, which no SDK can mend.
const FAULTS_OF_1_0: [&str; 2] = [
    // It runs a host task on the queue's own thread, whose stack is small.
    "program_code_has_a_usual_stack",
    // It blocks a thread for each callback that waits for its event.
    "waiting_callbacks_take_no_threads",
];

/// Builds the reference adapter of the release in `tree` against this tree's SDK, and returns the
/// library. The adapter's own files stay as they are: only the workspace around them changes.
fn build_on_this_sdk(tree: &Path) -> PathBuf {
    let workspace = fs::read_to_string(tree.join("Cargo.toml")).unwrap();
    // With a profile of its own, the build could not share its dependencies.
    let (workspace, _profiles) = workspace.split_once("[profile.").unwrap();
    let members = Regex::new(r"members = \[[^\]]*\]").unwrap();
    let workspace = members.replace(workspace, r#"members = ["adapters/host"]"#);
    let this_sdk = format!("{:?}", repository("adapters/sdk"));
    let workspace = workspace.replace(r#""adapters/sdk""#, &this_sdk);
    fs::write(tree.join("Cargo.toml"), workspace).unwrap();
    fs::copy(repository("Cargo.lock"), tree.join("Cargo.lock")).unwrap();
    building("cargo", tree).arg("build").succeeds();
    tree.join("target/debug/libur_adapter_host.so")
}

fn each_release_s_adapter_source_compiles_and_runs() {
    for release in Release::all() {
        let folder = scratch();
        let tree = folder.path();
        // The release's own SDK is left out, so the build cannot use it by mistake.
        release.extract(&["Cargo.toml", "adapters/host", "examples"], tree);
        let adapter = build_on_this_sdk(tree);

        let output = CHost::compile(tree, &[dist("include")])
            .on_loader(&loader())
            .env("UR_ADAPTERS_FORCE_LOAD", &adapter)
            .succeeds();
        contains(&output.stdout, &format!("Host threads: {SUMS_ARE_RIGHT}"));

        // It may skip only what today's reference adapter skips.
        let mut suite = tool("ur-conformance")
            .args_of(SUBJECTS)
            .arg("--expect-skips")
            .arg(repository("conformance/suite/expected-skips/host.txt"));
        if release.name == "1.0" {
            for case in FAULTS_OF_1_0 {
                suite = suite.arg("--skip").arg(case);
            }
        }
        suite.env("UR_ADAPTERS_FORCE_LOAD", &adapter).succeeds();
    }
}

fn the_manual_makes_an_adapter_that_works() {
    let printed = follow_the_manual(&repository(""), 2, scratch().path());
    contains_all(
        &printed,
        &["My device", "ok      kernel::vectors_add", " 0 failed"],
    );
}
