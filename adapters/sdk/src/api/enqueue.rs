//! What all `urEnqueue*` functions share, and those that move no memory.
//!
//! An [`Enqueue`] holds a call's queue, wait list and event output. It turns the wait list into a
//! [`Submission`], and the back end's event into a handle. If the queue is capturing a graph, the
//! command goes there instead, or is refused.

use super::event::{Current, Event};
use super::graph::capture;
use super::memory::Memory;
use super::prelude::*;
use super::queue::EventSpan;
use crate::callback::{self, RepeatedCallback};
use crate::heap::Heap;
use crate::owned_command::OwnedCommand;
use smallvec::SmallVec;
use std::cell::Cell;

/// A wait list of up to 16 events needs no allocation.
type WaitList<'a, B> = SmallVec<[&'a <B as Backend>::Event; 16]>;

/// The arguments that every `urEnqueue*` function has.
pub struct Enqueue<'a, B: Backend> {
    pub queue: &'a Object<Queue<B>>,
    wait_list: InputList<'a, ur_event_handle_t>,
    event: Output<'a, ur_event_handle_t>,
    blocking: bool,
}

/// Makes the [`Enqueue`] of a call. It is a macro because the calls share their parameters' names,
/// but no type.
macro_rules! enqueue_of {
    ($call:ident) => {
        Enqueue::<B>::new($call.hQueue(), $call.phEventWaitList(), $call.phEvent())
    };
}

pub(super) use enqueue_of;

impl<'a, B: Backend> Enqueue<'a, B> {
    #[inline(always)]
    pub fn new(
        queue: Input<'a, ur_queue_handle_t>,
        wait_list: InputList<'a, ur_event_handle_t>,
        event: Output<'a, ur_event_handle_t>,
    ) -> Result<Self> {
        Ok(Self {
            queue: queue.object::<B>()?,
            wait_list,
            event,
            blocking: false,
        })
    }

    /// Takes the parameter of a call that can wait for its command.
    #[inline(always)]
    pub fn blocking(self, blocking: ur_bool_t) -> Self {
        Self {
            blocking: blocking.into(),
            ..self
        }
    }

    pub fn is_blocking(&self) -> bool {
        self.blocking
    }

    /// Whether the command belongs in a graph, and must not run.
    #[inline(always)]
    pub fn is_captured(&self) -> bool {
        capture::is_any_queue_capturing() && self.belongs_to_a_capture()
    }

    pub fn awaited_events(&self) -> impl Iterator<Item = Result<&'a Object<Event<B>>>> {
        self.wait_list.inputs().map(awaited_event)
    }

    /// Gives the program the handle that `make` returns, if it wants an event.
    #[inline(always)]
    pub fn give_event(&self, make: impl FnOnce() -> ur_event_handle_t) {
        if self.event.is_wanted() {
            self.event.set(make());
        }
    }

    /// Looks up a buffer or an image, which must be of the queue's context.
    pub fn memory(&self, handle: Input<'a, ur_mem_handle_t>) -> Result<&'a Object<Memory<B>>> {
        Memory::look_up_in(&self.queue.context, handle)
    }

    /// Submits a command that names none of the program's memory.
    pub fn submit(&self, kind: ur_command_t, command: Command<B>) -> Result {
        self.submit_granted(kind, command, Grant::NONE)
    }

    pub fn submit_granted(&self, kind: ur_command_t, command: Command<B>, grant: &Grant) -> Result {
        if self.is_captured() {
            return self.capture_marker(kind, command);
        }
        self.submit_with(kind, |submission| {
            let granted = Submission {
                grant,
                ..submission
            };
            self.queue.submit_one(command, granted)
        })
    }

    /// For the commands whose every nanosecond counts: each caller gets its own copy of the back
    /// end's `submit`, with only the code for its kind of command. The caller has seen to captures.
    #[inline(always)]
    pub fn submit_inlined(&self, kind: ur_command_t, command: Command<B>, grant: &Grant) -> Result {
        self.submit_uncaptured(
            kind,
            #[inline(always)]
            |submission| {
                let granted = Submission {
                    grant,
                    ..submission
                };
                let event = self.queue.tracked.submit(command, granted)?;
                Ok(event.map(EventSpan::of))
            },
        )
    }

    /// Submits commands that run one after another, and count as one.
    #[inline]
    pub fn submit_chain(&self, kind: ur_command_t, chain: &[OwnedCommand<B>]) -> Result {
        if self.is_captured() {
            return self.capture(kind, chain.iter().cloned().collect());
        }
        let outcome = self.submit_uncaptured(kind, |whole| self.queue.submit_chain(chain, whole));
        // Part of a chain that has failed may be queued, so this is needed after an error too.
        for source in chain.iter().filter_map(OwnedCommand::source) {
            Heap::get().keep(source);
        }
        outcome
    }

    /// Lets `submit` queue a command that no graph can hold, and gives the program its event as one
    /// of type `kind`.
    #[inline(always)]
    pub fn submit_with(
        &self,
        kind: ur_command_t,
        submit: impl FnOnce(Submission<B>) -> Result<Option<EventSpan<B>>>,
    ) -> Result {
        if self.is_captured() {
            return Err(capture::cannot_be_captured(kind));
        }
        self.submit_uncaptured(kind, submit)
    }

    #[inline(always)]
    fn submit_uncaptured(
        &self,
        kind: ur_command_t,
        submit: impl FnOnce(Submission<B>) -> Result<Option<EventSpan<B>>>,
    ) -> Result {
        // Most calls have no wait list, and then the vectors are not even made.
        let mut changing = None;
        let mut events = None;
        let after = if self.wait_list.items().is_empty() {
            &[][..]
        } else {
            let events = events.insert(WaitList::<B>::new());
            self.look_up_wait_list(changing.insert(Vec::new()), events)?;
            events
        };
        let submission = Submission {
            wants_event: self.event.is_wanted(),
            blocking: self.blocking,
            ..Submission::after(after)
        };
        if let Some(span) = submit(submission)? {
            self.give_event(|| Event::publish(span, kind, self.queue));
        }
        Ok(())
    }

    /// `changing` keeps what the events that may be signalled again stand for now.
    #[inline(never)]
    fn look_up_wait_list<'b>(
        &self,
        changing: &'b mut Vec<Current<B>>,
        events: &mut WaitList<'b, B>,
    ) -> Result
    where
        'a: 'b,
    {
        for event in self.awaited_events() {
            let event = event?;
            match event.fixed() {
                Some(span) => events.push(&span.last),
                None => changing.extend(event.current()?),
            }
        }
        events.extend(changing.iter().map(|span| &span.last));
        Ok(())
    }
}

