//! A kernel: its parameters, its local memory, and what comes before its code.

use super::function::{Body, Implicit};
use super::{Argument, Source, image, text, variable};
use crate::ir::*;
use crate::read::Modes;
use crate::{Dialect, Kernel, Result, passes};
use std::fmt::Write;

const WARP_SIZE: usize = 32;
/// Dynamic shared memory starts this aligned, and each argument's block is aligned within it.
const DYNAMIC_ALIGNMENT: u64 = 128;

/// A variable in local memory.
struct Local {
    name: String,
    bytes: u64,
    alignment: u64,
    starts_as_zero: bool,
}

impl Source<'_> {
    pub fn add_kernel(
        &mut self,
        name: &str,
        index: usize,
        unit: &Unit,
        modes: Modes,
    ) -> Result<Kernel> {
        let used_variables = unit.variables();
        self.declare_variables(&used_variables)?;
        let lanes = modes
            .sub_group_size
            .filter(|&size| size == 8 || size == 16)
            .unwrap_or(WARP_SIZE);
        let mut callees = Vec::new();
        while callees.len() + 1 < unit.functions.len() {
            let written = self.add_function(unit, &callees, lanes);
            callees.push(written);
        }

        let mut body = Body::new(self.surroundings(unit, &callees, lanes), unit.kernel());
        let locals = self.locals(&used_variables, body.needs_scratch);
        let (mut prologue, local_bytes) = self.declare_locals(&locals)?;
        let mut types = String::new();
        let mut arguments = arguments(&mut body, index, local_bytes, &mut types);
        let takes_buffer = body.implicit.contains(&Implicit::Buffer);
        arguments.extend(self.language.hidden_arguments(takes_buffer));
        prologue.extend(
            arguments
                .iter()
                .flat_map(|argument| argument.unpacking.clone()),
        );
        let literal_samplers = unit.literal_samplers.iter().copied();
        prologue.extend(literal_samplers.map(image::literal_sampler));
        prologue.extend(self.relocations(&used_variables));
        for local in locals.iter().filter(|local| local.starts_as_zero) {
            prologue.push(format!("ur_clear({}, {});", local.name, local.bytes));
        }

        let symbol = self.language.symbol(name, index);
        let mut text = format!("{types}KERNEL ");
        if let Some([x, y, z]) = modes.required_size {
            let _ = write!(text, "GROUP_SIZE({x}, {y}, {z}) ");
        }
        if let Some(size) = modes.sub_group_size {
            let _ = write!(text, "SUB_GROUP_SIZE({size}) ");
        }
        let declarations: Vec<_> = arguments
            .iter()
            .map(|each| each.declaration.as_str())
            .collect();
        let _ = writeln!(text, "void {symbol}({}) {{", declarations.join(", "));
        text += &body.declarations();
        for statement in prologue {
            let _ = writeln!(text, "  {statement}");
        }
        text += body.code();
        text += "}\n";
        let is_handle = |each: &Parameter| matches!(each, Parameter::Image(_) | Parameter::Sampler);
        if unit.parameters.iter().any(is_handle) {
            // A device without images can still build the program's other kernels.
            text = format!("#ifdef __IMAGE_SUPPORT__\n{text}#endif\n");
        }
        self.text += &(text + "\n");
        self.has_lines |= !unit.files.is_empty();
        self.keeps_denormals |= modes.keeps_denormals;

        Ok(Kernel {
            name: name.into(),
            symbol,
            argument_count: unit.parameters.len(),
            takes_buffer,
            required_size: modes.required_size,
            most_size: modes.max_size,
            sub_group_size: modes.sub_group_size,
            local_bytes: local_bytes as usize,
            has_grid_barrier: unit
                .kernel()
                .instructions()
                .any(|each| each.op == Op::Barrier(Group::Grid)),
            may_poll: passes::may_poll(unit),
        })
    }

    fn locals(&self, used: &[VariableId], needs_scratch: bool) -> Vec<Local> {
        let mut locals = Vec::new();
        for &id in used {
            let found = &self.linked.variables[&id];
            if found.space == Space::Local {
                locals.push(Local {
                    name: variable::symbol(id),
                    bytes: found.bytes.max(1),
                    alignment: found.alignment,
                    starts_as_zero: found.contents.is_some(),
                });
            }
        }
        if needs_scratch {
            let sub_groups = match self.options.dialect {
                Dialect::Cuda => WARP_SIZE,
                Dialect::OpenCl {
                    most_sub_groups, ..
                } => most_sub_groups.max(1),
            };
            locals.push(Local {
                name: "scratch".into(),
                bytes: 8 * sub_groups as u64,
                alignment: 8,
                starts_as_zero: false,
            });
        }
        locals
    }

    /// Returns the declarations, and how much dynamic memory they take.
    fn declare_locals(&self, locals: &[Local]) -> Result<(Vec<String>, u64)> {
        let mut offsets = Vec::new();
        let mut end = 0u64;
        for local in locals {
            let offset = end.next_multiple_of(local.alignment);
            offsets.push(offset);
            end = offset + local.bytes;
        }
        // The compiler may lay the variables out in another order, with other gaps between them.
        let slack: u64 = locals.iter().skip(1).map(|local| local.alignment - 1).sum();
        if end + slack <= self.language.max_static_local_bytes() {
            let declare = |Local {
                               name,
                               bytes,
                               alignment,
                               ..
                           }: &Local| {
                format!("SHARED char {name}[{bytes}] ALIGN({alignment});")
            };
            return Ok((locals.iter().map(declare).collect(), 0));
        }
        ensure!(
            locals
                .iter()
                .all(|local| local.alignment <= DYNAMIC_ALIGNMENT),
            "this much local memory cannot be aligned to more than {DYNAMIC_ALIGNMENT} bytes"
        );
        let place = |(local, offset): (&Local, u64)| {
            format!("local_ptr {} = dynamic_shared + {offset};", local.name)
        };
        let declarations = locals.iter().zip(offsets).map(place).collect();
        Ok((declarations, end.next_multiple_of(DYNAMIC_ALIGNMENT)))
    }
}

