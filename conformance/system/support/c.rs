//! Compiles the C programs and libraries that tests need, with the system's `cc`.
//!
//! Each goes into a scratch folder of the test's, so tests that run at once share no file.

use super::paths::{dist, repository};
use super::run::{Run, run};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// What [`vector_add`] prints for each device on which it works.
pub const SUMS_ARE_RIGHT: &str = "all 4096 sums are right";

/// Compiles C text into `output`, and returns that path. Our headers are on the include path.
pub fn compile(output: PathBuf, flags: &str, source: &str) -> PathBuf {
    let source_file = output.with_extension("c");
    fs::write(&source_file, source).unwrap();
    run("cc")
        .arg("-I")
        .arg(dist("include"))
        .arg(source_file)
        .args(flags)
        .arg("-o")
        .arg(&output)
        .succeeds();
    output
}

/// `examples/vector_add.c`, compiled in `folder` with the header in `headers`, to run on `loader`.
pub fn vector_add(folder: &Path, headers: &Path, loader: &Path) -> Run {
    let program = folder.join("vector_add");
    run("cc")
        .arg("-I")
        .arg(headers)
        .arg(repository("examples/vector_add.c"))
        .args("-ldl -o")
        .arg(&program)
        .succeeds();
    let kernels = compile(
        folder.join("add_on_host.so"),
        "-shared -fPIC",
        include_str!("../../../examples/add_on_host.c"),
    );
    run(program).arg(loader).arg(kernels)
}

/// Puts a library, compiled in `folder` from `source`, between `program` and the ICD loader.
///
/// The adapter opens the library in the ICD loader's place. The library depends on the ICD loader,
/// so the adapter finds there each function that `source` does not define.
pub fn with_opencl_shim(program: Run, folder: &Path, source: &str) -> Run {
    let flags = format!(
        "-shared -fPIC -Wl,--no-as-needed -L{} -l:libOpenCL.so.1",
        repository("target/tools/icd-loader").display()
    );
    let shim = compile(folder.join("shim.so"), &flags, source);
    program.env("OPENCL_DYLIB_PATH", shim)
}

/// The symbols that a library defines, each with its version if it has one.
pub fn exports(library: &Path) -> BTreeSet<String> {
    let listing = run("nm")
        .args("--dynamic --defined-only")
        .arg(library)
        .succeeds();
    // The names of the versions themselves are listed as absolute symbols, of kind A.
    listing
        .stdout
        .lines()
        .filter(|line| !line.contains(" A "))
        .filter_map(|line| line.rsplit(' ').next())
        .map(String::from)
        .collect()
}

/// The C files in a folder of `fixtures`.
pub fn fixture_sources(name: &str) -> Vec<PathBuf> {
    let folder = repository("conformance/system/fixtures").join(name);
    let files = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .filter(|file| file.extension() == Some("c".as_ref()))
        .collect()
}
