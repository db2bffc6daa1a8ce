//! The record of every ABI fact that has been published.
//!
//! Each fact is one line of text, so a changed fact shows as a published line that the table no
//! longer gives. The record only grows, and the form of a line must never change.

use super::{Item, Kind, Table};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

pub const PATH: &str = "ur-api/table/published.txt";

const MARK: &str =
    "# Extended by `cargo xtask generate`. Never edit or remove a line: programs depend on each.";

/// One line for each thing about an item that a compiled program may rely on.
fn facts(item: &Item) -> Vec<String> {
    let start = format!("{} {}", item.kind.keyword(), item.name);
    match item.kind {
        Kind::Condition => Vec::new(),
        Kind::Handle => vec![start],
        // These may gain members, so each member is a fact of its own.
        Kind::Enum | Kind::Flags | Kind::Layout => {
            let mut facts = Vec::new();
            for member in &item.members {
                let mut fact = format!("{start} {} = {}", member.name, member.value);
                if let Some(payload) = member.attribute("type") {
                    fact += &format!(" {payload}");
                }
                facts.push(fact);
            }
            facts
        }
        _ => {
            let members: Vec<_> = item
                .members
                .iter()
                .map(|member| format!("{} {}", member.value, member.name))
                .collect();
            vec![format!("{start} {}({})", item.value, members.join(", "))]
        }
    }
}

/// The snapshot with the table's additions, or an error that lists the published facts that are gone.
pub fn extend(published: &str, table: &Table) -> Result<String> {
    let facts: BTreeSet<_> = table.items.iter().flat_map(facts).collect();
    let lost: Vec<_> = published
        .lines()
        .filter(|line| *line != MARK && !facts.contains(*line))
        .collect();
    ensure!(
        lost.is_empty(),
        "the ABI only grows, but the table changes or drops:\n{}",
        lost.join("\n")
    );
    Ok(format!("{MARK}\n{}\n", Vec::from_iter(facts).join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_edit(from: &str, to: &str) -> Result<String> {
        let published = std::fs::read_to_string(crate::root().join(PATH))?;
        extend(&published, &super::super::edited(from, to)?)
    }

    #[test]
    fn the_table_keeps_every_published_fact() {
        after_edit("", "").unwrap();
    }

    #[test]
    fn additions_pass() {
        let added = after_edit(
            "  UR_BACKEND_HIP:",
            "  UR_BACKEND_NEW: 77\n  UR_BACKEND_HIP:",
        )
        .unwrap();
        assert!(added.contains("UR_BACKEND_NEW = 77"));
    }

    #[test]
    fn any_other_change_fails() {
        for (from, to, lost) in [
            ("UR_BACKEND_HIP: 4", "UR_BACKEND_HIP: 44", "UR_BACKEND_HIP"),
            (
                "function urQueueFlush ",
                "function urQueueFlush2 ",
                "urQueueFlush",
            ),
            (
                "  computeIndex: uint32_t",
                "  computeIndex: uint64_t",
                "ur_queue_index_properties_t",
            ),
            (
                "  computeIndex: uint32_t",
                "  computeIndex: uint32_t\n  more: int",
                "ur_queue_index_properties_t",
            ),
            ("  pKernelName: const char *\n", "", "urKernelCreate"),
        ] {
            assert!(
                after_edit(from, to).unwrap_err().to_string().contains(lost),
                "{to}"
            );
        }
    }
}
