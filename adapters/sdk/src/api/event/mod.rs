//! Events: their queries and times, waiting for them, their callbacks and their native handles.
//!
//! Nearly every event stands for one command. The others stand for whatever last signalled them,
//! and count as complete until something has. Whoever uses such an event takes the command that it
//! stands for at that moment, so a later signal changes no wait that is already queued.

pub mod reusable;

use super::graph::capture::{CapturedCommand, outside_its_capture};
use super::interop::{self, Reported};
use super::prelude::*;
use super::queue::EventSpan;
use crate::callback::{self, Caller};
use crate::heap::Heap;
use backend::{Context as _, Event as _, Queue as _};
use derive_where::derive_where;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

pub struct Event<B: Backend> {
    target: Target<B>,
    kind: ur_command_t,
    parent: Parent<B>,
}

enum Target<B: Backend> {
    Fixed(EventSpan<B>),
    Changing(Role, Box<Mutex<Binding<B>>>),
}

/// Why an event is not simply that of one queued command.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The program signals it with barriers.
    Reusable,
    /// It is reusable, and has the time of each signal.
    Timed,
    /// It is reusable, and other processes may open it.
    Exported,
    /// It is reusable, and another process has made it.
    Opened,
    /// Each run of a command buffer signals it.
    Recorded,
    /// Its command went into a graph.
    Captured,
}

/// What a changing event stands for at present.
pub enum Binding<B: Backend> {
    Nothing,
    Command(Arc<EventSpan<B>>),
    Captured(CapturedCommand<B>),
}

enum Parent<B: Backend> {
    Queue(Ref<Queue<B>>),
    /// The event belongs to no queue, or is imported and its queue is not known.
    Context(Ref<Context<B>>),
}

/// The back end's events that an event stands for.
#[derive_where(Clone)]
pub enum Current<B: Backend> {
    Fixed(Ref<Event<B>>),
    Bound(Arc<EventSpan<B>>),
}

impl<B: Backend> std::ops::Deref for Current<B> {
    type Target = EventSpan<B>;

    fn deref(&self) -> &EventSpan<B> {
        match self {
            Self::Fixed(event) => event.fixed().expect("the event has been found fixed"),
            Self::Bound(span) => span,
        }
    }
}

impl<B: Backend> Event<B> {
    #[inline(always)]
    pub fn publish(
        span: EventSpan<B>,
        kind: ur_command_t,
        queue: &Object<Queue<B>>,
    ) -> ur_event_handle_t {
        Object::publish(Self {
            target: Target::Fixed(span),
            kind,
            parent: Parent::Queue(queue.share()),
        })
    }

    /// Makes an event that stands for nothing yet, and belongs to no queue.
    pub fn changing(context: &Object<Context<B>>, kind: ur_command_t, role: Role) -> Ref<Self> {
        Self::unbound(Parent::Context(context.share()), kind, role)
    }

    /// Makes an event of a queue that stands for nothing yet.
    pub fn changing_in(queue: &Object<Queue<B>>, kind: ur_command_t, role: Role) -> Ref<Self> {
        Self::unbound(Parent::Queue(queue.share()), kind, role)
    }

    fn unbound(parent: Parent<B>, kind: ur_command_t, role: Role) -> Ref<Self> {
        Object::new(Self {
            target: Target::Changing(role, Box::new(Mutex::new(Binding::Nothing))),
            kind,
            parent,
        })
    }

    /// The one command of an ordinary event.
    #[inline(always)]
    pub fn fixed(&self) -> Option<&EventSpan<B>> {
        match &self.target {
            Target::Fixed(span) => Some(span),
            Target::Changing(..) => None,
        }
    }

    /// As [`Self::fixed`], for a caller that keeps using the back end's event.
    pub fn of_one_command(&self) -> Result<&EventSpan<B>> {
        self.fixed().ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_EVENT,
                "this call takes the event of one queued command, not a reusable or recorded one"
            )
        })
    }

    pub fn kind(&self) -> ur_command_t {
        self.kind
    }

    pub fn role(&self) -> Option<Role> {
        match self.target {
            Target::Fixed(_) => None,
            Target::Changing(role, _) => Some(role),
        }
    }

    /// Makes a changing event stand for something else.
    pub fn bind(&self, new: Binding<B>) {
        if let Target::Changing(_, binding) = &self.target {
            let old = std::mem::replace(&mut *binding.lock(), new);
            drop(old);
        }
    }

    pub fn captured_command(&self) -> Option<CapturedCommand<B>> {
        let Target::Changing(_, binding) = &self.target else {
            return None;
        };
        match &*binding.lock() {
            Binding::Captured(command) => Some(command.clone()),
            _ => None,
        }
    }

    /// Whether the event is complete, and nothing will signal it again.
    pub fn is_over_for_good(&self) -> bool {
        let status = self.fixed().map(|span| span.last.status());
        matches!(status, Some(Ok(UR_EVENT_STATUS_COMPLETE)))
    }

    fn queue(&self) -> Option<&Ref<Queue<B>>> {
        match &self.parent {
            Parent::Queue(queue) => Some(queue),
            Parent::Context(_) => None,
        }
    }

    pub fn context(&self) -> &Object<Context<B>> {
        match &self.parent {
            Parent::Queue(queue) => &queue.context,
            Parent::Context(context) => context,
        }
    }
}

