//! The `OpenCL.std` instructions. Most are a call of the scalar function of the same name, for each component.

use super::composite::pick;
use super::convert::to_float;
use super::memory::place;
use super::prelude::*;
use spirv::OpenclStd100Op::{self as Std, *};

impl<'a> Body<'_, 'a> {
    pub fn extended(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        match instruction.op {
            Op::ExtInst => Some(self.by_set(instruction)),
            Op::Dot => Some(self.geometry(instruction, None)),
            _ => None,
        }
    }

    fn by_set(&mut self, instruction: Instruction) -> Result {
        let (set, number) = (
            self.linked
                .instruction_sets
                .get(&instruction.id(0)?)
                .ok_or_else(|| instruction.malformed())?,
            instruction.word(1)?,
        );
        match (set.as_str(), Std::from_u32(number)) {
            ("OpenCL.std", Some(function)) => self.standard(instruction.skip(2), function),
            ("OpenCL.DebugInfo.100" | "SPIRV.debug" | "DebugInfo", _) => Ok(()),
            _ if set.starts_with("NonSemantic.") => Ok(()),
            _ => bail!("OpExtInst {number} of {set:?} is not supported"),
        }
    }

    fn standard(&mut self, call: Instruction, function: Std) -> Result {
        let full_name = format!("{function:?}");
        let name = ["s_", "u_", "half_", "fast_"]
            .iter()
            .find_map(|prefix| full_name.strip_prefix(prefix))
            .unwrap_or(&full_name);
        let is_half = self.types(call)?.first() == Some(&HALF);
        let (view, pattern) = match function {
            printf => return self.printf(call),
            prefetch => return Ok(()),
            cross | distance | length | normalize | fast_distance | fast_length
            | fast_normalize => {
                return self.geometry(call, Some(function));
            }
            fract | modf | sincos | frexp | lgamma_r | remquo => {
                return self.with_second_result(call, function);
            }
            shuffle | shuffle2 => return self.shuffle_by_mask(call),
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                return self.vector_access(call, name);
            }
            bitselect | select | nan | u_upsample | s_upsample => {
                let is_vector = self.linked.ty(call.ty)?.scalars > 1;
                return self.map(call, &call.ids()?, |body, lane, ty| {
                    on_bits(function, lane, ty, is_vector).ok_or_else(|| body.malformed())
                });
            }
            nextafter if is_half => (View::Bits, "ur_half_next(#0, #1)".into()),
            // A NaN would lose its sign on the way to a float.
            copysign if is_half => (View::Bits, "#0 & 0x7fff | #1 & 0x8000".into()),
            fabs if is_half => (View::Bits, "#0 & 0x7fff".into()),
            fma if is_half => (View::Bits, "ur_half_fma(#0, #1, #2)".into()),
            half_divide => (View::Signed, "#0 / #1".into()),
            half_recip => (View::Signed, "1 / #0".into()),
            ctz => (View::Unsigned, "ur_popcount__#T(~#0 & (#0 - 1))".into()),
            _ => {
                let name = if let fclamp | fmax_common | fmin_common = function {
                    name[1..].trim_end_matches("_common")
                } else {
                    name
                };
                let is_unsigned =
                    full_name.starts_with("u_") || matches!(function, clz | popcount | rotate);
                let operands = Vec::from_iter(
                    (0..call.operands.len().min(3)).map(|index| format!("#{index}")),
                );
                (
                    if is_unsigned {
                        View::Unsigned
                    } else {
                        View::Signed
                    },
                    format!("ur_{name}__#T({})", operands.join(", ")),
                )
            }
        };
        self.map_pattern(call, &call.ids()?, view, &pattern)
    }

    /// The last operand points to where the second result goes.
    fn with_second_result(&mut self, call: Instruction, function: Std) -> Result {
        let ids = call.ids()?;
        let (&last, operands) = ids.split_last().ok_or_else(|| call.malformed())?;
        let ((pointer, _), mut index) = (self.pointer(last)?, 0);
        self.map(call, operands, |body, lane, ty| {
            let second = if let fract | modf | sincos = function {
                ty
            } else {
                Scalar::Int(32)
            };
            let output = body.variable(if second == HALF {
                Scalar::Float(32)
            } else {
                second
            })?;
            let given = Vec::from_iter(lane.iter().map(|leaf| leaf.seen(View::Signed))).join(", ");
            let first = format!(
                "ur_{function:?}__{}({given}, (PRIVATE {}*)&{output})",
                ty.seen(View::Signed),
                output.ty.seen(View::Signed)
            );
            // A fraction must not be rounded up to 1.
            let first = body.compute(
                ty,
                &if (function, ty) == (fract, HALF) {
                    format!("ur_half_rtz__f32({first})")
                } else {
                    ty.hold(View::Signed, first)
                },
            )?;
            body.line(&format!(
                "{} = {};",
                place(
                    &pointer,
                    &format!("{}", index * second.bytes()),
                    second,
                    false
                ),
                second.hold(View::Signed, output.text)
            ))?;
            index += 1;
            Ok(first.text)
        })
    }

    fn shuffle_by_mask(&mut self, call: Instruction) -> Result {
        let ids = call.ids()?;
        let (&mask, sources) = ids.split_last().ok_or_else(|| call.malformed())?;
        let leaves = self.joined(sources)?;
        self.map(call, &[mask], |_, lane, _| {
            Ok(pick(&leaves, &format!("{} % {}", lane[0], leaves.len())))
        })
    }

    /// `vload` and `vstore`, with any of `a`, `_half`, `n` and `_r`.
    fn vector_access(&mut self, call: Instruction, name: &str) -> Result {
        let stored = name
            .starts_with("vstore")
            .then(|| self.operand(call.id(0)?))
            .transpose()?;
        let rest = call.skip(stored.is_some().into());
        let (offset, (pointer, _)) = (self.scalar(rest.id(0)?)?, self.pointer(rest.id(1)?)?);
        let types = stored.as_ref().map_or_else(
            || self.types(call),
            |leaves| Ok(leaves.iter().map(|leaf| leaf.ty).collect()),
        )?;
        let stride = if name.contains("a_half") {
            types.len().next_power_of_two()
        } else {
            types.len()
        };
        let element = |index: usize| {
            let ty = if name.contains("half") {
                HALF
            } else {
                types[index]
            };
            Leaf {
                text: place(
                    &pointer,
                    &format!("((i64){offset} * {stride} + {index}) * {}", ty.bytes()),
                    ty,
                    false,
                ),
                ty,
            }
        };
        let Some(stored) = stored else {
            let view = if name.contains("half") {
                View::Signed
            } else {
                View::Bits
            };
            return self.set(
                call,
                &Vec::from_iter((0..types.len()).map(|index| element(index).seen(view))),
            );
        };
        let mode = if name.ends_with("_r") {
            rest.word(2)?
        } else {
            0
        };
        for (index, leaf) in stored.into_iter().enumerate() {
            let value = if name.contains("half") {
                to_float(&leaf, View::Signed, HALF, mode)?
            } else {
                leaf.text
            };
            self.line(&format!("{} = {value};", element(index)))?;
        }
        Ok(())
    }
}

fn on_bits(function: Std, lane: &[Leaf], ty: Scalar, is_vector: bool) -> Option<String> {
    Some(match (function, lane) {
        (bitselect, [no, yes, mask]) => ty.with_bits(&format!(
            "{} & ~{mask} | {} & {mask}",
            no.bits(),
            yes.bits(),
            mask = mask.bits()
        )),
        (select, [no, yes, choice]) => {
            format!(
                "{} {} 0 ? {yes} : {no}",
                choice.seen(View::Signed),
                if is_vector { "<" } else { "!=" }
            )
        }
        (nan, [code]) => {
            let exponent = super::arithmetic::exponent_mask(ty);
            ty.with_bits(&format!("{code} | {}u", exponent | exponent >> 1))
        }
        (u_upsample | s_upsample, [high, low]) => {
            format!("(u64){high} << {} | {low}", low.ty.bits())
        }
        _ => return None,
    })
}
