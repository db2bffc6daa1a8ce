//! `UR_TRACE_FILTER`: which calls are shown.
//!
//! The user's text is matched against the names of all functions once, when it is read. After that,
//! a call costs one look-up by its id.

use crate::probe::is_probe;
use regex_lite::RegexBuilder;
use ur_api::call::{FUNCTIONS, Function, ID_LIMIT};
use ur_api::setting::{clean, parts};
use ur_api::{UR_RESULT_SUCCESS, ur_result_t};

const ADVICE: &str = "use names, patterns such as urEnqueue*, `!` before those to leave out, \
                      `failures` and `probes`";

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// Whether each function is shown, by its id.
    functions: [bool; ID_LIMIT],
    pub failures_only: bool,
    /// Whether libsycl's probes are shown. There may be hundreds of thousands.
    pub has_probes: bool,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            functions: [true; ID_LIMIT],
            failures_only: false,
            has_probes: false,
        }
    }
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut failures_only = false;
        let mut has_probes = false;
        let mut wanted = Vec::new();
        let mut unwanted = Vec::new();
        // A space separates terms, but not a `!` from its pattern.
        let text = text.replace("! ", "!");
        for term in parts(&text, &[',', ';', ' ']) {
            if matches!(term.to_lowercase().as_str(), "failures" | "errors") {
                failures_only = true;
            } else if term.eq_ignore_ascii_case("probes") {
                has_probes = true;
            } else if let Some(pattern) = term.strip_prefix(['!', '-']) {
                unwanted.extend(matching(clean(pattern))?);
            } else {
                wanted.extend(matching(term)?);
            }
        }
        let is_shown = |id| (wanted.is_empty() || wanted.contains(&id)) && !unwanted.contains(&id);
        Ok(Self {
            functions: std::array::from_fn(is_shown),
            failures_only,
            has_probes,
        })
    }

    #[inline]
    pub fn has(&self, function: &Function) -> bool {
        self.functions[function.id.0 as usize]
    }

    /// Whether a call of a function that the filter has is shown with this result.
    #[inline]
    pub fn shows(&self, function: &Function, result: ur_result_t) -> bool {
        if result == UR_RESULT_SUCCESS {
            !self.failures_only
        } else {
            self.has_probes || !is_probe(function, result)
        }
    }
}

/// The ids of the functions whose whole name fits or, if there are none, a part of whose name does.
fn matching(pattern: &str) -> Result<Vec<usize>, String> {
    // No name repeats a letter at will, so a star means the same in a glob and in a regular
    // expression.
    let part_of_name = pattern.replace(".*", "*").replace('*', ".*");
    let whole_name = format!("^(?:{part_of_name})$");
    for expression in [whole_name, part_of_name] {
        let regex = RegexBuilder::new(&expression)
            .case_insensitive(true)
            .build()
            .map_err(|error| format!("{pattern:?} is no pattern ({error}); {ADVICE}"))?;
        let ids: Vec<_> = FUNCTIONS
            .iter()
            .filter(|function| regex.is_match(function.name))
            .map(|function| function.id.0 as usize)
            .collect();
        if !ids.is_empty() {
            return Ok(ids);
        }
    }
    Err(format!("{pattern:?} matches no function; {ADVICE}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<&'static str> {
        let filter = Filter::parse(text).unwrap();
        FUNCTIONS
            .iter()
            .filter(|function| filter.has(function))
            .map(|function| function.name)
            .collect()
    }

    #[test]
    fn names_globs_and_expressions_choose_functions() {
        assert_eq!(names("urDeviceGet"), ["urDeviceGet"]);
        for typed in [
            "urQueueF*",
            "urqueuef.*",
            " 'urQueueFinish' ;; URQUEUEFLUSH, ",
            "urQueue(Finish|Flush)",
            "QueueF",
        ] {
            assert_eq!(names(typed), ["urQueueFinish", "urQueueFlush"], "{typed}");
        }
        assert_eq!(names("urQueueF*, ! *Flush"), ["urQueueFinish"]);
        assert_eq!(names("!urQueueFlush").len(), FUNCTIONS.len() - 1);
        assert_eq!(
            Filter::parse("Failures").unwrap(),
            Filter {
                failures_only: true,
                ..Filter::default()
            }
        );
    }

    #[test]
    fn a_mistake_is_named() {
        assert!(
            Filter::parse("urQueue*,urQeueu*")
                .unwrap_err()
                .contains("\"urQeueu*\" matches no function")
        );
        assert!(Filter::parse("ur(").unwrap_err().contains("is no pattern"));
    }
}
