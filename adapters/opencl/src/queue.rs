use crate::context::Shared;
use crate::driver::{from_bits, to_bits};
use crate::event::Event;
use crate::graph::Graph;
use crate::prelude::*;
use backend::Event as _;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub const QUEUE_BITS: &[(u64, u32)] = &[
    (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE.0),
    (CL_QUEUE_PROFILING_ENABLE, UR_QUEUE_FLAG_PROFILING_ENABLE.0),
    (CL_QUEUE_ON_DEVICE, UR_QUEUE_FLAG_ON_DEVICE.0),
    (CL_QUEUE_ON_DEVICE_DEFAULT, UR_QUEUE_FLAG_ON_DEVICE_DEFAULT.0),
];

/// How long an idle driver may take to complete a marker.
const MARKER_LATENCY: Duration = Duration::from_millis(2);

pub struct Queue {
    handle: Owned<Self>,
    pub context: Arc<Shared>,
    /// Whether anything was submitted since `probe`.
    has_new_work: AtomicBool,
    /// The marker that tells whether the queue is empty.
    probe: Mutex<Option<Event>>,
    /// The last command's event, until the next command or a finish. See [`Device::is_faster_with_events`].
    latest: Mutex<Option<Event>>,
}

counted!(Queue.handle, clRetainCommandQueue, clReleaseCommandQueue);

/// The arguments that every `clEnqueue*` function has.
#[derive(Clone, Copy)]
pub struct Order {
    pub queue: cl_command_queue,
    pub count: u32,
    pub after: *const cl_event,
    pub event: *mut cl_event,
}

impl Order {
    pub fn marker(self) -> Result {
        cl!(clEnqueueMarkerWithWaitList(self.queue, self.count, self.after, self.event))
    }

    fn barrier(self) -> Result {
        cl!(clEnqueueBarrierWithWaitList(self.queue, self.count, self.after, self.event))
    }

    /// Runs `enqueue` in this place, but for an event of its own.
    pub fn step(self, enqueue: impl FnOnce(Self) -> Result) -> Result<Event> {
        let mut event = null_mut();
        enqueue(Self { event: &mut event, ..self })?;
        Ok(Event(Owned::new(event)))
    }

    /// Runs `enqueue` with `events` as its wait list.
    pub fn behind<'a, T>(
        self,
        events: impl IntoIterator<Item = &'a Event>,
        enqueue: impl FnOnce(Self) -> T,
    ) -> T {
        let list: SmallVec<[_; 16]> = events.into_iter().map(Event::raw).collect();
        enqueue(Self {
            count: list.len() as u32,
            after: if list.is_empty() { null() } else { list.as_ptr() },
            ..self
        })
    }
}

impl Queue {
    pub fn new(context: &Arc<Shared>, device: &Device, flags: ur_queue_flags_t) -> Result<Self> {
        let mut bits = to_bits(flags.0, QUEUE_BITS);
        if bits & CL_QUEUE_ON_DEVICE == 0 {
            // A queue that runs in order also satisfies a program that allows any order.
            bits &=
                device.number(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) | !CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        }
        if device.version < (2, 0) {
            return Ok(Self::wrap(
                context,
                Owned::new(create!(clCreateCommandQueue(context.raw(), device.raw(), bits))?),
            ));
        }
        let mut properties = vec![CL_QUEUE_PROPERTIES.into(), bits];
        for (flag, priority) in [
            (UR_QUEUE_FLAG_PRIORITY_HIGH, CL_QUEUE_PRIORITY_HIGH_KHR),
            (UR_QUEUE_FLAG_PRIORITY_LOW, CL_QUEUE_PRIORITY_LOW_KHR),
        ] {
            if flags.contains(flag) && device.has("cl_khr_priority_hints") {
                properties.extend([CL_QUEUE_PRIORITY_KHR, u64::from(priority)]);
            }
        }
        properties.push(0);
        Ok(Self::wrap(
            context,
            Owned::new(create!(clCreateCommandQueueWithProperties(
                context.raw(),
                device.raw(),
                properties.as_ptr()
            ))?),
        ))
    }

    pub fn wrap(context: &Arc<Shared>, handle: Owned<Self>) -> Self {
        let (probe, latest) = Default::default();
        Self { handle, context: context.clone(), has_new_work: false.into(), probe, latest }
    }

