//! The functions that take a whole vector: dot and cross products, lengths and directions.

use super::prelude::*;
use spirv::OpenclStd100Op::{self as Std, *};

fn dot(left: &[String], right: &[String]) -> String {
    Vec::from_iter(
        left.iter()
            .zip(right)
            .map(|(left, right)| format!("{left} * {right}")),
    )
    .join(" + ")
}

impl Body<'_, '_> {
    /// `None` is the dot product.
    pub fn geometry(&mut self, call: Instruction, function: Option<Std>) -> Result {
        let ty = *self.types(call)?.first().ok_or_else(|| self.malformed())?;
        let (real, operands) = (Scalar::Float(ty.bits().max(32)), self.joined(&call.ids()?)?);
        let mut all: Vec<_> = operands
            .iter()
            .map(|leaf| leaf.seen(View::Signed))
            .collect();
        ensure!((1..=32).contains(&all.len()), "{}", self.malformed());
        let (left, right) = all.split_at(all.len() / 2);
        if let Some(distance | fast_distance) = function {
            all = left
                .iter()
                .zip(right)
                .map(|(left, right)| format!("({left} - {right})"))
                .collect();
        }
        let (left, right) = all.split_at(all.len() / 2);
        let results = match function {
            None => vec![dot(left, right)],
            Some(cross) => {
                ensure!(left.len() >= 3, "{}", self.malformed());
                let component = |(a, b): (usize, usize)| {
                    format!("{} * {} - {} * {}", left[a], right[b], left[b], right[a])
                };
                [(1, 2), (2, 0), (0, 1)]
                    .map(component)
                    .into_iter()
                    .chain(["0".into()])
                    .take(left.len())
                    .collect()
            }
            Some(fast_length | fast_distance) => vec![format!("sqrt({})", dot(&all, &all))],
            _ => {
                // Dividing by the largest component keeps the squares from overflowing.
                let largest = self.compute(
                    real,
                    &all.iter().fold(format!("({real})0"), |most, each| {
                        format!("fmax({most}, fabs({each}))")
                    }),
                )?;
                let scaled = all.iter().map(|each| {
                    Ok(self
                        .compute(real, &format!("ur_scaled__{real}({each}, {largest})"))?
                        .text)
                });
                let scaled = scaled.collect::<Result<Vec<_>>>()?;
                let size = self.compute(real, &format!("sqrt({})", dot(&scaled, &scaled)))?;
                match function {
                    Some(length | distance) => vec![format!("{largest} * {size}")],
                    _ => scaled
                        .iter()
                        .map(|each| format!("{size} == 0 ? {each} : {each} / {size}"))
                        .collect(),
                }
            }
        };
        self.set(
            call,
            &Vec::from_iter(
                results
                    .into_iter()
                    .map(|result| ty.hold(View::Signed, result)),
            ),
        )
    }
}
