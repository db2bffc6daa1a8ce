//! The floating-point functions of `OpenCL.std`, each with OpenCL's limit of error and a reference.
//!
//! The references compute in doubles, with the `libm` crate. That is as good as exact for halves
//! and floats. For doubles the reference's own error, mostly below one unit, counts as well.

use super::floats::Expected::{self, *};
use super::floats::{Function, Input};
use super::references::*;
use super::sweep::Argument::{self, IntOutput, Output, Slot, Vector};
use super::sweep::{Call, INT_SLOT, Instruction, Returns};
use spirv::{Op, OpenclStd100Op as Std};
use std::f64::consts::PI;

const EXACT: f64 = 0.0;
const ROUNDED: f64 = 0.5;
/// The limit of the `half_` functions.
const COARSE: f64 = 8192.0;

const X: Argument = Slot(0);
const Y: Argument = Slot(1);
const Z: Argument = Slot(2);
const N: Argument = Slot(INT_SLOT);
const XY: Argument = Vector(&[0, 1]);
const YZ: Argument = Vector(&[1, 2]);
const ZW: Argument = Vector(&[2, 3]);
const XYZ: Argument = Vector(&[0, 1, 2]);
const XYZW: Argument = Vector(&[0, 1, 2, 3]);

/// The functions that exist at every width.
pub fn all() -> Vec<Function> {
    let families = [
        arithmetic(),
        trigonometry(),
        exponentials(),
        parts_of_numbers(),
        comparisons(),
        geometry(),
    ];
    families.into_iter().flatten().collect()
}

fn arithmetic() -> Vec<Function> {
    vec![
        binary(Op::FAdd, ROUNDED, |x, y| x + y),
        binary(Op::FSub, ROUNDED, |x, y| x - y),
        binary(Op::FMul, ROUNDED, |x, y| x * y),
        binary(Op::FDiv, 2.5, |x, y| x / y),
        binary(Std::fdim, ROUNDED, libm::fdim),
        binary(Std::fmod, EXACT, libm::fmod),
        binary(Std::remainder, EXACT, libm::remainder),
        function(Std::remquo, &[X, Y, IntOutput], EXACT, |input| {
            let (rest, quotient) = libm::remquo(input.x, input.y);
            vec![Near(rest), only_if(!rest.is_nan(), LowSevenBits(quotient))]
        }),
        function(
            Std::fma,
            &[X, Y, Z],
            ROUNDED,
            |Input { x, y, z, .. }| vec![Near(libm::fma(x, y, z))],
        ),
        // Pairs of halves have instructions of their own.
        function(
            Op::FSub,
            &[XY, ZW],
            ROUNDED,
            |Input { x, y, z, w, .. }| vec![Near(x - z), Near(y - w)],
        )
        .returning(Returns::Vector(2)),
        function(Std::fma, &[XY, YZ, ZW], ROUNDED, |input| {
            let Input { x, y, z, w, .. } = input;
            vec![Near(libm::fma(x, y, z)), Near(libm::fma(y, z, w))]
        })
        .returning(Returns::Vector(2)),
    ]
}

fn trigonometry() -> Vec<Function> {
    vec![
        unary(Std::sin, 4.0, libm::sin),
        unary(Std::cos, 4.0, libm::cos),
        unary(Std::tan, 5.0, libm::tan),
        function(Std::sincos, &[X, Output], 4.0, |Input { x, .. }| {
            vec![Near(libm::sin(x)), Near(libm::cos(x))]
        }),
        unary(Std::sinpi, 4.0, sinpi),
        unary(Std::cospi, 4.0, cospi),
        unary(Std::tanpi, 6.0, |x| sinpi(x) / cospi(x)),
        unary(Std::asin, 4.0, libm::asin),
        unary(Std::acos, 4.0, libm::acos),
        unary(Std::atan, 5.0, libm::atan),
        binary(Std::atan2, 6.0, libm::atan2),
        unary(Std::asinpi, 5.0, |x| libm::asin(x) / PI),
        unary(Std::acospi, 5.0, |x| libm::acos(x) / PI),
        unary(Std::atanpi, 5.0, |x| libm::atan(x) / PI),
        binary(Std::atan2pi, 6.0, |y, x| libm::atan2(y, x) / PI),
        unary(Std::degrees, 2.0, f64::to_degrees),
        unary(Std::radians, 2.0, f64::to_radians),
    ]
}

