use super::adapter::Adapter;
use super::device;
use super::event::Event;
use super::pool::Pools;
use super::prelude::*;
use crate::heap::{Fence, Heap, Ledger};
use crate::helpers::serves_libsycl;
use backend::{Context as _, Platform as _, Queue as _};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

pub struct Context<B: Backend> {
    deleters: Mutex<Vec<(Callback, Address)>>,
    pub pools: Pools<B>,
    /// The live queues by their native handles, so that an imported event leads back to its queue.
    pub queues: Mutex<HashMap<usize, Weak<Object<Queue<B>>>>>,
    /// The events whose native handles the program has taken, for a driver that does not know an event's queue.
    pub shared_events: Mutex<HashMap<usize, Weak<Object<Event<B>>>>>,
    /// The ledgers of released queues whose work may still be running.
    retired: Mutex<Vec<Weak<Ledger>>>,
    /// The context's USM blocks hold it too.
    backend: Arc<B::Context>,
    /// Never empty.
    pub devices: Vec<Ref<Device<B>>>,
}

impl<B: Backend> Object<Context<B>> {
    /// For a call that gives out or takes in a native handle.
    pub fn for_interop(&self) -> Result<&Self> {
        self.devices[0].platform.backend.allow_native_handles()?;
        Heap::get().expose();
        Ok(self)
    }
}

impl<B: Backend> Context<B> {
    fn publish(backend: B::Context, devices: Vec<Ref<Device<B>>>) -> ur_context_handle_t {
        Object::publish(Self {
            deleters: Mutex::default(),
            pools: Pools::new(),
            queues: Mutex::default(),
            shared_events: Mutex::default(),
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

    /// What the heap knows this context by.
    #[inline]
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.backend).addr()
    }

    pub fn retire(&self, ledger: &Arc<Ledger>) {
        let mut retired = self.retired.lock();
        if retired.len() == retired.capacity() {
            retired.retain(|ledger| ledger.strong_count() > 0);
        }
        retired.push(Arc::downgrade(ledger));
    }

    /// Looks up a device, which must be in this context or be part of one that is.
    #[inline]
    pub unsafe fn device<'a>(&self, handle: ur_device_handle_t) -> Result<&'a Object<Device<B>>> {
        let device = Object::<Device<B>>::get(handle)?;
        let is_ours = device.lineage().any(|whole| {
            self.devices
                .iter()
                .any(|ours| std::ptr::eq(whole, &***ours))
        });
        ensure!(
            is_ours,
            UR_RESULT_ERROR_INVALID_DEVICE,
            "the context was not created with this device"
        );
        Ok(device)
    }

    pub fn device_from_native(&self, native: usize) -> Result<Ref<Device<B>>> {
        let device = self.devices[0].platform.find_device(backend::Import {
            native,
            owned: false,
        })?;
        device.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_DEVICE,
                "the native object belongs to another platform"
            )
        })
    }

    /// Runs one command to completion, outside any of the program's queues.
    pub fn run_now(&self, device: Option<&Object<Device<B>>>, command: Command<B>) -> Result {
        let device = device.unwrap_or(&self.devices[0]);
        let queue = self
            .backend()
            .create_queue(&device.backend, ur_queue_flags_t::NONE)?;
        queue
            .submit(command, Submission::new(&[], false, true))
            .map(drop)
    }
}

impl<B: Backend> Object<Context<B>> {
    /// Objects of different contexts cannot meet in one call.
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
        for (deleter, data) in self.deleters.get_mut().drain(..) {
            // SAFETY: the program gave this function and its data to be called together.
            crate::callback::without_exceptions("a context's deleter", || unsafe {
                deleter(data.as_ptr())
            });
        }
        // Once its work is over the context's memory can go at once, and not at some later call.
        if Heap::get().has_only_device_work() {
            let working = self.retired.get_mut().iter().filter_map(Weak::upgrade);
            working.for_each(|ledger| ledger.wait());
        }
        Heap::get().close_context(self.id());
    }
}

pub unsafe fn create<B: Backend>(a: urContextCreate) -> Result {
    let mut devices = device::list::<B>(a.phDevices, a.DeviceCount)?;
    let mut seen = std::collections::HashSet::new();
    devices.retain(|device| seen.insert(Arc::as_ptr(device)));
    ensure!(
        !devices.is_empty(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "a context needs at least one device"
    );
    let platform = &devices[0].platform;
    let alike = devices.iter().all(|device| device.platform.is(platform));
    ensure!(
        alike,
        UR_RESULT_ERROR_INVALID_DEVICE,
        "the devices are of different platforms; make a context for each"
    );
    put(
        a.phContext,
        Context::publish(
            platform
                .backend
                .create_context(&device::backends(&devices))?,
            devices,
        ),
    )
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urContextCreateWithNativeHandle) -> Result {
    let adapter = Object::<Adapter<B>>::get(a.hAdapter)?;
    let import = import::<ur_context_handle_t>(
        a.hNativeContext,
        a.pProperties
            .as_ref()
            .map(|properties| properties.isNativeHandleOwned),
    )?;
    let mut devices = device::list::<B>(a.phDevices, a.numDevices)?;
    if let Some(platform) = adapter.platforms.first().filter(|_| devices.is_empty()) {
        for native in platform.backend.context_devices(import.native)? {
            devices.push(Device::from_native(
                adapter,
                backend::Import {
                    native,
                    owned: false,
                },
            )?);
        }
    }
    ensure!(
        !devices.is_empty(),
        UR_RESULT_ERROR_INVALID_CONTEXT,
        "the native context has no devices"
    );
    devices[0]
        .usable()?
        .platform
        .backend
        .allow_native_handles()?;
    Heap::get().expose();
    let backend = devices[0]
        .platform
        .backend
        .import_context(import, &device::backends(&devices))?;
    put(a.phContext, Context::publish(backend, devices))
}

pub unsafe fn get_info<B: Backend>(a: urContextGetInfo) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    answer!(a, |reply| match a.propName {
        UR_CONTEXT_INFO_NUM_DEVICES => reply.number(context.devices.len()),
        UR_CONTEXT_INFO_DEVICES => reply.list(&device::handles(&context.devices)),
        UR_CONTEXT_INFO_REFERENCE_COUNT => reply.number(context.references()),
        UR_CONTEXT_INFO_USM_MEMCPY2D_SUPPORT => {
            // Told no, libsycl copies with one kernel, which beats a command for each row.
            reply.number(context.backend().copies_rectangles() || !serves_libsycl())
        }
        // libsycl would pass the pitch and width in elements, not bytes. Told no, it fills with a kernel.
        UR_CONTEXT_INFO_USM_FILL2D_SUPPORT => reply.number(!serves_libsycl()),
        _ => Ok(()),
    })
}

pub unsafe fn get_native_handle<B: Backend>(a: urContextGetNativeHandle) -> Result {
    put_native(
        a.phNativeContext,
        Object::<Context<B>>::get(a.hContext)?
            .for_interop()?
            .backend()
            .native(),
    )
}

pub unsafe fn set_extended_deleter<B: Backend>(a: urContextSetExtendedDeleter) -> Result {
    let deleter = a
        .pfnDeleter
        .0
        .map(|function| (may_throw(function), Address::of(a.pUserData)));
    Object::<Context<B>>::get(a.hContext)?
        .deleters
        .lock()
        .extend(deleter);
    Ok(())
}
