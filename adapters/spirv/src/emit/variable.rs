//! Variables: private, local, global, constant and built-in.

use super::prelude::*;
use super::{Implicit, Program};
use crate::Variable;
use crate::linked::Linked;
use crate::types::NESTING;
use spirv::BuiltIn;

const WORD: usize = 8;

/// The size and alignment of what a variable or a parameter points to.
fn extent(linked: &Linked, pointer: Instruction) -> Result<(u64, u64)> {
    let ty = linked.ty(linked.pointee(pointer.ty)?)?;
    Ok((
        ty.bytes,
        ty.alignment.max(linked.notes(pointer.result).alignment),
    ))
}

/// An expression in OpenCL C's terms, in which `#` is the axis.
fn built_in(number: u32) -> Result<&'static str> {
    Ok(match BuiltIn::from_u32(number) {
        Some(BuiltIn::GlobalInvocationId) => "get_global_id(#)",
        Some(BuiltIn::GlobalOffset) => "get_global_offset(#)",
        Some(BuiltIn::GlobalSize) => "get_global_size(#)",
        Some(BuiltIn::GlobalLinearId) => "GLOBAL_INDEX",
        Some(BuiltIn::WorkDim) => "get_work_dim()",
        Some(BuiltIn::LocalInvocationId) => "get_local_id(#)",
        Some(BuiltIn::LocalInvocationIndex) => "ur_item()",
        Some(BuiltIn::WorkgroupId) => "get_group_id(#)",
        Some(BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize) => "get_local_size(#)",
        Some(BuiltIn::NumWorkgroups) => "get_num_groups(#)",
        Some(BuiltIn::SubgroupSize) => "ur_lanes()",
        Some(BuiltIn::SubgroupMaxSize) => "ur_most_lanes()",
        Some(BuiltIn::SubgroupLocalInvocationId) => "ur_lane()",
        Some(BuiltIn::SubgroupId) => "ur_sub_group()",
        Some(BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups) => "ur_sub_groups()",
        Some(other) => bail!("the built-in variable {other:?} is not supported"),
        None => bail!("built-in variable {number} is not supported"),
    })
}

impl Body<'_, '_> {
    pub fn extent(&self, pointer: Instruction) -> Result<(u64, u64)> {
        extent(self.linked, pointer)
    }

    /// The initializer of a variable, unless it has none or leaves it undefined.
    pub fn initializer(&self, variable: Id) -> Option<Id> {
        let initializer = self
            .linked
            .value(self.linked.value(variable).ok()?.id(1).ok()?)
            .ok()?;
        (initializer.op != Op::Undef).then_some(initializer.result)
    }

    pub fn storage(&mut self, bytes: u64, alignment: u64) -> Result<Leaf> {
        let text = self.fresh_name();
        self.declare(&format!("char {text}[{}] ALIGN({alignment})", bytes.max(1)))?;
        Ok(Leaf {
            text,
            ty: Scalar::Pointer(Space::Private),
        })
    }

    pub fn define_variable(&mut self, declared: Instruction) -> Result {
        let id = self.linked.resolve(declared.result);
        let variable = self.linked.value(id)?;
        let (pointee, (bytes, alignment)) =
            (self.linked.pointee(variable.ty)?, self.extent(variable)?);
        let (space, is_global) = (
            Space::of(variable.word(0)?)?,
            self.linked.globals.contains(&id),
        );
        let start = match (self.linked.notes(id).built_in, space) {
            (Some(number), _) => {
                let (expression, start) = (built_in(number)?, self.storage(bytes, alignment)?);
                if self.program.dialect == Dialect::Cuda {
                    self.needs.implicit.insert(Implicit::Launch);
                }
                let axes = self.linked.scalars(pointee)?.into_iter().zip(0..3);
                let leaves = axes
                    .map(|((ty, _), axis)| Leaf {
                        text: expression.replace('#', &axis.to_string()),
                        ty,
                    })
                    .collect();
                self.store(&start, pointee, leaves, alignment, false)
                    .map(|()| start)?
            }
            (_, Space::Private) if !is_global => {
                let start = self.storage(bytes, alignment)?;
                if let Some(initializer) = self.initializer(id) {
                    let leaves = self.operand(initializer)?;
                    self.store(&start, pointee, leaves, alignment, false)?;
                }
                start
            }
            (_, Space::Local) if self.linked.contents(variable)?.is_zero() => {
                self.needs.implicit.insert(Implicit::Local(id));
                Leaf {
                    text: Implicit::Local(id).name(),
                    ty: Scalar::Pointer(space),
                }
            }
            (_, Space::Global | Space::Constant) => {
                let offset = self.program.place(id, 0)?;
                self.needs.implicit.extend(offset.map(|_| Implicit::Buffer));
                self.compute(
                    Scalar::Pointer(space),
                    &offset.map_or(format!("&g{id}"), |offset| format!("buffer + {offset}")),
                )?
            }
            _ => bail!("this OpVariable in {space:?} memory is not supported"),
        };
        self.alias(declared, vec![start])
    }
}

