//! Contexts: their devices, their pools, and what happens when the last reference goes.

use super::device;
use super::event::Event;
use super::event::reusable::ReusableEvents;
use super::interop::{self, Reported};
use super::pool::Pools;
use super::prelude::*;
use crate::callback::{self, ProgramCallback};
use crate::heap::{Fence, Heap, Ledger};
use crate::helpers::serves_libsycl;
use backend::{Context as _, Platform as _, Queue as _};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

pub struct Context<B: Backend> {
    /// The program's functions to call when the context goes.
    deleters: Mutex<Vec<ProgramCallback>>,
    pub pools: Pools<B>,
    /// The live queues by their native handles, so that an imported event leads back to its queue.
    pub queues: Mutex<HashMap<usize, Weak<Object<Queue<B>>>>>,
    /// The events whose native handles the program has taken, for a driver that does not know an
    /// event's queue.
    pub exported_events: Mutex<HashMap<usize, Weak<Object<Event<B>>>>>,
    pub reusable_events: ReusableEvents<B>,
    /// The ledgers of released queues whose work may still be running.
    retired: Mutex<Vec<Weak<Ledger>>>,
    /// The context's USM blocks hold this too, since they may be freed after the context is gone.
    backend: Arc<B::Context>,
    /// There is at least one, and all are of one platform.
    pub devices: Vec<Ref<Device<B>>>,
}

impl<B: Backend> Context<B> {
    fn publish(backend: B::Context, devices: Vec<Ref<Device<B>>>) -> ur_context_handle_t {
        Object::publish(Self {
            deleters: Mutex::default(),
            pools: Pools::new(),
            queues: Mutex::default(),
            exported_events: Mutex::default(),
            reusable_events: ReusableEvents::new(),
            retired: Mutex::default(),
            backend: Arc::new(backend),
            devices,
        })
    }

    #[inline]
    pub fn backend(&self) -> &B::Context {
        &self.backend
    }

    pub fn share_backend(&self) -> Arc<B::Context> {
        self.backend.clone()
    }

    /// The number that the heap knows this context by.
    #[inline]
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.backend).addr()
    }

    /// Remembers the ledger of a queue that is going away.
    pub fn retire(&self, ledger: &Arc<Ledger>) {
        let mut retired = self.retired.lock();
        // Pruning only before the list would grow keeps the cost for each queue constant.
        if retired.len() == retired.capacity() {
            retired.retain(|ledger| ledger.strong_count() > 0);
        }
        retired.push(Arc::downgrade(ledger));
    }

    /// Looks up a device, which must be in this context or be part of one that is.
    #[inline]
    pub fn device<'a>(
        &self,
        handle: Input<'a, ur_device_handle_t>,
    ) -> Result<&'a Object<Device<B>>> {
        let device = handle.object::<B>()?;
        ensure!(
            self.has_device(device),
            UR_RESULT_ERROR_INVALID_DEVICE,
            "the context was not created with this device"
        );
        Ok(device)
    }

    #[inline]
    pub fn has_device(&self, device: &Object<Device<B>>) -> bool {
        let is_listed = |whole| self.devices.iter().any(|listed| listed.is(whole));
        device.and_ancestors().any(is_listed)
    }

    /// The device for a native handle that the back end has reported.
    pub fn device_from_native(&self, native: usize) -> Result<Ref<Device<B>>> {
        let platform = &self.devices[0].platform;
        let device = platform.find_device(Reported(native).borrowed())?;
        device.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_DEVICE,
                "the native object belongs to another platform"
            )
        })
    }

    /// Runs one command to completion, outside any of the program's queues. With no device given,
    /// the context's first one runs it.
    pub fn run_now(
        &self,
        device: Option<&Object<Device<B>>>,
        command: Command<B>,
        grant: &Grant,
    ) -> Result {
        let device = device.unwrap_or(&self.devices[0]);
        let queue = self
            .backend()
            .create_queue(&device.backend, ur_queue_flags_t::NONE)?;
        let submission = Submission {
            grant,
            ..Submission::after(&[]).blocking()
        };
        queue.submit(command, submission)?;
        Ok(())
    }

    /// Prepares for a call that gives out or takes in a native handle, or refuses it.
    pub fn begin_interop(&self) -> Result {
        self.devices[0].begin_interop()
    }
}

