//! The types of values.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Private,
    Local,
    Constant,
    Global,
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    /// It has 1 to 64 bits and no sign. After the `widths` pass it has 8, 16, 32 or 64.
    Int(u32),
    /// It has 16, 32 or 64 bits.
    Float(u32),
    Pointer(Space),
    /// The event of a copy by a whole group, which a kernel can pass on but not look into.
    Event,
}

pub const U8: Type = Type::Int(8);
pub const U32: Type = Type::Int(32);
pub const U64: Type = Type::Int(64);
pub const F16: Type = Type::Float(16);
pub const F32: Type = Type::Float(32);
pub const F64: Type = Type::Float(64);

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => bits,
            Self::Pointer(_) | Self::Event => 64,
        }
    }

    /// How many bytes a load or a store of it touches.
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    /// The bits of a value that has all of them set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The number that these bits of it mean if it is signed.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    /// The bits of a float's exponent, which are also those of infinity.
    pub fn exponent_mask(self) -> u64 {
        match self.bits() {
            16 => 0x7c00,
            32 => 0x7f80_0000,
            _ => 0x7ff << 52,
        }
    }

    /// The integer type of the same width.
    pub fn as_int(self) -> Self {
        Self::Int(self.bits())
    }

    pub fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn space(self) -> Option<Space> {
        match self {
            Self::Pointer(space) => Some(space),
            _ => None,
        }
    }
}

/// The alignment of an address that lies `offset` bytes from one that has `alignment`.
pub fn alignment_at(alignment: u64, offset: u64) -> u64 {
    1 << (alignment | offset).trailing_zeros()
}

/// The offsets and the integer types of pieces that cover some bytes. They have `unit` bytes, which
/// is a power of two, as long as that many are left.
pub fn pieces(bytes: std::ops::Range<u64>, unit: u64) -> Vec<(u64, Type)> {
    let mut pieces = Vec::new();
    let mut offset = bytes.start;
    while offset < bytes.end {
        let length = unit.min(1 << (bytes.end - offset).ilog2());
        pieces.push((offset, Type::Int(8 * length as u32)));
        offset += length;
    }
    pieces
}
