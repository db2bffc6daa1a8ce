//! Calls, and the functions that they bring into a unit.
//!
//! A function pointer is a number made from the function's name, and a call through one compares
//! it with each function that it could be. So an object with virtual functions can pass from one
//! kernel to another, although each is compiled alone, and OpenCL C needs no function pointers.

use super::Context;
use super::flow::Source;
use super::prelude::*;
use super::types::MAX_NESTING;
use crate::ir::{FunctionId, Print};

/// A function that is being read.
pub struct Caller {
    function: Id,
    is_called_through_pointer: bool,
    /// It was read on the assumption that a caller of it is not called again, so it may not serve
    /// other callers.
    depends_on_callers: bool,
}

impl Context<'_> {
    /// Reads a function unless that is done. There is none if the call could only be a recursion
    /// through a pointer, which SYCL forbids, so that the pointer cannot have this value.
    pub fn function(&mut self, id: Id, is_through_pointer: bool) -> Result<Option<FunctionId>> {
        if let Some(&finished) = self.finished.get(&id) {
            return Ok(Some(finished));
        }
        if let Some(depth) = self.callers.iter().position(|caller| caller.function == id) {
            let cycle = &mut self.callers[depth + 1..];
            ensure!(
                is_through_pointer || cycle.iter().any(|caller| caller.is_called_through_pointer),
                "a function calls itself"
            );
            for caller in cycle {
                caller.depends_on_callers = true;
            }
            return Ok(None);
        }
        ensure!(
            self.callers.len() < MAX_NESTING as usize,
            "calls nest more than {MAX_NESTING} deep"
        );
        self.callers.push(Caller {
            function: id,
            is_called_through_pointer: is_through_pointer,
            depends_on_callers: false,
        });
        let function = self.read_function(id)?;
        let index = self.unit.functions.len();
        self.unit.functions.push(function);
        if self
            .callers
            .pop()
            .is_some_and(|caller| !caller.depends_on_callers)
        {
            self.finished.insert(id, index);
        }
        Ok(Some(index))
    }
}

impl Reader<'_, '_> {
    pub fn call(&mut self, call: Instruction) -> Result<Values> {
        let callee = call.id(0)?;
        if let Some(name) = self.linked.function_name(callee)
            && let Some(results) = self.intrinsic(name, call.skip(1))?
        {
            return Ok(results);
        }
        self.call_function(self.linked.resolve(callee), call, false)
    }

    fn call_function(
        &mut self,
        id: Id,
        call: Instruction,
        is_through_pointer: bool,
    ) -> Result<Values> {
        let Some(callee) = self.context.function(id, is_through_pointer)? else {
            return self.fail_to_call(call);
        };
        let parameters = self.linked.function(id)?.skip(1);
        let parameters = parameters.take_while(|each| each.op != Op::Label);
        let mut parameters = parameters.filter(|each| each.op == Op::FunctionParameter);
        let given = call.skip(1).ids()?;
        let mut arguments = Vec::new();
        for (index, &argument) in given.iter().enumerate() {
            let parameter = parameters
                .next()
                .ok_or_else(|| call.malformed())?
                .with_result()?;
            let is_spare = self.spare_copies.contains(&argument)
                && given.iter().filter(|&&each| each == argument).count() == 1;
            if self.linked.decorations(parameter.result)?.is_by_value && !is_spare {
                let original = self.scalar(call, 1 + index)?;
                arguments.push(self.copy_for(parameter, original)?);
            } else {
                arguments.extend(self.operand(argument)?);
            }
        }
        let results = self.call_with(callee, &arguments);
        Ok(self.builder.fit_all(&results, &self.types(call)?))
    }

    pub fn call_with(&mut self, callee: FunctionId, arguments: &[Value]) -> Values {
        let function = &self.context.unit.functions[callee];
        let arguments = self
            .builder
            .fit_all(arguments, &function.parameter_types(crate::ir::ENTRY));
        self.builder
            .emit(Ir::Call(callee), &arguments, &function.returns)
    }

    /// A private copy of an object that is passed by value.
    fn copy_for(&mut self, parameter: Instruction, original: Value) -> Result<Value> {
        let extent = self.extent(parameter)?;
        let copy = self.builder.slot(extent.bytes, extent.alignment);
        // The decoration says how the original is aligned too, and may be below the type's own.
        let promised = match self.linked.decorations(parameter.result)?.alignment {
            0 => extent.alignment,
            decorated => decorated,
        };
        self.copy_bytes(
            (copy, Access::aligned(extent.alignment)).into(),
            (original, Access::aligned(promised)).into(),
            extent.bytes,
        );
        Ok(copy)
    }

    pub fn function_pointer(&mut self, constant: Instruction) -> Result<Values> {
        let number = self.number_of_function(self.linked.resolve(constant.id(0)?));
        Ok(vec![
            self.builder.constant(self.first_type(constant)?, number),
        ])
    }

    /// It is the same in every program that has the function, and looks like a global address.
    fn number_of_function(&self, id: Id) -> u64 {
        let Some(linkage) = self.linked.linkage(id) else {
            return u64::from(id) << 4;
        };
        // This is the FNV-1a hash, which will not change as the standard library's may.
        let mut hash = 0xcbf2_9ce4_8422_2325u64;
        for byte in linkage.name.bytes() {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        (hash >> 12 | 1 << 51) << 4
    }

    pub fn call_through_pointer(&mut self, call: Instruction) -> Result<Values> {
        let pointer = self.scalar(call, 0)?;
        let number = self.builder.bits_of(pointer);
        let mut argument_types = Vec::new();
        for argument in call.skip(1).ids()? {
            argument_types.push(self.linked.scalar_types(self.type_of(argument)?)?);
        }
        let result_types = self.types(call)?;
        let join = self.builder.function.add_block(&result_types);
        for &candidate in &self.linked.indirect_functions {
            if self.has_signature(candidate, &argument_types, &result_types)? {
                let its_number = self.number_of_function(candidate);
                let is_it = self
                    .builder
                    .compare_with(Comparison::Equal, number, its_number);
                let otherwise = self.builder.enter_if(is_it);
                let results = self.call_function(candidate, call, true)?;
                self.builder.jump(join, results);
                self.builder.block = otherwise;
            }
        }
        let results = self.fail_to_call(call)?;
        self.builder.jump(join, results);
        Ok(self.builder.enter(join))
    }

    /// A function with no definition, such as the stand-in for a pure virtual one, has none.
    fn has_signature(&self, id: Id, arguments: &[Vec<Type>], results: &[Type]) -> Result<bool> {
        if self.linked.import_name(id).is_some() {
            return Ok(false);
        }
        let source = Source::of(self.context, id)?;
        let types_of = |each: &Instruction| self.linked.scalar_types(each.ty).ok();
        let parameters: Option<Vec<_>> = source.parameters.iter().map(types_of).collect();
        Ok(parameters.as_deref() == Some(arguments)
            && types_of(&source.head).as_deref() == Some(results))
    }

    fn fail_to_call(&mut self, call: Instruction) -> Result<Values> {
        let message = Print {
            format: "a kernel called a function that it does not have, or one that calls itself\n"
                .into(),
            arguments: Vec::new(),
        };
        self.builder.perform(Ir::Print(message), &[]);
        self.builder.perform(Ir::Trap, &[]);
        Ok(self.builder.zeros(&self.types(call)?))
    }
}