/// Looks up an event of a wait list.
#[inline(always)]
pub fn awaited_event<B: Backend>(
    handle: Input<'_, ur_event_handle_t>,
) -> Result<&Object<Event<B>>> {
    handle
        .object::<B>()
        .map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST))
}

pub fn events_wait<B: Backend>(call: &Checked<urEnqueueEventsWait>) -> Result {
    enqueue_of!(call)?.submit(UR_COMMAND_EVENTS_WAIT, Command::Marker)
}

pub fn barrier<B: Backend>(call: &Checked<urEnqueueEventsWaitWithBarrier>) -> Result {
    enqueue_of!(call)?.submit(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Command::Barrier)
}

pub fn barrier_ext<B: Backend>(call: &Checked<urEnqueueEventsWaitWithBarrierExt>) -> Result {
    let enqueue = enqueue_of!(call)?;
    match enqueue.queue.context.reusable_events.find(&enqueue.event) {
        Some(event) => event.signal(&enqueue),
        None => enqueue.submit(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Command::Barrier),
    }
}

pub fn timestamp<B: Backend>(call: &Checked<urEnqueueTimestampRecordingExp>) -> Result {
    let enqueue = enqueue_of!(call)?.blocking(call.blocking);
    enqueue.submit(UR_COMMAND_TIMESTAMP_RECORDING_EXP, Command::Timestamp)
}

pub fn host_task<B: Backend>(call: &Checked<urEnqueueHostTaskExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let Some(function) = call.pfnHostTask.0 else {
        return enqueue.submit(UR_COMMAND_HOST_TASK_EXP, Command::Marker);
    };
    // SAFETY: the program gives this function and its data to be called each time that the command
    // runs, which is once unless it is captured.
    let task = unsafe { RepeatedCallback::new(function, call.data) };
    enqueue.submit_chain(UR_COMMAND_HOST_TASK_EXP, &[OwnedCommand::HostTask(task)])
}

pub fn native_command<B: Backend>(call: &Checked<urEnqueueNativeCommandExp>) -> Result {
    type MayThrow = unsafe extern "C-unwind" fn(ur_queue_handle_t, *mut c_void);
    let enqueue = enqueue_of!(call)?;
    let mut buffers = Vec::new();
    for handle in call.phMemList().inputs() {
        buffers.push(&enqueue.memory(handle)?.backend);
    }

    let uncalled = Cell::new(call.pfnNativeEnqueue.0);
    let outcome = Cell::new(Ok(()));
    let call_program = || {
        let Some(function) = uncalled.take() else {
            return;
        };
        // SAFETY: the two ABIs differ only in whether an exception may leave the function.
        let function = unsafe { std::mem::transmute::<*const (), MayThrow>(function as _) };
        // SAFETY: the program gives this function and its data to be called once during this call.
        let call_function = || unsafe { function(call.hQueue, call.data) };
        outcome.set(callback::keeping_exceptions(call_function));
    };
    let command = Command::Native {
        enqueue: &call_program,
        buffers: &buffers,
    };
    enqueue.submit_with(UR_COMMAND_ENQUEUE_NATIVE_EXP, |submission| {
        let span = enqueue.queue.submit_one(command, submission)?;
        // A caller that gets an exception gets no event to release.
        outcome.replace(Ok(()))?;
        Ok(span)
    })
}
