//! Reads modules into one program, in which an import leads to its export.

use crate::instruction::{Id, Instruction};
use crate::notes::Notes;
use crate::types::Type;
use crate::{Error, Module, Result};
use spirv::{AddressingModel, ExecutionMode, ExecutionModel, Op};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

const MODULES: usize = 1000;
pub const ASSERT_HANDLER: &str = "__devicelib_assert_fail";

pub struct Function<'a> {
    pub returns: Id,
    pub parameters: Vec<Instruction<'a>>,
    pub body: Vec<Instruction<'a>>,
}

#[derive(Default)]
pub struct Modes {
    pub required_size: Option<[usize; 3]>,
    pub most_size: Option<[usize; 3]>,
    pub sub_group_size: Option<usize>,
    /// A multiplication and an addition may not be fused.
    pub is_exact: bool,
}

#[derive(Default)]
pub struct Linked<'a> {
    /// A type that cannot be translated is an error only where it is used.
    types: HashMap<Id, Result<Type>>,
    forward: HashSet<Id>,
    values: HashMap<Id, Instruction<'a>>,
    /// The constants and variables that lie outside functions.
    pub globals: std::collections::BTreeSet<Id>,
    functions: HashMap<Id, Function<'a>>,
    notes: HashMap<Id, Notes>,
    no_notes: Notes,
    exports: HashMap<String, Id>,
    pub specialized: HashMap<Id, u64>,
    pub instruction_sets: HashMap<Id, String>,
    pub kernels: Vec<(String, Id)>,
    pub modes: HashMap<Id, Modes>,
}

impl<'a> Linked<'a> {
    pub fn new(modules: &'a [Module]) -> Result<Self> {
        ensure!(
            modules.len() <= MODULES,
            "a program has more than {MODULES} modules"
        );
        let (mut linked, mut base) = (Self::default(), 0);
        for module in modules {
            let mut instructions = module.instructions(base);
            while let Some(instruction) = instructions.next() {
                match instruction.op {
                    Op::Function => {
                        linked.read_function(instruction.with_result()?, &mut instructions)?
                    }
                    _ => linked.read_global(instruction, module)?,
                }
            }
            base += module.bound();
        }
        // Of several definitions, such as those of an inline function, the first counts.
        for (&id, name) in linked
            .notes
            .iter()
            .filter_map(|(id, notes)| Some((id, notes.export.as_ref()?)))
        {
            linked
                .exports
                .entry(name.clone())
                .and_modify(|first| *first = id.min(*first))
                .or_insert(id);
        }
        let mut names = HashSet::new();
        linked
            .kernels
            .retain(|kernel| names.insert(kernel.0.clone()));
        Ok(linked)
    }

    fn read_global(&mut self, instruction: Instruction<'a>, module: &Module) -> Result {
        match instruction.op {
            Op::MemoryModel => ensure!(
                instruction.word(0)? == AddressingModel::Physical64 as u32,
                "the module is not OpenCL SPIR-V with 64-bit addresses"
            ),
            Op::ExtInstImport => {
                _ = self
                    .instruction_sets
                    .insert(instruction.id(0)?, instruction.text(1))
            }
            Op::EntryPoint => {
                ensure!(
                    instruction.word(0)? == ExecutionModel::Kernel as u32,
                    "the module has a shader, not a kernel"
                );
                self.kernels.push((instruction.text(2), instruction.id(1)?));
            }
            Op::ExecutionMode => {
                let modes = self.modes.entry(instruction.id(0)?).or_default();
                match (
                    ExecutionMode::from_u32(instruction.word(1)?),
                    instruction.skip(2).operands,
                ) {
                    (Some(ExecutionMode::LocalSize), &[x, y, z]) => {
                        modes.required_size = Some([x, y, z].map(|size| size.max(1) as usize))
                    }
                    (Some(ExecutionMode::MaxWorkgroupSizeINTEL), &[x, y, z]) => {
                        modes.most_size = Some([x, y, z].map(|size| size.max(1) as usize))
                    }
                    (Some(ExecutionMode::SubgroupSize), &[size]) => {
                        modes.sub_group_size = Some(size as usize)
                    }
                    (Some(ExecutionMode::ContractionOff), _) => modes.is_exact = true,
                    _ => {}
                }
            }
            Op::Decorate => self
                .notes
                .entry(instruction.id(0)?)
                .or_default()
                .add(instruction.skip(1))?,
            Op::Name if instruction.text(1) == ASSERT_HANDLER => {
                self.notes
                    .entry(instruction.id(0)?)
                    .or_default()
                    .is_assert_handler = true
            }
            Op::GroupDecorate => {
                let mut group = Notes::default();
                group.join(self.notes(instruction.id(0)?));
                instruction
                    .skip(1)
                    .ids()?
                    .into_iter()
                    .for_each(|id| self.notes.entry(id).or_default().join(&group));
            }
            Op::TypeForwardPointer => {
                self.define_type(instruction.id(0)?, Type::pointer(instruction.word(1)?, 0))?;
                self.forward.insert(instruction.id(0)?);
            }
            op if (Op::TypeVoid..=Op::TypePipe).contains(&op)
                || op > Op::DecorateId && instruction.name().starts_with("OpType") =>
            {
                let id = instruction.id(0)?;
                let ty = self.read_type(id, instruction.skip(1));
                if op == Op::TypePointer && self.forward.remove(&id) {
                    self.types.remove(&id);
                }
                self.define_type(id, ty)?;
            }
            _ => {
                let value = self.read_value(instruction)?;
                if value.result != 0 {
                    self.globals.insert(value.result);
                    let given = self
                        .notes(value.result)
                        .specialization
                        .and_then(|id| module.constants.get(&id));
                    self.specialized
                        .extend(given.map(|&given| (value.result, given)));
                }
            }
        }
        Ok(())
    }

