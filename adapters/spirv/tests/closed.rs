//! The reader is closed: it refuses by name whatever it neither implements nor knows to be a hint.
//!
//! Each test adds one instruction to a module that translates. `refusals.spvasm` in the conformance
//! suite shows that such a refusal leaves a module's other kernels alone.

use spirv::{Capability, Decoration, ExecutionMode, Op};
use ur_spirv::{Dialect, Module, translate};

const FLOATS: &[u8] = include_bytes!("../../../conformance/programs/spvasm/generated/floats.spv");
const HEADER_WORDS: usize = 5;

/// No version of SPIR-V has an opcode or an enumerant with this number.
const UNASSIGNED: u32 = 60_000;

/// Each instruction of the module, with its first word.
fn instructions() -> Vec<Vec<u32>> {
    let (chunks, _) = FLOATS.as_chunks();
    let words = Vec::from_iter(chunks.iter().copied().map(u32::from_le_bytes));
    let mut rest = &words[HEADER_WORDS..];
    let mut instructions = Vec::new();
    while let Some(first_word) = rest.first() {
        let (instruction, later) = rest.split_at((first_word >> 16) as usize);
        instructions.push(instruction.to_vec());
        rest = later;
    }
    instructions
}

fn position_of_first(op: Op) -> usize {
    let has_opcode = |words: &Vec<u32>| words[0] & 0xffff == op as u32;
    instructions().iter().position(has_opcode).unwrap()
}

/// The kernel's ID is the second operand of `OpEntryPoint`, as a result's is of its instruction.
fn id_of_first(op: Op) -> u32 {
    instructions()[position_of_first(op)][2]
}

/// Translates the module with one more instruction, which follows the first one of this kind.
fn translate_with(after: Op, opcode: u32, operands: &[u32]) -> Result<(), String> {
    let first_word = (operands.len() as u32 + 1) << 16 | opcode;
    let mut all = instructions();
    let added = [&[first_word], operands].concat();
    all.insert(position_of_first(after) + 1, added);
    let mut bytes = FLOATS[..4 * HEADER_WORDS].to_vec();
    bytes.extend(all.concat().into_iter().flat_map(u32::to_le_bytes));
    let translation = Module::new(&bytes).and_then(|module| translate(&[module], Dialect::Cuda));
    translation.map(drop).map_err(|error| error.to_string())
}

fn with_capability(capability: u32) -> Result<(), String> {
    translate_with(Op::Capability, Op::Capability as u32, &[capability])
}

fn with_mode(mode: u32, literals: &[u32]) -> Result<(), String> {
    let operands = [&[id_of_first(Op::EntryPoint), mode], literals].concat();
    translate_with(Op::EntryPoint, Op::ExecutionMode as u32, &operands)
}

fn with_decoration(target: Op, decoration: u32, literals: &[u32]) -> Result<(), String> {
    let operands = [&[id_of_first(target), decoration], literals].concat();
    translate_with(Op::Decorate, Op::Decorate as u32, &operands)
}

#[track_caller]
fn names(outcome: Result<(), String>, cause: impl ToString) {
    let cause = cause.to_string();
    let message = outcome.expect_err(&cause);
    assert!(message.contains(&cause), "{message:?} lacks {cause:?}");
}

#[test]
fn an_unknown_capability_is_refused() {
    names(with_capability(UNASSIGNED), UNASSIGNED);
    names(with_capability(Capability::Geometry as u32), "Geometry");
    with_capability(Capability::Vector16 as u32).unwrap();
}

#[test]
fn an_unknown_execution_mode_is_refused() {
    names(with_mode(UNASSIGNED, &[]), UNASSIGNED);
    let towards_zero = ExecutionMode::RoundingModeRTZ as u32;
    names(with_mode(towards_zero, &[32]), "RoundingModeRTZ");
    let upwards = ExecutionMode::RoundingModeRTPINTEL as u32;
    names(with_mode(upwards, &[32]), "RoundingModeRTP");
}

#[test]
fn a_mode_that_changes_nothing_is_accepted() {
    with_mode(ExecutionMode::LocalSizeHint as u32, &[8, 1, 1]).unwrap();
    with_mode(ExecutionMode::RoundingModeRTE as u32, &[32]).unwrap();
}

#[test]
fn an_unknown_decoration_is_refused_wherever_it_is() {
    for target in [Op::FAdd, Op::FunctionParameter, Op::Function, Op::Variable] {
        names(with_decoration(target, UNASSIGNED, &[]), UNASSIGNED);
        let patch = Decoration::Patch as u32;
        names(with_decoration(target, patch, &[]), "Patch");
    }
}

#[test]
fn a_decoration_that_is_a_hint_is_accepted() {
    let most_offset = Decoration::MaxByteOffset as u32;
    with_decoration(Op::FunctionParameter, most_offset, &[1024]).unwrap();
}

#[test]
fn an_unknown_instruction_is_refused_wherever_it_is() {
    for place in [Op::Constant, Op::FAdd] {
        names(translate_with(place, UNASSIGNED, &[]), UNASSIGNED);
        let emit_vertex = Op::EmitVertex as u32;
        names(translate_with(place, emit_vertex, &[]), "EmitVertex");
    }
}
