//! Loads, stores, copies and the arithmetic of pointers.

use super::prelude::*;
use crate::constants::{Steps, is_access_chain};
use spirv::MemoryAccess;

/// A copy of more words than this is a loop.
const UNROLLED_WORDS: u64 = 32;

/// The object of type `ty` at `offset` bytes from `pointer`.
pub fn place(
    pointer: &Leaf,
    offset: &str,
    ty: impl std::fmt::Display,
    is_volatile: bool,
) -> String {
    let qualifier = if let Scalar::Pointer(space) = pointer.ty {
        space.qualifier()
    } else {
        ""
    };
    format!(
        "(*({}{qualifier} {ty}*)({pointer} + {offset}))",
        if is_volatile { "volatile " } else { "" }
    )
}

/// The size of the pieces in which `bytes` at `offset` from an aligned address can be moved.
fn unit(bytes: u64, offset: u64, alignment: u64) -> u64 {
    1 << (bytes | offset | alignment | 8).trailing_zeros()
}

/// The alignment that the memory operands at `index` promise, and whether they say volatile.
fn access(instruction: Instruction, index: usize) -> Result<(Option<u64>, bool)> {
    let flags = MemoryAccess::from_bits_retain(instruction.word(index).unwrap_or(0));
    let alignment = flags
        .contains(MemoryAccess::ALIGNED)
        .then(|| instruction.word(index + 1))
        .transpose()?;
    Ok((
        alignment
            .filter(|alignment| alignment.is_power_of_two())
            .map(u64::from),
        flags.contains(MemoryAccess::VOLATILE),
    ))
}

