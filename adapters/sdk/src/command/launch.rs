//! A kernel launch: the kernel, its range and its own copy of every argument.

use super::Address;
use crate::Result;
use crate::backend::{Backend, Sampler};
use ur_api::*;

/// One launch of a kernel. Only the SDK can make one, and it only lends it out, so a reference to
/// one proves that the program gave these arguments for this kernel.
#[non_exhaustive]
pub struct Launch<'a, B: Backend> {
    /// A kernel of the queue's context.
    pub kernel: &'a B::Kernel,
    /// The work-items to run, of which there is at least one.
    pub range: Range,
    /// Each argument with its index. They are sorted by index, and no index comes twice.
    pub arguments: &'a [(u32, Argument<'a, B>)],
    /// The SDK has checked that the device reports each option that is used.
    pub options: LaunchOptions,
}

impl<B: Backend> Launch<'_, B> {
    /// Checks that the arguments are exactly those of a kernel that has `count`.
    #[inline(always)]
    pub fn ensure_arguments(&self, count: usize) -> Result {
        if let Some(&(last_index, _)) = self.arguments.last() {
            ensure_argument_exists(last_index, count)?;
        }
        ensure!(
            self.arguments.len() == count,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGS,
            "argument {} of the kernel's {count} has not been set",
            self.first_missing_argument()
        );
        Ok(())
    }

    fn first_missing_argument(&self) -> usize {
        let indices = self.arguments.iter().map(|&(index, _)| index);
        let leading = indices.zip(0..).take_while(|(given, due)| given == due);
        leading.count()
    }
}

#[inline]
pub(crate) fn ensure_argument_exists(index: u32, count: usize) -> Result {
    ensure!(
        (index as usize) < count,
        UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
        "there is no argument {index}: the kernel has {count}"
    );
    Ok(())
}

/// The properties of a launch that not every device has.
#[derive(Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct LaunchOptions {
    /// Whether all work-groups must run at once, so that they can synchronise.
    pub cooperative: bool,
    /// The work-groups in a cluster, in the order of the range's dimensions.
    pub cluster: Option<[u32; 3]>,
    /// The size of the local memory that no argument names.
    pub scratch_bytes: usize,
}

/// One argument of a launch.
#[non_exhaustive]
pub enum Argument<'a, B: Backend> {
    /// The bytes of a scalar or a struct. There is at least one, and they need not be aligned.
    Value(&'a [u8]),
    /// A pointer to USM, or null.
    Pointer(Address),
    /// A buffer or an image, or null, and whether the kernel reads or writes it.
    Buffer(Option<&'a B::Memory>, ur_mem_flags_t),
    /// This many bytes of local memory.
    Local(usize),
    /// A sampler.
    Sampler(&'a dyn Sampler),
}

/// The work-items of a launch. Unused dimensions have size 1 and offset 0, and no size is 0.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// How many dimensions the program uses, from 1 to 3.
    pub dimensions: u32,
    /// The id of the first work-item.
    pub offset: [usize; 3],
    /// The number of work-items.
    pub global: [usize; 3],
    /// The size of a work-group, or `None` to have the adapter choose.
    pub local: Option<[usize; 3]>,
}

impl Range {
    /// A local size that divides the range, with at most `items` work-items in all and at most
    /// `limits` in each dimension. The first dimension gets as many as it can.
    pub fn divide(&self, mut items: usize, limits: [usize; 3]) -> [usize; 3] {
        std::array::from_fn(|axis| {
            let global = self.global[axis];
            let largest = items.min(limits[axis]).min(global);
            let mut candidates = (2..=largest).rev();
            let size = candidates
                .find(|&size| global.is_multiple_of(size))
                .unwrap_or(1);
            items /= size;
            size
        })
    }

    /// The number of work-groups in each dimension, for a device whose groups all have one size.
    #[inline(always)]
    pub fn groups(&self, local: [usize; 3]) -> Result<[usize; 3]> {
        // Most local sizes are powers of two, and a shift spares each launch a slow division.
        let groups: [usize; 3] = std::array::from_fn(|axis| match local[axis] {
            size if size.is_power_of_two() => self.global[axis] >> size.trailing_zeros(),
            size => self.global[axis] / size,
        });
        ensure!(
            (0..3).all(|axis| groups[axis] * local[axis] == self.global[axis]),
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} does not divide the global size {:?}; round the global size up",
            self.global
        );
        Ok(groups)
    }

    /// Whether there are no work-items. The SDK passes no such range to an adapter.
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }
}
