//! The arrays and numbers that routines work on.
//!
//! An array is only an address for the GPU, and the host never follows it. Each is a batch, of one
//! unless the routine is a batched one. A matrix is always described column by column, so one that
//! is row-major appears here as its transpose.

use crate::flags::{Transpose, Uplo};
use crate::types::{Number, Type};

/// How the members of a batch are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spacing {
    /// Each starts this many elements after the one before.
    Stride(i64),
    /// The address is that of a table of their addresses.
    Table,
}

impl Spacing {
    /// The distance between two members, which a table does not have and counts as 0.
    pub fn stride(self) -> i64 {
        match self {
            Self::Stride(stride) => stride,
            Self::Table => 0,
        }
    }

    /// The same spacing, in elements that are this many times smaller.
    pub fn times(self, factor: i64) -> Self {
        match self {
            Self::Stride(stride) => Self::Stride(stride.wrapping_mul(factor)),
            Self::Table => Self::Table,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Array {
    pub ty: Type,
    pub address: usize,
    pub spacing: Spacing,
    /// How many members the batch has.
    pub count: i64,
}

impl Array {
    pub fn single(ty: Type, address: usize) -> Self {
        Self {
            ty,
            address,
            spacing: Spacing::Stride(0),
            count: 1,
        }
    }

    /// Whether it can go to a function that knows nothing of batches.
    pub fn is_single(self) -> bool {
        self.count == 1 && self.spacing != Spacing::Table
    }

    /// The one array that starts at this element of a single array.
    pub fn from(self, element: i64) -> Self {
        let bytes = element.wrapping_mul(self.ty.bytes());
        Self::single(self.ty, self.address.wrapping_add(bytes as usize))
    }

    /// Its first elements.
    pub fn vector(self, length: i64) -> Vector {
        Vector {
            data: self,
            length,
            step: 1,
        }
    }

    pub fn raw<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

/// A factor, which may be in memory that earlier commands have yet to write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Fixed(Number),
    OnDevice(Array),
}

impl Scalar {
    pub fn new(ty: Type, value: f64) -> Self {
        Self::Fixed(Number::new(ty, [value, 0.0]))
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Fixed(number) => number.ty,
            Self::OnDevice(array) => array.ty,
        }
    }

    /// Whether it is known to be 0.
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Fixed(number) if number.parts() == [0.0, 0.0])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Vector {
    pub data: Array,
    pub length: i64,
    /// If this is negative, the vector runs backwards and ends at the array's start.
    pub step: i64,
}

impl Vector {
    pub fn view(self) -> View {
        let span = (self.length - 1).wrapping_mul(self.step);
        View {
            offset: if self.step < 0 {
                span.wrapping_neg()
            } else {
                0
            },
            ..View::new(self.data, [self.length, 1, 1], [self.step, 0, 0])
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub data: Array,
    pub rows: i64,
    pub columns: i64,
    /// How many elements lie between the starts of two columns.
    pub leading: i64,
}

impl Matrix {
    pub fn is_empty(self) -> bool {
        self.view().is_empty()
    }

    pub fn shape(self) -> [i64; 2] {
        [self.rows, self.columns]
    }

    pub fn view(self) -> View {
        let sizes = [self.rows, self.columns, 1];
        View::new(self.data, sizes, [1, self.leading, 0])
    }

    pub fn diagonal(self) -> Vector {
        Vector {
            data: self.data,
            length: self.rows.min(self.columns),
            step: self.leading.wrapping_add(1),
        }
    }

    /// The elements of a matrix with one column.
    pub fn column(self) -> Vector {
        self.data.vector(self.rows)
    }
}

/// Elements along three axes, with any strides. The first axis is a matrix's rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub data: Array,
    /// Where the first element lies in each member of the batch.
    pub offset: i64,
    pub sizes: [i64; 3],
    pub strides: [i64; 3],
    /// Whether reading it gives the conjugates of the elements.
    pub is_conjugate: bool,
    /// The only triangle that writing it changes.
    pub part: Option<Uplo>,
}

impl View {
    pub fn new(data: Array, sizes: [i64; 3], strides: [i64; 3]) -> Self {
        Self {
            data,
            offset: 0,
            sizes,
            strides,
            is_conjugate: false,
            part: None,
        }
    }

    pub fn is_empty(self) -> bool {
        self.sizes.contains(&0) || self.data.count == 0
    }

    pub fn transposed(mut self) -> Self {
        self.sizes.swap(0, 1);
        self.strides.swap(0, 1);
        self
    }

    pub fn conjugated(self) -> Self {
        Self {
            is_conjugate: !self.is_conjugate,
            ..self
        }
    }

    pub fn after(self, operation: Transpose) -> Self {
        match operation {
            Transpose::No => self,
            Transpose::Yes => self.transposed(),
            Transpose::Conjugate => self.transposed().conjugated(),
        }
    }

    pub fn only(self, triangle: Uplo) -> Self {
        Self {
            part: Some(triangle),
            ..self
        }
    }

    pub fn times(self, factor: Scalar) -> Term {
        Term {
            factor,
            elements: Some(self),
        }
    }
}

/// A factor times the elements of a view, or the factor alone in every place.
#[derive(Clone, Copy)]
pub struct Term {
    pub factor: Scalar,
    pub elements: Option<View>,
}

impl From<View> for Term {
    fn from(view: View) -> Self {
        view.times(Scalar::new(Type::F64, 1.0))
    }
}

impl From<Scalar> for Term {
    fn from(factor: Scalar) -> Self {
        Self {
            factor,
            elements: None,
        }
    }
}

impl From<f64> for Term {
    fn from(constant: f64) -> Self {
        Scalar::new(Type::F64, constant).into()
    }
}
