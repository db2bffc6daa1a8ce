//! Variables, loads and stores, and the arithmetic of pointers.

use super::prelude::*;
use super::types::{Shape, space_of};
use crate::ir::Base;
use spirv::{MemoryAccess, MemorySemantics};

/// The size and the alignment of an object.
pub struct Extent {
    pub bytes: u64,
    pub alignment: u64,
}

/// What the memory operands of an instruction say of one pointer.
#[derive(Clone, Copy, Default)]
pub struct MemoryOperands {
    pub alignment: Option<u64>,
    pub is_volatile: bool,
    /// How many words they take.
    pub length: usize,
}

impl MemoryOperands {
    /// They start at the first operand, and may be absent.
    pub fn read(operands: Instruction) -> Result<Self> {
        let Some(&mask) = operands.operands.first() else {
            return Ok(Self::default());
        };
        let flags = MemoryAccess::from_bits_retain(mask);
        let with_a_word = MemoryAccess::ALIGNED
            | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
            | MemoryAccess::NO_ALIAS_INTEL_MASK;
        ensure!(
            (with_a_word | MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL).contains(flags),
            "the memory operand {mask:#x} of {} is not supported",
            operands.name()
        );
        let mut alignment = None;
        if flags.contains(MemoryAccess::ALIGNED) {
            alignment = Some(u64::from(operands.word(1)?)).filter(|bytes| bytes.is_power_of_two());
        }
        Ok(Self {
            alignment,
            is_volatile: flags.contains(MemoryAccess::VOLATILE),
            length: 1 + (flags & with_a_word).bits().count_ones() as usize,
        })
    }
}

impl Reader<'_, '_> {
    /// The object that a variable or a parameter points to.
    pub fn extent(&self, pointer: Instruction) -> Result<Extent> {
        let layout = self.linked.layout(self.linked.pointee(pointer.ty)?)?;
        let decorated = self.linked.decorations(pointer.result)?.alignment;
        Ok(Extent {
            bytes: layout.bytes,
            alignment: layout.alignment.max(decorated),
        })
    }

    pub fn variable(&mut self, variable: Instruction) -> Result<Values> {
        let space = space_of(variable.word(0)?)?;
        if let Some(number) = self.decorations.built_in {
            return Ok(vec![self.built_in_variable(variable, number)?]);
        }
        if self.is_reading_a_global() {
            let base = Base::Variable(self.linked.resolve(variable.result), space);
            return Ok(vec![self.builder.start_of(base)]);
        }
        ensure!(
            space == Space::Private,
            "this OpVariable in {space:?} memory is not supported"
        );
        let extent = self.extent(variable)?;
        let start = self.builder.slot(extent.bytes, extent.alignment);
        if variable.operands.len() > 1 {
            let values = self.values(variable, 1)?;
            let ty = self.linked.pointee(variable.ty)?;
            self.store_object(start, ty, &values, Access::aligned(extent.alignment))?;
        }
        Ok(vec![start])
    }

    /// A pointer that is made from the first operand is volatile if that is.
    pub fn inherit_volatility(&mut self, instruction: Instruction) -> Result {
        self.values(instruction, 0)?;
        self.decorations.is_volatile |= self.volatile_pointers.contains(&instruction.id(0)?);
        Ok(())
    }

    /// How an object of type `ty` is reached through a pointer.
    pub fn access(&self, pointer: Id, ty: Id, operands: MemoryOperands) -> Result<Access> {
        // Any pointer may lead to a member of a packed struct, if the program has one.
        let natural = match self.linked.has_packed_types {
            true => 1,
            false => self.linked.layout(ty)?.alignment,
        };
        Ok(Access {
            alignment: operands.alignment.unwrap_or(natural),
            is_volatile: operands.is_volatile || self.volatile_pointers.contains(&pointer),
        })
    }

    pub fn load(&mut self, load: Instruction) -> Result<Values> {
        let pointer = self.scalar(load, 0)?;
        let access = self.access(load.id(0)?, load.ty, MemoryOperands::read(load.skip(1))?)?;
        self.load_object(pointer, load.ty, access)
    }

    pub fn store(&mut self, store: Instruction) -> Result<Values> {
        let pointer = self.scalar(store, 0)?;
        let values = self.values(store, 1)?;
        let ty = self.type_of(store.id(1)?)?;
        let access = self.access(store.id(0)?, ty, MemoryOperands::read(store.skip(2))?)?;
        self.store_object(pointer, ty, &values, access)?;
        Ok(Vec::new())
    }

    /// A boolean takes a byte, unless it is a lane of a mask.
    pub fn load_object(&mut self, pointer: Value, ty: Id, access: Access) -> Result<Values> {
        let mut values = Vec::new();
        for component in self.linked.components(ty)? {
            values.push(if component.ty == Type::Bool {
                let mut byte = self.builder.load(pointer, component.offset, U8, access);
                if let Some(bit) = component.bit {
                    byte = self.builder.integer_with(And, byte, 1 << bit);
                }
                self.builder.is_not_zero(byte)
            } else {
                self.builder
                    .load(pointer, component.offset, component.ty, access)
            });
        }
        Ok(values)
    }

