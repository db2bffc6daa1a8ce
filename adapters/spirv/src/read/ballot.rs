//! Ballots, which are masks of lanes in four words, and the arithmetic on them.

use super::arithmetic::low_bits;
use super::composite::pick;
use super::prelude::*;
use crate::ir::BuiltIn;
use spirv::GroupOperation;

const WORDS: u32 = 4;

impl Reader<'_, '_> {
    /// Makes the four words. Those that no sub-group of the target reaches are zero.
    fn each_word(&mut self, mut make: impl FnMut(&mut Builder, u32) -> Value) -> Values {
        let used = if self.context.options.is_cuda() {
            1
        } else {
            WORDS
        };
        let mut words: Values = (0..used)
            .map(|word| make(&mut self.builder, word))
            .collect();
        words.resize(WORDS as usize, self.builder.constant(U32, 0));
        words
    }

    pub fn mask_of_first_lanes(&mut self, count: Value) -> Values {
        self.each_word(|builder, word| {
            let earlier = builder.constant(U32, (32 * word).into());
            let in_this_word = builder.maths("sub_sat", false, &[count, earlier]);
            low_bits(builder, in_this_word)
        })
    }

    pub fn ballot(&mut self, ballot: Instruction) -> Result<Values> {
        self.require_sub_group(ballot)?;
        let holds = self.scalar(ballot, 1)?;
        Ok(self.each_word(|builder, word| builder.compute(Ir::Ballot { word }, &[holds], U32)))
    }

    pub fn ballot_bit(&mut self, instruction: Instruction) -> Result<Values> {
        let words = self.values(instruction, 1)?;
        let lane = match instruction.op {
            Op::GroupNonUniformInverseBallot => self.builder.built_in(BuiltIn::Lane, U32),
            _ => self.unsigned(instruction, 2, U32)?,
        };
        let builder = &mut self.builder;
        let index = builder.integer_with(ShiftRight, lane, 5);
        let word = pick(builder, &words, index).ok_or_else(|| instruction.malformed())?;
        let position = builder.integer_with(And, lane, 31);
        let moved = builder.integer(ShiftRight, word, position);
        Ok(vec![builder.reinterpret(moved, Type::Bool)])
    }

    /// The words of the ballot at `index`, without the bits from lane `count` on.
    fn ballot_below(
        &mut self,
        instruction: Instruction,
        index: usize,
        count: Value,
    ) -> Result<Values> {
        let words = self.values(instruction, index)?;
        let pairs = words.into_iter().zip(self.mask_of_first_lanes(count));
        Ok(pairs
            .map(|(word, mask)| self.builder.integer(And, word, mask))
            .collect())
    }

    pub fn count_ballot(&mut self, instruction: Instruction) -> Result<Values> {
        let lane = self.builder.built_in(BuiltIn::Lane, U32);
        let lanes = match GroupOperation::from_u32(instruction.word(1)?) {
            Some(GroupOperation::Reduce) => self.builder.built_in(BuiltIn::LaneCount, U32),
            Some(GroupOperation::InclusiveScan) => self.builder.integer_with(Add, lane, 1),
            Some(GroupOperation::ExclusiveScan) => lane,
            _ => return Err(instruction.malformed()),
        };
        let mut total = self.builder.constant(U32, 0);
        for word in self.ballot_below(instruction, 2, lanes)? {
            let count = self.builder.maths("popcount", false, &[word]);
            total = self.builder.integer(Add, total, count);
        }
        Ok(vec![self.builder.resize(
            total,
            self.first_type(instruction)?,
            false,
        )])
    }

    pub fn find_in_ballot(&mut self, instruction: Instruction) -> Result<Values> {
        let finds_lowest = instruction.op == Op::GroupNonUniformBallotFindLSB;
        let lanes = self.builder.built_in(BuiltIn::LaneCount, U32);
        let mut words: Vec<_> = (0..)
            .zip(self.ballot_below(instruction, 1, lanes)?)
            .collect();
        // A later word takes the place of an earlier one.
        if finds_lowest {
            words.reverse();
        }
        let ty = self.first_type(instruction)?;
        let builder = &mut self.builder;
        let mut found = builder.constant(U32, u64::MAX);
        for (index, word) in words {
            let position = if finds_lowest {
                builder.maths("ctz", false, &[word])
            } else {
                let above = builder.maths("clz", false, &[word]);
                builder.integer_with(Xor, above, 31)
            };
            let lane = builder.integer_with(Add, position, 32 * index);
            let has_one = builder.is_not_zero(word);
            found = builder.select(has_one, lane, found);
        }
        Ok(vec![builder.resize(found, ty, false)])
    }
}
