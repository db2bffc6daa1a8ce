//! Atomics, fences and barriers. An ordered atomic is a relaxed one between two fences.

use super::memory::place;
use super::prelude::*;
use spirv::Scope;

/// The bits of memory semantics that need a fence before an access, after it, and either.
const RELEASES: u32 = 0x1c;
const ACQUIRES: u32 = 0x1a;
const ORDERS: u32 = RELEASES | ACQUIRES;

/// `@` stands for the space and `#T` for the type. The operands are the value, the pointer, the scope and any
/// expected value.
fn pattern(op: Op) -> Option<(View, &'static str)> {
    use View::*;
    Some(match op {
        Op::AtomicIAdd => (Unsigned, "ur_atomic__@__#T__add(#1, #2, #0)"),
        Op::AtomicISub => (Unsigned, "ur_atomic__@__#T__add(#1, #2, -#0)"),
        Op::AtomicIIncrement => (Unsigned, "ur_atomic__@__#T__add(#1, #2, 1)"),
        Op::AtomicIDecrement => (Unsigned, "ur_atomic__@__#T__add(#1, #2, -1)"),
        Op::AtomicAnd => (Unsigned, "ur_atomic__@__#T__and(#1, #2, #0)"),
        Op::AtomicOr => (Unsigned, "ur_atomic__@__#T__or(#1, #2, #0)"),
        Op::AtomicXor => (Unsigned, "ur_atomic__@__#T__xor(#1, #2, #0)"),
        Op::AtomicUMin => (Unsigned, "ur_atomic__@__#T__min(#1, #2, #0)"),
        Op::AtomicUMax => (Unsigned, "ur_atomic__@__#T__max(#1, #2, #0)"),
        Op::AtomicSMin => (Signed, "ur_atomic__@__#T__min(#1, #2, #0)"),
        Op::AtomicSMax => (Signed, "ur_atomic__@__#T__max(#1, #2, #0)"),
        Op::AtomicFAddEXT => (Bits, "ur_atomic_sum__@__#T(#1, #2, #0)"),
        Op::AtomicFMinEXT => (Bits, "ur_atomic_loop__@__#T__fmin(#1, #2, #0)"),
        Op::AtomicFMaxEXT => (Bits, "ur_atomic_loop__@__#T__fmax(#1, #2, #0)"),
        Op::AtomicExchange => (Bits, "ur_atomic_loop__@__#T__second(#1, #2, #0)"),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            (Unsigned, "ur_compare_exchange__@__#T(#1, #2, #3, #0)")
        }
        Op::AtomicLoad | Op::AtomicStore => (Bits, ""),
        _ => return None,
    })
}

impl<'a> Body<'_, 'a> {
    pub fn atomic(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        Some(match instruction.op {
            Op::MemoryBarrier => self.fence(instruction, ORDERS),
            Op::ControlBarrier => self.barrier(instruction),
            op => self.access_atomically(instruction, pattern(op)?),
        })
    }

    /// The operands start at the scope and the semantics.
    fn fence(&mut self, operands: Instruction, orders: u32) -> Result {
        let (scope, semantics) = (self.scalar(operands.id(0)?)?, self.scalar(operands.id(1)?)?);
        self.line(&format!("if ({semantics} & {orders}) ur_fence({scope});"))
    }

    /// Whether a collective's first operand says sub-group, as opposed to work-group.
    pub fn is_for_sub_group(&self, collective: Instruction) -> Result<bool> {
        match Scope::from_u32(self.linked.integer(collective.id(0)?)? as u32) {
            Some(scope @ (Scope::Subgroup | Scope::Workgroup)) => Ok(scope == Scope::Subgroup),
            _ => bail!(
                "{} is supported only for a work-group or a sub-group",
                collective.name()
            ),
        }
    }

    fn barrier(&mut self, barrier: Instruction) -> Result {
        let is_for_sub_group = self.is_for_sub_group(barrier)?;
        let own_scope = if is_for_sub_group {
            Scope::Subgroup
        } else {
            Scope::Workgroup
        };
        // A barrier orders memory among those who take part. Wider scopes have smaller numbers.
        if !self
            .linked
            .integer(barrier.id(1)?)
            .is_ok_and(|scope| scope >= own_scope as u64)
        {
            self.fence(barrier.skip(1), ORDERS)?;
        }
        self.line(if is_for_sub_group {
            "ur_sub_group_barrier();"
        } else {
            "BARRIER;"
        })
    }

    fn access_atomically(&mut self, atomic: Instruction, (view, pattern): (View, &str)) -> Result {
        let ((pointer, space), scope) = (self.pointer(atomic.id(0)?)?, self.scalar(atomic.id(1)?)?);
        let compares = pattern.contains("#3");
        let value = match atomic.id(if compares { 4 } else { 3 }) {
            Ok(id) => self.joined(&[id])?,
            Err(_) => self.types(atomic)?.iter().map(|ty| ty.literal(0)).collect(),
        };
        let [value] = <[Leaf; 1]>::try_from(value).map_err(|_| self.malformed())?;
        self.fence(atomic.skip(1), RELEASES)?;
        match atomic.op {
            Op::AtomicLoad => self.set(atomic, &[place(&pointer, "0", value.ty, true)])?,
            Op::AtomicStore => self.line(&format!(
                "{} = {value};",
                place(&pointer, "0", value.ty, true)
            ))?,
            _ => {
                let is_supported =
                    matches!(value.ty, Scalar::Int(32 | 64) | Scalar::Float(32 | 64))
                        && !matches!(space, Space::Private | Space::Constant);
                ensure!(
                    is_supported,
                    "{} is supported only on 32 and 64 bits of global or local memory",
                    atomic.name()
                );
                let expected = if compares {
                    self.scalar(atomic.id(5)?)?
                } else {
                    value.clone()
                };
                let operands = [value, pointer.clone(), scope, expected];
                let on = |space: Space| {
                    let pattern = pattern
                        .replace('@', space.qualifier())
                        .replace("#1", &format!("({}){pointer}", Scalar::Pointer(space)));
                    self.filled(&pattern, &operands, view)
                };
                // OpenCL C's oldest atomics, which every driver has, take no generic pointer.
                let expression = match (space, self.program.dialect) {
                    (
                        Space::Generic,
                        Dialect::OpenCl {
                            has_generic_space: true,
                            ..
                        },
                    ) => {
                        format!(
                            "TO_LOCAL({pointer}) ? {} : {}",
                            on(Space::Local)?,
                            on(Space::Global)?
                        )
                    }
                    _ => on(space)?,
                };
                self.set(atomic, &[expression])?;
            }
        }
        self.fence(atomic.skip(1), ACQUIRES)
    }
}
