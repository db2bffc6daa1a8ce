//! One GPU as a UR context sees it: a CUDA context, and what all of its streams share.
//!
//! A UR context of several GPUs has one of these for each. All UR contexts share the one of a
//! GPU's primary context, and only an imported CUDA context gets its own.

use crate::clock::Clock;
use crate::driver::GpuAttribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS;
use crate::driver::{self, Binary, Current, Gpu, JitOptions, Module};
use crate::gate::GatePool;
use crate::limits::Limits;
use crate::slots::SlotPool;
use std::ops::Deref;
use std::sync::Arc;
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::memory;
use ur_adapter_sdk::prelude::*;

pub struct DeviceContext {
    pub handle: driver::Context,
    pub limits: Limits,
    /// Whether kernels can use memory from `malloc`.
    pub reaches_ordinary_memory: bool,
    pub slots: SlotPool,
    pub gates: Arc<GatePool>,
    pub clock: Clock,
}

impl DeviceContext {
    pub fn primary(gpu: Gpu) -> Result<Arc<Self>> {
        let handle = driver::Context::primary(gpu)?;
        Self::new(gpu, || handle)
    }

    pub fn import(native: NativeHandle<ur_context_handle_t>, gpu: Gpu) -> Result<Arc<Self>> {
        Self::new(gpu, || driver::Context::import(native, gpu))
    }

    /// The handle is taken last, so that a failed import leaves the program's context alone.
    fn new(gpu: Gpu, take_handle: impl FnOnce() -> driver::Context) -> Result<Arc<Self>> {
        let limits = Limits::of(gpu)?;
        let pageable_access = gpu.attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)?;
        Ok(Arc::new(Self {
            handle: take_handle(),
            limits,
            reaches_ordinary_memory: pageable_access != 0,
            slots: SlotPool::default(),
            gates: Arc::default(),
            clock: Clock::default(),
        }))
    }

    #[inline(always)]
    pub fn gpu(&self) -> Gpu {
        self.handle.gpu()
    }

    /// Makes this context the thread's current one until the result is dropped.
    #[inline(always)]
    pub fn enter(&self) -> Result<Current> {
        self.handle.enter()
    }

    /// Loads a module, which waits for all of the context's work.
    pub fn load_module(&self, binary: &Binary, options: JitOptions) -> Result<Module> {
        ensure_not_in_host_task()?;
        memory::with_retry(|| {
            let _current = self.enter()?;
            Module::load(&self.handle, binary, options)
        })
    }

    /// Enters the context and waits for all of its work, so that something can be freed. No host
    /// task may be pending, since it may be waiting for this thread.
    ///
    /// The driver's functions that free would wait by themselves, but they stall every other thread
    /// meanwhile. After `None` the work's state is unknown, so nothing may be freed.
    pub fn enter_when_idle(&self) -> Option<Current> {
        let enter_and_wait = || -> Result<Current> {
            let current = self.enter()?;
            current.synchronize()?;
            Ok(current)
        };
        match enter_and_wait() {
            Ok(current) => Some(current),
            Err(error) => {
                tracing::debug!("{error}");
                None
            }
        }
    }

    /// Drops what holds memory of this context once its work is over, or else leaks it. No host
    /// task may be pending.
    pub fn drop_when_idle<T>(&self, memory: T) {
        match self.enter_when_idle() {
            Some(_current) => drop(memory),
            None => std::mem::forget(memory),
        }
    }
}

/// Refuses what leads to a module being loaded, where that would never end.
pub fn ensure_not_in_host_task() -> Result {
    ensure!(
        !ur_adapter_sdk::in_host_task(),
        UR_RESULT_ERROR_INVALID_OPERATION,
        "loading a module waits for all work on the GPU, this host task included; build the \
         program first"
    );
    Ok(())
}

/// The device contexts of one UR context, in the order of its devices. There is at least one.
#[derive(Clone)]
pub struct DeviceContexts(Arc<[Arc<DeviceContext>]>);

impl DeviceContexts {
    pub fn new(contexts: Vec<Arc<DeviceContext>>) -> Self {
        Self(contexts.into())
    }

    /// The context for calls that need a current one, whichever it is.
    pub fn first(&self) -> &Arc<DeviceContext> {
        &self.0[0]
    }

    #[inline]
    pub fn index_of(&self, gpu: Gpu) -> Result<usize> {
        match self.0.iter().position(|context| context.gpu() == gpu) {
            Some(index) => Ok(index),
            None => Err(error!(
                UR_RESULT_ERROR_INVALID_DEVICE,
                "{gpu} is not in this context"
            )),
        }
    }

    pub fn on(&self, gpu: Gpu) -> Result<&Arc<DeviceContext>> {
        Ok(&self.0[self.index_of(gpu)?])
    }

    /// The context whose copy of a memory object the program wants. With one GPU it need not say.
    pub fn chosen_for_native_handle(&self, gpu: Option<Gpu>) -> Result<&Arc<DeviceContext>> {
        ensure!(
            gpu.is_some() || self.len() == 1,
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            "the memory object has a native handle on each GPU; pass hDevice"
        );
        gpu.map_or(Ok(self.first()), |gpu| self.on(gpu))
    }
}

impl Deref for DeviceContexts {
    type Target = [Arc<DeviceContext>];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
