//! One instruction, whose operands are checked as they are read.

use crate::{Error, Result};
use spirv::Op;

/// Unique among all the modules of a program. 0 is none.
pub type Id = u32;

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// [`UNKNOWN`] for a code that we have not heard of.
    pub op: Op,
    code: u32,
    pub ty: Id,
    pub result: Id,
    /// Those after the type and the result, once [`Self::with_result`] has taken them off.
    pub operands: &'a [u32],
    base: u32,
    bound: u32,
}

/// No kernel has this instruction.
const UNKNOWN: Op = Op::Kill;

impl<'a> Instruction<'a> {
    pub fn new(code: u32, operands: &'a [u32], base: u32, bound: u32) -> Self {
        Self {
            op: Op::from_u32(code).unwrap_or(UNKNOWN),
            code,
            ty: 0,
            result: 0,
            operands,
            base,
            bound,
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
        let inner = Self::new(self.word(0)?, self.skip(1).operands, self.base, self.bound);
        Ok(Self {
            ty: self.ty,
            result: self.result,
            ..inner
        })
    }

    pub fn skip(self, count: usize) -> Self {
        Self {
            operands: self.operands.get(count..).unwrap_or_default(),
            ..self
        }
    }

    pub fn name(&self) -> String {
        Op::from_u32(self.code)
            .map_or_else(|| format!("opcode {}", self.code), |op| format!("Op{op:?}"))
    }

    pub fn malformed(&self) -> Error {
        Error(format!("an {} is malformed", self.name()))
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands
            .get(index)
            .copied()
            .ok_or_else(|| self.malformed())
    }

    pub fn id(&self, index: usize) -> Result<Id> {
        let word = self.word(index)?;
        if (1..self.bound).contains(&word) {
            Ok(self.base + word)
        } else {
            Err(self.malformed())
        }
    }

    pub fn ids(&self) -> Result<Vec<Id>> {
        (0..self.operands.len())
            .map(|index| self.id(index))
            .collect()
    }

    /// A literal of one or two words.
    pub fn number(&self, index: usize, is_wide: bool) -> Result<u64> {
        Ok(u64::from(self.word(index)?)
            | if is_wide {
                u64::from(self.word(index + 1)?) << 32
            } else {
                0
            })
    }

    pub fn text(&self, index: usize) -> String {
        let bytes = self
            .skip(index)
            .operands
            .iter()
            .flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }
}
