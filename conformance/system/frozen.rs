//! Adapters that are built outside this workspace, and the C hosts and adapters of earlier releases.

use crate::support::*;

tests!(
    the_manual_makes_an_adapter_that_works,
    release_1_0_runs_on_this_loader_and_on_one_with_a_new_function
);

/// The builds share their dependencies, which the workspace's own build has fetched.
fn building(program: &str, folder: &Path) -> Run {
    let mut run = run(program)
        .env("CARGO_BUILD_BUILD_DIR", repository("target/outside"))
        .env("CARGO_NET_OFFLINE", "true")
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    run.0.current_dir(folder).env_remove("CARGO_TARGET_DIR");
    run
}

/// Runs the first shell blocks of a tree's `docs/adapters.md` in `folder`.
fn follow_the_manual(tree: &Path, blocks: usize, folder: &Path) -> String {
    let manual = fs::read_to_string(tree.join("docs/adapters.md")).unwrap();
    let script = String::from_iter(
        manual
            .split("```")
            .filter_map(|part| part.strip_prefix("sh"))
            .take(blocks),
    );
    let path = format!(
        "{}:{}",
        dist("bin").display(),
        std::env::var("PATH").unwrap()
    );
    building("bash", folder)
        .arg("-ec")
        .arg(script)
        .env("RUNTIME", tree)
        .env("PATH", path)
        .succeeds()
        .out
}

fn the_manual_makes_an_adapter_that_works() {
    let out = follow_the_manual(&repository(""), 2, scratch().path());
    ["My device", "ok      kernel::vectors_add", " 0 failed"]
        .iter()
        .for_each(|part| contains(&out, part));
}

/// Builds this tree's loader in `folder`, with `urQueueNew` added to the API table.
fn loader_with_a_new_function(folder: &Path) -> PathBuf {
    let sources = "Cargo.toml Cargo.lock ur-api trace loader adapters conformance xtask".split(' ');
    run("cp")
        .arg("-r")
        .args_of(sources.map(repository))
        .arg(folder)
        .succeeds();
    let table = folder.join("ur-api/table/api.txt");
    let longer = fs::read_to_string(&table).unwrap().replace(
        "enum ur_function_t\n",
        "enum ur_function_t\n  UR_FUNCTION_QUEUE_NEW: 999\n",
    ) + "function urQueueNew UR_FUNCTION_QUEUE_NEW\n  hQueue: ur_queue_handle_t\n";
    fs::write(table, longer).unwrap();
    run(xtask())
        .arg("generate")
        .env("CARGO_MANIFEST_DIR", folder.join("xtask"))
        .succeeds();
    building("cargo", folder)
        .args("build --package ur-loader --lib")
        .succeeds();
    let names =
        crate::abi::functions(&fs::read_to_string(folder.join("ur-api/include/ur_api.h")).unwrap());
    let aliases = names
        .iter()
        .map(|name| format!("EXTERN(ur_entry_{name}) {name} = ur_entry_{name};\n"));
    fs::write(folder.join("names.ld"), String::from_iter(aliases)).unwrap();
    building("cc", folder)
        .args("-shared -o libur_loader.so.0 names.ld target/debug/libur_loader.a -lm")
        .succeeds();
    folder.join("libur_loader.so.0")
}

fn release_1_0_runs_on_this_loader_and_on_one_with_a_new_function() {
    let folders = [(); 3].map(|()| scratch());
    let [old, new, outside] = folders.each_ref().map(TempDir::path);
    building("tar", old)
        .arg("-xzf")
        .arg(repository("conformance/frozen/1.0.tar.gz"))
        .succeeds();
    follow_the_manual(old, 1, outside);
    building("cc", old)
        .args("-I ur-api/include examples/vector_add.c -ldl -o host")
        .succeeds();
    building("cc", old)
        .args("-I adapters/host/include -shared -fPIC examples/add_on_host.c -o add.so")
        .succeeds();
    let (adapter, later) = (
        outside.join("ur-adapter-mine"),
        loader_with_a_new_function(new),
    );
    let with_adapter = |run: Run| run.env("UR_ADAPTERS_SEARCH_PATH", adapter.join("target/debug"));
    for loader in [&loader(), &later] {
        let out = with_adapter(run(old.join("host")))
            .arg(loader)
            .arg(old.join("add.so"))
            .succeeds()
            .out;
        contains(&out, &format!("My device: {SUMS_ARE_RIGHT}"));
    }
    let calls_it = || {
        let later = std::env::var("LATER").unwrap();
        ur_conformance::calls::open(later.as_ref()).unwrap();
        let (rig, library) = (
            Rig::new(Target::all()[0]),
            release::loaded_library(later).unwrap(),
        );
        // SAFETY: this is the signature that the table was given.
        let new =
            unsafe { library.get::<extern "C" fn(ur_queue_handle_t) -> ur_result_t>("urQueueNew") };
        assert_eq!(new.unwrap()(rig.queue), UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
    };
    with_adapter(child(calls_it)).env("LATER", later).succeeds();

    // Their sources also still compile against this tree.
    run("cc")
        .arg("-fsyntax-only")
        .arg("-I")
        .arg(dist("include"))
        .arg(old.join("examples/vector_add.c"))
        .succeeds();
    let manifest = fs::read_to_string(adapter.join("Cargo.toml")).unwrap();
    fs::write(
        adapter.join("Cargo.toml"),
        manifest.replace(old.to_str().unwrap(), repository(".").to_str().unwrap()),
    )
    .unwrap();
    fs::copy(repository("Cargo.lock"), adapter.join("Cargo.lock")).unwrap();
    building("cargo", &adapter).arg("build").succeeds();
}
