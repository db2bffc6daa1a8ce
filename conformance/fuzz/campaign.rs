//! A campaign: a folder of modules that are ready to run, on a machine with no compiler.
//!
//! A module is `NAME.spv`, with `NAME.json` that lists its kernels and their expected results. Each
//! kernel's source lies beside them.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Mode {
    /// C++ with integers, bit-fields, structs, vectors and control flow, against the host
    Values,
    /// SPIR-V with sub-group operations in divergent code, against a model
    Divergence,
}

impl Mode {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Values => "values",
            Self::Divergence => "divergence",
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub mode: Mode,
    pub seed: u64,
    /// Its name in the module.
    pub name: String,
    /// A file in the campaign's folder.
    pub source: String,
    pub group_size: usize,
    /// The size that it requires.
    pub sub_group_size: Option<u32>,
    /// The result of each work-item.
    pub expected: Vec<u32>,
}

pub struct Campaign {
    folder: PathBuf,
}

impl Campaign {
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub fn spirv_path(&self, module: &str) -> PathBuf {
        self.path(&format!("{module}.spv"))
    }

    fn list_path(&self, module: &str) -> PathBuf {
        self.path(&format!("{module}.json"))
    }

    /// Records the kernels of a module whose SPIR-V has been written. What was found about an
    /// earlier module of this name no longer holds, since its sources may have been edited.
    pub fn add(&self, module: &str, kernels: &[Kernel]) -> Result<()> {
        for kernel in kernels {
            let mark = self.miscompiled_mark(module, kernel);
            if mark.exists() {
                fs::remove_file(mark)?;
            }
        }
        let list = serde_json::to_vec(kernels)?;
        Ok(fs::write(self.list_path(module), list)?)
    }

    pub fn modules(&self) -> Result<Vec<String>> {
        let entries = fs::read_dir(&self.folder)
            .with_context(|| format!("{} cannot be read", self.folder.display()))?;
        let mut modules = Vec::new();
        for entry in entries {
            let file = entry?.file_name();
            modules.extend(
                file.to_string_lossy()
                    .strip_suffix(".json")
                    .map(String::from),
            );
        }
        modules.sort();
        Ok(modules)
    }

    pub fn kernels(&self, module: &str) -> Result<Vec<Kernel>> {
        let file = self.list_path(module);
        serde_json::from_slice(&fs::read(&file)?)
            .with_context(|| format!("{} is not a list of kernels", file.display()))
    }

    /// A file with this name marks a kernel that icpx has compiled wrongly into this module. Runs
    /// leave it out, also on machines that have no driver with which to find that out.
    pub fn miscompiled_mark(&self, module: &str, kernel: &Kernel) -> PathBuf {
        self.path(&format!("{module}.{}.miscompiled", kernel.seed))
    }
}
