//! Uses a division's fast-math flags as LLVM does for NVIDIA's own target. C cannot pass them on.
//!
//! A division by a square root becomes a product with the reciprocal root. A division of doubles by
//! something that its loop does not change, or that its block also divides by elsewhere, becomes a
//! product with the reciprocal. The driver's compiler then computes that once.

use crate::Result;
use crate::budget::Budget;
use crate::ir::*;
use std::collections::{HashMap, HashSet};

const FAST_DIVISION: Op = Op::Float(FloatOp::Divide, Precision::Fast);
/// How many instructions of a loop a divisor is followed back through.
const MAX_DEPTH: usize = 4;

pub fn run(function: &mut Function, budget: &Budget) -> Result {
    if !function.instructions().any(|each| each.op == FAST_DIVISION) {
        return Ok(());
    }
    let mut by_reciprocals = divisions_by_invariants(function, budget)?;
    by_reciprocals.extend(divisions_by_shared_divisors(function));
    // What each root is taken of.
    let mut radicands = HashMap::new();
    rewrite(function, |builder, instruction, operands| {
        if let Op::Maths(maths) = &instruction.op
            && ["sqrt", "native_sqrt"].contains(&maths.name.as_str())
            && matches!(maths.precision, Precision::Fast | Precision::Guarded)
        {
            radicands.insert(instruction.results[0], operands[0]);
        }
        if instruction.op != FAST_DIVISION {
            return Ok(builder.emit_again(instruction, operands));
        }
        let ty = builder.ty(operands[0]);
        let reciprocal = if let Some(&radicand) = radicands.get(&instruction.operands[1]) {
            let rsqrt = Maths {
                name: "rsqrt".into(),
                is_signed: true,
                precision: Precision::Fast,
            };
            builder.compute(Op::Maths(rsqrt), &[radicand], ty)
        } else if by_reciprocals.contains(&instruction.results[0]) {
            let one = builder.constant(F64, 1f64.to_bits());
            builder.compute(FAST_DIVISION, &[one, operands[1]], ty)
        } else {
            return Ok(builder.emit_again(instruction, operands));
        };
        let product = Op::Float(FloatOp::Multiply, Precision::Default);
        Ok(vec![builder.compute(
            product,
            &[operands[0], reciprocal],
            ty,
        )])
    })
}

/// The results of the fast divisions of doubles whose block has another by the same divisor.
fn divisions_by_shared_divisors(function: &Function) -> Vec<Value> {
    let mut divisions = Vec::new();
    for block in &function.blocks {
        let mut by_divisor: HashMap<Value, Vec<Value>> = HashMap::new();
        for each in &block.instructions {
            if each.op == FAST_DIVISION && function.ty(each.results[0]) == F64 {
                let quotients = by_divisor.entry(each.operands[1]).or_default();
                quotients.push(each.results[0]);
            }
        }
        let shared = by_divisor.into_values().filter(|all| all.len() > 1);
        divisions.extend(shared.flatten());
    }
    divisions
}

/// The results of the fast divisions of doubles whose divisor their loop does not change.
fn divisions_by_invariants(function: &Function, budget: &Budget) -> Result<HashSet<Value>> {
    let found = Graph::of(function).loops();
    let mut divisions = HashSet::new();
    for range in found.loops {
        let mut body = LoopBody::default();
        for block in found.order[range].iter().map(|&id| &function.blocks[id]) {
            budget.spend_bytes(1 + block.instructions.len())?;
            body.definitions
                .extend(block.parameters.iter().map(|&parameter| (parameter, None)));
            for instruction in &block.instructions {
                body.has_effects |= instruction.op.has_effect() && instruction.op != Op::Assume;
                body.definitions.extend(
                    instruction
                        .results
                        .iter()
                        .map(|&result| (result, Some(instruction))),
                );
            }
        }
        for (&result, instruction) in &body.definitions {
            if let Some(Instruction { op, operands, .. }) = instruction
                && *op == FAST_DIVISION
                && function.ty(result) == F64
                && body.is_invariant(operands[1], MAX_DEPTH)
                && !body.is_invariant(operands[0], MAX_DEPTH)
            {
                divisions.insert(result);
            }
        }
    }
    Ok(divisions)
}

#[derive(Default)]
struct LoopBody<'f> {
    /// The values that it defines, and the instruction of each that is not a parameter.
    definitions: HashMap<Value, Option<&'f Instruction>>,
    has_effects: bool,
}

impl LoopBody<'_> {
    fn is_invariant(&self, value: Value, depth: usize) -> bool {
        match self.definitions.get(&value) {
            None => true,
            Some(Some(instruction)) if depth > 0 => {
                let reads_unchanged_memory =
                    matches!(instruction.op, Op::Load(_)) && !self.has_effects;
                let mut operands = instruction.operands.iter();
                (instruction.op.is_pure() || reads_unchanged_memory)
                    && operands.all(|&operand| self.is_invariant(operand, depth - 1))
            }
            Some(_) => false,
        }
    }
}
