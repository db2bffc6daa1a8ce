//! Replaces each `*` of a `printf` by a choice between literal formats, since OpenCL C has no `*`,
//! and CUDA has none for a precision.
//!
//! Each conversion of such a format is printed by a call of its own. A number beyond the limits here counts
//! as the limit.

use crate::Result;
use crate::budget::Budget;
use crate::ir::*;

const MAX_NUMBER: i32 = 100;
/// For a conversion whose width and precision are both stars.
const MAX_NUMBER_OF_TWO: i32 = 20;

pub fn run(function: &mut Function, budget: &Budget) -> Result {
    let has_stars =
        |op: &Op| matches!(op, Op::Print(print) if print.arguments.contains(&PrintArgument::Star));
    if !function.instructions().any(|each| has_stars(&each.op)) {
        return Ok(());
    }
    rewrite(
        function,
        |builder, instruction, operands| match &instruction.op {
            op @ Op::Print(print) if has_stars(op) => {
                for part in split(print, &operands) {
                    part.emit(builder, budget)?;
                }
                Ok(Vec::new())
            }
            _ => Ok(builder.emit_again(instruction, operands)),
        },
    )
}

/// Text with at most one conversion, at its start.
#[derive(Clone, Default)]
struct Part {
    print: Print,
    stars: Vec<Value>,
    operands: Vec<Value>,
    limit: i32,
}

fn split(print: &Print, operands: &[Value]) -> Vec<Part> {
    let mut arguments = print.arguments.iter().cloned();
    let mut operands = operands.iter().copied();
    let mut parts = vec![Part::default()];
    let mut rest = &print.format[..];
    while !rest.is_empty() {
        let length = if rest.starts_with(b"%%") { 2 } else { 1 };
        let (start, after) = rest.split_at(length);
        rest = after;
        if start == b"%" {
            let mut part = Part::default();
            for argument in arguments.by_ref() {
                if argument == PrintArgument::Star {
                    part.stars.extend(operands.next());
                    continue;
                }
                if !matches!(argument, PrintArgument::Literal(_)) {
                    part.operands.extend(operands.next());
                }
                part.print.arguments.push(argument);
                break;
            }
            part.limit = if part.stars.len() > 1 {
                MAX_NUMBER_OF_TWO
            } else {
                MAX_NUMBER
            };
            parts.push(part);
        }
        if let Some(part) = parts.last_mut() {
            part.print.format.extend(start);
        }
    }
    parts.retain(|part| !part.print.format.is_empty());
    parts
}

impl Part {
    fn emit(self, builder: &mut Builder, budget: &Budget) -> Result {
        let position = self.print.format.iter().position(|&byte| byte == b'*');
        let (Some(&star), Some(position)) = (self.stars.first(), position) else {
            builder.perform(Op::Print(self.print), &self.operands);
            return budget.spend(16);
        };
        let is_precision = self.print.format[..position].ends_with(b".");
        let numbers = if is_precision { -1 } else { -self.limit }..=self.limit;
        let [least, most] =
            [numbers.start(), numbers.end()].map(|&bound| builder.constant(U32, bound as u64));
        let selector = builder.maths("clamp", true, &[star, least, most]);

        let blocks: Vec<_> = numbers
            .clone()
            .map(|_| builder.function.add_block(&[]))
            .collect();
        let cases = numbers
            .clone()
            .take(blocks.len() - 1)
            .map(|number| u64::from(number as u32));
        builder.terminate(Terminator {
            kind: Exit::Switch(cases.collect()),
            operands: vec![selector],
            edges: blocks.iter().copied().map(Edge::to).collect(),
        });
        let after = builder.function.add_block(&[]);
        for (number, block) in numbers.zip(blocks) {
            // A negative precision counts as none, and a width of 0 would read as a flag.
            let (start, digits) = match (is_precision, number) {
                (true, -1) => (position - 1, String::new()),
                (false, 0) => (position, String::new()),
                _ => (position, number.to_string()),
            };
            let mut chosen = self.clone();
            chosen.stars.remove(0);
            chosen.print.format.splice(start..=position, digits.bytes());
            if !is_precision && number < 0 {
                // The sign of a width is a flag, and PoCL does not see it after a flag of 0.
                chosen.print.format.remove(position);
                chosen.print.format.insert(1, b'-');
            }
            builder.block = block;
            chosen.emit(builder, budget)?;
            builder.jump(after, Vec::new());
        }
        builder.block = after;
        Ok(())
    }
}
