//! A kernel: a function that takes its arguments as a driver passes them, and calls the entry point.

use super::flow::Source;
use super::linked::Linked;
use super::prelude::*;
use super::{Context, Modes};
use crate::Options;
use crate::budget::Budget;
use crate::ir::{ENTRY, Function, Parameter, Terminator, Unit, alignment_at};

/// No driver aligns an argument further.
const MAX_ARGUMENT_ALIGNMENT: u64 = 128;

pub fn read_kernel(
    linked: &Linked,
    id: Id,
    options: Options,
    modes: Modes,
    budget: &Budget,
) -> Result<Unit> {
    let mut context = Context::new(linked, options, modes, budget);
    let entry_point = context.function(id, false)?;
    let entry_point = entry_point.expect("the first function has no callers");
    let parameters = Source::of(&context, id)?.parameters;

    let mut kernel = Function::default();
    let mut reader = Reader::new(&mut context, &mut kernel);
    let mut arguments = Vec::new();
    for parameter in parameters {
        arguments.extend(reader.kernel_parameter(parameter)?);
    }
    reader.call_with(entry_point, &arguments);
    reader.builder.terminate(Terminator::leave(Vec::new()));
    ensure!(
        !reader.builder.has_misfit,
        "the kernel's parameters do not fit"
    );
    context.unit.functions[entry_point].is_no_inline = false;
    context.unit.functions.push(kernel);
    Ok(context.unit)
}

impl Reader<'_, '_> {
    fn kernel_parameter(&mut self, parameter: Instruction) -> Result<Values> {
        let decorations = self.linked.decorations(parameter.result)?;
        let layout = self.linked.layout(parameter.ty)?;
        if let Some(handle) = layout.handle {
            return Ok(vec![self.handle_parameter(handle)?]);
        }
        let plain = Parameter::Scalar { is_restrict: false };
        let value = match layout.as_scalar() {
            _ if decorations.is_by_value => {
                let extent = self.extent(parameter)?;
                self.argument_bytes(extent.bytes, extent.alignment)
            }
            Some(ty @ Type::Pointer(Space::Local)) => {
                let alignment = self.extent(parameter).map_or(8, |extent| extent.alignment);
                self.argument(Parameter::Local { alignment }, ty)
            }
            Some(Type::Pointer(Space::Private)) => bail!("a kernel cannot take a private pointer"),
            Some(Type::Pointer(space)) => {
                let is_restrict = decorations.has_no_alias;
                let space = if space == Space::Generic {
                    Space::Global
                } else {
                    space
                };
                self.argument(Parameter::Scalar { is_restrict }, Type::Pointer(space))
            }
            Some(Type::Bool) => {
                let byte = self.argument(plain, U8);
                self.builder.is_not_zero(byte)
            }
            Some(ty @ Type::Int(_)) => {
                let whole = self.argument(plain, Type::Int(8 * layout.bytes as u32));
                self.builder.resize(whole, ty, false)
            }
            Some(ty) => self.argument(plain, ty),
            None => {
                let start = self.argument_bytes(layout.bytes, layout.alignment);
                return self.load_object(start, parameter.ty, Access::aligned(layout.alignment));
            }
        };
        Ok(vec![value])
    }

    pub(super) fn argument(&mut self, parameter: Parameter, ty: Type) -> Value {
        self.context.unit.parameters.push(parameter);
        self.builder.function.add_parameter(ENTRY, ty)
    }

    /// An argument of exactly this size, and the address of its bytes with this alignment.
    fn argument_bytes(&mut self, bytes: u64, alignment: u64) -> Value {
        // The size of a C struct is a multiple of its alignment.
        let own_alignment = alignment_at(alignment.min(MAX_ARGUMENT_ALIGNMENT), bytes);
        let start = self.builder.slot(bytes, own_alignment);
        let slot = self.builder.function.slots.len() - 1;
        self.builder.function.slots[slot].is_argument = true;
        self.context.unit.parameters.push(Parameter::Bytes(slot));
        if own_alignment == alignment {
            return start;
        }
        let aligned = self.builder.slot(bytes, alignment);
        let access = Access::aligned(own_alignment);
        self.copy_bytes((aligned, access).into(), (start, access).into(), bytes);
        aligned
    }
}
