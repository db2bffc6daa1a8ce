//! Replaces a loop that only counts, such as `while (a < 0) a += 17`, by the number that it ends at.
//!
//! LLVM does this for NVIDIA's own target. Intel's compiler leaves it to the driver, and NVRTC finds
//! the division too costly.

use crate::ir::IntegerOp::*;
use crate::ir::*;

/// A loop of two blocks: one tests the counter, and the other steps it.
struct CountingLoop {
    counter: Value,
    bound: Value,
    step: i64,
    /// The edge out of the loop.
    exit: Edge,
}

pub fn run(function: &mut Function) {
    for header in 0..function.blocks.len() {
        let Some(CountingLoop {
            counter,
            bound,
            step,
            exit,
        }) = counting_loop(function, header)
        else {
            continue;
        };
        // The header now runs once, and takes the counter straight to its last value.
        let first = function.value(function.ty(counter), Origin::Defined);
        function.blocks[header].parameters = vec![first];
        let test = function.blocks[header].instructions.remove(0);
        let tail = function.add_block(&[]);
        function.blocks[tail].parameters = vec![counter];
        function.blocks[tail].instructions = vec![test];
        function.blocks[tail].terminator = Terminator::jump(exit);

        let mut builder = Builder::new(function);
        builder.block = header;
        let [low, high] = if step > 0 {
            [first, bound]
        } else {
            [bound, first]
        };
        let enters = builder.compare(Comparison::SignedLess, low, high);
        let distance = builder.integer(Subtract, high, low);
        let short_of_it = builder.integer_with(Subtract, distance, 1);
        let further_steps = builder.integer_with(Divide, short_of_it, step.unsigned_abs());
        let steps = builder.integer_with(Add, further_steps, 1);
        let moved = builder.integer_with(Multiply, steps, step as u64);
        let stepped = builder.integer(Add, first, moved);
        let last = builder.select(enters, stepped, first);
        builder.jump(tail, vec![last]);
    }
}

fn counting_loop(function: &Function, header: BlockId) -> Option<CountingLoop> {
    let block = &function.blocks[header];
    let (&[counter], [test], [again, exit]) = (
        &block.parameters[..],
        &block.instructions[..],
        &block.terminator.edges[..],
    ) else {
        return None;
    };
    let latch = &function.blocks[again.target];
    let ([sum], [back]) = (&latch.instructions[..], &latch.terminator.edges[..]) else {
        return None;
    };
    let is_the_loop = block.terminator.kind == Exit::Branch
        && test.op == Op::Compare(Comparison::SignedLess)
        && test.results == block.terminator.operands
        && sum.op == Op::Integer(SignedAdd)
        && sum.operands[0] == counter
        && back.target == header
        && back.arguments == sum.results;
    if !is_the_loop {
        return None;
    }
    let step = function
        .ty(counter)
        .signed(function.constant_bits(sum.operands[1])?);
    let bound = match test.operands[..] {
        [left, right] if left == counter && step > 0 => right,
        [left, right] if right == counter && step < 0 => left,
        _ => return None,
    };
    (bound != counter).then(|| CountingLoop {
        counter,
        bound,
        step,
        exit: exit.clone(),
    })
}
