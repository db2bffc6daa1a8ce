//! Comparisons, and the tests for the classes of floats.

use super::arithmetic::widen_half;
use super::prelude::*;

#[derive(Clone, Copy)]
pub enum Test {
    Is(Comparison),
    /// The comparison holds with the operands swapped.
    Swapped(Comparison),
    LessOrGreater,
    /// Neither operand is a NaN.
    Ordered,
}

/// A comparison of SPIR-V's, in terms of the few that the IR has.
#[derive(Clone, Copy)]
pub struct Relation {
    pub test: Test,
    pub is_negated: bool,
}

pub fn relation(op: Op) -> Option<Relation> {
    use Comparison::*;
    use Test::*;
    let holds = |test| Relation {
        test,
        is_negated: false,
    };
    let fails = |test| Relation {
        test,
        is_negated: true,
    };
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::FOrdEqual => holds(Is(Equal)),
        Op::INotEqual | Op::FUnordNotEqual => fails(Is(Equal)),
        Op::ULessThan | Op::FOrdLessThan => holds(Is(Less)),
        Op::ULessThanEqual | Op::FOrdLessThanEqual => holds(Is(LessOrEqual)),
        Op::UGreaterThan | Op::FOrdGreaterThan => holds(Swapped(Less)),
        Op::UGreaterThanEqual | Op::FOrdGreaterThanEqual => holds(Swapped(LessOrEqual)),
        Op::SLessThan => holds(Is(SignedLess)),
        Op::SLessThanEqual => holds(Is(SignedLessOrEqual)),
        Op::SGreaterThan => holds(Swapped(SignedLess)),
        Op::SGreaterThanEqual => holds(Swapped(SignedLessOrEqual)),
        Op::FUnordLessThan => fails(Swapped(LessOrEqual)),
        Op::FUnordLessThanEqual => fails(Swapped(Less)),
        Op::FUnordGreaterThan => fails(Is(LessOrEqual)),
        Op::FUnordGreaterThanEqual => fails(Is(Less)),
        Op::FOrdNotEqual | Op::LessOrGreater => holds(LessOrGreater),
        Op::FUnordEqual => fails(LessOrGreater),
        Op::Ordered => holds(Ordered),
        Op::Unordered => fails(Ordered),
        _ => return None,
    })
}

impl Relation {
    pub fn test(self, builder: &mut Builder, left: Value, right: Value) -> Value {
        let [left, right] = [left, right].map(|value| comparable(builder, value));
        let mut both = |op, comparison, first: [Value; 2], second: [Value; 2]| {
            let [first, second] = [first, second].map(|[a, b]| builder.compare(comparison, a, b));
            builder.integer(op, first, second)
        };
        let holds = match self.test {
            Test::LessOrGreater => both(Or, Comparison::Less, [left, right], [right, left]),
            Test::Ordered => both(And, Comparison::Equal, [left, left], [right, right]),
            Test::Is(comparison) => builder.compare(comparison, left, right),
            Test::Swapped(comparison) => builder.compare(comparison, right, left),
        };
        if self.is_negated {
            builder.not(holds)
        } else {
            holds
        }
    }
}

/// The IR compares neither pointers nor halves.
fn comparable(builder: &mut Builder, value: Value) -> Value {
    match builder.ty(value) {
        Type::Pointer(_) => builder.bits_of(value),
        _ => widen_half(builder, value),
    }
}

/// A float's bits without its sign, as an integer.
pub fn magnitude_bits(builder: &mut Builder, float: Value) -> Value {
    let bits = builder.bits_of(float);
    builder.integer_with(And, bits, builder.ty(float).mask() >> 1)
}

impl Reader<'_, '_> {
    pub fn classify(&mut self, instruction: Instruction) -> Result<Values> {
        self.map(instruction, |builder, [float], _| {
            let infinity = builder.ty(float).exponent_mask();
            let magnitude = magnitude_bits(builder, float);
            match instruction.op {
                Op::IsNan => {
                    let float = widen_half(builder, float);
                    let is_number = builder.compare(Comparison::Equal, float, float);
                    builder.not(is_number)
                }
                Op::IsInf => builder.compare_with(Comparison::Equal, magnitude, infinity),
                Op::IsFinite => builder.compare_with(Comparison::Less, magnitude, infinity),
                Op::IsNormal => {
                    let least = 1 << infinity.trailing_zeros();
                    let above_least = builder.integer_with(Subtract, magnitude, least);
                    builder.compare_with(Comparison::Less, above_least, infinity - least)
                }
                _ => {
                    let bits = builder.bits_of(float);
                    builder.compare_with(Comparison::SignedLess, bits, 0)
                }
            }
        })
    }
}
