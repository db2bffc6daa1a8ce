//! Runs each case in a process of its own, so that a crash or a hang fails that case alone.
//!
//! The exit status gives the outcome. The output goes to a file, not a pipe, so that neither a
//! long trace nor a surviving grandchild can block the runner.

use crate::cases::Case;
use crate::expected_skips::ExpectedSkips;
use crate::report::{CaseResult, DeviceResults, Outcome};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use ur_conformance::calls::{SKIP_PREFIX, SKIPPED};
use wait_timeout::ChildExt;

/// How much of the end of a case's output is kept.
const OUTPUT_BYTES: u64 = 4096;

pub struct Runner {
    pub loader: PathBuf,
    pub timeout: Duration,
    pub jobs: usize,
    /// The environment as it was before a driver was loaded, because some ICD loaders cut
    /// `OCL_ICD_FILENAMES` short in place.
    pub environment: Vec<(OsString, OsString)>,
    pub expected_skips: Option<ExpectedSkips>,
}

/// How a case's process has ended.
struct Exit {
    /// `None` if it was killed at the time limit.
    status: Option<ExitStatus>,
    output: String,
}

impl Runner {
    /// Runs the cases on one device, and prints each result as it comes.
    pub fn run(&self, cases: &[Case], device_index: usize, device: String) -> DeviceResults {
        println!("{device}");
        let (alone, together): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.runs_alone());
        let mut results = self.run_in_parallel(together, device_index);
        for case in alone {
            results.push(self.run_case(case, device_index));
        }
        results.sort_by(|one, other| one.name.cmp(&other.name));
        DeviceResults {
            device,
            cases: results,
        }
    }

    fn run_in_parallel(&self, cases: Vec<&Case>, device_index: usize) -> Vec<CaseResult> {
        let waiting = Mutex::new(cases.into_iter());
        let next_case = || waiting.lock().unwrap().next();
        let results = Mutex::new(Vec::new());
        std::thread::scope(|scope| {
            for _ in 0..self.jobs {
                scope.spawn(|| {
                    while let Some(case) = next_case() {
                        let result = self.run_case(case, device_index);
                        results.lock().unwrap().push(result);
                    }
                });
            }
        });
        results.into_inner().unwrap()
    }

    fn run_case(&self, case: &Case, device_index: usize) -> CaseResult {
        let start = Instant::now();
        let (outcome, message) = match self.run_process(case, device_index) {
            Ok(Exit { status, output }) => match status {
                Some(status) if status.success() => (Outcome::Passed, String::new()),
                Some(status) if status.code() == Some(SKIPPED) => {
                    (Outcome::Skipped, reason_for_skip(&output).to_owned())
                }
                Some(status) => (Outcome::Failed, format!("{status}\n{output}")),
                None => {
                    let limit = self.timeout;
                    (Outcome::Failed, format!("no end after {limit:?}\n{output}"))
                }
            },
            Err(error) => (Outcome::Failed, error.to_string()),
        };
        let mut result = CaseResult {
            name: case.name.clone(),
            outcome,
            message,
            seconds: start.elapsed().as_secs_f32(),
            correction: None,
        };
        if let Some(expected_skips) = &self.expected_skips {
            expected_skips.judge(&mut result);
        }
        result.print();
        result
    }

    fn run_process(&self, case: &Case, device_index: usize) -> io::Result<Exit> {
        let log = tempfile::tempfile()?;
        // Kernels that are compiled in the background would count as a leak.
        let quiet = case
            .runs_alone()
            .then_some(("UR_CUDA_COMPILE_AHEAD_THREADS", "0"));
        let mut child = Command::new(std::env::current_exe()?)
            .arg("--loader")
            .arg(&self.loader)
            .args(["--here", &case.name, &device_index.to_string()])
            .envs(self.environment.iter().cloned())
            .envs(quiet)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()?;
        let status = child.wait_timeout(self.timeout)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let output = read_end(log)?;
        Ok(Exit { status, output })
    }
}

fn read_end(mut log: File) -> io::Result<String> {
    let start = log.metadata()?.len().saturating_sub(OUTPUT_BYTES);
    log.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// The reason need not be the last line, since the tracer or a driver may print at exit.
fn reason_for_skip(output: &str) -> &str {
    match output.rsplit_once(SKIP_PREFIX) {
        Some((_, rest)) => rest.lines().next().unwrap_or_default(),
        None => "",
    }
}
