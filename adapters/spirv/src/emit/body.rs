//! The text of one function, and the values in it.

use super::leaf::fill;
use super::prelude::*;
use super::{Form, Needs, Program};
use crate::linked::Linked;
use crate::types::NESTING;
use std::collections::HashMap;

pub struct Body<'p, 'a> {
    pub program: &'p mut Program<'a>,
    pub linked: &'a Linked<'a>,
    pub is_exact: bool,
    pub needs: Needs,
    /// Where pointers lead, if that is better known than their types say.
    pub spaces: HashMap<Id, Space>,
    /// By the block that they come from, each phi with its value.
    pub edges: HashMap<Id, Vec<(Instruction<'a>, Id)>>,
    pub block: Id,
    /// It only passes its parameters on to another function.
    pub is_forwarder: bool,
    pub current: Option<Instruction<'a>>,
    values: HashMap<Id, Vec<Leaf>>,
    /// A `goto` may not cross a declaration, so all come first.
    declarations: String,
    /// Works out the constants and global variables that the code uses.
    prologue: String,
    code: String,
    /// How many global values are being worked out.
    nesting: u32,
    variables: usize,
}

impl<'p, 'a> Body<'p, 'a> {
    pub fn new(program: &'p mut Program<'a>, is_exact: bool) -> Self {
        let (needs, spaces, edges, values, declarations, prologue, code) = Default::default();
        let (linked, block, is_forwarder, current, nesting, variables) =
            (program.linked, 0, false, None, 0, 0);
        Self {
            program,
            linked,
            is_exact,
            needs,
            spaces,
            edges,
            block,
            is_forwarder,
            current,
            values,
            declarations,
            prologue,
            code,
            nesting,
            variables,
        }
    }

    /// A value of several scalars is returned through the first parameters.
    pub fn function(mut self, form: &Form) -> Result<(String, Needs)> {
        let function = self.linked.function(form.function)?;
        let (returned, mut parameters) = (self.linked.scalars(function.returns)?, Vec::new());
        let returns = if let [(scalar, _)] = returned[..] {
            scalar.to_string()
        } else {
            parameters.extend(
                returned
                    .iter()
                    .zip(0..)
                    .map(|((ty, _), index)| format!("PRIVATE {ty}* result{index}")),
            );
            "void".into()
        };
        for (parameter, space) in function.parameters.iter().zip(&form.spaces) {
            self.spaces
                .extend(space.map(|space| (parameter.result, space)));
            let leaves = self.named("a", *parameter)?;
            parameters.extend(leaves.iter().map(|leaf| format!("{} {leaf}", leaf.ty)));
            self.alias(*parameter, leaves)?;
        }
        self.program.spend(16 * function.body.len())?;
        self.infer_spaces(&function.body)?;
        self.survey(&function.body)?;
        function
            .body
            .iter()
            .try_for_each(|&instruction| self.instruction(instruction))?;
        parameters.extend(
            self.needs
                .implicit
                .iter()
                .map(|implicit| implicit.parameter()),
        );
        let name = format!("function{}", self.program.written.len());
        let parameters = if parameters.is_empty() {
            "void".into()
        } else {
            parameters.join(", ")
        };
        Ok((
            name.clone(),
            self.finish(&format!("FUNCTION {returns} {name}({parameters})")),
        ))
    }

    pub fn finish(self, head: &str) -> Needs {
        self.program.output.source += &format!(
            "{head} {{\n{}{}{}}}\n\n",
            self.declarations, self.prologue, self.code
        );
        self.needs
    }

    fn instruction(&mut self, instruction: Instruction<'a>) -> Result {
        let outer = self.current.replace(instruction);
        let families = [
            Self::memory,
            Self::arithmetic,
            Self::flow,
            Self::composite,
            Self::convert,
            Self::extended,
            Self::group,
            Self::atomic,
        ];
        let Some(outcome) = families.iter().find_map(|family| family(self, instruction)) else {
            bail!("{} is not supported", instruction.name());
        };
        self.current = outer;
        outcome
    }

    pub fn current_name(&self) -> String {
        self.current
            .map_or("a parameter".into(), |instruction| instruction.name())
    }

    pub fn malformed(&self) -> crate::Error {
        crate::Error(format!(
            "the operands of {} do not fit",
            self.current_name()
        ))
    }

    pub fn line(&mut self, statement: &str) -> Result {
        self.program.spend(statement.len())?;
        *(if self.nesting > 0 {
            &mut self.prologue
        } else {
            &mut self.code
        }) += &format!("  {statement}\n");
        Ok(())
    }

    pub fn declare(&mut self, declaration: &str) -> Result {
        self.declarations += &format!("  {declaration};\n");
        self.program.spend(declaration.len())
    }

    pub fn fresh_name(&mut self) -> String {
        self.variables += 1;
        format!("v{}", self.variables)
    }

    pub fn variable(&mut self, ty: Scalar) -> Result<Leaf> {
        let text = self.fresh_name();
        self.declare(&format!("{ty} {text}"))?;
        Ok(Leaf { text, ty })
    }

    pub fn compute(&mut self, ty: Scalar, expression: &str) -> Result<Leaf> {
        let leaf = self.variable(ty)?;
        self.line(&format!("{leaf} = ({ty})({expression});"))?;
        Ok(leaf)
    }

