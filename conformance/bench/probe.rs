//! What can only be measured in a fresh process: start-up, memory, and the cost of tracing.
//!
//! For each round, `ur-bench` starts itself again with `--probe`, and reads one number from it.

use crate::DeviceApi;
use crate::runtime::Runtime;
use crate::table::{Columns, Round, Table, Unit, timed};
use anyhow::{Context, Result, bail};
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use ur_conformance::prelude::*;

const QUERIES: usize = 100_000;

/// The child's part. `figure` is `query`, `start-up` or `resident`.
pub fn print_figure(figure: &str, loader: &Path, device: &str) -> Result<()> {
    let start = Instant::now();
    ur_conformance::calls::open(loader)?;
    let target = Target::all()
        .into_iter()
        .find(|target| target.name() == device)
        .context("no such device")?;
    let runtime = Runtime::new(target);
    let launch_and_wait = || {
        runtime.launch();
        runtime.finish();
    };
    let value = match figure {
        "query" => {
            runtime.query(1000);
            timed(1, || runtime.query(QUERIES)) / QUERIES as f64
        }
        "start-up" => {
            launch_and_wait();
            start.elapsed().as_nanos() as f64
        }
        "resident" => {
            launch_and_wait();
            resident_bytes() as f64 / f64::from(1 << 20)
        }
        _ => bail!("no figure is named {figure}"),
    };
    println!("{value}");
    Ok(())
}

/// The variables that turn tracing on.
#[derive(Clone, Copy)]
enum Switches {
    Ours,
    Intel,
    /// Intel's, with the flush of every line that `SYCL_UR_TRACE` asks for.
    IntelFlushed,
}

/// Where a traced child writes.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    File,
    /// A file that this process keeps open, as `tail -f` would. The tracer cannot map it.
    WatchedFile,
    /// A pipe that this process reads.
    Pipe,
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    /// The switches that this loader has of its own.
    switches: Switches,
    loader: &'a Path,
    device: &'a str,
}

impl<'a> Probe<'a> {
    /// Starts a child with these variables, and gives the figure that it prints, and its stderr.
    fn run(self, figure: &str, environment: &[(&str, &str)]) -> (f64, String) {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--probe", figure])
            .arg(self.loader)
            .arg(self.device)
            .envs(environment.iter().copied())
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{errors}");
        let printed = String::from_utf8_lossy(&output.stdout);
        (printed.trim().parse().unwrap(), errors.into())
    }

    fn take(self, figure: &str, environment: &[(&str, &str)]) -> f64 {
        self.run(figure, environment).0
    }

    /// Also checks that no call is missing from the trace, so that neither wins by dropping some.
    fn traced_query(self, switches: Switches, destination: Destination) -> f64 {
        let (file, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
        let _reader = (destination == Destination::WatchedFile).then_some(file);
        let (trace_file, output) = match destination {
            Destination::Pipe => ("stderr", "stderr".into()),
            _ => (path.to_str().unwrap(), format!("file,{}", path.display())),
        };
        let log = match switches {
            Switches::IntelFlushed => format!("level:info;flush:info;output:{output}"),
            _ => format!("level:info;output:{output}"),
        };
        let environment = match switches {
            Switches::Ours => [("UR_TRACE", "2"), ("UR_TRACE_FILE", trace_file)],
            _ => [
                ("UR_ENABLE_LAYERS", "UR_LAYER_TRACING"),
                ("UR_LOG_TRACING", &log),
            ],
        };
        let (figure, errors) = self.run("query", &environment);
        let trace = errors + &std::fs::read_to_string(&path).unwrap();
        assert!(trace.matches("UR_DEVICE_INFO_MAX_COMPUTE_UNITS").count() > QUERIES);
        figure
    }

    fn round(self, run: impl Fn(Self) -> f64 + 'a) -> Option<Round<'a>> {
        Some(Box::new(move || run(self)))
    }
}

pub fn measure(table: &Table, device: &str, our_loader: &Path, intel_loader: &Path) {
    let ours = Probe {
        switches: Switches::Ours,
        loader: our_loader,
        device,
    };
    let intel = Probe {
        switches: Switches::Intel,
        loader: intel_loader,
        device,
    };
    let compare = |work: &str, unit: Unit, run: fn(Probe) -> f64| {
        let columns = Columns {
            ours: ours.round(run),
            intel: intel.round(run),
            bare: None,
        };
        table.row(work, unit, columns);
    };
    compare(
        "start-up, to the end of a first launch",
        Unit::Nanoseconds,
        |probe| probe.take("start-up", &[]),
    );
    compare("resident memory after it", Unit::Mebibytes, |probe| {
        probe.take("resident", &[])
    });
    compare("query, traced to a file", Unit::Nanoseconds, |probe| {
        probe.traced_query(probe.switches, Destination::File)
    });
    compare(
        "query, traced to a watched file",
        Unit::Nanoseconds,
        |probe| probe.traced_query(probe.switches, Destination::WatchedFile),
    );
    compare("query, traced to a pipe", Unit::Nanoseconds, |probe| {
        probe.traced_query(probe.switches, Destination::Pipe)
    });
    compare(
        "query, tracing layer to a file",
        Unit::Nanoseconds,
        |probe| probe.traced_query(Switches::Intel, Destination::File),
    );
    compare(
        "query, tracing layer, flushed",
        Unit::Nanoseconds,
        |probe| probe.traced_query(Switches::IntelFlushed, Destination::File),
    );
    compare(
        "query, tracing layer to a pipe",
        Unit::Nanoseconds,
        |probe| probe.traced_query(Switches::IntelFlushed, Destination::Pipe),
    );

    let recorder = Columns {
        ours: ours.round(|probe| probe.take("query", &[("UR_TRACE_LAST", "100")])),
        intel: None,
        bare: ours.round(|probe| probe.take("query", &[("UR_TRACE_LAST", "0")])),
    };
    table.row(
        "query, flight recorder (bare: off)",
        Unit::Nanoseconds,
        recorder,
    );
}
