//! An index of a program's modules, in which an import leads to its export.
//!
//! Linking only notes where things lie, and lays out the types and variables. What is not
//! supported becomes an error when a kernel uses it, so that it stops no other kernel.

use super::decorations::{self, Linkage};
use super::instruction::{Id, Instruction, Location, UNKNOWN};
use super::types::Layout;
use super::{capabilities, intrinsics};
use crate::ir::Variables;
use crate::{Error, Module, Result};
use spirv::{AddressingModel, Decoration, ExecutionModel, LinkageType, Op};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

const MAX_MODULES: usize = 1000;
/// Of one id, not counting hints.
const MAX_DECORATIONS: usize = 64;
/// The numbers of `OpTypeJointMatrixINTEL`, which the registry does not have.
const JOINT_MATRIX_TYPES: [u32; 2] = [6119, 6184];

pub struct EntryPoint {
    pub name: String,
    pub function: Id,
}

struct Function {
    head: Location,
    has_body: bool,
    calls: Vec<Id>,
}

#[derive(Default)]
pub struct Linked {
    /// Each module, by what is added to its ids.
    modules: BTreeMap<Id, Module>,
    /// Why no kernel of a module can be translated, by the same key.
    module_refusals: HashMap<Id, Error>,
    pub kernels: Vec<EntryPoint>,
    modes: HashMap<Id, Vec<Location>>,
    decorations: HashMap<Id, Vec<Location>>,
    /// The structs that have a member with a decoration that is not a hint, and its number.
    pub(super) member_decorations: HashMap<Id, u32>,
    pub(super) types: HashMap<Id, Result<Layout>>,
    forward_pointers: HashSet<Id>,
    pub(super) has_packed_types: bool,
    /// The constants and variables, and whatever else has a result outside functions.
    globals: BTreeMap<Id, Location>,
    functions: HashMap<Id, Function>,
    /// The functions whose address is taken.
    pub(super) indirect_functions: BTreeSet<Id>,
    linkages: HashMap<Id, Linkage>,
    exports: HashMap<String, Id>,
    /// The names of the functions that may stand for one of LLVM's intrinsics.
    helper_names: HashMap<Id, String>,
    /// The strings, and the names of the sets of extended instructions.
    strings: HashMap<Id, Location>,
    pub variables: Variables,
    pub(super) variable_refusals: HashMap<Id, Error>,
}

impl Linked {
    pub fn new(modules: &[Module]) -> Result<Self> {
        ensure!(
            modules.len() <= MAX_MODULES,
            "a program has more than {MAX_MODULES} modules"
        );
        let mut linked = Self::default();
        let mut base = 0;
        for module in modules {
            linked.modules.insert(base, module.clone());
            let mut instructions = module.instructions(base);
            while let Some(instruction) = instructions.next() {
                match instruction.op {
                    Op::Function => linked.index_function(instruction, &mut instructions)?,
                    _ => linked.index_global(instruction)?,
                }
            }
            base += module.bound().max(1);
        }
        // Of several definitions, such as those of an inline function, the first counts.
        let mut names = HashSet::new();
        linked
            .kernels
            .retain(|kernel| names.insert(kernel.name.clone()));
        linked.indirect_functions = std::mem::take(&mut linked.indirect_functions)
            .into_iter()
            .map(|id| linked.resolve(id))
            .collect();
        linked.read_variables();
        Ok(linked)
    }

