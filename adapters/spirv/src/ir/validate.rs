//! What makes a function well formed. The reader checks this, so that passes need not.

use super::*;

/// Whether an operation can have operands and results of these types.
pub fn fits(op: &Op, operands: &[Type], results: &[Type]) -> bool {
    use Type::*;
    let all_are = |ty: Type| operands.iter().all(|&each| each == ty);
    match (op, operands, results) {
        (Op::Integer(IntegerOp::And | IntegerOp::Or | IntegerOp::Xor), [Bool, Bool], [Bool]) => {
            true
        }
        (Op::Integer(_), [_, _], &[ty @ Int(_)]) => all_are(ty),
        (Op::Float(FloatOp::Negate, _), operands, &[ty @ Float(_)]) => operands == [ty],
        (Op::Float(..), [_, _], &[ty @ Float(_)]) => all_are(ty),
        (Op::HalfPair(_), [_, _, _, _] | [_, _, _, _, _, _], [F16, F16]) => all_are(F16),
        (
            Op::Compare(Comparison::SignedLess | Comparison::SignedLessOrEqual),
            [Bool | Float(_), _],
            _,
        ) => false,
        (Op::Compare(_), &[ty @ (Bool | Int(_) | Float(32 | 64)), _], [Bool]) => all_are(ty),
        (Op::Select, [Bool, yes, no], [result]) => yes == result && no == result,
        (Op::Convert(conversion), &[from], &[to]) => converts(*conversion, from, to),
        (Op::Maths(_), [_, ..], [_, ..]) => {
            let mut types = operands.iter().chain(results);
            types.all(|ty| ty.is_int() || ty.is_float())
        }
        (Op::Offset { .. }, &[pointer @ Pointer(_), U64], &[result]) => pointer == result,
        (Op::IsIn(_), [Pointer(_)], [Bool]) => true,
        (Op::BuiltIn(_) | Op::Clock(_), [], [U64]) => true,
        (Op::Load(_), [Pointer(_)], [_]) | (Op::Store(_), [Pointer(_), _], []) => true,
        (Op::Atomic(atomic), [Pointer(_), U32, U32, values @ ..], _) => {
            is_atomic(*atomic, values, results)
        }
        (Op::Fence, [U32, U32], []) => true,
        (Op::Barrier(_) | Op::Trap, [], []) => true,
        (Op::Combine(_, combiner, _), [_, _], &[ty]) => all_are(ty) && combines(*combiner, ty),
        (Op::Shuffle(_) | Op::Broadcast, &[ty, U32], &[result]) => ty == result,
        (Op::Ballot { .. }, [Bool], [U32]) | (Op::Assume, [Bool], []) => true,
        (Op::Image(_, op), ..) => op.fits(operands, results),
        (Op::Call(_) | Op::Print(_), ..) | (Op::Printf, [Pointer(_), ..], []) => true,
        (Op::AssertionFailure, [Pointer(_), Pointer(_), U32, Pointer(_)], []) => true,
        _ => false,
    }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    match conversion {
        Conversion::Resize { .. } => from.is_int() && to.is_int(),
        Conversion::Bits => from.bits() == to.bits() && (from.is_int() || to.is_int()),
        Conversion::Space => matches!(
            (from.space(), to.space()),
            (Some(Space::Generic), Some(_)) | (Some(_), Some(Space::Generic))
        ),
        Conversion::FloatToFloat(_) => from.is_float() && to.is_float(),
        Conversion::IntToFloat { .. } => from.is_int() && matches!(to, F32 | F64),
        Conversion::FloatToInt { .. } => matches!(from, F32 | F64) && matches!(to, U32 | U64),
    }
}

fn is_atomic(op: AtomicOp, values: &[Type], results: &[Type]) -> bool {
    let ty = match (op, values, results) {
        (AtomicOp::Load, [], &[ty]) | (AtomicOp::Store, &[ty], []) => ty,
        (AtomicOp::Exchange, &[ty], &[old]) if ty == old => ty,
        (AtomicOp::Combine(combiner), &[ty], &[old]) if ty == old && combines(combiner, ty) => ty,
        (AtomicOp::CompareExchange, &[ty, expected], &[old]) if ty == expected && ty == old => ty,
        _ => return false,
    };
    matches!(ty, Type::Int(8 | 16 | 32 | 64) | Type::Float(_))
}

fn combines(combiner: Combiner, ty: Type) -> bool {
    use Combiner::*;
    match ty {
        Type::Bool => matches!(combiner, And | Or | Xor),
        Type::Int(bits) => matches!(bits, 8 | 16 | 32 | 64),
        Type::Float(_) => matches!(combiner, Add | Multiply | Min | Max),
        _ => false,
    }
}

pub fn definitions_dominate_uses(function: &Function) -> bool {
    let graph = Graph::of(function);
    let dominators = graph.dominators();
    let mut defining_block = vec![None; function.value_count()];
    // In this order a block comes after those that dominate it.
    for &id in &graph.order {
        let block = &function.blocks[id];
        let is_available = |defining_block: &[Option<BlockId>], value: Value| {
            function.origin(value) != Origin::Defined
                || defining_block[value.index()].is_some_and(|from| dominators.dominates(from, id))
        };
        for parameter in &block.parameters {
            defining_block[parameter.index()] = Some(id);
        }
        for instruction in &block.instructions {
            let mut operands = instruction.operands.iter();
            if !operands.all(|&operand| is_available(&defining_block, operand)) {
                return false;
            }
            for result in &instruction.results {
                defining_block[result.index()] = Some(id);
            }
        }
        let mut uses = block.terminator.uses();
        if !uses.all(|value| is_available(&defining_block, value)) {
            return false;
        }
    }
    true
}
