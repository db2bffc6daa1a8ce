//! The model of the API table, `ur-api/table/api.txt`, whose head explains the notation.
//!
//! `text` reads and writes the file, `import` adds to it, and `verify` and `snapshot` decide whether
//! it may be used. Each of the other modules writes generated files from a table that has passed.

pub mod conditions;
pub mod header;
pub mod import;
pub mod print;
mod prose;
pub mod reference;
pub mod rust;
pub mod snapshot;
mod text;
pub mod verify;

use anyhow::Result;

pub const PATH: &str = "ur-api/table/api.txt";

/// The table writes result codes without this.
const CODE_PREFIX: &str = "UR_RESULT_ERROR_";

#[derive(Clone, Default)]
pub struct Table {
    /// The comment lines at the top of the file.
    preamble: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    String,
    Alias,
    Handle,
    Enum,
    Flags,
    Struct,
    Union,
    Callback,
    Condition,
    Function,
    /// The dispatch tables of one oneAPI release.
    Layout,
}

/// An unindented line, `KIND NAME [VALUE]`, and the lines under it.
#[derive(Clone)]
pub struct Item {
    pub kind: Kind,
    pub name: String,
    pub value: String,
    /// Only functions and conditions have one.
    pub sentence: String,
    pub members: Vec<Member>,
    pub requirements: Vec<Requirement>,
    /// The codes that adapters give besides those of the checks.
    pub returns: Vec<String>,
}

/// An indented line, `NAME: VALUE [| ATTRIBUTE, ...]`. The value is a C type or a number.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub value: String,
    pub attributes: Vec<String>,
}

/// A function's use of a condition: `PHASE CONDITION(ARGUMENT, ...) [else CODE]`.
#[derive(Clone)]
pub struct Requirement {
    pub phase: Phase,
    pub condition: String,
    pub arguments: Vec<Argument>,
    /// Replaces the condition's own code.
    pub code: Option<String>,
}

/// When a condition is checked. The phases run in this order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    Early,
    Require,
    Bound,
}

#[derive(Clone)]
pub struct Argument {
    pub parameter: String,
    pub access: Access,
}

/// What a condition is given of a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// `p`
    Value,
    /// `*p`
    Pointee,
    /// `p[]`
    List,
}

impl Table {
    pub fn read() -> Result<Self> {
        Self::parse(&std::fs::read_to_string(crate::root().join(PATH))?)
    }

    pub fn functions(&self) -> impl Iterator<Item = &Item> {
        self.of_kind(Kind::Function)
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |item| item.kind == kind)
    }

    fn find(&self, kind: Kind, name: &str) -> Option<&Item> {
        self.of_kind(kind).find(|item| item.name == name)
    }

    /// The item that defines the type of a member, or the type that the member points to.
    fn type_of(&self, member: &Member) -> Option<&Item> {
        let name = member.value.trim_start_matches("const ");
        let name = name.trim_end_matches([' ', '*']);
        self.items.iter().find(|item| item.type_name() == name)
    }

    /// The definition behind a requirement of a verified table.
    fn condition(&self, requirement: &Requirement) -> &Item {
        self.find(Kind::Condition, &requirement.condition)
            .expect("a verified table defines each condition")
    }

    /// The result of a call that fails the requirement.
    fn code<'a>(&'a self, requirement: &'a Requirement) -> &'a str {
        match &requirement.code {
            Some(code) => code,
            None => &self.condition(requirement).value,
        }
    }

    /// Adds the items and enumerators that only `other` has. Nothing that is here changes.
    pub fn extend(&mut self, other: Self) {
        for new in other.items {
            let Some(known) = self.items.iter_mut().find(|item| item.name == new.name) else {
                self.items.push(new);
                continue;
            };
            if matches!(known.kind, Kind::Enum | Kind::Flags) {
                for member in new.members {
                    if known.member(&member.name).is_none() {
                        known.members.push(member);
                    }
                }
            }
        }
    }
}

impl Item {
    fn new(kind: Kind, name: &str, value: &str, members: Vec<Member>) -> Self {
        Self {
            kind,
            name: name.into(),
            value: value.into(),
            sentence: String::new(),
            members,
            requirements: Vec::new(),
            returns: Vec::new(),
        }
    }

    fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The name under which members use this type. For the flags `ur_queue_flag_t` that is the type
    /// of a set of them, `ur_queue_flags_t`.
    fn type_name(&self) -> String {
        match self.kind {
            Kind::Flags => self.name.replace("_flag_t", "_flags_t"),
            _ => self.name.clone(),
        }
    }
}

impl Member {
    fn new(name: &str, value: &str, attributes: Vec<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            attributes,
        }
    }

    fn has(&self, role: &str) -> bool {
        self.attributes.iter().any(|word| word == role)
    }

    /// The value of the attribute `key=value`.
    fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn is_pointer(&self) -> bool {
        self.value.ends_with('*')
    }
}

/// The checked-in table, with the first occurrence of `from` replaced.
#[cfg(test)]
fn edited(from: &str, to: &str) -> Result<Table> {
    let text = std::fs::read_to_string(crate::root().join(PATH))?;
    assert!(text.contains(from), "the table lacks {from:?}");
    Table::parse(&text.replacen(from, to, 1))
}