    fn define_type(&mut self, id: Id, ty: Result<Type>) -> Result {
        let Entry::Vacant(place) = self.types.entry(id) else {
            bail!("a type is declared twice")
        };
        place.insert(ty);
        Ok(())
    }

    /// An instruction has a result if its first operand is a type, which also holds for those that we do not know.
    fn read_value(&mut self, instruction: Instruction<'a>) -> Result<Instruction<'a>> {
        let starts_with_no_type = matches!(
            instruction.op,
            Op::Capability
                | Op::Extension
                | Op::Source
                | Op::SourceContinued
                | Op::SourceExtension
                | Op::ModuleProcessed
                | Op::Name
                | Op::MemberName
                | Op::MemberDecorate
                | Op::MemberDecorateString
                | Op::DecorateId
                | Op::DecorateString
                | Op::LoopControlINTEL
        );
        if starts_with_no_type
            || !instruction
                .id(0)
                .is_ok_and(|id| self.types.contains_key(&id))
        {
            return Ok(instruction);
        }
        let mut value = instruction.with_result()?;
        if value.op == Op::SpecConstantOp {
            value = value.unwrapped()?;
        }
        ensure!(
            self.values.insert(value.result, value).is_none(),
            "an id is defined twice"
        );
        Ok(value)
    }

    fn read_function(
        &mut self,
        head: Instruction,
        rest: impl Iterator<Item = Instruction<'a>>,
    ) -> Result {
        let mut function = Function {
            returns: head.ty,
            parameters: Vec::new(),
            body: Vec::new(),
        };
        for instruction in rest {
            match instruction.op {
                Op::FunctionEnd => {
                    self.functions.insert(head.result, function);
                    return Ok(());
                }
                Op::FunctionParameter => function.parameters.push(self.read_value(instruction)?),
                _ => function.body.push(self.read_value(instruction)?),
            }
        }
        bail!("the module ends inside a function")
    }

    pub fn notes(&self, id: Id) -> &Notes {
        self.notes.get(&id).unwrap_or(&self.no_notes)
    }

    pub fn ty(&self, id: Id) -> Result<&Type> {
        self.types
            .get(&id)
            .ok_or_else(|| Error(format!("%{id} is not a type")))?
            .as_ref()
            .map_err(Error::clone)
    }

    pub fn value(&self, id: Id) -> Result<Instruction<'a>> {
        self.values
            .get(&id)
            .copied()
            .ok_or_else(|| Error(format!("%{id} is not a value")))
    }

    pub fn function(&self, id: Id) -> Result<&Function<'a>> {
        self.functions
            .get(&id)
            .filter(|function| !function.body.is_empty())
            .ok_or_else(|| self.undefined(id))
    }

    /// The definition that a function's or variable's id stands for.
    pub fn resolve(&self, id: Id) -> Id {
        self.notes(id)
            .import
            .as_ref()
            .and_then(|name| self.exports.get(name))
            .copied()
            .unwrap_or(id)
    }

    pub fn undefined(&self, id: Id) -> Error {
        Error(match &self.notes(id).import {
            Some(name) => format!("no module defines {name:?}; link the one that does"),
            None => format!("%{id} has no definition"),
        })
    }
}
