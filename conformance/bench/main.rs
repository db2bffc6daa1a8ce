//! `ur-bench`: this runtime, Intel's and the bare driver in one process, in interleaved rounds.

mod cuda;
mod opencl;
mod probe;
mod race;
mod runtime;
mod works;

use anyhow::{Result, ensure};
use clap::Parser;
use std::path::PathBuf;
use ur_conformance::calls;
use ur_conformance::prelude::*;

/// Measures this runtime against Intel's and the bare driver, on each device that is selected.
#[derive(Parser)]
#[command(name = "ur-bench", version)]
struct Options {
    /// Measure only the work whose name contains one of these
    filters: Vec<String>,
    /// Intel's libur_loader.so.0 of oneAPI 2026.1, to compare with
    #[arg(long, value_name = "FILE")]
    intel: Option<PathBuf>,
    /// Each figure is the median of this many rounds
    #[arg(long, default_value_t = 31, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    #[arg(long, hide = true, num_args = 3)]
    probe: Vec<String>,
}

/// One way to reach a device. Each has a queue of its own, and launches `affine` on one work-item.
pub trait Side: Send {
    fn query(&self, times: usize);
    fn launch(&self);
    /// Also releases the event.
    fn launch_with_event(&self);
    fn finish(&self);
    fn copy(&self, to: Pointer, from: Pointer, bytes: usize);
    fn allocate(&self, bytes: usize) -> Pointer;
    fn free(&self, memory: Pointer);

    /// Called first on each new thread.
    fn adopt_thread(&self) {}
    /// The same side with another queue. `None` if threads cannot share its kernel.
    fn for_thread(&self) -> Option<Box<dyn Side>> {
        None
    }
    /// Records this many launches, and returns what replays them.
    fn record(&self, _launches: usize) -> Option<Box<dyn Fn() + '_>> {
        None
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let [what, loader, device] = &options.probe[..] {
        return probe::run(what, loader.as_ref(), device);
    }
    let loader = client::Client::installed_libraries()?.join("libur_loader.so.0");
    let intel = options
        .intel
        .as_deref()
        .map(calls::open)
        .transpose()?
        .map(|client| {
            (
                client,
                Target::all()
                    .into_iter()
                    .filter(|target| target.has(UR_DEVICE_INFO_USM_DEVICE_SUPPORT))
                    .map(|target| (target.name(), target))
                    .collect::<Vec<_>>(),
            )
        });
    let ours = calls::open(&loader)?;
    let mut targets = Target::all();
    targets.retain(|target| target.has(UR_DEVICE_INFO_USM_DEVICE_SUPPORT));
    ensure!(
        !targets.is_empty(),
        "no device found; `urinfo --doctor` says why"
    );
    for target in targets {
        calls::choose(ours);
        let (name, own) = (target.name(), runtime::Runtime::new(target));
        let driver = cuda::Driver::beside(&own.rig).or_else(|| opencl::Driver::beside(&own.rig));
        let theirs = intel.as_ref().and_then(|(client, targets)| {
            calls::choose(client);
            Some(runtime::Runtime::new(
                targets.iter().find(|other| other.0 == name)?.1,
            ))
        });
        let race = race::Race::start(&name, options.rounds.into(), &options.filters);
        works::measure(
            &race,
            [
                Some(&own),
                theirs.as_ref().map(|theirs| theirs as _),
                driver.as_deref(),
            ],
            target.backend,
        );
        if let Some(intel) = options.intel.as_deref().filter(|_| theirs.is_some()) {
            probe::measure(&race, &name, &loader, intel);
        }
        calls::choose(ours);
        own.measure_crowds(&race);
        own.measure_loader(&race, &loader)?;
    }
    Ok(())
}
