//! The state of reading one function, and how its instructions find their operands.

use super::Context;
use super::decorations::Decorations;
use super::linked::Linked;
use super::prelude::*;
use super::types::MAX_NESTING;
use crate::ir::{ENTRY, Function, Rounding};
use std::collections::{HashMap, HashSet};

/// The scalars of one SPIR-V value.
pub type Values = Vec<Value>;

struct Operand {
    ty: Id,
    values: Values,
}

pub(super) struct Reader<'r, 'a> {
    pub context: &'r mut Context<'a>,
    pub linked: &'a Linked,
    pub builder: Builder<'r>,
    operands: HashMap<Id, Operand>,
    /// Those of the instruction that is being read.
    pub decorations: Decorations,
    /// The pointers into objects that are decorated as volatile.
    pub volatile_pointers: HashSet<Id>,
    /// The parameter of each by-value copy that a call may take over, since nothing else uses it.
    pub spare_copies: HashSet<Id>,
    /// The function was compiled without optimisation.
    pub is_unoptimised: bool,
    /// How many constant expressions are being read, one inside the other.
    nesting: u32,
    counted_values: usize,
}

impl<'r, 'a> Reader<'r, 'a> {
    pub fn new(context: &'r mut Context<'a>, function: &'r mut Function) -> Self {
        Self {
            linked: context.linked,
            context,
            builder: Builder::new(function),
            operands: HashMap::new(),
            decorations: Decorations::default(),
            volatile_pointers: HashSet::new(),
            spare_copies: HashSet::new(),
            is_unoptimised: false,
            nesting: 0,
            counted_values: 0,
        }
    }

    /// Reads an instruction that is not control flow, and defines its result if it has one.
    pub fn read(&mut self, instruction: Instruction) -> Result {
        let own = self.linked.decorations(instruction.result)?;
        let outer = std::mem::replace(&mut self.decorations, own);
        let values = self.dispatch(instruction)?;
        // An instruction takes these two away if it obeys them.
        let unused = std::mem::replace(&mut self.decorations, outer);
        ensure!(
            matches!(unused.rounding, None | Some(Rounding::NearestEven)) && !unused.saturates,
            "{} is not supported with FPRoundingMode or SaturatedConversion",
            instruction.name()
        );
        ensure!(!self.builder.has_misfit, "{}", instruction.malformed());

        let value_count = self.builder.function.value_count();
        let new_values = value_count - std::mem::replace(&mut self.counted_values, value_count);
        self.context.budget.spend(1 + new_values + values.len())?;
        if unused.is_volatile {
            self.volatile_pointers.insert(instruction.result);
        }
        if instruction.result != 0 {
            self.define(instruction, values)?;
        }
        Ok(())
    }

    /// A pointer may keep a space other than the one that its type names.
    pub fn define(&mut self, instruction: Instruction, values: Values) -> Result {
        let declared = self.types(instruction)?;
        let fits = |(&value, &ty): (&Value, &Type)| match (self.builder.ty(value), ty) {
            (Type::Pointer(_), Type::Pointer(_)) => true,
            (actual, _) => actual == ty,
        };
        let is_right = values.len() == declared.len() && values.iter().zip(&declared).all(fits);
        ensure!(is_right, "{}", instruction.malformed());
        let ty = instruction.ty;
        let earlier = self
            .operands
            .insert(instruction.result, Operand { ty, values });
        ensure!(earlier.is_none(), "an id is defined twice");
        Ok(())
    }

    /// The types of the scalars of an instruction's result.
    pub fn types(&self, instruction: Instruction) -> Result<Vec<Type>> {
        self.linked.scalar_types(instruction.ty)
    }

    /// The type of the first of them.
    pub fn first_type(&self, instruction: Instruction) -> Result<Type> {
        let first = self.types(instruction)?.first().copied();
        first.ok_or_else(|| instruction.malformed())
    }

    /// An operand's SPIR-V type.
    pub fn type_of(&self, id: Id) -> Result<Id> {
        match self.operands.get(&id) {
            Some(operand) => Ok(operand.ty),
            None => Ok(self.linked.global(id)?.ty),
        }
    }

