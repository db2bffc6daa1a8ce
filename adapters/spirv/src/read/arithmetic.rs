//! The instructions that compute with each component alone.

use super::prelude::*;
use crate::ir::{FloatOp, IntegerOp, Rounding};
use spirv::FPFastMathMode as FastMath;

pub fn integer_op(op: Op) -> Option<IntegerOp> {
    Some(match op {
        Op::IAdd => Add,
        Op::ISub => Subtract,
        Op::IMul => Multiply,
        Op::UDiv => Divide,
        Op::SDiv => SignedDivide,
        Op::UMod => Remainder,
        Op::SRem => SignedRemainder,
        Op::ShiftLeftLogical => ShiftLeft,
        Op::ShiftRightLogical => ShiftRight,
        Op::ShiftRightArithmetic => SignedShiftRight,
        Op::BitwiseAnd | Op::LogicalAnd => And,
        Op::BitwiseOr | Op::LogicalOr => Or,
        Op::BitwiseXor | Op::LogicalNotEqual => Xor,
        _ => return None,
    })
}

pub fn float_op(op: Op) -> Option<FloatOp> {
    Some(match op {
        Op::FAdd => FloatOp::Add,
        Op::FSub => FloatOp::Subtract,
        Op::FMul | Op::VectorTimesScalar => FloatOp::Multiply,
        Op::FDiv => FloatOp::Divide,
        Op::FNegate => FloatOp::Negate,
        _ => return None,
    })
}

/// A half as a float, and anything else as it is.
pub fn widen_half(builder: &mut Builder, value: Value) -> Value {
    match builder.ty(value) {
        F16 => round_to(builder, value, F32),
        _ => value,
    }
}

/// A float as the nearest one of type `ty`, and anything else as it is.
pub fn round_to(builder: &mut Builder, value: Value, ty: Type) -> Value {
    if !ty.is_float() {
        return value;
    }
    builder.convert(Conversion::FloatToFloat(Rounding::NearestEven), value, ty)
}

pub fn float(builder: &mut Builder, op: FloatOp, left: Value, right: Value) -> Value {
    builder.compute(
        Ir::Float(op, Precision::Default),
        &[left, right],
        builder.ty(left),
    )
}

impl Reader<'_, '_> {
    pub fn integer_arithmetic(
        &mut self,
        instruction: Instruction,
        op: IntegerOp,
    ) -> Result<Values> {
        let cannot_wrap = self.decorations.has_no_signed_wrap;
        self.map(instruction, |builder, [left, right], ty| match op {
            ShiftLeft | ShiftRight | SignedShiftRight => {
                let count = builder.resize(right, ty, false);
                match builder.function.constant_bits(count) {
                    // C can only make this promise of a product.
                    Some(count)
                        if op == ShiftLeft && cannot_wrap && count < (ty.bits() - 1).into() =>
                    {
                        builder.integer_with(SignedMultiply, left, 1 << count)
                    }
                    _ => builder.integer(op, left, count),
                }
            }
            Add if cannot_wrap => builder.integer(SignedAdd, left, right),
            Subtract if cannot_wrap => builder.integer(SignedSubtract, left, right),
            Multiply if cannot_wrap => builder.integer(SignedMultiply, left, right),
            _ => builder.integer(op, left, right),
        })
    }

    pub fn integer_function(&mut self, instruction: Instruction) -> Result<Values> {
        self.map(instruction, |builder, [value], ty| match instruction.op {
            Op::SNegate => {
                let zero = builder.constant(ty, 0);
                builder.integer(Subtract, zero, value)
            }
            Op::BitCount => {
                let count = builder.maths("popcount", false, &[value]);
                builder.resize(count, ty, false)
            }
            Op::BitReverse => builder.maths("reverse", false, &[value]),
            _ => builder.not(value),
        })
    }

    /// What the instruction's fast-math flags allow of a division or of a function.
    pub fn precision(&self) -> Precision {
        let approximates = FastMath::FAST | FastMath::ALLOW_RECIP;
        let is_allowed = self
            .decorations
            .fast_math
            .is_some_and(|flags| flags.intersects(approximates));
        if is_allowed && !self.context.modes.keeps_denormals && self.decorations.max_error.is_none()
        {
            Precision::Fast
        } else {
            Precision::Default
        }
    }

    fn may_fuse(&self) -> bool {
        let fuses = FastMath::FAST | FastMath::ALLOW_CONTRACT;
        let says_so = self
            .decorations
            .fast_math
            .is_some_and(|flags| flags.intersects(fuses));
        !self.decorations.has_no_contraction && (says_so || !self.context.modes.is_exact)
    }

    fn may_regroup(&self) -> bool {
        let regroups = FastMath::FAST | FastMath::ALLOW_REASSOC;
        let flags = self.decorations.fast_math;
        let says_so = flags.is_some_and(|flags| flags.intersects(regroups));
        says_so && self.may_fuse() && !self.is_unoptimised
    }

    pub fn float_arithmetic(&mut self, instruction: Instruction, op: FloatOp) -> Result<Values> {
        let precision = match op {
            FloatOp::Negate => {
                let negate = Ir::Float(op, Precision::Default);
                return self.map(instruction, |builder, [x], ty| {
                    builder.compute(negate.clone(), &[x], ty)
                });
            }
            FloatOp::Divide => self.precision(),
            FloatOp::Add | FloatOp::Subtract if self.may_regroup() => Precision::Fast,
            FloatOp::Multiply if !self.may_fuse() => Precision::Exact,
            _ => Precision::Default,
        };
        if op != FloatOp::Divide
            && let Some(results) = self.in_half_pairs(instruction, op.name(precision))?
        {
            return Ok(results);
        }
        self.map(instruction, |builder, operands: [Value; 2], ty| {
            builder.compute(Ir::Float(op, precision), &operands, ty)
        })
    }

