//! `ur-bench`: this runtime, Intel's and the bare driver in one process, in interleaved rounds.
//!
//! The three stand behind one trait, [`DeviceApi`], so that each workload is written once. Figures
//! are compared from release to release, so what a timed loop does must not change under the same
//! name.

mod cuda;
mod opencl;
mod probe;
mod runtime;
mod table;
mod workloads;

use anyhow::{Result, ensure};
use clap::Parser;
use runtime::Runtime;
use std::path::{Path, PathBuf};
use table::{Columns, Table};
use ur_api::client::Client;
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
    /// Take one figure in this process, for the ur-bench that has started it
    #[arg(long, hide = true, value_names = ["FIGURE", "LOADER", "DEVICE"], num_args = 3)]
    probe: Vec<String>,
}

/// Queues one run of some recorded launches.
pub type Replay<'a> = Box<dyn Fn() + 'a>;

/// One way to reach a device, with an in-order queue of its own.
pub trait DeviceApi: Send {
    /// Asks for the number of compute units. The loop is inside, since one query costs little more
    /// than a call through this trait.
    fn query(&self, times: usize);
    /// Launches `affine` on one work-item.
    fn launch(&self);
    /// Launches with an event, and releases it.
    fn launch_with_event(&self);
    fn finish(&self);
    /// Queues a copy that does not block.
    fn copy(&self, to: Pointer, from: Pointer, bytes: usize);
    /// Allocates device memory.
    fn allocate(&self, bytes: usize) -> Pointer;
    fn free(&self, memory: Pointer);

    /// Must be called first on each new thread.
    fn adopt_thread(&self) {}
    /// The same with another queue, or `None` if threads cannot share the kernel.
    fn for_thread(&self) -> Option<Box<dyn DeviceApi>> {
        None
    }
    /// Records this many launches and returns what replays them, or `None` if it cannot record.
    fn record(&self, _launches: usize) -> Option<Replay<'_>> {
        None
    }
    /// As [`Self::record`], but the launches go to the queue, which captures them.
    fn capture(&self, launches: usize) -> Option<Replay<'_>> {
        self.record(launches)
    }
}

/// An open loader, and those of its devices that have device memory.
struct Loader {
    path: PathBuf,
    client: &'static Client,
    targets: Vec<Target>,
}

impl Loader {
    fn open(path: &Path) -> Result<Self> {
        let client = calls::open(path)?;
        let mut targets = Target::all();
        targets.retain(|target| target.has(UR_DEVICE_INFO_USM_DEVICE_SUPPORT));
        Ok(Self {
            path: path.into(),
            client,
            targets,
        })
    }

    /// Makes this loader the current one, and prepares its device of this name if it has one.
    fn runtime_for(&self, device: &str) -> Option<Runtime> {
        calls::choose(self.client);
        let target = self.targets.iter().find(|target| target.name() == device)?;
        Some(Runtime::new(*target))
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let [figure, loader, device] = &options.probe[..] {
        return probe::print_figure(figure, loader.as_ref(), device);
    }
    let intel = match &options.intel {
        Some(path) => Some(Loader::open(path)?),
        None => None,
    };
    let ours = Loader::open(&Client::installed_libraries()?.join(release::oneapi::LOADER))?;
    ensure!(
        !ours.targets.is_empty(),
        "no device found; `urinfo --doctor` says why"
    );
    for &target in &ours.targets {
        measure_device(&options, target, &ours, intel.as_ref())?;
    }
    Ok(())
}

fn measure_device(
    options: &Options,
    target: Target,
    ours: &Loader,
    intel: Option<&Loader>,
) -> Result<()> {
    calls::choose(ours.client);
    let name = target.name();
    let our_runtime = Runtime::new(target);
    let rig = &our_runtime.rig;
    let driver = cuda::Driver::beside(rig).or_else(|| opencl::Driver::beside(rig));
    let intel_runtime = intel.and_then(|intel| intel.runtime_for(&name));

    let table = Table::start(&name, options.rounds.into(), &options.filters);
    let apis: Columns<&dyn DeviceApi> = Columns {
        ours: Some(&our_runtime),
        intel: intel_runtime.as_ref().map(|runtime| runtime as _),
        bare: driver.as_deref(),
    };
    workloads::measure(&table, apis, target.backend);
    if let Some(intel) = intel
        && intel_runtime.is_some()
    {
        probe::measure(&table, &name, &ours.path, &intel.path);
    }

    calls::choose(ours.client);
    our_runtime.measure_scaling(&table);
    our_runtime.measure_loader(&table, &ours.path)
}
