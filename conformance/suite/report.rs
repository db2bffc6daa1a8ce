//! The results, as text, JSON and JUnit XML.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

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
    /// Why it failed or was skipped.
    pub message: String,
    pub seconds: f32,
}

#[derive(Serialize)]
pub struct DeviceResults {
    pub device: String,
    pub cases: Vec<CaseResult>,
}

#[derive(Serialize)]
pub struct Report {
    /// Of this JSON format.
    version: u32,
    devices: Vec<DeviceResults>,
}

impl CaseResult {
    pub fn print(&self) {
        let (name, message) = (&self.name, self.message.replace('\n', "\n          "));
        match self.outcome {
            Outcome::Passed => println!("  ok      {name}"),
            Outcome::Failed => println!("  FAILED  {name}: {message}"),
            Outcome::Skipped => println!("  skipped {name}: {message}"),
        }
    }
}

impl DeviceResults {
    fn count(&self, outcome: Outcome) -> usize {
        self.cases
            .iter()
            .filter(|case| case.outcome == outcome)
            .count()
    }
}

impl Report {
    pub fn new(devices: Vec<DeviceResults>) -> Self {
        Self {
            version: 1,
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
        let case = |result: &CaseResult| {
            let mut status = match result.outcome {
                Outcome::Passed => TestCaseStatus::success(),
                Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
                Outcome::Skipped => TestCaseStatus::skipped(),
            };
            status.set_message(&result.message);
            let mut case = TestCase::new(&result.name, status);
            case.set_time(std::time::Duration::from_secs_f32(result.seconds));
            case
        };
        let mut report = quick_junit::Report::new("ur-conformance");
        for results in &self.devices {
            let mut suite = TestSuite::new(&results.device);
            suite.add_test_cases(results.cases.iter().map(case));
            report.add_test_suite(suite);
        }
        Ok(report.to_string()?)
    }

    pub fn print(&self) {
        println!("\npassed  failed  skipped  device");
        for results in &self.devices {
            let [passed, failed, skipped] = OUTCOMES.map(|outcome| results.count(outcome));
            println!("{passed:6}  {failed:6}  {skipped:7}  {}", results.device);
        }
        let [passed, failed, skipped] = OUTCOMES.map(|outcome| self.count(outcome));
        println!("\n{passed} passed, {failed} failed, {skipped} skipped");
    }
}
