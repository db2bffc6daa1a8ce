//! The mode `values`: random C++ kernels, whose results are compared with the host's.
//!
//! A kernel is a few types and functions with no undefined behaviour. Each seed turns on its own
//! few of the [`Features`], so that a kernel uses those heavily and a fault in one hides no other.
//! [`compile`] gives the same source to icpx for the device and for the host.

pub mod compile;
mod expressions;
mod flow;
mod function;
mod places;
mod statements;
mod types;
mod vectors;

use crate::random::Random;
use function::{Function, Signature};
use types::{Type, Types};

#[derive(Clone, Copy)]
struct Features {
    /// `_BitInt` of fewer than 64 bits.
    odd_integers: bool,
    /// `_BitInt` of 65 to 128 bits, which icpx allows only within an expression.
    wide_integers: bool,
    /// Rotations, checks for overflow, and the like.
    idioms: bool,
    /// Loops that the optimiser replaces with a formula.
    closed_forms: bool,
    vectors: bool,
    arrays: bool,
    bit_fields: bool,
    unions: bool,
    byte_copies: bool,
    pointers: bool,
    control_flow: bool,
    gotos: bool,
}

impl Features {
    fn choose(random: &Random) -> Self {
        Self {
            odd_integers: random.one_in(4),
            wide_integers: random.one_in(6),
            idioms: random.one_in(2),
            closed_forms: random.one_in(4),
            vectors: random.one_in(3),
            arrays: random.one_in(2),
            bit_fields: random.one_in(2),
            unions: random.one_in(2),
            byte_copies: random.one_in(2),
            pointers: random.one_in(3),
            control_flow: !random.one_in(3),
            gotos: random.one_in(2),
        }
    }
}

/// The name of the seed's kernel in C++, and of its file.
fn name(seed: u64) -> String {
    format!("values_{seed}")
}

/// The seed's kernel. Any number of these can be compiled as one.
fn source(seed: u64) -> String {
    let random = &Random::new(seed);
    let mut types = Types {
        random,
        features: Features::choose(random),
        records: Vec::new(),
    };
    if random.one_in(2) {
        types.add_record();
    }
    let memory = Type::Record(types.add_record());

    let mut text = format!("#include \"prelude.hpp\"\n\nnamespace seed_{seed} {{\n\n");
    for record in &types.records {
        text += &(record.definition() + "\n");
    }
    text += &format!("typedef {};\n\n", memory.declare("Memory"));

    let mut callees = Vec::new();
    for index in 0..random.below(3) {
        let signature = signature(index, &types, &memory);
        text += &(Function::new(&types, &callees).helper(&signature) + "\n");
        callees.push(signature);
    }
    text += &Function::new(&types, &callees).entry(&memory);
    let name = name(seed);
    text + &format!("\n}}\n\nKERNEL({name}, seed_{seed}::Memory, seed_{seed}::run)\n")
}

fn signature(index: usize, types: &Types, memory: &Type) -> Signature {
    let mut parameters = vec![Type::Integer(types.integer())];
    parameters.extend((0..types.random.between(1, 2)).map(|_| types.value()));
    if types.features.pointers {
        parameters.push(Type::Pointer(memory.clone().into()));
    }
    Signature {
        name: format!("helper{index}"),
        parameters,
        result: types.value(),
    }
}
