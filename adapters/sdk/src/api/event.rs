//! Events: their queries and times, waiting for them, their callbacks and their native handles.

use super::interop::{self, Reported};
use super::prelude::*;
use super::queue::EventSpan;
use crate::callback::{self, Caller};
use crate::heap::Heap;
use backend::{Context as _, Event as _, Queue as _};
use std::sync::{Arc, Weak};

pub struct Event<B: Backend> {
    span: EventSpan<B>,
    kind: ur_command_t,
    parent: Parent<B>,
}

enum Parent<B: Backend> {
    Queue(Ref<Queue<B>>),
    /// The event is imported, and its queue is not known.
    Context(Ref<Context<B>>),
}

impl<B: Backend> Event<B> {
    #[inline(always)]
    pub fn publish(
        span: EventSpan<B>,
        kind: ur_command_t,
        queue: &Object<Queue<B>>,
    ) -> ur_event_handle_t {
        Object::publish(Self {
            span,
            kind,
            parent: Parent::Queue(queue.share()),
        })
    }

    #[inline(always)]
    pub fn backend(&self) -> &B::Event {
        &self.span.last
    }

    fn queue(&self) -> Option<&Ref<Queue<B>>> {
        match &self.parent {
            Parent::Queue(queue) => Some(queue),
            Parent::Context(_) => None,
        }
    }

    fn context(&self) -> &Object<Context<B>> {
        match &self.parent {
            Parent::Queue(queue) => &queue.context,
            Parent::Context(context) => context,
        }
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        let last = self.backend();
        let first = self.span.first.as_deref().unwrap_or(last);
        match moment {
            UR_PROFILING_INFO_COMMAND_END | UR_PROFILING_INFO_COMMAND_COMPLETE => {
                last.timestamp(moment)
            }
            // A timestamp is one moment, however long the driver takes over it.
            UR_PROFILING_INFO_COMMAND_START if self.kind == UR_COMMAND_TIMESTAMP_RECORDING_EXP => {
                last.timestamp(UR_PROFILING_INFO_COMMAND_END)
            }
            _ => first.timestamp(moment),
        }
    }
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urEventCreateWithNativeHandle>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    context.begin_interop()?;
    let properties = call.pProperties().optional();
    let ownership = interop::ownership(properties.map(|given| given.isNativeHandleOwned));

    let mut queue = None;
    let backend = if call.hNativeEvent.0 == 0 {
        completed_event(context)?
    } else {
        let native = call.hNativeEvent().native(ownership)?;
        let imported = context.backend().imports()?.import_event(native)?;
        if let Some(native_queue) = imported.native_queue() {
            queue = find_or_import_queue(context, native_queue);
        }
        imported
    };

    // An event that we gave out ourselves tells what the driver cannot.
    let exported_events = context.exported_events.lock();
    let original = exported_events.get(&call.hNativeEvent.0);
    let original = original.and_then(Weak::upgrade);
    drop(exported_events);
    let mut kind = backend.command().unwrap_or(UR_COMMAND_EVENTS_WAIT);
    if let Some(original) = original {
        kind = original.kind;
        queue = queue.or_else(|| original.queue().cloned());
    }

    let parent = match queue {
        Some(queue) => Parent::Queue(queue),
        None => Parent::Context(context.share()),
    };
    let span = EventSpan::of(backend);
    call.phEvent()
        .set(Object::publish(Event { span, kind, parent }));
    Ok(())
}

/// Makes the event that stands for the native handle 0, which the header allows and no driver
/// knows.
fn completed_event<B: Backend>(context: &Context<B>) -> Result<B::Event> {
    let queue = context
        .backend()
        .create_queue(&context.devices[0].backend, ur_queue_flags_t::NONE)?;
    let submission = Submission::after(&[]).with_event().blocking();
    let event = queue.submit(Command::Marker, submission)?;
    event.ok_or_else(|| Error::unsupported("importing an event"))
}

fn find_or_import_queue<B: Backend>(
    context: &Object<Context<B>>,
    native: usize,
) -> Option<Ref<Queue<B>>> {
    let known = context.queues.lock().get(&native).and_then(Weak::upgrade);
    known.or_else(|| Queue::import(context, Reported(native).borrowed(), None).ok())
}

