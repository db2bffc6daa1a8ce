//! Times kernels and copies with the device's own clock.
//!
//! Every queue gets profiling and every such command an event, which is read once it is complete. The
//! timer looks for complete events after a wait, after the next timed command, and before a release,
//! so it never waits itself. The program must notice none of it: it is not told of profiling that it
//! did not ask for, and the timer holds a reference of its own to each event.

mod calls;
mod track;
mod work;

pub use calls::Calls;
pub use work::routine;

use crate::output::warn;
use crate::record::Record;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Once;
use track::{Track, Waiting};
use ur_api::call::*;
use ur_api::reflect::Arguments;
use ur_api::*;
use work::Work;

/// Of more unfinished commands on one queue, the later ones are not timed.
const MOST_WAITING: usize = 16_384;

#[derive(Default)]
struct State {
    /// By the address of their queues.
    tracks: BTreeMap<usize, Track>,
    queues_made: u64,
    commands_seen: u32,
}

/// When a call began and ended, on the host's clock.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start_ns: u64,
    pub duration_ns: u64,
}

/// What a call and its work on the device learn from each other.
#[derive(Default)]
pub struct Link {
    pub span: Cell<Span>,
    /// Set if the call queues work that is timed.
    pub flow: Cell<Option<u64>>,
}

pub struct Timer {
    calls: &'static Calls,
    emit: fn(&Record),
    state: Mutex<State>,
}

type Run<'a> = &'a dyn Fn() -> ur_result_t;

impl Timer {
    pub fn new(calls: &'static Calls, emit: fn(&Record)) -> Self {
        Self {
            calls,
            emit,
            state: Mutex::default(),
        }
    }

    /// Makes the call with `run`, after changing it as timing needs.
    ///
    /// # Safety
    /// `run` makes the call that `call` holds at that moment, and sets the link's span. The call's
    /// handles are null or live.
    pub unsafe fn around(
        &self,
        call: Arguments,
        record: &Record,
        link: &Link,
        run: Run,
    ) -> ur_result_t {
        if let Some(work) = Work::of(call) {
            // SAFETY: `work` is from the call that `run` makes.
            return unsafe { self.time(&work, record, link, run) };
        }
        if let Some(create) = call.downcast_ptr() {
            // SAFETY: `create` is the call that `run` makes.
            return unsafe { self.create_queue(create, run) };
        }
        // After one of these, the driver may no longer answer for the events.
        if matches!(
            call.function.id,
            urQueueRelease::ID | urContextRelease::ID | urLoaderTearDown::ID
        ) {
            self.collect(None);
        }
        if let Some(urQueueRelease { hQueue }) = call.downcast() {
            // SAFETY: the release has not been made yet, so the handle is still null or live.
            unsafe { self.note_release(hQueue) };
        }
        let result = run();
        if result == UR_RESULT_SUCCESS
            && let Some(query) = call.downcast()
        {
            // SAFETY: the query has succeeded.
            unsafe { self.hide_profiling(query) };
        }
        result
    }

    /// Marks a queue's track for removal if the coming release is its last.
    ///
    /// # Safety
    /// The queue is null or live.
    unsafe fn note_release(&self, queue: ur_queue_handle_t) {
        let address = queue.0.addr();
        let is_tracked = self.state.lock().tracks.contains_key(&address);
        if is_tracked
            // SAFETY: a tracked queue is not null, so it is live.
            && unsafe { self.calls.reference_count(queue) } == Some(1)
            && let Some(track) = self.state.lock().tracks.get_mut(&address)
        {
            track.is_released = true;
        }
    }

    /// Takes the profiling flag out of an answer, if only the timer has asked for it.
    ///
    /// # Safety
    /// The query has succeeded.
    unsafe fn hide_profiling(&self, query: urQueueGetInfo) {
        if query.propName == UR_QUEUE_INFO_FLAGS
            && let Some(track) = self.state.lock().tracks.get(&query.hQueue.0.addr())
            && track.hides_profiling
            // SAFETY: the query has written its flags there, unless the pointer is null.
            && let Some(flags) = unsafe { query.pPropValue.cast::<ur_queue_flags_t>().as_mut() }
        {
            flags.0 &= !UR_QUEUE_FLAG_PROFILING_ENABLE.0;
        }
    }

    /// # Safety
    /// `run` makes the call that `create` points to, whose pointers are null or valid.
    unsafe fn create_queue(&self, create: *mut urQueueCreate, run: Run) -> ur_result_t {
        // SAFETY: `create` points to the call.
        let given = unsafe { *create };
        // SAFETY: the call's properties are null or valid.
        let asked = unsafe { given.pProperties.as_ref() }.copied();
        let asked = asked.unwrap_or(ur_queue_properties_t::empty());
        let profiled = ur_queue_properties_t {
            flags: asked.flags | UR_QUEUE_FLAG_PROFILING_ENABLE,
            ..asked
        };
        // SAFETY: `profiled` lives until the call is put back as it was, below.
        unsafe { (*create).pProperties = &raw const profiled };
        let mut result = run();
        // SAFETY: `create` points to the call, which has returned.
        unsafe { (*create).pProperties = given.pProperties };
        // A device that cannot profile must still get its queue.
        if result != UR_RESULT_SUCCESS {
            result = run();
        }
        if result == UR_RESULT_SUCCESS {
            let mut state = self.state.lock();
            // SAFETY: the call has succeeded, so it has written a live queue to its output.
            let track = unsafe { self.start_track(&mut state, *given.phQueue) };
            track.hides_profiling = asked.flags != profiled.flags;
        }
        result
    }

