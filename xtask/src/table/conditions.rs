//! Writes the validation layer's calls to the conditions that the table lists for each function.
//!
//! Each phase becomes one function that matches on the call's id and reads the call as its own
//! struct. Nothing in it is generic, so a function without conditions adds no code to the loader.

use super::rust::MARK;
use super::{Access, Argument, CODE_PREFIX, Item, Phase, Table};
use std::fmt::{Result, Write};

const IMPORTS: &str = "
use super::argument::{Address, list, named, or_else};
use super::{bounds, conditions};
use ur_api::call::*;
use ur_api::reflect::Arguments;
use ur_api::*;
";

pub fn write(table: &Table, out: &mut String) -> Result {
    write!(out, "{MARK}{IMPORTS}")?;
    for phase in Phase::ALL {
        write_phase(table, phase, out)?;
    }
    Ok(())
}

fn write_phase(table: &Table, phase: Phase, out: &mut String) -> Result {
    let keyword = phase.keyword();
    let contract = match phase {
        Phase::Early => "The call's handles, but for those in its wait list, are live.",
        _ => "The call has passed the checks that are always on, and its handles are live.",
    };
    write!(
        out,
        "
/// Applies the `{keyword}` lines of the call's function.
///
/// # Safety
/// {contract}
pub unsafe fn {keyword}(arguments: Arguments) -> error::Result {{
    let record = arguments.as_ptr();
    // SAFETY: the id says which struct the record is. Only input pointers are followed, each for the
    // length that the table gives it, and a condition puts queries only to live handles.
    unsafe {{
        match arguments.function.id {{
"
    )?;
    for function in table.functions() {
        write_arm(table, function, phase, out)?;
    }
    writeln!(
        out,
        "            _ => {{}}\n        }}\n    }}\n    Ok(())\n}}"
    )
}

fn write_arm(table: &Table, function: &Item, phase: Phase, out: &mut String) -> Result {
    let mut requirements = function.requirements.clone();
    requirements.retain(|requirement| requirement.phase == phase);
    if requirements.is_empty() {
        return Ok(());
    }
    let module = match phase {
        Phase::Early | Phase::Require => "conditions",
        Phase::Bound => "bounds",
    };
    let name = &function.name;
    writeln!(out, "            {name}::ID => {{")?;
    writeln!(out, "                let call = &*record.cast::<{name}>();")?;
    for requirement in &requirements {
        let arguments: Vec<_> = requirement
            .arguments
            .iter()
            .map(|argument| expression(function, argument))
            .collect();
        writeln!(
            out,
            "                or_else({module}::{}({}), {CODE_PREFIX}{})?;",
            requirement.condition,
            arguments.join(", "),
            table.code(requirement)
        )?;
    }
    writeln!(out, "            }}")
}

/// The Rust expression that takes an argument from `call`.
fn expression(function: &Item, argument: &Argument) -> String {
    let name = &argument.parameter;
    let parameter = function.member(name).expect("the table is verified");
    match argument.access {
        Access::Value if parameter.is_pointer() => {
            format!("named(\"{name}\", Address(call.{name}.addr()))")
        }
        Access::Value => format!("named(\"{name}\", call.{name})"),
        Access::Pointee => format!("call.{name}.as_ref()"),
        Access::List => {
            let count = parameter.attribute("count");
            let count = count.expect("the table is verified");
            format!("list(call.{name}, call.{count})")
        }
    }
}
