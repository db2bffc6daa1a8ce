//! Arranges products and sums so that each product fuses with a sum.
//!
//! In `total + (a * b + c * d)` one product has nothing to fuse with. If the sums' fast-math flags
//! let them be regrouped, it becomes `(total + a * b) + c * d`, as in LLVM's build for NVIDIA.
//!
//! A product and a sum of pairs of halves become one `fma`. The assembler would fuse them too, but
//! only after it has decided how far to unroll their loop.

use crate::Result;
use crate::ir::*;
use std::collections::HashMap;

/// How many sums deep a sum of products is taken apart.
const MAX_DEPTH: usize = 8;

pub fn run(function: &mut Function) -> Result {
    let mut use_counts = HashMap::new();
    for used in function.uses() {
        *use_counts.entry(used).or_insert(0) += 1;
    }
    let mut parts = Parts::default();
    rewrite(function, |builder, instruction, operands| {
        // What an earlier block computes may lie outside a loop, and must not move into it.
        if parts.block != builder.block {
            parts.block = builder.block;
            parts.definitions.clear();
        }
        let fused = match instruction.op {
            Op::Float(FloatOp::Add | FloatOp::Subtract, Precision::Fast) => {
                parts.regroup(builder, &instruction.op, &operands)
            }
            Op::HalfPair("add") => parts.fuse_halves(builder, &operands),
            _ => None,
        };
        if let Some(results) = fused {
            return Ok(results);
        }
        let results = builder.emit_again(instruction, operands.clone());
        let is_used_once = |result| use_counts.get(result) == Some(&1);
        if matches!(instruction.op, Op::Float(..) | Op::HalfPair(_))
            && results == instruction.results
            && results.iter().all(is_used_once)
        {
            let part = Instruction {
                operands,
                ..instruction.clone()
            };
            parts.definitions.insert(results[0], part);
        }
        Ok(results)
    })
}

/// The arithmetic of one block that is used only once, and so may become part of its user.
#[derive(Default)]
struct Parts {
    block: BlockId,
    /// By their first result.
    definitions: HashMap<Value, Instruction>,
}

struct Term {
    product: Value,
    is_subtracted: bool,
}

impl Parts {
    /// The terms of a value that is a product, or a sum of nothing but products.
    fn terms(&self, value: Value, is_subtracted: bool, depth: usize) -> Option<Vec<Term>> {
        let Instruction { op, operands, .. } = self.definitions.get(&value)?;
        match *op {
            Op::Float(FloatOp::Multiply, Precision::Default) => Some(vec![Term {
                product: value,
                is_subtracted,
            }]),
            Op::Float(op @ (FloatOp::Add | FloatOp::Subtract), Precision::Fast) if depth > 0 => {
                let flips = op == FloatOp::Subtract;
                let mut terms = self.terms(operands[0], is_subtracted, depth - 1)?;
                terms.extend(self.terms(operands[1], is_subtracted != flips, depth - 1)?);
                Some(terms)
            }
            _ => None,
        }
    }

    /// Adds the products of one operand to the other one by one, if that saves an instruction.
    fn regroup(&self, builder: &mut Builder, op: &Op, operands: &[Value]) -> Option<Vec<Value>> {
        let subtracts = matches!(op, Op::Float(FloatOp::Subtract, _));
        let left = self.terms(operands[0], false, MAX_DEPTH);
        let right = self.terms(operands[1], subtracts, MAX_DEPTH);
        let (mut total, terms) = match (left, right) {
            (None, Some(terms)) => (operands[0], terms),
            (Some(terms), None) if !subtracts => (operands[1], terms),
            _ => return None,
        };
        if terms.len() == 1 {
            return None;
        }
        for term in terms {
            let op = match term.is_subtracted {
                true => Op::Float(FloatOp::Subtract, Precision::Fast),
                false => Op::Float(FloatOp::Add, Precision::Fast),
            };
            total = builder.compute(op, &[total, term.product], builder.ty(total));
        }
        Some(vec![total])
    }

    fn fuse_halves(&self, builder: &mut Builder, operands: &[Value]) -> Option<Vec<Value>> {
        let (left, right) = operands.split_at(2);
        let fma_operands =
            [(left, right), (right, left)]
                .into_iter()
                .find_map(|(product, term)| {
                    let part = self.definitions.get(&product[0])?;
                    let is_product = part.op == Op::HalfPair("multiply") && part.results == product;
                    is_product.then(|| [&part.operands, term].concat())
                })?;
        Some(builder.emit(Op::HalfPair("fma"), &fma_operands, &[F16, F16]))
    }
}
