//! What is known before a kernel runs: numbers, and the first contents of variables.
//!
//! A constant expression is evaluated by reading it as an instruction of an empty function, where
//! the builder folds it.

use super::instruction::{Id, Instruction};
use super::linked::Linked;
use super::types::space_of;
use super::{Context, Modes, Reader};
use crate::budget::Budget;
use crate::ir::*;
use crate::{Dialect, Options, Result};
use spirv::{LinkageType, Op};
use std::collections::BTreeSet;

const MAX_INITIALIZER_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub struct Literal {
    pub ty: Type,
    pub bits: u64,
}

/// A variable that the host can name.
pub struct Named {
    pub name: String,
    pub id: VariableId,
}

impl Linked {
    /// The value of an id that is a plain scalar constant.
    pub(super) fn literal(&self, id: Id) -> Result<Option<Literal>> {
        let constant = self.global(id)?;
        let Some(ty) = self.layout(constant.ty)?.as_scalar() else {
            return Ok(None);
        };
        let mut bits = match constant.op {
            Op::Constant | Op::SpecConstant => constant.number(0, ty.bits())?,
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef => 0,
            _ => return Ok(None),
        };
        if let Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse = constant.op {
            bits = self.specialized(constant)?.unwrap_or(bits);
        }
        let bits = match ty {
            Type::Bool => bits.min(1),
            _ => bits & ty.mask(),
        };
        Ok(Some(Literal { ty, bits }))
    }

    pub(super) fn integer(&self, id: Id) -> Result<u64> {
        match self.evaluate(id, &Budget::default())?[..] {
            [Origin::Constant(bits)] => Ok(bits),
            _ => bail!("an operand must be a constant"),
        }
    }

    fn evaluate(&self, id: Id, budget: &Budget) -> Result<Vec<Origin>> {
        if let Some(literal) = self.literal(id)? {
            return Ok(vec![Origin::Constant(literal.bits)]);
        }
        let options = Options::new(Dialect::Cuda);
        let mut context = Context::new(self, options, Modes::default(), budget);
        let mut function = Function::default();
        let mut reader = Reader::new(&mut context, &mut function);
        let mut origins = Vec::new();
        for value in reader.operand(id)? {
            // An address may have been turned into an integer.
            let value = reader.builder.before_reinterpreting(value);
            origins.push(reader.builder.function.origin(value));
        }
        Ok(origins)
    }

    /// Reads every variable that lies outside functions, but not the built-in ones.
    pub(super) fn read_variables(&mut self) {
        let budget = Budget::default();
        let mut outcomes = Vec::new();
        for global in self.all_globals() {
            let id = global.result;
            let is_built_in = || {
                self.decorations(id)
                    .is_ok_and(|found| found.built_in.is_some())
            };
            if global.op == Op::Variable && self.resolve(id) == id && !is_built_in() {
                outcomes.push((id, self.read_variable(global, &budget)));
            }
        }
        for (id, outcome) in outcomes {
            match outcome {
                Ok(variable) => _ = self.variables.insert(id, variable),
                Err(refusal) => _ = self.variable_refusals.insert(id, refusal),
            }
        }
    }

    fn read_variable(&self, declaration: Instruction, budget: &Budget) -> Result<Variable> {
        let id = declaration.result;
        if self.import_name(id).is_some() {
            return Err(self.undefined(id));
        }
        let space = space_of(declaration.word(0)?)?;
        let decorations = self.decorations(id)?;
        let ty = self.pointee(declaration.ty)?;
        let layout = self.layout(ty)?;
        let mut contents = None;
        if declaration.operands.len() > 1 && self.global(declaration.id(1)?)?.op != Op::Undef {
            self.write(
                declaration.id(1)?,
                ty,
                0,
                contents.insert(Contents::default()),
                budget,
            )?;
        }
        let variable = Variable {
            space,
            bytes: layout.bytes,
            alignment: layout.alignment.max(decorations.alignment),
            is_read_only: space == Space::Constant || decorations.is_constant,
            contents,
        };
        let is_zero = variable.addresses().is_empty()
            && variable.leading_bytes().iter().all(|&byte| byte == 0);
        ensure!(
            matches!(space, Space::Global | Space::Constant) || space == Space::Local && is_zero,
            "this OpVariable in {space:?} memory is not supported"
        );
        Ok(variable)
    }

