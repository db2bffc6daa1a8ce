//! The table's text form. Reading checks only the shape of each line, and leaves names to `verify`.
//!
//! `cargo xtask import` writes the whole file anew, so writing must give back exactly what was read.

use super::{Access, Argument, Item, Kind, Member, PATH, Phase, Requirement, Table};
use anyhow::{Context, Result, ensure};
use std::fmt;

const KINDS: [Kind; 11] = [
    Kind::String,
    Kind::Alias,
    Kind::Handle,
    Kind::Enum,
    Kind::Flags,
    Kind::Struct,
    Kind::Union,
    Kind::Callback,
    Kind::Condition,
    Kind::Function,
    Kind::Layout,
];

impl Kind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Alias => "alias",
            Self::Handle => "handle",
            Self::Enum => "enum",
            Self::Flags => "flags",
            Self::Struct => "struct",
            Self::Union => "union",
            Self::Callback => "callback",
            Self::Condition => "condition",
            Self::Function => "function",
            Self::Layout => "table",
        }
    }
}

impl Phase {
    pub const ALL: [Self; 3] = [Self::Early, Self::Require, Self::Bound];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Early => "early",
            Self::Require => "require",
            Self::Bound => "bound",
        }
    }
}

impl Table {
    pub fn parse(text: &str) -> Result<Self> {
        let mut table = Self::default();
        for (index, line) in text.lines().enumerate() {
            table
                .parse_line(line)
                .with_context(|| format!("{PATH}:{}: `{line}`", index + 1))?;
        }
        Ok(table)
    }

    fn parse_line(&mut self, line: &str) -> Result<()> {
        if line.trim().is_empty() {
            return Ok(());
        }
        if line.starts_with('#') {
            self.preamble += &format!("{line}\n");
        } else if line.starts_with(char::is_whitespace) {
            let item = self.items.last_mut();
            let item = item.context("an indented line needs an item above it")?;
            parse_indented(item, line.trim())?;
        } else {
            self.items.push(parse_item(line.trim())?);
        }
        Ok(())
    }
}

fn parse_item(line: &str) -> Result<Item> {
    let (keyword, rest) = line
        .split_once(' ')
        .context("an item is `KIND NAME [VALUE]`")?;
    let (name, value) = rest.split_once(' ').unwrap_or((rest, ""));
    let kind = KINDS
        .into_iter()
        .find(|kind| kind.keyword() == keyword)
        .with_context(|| format!("the kinds are {}", KINDS.map(Kind::keyword).join(", ")))?;
    Ok(Item::new(kind, name, value, Vec::new()))
}

fn parse_indented(item: &mut Item, line: &str) -> Result<()> {
    let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
    let phase = Phase::ALL
        .into_iter()
        .find(|phase| phase.keyword() == keyword);
    if keyword == ">" {
        ensure!(item.sentence.is_empty(), "an item has only one sentence");
        item.sentence = rest.into();
    } else if keyword == "returns" {
        item.returns.extend(split_list(rest).map(String::from));
    } else if let Some(phase) = phase {
        item.requirements.push(parse_requirement(phase, rest)?);
    } else {
        item.members.push(parse_member(line)?);
    }
    Ok(())
}

fn parse_member(line: &str) -> Result<Member> {
    let (name, rest) = line.split_once(':').context(
        "an indented line is `NAME: VALUE`, or starts with >, early, require, bound or returns",
    )?;
    let (value, attributes) = rest.split_once('|').unwrap_or((rest, ""));
    let attributes = split_list(attributes).map(String::from).collect();
    Ok(Member::new(name.trim(), value.trim(), attributes))
}

fn parse_requirement(phase: Phase, text: &str) -> Result<Requirement> {
    const FORM: &str = "a condition is used as `NAME(ARGUMENT, ...) [else CODE]`";
    let (condition, rest) = text.split_once('(').context(FORM)?;
    let (arguments, rest) = rest.split_once(')').context(FORM)?;
    let code = match rest {
        "" => None,
        _ => Some(rest.strip_prefix(" else ").context(FORM)?.into()),
    };
    Ok(Requirement {
        phase,
        condition: condition.into(),
        arguments: split_list(arguments).map(parse_argument).collect(),
        code,
    })
}

fn parse_argument(text: &str) -> Argument {
    let argument = |parameter: &str, access| Argument {
        parameter: parameter.into(),
        access,
    };
    if let Some(parameter) = text.strip_prefix('*') {
        argument(parameter, Access::Pointee)
    } else if let Some(parameter) = text.strip_suffix("[]") {
        argument(parameter, Access::List)
    } else {
        argument(text, Access::Value)
    }
}

fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|part| !part.is_empty())
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.preamble)?;
        // Only items of one line stand together with no blank line between them.
        let mut follows_block = true;
        for item in &self.items {
            let is_block = !item.members.is_empty() || !item.sentence.is_empty();
            if follows_block || is_block {
                writeln!(out)?;
            }
            follows_block = is_block;
            write!(out, "{item}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Item {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let head = format!("{} {} {}", self.kind.keyword(), self.name, self.value);
        writeln!(out, "{}", head.trim_end())?;
        if !self.sentence.is_empty() {
            writeln!(out, "  > {}", self.sentence)?;
        }
        for member in &self.members {
            write!(out, "  {}: {}", member.name, member.value)?;
            if !member.attributes.is_empty() {
                write!(out, " | {}", member.attributes.join(", "))?;
            }
            writeln!(out)?;
        }
        for requirement in &self.requirements {
            writeln!(out, "  {requirement}")?;
        }
        if !self.returns.is_empty() {
            writeln!(out, "  returns {}", self.returns.join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let phase = self.phase.keyword();
        let arguments: Vec<_> = self.arguments.iter().map(Argument::to_string).collect();
        write!(out, "{phase} {}({})", self.condition, arguments.join(", "))?;
        if let Some(code) = &self.code {
            write!(out, " else {code}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parameter = &self.parameter;
        match self.access {
            Access::Value => write!(out, "{parameter}"),
            Access::Pointee => write!(out, "*{parameter}"),
            Access::List => write!(out, "{parameter}[]"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_gives_back_what_was_read() {
        let text = std::fs::read_to_string(crate::root().join(PATH)).unwrap();
        let written = Table::parse(&text).unwrap().to_string();
        for (read, written) in text.lines().zip(written.lines()) {
            assert_eq!(read, written);
        }
        assert_eq!(text.len(), written.len());
    }

    #[test]
    fn a_malformed_line_is_named() {
        for line in [
            "funktion urOther ID",
            "  requir nonzero(size)",
            "  require nonzero size",
            "  require nonzero(size) or INVALID_VALUE",
            "  > A second sentence.",
        ] {
            let text = format!("function urNew ID\n  > A sentence.\n{line}\n");
            let error = Table::parse(&text).err().expect(line);
            assert_eq!(error.to_string(), format!("{PATH}:3: `{line}`"));
        }
    }
}
