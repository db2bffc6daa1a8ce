//! The binaries of earlier releases keep working, on this loader and on later ones.
//!
//! Each release's C host and reference adapter are built from the released commit alone, with that
//! release's header and SDK. A later loader is this tree's with one more function in the API table.

use crate::outside::{CHost, Release, building, follow_the_manual};
use crate::support::*;

tests!(each_release_runs_on_this_loader_and_on_one_with_a_new_function);

/// Tells the child where the later loader is.
const LATER_LOADER: &str = "LATER_LOADER";

/// Copies this tree into `folder`, and adds `urQueueNew` to the copy's API table.
fn copy_the_tree_with_a_new_function(folder: &Path) {
    let mut copy = run("cp").arg("-r");
    for entry in repository("").read_dir().unwrap() {
        let entry = entry.unwrap();
        if entry.file_name() != "target" && entry.file_name() != ".git" {
            copy = copy.arg(entry.path());
        }
    }
    copy.arg(folder).succeeds();

    let table_file = folder.join("ur-api/table/api.txt");
    let mut table = fs::read_to_string(&table_file).unwrap().replace(
        "enum ur_function_t\n",
        "enum ur_function_t\n  UR_FUNCTION_QUEUE_NEW: 999\n",
    );
    table += "function urQueueNew UR_FUNCTION_QUEUE_NEW\n  > Does nothing.\n  hQueue: ur_queue_handle_t\n";
    fs::write(table_file, table).unwrap();
    run(xtask())
        .arg("generate")
        .env("CARGO_MANIFEST_DIR", folder.join("xtask"))
        .succeeds();
}

/// Builds the loader of the tree in `folder`, and gives each function its public name.
fn build_the_loader(folder: &Path) -> PathBuf {
    // The SDK turns on features of `smallvec`, on which `abi_stable` depends. With the same
    // features here, that slow crate is compiled once for the loader and the SDK.
    let manifest_file = folder.join("loader/Cargo.toml");
    let mut manifest = fs::read_to_string(&manifest_file).unwrap();
    manifest += "[target.'cfg(unix)'.dependencies]\nsmallvec.workspace = true\n";
    fs::write(manifest_file, manifest).unwrap();
    building("cargo", folder)
        .args("build --package ur-loader --lib")
        .succeeds();
    let header = fs::read_to_string(folder.join("ur-api/include/ur_api.h")).unwrap();
    let mut linker_script = String::new();
    for name in crate::abi::functions(&header) {
        linker_script += &format!("EXTERN(ur_entry_{name}) {name} = ur_entry_{name};\n");
    }
    fs::write(folder.join("names.ld"), linker_script).unwrap();
    building("cc", folder)
        .args("-shared -o libur_loader.so.0 names.ld target/debug/libur_loader.a -lm")
        .succeeds();
    folder.join("libur_loader.so.0")
}

/// In a child: the adapter has never heard of the later loader's function.
fn the_new_function_is_unsupported() {
    type QueueNew = extern "C" fn(ur_queue_handle_t) -> ur_result_t;
    let later_loader = std::env::var(LATER_LOADER).unwrap();
    ur_conformance::calls::open(later_loader.as_ref()).unwrap();
    let rig = Rig::new(Target::all()[0]);
    let library = release::loaded_library(later_loader).unwrap();
    // SAFETY: `copy_the_tree_with_a_new_function` gives the function this signature.
    let queue_new = unsafe { library.get::<QueueNew>("urQueueNew") }.unwrap();
    assert_eq!(queue_new(rig.queue), UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
}

/// This is one test, so that the later loader is built once.
fn each_release_runs_on_this_loader_and_on_one_with_a_new_function() {
    let later_tree = scratch();
    let later_loader = std::cell::LazyCell::new(|| {
        copy_the_tree_with_a_new_function(later_tree.path());
        build_the_loader(later_tree.path())
    });
    for release in Release::all() {
        let released_tree = scratch();
        let tree = released_tree.path();
        release.extract(&[], tree);
        let headers = [
            tree.join("ur-api/include"),
            tree.join("adapters/host/include"),
        ];
        let host = CHost::compile(tree, &headers);
        let author_folder = scratch();
        follow_the_manual(tree, 1, author_folder.path());
        let adapter_folder = author_folder.path().join("ur-adapter-mine/target/debug");

        for loader in [&loader(), &*later_loader] {
            let output = host
                .on_loader(loader)
                .env("UR_ADAPTERS_SEARCH_PATH", &adapter_folder)
                .succeeds();
            contains(&output.stdout, &format!("My device: {SUMS_ARE_RIGHT}"));
        }
        child(the_new_function_is_unsupported)
            .env("UR_ADAPTERS_SEARCH_PATH", &adapter_folder)
            .env(LATER_LOADER, &*later_loader)
            .succeeds();
    }
}
