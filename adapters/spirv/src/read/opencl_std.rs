//! The extended instructions. Most of `OpenCL.std` is a function of the library for each component.

use super::arithmetic::{choose_bits, round_to};
use super::composite::pick;
use super::decorations;
use super::prelude::*;
use super::wide::Count;
use crate::ir::{FloatOp, Maths, Rounding};
use spirv::OpenclStd100Op::{self as Std, *};

/// The library has these for halves. The others are computed as floats, and rounded.
const ON_HALVES: &[Std] = &[fma, mad, fmin, fmax, fabs, copysign, nextafter, fract];
/// No function of the library is further off than OpenCL allows its worst to be.
const WORST_ERROR: f32 = 16.0;
/// CUDA's and OpenCL's common functions of doubles are this accurate.
const DOUBLE_ERROR: f32 = 4.0;

impl Reader<'_, '_> {
    pub fn extended(&mut self, instruction: Instruction) -> Result<Values> {
        let set = self
            .linked
            .string(instruction.id(0)?)
            .ok_or_else(|| instruction.malformed())?;
        let number = instruction.word(1)?;
        let call = instruction.skip(2);
        match (set.as_str(), Std::from_u32(number)) {
            ("OpenCL.std", Some(function)) => return self.standard(call, function),
            ("OpenCL.DebugInfo.100" | "SPIRV.debug" | "DebugInfo", _) => {}
            _ if set.starts_with("NonSemantic.Shader.DebugInfo.") => {
                self.debug_info(number, call)?
            }
            _ if set.starts_with("NonSemantic.") => {}
            _ => bail!("OpExtInst {number} of {set:?} is not supported"),
        }
        Ok(self.builder.zeros(&self.types(instruction)?))
    }

    fn standard(&mut self, call: Instruction, function: Std) -> Result<Values> {
        match function {
            prefetch => Ok(Vec::new()),
            printf => {
                let operands = self.joined(&call.ids()?)?;
                self.builder.perform(Ir::Printf, &operands);
                Ok(self.builder.zeros(&self.types(call)?))
            }
            vloadn | vload_half | vload_halfn | vloada_halfn => self.load_vector(call, function),
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r
            | vstorea_halfn | vstorea_halfn_r => self.store_vector(call, function),
            _ if self.has_wide_operand_or_result(call) => match function {
                popcount => self.wide_count(call, Count::Ones),
                clz => self.wide_count(call, Count::LeadingZeros),
                ctz => self.wide_count(call, Count::TrailingZeros),
                _ => bail!("{function:?} is not supported on more than 64 bits"),
            },
            cross => self.cross(call),
            distance | length | normalize | fast_distance | fast_length | fast_normalize => {
                self.length_or_direction(call, function)
            }
            fract | modf | sincos | frexp | lgamma_r | remquo => {
                self.with_second_result(call, function)
            }
            shuffle | shuffle2 => self.shuffle_by_mask(call),
            bitselect => self.map(call, |builder, operands: [Value; 3], ty| {
                let [no, yes, mask] = operands.map(|value| builder.bits_of(value));
                let bits = choose_bits(builder, no, yes, mask);
                builder.reinterpret(bits, ty)
            }),
            select => {
                let is_vector = self.types(call)?.len() > 1;
                self.map(call, |builder, [no, yes, choice], _| {
                    let holds = match is_vector {
                        true => builder.compare_with(Comparison::SignedLess, choice, 0),
                        false => builder.is_not_zero(choice),
                    };
                    builder.select(holds, yes, no)
                })
            }
            nan => self.map(call, |builder, [code], ty| {
                let code = builder.resize(code, ty.as_int(), false);
                let quiet = ty.exponent_mask() | ty.exponent_mask() >> 1;
                let bits = builder.integer_with(Or, code, quiet);
                builder.reinterpret(bits, ty)
            }),
            u_upsample | s_upsample => self.map(call, |builder, halves: [Value; 2], ty| {
                let [high, low] = halves.map(|half| builder.resize(half, ty, false));
                let high = builder.integer_with(ShiftLeft, high, (ty.bits() / 2).into());
                builder.integer(Or, high, low)
            }),
            _ => {
                if let fma | mad = function
                    && let Some(results) = self.in_half_pairs(call, "fma")?
                {
                    return Ok(results);
                }
                let types = self.types(call)?;
                let mut results = Vec::new();
                for (operands, ty) in self.by_component(call, types.len())?.into_iter().zip(types) {
                    results.extend(self.call_library(call, function, &operands, &[ty])?);
                }
                Ok(results)
            }
        }
    }

