//! Taking vectors and structs apart, putting them together, and choosing between values.
//!
//! A composite is only a list of scalars here, so most of these add no instruction.

use super::prelude::*;

/// The component at an index that need not be a constant.
pub fn pick(builder: &mut Builder, components: &[Value], index: Value) -> Option<Value> {
    let (&first, others) = components.split_first()?;
    let mut picked = first;
    for (position, &component) in (1..).zip(others) {
        let is_it = is_position(builder, index, position);
        picked = builder.select(is_it, component, picked);
    }
    Some(picked)
}

fn is_position(builder: &mut Builder, index: Value, position: u64) -> Value {
    if position > builder.ty(index).mask() {
        return builder.constant(Type::Bool, 0);
    }
    builder.compare_with(Comparison::Equal, index, position)
}

impl Reader<'_, '_> {
    pub fn same_object(&mut self, instruction: Instruction) -> Result<Values> {
        self.inherit_volatility(instruction)?;
        self.values(instruction, 0)
    }

    pub fn extract(&mut self, extract: Instruction) -> Result<Values> {
        let whole = self.values(extract, 0)?;
        let part = self
            .linked
            .part(self.type_of(extract.id(0)?)?, extract.skip(1).operands)?;
        Ok(whole.get(part).ok_or_else(|| extract.malformed())?.into())
    }

    pub fn insert(&mut self, insert: Instruction) -> Result<Values> {
        let mut whole = self.values(insert, 1)?;
        let part = self.linked.part(insert.ty, insert.skip(2).operands)?;
        ensure!(whole.get(part.clone()).is_some(), "{}", insert.malformed());
        whole.splice(part, self.values(insert, 0)?);
        Ok(whole)
    }

    pub fn shuffle_components(&mut self, shuffle: Instruction) -> Result<Values> {
        const UNDEFINED: u32 = u32::MAX;
        let both = self.joined(&[shuffle.id(0)?, shuffle.id(1)?])?;
        let mut chosen = Vec::new();
        for &index in shuffle.skip(2).operands {
            let index = if index == UNDEFINED {
                0
            } else {
                index as usize
            };
            chosen.push(*both.get(index).ok_or_else(|| shuffle.malformed())?);
        }
        Ok(chosen)
    }

    pub fn extract_dynamic(&mut self, extract: Instruction) -> Result<Values> {
        let vector = self.values(extract, 0)?;
        let index = self.scalar(extract, 1)?;
        Ok(pick(&mut self.builder, &vector, index)
            .into_iter()
            .collect())
    }

    pub fn insert_dynamic(&mut self, insert: Instruction) -> Result<Values> {
        let mut vector = self.values(insert, 0)?;
        let new = self.scalar(insert, 1)?;
        let index = self.scalar(insert, 2)?;
        for (position, component) in (0..).zip(&mut vector) {
            let is_it = is_position(&mut self.builder, index, position);
            *component = self.builder.select(is_it, new, *component);
        }
        Ok(vector)
    }

    pub fn any_or_all(&mut self, instruction: Instruction) -> Result<Values> {
        let op = if instruction.op == Op::Any { Or } else { And };
        let vector = self.values(instruction, 0)?.into_iter();
        let result = vector.reduce(|so_far, next| self.builder.integer(op, so_far, next));
        Ok(result.into_iter().collect())
    }

    pub fn select(&mut self, select: Instruction) -> Result<Values> {
        self.map(select, |builder, [condition, yes, no], ty| {
            let [yes, no] = [yes, no].map(|value| builder.fit(value, ty));
            builder.select(condition, yes, no)
        })
    }
}
