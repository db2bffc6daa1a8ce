//! What the definitions, branches and assumptions of a function say about the size of its integers.

use crate::ir::IntegerOp::*;
use crate::ir::*;
use std::collections::HashMap;

/// How many definitions a value is followed back through.
const DEPTH: u32 = 5;
/// A parameter with more arguments is not followed.
const MAX_ARGUMENTS: usize = 2;
/// Of one value.
const MAX_BOUNDS: usize = 8;

/// A value is at most `most` in the blocks that `from` dominates.
struct Bound {
    most: u64,
    from: BlockId,
}

pub struct Facts<'f> {
    function: &'f Function,
    dominators: Dominators,
    definitions: HashMap<Value, &'f Instruction>,
    /// What each parameter gets.
    arguments: HashMap<Value, Vec<Value>>,
    bounds: HashMap<Value, Vec<Bound>>,
}

impl<'f> Facts<'f> {
    pub fn of(function: &'f Function) -> Self {
        let graph = Graph::of(function);
        let with_a_result = function
            .instructions()
            .filter(|each| each.results.len() == 1);
        let mut facts = Self {
            function,
            dominators: graph.dominators(),
            definitions: with_a_result.map(|each| (each.results[0], each)).collect(),
            arguments: HashMap::new(),
            bounds: HashMap::new(),
        };
        for Block { terminator, .. } in &function.blocks {
            for edge in &terminator.edges {
                for (&parameter, &argument) in function.blocks[edge.target]
                    .parameters
                    .iter()
                    .zip(&edge.arguments)
                {
                    facts.arguments.entry(parameter).or_default().push(argument);
                }
            }
        }
        for Block { terminator, .. } in &function.blocks {
            for (edge, holds) in terminator.edges.iter().zip([true, false]) {
                if terminator.kind == Exit::Branch && graph.predecessors[edge.target].len() == 1 {
                    facts.learn(terminator.operands[0], holds, edge.target, DEPTH);
                }
            }
        }
        for (id, block) in function.blocks.iter().enumerate() {
            for assumption in block
                .instructions
                .iter()
                .filter(|each| each.op == Op::Assume)
            {
                facts.learn(assumption.operands[0], true, id, DEPTH);
            }
        }
        facts
    }

    /// Whether all the bits that one value may have in a block are below those of another.
    pub fn lies_below(&self, low: Value, high: Value, block: BlockId) -> bool {
        self.bits_needed(low, block) <= self.low_zeros(high, DEPTH)
    }

    /// Whether a value is a sum that does not overflow, and is not negative in a block.
    pub fn is_natural_sum(&self, value: Value, block: BlockId) -> bool {
        let definition = self.definitions.get(&value);
        definition.is_some_and(|sum| sum.op == Op::Integer(SignedAdd))
            && self.is_not_negative(value, block, DEPTH)
    }

    fn is_not_negative(&self, value: Value, block: BlockId, depth: u32) -> bool {
        if self.most(value, block, depth) < self.function.ty(value).sign_bit()
            || self.counts_up_from_zero(value)
        {
            return true;
        }
        let definition = self.definitions.get(&value).filter(|_| depth > 0);
        definition.is_some_and(|Instruction { op, operands, .. }| {
            matches!(op, Op::Integer(SignedAdd | SignedMultiply))
                && operands
                    .iter()
                    .all(|&operand| self.is_not_negative(operand, block, depth - 1))
        })
    }

    /// Notes what follows in a block from a condition's holding there, or failing.
    fn learn(&mut self, condition: Value, holds: bool, from: BlockId, depth: u32) {
        let Some(Instruction { op, operands, .. }) =
            self.definitions.get(&condition).filter(|_| depth > 0)
        else {
            return;
        };
        match (op, holds) {
            (Op::Integer(And), true) | (Op::Integer(Or), false) => {
                operands
                    .iter()
                    .for_each(|&operand| self.learn(operand, holds, from, depth - 1));
            }
            (&Op::Compare(comparison), _) if self.function.ty(operands[0]).is_int() => {
                // Where `a < b` fails, `b <= a` holds.
                let [small, large] = if holds {
                    [operands[0], operands[1]]
                } else {
                    [operands[1], operands[0]]
                };
                let is_strict =
                    matches!(comparison, Comparison::Less | Comparison::SignedLess) == holds;
                let is_usable = match comparison {
                    Comparison::Equal => false,
                    Comparison::Less | Comparison::LessOrEqual => true,
                    Comparison::SignedLess | Comparison::SignedLessOrEqual => {
                        self.counts_up_from_zero(small)
                    }
                };
                let limit = self.function.constant_bits(large).filter(|_| is_usable);
                let bounds = self.bounds.entry(small).or_default();
                if let Some(most) = limit.and_then(|limit| limit.checked_sub(is_strict.into()))
                    && bounds.len() < MAX_BOUNDS
                {
                    bounds.push(Bound { most, from });
                }
            }
            _ => {}
        }
    }

