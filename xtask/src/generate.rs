//! Keeps the generated files in step with the API table.

use crate::root;
use crate::table::{self, Table, header, import, print, rust, snapshot};
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;

type Writer = fn(&Table, &mut String) -> std::fmt::Result;

const FILES: [(&str, Writer); 5] = [
    ("ur-api/include/ur_print.h", print::header),
    ("loader/src/print/generated.rs", print::list),
    ("ur-api/include/ur_api.h", header::write),
    ("ur-api/src/generated/types.rs", rust::types),
    ("ur-api/src/generated/functions.rs", rust::functions),
];

pub fn generate(check: bool) -> Result<()> {
    let table = Table::read()?;
    let published = fs::read_to_string(root().join(snapshot::PATH))?;
    let mut files = vec![(snapshot::PATH, snapshot::extend(&published, &table)?)];
    for (path, write) in FILES {
        let mut text = String::new();
        write(&table, &mut text)?;
        files.push((path, text));
    }
    for (path, text) in files {
        if fs::read_to_string(root().join(path)).ok().as_ref() != Some(&text) {
            ensure!(!check, "{path} is out of date: run `cargo xtask generate`");
            fs::write(root().join(path), text)?;
        }
    }
    Ok(())
}

/// Adds to the table what a release's headers have and the table lacks.
pub fn import(headers: &Path, release: &str) -> Result<()> {
    let mut table = Table::read()?;
    table.extend(import::read(headers, release)?);
    Ok(fs::write(root().join(table::PATH), table.to_string())?)
}
