//! `ur-fuzz`: a differential fuzzer for the translation of SPIR-V.
//!
//! `build` turns seeds into a [`campaign`] of modules with their expected results, and `run` gives
//! those to devices through the C ABI. The kernels come from two generators, [`values`] and
//! [`divergence`]. A kernel depends on its seed alone, so one can be made again without the others.

mod buffer;
mod campaign;
mod divergence;
mod random;
mod run;
mod tool;
mod values;
mod worker;

use anyhow::{Context, Result, ensure};
use campaign::{Campaign, Mode};
use clap::Parser;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use tool::in_parallel;
use values::compile::Compiler;

/// Compares random kernels, translated from SPIR-V, with their expected results
#[derive(Parser)]
#[command(name = "ur-fuzz")]
enum Command {
    /// Make a campaign, and run it
    Check {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        build: BuildOptions,
        #[command(flatten)]
        run: run::Options,
    },
    /// Make a campaign, or add to one; this needs icpx and spirv-as
    Build {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        build: BuildOptions,
    },
    /// Run a campaign on every device
    Run {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        run: run::Options,
    },
    #[command(hide = true)]
    Serve { loader: PathBuf, device: usize },
}

#[derive(clap::Args)]
struct Common {
    /// The campaign's folder
    folder: PathBuf,
    /// How many processes work at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
}

impl Common {
    fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().ok();
        self.jobs.or(cores).map_or(1, NonZeroUsize::get)
    }
}

#[derive(clap::Args)]
struct BuildOptions {
    /// Make only this kind of kernel
    #[arg(long, ignore_case = true)]
    mode: Option<Mode>,
    /// The first kernel's seed; the others follow it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many kernels of each kind to make
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// How many C++ kernels share a module
    #[arg(long, default_value = "10", value_name = "COUNT")]
    per_module: NonZeroUsize,
    /// Compile the C++ sources that are in the folder already, such as one that you are reducing
    #[arg(long)]
    keep_sources: bool,
    /// The SYCL compiler
    #[arg(long, value_name = "FILE", default_value = "icpx")]
    icpx: PathBuf,
    /// The SPIR-V assembler
    #[arg(long, value_name = "FILE", default_value = "spirv-as")]
    assembler: PathBuf,
}

fn build(common: &Common, options: &BuildOptions) -> Result<()> {
    std::fs::create_dir_all(&common.folder)
        .with_context(|| format!("{} cannot be made", common.folder.display()))?;
    let campaign = &Campaign::at(&common.folder);
    let end = options.seed.checked_add(options.count);
    let seeds: Vec<_> = (options.seed..end.context("the last seed is too large")?).collect();

    if options.mode != Some(Mode::Divergence) {
        let compiler = Compiler {
            icpx: &options.icpx,
            campaign,
            keeps_sources: options.keep_sources,
        };
        compiler.write_prelude()?;
        let modules: Vec<_> = seeds.chunks(options.per_module.get()).collect();
        in_parallel(&modules, common.jobs(), |(), seeds| compiler.add(seeds))?;
    }
    if options.mode != Some(Mode::Values) {
        let add = |(): &mut (), &seed: &u64| divergence::add(campaign, &options.assembler, seed);
        in_parallel(&seeds, common.jobs(), add)?;
    }
    Ok(())
}

fn run(common: &Common, options: &run::Options) -> Result<()> {
    let finding_count = run::run(&Campaign::at(&common.folder), options, common.jobs())?;
    ensure!(finding_count == 0, "{finding_count} failed");
    Ok(())
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Check {
            common,
            build: build_options,
            run: run_options,
        } => {
            build(&common, &build_options)?;
            run(&common, &run_options)
        }
        Command::Build {
            common,
            build: options,
        } => build(&common, &options),
        Command::Run {
            common,
            run: options,
        } => run(&common, &options),
        Command::Serve { loader, device } => worker::serve(&loader, device),
    }
}
