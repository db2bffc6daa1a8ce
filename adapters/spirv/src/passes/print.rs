//! Gives each `printf` a literal format that both dialects understand.
//!
//! A vector's conversion becomes one for each component, and each length comes from its argument's
//! type. Where the format is chosen at run time, it is compared with each constant string of the
//! kernel that suits the arguments.

use crate::Result;
use crate::budget::Budget;
use crate::ir::*;

pub fn run(unit: &mut Unit, variables: &Variables, budget: &Budget) -> Result {
    let prints = |function: &Function| function.instructions().any(|each| each.op == Op::Printf);
    if !unit.functions.iter().any(prints) {
        return Ok(());
    }
    let candidates = constant_addresses(unit, variables);
    for function in unit
        .functions
        .iter_mut()
        .filter(|function| prints(function))
    {
        rewrite(function, |builder, instruction, operands| {
            let (Op::Printf, [format, arguments @ ..]) = (&instruction.op, &operands[..]) else {
                return Ok(builder.emit_again(instruction, operands));
            };
            let Some(address) = builder.function.address_of(*format) else {
                budget.spend(candidates.len() * operands.len())?;
                print_chosen(builder, variables, &candidates, *format, arguments)?;
                return Ok(Vec::new());
            };
            let Some(text) = string_at(variables, address) else {
                bail!("the format of a printf must be a constant");
            };
            budget.spend_bytes(text.len())?;
            let Some(printed) = Printed::new(builder, variables, text, arguments) else {
                let text = String::from_utf8_lossy(text);
                bail!("the printf format {text:?} does not fit its arguments");
            };
            printed.emit(builder);
            Ok(Vec::new())
        })?;
    }
    Ok(())
}

/// The addresses of constants that the code has, or that the variables which it names start with.
fn constant_addresses(unit: &Unit, variables: &Variables) -> Vec<Address> {
    let mut places = Vec::new();
    for function in &unit.functions {
        for address in function.uses().flat_map(|value| function.address_of(value)) {
            if let Base::Variable(id, _) = address.base {
                places.push((id, address.offset));
            }
        }
    }
    for variable in unit.variables().iter().flat_map(|id| variables.get(id)) {
        places.extend(
            variable
                .addresses()
                .iter()
                .map(|each| (each.target, each.offset)),
        );
    }
    places.sort_unstable();
    places.dedup();
    let address = |(id, offset)| {
        let base = Base::Variable(id, variables.get(&id)?.space);
        Some(Address { base, offset })
    };
    places.into_iter().filter_map(address).collect()
}

fn string_at(variables: &Variables, address: Address) -> Option<&[u8]> {
    let Base::Variable(id, _) = address.base else {
        return None;
    };
    let variable = variables
        .get(&id)
        .filter(|variable| variable.is_read_only)?;
    let from_there = variable
        .leading_bytes()
        .get(usize::try_from(address.offset).ok()?..)?;
    from_there.split(|&byte| byte == 0).next()
}

fn print_chosen(
    builder: &mut Builder,
    variables: &Variables,
    candidates: &[Address],
    format: Value,
    arguments: &[Value],
) -> Result {
    let ty = builder.ty(format);
    let bits = builder.bits_of(format);
    let after = builder.function.add_block(&[]);
    let mut has_candidates = false;
    for &address in candidates {
        if [address.base.space(), Space::Generic]
            .map(Type::Pointer)
            .contains(&ty)
            && let Some(text) = string_at(variables, address)
            && let Some(printed) = Printed::new(builder, variables, text, arguments)
        {
            let candidate = builder.function.value(ty, Origin::Address(address));
            let candidate = builder.bits_of(candidate);
            let is_it = builder.compare(Comparison::Equal, bits, candidate);
            let otherwise = builder.enter_if(is_it);
            printed.emit(builder);
            builder.jump(after, Vec::new());
            builder.block = otherwise;
            has_candidates = true;
        }
    }
    ensure!(has_candidates, "the format of a printf must be a constant");
    Printed::text(b"(printf was given a format that is not a constant)\n").emit(builder);
    builder.jump(after, Vec::new());
    builder.block = after;
    Ok(())
}

/// One `%` of a format, up to its letter.
struct Specification<'t> {
    /// The flags, the width and the precision.
    options: &'t [u8],
    components: usize,
    length: &'t [u8],
    letter: u8,
}

