//! Random expressions, as C++ text. None has a side effect, so their order of evaluation is free.
//!
//! The names in the lists are functions of `prelude.hpp`.

use super::function::Function;
use super::places::Place;
use super::types::{Integer, Type};

const UNARY: &[&str] = &[
    "convert",
    "negate",
    "invert",
    "magnitude",
    "high_half",
    "count_ones",
    "leading_zeros",
    "trailing_zeros",
    "is_power_of_two",
];
const ARITHMETIC: &[&str] = &["add", "subtract", "multiply", "differ", "both", "either"];
const BINARY: &[&str] = &[
    "divide",
    "modulo",
    "minimum",
    "maximum",
    "distance",
    "order",
    "add_halves",
    "subtract_halves",
    "add_saturating",
    "subtract_saturating",
];
const SHIFTS: &[&str] = &[
    "shift_left",
    "shift_right",
    "shift_left_or_zero",
    "shift_right_or_keep",
];

/// These take only the standard widths.
const UNARY_IDIOMS: &[&str] = &["reverse_bits", "swap_bytes", "through_float"];
const BINARY_IDIOMS: &[&str] = &[
    "rotate_left",
    "rotate_right",
    "add_clamped",
    "add_checked",
    "add_with_carry",
    "subtract_with_borrow",
    "multiply_checked",
];

/// These take only widths over 64.
const WIDE: &[&str] = &[
    "wide_sum",
    "wide_product",
    "wide_quotient",
    "wide_remainder",
    "wide_less",
    "wide_counts",
];

pub const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];

