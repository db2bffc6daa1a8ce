//! Samplers, which a back end with the images capability makes.

use super::interop;
use super::prelude::*;
use backend::Context as _;

pub struct Sampler<B: Backend> {
    pub backend: Box<dyn backend::Sampler>,
    context: Ref<Context<B>>,
}

pub fn create<B: Backend>(call: &Checked<urSamplerCreate>) -> Result {
    let context = call.hContext().object::<B>()?;
    let description = call.pDesc().required()?;
    let sampler = Sampler {
        backend: context.backend().images()?.create_sampler(description)?,
        context: context.share(),
    };
    call.phSampler().set(Object::publish(sampler));
    Ok(())
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urSamplerCreateWithNativeHandle>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    context.begin_interop()?;
    let properties = call.pProperties().optional();
    let ownership = interop::ownership(properties.map(|given| given.isNativeHandleOwned));
    let native = call.hNativeSampler().native(ownership)?;
    let sampler = Sampler {
        backend: context.backend().imports()?.import_sampler(native)?,
        context: context.share(),
    };
    call.phSampler().set(Object::publish(sampler));
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urSamplerGetInfo>) -> Result {
    let sampler = call.hSampler().object::<B>()?;
    answer!(call, |reply| match call.propName {
        UR_SAMPLER_INFO_REFERENCE_COUNT => reply.number(sampler.references()),
        UR_SAMPLER_INFO_CONTEXT => reply.value::<ur_context_handle_t>(sampler.context.handle()),
        query => sampler.backend.info(query, reply),
    })
}

pub fn get_native_handle<B: Backend>(call: &Checked<urSamplerGetNativeHandle>) -> Result {
    let sampler = call.hSampler().object::<B>()?;
    sampler.context.begin_interop()?;
    call.phNativeSampler().set_native(&*sampler.backend)
}
