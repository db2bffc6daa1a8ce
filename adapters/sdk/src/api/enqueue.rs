//! What all `urEnqueue*` functions share, and those that move no memory.
//!
//! An [`Enqueue`] holds a call's queue, wait list and event output. It turns the wait list into a
//! [`Submission`], and the back end's event into a handle.

use super::event::Event;
use super::memory::Memory;
use super::prelude::*;
use super::queue::EventSpan;
use crate::callback::{self, ProgramCallback};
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

    /// Looks up a buffer or an image, which must be of the queue's context.
    pub fn memory(&self, handle: Input<'a, ur_mem_handle_t>) -> Result<&'a Object<Memory<B>>> {
        Memory::look_up_in(&self.queue.context, handle)
    }

    /// Submits a command that names none of the program's memory.
    pub fn submit(&self, kind: ur_command_t, command: Command<B>) -> Result {
        self.submit_granted(kind, command, Grant::NONE)
    }

    pub fn submit_granted(&self, kind: ur_command_t, command: Command<B>, grant: &Grant) -> Result {
        self.submit_with(kind, |submission| {
            let granted = Submission {
                grant,
                ..submission
            };
            self.queue.submit_one(command, granted)
        })
    }

    /// For the commands whose every nanosecond counts: each caller gets its own copy of the back
    /// end's `submit`, with only the code for its kind of command.
    #[inline(always)]
    pub fn submit_inlined(&self, kind: ur_command_t, command: Command<B>, grant: &Grant) -> Result {
        self.submit_with(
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
        let outcome = self.submit_with(kind, |whole| self.queue.submit_chain(chain, whole));
        // Part of a chain that has failed may be queued, so this is needed after an error too.
        for source in chain.iter().filter_map(OwnedCommand::source) {
            Heap::get().keep(source);
        }
        outcome
    }

    /// Lets `submit` queue the command, and gives the program its event as one of type `kind`.
    #[inline(always)]
    pub fn submit_with(
        &self,
        kind: ur_command_t,
        submit: impl FnOnce(Submission<B>) -> Result<Option<EventSpan<B>>>,
    ) -> Result {
        // Most calls have no wait list, and then the vector is not even made.
        let mut events = None;
        let after = if self.wait_list.items().is_empty() {
            &[][..]
        } else {
            self.look_up_wait_list(events.insert(WaitList::<B>::new()))?
        };
        let submission = Submission {
            wants_event: self.event.is_wanted(),
            blocking: self.blocking,
            ..Submission::after(after)
        };
        if let Some(span) = submit(submission)?
            && self.event.is_wanted()
        {
            self.event.set(Event::publish(span, kind, self.queue));
        }
        Ok(())
    }

    #[inline(never)]
    fn look_up_wait_list<'b>(&self, events: &'b mut WaitList<'a, B>) -> Result<&'b [&'a B::Event]> {
        for handle in self.wait_list.inputs() {
            let event = handle
                .object::<B>()
                .map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST))?;
            events.push(event.backend());
        }
        Ok(events)
    }
}

pub fn events_wait<B: Backend>(call: &Checked<urEnqueueEventsWait>) -> Result {
    enqueue_of!(call)?.submit(UR_COMMAND_EVENTS_WAIT, Command::Marker)
}

pub fn barrier<B: Backend>(call: &Checked<urEnqueueEventsWaitWithBarrier>) -> Result {
    enqueue_of!(call)?.submit(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Command::Barrier)
}

pub fn barrier_ext<B: Backend>(call: &Checked<urEnqueueEventsWaitWithBarrierExt>) -> Result {
    enqueue_of!(call)?.submit(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Command::Barrier)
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
    // SAFETY: the program gives this function and its data to be called once, unless the call
    // fails, and then the task is cancelled.
    let task = HostTask::new(unsafe { ProgramCallback::new(function, call.data) });
    let outcome = enqueue.submit(UR_COMMAND_HOST_TASK_EXP, Command::HostTask(task));
    if outcome.is_err() {
        task.cancel();
    }
    outcome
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