impl Function<'_> {
    /// An expression of some integer type, with operations nested up to `depth`.
    pub fn integer(&self, depth: usize) -> String {
        if depth == 0 {
            return self.read_integer();
        }
        let random = self.random;
        let features = self.types.features;
        let any = self.types.integer();
        let standard = self.types.standard_integer();
        let call = |name, ty, operands| self.operation(name, ty, operands, depth - 1);
        match random.below(16) {
            0 | 1 => call(random.pick(UNARY), any, 1),
            2..=4 => call(random.pick(BINARY), any, 2),
            5 | 6 => call(random.pick(SHIFTS), any, 2),
            7 => {
                let condition = self.condition(depth - 1);
                let one = self.integer(depth - 1);
                let other = self.operand(depth - 1);
                format!("({condition} ? {any}({one}) : {any}({other}))")
            }
            8 if features.idioms => call(random.pick(UNARY_IDIOMS), standard, 1),
            9 | 10 if features.idioms => call(random.pick(BINARY_IDIOMS), standard, 2),
            11 if features.idioms => call("funnel", any, 3),
            12 if features.closed_forms && random.one_in(2) => call("triangle", standard, 1),
            12 if features.closed_forms => call("cubes", standard, 2),
            13 | 14 if features.vectors => self.integer_from_vector(depth - 1),
            15 if features.wide_integers && random.one_in(3) => call("multiply_high", standard, 2),
            15 if features.wide_integers => {
                let bits = random.pick(&[65, 128, random.between(66, 127)]);
                call(random.pick(WIDE), Integer { bits, ..any }, 3)
            }
            _ => call(random.pick(ARITHMETIC), any, 2),
        }
    }

    /// The first operand is never a constant, so that the optimiser leaves the operation.
    fn operation(&self, name: &str, ty: Integer, operand_count: usize, depth: usize) -> String {
        let mut operands = vec![self.integer(self.random.between(0, depth))];
        operands.extend((1..operand_count).map(|_| self.operand(depth)));
        format!("{name}<{ty}>({})", operands.join(", "))
    }

    fn operand(&self, depth: usize) -> String {
        if self.random.one_in(4) {
            self.constant()
        } else {
            self.integer(self.random.between(0, depth))
        }
    }

    fn constant(&self) -> String {
        if self.random.one_in(2) {
            self.random.below(66).to_string()
        } else {
            format!("{:#x}", self.random.edgy())
        }
    }

    fn read_integer(&self) -> String {
        let place = self.place(Place::is_integer);
        self.spell(place.expect("every function has an integer"))
    }

    pub fn condition(&self, depth: usize) -> String {
        match self.random.below(7) {
            0 if depth > 0 => {
                let operator = self.random.pick(&["&&", "||", "!="]);
                let left = self.condition(depth - 1);
                format!("({left} {operator} {})", self.condition(depth - 1))
            }
            1 | 2 => {
                let bit = 1 << self.random.below(8);
                format!("bool(u8({}) & {bit})", self.integer(depth))
            }
            3 if self.types.features.pointers && depth > 0 => self
                .pointer_comparison()
                .unwrap_or_else(|| self.comparison(depth)),
            _ => self.comparison(depth),
        }
    }

    fn comparison(&self, depth: usize) -> String {
        let ty = self.types.integer();
        let operator = self.random.pick(COMPARISONS);
        let left = self.integer(depth);
        format!("({ty}({left}) {operator} {ty}({}))", self.operand(depth))
    }

    fn pointer_comparison(&self) -> Option<String> {
        let pointer = self.place(|place| matches!(place.ty, Type::Pointer(_)))?;
        let other = self.value(&pointer.ty)?;
        Some(format!("({} == {other})", self.spell(pointer)))
    }

    /// An expression that converts to this type. There is none for an array, or for a pointer with
    /// nothing to point to.
    pub fn value(&self, ty: &Type) -> Option<String> {
        match ty {
            Type::Integer(_) => Some(self.integer(2)),
            Type::Vector(vector) => Some(self.vector(*vector, 2)),
            Type::Array(..) => None,
            Type::Record(record) => self
                .one_or_a_choice(|place| place.ty == *ty)
                .or_else(|| Some(format!("{}{}", record.name, self.initializer(ty, false)?))),
            Type::Pointer(target) => {
                let is_target = |place: &Place| place.ty == **target && place.can_be_pointed_to();
                Some(format!("&{}", self.one_or_a_choice(is_target)?))
            }
        }
    }

    /// A place that passes the test, or a choice among such places at run time.
    fn one_or_a_choice(&self, is_wanted: impl Fn(&Place) -> bool) -> Option<String> {
        let mut text = self.spell(self.place(&is_wanted)?);
        for _ in 0..self.random.below(3) {
            let other = self.spell(self.place(&is_wanted)?);
            text = format!("({} ? {other} : {text})", self.condition(0));
        }
        Some(text)
    }

    /// What follows `=` in a declaration. An array's list may be short, which leaves zeroes.
    pub fn initializer(&self, ty: &Type, is_constant: bool) -> Option<String> {
        let parts: Vec<&Type> = match ty {
            Type::Integer(integer) if is_constant => {
                return Some(format!("{integer}({:#x})", self.random.edgy()));
            }
            Type::Integer(integer) => {
                let depth = usize::from(self.random.one_in(3));
                return Some(format!("{integer}({})", self.integer(depth)));
            }
            Type::Pointer(_) => return self.value(ty),
            Type::Vector(vector) if !is_constant => return Some(self.vector(*vector, 0)),
            Type::Vector(vector) => {
                let lane = |_| format!("{}({:#x})", vector.lane, self.random.edgy());
                let lanes: Vec<_> = (0..vector.lanes).map(lane).collect();
                return Some(format!("{vector}{{{}}}", lanes.join(", ")));
            }
            Type::Array(element, length)
                if is_constant || matches!(**element, Type::Pointer(_)) =>
            {
                vec![element; *length]
            }
            Type::Array(element, length) => vec![element; self.random.between(1, *length).min(4)],
            Type::Record(record) => record.own_fields().iter().map(|field| &field.ty).collect(),
        };
        let parts = parts.iter().map(|ty| self.initializer(ty, is_constant));
        let parts: Option<Vec<String>> = parts.collect();
        Some(format!("{{{}}}", parts?.join(", ")))
    }
}
