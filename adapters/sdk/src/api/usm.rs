use super::enqueue::{Enqueue, enqueue};
use super::pool::Pool;
use super::prelude::*;
use crate::transfer::{Location, Transfer};
use backend::Context as _;
use std::sync::atomic::Ordering::Relaxed;

struct Request<'a, B: Backend> {
    kind: ur_usm_type_t,
    device: Option<&'a Object<Device<B>>>,
    pool: Option<&'a Object<Pool<B>>>,
    bytes: usize,
    alignment: u32,
}

impl<B: Backend> Request<'_, B> {
    #[inline]
    fn allocate(self, context: &Context<B>) -> Result<Address> {
        let Self { kind, device, pool, bytes, alignment } = self;
        let is_power = alignment & alignment.wrapping_sub(1) == 0;
        ensure!(is_power, UR_RESULT_ERROR_INVALID_VALUE, "the alignment {alignment} is not a power of two");
        let is_possible = (1..=isize::MAX as usize / 2).contains(&bytes);
        ensure!(is_possible, UR_RESULT_ERROR_INVALID_USM_SIZE, "an allocation cannot have {bytes} bytes");
        let account = pool.map_or(Ok(&context.pools.implicit), |pool| pool.account_in(context))?;
        let address = context.heap.allocate(account, kind, device, bytes, alignment as usize)?;
        if pool.is_some_and(|pool| pool.zeroes) {
            let zero = Command::Fill { to: Place::Pointer(address), pattern: &[0], bytes };
            context.run_now(device, zero).inspect_err(|_| _ = context.heap.free(address))?;
        }
        Ok(address)
    }
}

#[inline]
unsafe fn allocate<B: Backend>(
    kind: ur_usm_type_t,
    (context, device, pool): (ur_context_handle_t, Option<ur_device_handle_t>, ur_usm_pool_handle_t),
    how: *const ur_usm_desc_t,
    bytes: usize,
) -> Result<*mut c_void> {
    let context = Object::<Context<B>>::get(context)?;
    let device = device.map(|device| context.device(device)).transpose()?;
    let alignment = how.as_ref().map_or(0, |how| how.align);
    Ok(Request { kind, device, pool: Object::optional(pool)?, bytes, alignment }.allocate(context)?.as_ptr())
}

pub unsafe fn host_alloc<B: Backend>(a: urUSMHostAlloc) -> Result {
    put(a.ppMem, allocate::<B>(UR_USM_TYPE_HOST, (a.hContext, None, a.pool), a.pUSMDesc, a.size)?)
}

pub unsafe fn device_alloc<B: Backend>(a: urUSMDeviceAlloc) -> Result {
    put(
        a.ppMem,
        allocate::<B>(UR_USM_TYPE_DEVICE, (a.hContext, Some(a.hDevice), a.pool), a.pUSMDesc, a.size)?,
    )
}

pub unsafe fn shared_alloc<B: Backend>(a: urUSMSharedAlloc) -> Result {
    put(
        a.ppMem,
        allocate::<B>(UR_USM_TYPE_SHARED, (a.hContext, Some(a.hDevice), a.pool), a.pUSMDesc, a.size)?,
    )
}

pub unsafe fn pitched_alloc<B: Backend>(a: urUSMPitchedAllocExp) -> Result {
    let pitch = a.widthInBytes.checked_next_multiple_of(backend::USM_ALIGNMENT).unwrap_or(usize::MAX);
    let owners = (a.hContext, Some(a.hDevice), a.pool);
    put(a.ppMem, allocate::<B>(UR_USM_TYPE_DEVICE, owners, a.pUSMDesc, pitch.saturating_mul(a.height))?)?;
    put(a.pResultPitch, pitch)
}

fn release<B: Backend>(context: &Context<B>, address: Address) -> Result {
    if context.heap.free(address) {
        return Ok(());
    }
    let is_ours = context.heap.find(address, |_, _| ()).is_some();
    match context.backend().find_foreign_usm(address).filter(|found| !is_ours && found.base == address) {
        Some(found) => {
            let device = found.native_device.map(|native| context.device_from_native(native)).transpose()?;
            context.heap.adopt_and_free(&context.pools.implicit, &found, device);
            Ok(())
        }
        None => Err(error!(
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "no live allocation of this context starts at {:#x}; was it freed already?", address.0
        )),
    }
}

pub unsafe fn free<B: Backend>(a: urUSMFree) -> Result {
    if crate::process::must_leak() {
        return Ok(());
    }
    release(Object::<Context<B>>::get(a.hContext)?, Address::of(a.pMem))
}