    /// Unoptimised code for NVIDIA's own target keeps denormals, so a translation of it does too.
    pub fn function_precision(&self) -> Precision {
        if self.is_unoptimised {
            Precision::Default
        } else {
            self.precision()
        }
    }

    /// Calls a function for one component.
    fn call_library(
        &mut self,
        call: Instruction,
        function: Std,
        operands: &[Value],
        result_types: &[Type],
    ) -> Result<Values> {
        let first = self
            .builder
            .ty(*operands.first().ok_or_else(|| call.malformed())?);
        let maths = self.library_function(call, function, first)?;
        let working = match (first, self.decorations.max_error) {
            (F16, _) if !ON_HALVES.contains(&function) => F32,
            (F32, Some(allowed)) if allowed < WORST_ERROR && is_approximate(&maths.name) => F64,
            (F64, Some(allowed)) if allowed < DOUBLE_ERROR && is_approximate(&maths.name) => {
                bail!(
                    "{} of a double is not supported within {allowed} ulp",
                    maths.name
                )
            }
            _ => first,
        };
        let builder = &mut self.builder;
        let widened = |ty: Type| if ty == first { working } else { ty };
        let mut inputs = Vec::new();
        for &operand in operands {
            inputs.push(round_to(builder, operand, widened(builder.ty(operand))));
        }
        let output_types: Vec<_> = result_types.iter().map(|&ty| widened(ty)).collect();
        let outputs = match (maths.name.as_str(), &inputs[..]) {
            ("divide", [_, _]) => builder.emit(
                Ir::Float(FloatOp::Divide, Precision::Default),
                &inputs,
                &output_types,
            ),
            ("recip", &[divisor]) => {
                let one = builder.constant(F64, 1f64.to_bits());
                builder.emit(
                    Ir::Float(FloatOp::Divide, Precision::Default),
                    &[one, divisor],
                    &output_types,
                )
            }
            _ => builder.emit(Ir::Maths(maths), &inputs, &output_types),
        };
        let pairs = outputs.into_iter().zip(result_types);
        Ok(pairs
            .map(|(output, &ty)| round_to(builder, output, ty))
            .collect())
    }

    /// The library's name for a function of operands of this type, and how it may be computed.
    fn library_function(&self, call: Instruction, function: Std, ty: Type) -> Result<Maths> {
        let full_name = format!("{function:?}");
        let is_integer = full_name.starts_with("s_")
            || full_name.starts_with("u_")
            || matches!(function, clz | ctz | popcount | rotate);
        ensure!(is_integer == ty.is_int(), "{}", call.malformed());
        // Hardware has approximations only for floats.
        let prefixes = match ty {
            F64 => ["native_", "half_"],
            _ => ["s_", "u_"],
        };
        let stripped = prefixes
            .iter()
            .find_map(|prefix| full_name.strip_prefix(prefix));
        let mut name = stripped.unwrap_or(&full_name);
        let mut precision = self.function_precision();

        // Under its default flags, Intel's compiler puts these in place of the accurate functions of
        // `std::`, and nothing tells them from those that the source asked for.
        let may_stand_for_std = matches!(
            function,
            native_sin
                | native_cos
                | native_tan
                | native_exp
                | native_exp2
                | native_log
                | native_log2
                | native_log10
                | native_sqrt
        ) && ty == F32
            && self.linked.layout(call.ty)?.components == 1
            && self.decorations.fast_math.is_some();
        if may_stand_for_std && !self.context.options.prefers_speed {
            name = name.trim_start_matches("native_");
            if precision == Precision::Fast {
                precision = Precision::Guarded;
            }
        }
        Ok(Maths {
            name: name.into(),
            is_signed: !is_integer || full_name.starts_with("s_"),
            precision,
        })
    }

