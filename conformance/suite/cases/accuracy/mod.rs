//! The accuracy of translated maths and integer functions, on edge values and seeded random ones.
//!
//! Each case makes one kernel that calls every function of a table, since a driver compiles that
//! far sooner than a kernel for each. A driver's own SPIR-V compiler is not ours to judge, so the
//! cases run only where the adapter translates.

mod float_functions;
mod floats;
mod format;
mod integers;
mod references;
mod sweep;

use super::spirv::need_translation;
use super::*;
use floats::Rules;
use format::Format;

cases!(
    halves,
    floats,
    doubles,
    floats_under_fast_math_flags,
    integers
);

fn halves(rig: &Rig) {
    need_translation(rig);
    floats::check(rig, Format::HALF, Rules::Strict, &float_functions::all());
}

fn floats(rig: &Rig) {
    need_translation(rig);
    let mut functions = float_functions::all();
    functions.extend(float_functions::coarse());
    floats::check(rig, Format::FLOAT, Rules::Strict, &functions);
}

fn doubles(rig: &Rig) {
    need_translation(rig);
    rig.need(UR_DEVICE_INFO_DOUBLE_FP_CONFIG);
    floats::check(rig, Format::DOUBLE, Rules::Strict, &float_functions::all());
}

/// icpx sets these flags by default, and then writes `std::sin` as `native_sin`.
fn floats_under_fast_math_flags(rig: &Rig) {
    need_translation(rig);
    let mut functions = float_functions::all();
    functions.extend(float_functions::coarse());
    functions.extend(float_functions::standing_for_std());
    floats::check(rig, Format::FLOAT, Rules::FastMath, &functions);
}

fn integers(rig: &Rig) {
    need_translation(rig);
    for bits in [8, 16, 32, 64] {
        integers::check(rig, bits);
    }
}
