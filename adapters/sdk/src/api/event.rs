use super::prelude::*;
use super::queue::Span;
use crate::callback;
use crate::heap::Heap;
use backend::{Context as _, Event as _, Queue as _};
use std::sync::Weak;

pub struct Event<B: Backend> {
    span: Span<B>,
    kind: ur_command_t,
    source: Source<B>,
}

enum Source<B: Backend> {
    Queue(Ref<Queue<B>>),
    /// An imported event whose queue is not known.
    Context(Ref<Context<B>>),
}

impl<B: Backend> Event<B> {
    #[inline(always)]
    pub fn publish(
        span: Span<B>,
        kind: ur_command_t,
        queue: &Object<Queue<B>>,
    ) -> ur_event_handle_t {
        Object::publish(Self {
            span,
            kind,
            source: Source::Queue(queue.share()),
        })
    }

    #[inline(always)]
    pub fn backend(&self) -> &B::Event {
        &self.span.last
    }

    fn queue(&self) -> Option<&Ref<Queue<B>>> {
        if let Source::Queue(queue) = &self.source {
            Some(queue)
        } else {
            None
        }
    }

    fn context(&self) -> &Object<Context<B>> {
        match &self.source {
            Source::Queue(queue) => &queue.context,
            Source::Context(context) => context,
        }
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        match moment {
            UR_PROFILING_INFO_COMMAND_END | UR_PROFILING_INFO_COMMAND_COMPLETE => {
                self.backend().timestamp(moment)
            }
            // A timestamp is one moment, however long the driver takes over it.
            UR_PROFILING_INFO_COMMAND_START if self.kind == UR_COMMAND_TIMESTAMP_RECORDING_EXP => {
                self.backend().timestamp(UR_PROFILING_INFO_COMMAND_END)
            }
            _ => self
                .span
                .first
                .as_deref()
                .unwrap_or(self.backend())
                .timestamp(moment),
        }
    }
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urEventCreateWithNativeHandle) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?.for_interop()?;
    let owned = a
        .pProperties
        .as_ref()
        .is_some_and(|properties| properties.isNativeHandleOwned.into());
    let (backend, queue) = match a.hNativeEvent.0 {
        0 => (completed_event(context)?, None),
        native => {
            let backend = context
                .backend()
                .import_event(backend::Import { native, owned })?;
            let queue = backend
                .native_queue()
                .and_then(|native| queue_with_handle(context, native));
            (backend, queue)
        }
    };
    let original = context
        .shared_events
        .lock()
        .get(&a.hNativeEvent.0)
        .and_then(Weak::upgrade);
    let kind = original
        .as_ref()
        .map(|original| original.kind)
        .or(backend.command())
        .unwrap_or(UR_COMMAND_EVENTS_WAIT);
    let queue = queue.or_else(|| original?.queue().cloned());
    let source = queue.map_or_else(|| Source::Context(context.share()), Source::Queue);
    put(
        a.phEvent,
        Object::publish(Event {
            span: Span::of(backend),
            kind,
            source,
        }),
    )
}

/// What stands for the native event 0, which the header allows and no driver knows.
fn completed_event<B: Backend>(context: &Context<B>) -> Result<B::Event> {
    let queue = context
        .backend()
        .create_queue(&context.devices[0].backend, ur_queue_flags_t::NONE)?;
    let event = queue.submit(Command::Marker, Submission::new(&[], true, true))?;
    event.ok_or_else(|| Error::unsupported("importing an event"))
}

fn queue_with_handle<B: Backend>(
    context: &Object<Context<B>>,
    native: usize,
) -> Option<Ref<Queue<B>>> {
    let known = context.queues.lock().get(&native).and_then(Weak::upgrade);
    known.or_else(|| {
        Queue::import(
            context,
            backend::Import {
                native,
                owned: false,
            },
            None,
        )
        .ok()
    })
}

