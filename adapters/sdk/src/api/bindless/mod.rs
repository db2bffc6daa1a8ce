//! Bindless images: their memory, and what a device can do with them.
//!
//! The program knows the memory by the driver's own handle, so that it can pass that to the driver.

pub mod copy;
pub mod handles;

use super::owned::{self, Key};
use super::prelude::*;
use super::write_answer;
use crate::heap::Heap;
use crate::memory::with_retry;
use backend::{Context as _, ImageShape, ImageUse, Native, NativeHandle, Ownership};
use parking_lot::Mutex;
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct ImageMemory {
    pub backend: Box<dyn Native>,
    shape: ImageShape,
    /// A level is freed with its mipmap.
    is_level: bool,
    /// The handles of the levels that the program has asked for.
    levels: Mutex<BTreeMap<u32, usize>>,
    /// The back end's context, which is dropped after its memory.
    _context: Arc<dyn Any + Send + Sync>,
}

impl ImageMemory {
    fn new<B: Backend>(context: &Context<B>, backend: Box<dyn Native>, shape: ImageShape) -> Self {
        Self {
            backend,
            shape,
            is_level: false,
            levels: Mutex::default(),
            _context: context.share_backend(),
        }
    }

    /// Keeps new memory for the program, and returns its handle.
    pub fn publish<B: Backend>(
        context: &Context<B>,
        backend: Box<dyn Native>,
        shape: ImageShape,
    ) -> Result<usize> {
        Self::new(context, backend, shape).keep_for(context)
    }

    fn keep_for<B: Backend>(self, context: &Context<B>) -> Result<usize> {
        let handle = self.backend.native()?;
        owned::insert(context.id(), Key::ImageMemory(handle), Arc::new(self));
        Ok(handle)
    }

    fn find(handle: usize) -> Option<Arc<Self>> {
        owned::find(Key::ImageMemory(handle))
    }

    /// Finds the memory behind a handle. Nothing can tell the driver's memory from a wrong number,
    /// so one that we do not know is taken for the driver's only if the program deals with that.
    fn look_up<B: Backend>(
        context: &Context<B>,
        device: &Device<B>,
        handle: usize,
    ) -> Result<Arc<Self>> {
        if let Some(memory) = Self::find(handle) {
            return Ok(memory);
        }
        if !Heap::get().is_exposed() || !check::is_plausible(Address(handle).as_ptr()) {
            return Err(unknown_memory(handle));
        }
        // SAFETY: a program that exchanges native handles vouches for those that it passes.
        let native = unsafe { NativeHandle::new(handle, Ownership::Borrowed) };
        let images = context.backend().bindless_images()?;
        let (backend, shape) = images.borrow_memory(&device.backend, native)?;
        Ok(Arc::new(Self::new(context, backend, shape)))
    }
}

fn unknown_memory(handle: usize) -> Error {
    error!(
        UR_RESULT_ERROR_INVALID_VALUE,
        "{handle:#x} is not the memory of a bindless image; was it freed already?"
    )
}

pub fn shape_of(
    format: Input<*const ur_image_format_t>,
    description: Input<*const ur_image_desc_t>,
) -> Result<ImageShape> {
    ImageShape::new(format.required()?, description.required()?)
}

pub fn allocate<B: Backend>(call: &Checked<urBindlessImagesImageAllocateExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let images = context.backend().bindless_images()?;
    let device = &context.device(call.hDevice())?.backend;
    let shape = shape_of(call.pImageFormat(), call.pImageDesc())?;
    images.check(device, &shape, ImageUse::Hold)?;
    let memory = with_retry(|| images.allocate(device, &shape))?;
    let handle = ImageMemory::publish(context, memory, shape)?;
    call.phImageMem()
        .set(ur_exp_image_mem_native_handle_t(handle));
    Ok(())
}

/// Both functions that free take both kinds of memory.
fn free_memory<B: Backend>(
    context: Input<ur_context_handle_t>,
    device: Input<ur_device_handle_t>,
    handle: usize,
) -> Result {
    let Some(context) = context.object_for_release::<B>()? else {
        return Ok(());
    };
    context.backend().bindless_images()?;
    context.device(device)?;
    let memory = ImageMemory::find(handle).ok_or_else(|| unknown_memory(handle))?;
    if !memory.is_level {
        for &level in memory.levels.lock().values() {
            owned::remove(Key::ImageMemory(level));
        }
        owned::remove(Key::ImageMemory(handle));
    }
    Ok(())
}

