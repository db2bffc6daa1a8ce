//! The API table (`ur-api/table/api.txt`): its model and its text form.

pub mod header;
pub mod import;
pub mod print;
pub mod rust;
pub mod snapshot;

use anyhow::{Context, Result, ensure};
use std::fmt;

pub const PATH: &str = "ur-api/table/api.txt";

const KINDS: &[&str] = &[
    "string", "alias", "handle", "enum", "flags", "struct", "union", "callback", "function",
    "table",
];

#[derive(Clone, Default)]
pub struct Table {
    /// The comment lines at the top of the file.
    preamble: String,
    pub items: Vec<Item>,
}

/// An unindented line, `KIND NAME [VALUE]`, and the members under it.
#[derive(Clone)]
pub struct Item {
    pub kind: String,
    pub name: String,
    pub value: String,
    pub members: Vec<Member>,
}

/// An indented line, `NAME: VALUE [| ATTRIBUTE, ...]`. The value is a C type or a number.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub value: String,
    pub attributes: Vec<String>,
}

impl Table {
    pub fn read() -> Result<Self> {
        Self::parse(&std::fs::read_to_string(crate::root().join(PATH))?)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut table = Self::default();
        for (line, number) in text
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
        {
            table
                .parse_line(line)
                .with_context(|| format!("{PATH}:{number}: `{line}`"))?;
        }
        Ok(table)
    }

    fn parse_line(&mut self, line: &str) -> Result<()> {
        if line.starts_with('#') {
            self.preamble += &format!("{line}\n");
        } else if line.starts_with(char::is_whitespace) {
            let (name, rest) = line.split_once(':').context("a member is `NAME: VALUE`")?;
            let (value, attributes) = rest.split_once('|').unwrap_or((rest, ""));
            let attributes = attributes
                .split(',')
                .map(str::trim)
                .filter(|word| !word.is_empty());
            let member = Member::new(
                name.trim(),
                value.trim(),
                attributes.map(Into::into).collect(),
            );
            self.items
                .last_mut()
                .context("a member needs an item above it")?
                .members
                .push(member);
        } else {
            let mut words = line.trim().splitn(3, ' ');
            let (kind, name) = words
                .next()
                .zip(words.next())
                .context("an item is `KIND NAME [VALUE]`")?;
            ensure!(KINDS.contains(&kind), "the kinds are {}", KINDS.join(", "));
            self.items.push(Item::new(
                kind,
                name,
                words.next().unwrap_or(""),
                Vec::new(),
            ));
        }
        Ok(())
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Item> {
        self.items.iter().filter(move |item| item.kind == kind)
    }

    /// Adds the items and enumerators that only `other` has. Nothing that is here changes.
    pub fn extend(&mut self, other: Self) {
        for new in other.items {
            match self.items.iter_mut().find(|item| item.name == new.name) {
                None => self.items.push(new),
                Some(item) if matches!(item.kind.as_str(), "enum" | "flags") => {
                    for member in new.members {
                        if item.members.iter().all(|known| known.name != member.name) {
                            item.members.push(member);
                        }
                    }
                }
                Some(_) => {}
            }
        }
    }
}

impl Item {
    pub fn new(kind: &str, name: &str, value: &str, members: Vec<Member>) -> Self {
        Self {
            kind: kind.into(),
            name: name.into(),
            value: value.into(),
            members,
        }
    }

    /// For flags: the type that holds a set of them, `ur_queue_flags_t` for `ur_queue_flag_t`.
    pub fn flags_type(&self) -> String {
        self.name.replace("_flag_t", "_flags_t")
    }
}

impl Member {
    pub fn new(name: &str, value: &str, attributes: Vec<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            attributes,
        }
    }

    /// The value of the attribute `key=value`.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.preamble)?;
        let mut after_members = true;
        for item in &self.items {
            if after_members || !item.members.is_empty() {
                writeln!(f)?;
            }
            after_members = !item.members.is_empty();
            writeln!(
                f,
                "{}",
                format!("{} {} {}", item.kind, item.name, item.value).trim_end()
            )?;
            for Member {
                name,
                value,
                attributes,
            } in &item.members
            {
                let bar = if attributes.is_empty() { "" } else { " | " };
                writeln!(f, "  {name}: {value}{bar}{}", attributes.join(", "))?;
            }
        }
        Ok(())
    }
}