impl Program<'_> {
    /// Declares a global or constant variable as `g<id>`, or else gives its offset in the buffer.
    fn place(&mut self, id: Id, depth: u32) -> Result<Option<usize>> {
        if let Some(&offset) = self.placed.get(&id) {
            return Ok(offset);
        }
        let (variable, notes, is_cuda) = (
            self.linked.value(id)?,
            self.linked.notes(id),
            self.dialect == Dialect::Cuda,
        );
        ensure!(notes.import.is_none(), "{}", self.linked.undefined(id));
        ensure!(
            depth < NESTING,
            "global variables hold one another's addresses in a circle"
        );
        let ((bytes, alignment), mut contents) = (
            extent(self.linked, variable)?,
            self.linked.contents(variable)?,
        );
        let (space, bytes) = (Space::of(variable.word(0)?)?, bytes.max(1) as usize);
        ensure!(
            is_cuda || contents.addresses.is_empty(),
            "an OpVariable that starts as an address is not supported in OpenCL C"
        );
        let is_symbol = is_cuda && !(self.shares_buffer && contents.addresses.is_empty());
        let offset = if is_symbol || space == Space::Constant {
            contents
                .bytes
                .resize(contents.bytes.len().max(1).next_multiple_of(WORD), 0);
            let mut words: Vec<_> = contents
                .bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| format!("{:#x}u", u64::from_le_bytes(word)))
                .collect();
            // A list of words cannot hold an address, so each address is a member of its own.
            let (mut members, mut next) = (String::new(), 0);
            for &(at, other, offset) in &contents.addresses {
                self.place(other, depth + 1)?;
                let index = at as usize / WORD;
                words.resize(words.len().max(index + 1), "0".into());
                words[index] = format!("(char*)&g{other} + {offset}u");
                members += &if index > next {
                    format!("u64 w{next}[{}]; char* p{index}; ", index - next)
                } else {
                    format!("char* p{index}; ")
                };
                next = index + 1;
            }
            if let rest @ 1.. = bytes.div_ceil(WORD).saturating_sub(next) {
                members += &format!("u64 rest[{rest}]; ");
            }
            let kind = if space == Space::Constant || notes.is_constant {
                "READ_ONLY"
            } else {
                "WRITABLE"
            };
            let text = format!(
                "struct G{id} {{ {members}}};\n{kind} struct G{id} g{id} ALIGN({}) = {{{}}};\n\n",
                alignment.max(8),
                words.join(", ")
            );
            self.spend(text.len())?;
            self.output.source += &text;
            None
        } else {
            let offset = self
                .output
                .buffer
                .len()
                .next_multiple_of(alignment as usize);
            self.spend(offset - self.output.buffer.len() + bytes)?;
            self.output.buffer.resize(offset, 0);
            self.output.buffer.extend(contents.bytes);
            self.output.buffer.resize(offset + bytes, 0);
            Some(offset)
        };
        self.placed.insert(id, offset);
        Ok(offset)
    }

    pub fn place_all(&mut self) {
        for &id in &self.linked.globals {
            let is_global = self.linked.value(id).is_ok_and(|variable| {
                variable.op == Op::Variable && self.linked.space(variable.ty) == Some(Space::Global)
            });
            if is_global && self.linked.notes(id).built_in.is_none() {
                let _ = self.place(id, 0);
            }
        }
    }

    /// Lists the variables that the host can name. Those meant for it are there even if no kernel uses them.
    pub fn publish_variables(&mut self) -> Result {
        for &declared in &self.linked.globals {
            let (notes, id) = (self.linked.notes(declared), self.linked.resolve(declared));
            let variable = self.linked.value(id)?;
            let is_global = variable.op == Op::Variable
                && self.linked.space(variable.ty) == Some(Space::Global);
            if is_global && (notes.host_name.is_some() || self.placed.contains_key(&id)) {
                let (offset, bytes) = (
                    self.place(id, 0)?.unwrap_or(0),
                    extent(self.linked, variable)?.0 as usize,
                );
                let names = notes.host_name.iter().chain(&notes.export).cloned();
                self.output.variables.extend(names.map(|name| Variable {
                    name,
                    symbol: format!("g{id}"),
                    offset,
                    bytes,
                }));
            }
        }
        Ok(())
    }
}
