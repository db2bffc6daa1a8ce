//! The functions that the translator supplies by name.
//!
//! A module may import LLVM's intrinsics. For some, Intel's compiler writes a helper function
//! instead, whose body is wrong at the edges: it rotates by shifting by the whole width, and finds
//! an overflow by dividing by zero. Intel's drivers go by the helper's name, and so does this.

use super::compare::magnitude_bits;
use super::convert::to_or_from_bfloat;
use super::memory::MemoryOperands;
use super::prelude::*;
use crate::ir::{IntegerOp, Print, PrintArgument};

/// SYCL's own definition only leaves a mark in memory, which libsycl does not look for.
const ASSERT_HANDLER: &str = "__devicelib_assert_fail";

/// Whether a function with this name but no linkage may be one of those here.
pub fn is_helper_name(name: &str) -> bool {
    name == ASSERT_HANDLER || intrinsic_name(name).is_some()
}

/// The intrinsic's name without `llvm.`, with dots between its words and the types after them.
fn intrinsic_name(name: &str) -> Option<String> {
    let is_old_helper = name.contains("_with_overflow_") || name.starts_with("llvm_bitreverse_");
    let rest = name
        .strip_prefix("llvm.")
        .or_else(|| name.strip_prefix("spirv.llvm_"))
        .or_else(|| name.strip_prefix("llvm_").filter(|_| is_old_helper))?;
    Some(rest.replace('_', "."))
}

impl Reader<'_, '_> {
    /// The results of a call, unless the name means nothing here. The operands are the arguments.
    pub fn intrinsic(&mut self, name: &str, call: Instruction) -> Result<Option<Values>> {
        if name == ASSERT_HANDLER {
            return self.assertion_failure(call).map(Some);
        }
        // libsycl links in a library that does these in software, unless the device has Intel's name
        // for the instruction.
        let from_memory = match name {
            "__devicelib_ConvertFToBF16INTEL" => Some(F32),
            "__devicelib_ConvertBF16ToFINTEL" => Some(Type::Int(16)),
            _ => None,
        };
        if let Some(ty) = from_memory {
            let pointer = self.scalar(call, 0)?;
            let value = self
                .builder
                .load(pointer, 0, ty, Access::aligned(ty.bytes()));
            return Ok(Some(vec![to_or_from_bfloat(&mut self.builder, value)]));
        }
        let Some(full_name) = intrinsic_name(name) else {
            return Ok(None);
        };
        let words: Vec<_> = full_name.split('.').collect();
        if self.has_wide_operand_or_result(call) {
            // A wide shift by the whole width gives zero, which makes the other helpers right.
            ensure!(
                !full_name.contains("overflow"),
                "{name} is not supported on more than 64 bits"
            );
            return Ok(None);
        }
        let is_signed = words[0].starts_with('s');
        let results = match words[..] {
            ["uadd" | "sadd", "sat", ..] => self.of_integers::<2>(call, "add_sat", is_signed),
            ["usub" | "ssub", "sat", ..] => self.of_integers::<2>(call, "sub_sat", is_signed),
            ["umin" | "smin", ..] => self.of_integers::<2>(call, "min", is_signed),
            ["umax" | "smax", ..] => self.of_integers::<2>(call, "max", is_signed),
            ["abs", ..] => self.of_integers::<1>(call, "abs", true),
            ["ctpop", ..] => self.of_integers::<1>(call, "popcount", false),
            ["ctlz", ..] => self.of_integers::<1>(call, "clz", false),
            ["cttz", ..] => self.of_integers::<1>(call, "ctz", false),
            ["bitreverse", ..] => self.of_integers::<1>(call, "reverse", false),
            ["bswap", ..] => self.of_integers::<1>(call, "swap_bytes", false),
            ["fshl", ..] => self.of_integers::<3>(call, "funnel_left", false),
            ["fshr", ..] => self.of_integers::<3>(call, "funnel_right", false),
            ["uadd" | "sadd", "with", "overflow", ..] => self.with_overflow(call, Add, is_signed),
            ["usub" | "ssub", "with", "overflow", ..] => {
                self.with_overflow(call, Subtract, is_signed)
            }
            ["umul" | "smul", "with", "overflow", ..] => {
                self.with_overflow(call, Multiply, is_signed)
            }
            ["ucmp" | "scmp", ..] => self.three_way_comparison(call, is_signed),
            ["is", "fpclass", ..] => self.is_in_classes(call),
            [kind @ ("memset" | "memcpy" | "memmove"), ..] => self.on_memory(call, kind),
            ["trap"] => Ok(self.builder.emit(Ir::Trap, &[], &[])),
            _ => return Ok(None),
        };
        results.map(Some)
    }

