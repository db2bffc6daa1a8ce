//! What the translator writes for each module of `conformance/programs/spvasm`.
//!
//! The conformance suite shows that these modules give the right results. The snapshots show a
//! reviewer what a change does to the text. To accept a change, run
//! `UPDATE_EXPECT=1 cargo test -p ur-spirv --test snapshots`, and read the difference.

use expect_test::expect_file;
use spirv::{MemoryAccess, Op};
use std::fs;
use std::path::{Path, PathBuf};
use ur_spirv::{Dialect, Module, Options, Program};

/// The library's functions come before this line, and are left out of a snapshot.
const END_OF_LIBRARY: &str = "// The program.\n";

/// Each `*` of this module's formats becomes hundreds of calls, which nobody would read.
const WITHOUT_SNAPSHOT: &str = "printf_of_choices";

fn in_package(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn in_programs(path: &str) -> PathBuf {
    in_package("../../conformance/programs/spvasm").join(path)
}

fn text_of(name: &str) -> String {
    fs::read_to_string(in_programs(&format!("{name}.spvasm"))).unwrap()
}

/// The modules that have kernels.
fn names() -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(in_programs("generated")).unwrap() {
        let file = entry.unwrap().path();
        names.push(file.file_stem().unwrap().to_str().unwrap().to_owned());
    }
    names.retain(|name| text_of(name).contains("OpEntryPoint") && name != WITHOUT_SNAPSHOT);
    assert!(!names.is_empty());
    names
}

/// Makes the last function, which is `put_u64`, a single volatile store. It is inlined for every
/// result, so its real body would fill most of a snapshot.
fn with_a_short_put(binary: &[u8]) -> Vec<u8> {
    const HEADER_WORDS: usize = 5;
    let (chunks, _) = binary.as_chunks();
    let mut words = Vec::from_iter(chunks.iter().copied().map(u32::from_le_bytes));
    let mut parameters = Vec::new();
    let mut body_start = 0;
    let mut at = HEADER_WORDS;
    while let Some(&first_word) = words.get(at) {
        let next = at + (first_word >> 16) as usize;
        match Op::from_u32(first_word & 0xffff) {
            Some(Op::Function) => parameters.clear(),
            Some(Op::FunctionParameter) => parameters.push(words[at + 2]),
            Some(Op::Label) => body_start = next,
            _ => {}
        }
        at = next;
    }
    let [out, value] = parameters[..] else {
        panic!("the last function is not put_u64");
    };
    words.truncate(body_start);
    let access = (MemoryAccess::VOLATILE | MemoryAccess::ALIGNED).bits();
    words.extend([5 << 16 | Op::Store as u32, out, value, access, 8]);
    words.extend([Op::Return, Op::FunctionEnd].map(|op| 1 << 16 | op as u32));
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The module with this name, and those that it links with.
fn modules(name: &str) -> Vec<Module> {
    let text = text_of(name);
    let mut binary = fs::read(in_programs(&format!("generated/{name}.spv"))).unwrap();
    if text.contains("%put_u64") {
        binary = with_a_short_put(&binary);
    }
    let mut all = vec![Module::new(&binary).unwrap()];
    for line in text.lines() {
        if let Some(library) = line.strip_prefix("; links with ") {
            all.extend(modules(library));
        }
    }
    all
}

/// The program's own text, and a comment for each kernel that is refused.
fn translated(name: &str, dialect: Dialect) -> ur_spirv::Result<String> {
    let translation = Program::link(&modules(name), Options::new(dialect))?.translate_all()?;
    let (_, program) = translation.source.split_once(END_OF_LIBRARY).unwrap();
    let mut text = program.to_owned();
    for refusal in &translation.refusals {
        text += &format!("// {}\n", refusal.error);
    }
    Ok(text)
}

fn matches_its_snapshot(name: &str, dialect: Dialect, extension: &str) {
    let text = translated(name, dialect).unwrap_or_else(|error| format!("// {error}\n"));
    expect_file![in_package(&format!("tests/snapshots/{name}.{extension}"))].assert_eq(&text);
}

#[test]
fn cuda() {
    for name in names() {
        matches_its_snapshot(&name, Dialect::Cuda, "cu");
    }
}

#[test]
fn opencl() {
    let dialect = Dialect::OpenCl {
        has_generic_space: true,
        has_sub_groups: true,
        most_sub_groups: 64,
    };
    for name in names() {
        matches_its_snapshot(&name, dialect, "cl");
    }
}

/// Only the modules that use what OpenCL C 1.2 lacks have a snapshot of their own for it.
#[test]
fn opencl_1_2() {
    let dialect = Dialect::OpenCl {
        has_generic_space: false,
        has_sub_groups: false,
        most_sub_groups: 64,
    };
    for name in ["generic_pointers", "work_groups"] {
        matches_its_snapshot(name, dialect, "1.2.cl");
    }
}