impl<B: Backend> Object<Context<B>> {
    /// Checks that an object, whose context is `owner`, is this context's. Objects of different
    /// contexts cannot meet in one call.
    #[inline]
    pub fn ensure_owns(&self, what: &str, owner: &Self) -> Result {
        ensure!(
            self.is(owner),
            UR_RESULT_ERROR_INVALID_CONTEXT,
            "the {what} belongs to another context"
        );
        Ok(())
    }
}

impl<B: Backend> Drop for Context<B> {
    fn drop(&mut self) {
        for deleter in self.deleters.get_mut().drain(..) {
            callback::without_exceptions("a context's deleter", || deleter.call());
        }
        // Once its work is over, the context's memory can go at once, and not at some later call.
        if Heap::get().has_only_device_work() {
            for ledger in self.retired.get_mut().iter().filter_map(Weak::upgrade) {
                ledger.wait();
            }
        }
        super::owned::close_context(self.id());
        Heap::get().close_context(self.id());
    }
}

pub fn create<B: Backend>(call: &Checked<urContextCreate>) -> Result {
    let mut devices = device::look_up_all::<B>(call.phDevices())?;
    let mut seen = HashSet::new();
    devices.retain(|device| seen.insert(Arc::as_ptr(device)));
    ensure!(
        !devices.is_empty(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "a context needs at least one device"
    );
    let platform = &devices[0].platform;
    ensure!(
        devices.iter().all(|device| device.platform.is(platform)),
        UR_RESULT_ERROR_INVALID_DEVICE,
        "the devices are of different platforms; make a context for each"
    );
    let backend = platform
        .backend
        .create_context(&device::backends(&devices))?;
    call.phContext().set(Context::publish(backend, devices));
    Ok(())
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urContextCreateWithNativeHandle>,
) -> Result {
    let adapter = call.hAdapter().object::<B>()?;
    let properties = call.pProperties().optional();
    let ownership = interop::ownership(properties.map(|given| given.isNativeHandleOwned));
    let native = call.hNativeContext().native(ownership)?;

    let mut devices = device::look_up_all::<B>(call.phDevices())?;
    if devices.is_empty()
        && let Some(platform) = adapter.platforms.first()
    {
        for device in platform
            .backend
            .imports()?
            .context_devices(native.borrowed())?
        {
            devices.push(Device::from_native(adapter, Reported(device).borrowed())?);
        }
    }
    ensure!(
        !devices.is_empty(),
        UR_RESULT_ERROR_INVALID_CONTEXT,
        "the native context has no devices"
    );

    let first_device = devices[0].usable()?;
    first_device.begin_interop()?;
    let imports = first_device.platform.backend.imports()?;
    let backend = imports.import_context(native, &device::backends(&devices))?;
    call.phContext().set(Context::publish(backend, devices));
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urContextGetInfo>) -> Result {
    let context = call.hContext().object::<B>()?;
    answer!(call, |reply| match call.propName {
        UR_CONTEXT_INFO_NUM_DEVICES => reply.number(context.devices.len()),
        UR_CONTEXT_INFO_DEVICES => reply.list(&device::handles(&context.devices)),
        UR_CONTEXT_INFO_REFERENCE_COUNT => reply.number(context.references()),
        UR_CONTEXT_INFO_USM_MEMCPY2D_SUPPORT => {
            // Told no, libsycl copies with one kernel, which beats a command for each row.
            reply.number(context.backend().copies_rectangles() || !serves_libsycl())
        }
        // libsycl would pass the pitch and width in elements, not bytes. Told no, it fills with a
        // kernel.
        UR_CONTEXT_INFO_USM_FILL2D_SUPPORT => reply.number(!serves_libsycl()),
        _ => Ok(()),
    })
}

pub fn get_native_handle<B: Backend>(call: &Checked<urContextGetNativeHandle>) -> Result {
    let context = call.hContext().object::<B>()?;
    context.begin_interop()?;
    call.phNativeContext().set_native(context.backend())
}

pub fn set_extended_deleter<B: Backend>(call: &Checked<urContextSetExtendedDeleter>) -> Result {
    let context = call.hContext().object::<B>()?;
    if let Some(function) = call.pfnDeleter.0 {
        // SAFETY: the program gives this function and its data to be called when the context goes.
        let deleter = unsafe { ProgramCallback::new(function, call.pUserData) };
        context.deleters.lock().push(deleter);
    }
    Ok(())
}
