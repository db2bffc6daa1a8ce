//! A function's parameters and blocks, and the branches between them.
//!
//! A block is read when a branch to it has been, so its dominators come first. Code that a
//! specialization constant turns off is never read, and may hold what cannot be translated.

use super::Context;
use super::prelude::*;
use crate::ir::{self, BlockId, ENTRY, Edge, Exit, Function, Terminator, Unroll};
use spirv::{FunctionControl, LoopControl};
use std::collections::HashMap;

/// A function as the module gives it.
pub struct Source<'a> {
    pub head: Instruction<'a>,
    pub parameters: Vec<Instruction<'a>>,
    first_label: Id,
    /// The instructions after each label.
    blocks: HashMap<Id, Vec<Instruction<'a>>>,
}

impl<'a> Source<'a> {
    pub fn of(context: &Context<'a>, id: Id) -> Result<Self> {
        let linked = context.linked;
        let mut instructions = linked.function(id)?;
        let head = instructions.next().ok_or_else(|| linked.undefined(id))?;
        let mut source = Self {
            head: head.with_result()?,
            parameters: Vec::new(),
            first_label: 0,
            blocks: HashMap::new(),
        };
        let mut label = 0;
        for mut instruction in instructions {
            context.budget.spend(1)?;
            if linked.has_result(instruction) {
                instruction = instruction.with_result()?;
            }
            match instruction.op {
                Op::FunctionParameter => source.parameters.push(instruction),
                Op::Label => {
                    label = instruction.id(0)?;
                    if source.first_label == 0 {
                        source.first_label = label;
                    }
                }
                Op::Line | Op::NoLine => source.blocks.entry(label).or_default().push(instruction),
                Op::ExtInst if label == 0 => {}
                _ if label == 0 => return Err(instruction.malformed()),
                _ => source.blocks.entry(label).or_default().push(instruction),
            }
        }
        Ok(source)
    }

    /// Whether the function does nothing but make one call.
    fn only_forwards(&self) -> bool {
        let body = self.blocks.get(&self.first_label).into_iter().flatten();
        let ops = body.map(|each| each.op);
        ops.filter(|op| !matches!(op, Op::Line | Op::NoLine))
            .eq([Op::FunctionCall, Op::Return])
    }
}

/// A block to which a branch has been read.
struct Target {
    block: BlockId,
    /// What its phis take, by the label of the block that branches to it.
    incoming: HashMap<Id, Vec<Id>>,
}

struct Flow<'s, 'a> {
    source: &'s Source<'a>,
    targets: HashMap<Id, Target>,
    waiting: Vec<Id>,
    /// The label of the block that is being read.
    label: Id,
}

impl Context<'_> {
    pub fn read_function(&mut self, id: Id) -> Result<Function> {
        let source = Source::of(self, id)?;
        // This refuses the decorations that change how a function computes.
        self.linked.decorations(id)?;
        let control = FunctionControl::from_bits_retain(source.head.word(0)?);
        let is_unoptimised = control.contains(FunctionControl::OPT_NONE_EXT);

        let mut function = Function::default();
        function.returns = self.linked.scalar_types(source.head.ty)?;
        function.is_no_inline = control.contains(FunctionControl::DONT_INLINE) && !is_unoptimised;
        let mut reader = Reader::new(self, &mut function);
        reader.is_unoptimised = is_unoptimised;
        reader.read_body(&source)?;
        ensure!(
            ir::definitions_dominate_uses(&function),
            "a value is used where it is not defined"
        );
        Ok(function)
    }
}

impl Reader<'_, '_> {
    fn read_body(&mut self, source: &Source) -> Result {
        for &parameter in &source.parameters {
            let decorations = self.define_as_parameter(parameter, ENTRY)?;
            if decorations.is_by_value && source.only_forwards() {
                self.spare_copies.insert(parameter.result);
            }
        }
        let mut flow = Flow {
            source,
            targets: HashMap::new(),
            waiting: Vec::new(),
            label: 0,
        };
        let first = self.edge(&mut flow, source.first_label)?;
        while let Some(label) = flow.waiting.pop() {
            flow.label = label;
            self.builder.block = flow.targets[&label].block;
            self.builder.line = None;
            self.read_block(&mut flow)?;
        }
        // The entry block ends last, because it gains each constant when that is first used.
        self.builder.block = ENTRY;
        self.builder.jump(first.target, first.arguments);
        Ok(())
    }

    fn define_as_parameter(
        &mut self,
        instruction: Instruction,
        block: BlockId,
    ) -> Result<super::decorations::Decorations> {
        let mut values = Vec::new();
        for ty in self.types(instruction)? {
            values.push(self.builder.function.add_parameter(block, ty));
        }
        self.context.budget.spend(values.len())?;
        self.define(instruction, values)?;
        let decorations = self.linked.decorations(instruction.result)?;
        if decorations.is_volatile {
            self.volatile_pointers.insert(instruction.result);
        }
        Ok(decorations)
    }

