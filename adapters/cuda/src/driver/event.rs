//! A CUDA event: a point in a stream that the host and other streams can wait for.
//!
//! An event may be recorded again, or destroyed, while it is pending. A wait that is already queued
//! keeps the record that it saw.

use super::api::cuda;
use super::context::Context;
use cudarc::driver::sys::CUresult::CUDA_ERROR_NOT_READY;
use cudarc::driver::sys::{CUevent, CUevent_flags, CUipcEventHandle};
use std::ptr::null_mut;
use ur_adapter_sdk::backend::{NativeHandle, Ownership};
use ur_adapter_sdk::prelude::*;

/// What another process needs in order to open an event.
pub type EventToken = [u8; size_of::<CUipcEventHandle>()];

#[derive(Clone, Copy, PartialEq)]
pub enum EventKind {
    /// The cheaper kind, which only orders work.
    Untimed,
    Timed,
}

pub struct Event {
    pub(super) raw: CUevent,
    is_owned: bool,
    /// The driver does not tell the context of an imported event, so the program keeps that alive.
    _context: Option<Context>,
}

// SAFETY: the driver's functions for events may be called from any thread.
unsafe impl Send for Event {}
// SAFETY: the driver locks an event within each call.
unsafe impl Sync for Event {}

impl Event {
    /// Creates an event in `context`, which must be current.
    pub fn new(context: &Context, kind: EventKind) -> Result<Self> {
        let flags = match kind {
            EventKind::Untimed => CUevent_flags::CU_EVENT_DISABLE_TIMING,
            EventKind::Timed => CUevent_flags::CU_EVENT_DEFAULT,
        };
        Self::with_flags(context, flags as u32)
    }

    /// Creates an untimed event that other processes can open, in `context`, which must be current.
    pub fn for_processes(context: &Context) -> Result<Self> {
        let untimed = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        Self::with_flags(
            context,
            untimed | CUevent_flags::CU_EVENT_INTERPROCESS as u32,
        )
    }

    /// The token of an event from [`Self::for_processes`].
    pub fn export(&self) -> Result<EventToken> {
        let mut handle = CUipcEventHandle { reserved: [0; _] };
        // SAFETY: the event lives as long as `self`, and the call only writes `handle`.
        unsafe { cuda().cuIpcGetEventHandle(&mut handle, self.raw) }.check()?;
        Ok(handle.reserved.map(|byte| byte as u8))
    }

    /// Opens another process's event in `context`, which must be current.
    pub fn open(context: &Context, token: EventToken) -> Result<Self> {
        let handle = CUipcEventHandle {
            reserved: token.map(|byte| byte as _),
        };
        let mut raw = null_mut();
        // SAFETY: the handle is plain data, which the driver checks, and the call only writes `raw`.
        unsafe { cuda().cuIpcOpenEventHandle(&mut raw, handle) }.check()?;
        Ok(Self {
            raw,
            is_owned: true,
            _context: Some(context.clone()),
        })
    }

    fn with_flags(context: &Context, flags: u32) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the call only writes `raw`.
        unsafe { cuda().cuEventCreate(&mut raw, flags) }.check()?;
        Ok(Self {
            raw,
            is_owned: true,
            _context: Some(context.clone()),
        })
    }

    pub fn import(native: NativeHandle<ur_event_handle_t>) -> Self {
        Self {
            raw: Address(native.raw()).as_ptr(),
            is_owned: native.ownership() == Ownership::Taken,
            _context: None,
        }
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    /// Whether the work ahead of the event is done. That holds for an event never recorded, too.
    pub fn is_complete(&self) -> Result<bool> {
        // SAFETY: the event lives as long as `self`.
        unsafe { cuda().cuEventQuery(self.raw) }.succeeded_unless(&[CUDA_ERROR_NOT_READY])
    }

    /// Whether the work ahead of the event is done, or will never run because a kernel has faulted.
    /// After any other failure the work counts as pending.
    pub fn is_over(&self) -> bool {
        match self.is_complete() {
            Ok(is_complete) => is_complete,
            Err(error) => error.code() == UR_RESULT_ERROR_DEVICE_LOST,
        }
    }

    #[inline]
    pub fn synchronize(&self) -> Result {
        // SAFETY: the event lives as long as `self`.
        unsafe { cuda().cuEventSynchronize(self.raw) }.check()
    }

    /// The time from `earlier` to this event. Both must be timed and complete.
    pub fn milliseconds_since(&self, earlier: &Self) -> Result<f32> {
        let mut interval = 0.0;
        // SAFETY: both events are borrowed, and the call only writes `interval`.
        unsafe { cuda().cuEventElapsedTime(&mut interval, earlier.raw, self.raw) }.check()?;
        Ok(interval)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the event is ours, and this is its only handle.
            let _ = unsafe { cuda().cuEventDestroy_v2(self.raw) }.check();
        }
    }
}
