//! Random expressions that make vectors, and that make integers from them.

use super::expressions::COMPARISONS;
use super::function::Function;
use super::places::Place;
use super::types::{Integer, Type, Vector};

const UNARY: &[&str] = &[
    "~",
    "__builtin_elementwise_popcount",
    "__builtin_elementwise_bitreverse",
];
const BINARY: &[&str] = &[
    "add_lanes",
    "add_lanes_saturating",
    "subtract_lanes",
    "multiply_lanes",
    "divide_lanes",
    "modulo_lanes",
    "shift_lanes_left",
    "shift_lanes_right",
    "rotate_lanes",
    "__builtin_elementwise_min",
    "__builtin_elementwise_max",
    "__builtin_elementwise_sub_sat",
];
const REDUCTIONS: &[&str] = &[
    "sum_of_lanes",
    "__builtin_reduce_xor",
    "__builtin_reduce_min",
    "__builtin_reduce_max",
];
const TESTS: &[&str] = &["mask_of_less", "mask_of_less", "any_equal", "all_differ"];

impl Function<'_> {
    /// An expression of exactly this type.
    pub fn vector(&self, ty: Vector, depth: usize) -> String {
        if depth == 0 {
            return self.plain_vector(ty);
        }
        let random = self.random;
        let operand = |ty| self.vector(ty, random.below(depth));
        let with_same_lane = || self.types.vector_where(|other| other.lane == ty.lane);
        match random.below(11) {
            0 => format!("{}({})", random.pick(UNARY), operand(ty)),
            1 => {
                let operator = random.pick(&["&", "|", "^"]);
                format!("({} {operator} {})", operand(ty), operand(ty))
            }
            2 => {
                let operator = random.pick(COMPARISONS);
                format!("{ty}({} {operator} {})", operand(ty), operand(ty))
            }
            3 => {
                let operator = random.pick(COMPARISONS);
                let test = format!("{} {operator} {}", operand(ty), operand(ty));
                format!("({test} ? {} : {})", operand(ty), operand(ty))
            }
            4 => {
                let from = with_same_lane();
                let lanes: Vec<_> = (0..ty.lanes).map(|_| random.below(from.lanes)).collect();
                format!("({}).{}", operand(from), swizzle(&lanes))
            }
            5 => {
                let from = with_same_lane();
                let lane = |_| random.below(2 * from.lanes).to_string();
                let lanes: Vec<_> = (0..ty.lanes).map(lane).collect();
                let sources = format!("{}, {}", operand(from), operand(from));
                format!(
                    "{ty}(__builtin_shufflevector({sources}, {}))",
                    lanes.join(", ")
                )
            }
            6 => {
                let from = self.types.vector_where(|other| other.lanes == ty.lanes);
                format!("__builtin_convertvector({}, {ty})", operand(from))
            }
            7 if ty.is_dense() => {
                let has_same_size = |other: Vector| other.is_dense() && other.bits() == ty.bits();
                let from = self.types.vector_where(has_same_size);
                // The plus makes a value of a swizzle, which has no address to read bytes from.
                format!("__builtin_bit_cast({ty}, +{})", operand(from))
            }
            _ => format!("{}({}, {})", random.pick(BINARY), operand(ty), operand(ty)),
        }
    }

    fn plain_vector(&self, ty: Vector) -> String {
        if let Some(place) = self.place(|place| place.ty == Type::Vector(ty))
            && !self.random.one_in(4)
        {
            return self.spell(place);
        }
        let lane = || format!("{}({})", ty.lane, self.integer(0));
        let whole = Integer::unsigned(ty.bits());
        if ty.is_dense() && whole.is_standard() && self.random.one_in(2) {
            return format!("__builtin_bit_cast({ty}, {whole}({}))", self.integer(0));
        }
        if ty.lanes <= 4 {
            let lanes: Vec<_> = (0..ty.lanes).map(|_| lane()).collect();
            return format!("{ty}{{{}}}", lanes.join(", "));
        }
        // A long list of variables would only make the kernel slow to compile.
        let factor = self.initializer(&Type::Vector(ty), true).unwrap();
        format!("multiply_lanes({ty}({}), {factor})", lane())
    }

    pub fn integer_from_vector(&self, depth: usize) -> String {
        let ty = match self.place(|place| matches!(place.ty, Type::Vector(_))) {
            Some(Place {
                ty: Type::Vector(vector),
                ..
            }) => *vector,
            _ => self.types.vector(),
        };
        let operand = || self.vector(ty, depth);
        let whole = Integer::unsigned(ty.bits());
        match self.random.below(4) {
            0 => format!("{}({})", self.random.pick(REDUCTIONS), operand()),
            1 => format!("{}({}, {})", self.random.pick(TESTS), operand(), operand()),
            2 if ty.is_dense() && whole.is_standard() => {
                format!("__builtin_bit_cast({whole}, +{})", operand())
            }
            _ => format!("(+{})[{}]", operand(), self.below(ty.lanes)),
        }
    }

    /// An assignment to some of a vector's lanes.
    pub fn swizzled_assignment(&self) -> Option<String> {
        let place = self.place(|place| place.is_writable && matches!(place.ty, Type::Vector(_)))?;
        let Type::Vector(whole) = place.ty else {
            return None;
        };
        let is_part = |part: Vector| part.lane == whole.lane && part.lanes <= whole.lanes;
        let part = self.types.vector_where(is_part);
        let mut lanes: Vec<_> = (0..whole.lanes).collect();
        self.random.shuffle(&mut lanes);
        let target = format!("{}.{}", self.spell(place), swizzle(&lanes[..part.lanes]));
        Some(format!("{target} = {};", self.vector(part, 1)))
    }
}

fn swizzle(lanes: &[usize]) -> String {
    let digits: String = lanes.iter().map(|lane| format!("{lane:x}")).collect();
    format!("s{digits}")
}
