//! The record of every ABI fact that has been published. It only grows.

use super::{Item, Table};
use std::collections::BTreeSet;

pub const PATH: &str = "ur-api/table/published.txt";

const MARK: &str =
    "# Extended by `cargo xtask generate`. Never edit or remove a line: programs depend on each.";

/// One line for each thing that a compiled program may rely on.
fn facts(table: &Table) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for Item {
        kind,
        name,
        value,
        members,
    } in &table.items
    {
        match kind.as_str() {
            "enum" | "flags" | "table" => facts.extend(members.iter().map(|member| {
                let ty = member
                    .attribute("type")
                    .map(|ty| format!(" {ty}"))
                    .unwrap_or_default();
                format!("{kind} {name} {} = {}{ty}", member.name, member.value)
            })),
            "handle" => facts.extend([format!("handle {name}")]),
            _ => {
                let list: Vec<_> = members
                    .iter()
                    .map(|m| format!("{} {}", m.value, m.name))
                    .collect();
                facts.insert(format!("{kind} {name} {value}({})", list.join(", ")));
            }
        }
    }
    facts
}

/// The snapshot with the table's additions, or an error that lists the published facts that are gone.
pub fn extend(published: &str, table: &Table) -> anyhow::Result<String> {
    let facts = facts(table);
    let lost: Vec<_> = published
        .lines()
        .filter(|line| *line != MARK && !facts.contains(*line))
        .collect();
    anyhow::ensure!(
        lost.is_empty(),
        "the ABI only grows, but the table changes or drops:\n{}",
        lost.join("\n")
    );
    Ok(facts
        .iter()
        .fold(format!("{MARK}\n"), |text, fact| text + fact + "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_edit(from: &str, to: &str) -> anyhow::Result<String> {
        let read = |path| std::fs::read_to_string(crate::root().join(path)).unwrap();
        let text = read(super::super::PATH);
        assert!(text.contains(from));
        extend(&read(PATH), &Table::parse(&text.replacen(from, to, 1))?)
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
