//! Decides what each symbol does, and writes the list of entry points.

use super::routines::{Routine, Slot};
use super::symbol::{Passing, Symbol, classify};
use anyhow::{Result, bail, ensure};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Single,
    Strided,
    Grouped,
}

type Signature = Vec<(Passing, &'static str)>;

/// A symbol that a routine of the table serves.
struct Served {
    constant: String,
    form: Form,
    signature: Signature,
}

pub fn write(symbols: &[Symbol], routines: &[Routine]) -> Result<String> {
    let mut served = BTreeMap::new();
    let mut served_names = BTreeSet::new();
    for symbol in symbols {
        if let Some(found) = find_routine(symbol, routines) {
            served_names.insert(symbol.name.as_str());
            served.insert(&symbol.mangled, found);
        }
    }
    ensure_all_are_used(routines, &served)?;

    // Many symbols have the same signature, which is written once.
    let mut signatures = Vec::new();
    let mut lines = String::new();
    for (index, symbol) in symbols.iter().enumerate() {
        let action = match served.get(&symbol.mangled) {
            Some(found) => run(symbol, found, &mut signatures),
            None if symbol.domain == "dft" => descriptor_action(symbol)?,
            None => unserved_action(symbol, &served_names),
        };
        let Symbol {
            mangled,
            domain,
            name,
            ..
        } = symbol;
        let class = if domain == "dft" && !name.starts_with("compute") {
            "descriptor::"
        } else {
            ""
        };
        writeln!(
            lines,
            "    {index} {mangled:?} \"{domain}::{class}{name}\" {action};"
        )?;
    }

    let mut out = String::from("\n");
    for (index, signature) in signatures.iter().enumerate() {
        let parameters: Vec<_> = signature
            .iter()
            .map(|(passing, element)| format!("{passing:?}({element})"))
            .collect();
        let parameters = parameters.join(", ");
        writeln!(out, "const S{index}: &[Parameter] = &[{parameters}];")?;
    }
    writeln!(out, "\nentry_points! {{\n{lines}}}")?;
    Ok(out)
}

fn ensure_all_are_used(routines: &[Routine], served: &BTreeMap<&String, Served>) -> Result<()> {
    for routine in routines {
        for function in &routine.functions {
            let constant = routine.constant(function);
            ensure!(
                served.values().any(|found| found.constant == constant),
                "no overload of {} has the parameters of {}",
                function.name,
                routine.struct_name
            );
        }
    }
    Ok(())
}

fn run<'a>(symbol: &Symbol, found: &'a Served, signatures: &mut Vec<&'a Signature>) -> String {
    let known = signatures
        .iter()
        .position(|&known| *known == found.signature);
    let index = known.unwrap_or_else(|| {
        signatures.push(&found.signature);
        signatures.len() - 1
    });
    let layout = if symbol.is_row_major {
        "RowMajor"
    } else {
        "ColumnMajor"
    };
    let Served { constant, form, .. } = found;
    format!("run({constant}, {form:?}, {layout}, S{index})")
}

fn unserved_action(symbol: &Symbol, served_names: &BTreeSet<&str>) -> String {
    let sized = symbol.name.strip_suffix("_scratchpad_size");
    if sized.is_some_and(|routine| served_names.contains(routine)) {
        "SizeScratchpad".into()
    } else if symbol.name == "release_matrix_handle" {
        "ReleaseMatrix".into()
    } else if symbol.name == "set_matrix_property" {
        "SetMatrixProperty".into()
    } else if symbol.takes_buffers() && !symbol.returns_event() {
        "RefuseBuffers".into()
    } else {
        format!("Refuse {{ returns_event: {} }}", symbol.returns_event())
    }
}

