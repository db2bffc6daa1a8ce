//! Atomics, fences and barriers.

use super::prelude::*;
use crate::ir::{AtomicOp, Combiner, Order, Scope};

pub fn atomic_op(op: Op) -> Option<AtomicOp> {
    use AtomicOp::Combine;
    Some(match op {
        Op::AtomicLoad => AtomicOp::Load,
        Op::AtomicStore | Op::AtomicFlagClear => AtomicOp::Store,
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => AtomicOp::Exchange,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Op::AtomicIAdd
        | Op::AtomicISub
        | Op::AtomicIIncrement
        | Op::AtomicIDecrement
        | Op::AtomicFAddEXT => Combine(Combiner::Add),
        Op::AtomicUMin | Op::AtomicFMinEXT => Combine(Combiner::Min),
        Op::AtomicUMax | Op::AtomicFMaxEXT => Combine(Combiner::Max),
        Op::AtomicSMin => Combine(Combiner::SignedMin),
        Op::AtomicSMax => Combine(Combiner::SignedMax),
        Op::AtomicAnd => Combine(Combiner::And),
        Op::AtomicOr => Combine(Combiner::Or),
        Op::AtomicXor => Combine(Combiner::Xor),
        _ => return None,
    })
}

impl Reader<'_, '_> {
    pub fn atomic(&mut self, atomic: Instruction, op: AtomicOp) -> Result<Values> {
        let pointer = self.scalar(atomic, 0)?;
        let scope = self.unsigned(atomic, 1, U32)?;
        let mut semantics = self.unsigned(atomic, 2, U32)?;
        let mut values = match atomic.op {
            Op::AtomicLoad => Vec::new(),
            Op::AtomicFlagClear => vec![self.builder.constant(U32, 0)],
            Op::AtomicFlagTestAndSet => vec![self.builder.constant(U32, 1)],
            Op::AtomicIIncrement => vec![self.builder.constant(self.first_type(atomic)?, 1)],
            Op::AtomicIDecrement => vec![self.builder.constant(self.first_type(atomic)?, u64::MAX)],
            Op::AtomicISub => {
                let value = self.scalar(atomic, 3)?;
                vec![self.builder.integer_with(Multiply, value, u64::MAX)]
            }
            _ if op == AtomicOp::CompareExchange => {
                let on_failure = self.unsigned(atomic, 3, U32)?;
                semantics = self.builder.integer(Or, semantics, on_failure);
                vec![self.scalar(atomic, 4)?, self.scalar(atomic, 5)?]
            }
            _ => vec![self.scalar(atomic, 3)?],
        };
        let declared = match atomic.op {
            Op::AtomicStore | Op::AtomicFlagClear => Vec::new(),
            Op::AtomicFlagTestAndSet => vec![U32],
            _ => self.types(atomic)?,
        };
        // Only arithmetic cares what the bits mean.
        let mut types = declared.clone();
        if !matches!(op, AtomicOp::Combine(_)) {
            values = values
                .into_iter()
                .map(|value| self.builder.bits_of(value))
                .collect();
            types = types.into_iter().map(Type::as_int).collect();
        }
        let operands = [vec![pointer, scope, semantics], values].concat();
        let old = self.builder.emit(Ir::Atomic(op), &operands, &types);
        let finish = |(old, ty)| match atomic.op {
            Op::AtomicFlagTestAndSet => self.builder.is_not_zero(old),
            _ => self.builder.reinterpret(old, ty),
        };
        Ok(old.into_iter().zip(declared).map(finish).collect())
    }

    /// The operands start at the scope and the semantics.
    pub fn fence(&mut self, operands: Instruction) -> Result<Values> {
        let scope = self.unsigned(operands, 0, U32)?;
        let semantics = self.unsigned(operands, 1, U32)?;
        if Order::of(self.builder.function, semantics) != Order::Relaxed {
            self.builder.perform(Ir::Fence, &[scope, semantics]);
        }
        Ok(Vec::new())
    }

    pub fn barrier(&mut self, barrier: Instruction) -> Result<Values> {
        let group = self.group(barrier)?;
        let memory_scope = self.unsigned(barrier, 1, U32)?;
        // A barrier itself orders memory among those who take part.
        if Scope::of(self.builder.function, memory_scope) > group.scope() {
            self.fence(barrier.skip(1))?;
        }
        Ok(self.builder.emit(Ir::Barrier(group), &[], &[]))
    }

    pub fn clock(&mut self, instruction: Instruction) -> Result<Values> {
        ensure!(
            self.context.options.is_cuda(),
            "{} in OpenCL C",
            instruction.unsupported()
        );
        let group = self.group(instruction)?;
        let ticks = self.builder.compute(Ir::Clock(group), &[], U64);
        let types = self.types(instruction)?;
        super::convert::repack(&mut self.builder, &[ticks], &types)
            .ok_or_else(|| instruction.malformed())
    }
}