pub fn get_info<B: Backend>(call: &Checked<urEventGetInfo>) -> Result {
    let event = call.hEvent().object::<B>()?;
    answer!(call, |reply| match call.propName {
        UR_EVENT_INFO_COMMAND_QUEUE => match event.queue() {
            Some(queue) => reply.value::<ur_queue_handle_t>(queue.handle()),
            None => reply.value(ur_queue_handle_t::default()),
        },
        UR_EVENT_INFO_CONTEXT => reply.value::<ur_context_handle_t>(event.context().handle()),
        UR_EVENT_INFO_COMMAND_TYPE => reply.value(event.kind),
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS => reply.value(event.backend().status()?),
        UR_EVENT_INFO_REFERENCE_COUNT => reply.number(event.references()),
        _ => Ok(()),
    })
}

pub fn get_profiling_info<B: Backend>(call: &Checked<urEventGetProfilingInfo>) -> Result {
    let event = call.hEvent().object::<B>()?;
    if let Some(queue) = event.queue() {
        ensure!(
            queue.is_timed() || event.kind == UR_COMMAND_TIMESTAMP_RECORDING_EXP,
            UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
            "the command was not timed; create its queue with UR_QUEUE_FLAG_PROFILING_ENABLE"
        );
    }
    // Unlike other queries, this one may not fail with INVALID_SIZE.
    let room = call.propSize;
    ensure!(
        !call.pPropValue().is_wanted() || room >= size_of::<u64>(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "a time has 8 bytes, but propSize is {room}"
    );
    answer!(call, |reply| reply.number(event.timestamp(call.propName)?))
}

pub fn wait<B: Backend>(call: &Checked<urEventWait>) -> Result {
    ensure!(
        call.numEvents != 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "there are no events to wait for"
    );
    callback::before_waiting();
    for handle in call.phEventWaitList().inputs() {
        // The event's callback may release it during the wait.
        let event = handle.object::<B>()?.share();
        event.backend().wait()?;
    }
    Heap::get().after_wait();
    Ok(())
}

pub fn get_native_handle<B: Backend>(call: &Checked<urEventGetNativeHandle>) -> Result {
    let event = call.hEvent().object::<B>()?;
    let context = event.context();
    context.begin_interop()?;
    let native = event.backend().native()?;

    let mut exported = context.exported_events.lock();
    // Pruning only when the map is full, and then doubling it, keeps the cost for each event
    // constant.
    if exported.len() == exported.capacity() {
        exported.retain(|_, event| event.strong_count() > 0);
        let alive = exported.len();
        exported.reserve(alive);
    }
    exported.insert(native, Arc::downgrade(&event.share()));
    call.phNativeEvent().set(ur_native_handle_t(native));
    Ok(())
}

pub fn set_callback<B: Backend>(call: &Checked<urEventSetCallback>) -> Result {
    type MayThrow =
        unsafe extern "C-unwind" fn(ur_event_handle_t, ur_execution_info_t, *mut c_void);
    // The callback may run at once and release the event, which must outlive this call even so.
    let event = call.hEvent().object::<B>()?.share();
    let status = call.execStatus;
    ensure!(
        status != UR_EXECUTION_INFO_QUEUED,
        UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
        "an event is queued from the start; choose a later status"
    );
    let Some(function) = call.pfnNotify.0 else {
        return Ok(());
    };
    // SAFETY: the two ABIs differ only in whether an exception may leave the function.
    let function = unsafe { std::mem::transmute::<*const (), MayThrow>(function as _) };
    let data = Address::of(call.pUserData);

    let held = event.clone();
    let notify_program = move || {
        // SAFETY: the program gave this function and its data to be called for this event, which
        // `held` keeps alive.
        let call_program = || unsafe { function(held.handle(), status, data.as_ptr()) };
        callback::without_exceptions("an event's callback", call_program);
        // Letting go of the last reference may release the queue, which waits for the driver.
        callback::before_waiting();
    };
    let caller = if event.backend().waits_for_callbacks() {
        Caller::Waits
    } else {
        Caller::GoesOn
    };
    let deliver = move || callback::deliver(notify_program, caller);
    event.backend().notify(status, Box::new(deliver))
}
