//! What a translation is for.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// For NVRTC, with [`NVRTC_OPTIONS`]. A local-memory argument is a `u32` offset into dynamic
    /// shared memory. Each kernel takes four `u64`s after its arguments: the global offset, and the
    /// number of dimensions.
    Cuda,
    OpenCl {
        /// With it, compile as OpenCL C 2.0 or later.
        has_generic_space: bool,
        /// Without them, each work-item is a sub-group.
        has_sub_groups: bool,
        /// In one work-group.
        most_sub_groups: usize,
    },
}

/// At its default level of 5, ptxas saves a few registers by running a loop's unrolled rounds one
/// after another.
pub const NVRTC_OPTIONS: &[&str] = &[
    "--device-as-default-execution-space",
    "--ptxas-options=--register-usage-level=7",
    "-w",
];

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    pub dialect: Dialect,
    /// A `native_` function is the hardware's approximation even where it may stand for an accurate
    /// function of `std::`. In CUDA, floats also lose their denormals, and divide approximately.
    pub prefers_speed: bool,
    /// The driver's sub-group functions wait for the whole work-group, as PoCL's do.
    pub has_coupled_sub_groups: bool,
}

impl Options {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            prefers_speed: false,
            has_coupled_sub_groups: false,
        }
    }

    pub(crate) fn is_cuda(self) -> bool {
        self.dialect == Dialect::Cuda
    }

    pub(crate) fn has_generic_space(self) -> bool {
        match self.dialect {
            Dialect::Cuda => true,
            Dialect::OpenCl {
                has_generic_space, ..
            } => has_generic_space,
        }
    }

    pub(crate) fn has_sub_groups(self) -> bool {
        match self.dialect {
            Dialect::Cuda => true,
            Dialect::OpenCl { has_sub_groups, .. } => has_sub_groups,
        }
    }
}
