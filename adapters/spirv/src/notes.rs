//! What the decorations of one id say. Those that are only hints are left out.

use crate::Result;
use crate::instruction::Instruction;
use spirv::{Decoration, FunctionParameterAttribute};

/// `HostAccessINTEL` had this number before it was published.
const EARLY_HOST_ACCESS: u32 = 6147;

#[derive(Clone, Default)]
pub struct Notes {
    pub built_in: Option<u32>,
    pub alignment: u64,
    pub is_packed: bool,
    pub is_constant: bool,
    pub is_by_value: bool,
    pub has_no_alias: bool,
    pub has_no_signed_wrap: bool,
    pub saturates: bool,
    pub rounding: Option<u32>,
    pub specialization: Option<u32>,
    pub import: Option<String>,
    pub export: Option<String>,
    pub host_name: Option<String>,
    /// From `OpName`.
    pub is_assert_handler: bool,
}

impl Notes {
    /// The operands start at the decoration.
    pub fn add(&mut self, decoration: Instruction) -> Result {
        let kind = decoration.word(0)?;
        match Decoration::from_u32(if kind == EARLY_HOST_ACCESS {
            Decoration::HostAccessINTEL as u32
        } else {
            kind
        }) {
            Some(Decoration::BuiltIn) => self.built_in = Some(decoration.word(1)?),
            Some(Decoration::Alignment) => {
                self.alignment = u64::from(decoration.word(1)?).next_power_of_two()
            }
            Some(Decoration::CPacked) => self.is_packed = true,
            Some(Decoration::Constant) => self.is_constant = true,
            Some(Decoration::NoSignedWrap) => self.has_no_signed_wrap = true,
            Some(Decoration::SaturatedConversion) => self.saturates = true,
            Some(Decoration::FPRoundingMode) => self.rounding = Some(decoration.word(1)?),
            Some(Decoration::SpecId) => self.specialization = Some(decoration.word(1)?),
            Some(Decoration::HostAccessINTEL) => self.host_name = Some(decoration.text(2)),
            Some(Decoration::FuncParamAttr) => {
                match FunctionParameterAttribute::from_u32(decoration.word(1)?) {
                    Some(FunctionParameterAttribute::ByVal) => self.is_by_value = true,
                    Some(FunctionParameterAttribute::NoAlias) => self.has_no_alias = true,
                    _ => {}
                }
            }
            Some(Decoration::LinkageAttributes) => {
                let is_import =
                    decoration.operands.last() == Some(&(spirv::LinkageType::Import as u32));
                *if is_import {
                    &mut self.import
                } else {
                    &mut self.export
                } = Some(decoration.text(1));
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds what a decoration group says. Names belong to one id alone.
    pub fn join(&mut self, group: &Self) {
        self.alignment = self.alignment.max(group.alignment);
        self.is_packed |= group.is_packed;
        self.is_constant |= group.is_constant;
        self.is_by_value |= group.is_by_value;
        self.saturates |= group.saturates;
        self.rounding = self.rounding.or(group.rounding);
    }
}
