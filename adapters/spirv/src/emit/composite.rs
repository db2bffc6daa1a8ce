//! Building vectors and structs, taking them apart, and choosing between values.

use super::prelude::*;

/// The component at an index that is not a constant.
pub fn pick(leaves: &[Leaf], index: &str) -> String {
    let choices: String = leaves
        .iter()
        .zip(0..)
        .skip(1)
        .map(|(leaf, at)| format!("{index} == {at} ? {leaf} : "))
        .collect();
    choices + leaves.first().map_or("0", |first| &first.text)
}

impl<'a> Body<'_, 'a> {
    pub fn composite(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        let leaves = match instruction.op {
            Op::Undef | Op::ConstantNull => self
                .types(instruction)
                .map(|types| types.iter().map(|ty| ty.literal(0)).collect()),
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                instruction.ids().and_then(|ids| self.joined(&ids))
            }
            Op::CopyObject | Op::CopyLogical => instruction.id(0).and_then(|id| self.known(id)),
            Op::CompositeExtract => self.extract(instruction),
            Op::CompositeInsert => self.insert(instruction),
            Op::VectorShuffle => self.shuffle(instruction),
            Op::Select => return Some(self.select(instruction)),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Any | Op::All => {
                return Some(self.across(instruction));
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                return Some(self.in_two_halves(instruction));
            }
            _ => return None,
        };
        Some(leaves.and_then(|leaves| self.alias(instruction, leaves)))
    }

    pub fn joined(&mut self, ids: &[Id]) -> Result<Vec<Leaf>> {
        Ok(ids
            .iter()
            .map(|&id| self.operand(id))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    fn extract(&mut self, extract: Instruction) -> Result<Vec<Leaf>> {
        let part = self.linked.part(
            self.linked.value(extract.id(0)?)?.ty,
            extract.skip(1).operands,
        )?;
        self.operand(extract.id(0)?)?
            .get(part)
            .map(Vec::from)
            .ok_or_else(|| self.malformed())
    }

    fn insert(&mut self, insert: Instruction) -> Result<Vec<Leaf>> {
        let (part, mut leaves) = (
            self.linked.part(insert.ty, insert.skip(2).operands)?,
            self.operand(insert.id(1)?)?,
        );
        ensure!(leaves.get(part.clone()).is_some(), "{}", self.malformed());
        leaves.splice(part, self.operand(insert.id(0)?)?);
        Ok(leaves)
    }

    fn shuffle(&mut self, shuffle: Instruction) -> Result<Vec<Leaf>> {
        let leaves = self.joined(&[shuffle.id(0)?, shuffle.id(1)?])?;
        let chosen = shuffle.skip(2).operands.iter().map(|&index| {
            leaves
                .get(if index == u32::MAX { 0 } else { index as usize })
                .cloned()
        });
        chosen
            .collect::<Option<_>>()
            .ok_or_else(|| self.malformed())
    }

    fn select(&mut self, select: Instruction) -> Result {
        let (conditions, yes, no) = (
            self.operand(select.id(0)?)?,
            self.incoming(select.id(1)?, select)?,
            self.incoming(select.id(2)?, select)?,
        );
        let choices = conditions
            .iter()
            .cycle()
            .zip(yes)
            .zip(no)
            .map(|((condition, yes), no)| format!("{condition} ? {yes} : {no}"));
        self.set(select, &Vec::from_iter(choices))
    }

    fn across(&mut self, instruction: Instruction) -> Result {
        let vector = self.operand(instruction.id(0)?)?;
        let joined = |operator| Vec::from_iter(vector.iter().map(Leaf::to_string)).join(operator);
        let expressions = match instruction.op {
            Op::Any => vec![joined(" | ")],
            Op::All => vec![joined(" & ")],
            Op::VectorExtractDynamic => vec![pick(&vector, &self.scalar(instruction.id(1)?)?.text)],
            _ => {
                let (new, index) = (
                    self.scalar(instruction.id(1)?)?,
                    self.scalar(instruction.id(2)?)?,
                );
                vector
                    .iter()
                    .zip(0..)
                    .map(|(old, at)| format!("{index} == {at} ? {new} : {old}"))
                    .collect()
            }
        };
        self.set(instruction, &expressions)
    }

    /// The result is a struct of the low halves and the high ones.
    fn in_two_halves(&mut self, instruction: Instruction) -> Result {
        let halves = match instruction.op {
            Op::IAddCarry => [
                (View::Wrapping, "#0 + #1"),
                (View::Unsigned, "(#T)(#0 + #1) < #0"),
            ],
            Op::ISubBorrow => [(View::Wrapping, "#0 - #1"), (View::Unsigned, "#0 < #1")],
            op => [
                (View::Wrapping, "#0 * #1"),
                (
                    if op == Op::SMulExtended {
                        View::Signed
                    } else {
                        View::Unsigned
                    },
                    "ur_mul_hi__#T(#0, #1)",
                ),
            ],
        };
        let (left, right) = (
            self.operand(instruction.id(0)?)?,
            self.operand(instruction.id(1)?)?,
        );
        let lanes: Vec<_> = left.into_iter().zip(right).map(<[Leaf; 2]>::from).collect();
        let each = halves
            .into_iter()
            .flat_map(|half| lanes.iter().map(move |lane| (half, lane)));
        let expressions = each
            .map(|((view, pattern), lane)| self.filled(pattern, lane, view))
            .collect::<Result<Vec<_>>>()?;
        self.set(instruction, &expressions)
    }
}
