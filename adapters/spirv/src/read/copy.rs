//! Copying and filling memory, as loads and stores.
//!
//! A short copy of a known size is written out, so that the objects at its ends can live in
//! registers. Each end keeps its own alignment, from which the driver's compiler widens accesses.

use super::memory::MemoryOperands;
use super::prelude::*;
use crate::ir::{Base, alignment_at, pieces};

/// A longer copy or fill is a loop.
const MAX_UNROLLED_PIECES: u64 = 32;
/// The same where an end is a private object, which a loop would keep in memory.
const MAX_UNROLLED_PRIVATE_PIECES: u64 = 256;
/// So many loads come before their stores.
const PIECES_IN_FLIGHT: usize = 16;

/// One end of a copy.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Value,
    pub access: Access,
}

impl From<(Value, Access)> for Place {
    fn from((pointer, access): (Value, Access)) -> Self {
        Self { pointer, access }
    }
}

impl Reader<'_, '_> {
    pub fn copy(&mut self, copy: Instruction) -> Result<Values> {
        let is_sized = copy.op == Op::CopyMemorySized;
        let operands = copy.skip(if is_sized { 3 } else { 2 });
        let for_target = MemoryOperands::read(operands)?;
        let for_source = match MemoryOperands::read(operands.skip(for_target.length))? {
            second if second.length > 0 => second,
            _ => for_target,
        };
        let target = self.place(copy, 0, for_target)?;
        let source = self.place(copy, 1, for_source)?;
        let bytes = match is_sized {
            true => self.unsigned(copy, 2, U64)?,
            false => self.builder.constant(U64, self.pointee_bytes(copy.id(0)?)?),
        };
        self.copy_any_size(target, source, bytes);
        Ok(Vec::new())
    }

    /// The pointer at `index`. It has no alignment unless the operands give one.
    pub fn place(
        &mut self,
        copy: Instruction,
        index: usize,
        operands: MemoryOperands,
    ) -> Result<Place> {
        Ok(Place {
            pointer: self.scalar(copy, index)?,
            access: Access {
                alignment: operands.alignment.unwrap_or(1),
                is_volatile: operands.is_volatile
                    || self.volatile_pointers.contains(&copy.id(index)?),
            },
        })
    }

    pub fn copy_any_size(&mut self, target: Place, source: Place, bytes: Value) {
        match self.builder.function.constant_bits(bytes) {
            Some(bytes) => self.copy_bytes(target, source, bytes),
            None => copy_in_a_loop(&mut self.builder, target, source, bytes, 1),
        }
    }

    pub fn copy_bytes(&mut self, target: Place, source: Place, bytes: u64) {
        let [target, source] = [target, source].map(|place| self.with_known_alignment(place));
        if self.is_constant_zero(source.pointer) {
            let zero = self.builder.constant(U8, 0);
            return self.fill_bytes(target, zero, bytes);
        }
        // An end that is less aligned than a piece takes it in parts.
        let alignments = [target, source].map(|place| place.access.alignment);
        let least = alignments[0].min(alignments[1]);
        let most = alignments[0].max(alignments[1]);
        let unit = least.max(most.min(4)).min(8);

        let mut done = 0;
        if !self.unrolls(bytes / unit, &[target, source]) {
            done = bytes - bytes % unit;
            let end = self.builder.constant(U64, done);
            copy_in_a_loop(&mut self.builder, target, source, end, unit);
        }
        for batch in pieces(done..bytes, unit).chunks(PIECES_IN_FLIGHT) {
            let mut values = Vec::new();
            for &(offset, ty) in batch {
                values.push(self.builder.load(source.pointer, offset, ty, source.access));
            }
            for (&(offset, _), value) in batch.iter().zip(values) {
                self.builder
                    .store(target.pointer, offset, value, target.access);
            }
        }
    }

    /// A copy whose ends may overlap. It goes backwards if the target lies above the source.
    pub fn move_bytes(&mut self, target: Place, source: Place, bytes: Value) {
        let builder = &mut self.builder;
        let [to, from] = [target, source].map(|place| {
            let generic = builder.fit(place.pointer, Type::Pointer(Space::Generic));
            builder.bits_of(generic)
        });
        let goes_backwards = builder.compare(Comparison::Less, from, to);
        let last = builder.integer_with(Subtract, bytes, 1);
        let [zero, one] = [0, 1].map(|number| builder.constant(U64, number));
        builder.counted_loop(zero, bytes, one, |builder, count| {
            let from_the_end = builder.integer(Subtract, last, count);
            let offset = builder.select(goes_backwards, from_the_end, count);
            copy_piece(builder, target, source, offset, 1);
        });
    }

