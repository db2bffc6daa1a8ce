//! Integers of more than 64 bits, which long runs of bit-fields and the sums of loops make.
//!
//! Such a value is a list of limbs. An operation extends its operands to whole limbs, works as one
//! does on paper, and cuts the result back to its width.

use super::arithmetic;
use super::compare::{self, Test};
use super::composite::pick;
use super::prelude::*;
use crate::ir::IntegerOp;

#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Ones,
    LeadingZeros,
    TrailingZeros,
}

/// Whether an instruction does more with an integer than move its bits about.
pub fn computes(op: Op) -> bool {
    let is_listed = matches!(
        op,
        Op::UConvert
            | Op::SConvert
            | Op::SatConvertSToU
            | Op::SatConvertUToS
            | Op::ConvertFToS
            | Op::ConvertFToU
            | Op::ConvertSToF
            | Op::ConvertUToF
            | Op::ConvertPtrToU
            | Op::ConvertUToPtr
            | Op::SNegate
            | Op::Not
            | Op::SMod
            | Op::BitCount
            | Op::BitReverse
            | Op::BitFieldInsert
            | Op::BitFieldSExtract
            | Op::BitFieldUExtract
            | Op::IAddCarry
            | Op::ISubBorrow
            | Op::UMulExtended
            | Op::SMulExtended
    );
    is_listed || arithmetic::integer_op(op).is_some() || compare::relation(op).is_some()
}

impl Reader<'_, '_> {
    /// An operand that is a literal could be taken for an id, so the caller skips any such.
    pub fn has_wide_operand_or_result(&self, instruction: Instruction) -> bool {
        let mut ids = (0..instruction.operands.len()).flat_map(|index| instruction.id(index));
        self.linked.is_wide(instruction.ty)
            || ids.any(|id| self.type_of(id).is_ok_and(|ty| self.linked.is_wide(ty)))
    }

    pub fn wide_constant(&mut self, constant: Instruction) -> Result<Values> {
        let mut limbs = Vec::new();
        for (index, ty) in self.types(constant)?.into_iter().enumerate() {
            limbs.push(
                self.builder
                    .constant(ty, constant.number(2 * index, ty.bits())?),
            );
        }
        Ok(limbs)
    }

    /// Counts bits in the instruction's one operand.
    pub fn wide_count(&mut self, instruction: Instruction, count: Count) -> Result<Values> {
        let types = self.types(instruction)?;
        let value = self.operand(instruction.id(0)?)?;
        ensure!(!value.is_empty(), "{}", instruction.malformed());
        self.context.budget.spend(8 * (value.len() + types.len()))?;
        let builder = &mut self.builder;
        let total = count_bits(builder, &value, count);
        let limbs = extend(builder, &[total], types.len(), false);
        let cut = |(limb, ty)| builder.resize(limb, ty, false);
        Ok(limbs.into_iter().zip(types).map(cut).collect())
    }

    pub fn wide(&mut self, instruction: Instruction) -> Result<Values> {
        let op = instruction.op;
        if op == Op::BitCount {
            return self.wide_count(instruction, Count::Ones);
        }
        let integer_op = arithmetic::integer_op(op);
        let test = compare::relation(op).map(|relation| relation.test);
        let is_signed = matches!(
            op,
            Op::SConvert | Op::ShiftRightArithmetic | Op::SDiv | Op::SRem
        ) || matches!(
            op,
            Op::SLessThan | Op::SLessThanEqual | Op::SGreaterThan | Op::SGreaterThanEqual
        );
        let types = self.types(instruction)?;
        let mut operands = Vec::new();
        for id in instruction.ids()? {
            operands.push(self.operand(id)?);
        }
        let count = operands.iter().map(Vec::len).fold(types.len(), usize::max);
        ensure!(
            count <= 64 && operands.iter().all(|limbs| !limbs.is_empty()),
            "{}",
            instruction.malformed()
        );
        self.context.budget.spend(8 * count * count)?;

        let builder = &mut self.builder;
        for limbs in &mut operands {
            *limbs = extend(builder, limbs, count, is_signed);
        }
        let limbs = match (op, integer_op, test, &operands[..]) {
            (Op::UConvert | Op::SConvert, _, _, [value]) => value.clone(),
            (Op::Not, _, _, [value]) => value.iter().map(|&limb| builder.not(limb)).collect(),
            (Op::SNegate, _, _, [value]) => negate(builder, value),
            (_, Some(op), _, [left, right]) => arithmetic(builder, op, left, right),
            (_, _, Some(Test::Is(comparison)), [left, right])
            | (_, _, Some(Test::Swapped(comparison)), [right, left]) => {
                let holds = compare(builder, comparison, left, right);
                return Ok(vec![if op == Op::INotEqual {
                    builder.not(holds)
                } else {
                    holds
                }]);
            }
            _ => bail!(
                "{} is not supported on more than 64 bits",
                instruction.name()
            ),
        };
        let cut = |(limb, ty)| builder.resize(limb, ty, false);
        Ok(limbs.into_iter().zip(types).map(cut).collect())
    }
}

