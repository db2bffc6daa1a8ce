//! A CUDA context, and making it the thread's current one.
//!
//! The program may use CUDA itself on the same thread, so whatever context it had is put back
//! afterwards. A primary context is retained for the life of the process. Only a context that the
//! program has given away is ever destroyed, and that happens after the last object in it.

use super::api::cuda;
use super::gpu::Gpu;
use cudarc::driver::sys::CUcontext;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;
use ur_adapter_sdk::backend::{NativeHandle, Ownership};
use ur_adapter_sdk::prelude::*;

/// Each object holds a clone, which costs nothing unless the context is ours to destroy.
#[derive(Clone)]
pub struct Context {
    pub(super) raw: CUcontext,
    gpu: Gpu,
    owner: Option<Arc<Owner>>,
}

// SAFETY: a CUDA context may be used by any number of threads at once.
unsafe impl Send for Context {}
// SAFETY: a CUDA context may be used by any number of threads at once.
unsafe impl Sync for Context {}

struct Owner(CUcontext);

// SAFETY: any thread may destroy a CUDA context.
unsafe impl Send for Owner {}
// SAFETY: a shared reference to an owner gives access to nothing.
unsafe impl Sync for Owner {}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the program gave the context away, and its last `Context` is gone.
        let _ = unsafe { cuda().cuCtxDestroy_v2(self.0) }.check();
    }
}

/// Puts the thread's own context back when it is dropped.
pub struct Current {
    was_pushed: bool,
    /// The stack of contexts belongs to one thread.
    _not_send: PhantomData<*const ()>,
}

impl Current {
    #[inline(always)]
    fn without_push() -> Self {
        Self {
            was_pushed: false,
            _not_send: PhantomData,
        }
    }

    /// # Safety
    ///
    /// `context` is a live context.
    unsafe fn push(context: CUcontext) -> Result<Self> {
        // SAFETY: the context is live by this function's contract.
        unsafe { cuda().cuCtxPushCurrent_v2(context) }.check()?;
        Ok(Self {
            was_pushed: true,
            _not_send: PhantomData,
        })
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if self.was_pushed {
            pop();
        }
    }
}

#[inline(never)]
fn pop() {
    let mut popped = null_mut();
    // SAFETY: the call only writes `popped`.
    let _ = unsafe { cuda().cuCtxPopCurrent_v2(&mut popped) }.check();
}

/// A GPU's memory, in bytes.
pub struct MemoryInfo {
    pub free: usize,
    pub total: usize,
}

impl Context {
    /// The context that the CUDA runtime also uses for this GPU.
    pub fn primary(gpu: Gpu) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the call only writes `raw`.
        unsafe { cuda().cuDevicePrimaryCtxRetain(&mut raw, gpu.0) }.check()?;
        Ok(Self {
            raw,
            gpu,
            owner: None,
        })
    }

    /// The GPU of a context of the program's.
    pub fn gpu_of(native: NativeHandle<ur_context_handle_t>) -> Result<Gpu> {
        // SAFETY: the program has passed this handle as a live CUDA context.
        let _current = unsafe { Current::push(Address(native.raw()).as_ptr()) }?;
        let mut device = 0;
        // SAFETY: the call only writes `device`.
        unsafe { cuda().cuCtxGetDevice(&mut device) }.check()?;
        Ok(Gpu(device))
    }

    /// Wraps a context of the program's, whose GPU [`Self::gpu_of`] has found.
    pub fn import(native: NativeHandle<ur_context_handle_t>, gpu: Gpu) -> Self {
        let raw = Address(native.raw()).as_ptr();
        let owner = (native.ownership() == Ownership::Taken).then(|| Arc::new(Owner(raw)));
        Self { raw, gpu, owner }
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    #[inline(always)]
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// Makes this context the thread's current one until the result is dropped.
    #[inline(always)]
    pub fn enter(&self) -> Result<Current> {
        let mut current = null_mut();
        // SAFETY: the call only writes `current`.
        unsafe { cuda().cuCtxGetCurrent(&mut current) }.check()?;
        if current == self.raw {
            Ok(Current::without_push())
        } else {
            self.switch_from(current)
        }
    }

    #[inline(never)]
    fn switch_from(&self, current: CUcontext) -> Result<Current> {
        // The CUDA runtime would also choose the first GPU for a thread without a context. So the
        // context can stay current, which spares later calls the push and the pop.
        if current.is_null() && self.gpu == Gpu(0) && self.owner.is_none() {
            // SAFETY: the context is live, and we never destroy it.
            unsafe { cuda().cuCtxSetCurrent(self.raw) }.check()?;
            return Ok(Current::without_push());
        }
        // SAFETY: `self` keeps the context alive.
        unsafe { Current::push(self.raw) }
    }
}

/// These act on whichever context is current.
impl Current {
    /// Waits for all of the context's work.
    pub fn synchronize(&self) -> Result {
        // SAFETY: the call has no arguments.
        unsafe { cuda().cuCtxSynchronize() }.check()
    }

    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let mut info = MemoryInfo { free: 0, total: 0 };
        // SAFETY: the call only writes the two fields.
        unsafe { cuda().cuMemGetInfo_v2(&mut info.free, &mut info.total) }.check()?;
        Ok(info)
    }

    pub fn enable_peer_access(&self, peer: &Context) -> Result {
        // SAFETY: `peer` keeps its context alive.
        unsafe { cuda().cuCtxEnablePeerAccess(peer.raw, 0) }.check()
    }

    pub fn disable_peer_access(&self, peer: &Context) -> Result {
        // SAFETY: `peer` keeps its context alive.
        unsafe { cuda().cuCtxDisablePeerAccess(peer.raw) }.check()
    }
}
