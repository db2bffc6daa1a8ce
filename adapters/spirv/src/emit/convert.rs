//! Conversions between numbers, with rounding and saturation, and casts of bits and pointers.

use super::prelude::*;

/// By the number of an `FPRoundingMode`: its suffix, and the function that rounds to a whole number so.
const ROUNDINGS: [(&str, &str); 4] = [
    ("rte", "rint"),
    ("rtz", "trunc"),
    ("rtp", "ceil"),
    ("rtn", "floor"),
];

fn rounding(mode: u32) -> Result<(&'static str, &'static str)> {
    let Some(&names) = ROUNDINGS.get(mode as usize) else {
        bail!("rounding mode {mode} is not supported")
    };
    Ok(names)
}

pub fn to_float(from: &Leaf, view: View, to: Scalar, mode: u32) -> Result<String> {
    let (value, source, (suffix, _)) = (from.seen(view), from.ty.seen(view), rounding(mode)?);
    Ok(match (from.ty, to) {
        (Scalar::Float(_), HALF) => format!("ur_half_{suffix}__{source}({value})"),
        // Every integer that a half does not overflow on is exact as a float.
        (_, HALF) => format!("ur_half_{suffix}__f32((f32){value})"),
        _ if mode == 0 || from.ty.bits() < to.bits() => value,
        (Scalar::Float(_), _) => format!("ur_narrow_{suffix}({value})"),
        _ => format!(
            "ur_to_{to}_{suffix}__{}({value})",
            Scalar::Int(64).seen(view)
        ),
    })
}

fn limits(bits: u32, view: View) -> (i128, i128) {
    if view == View::Signed {
        (-1 << (bits - 1), (1 << (bits - 1)) - 1)
    } else {
        (0, (1 << bits) - 1)
    }
}

impl<'a> Body<'_, 'a> {
    pub fn convert(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        use View::*;
        let views = match instruction.op {
            Op::UConvert | Op::ConvertFToU | Op::ConvertUToF | Op::FConvert | Op::ConvertPtrToU => {
                [Unsigned; 2]
            }
            Op::SConvert | Op::ConvertFToS | Op::ConvertSToF => [Signed; 2],
            Op::SatConvertSToU => [Signed, Unsigned],
            Op::SatConvertUToS => [Unsigned, Signed],
            Op::Bitcast | Op::ConvertUToPtr => return Some(self.reinterpret(instruction)),
            Op::PtrCastToGeneric
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA => {
                return Some(
                    instruction
                        .id(0)
                        .and_then(|id| self.known(id))
                        .and_then(|leaves| self.alias(instruction, leaves)),
                );
            }
            Op::GenericCastToPtr | Op::GenericCastToPtrExplicit => {
                return Some(self.out_of_generic(instruction));
            }
            _ => return None,
        };
        Some(instruction.ids().and_then(|ids| {
            self.map(instruction, &ids, |body, lane, to| {
                body.number(instruction, &lane[0], to, views)
            })
        }))
    }

    fn number(
        &mut self,
        conversion: Instruction,
        from: &Leaf,
        to: Scalar,
        [source, target]: [View; 2],
    ) -> Result<String> {
        let notes = self.linked.notes(conversion.result);
        let (value, (least, most)) = (from.seen(source), limits(to.bits(), target));
        let [least_bits, most_bits] =
            [least, most].map(|limit| to.literal(limit as u64 & u64::MAX >> (64 - to.bits())));
        Ok(match (from.ty, to) {
            (_, Scalar::Float(_)) => to_float(from, source, to, notes.rounding.unwrap_or(0))?,
            (Scalar::Float(bits), _) => {
                let rounded = notes
                    .rounding
                    .map(rounding)
                    .transpose()?
                    .map_or(value.clone(), |(_, function)| {
                        format!("{function}({value})")
                    });
                let (whole, through) = (
                    self.compute(Scalar::Float(bits.max(32)), &rounded)?,
                    if to.bits() < 32 {
                        "i32".into()
                    } else {
                        to.seen(target)
                    },
                );
                match notes.saturates {
                    // Both bounds are powers of two, and so exact.
                    true => format!(
                        "{value} != {value} ? ({to})0 : {whole} <= {least}.f ? {least_bits} : {whole} >= {}.f ? {most_bits} : ({to})({through}){whole}",
                        most + 1
                    ),
                    false => format!("({through}){whole}"),
                }
            }
            _ if notes.saturates || source != target => {
                let ((lowest, highest), ty) =
                    (limits(from.ty.bits(), source), from.ty.seen(source));
                let below =
                    (lowest < least).then(|| format!("{value} < ({ty}){least} ? {least_bits} : "));
                let above =
                    (highest > most).then(|| format!("{value} > ({ty}){most}u ? {most_bits} : "));
                format!(
                    "{}{}({to}){value}",
                    below.unwrap_or_default(),
                    above.unwrap_or_default()
                )
            }
            _ => value,
        })
    }

    fn reinterpret(&mut self, cast: Instruction) -> Result {
        let (id, types) = (cast.id(0)?, self.types(cast)?);
        if let ([Scalar::Pointer(_)], Some(_)) = (&types[..], self.space_of(id)) {
            let pointer = self.known(id)?;
            return self.alias(cast, pointer);
        }
        let (leaves, mut results) = (self.operand(id)?, Vec::new());
        let from = leaves.first().ok_or_else(|| self.malformed())?.ty.bits() as usize;
        for (index, ty) in types.into_iter().enumerate() {
            let to = if cast.op == Op::Bitcast {
                ty.bits() as usize
            } else {
                from
            };
            let start = index * to;
            let piece = |at: usize| {
                let bits = leaves.get(at / from)?.bits();
                Some(if to > from {
                    format!("(u64){bits} << {}", at - start)
                } else {
                    format!("{bits} >> {}", at % from)
                })
            };
            let pieces = (start..start + to)
                .step_by(from)
                .map(piece)
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| self.malformed())?;
            results.push(self.compute(
                ty,
                &ty.with_bits(&format!("(u{})({})", ty.bits(), pieces.join(" | "))),
            )?);
            self.vouch_for(&results[index])?;
        }
        self.alias(cast, results)
    }

    fn out_of_generic(&mut self, cast: Instruction) -> Result {
        let ((pointer, from), to) = (
            self.pointer(cast.id(0)?)?,
            self.linked.space(cast.ty).ok_or_else(|| self.malformed())?,
        );
        let is_unknown = from == Space::Generic && self.program.has_generic_space();
        let leaf = if is_unknown && cast.op == Op::GenericCastToPtrExplicit {
            self.compute(
                Scalar::Pointer(to),
                &format!("TO_{}({pointer})", to.qualifier()),
            )?
        } else if is_unknown || from == to || (from, to) == (Space::Generic, Space::Global) {
            self.cast(&pointer, to)?
        } else {
            Scalar::Pointer(to).literal(0)
        };
        self.vouch_for(&leaf)?;
        self.alias(cast, vec![leaf])
    }
}