    fn of_integers<const N: usize>(
        &mut self,
        call: Instruction,
        name: &str,
        is_signed: bool,
    ) -> Result<Values> {
        ensure!(self.first_type(call)?.is_int(), "{}", call.malformed());
        self.map(call, |builder, operands: [Value; N], _| {
            builder.maths(name, is_signed, &operands)
        })
    }

    /// The result is a struct of the wrapped results, and of whether each overflowed.
    fn with_overflow(
        &mut self,
        call: Instruction,
        op: IntegerOp,
        is_signed: bool,
    ) -> Result<Values> {
        let lefts = self.values(call, 0)?;
        let rights = self.values(call, 1)?;
        let builder = &mut self.builder;
        let mut results = Vec::new();
        let mut overflows = Vec::new();
        for (left, right) in lefts.into_iter().zip(rights) {
            let result = builder.integer(op, left, right);
            let [actual, expected] = if op == Multiply {
                let sign_position = builder.ty(result).bits() - 1;
                let extension = match is_signed {
                    true => builder.integer_with(SignedShiftRight, result, sign_position.into()),
                    false => builder.constant(builder.ty(result), 0),
                };
                [
                    builder.maths("mul_hi", is_signed, &[left, right]),
                    extension,
                ]
            } else {
                let name = if op == Add { "add_sat" } else { "sub_sat" };
                [result, builder.maths(name, is_signed, &[left, right])]
            };
            let fits = builder.compare(Comparison::Equal, actual, expected);
            results.push(result);
            overflows.push(builder.not(fits));
        }
        Ok([results, overflows].concat())
    }

    fn three_way_comparison(&mut self, call: Instruction, is_signed: bool) -> Result<Values> {
        let less = if is_signed {
            Comparison::SignedLess
        } else {
            Comparison::Less
        };
        self.map(call, |builder, [left, right], ty| {
            let [is_above, is_below] = [[right, left], [left, right]].map(|[first, second]| {
                let holds = builder.compare(less, first, second);
                builder.reinterpret(holds, ty)
            });
            builder.integer(Subtract, is_above, is_below)
        })
    }

    /// The mask has bits for the signalling and the quiet NaNs, and then for infinities, normal
    /// numbers, subnormal ones and zeros, from the most negative to the most positive.
    fn is_in_classes(&mut self, call: Instruction) -> Result<Values> {
        self.map(call, |builder, [float, classes], _| {
            let infinity = builder.ty(float).exponent_mask();
            let least_normal = 1 << infinity.trailing_zeros();
            let magnitude = magnitude_bits(builder, float);
            let bits = builder.bits_of(float);
            let is_negative = builder.compare_with(Comparison::SignedLess, bits, 0);

            let mut position = builder.constant(U32, 1);
            let bounds = [
                infinity | infinity >> 1,
                infinity + 1,
                infinity,
                least_normal,
                1,
            ];
            let positions = [[0, 0], [2, 9], [3, 8], [4, 7], [5, 6]];
            for (bound, by_sign) in bounds.into_iter().zip(positions) {
                let [negative, positive] = by_sign.map(|number| builder.constant(U32, number));
                let of_class = builder.select(is_negative, negative, positive);
                let is_below = builder.compare_with(Comparison::Less, magnitude, bound);
                position = builder.select(is_below, of_class, position);
            }
            let moved = builder.integer(ShiftRight, classes, position);
            builder.reinterpret(moved, Type::Bool)
        })
    }

    /// The arguments are the target, the source or the byte, the size, and whether it is volatile.
    fn on_memory(&mut self, call: Instruction, kind: &str) -> Result<Values> {
        let operands = MemoryOperands {
            is_volatile: self.known(call, 3).ok() != Some(0),
            ..MemoryOperands::default()
        };
        let target = self.place(call, 0, operands)?;
        let source = self.place(call, 1, operands)?;
        let bytes = self.unsigned(call, 2, U64)?;
        match kind {
            "memset" => self.fill_any_size(target, source.pointer, bytes),
            "memcpy" => self.copy_any_size(target, source, bytes),
            _ => self.move_bytes(target, source, bytes),
        }
        Ok(Vec::new())
    }

    /// The arguments start with the expression, the file, the line and the function.
    fn assertion_failure(&mut self, call: Instruction) -> Result<Values> {
        let expression = self.scalar(call, 0)?;
        let file = self.scalar(call, 1)?;
        let line = self.unsigned(call, 2, U32)?;
        let function = self.scalar(call, 3)?;
        if self.context.options.is_cuda() {
            return Ok(self.builder.emit(
                Ir::AssertionFailure,
                &[expression, file, line, function],
                &[],
            ));
        }
        // OpenCL C cannot stop a kernel.
        let message = Print {
            format: "%s:%u: %s: Assertion `%s` failed.\n".into(),
            arguments: vec![PrintArgument::AsItIs; 4],
        };
        Ok(self
            .builder
            .emit(Ir::Print(message), &[file, line, function, expression], &[]))
    }
}
