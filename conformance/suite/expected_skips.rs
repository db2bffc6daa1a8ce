//! A driver's list of the cases that it is expected to skip, for `--expect-skips`.
//!
//! Without a list, a device that loses a feature only turns passes into skips, and the run still
//! succeeds. A list has a line `CASE: REASON` for each skip, with the reason as the case prints it.
//! It must match both ways: an unlisted skip fails, and so does a listed case that passes, unless
//! its line starts with `maybe`. Cases that a filter leaves out are not judged, so one list serves
//! every selection. Empty lines and those that start with `#` are ignored.

use crate::cases::Case;
use crate::report::{CaseResult, Correction, Outcome};
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub struct ExpectedSkips {
    file: PathBuf,
    by_case: HashMap<String, ExpectedSkip>,
}

struct ExpectedSkip {
    line: String,
    reason: String,
    depends_on_machine: bool,
}

impl ExpectedSkips {
    /// Reads a list, in which every line must name one of `cases`.
    pub fn read(file: &Path, cases: &[Case]) -> Result<Self> {
        let text =
            std::fs::read_to_string(file).with_context(|| format!("cannot read {file:?}"))?;
        let mut list = Self {
            file: file.into(),
            by_case: HashMap::new(),
        };
        for (index, line) in text.lines().enumerate() {
            let line = line.trim();
            if !line.is_empty() && !line.starts_with('#') {
                list.add(line, cases)
                    .with_context(|| format!("{}:{}", file.display(), index + 1))?;
            }
        }
        Ok(list)
    }

    fn add(&mut self, line: &str, cases: &[Case]) -> Result<()> {
        let after_maybe = line.strip_prefix("maybe ");
        let Some((name, reason)) = after_maybe.unwrap_or(line).split_once(": ") else {
            bail!("a line must be `CASE: REASON` or `maybe CASE: REASON`");
        };
        ensure!(
            cases.iter().any(|case| case.name == name),
            "no case is named {name}; --list shows the names"
        );
        let skip = ExpectedSkip {
            line: line.into(),
            reason: reason.into(),
            depends_on_machine: after_maybe.is_some(),
        };
        let earlier = self.by_case.insert(name.into(), skip);
        ensure!(earlier.is_none(), "{name} is listed twice");
        Ok(())
    }

    /// Turns a result that contradicts the list into a failure, with the edit that would mend it.
    pub fn judge(&self, result: &mut CaseResult) {
        let listed = self.by_case.get(&result.name);
        let file = self.file.display();
        let mut correction = Correction {
            file: self.file.clone(),
            remove: listed.map(|skip| skip.line.clone()),
            add: None,
        };
        match result.outcome {
            Outcome::Passed if listed.is_some_and(|skip| !skip.depends_on_machine) => {
                result.message = format!("it passes, but {file} expects a skip");
            }
            Outcome::Skipped if listed.is_none_or(|skip| skip.reason != result.message) => {
                correction.add = Some(format!("{}: {}", result.name, result.message));
                result.message = format!("{file} does not expect the skip: {}", result.message);
            }
            _ => return,
        }
        result.outcome = Outcome::Failed;
        result.correction = Some(correction);
    }
}