    pub fn store_object(
        &mut self,
        pointer: Value,
        ty: Id,
        values: &[Value],
        access: Access,
    ) -> Result {
        let mut stores: Vec<(u64, Value)> = Vec::new();
        for (component, &value) in self.linked.components(ty)?.iter().zip(values) {
            let mut value = self.builder.fit(value, component.ty);
            if component.ty == Type::Bool {
                value = self.builder.reinterpret(value, U8);
            }
            if let (Some(bit @ 1..), Some((_, byte))) = (component.bit, stores.last_mut()) {
                let lane = self.builder.integer_with(ShiftLeft, value, bit);
                *byte = self.builder.integer(Or, *byte, lane);
            } else {
                stores.push((component.offset, value));
            }
        }
        for (offset, value) in stores {
            self.builder.store(pointer, offset, value, access);
        }
        Ok(())
    }

    pub fn access_chain(&mut self, chain: Instruction) -> Result<Values> {
        self.inherit_volatility(chain)?;
        let is_in_bounds = matches!(
            chain.op,
            Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain
        );
        let starts_with_an_element =
            matches!(chain.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        let mut pointer = self.scalar(chain, 0)?;
        let pointer_type = self.builder.ty(pointer);
        let mut ty = self.linked.pointee(self.type_of(chain.id(0)?)?)?;
        let mut fixed_bytes = 0u64;
        for position in 1..chain.operands.len() {
            if position > 1 || !starts_with_an_element {
                if let Shape::Struct(_) = self.linked.layout(ty)?.shape {
                    let member = self.linked.member(ty, self.known(chain, position)?)?;
                    fixed_bytes = fixed_bytes.wrapping_add(member.offset);
                    ty = member.ty;
                    continue;
                }
                ensure!(
                    !self.linked.layout(ty)?.is_mask,
                    "{} into a vector of booleans is not supported",
                    chain.name()
                );
                ty = self.linked.member(ty, 0)?.ty;
            }
            let stride = self.linked.layout(ty)?.bytes;
            let index = self.scalar(chain, position)?;
            let index = self.builder.resize(index, U64, true);
            if let Some(count) = self.builder.function.constant_bits(index) {
                fixed_bytes = fixed_bytes.wrapping_add(count.wrapping_mul(stride));
            } else {
                let op = Ir::Offset {
                    stride,
                    is_in_bounds,
                };
                pointer = self.builder.compute(op, &[pointer, index], pointer_type);
            }
        }
        let fixed_bytes = self.builder.constant(U64, fixed_bytes);
        let op = Ir::Offset {
            stride: 1,
            is_in_bounds,
        };
        Ok(vec![self.builder.compute(
            op,
            &[pointer, fixed_bytes],
            pointer_type,
        )])
    }

    pub fn compare_pointers(&mut self, comparison: Instruction) -> Result<Values> {
        let mut stride = 1;
        if comparison.op == Op::PtrDiff {
            stride = self.pointee_bytes(comparison.id(0)?)?.max(1);
        }
        self.map(comparison, |builder, pointers: [Value; 2], ty| {
            let [left, right] = pointers.map(|pointer| builder.bits_of(pointer));
            if comparison.op == Op::PtrDiff {
                let bytes = builder.integer(Subtract, left, right);
                let count = builder.integer_with(SignedDivide, bytes, stride);
                return builder.resize(count, ty, true);
            }
            let is_equal = builder.compare(Comparison::Equal, left, right);
            if comparison.op == Op::PtrEqual {
                is_equal
            } else {
                builder.not(is_equal)
            }
        })
    }

    pub fn pointee_bytes(&self, pointer: Id) -> Result<u64> {
        let pointee = self.linked.pointee(self.type_of(pointer)?)?;
        Ok(self.linked.layout(pointee)?.bytes)
    }

    pub fn size_of(&mut self, instruction: Instruction) -> Result<Values> {
        let bytes = self.pointee_bytes(instruction.id(0)?)?;
        Ok(vec![
            self.builder.constant(self.first_type(instruction)?, bytes),
        ])
    }

    pub fn semantics_of_pointer(&mut self, instruction: Instruction) -> Result<Values> {
        self.map(instruction, |builder, [pointer], ty| {
            let is_local = builder.compute(Ir::IsIn(Space::Local), &[pointer], Type::Bool);
            let [local, global] = [
                MemorySemantics::WORKGROUP_MEMORY,
                MemorySemantics::CROSS_WORKGROUP_MEMORY,
            ]
            .map(|memory| builder.constant(ty, memory.bits().into()));
            builder.select(is_local, local, global)
        })
    }
}
