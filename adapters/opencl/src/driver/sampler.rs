//! Samplers.

use super::context::Context;
use super::error::Check;
use super::handle::{CountFunction, Importable, Object, Owned, RawHandle};
use opencl_sys::*;
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::prelude::*;

impl Object for opencl3::memory::Sampler {
    const NAME: &str = "Sampler";
    const RETAIN: CountFunction = cl3::sampler::retain_sampler;
    const RELEASE: CountFunction = cl3::sampler::release_sampler;

    fn wrap(raw: RawHandle) -> Self {
        Self::new(raw)
    }

    fn raw(&self) -> RawHandle {
        self.get()
    }
}

impl Importable for opencl3::memory::Sampler {
    type UrHandle = ur_sampler_handle_t;
}

pub struct Sampler(Owned<opencl3::memory::Sampler>);

impl Sampler {
    pub fn create(
        context: &Context,
        normalized_coords: cl_bool,
        addressing: cl_addressing_mode,
        filter: cl_filter_mode,
    ) -> Result<Self> {
        let context = &context.object;
        let sampler =
            opencl3::memory::Sampler::create(context, normalized_coords, addressing, filter);
        let sampler = sampler.check("clCreateSampler")?;
        // SAFETY: opencl3 has just created the sampler.
        Ok(Self(unsafe { Owned::from_created(sampler) }))
    }

    pub fn import(native: NativeHandle<ur_sampler_handle_t>) -> Result<Self> {
        Owned::import(native).map(Self)
    }

    pub(super) fn raw(&self) -> cl_sampler {
        self.0.raw()
    }

    pub fn native_handle(&self) -> usize {
        self.0.native()
    }

    pub fn has_normalized_coords(&self) -> Result<bool> {
        self.0.normalized_coords().check("clGetSamplerInfo")
    }

    pub fn addressing_mode(&self) -> Result<cl_addressing_mode> {
        self.0.addressing_mode().check("clGetSamplerInfo")
    }

    pub fn filter_mode(&self) -> Result<cl_filter_mode> {
        self.0.filter_mode().check("clGetSamplerInfo")
    }
}