pub fn free<B: Backend>(call: &Checked<urBindlessImagesImageFreeExp>) -> Result {
    free_memory::<B>(call.hContext(), call.hDevice(), call.hImageMem.0)
}

pub fn free_mipmap<B: Backend>(call: &Checked<urBindlessImagesMipmapFreeExp>) -> Result {
    free_memory::<B>(call.hContext(), call.hDevice(), call.hMem.0)
}

pub fn get_level<B: Backend>(call: &Checked<urBindlessImagesMipmapGetLevelExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let images = context.backend().bindless_images()?;
    context.device(call.hDevice())?;
    let whole = call.hImageMem.0;
    let mipmap = ImageMemory::find(whole).ok_or_else(|| unknown_memory(whole))?;
    let level = call.mipmapLevel;
    let count = mipmap.shape.levels;
    ensure!(
        level < count,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the image has no level {level}: it has {count}, which count from 0"
    );

    let mut levels = mipmap.levels.lock();
    let handle = match levels.get(&level) {
        Some(&handle) => handle,
        None if count == 1 => whole,
        None => {
            let backend = images.level(&*mipmap.backend, level)?;
            let mut memory = ImageMemory::new(context, backend, mipmap.shape.level(level));
            memory.is_level = true;
            *levels.entry(level).or_insert(memory.keep_for(context)?)
        }
    };
    call.phImageMem()
        .set(ur_exp_image_mem_native_handle_t(handle));
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urBindlessImagesImageGetInfoExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    context.backend().bindless_images()?;
    let shape = ImageMemory::look_up(context, &context.devices[0], call.hImageMem.0)?.shape;
    let query = call.propName;
    let mut write = |bytes: &[u8]| {
        // SAFETY: this function has no size, so the program has room for the query's type.
        let value = unsafe { OutputList::new(call.pPropValue, bytes.len()) };
        write_answer(bytes, &value, &call.pPropSizeRet())
    };
    Reply::collect(&query, query.payload(), &mut write, |reply| match query {
        // libsycl takes the third number of an image's range from this.
        UR_IMAGE_INFO_DEPTH => reply.number(shape.depth.max(shape.layers)),
        _ => shape.answer(query, reply),
    })
}

/// The body of the functions that say whether an image is supported. `$in_usm` is what the image
/// would be used for in USM, if it can be used there at all.
macro_rules! is_supported {
    ($call:ident, $in_own_layout:expr, $in_usm:expr) => {{
        let context = $call.hContext().object::<B>()?;
        let images = context.backend().bindless_images()?;
        let device = &context.device($call.hDevice())?.backend;
        let usage = match $call.imageMemHandleType {
            UR_EXP_IMAGE_MEM_TYPE_USM_POINTER => $in_usm,
            _ => Some($in_own_layout),
        };
        let shape = shape_of($call.pImageFormat(), $call.pImageDesc()).ok();
        let is_usable = |(shape, usage)| images.check(device, &shape, usage).is_ok();
        let is_supported = shape.zip(usage).is_some_and(is_usable);
        $call.pSupportedRet().set(is_supported.into());
        Ok(())
    }};
}

pub fn supports_memory<B: Backend>(
    call: &Checked<urBindlessImagesGetImageMemoryHandleTypeSupportExp>,
) -> Result {
    let pitch = call.pImageDesc().required()?.rowPitch;
    is_supported!(call, ImageUse::Hold, Some(ImageUse::SampleUsm { pitch }))
}

pub fn supports_unsampled<B: Backend>(
    call: &Checked<urBindlessImagesGetImageUnsampledHandleSupportExp>,
) -> Result {
    is_supported!(call, ImageUse::Access, None)
}

pub fn supports_sampled<B: Backend>(
    call: &Checked<urBindlessImagesGetImageSampledHandleSupportExp>,
) -> Result {
    let pitch = call.pImageDesc().required()?.rowPitch;
    is_supported!(call, ImageUse::Sample, Some(ImageUse::SampleUsm { pitch }))
}
