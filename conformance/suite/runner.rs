//! Runs each case in a process of its own, so that a crash or a hang fails that case alone.

use crate::cases::Case;
use crate::report::{CaseResult, DeviceResults, Outcome};
use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use ur_conformance::calls::SKIPPED;
use wait_timeout::ChildExt;

/// How much of the end of a case's output is kept.
const OUTPUT_BYTES: u64 = 4096;

pub struct Runner {
    pub loader: PathBuf,
    pub timeout: Duration,
    pub jobs: usize,
    /// As it was before a driver was loaded: some ICD loaders cut `OCL_ICD_FILENAMES` short in place.
    pub environment: Vec<(OsString, OsString)>,
}

impl Runner {
    pub fn run(&self, cases: &[Case], index: usize, device: String) -> DeviceResults {
        println!("{device}");
        let results = Mutex::new(Vec::new());
        for (is_alone, jobs) in [(false, self.jobs), (true, 1)] {
            let waiting = Mutex::new(cases.iter().filter(|case| case.runs_alone() == is_alone));
            let work = || {
                for case in std::iter::from_fn(|| waiting.lock().unwrap().next()) {
                    let start = Instant::now();
                    let (outcome, message) = self
                        .isolated(case, index)
                        .unwrap_or_else(|error| (Outcome::Failed, error.to_string()));
                    let result = CaseResult {
                        name: case.name.clone(),
                        outcome,
                        message,
                        seconds: start.elapsed().as_secs_f32(),
                    };
                    result.print();
                    results.lock().unwrap().push(result);
                }
            };
            std::thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(work))));
        }
        let mut cases = results.into_inner().unwrap();
        cases.sort_by(|one, other| one.name.cmp(&other.name));
        DeviceResults { device, cases }
    }

    fn isolated(&self, case: &Case, index: usize) -> io::Result<(Outcome, String)> {
        let mut log = tempfile::tempfile()?;
        let mut child = Command::new(std::env::current_exe()?)
            .arg("--loader")
            .arg(&self.loader)
            .args(["--here", &case.name, &index.to_string()])
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()?;
        let status = child.wait_timeout(self.timeout)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let mut output = Vec::new();
        log.seek(io::SeekFrom::Start(
            log.metadata()?.len().saturating_sub(OUTPUT_BYTES),
        ))?;
        log.read_to_end(&mut output)?;
        let output = String::from_utf8_lossy(&output).trim().to_owned();
        Ok(match status {
            Some(status) if status.success() => (Outcome::Passed, String::new()),
            Some(status) if status.code() == Some(SKIPPED) => (
                Outcome::Skipped,
                output
                    .lines()
                    .rfind(|line| !line.starts_with(['-', '<']))
                    .unwrap_or_default()
                    .into(),
            ),
            Some(status) => (Outcome::Failed, format!("{status}\n{output}")),
            None => (
                Outcome::Failed,
                format!("no end after {:?}\n{output}", self.timeout),
            ),
        })
    }
}
