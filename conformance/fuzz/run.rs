//! Runs a campaign on devices, and reports each kernel whose results are not the expected ones.
//!
//! A wrong C++ kernel runs again untranslated on Intel's CPU driver, if that is there. The same
//! wrong results there mean that the fault is icpx's. Everything else is a finding.

use crate::campaign::{Campaign, Kernel, Mode};
use crate::random::Random;
use crate::tool::in_parallel;
use crate::worker::{Outcome, Request, Setup, Worker};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use ur_conformance::prelude::*;

const REFERENCE_PLATFORM: &str = "Intel(R) OpenCL";

#[derive(clap::Args)]
pub struct Options {
    /// The loader to test
    #[arg(
        long,
        value_name = "FILE",
        default_value = "target/dist/lib/libur_loader.so.0"
    )]
    loader: PathBuf,
    /// Run only on devices whose own or platform's name contains this, in any case
    #[arg(long, value_name = "TEXT", default_value = "")]
    device: String,
    /// Give the SPIR-V itself to OpenCL drivers, which tests them and the fuzzer
    #[arg(long)]
    untranslated: bool,
    /// Compare no results, for a driver that compiles kernels but does not run them
    #[arg(long)]
    compile_only: bool,
    /// How long one kernel may take, with the build of its module
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u64,
    /// Start no more modules on a device after this long
    #[arg(long, value_name = "SECONDS")]
    stop_after: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Right,
    Compiled,
    Finding,
    Miscompiled,
    LacksSubGroupSize,
    OutOfTime,
}

impl Verdict {
    fn label(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Compiled => "compiled",
            Self::Finding => "FAILED",
            Self::Miscompiled => "miscompiled by icpx",
            Self::LacksSubGroupSize => "not run, for want of their sub-group size",
            Self::OutOfTime => "not run, for want of time",
        }
    }
}

/// The workers of one thread.
#[derive(Default)]
struct Workers {
    tested: Worker,
    reference: Worker,
}

/// A campaign's run on one device.
struct Run<'a> {
    campaign: &'a Campaign,
    options: &'a Options,
    tested: Setup,
    reference: Option<Setup>,
    sub_group_sizes: Vec<u32>,
    start: Instant,
    counts: Mutex<BTreeMap<Verdict, usize>>,
}

/// Returns the number of findings.
pub fn run(campaign: &Campaign, options: &Options, jobs: usize) -> Result<usize> {
    let mut modules = campaign.modules()?;
    ensure!(!modules.is_empty(), "the campaign has no module");
    // A run that stops early has then tried some of each kind.
    Random::new(0).shuffle(&mut modules);

    let environment: Vec<_> = std::env::vars_os().collect();
    let setup = |device, translates| Setup {
        loader: options.loader.clone(),
        device,
        translates,
        timeout: Duration::from_secs(options.timeout),
        environment: environment.clone(),
    };
    ur_conformance::calls::open(&options.loader)?;
    let targets = Target::all();
    let is_reference =
        |target: &Target| target.platform_name() == REFERENCE_PLATFORM && !target.is_gpu();
    let reference = targets.iter().position(is_reference);

    let wanted = options.device.trim().to_lowercase();
    let full_name = |target: &Target| format!("{}, on {}", target.name(), target.platform_name());
    let is_chosen = |target: &Target| full_name(target).to_lowercase().contains(&wanted);
    let names: Vec<_> = targets.iter().map(full_name).collect();
    ensure!(
        targets.iter().any(is_chosen),
        "no device's name contains {wanted:?}; the devices are {names:?}"
    );

    let mut finding_count = 0;
    for (index, target) in targets.iter().enumerate() {
        if !is_chosen(target) {
            continue;
        }
        println!("{}", names[index]);
        let run = Run {
            campaign,
            options,
            tested: setup(index, !options.untranslated),
            reference: reference
                .filter(|_| !options.untranslated)
                .map(|device| setup(device, false)),
            sub_group_sizes: sub_group_sizes(target),
            start: Instant::now(),
            counts: Mutex::default(),
        };
        in_parallel(&modules, jobs, |workers, module| {
            run.module(workers, module)
        })?;
        let counts = run.counts.into_inner().unwrap();
        for (verdict, count) in &counts {
            println!("{count:7} {}", verdict.label());
        }
        finding_count += counts.get(&Verdict::Finding).unwrap_or(&0);
    }
    Ok(finding_count)
}

