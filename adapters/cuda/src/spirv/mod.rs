//! Programs from SPIR-V: translated to CUDA C++, compiled by NVRTC, and kept in a disk cache.

mod cache;
mod nvrtc;

pub use nvrtc::FILE as NVRTC;

use crate::device::attribute;
use crate::prelude::*;
use sys::CUdevice_attribute::*;
use ur_adapter_sdk::spirv::{Dialect, Translation};

pub const DIALECT: Dialect = Dialect::Cuda;

/// A cubin for this GPU, or PTX if the GPU is newer than NVRTC.
pub fn compile(
    translation: &Translation,
    ordinal: i32,
    register_limit: Option<usize>,
) -> Result<Vec<u8>> {
    let compiler = nvrtc::Compiler::get()?;
    let architecture = 10 * attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
        + attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let mut options = vec![compiler.target(architecture)?];
    options.extend(
        ur_adapter_sdk::spirv::NVRTC_OPTIONS
            .iter()
            .map(|&option| option.into()),
    );
    options.extend(register_limit.map(|limit| format!("--maxrregcount={limit}")));
    let key = cache::Key::of(&[&compiler.identity, &options.join(" "), &translation.source]);
    if let Some(binary) = cache::read(&key) {
        tracing::debug!("found a program in the cache");
        return Ok(binary);
    }
    let start = std::time::Instant::now();
    let binary = compiler.compile(&translation.source, &options)?;
    tracing::debug!("compiled a program in {} µs", start.elapsed().as_micros());
    cache::write(&key, &binary);
    Ok(binary)
}
