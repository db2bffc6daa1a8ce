//! Says in English what the table's notation says, for the rustdoc and for the reference page.

use super::{Member, Requirement, Table};

/// A sentence for each of a member's attributes that concerns a caller.
pub fn notes(member: &Member) -> Vec<String> {
    let mut notes = Vec::new();
    let roles = [
        ("out", "Output."),
        ("chain", "Starts a chain of further structs."),
        ("retain", "Gains a reference."),
        ("release", "Is released."),
        ("borrowed", "The caller gets no reference."),
    ];
    for (role, note) in roles {
        if member.has(role) {
            notes.push(note.into());
        }
    }
    if let Some(other) = member.attribute("or") {
        notes.push(format!("May be null if `{other}` is not."));
    } else if member.has("optional") {
        notes.push("May be null.".into());
    }
    if let Some(count) = member.attribute("count") {
        notes.push(format!("Has `{count}` entries."));
    }
    if let Some(bytes) = member.attribute("bytes") {
        notes.push(format!("Has `{bytes}` bytes."));
    }
    if let Some(tag) = member.attribute("tag") {
        notes.push(format!("`{tag}` selects its type."));
    }
    if let Some(value) = member.attribute("when") {
        notes.push(format!("Is selected by `{value}`."));
    }
    notes
}

/// The condition's sentence, about the parameters that this use of it names.
pub fn requirement(table: &Table, requirement: &Requirement) -> String {
    let mut sentence = table.condition(requirement).sentence.clone();
    for (index, argument) in requirement.arguments.iter().enumerate() {
        let placeholder = format!("${}", index + 1);
        sentence = sentence.replace(&placeholder, &format!("`{}`", argument.parameter));
    }
    sentence
}