    pub fn import(context: &Arc<Shared>, import: Import) -> Result<(Self, usize, ur_queue_flags_t)> {
        let queue = Self::wrap(context, Owned::import(import)?);
        queue.has_new_work.store(true, Relaxed);
        let (device, bits) = (queue.ask(CL_QUEUE_DEVICE).value()?, queue.ask(CL_QUEUE_PROPERTIES).value()?);
        Ok((queue, device, ur_queue_flags_t(from_bits(bits, QUEUE_BITS))))
    }

    pub fn ask(
        &self,
        name: cl_command_queue_info,
    ) -> Info<impl Fn(usize, *mut c_void, *mut usize) -> Result> {
        info!(clGetCommandQueueInfo(self.raw(), name))
    }

    /// No wait list and no event.
    pub fn order(&self) -> Order {
        Order { queue: self.raw(), count: 0, after: null(), event: null_mut() }
    }

    #[inline]
    fn enqueue(&self, command: Command<OpenCl>, order: Order) -> Result {
        match command {
            Command::Launch(launch) => launch.kernel.launch(launch, order),
            // OpenCL migrates on its own, and no driver acts on the extension's advice.
            Command::Marker | Command::Prefetch { .. } | Command::Advise { .. } => order.marker(),
            Command::Barrier => order.barrier(),
            Command::HostTask(task) => self.host_task(task, order),
            Command::Native { enqueue, .. } => {
                Order { event: null_mut(), ..order }.barrier()?;
                enqueue();
                order.behind([], Order::marker)
            }
            Command::Graph(graph) => {
                (graph as &dyn Any).downcast_ref::<Graph>().ok_or_else(|| command.unsupported())?.run(order)
            }
            transfer => self.transfer(transfer, order),
        }
    }

    fn host_task(&self, task: HostTask, order: Order) -> Result {
        let done = Arc::new(Event(Owned::new(create!(clCreateUserEvent(self.context.raw()))?)));
        let signal = done.clone();
        let run = move || {
            task.run();
            let _ = cl!(clSetUserEventStatus(signal.raw(), CL_COMPLETE));
        };
        order
            .step(Order::marker)?
            .notify(UR_EXECUTION_INFO_COMPLETE, Box::new(|| ur_adapter_sdk::background::run(run)))?;
        order.behind([&*done], Order::marker)
    }

    fn keep(&self, event: Option<Event>) {
        // The earlier one is released outside the lock.
        let _earlier = std::mem::replace(&mut *self.latest.lock(), event);
    }

    /// Asks with a marker, so that commands need no event for the sake of this question.
    fn is_empty(&self) -> Result<bool> {
        let mut probe = self.probe.lock();
        let mut deadline = Instant::now();
        if self.has_new_work.swap(false, Relaxed) {
            *probe = Some(self.order().step(Order::marker)?);
            deadline += MARKER_LATENCY;
        }
        while let Some(marker) = &*probe {
            if marker.status()? == UR_EVENT_STATUS_COMPLETE {
                *probe = None;
            } else if Instant::now() > deadline {
                return Ok(false);
            }
            std::thread::yield_now();
        }
        Ok(true)
    }
}

impl backend::Queue<OpenCl> for Queue {
    #[inline]
    fn submit(&self, command: Command<OpenCl>, submission: Submission<OpenCl>) -> Result<Option<Event>> {
        self.has_new_work.store(true, Relaxed);
        self.order().behind(submission.after.iter().copied(), |order| {
            let keeps_event = self.context.is_faster_with_events;
            if !submission.wants_event && !submission.blocking && !keeps_event {
                return self.enqueue(command, order).map(|()| None);
            }
            let event = order.step(|order| self.enqueue(command, order))?;
            if submission.blocking {
                event.wait()?;
            } else if keeps_event {
                self.keep(event.0.share().ok().map(Event));
            }
            Ok(submission.wants_event.then_some(event))
        })
    }

    fn finish(&self) -> Result {
        cl!(clFinish(self.raw())).inspect(|()| self.keep(None))
    }

    fn flush(&self) -> Result {
        cl!(clFlush(self.raw()))
    }

    fn info(&self, query: ur_queue_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_QUEUE_INFO_EMPTY => reply.number(self.is_empty()?),
            UR_QUEUE_INFO_SIZE => self.ask(CL_QUEUE_SIZE).forward(reply),
            _ => Ok(()),
        }
    }
}
