//! Finds the fast divisions and roots of floats whose operand cannot be a denormal.
//!
//! The hardware's approximations take a denormal for zero, and scaling one around them takes three
//! more instructions. LLVM's build for NVIDIA saves some of those by flushing every denormal, which
//! Intel's runtime does not do. Here they are saved where no result changes, as in `a / (1 + x)` and
//! `rsqrt(x * x + y * y + 0.01f)`.

use crate::ir::*;
use std::collections::HashMap;

/// A sum with a number of this size is zero or normal, even if it is fused with an exact product:
/// where the two cancel, both are multiples of the least normal float.
const LARGE: f32 = 1e-20;

/// What is known of a float, unless it is a NaN.
#[derive(Clone, Copy, Default)]
struct Facts {
    is_not_negative: bool,
    /// Its magnitude is at least [`LARGE`].
    is_large: bool,
    is_not_denormal: bool,
}

impl Facts {
    fn of_constant(bits: u64) -> Self {
        let number = f32::from_bits(bits as u32);
        Self {
            is_not_negative: number >= 0.0,
            is_large: number.abs() >= LARGE,
            is_not_denormal: !number.is_subnormal(),
        }
    }

    fn of_product(operands: &[Value]) -> Self {
        Self {
            is_not_negative: operands[0] == operands[1],
            ..Self::default()
        }
    }

    fn plus(self, other: Self) -> Self {
        let is_not_negative = self.is_not_negative && other.is_not_negative;
        let has_large_term = self.is_large || other.is_large;
        Self {
            is_not_negative,
            is_large: is_not_negative && has_large_term,
            is_not_denormal: has_large_term,
        }
    }

    fn negated(self) -> Self {
        Self {
            is_not_negative: false,
            ..self
        }
    }
}

pub fn run(function: &mut Function) {
    let mut known: HashMap<Value, Facts> = HashMap::new();
    for block in Graph::of(function).order {
        let mut instructions = std::mem::take(&mut function.blocks[block].instructions);
        for instruction in &mut instructions {
            let operands = &instruction.operands;
            let are_floats = |values: &[Value]| values.iter().all(|&each| function.ty(each) == F32);
            if instruction.results.len() != 1 || !are_floats(operands) {
                continue;
            }
            let facts_of = |value: &Value| match function.constant_bits(*value) {
                Some(bits) => Facts::of_constant(bits),
                None => known.get(value).copied().unwrap_or_default(),
            };
            let given = Vec::from_iter(operands.iter().map(facts_of));
            // The compiler does better with a constant if it sees the plain operation.
            let is_computed = operands.last().is_some_and(|last| known.contains_key(last));
            if is_computed && let Some(flushing) = flushing_form(&instruction.op, &given) {
                instruction.op = Op::maths(flushing, true);
            }
            let facts = match (&instruction.op, &given[..]) {
                (Op::Float(FloatOp::Add, _), &[left, right]) => left.plus(right),
                (Op::Float(FloatOp::Subtract, _), &[left, right]) => left.plus(right.negated()),
                (Op::Float(FloatOp::Multiply, _), _) => Facts::of_product(operands),
                (Op::Maths(maths), &[_, _, term]) if ["fma", "mad"].contains(&&*maths.name) => {
                    Facts::of_product(operands).plus(term)
                }
                _ => continue,
            };
            known.insert(instruction.results[0], facts);
        }
        function.blocks[block].instructions = instructions;
    }
}

/// The library's function that may take this operation's place.
fn flushing_form(op: &Op, operands: &[Facts]) -> Option<&'static str> {
    if !operands.last()?.is_not_denormal {
        return None;
    }
    match op {
        Op::Float(FloatOp::Divide, Precision::Fast) => Some("flushing_divide"),
        Op::Maths(maths) if matches!(maths.precision, Precision::Fast | Precision::Guarded) => {
            match maths.name.as_str() {
                "sqrt" => Some("flushing_sqrt"),
                "rsqrt" => Some("flushing_rsqrt"),
                _ => None,
            }
        }
        _ => None,
    }
}
