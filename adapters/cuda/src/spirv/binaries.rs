//! The binaries of a program's kernels for one GPU.
//!
//! Each is compiled once, and threads wait for each other only if they need the same one. Nothing
//! here waits for the GPU or owns anything on it, so any thread may be the last to let go.

use super::compile::Request;
use crate::driver::GpuAttribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK;
use crate::driver::{Binary, Gpu, JitOptions};
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::LazyTranslation;

/// One of the ways in which a kernel is compiled. Registers are shared by a block's threads, so a
/// large block may need a kernel that uses fewer than the compiler would like.
#[derive(Clone, Copy)]
pub enum Variant {
    Uncapped,
    For512Threads,
    For1024Threads,
}

impl Variant {
    pub const COUNT: usize = 3;

    /// The capped variant with the most registers that fits a block of this size.
    pub fn capped_for(threads: usize) -> Self {
        match threads {
            ..=512 => Self::For512Threads,
            _ => Self::For1024Threads,
        }
    }

    pub fn threads(self) -> Option<usize> {
        match self {
            Self::Uncapped => None,
            Self::For512Threads => Some(512),
            Self::For1024Threads => Some(1024),
        }
    }
}

pub struct Binaries {
    translation: Arc<LazyTranslation>,
    gpu: Gpu,
    build_options: JitOptions,
    /// The registers that a block's threads share.
    block_registers: usize,
    kernels: Vec<[OnceLock<Result<Binary>>; Variant::COUNT]>,
}

impl Binaries {
    /// This compiles nothing.
    pub fn new(
        translation: &Arc<LazyTranslation>,
        gpu: Gpu,
        build_options: JitOptions,
    ) -> Result<Self> {
        let kernels = (0..translation.kernel_count()).map(|_| Default::default());
        Ok(Self {
            translation: translation.clone(),
            gpu,
            build_options,
            block_registers: gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?,
            kernels: kernels.collect(),
        })
    }

    pub fn kernel_count(&self) -> usize {
        self.kernels.len()
    }

    /// Compiles a kernel unless that has been tried. If it is not in the cache either, `on_miss` is
    /// called first.
    pub fn get(&self, kernel: usize, variant: Variant, on_miss: impl FnOnce()) -> Result<&Binary> {
        let request = Request {
            translation: self.translation.kernel(kernel)?,
            gpu: self.gpu,
            build_options: self.build_options,
            register_cap: variant
                .threads()
                .map(|threads| self.block_registers / threads),
        };
        let binary = &self.kernels[kernel][variant as usize];
        let outcome = binary.get_or_init(|| request.compile(on_miss));
        outcome.as_ref().map_err(Error::clone)
    }

    /// One binary with all kernels that are not refused.
    pub fn whole_program(&self) -> Result<Binary> {
        let request = Request {
            translation: &self.translation.all_kernels()?,
            gpu: self.gpu,
            build_options: self.build_options,
            register_cap: None,
        };
        request.compile(|| ())
    }

    /// Why NVRTC has rejected kernels so far.
    pub fn rejections(&self) -> impl Iterator<Item = &Error> {
        let binaries = self.kernels.iter().flatten();
        binaries.filter_map(|binary| binary.get()?.as_ref().err())
    }
}
