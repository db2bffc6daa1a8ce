//! The variables outside functions that a source declares: those that are not in the buffer.

use super::{Source, text};
use crate::Result;
use crate::buffer::UNKNOWN_ADDRESS;
use crate::ir::*;
use std::fmt::Write;

const WORD: usize = 8;
const MAX_POINTER_DEPTH: usize = 64;

pub fn symbol(id: VariableId) -> String {
    format!("g{id}")
}

impl Source<'_> {
    /// Declares these variables and those that they point to, but not the local ones.
    pub fn declare_variables(&mut self, used: &[VariableId]) -> Result {
        for id in self.linked.defined_variables(used)? {
            self.declare(id, 0)?;
        }
        Ok(())
    }

    fn declare(&mut self, id: VariableId, depth: usize) -> Result {
        let variable = &self.linked.variables[&id];
        if variable.space == Space::Global && !self.options.is_cuda() {
            return self.buffer.require(id).map(drop);
        }
        let lies_elsewhere = variable.space == Space::Local || self.buffer.offset_of(id).is_some();
        if lies_elsewhere || self.declared_variables.contains(&id) {
            return Ok(());
        }
        ensure!(
            depth < MAX_POINTER_DEPTH,
            "constants hold one another's addresses in a circle"
        );
        for address in variable
            .addresses()
            .iter()
            .filter(|address| address.target != id)
        {
            ensure!(
                self.buffer.offset_of(address.target).is_none(),
                "a constant that holds the address of a global variable is not supported in OpenCL C"
            );
            self.declare(address.target, depth + 1)?;
        }
        self.declared_variables.insert(id);
        self.text += &definition(id, variable);
        Ok(())
    }

    /// Statements that give the pointers in OpenCL's buffer their values, if no kernel has yet.
    pub(super) fn relocations(&self, used: &[VariableId]) -> Vec<String> {
        let mut statements = Vec::new();
        for id in self.linked.variables_reached_from(used) {
            let Some(start) = self
                .buffer
                .offset_of(id)
                .filter(|_| !self.options.is_cuda())
            else {
                continue;
            };
            for &Relocation { at, target, offset } in self.linked.variables[&id].addresses() {
                let target = match self.buffer.offset_of(target) {
                    Some(place) => format!("(u64)buffer + {place}"),
                    None => format!("(u64)&{}", symbol(target)),
                };
                statements.push(format!(
                    "ur_relocate(buffer + {}, {UNKNOWN_ADDRESS:#x}ul, {target} + {}ul);",
                    start + at as usize,
                    offset as u64
                ));
            }
        }
        statements
    }
}

/// A variable is a struct of runs of words. An array of words cannot hold an address, so each
/// address is a member of its own.
fn definition(id: VariableId, variable: &Variable) -> String {
    let mut bytes = variable.leading_bytes().to_vec();
    bytes.resize(bytes.len().max(1).next_multiple_of(WORD), 0);
    let words = bytes.as_chunks().0.iter();
    let mut words: Vec<_> = words
        .map(|&word| format!("{:#x}u", u64::from_le_bytes(word)))
        .collect();

    let pointer = text::held(Type::Pointer(variable.space));
    let mut members = String::new();
    let mut next_word = 0;
    for address in variable.addresses() {
        let index = address.at as usize / WORD;
        words.resize(words.len().max(index + 1), "0".into());
        words[index] = format!(
            "({pointer})&{} + {}",
            symbol(address.target),
            address.offset
        );
        if index > next_word {
            let _ = write!(members, "u64 words{next_word}[{}]; ", index - next_word);
        }
        let _ = write!(members, "{pointer} pointer{index}; ");
        next_word = index + 1;
    }
    let word_count = (variable.bytes.max(1) as usize).div_ceil(WORD);
    if word_count > next_word {
        let _ = write!(
            members,
            "u64 words{next_word}[{}]; ",
            word_count - next_word
        );
    }
    format!(
        "struct G{id} {{ {members}}};\n{} struct G{id} {} ALIGN({}) = {{{}}};\n\n",
        if variable.is_read_only {
            "READ_ONLY"
        } else {
            "WRITABLE"
        },
        symbol(id),
        variable.alignment.max(WORD as u64),
        words.join(", ")
    )
}
