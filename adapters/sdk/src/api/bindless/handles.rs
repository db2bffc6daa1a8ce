//! The handles through which kernels reach bindless images.
//!
//! A handle does not keep its memory alive. Programs free the one and forget the other, and that
//! must not cost them the memory.

use super::{ImageMemory, shape_of};
use crate::api::owned::{self, InContext, Key};
use crate::api::prelude::*;
use crate::api::usm;
use backend::{Context as _, ImageShape, ImageUse, Native, SampledMemory, Sampling};
use std::sync::Arc;

fn key<B: Backend>(
    context: &Context<B>,
    device: &Object<Device<B>>,
    is_sampled: bool,
    handle: usize,
) -> Key {
    Key::ImageHandle {
        context: context.id(),
        device: std::ptr::from_ref(device).addr(),
        is_sampled,
        handle,
    }
}

fn publish<B: Backend>(
    context: &Context<B>,
    device: &Object<Device<B>>,
    is_sampled: bool,
    object: Box<dyn Native>,
) -> Result<ur_exp_image_native_handle_t> {
    let handle = object.native()?;
    let kept = InContext {
        _object: object,
        _context: context.share_backend(),
    };
    let key = key(context, device, is_sampled, handle);
    owned::insert(context.id(), key, Arc::new(kept));
    Ok(ur_exp_image_native_handle_t(handle))
}

/// The memory's own shape, in the format that a handle gives it.
fn viewed_as(memory: &ImageMemory, wanted: &ImageShape) -> Result<ImageShape> {
    let own = memory.shape;
    ensure!(
        own.pixel_bytes == wanted.pixel_bytes,
        UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the memory has pixels of {} bytes, and this format has pixels of {}",
        own.pixel_bytes,
        wanted.pixel_bytes
    );
    Ok(ImageShape {
        order: wanted.order,
        channel_type: wanted.channel_type,
        ..own
    })
}

pub fn create_unsampled<B: Backend>(
    call: &Checked<urBindlessImagesUnsampledImageCreateExp>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    let images = context.backend().bindless_images()?;
    let device = context.device(call.hDevice())?;
    let wanted = shape_of(call.pImageFormat(), call.pImageDesc())?;
    ensure!(
        usm::describe(context, Address(call.hImageMem.0)).is_none(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "an image in USM can only be sampled; allocate image memory for an unsampled one"
    );
    let memory = ImageMemory::look_up(context, device, call.hImageMem.0)?;
    let shape = viewed_as(&memory, &wanted)?;
    images.check(&device.backend, &shape, ImageUse::Access)?;
    let object = images.create_unsampled(&device.backend, &*memory.backend, &shape)?;
    call.phImage().set(publish(context, device, false, object)?);
    Ok(())
}

fn read_sampling(description: Input<*const ur_sampler_desc_t>) -> Result<Sampling> {
    let description = description.required()?;
    let chain = description.pNext;
    // SAFETY: `pNext` of the program's struct is null or starts a chain that lives during the call.
    let (levels, axes, cubemap) = unsafe {
        (
            find_extension::<ur_exp_sampler_mip_properties_t>(chain),
            find_extension::<ur_exp_sampler_addr_modes_t>(chain),
            find_extension::<ur_exp_sampler_cubemap_properties_t>(chain),
        )
    };
    let seamless = UR_EXP_SAMPLER_CUBEMAP_FILTER_MODE_SEAMLESS;
    let levels = levels.copied().unwrap_or_default();
    let sampling = Sampling {
        is_normalized: description.normalizedCoords.into(),
        addressing: axes.map_or([description.addressingMode; 3], |axes| axes.addrModes),
        filter: description.filterMode,
        level_filter: levels.mipFilterMode,
        levels: [levels.minMipmapLevelClamp, levels.maxMipmapLevelClamp],
        anisotropy: levels.maxAnisotropy,
        is_seamless: cubemap.is_some_and(|cubemap| cubemap.cubemapFilterMode == seamless),
    };
    let are_known = sampling.addressing.iter().all(|mode| mode.name().is_some())
        && sampling.level_filter.name().is_some();
    ensure!(
        are_known,
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "ur_api.h does not define all of the modes {:?} and {:?}",
        sampling.addressing,
        sampling.level_filter
    );
    Ok(sampling)
}

/// Checks that the rows of an image lie inside an allocation.
fn rows_in_usm(
    start: Address,
    allocation: &usm::Description,
    shape: &ImageShape,
    pitch: usize,
) -> Result<Region> {
    let [width, rows, _] = shape.extent();
    let row_bytes = width * shape.pixel_bytes;
    let bytes = pitch.saturating_mul(rows - 1).saturating_add(row_bytes);
    let room = allocation.base.0 + allocation.bytes - start.0;
    ensure!(
        pitch >= row_bytes && bytes <= room,
        UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
        "{rows} rows of {row_bytes} bytes, {pitch} bytes apart, do not fit in {room} bytes of USM"
    );
    // SAFETY: the range lies inside USM that the program has named for this image.
    Ok(unsafe { Region::new(start, bytes) })
}

pub fn create_sampled<B: Backend>(call: &Checked<urBindlessImagesSampledImageCreateExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let images = context.backend().bindless_images()?;
    let device = context.device(call.hDevice())?;
    let wanted = shape_of(call.pImageFormat(), call.pImageDesc())?;
    let sampling = read_sampling(call.pSamplerDesc())?;

    let start = Address(call.hImageMem.0);
    let object = if let Some(allocation) = usm::describe(context, start) {
        let pitch = match call.pImageDesc().required()?.rowPitch {
            given if given != 0 && wanted.height != 0 => given,
            _ => wanted.width.saturating_mul(wanted.pixel_bytes),
        };
        images.check(&device.backend, &wanted, ImageUse::SampleUsm { pitch })?;
        let rows = rows_in_usm(start, &allocation, &wanted, pitch)?;
        let source = SampledMemory::Usm { rows, pitch };
        images.create_sampled(&device.backend, source, &wanted, &sampling)?
    } else {
        let memory = ImageMemory::look_up(context, device, start.0)?;
        let shape = viewed_as(&memory, &wanted)?;
        images.check(&device.backend, &shape, ImageUse::Sample)?;
        let source = SampledMemory::Image(&*memory.backend);
        images.create_sampled(&device.backend, source, &shape, &sampling)?
    };
    call.phImage().set(publish(context, device, true, object)?);
    Ok(())
}

/// The body of both functions that destroy a handle.
macro_rules! destroy {
    ($call:ident, $is_sampled:literal, $kind:literal) => {{
        let Some(context) = $call.hContext().object_for_release::<B>()? else {
            return Ok(());
        };
        context.backend().bindless_images()?;
        let device = context.device($call.hDevice())?;
        let handle = $call.hImage.0;
        ensure!(
            owned::remove(key(context, device, $is_sampled, handle)),
            UR_RESULT_ERROR_INVALID_VALUE,
            "{handle:#x} is no {} image of this context and device; was it destroyed already?",
            $kind
        );
        Ok(())
    }};
}

pub fn destroy_unsampled<B: Backend>(
    call: &Checked<urBindlessImagesUnsampledImageHandleDestroyExp>,
) -> Result {
    destroy!(call, false, "unsampled")
}

pub fn destroy_sampled<B: Backend>(
    call: &Checked<urBindlessImagesSampledImageHandleDestroyExp>,
) -> Result {
    destroy!(call, true, "sampled")
}