    pub fn operand(&mut self, id: Id) -> Result<Values> {
        if !self.operands.contains_key(&id) {
            self.read_global(id)?;
        }
        let values = self.operands[&id].values.clone();
        self.context.budget.spend(values.len())?;
        Ok(values)
    }

    /// Constants are read when they are first used, into the entry block, which dominates all.
    fn read_global(&mut self, id: Id) -> Result {
        let mut global = self.linked.global(id)?;
        if let Some(literal) = self.linked.literal(id)? {
            let value = self.builder.constant(literal.ty, literal.bits);
            return self.define(global, vec![value]);
        }
        if global.op == Op::SpecConstantOp {
            global = global.unwrapped()?;
        }
        ensure!(
            self.nesting < MAX_NESTING,
            "constants nest more than {MAX_NESTING} deep"
        );
        let calls = matches!(global.op, Op::FunctionCall | Op::FunctionPointerCallINTEL);
        ensure!(!calls, "a constant calls a function");

        let block = std::mem::replace(&mut self.builder.block, ENTRY);
        self.nesting += 1;
        self.read(global)?;
        self.nesting -= 1;
        let last = std::mem::replace(&mut self.builder.block, block);
        ensure!(
            last == ENTRY,
            "{} is not supported in a constant",
            global.name()
        );
        Ok(())
    }

    pub fn is_reading_a_global(&self) -> bool {
        self.nesting > 0
    }

    /// The operand at `index`.
    pub fn values(&mut self, instruction: Instruction, index: usize) -> Result<Values> {
        self.operand(instruction.id(index)?)
    }

    /// The operand at `index`, which must be one scalar.
    pub fn scalar(&mut self, instruction: Instruction, index: usize) -> Result<Value> {
        match self.values(instruction, index)?[..] {
            [value] => Ok(value),
            _ => Err(instruction.malformed()),
        }
    }

    /// The same for an integer, which is extended with zeros or truncated to `ty`.
    pub fn unsigned(&mut self, instruction: Instruction, index: usize, ty: Type) -> Result<Value> {
        let value = self.scalar(instruction, index)?;
        Ok(self.builder.resize(value, ty, false))
    }

    /// The operand at `index`, which must be a constant.
    pub fn known(&mut self, instruction: Instruction, index: usize) -> Result<u64> {
        let value = self.scalar(instruction, index)?;
        match self.builder.function.constant_bits(value) {
            Some(bits) => Ok(bits),
            None => bail!("an operand of {} must be a constant", instruction.name()),
        }
    }

    /// The scalars of these operands, one after the other.
    pub fn joined(&mut self, ids: &[Id]) -> Result<Values> {
        let mut values = Vec::new();
        for &id in ids {
            values.extend(self.operand(id)?);
        }
        Ok(values)
    }

    /// For each of `count` components, that component of each operand. A scalar serves them all.
    pub fn by_component(&mut self, instruction: Instruction, count: usize) -> Result<Vec<Values>> {
        let mut rows = vec![Vec::new(); count];
        for id in instruction.ids()? {
            let values = self.operand(id)?;
            let fits = values.len() == 1 || values.len() == count;
            ensure!(fits, "{}", instruction.malformed());
            self.context.budget.spend(count)?;
            for (row, &value) in rows.iter_mut().zip(values.iter().cycle()) {
                row.push(value);
            }
        }
        Ok(rows)
    }

    /// Makes a result component by component from the first `N` operands. `each` also gets the
    /// component's type.
    pub fn map<const N: usize>(
        &mut self,
        instruction: Instruction,
        mut each: impl FnMut(&mut Builder, [Value; N], Type) -> Value,
    ) -> Result<Values> {
        let types = self.types(instruction)?;
        let mut first = instruction;
        first.operands = instruction
            .operands
            .get(..N)
            .ok_or_else(|| instruction.malformed())?;
        let mut results = Vec::new();
        for (row, ty) in self
            .by_component(first, types.len())?
            .into_iter()
            .zip(types)
        {
            let operands = std::array::from_fn(|index| row[index]);
            results.push(each(&mut self.builder, operands, ty));
        }
        Ok(results)
    }
}
