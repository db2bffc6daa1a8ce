//! What the work-items of a work-group or of a sub-group do together.
//!
//! An operation is read as if all lanes ran it. Where only some may, the `divergence` pass makes
//! that true.

use super::arithmetic::{round_to, widen_half};
use super::prelude::*;
use crate::ir::{BuiltIn, Combiner, Scan, Shuffle, pieces};
use spirv::{GroupOperation, Scope};

const LARGEST_VECTOR_BYTES: u64 = 128;

pub fn combiner(op: Op) -> Option<Combiner> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => Combiner::Add,
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => {
            Combiner::Multiply
        }
        GroupUMin | GroupFMin | GroupNonUniformUMin | GroupNonUniformFMin => Combiner::Min,
        GroupUMax | GroupFMax | GroupNonUniformUMax | GroupNonUniformFMax => Combiner::Max,
        GroupSMin | GroupNonUniformSMin => Combiner::SignedMin,
        GroupSMax | GroupNonUniformSMax => Combiner::SignedMax,
        GroupAll | GroupBitwiseAndKHR | GroupLogicalAndKHR => Combiner::And,
        GroupNonUniformAll | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => Combiner::And,
        GroupAny | GroupBitwiseOrKHR | GroupLogicalOrKHR => Combiner::Or,
        GroupNonUniformAny | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => Combiner::Or,
        GroupBitwiseXorKHR | GroupLogicalXorKHR => Combiner::Xor,
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => Combiner::Xor,
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// The work-items that the first operand names.
    pub fn group(&mut self, instruction: Instruction) -> Result<Group> {
        let may_be_a_grid = matches!(instruction.op, Op::ControlBarrier | Op::ReadClockKHR);
        match Scope::from_u32(self.known(instruction, 0)? as u32) {
            Some(Scope::Subgroup) => Ok(Group::SubGroup),
            Some(Scope::Workgroup) => Ok(Group::WorkGroup),
            Some(Scope::Device) if may_be_a_grid => Ok(Group::Grid),
            _ => bail!("{} is not supported in this scope", instruction.name()),
        }
    }

    pub fn require_sub_group(&mut self, instruction: Instruction) -> Result {
        ensure!(
            self.group(instruction)? == Group::SubGroup,
            "{} is supported only for a sub-group",
            instruction.name()
        );
        Ok(())
    }

    pub fn combine(&mut self, instruction: Instruction, combiner: Combiner) -> Result<Values> {
        use Op::*;
        let group = self.group(instruction)?;
        ensure!(
            !self.linked.is_wide(instruction.ty),
            "{}",
            instruction.malformed()
        );
        let is_vote = matches!(
            instruction.op,
            GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny
        );
        let scan = if is_vote {
            Scan::Reduce
        } else {
            self.scan(instruction)?
        };
        let is_logical = matches!(
            instruction.op,
            GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR
        );
        self.map(
            instruction.skip(if is_vote { 1 } else { 2 }),
            |builder, [value], ty| {
                let value = match ty {
                    Type::Int(_) if is_logical => builder.is_not_zero(value),
                    _ => widen_half(builder, value),
                };
                let result = builder.combine(group, combiner, scan, value);
                match ty {
                    Type::Float(_) => round_to(builder, result, ty),
                    _ => builder.reinterpret(result, ty),
                }
            },
        )
    }

    fn scan(&mut self, instruction: Instruction) -> Result<Scan> {
        Ok(match GroupOperation::from_u32(instruction.word(1)?) {
            Some(GroupOperation::Reduce) => Scan::Reduce,
            Some(GroupOperation::InclusiveScan) => Scan::Inclusive,
            Some(GroupOperation::ExclusiveScan) => Scan::Exclusive,
            Some(GroupOperation::ClusteredReduce) => {
                self.require_sub_group(instruction)?;
                let size = self.known(instruction, 3)?;
                ensure!(size.is_power_of_two(), "{}", instruction.malformed());
                Scan::Clustered(size.min(1 << 16) as u32)
            }
            _ => bail!(
                "this group operation of {} is not supported",
                instruction.name()
            ),
        })
    }

    pub fn broadcast(&mut self, broadcast: Instruction) -> Result<Values> {
        let op = match self.group(broadcast)? {
            Group::SubGroup => Ir::Shuffle(Shuffle::Index),
            _ => Ir::Broadcast,
        };
        let coordinates = self.values(broadcast, 2)?;
        let mut source = self.builder.constant(U32, 0);
        for (axis, coordinate) in (0..3).zip(coordinates).rev() {
            let size = self.builder.built_in(BuiltIn::LocalSize(axis), U32);
            let coordinate = self.builder.resize(coordinate, U32, false);
            let before = self.builder.integer(Multiply, source, size);
            source = self.builder.integer(Add, before, coordinate);
        }
        self.exchange(broadcast.skip(1), op, source)
    }

    /// Takes the first operand from the work-item that `op` and `source` name.
    fn exchange(&mut self, operands: Instruction, op: Ir, source: Value) -> Result<Values> {
        self.map(operands, |builder, [value], _| {
            exchange(builder, op.clone(), value, source)
        })
    }

    /// The operands start at the value.
    pub fn shuffle(&mut self, shuffle: Instruction) -> Result<Values> {
        let mut number = self.unsigned(shuffle, 1, U32)?;
        let kind = match shuffle.op {
            Op::GroupNonUniformShuffleXor | Op::SubgroupShuffleXorINTEL => Shuffle::Xor,
            Op::GroupNonUniformShuffleUp => Shuffle::Up,
            Op::GroupNonUniformShuffleDown => Shuffle::Down,
            _ => Shuffle::Index,
        };
        if shuffle.op == Op::GroupNonUniformRotateKHR {
            let lane = self.builder.built_in(BuiltIn::Lane, U32);
            number = self.builder.integer(Add, lane, number);
            if shuffle.operands.len() > 2 {
                let cluster = self.unsigned(shuffle, 2, U32)?;
                let within = self.builder.integer_with(Subtract, cluster, 1);
                number = super::arithmetic::choose_bits(&mut self.builder, lane, number, within);
            }
        }
        self.exchange(shuffle, Ir::Shuffle(kind), number)
    }

    /// Intel's shuffles read from the lanes of one value followed by those of another.
    pub fn shuffle_across_two(&mut self, shuffle: Instruction) -> Result<Values> {
        let distance = self.unsigned(shuffle, 2, U32)?;
        let builder = &mut self.builder;
        let lane = builder.built_in(BuiltIn::Lane, U32);
        let lanes = builder.built_in(BuiltIn::MaxLaneCount, U32);
        let source = if shuffle.op == Op::SubgroupShuffleDownINTEL {
            builder.integer(Add, lane, distance)
        } else {
            let in_second = builder.integer(Add, lane, lanes);
            builder.integer(Subtract, in_second, distance)
        };
        let is_in_first = builder.compare(Comparison::Less, source, lanes);
        let op = Ir::Shuffle(Shuffle::Index);
        self.map(shuffle, |builder, [first, second], _| {
            let from_first = exchange(builder, op.clone(), first, source);
            if first == second {
                return from_first;
            }
            let from_second = exchange(builder, op.clone(), second, source);
            builder.select(is_in_first, from_first, from_second)
        })
    }

    /// The instructions that single out the lowest of the lanes that run them.
    pub fn with_first_lane(&mut self, instruction: Instruction) -> Result<Values> {
        self.require_sub_group(instruction)?;
        let lane = self.builder.built_in(BuiltIn::Lane, U32);
        let first = self
            .builder
            .combine(Group::SubGroup, Combiner::Min, Scan::Reduce, lane);
        let op = Ir::Shuffle(Shuffle::Index);
        match instruction.op {
            Op::GroupNonUniformElect => {
                Ok(vec![self.builder.compare(Comparison::Equal, lane, first)])
            }
            Op::GroupNonUniformBroadcastFirst => self.exchange(instruction.skip(1), op, first),
            _ => {
                let values = self.values(instruction, 1)?;
                let builder = &mut self.builder;
                let mut is_same = builder.constant(Type::Bool, 1);
                for value in values {
                    let own = widen_half(builder, value);
                    let other = exchange(builder, op.clone(), own, first);
                    let is_equal = builder.compare(Comparison::Equal, own, other);
                    is_same = builder.integer(And, is_same, is_equal);
                }
                Ok(vec![builder.combine(
                    Group::SubGroup,
                    Combiner::And,
                    Scan::Reduce,
                    is_same,
                )])
            }
        }
    }

    /// The lanes take neighbouring elements, component by component.
    pub fn block_access(&mut self, instruction: Instruction) -> Result<Values> {
        let start = self.scalar(instruction, 0)?;
        let mut stored = Vec::new();
        let types = if instruction.op == Op::SubgroupBlockWriteINTEL {
            stored = self.values(instruction, 1)?;
            self.builder.function.types_of(&stored)
        } else {
            self.types(instruction)?
        };
        let builder = &mut self.builder;
        let mut index = builder.built_in(BuiltIn::Lane, U64);
        let lanes = builder.built_in(BuiltIn::MaxLaneCount, U64);
        let mut loaded = Vec::new();
        for (component, ty) in types.into_iter().enumerate() {
            ensure!(
                ty != Type::Bool && ty.bytes().is_power_of_two(),
                "{}",
                instruction.malformed()
            );
            let element = builder.element(start, index, ty.bytes());
            let access = Access::aligned(ty.bytes());
            match stored.get(component) {
                Some(&value) => builder.store(element, 0, value, access),
                None => loaded.push(builder.load(element, 0, ty, access)),
            }
            index = builder.integer(Add, index, lanes);
        }
        Ok(loaded)
    }

    /// The work-items share the elements out. The stride belongs to the end that is not local.
    pub fn copy_together(&mut self, copy: Instruction) -> Result<Values> {
        let [first, step] = match self.group(copy)? {
            Group::SubGroup => [BuiltIn::Lane, BuiltIn::LaneCount],
            _ => [BuiltIn::LocalIndex, BuiltIn::LocalCount],
        }
        .map(|built_in| self.builder.built_in(built_in, U64));
        let target = self.scalar(copy, 1)?;
        let source = self.scalar(copy, 2)?;
        let count = self.unsigned(copy, 3, U64)?;
        let stride = self.unsigned(copy, 4, U64)?;
        let element = self.linked.pointee(self.type_of(copy.id(1)?)?)?;
        let layout = self.linked.layout(element)?;
        ensure!(layout.bytes <= LARGEST_VECTOR_BYTES, "{}", copy.malformed());
        let access = Access::aligned(layout.alignment);
        let is_to_local = self.builder.ty(target) == Type::Pointer(Space::Local);
        self.builder
            .counted_loop(first, count, step, |builder, index| {
                let strided = builder.integer(Multiply, index, stride);
                let [to, from] = if is_to_local {
                    [index, strided]
                } else {
                    [strided, index]
                };
                let to = builder.element(target, to, layout.bytes);
                let from = builder.element(source, from, layout.bytes);
                let pieces = pieces(0..layout.bytes, layout.alignment.min(8)).into_iter();
                let loaded: Vec<_> = pieces
                    .map(|(offset, ty)| (offset, builder.load(from, offset, ty, access)))
                    .collect();
                for (offset, value) in loaded {
                    builder.store(to, offset, value, access);
                }
            });
        Ok(vec![self.builder.constant(Type::Event, 0)])
    }

    /// Each work-item has done its share of a copy at once, so waiting for it is a barrier.
    pub fn wait_for_copies(&mut self, wait: Instruction) -> Result<Values> {
        let group = self.group(wait)?;
        Ok(self.builder.emit(Ir::Barrier(group), &[], &[]))
    }
}

/// Any scalar travels as 32 or 64 bits.
fn exchange(builder: &mut Builder, op: Ir, value: Value, source: Value) -> Value {
    let ty = builder.ty(value);
    let carrier = if ty.bits() <= 32 { U32 } else { U64 };
    let sent = builder.reinterpret(value, carrier);
    let received = builder.compute(op, &[sent, source], carrier);
    builder.reinterpret(received, ty)
}
