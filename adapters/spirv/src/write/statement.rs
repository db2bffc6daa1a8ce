//! One instruction as a statement.

use super::function::Body;
use super::text;
use crate::ir::*;

/// The widest access that any GPU has.
const MAX_USEFUL_ALIGNMENT: u64 = 16;

impl Body<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) {
        let Instruction {
            op,
            operands,
            results,
            ..
        } = instruction;
        let result_type = results
            .first()
            .map_or(Type::Bool, |&result| self.function.ty(result));
        let lanes = self.around.lanes;
        let expression = match op {
            &Op::Integer(op) => self.integer(op, operands[0], operands[1]),
            &Op::Float(op, precision) => self.float(op, precision, operands),
            Op::HalfPair(name) => return self.half_pair(name, instruction),
            &Op::Compare(comparison) => self.comparison(comparison, operands),
            Op::Select => {
                let values = self.values(operands, false);
                format!("{} ? {} : {}", values[0], values[1], values[2])
            }
            &Op::Convert(conversion) => self.conversion(conversion, operands[0], result_type),
            Op::Maths(maths) => return self.maths(maths, instruction),
            &Op::Offset {
                stride,
                is_in_bounds,
            } => self.offset(operands[0], operands[1], stride, is_in_bounds),
            &Op::IsIn(space) => {
                self.call(&format!("ur_is_in__{}", text::space_name(space)), operands)
            }
            &Op::BuiltIn(built_in) => self.built_in(built_in),

            &Op::Load(access) => match self.object(operands[0], result_type, access) {
                object if result_type == Type::Pointer(Space::Global) => {
                    format!("ur_known_global({object})")
                }
                object => object,
            },
            &Op::Store(access) => {
                let object = self.object(operands[0], self.function.ty(operands[1]), access);
                format!("{object} = {}", self.value(operands[1]))
            }
            &Op::Atomic(op) => return self.atomic(op, instruction),
            Op::Fence => {
                let scope = Scope::of(self.function, operands[0]);
                return self.fence(scope, Order::of(self.function, operands[1]));
            }

            Op::Barrier(Group::SubGroup) => format!("ur_sub_group_barrier__{lanes}()"),
            Op::Barrier(Group::WorkGroup) => "BARRIER".into(),
            Op::Barrier(Group::Grid) => "ur_grid_barrier()".into(),
            &Op::Combine(group, combiner, scan) => self.combine(group, combiner, scan, operands),
            Op::Shuffle(kind) => {
                let kind = format!("{kind:?}").to_lowercase();
                self.call(
                    &format!("ur_shuffle_{kind}__{}__{lanes}", text::held(result_type)),
                    operands,
                )
            }
            Op::Broadcast => {
                self.needs_scratch = true;
                let values = self.values(operands, false).join(", ");
                format!(
                    "ur_broadcast__{}({values}, scratch)",
                    text::held(result_type)
                )
            }
            Op::Ballot { word } => {
                format!("ur_ballot__{lanes}({}, {word})", self.value(operands[0]))
            }

            &Op::Image(ty, op) => return self.image(ty, op, instruction),

            &Op::Call(callee) => return self.call_function(callee, instruction),
            Op::Printf => unreachable!("the print pass replaces each printf"),
            Op::Print(print) => self.print(print, operands),
            Op::AssertionFailure => self.call("ur_assertion_fails", operands),
            Op::Trap => "TRAP".into(),
            Op::Assume => self.call("ASSUME", operands),
            Op::Clock(Group::Grid) => "ur_device_clock()".into(),
            Op::Clock(_) => "clock64()".into(),
        };
        self.assign(results, &expression);
    }

    /// Gives the first result, if there is one, the expression's value.
    pub fn assign(&mut self, results: &[Value], expression: &str) {
        let statement = match results.first() {
            Some(&result) => format!("{} = {expression};", self.name(result)),
            None => format!("{expression};"),
        };
        self.statement(&statement);
    }

    pub fn call(&mut self, name: &str, operands: &[Value]) -> String {
        format!("{name}({})", self.values(operands, false).join(", "))
    }

    /// The object at a pointer. An alignment beyond its own lets the compiler join it with the next.
    pub fn object(&mut self, pointer: Value, ty: Type, access: Access) -> String {
        let space = self.function.ty(pointer).space().unwrap_or(Space::Generic);
        let qualified = format!("{} {}", text::held(ty), text::qualifier(space));
        let alignment = access.alignment.min(MAX_USEFUL_ALIGNMENT);
        let is_known_anyway = self.function.slot_of(pointer).is_some();
        let pointer = self.value(pointer);
        if access.is_volatile {
            format!("*({qualified} volatile*){pointer}")
        } else if alignment > ty.bytes() && self.around.options.is_cuda() && !is_known_anyway {
            format!(
                "((Aligned<{}, {alignment}>*){pointer})->value",
                text::held(ty)
            )
        } else {
            format!("*({qualified}*){pointer}")
        }
    }

    fn half_pair(&mut self, name: &str, instruction: &Instruction) {
        let halves = self.values(&instruction.operands, false);
        let pairs: Vec<_> = halves
            .chunks(2)
            .map(|pair| format!("ur_pack({})", pair.join(", ")))
            .collect();
        let [low, high] = [0, 1].map(|index| self.name(instruction.results[index]));
        let pairs = pairs.join(", ");
        self.statement(&format!(
            "ur_unpack(ur_{name}__f16x2({pairs}), &{low}, &{high});"
        ));
    }

    /// A second result comes through a pointer, and the four of a vector in an array.
    fn maths(&mut self, maths: &Maths, instruction: &Instruction) {
        let ty = self.function.ty(instruction.operands[0]);
        let helper = self.maths_helper(maths, ty);
        let arguments = self
            .values(&instruction.operands, maths.is_signed)
            .join(", ");
        let names: Vec<_> = instruction
            .results
            .iter()
            .map(|&result| self.name(result))
            .collect();
        let statement = match &instruction.results[..] {
            [_] => format!("{} = {helper}({arguments});", names[0]),
            &[_, second] => {
                let second_type = match self.function.ty(second) {
                    U32 => "i32".into(),
                    other => text::held(other),
                };
                format!(
                    "{} = {helper}({arguments}, (PRIVATE {second_type}*)&{});",
                    names[0], names[1]
                )
            }
            _ => {
                let copies = names
                    .iter()
                    .enumerate()
                    .map(|(index, name)| format!(" {name} = out[{index}];"));
                let copies: String = copies.collect();
                format!(
                    "{{ {} out[4]; {helper}({arguments}, out);{copies} }}",
                    text::held(ty)
                )
            }
        };
        self.statement(&statement);
    }

    fn combine(
        &mut self,
        group: Group,
        combiner: Combiner,
        scan: Scan,
        operands: &[Value],
    ) -> String {
        let ty = self.function.ty(operands[0]);
        let (name, suffix) = text::combiner(combiner, ty);
        let lanes = self.around.lanes;
        if let Some(special) = self
            .around
            .language
            .special_combine(group, combiner, scan, ty)
        {
            return self.call(
                &format!("ur_{special}__{suffix}__{name}__{lanes}"),
                &operands[..1],
            );
        }
        let values = self.values(operands, false).join(", ");
        let how = match scan {
            Scan::Reduce | Scan::Clustered(_) => "REDUCE",
            Scan::Inclusive => "INCLUSIVE",
            Scan::Exclusive => "EXCLUSIVE",
        };
        if group == Group::SubGroup {
            let cluster = if let Scan::Clustered(size) = scan {
                size
            } else {
                1 << 16
            };
            return format!(
                "ur_across_lanes__{suffix}__{name}__{lanes}({how}, {values}, {cluster})"
            );
        }
        self.needs_scratch = true;
        format!("ur_across_items__{suffix}__{name}({how}, {values}, scratch)")
    }

    fn call_function(&mut self, callee: FunctionId, call: &Instruction) {
        let callee = &self.around.callees[callee];
        let mut arguments = Vec::new();
        let mut returned = &call.results[..];
        if returned.len() > 1 {
            arguments.extend(
                returned
                    .iter()
                    .map(|&result| format!("&{}", self.name(result))),
            );
            returned = &[];
        }
        arguments.extend(self.values(&call.operands, false));
        arguments.extend(
            callee
                .implicit
                .iter()
                .map(|implicit| implicit.name().into()),
        );
        self.implicit.extend(&callee.implicit);
        self.assign(
            returned,
            &format!("{}({})", callee.name, arguments.join(", ")),
        );
    }

    fn printable(&mut self, value: Value) -> String {
        match self.function.ty(value).space() {
            Some(space) if !self.around.options.is_cuda() => {
                let helper = format!("ur_printable__{}", text::space_name(space));
                self.call(&helper, &[value])
            }
            _ => self.value(value),
        }
    }

    fn print(&mut self, print: &Print, operands: &[Value]) -> String {
        let mut arguments = vec![text::string(&print.format)];
        let mut operands = operands.iter().copied();
        for argument in &print.arguments {
            arguments.extend(match argument {
                PrintArgument::Literal(bytes) => Some(text::string(bytes)),
                PrintArgument::Signed | PrintArgument::Star => {
                    operands.next().map(|value| self.signed(value))
                }
                PrintArgument::AsItIs => operands.next().map(|value| self.printable(value)),
                PrintArgument::Address => operands
                    .next()
                    .map(|value| format!("(GLOBAL void*){}", self.value(value))),
            });
        }
        format!("printf({})", arguments.join(", "))
    }
}
