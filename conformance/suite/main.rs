//! `ur-conformance`: one suite for every adapter, through the C ABI.

mod cases;
mod report;
mod runner;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::path::PathBuf;
use std::process::ExitCode;
use ur_conformance::prelude::*;

/// Runs the conformance suite on every device that ONEAPI_DEVICE_SELECTOR selects.
#[derive(Parser)]
#[command(name = "ur-conformance", version)]
struct Options {
    /// Run only the cases whose names contain one of these. `soak` is one that runs only when named
    filters: Vec<String>,
    /// Leave out the cases whose names contain this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Use only the devices whose names contain this
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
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
    jobs: Option<std::num::NonZeroUsize>,
    /// Run one case in this process, on the device with this index, as for a debugger
    #[arg(long, value_names = ["CASE", "INDEX"], num_args = 2)]
    here: Vec<String>,
}

fn contains(name: &str, part: &str) -> bool {
    name.to_lowercase()
        .contains(&setting::clean(part).to_lowercase())
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let mut cases = cases::all();
    cases.retain(|case| {
        let matches = |parts: &[String]| parts.iter().any(|part| contains(&case.name, part));
        let is_named = !options.here.is_empty()
            || options.list
            || options.filters.iter().any(|part| contains(part, "soak"));
        (options.filters.is_empty() || matches(&options.filters))
            && !matches(&options.skip)
            && (is_named || !case.is_long())
    });
    ensure!(!cases.is_empty(), "no case matches; --list shows the names");
    if options.list {
        cases.iter().for_each(|case| println!("{}", case.name));
        return Ok(ExitCode::SUCCESS);
    }
    let installed = client::Client::installed_libraries()?.join("libur_loader.so.0");
    let loader = options.loader.clone().unwrap_or(installed);
    let environment = std::env::vars_os().collect();
    ur_conformance::calls::open(&loader)?;
    let targets = Target::all();
    if let [name, index] = &options.here[..] {
        let case = cases
            .iter()
            .find(|case| case.name == *name)
            .context("no case has that name")?;
        (case.run)(
            *targets
                .get(index.parse::<usize>()?)
                .context("no device has that index")?,
        );
        return Ok(ExitCode::SUCCESS);
    }
    let mut devices: Vec<_> = targets.iter().map(Target::name).enumerate().collect();
    devices.retain(|(_, name)| {
        options
            .device
            .as_ref()
            .is_none_or(|part| contains(name, part))
    });
    ensure!(
        !devices.is_empty(),
        "no device found; `urinfo --doctor` says why, and UR_ADAPTERS_FORCE_LOAD=host needs no driver"
    );
    let runner = runner::Runner {
        loader,
        environment,
        timeout: std::time::Duration::from_secs(options.timeout),
        jobs: options.jobs.map_or(
            std::thread::available_parallelism()?.get().min(8),
            usize::from,
        ),
    };
    let report = report::Report::new(
        devices
            .into_iter()
            .map(|(index, name)| runner.run(&cases, index, name))
            .collect(),
    );
    report.print();
    for (file, contents) in [
        (options.json, serde_json::to_string_pretty(&report)?),
        (options.junit, report.junit()?),
    ] {
        if let Some(file) = file {
            std::fs::write(&file, contents).with_context(|| format!("cannot write {file:?}"))?;
        }
    }
    Ok(if report.count(report::Outcome::Failed) == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
