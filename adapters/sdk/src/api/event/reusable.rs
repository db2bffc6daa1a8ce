//! Events that the program makes itself, and signals any number of times with a barrier.
//!
//! An ordinary one needs nothing of the driver: each signal binds it to the barrier's own event. One
//! that other processes share is a single event of the driver's, which each signal moves.

use super::{Binding, Event, Role};
use crate::api::enqueue::Enqueue;
use crate::api::prelude::*;
use crate::api::queue::EventSpan;
use backend::Context as _;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

/// A context's reusable events, by their handles.
///
/// The output of a barrier may hold such a handle, or any bytes at all. So it is looked up here and
/// never followed. An entry keeps its address from being used for another object.
pub struct ReusableEvents<B: Backend>(OnceLock<Mutex<ByHandle<B>>>);

type ByHandle<B> = HashMap<usize, Weak<Object<Event<B>>>>;

impl<B: Backend> ReusableEvents<B> {
    pub fn new() -> Self {
        Self(OnceLock::new())
    }

    fn add(&self, event: &Ref<Event<B>>) {
        let mut events = self.0.get_or_init(Mutex::default).lock();
        // Pruning only when the map is full, and then doubling it, keeps the cost for each event
        // constant.
        if events.len() == events.capacity() {
            events.retain(|_, event| event.strong_count() > 0);
            let alive = events.len();
            events.reserve(alive);
        }
        events.insert(Arc::as_ptr(event).addr(), Arc::downgrade(event));
    }

    /// The reusable event that the program has put in a barrier's output, if it has put one there.
    pub fn find(&self, output: &Output<ur_event_handle_t>) -> Option<Ref<Event<B>>> {
        let events = self.0.get()?.lock();
        events.get(&output.given()?.0.addr())?.upgrade()
    }
}

impl<B: Backend> Event<B> {
    pub fn publish_reusable(
        context: &Object<Context<B>>,
        role: Role,
        shared: Option<B::Event>,
    ) -> ur_event_handle_t {
        let event = Self::changing(context, UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, role);
        if let Some(shared) = shared {
            event.bind(Binding::Command(Arc::new(EventSpan::of(shared))));
        }
        context.reusable_events.add(&event);
        event.retained_handle()
    }
}

impl<B: Backend> Object<Event<B>> {
    /// Queues a barrier that signals this reusable event.
    pub fn signal(&self, enqueue: &Enqueue<B>) -> Result {
        let is_shared = matches!(self.role(), Some(Role::Exported | Role::Opened));
        if enqueue.is_captured() && !is_shared {
            self.bind(Binding::Captured(enqueue.capture_barrier()?));
            return Ok(());
        }
        let queue = enqueue.queue;
        enqueue.submit_with(self.kind, |submission| {
            let Some(barrier) = queue.submit(Command::Barrier, submission.with_event())? else {
                return Err(Error::unsupported("events"));
            };
            let after = [&barrier];
            let behind_barrier = Submission::after(&after);
            if is_shared {
                let shared = self.current()?.expect("a shared event is always bound");
                queue.submit(Command::Signal(&shared.last), behind_barrier)?;
                return Ok(None);
            }
            let mut timestamp = None;
            if self.role() == Some(Role::Timed) {
                timestamp = queue.submit(Command::Timestamp, behind_barrier.with_event())?;
            }
            let span = EventSpan::of(timestamp.unwrap_or(barrier));
            self.bind(Binding::Command(Arc::new(span)));
            Ok(None)
        })
    }
}

pub fn create<B: Backend>(call: &Checked<urEventCreateExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let device = context.device(call.hDevice())?;
    let flags = call.pEventDesc().required()?.flags;
    let is_timed = flags.contains(UR_EXP_EVENT_FLAG_ENABLE_PROFILING);
    let handle = if flags.contains(UR_EXP_EVENT_FLAG_IPC_EXP) {
        ensure!(
            !is_timed,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "an event that processes share has no times; choose one of the two flags"
        );
        let shared = context.backend().shared_events()?.create(&device.backend)?;
        Event::publish_reusable(context, Role::Exported, Some(shared))
    } else if is_timed {
        ensure!(
            device.number(UR_DEVICE_INFO_PER_EVENT_PROFILING_SUPPORT_EXP) != 0,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "this device does not time single events"
        );
        Event::publish_reusable(context, Role::Timed, None)
    } else {
        Event::publish_reusable(context, Role::Reusable, None)
    };
    call.phEvent().set(handle);
    Ok(())
}