    /// NVIDIA's GPUs compute with two halves at once. There is no result if that does not apply.
    pub fn in_half_pairs(
        &mut self,
        instruction: Instruction,
        name: &'static str,
    ) -> Result<Option<Values>> {
        let types = self.types(instruction)?;
        if !self.context.options.is_cuda() || types.first() != Some(&F16) || types.len() % 2 != 0 {
            return Ok(None);
        }
        let mut results = Vec::new();
        for [low, high] in self.by_component(instruction, types.len())?.as_chunks().0 {
            let operands: Values = low
                .iter()
                .zip(high)
                .flat_map(|(&low, &high)| [low, high])
                .collect();
            results.extend(
                self.builder
                    .emit(Ir::HalfPair(name), &operands, &[F16, F16]),
            );
        }
        Ok(Some(results))
    }

    /// An exact product is neither fused with what follows it nor taken into a regrouped sum.
    pub fn arithmetic_fence(&mut self, fence: Instruction) -> Result<Values> {
        self.map(fence, |builder, [value], ty| {
            let one = builder.constant(F32, 1f32.to_bits().into());
            let one = round_to(builder, one, ty);
            builder.compute(
                Ir::Float(FloatOp::Multiply, Precision::Exact),
                &[value, one],
                ty,
            )
        })
    }

    /// `OpFRem` has the dividend's sign, and the other two the divisor's.
    pub fn remainder(&mut self, instruction: Instruction) -> Result<Values> {
        self.map(instruction, |builder, [dividend, divisor], ty| {
            if instruction.op == Op::SMod {
                let rest = builder.integer(SignedRemainder, dividend, divisor);
                let signs = builder.integer(Xor, rest, divisor);
                let differ = builder.compare_with(Comparison::SignedLess, signs, 0);
                let is_left = builder.is_not_zero(rest);
                let is_wrong = builder.integer(And, differ, is_left);
                let moved = builder.integer(Add, rest, divisor);
                return builder.select(is_wrong, moved, rest);
            }
            let name = if instruction.op == Op::FRem {
                "fmod"
            } else {
                "float_modulo"
            };
            let operands = [dividend, divisor].map(|value| widen_half(builder, value));
            let rest = builder.maths(name, true, &operands);
            round_to(builder, rest, ty)
        })
    }

    /// The result is a struct of the low halves and the high ones.
    pub fn in_two_halves(&mut self, instruction: Instruction) -> Result<Values> {
        let lefts = self.values(instruction, 0)?;
        let rights = self.values(instruction, 1)?;
        let builder = &mut self.builder;
        let mut lows = Vec::new();
        let mut highs = Vec::new();
        for (left, right) in lefts.into_iter().zip(rights) {
            let op = match instruction.op {
                Op::IAddCarry => Add,
                Op::ISubBorrow => Subtract,
                _ => Multiply,
            };
            let low = builder.integer(op, left, right);
            let high = match op {
                Add => builder.compare(Comparison::Less, low, left),
                Subtract => builder.compare(Comparison::Less, left, right),
                _ => builder.maths("mul_hi", instruction.op == Op::SMulExtended, &[left, right]),
            };
            lows.push(low);
            highs.push(builder.reinterpret(high, builder.ty(left)));
        }
        Ok([lows, highs].concat())
    }

    pub fn insert_bits(&mut self, instruction: Instruction) -> Result<Values> {
        self.map(instruction, |builder, [base, new, offset, count], ty| {
            let [offset, count] = [offset, count].map(|value| builder.resize(value, ty, false));
            let low_bits = low_bits(builder, count);
            let [mask, new] =
                [low_bits, new].map(|value| builder.integer(ShiftLeft, value, offset));
            choose_bits(builder, base, new, mask)
        })
    }

    pub fn extract_bits(&mut self, instruction: Instruction) -> Result<Values> {
        self.map(instruction, |builder, [base, offset, count], ty| {
            let [offset, count] = [offset, count].map(|value| builder.resize(value, ty, false));
            let mask = low_bits(builder, count);
            let moved = builder.integer(ShiftRight, base, offset);
            let field = builder.integer(And, moved, mask);
            if instruction.op == Op::BitFieldUExtract {
                return field;
            }
            let below_the_sign = builder.integer_with(ShiftRight, mask, 1);
            let sign = builder.integer(Xor, mask, below_the_sign);
            let flipped = builder.integer(Xor, field, sign);
            builder.integer(Subtract, flipped, sign)
        })
    }
}

/// An integer whose lowest `count` bits are set. The count may be the whole width, or more.
pub fn low_bits(builder: &mut Builder, count: Value) -> Value {
    let ty = builder.ty(count);
    let all = builder.constant(ty, u64::MAX);
    let others = builder.integer(ShiftLeft, all, count);
    let some = builder.not(others);
    let is_partial = builder.compare_with(Comparison::Less, count, ty.bits().into());
    builder.select(is_partial, some, all)
}

/// The bits of `yes` where the mask is set, and those of `no` elsewhere.
pub fn choose_bits(builder: &mut Builder, no: Value, yes: Value, mask: Value) -> Value {
    let differing = builder.integer(Xor, no, yes);
    let flipped = builder.integer(And, differing, mask);
    builder.integer(Xor, no, flipped)
}
