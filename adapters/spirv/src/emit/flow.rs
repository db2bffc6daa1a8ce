//! Branches, phis, calls and returns.

use super::Form;
use super::prelude::*;

impl<'a> Body<'_, 'a> {
    /// Each phi has variables that its predecessors set, and that it reads when its block starts.
    pub fn survey(&mut self, body: &[Instruction<'a>]) -> Result {
        for &phi in body.iter().filter(|instruction| instruction.op == Op::Phi) {
            self.named("p", phi)?
                .iter()
                .try_for_each(|leaf| self.declare(&format!("{} {leaf}", leaf.ty)))?;
            for &[value, block] in phi.ids()?.as_chunks().0 {
                self.edges.entry(block).or_default().push((phi, value));
            }
        }
        self.is_forwarder = body.iter().map(|instruction| instruction.op).eq([
            Op::Label,
            Op::FunctionCall,
            Op::Return,
        ]);
        Ok(())
    }

    pub fn flow(&mut self, instruction: Instruction<'a>) -> Option<Result> {
        Some(match instruction.op {
            Op::Label => instruction.id(0).and_then(|label| {
                self.block = label;
                self.line(&format!("b{label}:;"))
            }),
            Op::Phi => self.named("p", instruction).and_then(|leaves| {
                self.set(
                    instruction,
                    &Vec::from_iter(leaves.into_iter().map(|leaf| leaf.text)),
                )
            }),
            Op::Branch | Op::BranchConditional | Op::Switch => self.branch(instruction),
            Op::Return => self.line("return;"),
            Op::ReturnValue => self.return_value(instruction),
            Op::Unreachable => self.unreachable(),
            Op::FunctionCall => self.call(instruction),
            Op::AssumeTrueKHR => instruction
                .id(0)
                .and_then(|id| self.scalar(id))
                .and_then(|holds| self.line(&format!("ASSUME({holds});"))),
            Op::Nop
            | Op::Line
            | Op::NoLine
            | Op::LoopMerge
            | Op::SelectionMerge
            | Op::LoopControlINTEL
            | Op::LifetimeStart
            | Op::LifetimeStop
            | Op::SubgroupBlockPrefetchINTEL => Ok(()),
            _ => return None,
        })
    }

    fn branch(&mut self, branch: Instruction) -> Result {
        for (phi, value) in self.edges.remove(&self.block).unwrap_or_default() {
            let (places, leaves) = (self.named("p", phi)?, self.incoming(value, phi)?);
            places
                .iter()
                .zip(leaves)
                .try_for_each(|(place, leaf)| self.line(&format!("{place} = {leaf};")))?;
        }
        let statement = match branch.op {
            Op::Branch => format!("goto b{};", branch.id(0)?),
            Op::BranchConditional => format!(
                "if ({}) goto b{}; else goto b{};",
                self.scalar(branch.id(0)?)?,
                branch.id(1)?,
                branch.id(2)?
            ),
            _ => {
                let (selector, mut cases) = (self.scalar(branch.id(0)?)?, String::new());
                let words = selector.ty.bits().div_ceil(32) as usize;
                for at in (2..branch.operands.len()).step_by(words + 1) {
                    let number =
                        branch.number(at, words == 2)? & u64::MAX >> (64 - selector.ty.bits());
                    cases += &format!("case {number}u: goto b{}; ", branch.id(at + words)?);
                }
                format!(
                    "switch ({}) {{ {cases}default: goto b{}; }}",
                    selector.seen(View::Wrapping),
                    branch.id(1)?
                )
            }
        };
        self.line(&statement)
    }

    /// One of the values that a phi or a selection chooses from.
    pub fn incoming(&mut self, value: Id, choice: Instruction) -> Result<Vec<Leaf>> {
        let types = self.types(choice)?;
        let leaves = match (self.linked.literal(value), &types[..]) {
            (Some((Scalar::Pointer(_), _)), [ty]) => vec![ty.literal(0)],
            _ => self.known(value)?,
        };
        self.fit(leaves, &types)
    }

    fn return_value(&mut self, instruction: Instruction) -> Result {
        let leaves = self.operand(instruction.id(0)?)?;
        if let [leaf] = &leaves[..] {
            return self.line(&format!("return {leaf};"));
        }
        leaves
            .iter()
            .zip(0..)
            .try_for_each(|(leaf, index)| self.line(&format!("*result{index} = {leaf};")))?;
        self.line("return;")
    }

    /// A failed assertion gets here where the driver cannot stop a kernel.
    fn unreachable(&mut self) -> Result {
        let function = self
            .linked
            .function(self.program.calls.last().copied().unwrap_or(0))?;
        self.line(if self.linked.ty(function.returns)?.scalars == 1 {
            "return 0;"
        } else {
            "return;"
        })
    }

    fn call(&mut self, call: Instruction) -> Result {
        if let Some(outcome) = self.import(call) {
            return outcome;
        }
        let id = self.linked.resolve(call.id(0)?);
        let (function, given, mut arguments) =
            (self.linked.function(id)?, call.skip(1).ids()?, Vec::new());
        ensure!(
            given.len() == function.parameters.len(),
            "{}",
            self.malformed()
        );
        for (parameter, argument) in function.parameters.iter().zip(given) {
            arguments.push(
                match self.linked.notes(parameter.result).is_by_value && !self.is_forwarder {
                    true => vec![self.copy_for(*parameter, argument)?],
                    false if self.program.has_generic_space() => self.operand(argument)?,
                    false => self.known(argument)?,
                },
            );
        }
        let results = self
            .types(call)?
            .into_iter()
            .map(|ty| self.variable(ty))
            .collect::<Result<Vec<_>>>()?;
        self.invoke(id, &results, arguments)?;
        self.alias(call, results)
    }

    fn copy_for(&mut self, parameter: Instruction, argument: Id) -> Result<Leaf> {
        let (bytes, alignment) = self.extent(parameter)?;
        let (copy, (from, _)) = (self.storage(bytes, alignment)?, self.pointer(argument)?);
        self.copy_bytes(&copy, &from, bytes, alignment)?;
        Ok(copy)
    }

    /// Writes the function in the form that these arguments need, and a call to it.
    pub fn invoke(&mut self, function: Id, results: &[Leaf], arguments: Vec<Vec<Leaf>>) -> Result {
        let space = |(leaves, parameter): (&Vec<Leaf>, &Instruction)| match leaves[..] {
            [
                Leaf {
                    ty: Scalar::Pointer(space),
                    ..
                },
            ] if self.linked.space(parameter.ty).is_some() => Some(space),
            _ => None,
        };
        let spaces = arguments
            .iter()
            .zip(&self.linked.function(function)?.parameters)
            .map(space)
            .collect();
        let (name, needs) = self.program.function(Form {
            function,
            is_exact: self.is_exact,
            spaces,
        })?;
        let (assignment, outputs) = if let [result] = results {
            (format!("{result} = "), &[][..])
        } else {
            (String::new(), results)
        };
        let all = outputs
            .iter()
            .map(|output| format!("&{output}"))
            .chain(arguments.into_iter().flatten().map(|leaf| leaf.text));
        let all: Vec<_> = all
            .chain(needs.implicit.iter().map(|implicit| implicit.name()))
            .collect();
        self.needs.implicit.extend(needs.implicit);
        self.needs.loses_origin |= needs.loses_origin;
        self.needs.trusts_generic = self.needs.trusts_generic.take().or(needs.trusts_generic);
        self.line(&format!("{assignment}{name}({});", all.join(", ")))
    }
}