pub unsafe fn get_info<B: Backend>(a: urEventGetInfo) -> Result {
    let event = Object::<Event<B>>::get(a.hEvent)?;
    let queue: ur_queue_handle_t = event
        .queue()
        .map(|queue| queue.handle())
        .unwrap_or_default();
    answer!(a, |reply| match a.propName {
        UR_EVENT_INFO_COMMAND_QUEUE => reply.value(queue),
        UR_EVENT_INFO_CONTEXT => reply.value::<ur_context_handle_t>(event.context().handle()),
        UR_EVENT_INFO_COMMAND_TYPE => reply.value(event.kind),
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS => reply.value(event.backend().status()?),
        UR_EVENT_INFO_REFERENCE_COUNT => reply.number(event.references()),
        _ => Ok(()),
    })
}

pub unsafe fn get_profiling_info<B: Backend>(a: urEventGetProfilingInfo) -> Result {
    let event = Object::<Event<B>>::get(a.hEvent)?;
    if let Some(queue) = event.queue() {
        ensure!(
            queue.is_timed() || event.kind == UR_COMMAND_TIMESTAMP_RECORDING_EXP,
            UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
            "the command was not timed; create its queue with UR_QUEUE_FLAG_PROFILING_ENABLE"
        );
    }
    // Unlike other queries, this one has no INVALID_SIZE.
    let room = a.propSize;
    let has_room = a.pPropValue.is_null() || room >= size_of::<u64>();
    ensure!(
        has_room,
        UR_RESULT_ERROR_INVALID_VALUE,
        "a time has 8 bytes, but propSize is {room}"
    );
    answer!(a, |reply| reply.number(event.timestamp(a.propName)?))
}

pub unsafe fn wait<B: Backend>(a: urEventWait) -> Result {
    ensure!(
        a.numEvents != 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "there are no events to wait for"
    );
    callback::before_waiting();
    for &event in items(a.phEventWaitList, a.numEvents) {
        // The event's callback may release it during the wait.
        Object::<Event<B>>::get(event)?.share().backend().wait()?;
    }
    Heap::get().after_wait();
    Ok(())
}

pub unsafe fn get_native_handle<B: Backend>(a: urEventGetNativeHandle) -> Result {
    let event = Object::<Event<B>>::get(a.hEvent)?;
    let context = event.context().for_interop()?;
    if let Ok(native) = event.backend().native() {
        let mut shared = context.shared_events.lock();
        if shared.len() == shared.capacity() {
            shared.retain(|_, event| event.strong_count() > 0);
            let alive = shared.len();
            shared.reserve(alive);
        }
        shared.insert(native, std::sync::Arc::downgrade(&event.share()));
    }
    put_native(a.phNativeEvent, event.backend().native())
}

pub unsafe fn set_callback<B: Backend>(a: urEventSetCallback) -> Result {
    type MayThrow =
        unsafe extern "C-unwind" fn(ur_event_handle_t, ur_execution_info_t, *mut c_void);
    // The callback may run at once and release the event, which must outlive this call all the same.
    let event = Object::<Event<B>>::get(a.hEvent)?.share();
    let (status, data) = (a.execStatus, Address::of(a.pUserData));
    ensure!(
        status != UR_EXECUTION_INFO_QUEUED,
        UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
        "an event is queued from the start; choose a later status"
    );
    let Some(function) = a.pfnNotify.0 else {
        return Ok(());
    };
    let function = std::mem::transmute::<*const (), MayThrow>(function as _);
    let held = event.clone();
    let call = move || {
        callback::without_exceptions("an event's callback", || {
            function(held.handle(), status, data.as_ptr())
        });
        // Letting go of the last reference may release the queue, which waits for the driver.
        callback::before_waiting();
    };
    let holds_caller = event.backend().waits_for_callbacks();
    event.backend().notify(
        status,
        Box::new(move || callback::deliver(call, holds_caller)),
    )
}
