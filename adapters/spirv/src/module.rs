//! A module as it arrives: its words, and the values given to its specialization constants.

use crate::Result;
use crate::read::Instruction;
use spirv::Op;
use std::collections::BTreeMap;
use std::sync::Arc;

pub const MODULE_BYTES: usize = 64 << 20;
/// The limit that the SPIR-V specification sets.
const ID_BOUND: u32 = 4_194_303;
const HEADER_WORDS: usize = 5;

/// Starts a packed program, and gives the format's version.
const PACKED: &[u8] = b"\0UR SPIR-V 1";

#[derive(Clone)]
pub struct Module {
    words: Arc<[u32]>,
    pub(crate) constants: BTreeMap<u32, u64>,
}

impl Module {
    /// Checks the header, and that the instructions fill the module exactly.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        ensure!(
            bytes.len() <= MODULE_BYTES,
            "the module exceeds the limit of {} MiB",
            MODULE_BYTES >> 20
        );
        ensure!(
            bytes.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes()),
            "the IL is not SPIR-V: it lacks the magic number"
        );
        let (words, rest) = bytes.as_chunks();
        ensure!(
            rest.is_empty() && words.len() > HEADER_WORDS,
            "the SPIR-V module is cut short"
        );
        let module = Self {
            words: words.iter().copied().map(u32::from_le_bytes).collect(),
            constants: BTreeMap::new(),
        };
        ensure!(
            module.bound() <= ID_BOUND,
            "the module has more than {ID_BOUND} ids"
        );
        let length: usize = module
            .instructions(0)
            .map(|instruction| 1 + instruction.operands.len())
            .sum();
        ensure!(
            HEADER_WORDS + length == words.len(),
            "the SPIR-V module is malformed at word {}",
            HEADER_WORDS + length
        );
        Ok(module)
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    pub(crate) fn bound(&self) -> u32 {
        self.words[3]
    }

    /// All instructions. `base` is added to each id.
    pub(crate) fn instructions(&self, base: u32) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions_from(HEADER_WORDS, base)
    }

    /// The instructions from the one at this word on, as far as they are whole.
    pub(crate) fn instructions_from(
        &self,
        mut position: usize,
        base: u32,
    ) -> impl Iterator<Item = Instruction<'_>> {
        std::iter::from_fn(move || {
            let head = *self.words.get(position)?;
            let end = position + (head >> 16) as usize;
            let operands = self.words.get(position + 1..end)?;
            let start = std::mem::replace(&mut position, end);
            let ids = base..base + self.bound();
            Some(Instruction::new(head & 0xffff, operands, start, ids))
        })
    }

    /// The size of a specialization constant's value. A boolean takes one byte.
    pub fn constant_bytes(&self, id: u32) -> Option<usize> {
        let target = self.instructions(0).find_map(|instruction| {
            match (instruction.op, instruction.operands) {
                (Op::Decorate, &[target, kind, number])
                    if kind == spirv::Decoration::SpecId as u32 =>
                {
                    (number == id).then_some(target)
                }
                _ => None,
            }
        })?;
        let ty = self.instructions(0).find_map(|instruction| {
            match (instruction.op, instruction.operands) {
                (
                    Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse,
                    &[ty, result, ..],
                ) => (result == target).then_some(ty),
                _ => None,
            }
        })?;
        self.instructions(0)
            .find_map(|instruction| match (instruction.op, instruction.operands) {
                (Op::TypeBool, &[result]) if result == ty => Some(1),
                (Op::TypeInt | Op::TypeFloat, &[result, bits, ..]) if result == ty => {
                    Some(bits as usize / 8)
                }
                _ => None,
            })
    }

    pub fn specialize(&mut self, id: u32, value: &[u8]) -> Result {
        let names_it = |instruction: Instruction| {
            instruction.op == Op::Decorate
                && instruction.operands.get(1..) == Some(&[spirv::Decoration::SpecId as u32, id])
        };
        ensure!(
            self.instructions(0).any(names_it),
            "the module has no specialization constant {id}"
        );
        ensure!(
            matches!(value.len(), 1 | 2 | 4 | 8),
            "specialization constant {id} cannot have {} bytes",
            value.len()
        );
        self.constants.insert(
            id,
            value
                .iter()
                .rev()
                .fold(0, |all, &byte| all << 8 | u64::from(byte)),
        );
        Ok(())
    }

    /// The binary of a translated program: each module's counts of constants and bytes, then those.
    pub fn pack(modules: &[Self]) -> Vec<u8> {
        let mut packed = PACKED.to_vec();
        for module in modules {
            let counts = [module.constants.len() as u64, 4 * module.words.len() as u64];
            let constants = module
                .constants
                .iter()
                .flat_map(|(&id, &value)| [id.into(), value]);
            packed.extend(
                counts
                    .into_iter()
                    .chain(constants)
                    .flat_map(u64::to_le_bytes),
            );
            packed.extend(module.bytes());
        }
        packed
    }

    /// `None` if `binary` is not from [`Self::pack`].
    pub fn unpack(binary: &[u8]) -> Option<Result<Vec<Self>>> {
        fn number(rest: &mut &[u8]) -> Option<u64> {
            Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?))
        }
        fn module(rest: &mut &[u8]) -> Option<Result<Module>> {
            let (count, bytes) = (number(rest)?, number(rest)?);
            let constants = (0..count)
                .map(|_| Some((number(rest)? as u32, number(rest)?)))
                .collect::<Option<_>>()?;
            Some(
                Module::new(rest.split_off(..bytes as usize)?).map(|module| Module {
                    constants,
                    ..module
                }),
            )
        }
        let mut rest = binary.strip_prefix(PACKED)?;
        let cut_short = || Err(crate::Error("the program's binary is cut short".into()));
        Some(
            std::iter::from_fn(|| {
                (!rest.is_empty()).then(|| module(&mut rest).unwrap_or_else(cut_short))
            })
            .collect(),
        )
    }
}
