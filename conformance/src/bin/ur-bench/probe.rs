//! What can only be measured in a fresh process.

use crate::Side;
use crate::race::{Contender, Race};
use crate::runtime::Runtime;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use ur_conformance::prelude::*;

/// The child's part: prints one figure.
pub fn run(what: &str, loader: &Path, device: &str) -> Result<()> {
    let start = Instant::now();
    ur_conformance::calls::open(loader)?;
    let side = Runtime::new(
        Target::all().into_iter().find(|target| target.name() == device).context("no such device")?,
    );
    side.launch();
    side.finish();
    let figure = match what {
        "start-up" => start.elapsed().as_nanos() as f64,
        _ => resident_bytes() as f64 / f64::from(1 << 20),
    };
    println!("{figure}");
    Ok(())
}

fn child<'a>(what: &'a str, loader: &'a Path, device: &'a str) -> Contender<'a> {
    Box::new(move || {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command.args(["--probe", what]).arg(loader).arg(device).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().parse().unwrap()
    })
}

pub fn measure(race: &Race, device: &str, ours: &Path, intel: Option<&Path>) {
    if intel.is_none() {
        return;
    }
    let both = |what| [Some(ours), intel, None].map(|loader| Some(child(what, loader?, device)));
    race.run("start-up, to the end of a first launch", "ns", both("start-up"));
    race.run("resident memory after it", "MiB", both("resident"));
}