impl<'a> Body<'_, 'a> {
    pub fn memory(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        Some(match instruction.op {
            Op::Variable => self.define_variable(instruction),
            Op::Load => self.load_value(instruction),
            Op::Store => self.store_value(instruction),
            Op::CopyMemory | Op::CopyMemorySized => self.copy(instruction),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => self.compare_pointers(instruction),
            op if is_access_chain(op) => self.access_chain(instruction),
            _ => return None,
        })
    }

    fn load_value(&mut self, load: Instruction) -> Result {
        let ((pointer, _), (alignment, is_volatile)) =
            (self.pointer(load.id(0)?)?, access(load, 1)?);
        let leaves = self.load(
            &pointer,
            load.ty,
            alignment.unwrap_or(self.linked.ty(load.ty)?.alignment),
            is_volatile,
        )?;
        self.alias(load, leaves)
    }

    fn store_value(&mut self, store: Instruction) -> Result {
        let ((pointer, _), (alignment, is_volatile)) =
            (self.pointer(store.id(0)?)?, access(store, 2)?);
        let (ty, leaves) = (
            self.linked.value(store.id(1)?)?.ty,
            self.operand(store.id(1)?)?,
        );
        self.store(
            &pointer,
            ty,
            leaves,
            alignment.unwrap_or(self.linked.ty(ty)?.alignment),
            is_volatile,
        )
    }

    /// Lets the compiler join neighbouring accesses into one.
    fn aligned(&mut self, pointer: &Leaf, alignment: u64, accesses: u64) -> Result<Leaf> {
        if accesses < 2 || pointer.ty == Scalar::Pointer(Space::Private) {
            return Ok(pointer.clone());
        }
        self.compute(
            pointer.ty,
            &format!("ALIGNED({pointer}, {})", alignment.min(16)),
        )
    }

    pub fn load(
        &mut self,
        pointer: &Leaf,
        ty: Id,
        alignment: u64,
        is_volatile: bool,
    ) -> Result<Vec<Leaf>> {
        let scalars = self.linked.scalars(ty)?;
        let pointer = self.aligned(pointer, alignment, scalars.len() as u64)?;
        let load = |(ty, offset): (Scalar, u64)| {
            let unit = unit(ty.bytes(), offset, alignment);
            let expression = if unit == ty.bytes() && ty != Scalar::Bool {
                place(&pointer, &offset.to_string(), ty, is_volatile)
            } else {
                let piece = |at| {
                    format!(
                        "(u64){} << {}",
                        place(
                            &pointer,
                            &format!("{}", offset + at),
                            Scalar::Int(8 * unit as u32),
                            is_volatile
                        ),
                        8 * at
                    )
                };
                ty.with_bits(
                    &Vec::from_iter((0..ty.bytes()).step_by(unit as usize).map(piece)).join(" | "),
                )
            };
            let leaf = self.compute(ty, &expression)?;
            self.vouch_for(&leaf).map(|()| leaf)
        };
        scalars.into_iter().map(load).collect()
    }

    /// Tells the compiler the space of a pointer that it cannot follow back.
    pub fn vouch_for(&mut self, leaf: &Leaf) -> Result {
        if leaf.ty == Scalar::Pointer(Space::Global) {
            self.line(&format!("ASSUME(IS_GLOBAL({leaf}));"))
        } else {
            Ok(())
        }
    }

    pub fn store(
        &mut self,
        pointer: &Leaf,
        ty: Id,
        leaves: Vec<Leaf>,
        alignment: u64,
        is_volatile: bool,
    ) -> Result {
        let scalars = self.linked.scalars(ty)?;
        let pointer = self.aligned(pointer, alignment, scalars.len() as u64)?;
        for ((ty, offset), leaf) in scalars.into_iter().zip(leaves) {
            let unit = unit(ty.bytes(), offset, alignment);
            if unit == ty.bytes() && ty != Scalar::Bool {
                self.line(&format!(
                    "{} = {leaf};",
                    place(&pointer, &offset.to_string(), ty, is_volatile)
                ))?;
                continue;
            }
            for at in (0..ty.bytes()).step_by(unit as usize) {
                let piece = place(
                    &pointer,
                    &format!("{}", offset + at),
                    Scalar::Int(8 * unit as u32),
                    is_volatile,
                );
                self.line(&format!("{piece} = {} >> {};", leaf.bits(), 8 * at))?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, copy: Instruction) -> Result {
        let ((to, _), (from, _)) = (self.pointer(copy.id(0)?)?, self.pointer(copy.id(1)?)?);
        let first = if copy.op == Op::CopyMemory { 2 } else { 3 };
        // The target's operands may be followed by the source's. Each flag but these two has one word.
        let extra = copy.word(first).unwrap_or(0)
            & !(MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL).bits();
        let second = first + 1 + extra.count_ones() as usize;
        let alignment_at = |index| access(copy, index).map(|access| access.0.unwrap_or(1));
        let alignment = alignment_at(first)?.min(alignment_at(if second < copy.operands.len() {
            second
        } else {
            first
        })?);
        let bytes = match copy.op {
            Op::CopyMemory => Some(
                self.linked
                    .ty(self.linked.pointee(self.linked.value(copy.id(0)?)?.ty)?)?
                    .bytes,
            ),
            _ => self.linked.integer(copy.id(2)?).ok(),
        };
        match bytes {
            Some(bytes) => self.copy_bytes(&to, &from, bytes, alignment),
            None => {
                let bytes = self.scalar(copy.id(2)?)?;
                self.copy_in_a_loop(&to, &from, &bytes.text, 1)
            }
        }
    }

    pub fn copy_bytes(&mut self, to: &Leaf, from: &Leaf, bytes: u64, alignment: u64) -> Result {
        let unit = unit(bytes, 0, alignment);
        if bytes / unit > UNROLLED_WORDS {
            return self.copy_in_a_loop(to, from, &format!("{bytes}u"), unit);
        }
        let (to, from) = (
            self.aligned(to, alignment, bytes / unit)?,
            self.aligned(from, alignment, bytes / unit)?,
        );
        let (ty, offsets) = (
            Scalar::Int(8 * unit as u32),
            (0..bytes)
                .step_by(unit as usize)
                .map(|offset| offset.to_string()),
        );
        let words = offsets
            .clone()
            .map(|offset| self.compute(ty, &place(&from, &offset, ty, false)))
            .collect::<Result<Vec<_>>>()?;
        offsets.zip(words).try_for_each(|(offset, word)| {
            self.line(&format!("{} = {word};", place(&to, &offset, ty, false)))
        })
    }

    fn copy_in_a_loop(&mut self, to: &Leaf, from: &Leaf, bytes: &str, unit: u64) -> Result {
        let [to, from] =
            [to, from].map(|pointer| place(pointer, "at", Scalar::Int(8 * unit as u32), false));
        self.line(&format!(
            "for (u64 at = 0; at < {bytes}; at += {unit}) {to} = {from};"
        ))
    }

    fn access_chain(&mut self, chain: Instruction) -> Result {
        let (base, Steps(fixed, varying)) = (self.scalar(chain.id(0)?)?, self.linked.steps(chain)?);
        let mut sum = base.text;
        for (index, stride) in varying {
            sum += &format!(
                " + (i64){} * {stride}",
                self.scalar(index)?.seen(View::Signed)
            );
        }
        if fixed != 0 {
            sum += &format!(" + (i64){fixed}u");
        }
        let pointer = self.compute(base.ty, &sum)?;
        self.alias(chain, vec![pointer])
    }

    fn compare_pointers(&mut self, comparison: Instruction) -> Result {
        let pattern = match comparison.op {
            Op::PtrEqual => "#0 == #1".into(),
            Op::PtrNotEqual => "#0 != #1".into(),
            _ => format!(
                "(i64)(#0 - #1) / {}",
                self.linked
                    .ty(self
                        .linked
                        .pointee(self.linked.value(comparison.id(0)?)?.ty)?)?
                    .bytes
                    .max(1)
            ),
        };
        self.map_pattern(comparison, &comparison.ids()?, View::Unsigned, &pattern)
    }
}