fn exponentials() -> Vec<Function> {
    vec![
        unary(Std::exp, 3.0, libm::exp),
        unary(Std::exp2, 3.0, libm::exp2),
        unary(Std::exp10, 3.0, exp10),
        unary(Std::expm1, 3.0, libm::expm1),
        unary(Std::log, 3.0, libm::log),
        unary(Std::log2, 3.0, libm::log2),
        unary(Std::log10, 3.0, libm::log10),
        unary(Std::log1p, 2.0, libm::log1p),
        unary(Std::sinh, 4.0, libm::sinh),
        unary(Std::cosh, 4.0, libm::cosh),
        unary(Std::tanh, 5.0, libm::tanh),
        unary(Std::asinh, 4.0, libm::asinh),
        unary(Std::acosh, 4.0, acosh),
        unary(Std::atanh, 5.0, libm::atanh),
        unary(Std::sqrt, 3.0, libm::sqrt),
        unary(Std::rsqrt, 2.0, rsqrt),
        unary(Std::cbrt, 2.0, libm::cbrt),
        binary(Std::hypot, 4.0, libm::hypot),
        binary(Std::pow, 16.0, libm::pow),
        binary(Std::powr, 16.0, powr),
        with_int(Std::pown, 16.0, |x, n| libm::pow(x, n.into())),
        with_int(Std::rootn, 16.0, rootn),
        unary(Std::erf, 16.0, libm::erf),
        unary(Std::erfc, 16.0, libm::erfc),
        function(Std::tgamma, &[X], 16.0, |Input { format, x, .. }| {
            // PoCL loses the last bits and the sign of a result that is about to underflow.
            let exact = libm::tgamma(x);
            let is_tiny = exact.abs() < 1024.0 * format.least_normal();
            vec![only_if(!is_tiny, Near(exact))]
        }),
        function(Std::lgamma, &[X], 16.0, |input| vec![lgamma(input.x)]),
        function(
            Std::lgamma_r,
            &[X, IntOutput],
            16.0,
            |Input { x, .. }| {
                // At a pole OpenCL asks for the sign 0, but Intel's driver and PoCL give C's.
                let has_sign = x.is_finite() && (x > 0.0 || x != x.floor());
                vec![lgamma(x), only_if(has_sign, Int(libm::lgamma_r(x).1))]
            },
        ),
    ]
}

fn parts_of_numbers() -> Vec<Function> {
    vec![
        unary(Std::ceil, EXACT, f64::ceil),
        unary(Std::floor, EXACT, f64::floor),
        unary(Std::trunc, EXACT, f64::trunc),
        unary(Std::round, EXACT, f64::round),
        unary(Std::rint, EXACT, f64::round_ties_even),
        unary(Std::logb, EXACT, logb),
        unary(Std::sign, EXACT, sign),
        with_int(Std::ldexp, ROUNDED, libm::ldexp),
        function(Std::fabs, &[X], EXACT, |input| vec![Signed(input.x.abs())]),
        function(Std::copysign, &[X, Y], EXACT, |Input { x, y, .. }| {
            vec![Signed(x.copysign(y))]
        }),
        function(Std::nextafter, &[X, Y], EXACT, |input| {
            vec![Near(nextafter(input.format, input.x, input.y))]
        }),
        function(Std::fract, &[X, Output], ROUNDED, |input| {
            vec![Near(fract(input.format, input.x)), Near(input.x.floor())]
        }),
        function(Std::modf, &[X, Output], EXACT, |input| {
            let (fraction, whole) = libm::modf(input.x);
            vec![Near(fraction), Near(whole)]
        }),
        function(Std::frexp, &[X, IntOutput], EXACT, |input| {
            let (fraction, exponent) = libm::frexp(input.x);
            vec![Near(fraction), Int(exponent)]
        }),
        function(Std::ilogb, &[X], EXACT, |Input { x, .. }| {
            vec![Int(if x.is_nan() { i32::MAX } else { libm::ilogb(x) })]
        })
        .returning(Returns::Int),
    ]
}

