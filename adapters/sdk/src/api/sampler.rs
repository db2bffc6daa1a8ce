use super::prelude::*;
use backend::Context as _;

pub struct Sampler<B: Backend> {
    pub backend: Box<dyn backend::Sampler>,
    context: Ref<Context<B>>,
}

pub unsafe fn create<B: Backend>(a: urSamplerCreate) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?.share();
    put(
        a.phSampler,
        Object::publish(Sampler {
            backend: context.backend().create_sampler(&*a.pDesc)?,
            context,
        }),
    )
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urSamplerCreateWithNativeHandle) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?
        .for_interop()?
        .share();
    let import = import::<ur_sampler_handle_t>(
        a.hNativeSampler,
        a.pProperties
            .as_ref()
            .map(|properties| properties.isNativeHandleOwned),
    )?;
    put(
        a.phSampler,
        Object::publish(Sampler {
            backend: context.backend().import_sampler(import)?,
            context,
        }),
    )
}

pub unsafe fn get_info<B: Backend>(a: urSamplerGetInfo) -> Result {
    let sampler = Object::<Sampler<B>>::get(a.hSampler)?;
    answer!(a, |reply| match a.propName {
        UR_SAMPLER_INFO_REFERENCE_COUNT => reply.number(sampler.references()),
        UR_SAMPLER_INFO_CONTEXT => reply.value::<ur_context_handle_t>(sampler.context.handle()),
        query => sampler.backend.info(query, reply),
    })
}

pub unsafe fn get_native_handle<B: Backend>(a: urSamplerGetNativeHandle) -> Result {
    let sampler = Object::<Sampler<B>>::get(a.hSampler)?;
    sampler.context.for_interop()?;
    put_native(a.phNativeSampler, sampler.backend.native())
}
