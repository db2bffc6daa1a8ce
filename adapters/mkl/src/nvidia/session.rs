//! The libraries' handles and plans, and which job may use them.
//!
//! A handle has memory of its own on the GPU, so the work of two streams must not use it at once. A
//! session is one set of handles, which a job has to itself. It goes to the next job of the same
//! stream at once, and to another stream when its work is done. Sessions are never destroyed, since
//! that would wait for the whole GPU.

use super::cufft::Plan;
use super::driver::Shared;
use super::library::{DRIVER, call};
use crate::error::Result;
use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUstream};
use parking_lot::Mutex;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::Arc;

/// With this many busy sessions in a context, a further stream waits for one instead of making one.
const MOST_SESSIONS: usize = 16;

#[derive(Default)]
struct Context {
    shared: Arc<Shared>,
    /// The sessions that no job has, from the least recently used on.
    spare: Vec<Session>,
}

/// By the driver's number for each context, which it never gives to another.
static CONTEXTS: Mutex<BTreeMap<u64, Context>> = Mutex::new(BTreeMap::new());

pub struct Session {
    context_id: u64,
    pub shared: Arc<Shared>,
    /// The driver's number for the stream of its latest job.
    stream_id: u64,
    /// This lies behind all work that uses the session.
    end: CUevent,
    pub cublas: Handle<cudarc::cublas::sys::cublasHandle_t>,
    pub cusolver: Handle<super::cusolver::Handles>,
    pub cusparse: Handle<cudarc::cusparse::sys::cusparseHandle_t>,
    /// From the least recently used on.
    pub plans: RefCell<Vec<Plan>>,
}

// SAFETY: NVIDIA's handles may move between threads, and a session is used by one at a time.
unsafe impl Send for Session {}

/// A library's handle once it is made, and the stream that it has been told of.
pub struct Handle<H> {
    raw: Cell<Option<H>>,
    stream_id: Cell<Option<u64>>,
}

impl<H: Copy> Handle<H> {
    fn new() -> Self {
        Self {
            raw: Cell::new(None),
            stream_id: Cell::new(None),
        }
    }

    pub fn get(
        &self,
        session: &Session,
        create: impl FnOnce() -> Result<H>,
        set_stream: impl FnOnce(H) -> Result,
    ) -> Result<H> {
        let raw = self.raw.get().map_or_else(create, Ok)?;
        self.raw.set(Some(raw));
        if self.stream_id.get() != Some(session.stream_id) {
            set_stream(raw)?;
            self.stream_id.set(Some(session.stream_id));
        }
        Ok(raw)
    }
}

impl Session {
    /// # Safety
    /// The stream is live, and its context is current.
    pub unsafe fn take(stream: CUstream) -> Result<Self> {
        let mut context_id = 0;
        let mut stream_id = 0;
        // SAFETY: a null context is the current one, and the stream is live.
        unsafe {
            call!(DRIVER.cuCtxGetId(null_mut(), &mut context_id))?;
            call!(DRIVER.cuStreamGetId(stream, &mut stream_id))?;
        }
        let mut contexts = CONTEXTS.lock();
        let Context { shared, spare } = contexts.entry(context_id).or_default();
        let of_stream = spare.iter().rposition(|spare| spare.stream_id == stream_id);
        let index = match of_stream.or_else(|| spare.iter().rposition(Self::is_idle)) {
            Some(index) => index,
            None if spare.len() < MOST_SESSIONS => return Self::new(context_id, shared, stream_id),
            None => {
                // SAFETY: the stream is live, and so is the event.
                unsafe { call!(DRIVER.cuStreamWaitEvent(stream, spare[0].end, 0)) }?;
                0
            }
        };
        let mut session = spare.remove(index);
        session.stream_id = stream_id;
        Ok(session)
    }

    fn new(context_id: u64, shared: &Arc<Shared>, stream_id: u64) -> Result<Self> {
        let mut end = null_mut();
        let untimed = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the pointer is to a local of the right type.
        unsafe { call!(DRIVER.cuEventCreate(&mut end, untimed)) }?;
        Ok(Self {
            context_id,
            shared: shared.clone(),
            stream_id,
            end,
            cublas: Handle::new(),
            cusolver: Handle::new(),
            cusparse: Handle::new(),
            plans: RefCell::default(),
        })
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the event is never destroyed.
        unsafe { call!(DRIVER.cuEventQuery(self.end)) }.is_ok()
    }

    /// # Safety
    /// This is the stream that it was taken for, which is still live.
    pub unsafe fn give_back(self, stream: CUstream) {
        // SAFETY: the stream is live, and so is the event.
        let recorded = unsafe { call!(DRIVER.cuEventRecord(self.end, stream)) };
        // Without the event nothing says when the session is free, so it is never used again.
        if recorded.is_ok() {
            let mut contexts = CONTEXTS.lock();
            contexts
                .entry(self.context_id)
                .or_default()
                .spare
                .push(self);
        }
    }
}
