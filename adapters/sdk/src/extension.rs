//! Entry points that an adapter supplies itself, for functions that the SDK has no trait for.
//!
//! The adapter implements [`Serve`] for the function's arguments, and returns an [`Entry`] from
//! [`Backend::entry_point`]. Loaders then check, trace and dispatch that function like any other.
//! The adapter's entry wins over the SDK's, so it keeps working when a later SDK learns the
//! function.
//!
//! ```
//! # use ur_adapter_sdk::extension::{self, Entry, Serve};
//! # use ur_adapter_sdk::prelude::*;
//! struct ImportHostMemory<B>(std::marker::PhantomData<B>);
//!
//! impl<B: backend::Backend> Serve<call::urUSMImportExp> for ImportHostMemory<B> {
//!     unsafe fn serve(call: call::urUSMImportExp) -> Result {
//!         // SAFETY: the handle is an argument of this call, and is not used after it.
//!         let context = unsafe { extension::context::<B>(call.hContext)? };
//!         // Call the driver here, with `context`, `call.pMem` and `call.size`.
//!         Ok(())
//!     }
//! }
//!
//! fn entry_point<B: backend::Backend>(function: ur_function_t) -> Option<Entry> {
//!     match function {
//!         UR_FUNCTION_USM_IMPORT_EXP => Some(Entry::new::<_, ImportHostMemory<B>>()),
//!         _ => None,
//!     }
//! }
//! ```

use crate::Result;
use crate::api::enqueue::Enqueue;
use crate::api::queue::EventSpan;
use crate::backend::Backend;
use crate::checked::{Input, InputList, Output};
use crate::command::Submission;
use std::marker::PhantomData;
use ur_api::call::{self, Call, Handler};
use ur_api::*;

/// Implements the function whose arguments are `C`.
pub trait Serve<C: Call> {
    /// Runs one call, on the caller's thread and perhaps on several at once. An error or a panic
    /// becomes the call's result and the thread's last error.
    ///
    /// # Safety
    /// The arguments have passed the API table's checks, and each pointer in them is null or valid
    /// as the table describes it, until this returns.
    unsafe fn serve(call: C) -> Result;
}

/// An implementation of one function of the API.
#[derive(Clone, Copy)]
pub struct Entry {
    function: ur_function_t,
    address: call::Entry,
}

impl Entry {
    /// The entry that runs `S` for calls with the arguments `C`.
    pub fn new<C: Call, S: Serve<C>>() -> Self {
        Self {
            function: C::FUNCTION.id,
            address: C::entry::<BehindBoundary<S>>(),
        }
    }

    /// The C function, unless the adapter has offered it for a function with another signature.
    pub(crate) fn address_for(self, function: ur_function_t) -> Option<call::Entry> {
        if self.function != function {
            let offered = self.function;
            tracing::warn!("the adapter offers {offered:?} for {function:?}, which is ignored");
            return None;
        }
        Some(self.address)
    }
}

struct BehindBoundary<S>(PhantomData<S>);

impl<C: Call, S: Serve<C>> Handler<C> for BehindBoundary<S> {
    unsafe fn handle(call: C) -> ur_result_t {
        // SAFETY: a loader applies the table's checks before it calls an entry, and the program
        // keeps its pointers valid during the call.
        error::boundary(|| unsafe { S::serve(call) })
    }
}

macro_rules! lookups {
    ($($name:ident($handle:ty) -> $object:ident, |$found:ident| $backend:expr;)*) => {$(
        #[doc = concat!("The adapter's ", stringify!($name), " behind a handle.")]
        /// It fails for a handle that is null, or of another type, adapter or process.
        ///
        /// # Safety
        /// `handle` is null or points to readable memory, and its object lives during `'a`. That
        /// holds for an argument of the call that is being served, until the call returns.
        pub unsafe fn $name<'a, B: Backend>(handle: $handle) -> Result<&'a B::$object> {
            // SAFETY: the handle is null or readable, and its object lives during `'a`.
            let $found = unsafe { Input::new(handle) }.object::<B>()?;
            Ok($backend)
        }
    )*};
}

lookups! {
    platform(ur_platform_handle_t) -> Platform, |platform| &platform.backend;
    device(ur_device_handle_t) -> Device, |device| &device.backend;
    context(ur_context_handle_t) -> Context, |context| context.backend();
    queue(ur_queue_handle_t) -> Queue, |queue| queue.backend();
    event(ur_event_handle_t) -> Event, |event| &event.of_one_command()?.last;
    memory(ur_mem_handle_t) -> Memory, |memory| &memory.backend;
    program(ur_program_handle_t) -> Program, |program| program.use_backend();
    kernel(ur_kernel_handle_t) -> Kernel, |kernel| &kernel.backend;
}

/// The arguments that every function has which puts a command on a queue.
pub struct QueueArguments {
    /// The call's `hQueue`.
    pub queue: ur_queue_handle_t,
    /// The call's `numEventsInWaitList`.
    pub wait_count: u32,
    /// The call's `phEventWaitList`.
    pub wait_list: *const ur_event_handle_t,
    /// The call's `phEvent`.
    pub event: *mut ur_event_handle_t,
}

/// Queues a command of the adapter's own. The SDK looks up the queue and the wait list, and gives
/// the program a handle to the event, whose command type is `kind`.
///
/// `submit` has the contract of [`Queue::submit`](crate::backend::Queue::submit). The SDK does not
/// know which memory the command uses, so it takes it to name every allocation.
///
/// # Safety
/// `arguments` are those of the call that is being served.
pub unsafe fn enqueue<B: Backend>(
    arguments: QueueArguments,
    kind: ur_command_t,
    submit: impl FnOnce(&B::Queue, Submission<B>) -> Result<Option<B::Event>>,
) -> Result {
    // SAFETY: the arguments of a call that is being served are valid until it returns, and the API
    // gives these four the same roles in every function.
    let enqueue = unsafe {
        Enqueue::<B>::new(
            Input::new(arguments.queue),
            InputList::new(arguments.wait_list, arguments.wait_count as usize),
            Output::new(arguments.event),
        )?
    };
    enqueue.submit_with(kind, |submission| {
        let tracked = &enqueue.queue.tracked;
        let event = tracked.submit_unknown(|queue| submit(queue, submission))?;
        Ok(event.map(EventSpan::of))
    })
}