/// The same number as `count` whole limbs.
fn extend(builder: &mut Builder, limbs: &[Value], count: usize, is_signed: bool) -> Values {
    let mut whole: Values = limbs
        .iter()
        .map(|&limb| builder.resize(limb, U64, is_signed))
        .collect();
    let filler = filler(builder, &whole, is_signed);
    whole.resize(count, filler);
    whole
}

/// What lies above a number's last limb.
fn filler(builder: &mut Builder, limbs: &[Value], is_signed: bool) -> Value {
    match limbs.last() {
        Some(&last) if is_signed => builder.integer_with(SignedShiftRight, last, 63),
        _ => builder.constant(U64, 0),
    }
}

fn count_bits(builder: &mut Builder, value: &[Value], count: Count) -> Value {
    let widths = value.iter().map(|&limb| u64::from(builder.ty(limb).bits()));
    let width: u64 = widths.sum();
    let spare_bits = (64 * value.len() as u64).saturating_sub(width);
    let mut limbs = extend(builder, value, value.len(), false);
    let name = match count {
        Count::Ones => "popcount",
        Count::LeadingZeros => "clz",
        Count::TrailingZeros => "ctz",
    };
    // Zeros are counted towards their end, and the count starts again at each limb that has a one.
    if count == Count::TrailingZeros {
        limbs.reverse();
    }
    let zero = builder.constant(U64, 0);
    let mut total = zero;
    for limb in limbs {
        if count != Count::Ones {
            let has_one = builder.is_not_zero(limb);
            total = builder.select(has_one, zero, total);
        }
        let own = builder.maths(name, false, &[limb]);
        total = builder.integer(Add, total, own);
    }
    match count {
        Count::Ones => total,
        Count::LeadingZeros => builder.integer_with(Subtract, total, spare_bits),
        Count::TrailingZeros => {
            let width = builder.constant(U64, width);
            builder.maths("min", false, &[total, width])
        }
    }
}

fn arithmetic(builder: &mut Builder, op: IntegerOp, left: &[Value], right: &[Value]) -> Values {
    match op.wrapping() {
        Add => add(builder, left, right),
        Subtract => subtract(builder, left, right),
        Multiply => multiply(builder, left, right),
        ShiftLeft | ShiftRight | SignedShiftRight => shift(builder, op, left, right[0]),
        Divide => divide(builder, left, right).quotient,
        Remainder => divide(builder, left, right).remainder,
        SignedDivide | SignedRemainder => {
            let [left_sign, right_sign] = [left, right].map(|limbs| filler(builder, limbs, true));
            let left = with_sign(builder, left, left_sign);
            let right = with_sign(builder, right, right_sign);
            let division = divide(builder, &left, &right);
            if op == SignedRemainder {
                return with_sign(builder, &division.remainder, left_sign);
            }
            let sign = builder.integer(Xor, left_sign, right_sign);
            with_sign(builder, &division.quotient, sign)
        }
        bitwise => {
            let pairs = left.iter().zip(right);
            pairs
                .map(|(&left, &right)| builder.integer(bitwise, left, right))
                .collect()
        }
    }
}

fn add(builder: &mut Builder, left: &[Value], right: &[Value]) -> Values {
    let mut carry = builder.constant(U64, 0);
    let mut sum = Vec::new();
    for (&left, &right) in left.iter().zip(right) {
        let partial = builder.integer(Add, left, right);
        let limb = builder.integer(Add, partial, carry);
        let first_carry = builder.compare(Comparison::Less, partial, left);
        let second_carry = builder.compare(Comparison::Less, limb, partial);
        let carries = builder.integer(Or, first_carry, second_carry);
        carry = builder.reinterpret(carries, U64);
        sum.push(limb);
    }
    sum
}

/// This uses that `a - b` is `!(!a + b)`.
fn subtract(builder: &mut Builder, left: &[Value], right: &[Value]) -> Values {
    let inverted: Values = left.iter().map(|&limb| builder.not(limb)).collect();
    let sum = add(builder, &inverted, right);
    sum.into_iter().map(|limb| builder.not(limb)).collect()
}

fn negate(builder: &mut Builder, limbs: &[Value]) -> Values {
    let zero = vec![builder.constant(U64, 0); limbs.len()];
    subtract(builder, &zero, limbs)
}

