//! What the loader's search did, from its report.

use super::{Finding, fact, problem};
use std::path::Path;
use ur_api::setting;
use ur_loader::report::{AdapterFile, Discovery, Origin, SkipKind};

/// For a reason that comes with no advice of its own.
const GENERAL_ADVICE: &str =
    "if you need it, mend that or install it again; `ldd` shows what it lacks";

pub fn folders(discovery: &Discovery) -> Vec<Finding> {
    if let Some(forced) = setting::get("UR_ADAPTERS_FORCE_LOAD") {
        return vec![problem(
            format!("none, because UR_ADAPTERS_FORCE_LOAD is {forced:?}"),
            "unset it to find the other adapters",
        )];
    }
    let mut findings = Vec::new();
    for searched in &discovery.searched {
        let folder = &searched.folder;
        // Only a folder that the user named for adapters is expected to exist.
        if searched.origin == Origin::SearchPath && !Path::new(folder).is_dir() {
            findings.push(problem(
                format!("{folder} is no folder"),
                "correct UR_ADAPTERS_SEARCH_PATH",
            ));
        } else {
            findings.push(fact(format!("{folder} ({})", searched.source)));
        }
    }
    findings
}

pub fn files(discovery: &Discovery) -> Vec<Finding> {
    if discovery.candidates.is_empty() {
        return vec![problem(
            "none found",
            "install the runtime again, or name the adapters' folder in UR_ADAPTERS_SEARCH_PATH",
        )];
    }
    discovery.candidates.iter().map(file).collect()
}

fn file(file: &AdapterFile) -> Finding {
    let AdapterFile { name, path, .. } = file;
    let Some(reason) = &file.reason else {
        return fact(format!("{name}: loaded from {path}"));
    };
    if reason.kind == SkipKind::Shadowed {
        return fact(format!("{name}: {path} is not used, because {reason}"));
    }
    problem(
        format!("{name}: {path} is skipped: {}", reason.cause),
        reason.advice.as_deref().unwrap_or(GENERAL_ADVICE),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn finding_for(reason: Value) -> Finding {
        let skipped = json!({"name": "x", "path": "/x", "reason": reason});
        file(&serde_json::from_value(skipped).unwrap())
    }

    #[test]
    fn the_kind_and_not_the_wording_makes_a_problem() {
        let shadowed = finding_for(json!({"kind": "shadowed", "cause": "/y wins"}));
        assert_eq!(shadowed, fact("x: /x is not used, because /y wins"));
        let failed = finding_for(json!({"kind": "start_failed", "cause": "a bug was found first"}));
        assert_eq!(
            failed,
            problem("x: /x is skipped: a bug was found first", GENERAL_ADVICE)
        );
    }

    #[test]
    fn no_sentence_is_cut_to_find_advice() {
        let advised = finding_for(json!({"kind": "damaged", "cause": "a; b", "advice": "c; d"}));
        assert_eq!(advised, problem("x: /x is skipped: a; b", "c; d"));
        let plain = finding_for(json!({"kind": "start_failed", "cause": "a; b"}));
        assert_eq!(plain, problem("x: /x is skipped: a; b", GENERAL_ADVICE));
    }
}
