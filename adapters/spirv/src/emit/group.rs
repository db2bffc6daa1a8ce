//! What the work-items of a work-group or a sub-group do together.

use super::Implicit;
use super::memory::place;
use super::prelude::*;

/// A reduction's view, its operation in the library, and its identity.
fn operation(op: Op) -> Option<(View, &'static str, &'static str)> {
    use View::*;
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => (Wrapping, "plus", "0"),
        Op::GroupIMulKHR | Op::GroupFMulKHR => (Wrapping, "times", "1"),
        Op::GroupUMin => (Unsigned, "min", "MOST_#T"),
        Op::GroupSMin => (Signed, "min", "MOST_#T"),
        Op::GroupUMax => (Unsigned, "max", "0"),
        Op::GroupSMax => (Signed, "max", "LEAST_#T"),
        Op::GroupFMin => (Signed, "fmin", "ur_infinity()"),
        Op::GroupFMax => (Signed, "fmax", "-ur_infinity()"),
        Op::GroupBitwiseAndKHR | Op::GroupLogicalAndKHR | Op::GroupAll => (Unsigned, "both", "-1"),
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR | Op::GroupAny => (Unsigned, "either", "0"),
        Op::GroupBitwiseXorKHR | Op::GroupLogicalXorKHR => (Unsigned, "differs", "0"),
        _ => return None,
    })
}

/// A shuffle's pattern, and how many operands come before its value.
fn shuffle(op: Op) -> Option<(&'static str, usize)> {
    Some(match op {
        Op::SubgroupShuffleINTEL => ("ur_shuffle__#T(#0, #1)", 0),
        Op::SubgroupShuffleXorINTEL => ("ur_shuffle__#T(#0, ur_lane() ^ #1)", 0),
        Op::SubgroupShuffleDownINTEL => ("ur_shuffle_two__#T(#0, #1, ur_lane() + #2)", 0),
        Op::SubgroupShuffleUpINTEL => (
            "ur_shuffle_two__#T(#0, #1, ur_most_lanes() + ur_lane() - #2)",
            0,
        ),
        Op::GroupNonUniformShuffle | Op::GroupNonUniformBroadcast => ("ur_shuffle__#T(#0, #1)", 1),
        Op::GroupNonUniformShuffleXor => ("ur_shuffle__#T(#0, ur_lane() ^ #1)", 1),
        Op::GroupNonUniformShuffleDown => ("ur_shuffle__#T(#0, ur_lane() + #1)", 1),
        Op::GroupNonUniformShuffleUp => ("ur_shuffle__#T(#0, ur_lane() - #1)", 1),
        _ => return None,
    })
}

impl<'a> Body<'_, 'a> {
    pub fn group(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        if let Some((pattern, skipped)) = shuffle(instruction.op) {
            return Some(
                instruction
                    .skip(skipped)
                    .ids()
                    .and_then(|ids| self.map_pattern(instruction, &ids, View::Bits, pattern)),
            );
        }
        Some(match instruction.op {
            Op::GroupBroadcast => self.broadcast(instruction),
            Op::GroupNonUniformBallot => {
                instruction
                    .id(1)
                    .and_then(|id| self.scalar(id))
                    .and_then(|vote| {
                        self.set(
                            instruction,
                            &[0, 1, 2, 3].map(|word| format!("ur_ballot({vote}, {word})")),
                        )
                    })
            }
            Op::SubgroupBlockReadINTEL | Op::SubgroupBlockWriteINTEL => {
                self.block_access(instruction)
            }
            Op::GroupAsyncCopy => self.copy_together(instruction),
            Op::GroupWaitEvents => {
                self.is_for_sub_group(instruction)
                    .and_then(|is_for_sub_group| {
                        self.line(if is_for_sub_group {
                            "ur_sub_group_barrier();"
                        } else {
                            "BARRIER;"
                        })
                    })
            }
            op => self.reduce(instruction, operation(op)?),
        })
    }

    fn reduce(
        &mut self,
        reduction: Instruction,
        (view, name, identity): (View, &str, &str),
    ) -> Result {
        let (how, value) = match reduction.op {
            Op::GroupAll | Op::GroupAny => (0, reduction.id(1)?),
            _ => (reduction.word(1)?, reduction.id(2)?),
        };
        ensure!(
            how <= 2,
            "{} is supported only as a reduction or a scan",
            reduction.name()
        );
        let pattern = if self.is_for_sub_group(reduction)? {
            format!("ur_across_lanes__#T__{name}({how}, #0, {identity})")
        } else {
            self.needs.implicit.insert(Implicit::Scratch);
            format!("ur_across_items__#T__{name}({how}, #0, {identity}, scratch)")
        };
        self.map_pattern(reduction, &[value], view, &pattern)
    }

    fn broadcast(&mut self, broadcast: Instruction) -> Result {
        let axes = self
            .operand(broadcast.id(2)?)?
            .into_iter()
            .enumerate()
            .rev();
        let source = axes.fold("0".to_owned(), |rest, (axis, index)| {
            format!("{index} + get_local_size({axis}) * ({rest})")
        });
        let pattern = if self.is_for_sub_group(broadcast)? {
            format!("ur_shuffle__#T(#0, {source})")
        } else {
            self.needs.implicit.insert(Implicit::Scratch);
            format!("ur_broadcast__#T(#0, {source}, scratch)")
        };
        self.map_pattern(broadcast, &[broadcast.id(1)?], View::Bits, &pattern)
    }

    /// The lanes take neighbouring elements, component by component.
    fn block_access(&mut self, access: Instruction) -> Result {
        let (pointer, _) = self.pointer(access.id(0)?)?;
        let element = |ty: Scalar, index: usize| {
            place(
                &pointer,
                &format!("(ur_lane() + {index} * ur_most_lanes()) * {}", ty.bytes()),
                ty,
                false,
            )
        };
        if access.op == Op::SubgroupBlockReadINTEL {
            let elements = self
                .types(access)?
                .into_iter()
                .enumerate()
                .map(|(index, ty)| element(ty, index));
            return self.set(access, &Vec::from_iter(elements));
        }
        let leaves = self.operand(access.id(1)?)?;
        leaves.iter().enumerate().try_for_each(|(index, leaf)| {
            self.line(&format!("{} = {leaf};", element(leaf.ty, index)))
        })
    }

    /// The stride belongs to the side that is not local. Waiting for the copy is a barrier.
    fn copy_together(&mut self, copy: Instruction) -> Result {
        let ((to, space), (from, _)) = (self.pointer(copy.id(1)?)?, self.pointer(copy.id(2)?)?);
        let (count, stride) = (self.scalar(copy.id(3)?)?, self.scalar(copy.id(4)?)?);
        let element = self
            .linked
            .ty(self.linked.pointee(self.linked.value(copy.id(1)?)?.ty)?)?;
        let (first, step) = if self.is_for_sub_group(copy)? {
            ("ur_lane()", "ur_lanes()")
        } else {
            ("ur_item()", "ur_items()")
        };
        self.line(&format!(
            "for (u64 index = {first}; index < {count}; index += {step}) {{"
        ))?;
        let mut nth = |start: Leaf, is_local| {
            self.compute(
                start.ty,
                &format!(
                    "{start} + index * {} * {}",
                    element.bytes,
                    if is_local { "1" } else { &stride.text }
                ),
            )
        };
        let (to, from) = (
            nth(to, space == Space::Local)?,
            nth(from, space != Space::Local)?,
        );
        self.copy_bytes(&to, &from, element.bytes, element.alignment)?;
        self.line("}")?;
        self.set(copy, &["0".into()])
    }
}
