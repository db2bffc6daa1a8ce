//! Times kernels and copies with the device's own clock.
//!
//! Every queue gets profiling and every such command an event, which is read once it is complete.
//!
//! # Safety
//! The handles here come from calls that have just succeeded, or are events that this holds a reference to.

#![allow(unsafe_op_in_unsafe_fn, non_snake_case)]

use crate::output::warn;
use crate::record::{Kind, Record};
use crate::tracer::Untraced;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ptr::null_mut;
use std::sync::Once;
use ur_api::call::*;
use ur_api::client::{text, value};
use ur_api::reflect::Arguments;
use ur_api::*;

/// Of more unfinished commands on one queue, the later ones are not timed.
const MOST_WAITING: usize = 16_384;
/// A smaller overlap is rounding in the device's timestamps.
const JITTER_NS: u64 = 2000;

macro_rules! own_calls {
    ($($name:ident)*) => {
        /// The calls that timing needs, untraced.
        pub struct Calls {
            $($name: unsafe fn($name) -> ur_result_t,)*
        }

        impl Calls {
            pub const fn of<U: Untraced>() -> Self {
                Self { $($name: U::call,)* }
            }
        }
    };
}

own_calls!(urEventRetain urEventRelease urEventGetInfo urEventGetProfilingInfo urKernelGetInfo urQueueGetInfo urDeviceGetInfo urUSMGetMemAllocInfo);

/// Binds the leading arguments of a query.
macro_rules! query {
    ($calls:expr, $name:ident { $($fields:tt)* }) => {
        |propSize, pPropValue, pPropSizeRet| ($calls.$name)($name { $($fields)*, propSize, pPropValue, pPropSizeRet })
    };
}

struct Waiting {
    event: ur_event_handle_t,
    /// Its start and duration are still those of the call that queued it.
    work: Record,
}

#[derive(Default)]
struct Track {
    name: String,
    /// The program did not ask for profiling, so it is not told of it.
    hides_profiling: bool,
    is_released: bool,
    waiting: VecDeque<Waiting>,
    /// From the device's clock to ours. Each command's queueing, within its call, narrows it down.
    offset: i128,
    /// The end of the last work in each lane.
    lanes: Vec<u64>,
}

#[derive(Default)]
struct State {
    tracks: BTreeMap<usize, Track>,
    queues_made: u64,
    commands_seen: u32,
}

/// What a call and its work on the device learn from each other.
#[derive(Default)]
pub struct Link {
    /// When the call began and ended.
    pub span: Cell<[u64; 2]>,
    /// Set if the call queues work.
    pub flow: Cell<Option<u64>>,
}

pub struct Timer {
    calls: &'static Calls,
    emit: fn(&Record),
    state: Mutex<State>,
}

impl Timer {
    pub fn new(calls: &'static Calls, emit: fn(&Record)) -> Self {
        Self {
            calls,
            emit,
            state: Mutex::default(),
        }
    }

    /// Makes the call with `run`, which sets the link's span, after changing `call` as timing needs.
    pub unsafe fn around(
        &self,
        call: Arguments,
        record: &Record,
        link: &Link,
        run: &dyn Fn() -> ur_result_t,
    ) -> ur_result_t {
        if let Some(work) = self.work(call, record) {
            return self.time(call, work, link, run);
        }
        let id = call.function.id;
        if id == urQueueCreate::ID {
            return self.create_queue(call, run);
        }
        if [
            urQueueRelease::ID,
            urContextRelease::ID,
            urLoaderTearDown::ID,
        ]
        .contains(&id)
        {
            self.collect(None);
        }
        let queue = call.get::<ur_queue_handle_t>("hQueue").unwrap_or_default();
        let is_last = id == urQueueRelease::ID
            && self.state.lock().tracks.contains_key(&queue.0.addr())
            && value(query!(
                self.calls,
                urQueueGetInfo {
                    hQueue: queue,
                    propName: UR_QUEUE_INFO_REFERENCE_COUNT
                }
            )) == Ok(1u32);
        if is_last {
            self.state
                .lock()
                .tracks
                .entry(queue.0.addr())
                .and_modify(|track| track.is_released = true);
        }
        let result = run();
        if result == UR_RESULT_SUCCESS
            && id == urQueueGetInfo::ID
            && call.get("propName") == Some(UR_QUEUE_INFO_FLAGS)
            && self
                .state
                .lock()
                .tracks
                .get(&queue.0.addr())
                .is_some_and(|track| track.hides_profiling)
            && let Some(flags) = call
                .get::<*mut u32>("pPropValue")
                .and_then(|flags| flags.as_mut())
        {
            *flags &= !UR_QUEUE_FLAG_PROFILING_ENABLE.0;
        }
        result
    }

