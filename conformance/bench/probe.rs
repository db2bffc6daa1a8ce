//! What can only be measured in a fresh process.

use crate::Side;
use crate::race::{Contender, Race, timed};
use crate::runtime::Runtime;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use ur_conformance::prelude::*;

const QUERIES: usize = 100_000;

/// The child's part: prints one figure.
pub fn run(what: &str, loader: &Path, device: &str) -> Result<()> {
    let start = Instant::now();
    ur_conformance::calls::open(loader)?;
    let side = Runtime::new(
        Target::all()
            .into_iter()
            .find(|target| target.name() == device)
            .context("no such device")?,
    );
    let figure = match what {
        "query" => {
            side.query(1000);
            timed(1, || side.query(QUERIES)) / QUERIES as f64
        }
        _ => {
            side.launch();
            side.finish();
            if what == "start-up" {
                start.elapsed().as_nanos() as f64
            } else {
                resident_bytes() as f64 / f64::from(1 << 20)
            }
        }
    };
    println!("{figure}");
    Ok(())
}

fn child(what: &str, loader: &Path, device: &str, environment: &[(&str, &str)]) -> f64 {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .args(["--probe", what])
        .arg(loader)
        .arg(device)
        .envs(environment.iter().copied())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout)
        .trim()
        .parse()
        .unwrap()
}

/// Also checks that no call is missing from the file.
fn traced(loader: &Path, device: &str, is_ours: bool) -> f64 {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let log = format!("level:info;output:file,{path}");
    let (ours, theirs) = (
        [("UR_TRACE", "2"), ("UR_TRACE_FILE", path)],
        [
            ("UR_ENABLE_LAYERS", "UR_LAYER_TRACING"),
            ("UR_LOG_TRACING", &log),
        ],
    );
    let figure = child(
        "query",
        loader,
        device,
        if is_ours { &ours } else { &theirs },
    );
    assert!(
        std::fs::read_to_string(path)
            .unwrap()
            .matches("UR_DEVICE_INFO_MAX_COMPUTE_UNITS")
            .count()
            > QUERIES
    );
    figure
}

pub fn measure(race: &Race, device: &str, ours: &Path, intel: &Path) {
    let both = |round: &'static (dyn Fn(&Path, &str, bool) -> f64 + Sync)| {
        let side =
            |loader, is_ours| Some(Box::new(move || round(loader, device, is_ours)) as Contender);
        [side(ours, true), side(intel, false), None]
    };
    race.run(
        "start-up, to the end of a first launch",
        "ns",
        both(&|loader, device, _| child("start-up", loader, device, &[])),
    );
    race.run(
        "resident memory after it",
        "MiB",
        both(&|loader, device, _| child("resident", loader, device, &[])),
    );
    race.run("query, traced to a file", "ns", both(&traced));
    let recorded = |last| {
        Some(
            Box::new(move || child("query", ours, device, &[("UR_TRACE_LAST", last)])) as Contender,
        )
    };
    race.run(
        "query, flight recorder (bare: off)",
        "ns",
        [recorded("100"), None, recorded("0")],
    );
}