/// The descriptor's precision and domain are its template's arguments.
fn descriptor_action(symbol: &Symbol) -> Result<String> {
    let class = Regex::new(r"descriptorILNS1_9precisionE(3[56])ELNS1_6domainE(3[23])E")?;
    let Some(numbers) = class.captures(&symbol.mangled) else {
        bail!("{} names no descriptor", symbol.mangled);
    };
    let method = match symbol.name.as_str() {
        "commit" => "Commit".into(),
        "operator=" => "Assign".into(),
        "~descriptor" => "Destroy".into(),
        "set_workspace" => "SetWorkspace".into(),
        "get_value" => "GetValue".into(),
        _ if symbol.takes_buffers() => "ComputeOnBuffers".into(),
        name => format!(
            "Compute {{ is_forward: {}, is_in_place: {} }}",
            name == "compute_forward",
            symbol.parameters.len() == 3
        ),
    };
    let is_double = &numbers[1] == "36";
    let is_real = &numbers[2] == "33";
    Ok(format!(
        "Dft(Class {{ is_double: {is_double}, is_real: {is_real} }}, {method})"
    ))
}

fn find_routine(symbol: &Symbol, routines: &[Routine]) -> Option<Served> {
    let [_queue, parameters @ .., _dependencies] = &symbol.parameters[..] else {
        return None;
    };
    let signature = parameters.iter().map(|parameter| classify(parameter));
    let signature: Signature = signature.collect::<Option<_>>()?;
    let mut given = &signature[..];
    if let [rest @ .., (Passing::Mode, _)] = given {
        given = rest;
    }
    let batched = symbol.name.strip_suffix("_batch");
    let name = batched.unwrap_or(&symbol.name);
    for routine in routines {
        let forms = match batched {
            None => &[Form::Single][..],
            Some(_) if routine.is_batched => &[Form::Strided, Form::Grouped],
            Some(_) => &[],
        };
        if routine.domain == symbol.domain
            && symbol.returns_event()
            && let Some(function) = routine.functions.iter().find(|known| known.name == name)
            && let Some(&form) = forms.iter().find(|&&form| fits(routine, form, given))
        {
            return Some(Served {
                constant: routine.constant(function),
                form,
                signature,
            });
        }
    }
    None
}

fn fits(routine: &Routine, form: Form, given: &[(Passing, &str)]) -> bool {
    let given = match given {
        _ if !routine.has_scratchpad() => given,
        [own @ .., _scratchpad, _size] => own,
        _ => return false,
    };
    let mut slots = Vec::new();
    for parameter in &routine.parameters {
        if parameter.kind == "optional_base" && slots.len() == given.len() {
            continue;
        }
        slots.extend(parameter.slots);
        if form == Form::Strided && parameter.slots.first() == Some(&Slot::Pointer) {
            slots.push(Slot::Integer);
        }
    }
    let is_integer = |element: &str| matches!(element, "I32" | "I64");
    let own = match (form, given) {
        (Form::Single, _) => given,
        (Form::Strided, [own @ .., (Passing::Value, "I64")]) => own,
        (Form::Grouped, [own @ .., (Passing::Value, "I64"), (_, sizes)]) if is_integer(sizes) => {
            own
        }
        _ => return false,
    };
    let fills = |(slot, &(passing, element)): (&Slot, &(Passing, &str))| {
        let is_number = match form {
            Form::Grouped => matches!(passing, Passing::Pointer | Passing::Span),
            _ => passing == Passing::Value,
        };
        match slot {
            Slot::Flag => is_number && element == "U8",
            Slot::Integer => is_number && is_integer(element),
            Slot::Scalar => is_number || passing == Passing::ValueOrPointer,
            Slot::Pointer if form == Form::Grouped => {
                matches!(passing, Passing::Table | Passing::SpanOfPointers)
            }
            // No sparse routine is served in half precision.
            Slot::Pointer => {
                passing == Passing::Pointer && (routine.domain != "sparse" || element != "F16")
            }
        }
    };
    slots.len() == own.len() && slots.iter().zip(own).all(fills)
}