    fn read_block(&mut self, flow: &mut Flow) -> Result {
        for &instruction in &flow.source.blocks[&flow.label] {
            let terminator = match instruction.op {
                Op::Phi => continue,
                Op::Branch | Op::BranchConditional | Op::Switch => {
                    self.branch(flow, instruction)?
                }
                Op::Return | Op::ReturnValue => {
                    Terminator::leave(self.joined(&instruction.ids()?)?)
                }
                Op::Unreachable => Terminator::default(),
                _ => {
                    self.read(instruction)?;
                    continue;
                }
            };
            self.builder.terminate(terminator);
            ensure!(!self.builder.has_misfit, "{}", instruction.malformed());
            return Ok(());
        }
        bail!("a block does not end in a branch or a return")
    }

    fn branch(&mut self, flow: &mut Flow, branch: Instruction) -> Result<Terminator> {
        let mut terminator = Terminator {
            kind: Exit::Jump,
            ..Terminator::default()
        };
        let mut labels = Vec::new();
        if branch.op == Op::Branch {
            labels.push(branch.id(0)?);
        } else {
            let selector = self.scalar(branch, 0)?;
            terminator.operands.push(selector);
            terminator.kind = match (branch.op, self.builder.ty(selector)) {
                (Op::BranchConditional, Type::Bool) => {
                    labels.extend([branch.id(1)?, branch.id(2)?]);
                    Exit::Branch
                }
                (Op::Switch, ty @ Type::Int(_)) => Exit::Switch(cases(branch, ty, &mut labels)?),
                _ => return Err(branch.malformed()),
            };
            if let Some(bits) = self.builder.function.constant_bits(selector) {
                labels = vec![labels[terminator.kind.edge_for(bits)]];
                terminator.kind = Exit::Jump;
                terminator.operands.clear();
            }
        }
        for label in labels {
            terminator.edges.push(self.edge(flow, label)?);
        }
        Ok(terminator)
    }

    fn edge(&mut self, flow: &mut Flow, label: Id) -> Result<Edge> {
        if !flow.targets.contains_key(&label) {
            let target = self.new_target(flow.source, label)?;
            flow.targets.insert(label, target);
            flow.waiting.push(label);
        }
        let target = &flow.targets[&label];
        let incoming = target.incoming.get(&flow.label);
        let arguments = self.joined(incoming.map_or(&[], Vec::as_slice))?;
        let expected = self.builder.function.blocks[target.block].parameters.len();
        ensure!(
            arguments.len() == expected,
            "the operands of OpPhi do not fit"
        );
        Ok(Edge {
            target: target.block,
            arguments,
        })
    }

    fn new_target(&mut self, source: &Source, label: Id) -> Result<Target> {
        let Some(instructions) = source.blocks.get(&label) else {
            bail!("%{label} is not a block");
        };
        let mut target = Target {
            block: self.builder.function.add_block(&[]),
            incoming: HashMap::new(),
        };
        let phis = instructions.iter().filter(|each| each.op == Op::Phi);
        for (index, &phi) in phis.enumerate() {
            self.define_as_parameter(phi, target.block)?;
            for &[value, from] in phi.ids()?.as_chunks().0 {
                // A switch may lead here more than once, and the phi then repeats its value.
                let taken = target.incoming.entry(from).or_default();
                if taken.len() == index {
                    taken.push(value);
                }
            }
        }
        Ok(target)
    }

    /// The other controls of a loop are hints that no compiler here takes.
    pub fn loop_hint(&mut self, instruction: Instruction) -> Result<Values> {
        let operands = instruction.skip(if instruction.op == Op::LoopMerge {
            2
        } else {
            0
        });
        let control = LoopControl::from_bits_retain(operands.word(0)?);
        let unroll = if control.contains(LoopControl::DONT_UNROLL) {
            Some(Unroll::Never)
        } else if control.contains(LoopControl::PARTIAL_COUNT) {
            let with_a_number = LoopControl::DEPENDENCY_LENGTH
                | LoopControl::MIN_ITERATIONS
                | LoopControl::MAX_ITERATIONS
                | LoopControl::ITERATION_MULTIPLE
                | LoopControl::PEEL_COUNT;
            let earlier = (control & with_a_number).bits().count_ones() as usize;
            Some(Unroll::Times(
                operands.word(1 + earlier)?.clamp(1, i32::MAX as u32),
            ))
        } else {
            control
                .contains(LoopControl::UNROLL)
                .then_some(Unroll::Fully)
        };
        self.builder.function.blocks[self.builder.block].unroll = unroll;
        Ok(Vec::new())
    }
}

/// The numbers of a switch. Their labels, and then the default's, are added to `labels`.
fn cases(switch: Instruction, ty: Type, labels: &mut Vec<Id>) -> Result<Vec<u64>> {
    let words = ty.bits().div_ceil(32) as usize;
    let mut numbers = Vec::new();
    for at in (2..switch.operands.len()).step_by(words + 1) {
        numbers.push(switch.number(at, ty.bits())? & ty.mask());
        labels.push(switch.id(at + words)?);
    }
    labels.push(switch.id(1)?);
    Ok(numbers)
}
