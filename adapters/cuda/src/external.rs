//! The memory and the semaphores of another API, such as Vulkan.

use crate::Cuda;
use crate::bindless::{ImageMemory, Pixels};
use crate::device::Device;
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::downcast::own;
use crate::driver::{self, EventKind, ExternalMemory, MappedRange};
use crate::image::limits;
use crate::stream::Stream;
use crate::watcher;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use ur_adapter_sdk::backend::{ExternalObjects, ImageShape, Native, SemaphoreKind};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::{background, memory};

struct ImportedMemory {
    handle: Arc<ExternalMemory>,
    context: Arc<DeviceContext>,
}

impl Native for ImportedMemory {}

struct Mapping {
    start: Address,
    /// Only `drop` takes this out, to free it once the GPU is idle.
    range: Option<MappedRange>,
    context: Arc<DeviceContext>,
}

impl Native for Mapping {
    fn native(&self) -> Result<usize> {
        Ok(self.start.0)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let range = self.range.take();
        let context = self.context.clone();
        memory::release(move || context.drop_when_idle(range));
    }
}

struct Semaphore(Arc<driver::Semaphore>);

impl Native for Semaphore {}

/// The driver has no code of its own for a descriptor that is not what it is said to be.
fn refused(error: Error) -> Error {
    if error.code() == UR_RESULT_ERROR_DEVICE_LOST {
        return error;
    }
    error.with_code(UR_RESULT_ERROR_INVALID_VALUE).with_advice(
        "the descriptor must come from an API that runs on the same GPU, for an object of this \
         kind and size",
    )
}

/// Queues a wait or a signal. The semaphore lasts until that is over, as the driver demands.
pub fn use_semaphore(
    stream: &Stream,
    semaphore: &dyn Native,
    action: SemaphoreAction,
    value: Option<u64>,
) -> Result {
    let semaphore = own::<Semaphore>(semaphore).0.clone();
    let end = Arc::new(driver::Event::new(
        &stream.context.handle,
        EventKind::Untimed,
    )?);
    match action {
        SemaphoreAction::Wait => semaphore.wait(&stream.handle, value.unwrap_or(0))?,
        SemaphoreAction::Signal => semaphore.signal(&stream.handle, value.unwrap_or(0))?,
    }
    stream.handle.record(&end)?;
    if action == SemaphoreAction::Wait {
        *stream.semaphore_wait.lock() = Some(end.clone());
    }
    let watched = end.clone();
    let let_go = move || background::run(move || drop((semaphore, end)));
    watcher::watch(move || watched.is_over(), Box::new(let_go));
    Ok(())
}

impl ExternalObjects<Cuda> for DeviceContexts {
    fn import_memory(
        &self,
        device: &Device,
        file: OwnedFd,
        bytes: usize,
    ) -> Result<Box<dyn Native>> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        let memory = ExternalMemory::import(&context.handle, file, bytes).map_err(refused)?;
        Ok(Box::new(ImportedMemory {
            handle: Arc::new(memory),
            context: context.clone(),
        }))
    }

    fn map_range(
        &self,
        memory: &dyn Native,
        offset: usize,
        bytes: usize,
    ) -> Result<Box<dyn Native>> {
        let ImportedMemory { handle, context } = own(memory);
        let _current = context.enter()?;
        let range = handle.map_range(offset, bytes)?;
        Ok(Box::new(Mapping {
            start: range.start,
            range: Some(range),
            context: context.clone(),
        }))
    }

    fn map_image(&self, memory: &dyn Native, shape: &ImageShape) -> Result<Box<dyn Native>> {
        let ImportedMemory { handle, context } = own(memory);
        let _current = context.enter()?;
        let surfaces = limits::surfaces_for(context.gpu(), shape);
        // The driver maps every image as a mipmap.
        let mipmap = Arc::new(handle.map_image(shape, surfaces)?);
        let pixels = match shape.levels {
            1 => Pixels::Array(mipmap.level(0)?),
            _ => Pixels::Mipmap(mipmap),
        };
        Ok(ImageMemory::boxed(context, pixels))
    }

    fn import_semaphore(
        &self,
        device: &Device,
        file: OwnedFd,
        kind: SemaphoreKind,
    ) -> Result<Box<dyn Native>> {
        let context = self.on(device.gpu)?;
        let _current = context.enter()?;
        let semaphore = driver::Semaphore::import(&context.handle, file, kind).map_err(refused)?;
        Ok(Box::new(Semaphore(Arc::new(semaphore))))
    }
}
