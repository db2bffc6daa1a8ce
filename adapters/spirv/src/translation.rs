//! A translation's source, and what an adapter must know to run it.

use crate::Error;

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Translation {
    pub source: String,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
    /// In OpenCL C all global variables lie in one buffer, which starts with these contents.
    pub buffer: Vec<u8>,
    /// The alignment that those variables need of the buffer, if there is one.
    pub buffer_alignment: usize,
    /// The kernels that are left out of the source.
    pub refusals: Vec<Refusal>,
    /// The source says which lines of the user's files it comes from.
    pub has_lines: bool,
    /// For NVRTC, after [`NVRTC_OPTIONS`](crate::NVRTC_OPTIONS).
    pub compiler_options: Vec<&'static str>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    pub kernel: String,
    /// It names the kernel too.
    pub error: Error,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    /// Its name in the source.
    pub symbol: String,
    pub argument_count: usize,
    /// It takes the buffer of global variables. In OpenCL C that is one more argument, and in CUDA
    /// its address is a fifth `u64` of the last one.
    pub takes_buffer: bool,
    pub required_size: Option<[usize; 3]>,
    /// The largest work-group that the source allows, in each dimension.
    pub most_size: Option<[usize; 3]>,
    pub sub_group_size: Option<usize>,
    /// In CUDA, how much dynamic shared memory its variables take, besides that of its arguments.
    /// The arguments' offsets still start at 0.
    pub local_bytes: usize,
    /// It waits for all work-groups. In CUDA more than one need a cooperative launch, and in OpenCL
    /// C there must be only one.
    pub has_grid_barrier: bool,
    /// It reads memory again and again, so it may be waiting for the host or for another kernel.
    pub may_poll: bool,
}

impl Kernel {
    /// The most work-items in a work-group that the source allows.
    pub fn most_items(&self) -> Option<usize> {
        self.most_size
            .map(|size| size.into_iter().fold(1, usize::saturating_mul))
    }
}

/// A global variable that the host may reach.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    pub name: String,
    /// Its name in CUDA C++, if the source comes from [`translate`](crate::translate).
    pub symbol: String,
    /// Otherwise, its place in the buffer.
    pub offset: usize,
    pub bytes: usize,
}
