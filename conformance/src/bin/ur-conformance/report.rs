//! The results, as text and as JSON.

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
        self.cases.iter().filter(|case| case.outcome == outcome).count()
    }
}

impl Report {
    pub fn new(devices: Vec<DeviceResults>) -> Self {
        Self { version: 1, devices }
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.devices.iter().map(|device| device.count(outcome)).sum()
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
