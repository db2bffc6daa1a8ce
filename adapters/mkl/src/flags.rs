//! oneMKL's enums, and what each becomes when a matrix is read in the other layout.

/// Declares an enum with the numbers that it has in oneMKL.
macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $number:literal),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $name {
            $($variant = $number),*
        }

        impl Flag for $name {
            fn from_number(number: i64) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

pub trait Flag: Sized {
    fn from_number(number: i64) -> Option<Self>;
}

flags! {
    Transpose { No = 0, Yes = 1, Conjugate = 3 }
    /// Which triangle of a matrix is stored.
    Uplo { Upper = 0, Lower = 1 }
    /// Whether a triangular matrix's diagonal is taken to be all ones.
    Diag { NonUnit = 0, Unit = 1 }
    /// On which side of a product the special matrix stands.
    Side { Left = 0, Right = 1 }
    /// Whether an integer product's offset is a row, a column, or one number.
    Offset { Row = 0, Column = 1, Fixed = 2 }
    /// Whether eigenvectors are wanted.
    Job { Values = 0, Vectors = 1 }
    /// Which singular vectors of one side are wanted, and whether they replace the matrix.
    JobSvd { None = 0, All = 1, Overwrite = 2, Some = 3 }
    Layout { RowMajor = 0, ColumnMajor = 1 }
    /// The index of the first element.
    Base { Zero = 0, One = 1 }
}

impl Transpose {
    /// The shape of a matrix after this operation, or before it.
    pub fn of(self, [rows, columns]: [i64; 2]) -> [i64; 2] {
        match self {
            Self::No => [rows, columns],
            Self::Yes | Self::Conjugate => [columns, rows],
        }
    }

    /// The operation that gives the same from the transposed matrix, but for a conjugation.
    pub fn flipped(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Yes | Self::Conjugate => Self::No,
        }
    }
}

impl Layout {
    /// The shape that a matrix has when its memory is read column by column, or the way back.
    pub fn in_columns(self, shape: [i64; 2]) -> [i64; 2] {
        match self {
            Self::ColumnMajor => shape,
            Self::RowMajor => Transpose::Yes.of(shape),
        }
    }
}

impl Uplo {
    /// The triangle that this one is when its memory is read column by column.
    pub fn in_columns(self, layout: Layout) -> Self {
        match (layout, self) {
            (Layout::ColumnMajor, same) => same,
            (Layout::RowMajor, Self::Upper) => Self::Lower,
            (Layout::RowMajor, Self::Lower) => Self::Upper,
        }
    }
}

impl Side {
    /// The side that this one is when a product's memory is read column by column.
    pub fn in_columns(self, layout: Layout) -> Self {
        match (layout, self) {
            (Layout::ColumnMajor, same) => same,
            (Layout::RowMajor, Self::Left) => Self::Right,
            (Layout::RowMajor, Self::Right) => Self::Left,
        }
    }

    /// The shape of a square matrix that stands on this side of one of `m` by `n`.
    pub fn square(self, m: i64, n: i64) -> [i64; 2] {
        match self {
            Self::Left => [m, m],
            Self::Right => [n, n],
        }
    }
}

impl JobSvd {
    /// The shape of the array for the left singular vectors of a matrix of `m` by `n`.
    pub fn vectors(self, m: i64, n: i64) -> [i64; 2] {
        match self {
            Self::All => [m, m],
            Self::Some => [m, m.min(n)],
            Self::None | Self::Overwrite => [0, 0],
        }
    }
}

/// `blas::compute_mode`: the faster and less exact arithmetic that the caller allows.
#[derive(Clone, Copy, Default)]
pub struct Mode(pub u64);

impl Mode {
    pub fn allows_tf32(self) -> bool {
        const FLOAT_TO_TF32: u64 = 0x10;
        self.0 & FLOAT_TO_TF32 != 0
    }
}