    /// The constant that an argument adds to its own parameter, without overflow.
    fn step(&self, parameter: Value, argument: Value) -> Option<u64> {
        let sum = self.definitions.get(&argument)?;
        let is_step = sum.op == Op::Integer(SignedAdd) && sum.operands[0] == parameter;
        is_step.then(|| self.function.constant_bits(sum.operands[1]))?
    }

    fn incoming(&self, parameter: Value) -> Option<&[Value]> {
        let arguments = self.arguments.get(&parameter)?;
        (arguments.len() <= MAX_ARGUMENTS).then_some(arguments)
    }

    fn counts_up_from_zero(&self, value: Value) -> bool {
        let sign = self.function.ty(value).sign_bit();
        let is_not_negative = |&argument: &Value| {
            let number = self
                .function
                .constant_bits(argument)
                .or(self.step(value, argument));
            number.is_some_and(|bits| bits < sign)
        };
        self.incoming(value)
            .is_some_and(|arguments| arguments.iter().all(is_not_negative))
    }

    fn bits_needed(&self, value: Value, block: BlockId) -> u32 {
        u64::BITS - self.most(value, block, DEPTH).leading_zeros()
    }

    /// The greatest that an unsigned value can be in a block.
    fn most(&self, value: Value, block: BlockId, depth: u32) -> u64 {
        let mask = self.function.ty(value).mask();
        let bounds = self.bounds.get(&value).into_iter().flatten();
        let known = bounds
            .filter(|bound| self.dominators.dominates(bound.from, block))
            .map(|bound| bound.most);
        let computed = self
            .function
            .constant_bits(value)
            .or_else(|| self.most_by_definition(value, block, depth));
        known.chain(computed).fold(mask, u64::min)
    }

    fn most_by_definition(&self, value: Value, block: BlockId, depth: u32) -> Option<u64> {
        let depth = depth.checked_sub(1)?;
        let Instruction { op, operands, .. } = self.definitions.get(&value)?;
        let most = |index: usize| self.most(operands[index], block, depth);
        let count = || u32::try_from(self.function.constant_bits(operands[1])?).ok();
        match op {
            Op::Convert(Conversion::Resize { is_signed }) => Some(most(0))
                .filter(|&most| !is_signed || most < self.function.ty(operands[0]).sign_bit()),
            Op::Integer(And) => Some(most(0).min(most(1))),
            Op::Integer(Or | Xor | Add | SignedAdd) => most(0).checked_add(most(1)),
            Op::Integer(Multiply | SignedMultiply) => most(0).checked_mul(most(1)),
            Op::Integer(ShiftLeft) => most(0).checked_mul(1u64.checked_shl(count()?)?),
            Op::Integer(ShiftRight) => most(0).checked_shr(count()?),
            Op::Integer(Remainder) => most(1).checked_sub(1),
            Op::Select => Some(most(1).max(most(2))),
            _ => None,
        }
    }

    /// How many of a value's lowest bits are surely zero.
    fn low_zeros(&self, value: Value, depth: u32) -> u32 {
        if let Some(bits) = self.function.constant_bits(value) {
            return bits.trailing_zeros();
        }
        let Some(depth) = depth.checked_sub(1) else {
            return 0;
        };
        if let Some(arguments) = self.incoming(value) {
            let of_argument = |&argument: &Value| match self.step(value, argument) {
                Some(step) => step.trailing_zeros(),
                None => self.low_zeros(argument, depth),
            };
            return arguments.iter().map(of_argument).min().unwrap_or(0);
        }
        let Some(Instruction { op, operands, .. }) = self.definitions.get(&value) else {
            return 0;
        };
        let zeros = |index: usize| self.low_zeros(operands[index], depth);
        match op {
            Op::Convert(Conversion::Resize { .. }) => zeros(0),
            Op::Integer(And) => zeros(0).max(zeros(1)),
            Op::Integer(Or | Xor | Add | SignedAdd | Subtract | SignedSubtract) => {
                zeros(0).min(zeros(1))
            }
            Op::Integer(Multiply | SignedMultiply) => zeros(0) + zeros(1),
            Op::Integer(ShiftLeft) => {
                let count = self.function.constant_bits(operands[1]);
                zeros(0)
                    + count
                        .filter(|&count| count < self.function.ty(value).bits().into())
                        .unwrap_or(0) as u32
            }
            _ => 0,
        }
    }
}
