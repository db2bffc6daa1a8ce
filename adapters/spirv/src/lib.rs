//! Translates OpenCL-flavour SPIR-V to CUDA C++ or OpenCL C. There is no driver in here.
//!
//! `read` turns a kernel into the typed SSA form of `ir`, `passes` make explicit what C cannot say,
//! and `write` prints it. [`Program`] does that for one kernel at a time, so that a kernel which
//! cannot be translated stops no other. A translation is right or it is refused: nothing that a
//! module says is passed over unless it is listed as a hint.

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

mod budget;
mod buffer;
pub mod image;
mod ir;
mod module;
mod options;
mod passes;
mod program;
mod read;
mod translation;
mod write;

pub use buffer::Buffer;
pub use module::{MODULE_BYTES, Module};
pub use options::{Dialect, NVRTC_OPTIONS, Options};
pub use program::{Program, translate};
pub use translation::{Kernel, Refusal, Translation, Variable};

/// Why a module is malformed or cannot be translated.
#[derive(Clone, Debug)]
pub struct Error(String);

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    fn in_kernel(self, name: &str) -> Self {
        Self(format!("cannot translate the kernel {name:?}: {self}"))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// An OpenCL device lists this among its extensions if its SPIR-V is translated.
pub const TRANSLATED_EXTENSION: &str = "urx_translated_spirv";

/// Such a device lists this too if its driver has the generic address space.
pub const GENERIC_SPACE_EXTENSION: &str = "urx_generic_address_space";
