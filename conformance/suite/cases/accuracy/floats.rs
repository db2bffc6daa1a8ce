//! Runs a table of floating-point functions, and compares each result with its reference.

use super::format::Format;
use super::sweep::{self, Argument, Call, GROUP_SIZE, INT_SLOT, Operands, Scalar};
use spirv::FPFastMathMode;
use std::f64::consts::{E, FRAC_PI_2, PI};
use ur_conformance::prelude::*;

/// The operands of one work-item.
#[derive(Clone, Copy)]
pub struct Input {
    pub format: Format,
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub w: f64,
    pub n: i32,
}

/// What one scalar of a result must be.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// Within the function's limit of this number. A zero has the same sign.
    Near(f64),
    /// The same, with a zero of either sign.
    NearOrEitherZero(f64),
    /// This number, with its sign even if it is a NaN.
    Signed(f64),
    Int(i32),
    /// An `int` with this remainder modulo 128.
    LowSevenBits(i32),
    /// OpenCL leaves it open.
    Anything,
}

pub type Reference = Box<dyn Fn(Input) -> Vec<Expected>>;

pub struct Function {
    pub call: Call,
    /// The greatest error, in units in the last place.
    pub limit: f64,
    pub reference: Reference,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    Strict,
    /// As in icpx's build for NVIDIA with its default flags: a denormal may count as zero, so may
    /// the reciprocal of a huge divisor, and zeros have no sign.
    FastMath,
}

pub fn check(rig: &Rig, format: Format, rules: Rules, functions: &[Function]) {
    let flags = match rules {
        Rules::Strict => FPFastMathMode::empty(),
        Rules::FastMath => FPFastMathMode::NSZ | FPFastMathMode::ALLOW_RECIP,
    };
    let calls = Vec::from_iter(functions.iter().map(|function| function.call));
    let operands = operands(format);
    let rows = sweep::run(rig, Scalar::Float(format.bits), flags, &calls, &operands);
    let inputs = Vec::from_iter(operands.iter().map(|slots| Input::new(format, slots)));

    let mut reports = Vec::new();
    let mut first_slot = 0;
    for function in functions {
        let slots = first_slot..first_slot + function.call.slot_count();
        first_slot = slots.end;
        let results = inputs.iter().zip(&rows);
        let mut faults =
            results.filter_map(|(&input, row)| fault(function, rules, input, &row[slots.clone()]));
        if let Some(first) = faults.next() {
            reports.push(format!("{first}, and {} more are wrong", faults.count()));
        }
    }
    assert!(reports.is_empty(), "{}", reports.join("\n"));
}

impl Input {
    fn new(format: Format, slots: &Operands) -> Self {
        Self {
            format,
            x: format.decode(slots[0]),
            y: format.decode(slots[1]),
            z: format.decode(slots[2]),
            w: format.decode(slots[3]),
            n: slots[INT_SLOT] as i32,
        }
    }

    /// The numbers that this call reads.
    fn used_by(self, call: &Call) -> Vec<f64> {
        let all = [self.x, self.y, self.z, self.w, self.n.into()];
        let mut used = Vec::new();
        for argument in call.arguments {
            match argument {
                Argument::Slot(slot) => used.push(all[*slot]),
                Argument::Vector(slots) => used.extend(slots.iter().map(|&slot| all[slot])),
                Argument::Output | Argument::IntOutput => {}
            }
        }
        used
    }
}

/// Describes the first scalar of a result that is wrong.
fn fault(function: &Function, rules: Rules, input: Input, slots: &[u64]) -> Option<String> {
    let format = input.format;
    let expectations = (function.reference)(input);
    assert_eq!(expectations.len(), slots.len());
    // Halves are computed as floats and rounded once, which is better than OpenCL asks.
    let limit = match format {
        Format::HALF => function.limit.min(1.0),
        _ => function.limit,
    };
    let (expected, &bits) = expectations
        .into_iter()
        .zip(slots)
        .find(|&(expected, &bits)| !is_right(format, rules, limit, expected, bits))?;

    let arguments = input.used_by(&function.call);
    let is_extreme = |x: &f64| {
        let least = format.least_normal();
        x.is_finite() && *x != 0.0 && !(least..=1.0 / least).contains(&x.abs())
    };
    if rules == Rules::FastMath && arguments.iter().any(is_extreme) {
        return None;
    }
    let found = match expected {
        Expected::Int(_) | Expected::LowSevenBits(_) => f64::from(bits as i32),
        _ => format.decode(bits),
    };
    let instruction = function.call.instruction;
    Some(format!(
        "{instruction:?} of {arguments:?} gives {found:?} for {expected:?}"
    ))
}