/// The kernel's own parameters. The structs that they need are added to `types`.
fn arguments(
    body: &mut Body,
    kernel_index: usize,
    local_bytes: u64,
    types: &mut String,
) -> Vec<Argument> {
    let function = body.function;
    let mut values = function.blocks[ENTRY].parameters.iter().copied();
    let mut arguments = Vec::new();
    for &parameter in &body.around.unit.parameters {
        let declaration = if let Parameter::Image(ty) = parameter {
            image::image_parameter(ty, arguments.len())
        } else if let Parameter::Sampler = parameter {
            image::sampler_parameter(arguments.len())
        } else if let Parameter::Bytes(slot) = parameter {
            let Slot {
                bytes, alignment, ..
            } = function.slots[slot];
            let unit = alignment.min(8);
            let ty = format!("Bytes{kernel_index}_{}", arguments.len());
            let words = format!("u{} words[{}];", 8 * unit, (bytes / unit).max(1));
            let name = body.slot_name(slot);
            let passed = alignment.min(body.around.language.max_argument_alignment());
            let _ = writeln!(types, "typedef struct {{ {words} }} ALIGN({passed}) {ty};");
            if passed < alignment {
                arguments.push(Argument {
                    declaration: format!("{ty} {name}_passed"),
                    unpacking: Some(format!("{ty} {name} ALIGN({alignment}) = {name}_passed;")),
                });
                continue;
            }
            format!("{ty} {name}")
        } else {
            let value = values
                .next()
                .expect("each other parameter is one of the function's");
            let name = body.name(value);
            if let Parameter::Local { alignment } = parameter {
                arguments.push(
                    body.around
                        .language
                        .local_argument(&name, alignment, local_bytes),
                );
                continue;
            }
            let is_restrict = matches!(parameter, Parameter::Scalar { is_restrict: true });
            let restrict = if is_restrict { "RESTRICT " } else { "" };
            format!("{} {restrict}{name}", text::held(function.ty(value)))
        };
        arguments.push(Argument {
            declaration,
            unpacking: None,
        });
    }
    arguments
}
