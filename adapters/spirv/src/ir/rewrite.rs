//! The walk that most passes are made of: each instruction is replaced by what a pass builds.

use super::*;
use crate::Result;

/// Rebuilds a function instruction by instruction, and empties the blocks that cannot be reached.
///
/// `replace` gets each instruction as it was, and its operands as they now are. It returns the
/// values that stand for the results, and may add blocks. [`Builder::emit_again`] keeps an
/// instruction.
pub fn rewrite(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder, &Instruction, Vec<Value>) -> Result<Vec<Value>>,
) -> Result {
    let order = Graph::of(function).order;
    let mut replacements: Vec<Value> = function.values().collect();
    let mut bodies = Vec::new();
    for block in &mut function.blocks {
        let instructions = std::mem::take(&mut block.instructions);
        bodies.push((instructions, std::mem::take(&mut block.terminator)));
    }

    let mut builder = Builder::new(function);
    // In this order a definition comes before its uses.
    for block in order {
        let (instructions, mut terminator) = std::mem::take(&mut bodies[block]);
        builder.block = block;
        for instruction in instructions {
            builder.line = instruction.line;
            let operands = instruction.operands.iter();
            let operands = operands.map(|old| replacements[old.index()]).collect();
            let results = replace(&mut builder, &instruction, operands)?;
            for (old, new) in instruction.results.iter().zip(results) {
                replacements[old.index()] = new;
            }
        }
        for used in terminator.uses_mut() {
            *used = replacements[used.index()];
        }
        builder.terminate(terminator);
    }
    ensure!(
        !builder.has_misfit,
        "the operands of an instruction do not fit"
    );
    Ok(())
}
