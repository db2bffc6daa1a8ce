//! What a kernel's source says about how it may be launched.
//!
//! The driver does not tell these. They come from a program's metadata or from its SPIR-V, and each
//! launch is checked against them.

use ur_adapter_sdk::spirv;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Requirements {
    /// The one size that a work-group may have.
    pub required_size: Option<[usize; 3]>,
    /// The largest size of a work-group, in each dimension.
    pub max_size: Option<[usize; 3]>,
    /// The most work-items of a work-group, in all.
    pub max_items: Option<usize>,
    pub sub_group_size: Option<usize>,
    /// A kernel from SPIR-V takes the global offset, the number of dimensions and the address of
    /// the global variables after its arguments.
    pub takes_range: bool,
    /// The local memory of a fixed size that each launch must add to its dynamic shared memory.
    pub local_bytes: usize,
    /// Whether its blocks wait for each other, so that all must run at once.
    pub has_grid_barrier: bool,
    /// Whether it is known to end without the host's help. That is not known of a binary.
    pub never_polls: bool,
}

impl From<&spirv::Kernel> for Requirements {
    fn from(kernel: &spirv::Kernel) -> Self {
        Self {
            required_size: kernel.required_size,
            max_size: kernel.most_size,
            max_items: kernel.most_items(),
            sub_group_size: kernel.sub_group_size,
            takes_range: true,
            local_bytes: kernel.local_bytes,
            has_grid_barrier: kernel.has_grid_barrier,
            never_polls: !kernel.may_poll,
        }
    }
}

impl Requirements {
    #[inline]
    pub fn restrict_size(&self) -> bool {
        self.required_size.is_some() || self.max_size.is_some() || self.max_items.is_some()
    }
}
