//! `UR_TRACE_FILTER`: which calls are shown.

use regex_lite::RegexBuilder;
use ur_api::call::{FUNCTIONS, Function, ID_LIMIT};
use ur_api::setting::{clean, parts};

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    functions: [bool; ID_LIMIT],
    pub failures_only: bool,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            functions: [true; ID_LIMIT],
            failures_only: false,
        }
    }
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut filter, mut wanted, mut unwanted) = (Self::default(), Vec::new(), Vec::new());
        for term in parts(&text.replace("! ", "!"), &[',', ';', ' ']) {
            match term.strip_prefix(['!', '-']) {
                _ if ["failures", "errors"].contains(&&*term.to_lowercase()) => {
                    filter.failures_only = true
                }
                Some(pattern) => unwanted.extend(matching(clean(pattern))?),
                None => wanted.extend(matching(term)?),
            }
        }
        filter.functions = std::array::from_fn(|id| {
            (wanted.is_empty() || wanted.contains(&id)) && !unwanted.contains(&id)
        });
        Ok(filter)
    }

    #[inline]
    pub fn has(&self, function: &Function) -> bool {
        self.functions[function.id.0 as usize]
    }
}

/// The ids of the functions whose whole name fits or, if there are none, a part of whose name does.
fn matching(pattern: &str) -> Result<Vec<usize>, String> {
    const ADVICE: &str =
        "use names, patterns such as urEnqueue*, `!` before those to leave out, and `failures`";
    // No name repeats a letter at will, so a star means the same in a glob and in a regular expression.
    let expression = pattern.replace(".*", "*").replace('*', ".*");
    for expression in [format!("^(?:{expression})$"), expression] {
        let regex = RegexBuilder::new(&expression)
            .case_insensitive(true)
            .build();
        let regex =
            regex.map_err(|error| format!("{pattern:?} is no pattern ({error}); {ADVICE}"))?;
        let found = FUNCTIONS
            .iter()
            .filter(|function| regex.is_match(function.name));
        if let ids @ [_, ..] = &found
            .map(|function| function.id.0 as usize)
            .collect::<Vec<_>>()[..]
        {
            return Ok(ids.into());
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
