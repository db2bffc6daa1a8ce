//! Reads `routines.txt`, and writes a struct for each routine with the code that fills it.

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use std::fmt::Write;

/// What one of a routine's C++ parameters is in a single call.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Flag,
    Integer,
    Scalar,
    Pointer,
}

pub struct Routine {
    pub domain: String,
    pub struct_name: String,
    pub functions: Vec<Function>,
    pub is_batched: bool,
    waits: bool,
    sentence: String,
    pub parameters: Vec<Parameter>,
}

pub struct Function {
    /// The name in oneMKL.
    pub name: String,
    /// The name in the domain's module.
    pub handler: String,
}

pub struct Parameter {
    name: String,
    pub kind: String,
    argument: String,
    rust_type: &'static str,
    pub slots: &'static [Slot],
}

/// The field's type and the C++ parameters of a kind.
fn describe(kind: &str) -> Result<(&'static str, &'static [Slot])> {
    use Slot::*;
    Ok(match kind {
        "size" | "size_up_to" | "length" => ("i64", &[Integer]),
        "scalar" => ("Scalar", &[Scalar]),
        "array" => ("Array", &[Pointer]),
        "vector" | "spread" => ("Vector", &[Pointer, Integer]),
        "matrix" | "band" => ("Matrix", &[Pointer, Integer]),
        "resized" => ("[Matrix; 2]", &[Pointer, Integer, Integer]),
        "handle" => ("Handle", &[Pointer]),
        "transpose" => ("Transpose", &[Flag]),
        "uplo" => ("Uplo", &[Flag]),
        "diag" => ("Diag", &[Flag]),
        "side" => ("Side", &[Flag]),
        "offset" => ("Offset", &[Flag]),
        "job" => ("Job", &[Flag]),
        "job_svd" => ("JobSvd", &[Flag]),
        "order" => ("Layout", &[Flag]),
        "base" | "optional_base" => ("Base", &[Flag]),
        "layout" => ("Layout", &[]),
        "mode" => ("Mode", &[]),
        _ => bail!("there is no kind `{kind}`"),
    })
}

pub fn parse(text: &str) -> Result<Vec<Routine>> {
    let parameter = Regex::new(r"^(\w+): (\w+)(?:\((.*)\))?,?$")?;
    let start_of_parameter = Regex::new(r", (\w+: )")?;
    let mut routines = Vec::new();
    for line in text.lines() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let Some(indented) = line.strip_prefix("  ") else {
            routines.push(parse_head(line).with_context(|| format!("`{line}` is no head"))?);
            continue;
        };
        let routine = routines.last_mut().context("the first line is indented")?;
        if let Some(sentence) = indented.strip_prefix("> ") {
            routine.sentence = sentence.into();
            continue;
        }
        for text in start_of_parameter.replace_all(indented, "\n$1").lines() {
            let parts = parameter
                .captures(text)
                .with_context(|| format!("`{text}` is no parameter"))?;
            let (rust_type, slots) = describe(&parts[2])?;
            routine.parameters.push(Parameter {
                name: parts[1].into(),
                kind: parts[2].into(),
                argument: parts.get(3).map_or("", |found| found.as_str()).into(),
                rust_type,
                slots,
            });
        }
    }
    for routine in &routines {
        let name = &routine.struct_name;
        ensure!(!routine.sentence.is_empty(), "{name} has no sentence");
    }
    Ok(routines)
}

fn parse_head(line: &str) -> Option<Routine> {
    let (domain, rest) = line.split_once(' ')?;
    let (struct_name, words) = rest.split_once(": ")?;
    let mut routine = Routine {
        domain: domain.into(),
        struct_name: struct_name.into(),
        functions: Vec::new(),
        is_batched: false,
        waits: false,
        sentence: String::new(),
        parameters: Vec::new(),
    };
    for word in words.split(' ') {
        match word {
            "batched" => routine.is_batched = true,
            "waits" => routine.waits = true,
            _ => {
                let (name, handler) = word.split_once('=').unwrap_or((word, word));
                routine.functions.push(Function {
                    name: name.into(),
                    handler: handler.into(),
                });
            }
        }
    }
    Some(routine)
}

impl Routine {
    /// Whether a scratchpad and its size follow the parameters of the table.
    pub fn has_scratchpad(&self) -> bool {
        self.domain == "lapack"
    }

    /// The name of the generated constant that leads to one of its functions.
    pub fn constant(&self, function: &Function) -> String {
        format!("{}_{}", self.domain, function.handler).to_uppercase()
    }
}

pub fn write(routines: &[Routine]) -> Result<String> {
    let mut out = String::new();
    for routine in routines {
        write_struct(routine, &mut out)?;
        let mut written = Vec::new();
        for function in &routine.functions {
            if !written.contains(&&function.handler) {
                written.push(&function.handler);
                write_constant(routine, function, &mut out)?;
            }
        }
    }
    Ok(out)
}

fn write_struct(routine: &Routine, out: &mut String) -> Result<()> {
    let name = &routine.struct_name;
    writeln!(out, "\n/// {}", routine.sentence)?;
    writeln!(out, "#[derive(Clone, Copy)]\npub struct {name} {{")?;
    for parameter in &routine.parameters {
        writeln!(out, "    pub {}: {},", parameter.name, parameter.rust_type)?;
    }
    writeln!(out, "}}\n\nimpl {name} {{")?;
    writeln!(out, "    fn read(reader: &mut Reader) -> Result<Self> {{")?;
    let mut fields = Vec::new();
    for parameter in &routine.parameters {
        let Parameter { name, kind, .. } = parameter;
        let mut arguments = Vec::new();
        if !parameter.slots.is_empty() {
            arguments.push(format!("{name:?}"));
        }
        if !parameter.argument.is_empty() {
            arguments.push(parameter.argument.clone());
        }
        let arguments = arguments.join(", ");
        writeln!(out, "        let {name} = reader.{kind}({arguments})?;")?;
        fields.push(name.as_str());
    }
    writeln!(out, "        Ok(Self {{ {} }})", fields.join(", "))?;
    writeln!(out, "    }}\n}}")?;
    Ok(())
}

fn write_constant(routine: &Routine, function: &Function, out: &mut String) -> Result<()> {
    let domain = &routine.domain;
    let handler = format!("{domain}::{}", function.handler);
    let call = format!("{}::read(reader)?", routine.struct_name);
    let prepare = match domain.as_str() {
        "sparse" => format!("{handler}({call})"),
        _ => format!("Ok(work({handler}, {call}))"),
    };
    let constant = routine.constant(function);
    writeln!(out, "\npub const {constant}: Routine = Routine {{")?;
    writeln!(out, "    libraries: {domain}::LIBRARIES,")?;
    writeln!(out, "    waits: {},", routine.waits)?;
    writeln!(out, "    has_scratchpad: {},", routine.has_scratchpad())?;
    writeln!(out, "    prepare: |reader| {prepare},\n}};")?;
    Ok(())
}