    pub fn fill_any_size(&mut self, target: Place, byte: Value, bytes: Value) {
        match self.builder.function.constant_bits(bytes) {
            Some(bytes) => self.fill_bytes(target, byte, bytes),
            None => fill_in_a_loop(&mut self.builder, target, byte, bytes, 1),
        }
    }

    fn fill_bytes(&mut self, target: Place, byte: Value, bytes: u64) {
        let target = self.with_known_alignment(target);
        let unit = target.access.alignment.min(8);
        let mut done = 0;
        if !self.unrolls(bytes / unit, &[target]) {
            done = bytes - bytes % unit;
            let end = self.builder.constant(U64, done);
            fill_in_a_loop(&mut self.builder, target, byte, end, unit);
        }
        for (offset, ty) in pieces(done..bytes, unit) {
            let pattern = repeated(&mut self.builder, byte, ty);
            self.builder
                .store(target.pointer, offset, pattern, target.access);
        }
    }

    fn unrolls(&self, pieces: u64, ends: &[Place]) -> bool {
        let is_private = |place: &Place| {
            let address = self.builder.function.address_of(place.pointer);
            address.is_some_and(|address| address.base.space() == Space::Private)
        };
        match ends.iter().any(is_private) {
            true => pieces <= MAX_UNROLLED_PRIVATE_PIECES,
            false => pieces <= MAX_UNROLLED_PIECES,
        }
    }

    /// A fixed address may be better aligned than an instruction says.
    fn with_known_alignment(&self, mut place: Place) -> Place {
        if let Some(address) = self.builder.function.address_of(place.pointer) {
            let of_object = match address.base {
                Base::Slot(slot) => self.builder.function.slots[slot].alignment,
                Base::Variable(id, _) => self
                    .linked
                    .variables
                    .get(&id)
                    .map_or(1, |found| found.alignment),
            };
            let known = alignment_at(of_object, address.offset as u64);
            place.access.alignment = place.access.alignment.max(known);
        }
        place
    }

    /// The compiler writes `memset` to zero as a copy from such a constant.
    fn is_constant_zero(&self, pointer: Value) -> bool {
        let base = self
            .builder
            .function
            .address_of(pointer)
            .map(|address| address.base);
        let Some(Base::Variable(id, _)) = base else {
            return false;
        };
        self.linked.variables.get(&id).is_some_and(|variable| {
            variable.is_read_only
                && variable.leading_bytes().is_empty()
                && variable.addresses().is_empty()
        })
    }
}

fn repeated(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    let wide = builder.resize(byte, ty, false);
    builder.integer_with(Multiply, wide, 0x0101_0101_0101_0101)
}

/// Copies `unit` bytes at an offset that is a multiple of that.
fn copy_piece(builder: &mut Builder, target: Place, source: Place, offset: Value, unit: u64) {
    let [to, from] = [target, source].map(|place| builder.element(place.pointer, offset, 1));
    let piece = builder.load(from, 0, Type::Int(8 * unit as u32), source.access.at(unit));
    builder.store(to, 0, piece, target.access.at(unit));
}

fn copy_in_a_loop(builder: &mut Builder, target: Place, source: Place, bytes: Value, unit: u64) {
    let [zero, step] = [0, unit].map(|number| builder.constant(U64, number));
    builder.counted_loop(zero, bytes, step, |builder, offset| {
        copy_piece(builder, target, source, offset, unit);
    });
}

fn fill_in_a_loop(builder: &mut Builder, target: Place, byte: Value, bytes: Value, unit: u64) {
    let pattern = repeated(builder, byte, Type::Int(8 * unit as u32));
    let [zero, step] = [0, unit].map(|number| builder.constant(U64, number));
    builder.counted_loop(zero, bytes, step, |builder, offset| {
        let to = builder.element(target.pointer, offset, 1);
        builder.store(to, 0, pattern, target.access.at(unit));
    });
}