fn sub_group_sizes(target: &Target) -> Vec<u32> {
    let answer = target.ask(UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL).bytes();
    let bytes = answer.unwrap_or_default();
    let (sizes, _) = bytes.as_chunks();
    sizes.iter().copied().map(u32::from_ne_bytes).collect()
}

impl Run<'_> {
    fn module(&self, workers: &mut Workers, module: &str) -> Result<()> {
        let elapsed = self.start.elapsed().as_secs();
        let is_late = self.options.stop_after.is_some_and(|end| elapsed >= end);
        for kernel in self.campaign.kernels(module)? {
            let lacks = |size| !self.sub_group_sizes.contains(&size);
            let verdict = if is_late {
                Verdict::OutOfTime
            } else if kernel.sub_group_size.is_some_and(lacks) {
                Verdict::LacksSubGroupSize
            } else if self.campaign.miscompiled_mark(module, &kernel).exists() {
                Verdict::Miscompiled
            } else {
                self.kernel(workers, module, &kernel)?
            };
            *self.counts.lock().unwrap().entry(verdict).or_default() += 1;
        }
        Ok(())
    }

    fn kernel(&self, workers: &mut Workers, module: &str, kernel: &Kernel) -> Result<Verdict> {
        let request = Request {
            module: self.campaign.spirv_path(module),
            kernel: kernel.name.clone(),
            item_count: kernel.expected.len(),
            group_size: kernel.group_size,
        };
        let outcome = workers.tested.run(&self.tested, &request)?;
        let has_results = matches!(outcome, Outcome::Results(_));
        if has_results && self.options.compile_only {
            return Ok(Verdict::Compiled);
        }
        let Some(mut fault) = fault_in(&outcome, kernel) else {
            return Ok(Verdict::Right);
        };

        let mut verdict = Verdict::Finding;
        if let Some(setup) = &self.reference
            && kernel.mode == Mode::Values
            && has_results
        {
            let untranslated = workers.reference.run(setup, &request)?;
            fault += "\n  untranslated on Intel's CPU driver: ";
            if untranslated == outcome {
                fault += "the same results";
                std::fs::write(self.campaign.miscompiled_mark(module, kernel), "")?;
                verdict = Verdict::Miscompiled;
            } else {
                fault += &fault_in(&untranslated, kernel).unwrap_or("right".into());
            }
        }
        println!(
            "{}: {} in {module}.spv: {fault}\n  \
             alone: cargo xtask fuzz --mode {} --seed {} --count 1",
            verdict.label(),
            self.campaign.path(&kernel.source).display(),
            kernel.mode.name(),
            kernel.seed
        );
        Ok(verdict)
    }
}

/// What is wrong with an outcome, if anything.
fn fault_in(outcome: &Outcome, kernel: &Kernel) -> Option<String> {
    let results = match outcome {
        Outcome::Results(results) => results,
        Outcome::Refused(message) => return Some(format!("refused: {message}")),
        Outcome::Died(message) => return Some(format!("died: {message}")),
    };
    let is_wrong = |&item: &usize| results[item] != kernel.expected[item];
    let wrong: Vec<_> = (0..results.len()).filter(is_wrong).collect();
    let &first = wrong.first()?;
    Some(format!(
        "{} of {} results are wrong; work-item {first} gives {:#x}, not {:#x}",
        wrong.len(),
        results.len(),
        results[first],
        kernel.expected[first]
    ))
}
