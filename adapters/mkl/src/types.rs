//! The types of elements, and single numbers of those types.

use half::{bf16, f16};

/// `kernels/helpers.c` numbers these alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    I8,
    U8,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    C32,
    C64,
}

impl Type {
    pub fn bytes(self) -> i64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// Whether it is one of the two floating-point types of 16 bits.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// The type of its real part.
    pub fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            real => real,
        }
    }
}

/// One value on the host, in the bytes that C has for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub ty: Type,
    /// Only the type's own low bytes count. A `u128` is aligned enough for every type.
    pub bits: u128,
}

impl Number {
    /// The nearest value of this type. A real type drops the imaginary part.
    pub fn new(ty: Type, [real, imaginary]: [f64; 2]) -> Self {
        let single = |part: f64| u128::from((part as f32).to_bits());
        let double = |part: f64| u128::from(part.to_bits());
        let bits = match ty {
            Type::I8 | Type::U8 | Type::I32 | Type::I64 => real as i64 as u128,
            Type::F16 => f16::from_f64(real).to_bits().into(),
            Type::Bf16 => bf16::from_f64(real).to_bits().into(),
            Type::F32 => single(real),
            Type::F64 => double(real),
            Type::C32 => single(real) | single(imaginary) << 32,
            Type::C64 => double(real) | double(imaginary) << 64,
        };
        Self { ty, bits }
    }

    /// The value of a number whose type is an integer's.
    pub fn integer(self) -> i64 {
        match self.ty {
            Type::I8 => (self.bits as i8).into(),
            Type::U8 => (self.bits as u8).into(),
            Type::I32 => (self.bits as i32).into(),
            _ => self.bits as i64,
        }
    }

    /// The real and the imaginary part.
    pub fn parts(self) -> [f64; 2] {
        let single = |shift: u32| f64::from(f32::from_bits((self.bits >> shift) as u32));
        let double = |shift: u32| f64::from_bits((self.bits >> shift) as u64);
        match self.ty {
            Type::I8 | Type::U8 | Type::I32 | Type::I64 => [self.integer() as f64, 0.0],
            Type::F16 => [f16::from_bits(self.bits as u16).to_f64(), 0.0],
            Type::Bf16 => [bf16::from_bits(self.bits as u16).to_f64(), 0.0],
            Type::F32 => [single(0), 0.0],
            Type::F64 => [double(0), 0.0],
            Type::C32 => [single(0), single(32)],
            Type::C64 => [double(0), double(64)],
        }
    }
}
