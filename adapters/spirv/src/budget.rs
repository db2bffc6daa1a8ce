//! Bounds the time and the memory that a small module can make the translator take.

use crate::Result;
use crate::ir::Function;
use std::cell::Cell;

pub const SOURCE_BYTES: usize = 64 << 20;
/// An instruction or an operand counts as this much source.
const BYTES_PER_ITEM: usize = 8;

/// What one kernel's translation, or one program's variables, may still use.
pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(SOURCE_BYTES))
    }
}

impl Budget {
    pub fn spend_bytes(&self, bytes: usize) -> Result {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(left.unwrap_or(0));
        ensure!(
            left.is_some(),
            "the translation exceeds the limit of {} MiB",
            SOURCE_BYTES >> 20
        );
        Ok(())
    }

    /// Counts instructions, operands or steps of an analysis.
    pub fn spend(&self, items: usize) -> Result {
        self.spend_bytes(items.saturating_mul(BYTES_PER_ITEM))
    }

    /// Counts a walk over a function, which takes time but leaves nothing behind.
    pub fn spend_on_a_pass(&self, function: &Function) -> Result {
        self.spend_bytes(function.size() + function.value_count() / 8)
    }

    pub fn spent_bytes(&self) -> usize {
        SOURCE_BYTES - self.0.get()
    }
}