impl<'t> Specification<'t> {
    /// Takes it from the text after the `%`.
    fn take(text: &mut &'t [u8]) -> Option<Self> {
        let mut take_any_of = |allowed: &[u8]| {
            let count = text
                .iter()
                .take_while(|byte| allowed.contains(byte))
                .count();
            text.split_off(..count).unwrap_or_default()
        };
        let options = take_any_of(b"-+ #0123456789.*");
        let components = match take_any_of(b"v0123456789") {
            [] => 1,
            [_, digits @ ..] => str::from_utf8(digits).ok()?.parse().ok()?,
        };
        let length = take_any_of(b"hlzjt");
        Some(Self {
            options,
            components,
            length,
            letter: *text.split_off_first()?,
        })
    }
}

struct Printed {
    print: Print,
    operands: Vec<Value>,
}

impl Printed {
    fn text(format: &[u8]) -> Self {
        Self {
            print: Print {
                format: format.into(),
                arguments: Vec::new(),
            },
            operands: Vec::new(),
        }
    }

    /// There is none if the format does not suit the arguments.
    fn new(
        builder: &mut Builder,
        variables: &Variables,
        mut text: &[u8],
        arguments: &[Value],
    ) -> Option<Self> {
        let mut printed = Self::text(b"");
        let mut arguments = arguments.iter().copied();
        while let Some(&byte) = text.split_off_first() {
            if byte != b'%' {
                printed.print.format.push(byte);
                continue;
            }
            let specification = Specification::take(&mut text)?;
            if specification.letter == b'%' {
                printed.print.format.extend(b"%%");
                continue;
            }
            let star_count = specification
                .options
                .iter()
                .filter(|&&option| option == b'*')
                .count();
            let stars: Vec<_> = arguments.by_ref().take(star_count).collect();
            for component in 0..specification.components {
                printed
                    .print
                    .format
                    .extend(if component == 0 { &b"%"[..] } else { b",%" });
                printed.print.format.extend(specification.options);
                for &star in &stars {
                    (builder.ty(star) == U32).then(|| printed.push(PrintArgument::Star, star))?;
                }
                printed.convert(builder, variables, &specification, arguments.next()?)?;
                printed.print.format.push(specification.letter);
            }
        }
        Some(printed)
    }

    fn convert(
        &mut self,
        builder: &mut Builder,
        variables: &Variables,
        specification: &Specification,
        value: Value,
    ) -> Option<()> {
        let ty = builder.ty(value);
        match (specification.letter, ty) {
            (b's', Type::Pointer(_)) => {
                let address = builder.function.address_of(value);
                match address.and_then(|address| string_at(variables, address)) {
                    Some(text) => self
                        .print
                        .arguments
                        .push(PrintArgument::Literal(text.into())),
                    None => self.push(PrintArgument::AsItIs, value),
                }
            }
            (b'p', _) => self.push(PrintArgument::Address, builder.reinterpret(value, U64)),
            (b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A', Type::Float(bits)) => {
                let exact = Conversion::FloatToFloat(Rounding::NearestEven);
                self.push(
                    PrintArgument::AsItIs,
                    builder.convert(exact, value, Type::Float(bits.max(32))),
                );
            }
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c', _) => {
                let is_signed = b"di".contains(&specification.letter);
                let printed_type = match specification.length {
                    b"hh" => U8,
                    b"h" => Type::Int(16),
                    _ if ty == Type::Bool => U8,
                    _ => ty.as_int(),
                };
                let cut = builder.reinterpret(value, printed_type);
                let is_long = printed_type.bits() > 32;
                self.print.format.extend(is_long.then_some(b'l'));
                let passed = builder.resize(cut, if is_long { U64 } else { U32 }, is_signed);
                self.push(
                    if is_signed {
                        PrintArgument::Signed
                    } else {
                        PrintArgument::AsItIs
                    },
                    passed,
                );
            }
            _ => return None,
        }
        Some(())
    }

    fn push(&mut self, argument: PrintArgument, value: Value) {
        self.print.arguments.push(argument);
        self.operands.push(value);
    }

    fn emit(self, builder: &mut Builder) {
        builder.perform(Op::Print(self.print), &self.operands);
    }
}
