//! The list of the instructions that a function may have, and what reads each.
//!
//! `flow` reads labels, phis and the instructions that end a block. Any instruction that is in
//! neither place is an error.

use super::prelude::*;
use super::{arithmetic, atomic, compare, convert, group, wide};

impl Reader<'_, '_> {
    pub fn dispatch(&mut self, instruction: Instruction) -> Result<Values> {
        let op = instruction.op;
        if wide::computes(op) && self.has_wide_operand_or_result(instruction) {
            return self.wide(instruction);
        }
        if let Some(integer_op) = arithmetic::integer_op(op) {
            return self.integer_arithmetic(instruction, integer_op);
        }
        if let Some(float_op) = arithmetic::float_op(op) {
            return self.float_arithmetic(instruction, float_op);
        }
        if let Some(relation) = compare::relation(op) {
            return self.map(instruction, |builder, [left, right], _| {
                relation.test(builder, left, right)
            });
        }
        if let Some(atomic_op) = atomic::atomic_op(op) {
            return self.atomic(instruction, atomic_op);
        }
        if let Some(combiner) = group::combiner(op) {
            return self.combine(instruction, combiner);
        }
        match op {
            Op::SNegate | Op::Not | Op::LogicalNot | Op::BitCount | Op::BitReverse => {
                self.integer_function(instruction)
            }
            Op::SMod | Op::FRem | Op::FMod => self.remainder(instruction),
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.in_two_halves(instruction)
            }
            Op::BitFieldInsert => self.insert_bits(instruction),
            Op::BitFieldSExtract | Op::BitFieldUExtract => self.extract_bits(instruction),
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet => {
                self.classify(instruction)
            }
            Op::Dot => self.dot(instruction),
            Op::ArithmeticFenceEXT => self.arithmetic_fence(instruction),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended(instruction),

            Op::UConvert | Op::SConvert | Op::SatConvertSToU | Op::SatConvertUToS => {
                self.convert_integer(instruction)
            }
            Op::FConvert | Op::ConvertSToF | Op::ConvertUToF => self.convert_to_float(instruction),
            Op::ConvertFToS | Op::ConvertFToU => self.convert_to_integer(instruction),
            Op::ConvertFToBF16INTEL | Op::ConvertBF16ToFINTEL => self
                .map(instruction, |builder, [value], _| {
                    convert::to_or_from_bfloat(builder, value)
                }),
            Op::Bitcast => self.bitcast(instruction),
            Op::ConvertPtrToU | Op::ConvertUToPtr => self.convert_address(instruction),
            Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA => self
                .map(instruction, |builder, [pointer], ty| {
                    builder.fit(pointer, ty)
                }),
            Op::GenericCastToPtrExplicit => self.checked_cast(instruction),

            Op::Undef | Op::ConstantNull => Ok(self.builder.zeros(&self.types(instruction)?)),
            Op::Constant => self.wide_constant(instruction),
            Op::CompositeConstruct => self.joined(&instruction.ids()?),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.joined(&self.linked.constituents(instruction)?)
            }
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::FPGARegALTERA => {
                self.same_object(instruction)
            }
            Op::CompositeExtract => self.extract(instruction),
            Op::CompositeInsert => self.insert(instruction),
            Op::VectorShuffle => self.shuffle_components(instruction),
            Op::VectorExtractDynamic => self.extract_dynamic(instruction),
            Op::VectorInsertDynamic => self.insert_dynamic(instruction),
            Op::Any | Op::All => self.any_or_all(instruction),
            Op::Select => self.select(instruction),

            Op::Variable => self.variable(instruction),
            Op::Load => self.load(instruction),
            Op::Store => self.store(instruction),
            Op::CopyMemory | Op::CopyMemorySized => self.copy(instruction),
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => self.access_chain(instruction),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => self.compare_pointers(instruction),
            Op::SizeOf => self.size_of(instruction),
            Op::GenericPtrMemSemantics => self.semantics_of_pointer(instruction),

            Op::ConstantSampler => self.literal_sampler(instruction),
            Op::ConvertHandleToImageINTEL | Op::ConvertHandleToSampledImageINTEL => {
                self.bindless_image(instruction)
            }
            Op::SampledImage => self.joined(&instruction.ids()?),
            Op::Image => self.image_of_sampled_image(instruction),
            Op::ImageRead => self.read_image(instruction),
            Op::ImageWrite => self.write_image(instruction),
            Op::ImageSampleExplicitLod => self.sample_image(instruction),
            Op::ImageQuerySize
            | Op::ImageQuerySizeLod
            | Op::ImageQueryOrder
            | Op::ImageQueryFormat => self.query_image(instruction),

            Op::FunctionCall => self.call(instruction),
            Op::FunctionPointerCallINTEL => self.call_through_pointer(instruction),
            Op::ConstantFunctionPointerINTEL => self.function_pointer(instruction),

            Op::MemoryBarrier => self.fence(instruction),
            Op::ControlBarrier => self.barrier(instruction),
            Op::GroupBroadcast => self.broadcast(instruction),
            Op::GroupNonUniformBroadcast
            | Op::GroupNonUniformShuffle
            | Op::GroupNonUniformShuffleXor
            | Op::GroupNonUniformShuffleUp
            | Op::GroupNonUniformShuffleDown
            | Op::GroupNonUniformRotateKHR => {
                self.require_sub_group(instruction)?;
                self.shuffle(instruction.skip(1))
            }
            Op::SubgroupShuffleINTEL | Op::SubgroupShuffleXorINTEL => self.shuffle(instruction),
            Op::SubgroupShuffleUpINTEL | Op::SubgroupShuffleDownINTEL => {
                self.shuffle_across_two(instruction)
            }
            Op::GroupNonUniformElect
            | Op::GroupNonUniformBroadcastFirst
            | Op::GroupNonUniformAllEqual => self.with_first_lane(instruction),
            Op::GroupNonUniformBallot => self.ballot(instruction),
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                self.ballot_bit(instruction)
            }
            Op::GroupNonUniformBallotBitCount => self.count_ballot(instruction),
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                self.find_in_ballot(instruction)
            }
            Op::SubgroupBlockReadINTEL | Op::SubgroupBlockWriteINTEL => {
                self.block_access(instruction)
            }
            Op::GroupAsyncCopy => self.copy_together(instruction),
            Op::GroupWaitEvents => self.wait_for_copies(instruction),
            Op::ReadClockKHR => self.clock(instruction),

            Op::Line | Op::NoLine => self.line(instruction),
            Op::LoopMerge | Op::LoopControlINTEL => self.loop_hint(instruction),
            Op::AssumeTrueKHR => {
                let holds = self.scalar(instruction, 0)?;
                Ok(self.builder.emit(Ir::Assume, &[holds], &[]))
            }
            // These are hints.
            Op::Nop
            | Op::SelectionMerge
            | Op::LifetimeStart
            | Op::LifetimeStop
            | Op::SubgroupBlockPrefetchINTEL => Ok(Vec::new()),
            _ => Err(instruction.unsupported()),
        }
    }
}
