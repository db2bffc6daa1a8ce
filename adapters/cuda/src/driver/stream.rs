//! A CUDA stream, and the commands that it takes other than launches.
//!
//! A command may run after its call has returned, when the spans that it was given are no longer
//! borrowed. That is sound for each kind of memory: the driver is done with ordinary host memory by
//! then, freeing device or pinned memory waits for the GPU, and the program keeps what it has named
//! until the command is complete.

use super::api::cuda;
use super::context::Context;
use super::copy::Rows;
use super::event::Event;
use super::memory::Location;
use super::pinned_word::PinnedWord;
use super::span::Span;
use super::table::Status;
use cudarc::driver::sys::CUresult::{
    CUDA_ERROR_INVALID_DEVICE, CUDA_ERROR_NOT_READY, CUDA_ERROR_NOT_SUPPORTED,
};
use cudarc::driver::sys::CUstreamBatchMemOpType::{
    CU_STREAM_MEM_OP_WAIT_VALUE_32, CU_STREAM_MEM_OP_WRITE_VALUE_32,
};
use cudarc::driver::sys::{
    CUstream, CUstream_flags, CUstreamBatchMemOpParams, CUstreamBatchMemOpType,
};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use ur_adapter_sdk::backend::{NativeHandle, Ownership};
use ur_adapter_sdk::prelude::*;

/// The handles up to this one name the default streams, which cannot be destroyed.
const LAST_DEFAULT_STREAM: usize = 2;

#[derive(Clone, Copy, Default)]
pub enum Priority {
    #[default]
    Lowest,
    Highest,
}

#[derive(Clone, Copy, Default)]
pub struct StreamOptions {
    pub priority: Priority,
    /// Whether the stream and the legacy default stream wait for each other.
    pub joins_default_stream: bool,
}

/// Tells live streams apart. A new stream may get the identity of a destroyed one.
#[derive(Clone, Copy, PartialEq)]
pub struct StreamId(usize);

pub struct Stream {
    pub(super) raw: CUstream,
    is_owned: bool,
    _context: Context,
}

// SAFETY: the driver's functions for streams may be called from any thread.
unsafe impl Send for Stream {}
// SAFETY: the driver locks a stream within each call.
unsafe impl Sync for Stream {}

impl Stream {
    /// Creates a stream in `context`, which must be current.
    pub fn new(context: &Context, options: StreamOptions) -> Result<Self> {
        let mut lowest = 0;
        let mut highest = 0;
        // SAFETY: the call only writes the two numbers.
        unsafe { cuda().cuCtxGetStreamPriorityRange(&mut lowest, &mut highest) }.check()?;
        let priority = match options.priority {
            Priority::Lowest => lowest,
            Priority::Highest => highest,
        };
        let flags = if options.joins_default_stream {
            CUstream_flags::CU_STREAM_DEFAULT
        } else {
            CUstream_flags::CU_STREAM_NON_BLOCKING
        };
        let mut raw = null_mut();
        // SAFETY: the call only writes `raw`.
        unsafe { cuda().cuStreamCreateWithPriority(&mut raw, flags as u32, priority) }.check()?;
        Ok(Self {
            raw,
            is_owned: true,
            _context: context.clone(),
        })
    }

    /// The native handle of the context that a stream of the program's lies in. For a default
    /// stream, that is the current context.
    pub fn context_of(native: NativeHandle<ur_queue_handle_t>) -> Result<usize> {
        let stream = Address(native.raw()).as_ptr();
        let mut context = null_mut();
        // SAFETY: the program has passed this handle as a live stream, and the call only writes
        // `context`.
        unsafe { cuda().cuStreamGetCtx(stream, &mut context) }.check()?;
        Ok(Address::of(context).0)
    }

