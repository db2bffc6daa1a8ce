//! One SPIR-V instruction, whose operands are checked as they are read.

use crate::{Error, Result};
use spirv::Op;
use std::ops::Range;

/// An id that is unique among all the modules of a program. 0 is none.
pub type Id = u32;

/// Where an instruction lies in a program.
#[derive(Clone, Copy)]
pub struct Location {
    /// What is added to its module's ids, which also tells the module.
    pub base: Id,
    pub word: usize,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// This is [`UNKNOWN`] for a code that the `spirv` crate does not have.
    pub op: Op,
    pub code: u32,
    pub ty: Id,
    pub result: Id,
    /// Those after the type and the result, once [`Self::with_result`] has taken them off.
    pub operands: &'a [u32],
    pub location: Location,
    bound: u32,
}

/// No kernel has this instruction, so it can stand for those that have no name here.
pub const UNKNOWN: Op = Op::Kill;

impl<'a> Instruction<'a> {
    pub fn new(code: u32, operands: &'a [u32], word: usize, ids: Range<Id>) -> Self {
        Self {
            op: Op::from_u32(code).unwrap_or(UNKNOWN),
            code,
            ty: 0,
            result: 0,
            operands,
            location: Location {
                base: ids.start,
                word,
            },
            bound: ids.end - ids.start,
        }
    }

    pub fn with_result(self) -> Result<Self> {
        Ok(Self {
            ty: self.id(0)?,
            result: self.id(1)?,
            ..self.skip(2)
        })
    }

    /// The operation inside an `OpSpecConstantOp`, as an ordinary instruction.
    pub fn unwrapped(self) -> Result<Self> {
        let code = self.word(0)?;
        Ok(Self {
            op: Op::from_u32(code).unwrap_or(UNKNOWN),
            code,
            ..self.skip(1)
        })
    }

    pub fn skip(self, count: usize) -> Self {
        Self {
            operands: self.operands.get(count..).unwrap_or_default(),
            ..self
        }
    }

    pub fn name(&self) -> String {
        match Op::from_u32(self.code) {
            Some(op) => format!("Op{op:?}"),
            None => format!("opcode {}", self.code),
        }
    }

    pub fn malformed(&self) -> Error {
        Error(format!("the operands of {} do not fit", self.name()))
    }

    pub fn unsupported(&self) -> Error {
        Error(format!("{} is not supported", self.name()))
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        let word = self.operands.get(index);
        word.copied().ok_or_else(|| self.malformed())
    }

    pub fn id(&self, index: usize) -> Result<Id> {
        let word = self.word(index)?;
        if (1..self.bound).contains(&word) {
            Ok(self.location.base + word)
        } else {
            Err(self.malformed())
        }
    }

    pub fn ids(&self) -> Result<Vec<Id>> {
        (0..self.operands.len())
            .map(|index| self.id(index))
            .collect()
    }

    /// A literal of one word if it has at most 32 bits, and otherwise of two.
    pub fn number(&self, index: usize, bits: u32) -> Result<u64> {
        let high = if bits > 32 { self.word(index + 1)? } else { 0 };
        Ok(u64::from(high) << 32 | u64::from(self.word(index)?))
    }

    pub fn text(&self, index: usize) -> String {
        let words = self.skip(index).operands.iter();
        let bytes = words.flat_map(|word| word.to_le_bytes());
        let bytes: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
        String::from_utf8_lossy(&bytes).into()
    }
}

/// The name of an enumerant for a message, or its number if it has none.
pub fn name_or_number(known: Option<impl std::fmt::Debug>, number: u32) -> String {
    match known {
        Some(name) => format!("{name:?}"),
        None => number.to_string(),
    }
}
