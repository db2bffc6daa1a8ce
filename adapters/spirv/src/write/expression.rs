//! Operands, and the operations that are one expression and do nothing else.

use super::function::{Body, Implicit};
use super::{text, variable};
use crate::ir::*;

impl Body<'_> {
    pub fn value(&mut self, value: Value) -> String {
        let ty = self.function.ty(value);
        match self.function.origin(value) {
            Origin::Defined => self.name(value),
            Origin::Constant(bits) => text::constant(ty, bits),
            Origin::Address(address) => {
                let own = self.address(address);
                match address.base.space() {
                    space if ty == Type::Pointer(space) => own,
                    space => format!("ur_to_generic__{}({own})", text::space_name(space)),
                }
            }
        }
    }

    fn address(&mut self, Address { base, mut offset }: Address) -> String {
        let start = match base {
            Base::Slot(slot) if self.function.slots[slot].is_argument => {
                format!("(private_ptr)&{}", self.slot_name(slot))
            }
            Base::Slot(slot) if self.function.tables.contains_key(&slot) => {
                format!("(private_ptr){}", self.slot_name(slot))
            }
            Base::Slot(slot) => self.slot_name(slot),
            Base::Variable(id, Space::Local) => variable::symbol(id),
            Base::Variable(id, space) => match self.around.buffer.offset_of(id) {
                Some(place) => {
                    self.implicit.insert(Implicit::Buffer);
                    offset = offset.wrapping_add(place as i64);
                    "buffer".into()
                }
                None => format!(
                    "({})&{}",
                    text::held(Type::Pointer(space)),
                    variable::symbol(id)
                ),
            },
        };
        format!("({start} + {})", signed_number(offset))
    }

    /// An integer as a signed one, and anything else as it is.
    pub fn signed(&mut self, value: Value) -> String {
        match (self.function.ty(value), self.function.origin(value)) {
            (U64, Origin::Constant(bits)) if bits <= i64::MAX as u64 => format!("{bits}l"),
            (Type::Int(bits), _) => format!("(i{bits}){}", self.value(value)),
            _ => self.value(value),
        }
    }

    pub fn values(&mut self, values: &[Value], is_signed: bool) -> Vec<String> {
        let each = |&value| {
            if is_signed {
                self.signed(value)
            } else {
                self.value(value)
            }
        };
        values.iter().map(each).collect()
    }

    pub fn integer(&mut self, op: IntegerOp, left: Value, right: Value) -> String {
        use IntegerOp::*;
        let ty = self.function.ty(left);
        let right_bits = self.function.constant_bits(right);
        if ty == Type::Bool && op == Xor && right_bits == Some(1) {
            return format!("!{}", self.value(left));
        }
        // C would promote a narrow operand to a signed `int`, whose product can overflow.
        let is_narrow = ty.is_int() && ty.bits() < 32;
        let op = if is_narrow { op.wrapping() } else { op };
        let is_signed =
            op != op.wrapping() || matches!(op, SignedDivide | SignedRemainder | SignedShiftRight);
        let left = match is_signed {
            true => self.signed(left),
            false => format!(
                "{}{}",
                if is_narrow { "(u32)" } else { "" },
                self.value(left)
            ),
        };
        let last_bit = u64::from(ty.bits() - 1);
        let right = match (op, right_bits) {
            (ShiftLeft | ShiftRight | SignedShiftRight, Some(count)) => {
                (count & last_bit).to_string()
            }
            (ShiftLeft | ShiftRight | SignedShiftRight, None) => {
                format!("((u32){} & {last_bit})", self.value(right))
            }
            _ if is_signed => self.signed(right),
            _ => self.value(right),
        };
        let operator = match op {
            Add | SignedAdd => "+",
            Subtract | SignedSubtract => "-",
            Multiply | SignedMultiply => "*",
            Divide | SignedDivide => "/",
            Remainder | SignedRemainder => "%",
            ShiftLeft => "<<",
            ShiftRight | SignedShiftRight => ">>",
            And => "&",
            Or => "|",
            Xor => "^",
        };
        format!("{left} {operator} {right}")
    }

    pub fn float(&mut self, op: FloatOp, precision: Precision, operands: &[Value]) -> String {
        let ty = self.function.ty(operands[0]);
        let operands = self.values(operands, false);
        match (op, ty, precision) {
            (FloatOp::Negate, F16, _) => format!("{} ^ 0x8000", operands[0]),
            (FloatOp::Negate, ..) => format!("-{}", operands[0]),
            (FloatOp::Add, F32 | F64, _) => operands.join(" + "),
            (FloatOp::Subtract, F32 | F64, _) => operands.join(" - "),
            (FloatOp::Multiply, F32 | F64, Precision::Default) => operands.join(" * "),
            _ => format!(
                "ur_{}__{}({})",
                op.name(precision),
                text::suffix(ty, false),
                operands.join(", ")
            ),
        }
    }

    pub fn comparison(&mut self, comparison: Comparison, operands: &[Value]) -> String {
        let (operator, is_signed) = match comparison {
            Comparison::Equal => (" == ", false),
            Comparison::Less => (" < ", false),
            Comparison::LessOrEqual => (" <= ", false),
            Comparison::SignedLess => (" < ", true),
            Comparison::SignedLessOrEqual => (" <= ", true),
        };
        self.values(operands, is_signed).join(operator)
    }

    pub fn conversion(&mut self, conversion: Conversion, operand: Value, to: Type) -> String {
        let from = self.function.ty(operand);
        let is_signed = matches!(
            conversion,
            Conversion::Resize { is_signed: true }
                | Conversion::IntToFloat {
                    is_signed: true,
                    ..
                }
        );
        let value = self.values(&[operand], is_signed).remove(0);
        let [source, target] = [from, to].map(|ty| text::suffix(ty, false));
        match (conversion, from, to) {
            (Conversion::Bits, F32 | F64, _) | (Conversion::Bits, _, F32 | F64) => {
                format!("ur_bits__{source}__{target}({value})")
            }
            (Conversion::Bits, _, Type::Pointer(Space::Global)) => {
                format!("ur_known_global((global_ptr){value})")
            }
            (Conversion::Space, Type::Pointer(Space::Generic), Type::Pointer(space)) => {
                format!("ur_from_generic__{}({value})", text::space_name(space))
            }
            (Conversion::Space, Type::Pointer(space), _) => {
                format!("ur_to_generic__{}({value})", text::space_name(space))
            }
            (Conversion::FloatToFloat(_), F16, _) => format!("ur_from_half({value})"),
            (Conversion::FloatToFloat(mode), _, F16) => {
                format!("ur_half_{}__{source}({value})", text::rounding(mode))
            }
            (Conversion::FloatToFloat(mode), F64, _) if mode != Rounding::NearestEven => {
                format!("ur_narrow_{}({value})", text::rounding(mode))
            }
            (Conversion::IntToFloat { rounding, .. }, ..)
                if rounding != Rounding::NearestEven && from.bits() >= to.bits() =>
            {
                let widest = text::suffix(U64, is_signed);
                format!(
                    "ur_to_{target}_{}__{widest}({value})",
                    text::rounding(rounding)
                )
            }
            (Conversion::FloatToInt { is_signed }, ..) => {
                format!(
                    "ur_truncate__{source}__{}({value})",
                    text::suffix(to, is_signed)
                )
            }
            _ => format!("({}){value}", text::held(to)),
        }
    }

    /// The name of a maths function for this type. The library may have a quicker one for flags.
    pub fn maths_helper(&self, maths: &Maths, ty: Type) -> String {
        let plain = format!("{}__{}", maths.name, text::suffix(ty, maths.is_signed));
        let quicker = match maths.precision {
            Precision::Fast => Some(format!("ur_fast_math_{plain}")),
            Precision::Guarded => Some(format!("ur_guarded_{plain}")),
            Precision::Default | Precision::Exact => None,
        };
        let library = self.around.language.library();
        quicker
            .filter(|name| library.defines(name))
            .unwrap_or(format!("ur_{plain}"))
    }

    pub fn offset(
        &mut self,
        pointer: Value,
        index: Value,
        stride: u64,
        is_in_bounds: bool,
    ) -> String {
        let pointer = self.value(pointer);
        if let Some(count) = self.function.constant_bits(index) {
            return format!(
                "{pointer} + {}",
                signed_number(count.wrapping_mul(stride) as i64)
            );
        }
        let index = self.value(index);
        match (stride, is_in_bounds) {
            (1, _) => format!("{pointer} + (i64){index}"),
            (_, true) => format!("{pointer} + (i64){index} * {stride}"),
            (_, false) => format!("{pointer} + (i64)({index} * {stride})"),
        }
    }

    pub fn built_in(&mut self, built_in: BuiltIn) -> String {
        if self.around.language.needs_launch(built_in) {
            self.implicit.insert(Implicit::Launch);
        }
        let lanes = self.around.lanes;
        match built_in {
            BuiltIn::GlobalId(axis) => format!("get_global_id({axis})"),
            BuiltIn::GlobalSize(axis) => format!("get_global_size({axis})"),
            BuiltIn::GlobalOffset(axis) => format!("get_global_offset({axis})"),
            BuiltIn::LocalId(axis) => format!("get_local_id({axis})"),
            BuiltIn::LocalSize(axis) => format!("get_local_size({axis})"),
            BuiltIn::EnqueuedLocalSize(axis) => format!("ENQUEUED_LOCAL_SIZE({axis})"),
            BuiltIn::GroupId(axis) => format!("get_group_id({axis})"),
            BuiltIn::GroupCount(axis) => format!("get_num_groups({axis})"),
            BuiltIn::Dimensions => "get_work_dim()".into(),
            BuiltIn::GlobalIndex => "ur_global_index()".into(),
            BuiltIn::LocalIndex => "ur_item()".into(),
            BuiltIn::LocalCount => "ur_items()".into(),
            BuiltIn::Lane => format!("ur_lane__{lanes}()"),
            BuiltIn::LaneCount => format!("ur_lanes__{lanes}()"),
            BuiltIn::MaxLaneCount => format!("ur_most_lanes__{lanes}()"),
            BuiltIn::SubGroupId => format!("ur_sub_group__{lanes}()"),
            BuiltIn::SubGroupCount => format!("ur_sub_groups__{lanes}()"),
            BuiltIn::EnqueuedSubGroupCount => format!("ur_enqueued_sub_groups__{lanes}()"),
        }
    }
}

/// C has no literal for the least 64-bit number.
fn signed_number(number: i64) -> String {
    match number {
        i64::MIN => "LEAST_i64".into(),
        _ => number.to_string(),
    }
}
