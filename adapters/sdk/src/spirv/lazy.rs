//! A linked program whose kernels are translated one by one, each when it is first needed.
//!
//! Threads that ask for different kernels translate them at the same time. A kernel's outcome is
//! kept, whether it is a source or a refusal.

use super::{build_failure, one_to_a_line};
use crate::{Error, Result};
use std::ffi::CStr;
use std::sync::OnceLock;
use std::time::Instant;
use ur_api::*;
use ur_spirv::{Buffer, Module, Options, Program, Translation, Variable};

/// The result of [`Spirv::translate_lazily`](super::Spirv::translate_lazily). It knows a kernel by
/// its place among [`Self::kernel_names`].
pub struct LazyTranslation {
    program: Program,
    kernels: Vec<LazyKernel>,
}

struct LazyKernel {
    name: String,
    translation: OnceLock<Result<Translation>>,
}

impl LazyTranslation {
    pub(super) fn new(modules: &[Module], options: Options) -> Result<Self> {
        let program = Program::link(modules, options).map_err(build_failure)?;
        let kernels = program.kernel_names().map(|name| LazyKernel {
            name: name.into(),
            translation: OnceLock::new(),
        });
        let lazy = Self {
            kernels: kernels.collect(),
            program,
        };
        let count = lazy.kernel_count();
        if count != 0 && (0..count).all(|index| lazy.kernel(index).is_err()) {
            let code = UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
            return Err(Error::new(code, lazy.build_log()));
        }
        Ok(lazy)
    }

    /// How many kernels there are, with those that are refused.
    pub fn kernel_count(&self) -> usize {
        self.kernels.len()
    }

    /// The names of all kernels, with those that are refused.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// The place of the kernel of this name, if there is one.
    pub fn index_of(&self, name: &CStr) -> Option<usize> {
        self.kernel_names()
            .position(|other| other.as_bytes() == name.to_bytes())
    }

    /// A source with only the kernel at `index`, or why that kernel is refused. It waits if another
    /// thread is translating the same kernel.
    ///
    /// # Panics
    ///
    /// If there is no kernel at `index`.
    pub fn kernel(&self, index: usize) -> Result<&Translation> {
        let LazyKernel { name, translation } = &self.kernels[index];
        let outcome = translation.get_or_init(|| {
            let start = Instant::now();
            let translation = self.program.translate_kernel(name).map_err(build_failure)?;
            tracing::debug!("translated a kernel in {} µs", start.elapsed().as_micros());
            Ok(translation)
        });
        outcome.as_ref().map_err(Error::clone)
    }

    /// One source with all kernels that are not refused. It is made anew at each call.
    pub fn all_kernels(&self) -> Result<Translation> {
        self.program.translate_all().map_err(build_failure)
    }

    /// The memory of the global variables, which the back end allocates once for each device.
    pub fn buffer(&self) -> &Buffer {
        self.program.buffer()
    }

    pub(super) fn variables(&self) -> &[Variable] {
        self.program.variables()
    }

    pub(super) fn build_log(&self) -> String {
        one_to_a_line((0..self.kernel_count()).filter_map(|index| self.kernel(index).err()))
    }
}
