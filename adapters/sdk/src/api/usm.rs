use super::enqueue::{Enqueue, enqueue};
use super::pool::Pool;
use super::prelude::*;
use super::queue::Span;
use super::usm_memory::Origin;
use crate::heap::{self, Free, Heap, Home, QueueId};
use crate::transfer::{Location, Transfer};
use backend::Context as _;
use std::sync::atomic::Ordering::Relaxed;

const PAGE_BYTES: usize = 4096;

struct Request<'a, B: Backend> {
    origin: Origin<'a, B>,
    pool: Option<&'a Object<Pool<B>>>,
    bytes: usize,
    alignment: u32,
    ordered_on: Option<QueueId>,
}

impl<B: Backend> Request<'_, B> {
    #[inline]
    fn allocate(&self) -> Result<Address> {
        let Self {
            ref origin,
            pool,
            bytes,
            alignment,
            ordered_on,
        } = *self;
        let is_power = alignment & alignment.wrapping_sub(1) == 0;
        ensure!(
            is_power,
            UR_RESULT_ERROR_INVALID_VALUE,
            "the alignment {alignment} is not a power of two"
        );
        let is_possible = (1..=isize::MAX as usize / 2).contains(&bytes);
        ensure!(
            is_possible,
            UR_RESULT_ERROR_INVALID_USM_SIZE,
            "an allocation cannot have {bytes} bytes"
        );
        let account = pool.map_or(Ok(&origin.context.pools.implicit), |pool| {
            pool.account_in(origin.context)
        })?;
        // A GPU's own memory has no pages that a program could see.
        let has_pages = || {
            origin.kind != UR_USM_TYPE_DEVICE
                || origin.device.is_some_and(|device| device.gpu().is_none())
        };
        let granule = if account.is_isolated && has_pages() {
            PAGE_BYTES
        } else {
            1
        };
        let alignment = alignment as usize;
        let request = heap::Request {
            home: origin.home(),
            account,
            bytes,
            alignment,
            granule,
            ordered_on,
        };
        Heap::get().allocate(request, |bytes| origin.allocate(bytes))
    }

    /// The command that clears the new memory, if its pool asks for that.
    #[inline]
    fn zeroing(&self, address: Address) -> Option<Command<'static, B>> {
        let fill = Command::Fill {
            to: Place::Pointer(address),
            pattern: &[0],
            bytes: self.bytes,
        };
        self.pool.is_some_and(|pool| pool.zeroes).then_some(fill)
    }
}

/// For an allocation that the program will never see.
fn undo(address: Address) {
    Heap::get().free(address, Free::Queued(None), |_| true);
}

#[inline]
unsafe fn allocate<B: Backend>(
    kind: ur_usm_type_t,
    (context, device, pool): (
        ur_context_handle_t,
        Option<ur_device_handle_t>,
        ur_usm_pool_handle_t,
    ),
    how: *const ur_usm_desc_t,
    bytes: usize,
) -> Result<*mut c_void> {
    let context = Object::<Context<B>>::get(context)?;
    let device = device.map(|device| context.device(device)).transpose()?;
    let alignment = how.as_ref().map_or(0, |how| how.align);
    let origin = Origin {
        context,
        kind,
        device,
    };
    let request = Request {
        origin,
        pool: Object::optional(pool)?,
        bytes,
        alignment,
        ordered_on: None,
    };
    let address = request.allocate()?;
    if let Some(fill) = request.zeroing(address) {
        context
            .run_now(device, fill)
            .inspect_err(|_| undo(address))?;
    }
    Ok(address.as_ptr())
}

pub unsafe fn host_alloc<B: Backend>(a: urUSMHostAlloc) -> Result {
    put(
        a.ppMem,
        allocate::<B>(
            UR_USM_TYPE_HOST,
            (a.hContext, None, a.pool),
            a.pUSMDesc,
            a.size,
        )?,
    )
}

pub unsafe fn device_alloc<B: Backend>(a: urUSMDeviceAlloc) -> Result {
    put(
        a.ppMem,
        allocate::<B>(
            UR_USM_TYPE_DEVICE,
            (a.hContext, Some(a.hDevice), a.pool),
            a.pUSMDesc,
            a.size,
        )?,
    )
}

pub unsafe fn shared_alloc<B: Backend>(a: urUSMSharedAlloc) -> Result {
    put(
        a.ppMem,
        allocate::<B>(
            UR_USM_TYPE_SHARED,
            (a.hContext, Some(a.hDevice), a.pool),
            a.pUSMDesc,
            a.size,
        )?,
    )
}

