//! Linking compiled programs into one executable.

use crate::Result;
use crate::backend::Backend;
use std::ffi::CStr;

/// Links programs. See [`Context::linker`](crate::backend::Context::linker).
pub trait Linker<B: Backend> {
    /// Links at least one program of this context. The result may outlive them.
    ///
    /// It blocks as [`Program::build`](crate::backend::Program::build) does. An error means that
    /// there is no new program at all.
    fn link(
        &self,
        devices: &[&B::Device],
        programs: &[&B::Program],
        options: &CStr,
    ) -> Result<Linked<B>>;
}

/// What a link leaves behind.
pub struct Linked<B: Backend> {
    /// The new program. After a failure it is there to hold the log.
    pub program: B::Program,
    /// Whether the link succeeded.
    pub outcome: Result,
}
