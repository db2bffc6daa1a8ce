//! Memory and semaphores that another API has shared as file descriptors.
//!
//! An import that succeeds takes the descriptor over, as it does in CUDA and Vulkan. After one that
//! fails, the descriptor is still the program's.

use super::bindless::{ImageMemory, shape_of};
use super::enqueue::{Enqueue, enqueue_of};
use super::owned::{self, InContext, Key};
use super::prelude::*;
use crate::owned_command::OwnedCommand;
use backend::{Context as _, ImageUse, Native, SemaphoreKind};
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::sync::Arc;

pub struct ExternalMemory<B: Backend> {
    backend: Box<dyn Native>,
    bytes: usize,
    device: Ref<Device<B>>,
    context: Ref<Context<B>>,
}

pub struct Semaphore<B: Backend> {
    pub backend: Box<dyn Native>,
    kind: SemaphoreKind,
    context: Ref<Context<B>>,
}

/// Lets `import` have a copy of the descriptor in a chain, and closes the program's if it succeeds.
///
/// # Safety
/// `chain` is null or starts a chain of the program's that lives during the call.
unsafe fn import_descriptor<T>(
    chain: *const c_void,
    import: impl FnOnce(OwnedFd) -> Result<T>,
) -> Result<T> {
    // SAFETY: the chain is null or valid.
    let given = unsafe { find_extension::<ur_exp_file_descriptor_t>(chain) };
    let Some(number) = given.map(|given| given.fd).filter(|&number| number >= 0) else {
        return Err(error!(
            UR_RESULT_ERROR_INVALID_VALUE,
            "the description needs a ur_exp_file_descriptor_t in its pNext, with an open descriptor"
        ));
    };
    // SAFETY: the number is not -1, and one that is not open only makes the duplication fail.
    let copy = unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned();
    let copy = copy.map_err(|cause| {
        error!(
            UR_RESULT_ERROR_INVALID_VALUE,
            "cannot use the file descriptor {number}: {cause}"
        )
    })?;
    let imported = import(copy)?;
    // SAFETY: the descriptor is open, and the program has given it up by importing it.
    drop(unsafe { OwnedFd::from_raw_fd(number) });
    Ok(imported)
}

pub fn only_descriptors(kind: impl std::fmt::Debug) -> Error {
    error!(
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "{kind:?} is not supported; share the object as an opaque file descriptor"
    )
}

pub fn can_import<B: Backend>(
    call: &Checked<urBindlessImagesSupportsImportingHandleTypeExp>,
) -> Result {
    let device = call.hDevice().object::<B>()?;
    let is_supported = call.memHandleType == UR_EXP_EXTERNAL_MEM_TYPE_OPAQUE_FD
        && device.number(UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP) != 0;
    call.pSupportedRet().set(is_supported.into());
    Ok(())
}

pub fn import_memory<B: Backend>(
    call: &Checked<urBindlessImagesImportExternalMemoryExp>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    let external = context.backend().external_objects()?;
    let device = context.device(call.hDevice())?;
    if call.memHandleType != UR_EXP_EXTERNAL_MEM_TYPE_OPAQUE_FD {
        return Err(only_descriptors(call.memHandleType));
    }
    let bytes = call.size;
    ensure!(
        bytes != 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the size is 0; pass that of the whole allocation"
    );
    let chain = call.pExternalMemDesc().required()?.pNext;
    let import = |file| external.import_memory(&device.backend, file, bytes);
    let memory = ExternalMemory {
        // SAFETY: the chain is that of the program's struct.
        backend: unsafe { import_descriptor(chain, import)? },
        bytes,
        device: device.share(),
        context: context.share(),
    };
    call.phExternalMem().set(Object::publish(memory));
    Ok(())
}

pub fn release_memory<B: Backend>(
    call: &Checked<urBindlessImagesReleaseExternalMemoryExp>,
) -> Result {
    // SAFETY: the handle is this call's, and nothing here borrows its object.
    unsafe { Object::<ExternalMemory<B>>::release(call.hExternalMem) }
}

pub fn map_image<B: Backend>(call: &Checked<urBindlessImagesMapExternalArrayExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let external = context.backend().external_objects()?;
    let memory = call.hExternalMem().object::<B>()?;
    context.ensure_owns("imported memory", &memory.context)?;
    let shape = shape_of(call.pImageFormat(), call.pImageDesc())?;
    let images = context.backend().bindless_images()?;
    images.check(&memory.device.backend, &shape, ImageUse::Hold)?;
    ensure!(
        shape.bytes() <= memory.bytes,
        UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
        "the image has {} bytes of pixels, and the imported memory only {}",
        shape.bytes(),
        memory.bytes
    );
    let image = external.map_image(&*memory.backend, &shape)?;
    let handle = ImageMemory::publish(context, image, shape)?;
    call.phImageMem()
        .set(ur_exp_image_mem_native_handle_t(handle));
    Ok(())
}