    unsafe fn create_queue(&self, call: Arguments, run: &dyn Fn() -> ur_result_t) -> ur_result_t {
        let given = call
            .get::<*const ur_queue_properties_t>("pProperties")
            .unwrap_or_default();
        let asked = given
            .as_ref()
            .copied()
            .unwrap_or(ur_queue_properties_t::empty());
        let profiled = ur_queue_properties_t {
            flags: asked.flags | UR_QUEUE_FLAG_PROFILING_ENABLE,
            ..asked
        };
        let changed = &raw const profiled;
        call.set("pProperties", changed);
        let mut result = run();
        call.set("pProperties", given);
        if result != UR_RESULT_SUCCESS {
            result = run();
        }
        if let (UR_RESULT_SUCCESS, Some(queue)) =
            (result, call.get::<*const ur_queue_handle_t>("phQueue"))
        {
            let hides_profiling = asked.flags != profiled.flags;
            self.with_track(*queue, true, |track| {
                track.hides_profiling = hides_profiling
            });
        }
        result
    }

    unsafe fn with_track<T>(
        &self,
        hQueue: ur_queue_handle_t,
        is_new: bool,
        act: impl FnOnce(&mut Track) -> T,
    ) -> T {
        let state = &mut *self.state.lock();
        let track = state.tracks.entry(hQueue.0.addr()).or_default();
        if is_new || track.name.is_empty() {
            let hDevice = value(query!(
                self.calls,
                urQueueGetInfo {
                    hQueue,
                    propName: UR_QUEUE_INFO_DEVICE
                }
            ))
            .unwrap_or_default();
            let device = text(query!(
                self.calls,
                urDeviceGetInfo {
                    hDevice,
                    propName: UR_DEVICE_INFO_NAME
                }
            ))
            .unwrap_or_default();
            state.queues_made += 1;
            *track = Track {
                name: format!("queue {} on {}", state.queues_made, device.trim()),
                waiting: std::mem::take(&mut track.waiting),
                ..Track::default()
            };
        }
        act(track)
    }

    /// What a call puts on the device, if it is worth timing.
    unsafe fn work(&self, call: Arguments, record: &Record) -> Option<Record> {
        let function = call.function.name.strip_prefix("urEnqueue")?;
        let kinds = [
            ("KernelLaunch", Kind::Kernel),
            ("CommandBuffer", Kind::Commands),
            ("Fill", Kind::Fill),
        ];
        let copies = ["Memcpy", "Read", "Write", "Copy"].map(|part| (part, Kind::Copy));
        let kind = kinds
            .into_iter()
            .chain(copies)
            .find(|(part, _)| function.contains(part))?
            .1;
        let number = |name| call.get::<u64>(name);
        let region = call
            .get::<ur_rect_region_t>("region")
            .filter(|_| !function.contains("Image"));
        let bytes = number("size").or(number("count")).or(number("width")
            .zip(number("height"))
            .map(|(x, y)| x.saturating_mul(y)));
        let bytes = bytes.or(region.map(|region| {
            region
                .width
                .saturating_mul(region.height)
                .saturating_mul(region.depth)
        }));
        Some(Record {
            kind,
            bytes,
            ..record.clone()
        })
    }

    unsafe fn name(&self, call: Arguments, hQueue: ur_queue_handle_t, kind: Kind) -> String {
        let side = |pointer| {
            let hContext = value(query!(
                self.calls,
                urQueueGetInfo {
                    hQueue,
                    propName: UR_QUEUE_INFO_CONTEXT
                }
            ))
            .unwrap_or_default();
            let kind = call.get(pointer).map(|pMem| {
                value(query!(
                    self.calls,
                    urUSMGetMemAllocInfo {
                        hContext,
                        pMem,
                        propName: UR_USM_ALLOC_INFO_TYPE
                    }
                ))
            });
            match kind {
                None | Some(Ok(UR_USM_TYPE_DEVICE)) => "device",
                Some(Ok(UR_USM_TYPE_SHARED)) => "shared",
                _ => "host",
            }
        };
        match (kind, call.get("hKernel")) {
            (_, Some(hKernel)) => {
                let name = text(query!(
                    self.calls,
                    urKernelGetInfo {
                        hKernel,
                        propName: UR_KERNEL_INFO_FUNCTION_NAME
                    }
                ))
                .unwrap_or_default();
                crate::demangle(&name).unwrap_or(name)
            }
            (Kind::Copy, _) => format!("{} to {}", side("pSrc"), side("pDst")),
            (Kind::Fill, _) => "fill".into(),
            _ => "(command buffer)".into(),
        }
    }

