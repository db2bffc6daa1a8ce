//! Translates OpenCL-flavour SPIR-V to CUDA C++ or OpenCL C. There is no driver in here.
//!
//! Every value becomes scalar variables, every pointer a byte pointer, and every branch a `goto`. What is left
//! is so plain that the two dialects differ only in a few keywords and in the functions of `library/`.

#![forbid(unsafe_code)]

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err(crate::Error(format!($($message)*)))
    };
}

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            bail!($($message)*);
        }
    };
}

mod constants;
mod emit;
mod instruction;
mod library;
mod linked;
mod module;
mod notes;
mod program;
mod types;

pub use module::{MODULE_BYTES, Module};
pub use program::{Buffer, Options, Program, Refusal};

/// Why a module is malformed or cannot be translated.
#[derive(Clone, Debug)]
pub struct Error(String);

pub type Result<T = ()> = std::result::Result<T, Error>;

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// For NVRTC, with [`NVRTC_OPTIONS`]. A local-memory argument is a `u32` offset into dynamic shared memory.
    /// Each kernel takes four `u64`s after its arguments: the global offset, and the number of dimensions.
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

/// At its default level of 5, ptxas saves a few registers by running a loop's unrolled rounds one after another.
pub const NVRTC_OPTIONS: &[&str] = &[
    "--device-as-default-execution-space",
    "--ptxas-options=--register-usage-level=7",
    "-w",
];

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Translation {
    pub source: String,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
    /// In OpenCL C all global variables lie in one buffer, which starts with these contents.
    pub buffer: Vec<u8>,
    pub refusals: Vec<Refusal>,
    pub has_lines: bool,
    pub compiler_options: Vec<&'static str>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    /// Its name in the source.
    pub symbol: String,
    pub argument_count: usize,
    /// It takes [`Translation::buffer`] after its arguments.
    pub takes_buffer: bool,
    pub required_size: Option<[usize; 3]>,
    /// The largest work-group that the source allows, in each dimension.
    pub most_size: Option<[usize; 3]>,
    pub sub_group_size: Option<usize>,
    pub local_bytes: usize,
    pub has_grid_barrier: bool,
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
    /// Its name in CUDA C++.
    pub symbol: String,
    /// Its place in [`Translation::buffer`].
    pub offset: usize,
    pub bytes: usize,
}

/// Links the modules, and translates their kernels and whatever those use.
pub fn translate(modules: &[Module], dialect: Dialect) -> Result<Translation> {
    let linked = linked::Linked::new(modules)?;
    emit::program(&linked, dialect, false, |_| true)
}