    /// The last operand points to where the second result goes.
    fn with_second_result(&mut self, call: Instruction, function: Std) -> Result<Values> {
        let mut inputs = call;
        inputs.operands = call
            .operands
            .split_last()
            .ok_or_else(|| call.malformed())?
            .1;
        let pointer = self.scalar(call, inputs.operands.len())?;
        let types = self.types(call)?;
        let mut firsts = Vec::new();
        for (operands, ty) in self
            .by_component(inputs, types.len())?
            .into_iter()
            .zip(types)
        {
            let second = if let fract | modf | sincos = function {
                ty
            } else {
                U32
            };
            ensure!(ty.is_float(), "{}", call.malformed());
            let results = self.call_library(call, function, &operands, &[ty, second])?;
            let offset = firsts.len() as u64 * second.bytes();
            self.builder
                .store(pointer, offset, results[1], Access::aligned(second.bytes()));
            firsts.push(results[0]);
        }
        Ok(firsts)
    }

    fn shuffle_by_mask(&mut self, call: Instruction) -> Result<Values> {
        let ids = call.ids()?;
        let (&mask, sources) = ids.split_last().ok_or_else(|| call.malformed())?;
        let components = self.joined(sources)?;
        let used_bits = components.len().next_power_of_two() as u64 - 1;
        let mut chosen = Vec::new();
        for index in self.operand(mask)? {
            self.context.budget.spend(components.len())?;
            let index = self.builder.integer_with(And, index, used_bits);
            chosen.extend(pick(&mut self.builder, &components, index));
        }
        Ok(chosen)
    }

    /// Where a vector of `count` elements lies. The operands start at its index and the pointer.
    fn vector_place(
        &mut self,
        operands: Instruction,
        function: Std,
        element: Type,
        count: usize,
    ) -> Result<(Value, Access)> {
        ensure!(
            element != Type::Bool && element.bytes().is_power_of_two(),
            "{}",
            operands.malformed()
        );
        let index = self.unsigned(operands, 0, U64)?;
        let start = self.scalar(operands, 1)?;
        let mut stride = element.bytes() * count as u64;
        let mut alignment = element.bytes();
        if let vloada_halfn | vstorea_halfn | vstorea_halfn_r = function {
            stride = stride.next_power_of_two();
            alignment = stride;
        }
        Ok((
            self.builder.element(start, index, stride),
            Access::aligned(alignment),
        ))
    }

    fn load_vector(&mut self, call: Instruction, function: Std) -> Result<Values> {
        let ty = self.first_type(call)?;
        let count = self.types(call)?.len();
        let element = if function == vloadn { ty } else { F16 };
        let (start, access) = self.vector_place(call, function, element, count)?;
        let mut values = Vec::new();
        for position in 0..count as u64 {
            let loaded = self
                .builder
                .load(start, position * element.bytes(), element, access);
            values.push(round_to(&mut self.builder, loaded, ty));
        }
        Ok(values)
    }

    fn store_vector(&mut self, call: Instruction, function: Std) -> Result<Values> {
        let mut values = self.values(call, 0)?;
        if function != vstoren {
            let rounding = match function {
                vstore_half_r | vstore_halfn_r | vstorea_halfn_r => {
                    decorations::rounding(call.word(3)?)?
                }
                _ => Rounding::NearestEven,
            };
            for value in &mut values {
                *value = self
                    .builder
                    .convert(Conversion::FloatToFloat(rounding), *value, F16);
            }
        }
        let element = self
            .builder
            .ty(*values.first().ok_or_else(|| call.malformed())?);
        let (start, access) = self.vector_place(call.skip(1), function, element, values.len())?;
        for (position, value) in (0..).zip(values) {
            self.builder
                .store(start, position * element.bytes(), value, access);
        }
        Ok(Vec::new())
    }
}

/// Whether a function that a bound on the error can be asked of is not correctly rounded anyway.
fn is_approximate(name: &str) -> bool {
    let is_exact = ["sqrt", "fma", "ldexp", "nextafter", "fmod", "remainder"].contains(&name);
    !is_exact && !name.starts_with("native_") && !name.starts_with("half_")
}