    /// Wraps a stream of the program's, whose context [`Self::context_of`] has found.
    pub fn import(context: &Context, native: NativeHandle<ur_queue_handle_t>) -> Self {
        Self {
            raw: Address(native.raw()).as_ptr(),
            is_owned: native.ownership() == Ownership::Taken && native.raw() > LAST_DEFAULT_STREAM,
            _context: context.clone(),
        }
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    pub fn id(&self) -> StreamId {
        StreamId(self.raw.addr())
    }

    /// Whether dropping this handle destroys the stream.
    pub fn is_owned(&self) -> bool {
        self.is_owned
    }

    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream lives as long as `self`.
        unsafe { cuda().cuStreamQuery(self.raw) }.succeeded_unless(&[CUDA_ERROR_NOT_READY])
    }

    #[inline]
    pub fn synchronize(&self) -> Result {
        // SAFETY: the stream lives as long as `self`.
        unsafe { cuda().cuStreamSynchronize(self.raw) }.check()
    }

    /// Lets a library queue a routine's work. The stream's context is current.
    pub fn run_routine(&self, routine: &Routine) -> Result {
        // SAFETY: the stream lives as long as `self`. In another context, the library's calls fail.
        unsafe { routine.queue_on(self.native()) }
    }

    /// Moves `event` behind everything that the stream has been given.
    #[inline(always)]
    pub fn record(&self, event: &Event) -> Result {
        // SAFETY: the event and the stream are both borrowed.
        unsafe { cuda().cuEventRecord(event.raw, self.raw) }.check()
    }

    #[inline]
    pub fn wait_for(&self, event: &Event) -> Result {
        // SAFETY: the event and the stream are both borrowed.
        unsafe { cuda().cuStreamWaitEvent(self.raw, event.raw, 0) }.check()
    }

    #[inline(always)]
    pub fn copy(&self, rows: Rows) -> Result {
        if rows.count() == 1 {
            let to = rows.target().0 as u64;
            let from = rows.source().0 as u64;
            // SAFETY: `Rows` has checked that the row lies inside a span at each end.
            unsafe { cuda().cuMemcpyAsync(to, from, rows.width(), self.raw) }.check()
        } else {
            // SAFETY: `Rows` has checked that every row lies inside a span at each end.
            unsafe { cuda().cuMemcpy2DAsync_v2(&rows.as_2d(), self.raw) }.check()
        }
    }

    /// Copies `source` to the start of `target`, and waits for the stream.
    pub fn write_and_wait(&self, target: Span, source: &[u8]) -> Result {
        let to = target.slice(0, source.len())?.start().0 as u64;
        let from = Address::of(source.as_ptr()).0 as u64;
        // SAFETY: both ends have `source.len()` bytes. The source is only read, and stays borrowed
        // until the stream has finished or has failed for good.
        unsafe { cuda().cuMemcpyAsync(to, from, source.len(), self.raw) }.check()?;
        self.synchronize()
    }

    /// Repeats `pattern` over `target`. The pattern has one byte, two, or a multiple of four.
    pub fn fill(&self, target: Span, pattern: &[u8]) -> Result {
        let start = target.lasting_start()?.0 as u64;
        let count = target.bytes() / pattern.len();
        match *pattern {
            [byte] => {
                // SAFETY: `count` patterns fit in the span.
                unsafe { cuda().cuMemsetD8Async(start, byte, count, self.raw) }.check()
            }
            [first, second] => {
                let value = u16::from_ne_bytes([first, second]);
                // SAFETY: `count` patterns fit in the span.
                unsafe { cuda().cuMemsetD16Async(start, value, count, self.raw) }.check()
            }
            [first, second, third, fourth] => {
                let value = u32::from_ne_bytes([first, second, third, fourth]);
                // SAFETY: `count` patterns fit in the span.
                unsafe { cuda().cuMemsetD32Async(start, value, count, self.raw) }.check()
            }
            // The driver has no longer value. So each repeat is a row, and each word a column.
            _ => {
                let pitch = pattern.len();
                let (words, _) = pattern.as_chunks::<4>();
                for (column, &word) in words.iter().enumerate() {
                    let top = start + 4 * column as u64;
                    let value = u32::from_ne_bytes(word);
                    // SAFETY: the column lies inside the pattern, and `count` patterns fit in the
                    // span.
                    unsafe { cuda().cuMemsetD2D32Async(top, pitch, value, 1, count, self.raw) }
                        .check()?;
                }
                Ok(())
            }
        }
    }