    /// Gives a queue a track of its own. The work of an earlier queue at its address is carried over.
    ///
    /// # Safety
    /// The queue is live.
    unsafe fn start_track<'a>(
        &self,
        state: &'a mut State,
        queue: ur_queue_handle_t,
    ) -> &'a mut Track {
        // SAFETY: the queue is live.
        let device = unsafe { self.calls.device_name(queue) };
        state.queues_made += 1;
        let track = state.tracks.entry(queue.0.addr()).or_default();
        track.restart(format!("queue {} on {}", state.queues_made, device.trim()));
        track
    }

    /// # Safety
    /// `work` is from the call that `run` makes, whose pointers are null or valid.
    unsafe fn time(&self, work: &Work, call: &Record, link: &Link, run: Run) -> ur_result_t {
        let mut own_event = ur_event_handle_t::default();
        // SAFETY: this is the call's argument, in a record that is only read while `run` runs.
        let given = unsafe { *work.event_argument };
        let output = if given.is_null() {
            &raw mut own_event
        } else {
            given
        };
        // SAFETY: it is the same argument, and `own_event` lives until `run` has returned.
        unsafe { *work.event_argument = output };
        let result = run();
        if result != UR_RESULT_SUCCESS {
            return result;
        }
        // SAFETY: the call has succeeded, so it has written its event there.
        let event = unsafe { *output };
        if event.0.is_null() {
            return result;
        }
        let span = link.span.get();
        let record = Record {
            kind: work.kind(),
            time_ns: span.start_ns,
            duration_ns: span.duration_ns,
            bytes: work.bytes,
            // SAFETY: the call has succeeded, so its handles are live.
            name: Some(unsafe { work.name(self.calls) }),
            flow: Some(self.next_flow()),
            ..call.clone()
        };
        if !given.is_null() {
            // SAFETY: the program has not seen the event yet, so it is live.
            unsafe { self.calls.retain(event) };
        }
        // SAFETY: the queue is live, and the timer has a reference to the event.
        link.flow
            .set(unsafe { self.watch(work.queue, event, record) });
        result
    }

    /// A number that ties a call to its work.
    fn next_flow(&self) -> u64 {
        let mut state = self.state.lock();
        state.commands_seen = state.commands_seen.wrapping_add(1);
        // Two adapters in one process may each have a timer, and their numbers must differ.
        let salt = (std::ptr::from_ref(self.calls).addr() as u32).reverse_bits();
        u64::from(state.commands_seen ^ salt)
    }

    /// Adds a command to its queue's track, and gives its flow unless that track is full.
    ///
    /// # Safety
    /// The queue is live, and this takes over one reference to the event.
    unsafe fn watch(
        &self,
        queue: ur_queue_handle_t,
        event: ur_event_handle_t,
        record: Record,
    ) -> Option<u64> {
        let mut state = self.state.lock();
        let track = match state.tracks.get_mut(&queue.0.addr()) {
            Some(track) => track,
            // SAFETY: the queue is live. It was made from a native handle, which the timer does not see.
            None => unsafe { self.start_track(&mut state, queue) },
        };
        if track.waiting.len() < MOST_WAITING {
            let flow = record.flow;
            track.waiting.push_back(Waiting { event, record });
            return flow;
        }
        drop(state);
        static TOLD: Once = Once::new();
        TOLD.call_once(|| {
            warn(&format!(
                "a queue has over {MOST_WAITING} unfinished commands; further ones are not timed"
            ))
        });
        // SAFETY: this is the reference that was taken over.
        unsafe { self.calls.release(event) };
        None
    }

    /// Looks for complete work after a call that has succeeded and has been written down. A wait may
    /// finish work on any queue, and a timed command is a good moment to look at its own.
    pub fn follow(&self, call: Arguments, record: &Record) {
        if matches!(call.function.id, urQueueFinish::ID | urEventWait::ID) {
            self.collect(None);
        } else if record.flow.is_some() {
            self.collect(Work::of(call).map(|work| work.queue));
        }
    }

    /// Emits the work that is complete, of one queue or of all.
    pub fn collect(&self, queue: Option<ur_queue_handle_t>) {
        let addresses = match queue {
            Some(queue) => queue.0.addr()..=queue.0.addr(),
            None => 0..=usize::MAX,
        };
        // SAFETY: the timer holds a reference to each event that is waiting.
        let is_over = |first: &mut Waiting| unsafe { self.calls.is_over(first.event) };
        let mut finished = Vec::new();
        let mut state = self.state.lock();
        for (_, track) in state.tracks.range_mut(addresses) {
            while let Some(Waiting { event, record }) = track.waiting.pop_front_if(is_over) {
                // SAFETY: the timer's reference to the event is only released below.
                let times = unsafe { self.calls.times(event) };
                finished.push((event, times.map(|times| track.place(record, times))));
            }
        }
        if queue.is_none() {
            let tracks = &mut state.tracks;
            tracks.retain(|_, track| !track.is_released || !track.waiting.is_empty());
        }
        // The last release of an event may run the program's own deleters, which may call the API.
        drop(state);
        for (event, record) in finished {
            if let Some(record) = record {
                (self.emit)(&record);
            }
            // SAFETY: this is the timer's own reference, and the event has left its track.
            unsafe { self.calls.release(event) };
        }
    }
}
