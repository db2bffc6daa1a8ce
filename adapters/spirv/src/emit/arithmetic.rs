//! The instructions that work on each component alone.

use super::prelude::*;
use View::*;

fn pattern(op: Op) -> Option<(View, &'static str)> {
    Some(match op {
        Op::IAdd | Op::FAdd => (Wrapping, "#0 + #1"),
        Op::ISub | Op::FSub => (Wrapping, "#0 - #1"),
        Op::IMul | Op::FMul | Op::VectorTimesScalar => (Wrapping, "#0 * #1"),
        Op::UDiv | Op::FDiv => (Unsigned, "#0 / #1"),
        Op::SDiv => (Signed, "#0 / #1"),
        Op::UMod => (Unsigned, "#0 % #1"),
        Op::SRem => (Signed, "#0 % #1"),
        Op::SMod => (Signed, "ur_modulo__#T(#0 % #1, #1)"),
        Op::FRem => (Signed, "fmod(#0, #1)"),
        Op::FMod => (Signed, "copysign(ur_modulo__#T(fmod(#0, #1), #1), #1)"),
        Op::SNegate | Op::FNegate => (Wrapping, "-#0"),

        Op::ShiftLeftLogical => (Wrapping, "#0 << #1"),
        Op::ShiftRightLogical => (Unsigned, "#0 >> #1"),
        Op::ShiftRightArithmetic => (Signed, "#0 >> #1"),
        Op::BitwiseAnd | Op::LogicalAnd => (Unsigned, "#0 & #1"),
        Op::BitwiseOr | Op::LogicalOr => (Unsigned, "#0 | #1"),
        Op::BitwiseXor => (Unsigned, "#0 ^ #1"),
        Op::Not => (Wrapping, "~#0"),
        Op::LogicalNot => (Unsigned, "!#0"),
        Op::BitCount => (Unsigned, "ur_popcount__#T(#0)"),
        Op::BitReverse => (Unsigned, "ur_reverse__#T(#0)"),

        Op::IEqual | Op::LogicalEqual | Op::FOrdEqual => (Unsigned, "#0 == #1"),
        Op::INotEqual | Op::LogicalNotEqual | Op::FUnordNotEqual => (Unsigned, "#0 != #1"),
        Op::ULessThan | Op::FOrdLessThan => (Unsigned, "#0 < #1"),
        Op::ULessThanEqual | Op::FOrdLessThanEqual => (Unsigned, "#0 <= #1"),
        Op::UGreaterThan | Op::FOrdGreaterThan => (Unsigned, "#0 > #1"),
        Op::UGreaterThanEqual | Op::FOrdGreaterThanEqual => (Unsigned, "#0 >= #1"),
        Op::SLessThan => (Signed, "#0 < #1"),
        Op::SLessThanEqual => (Signed, "#0 <= #1"),
        Op::SGreaterThan => (Signed, "#0 > #1"),
        Op::SGreaterThanEqual => (Signed, "#0 >= #1"),
        Op::FOrdNotEqual | Op::LessOrGreater => (Signed, "(#0 < #1) | (#0 > #1)"),
        Op::FUnordEqual => (Signed, "!((#0 < #1) | (#0 > #1))"),
        Op::FUnordLessThan => (Signed, "!(#0 >= #1)"),
        Op::FUnordLessThanEqual => (Signed, "!(#0 > #1)"),
        Op::FUnordGreaterThan => (Signed, "!(#0 <= #1)"),
        Op::FUnordGreaterThanEqual => (Signed, "!(#0 < #1)"),
        Op::Ordered => (Signed, "(#0 == #0) & (#1 == #1)"),
        Op::Unordered => (Signed, "(#0 != #0) | (#1 != #1)"),
        Op::IsNan => (Signed, "#0 != #0"),
        Op::IsInf => (Signed, "isinf(#0)"),
        Op::IsFinite => (Signed, "isfinite(#0)"),

        Op::ConvertBF16ToFINTEL => (Wrapping, "ur_bits__u32__f32(#0 << 16)"),
        Op::ConvertFToBF16INTEL => (Bits, "ur_bfloat16(#0)"),
        Op::ExpectKHR | Op::ArithmeticFenceEXT => (Bits, "#0"),
        _ => return None,
    })
}

/// The bits of a float's exponent.
pub fn exponent_mask(ty: Scalar) -> u64 {
    match ty.bits() {
        16 => 0x7c00,
        32 => 0x7f80_0000,
        _ => 0x7ff << 52,
    }
}

impl<'a> Body<'_, 'a> {
    pub fn arithmetic(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        let operands = instruction.ids();
        let is_signed = self.linked.notes(instruction.result).has_no_signed_wrap;
        let (view, pattern) = match instruction.op {
            Op::SignBitSet | Op::IsNormal => {
                return Some(operands.and_then(|operands| {
                    self.map(instruction, &operands, |_, lane, _| {
                        Ok(classify(instruction.op, &lane[0]))
                    })
                }));
            }
            Op::FNegate
                if self
                    .types(instruction)
                    .is_ok_and(|types| types.contains(&HALF)) =>
            {
                (Bits, "#0 ^ 0x8000")
            }
            Op::FMul | Op::VectorTimesScalar if self.is_exact => {
                (Signed, "ur_exact_product__#T(#0, #1)")
            }
            // The compiler can do more with a sum that cannot wrap.
            op @ (Op::IAdd | Op::ISub | Op::IMul) if is_signed => (Signed, pattern(op)?.1),
            op => pattern(op)?,
        };
        Some(operands.and_then(|operands| self.map_pattern(instruction, &operands, view, pattern)))
    }
}

fn classify(op: Op, float: &Leaf) -> String {
    let (bits, mask) = (float.bits(), exponent_mask(float.ty));
    match op {
        Op::SignBitSet => format!("{bits} >> {}", float.ty.bits() - 1),
        _ => format!("({bits} & {mask}u) != 0 && ({bits} & {mask}u) != {mask}u"),
    }
}