    /// Moves managed pages, which changes no byte: the driver only looks the range up. This is a
    /// hint, so it is no error that a GPU which cannot migrate pages on demand rejects it.
    pub fn prefetch(&self, start: Address, bytes: usize, to: Location) -> Result {
        // SAFETY: the stream lives as long as `self`, and the driver refuses a range that it
        // cannot migrate.
        unsafe { cuda().cuMemPrefetchAsync(start.0 as u64, bytes, to.as_device(), self.raw) }
            .succeeded_unless(&[CUDA_ERROR_INVALID_DEVICE])?;
        Ok(())
    }

    /// Whether the driver has the function behind [`Self::signal_and_wait`].
    pub fn can_signal_and_wait() -> bool {
        cuda().cuStreamBatchMemOp_v2.is_some()
    }

    /// Queues one command that writes `value` to `signal`, and then waits until `awaited` has
    /// counted up to `value`. Returns `false` if the GPU has no such commands.
    pub fn signal_and_wait(
        &self,
        signal: &PinnedWord,
        awaited: &PinnedWord,
        value: u32,
    ) -> Result<bool> {
        let mut operations = [
            word_operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, signal, value),
            word_operation(CU_STREAM_MEM_OP_WAIT_VALUE_32, awaited, value),
        ];
        let count = operations.len() as u32;
        // SAFETY: the array has `count` operations, and each names an aligned word of pinned
        // memory, which the host only accesses atomically.
        unsafe { cuda().cuStreamBatchMemOp_v2(self.raw, count, operations.as_mut_ptr(), 0) }
            .succeeded_unless(&[CUDA_ERROR_NOT_SUPPORTED])
    }

    /// Runs `callback` on a thread of the driver's, in its place in the stream, even after a fault.
    /// The driver refuses every call that is made from there.
    pub fn add_callback<F: FnOnce() + Send + 'static>(&self, callback: F) -> Result {
        unsafe extern "C" fn run<F: FnOnce()>(_: CUstream, _: Status, callback: *mut c_void) {
            // SAFETY: the driver passes the box that it was given below, and calls back once.
            let callback = unsafe { Box::from_raw(callback.cast::<F>()) };
            drop(catch_unwind(AssertUnwindSafe(callback)));
        }

        let callback = Box::into_raw(Box::new(callback));
        // SAFETY: `run::<F>` expects this box, whose contents may go to any thread at any time.
        let added =
            unsafe { cuda().cuStreamAddCallback(self.raw, Some(run::<F>), callback.cast(), 0) }
                .check();
        if added.is_err() {
            // SAFETY: the driver has refused the callback, so the box is still ours.
            drop(unsafe { Box::from_raw(callback) });
        }
        added
    }
}

fn word_operation(
    kind: CUstreamBatchMemOpType,
    word: &PinnedWord,
    value: u32,
) -> CUstreamBatchMemOpParams {
    let mut operation = CUstreamBatchMemOpParams { pad: [0; 6] };
    // A write has the same layout as a wait, and a wait without flags is for at least this value.
    operation.waitValue.operation = kind;
    operation.waitValue.address = word.address.0 as u64;
    operation.waitValue.__bindgen_anon_1.value = value;
    operation
}

impl Drop for Stream {
    /// The driver lets a destroyed stream finish its work.
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the stream is ours, and this is its only handle.
            let _ = unsafe { cuda().cuStreamDestroy_v2(self.raw) }.check();
        }
    }
}
