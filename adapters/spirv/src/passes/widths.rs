//! Holds each integer of an odd width in the next usual one, with zeros above it.
//!
//! Bit-fields, copies of three bytes and the sums of loops make such integers. An operation that
//! can set the bits above is followed by a mask, and one that needs a sign first extends it.

use crate::Result;
use crate::ir::IntegerOp::*;
use crate::ir::*;

fn container(ty: Type) -> Type {
    match ty {
        Type::Int(bits) => Type::Int(bits.next_power_of_two().max(8)),
        other => other,
    }
}

pub fn run(function: &mut Function) -> Result {
    let declared: Vec<_> = function.values().map(|value| function.ty(value)).collect();
    for value in function
        .values()
        .filter(|value| is_odd(declared[value.index()]))
    {
        function.retype(value, container(declared[value.index()]));
    }
    for ty in &mut function.returns {
        *ty = container(*ty);
    }
    rewrite(function, |builder, instruction, operands| {
        let type_of_first = |values: &[Value]| values.first().map(|value| declared[value.index()]);
        let widened = match (
            type_of_first(&instruction.operands),
            type_of_first(&instruction.results),
        ) {
            (Some(from), Some(to)) if is_odd(from) || is_odd(to) => {
                widen(builder, &instruction.op, &operands, from, to)?
            }
            _ => None,
        };
        Ok(match widened {
            Some(result) => vec![result],
            None => builder.emit_again(instruction, operands),
        })
    })
}

fn is_odd(ty: Type) -> bool {
    container(ty) != ty
}

/// The result of an operation whose first operand had the type `from`, and its result `to`. There
/// is none if the operation is right as it is.
fn widen(
    builder: &mut Builder,
    op: &Op,
    operands: &[Value],
    from: Type,
    to: Type,
) -> Result<Option<Value>> {
    let result = match (op, operands) {
        (&Op::Integer(op), &[mut left, mut right]) => {
            if let SignedDivide | SignedRemainder | SignedShiftRight = op {
                left = with_sign(builder, left, from);
            }
            if let SignedDivide | SignedRemainder = op {
                right = with_sign(builder, right, from);
            }
            builder.integer(op.wrapping(), left, right)
        }
        (Op::Compare(Comparison::SignedLess | Comparison::SignedLessOrEqual), _)
        | (Op::Convert(Conversion::Resize { is_signed: true }), _)
        | (
            Op::Convert(Conversion::IntToFloat {
                is_signed: true, ..
            }),
            _,
        ) => {
            let signed: Vec<_> = operands
                .iter()
                .map(|&each| with_sign(builder, each, from))
                .collect();
            builder.compute(op.clone(), &signed, container(to))
        }
        (Op::Convert(Conversion::Resize { .. }), &[value]) => {
            builder.resize(value, container(to), false)
        }
        (Op::Convert(Conversion::Bits), &[value]) if to == Type::Bool => builder.is_not_zero(value),
        (Op::Convert(Conversion::Bits), &[holds]) => {
            let [one, zero] = [1, 0].map(|bits| builder.constant(U8, bits));
            return Ok(Some(builder.select(holds, one, zero)));
        }
        (Op::Maths(maths), _) => function(builder, maths, operands, from)?,
        _ => return Ok(None),
    };
    Ok(Some(match is_odd(to) {
        true => builder.integer_with(And, result, to.mask()),
        false => result,
    }))
}

fn spare_bits(ty: Type) -> u64 {
    (container(ty).bits() - ty.bits()).into()
}

/// The value with its sign in the bits above.
fn with_sign(builder: &mut Builder, value: Value, ty: Type) -> Value {
    let at_the_top = builder.integer_with(ShiftLeft, value, spare_bits(ty));
    builder.integer_with(SignedShiftRight, at_the_top, spare_bits(ty))
}

fn function(builder: &mut Builder, maths: &Maths, operands: &[Value], ty: Type) -> Result<Value> {
    let Maths {
        name, is_signed, ..
    } = maths;
    let spare = spare_bits(ty);
    let at_the_top = |builder: &mut Builder, value| builder.integer_with(ShiftLeft, value, spare);
    Ok(match (name.as_str(), operands) {
        ("popcount", _) => builder.maths(name, false, operands),
        // These treat a number in the top bits of its container as they would in its own width.
        ("min" | "max" | "clamp" | "abs" | "add_sat" | "sub_sat", _) => {
            let moved: Vec<_> = operands
                .iter()
                .map(|&each| at_the_top(builder, each))
                .collect();
            let result = builder.maths(name, *is_signed, &moved);
            builder.integer_with(ShiftRight, result, spare)
        }
        ("mul_hi", &[left, right]) => {
            let left = at_the_top(builder, left);
            let right = if *is_signed {
                with_sign(builder, right, ty)
            } else {
                right
            };
            builder.maths(name, *is_signed, &[left, right])
        }
        ("reverse" | "swap_bytes", _) => {
            let result = builder.maths(name, false, operands);
            builder.integer_with(ShiftRight, result, spare)
        }
        ("clz", _) => {
            let zeros = builder.maths(name, false, operands);
            builder.integer_with(Subtract, zeros, spare)
        }
        ("ctz", &[value]) => {
            let stopped = builder.integer_with(Or, value, !ty.mask());
            builder.maths(name, false, &[stopped])
        }
        ("funnel_left" | "rotate", &[high, .., count]) => {
            let low = at_the_top(builder, operands[operands.len() - 2]);
            let count = builder.integer_with(Remainder, count, ty.bits().into());
            builder.maths("funnel_left", false, &[high, low, count])
        }
        ("funnel_right", &[high, low, count]) => {
            let low = at_the_top(builder, low);
            let count = builder.integer_with(Remainder, count, ty.bits().into());
            let result = builder.maths(name, false, &[high, low, count]);
            builder.integer_with(ShiftRight, result, spare)
        }
        _ => bail!("{name} is not supported on integers of {} bits", ty.bits()),
    })
}
