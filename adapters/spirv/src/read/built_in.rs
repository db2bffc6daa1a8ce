//! The built-in variables. Each is private memory that the function fills when it starts.

use super::instruction::name_or_number;
use super::prelude::*;
use crate::ir::BuiltIn::{self, *};
use spirv::BuiltIn as Spirv;

impl Reader<'_, '_> {
    pub fn built_in_variable(&mut self, variable: Instruction, number: u32) -> Result<Value> {
        let ty = self.linked.pointee(variable.ty)?;
        let types = self.linked.scalar_types(ty)?;
        let values = self.built_in_values(number)?;
        ensure!(types.len() <= values.len(), "{}", variable.malformed());
        let resize = |(value, ty)| self.builder.resize(value, ty, false);
        let values: Values = values.into_iter().zip(types).map(resize).collect();

        let extent = self.extent(variable)?;
        let start = self.builder.slot(extent.bytes, extent.alignment);
        self.store_object(start, ty, &values, Access::aligned(extent.alignment))?;
        Ok(start)
    }

    fn built_in_values(&mut self, number: u32) -> Result<Values> {
        let axes = |each: fn(u8) -> BuiltIn| (0..3).map(each).collect();
        let components: Vec<BuiltIn> = match Spirv::from_u32(number) {
            Some(Spirv::GlobalInvocationId) => axes(GlobalId),
            Some(Spirv::GlobalSize) => axes(GlobalSize),
            Some(Spirv::GlobalOffset) => axes(GlobalOffset),
            Some(Spirv::LocalInvocationId) => axes(LocalId),
            Some(Spirv::WorkgroupSize) => axes(LocalSize),
            Some(Spirv::EnqueuedWorkgroupSize) => axes(EnqueuedLocalSize),
            Some(Spirv::WorkgroupId) => axes(GroupId),
            Some(Spirv::NumWorkgroups) => axes(GroupCount),
            Some(Spirv::WorkDim) => vec![Dimensions],
            Some(Spirv::GlobalLinearId) => vec![GlobalIndex],
            Some(Spirv::LocalInvocationIndex) => vec![LocalIndex],
            Some(Spirv::SubgroupLocalInvocationId) => vec![Lane],
            Some(Spirv::SubgroupSize) => vec![LaneCount],
            Some(Spirv::SubgroupMaxSize) => vec![MaxLaneCount],
            Some(Spirv::SubgroupId) => vec![SubGroupId],
            Some(Spirv::NumSubgroups) => vec![SubGroupCount],
            Some(Spirv::NumEnqueuedSubgroups) => vec![EnqueuedSubGroupCount],
            Some(
                mask @ (Spirv::SubgroupEqMask
                | Spirv::SubgroupGeMask
                | Spirv::SubgroupGtMask
                | Spirv::SubgroupLeMask
                | Spirv::SubgroupLtMask),
            ) => return Ok(self.lane_mask(mask)),
            other => bail!(
                "the built-in variable {} is not supported",
                name_or_number(other, number)
            ),
        };
        Ok(components
            .into_iter()
            .map(|each| self.builder.built_in(each, U64))
            .collect())
    }

    fn lane_mask(&mut self, mask: Spirv) -> Values {
        let zero = self.builder.constant(U32, 0);
        let lane = self.builder.built_in(Lane, U32);
        let next = self.builder.integer_with(Add, lane, 1);
        let count = self.builder.built_in(LaneCount, U32);
        let range = match mask {
            Spirv::SubgroupEqMask => [lane, next],
            Spirv::SubgroupGeMask => [lane, count],
            Spirv::SubgroupGtMask => [next, count],
            Spirv::SubgroupLeMask => [zero, next],
            _ => [zero, lane],
        };
        let [before, up_to_the_end] = range.map(|count| self.mask_of_first_lanes(count));
        let words = before.into_iter().zip(up_to_the_end);
        words
            .map(|(before, all)| self.builder.integer(Xor, before, all))
            .collect()
    }
}