    fn index_global(&mut self, instruction: Instruction) -> Result {
        let location = instruction.location;
        match instruction.op {
            Op::Capability => {
                if let Err(refusal) = capabilities::check(instruction.word(0)?) {
                    self.module_refusals.entry(location.base).or_insert(refusal);
                }
            }
            Op::MemoryModel => ensure!(
                instruction.word(0)? == AddressingModel::Physical64 as u32,
                "the module is not OpenCL SPIR-V with 64-bit addresses"
            ),
            Op::EntryPoint => {
                ensure!(
                    instruction.word(0)? == ExecutionModel::Kernel as u32,
                    "the module has a shader, not a kernel"
                );
                self.kernels.push(EntryPoint {
                    name: instruction.text(2),
                    function: instruction.id(1)?,
                });
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes
                    .entry(instruction.id(0)?)
                    .or_default()
                    .push(location);
            }
            Op::String | Op::ExtInstImport => {
                self.strings.insert(instruction.id(0)?, location);
            }
            Op::Name => {
                let name = instruction.text(1);
                if intrinsics::is_helper_name(&name) {
                    self.helper_names.insert(instruction.id(0)?, name);
                }
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.index_decoration(instruction)?
            }
            Op::GroupDecorate => {
                let shared = self.decorations.get(&instruction.id(0)?).cloned();
                for id in instruction.skip(1).ids()? {
                    self.decorate(id, shared.as_deref().unwrap_or_default())?;
                }
            }
            Op::MemberDecorate | Op::MemberDecorateString => {
                if !decorations::is_hint(instruction.word(2)?) {
                    self.member_decorations
                        .insert(instruction.id(0)?, instruction.word(2)?);
                }
            }
            // An extension only permits what is checked by itself. The rest are for debuggers, or
            // declare what hints refer to, or are read with the instruction that they continue.
            Op::Extension
            | Op::Nop
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::MemberName
            | Op::Line
            | Op::NoLine
            | Op::DecorationGroup
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL
            | Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL => {}
            // The call of inline assembly is refused.
            Op::AsmTargetINTEL => {}
            Op::TypeForwardPointer => {
                let id = instruction.id(0)?;
                self.define_type(id, Layout::pointer(instruction.word(1)?, 0))?;
                self.forward_pointers.insert(id);
            }
            _ if is_type(instruction) => {
                let id = instruction.id(0)?;
                let layout = self.lay_out(id, instruction);
                if instruction.op == Op::TypePointer && self.forward_pointers.remove(&id) {
                    self.types.remove(&id);
                }
                self.define_type(id, layout)?;
            }
            op if op != UNKNOWN && self.has_result(instruction) => {
                let value = instruction.with_result()?;
                if op == Op::ConstantFunctionPointerINTEL {
                    self.indirect_functions.insert(value.id(0)?);
                }
                let earlier = self.globals.insert(value.result, location);
                ensure!(earlier.is_none(), "an id is defined twice");
            }
            _ => {
                let refusal = instruction.unsupported();
                self.module_refusals.entry(location.base).or_insert(refusal);
            }
        }
        Ok(())
    }

    fn index_decoration(&mut self, instruction: Instruction) -> Result {
        let id = instruction.id(0)?;
        let number = instruction.word(1)?;
        if number == Decoration::LinkageAttributes as u32 {
            let linkage = Linkage::read(instruction.skip(2))?;
            if linkage.kind != LinkageType::Import {
                self.exports.entry(linkage.name.clone()).or_insert(id);
            }
            self.linkages.insert(id, linkage);
        } else if !decorations::is_hint(number) {
            self.has_packed_types |= number == Decoration::CPacked as u32;
            self.decorate(id, &[instruction.location])?;
        }
        Ok(())
    }

    fn decorate(&mut self, id: Id, locations: &[Location]) -> Result {
        let all = self.decorations.entry(id).or_default();
        all.extend(locations);
        ensure!(
            all.len() <= MAX_DECORATIONS,
            "an id has more than {MAX_DECORATIONS} decorations"
        );
        Ok(())
    }

    fn define_type(&mut self, id: Id, layout: Result<Layout>) -> Result {
        let earlier = self.types.insert(id, layout);
        ensure!(earlier.is_none(), "a type is declared twice");
        Ok(())
    }

