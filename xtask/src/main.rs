//! `cargo xtask`: builds, generates, tests and packs the project.
//!
//! Each task is one module. All run their commands through one shell, whose folder is the checkout,
//! so a relative path means the same everywhere.

mod demo;
mod dist;
mod frozen;
mod fuzz;
mod generate;
mod gpu_pack;
mod kernels;
mod mkl;
#[allow(dead_code, reason = "the loader and the tools read the rest")]
#[path = "../../ur-api/src/release/oneapi.rs"]
mod oneapi;
mod onemkl;
mod package;
mod preload;
mod support;
mod sycl;
mod table;
mod test;
mod tools;

use anyhow::Result;
use clap::Parser;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build everything, then run a traced vector add from C on every device
    Demo,
    /// Run all tests, after installing the drivers and clients that they need under target/tools
    Test(test::Options),
    /// Run the conformance suite on every device; other arguments go to ur-conformance
    #[command(disable_help_flag = true)]
    Conformance {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Measure this runtime, Intel's and the bare driver; other arguments go to ur-bench
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Compare random kernels, translated from SPIR-V, with their expected results on every device;
    /// other arguments go to `ur-fuzz check`
    #[command(disable_help_flag = true)]
    Fuzz {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Build the installable tree, target/dist, and a tarball and a wheel of it in target/packages
    Dist,
    /// Build, and copy the libraries, headers and tools into a folder
    Install {
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
        /// Take target/dist as it is, as after `cargo xtask dist` by another user
        #[arg(long)]
        no_build: bool,
    },
    /// Pack all checks for a machine with an NVIDIA GPU and no Rust into target/gpu-pack
    GpuPack {
        /// The GPU's architecture, for the build that the speed benchmark compares with
        #[arg(long, default_value = "sm_90", value_parser = gpu_pack::architecture)]
        arch: String,
    },
    /// Write the header and the Rust lists from the API table, and oneMKL's entry points from
    /// theirs
    Generate {
        /// Fail instead if one is out of date
        #[arg(long)]
        check: bool,
    },
    /// Compile and assemble the conformance kernels again (installs the SYCL compiler and spirv-as)
    Kernels(kernels::Options),
    /// Write docs/support.md from results of `ur-conformance --json`
    Support {
        #[arg(required = true)]
        results: Vec<PathBuf>,
    },
    /// Record HEAD as a release in conformance/frozen, so that later tests run its C host and
    /// adapter
    Freeze {
        /// Such as 1.0
        release: String,
    },
    /// Add a oneAPI release's new functions and values to the API table
    Import {
        /// The folder that holds its ur_api.h and ur_ddi.h
        headers: PathBuf,
        /// Such as 2026.2
        release: String,
    },
    /// Add a oneMKL release's entry points to the list of those that adapters/mkl takes over
    ImportMkl {
        /// The folder that holds its libmkl_sycl_* libraries
        libraries: PathBuf,
    },
}

/// The checkout. The variable is read at run time, so that a test can point xtask at a copy of it.
fn root() -> &'static Path {
    static XTASK_FOLDER: LazyLock<PathBuf> =
        LazyLock::new(|| match env::var_os("CARGO_MANIFEST_DIR") {
            Some(folder) => folder.into(),
            None => env!("CARGO_MANIFEST_DIR").into(),
        });
    XTASK_FOLDER.parent().expect("xtask lies in the workspace")
}

fn shell() -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(root());
    // The tests and the docs know the build's output by this path.
    let target = root().join("target");
    sh.set_var("CARGO_TARGET_DIR", &target);
    // Cargo puts its build folders on this path, where the loader would find stray adapters.
    let library_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let outside = env::split_paths(&library_path).filter(|folder| !folder.starts_with(&target));
    sh.set_var("LD_LIBRARY_PATH", env::join_paths(outside)?);
    Ok(sh)
}

fn conformance(sh: &Shell, arguments: &[String]) -> Result<()> {
    dist::build(sh)?;
    // The host adapter joins in, so that there is a device on any machine.
    if sh.var_os("UR_ADAPTERS_SEARCH_PATH").is_none() {
        sh.set_var(
            "UR_ADAPTERS_SEARCH_PATH",
            root().join("target/dist/lib/optional"),
        );
    }
    cmd!(sh, "target/dist/bin/ur-conformance {arguments...}").run()?;
    Ok(())
}

fn bench(sh: &Shell, arguments: &[String]) -> Result<()> {
    let intel_loader = tools::use_cpu_driver(sh)?.join(oneapi::LOADER);
    dist::build(sh)?;
    cmd!(
        sh,
        "target/dist/bin/ur-bench --intel {intel_loader} {arguments...}"
    )
    .run()?;
    Ok(())
}

fn main() -> Result<()> {
    let task = Task::parse();
    let sh = &shell()?;
    match task {
        Task::Demo => demo::run(sh),
        Task::Test(options) => test::run(sh, &options),
        Task::Conformance { arguments } => conformance(sh, &arguments),
        Task::Bench { arguments } => bench(sh, &arguments),
        Task::Fuzz { arguments } => fuzz::run(sh, &arguments),
        Task::Dist => {
            dist::build(sh)?;
            package::pack(sh)
        }
        Task::Install { prefix, no_build } => {
            if !no_build {
                dist::build(sh)?;
            }
            package::install(sh, &std::path::absolute(prefix)?)
        }
        Task::Support { results } => support::write(&results),
        Task::Freeze { release } => frozen::record(sh, &release),
        Task::GpuPack { arch } => gpu_pack::build(sh, &arch),
        Task::Generate { check } => generate::generate(check),
        Task::Kernels(options) => kernels::compile(sh, &options),
        Task::Import { headers, release } => generate::import(&headers, &release),
        Task::ImportMkl { libraries } => mkl::import(&libraries),
    }
}
