//! Finds the results that are known without running the kernel.
//!
//! The driver's compiler optimises well, so this folds only what the translator itself must see
//! through: constant expressions, fixed addresses, and pointers that pass through integers.

use super::*;
use IntegerOp::*;

impl Builder<'_> {
    /// A value that equals the operation's result. Making it may append cheaper instructions.
    pub(super) fn fold(&mut self, op: &Op, operands: &[Value], ty: Type) -> Option<Value> {
        match (op, operands) {
            (&Op::Integer(op), &[left, right]) => self.fold_integer(op, left, right, ty),
            (&Op::Compare(comparison), &[left, right]) => {
                self.fold_comparison(comparison, left, right)
            }
            (Op::Select, &[_, yes, no]) if yes == no => Some(yes),
            (Op::Select, &[condition, yes, no]) => {
                let holds = self.function.constant_bits(condition)? != 0;
                Some(if holds { yes } else { no })
            }
            (&Op::Convert(conversion), &[value]) => self.fold_conversion(conversion, value, ty),
            (&Op::Offset { stride, .. }, &[pointer, index]) => {
                self.fold_offset(pointer, index, stride)
            }
            (&Op::IsIn(space), &[pointer]) => {
                let pointer = self.before_cast(pointer);
                let known = self.ty(pointer).space()?;
                (known != Space::Generic).then(|| self.constant(ty, (known == space).into()))
            }
            _ => None,
        }
    }

    fn fold_integer(
        &mut self,
        op: IntegerOp,
        left: Value,
        right: Value,
        ty: Type,
    ) -> Option<Value> {
        let constants = [left, right].map(|value| self.function.constant_bits(value));
        match (op.wrapping(), constants) {
            (op, [Some(left), Some(right)]) => {
                Some(self.constant(ty, evaluate(op, ty, left, right)))
            }
            (Add | Or | Xor, [Some(0), _]) | (Multiply, [Some(1), _]) => Some(right),
            (
                Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight,
                [_, Some(0)],
            )
            | (Multiply, [_, Some(1)]) => Some(left),
            (And | Multiply, [_, Some(0)]) => Some(right),
            (And | Multiply | ShiftLeft | ShiftRight, [Some(0), _]) => Some(left),
            (And, [_, Some(bits)]) if bits == ty.mask() => Some(left),
            (And, [Some(bits), _]) if bits == ty.mask() => Some(right),
            (Xor, [Some(_), None]) => Some(self.integer(Xor, right, left)),
            (Subtract, _) => {
                let [left, right] = self.in_their_common_space(left, right)?;
                Some(self.integer(op, left, right))
            }
            _ => None,
        }
    }

    fn fold_comparison(
        &mut self,
        comparison: Comparison,
        left: Value,
        right: Value,
    ) -> Option<Value> {
        let ty = self.ty(left);
        if ty.is_float() {
            return None;
        }
        let [Some(left), Some(right)] = [left, right].map(|side| self.function.constant_bits(side))
        else {
            let [left, right] = self.in_their_common_space(left, right)?;
            return Some(self.compare(comparison, left, right));
        };
        let holds = match comparison {
            Comparison::Equal => left == right,
            Comparison::Less => left < right,
            Comparison::LessOrEqual => left <= right,
            Comparison::SignedLess => ty.signed(left) < ty.signed(right),
            Comparison::SignedLessOrEqual => ty.signed(left) <= ty.signed(right),
        };
        Some(self.constant(Type::Bool, holds.into()))
    }

    fn fold_conversion(&mut self, conversion: Conversion, value: Value, to: Type) -> Option<Value> {
        let from = self.ty(value);
        if from == to {
            return Some(value);
        }
        match (conversion, self.function.origin(value)) {
            (Conversion::Resize { is_signed: true }, Origin::Constant(bits)) => {
                Some(self.constant(to, from.signed(bits) as u64))
            }
            (
                Conversion::Resize { .. } | Conversion::Bits | Conversion::Space,
                Origin::Constant(bits),
            ) => Some(self.constant(to, bits)),
            (Conversion::Space, Origin::Address(address)) => {
                let is_valid = [Space::Generic, address.base.space()].contains(&to.space()?);
                is_valid.then(|| self.function.value(to, Origin::Address(address)))
            }
            (Conversion::Bits, _) if from.space().is_some() => {
                // C lets no pointer leave its object, so an offset that may do so is added here.
                if let Some((
                    Op::Offset {
                        stride,
                        is_in_bounds: false,
                    },
                    operands,
                )) = self.sources.get(&value).cloned()
                {
                    let start = self.compute_bits_without_folding(operands[0]);
                    let bytes = self.integer_with(Multiply, operands[1], stride);
                    return Some(self.integer(Add, start, bytes));
                }
                self.converted_from(value, conversion)
            }
            (Conversion::Bits, _) => self
                .converted_from(value, conversion)
                .filter(|&source| self.ty(source) == to),
            (Conversion::Space, _) if from == Type::Pointer(Space::Generic) => self
                .converted_from(value, conversion)
                .filter(|&source| self.ty(source) == to),
            _ => None,
        }
    }

    /// Folding this too could follow a chain of offsets of any length.
    fn compute_bits_without_folding(&mut self, pointer: Value) -> Value {
        let source = self.sources.remove(&pointer);
        let bits = self.bits_of(pointer);
        self.sources.extend(source.map(|source| (pointer, source)));
        bits
    }

    fn fold_offset(&mut self, pointer: Value, index: Value, stride: u64) -> Option<Value> {
        let ty = self.ty(pointer);
        let count = self.function.constant_bits(index);
        match (self.function.origin(pointer), count) {
            (_, Some(0)) => Some(pointer),
            (Origin::Address(address), Some(count)) => {
                let offset = address
                    .offset
                    .wrapping_add(count.wrapping_mul(stride) as i64);
                let moved = Address { offset, ..address };
                Some(self.function.value(ty, Origin::Address(moved)))
            }
            // C has no arithmetic on a null pointer.
            (Origin::Constant(start), _) => {
                let bytes = self.integer_with(Multiply, index, stride);
                let sum = self.integer_with(Add, bytes, start);
                Some(self.convert(Conversion::Bits, sum, ty))
            }
            _ => None,
        }
    }

    fn converted_from(&self, value: Value, conversion: Conversion) -> Option<Value> {
        let (op, operands) = self.sources.get(&value)?;
        (*op == Op::Convert(conversion)).then(|| operands[0])
    }

    /// The pointer that a generic one was cast from, if that is known, and otherwise itself.
    pub fn before_cast(&mut self, pointer: Value) -> Value {
        if self.ty(pointer) != Type::Pointer(Space::Generic) {
            return pointer;
        }
        match self.function.address_of(pointer) {
            Some(address) => self.fit(pointer, Type::Pointer(address.base.space())),
            None => self
                .converted_from(pointer, Conversion::Space)
                .unwrap_or(pointer),
        }
    }

    /// Where two integers are generic pointers into one space, or one is null, they compare and
    /// subtract as they do in that space. The generic pointers are then no longer needed.
    fn in_their_common_space(&mut self, left: Value, right: Value) -> Option<[Value; 2]> {
        let left = self.pointer_behind(left)?;
        let right = match self.function.constant_bits(right) {
            Some(0) => self.constant(self.ty(left), 0),
            _ => self.pointer_behind(right)?,
        };
        let is_common = self.ty(left) == self.ty(right);
        is_common.then(|| [left, right].map(|pointer| self.bits_of(pointer)))
    }

    fn pointer_behind(&mut self, integer: Value) -> Option<Value> {
        let generic = self.converted_from(integer, Conversion::Bits)?;
        let pointer = self.before_cast(generic);
        (pointer != generic).then_some(pointer)
    }

    /// The value whose bits an integer has, if that is known, and otherwise itself.
    pub fn before_reinterpreting(&self, integer: Value) -> Value {
        self.converted_from(integer, Conversion::Bits)
            .unwrap_or(integer)
    }

    pub(super) fn fold_terminator(&self, terminator: &mut Terminator) {
        let (Exit::Branch | Exit::Switch(_)) = terminator.kind else {
            return;
        };
        let Some(bits) = self.function.constant_bits(terminator.operands[0]) else {
            return;
        };
        let taken = terminator.kind.edge_for(bits);
        *terminator = Terminator::jump(terminator.edges.swap_remove(taken));
    }
}

/// Where the result is undefined, it is zero.
fn evaluate(op: IntegerOp, ty: Type, left: u64, right: u64) -> u64 {
    let [signed_left, signed_right] = [left, right].map(|bits| ty.signed(bits));
    match op {
        Add | SignedAdd => left.wrapping_add(right),
        Subtract | SignedSubtract => left.wrapping_sub(right),
        Multiply | SignedMultiply => left.wrapping_mul(right),
        Divide => left.checked_div(right).unwrap_or(0),
        SignedDivide => signed_left.checked_div(signed_right).unwrap_or(0) as u64,
        Remainder => left.checked_rem(right).unwrap_or(0),
        SignedRemainder => signed_left.checked_rem(signed_right).unwrap_or(0) as u64,
        ShiftLeft | ShiftRight | SignedShiftRight if right >= ty.bits().into() => 0,
        ShiftLeft => left << right,
        ShiftRight => left >> right,
        SignedShiftRight => (signed_left >> right) as u64,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
    }
}