    /// Writes the constant `id`, which must be as large as the type `ty`, at the offset `at`.
    fn write(&self, id: Id, ty: Id, at: u64, contents: &mut Contents, budget: &Budget) -> Result {
        let constant = self.global(id)?;
        let bytes = self.layout(ty)?.bytes;
        if bytes == 0 || matches!(constant.op, Op::ConstantNull | Op::Undef) {
            return Ok(());
        }
        ensure!(
            at + bytes <= MAX_INITIALIZER_BYTES,
            "an initializer exceeds the limit of 16 MiB"
        );
        ensure!(
            self.layout(constant.ty)?.bytes == bytes,
            "an initializer has the wrong type"
        );
        ensure!(
            !self.layout(ty)?.is_mask,
            "an initializer with a vector of booleans is not supported"
        );
        if let Op::ConstantComposite | Op::SpecConstantComposite = constant.op {
            for (index, part) in (0..).zip(self.constituents(constant)?) {
                let member = self.member(ty, index)?;
                let end = member.offset + self.layout(member.ty)?.bytes;
                ensure!(end <= bytes, "an initializer is too long");
                budget.spend_bytes(1)?;
                self.write(part, member.ty, at + member.offset, contents, budget)?;
            }
            return Ok(());
        }
        for (component, origin) in self.components(ty)?.iter().zip(self.evaluate(id, budget)?) {
            let at = at + component.offset;
            match origin {
                Origin::Constant(bits) => {
                    let length = component.ty.bytes() as usize;
                    budget
                        .spend_bytes((at as usize + length).saturating_sub(contents.bytes.len()))?;
                    contents.bytes.resize(at as usize, 0);
                    contents.bytes.extend(&bits.to_le_bytes()[..length]);
                }
                Origin::Address(Address {
                    base: Base::Variable(target, Space::Global | Space::Constant),
                    offset,
                }) if component.ty.bits() == 64 && at.is_multiple_of(8) => {
                    contents.addresses.push(Relocation { at, target, offset });
                }
                _ => bail!("an initializer with {} is not supported", constant.name()),
            }
        }
        Ok(())
    }

    /// These variables, and all whose addresses they start with.
    pub fn variables_reached_from(&self, roots: &[VariableId]) -> BTreeSet<VariableId> {
        let mut found = BTreeSet::new();
        let mut waiting = roots.to_vec();
        while let Some(id) = waiting.pop() {
            if found.insert(id)
                && let Some(variable) = self.variables.get(&id)
            {
                waiting.extend(variable.addresses().iter().map(|address| address.target));
            }
        }
        found
    }

    /// The same, or why one of them cannot be translated.
    pub fn defined_variables(&self, roots: &[VariableId]) -> Result<BTreeSet<VariableId>> {
        let found = self.variables_reached_from(roots);
        match found.iter().find(|id| !self.variables.contains_key(id)) {
            Some(id) => Err(self
                .variable_refusals
                .get(id)
                .cloned()
                .unwrap_or_else(|| self.undefined(*id))),
            None => Ok(found),
        }
    }

    /// The names by which the host can reach variables in global memory.
    pub fn named_variables(&self) -> Vec<Named> {
        let mut named = Vec::new();
        for global in self
            .all_globals()
            .filter(|global| global.op == Op::Variable)
        {
            let id = self.resolve(global.result);
            let Some(variable) = self.variables.get(&id) else {
                continue;
            };
            // Each kernel has its own copy of an inline constant, so that its compiler can fold it.
            let export = self
                .linkage(global.result)
                .filter(|linkage| match linkage.kind {
                    LinkageType::Export => true,
                    LinkageType::LinkOnceODR => !variable.is_read_only,
                    LinkageType::Import => false,
                });
            let host_name = self
                .decorations(global.result)
                .ok()
                .and_then(|found| found.host_name);
            if variable.space == Space::Global {
                let names = host_name
                    .into_iter()
                    .chain(export.map(|linkage| linkage.name.clone()));
                named.extend(names.map(|name| Named { name, id }));
            }
        }
        named
    }
}