pub unsafe fn pitched_alloc<B: Backend>(a: urUSMPitchedAllocExp) -> Result {
    let pitch = a
        .widthInBytes
        .checked_next_multiple_of(backend::USM_ALIGNMENT)
        .unwrap_or(usize::MAX);
    let owners = (a.hContext, Some(a.hDevice), a.pool);
    put(
        a.ppMem,
        allocate::<B>(
            UR_USM_TYPE_DEVICE,
            owners,
            a.pUSMDesc,
            pitch.saturating_mul(a.height),
        )?,
    )?;
    put(a.pResultPitch, pitch)
}

#[inline]
fn release<B: Backend>(context: &Context<B>, address: Address, how: Free) -> Result {
    if Heap::get().free(address, how, |home| home.context == context.id()) {
        return Ok(());
    }
    release_foreign(context, address, how)
}

/// Frees memory of the same native context that came from another wrapper of it, or from the driver directly.
#[cold]
fn release_foreign<B: Backend>(context: &Context<B>, address: Address, how: Free) -> Result {
    if let Some(found) = context.backend().find_foreign_usm(address) {
        if found.base == address && Heap::get().find(address, |_, _| ()).is_none() {
            let device = found
                .native_device
                .map(|native| context.device_from_native(native))
                .transpose()?;
            let origin = Origin {
                context,
                kind: found.kind,
                device: device.as_deref(),
            };
            // A program that allocates with the driver queues work there too.
            Heap::get().expose();
            Heap::get().adopt(
                origin.home(),
                &context.pools.implicit,
                found.bytes,
                origin.adopt(address, found.bytes),
            );
        }
        if Heap::get().free(address, how, |_| true) {
            return Ok(());
        }
    }
    Err(error!(
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "no live allocation of this context starts at {:#x}; was it freed already?", address.0
    ))
}

pub unsafe fn free<B: Backend>(a: urUSMFree) -> Result {
    match Object::<Context<B>>::get_for_release(a.hContext)? {
        Some(context) => release(context, Address::of(a.pMem), Free::Now),
        None => Ok(()),
    }
}

/// What `urUSMGetMemAllocInfo` tells.
#[derive(Default)]
struct Description {
    kind: ur_usm_type_t,
    base: Address,
    bytes: usize,
    device: ur_device_handle_t,
    pool: usize,
}

/// `None` for ordinary memory, and for memory that is freed or another native context's.
fn describe<B: Backend>(context: &Context<B>, address: Address) -> Option<Description> {
    let ours = Heap::get().find(address, |base, block| {
        let Home {
            kind,
            device,
            context,
        } = block.home;
        let device = ur_device_handle_t(Address(device).as_ptr());
        let pool = block.account.handle.load(Relaxed);
        (
            context,
            (address.0 - base.0 < block.bytes).then_some(Description {
                kind,
                base,
                bytes: block.bytes,
                device,
                pool,
            }),
        )
    });
    match ours {
        Some((owner, description)) if owner == context.id() => description,
        Some((_, None)) => None,
        _ => {
            let found = context.backend().find_foreign_usm(address)?;
            let device = found
                .native_device
                .and_then(|native| context.device_from_native(native).ok());
            let device = device.map(|device| device.handle()).unwrap_or_default();
            Some(Description {
                kind: found.kind,
                base: found.base,
                bytes: found.bytes,
                device,
                pool: 0,
            })
        }
    }
}

pub unsafe fn get_info<B: Backend>(a: urUSMGetMemAllocInfo) -> Result {
    let found = describe(Object::<Context<B>>::get(a.hContext)?, Address::of(a.pMem));
    let unknown = Description {
        kind: UR_USM_TYPE_UNKNOWN,
        ..Description::default()
    };
    let Description {
        kind,
        base,
        bytes,
        device,
        pool,
    } = found.unwrap_or(unknown);
    answer!(a, |reply| match a.propName {
        UR_USM_ALLOC_INFO_TYPE => reply.value(kind),
        UR_USM_ALLOC_INFO_BASE_PTR => reply.value(base.0),
        UR_USM_ALLOC_INFO_SIZE => reply.value(bytes),
        UR_USM_ALLOC_INFO_DEVICE => reply.value(device),
        UR_USM_ALLOC_INFO_POOL => reply.value(pool),
        _ => Ok(()),
    })
}