    fn index_function<'a>(
        &mut self,
        head: Instruction,
        rest: impl Iterator<Item = Instruction<'a>>,
    ) -> Result {
        let mut function = Function {
            head: head.location,
            has_body: false,
            calls: Vec::new(),
        };
        for instruction in rest {
            match instruction.op {
                Op::FunctionEnd => {
                    self.functions.insert(head.id(1)?, function);
                    return Ok(());
                }
                Op::Label => function.has_body = true,
                Op::FunctionCall => function.calls.push(instruction.id(2)?),
                _ => {}
            }
        }
        bail!("the module ends inside a function")
    }

    /// An instruction has a result if its first operand is a type.
    pub(super) fn has_result(&self, instruction: Instruction) -> bool {
        let starts_with_a_literal = instruction.op == Op::LoopControlINTEL;
        !starts_with_a_literal
            && instruction
                .id(0)
                .is_ok_and(|id| self.types.contains_key(&id))
    }

    /// The instruction at a location, and those that follow it.
    fn starting_at(&self, location: Location) -> impl Iterator<Item = Instruction<'_>> {
        self.modules[&location.base].instructions_from(location.word, location.base)
    }

    fn at(&self, location: Location) -> Instruction<'_> {
        let first = self.starting_at(location).next();
        first.expect("a location comes from an instruction")
    }

    pub(super) fn decorating(&self, id: Id) -> impl Iterator<Item = Instruction<'_>> {
        let locations = self.decorations.get(&id).into_iter().flatten();
        locations.map(|&location| self.at(location))
    }

    pub(super) fn execution_modes(&self, kernel: Id) -> impl Iterator<Item = Instruction<'_>> {
        let locations = self.modes.get(&kernel).into_iter().flatten();
        locations.map(|&location| self.at(location))
    }

    /// The members of a struct or of a composite constant, which may take several instructions.
    pub(super) fn constituents(&self, first: Instruction) -> Result<Vec<Id>> {
        let mut ids = first.ids()?;
        for next in self.starting_at(first.location).skip(1) {
            match next.op {
                Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL => ids.extend(next.ids()?),
                _ => break,
            }
        }
        Ok(ids)
    }

    pub(super) fn global(&self, id: Id) -> Result<Instruction<'_>> {
        match self.globals.get(&id) {
            Some(&location) => self.at(location).with_result(),
            None => bail!("%{id} is used where it is not defined"),
        }
    }

    pub(super) fn all_globals(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.globals.keys().flat_map(|&id| self.global(id))
    }

    pub(super) fn string(&self, id: Id) -> Option<String> {
        Some(self.at(*self.strings.get(&id)?).text(1))
    }

    /// The value that the program gave to a specialization constant.
    pub(super) fn specialized(&self, constant: Instruction) -> Result<Option<u64>> {
        let given = &self.modules[&constant.location.base].constants;
        let id = self.decorations(constant.result)?.specialization;
        Ok(id.and_then(|id| given.get(&id).copied()))
    }

    /// A function's instructions, from its `OpFunction` up to its `OpFunctionEnd`.
    pub(super) fn function(&self, id: Id) -> Result<impl Iterator<Item = Instruction<'_>>> {
        let function = self.functions.get(&id).filter(|function| function.has_body);
        let head = function.ok_or_else(|| self.undefined(id))?.head;
        if let Some(refusal) = self.module_refusals.get(&head.base) {
            return Err(refusal.clone());
        }
        Ok(self
            .starting_at(head)
            .take_while(|each| each.op != Op::FunctionEnd))
    }

    pub(super) fn linkage(&self, id: Id) -> Option<&Linkage> {
        self.linkages.get(&id)
    }

    pub(super) fn import_name(&self, id: Id) -> Option<&str> {
        let linkage = self.linkage(id)?;
        (linkage.kind == LinkageType::Import).then_some(&linkage.name)
    }

    /// The name by which a function may be one that the translator supplies.
    pub(super) fn function_name(&self, id: Id) -> Option<&str> {
        let linkage_name = self.linkage(id).map(|linkage| linkage.name.as_str());
        linkage_name.or(self.helper_names.get(&id).map(String::as_str))
    }

    /// The definition that a function's or a variable's id stands for.
    pub(super) fn resolve(&self, id: Id) -> Id {
        let shared = self
            .linkage(id)
            .filter(|linkage| linkage.kind != LinkageType::Export);
        let export = shared.and_then(|linkage| self.exports.get(&linkage.name));
        export.copied().unwrap_or(id)
    }

    pub(super) fn undefined(&self, id: Id) -> Error {
        Error(match self.import_name(id) {
            Some(name) if is_reserved(name) => format!("the function {name:?} is not supported"),
            Some(name) => format!("no module defines {name:?}; link the one that does"),
            None => format!("%{id} has no definition"),
        })
    }

    /// Fails if a kernel calls a function that the program should have supplied.
    pub fn check_imports(&self) -> Result {
        let mut seen = HashSet::new();
        for kernel in &self.kernels {
            let mut waiting = vec![kernel.function];
            while let Some(id) = waiting.pop().map(|id| self.resolve(id)) {
                if self.import_name(id).is_some_and(|name| !is_reserved(name)) {
                    return Err(self.undefined(id).in_kernel(&kernel.name));
                }
                if seen.insert(id)
                    && let Some(function) = self.functions.get(&id)
                {
                    waiting.extend(&function.calls);
                }
            }
        }
        Ok(())
    }
}

fn is_type(instruction: Instruction) -> bool {
    instruction.op.is_type() || JOINT_MATRIX_TYPES.contains(&instruction.code)
}

/// Whether a name belongs to a compiler or a driver, and not to the program.
fn is_reserved(name: &str) -> bool {
    let unmangled = name.strip_prefix("_Z").map_or(name, |rest| {
        rest.trim_start_matches(|letter: char| letter.is_ascii_digit())
    });
    ["llvm.", "__", "intel_"]
        .iter()
        .any(|prefix| unmangled.starts_with(prefix))
}
