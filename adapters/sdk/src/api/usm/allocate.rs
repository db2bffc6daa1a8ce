//! Allocating USM, at once or in a queue's order.
//!
//! Either way the memory is there when the call returns. A queued allocation's command only carries
//! the order and the event, and lets the heap reuse a block that the same queue has freed.
//!
//! The helpers are inlined, because handing a request from one to the next through memory would cost
//! a tenth of an allocation from the cache.

use super::source::UsmSource;
use crate::api::enqueue::{Enqueue, enqueue_of};
use crate::api::pool::Pool;
use crate::api::prelude::*;
use crate::heap::{self, Free, Heap, QueueId};

const PAGE_BYTES: usize = 4096;

/// Half the address space leaves the heap room to pad any request without overflow.
const LARGEST_ALLOCATION: usize = isize::MAX as usize / 2;

struct Request<'a, B: Backend> {
    source: UsmSource<'a, B>,
    pool: Option<&'a Object<Pool<B>>>,
    bytes: usize,
    /// This is 0 if the program does not care.
    alignment: u32,
    /// The queue whose later commands are the first to use the memory.
    ordered_on: Option<QueueId>,
}

impl<B: Backend> Request<'_, B> {
    #[inline(always)]
    fn allocate(&self) -> Result<Address> {
        let alignment = self.alignment;
        ensure!(
            alignment == 0 || alignment.is_power_of_two(),
            UR_RESULT_ERROR_INVALID_VALUE,
            "the alignment {alignment} is not a power of two"
        );
        let bytes = self.bytes;
        ensure!(
            (1..=LARGEST_ALLOCATION).contains(&bytes),
            UR_RESULT_ERROR_INVALID_USM_SIZE,
            "an allocation cannot have {bytes} bytes"
        );
        let account = match self.pool {
            Some(pool) => pool.account_in(self.source.context)?,
            None => &self.source.context.pools.implicit,
        };
        let granule = if account.is_isolated && self.has_pages() {
            PAGE_BYTES
        } else {
            1
        };
        let request = heap::Request {
            placement: self.source.placement(),
            account,
            bytes,
            alignment: alignment as usize,
            granule,
            ordered_on: self.ordered_on,
        };
        Heap::get().allocate(request, |bytes| self.source.allocate(bytes))
    }

    /// A GPU's own memory has no pages that a program could see.
    fn has_pages(&self) -> bool {
        let UsmSource { kind, device, .. } = self.source;
        kind != UR_USM_TYPE_DEVICE || device.is_some_and(|device| device.gpu().is_none())
    }

    #[inline]
    fn needs_zeroing(&self) -> bool {
        self.pool.is_some_and(|pool| pool.zeroes_memory)
    }

    /// Lets `run` submit the command that clears what [`Self::allocate`] has just returned.
    fn zero(&self, start: Address, run: impl FnOnce(Command<B>, &Grant) -> Result) -> Result {
        let fill = Command::Fill {
            to: Place::Pointer(start),
            pattern: &[0],
            bytes: self.bytes,
        };
        // SAFETY: the heap has just allocated these bytes, and reuses no block under a command.
        let grant = unsafe { Grant::of(fill) };
        run(fill, &grant)
    }

    fn zero_now(&self, start: Address) -> Result {
        let UsmSource {
            context, device, ..
        } = self.source;
        self.zero(start, |fill, grant| context.run_now(device, fill, grant))
    }
}

/// Takes back an allocation that the program will never see.
fn undo(address: Address) {
    Heap::get().free(address, Free::Queued(None), |_| true);
}

#[inline(always)]
fn allocate_now<B: Backend>(
    source: UsmSource<B>,
    description: Option<&ur_usm_desc_t>,
    pool: Input<ur_usm_pool_handle_t>,
    bytes: usize,
) -> Result<Address> {
    let request = Request {
        source,
        pool: pool.optional_object::<B>()?,
        bytes,
        alignment: description.map_or(0, |given| given.align),
        ordered_on: None,
    };
    let address = request.allocate()?;
    if request.needs_zeroing()
        && let Err(error) = request.zero_now(address)
    {
        undo(address);
        return Err(error);
    }
    Ok(address)
}

/// The source of device or shared memory for a call's handles.
#[inline(always)]
fn on_device<'a, B: Backend>(
    kind: ur_usm_type_t,
    context: Input<'a, ur_context_handle_t>,
    device: Input<'a, ur_device_handle_t>,
) -> Result<UsmSource<'a, B>> {
    let context = context.object::<B>()?;
    Ok(UsmSource {
        context,
        kind,
        device: Some(context.device(device)?),
    })
}