fn comparisons() -> Vec<Function> {
    let choice = |name, choose: fn(f64, f64) -> f64| {
        function(name, &[X, Y], EXACT, move |Input { x, y, .. }| {
            vec![NearOrEitherZero(choose(x, y))]
        })
    };
    let finite_choice = |name, choose: fn(f64, f64) -> f64| {
        function(name, &[X, Y], EXACT, move |Input { x, y, .. }| {
            let is_defined = x.is_finite() && y.is_finite();
            vec![only_if(is_defined, NearOrEitherZero(choose(x, y)))]
        })
    };
    vec![
        choice(Std::fmin, f64::min),
        choice(Std::fmax, f64::max),
        choice(Std::minmag, minmag),
        choice(Std::maxmag, maxmag),
        finite_choice(Std::fmin_common, f64::min),
        finite_choice(Std::fmax_common, f64::max),
        binary(Std::step, EXACT, |edge, x| if x < edge { 0.0 } else { 1.0 }),
        function(
            Std::fclamp,
            &[X, Y, Z],
            EXACT,
            |Input { x, y, z, .. }| vec![only_if(y <= z, NearOrEitherZero(x.max(y).min(z)))],
        ),
        // OpenCL bounds only the absolute error of these three, and this much follows from any way
        // to compute them where nothing cancels.
        function(Std::mad, &[X, Y, Z], 2.0, |Input { x, y, z, .. }| {
            vec![only_if(are_moderate(&[x, y, z]), Near(x * y + z))]
        }),
        function(Std::mix, &[X, Y, Z], 4.0, |Input { x, y, z, .. }| {
            let is_defined = are_moderate(&[x, y, z]) && x < y && z <= 1.0;
            vec![only_if(is_defined, Near(x + (y - x) * z))]
        }),
        function(Std::smoothstep, &[X, Y, Z], 16.0, |input| {
            let Input { x, y, z, .. } = input;
            let t = ((z - x) / (y - x)).clamp(0.0, 1.0);
            let is_defined = are_moderate(&[x, y, z]) && x < y;
            vec![only_if(is_defined, Near(t * t * (3.0 - 2.0 * t)))]
        }),
    ]
}

fn geometry() -> Vec<Function> {
    vec![
        function(Std::length, &[XY], 3.75, |Input { x, y, .. }| {
            vec![length(&[x, y])]
        }),
        function(
            Std::length,
            &[XYZW],
            4.75,
            |Input { x, y, z, w, .. }| vec![length(&[x, y, z, w])],
        ),
        function(Std::distance, &[XY, ZW], 6.5, |input| {
            let Input { x, y, z, w, .. } = input;
            vec![length(&[x - z, y - w])]
        }),
        function(Std::normalize, &[XYZ], 5.0, |Input { x, y, z, .. }| {
            normalize(&[x, y, z])
        })
        .returning(Returns::Vector(3)),
        function(
            Std::normalize,
            &[XYZW],
            6.0,
            |Input { x, y, z, w, .. }| normalize(&[x, y, z, w]),
        )
        .returning(Returns::Vector(4)),
    ]
}

