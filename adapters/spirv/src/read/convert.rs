//! Conversions between numbers, with rounding and saturation, and casts of bits and pointers.

use super::arithmetic::widen_half;
use super::prelude::*;
use crate::ir::Rounding;

/// The least and the greatest value of an integer type.
fn limits(ty: Type, is_signed: bool) -> [i128; 2] {
    let bits = ty.bits();
    if is_signed {
        [-1 << (bits - 1), (1 << (bits - 1)) - 1]
    } else {
        [0, (1 << bits) - 1]
    }
}

/// Cuts the bits of some values, from the least significant of the first, into values of `types`.
pub fn repack(builder: &mut Builder, values: &[Value], types: &[Type]) -> Option<Values> {
    let mut sources = values.iter().copied().peekable();
    let mut used_of_source = 0;
    let mut results = Vec::new();
    for &ty in types {
        let mut result = builder.constant(ty.as_int(), 0);
        let mut filled = 0;
        while filled < ty.bits() {
            let source = builder.bits_of(*sources.peek()?);
            let rest = builder.integer_with(ShiftRight, source, used_of_source.into());
            let piece = builder.resize(rest, ty.as_int(), false);
            let placed = builder.integer_with(ShiftLeft, piece, filled.into());
            result = builder.integer(Or, result, placed);

            let source_bits = builder.ty(source).bits();
            let taken = (source_bits - used_of_source).min(ty.bits() - filled);
            filled += taken;
            used_of_source += taken;
            if used_of_source == source_bits {
                sources.next();
                used_of_source = 0;
            }
        }
        results.push(builder.convert(Conversion::Bits, result, ty));
    }
    sources.next().is_none().then_some(results)
}

impl Reader<'_, '_> {
    pub fn convert_integer(&mut self, conversion: Instruction) -> Result<Values> {
        let is_from_signed = matches!(conversion.op, Op::SConvert | Op::SatConvertSToU);
        let is_to_signed = matches!(conversion.op, Op::SConvert | Op::SatConvertUToS);
        let saturates =
            std::mem::take(&mut self.decorations.saturates) || is_from_signed != is_to_signed;
        self.map(conversion, |builder, [mut value], to| {
            let from = builder.ty(value);
            let [lowest, highest] = limits(from, is_from_signed);
            let [least, most] = limits(to, is_to_signed);
            if saturates && lowest < least {
                let least = builder.constant(from, least as u64);
                value = builder.maths("max", is_from_signed, &[value, least]);
            }
            if saturates && highest > most {
                let most = builder.constant(from, most as u64);
                value = builder.maths("min", is_from_signed, &[value, most]);
            }
            builder.resize(value, to, is_from_signed)
        })
    }

    pub fn convert_to_float(&mut self, conversion: Instruction) -> Result<Values> {
        let rounding = self
            .decorations
            .rounding
            .take()
            .unwrap_or(Rounding::NearestEven);
        let is_signed = conversion.op == Op::ConvertSToF;
        self.map(conversion, |builder, [mut value], to| {
            if conversion.op != Op::FConvert {
                // Every integer that a half does not overflow on is exact as a float.
                let through = if to == F16 { F32 } else { to };
                value = builder.convert(
                    Conversion::IntToFloat {
                        is_signed,
                        rounding,
                    },
                    value,
                    through,
                );
            }
            builder.convert(Conversion::FloatToFloat(rounding), value, to)
        })
    }

    pub fn convert_to_integer(&mut self, conversion: Instruction) -> Result<Values> {
        let is_signed = conversion.op == Op::ConvertFToS;
        let saturates = std::mem::take(&mut self.decorations.saturates);
        let to_whole = match self.decorations.rounding.take() {
            Some(Rounding::NearestEven) => Some("rint"),
            Some(Rounding::Up) => Some("ceil"),
            Some(Rounding::Down) => Some("floor"),
            Some(Rounding::TowardZero) | None => None,
        };
        self.map(conversion, |builder, [value], to| {
            let mut float = widen_half(builder, value);
            if let Some(name) = to_whole {
                float = builder.maths(name, true, &[float]);
            }
            let through = if to.bits() <= 32 { U32 } else { U64 };
            let op = Conversion::FloatToInt {
                is_signed: is_signed || to.bits() < through.bits(),
            };
            let whole = builder.convert(op, float, through);
            let result = builder.resize(whole, to, false);
            if saturates {
                saturate(builder, float, result, is_signed)
            } else {
                result
            }
        })
    }

    pub fn bitcast(&mut self, cast: Instruction) -> Result<Values> {
        self.inherit_volatility(cast)?;
        let values = self.values(cast, 0)?;
        let declared = self.linked.scalar_types(self.type_of(cast.id(0)?)?)?;
        let types = self.types(cast)?;
        if declared == types {
            return Ok(values);
        }
        let values = self.builder.fit_all(&values, &declared);
        repack(&mut self.builder, &values, &types).ok_or_else(|| cast.malformed())
    }

    pub fn convert_address(&mut self, conversion: Instruction) -> Result<Values> {
        self.map(conversion, |builder, [value], ty| {
            builder.reinterpret(value, ty)
        })
    }

    /// The result is null if the pointer leads into another space.
    pub fn checked_cast(&mut self, cast: Instruction) -> Result<Values> {
        let space = self
            .first_type(cast)?
            .space()
            .ok_or_else(|| cast.malformed())?;
        self.map(cast, |builder, [pointer], ty| {
            let is_there = builder.compute(Ir::IsIn(space), &[pointer], Type::Bool);
            let cast = builder.fit(pointer, ty);
            let null = builder.constant(ty, 0);
            builder.select(is_there, cast, null)
        })
    }
}

/// `converted` if `float` is in its type's range, the nearer limit if not, and 0 for a NaN.
fn saturate(builder: &mut Builder, float: Value, converted: Value, is_signed: bool) -> Value {
    let ty = builder.ty(converted);
    let [least, most] = limits(ty, is_signed);
    // Both bounds are zero or a power of two, and so are exact.
    let [lower, upper] = [least, most + 1].map(|bound| match builder.ty(float) {
        F64 => builder.constant(F64, (bound as f64).to_bits()),
        _ => builder.constant(F32, (bound as f32).to_bits().into()),
    });
    let [least, most, zero] = [least, most, 0].map(|limit| builder.constant(ty, limit as u64));
    let is_low = builder.compare(Comparison::LessOrEqual, float, lower);
    let is_high = builder.compare(Comparison::LessOrEqual, upper, float);
    let is_number = builder.compare(Comparison::Equal, float, float);
    let result = builder.select(is_low, least, converted);
    let result = builder.select(is_high, most, result);
    builder.select(is_number, result, zero)
}

/// A float as the bits of a `bfloat16`, or such bits as a float.
pub fn to_or_from_bfloat(builder: &mut Builder, value: Value) -> Value {
    if builder.ty(value) == F32 {
        return builder.compute(Ir::maths("bfloat16", false), &[value], Type::Int(16));
    }
    let wide = builder.resize(value, U32, false);
    let bits = builder.integer_with(ShiftLeft, wide, 16);
    builder.convert(Conversion::Bits, bits, F32)
}