impl<B: Backend> Object<Event<B>> {
    /// What the event stands for now, if anything. A captured command has not been queued, so
    /// nothing outside its capture can wait for it.
    #[inline]
    pub fn current(&self) -> Result<Option<Current<B>>> {
        let Target::Changing(_, binding) = &self.target else {
            return Ok(Some(Current::Fixed(self.share())));
        };
        match &*binding.lock() {
            Binding::Nothing => Ok(None),
            Binding::Command(span) => Ok(Some(Current::Bound(span.clone()))),
            Binding::Captured(_) => Err(outside_its_capture()),
        }
    }

    fn status(&self) -> Result<ur_event_status_t> {
        if let Some(span) = self.fixed() {
            return span.last.status();
        }
        match self.current() {
            Ok(Some(span)) => span.last.status(),
            _ => Ok(UR_EVENT_STATUS_COMPLETE),
        }
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        let Ok(Some(span)) = self.current() else {
            return Err(error!(
                UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
                "no command that has been queued signals this event"
            ));
        };
        let last = &span.last;
        let first = span.first.as_deref().unwrap_or(last);
        match moment {
            UR_PROFILING_INFO_COMMAND_END | UR_PROFILING_INFO_COMMAND_COMPLETE => {
                last.timestamp(moment)
            }
            // A timestamp is one moment, however long the driver takes over it.
            UR_PROFILING_INFO_COMMAND_START if self.is_timestamp() => {
                last.timestamp(UR_PROFILING_INFO_COMMAND_END)
            }
            _ => first.timestamp(moment),
        }
    }

    fn is_timestamp(&self) -> bool {
        self.kind == UR_COMMAND_TIMESTAMP_RECORDING_EXP || self.role() == Some(Role::Timed)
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
    let event = Event {
        target: Target::Fixed(EventSpan::of(backend)),
        kind,
        parent,
    };
    call.phEvent().set(Object::publish(event));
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
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS => reply.value(event.status()?),
        UR_EVENT_INFO_REFERENCE_COUNT => reply.number(event.references()),
        _ => Ok(()),
    })
}

pub fn get_profiling_info<B: Backend>(call: &Checked<urEventGetProfilingInfo>) -> Result {
    let event = call.hEvent().object::<B>()?;
    if let Some(queue) = event.queue() {
        ensure!(
            queue.is_timed() || event.is_timestamp(),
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
        if let Some(span) = handle.object::<B>()?.current()? {
            span.last.wait()?;
        }
    }
    Heap::get().after_wait();
    Ok(())
}

pub fn get_native_handle<B: Backend>(call: &Checked<urEventGetNativeHandle>) -> Result {
    let event = call.hEvent().object::<B>()?;
    let context = event.context();
    context.begin_interop()?;
    if event.current()?.is_none() {
        let span = EventSpan::of(completed_event(context)?);
        event.bind(Binding::Command(Arc::new(span)));
    }
    let span = event.current()?.expect("a binding is never undone");
    let native = span.last.native()?;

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

    let span = event.current()?;
    let held_span = span.clone();
    let notify_program = move || {
        let _held_span = held_span;
        // SAFETY: the program gave this function and its data to be called for this event, which
        // the closure keeps alive.
        let call_program = || unsafe { function(event.handle(), status, data.as_ptr()) };
        callback::without_exceptions("an event's callback", call_program);
        // Letting go of the last reference may release the queue, which waits for the driver.
        callback::before_waiting();
    };
    let Some(span) = span else {
        callback::deliver(notify_program, Caller::GoesOn);
        return Ok(());
    };
    let caller = if span.last.waits_for_callbacks() {
        Caller::Waits
    } else {
        Caller::GoesOn
    };
    let deliver = move || callback::deliver(notify_program, caller);
    span.last.notify(status, Box::new(deliver))
}