pub fn host<B: Backend>(call: &Checked<urUSMHostAlloc>) -> Result {
    let source = UsmSource {
        context: call.hContext().object::<B>()?,
        kind: UR_USM_TYPE_HOST,
        device: None,
    };
    let address = allocate_now(source, call.pUSMDesc().optional(), call.pool(), call.size)?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}

pub fn device<B: Backend>(call: &Checked<urUSMDeviceAlloc>) -> Result {
    let source = on_device::<B>(UR_USM_TYPE_DEVICE, call.hContext(), call.hDevice())?;
    let address = allocate_now(source, call.pUSMDesc().optional(), call.pool(), call.size)?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}

pub fn shared<B: Backend>(call: &Checked<urUSMSharedAlloc>) -> Result {
    let source = on_device::<B>(UR_USM_TYPE_SHARED, call.hContext(), call.hDevice())?;
    let address = allocate_now(source, call.pUSMDesc().optional(), call.pool(), call.size)?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}

pub fn pitched<B: Backend>(call: &Checked<urUSMPitchedAllocExp>) -> Result {
    let source = on_device::<B>(UR_USM_TYPE_DEVICE, call.hContext(), call.hDevice())?;
    // A size that overflows becomes the largest, which is then refused.
    let pitch = call
        .widthInBytes
        .checked_next_multiple_of(backend::USM_ALIGNMENT)
        .unwrap_or(usize::MAX);
    let bytes = pitch.saturating_mul(call.height);
    let address = allocate_now(source, call.pUSMDesc().optional(), call.pool(), bytes)?;
    call.ppMem().set(address.as_ptr());
    call.pResultPitch().set(pitch);
    Ok(())
}

fn allocate_in_order<B: Backend>(
    enqueue: &Enqueue<B>,
    kind: ur_usm_type_t,
    pool: Input<ur_usm_pool_handle_t>,
    bytes: usize,
) -> Result<Address> {
    let queue = enqueue.queue;
    let context = &queue.context;
    let is_device_memory = kind == UR_USM_TYPE_DEVICE;
    let device_pool = is_device_memory.then(|| context.pools.current(context, &queue.device));
    let request = Request {
        source: UsmSource {
            context,
            kind,
            device: (kind != UR_USM_TYPE_HOST).then_some(&queue.device),
        },
        pool: pool.optional_object::<B>()?.or(device_pool.as_deref()),
        bytes,
        alignment: 0,
        // The host could touch the other kinds at once, while the queue still uses the block for
        // its last owner. So could a graph, which may run on any queue.
        ordered_on: queue
            .tracked
            .id
            .filter(|_| is_device_memory && !enqueue.is_captured()),
    };
    let address = request.allocate()?;
    if let Err(error) = submit_allocation(enqueue, &request, address) {
        undo(address);
        return Err(error);
    }
    Ok(address)
}

/// Queues the command of a queued allocation, and clears the memory if its pool asks for that.
fn submit_allocation<B: Backend>(
    enqueue: &Enqueue<B>,
    request: &Request<B>,
    address: Address,
) -> Result {
    let kind = match request.source.kind {
        UR_USM_TYPE_HOST => UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP,
        UR_USM_TYPE_SHARED => UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP,
        _ => UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP,
    };
    if request.needs_zeroing() {
        if request.source.kind == UR_USM_TYPE_DEVICE && !enqueue.is_captured() {
            return request.zero(address, |fill, grant| {
                enqueue.submit_granted(kind, fill, grant)
            });
        }
        // The host may write this memory at once, and a queued fill would overwrite that. A graph
        // gets its memory once, for all of its runs.
        request.zero_now(address)?;
    }
    enqueue.submit(kind, Command::Marker)
}

pub fn enqueue_device<B: Backend>(call: &Checked<urEnqueueUSMDeviceAllocExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let address = allocate_in_order(&enqueue, UR_USM_TYPE_DEVICE, call.pPool(), call.size)?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}

pub fn enqueue_shared<B: Backend>(call: &Checked<urEnqueueUSMSharedAllocExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let address = allocate_in_order(&enqueue, UR_USM_TYPE_SHARED, call.pPool(), call.size)?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}

pub fn enqueue_host<B: Backend>(call: &Checked<urEnqueueUSMHostAllocExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let address = allocate_in_order(&enqueue, UR_USM_TYPE_HOST, call.pPool(), call.size)?;
    call.ppMem().set(address.as_ptr());
    Ok(())
}