/// The number negated if `sign` is all ones, and as it is if `sign` is zero.
fn with_sign(builder: &mut Builder, limbs: &[Value], sign: Value) -> Values {
    let flipped: Values = limbs
        .iter()
        .map(|&limb| builder.integer(Xor, limb, sign))
        .collect();
    subtract(builder, &flipped, &vec![sign; limbs.len()])
}

fn multiply(builder: &mut Builder, left: &[Value], right: &[Value]) -> Values {
    let zero = builder.constant(U64, 0);
    let mut product = vec![zero; left.len()];
    for (position, &factor) in right.iter().enumerate() {
        let mut lows = vec![zero; position];
        let mut highs = vec![zero; position + 1];
        for &limb in &left[..left.len() - position] {
            lows.push(builder.integer(Multiply, limb, factor));
            highs.push(builder.maths("mul_hi", false, &[limb, factor]));
        }
        product = add(builder, &product, &lows);
        product = add(builder, &product, &highs);
    }
    product
}

fn shift(builder: &mut Builder, op: IntegerOp, limbs: &[Value], count: Value) -> Values {
    let whole_limbs = builder.integer_with(ShiftRight, count, 6);
    let bits = builder.integer_with(And, count, 63);
    let other_bits = builder.integer_with(Xor, bits, 63);
    let filler = filler(builder, limbs, op == SignedShiftRight);
    // The limbs are put in the order in which they move towards the first.
    let mut sources = limbs.to_vec();
    let [along, against] = if op == ShiftLeft {
        sources.reverse();
        [ShiftLeft, ShiftRight]
    } else {
        [ShiftRight, ShiftLeft]
    };
    sources.extend([filler; 2]);

    let mut shifted = Vec::new();
    for position in 0..limbs.len() {
        let [near, far] = [position, position + 1].map(|start| {
            let mut choices = sources[start..].to_vec();
            choices.resize(limbs.len() + 1, filler);
            pick(builder, &choices, whole_limbs).unwrap_or(filler)
        });
        let kept = builder.integer(along, near, bits);
        // Two steps, because one of 64 bits has no result.
        let entering = builder.integer(against, far, other_bits);
        let entering = builder.integer_with(against, entering, 1);
        shifted.push(builder.integer(Or, kept, entering));
    }
    if op == ShiftLeft {
        shifted.reverse();
    }
    shifted
}

fn compare(
    builder: &mut Builder,
    comparison: Comparison,
    left: &[Value],
    right: &[Value],
) -> Value {
    use Comparison::*;
    let holds_if_equal = matches!(comparison, Equal | LessOrEqual | SignedLessOrEqual);
    let mut holds = builder.constant(Type::Bool, holds_if_equal.into());
    // A higher limb decides, unless it is equal.
    for (position, (&left_limb, &right_limb)) in left.iter().zip(right).enumerate() {
        let deciding = match comparison {
            Equal => Equal,
            SignedLess | SignedLessOrEqual if position == left.len() - 1 => SignedLess,
            _ => Less,
        };
        let decision = builder.compare(deciding, left_limb, right_limb);
        let is_equal = builder.compare(Equal, left_limb, right_limb);
        holds = builder.select(is_equal, holds, decision);
    }
    holds
}

struct Division {
    quotient: Values,
    remainder: Values,
}

/// Long division, a bit in each round. The dividend moves up into the remainder, and the quotient
/// takes its place. The remainder has a limb to spare, for the bit that doubling it may add.
fn divide(builder: &mut Builder, dividend: &[Value], divisor: &[Value]) -> Division {
    let count = dividend.len();
    let divisor = extend(builder, divisor, count + 1, false);
    let start = extend(builder, dividend, 2 * count + 1, false);
    let header = builder.function.add_block(&vec![U64; 2 * count + 2]);
    let rounds = builder.constant(U64, 64 * count as u64);
    builder.jump(header, [vec![rounds], start].concat());

    let parameters = builder.enter(header);
    let (rounds, state) = (parameters[0], &parameters[1..]);
    let goes_on = builder.is_not_zero(rounds);
    let after = builder.enter_if(goes_on);
    let mut doubled = add(builder, state, state);
    let fits = compare(
        builder,
        Comparison::LessOrEqual,
        &divisor,
        &doubled[count..],
    );
    let reduced = subtract(builder, &doubled[count..], &divisor);
    for (limb, reduced) in doubled[count..].iter_mut().zip(reduced) {
        *limb = builder.select(fits, reduced, *limb);
    }
    let bit = builder.reinterpret(fits, U64);
    doubled[0] = builder.integer(Or, doubled[0], bit);
    let rounds = builder.integer_with(Subtract, rounds, 1);
    builder.jump(header, [vec![rounds], doubled].concat());

    builder.block = after;
    Division {
        quotient: state[..count].into(),
        remainder: state[count..2 * count].into(),
    }
}
