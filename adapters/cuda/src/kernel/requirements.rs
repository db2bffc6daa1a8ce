//! What a kernel's source says about how it may be launched.
//!
//! The driver does not tell these. They come from a program's metadata or from its SPIR-V, and each
//! launch is checked against them.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Requirements {
    /// The one size that a work-group may have.
    pub required_size: Option<[usize; 3]>,
    /// The largest size of a work-group, in each dimension.
    pub max_size: Option<[usize; 3]>,
    /// The most work-items of a work-group, in all.
    pub max_items: Option<usize>,
    pub sub_group_size: Option<usize>,
    /// A kernel from SPIR-V takes the global offset and the number of dimensions after its
    /// arguments.
    pub takes_range: bool,
}

impl Requirements {
    #[inline]
    pub fn restrict_size(&self) -> bool {
        self.required_size.is_some() || self.max_size.is_some() || self.max_items.is_some()
    }
}
