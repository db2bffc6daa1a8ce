//! `cargo xtask generate` and `cargo xtask import`.
//!
//! The generated files are checked in, so that a build needs no generator. All of them are made in
//! memory first, so a table with a mistake in it changes none.

use crate::root;
use crate::table::{
    self, Table, conditions, header, import, print, reference, rust, snapshot, verify,
};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

type Writer = fn(&Table, &mut String) -> std::fmt::Result;

/// The files that follow from the table alone.
const FILES: [(&str, Writer); 7] = [
    ("ur-api/include/ur_api.h", header::write),
    ("ur-api/include/ur_print.h", print::header),
    ("ur-api/src/generated/types.rs", rust::types),
    ("ur-api/src/generated/calls.rs", rust::calls),
    ("ur-api/src/generated/functions.rs", rust::functions),
    ("loader/src/print/generated.rs", print::list),
    ("loader/src/validation/generated.rs", conditions::write),
];

/// Writes each generated file that is out of date or, with `check`, fails at the first one.
pub fn generate(check: bool) -> Result<()> {
    for (name, text) in generated_files()? {
        if read(name).is_ok_and(|current| current == text) {
            continue;
        }
        ensure!(!check, "{name} is out of date: run `cargo xtask generate`");
        let path = root().join(name);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::write(path, text)?;
    }
    Ok(())
}

/// The text of each generated file, by its path.
fn generated_files() -> Result<BTreeMap<&'static str, String>> {
    let table = Table::read()?;
    verify::verify(&table)?;
    let mut files = BTreeMap::new();
    let published = read(snapshot::PATH)?;
    files.insert(snapshot::PATH, snapshot::extend(&published, &table)?);
    let support = read(reference::SUPPORT_PATH)?;
    files.insert("docs/reference.md", reference::page(&table, &support)?);
    for (name, write) in FILES {
        write(&table, files.entry(name).or_default())?;
    }
    files.extend(crate::mkl::generated_files()?);
    Ok(files)
}

fn read(name: &str) -> Result<String> {
    fs::read_to_string(root().join(name)).with_context(|| format!("cannot read {name}"))
}

/// Adds to the table what a release's headers have and the table lacks.
pub fn import(headers: &Path, release: &str) -> Result<()> {
    let mut table = Table::read()?;
    table.extend(import::read(headers, release)?);
    fs::write(root().join(table::PATH), table.to_string())?;
    let undescribed: Vec<_> = table
        .functions()
        .filter(|function| function.sentence.is_empty())
        .map(|function| function.name.as_str())
        .collect();
    if !undescribed.is_empty() {
        println!(
            "These functions have no sentence yet:\n  {}\n\
             In {}, put `  > What it does.` under the first line of each, in your own words and \
             not the header's.\nCheck its attributes, and add its conditions, as the head of that \
             file explains.",
            undescribed.join("\n  "),
            table::PATH
        );
    }
    println!("Next, run `cargo xtask generate`.");
    Ok(())
}