pub fn map_range<B: Backend>(call: &Checked<urBindlessImagesMapExternalLinearMemoryExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let external = context.backend().external_objects()?;
    let memory = call.hExternalMem().object::<B>()?;
    context.ensure_owns("imported memory", &memory.context)?;
    let offset = call.offset as usize;
    let bytes = call.size as usize;
    ensure!(
        bytes != 0 && offset.saturating_add(bytes) <= memory.bytes,
        UR_RESULT_ERROR_INVALID_VALUE,
        "{bytes} bytes from {offset} are no part of imported memory of {}",
        memory.bytes
    );
    let object = external.map_range(&*memory.backend, offset, bytes)?;
    let start = Address(object.native()?);
    let mapping = InContext {
        _object: object,
        _context: context.share_backend(),
    };
    owned::insert(context.id(), Key::Mapping(start), Arc::new(mapping));
    call.ppRetMem().set(start.as_ptr());
    Ok(())
}

pub fn unmap_range<B: Backend>(
    call: &Checked<urBindlessImagesFreeMappedLinearMemoryExp>,
) -> Result {
    let Some(context) = call.hContext().object_for_release::<B>()? else {
        return Ok(());
    };
    context.backend().external_objects()?;
    context.device(call.hDevice())?;
    let start = Address::of(call.pMem);
    ensure!(
        owned::remove(Key::Mapping(start)),
        UR_RESULT_ERROR_INVALID_VALUE,
        "no mapping of imported memory starts at {:#x}; was it freed already?",
        start.0
    );
    Ok(())
}

pub fn import_semaphore<B: Backend>(
    call: &Checked<urBindlessImagesImportExternalSemaphoreExp>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    let external = context.backend().external_objects()?;
    let device = context.device(call.hDevice())?;
    let kind = match call.semHandleType {
        UR_EXP_EXTERNAL_SEMAPHORE_TYPE_OPAQUE_FD => SemaphoreKind::Binary,
        UR_EXP_EXTERNAL_SEMAPHORE_TYPE_TIMELINE_FD => SemaphoreKind::Timeline,
        other => return Err(only_descriptors(other)),
    };
    let chain = call.pExternalSemaphoreDesc().required()?.pNext;
    let import = |file| external.import_semaphore(&device.backend, file, kind);
    let semaphore = Semaphore {
        // SAFETY: the chain is that of the program's struct.
        backend: unsafe { import_descriptor(chain, import)? },
        kind,
        context: context.share(),
    };
    call.phExternalSemaphore().set(Object::publish(semaphore));
    Ok(())
}

pub fn release_semaphore<B: Backend>(
    call: &Checked<urBindlessImagesReleaseExternalSemaphoreExp>,
) -> Result {
    // SAFETY: the handle is this call's, and nothing here borrows its object.
    unsafe { Object::<Semaphore<B>>::release(call.hExternalSemaphore) }
}

fn use_semaphore<B: Backend>(
    enqueue: Enqueue<B>,
    handle: Input<ur_exp_external_semaphore_handle_t>,
    action: SemaphoreAction,
    value: Option<u64>,
) -> Result {
    let context = &enqueue.queue.context;
    context.backend().external_objects()?;
    let semaphore = handle.object::<B>()?;
    context.ensure_owns("semaphore", &semaphore.context)?;
    let is_timeline = semaphore.kind == SemaphoreKind::Timeline;
    ensure!(
        value.is_some() || !is_timeline,
        UR_RESULT_ERROR_INVALID_VALUE,
        "a timeline semaphore needs a value"
    );
    let kind = match action {
        SemaphoreAction::Wait => UR_COMMAND_EXTERNAL_SEMAPHORE_WAIT_EXP,
        SemaphoreAction::Signal => UR_COMMAND_EXTERNAL_SEMAPHORE_SIGNAL_EXP,
    };
    let command = OwnedCommand::Semaphore {
        semaphore: semaphore.share(),
        action,
        value: value.filter(|_| is_timeline),
    };
    enqueue.submit_chain(kind, &[command])
}

pub fn wait<B: Backend>(call: &Checked<urBindlessImagesWaitExternalSemaphoreExp>) -> Result {
    let value = bool::from(call.hasWaitValue).then_some(call.waitValue);
    let action = SemaphoreAction::Wait;
    use_semaphore(enqueue_of!(call)?, call.hSemaphore(), action, value)
}

pub fn signal<B: Backend>(call: &Checked<urBindlessImagesSignalExternalSemaphoreExp>) -> Result {
    let value = bool::from(call.hasSignalValue).then_some(call.signalValue);
    let action = SemaphoreAction::Signal;
    use_semaphore(enqueue_of!(call)?, call.hSemaphore(), action, value)
}