    unsafe fn time(
        &self,
        call: Arguments,
        mut work: Record,
        link: &Link,
        run: &dyn Fn() -> ur_result_t,
    ) -> ur_result_t {
        let (given, mut own) = (
            call.get::<*mut ur_event_handle_t>("phEvent")
                .unwrap_or(null_mut()),
            Default::default(),
        );
        let place = if given.is_null() { &raw mut own } else { given };
        call.set("phEvent", place);
        let result = run();
        if result != UR_RESULT_SUCCESS || (*place).0.is_null() {
            return result;
        }
        let (event, queue) = (*place, call.get("hQueue").unwrap_or_default());
        let [start, end] = link.span.get();
        (work.time_ns, work.duration_ns) = (start, end - start);
        work.name = Some(self.name(call, queue, work.kind));
        if !given.is_null() {
            (self.calls.urEventRetain)(urEventRetain { hEvent: event });
        }
        // Two adapters in one process may each have a timer.
        let mut state = self.state.lock();
        state.commands_seen = state.commands_seen.wrapping_add(1);
        work.flow = Some(u64::from(
            state.commands_seen ^ (std::ptr::from_ref(self.calls).addr() as u32).reverse_bits(),
        ));
        drop(state);
        let id = work.flow;
        if self
            .with_track(queue, false, |track| {
                (track.waiting.len() < MOST_WAITING)
                    .then(|| track.waiting.push_back(Waiting { event, work }))
            })
            .is_some()
        {
            link.flow.set(id);
        } else {
            static TOLD: Once = Once::new();
            TOLD.call_once(|| {
                warn(&format!(
                    "a queue has over {MOST_WAITING} unfinished commands; further ones are not timed"
                ))
            });
            (self.calls.urEventRelease)(urEventRelease { hEvent: event });
        }
        result
    }

    /// What to do after a call has been written: a wait finishes work anywhere, and an enqueue is a good time to look.
    pub unsafe fn follow(&self, call: Arguments, record: &Record) {
        if [urQueueFinish::ID, urEventWait::ID].contains(&call.function.id) {
            self.collect(None);
        } else if record.flow.is_some() {
            self.collect(call.get("hQueue"));
        }
    }

    /// Emits the work that is complete, of one queue or of all.
    pub unsafe fn collect(&self, queue: Option<ur_queue_handle_t>) {
        let (mut done, mut state) = (Vec::new(), self.state.lock());
        for (_, track) in state
            .tracks
            .range_mut(queue.map_or(0..=usize::MAX, |queue| queue.0.addr()..=queue.0.addr()))
        {
            while let Some(Waiting { event, work }) = track
                .waiting
                .pop_front_if(|first| self.is_over(first.event))
            {
                done.push((
                    event,
                    self.times(event).map(|times| track.place(work, times)),
                ));
            }
        }
        if queue.is_none() {
            state
                .tracks
                .retain(|_, track| !track.is_released || !track.waiting.is_empty());
        }
        // The last release of an event may run the program's own deleters.
        drop(state);
        for (hEvent, work) in done {
            work.inspect(self.emit);
            (self.calls.urEventRelease)(urEventRelease { hEvent });
        }
    }

    unsafe fn is_over(&self, hEvent: ur_event_handle_t) -> bool {
        let status = value(query!(
            self.calls,
            urEventGetInfo {
                hEvent,
                propName: UR_EVENT_INFO_COMMAND_EXECUTION_STATUS
            }
        ));
        matches!(
            status,
            Err(_) | Ok(UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR)
        )
    }

    /// When it was queued, started and ended.
    unsafe fn times(&self, hEvent: ur_event_handle_t) -> Option<[u64; 3]> {
        let moments = [
            UR_PROFILING_INFO_COMMAND_QUEUED,
            UR_PROFILING_INFO_COMMAND_START,
            UR_PROFILING_INFO_COMMAND_END,
        ];
        let [queued, start, end] = moments.map(|propName| {
            value(query!(
                self.calls,
                urEventGetProfilingInfo { hEvent, propName }
            ))
            .ok()
        });
        Some([queued?, start?, end?])
    }
}

impl Track {
    fn place(&mut self, work: Record, [queued, start, end]: [u64; 3]) -> Record {
        let [earliest, latest] =
            [work.time_ns, work.end_ns()].map(|time| i128::from(time) - i128::from(queued));
        self.offset = if self.lanes.is_empty() {
            earliest
        } else {
            self.offset.clamp(earliest, latest)
        };
        let mut time_ns = ((i128::from(start) + self.offset) as u64).max(work.time_ns);
        let lane = self
            .lanes
            .iter()
            .position(|&free| free <= time_ns + JITTER_NS)
            .unwrap_or_else(|| {
                self.lanes.push(0);
                self.lanes.len() - 1
            });
        let duration_ns = end.saturating_sub(start);
        time_ns = time_ns.max(self.lanes[lane]);
        self.lanes[lane] = time_ns + duration_ns;
        Record {
            time_ns,
            duration_ns,
            queue: Some(self.name.clone()),
            lane: Some(lane as u32),
            ..work
        }
    }
}
