//! A scalar in the source text. Integers are held unsigned, and halves as their bits.

use crate::types::{HALF, Scalar, Space};
use std::fmt;

#[derive(Clone)]
pub struct Leaf {
    pub text: String,
    pub ty: Scalar,
}

/// How an operation reads its operands.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// As they are held.
    Bits,
    /// With their own width. In both of these a half is a `float`.
    Unsigned,
    Signed,
    /// Unsigned, and too wide for C to promote it to a signed `int`.
    Wrapping,
}

impl Space {
    pub fn qualifier(self) -> &'static str {
        match self {
            Self::Private => "PRIVATE",
            Self::Local => "LOCAL",
            Self::Global => "GLOBAL",
            Self::Constant => "CONSTANT",
            Self::Generic => "GENERIC",
        }
    }
}

impl Scalar {
    pub fn seen(self, view: View) -> String {
        match (self, view) {
            (Self::Bool, _) => "bool".into(),
            (HALF, View::Bits) => "u16".into(),
            (Self::Float(bits), _) => format!("f{}", bits.max(32)),
            (Self::Pointer(space), View::Bits) => {
                format!("{}_ptr", space.qualifier().to_lowercase())
            }
            (_, View::Signed) => format!("i{}", self.bits()),
            (_, View::Wrapping) => format!("u{}", self.bits().max(32)),
            _ => format!("u{}", self.bits()),
        }
    }

    /// From the result of an operation in `view` to the way in which this type is held.
    pub fn hold(self, view: View, result: String) -> String {
        if self == HALF && view != View::Bits {
            format!("ur_half_rte__f32({result})")
        } else {
            result
        }
    }

    pub fn literal(self, bits: u64) -> Leaf {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let text = match self {
            Self::Float(32) if single.is_finite() => format!("({single:e}f)"),
            Self::Float(64) if double.is_finite() => format!("({double:e})"),
            Self::Float(32 | 64) => self.with_bits(&format!("{bits:#x}u")),
            _ => format!("(({self}){bits}u)"),
        };
        Leaf { text, ty: self }
    }

    /// The value with the bits of an unsigned integer.
    pub fn with_bits(self, integer: &str) -> String {
        match self {
            Self::Float(bits @ (32 | 64)) => format!("ur_bits__u{bits}__f{bits}({integer})"),
            _ => format!("(({self})({integer}))"),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.seen(View::Bits))
    }
}

impl Leaf {
    pub fn seen(&self, view: View) -> String {
        match (self.ty, view) {
            (HALF, View::Unsigned | View::Signed | View::Wrapping) => {
                format!("ur_from_half({self})")
            }
            (Scalar::Pointer(_), View::Unsigned | View::Wrapping)
            | (Scalar::Int(_) | Scalar::Pointer(_), View::Signed)
            | (Scalar::Int(8 | 16), View::Wrapping) => format!("(({}){self})", self.ty.seen(view)),
            _ => self.text.clone(),
        }
    }

    /// Its bits as an unsigned integer.
    pub fn bits(&self) -> String {
        match self.ty {
            Scalar::Float(bits @ (32 | 64)) => format!("ur_bits__f{bits}__u{bits}({self})"),
            _ => format!("((u{}){self})", self.ty.bits()),
        }
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Puts the operands in place of `#0` to `#9`, and the first one's type in place of `#T`.
pub fn fill(pattern: &str, operands: &[Leaf], view: View) -> Option<String> {
    let mut parts = pattern.split('#');
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (key, rest) = part.split_at_checked(1)?;
        filled += &match key {
            "T" => operands.first()?.ty.seen(view),
            index => operands.get(index.parse::<usize>().ok()?)?.seen(view),
        };
        filled += rest;
    }
    Some(filled)
}
