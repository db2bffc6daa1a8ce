//! Places in the user's source, which a module has if it was compiled with `-g`.

use super::prelude::*;
use crate::ir::Line;

/// The instructions of `NonSemantic.Shader.DebugInfo` that say where code comes from.
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

impl Reader<'_, '_> {
    pub fn line(&mut self, instruction: Instruction) -> Result<Values> {
        self.builder.line = match instruction.op {
            Op::Line => self.line_in(instruction.id(0)?, instruction.word(1)?.into()),
            _ => None,
        };
        Ok(Vec::new())
    }

    /// The rest of the debug information is for debuggers, and is left out.
    pub fn debug_info(&mut self, number: u32, operands: Instruction) -> Result {
        if number == DEBUG_LINE {
            // A DebugSource has its file after its set and its number. Intel's compiler names the
            // file directly instead.
            let source = operands.id(0)?;
            let file = self
                .linked
                .global(source)
                .map_or(Ok(source), |found| found.id(2))?;
            let line_number = self.known(operands, 1)?;
            self.builder.line = self.line_in(file, line_number);
        } else if number == DEBUG_NO_LINE {
            self.builder.line = None;
        }
        Ok(())
    }

    /// Line 0 marks code that comes from no line, and C cannot name it.
    fn line_in(&mut self, file: Id, number: u64) -> Option<Line> {
        let number = i32::try_from(number).ok().filter(|&number| number > 0)? as u32;
        // NVRTC copies the name into its assembly as it is.
        let is_unsafe = |letter: char| letter.is_control() || "\"\\".contains(letter);
        let name = self.linked.string(file)?.replace(is_unsafe, "_");
        let files = &mut self.context.unit.files;
        let file = files
            .iter()
            .position(|known| *known == name)
            .unwrap_or_else(|| {
                files.push(name);
                files.len() - 1
            });
        Some(Line { file, number })
    }
}
