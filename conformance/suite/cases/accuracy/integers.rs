//! The integer functions of `OpenCL.std`, against exact arithmetic in 128 bits.

use super::sweep::Argument::{self, Slot};
use super::sweep::{self, Call, GROUP_SIZE, Instruction, Operands, Returns, Scalar};
use spirv::{FPFastMathMode, Op, OpenclStd100Op as Std};
use ur_conformance::prelude::*;

/// An integer type, and operands as that type reads them.
#[derive(Clone, Copy, Debug)]
struct Input {
    bits: u32,
    is_signed: bool,
    a: i128,
    b: i128,
    c: i128,
}

/// Gives the result, of which only the type's bits count, if the operands define one.
type Reference = fn(Input) -> Option<i128>;

struct Function {
    call: Call,
    is_signed: bool,
    reference: Reference,
}

impl Input {
    fn new(bits: u32, is_signed: bool, slots: &Operands) -> Self {
        let unused = 64 - bits;
        let [a, b, c, ..] = slots.map(|slot| match is_signed {
            true => i128::from((slot << unused) as i64 >> unused),
            false => i128::from(slot << unused >> unused),
        });
        Self {
            bits,
            is_signed,
            a,
            b,
            c,
        }
    }

    /// The nearest number that an integer of this sign holds in so many bits.
    fn saturate_to(self, bits: u32, x: i128) -> i128 {
        match self.is_signed {
            true => x.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            false => x.clamp(0, (1 << bits) - 1),
        }
    }

    fn saturate(self, x: i128) -> Option<i128> {
        Some(self.saturate_to(self.bits, x))
    }

    /// An unsigned product may wrap into the sign bit, which is above the bits that count.
    fn upper_product(self) -> i128 {
        self.a.wrapping_mul(self.b) >> self.bits
    }

    fn product_of_24_bits(self) -> Option<i128> {
        let fits = |x| self.saturate_to(24, x) == x;
        (fits(self.a) && fits(self.b)).then(|| self.a * self.b)
    }
}

const UNARY: &[Argument] = &[Slot(0)];
const BINARY: &[Argument] = &[Slot(0), Slot(1)];
const TERNARY: &[Argument] = &[Slot(0), Slot(1), Slot(2)];

fn function(
    instruction: impl Into<Instruction>,
    is_signed: bool,
    arguments: &'static [Argument],
    reference: Reference,
) -> Function {
    Function {
        call: Call {
            instruction: instruction.into(),
            arguments,
            returns: Returns::Scalar,
        },
        is_signed,
        reference,
    }
}

/// The functions that have a signed and an unsigned form.
fn on_numbers(bits: u32) -> Vec<Function> {
    let mut functions = Vec::new();
    let mut add = |signed: Std, unsigned: Std, arguments, reference: Reference| {
        functions.push(function(signed, true, arguments, reference));
        functions.push(function(unsigned, false, arguments, reference));
    };
    add(Std::s_abs, Std::u_abs, UNARY, |x| Some(x.a.abs()));
    add(Std::s_min, Std::u_min, BINARY, |x| Some(x.a.min(x.b)));
    add(Std::s_max, Std::u_max, BINARY, |x| Some(x.a.max(x.b)));
    add(Std::s_hadd, Std::u_hadd, BINARY, |x| Some((x.a + x.b) >> 1));
    add(Std::s_rhadd, Std::u_rhadd, BINARY, |x| {
        Some((x.a + x.b + 1) >> 1)
    });
    add(Std::s_abs_diff, Std::u_abs_diff, BINARY, |x| {
        Some((x.a - x.b).abs())
    });
    add(Std::s_clamp, Std::u_clamp, TERNARY, |x| {
        (x.b <= x.c).then(|| x.a.clamp(x.b, x.c))
    });
    add(Std::s_add_sat, Std::u_add_sat, BINARY, |x| {
        x.saturate(x.a + x.b)
    });
    add(Std::s_sub_sat, Std::u_sub_sat, BINARY, |x| {
        x.saturate(x.a - x.b)
    });
    add(Std::s_mad_sat, Std::u_mad_sat, TERNARY, |x| {
        x.saturate(x.a.saturating_mul(x.b).saturating_add(x.c))
    });
    add(Std::s_mul_hi, Std::u_mul_hi, BINARY, |x| {
        Some(x.upper_product())
    });
    add(Std::s_mad_hi, Std::u_mad_hi, TERNARY, |x| {
        Some(x.upper_product() + x.c)
    });
    if bits == 32 {
        add(
            Std::s_mul24,
            Std::u_mul24,
            BINARY,
            Input::product_of_24_bits,
        );
        add(Std::s_mad24, Std::u_mad24, TERNARY, |x| {
            Some(x.product_of_24_bits()? + x.c)
        });
    }
    functions
}

fn on_bits() -> Vec<Function> {
    vec![
        function(Std::popcount, false, UNARY, |x| {
            Some(x.a.count_ones().into())
        }),
        function(Std::clz, false, UNARY, |x| {
            Some((x.a.leading_zeros() + x.bits - 128).into())
        }),
        function(Std::ctz, false, UNARY, |x| {
            Some(x.a.trailing_zeros().min(x.bits).into())
        }),
        function(Std::rotate, false, BINARY, |x| {
            let count = x.b as u32 % x.bits;
            Some(x.a << count | x.a >> (x.bits - count))
        }),
        function(Op::BitReverse, false, UNARY, |x| {
            Some(x.a.reverse_bits() >> (128 - x.bits))
        }),
    ]
}

/// Every three edge values, and random numbers of every length.
fn operands(bits: u32) -> Vec<Operands> {
    let sign = 1u64 << (bits - 1);
    let root = 1 << (bits / 2);
    let sizes = [0, 1, 2, bits.into(), root - 1, root, sign - 1, sign];
    let edges = [sizes, sizes.map(u64::wrapping_neg)].concat();
    let mut all = Vec::new();
    for &a in &edges {
        for &b in &edges {
            all.extend(edges.iter().map(|&c| [a, b, c, 0, 0]));
        }
    }
    let mut random = fastrand::Rng::with_seed(bits.into());
    for _ in 0..64 * GROUP_SIZE {
        all.push([(); 5].map(|()| (random.i64(..) >> random.u32(64 - bits..64)) as u64));
    }
    all
}

pub fn check(rig: &Rig, bits: u32) {
    let mut functions = on_numbers(bits);
    functions.extend(on_bits());
    let calls = Vec::from_iter(functions.iter().map(|function| function.call));
    let operands = operands(bits);
    let flags = FPFastMathMode::empty();
    let rows = sweep::run(rig, Scalar::Int(bits), flags, &calls, &operands);

    for (slots, row) in operands.iter().zip(rows) {
        for (function, found) in functions.iter().zip(row) {
            let input = Input::new(bits, function.is_signed, slots);
            if let Some(exact) = (function.reference)(input) {
                let expected = exact as u64 & u64::MAX >> (64 - bits);
                let instruction = function.call.instruction;
                assert_eq!(found, expected, "{instruction:?} of {input:?}");
            }
        }
    }
}
