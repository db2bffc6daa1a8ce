//! Programs from SPIR-V: translated to CUDA C++, compiled by NVRTC, and kept in a disk cache.
//!
//! The cache's key covers the compiler, its options and the whole source, so a stale entry is never
//! found.

mod cache;

use crate::driver::nvrtc::{self, Compiler, Output};
use crate::driver::{Binary, Gpu, JitOptions};
use crate::limits::ComputeCapability;
use std::time::Instant;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::{Dialect, NVRTC_OPTIONS, Spirv};

/// What NVRTC is to compile for.
struct Target {
    option: String,
    output: Output,
}

impl Target {
    /// Machine code for the GPU, or if it is newer than NVRTC, PTX for the driver to compile.
    fn of(compiler: &Compiler, gpu: Gpu) -> Result<Self> {
        let architecture = ComputeCapability::of(gpu)?.architecture();
        let supported = compiler.architectures()?;
        match supported
            .into_iter()
            .filter(|&known| known <= architecture)
            .max()
        {
            Some(nearest) if nearest == architecture => Ok(Self {
                option: format!("--gpu-architecture=sm_{nearest}"),
                output: Output::Cubin,
            }),
            Some(nearest) => Ok(Self {
                option: format!("--gpu-architecture=compute_{nearest}"),
                output: Output::Ptx,
            }),
            None => Err(error!(
                UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
                "this NVRTC cannot compile for sm_{architecture}; install nvidia-cuda-nvrtc-cu12, \
                 and name its folder in {}",
                nvrtc::PATH_SETTING
            )),
        }
    }
}

pub fn compile(spirv: &Spirv, gpu: Gpu, jit_options: JitOptions) -> Result<Binary> {
    let source = &spirv.translate(Dialect::Cuda)?.source;
    let compiler = Compiler::get()?;
    let target = Target::of(compiler, gpu)?;
    let mut options = vec![target.option];
    options.extend(NVRTC_OPTIONS.iter().map(|&option| option.into()));
    if let Some(limit) = jit_options.max_registers {
        options.push(format!("--maxrregcount={limit}"));
    }

    let key = cache::Key::of(&[compiler.identity(), &options.join(" "), source]);
    if let Some(bytes) = cache::read(&key) {
        tracing::debug!("found a program in the cache");
        return Binary::new(&bytes);
    }
    let start = Instant::now();
    let bytes = compiler.compile(source, &options, target.output)?;
    tracing::debug!("compiled a program in {} µs", start.elapsed().as_micros());
    cache::write(&key, &bytes);
    Binary::new(&bytes)
}
