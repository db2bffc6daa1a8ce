//! The results, as text, JSON and JUnit XML.
//!
//! The JSON is these structs, serialised. Other programs read it, so its fields only grow.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use std::path::PathBuf;
use std::time::Duration;

const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

const OUTCOMES: [Outcome; 3] = [Outcome::Passed, Outcome::Failed, Outcome::Skipped];

#[derive(Serialize)]
pub struct CaseResult {
    pub name: String,
    pub outcome: Outcome,
    /// Why the case failed or was skipped.
    pub message: String,
    pub seconds: f32,
    #[serde(skip)]
    pub correction: Option<Correction>,
}

/// The lines by which a list of expected skips differs from the result of one case.
pub struct Correction {
    pub file: PathBuf,
    pub remove: Option<String>,
    pub add: Option<String>,
}

#[derive(Serialize)]
pub struct DeviceResults {
    pub device: String,
    pub cases: Vec<CaseResult>,
}

#[derive(Serialize)]
pub struct Report {
    version: u32,
    devices: Vec<DeviceResults>,
}

impl CaseResult {
    pub fn print(&self) {
        let name = &self.name;
        let message = self.message.replace('\n', "\n          ");
        match self.outcome {
            Outcome::Passed => println!("  ok      {name}"),
            Outcome::Failed => println!("  FAILED  {name}: {message}"),
            Outcome::Skipped => println!("  skipped {name}: {message}"),
        }
    }

    fn junit(&self) -> TestCase {
        let mut status = match self.outcome {
            Outcome::Passed => TestCaseStatus::success(),
            Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Outcome::Skipped => TestCaseStatus::skipped(),
        };
        status.set_message(&self.message);
        let mut case = TestCase::new(&self.name, status);
        case.set_time(Duration::from_secs_f32(self.seconds));
        case
    }
}

impl DeviceResults {
    fn cases_with(&self, outcome: Outcome) -> impl Iterator<Item = &CaseResult> {
        self.cases
            .iter()
            .filter(move |case| case.outcome == outcome)
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.cases_with(outcome).count()
    }

    /// Names the cases that failed again, since their own lines may be far up in a long log.
    fn print_failures(&self) {
        let failures = self.cases_with(Outcome::Failed);
        let names: Vec<&str> = failures.map(|case| case.name.as_str()).collect();
        if !names.is_empty() {
            println!("\nFailed on {}: {}", self.device, names.join(" "));
        }
    }

    /// Prints the lines bare, so that they can be pasted into the list.
    fn print_corrections(&self) {
        let corrections: Vec<&Correction> = self
            .cases
            .iter()
            .flat_map(|case| &case.correction)
            .collect();
        let Some(first) = corrections.first() else {
            return;
        };
        let file = first.file.display();
        println!("\n# If {} is right, correct {file}.", self.device);
        print_section(
            "# Remove:",
            corrections.iter().flat_map(|edit| &edit.remove),
        );
        print_section("# Add:", corrections.iter().flat_map(|edit| &edit.add));
    }
}

/// Prints nothing if there are no lines.
fn print_section<'a>(heading: &str, lines: impl Iterator<Item = &'a String>) {
    for (index, line) in lines.enumerate() {
        if index == 0 {
            println!("{heading}");
        }
        println!("{line}");
    }
}

impl Report {
    pub fn new(devices: Vec<DeviceResults>) -> Self {
        Self {
            version: JSON_VERSION,
            devices,
        }
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.devices
            .iter()
            .map(|device| device.count(outcome))
            .sum()
    }

    pub fn junit(&self) -> anyhow::Result<String> {
        let mut report = quick_junit::Report::new("ur-conformance");
        for results in &self.devices {
            let mut suite = TestSuite::new(&results.device);
            suite.add_test_cases(results.cases.iter().map(CaseResult::junit));
            report.add_test_suite(suite);
        }
        Ok(report.to_string()?)
    }

    /// Prints what follows the lines of the single cases.
    pub fn print(&self) {
        for results in &self.devices {
            results.print_failures();
            results.print_corrections();
        }
        println!("\npassed  failed  skipped  device");
        for results in &self.devices {
            let [passed, failed, skipped] = OUTCOMES.map(|outcome| results.count(outcome));
            println!("{passed:6}  {failed:6}  {skipped:7}  {}", results.device);
        }
        let [passed, failed, skipped] = OUTCOMES.map(|outcome| self.count(outcome));
        println!("\n{passed} passed, {failed} failed, {skipped} skipped");
    }
}
