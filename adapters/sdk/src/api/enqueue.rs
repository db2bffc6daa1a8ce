//! What all `urEnqueue*` functions share, and those that move no memory.

use super::event::Event;
use super::memory::Memory;
use super::prelude::*;
use smallvec::SmallVec;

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
        Ok(Self { queue: Object::get(queue)?, wait_list, event, blocking: false })
    }

    pub fn blocking(self, blocking: ur_bool_t) -> Self {
        Self { blocking: blocking.into(), ..self }
    }

    pub unsafe fn memory(&self, handle: ur_mem_handle_t) -> Result<&'a Object<Memory<B>>> {
        Memory::get_in(&self.queue.context, handle)
    }

    pub unsafe fn run(&self, kind: ur_command_t, command: Command<B>) -> Result {
        self.run_with(kind, |submission| self.queue.submit(command, submission))
    }

    /// For the commands whose every nanosecond counts: each gets its own copy of the back end's `submit`.
    #[inline(always)]
    pub unsafe fn run_inlined(&self, kind: ur_command_t, command: Command<B>) -> Result {
        self.run_with(
            kind,
            #[inline(always)]
            |submission| self.queue.submit_inlined(command, submission),
        )
    }

    #[inline(always)]
    pub unsafe fn run_with(
        &self,
        kind: ur_command_t,
        submit: impl FnOnce(Submission<B>) -> Result<Option<B::Event>>,
    ) -> Result {
        let mut events = None;
        let after =
            if self.wait_list.is_empty() { &[][..] } else { self.look_up(events.insert(SmallVec::new()))? };
        match submit(Submission::new(after, !self.event.is_null(), self.blocking))? {
            Some(event) if !self.event.is_null() => put(self.event, Event::publish(event, kind, self.queue)),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    unsafe fn look_up<'b>(&self, events: &'b mut SmallVec<[&'a B::Event; 16]>) -> Result<&'b [&'a B::Event]> {
        for &handle in self.wait_list {
            let event = Object::<Event<B>>::get(handle);
            events.push(
                &event.map_err(|error| error.with_code(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST))?.backend,
            );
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
    enqueue!(a).blocking(a.blocking).run(UR_COMMAND_TIMESTAMP_RECORDING_EXP, Command::Timestamp)
}

pub unsafe fn host_task<B: Backend>(a: urEnqueueHostTaskExp) -> Result {
    let task = a.pfnHostTask.0.map(|function| HostTask { function, data: Address::of(a.data) });
    enqueue!(a).run(UR_COMMAND_HOST_TASK_EXP, task.map_or(Command::Marker, Command::HostTask))
}

pub unsafe fn native_command<B: Backend>(a: urEnqueueNativeCommandExp) -> Result {
    let on = enqueue!(a);
    let buffers =
        items(a.phMemList, a.numMemsInMemList).iter().map(|&handle| Ok(&on.memory(handle)?.backend));
    let buffers = &buffers.collect::<Result<Vec<_>>>()?;
    let enqueue = &|| a.pfnNativeEnqueue.0.into_iter().for_each(|enqueue| enqueue(a.hQueue, a.data));
    on.run(UR_COMMAND_ENQUEUE_NATIVE_EXP, Command::Native { enqueue, buffers })
}
