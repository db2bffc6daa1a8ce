use super::prelude::*;
use crate::memory::with_retry;
use backend::{Context as _, Memory as _};

/// A buffer or an image.
pub struct Memory<B: Backend> {
    pub backend: B::Memory,
    pub is_image: bool,
    flags: ur_mem_flags_t,
    parent: Option<Ref<Self>>,
    pub context: Ref<Context<B>>,
}

impl<B: Backend> Memory<B> {
    fn publish(
        context: &Object<Context<B>>,
        backend: B::Memory,
        flags: ur_mem_flags_t,
        is_image: bool,
    ) -> ur_mem_handle_t {
        Object::publish(Self {
            backend,
            is_image,
            flags,
            parent: None,
            context: context.share(),
        })
    }

    #[inline]
    pub unsafe fn get_in<'a>(
        context: &Object<Context<B>>,
        handle: ur_mem_handle_t,
    ) -> Result<&'a Object<Self>> {
        let memory = Object::<Self>::get(handle)?;
        context.ensure_owns("memory object", &memory.context)?;
        Ok(memory)
    }
}

impl<B: Backend> Memory<B> {
    /// An image's size along the three axes of a region, if the back end tells.
    pub fn image_extent(&self) -> Option<[usize; 3]> {
        check::image_extent(|query| {
            Reply::size(&query, |reply| self.backend.image_info(query, reply)).ok()
        })
    }
}

fn host_memory(flags: ur_mem_flags_t, host: *mut c_void) -> Result<Option<Address>> {
    ensure!(
        flags.intersects(UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER)
            != host.is_null(),
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        "pHost goes with the flag USE_HOST_POINTER or ALLOC_COPY_HOST_POINTER; pass both or neither"
    );
    Ok((!host.is_null()).then(|| Address::of(host)))
}

pub unsafe fn buffer_create<B: Backend>(a: urMemBufferCreate) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    let size = a.size;
    ensure!(
        (1..=isize::MAX as usize).contains(&size),
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        "a buffer cannot have {size} bytes"
    );
    let host = host_memory(
        a.flags,
        a.pProperties
            .as_ref()
            .map(|properties| properties.pHost)
            .unwrap_or_default(),
    )?;
    let buffer = with_retry(|| context.backend().create_buffer(a.flags, size, host))?;
    put(a.phBuffer, Memory::publish(context, buffer, a.flags, false))
}

pub unsafe fn image_create<B: Backend>(a: urMemImageCreate) -> Result {
    let (context, shape) = (Object::<Context<B>>::get(a.hContext)?, &*a.pImageDesc);
    ensure!(
        shape.stype == UR_STRUCTURE_TYPE_IMAGE_DESC
            && shape.r#type.0 <= UR_MEM_TYPE_IMAGE1D_ARRAY.0
            && (shape.numMipLevel, shape.numSamples) == (0, 0)
            && (!a.pHost.is_null() || (shape.rowPitch, shape.slicePitch) == (0, 0)),
        UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "pImageDesc needs its stype, a plain image type, no mip levels or samples, and pitches only with pHost"
    );
    let host = host_memory(a.flags, a.pHost)?;
    let ur_image_format_t {
        channelOrder: order,
        channelType: kind,
    } = *a.pImageFormat;
    ensure!(
        order.name().is_some() && kind.name().is_some(),
        UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        "ur_api.h defines no image format of {order:?} and {kind:?}"
    );
    let image = with_retry(|| {
        context
            .backend()
            .create_image(a.flags, &*a.pImageFormat, shape, host)
    })?;
    put(a.phMem, Memory::publish(context, image, a.flags, true))
}

pub unsafe fn buffer_partition<B: Backend>(a: urMemBufferPartition) -> Result {
    let parent = Object::<Memory<B>>::get(a.hBuffer)?;
    let (ur_buffer_region_t { origin, size, .. }, whole) = (*a.pRegion, parent.backend.size());
    let is_plain = !parent.is_image && parent.parent.is_none();
    ensure!(
        is_plain,
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "only a whole buffer can be partitioned"
    );
    ensure!(
        size != 0 && origin.saturating_add(size) <= whole,
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        "{size} bytes from {origin} are no part of a buffer of {whole}"
    );
    for limit in [UR_MEM_FLAG_READ_ONLY, UR_MEM_FLAG_WRITE_ONLY] {
        let allowed = !parent.flags.contains(limit)
            || a.flags.contains(limit)
            || a.flags == ur_mem_flags_t::NONE;
        ensure!(
            allowed,
            UR_RESULT_ERROR_INVALID_VALUE,
            "the buffer is {limit:?}, so its parts must be too"
        );
    }
    let (backend, context) = (
        parent.backend.sub_buffer(a.flags, origin, size)?,
        parent.context.clone(),
    );
    put(
        a.phMem,
        Object::publish(Memory {
            backend,
            is_image: false,
            flags: a.flags,
            parent: Some(parent.share()),
            context,
        }),
    )
}

unsafe fn adopt<B: Backend>(
    context: ur_context_handle_t,
    native: ur_native_handle_t,
    properties: *const ur_mem_native_properties_t,
    is_image: bool,
) -> Result<ur_mem_handle_t> {
    let context = Object::<Context<B>>::get(context)?.for_interop()?;
    let import = import::<ur_mem_handle_t>(
        native,
        properties
            .as_ref()
            .map(|properties| properties.isNativeHandleOwned),
    )?;
    Ok(Memory::publish(
        context,
        context.backend().import_memory(import)?,
        UR_MEM_FLAG_READ_WRITE,
        is_image,
    ))
}

pub unsafe fn buffer_create_with_native_handle<B: Backend>(
    a: urMemBufferCreateWithNativeHandle,
) -> Result {
    put(
        a.phMem,
        adopt::<B>(a.hContext, a.hNativeMem, a.pProperties, false)?,
    )
}

pub unsafe fn image_create_with_native_handle<B: Backend>(
    a: urMemImageCreateWithNativeHandle,
) -> Result {
    put(
        a.phMem,
        adopt::<B>(a.hContext, a.hNativeMem, a.pProperties, true)?,
    )
}

pub unsafe fn get_native_handle<B: Backend>(a: urMemGetNativeHandle) -> Result {
    let Memory {
        backend: memory,
        context,
        ..
    } = &**Object::<Memory<B>>::get(a.hMem)?;
    context.for_interop()?;
    let device =
        Object::<Device<B>>::optional(a.hDevice)?.and_then(|device| device.backend.native().ok());
    put_native(
        a.phNativeMem,
        device.map_or_else(|| memory.native(), |device| memory.native_on(device)),
    )
}

pub unsafe fn get_info<B: Backend>(a: urMemGetInfo) -> Result {
    let memory = Object::<Memory<B>>::get(a.hMemory)?;
    answer!(a, |reply| match a.propName {
        UR_MEM_INFO_SIZE => reply.number(memory.backend.size()),
        UR_MEM_INFO_CONTEXT => reply.value::<ur_context_handle_t>(memory.context.handle()),
        UR_MEM_INFO_REFERENCE_COUNT => reply.number(memory.references()),
        _ => Ok(()),
    })
}

pub unsafe fn image_get_info<B: Backend>(a: urMemImageGetInfo) -> Result {
    let memory = Object::<Memory<B>>::get(a.hMemory)?;
    ensure!(
        memory.is_image,
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "this call takes an image, not a buffer"
    );
    answer!(a, |reply| memory.backend.image_info(a.propName, reply))
}
