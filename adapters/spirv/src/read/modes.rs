//! A kernel's execution modes. Each is implemented, a listed hint, or an error.

use super::instruction::{Id, Instruction, name_or_number};
use super::linked::Linked;
use crate::Result;
use spirv::ExecutionMode::{self, *};
use spirv::Op;

#[derive(Clone, Copy, Default)]
pub struct Modes {
    pub required_size: Option<[usize; 3]>,
    pub max_size: Option<[usize; 3]>,
    pub sub_group_size: Option<usize>,
    /// A multiplication and an addition may be fused only if they say so themselves.
    pub is_exact: bool,
    pub keeps_denormals: bool,
}

impl Linked {
    pub fn modes(&self, kernel: Id) -> Result<Modes> {
        let mut modes = Modes::default();
        for instruction in self.execution_modes(kernel) {
            let number = instruction.word(1)?;
            let operands = instruction.skip(2);
            match ExecutionMode::from_u32(number) {
                Some(LocalSize | LocalSizeId) => modes.required_size = Some(self.size(operands)?),
                Some(MaxWorkgroupSizeINTEL) => modes.max_size = Some(self.size(operands)?),
                Some(SubgroupSize) => modes.sub_group_size = Some(operands.word(0)? as usize),
                Some(ContractionOff) => modes.is_exact = true,
                Some(DenormPreserve) => modes.keeps_denormals = true,
                // Every translation behaves like this.
                Some(
                    RoundingModeRTE
                    | SignedZeroInfNanPreserve
                    | FloatingPointModeIEEEINTEL
                    | MaximallyReconvergesKHR
                    | SubgroupUniformControlFlowKHR,
                ) => {}
                // These are hints.
                Some(
                    LocalSizeHint
                    | LocalSizeHintId
                    | VecTypeHint
                    | FPFastMathDefault
                    | MaxWorkDimINTEL
                    | NoGlobalOffsetINTEL
                    | NumSIMDWorkitemsINTEL
                    | SchedulerTargetFmaxMhzINTEL
                    | StreamingInterfaceINTEL
                    | RegisterMapInterfaceINTEL
                    | MaximumRegistersINTEL
                    | MaximumRegistersIdINTEL
                    | NamedMaximumRegistersINTEL,
                ) => {}
                other => bail!(
                    "the execution mode {} is not supported",
                    name_or_number(other, number)
                ),
            }
        }
        Ok(modes)
    }

    fn size(&self, operands: Instruction) -> Result<[usize; 3]> {
        let mut size = [1; 3];
        for (axis, length) in size.iter_mut().enumerate() {
            let given = match operands.op {
                Op::ExecutionModeId => self.integer(operands.id(axis)?)?,
                _ => operands.word(axis)?.into(),
            };
            *length = given.max(1) as usize;
        }
        Ok(size)
    }
}