/// The `half_`, `fast_` and `native_` functions of floats, over moderate numbers. OpenCL sets no
/// limit for the last, so this only shows that each is the function that its name says.
pub fn coarse() -> Vec<Function> {
    let mut functions = Vec::new();
    let mut add = |names: [Std; 2], arguments, exact: fn(f64, f64) -> f64| {
        functions.extend(names.map(|name| {
            function(name, arguments, COARSE, move |Input { x, y, .. }| {
                let result = exact(x, y);
                let is_defined = are_moderate(&[x, y, result.abs()]) && y < 16.0;
                vec![only_if(is_defined, Near(result))]
            })
        }));
    };
    add([Std::half_sin, Std::native_sin], &[X], |x, _| x.sin());
    add([Std::half_cos, Std::native_cos], &[X], |x, _| x.cos());
    add([Std::half_tan, Std::native_tan], &[X], |x, _| x.tan());
    add([Std::half_exp, Std::native_exp], &[X], |x, _| x.exp());
    add([Std::half_exp2, Std::native_exp2], &[X], |x, _| x.exp2());
    add([Std::half_exp10, Std::native_exp10], &[X], |x, _| exp10(x));
    add([Std::half_log, Std::native_log], &[X], |x, _| x.ln());
    add([Std::half_log2, Std::native_log2], &[X], |x, _| x.log2());
    add([Std::half_log10, Std::native_log10], &[X], |x, _| x.log10());
    add([Std::half_sqrt, Std::native_sqrt], &[X], |x, _| x.sqrt());
    add([Std::half_rsqrt, Std::native_rsqrt], &[X], |x, _| rsqrt(x));
    add([Std::half_recip, Std::native_recip], &[X], |x, _| 1.0 / x);
    add([Std::half_powr, Std::native_powr], &[X, Y], powr);
    add([Std::half_divide, Std::native_divide], &[X, Y], |x, y| {
        x / y
    });

    functions.extend([
        function(Std::fast_length, &[XY], COARSE, |Input { x, y, .. }| {
            vec![only_if(are_moderate(&[x, y]), length(&[x, y]))]
        }),
        function(Std::fast_distance, &[XY, ZW], COARSE, |input| {
            let Input { x, y, z, w, .. } = input;
            let is_defined = are_moderate(&[x, y, z, w]);
            vec![only_if(is_defined, length(&[x - z, y - w]))]
        }),
        function(
            Std::fast_normalize,
            &[XY],
            COARSE,
            |Input { x, y, .. }| {
                let is_defined = are_moderate(&[x, y]) || (x == 0.0 && y == 0.0);
                let components = normalize(&[x, y]).into_iter();
                components.map(|each| only_if(is_defined, each)).collect()
            },
        )
        .returning(Returns::Vector(2)),
    ]);
    functions
}

/// With fast-math flags these may have come from `std::` functions, and have their limits.
pub fn standing_for_std() -> Vec<Function> {
    vec![
        unary(Std::native_sin, 4.0, libm::sin),
        unary(Std::native_cos, 4.0, libm::cos),
        unary(Std::native_tan, 5.0, libm::tan),
        unary(Std::native_exp, 3.0, libm::exp),
        unary(Std::native_exp2, 3.0, libm::exp2),
        unary(Std::native_log, 3.0, libm::log),
        unary(Std::native_log2, 3.0, libm::log2),
        unary(Std::native_log10, 3.0, libm::log10),
        unary(Std::native_sqrt, 3.0, libm::sqrt),
    ]
}

fn function(
    instruction: impl Into<Instruction>,
    arguments: &'static [Argument],
    limit: f64,
    reference: impl Fn(Input) -> Vec<Expected> + 'static,
) -> Function {
    Function {
        call: Call {
            instruction: instruction.into(),
            arguments,
            returns: Returns::Scalar,
        },
        limit,
        reference: Box::new(reference),
    }
}

impl Function {
    fn returning(mut self, returns: Returns) -> Self {
        self.call.returns = returns;
        self
    }
}

fn unary(name: Std, limit: f64, exact: fn(f64) -> f64) -> Function {
    function(name, &[X], limit, move |input| vec![Near(exact(input.x))])
}

fn binary(name: impl Into<Instruction>, limit: f64, exact: fn(f64, f64) -> f64) -> Function {
    function(name, &[X, Y], limit, move |Input { x, y, .. }| {
        vec![Near(exact(x, y))]
    })
}

fn with_int(name: Std, limit: f64, exact: fn(f64, i32) -> f64) -> Function {
    function(name, &[X, N], limit, move |Input { x, n, .. }| {
        vec![Near(exact(x, n))]
    })
}

fn only_if(is_defined: bool, expected: Expected) -> Expected {
    if is_defined { expected } else { Anything }
}

/// Whether all are positive, and neither small nor large.
fn are_moderate(numbers: &[f64]) -> bool {
    numbers.iter().all(|x| (0.1..30.0).contains(x))
}
