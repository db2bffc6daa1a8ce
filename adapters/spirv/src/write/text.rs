//! How types, constants and strings are spelled.

use crate::ir::*;

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Local => "local",
        Space::Constant => "constant",
        Space::Global => "global",
        Space::Generic => "generic",
    }
}

/// The macro that qualifies a pointer into a space.
pub fn qualifier(space: Space) -> String {
    space_name(space).to_uppercase()
}

/// The type in which a value is held.
pub fn held(ty: Type) -> String {
    match ty {
        Type::Bool => "bool".into(),
        F16 | Type::Int(_) | Type::Event => format!("u{}", ty.bits()),
        Type::Float(bits) => format!("f{bits}"),
        Type::Pointer(space) => format!("{}_ptr", space_name(space)),
    }
}

/// The type by which a helper function is chosen.
pub fn suffix(ty: Type, is_signed: bool) -> String {
    match ty {
        Type::Int(bits) if is_signed => format!("i{bits}"),
        F16 => "f16".into(),
        _ => held(ty),
    }
}

pub fn constant(ty: Type, bits: u64) -> String {
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits);
    match ty {
        Type::Bool => (bits != 0).to_string(),
        U32 => format!("{bits}u"),
        U64 => format!("{bits}ul"),
        F32 if single.is_finite() => format!("({single:e}f)"),
        F64 if double.is_finite() => format!("({double:e})"),
        F32 | F64 => format!("ur_bits__u{0}__f{0}({bits:#x}u)", ty.bits()),
        _ => format!("(({}){bits}ul)", held(ty)),
    }
}

pub fn rounding(mode: Rounding) -> &'static str {
    match mode {
        Rounding::NearestEven => "rte",
        Rounding::TowardZero => "rtz",
        Rounding::Up => "rtp",
        Rounding::Down => "rtn",
    }
}

/// The library's function that combines two values, and its type.
pub fn combiner(combiner: Combiner, ty: Type) -> (&'static str, String) {
    let name = match combiner {
        Combiner::Add if ty == F16 => "add",
        Combiner::Add => "plus",
        Combiner::Multiply => "times",
        Combiner::Min if ty.is_float() => "fmin",
        Combiner::Max if ty.is_float() => "fmax",
        Combiner::Min | Combiner::SignedMin => "min",
        Combiner::Max | Combiner::SignedMax => "max",
        Combiner::And => "both",
        Combiner::Or => "either",
        Combiner::Xor => "differs",
    };
    let is_signed = matches!(combiner, Combiner::SignedMin | Combiner::SignedMax);
    (name, suffix(ty, is_signed))
}

/// Any byte that could mean something to a compiler, or be taken for the name of a helper function,
/// is written as a number.
pub fn string(bytes: &[u8]) -> String {
    let mut literal = String::from('"');
    for (index, &byte) in bytes.iter().enumerate() {
        let is_plain = byte.is_ascii_alphanumeric() || b" %.,:/-_".contains(&byte);
        if is_plain && !bytes[..=index].ends_with(b"ur_") {
            literal.push(byte.into());
        } else {
            literal += &format!("\\{byte:03o}");
        }
    }
    literal + "\""
}
