//! What all `urEnqueue*` functions share, and those that move no memory.

use super::event::Event;
use super::memory::Memory;
use super::prelude::*;
use super::queue::Span;
use crate::{callback, host_task};
use smallvec::SmallVec;
use std::cell::Cell;

/// The arguments that every `urEnqueue*` function has.
pub struct Enqueue<'a, B: Backend> {
    pub queue: &'a Object<Queue<B>>,
    wait_list: &'a [ur_event_handle_t],
    event: *mut ur_event_handle_t,
    blocking: bool,
}

/// Makes an [`Enqueue`] from the arguments `$call`.
macro_rules! enqueue {
    ($call:ident) => {
        Enqueue::<B>::new(
            $call.hQueue,
            items($call.phEventWaitList, $call.numEventsInWaitList),
            $call.phEvent,
        )?
    };
}

pub(super) use enqueue;

impl<'a, B: Backend> Enqueue<'a, B> {
    #[inline(always)]
    pub unsafe fn new(
        queue: ur_queue_handle_t,
        wait_list: &'a [ur_event_handle_t],
        event: *mut ur_event_handle_t,
    ) -> Result<Self> {
        Ok(Self {
            queue: Object::get(queue)?,
            wait_list,
            event,
            blocking: false,
        })
    }

    pub fn blocking(self, blocking: ur_bool_t) -> Self {
        Self {
            blocking: blocking.into(),
            ..self
        }
    }

    pub unsafe fn memory(&self, handle: ur_mem_handle_t) -> Result<&'a Object<Memory<B>>> {
        Memory::get_in(&self.queue.context, handle)
    }

    pub unsafe fn run(&self, kind: ur_command_t, command: Command<B>) -> Result {
        self.run_with(kind, |submission| {
            Ok(self.queue.submit(command, submission)?.map(Span::of))
        })
    }

    /// For the commands whose every nanosecond counts: each gets its own copy of the back end's `submit`.
    #[inline(always)]
    pub unsafe fn run_inlined(&self, kind: ur_command_t, command: Command<B>) -> Result {
        self.run_with(
            kind,
            #[inline(always)]
            |submission| Ok(self.queue.stream.submit(command, submission)?.map(Span::of)),
        )
    }

    #[inline(always)]
    pub unsafe fn run_with(
        &self,
        kind: ur_command_t,
        submit: impl FnOnce(Submission<B>) -> Result<Option<Span<B>>>,
    ) -> Result {
        let mut events = None;
        let after = if self.wait_list.is_empty() {
            &[][..]
        } else {
            self.look_up(events.insert(SmallVec::new()))?
        };
        match submit(Submission::new(after, !self.event.is_null(), self.blocking))? {
            Some(event) if !self.event.is_null() => {
                put(self.event, Event::publish(event, kind, self.queue))
            }
            _ => Ok(()),
        }
    }

    #[inline(never)]
    unsafe fn look_up<'b>(
        &self,
        events: &'b mut SmallVec<[&'a B::Event; 16]>,
    ) -> Result<&'b [&'a B::Event]> {
        for &handle in self.wait_list {
            let event = Object::<Event<B>>::get(handle);
            let event =
                event.map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST))?;
            events.push(event.backend());
        }
        Ok(events)
    }
}

pub unsafe fn events_wait<B: Backend>(a: urEnqueueEventsWait) -> Result {
    enqueue!(a).run(UR_COMMAND_EVENTS_WAIT, Command::Marker)
}

pub unsafe fn barrier<B: Backend>(a: urEnqueueEventsWaitWithBarrier) -> Result {
    enqueue!(a).run(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Command::Barrier)
}

pub unsafe fn barrier_ext<B: Backend>(a: urEnqueueEventsWaitWithBarrierExt) -> Result {
    enqueue!(a).run(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Command::Barrier)
}

pub unsafe fn timestamp<B: Backend>(a: urEnqueueTimestampRecordingExp) -> Result {
    enqueue!(a)
        .blocking(a.blocking)
        .run(UR_COMMAND_TIMESTAMP_RECORDING_EXP, Command::Timestamp)
}

pub unsafe fn host_task<B: Backend>(a: urEnqueueHostTaskExp) -> Result {
    let on = enqueue!(a);
    let Some(function) = a.pfnHostTask.0 else {
        return on.run(UR_COMMAND_HOST_TASK_EXP, Command::Marker);
    };
    let task = HostTask {
        function: may_throw(function),
        data: Address::of(a.data),
    };
    host_task::add();
    on.run(UR_COMMAND_HOST_TASK_EXP, Command::HostTask(task))
        .inspect_err(|_| host_task::remove())
}

pub unsafe fn native_command<B: Backend>(a: urEnqueueNativeCommandExp) -> Result {
    type MayThrow = unsafe extern "C-unwind" fn(ur_queue_handle_t, *mut c_void);
    let on = enqueue!(a);
    let buffers = items(a.phMemList, a.numMemsInMemList)
        .iter()
        .map(|&handle| Ok(&on.memory(handle)?.backend));
    let buffers = &buffers.collect::<Result<Vec<_>>>()?;
    let outcome = Cell::new(Ok(()));
    let enqueue = &|| {
        if let Some(function) = a.pfnNativeEnqueue.0 {
            let function = std::mem::transmute::<*const (), MayThrow>(function as _);
            outcome.set(callback::keeping_exceptions(|| function(a.hQueue, a.data)));
        }
    };
    on.run_with(UR_COMMAND_ENQUEUE_NATIVE_EXP, |submission| {
        let event = on
            .queue
            .submit(Command::Native { enqueue, buffers }, submission)?;
        // A caller that gets an exception gets no event to release.
        outcome.replace(Ok(()))?;
        Ok(event.map(Span::of))
    })
}
