use super::prelude::*;
use backend::{Context as _, Event as _};

pub struct Event<B: Backend> {
    pub backend: B::Event,
    kind: ur_command_t,
    source: Source<B>,
}

enum Source<B: Backend> {
    Queue(Ref<Queue<B>>),
    Imported(Ref<Context<B>>),
}

impl<B: Backend> Event<B> {
    #[inline(always)]
    pub fn publish(backend: B::Event, kind: ur_command_t, queue: &Object<Queue<B>>) -> ur_event_handle_t {
        Object::publish(Self { backend, kind, source: Source::Queue(queue.share()) })
    }
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urEventCreateWithNativeHandle) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?.for_interop()?;
    let import =
        import(a.hNativeEvent, a.pProperties.as_ref().map(|properties| properties.isNativeHandleOwned))?;
    let (backend, source) = (context.backend().import_event(import)?, Source::Imported(context.share()));
    put(a.phEvent, Object::publish(Event { backend, kind: UR_COMMAND_EVENTS_WAIT, source }))
}

impl<B: Backend> Event<B> {
    fn context(&self) -> &Object<Context<B>> {
        match &self.source {
            Source::Queue(queue) => &queue.context,
            Source::Imported(context) => context,
        }
    }
}

pub unsafe fn get_info<B: Backend>(a: urEventGetInfo) -> Result {
    let event = Object::<Event<B>>::get(a.hEvent)?;
    let queue =
        if let Source::Queue(queue) = &event.source { queue.handle() } else { ur_queue_handle_t::default() };
    answer!(a, |reply| match a.propName {
        UR_EVENT_INFO_COMMAND_QUEUE => reply.value(queue),
        UR_EVENT_INFO_CONTEXT => reply.value::<ur_context_handle_t>(event.context().handle()),
        UR_EVENT_INFO_COMMAND_TYPE => reply.value(event.kind),
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS => reply.value(event.backend.status()?),
        UR_EVENT_INFO_REFERENCE_COUNT => reply.number(event.references()),
        _ => Ok(()),
    })
}

pub unsafe fn get_profiling_info<B: Backend>(a: urEventGetProfilingInfo) -> Result {
    let event = Object::<Event<B>>::get(a.hEvent)?;
    if let Source::Queue(queue) = &event.source {
        ensure!(
            queue.flags.contains(UR_QUEUE_FLAG_PROFILING_ENABLE)
                || event.kind == UR_COMMAND_TIMESTAMP_RECORDING_EXP,
            UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
            "the command was not timed; create its queue with UR_QUEUE_FLAG_PROFILING_ENABLE"
        );
    }
    answer!(a, |reply| reply.number(event.backend.timestamp(a.propName)?))
}

pub unsafe fn wait<B: Backend>(a: urEventWait) -> Result {
    ensure!(a.numEvents != 0, UR_RESULT_ERROR_INVALID_VALUE, "there are no events to wait for");
    items(a.phEventWaitList, a.numEvents)
        .iter()
        .try_for_each(|&event| Object::<Event<B>>::get(event)?.backend.wait())
}

pub unsafe fn get_native_handle<B: Backend>(a: urEventGetNativeHandle) -> Result {
    let event = Object::<Event<B>>::get(a.hEvent)?;
    event.context().for_interop()?;
    put_native(a.phNativeEvent, event.backend.native())
}

pub unsafe fn set_callback<B: Backend>(a: urEventSetCallback) -> Result {
    let event = Object::<Event<B>>::get(a.hEvent)?;
    let (status, callback, data) = (a.execStatus, a.pfnNotify.0, Address::of(a.pUserData));
    let is_future = status != UR_EXECUTION_INFO_QUEUED;
    ensure!(
        is_future,
        UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
        "an event is queued from the start; choose a later status"
    );
    let held = event.share();
    // The program's code may call the API, which a driver's own thread must never do.
    let call =
        move || callback.into_iter().for_each(|callback| callback(held.handle(), status, data.as_ptr()));
    event.backend.notify(status, Box::new(|| crate::background::run(call)))
}
