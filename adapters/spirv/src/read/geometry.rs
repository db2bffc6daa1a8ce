//! The functions that take a whole vector: dot and cross products, lengths and directions.
//!
//! Vectors of halves are computed as floats.

use super::arithmetic::{float, round_to, widen_half};
use super::prelude::*;
use crate::ir::{FloatOp, Maths};
use spirv::OpenclStd100Op as Std;

impl Reader<'_, '_> {
    fn real_vector(&mut self, instruction: Instruction, index: usize) -> Result<Values> {
        let values = self.values(instruction, index)?.into_iter();
        Ok(values
            .map(|value| widen_half(&mut self.builder, value))
            .collect())
    }

    fn rounded(&mut self, instruction: Instruction, values: Values) -> Result<Values> {
        let pairs = values.into_iter().zip(self.types(instruction)?);
        Ok(pairs
            .map(|(value, ty)| round_to(&mut self.builder, value, ty))
            .collect())
    }

    pub fn dot(&mut self, instruction: Instruction) -> Result<Values> {
        let lefts = self.real_vector(instruction, 0)?;
        let rights = self.real_vector(instruction, 1)?;
        let mut sum = None;
        for (left, right) in lefts.into_iter().zip(rights) {
            let product = float(&mut self.builder, FloatOp::Multiply, left, right);
            sum = Some(match sum {
                Some(sum) => float(&mut self.builder, FloatOp::Add, sum, product),
                None => product,
            });
        }
        self.rounded(instruction, sum.into_iter().collect())
    }

    pub fn cross(&mut self, call: Instruction) -> Result<Values> {
        let left = self.real_vector(call, 0)?;
        let right = self.real_vector(call, 1)?;
        ensure!(left.len() >= 3 && right.len() >= 3, "{}", call.malformed());
        let builder = &mut self.builder;
        let mut product = Vec::new();
        for (first, second) in [(1, 2), (2, 0), (0, 1)] {
            let plus = float(builder, FloatOp::Multiply, left[first], right[second]);
            let minus = float(builder, FloatOp::Multiply, left[second], right[first]);
            product.push(float(builder, FloatOp::Subtract, plus, minus));
        }
        product.push(builder.constant(builder.ty(left[0]), 0));
        self.rounded(call, product)
    }

    /// The library takes four components, of which the missing ones are zero.
    pub fn length_or_direction(&mut self, call: Instruction, function: Std) -> Result<Values> {
        let mut vector = self.real_vector(call, 0)?;
        if let Std::distance | Std::fast_distance = function {
            for (own, other) in vector.iter_mut().zip(self.real_vector(call, 1)?) {
                *own = float(&mut self.builder, FloatOp::Subtract, *own, other);
            }
        }
        ensure!((1..=4).contains(&vector.len()), "{}", call.malformed());
        let ty = self.builder.ty(vector[0]);
        vector.resize(4, self.builder.constant(ty, 0));
        let (name, result_count) = match function {
            Std::length | Std::distance => ("length", 1),
            Std::fast_length | Std::fast_distance => ("fast_length", 1),
            Std::normalize => ("normalize", 4),
            _ => ("fast_normalize", 4),
        };
        let maths = Maths {
            name: name.into(),
            is_signed: true,
            precision: self.function_precision(),
        };
        let results = self
            .builder
            .emit(Ir::Maths(maths), &vector, &vec![ty; result_count]);
        self.rounded(call, results)
    }
}
