//! Checks that every name in the table refers to something, so that no misspelling turns a check off.
//!
//! The types of a condition's arguments are left to the compiler, which sees the generated calls.

use super::{Access, CODE_PREFIX, Item, Kind, Member, PATH, Phase, Requirement, Table};
use anyhow::{Context, Result, bail, ensure};

/// The attributes that stand alone. Each is a constant of `ur_api::reflect::Role`.
const ROLES: &[&str] = &[
    "out",
    "optional",
    "no_length",
    "dimensions",
    "wait_list",
    "sync_points",
    "chain",
    "unchecked",
    "retain",
    "release",
    "borrowed",
    "usm",
    "usm_only",
    "kernel_argument",
];

/// The attributes that name another member of the same item, in the order that `record!` takes them.
pub const LINKS: [&str; 5] = ["count", "bytes", "tag", "or", "size"];

pub fn verify(table: &Table) -> Result<()> {
    for item in &table.items {
        verify_item(table, item)
            .with_context(|| format!("{PATH}: {} {}", item.kind.keyword(), item.name))?;
    }
    Ok(())
}

fn verify_item(table: &Table, item: &Item) -> Result<()> {
    for member in &item.members {
        verify_attributes(item, member).with_context(|| format!("member {}", member.name))?;
    }
    if item.kind != Kind::Function {
        let is_plain = item.requirements.is_empty() && item.returns.is_empty();
        ensure!(is_plain, "only a function has conditions and results");
    }
    match item.kind {
        Kind::Function => verify_function(table, item),
        Kind::Condition => {
            verify_sentence(item)?;
            verify_code(table, &item.value)
        }
        Kind::Layout => {
            let slots = item.members.iter().flat_map(|row| row.value.split(' '));
            for slot in slots {
                let function = table.find(Kind::Function, slot);
                ensure!(function.is_some(), "there is no function {slot}");
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn verify_attributes(item: &Item, member: &Member) -> Result<()> {
    for attribute in &member.attributes {
        match attribute.split_once('=') {
            None if ROLES.contains(&attribute.as_str()) => {}
            // These name a type and a constant, which the compiler looks up.
            Some(("type" | "when", _)) => {}
            Some((key, other)) if LINKS.contains(&key) => {
                ensure!(item.member(other).is_some(), "there is no member {other}");
            }
            _ => bail!("`{attribute}` is no attribute; the head of the table lists them"),
        }
    }
    Ok(())
}

fn verify_sentence(item: &Item) -> Result<()> {
    ensure!(
        item.sentence.ends_with('.'),
        "it needs a sentence: under its first line, add `  > ` and what it does, in your own \
         words and with a full stop"
    );
    ensure!(
        !item.sentence.contains("*/") && !item.sentence.contains('|'),
        "a sentence goes into C comments and Markdown tables, so it cannot hold `*/` or `|`"
    );
    Ok(())
}

fn verify_function(table: &Table, function: &Item) -> Result<()> {
    verify_sentence(function)?;
    for requirement in &function.requirements {
        verify_requirement(table, function, requirement)
            .with_context(|| format!("`{requirement}`"))?;
    }
    ensure!(
        function.requirements.is_sorted_by_key(|line| line.phase),
        "conditions are checked in the order early, require, bound, so list them in that order"
    );
    for code in &function.returns {
        verify_code(table, code)?;
    }
    Ok(())
}

fn verify_requirement(table: &Table, function: &Item, requirement: &Requirement) -> Result<()> {
    let name = &requirement.condition;
    let condition = table
        .find(Kind::Condition, name)
        .with_context(|| format!("there is no condition {name}"))?;
    let expected = (1..)
        .take_while(|number| condition.sentence.contains(&format!("${number}")))
        .count();
    ensure!(
        requirement.arguments.len() == expected,
        "the sentence of {name} speaks of {expected} argument(s)"
    );
    for argument in &requirement.arguments {
        let name = &argument.parameter;
        let parameter = function
            .member(name)
            .with_context(|| format!("there is no parameter {name}"))?;
        if argument.access == Access::Value {
            continue;
        }
        // The generated code follows these pointers, and relies on all that is checked here.
        ensure!(
            requirement.phase != Phase::Early,
            "an early condition runs before {name} is known to be valid, so it cannot follow it"
        );
        ensure!(
            parameter.is_pointer() && !parameter.has("out"),
            "{name} does not point to an input"
        );
        ensure!(
            parameter.attribute("count").is_some() == (argument.access == Access::List),
            "write `{name}[]` if it has a `count`, and `*{name}` if not"
        );
    }
    verify_code(table, table.code(requirement))
}

fn verify_code(table: &Table, code: &str) -> Result<()> {
    let name = format!("{CODE_PREFIX}{code}");
    let results = table.find(Kind::Enum, "ur_result_t");
    let is_known = results.is_some_and(|results| results.member(&name).is_some());
    ensure!(is_known, "there is no result {name}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::edited;
    use super::*;

    #[test]
    fn the_checked_in_table_passes() {
        verify(&Table::read().unwrap()).unwrap();
    }

    #[test]
    fn each_mistake_is_named() {
        for (from, to, complaint) in [
            ("nonzero(size)", "nonzero(sise)", "no parameter sise"),
            ("nonzero(size)", "non_zero(size)", "no condition non_zero"),
            ("nonzero(size)", "nonzero(size, size)", "of 1 argument"),
            ("else INVALID_VALUE", "else INVALID", "no result"),
            ("nonzero INVALID_SIZE", "nonzero SIZE", "no result"),
            ("\n  returns ", "\n  returns LOST, ", "no result"),
            ("| out, optional", "| out, optinal", "`optinal` is no"),
            ("count=NumEntries", "count=Entries", "no member Entries"),
            (": urAdapterGet ", ": urAdaptorGet ", "no function"),
            ("require no_failed", "early no_failed", "cannot follow"),
            ("(*pUSMDesc)", "(pUSMDesc[])", "if it has a `count`"),
            ("(*pUSMDesc)", "(*ppMem)", "does not point to an input"),
            ("require not_empty", "bound not_empty", "in that order"),
            ("  > Adds a reference to a queue.\n", "", "needs a sentence"),
        ] {
            let error = verify(&edited(from, to).unwrap()).expect_err(to);
            let error = format!("{error:#}");
            assert!(error.contains(complaint), "{to}: {error}");
        }
    }
}
