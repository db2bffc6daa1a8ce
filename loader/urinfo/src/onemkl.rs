//! Which of the oneMKL routines that a file imports do not run on NVIDIA GPUs.
//!
//! The installed library that takes those routines over is asked, so the answer is that of a run.

use anyhow::{Context, Result};
use libloading::os::unix::Library;
use serde::Serialize;
use std::collections::BTreeSet;
use std::io::{self, Write};
use ur_api::client::Client;
use ur_api::routine::{Issuer, MKL_LIBRARY};

/// What the mangled name of anything in the namespace `oneapi::mkl` contains.
pub const NAMESPACE: &str = "6oneapi3mkl";

#[derive(Serialize)]
pub struct Routines {
    lacking: BTreeSet<String>,
}

impl Routines {
    /// Returns `None` for a file that imports nothing of oneMKL's.
    pub fn among(imports: &[String]) -> Result<Option<Self>> {
        if imports.is_empty() {
            return Ok(None);
        }
        let file = Client::installed_libraries()?.join(MKL_LIBRARY);
        // SAFETY: the library is our own, does nothing when it is loaded, and is never closed.
        let issuer = unsafe {
            let library = Library::new(&file);
            library
                .ok()
                .and_then(|library| Issuer::in_scope(library.into_raw()))
        };
        let issuer = issuer.with_context(|| {
            format!(
                "{} does not load; install the runtime again",
                file.display()
            )
        })?;
        let refusal = |symbol: &String| (issuer.refusal)(symbol.as_str().into()).into_option();
        let lacking = imports
            .iter()
            .filter_map(refusal)
            .map(String::from)
            .collect();
        Ok(Some(Self { lacking }))
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        if self.lacking.is_empty() {
            return writeln!(out, "\nIts oneMKL routines all run on NVIDIA GPUs.");
        }
        writeln!(
            out,
            "\nOn NVIDIA GPUs, these oneMKL routines throw `unimplemented`:"
        )?;
        for routine in &self.lacking {
            writeln!(out, "  {routine}")?;
        }
        Ok(())
    }
}