pub unsafe fn context_memcpy<B: Backend>(a: urUSMContextMemcpyExp) -> Result {
    let copy = Transfer::copy(Location::pointer(a.pDst), Location::pointer(a.pSrc), a.size)?;
    let context = Object::<Context<B>>::get(a.hContext)?;
    let owner = |pointer| {
        context
            .device(describe(context, Address::of(pointer))?.device)
            .ok()
    };
    context.run_now(
        owner(a.pDst.cast_const()).or_else(|| owner(a.pSrc)),
        copy.command(),
    )
}

pub unsafe fn register_host_memory<B: Backend>(a: urUSMHostAllocRegisterExp) -> Result {
    ensure!(
        a.size != 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the size is 0; skip the call instead"
    );
    let flags = a
        .pProperties
        .as_ref()
        .map(|properties| properties.flags)
        .unwrap_or_default();
    let read_only = flags.contains(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY);
    Object::<Context<B>>::get(a.hContext)?
        .backend()
        .register_host_memory(Address::of(a.pHostMem), a.size, read_only)
}

pub unsafe fn unregister_host_memory<B: Backend>(a: urUSMHostAllocUnregisterExp) -> Result {
    Object::<Context<B>>::get(a.hContext)?
        .backend()
        .unregister_host_memory(Address::of(a.pHostMem))
}

/// The memory is there at once; the command only carries the order and the event.
unsafe fn allocate_on<B: Backend>(
    on: Enqueue<B>,
    kind: ur_usm_type_t,
    pool: ur_usm_pool_handle_t,
    bytes: usize,
) -> Result<*mut c_void> {
    let (context, device) = (&on.queue.context, &*on.queue.device);
    let (device, command) = match kind {
        UR_USM_TYPE_HOST => (None, UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP),
        UR_USM_TYPE_SHARED => (Some(device), UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP),
        _ => (Some(device), UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP),
    };
    let current = device
        .filter(|_| kind == UR_USM_TYPE_DEVICE)
        .map(|device| context.pools.current(context, device));
    let pool = Object::optional(pool)?.or(current.as_deref());
    // The host could touch other kinds of memory at once, while the queue still uses the block's last life.
    let ordered_on = on.queue.stream.id.filter(|_| kind == UR_USM_TYPE_DEVICE);
    let request = Request {
        origin: Origin {
            context,
            kind,
            device,
        },
        pool,
        bytes,
        alignment: 0,
        ordered_on,
    };
    let address = request.allocate()?;
    let first = match request.zeroing(address) {
        Some(fill) if kind == UR_USM_TYPE_DEVICE => Ok(fill),
        Some(fill) => context.run_now(device, fill).map(|()| Command::Marker),
        None => Ok(Command::Marker),
    };
    first
        .and_then(|first| on.run(command, first))
        .inspect_err(|_| undo(address))?;
    Ok(address.as_ptr())
}

pub unsafe fn enqueue_device_alloc<B: Backend>(a: urEnqueueUSMDeviceAllocExp) -> Result {
    put(
        a.ppMem,
        allocate_on(enqueue!(a), UR_USM_TYPE_DEVICE, a.pPool, a.size)?,
    )
}

pub unsafe fn enqueue_shared_alloc<B: Backend>(a: urEnqueueUSMSharedAllocExp) -> Result {
    put(
        a.ppMem,
        allocate_on(enqueue!(a), UR_USM_TYPE_SHARED, a.pPool, a.size)?,
    )
}

pub unsafe fn enqueue_host_alloc<B: Backend>(a: urEnqueueUSMHostAllocExp) -> Result {
    put(
        a.ppMem,
        allocate_on(enqueue!(a), UR_USM_TYPE_HOST, a.pPool, a.size)?,
    )
}

/// The block is held for the work queued so far, and the marker makes the wait list part of that.
pub unsafe fn enqueue_free<B: Backend>(a: urEnqueueUSMFreeExp) -> Result {
    let on = enqueue!(a);
    on.run_with(UR_COMMAND_ENQUEUE_USM_FREE_EXP, |submission| {
        let event = on.queue.submit(Command::Marker, submission)?;
        release(
            &on.queue.context,
            Address::of(a.pMem),
            Free::Queued(on.queue.stream.id),
        )?;
        Ok(event.map(Span::of))
    })
}