    /// The types of a result's scalars.
    pub fn types(&self, value: Instruction) -> Result<Vec<Scalar>> {
        Ok(match self.space_of(value.result) {
            Some(space) => vec![Scalar::Pointer(space)],
            None => self
                .linked
                .scalars(value.ty)?
                .into_iter()
                .map(|scalar| scalar.0)
                .collect(),
        })
    }

    /// Leaves for a result, whose names can be told before it is reached.
    pub fn named(&self, prefix: &str, value: Instruction) -> Result<Vec<Leaf>> {
        let leaf = |(ty, index)| Leaf {
            text: format!("{prefix}{}_{index}", value.result),
            ty,
        };
        Ok(self.types(value)?.into_iter().zip(0..).map(leaf).collect())
    }

    /// Defines a result by one expression for each scalar.
    pub fn set(&mut self, value: Instruction, expressions: &[String]) -> Result {
        let types = self.types(value)?;
        ensure!(types.len() == expressions.len(), "{}", self.malformed());
        let leaves = types
            .into_iter()
            .zip(expressions)
            .map(|(ty, expression)| self.compute(ty, expression));
        let leaves = leaves.collect::<Result<_>>()?;
        self.alias(value, leaves)
    }

    /// Defines a result by scalars that exist.
    pub fn alias(&mut self, value: Instruction, leaves: Vec<Leaf>) -> Result {
        let leaves = self.fit(leaves, &self.types(value)?)?;
        self.values.insert(value.result, leaves);
        Ok(())
    }

    /// Casts pointers, and insists that all else has these types already.
    pub fn fit(&mut self, leaves: Vec<Leaf>, types: &[Scalar]) -> Result<Vec<Leaf>> {
        ensure!(leaves.len() == types.len(), "{}", self.malformed());
        let fit = |(leaf, &ty): (Leaf, &Scalar)| match ty {
            _ if leaf.ty == ty => Ok(leaf),
            Scalar::Pointer(space) => self.cast(&leaf, space),
            _ => Err(self.malformed()),
        };
        leaves.into_iter().zip(types).map(fit).collect()
    }

    /// An operand, in which a pointer has the space that it is known to lead to.
    pub fn known(&mut self, id: Id) -> Result<Vec<Leaf>> {
        if let Some((ty, bits)) = self.linked.literal(id) {
            return Ok(vec![ty.literal(bits)]);
        }
        if !self.values.contains_key(&id) {
            let value = self.linked.value(id)?;
            let is_global = self.linked.globals.contains(&id) && value.op != Op::FunctionCall;
            ensure!(
                is_global && self.nesting < NESTING,
                "%{id} is used before it is defined"
            );
            self.nesting += 1;
            self.instruction(value)?;
            self.nesting -= 1;
        }
        let leaves = self
            .values
            .get(&id)
            .ok_or_else(|| self.malformed())?
            .clone();
        self.program
            .spend(leaves.iter().map(|leaf| 8 + leaf.text.len()).sum())?;
        Ok(leaves)
    }

    /// An operand, as its type describes it.
    pub fn operand(&mut self, id: Id) -> Result<Vec<Leaf>> {
        let leaves = self.known(id)?;
        match (self.linked.space(self.linked.value(id)?.ty), &leaves[..]) {
            (Some(Space::Generic), [pointer]) => Ok(vec![self.cast(pointer, Space::Generic)?]),
            (Some(space), [pointer]) if pointer.ty != Scalar::Pointer(space) => {
                bail!(
                    "{} takes the address of a built-in variable",
                    self.current_name()
                )
            }
            _ => Ok(leaves),
        }
    }

    pub fn scalar(&mut self, id: Id) -> Result<Leaf> {
        let leaves = self.known(id)?;
        <[Leaf; 1]>::try_from(leaves)
            .map(|[leaf]| leaf)
            .map_err(|_| self.malformed())
    }

    /// Defines a result component by component. A scalar operand serves every component.
    pub fn map(
        &mut self,
        value: Instruction,
        operands: &[Id],
        mut each: impl FnMut(&mut Self, &[Leaf], Scalar) -> Result<String>,
    ) -> Result {
        let operands = operands
            .iter()
            .map(|&id| self.operand(id))
            .collect::<Result<Vec<_>>>()?;
        let mut expressions = Vec::new();
        for (index, ty) in self.types(value)?.into_iter().enumerate() {
            let lane = operands.iter().map(|leaves| {
                leaves
                    .get(if leaves.len() == 1 { 0 } else { index })
                    .cloned()
            });
            let lane = lane
                .collect::<Option<Vec<_>>>()
                .filter(|lane| !lane.is_empty())
                .ok_or_else(|| self.malformed())?;
            expressions.push(each(self, &lane, ty)?);
        }
        self.set(value, &expressions)
    }

    /// See [`fill`].
    pub fn filled(&self, pattern: &str, operands: &[Leaf], view: View) -> Result<String> {
        fill(pattern, operands, view).ok_or_else(|| self.malformed())
    }

    pub fn map_pattern(
        &mut self,
        value: Instruction,
        operands: &[Id],
        view: View,
        pattern: &str,
    ) -> Result {
        self.map(value, operands, |body, lane, ty| {
            Ok(ty.hold(view, body.filled(pattern, lane, view)?))
        })
    }
}