fn is_right(format: Format, rules: Rules, limit: f64, expected: Expected, bits: u64) -> bool {
    let found = format.decode(bits);
    let is_near = |exact: f64| {
        let may_be_flushed = rules == Rules::FastMath && exact.abs() < format.least_normal();
        format.error(found, exact) <= limit || (may_be_flushed && found == 0.0)
    };
    let has_sign_of = |exact: f64| found.is_sign_negative() == exact.is_sign_negative();
    match expected {
        Expected::Near(exact) if exact == 0.0 && found == 0.0 => {
            rules == Rules::FastMath || has_sign_of(exact)
        }
        Expected::Near(exact) | Expected::NearOrEitherZero(exact) => is_near(exact),
        Expected::Signed(exact) => is_near(exact) && has_sign_of(exact),
        Expected::Int(exact) => bits as i32 == exact,
        Expected::LowSevenBits(exact) => (bits as i32).wrapping_sub(exact) % 128 == 0,
        Expected::Anything => true,
    }
}

/// Where functions have special values, overflow, or change their method. Each has both signs.
fn edge_values(format: Format) -> Vec<f64> {
    let least = format.ulp(0.0);
    let first_without_fraction = 1.0 / format.ulp(1.0);
    let sizes = [
        0.0,
        least,
        format.least_normal() - least,
        format.least_normal(),
        format.least_normal().sqrt(),
        1e-3,
        0.25,
        0.5 - format.ulp(0.25),
        0.5,
        1.0 - format.ulp(0.5),
        1.0,
        1.0 + format.ulp(1.0),
        1.0001,
        1.5,
        FRAC_PI_2,
        2.0,
        2.5,
        E,
        3.0,
        PI,
        10.0,
        (0.99 * format.greatest()).ln(),
        f64::from(format.greatest_exponent + 1),
        1e6,
        first_without_fraction - 0.5,
        first_without_fraction + 1.0,
        format.greatest().sqrt(),
        format.greatest() / 2.0,
        format.greatest(),
        f64::INFINITY,
        f64::NAN,
    ];
    sizes.into_iter().flat_map(|size| [size, -size]).collect()
}

/// The last of these is the first that a float cannot hold.
const EDGE_POWERS: [i32; 10] = [0, 1, 2, 3, 4, 31, 150, 2100, i32::MAX, (1 << 24) + 1];

fn operands(format: Format) -> Vec<Operands> {
    let mut random = fastrand::Rng::with_seed(format.bits.into());
    let mut all = Vec::new();
    let mut add = |numbers: [f64; 4], n: i32| {
        let [x, y, z, w] = numbers.map(|number| format.encode(number));
        all.push([x, y, z, w, n as u64]);
    };

    // Each edge value meets each other one, and each edge power.
    let edges = edge_values(format);
    let powers = [&EDGE_POWERS[..], &EDGE_POWERS.map(|n| -n), &[i32::MIN]].concat();
    for &x in &edges {
        for (&y, &n) in edges.iter().zip(powers.iter().cycle()) {
            let [z, w] = [(); 2].map(|()| edges[random.usize(..edges.len())]);
            add([x, y, z, w], n);
        }
        add([x; 4], 1);
    }

    // Random bits cover every exponent, but most functions vary only over moderate numbers.
    for _ in 0..4096 {
        let any = [(); 4].map(|()| format.decode(random.u64(..)));
        add(any, random.i32(-300..=300));
        let moderate = [(); 4].map(|()| libm::ldexp(2.0 * random.f64() - 1.0, random.i32(-3..9)));
        add(moderate, random.i32(-20..=20));
    }

    // Halves are few enough to try them all.
    if format == Format::HALF {
        for x in 0..=u16::MAX {
            let bits = [x, random.u16(..), random.u16(..), random.u16(..)];
            add(
                bits.map(|bits| format.decode(bits.into())),
                random.i32(-9..=9),
            );
        }
    }
    all.resize(all.len().next_multiple_of(GROUP_SIZE), Operands::default());
    all
}
