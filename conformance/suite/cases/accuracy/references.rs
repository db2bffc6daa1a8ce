//! The floating-point functions that the `libm` crate lacks, with OpenCL's special values.

use super::floats::Expected;
use super::format::Format;
use std::f64::consts::PI;

/// The reductions are exact, so a zero of the sine is a zero of the argument.
pub fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let half_turn = turn % 1.0;
    let size = libm::sin(PI * half_turn.min(1.0 - half_turn));
    x.signum() * if turn > 1.0 { -size } else { size }
}

pub fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let half_turn = turn.min(2.0 - turn);
    if half_turn < 0.25 {
        libm::cos(PI * half_turn)
    } else {
        libm::sin(PI * (0.5 - half_turn))
    }
}

/// The crate's own is less accurate than its `pow`.
pub fn exp10(x: f64) -> f64 {
    libm::pow(10.0, x)
}

/// The crate's own takes a large negative number for its magnitude.
pub fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

pub fn rsqrt(x: f64) -> f64 {
    1.0 / x.sqrt()
}

/// It has no value exactly where its definition, `exp(y * log(x))`, has none.
pub fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() {
        f64::NAN
    } else {
        libm::pow(x.abs(), y)
    }
}

/// The rounding of `1 / n` hardly matters once whole multiples of `n` are taken from the exponent.
pub fn rootn(x: f64, n: i32) -> f64 {
    let is_even = n % 2 == 0;
    if n == 0 || (x < 0.0 && is_even) {
        return f64::NAN;
    }
    let (_, exponent) = libm::frexp(x);
    let multiples = exponent / n;
    let reduced = libm::ldexp(x.abs(), -multiples * n);
    let root = libm::ldexp(libm::pow(reduced, 1.0 / f64::from(n)), multiples);
    if is_even { root } else { root.copysign(x) }
}

/// OpenCL sets no limit, because of the zeros below 3. Beyond them any usual method does well.
pub fn lgamma(x: f64) -> Expected {
    let exact = libm::lgamma(x);
    if x > 3.0 || !exact.is_finite() {
        Expected::Near(exact)
    } else {
        Expected::Anything
    }
}

pub fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() {
        x.abs().ln()
    } else {
        libm::ilogb(x).into()
    }
}

pub fn sign(x: f64) -> f64 {
    if x.is_nan() {
        0.0
    } else if x == 0.0 {
        x
    } else {
        x.signum()
    }
}

pub fn nextafter(format: Format, from: f64, to: f64) -> f64 {
    if from.is_nan() || to.is_nan() {
        f64::NAN
    } else if from == to {
        to
    } else if from == 0.0 {
        format.ulp(0.0).copysign(to)
    } else if (from < to) == (from > 0.0) {
        format.decode(format.encode(from) + 1)
    } else {
        format.decode(format.encode(from) - 1)
    }
}

pub fn fract(format: Format, x: f64) -> f64 {
    if x.is_infinite() {
        0f64.copysign(x)
    } else if x == 0.0 || x.is_nan() {
        x
    } else {
        (x - x.floor()).min(1.0 - format.ulp(0.5))
    }
}

pub fn minmag(x: f64, y: f64) -> f64 {
    -by_magnitude(-x, -y, |one, other| one < other)
}

pub fn maxmag(x: f64, y: f64) -> f64 {
    by_magnitude(x, y, |one, other| one > other)
}

/// The one whose magnitude wins, or else the greater.
fn by_magnitude(x: f64, y: f64, wins: fn(f64, f64) -> bool) -> f64 {
    if wins(x.abs(), y.abs()) {
        x
    } else if wins(y.abs(), x.abs()) {
        y
    } else {
        x.max(y)
    }
}

/// OpenCL does not say whether an infinity or a NaN wins.
pub fn length(vector: &[f64]) -> Expected {
    let length = vector.iter().copied().fold(0.0, libm::hypot);
    if length.is_infinite() && vector.iter().any(|x| x.is_nan()) {
        Expected::Anything
    } else {
        Expected::Near(length)
    }
}

pub fn normalize(vector: &[f64]) -> Vec<Expected> {
    let largest = vector.iter().map(|x| x.abs()).fold(0.0, f64::max);
    // Scaling by a power of two is exact, and keeps the squares in range.
    let scaled = Vec::from_iter(vector.iter().map(|&x| match largest {
        0.0 => x,
        f64::INFINITY if x.is_infinite() => x.signum(),
        f64::INFINITY => 0.0 * x,
        _ => libm::ldexp(x, -libm::ilogb(largest)),
    }));
    let length = scaled.iter().map(|x| x * x).sum::<f64>().sqrt();
    let divisor = if length == 0.0 { 1.0 } else { length };
    scaled.iter().map(|x| Expected::Near(x / divisor)).collect()
}