pub unsafe fn get_info<B: Backend>(a: urUSMGetMemAllocInfo) -> Result {
    let (context, address) = (Object::<Context<B>>::get(a.hContext)?, Address::of(a.pMem));
    let ours = context.heap.find(address, |base, block| {
        let (device, pool) =
            (block.device.as_ref().map(|device| device.handle()), block.account.handle.load(Relaxed));
        (address.0 - base.0 < block.bytes).then_some((block.kind, base, block.bytes, device, pool))
    });
    let found = ours.unwrap_or_else(|| {
        let found = context.backend().find_foreign_usm(address)?;
        let device =
            found.native_device.and_then(|native| Some(context.device_from_native(native).ok()?.handle()));
        Some((found.kind, found.base, found.bytes, device, 0))
    });
    let (kind, base, bytes, device, pool) = found.unwrap_or((UR_USM_TYPE_UNKNOWN, Address(0), 0, None, 0));
    answer!(a, |reply| match a.propName {
        UR_USM_ALLOC_INFO_TYPE => reply.value(kind),
        UR_USM_ALLOC_INFO_BASE_PTR => reply.value(base.0),
        UR_USM_ALLOC_INFO_SIZE => reply.value(bytes),
        UR_USM_ALLOC_INFO_DEVICE => reply.value::<ur_device_handle_t>(device.unwrap_or_default()),
        UR_USM_ALLOC_INFO_POOL => reply.value(pool),
        _ => Ok(()),
    })
}

pub unsafe fn context_memcpy<B: Backend>(a: urUSMContextMemcpyExp) -> Result {
    let copy = Transfer::copy(Location::pointer(a.pDst), Location::pointer(a.pSrc), a.size)?;
    let context = Object::<Context<B>>::get(a.hContext)?;
    let owner = |pointer| context.heap.find(Address::of(pointer), |_, block| block.device.clone()).flatten();
    context.run_now(owner(a.pDst.cast_const()).or_else(|| owner(a.pSrc)).as_deref(), copy.command())
}

pub unsafe fn register_host_memory<B: Backend>(a: urUSMHostAllocRegisterExp) -> Result {
    ensure!(a.size != 0, UR_RESULT_ERROR_INVALID_VALUE, "the size is 0; skip the call instead");
    let flags = a.pProperties.as_ref().map(|properties| properties.flags).unwrap_or_default();
    let read_only = flags.contains(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY);
    Object::<Context<B>>::get(a.hContext)?.backend().register_host_memory(
        Address::of(a.pHostMem),
        a.size,
        read_only,
    )
}

pub unsafe fn unregister_host_memory<B: Backend>(a: urUSMHostAllocUnregisterExp) -> Result {
    Object::<Context<B>>::get(a.hContext)?.backend().unregister_host_memory(Address::of(a.pHostMem))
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
    let current =
        device.filter(|_| kind == UR_USM_TYPE_DEVICE).map(|device| context.pools.current(context, device));
    let pool = Object::optional(pool)?.or(current.as_deref());
    let address = Request { kind, device, pool, bytes, alignment: 0 }.allocate(context)?;
    on.run(command, Command::Marker).inspect_err(|_| _ = context.heap.free(address))?;
    Ok(address.as_ptr())
}

pub unsafe fn enqueue_device_alloc<B: Backend>(a: urEnqueueUSMDeviceAllocExp) -> Result {
    put(a.ppMem, allocate_on(enqueue!(a), UR_USM_TYPE_DEVICE, a.pPool, a.size)?)
}

pub unsafe fn enqueue_shared_alloc<B: Backend>(a: urEnqueueUSMSharedAllocExp) -> Result {
    put(a.ppMem, allocate_on(enqueue!(a), UR_USM_TYPE_SHARED, a.pPool, a.size)?)
}

pub unsafe fn enqueue_host_alloc<B: Backend>(a: urEnqueueUSMHostAllocExp) -> Result {
    put(a.ppMem, allocate_on(enqueue!(a), UR_USM_TYPE_HOST, a.pPool, a.size)?)
}

/// Any free waits for the work queued so far, and the marker makes the wait list part of that.
pub unsafe fn enqueue_free<B: Backend>(a: urEnqueueUSMFreeExp) -> Result {
    let on = enqueue!(a);
    on.run_with(UR_COMMAND_ENQUEUE_USM_FREE_EXP, |submission| {
        let event = on.queue.submit(Command::Marker, submission)?;
        release(&on.queue.context, Address::of(a.pMem))?;
        Ok(event)
    })
}
