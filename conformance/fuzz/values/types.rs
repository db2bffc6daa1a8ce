//! The types of a kernel's variables, and how random ones are made.
//!
//! A type is *dense* if it has no padding, so that each of its bytes has a defined value. Only dense
//! objects overlap in unions or are copied as bytes.

use super::Features;
use crate::random::Random;
use std::fmt::{self, Display};
use std::rc::Rc;

const STANDARD_WIDTHS: [usize; 4] = [8, 16, 32, 64];
const LANE_COUNTS: [usize; 5] = [2, 3, 4, 8, 16];
const MOST_VECTOR_BITS: usize = 256;
/// With the padding that its vectors may need, such a record fits a work-item's scratch memory.
const MOST_RECORD_BYTES: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub struct Integer {
    pub bits: usize,
    pub is_signed: bool,
}

impl Integer {
    pub const fn unsigned(bits: usize) -> Self {
        Self {
            bits,
            is_signed: false,
        }
    }

    /// Any other is a `_BitInt`.
    pub fn is_standard(self) -> bool {
        STANDARD_WIDTHS.contains(&self.bits)
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bits = self.bits;
        match (self.is_standard(), self.is_signed) {
            (true, true) => write!(f, "i{bits}"),
            (true, false) => write!(f, "u{bits}"),
            (false, true) => write!(f, "Signed<{bits}>"),
            (false, false) => write!(f, "Unsigned<{bits}>"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Vector {
    pub lane: Integer,
    pub lanes: usize,
}

impl Vector {
    pub fn bits(self) -> usize {
        self.lane.bits * self.lanes
    }

    /// A vector of three has a fourth lane of padding.
    pub fn is_dense(self) -> bool {
        self.lanes != 3
    }
}

impl Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Vector<{}, {}>", self.lane, self.lanes)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Struct,
    Packed,
    /// Its members are dense and of one size.
    Union,
}

#[derive(PartialEq)]
pub struct Field {
    pub ty: Type,
    /// The width of a bit-field.
    pub bits: Option<usize>,
}

/// A struct or a union. Its fields are named `f0`, `f1` and so on.
#[derive(PartialEq)]
pub struct Record {
    pub name: String,
    pub layout: Layout,
    pub fields: Vec<Field>,
    pub dense_bytes: Option<usize>,
}

impl Record {
    pub fn definition(&self) -> String {
        let keyword = match self.layout {
            Layout::Struct => "struct",
            Layout::Packed => "struct PACKED",
            Layout::Union => "union",
        };
        let mut text = format!("{keyword} {} {{", self.name);
        for (index, field) in self.fields.iter().enumerate() {
            let declaration = field.ty.declare(&format!("f{index}"));
            text += &match field.bits {
                Some(bits) => format!(" {declaration} : {bits};"),
                None => format!(" {declaration};"),
            };
        }
        text + " };"
    }

    /// The fields that make up its value. A union's first member covers the others.
    pub fn own_fields(&self) -> &[Field] {
        match self.layout {
            Layout::Union => &self.fields[..1],
            _ => &self.fields,
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Integer(Integer),
    Vector(Vector),
    Array(Rc<Type>, usize),
    Record(Rc<Record>),
    /// It is never null and never dangles, and points to an integer or a record.
    Pointer(Rc<Type>),
}

impl Type {
    /// The declaration of `name` with this type.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Integer(integer) => format!("{integer} {name}"),
            Self::Vector(vector) => format!("{vector} {name}"),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Record(record) => format!("{} {name}", record.name),
            Self::Pointer(target) => target.declare(&format!("*{name}")),
        }
    }

    /// Its size, if it is dense.
    pub fn dense_bytes(&self) -> Option<usize> {
        match self {
            Self::Integer(integer) => integer.is_standard().then_some(integer.bits / 8),
            Self::Vector(vector) => vector.is_dense().then_some(vector.bits() / 8),
            Self::Array(element, length) => Some(element.dense_bytes()? * length),
            Self::Record(record) => record.dense_bytes,
            Self::Pointer(_) => None,
        }
    }

    /// A bound on its size, in which each field has as much padding as it could need.
    fn most_bytes(&self) -> usize {
        match self {
            Self::Integer(integer) => integer.bits.div_ceil(8).next_power_of_two(),
            Self::Vector(vector) => (vector.bits() / 8).next_power_of_two(),
            Self::Array(element, length) => element.most_bytes() * length,
            Self::Record(record) => {
                let sizes = record
                    .own_fields()
                    .iter()
                    .map(|field| field.ty.most_bytes());
                record.dense_bytes.unwrap_or(2 * sizes.sum::<usize>())
            }
            Self::Pointer(_) => 8,
        }
    }
}

/// Makes the types of one kernel.
pub struct Types<'a> {
    pub random: &'a Random,
    pub features: Features,
    /// Each comes after the records that it contains.
    pub records: Vec<Rc<Record>>,
}

impl Types<'_> {
    pub fn standard_integer(&self) -> Integer {
        Integer {
            bits: self.random.pick(&STANDARD_WIDTHS),
            is_signed: self.random.one_in(2),
        }
    }

    pub fn integer(&self) -> Integer {
        let standard = self.standard_integer();
        if !self.features.odd_integers || self.random.one_in(2) {
            return standard;
        }
        let bits = self.random.pick(&[24, 33, 48, self.random.between(2, 63)]);
        Integer { bits, ..standard }
    }

    pub fn vector(&self) -> Vector {
        self.vector_where(|_| true)
    }

    /// Some vector must pass the test.
    pub fn vector_where(&self, is_wanted: impl Fn(Vector) -> bool) -> Vector {
        loop {
            let vector = Vector {
                lane: self.standard_integer(),
                lanes: self.random.pick(&LANE_COUNTS),
            };
            if vector.bits() <= MOST_VECTOR_BITS && is_wanted(vector) {
                return vector;
            }
        }
    }

    /// A type that can be passed and returned by value.
    pub fn value(&self) -> Type {
        match self.random.below(3) {
            0 if self.features.vectors => Type::Vector(self.vector()),
            1 if !self.records.is_empty() => Type::Record(self.random.pick(&self.records)),
            _ => Type::Integer(self.integer()),
        }
    }

    /// A type that holds no pointer.
    pub fn object(&self) -> Type {
        let element = self.value();
        let most_length = (64 / element.most_bytes()).min(13);
        if self.features.arrays && most_length > 1 && self.random.one_in(3) {
            return Type::Array(element.into(), self.random.between(2, most_length));
        }
        element
    }

    pub fn add_record(&mut self) -> Rc<Record> {
        match self.random.below(4) {
            0 if self.features.unions => self.add_union(),
            1 => self.add_struct(Layout::Packed),
            _ => self.add_struct(Layout::Struct),
        }
    }

    fn add(&mut self, layout: Layout, fields: Vec<Field>, dense: Option<usize>) -> Rc<Record> {
        let record = Rc::new(Record {
            name: format!("Record{}", self.records.len()),
            layout,
            fields,
            dense_bytes: dense,
        });
        self.records.push(record.clone());
        record
    }

    fn add_struct(&mut self, layout: Layout) -> Rc<Record> {
        let mut fields = Vec::new();
        let mut bytes = 0;
        let count = self.random.between(1, 4);
        while fields.len() < count {
            if self.features.bit_fields && self.random.one_in(2) {
                let whole_bytes = 8 * self.random.between(1, 13);
                let total = self
                    .random
                    .pick(&[whole_bytes, self.random.between(1, 140)]);
                fields.extend(self.bit_fields(total));
                continue;
            }
            let mut ty = self.object();
            let is_too_large = bytes + ty.most_bytes() > MOST_RECORD_BYTES;
            // A copy of such a record out of a packed struct would bind a misaligned reference.
            let is_misplaced = layout == Layout::Packed && contains_aligned_record(&ty);
            if is_too_large || is_misplaced {
                ty = Type::Integer(self.integer());
            }
            bytes += ty.most_bytes();
            fields.push(Field { ty, bits: None });
        }
        let dense_size = |field: &Field| field.ty.dense_bytes().filter(|_| field.bits.is_none());
        let sum: Option<usize> = fields.iter().map(dense_size).sum();
        self.add(layout, fields, sum.filter(|_| layout == Layout::Packed))
    }

    /// A run of bit-fields with this many bits in all.
    fn bit_fields(&self, total: usize) -> Vec<Field> {
        let mut fields = Vec::new();
        let mut left = total;
        while left > 0 {
            let integer = self.standard_integer();
            let bits = self.random.between(1, integer.bits).min(left);
            left -= bits;
            fields.push(Field {
                ty: Type::Integer(integer),
                bits: Some(bits),
            });
        }
        fields
    }

    fn add_union(&mut self) -> Rc<Record> {
        let bytes = self.random.pick(&[3, 4, 6, 7, 8, 8, 12, 16]);
        let member = |_| Field {
            ty: self.dense(bytes),
            bits: None,
        };
        let members = (0..3).map(member).collect();
        self.add(Layout::Union, members, Some(bytes))
    }

    /// A dense type of this size.
    fn dense(&mut self, bytes: usize) -> Type {
        if self.features.bit_fields && self.random.one_in(3) {
            let fields = self.bit_fields(8 * bytes);
            return Type::Record(self.add(Layout::Packed, fields, Some(bytes)));
        }
        if self.features.vectors && bytes.is_power_of_two() && self.random.one_in(2) {
            let fits = |vector: Vector| vector.is_dense() && vector.bits() == 8 * bytes;
            return Type::Vector(self.vector_where(fits));
        }
        loop {
            let integer = self.standard_integer();
            if (8 * bytes).is_multiple_of(integer.bits) {
                return match 8 * bytes / integer.bits {
                    1 => Type::Integer(integer),
                    length => Type::Array(Type::Integer(integer).into(), length),
                };
            }
        }
    }
}

fn contains_aligned_record(ty: &Type) -> bool {
    match ty {
        Type::Record(record) => record.layout != Layout::Packed,
        Type::Array(element, _) => contains_aligned_record(element),
        _ => false,
    }
}
