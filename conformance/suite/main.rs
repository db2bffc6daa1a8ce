//! `ur-conformance`: one suite for every adapter, through the C ABI.
//!
//! The program has two roles. Started by a user, it chooses cases and devices, and reports. It
//! runs each case by starting itself again with `--here`, which is the second role.

mod cases;
mod expected_skips;
mod report;
mod runner;

use anyhow::{Context, Result, ensure};
use cases::Case;
use clap::Parser;
use expected_skips::ExpectedSkips;
use report::{Outcome, Report};
use runner::Runner;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use ur_conformance::prelude::*;

const MOST_DEFAULT_JOBS: usize = 8;
const SPIRV_ROUTE: &str = "UR_OPENCL_SPIRV";

/// Runs the conformance suite on every device that ONEAPI_DEVICE_SELECTOR selects.
#[derive(Parser)]
#[command(name = "ur-conformance", version)]
struct Options {
    /// Run only the cases whose names contain one of these. `soak` and `reference` run only when named
    filters: Vec<String>,
    /// Leave out the cases whose names contain this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Use only the devices whose names contain this
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// Fail a case that is skipped and not in this file, or is in it and passes. Each line is
    /// `CASE: REASON`, or `maybe CASE: REASON` for a skip that depends on the machine
    #[arg(long, value_name = "FILE")]
    expect_skips: Option<PathBuf>,
    /// Print the names of the cases, and run none
    #[arg(long)]
    list: bool,
    /// Also write the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The loader to test, if not the one installed with this program
    #[arg(long, value_name = "FILE")]
    loader: Option<PathBuf>,
    /// A case that takes longer fails
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u64,
    /// How many cases run at once [default: one for each core, at most 8]
    #[arg(short, long)]
    jobs: Option<NonZeroUsize>,
    /// Run one case in this process, on the device with this index, as for a debugger
    #[arg(long, value_names = ["CASE", "INDEX"], num_args = 2)]
    here: Vec<String>,
}

impl Options {
    fn selects_case(&self, case: &Case) -> bool {
        let matches_any = |parts: &[String]| parts.iter().any(|part| contains(&case.name, part));
        let is_named = |keyword| self.filters.iter().any(|filter| contains(filter, keyword));
        let may_run = !self.here.is_empty() || self.list || case.keyword().is_none_or(is_named);
        (self.filters.is_empty() || matches_any(&self.filters))
            && !matches_any(&self.skip)
            && may_run
    }

    fn selects_device(&self, name: &str) -> bool {
        self.device.as_ref().is_none_or(|part| contains(name, part))
    }

    fn loader(&self) -> Result<PathBuf> {
        match &self.loader {
            Some(loader) => Ok(loader.clone()),
            None => Ok(client::Client::installed_libraries()?.join(release::oneapi::LOADER)),
        }
    }

    fn jobs(&self) -> Result<usize> {
        if let Some(jobs) = self.jobs {
            return Ok(jobs.get());
        }
        let cores = std::thread::available_parallelism()?.get();
        Ok(cores.min(MOST_DEFAULT_JOBS))
    }
}

/// Ignores case, and the quotes and spaces that a pasted `part` may have around it.
fn contains(name: &str, part: &str) -> bool {
    let part = setting::clean(part).to_lowercase();
    name.to_lowercase().contains(&part)
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let mut cases = cases::all();
    cases.retain(|case| options.selects_case(case));
    ensure!(!cases.is_empty(), "no case matches; --list shows the names");

    if options.list {
        for case in &cases {
            println!("{}", case.name);
        }
        return Ok(ExitCode::SUCCESS);
    }
    if let [name, device_index] = &options.here[..] {
        run_here(&options, &cases, name, device_index)?;
        return Ok(ExitCode::SUCCESS);
    }

    let report = run_on_each_device(&options, &cases)?;
    report.print();
    if let Some(file) = &options.json {
        write(file, &serde_json::to_string_pretty(&report)?)?;
    }
    if let Some(file) = &options.junit {
        write(file, &report.junit()?)?;
    }
    match report.count(Outcome::Failed) {
        0 => Ok(ExitCode::SUCCESS),
        _ => Ok(ExitCode::FAILURE),
    }
}

fn run_here(options: &Options, cases: &[Case], name: &str, device_index: &str) -> Result<()> {
    let case = cases
        .iter()
        .find(|case| case.name == name)
        .context("no case has that name")?;
    if case.is_about_the_translator() && std::env::var_os(SPIRV_ROUTE).is_none() {
        // SAFETY: no driver is loaded yet, so this is the only thread.
        unsafe { std::env::set_var(SPIRV_ROUTE, "translate") };
    }
    ur_conformance::calls::open(&options.loader()?)?;
    let targets = Target::all();
    let target = targets
        .get(device_index.parse::<usize>()?)
        .context("no device has that index")?;
    (case.run)(*target);
    Ok(())
}

fn run_on_each_device(options: &Options, cases: &[Case]) -> Result<Report> {
    let expected_skips = match &options.expect_skips {
        Some(file) => Some(ExpectedSkips::read(file, &cases::all())?),
        None => None,
    };
    // The runner takes its copy of the environment before any driver is loaded.
    let runner = Runner {
        loader: options.loader()?,
        timeout: Duration::from_secs(options.timeout),
        jobs: options.jobs()?,
        environment: std::env::vars_os().collect(),
        expected_skips,
    };
    ur_conformance::calls::open(&runner.loader)?;

    let mut devices = Vec::new();
    for (device_index, target) in Target::all().iter().enumerate() {
        let name = target.name();
        if options.selects_device(&name) {
            devices.push(runner.run(cases, device_index, name));
        }
    }
    ensure!(
        !devices.is_empty(),
        "no device found; `urinfo --doctor` says why, \
         and UR_ADAPTERS_FORCE_LOAD=host needs no driver"
    );
    Ok(Report::new(devices))
}

fn write(file: &Path, contents: &str) -> Result<()> {
    std::fs::write(file, contents).with_context(|| format!("cannot write {file:?}"))
}
