use crate::context::Shared;
use crate::driver::{from_bits, to_bits};
use crate::event::Event;
use crate::graph::Graph;
use crate::prelude::*;
use backend::Event as _;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::any::Any;
use std::time::{Duration, Instant};

pub const QUEUE_BITS: &[(u64, u32)] = &[
    (
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE.0,
    ),
    (CL_QUEUE_PROFILING_ENABLE, UR_QUEUE_FLAG_PROFILING_ENABLE.0),
    (CL_QUEUE_ON_DEVICE, UR_QUEUE_FLAG_ON_DEVICE.0),
    (
        CL_QUEUE_ON_DEVICE_DEFAULT,
        UR_QUEUE_FLAG_ON_DEVICE_DEFAULT.0,
    ),
];

/// How long an idle driver may take to complete a marker.
const MARKER_LATENCY: Duration = Duration::from_millis(2);

pub struct Queue {
    handle: Owned<Self>,
    pub context: Arc<Shared>,
    is_in_order: bool,
    is_timed: bool,
    /// The program queues work of its own on an imported queue.
    is_imported: bool,
    /// Held while a command is queued, so that no other comes between its parts.
    tail: Mutex<Tail>,
}

/// What is known of the end of the queue's work.
#[derive(Default)]
struct Tail {
    /// How many commands the queue has been given.
    commands: u64,
    /// The last command's event, until the next command or a finish. See [`Device::is_faster_with_events`].
    event: Option<Event>,
    /// There may be work that does not end before `event`.
    has_more: bool,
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
    /// No wait list and no event.
    pub fn on(queue: cl_command_queue) -> Self {
        Self {
            queue,
            count: 0,
            after: null(),
            event: null_mut(),
        }
    }

    /// Gives the caller this event as the command's, if it has asked for one.
    pub fn report(self, event: &Event) -> Result {
        if !self.event.is_null() {
            Event::retain(event.raw())?;
            // SAFETY: an order's `event` is null or points to a variable of `Self::step`, which is running.
            unsafe { self.event.write(event.raw()) };
        }
        Ok(())
    }

    pub fn marker(self) -> Result {
        cl!(clEnqueueMarkerWithWaitList(
            self.queue, self.count, self.after, self.event
        ))
    }

    fn barrier(self) -> Result {
        cl!(clEnqueueBarrierWithWaitList(
            self.queue, self.count, self.after, self.event
        ))
    }

    /// Runs `enqueue` in this place, but for an event of its own.
    pub fn step(self, enqueue: impl FnOnce(Self) -> Result) -> Result<Event> {
        let mut event = null_mut();
        enqueue(Self {
            event: &mut event,
            ..self
        })?;
        Ok(Event::new(Owned::new(event)))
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
            after: if list.is_empty() {
                null()
            } else {
                list.as_ptr()
            },
            ..self
        })
    }
}

impl Queue {
    pub fn new(context: &Arc<Shared>, device: &Device, flags: ur_queue_flags_t) -> Result<Self> {
        let mut bits = to_bits(flags.0, QUEUE_BITS);
        if bits & CL_QUEUE_ON_DEVICE == 0 {
            // A queue that runs in order also satisfies a program that allows any order.
            bits &= device.number(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)
                | !CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        }
        if device.version < (2, 0) {
            let handle = create!(clCreateCommandQueue(context.raw(), device.raw(), bits))?;
            return Ok(Self::wrap(context, Owned::new(handle), bits));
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
        let handle = create!(clCreateCommandQueueWithProperties(
            context.raw(),
            device.raw(),
            properties.as_ptr()
        ))?;
        Ok(Self::wrap(context, Owned::new(handle), bits))
    }

    fn wrap(context: &Arc<Shared>, handle: Owned<Self>, bits: cl_command_queue_properties) -> Self {
        Self {
            handle,
            context: context.clone(),
            is_in_order: bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            is_timed: bits & CL_QUEUE_PROFILING_ENABLE != 0,
            is_imported: false,
            tail: Mutex::default(),
        }
    }

    pub fn import(
        context: &Arc<Shared>,
        import: Import,
    ) -> Result<(Self, usize, ur_queue_flags_t)> {
        let handle = Owned::<Self>::import(import)?;
        let id = handle.raw();
        let ask = |name| info!(clGetCommandQueueInfo(id, name));
        let (device, bits) = (
            ask(CL_QUEUE_DEVICE).value()?,
            ask(CL_QUEUE_PROPERTIES).value()?,
        );
        let mut queue = Self::wrap(context, handle, bits);
        queue.is_imported = true;
        Ok((queue, device, ur_queue_flags_t(from_bits(bits, QUEUE_BITS))))
    }

    pub fn ask(
        &self,
        name: cl_command_queue_info,
    ) -> Info<impl Fn(usize, *mut c_void, *mut usize) -> Result> {
        info!(clGetCommandQueueInfo(self.raw(), name))
    }

    /// A command that becomes several of the driver's returns the event of the first. The last takes `order`'s.
    #[inline]
    fn enqueue(&self, command: Command<OpenCl>, order: Order) -> Result<Option<Event>> {
        match command {
            Command::Launch(launch) => launch.kernel.launch(launch, order).map(|()| None),
            // OpenCL migrates on its own, and no driver acts on the extension's advice.
            Command::Marker | Command::Prefetch { .. } | Command::Advise { .. } => {
                order.marker().map(|()| None)
            }
            Command::Barrier => order.barrier().map(|()| None),
            Command::HostTask(task) => self.host_task(task, order).map(Some),
            Command::Native { enqueue, .. } => {
                // Without events a barrier would wait for all earlier work, which nobody has asked for.
                let first = match order.count {
                    0 => self
                        .is_timed
                        .then(|| order.step(Order::marker))
                        .transpose()?,
                    _ => Some(order.step(Order::barrier)?),
                };
                enqueue();
                order.behind([], Order::marker).map(|()| first)
            }
            Command::Graph(graph) => {
                let graph = (graph as &dyn Any)
                    .downcast_ref::<Graph>()
                    .ok_or_else(|| command.unsupported())?;
                graph.run(order).map(Some)
            }
            transfer => match &self.context.downloads {
                Some(downloads) => self.transfer_beside(downloads, transfer, order),
                None => self.transfer(transfer, order),
            },
        }
    }

    fn host_task(&self, task: HostTask, order: Order) -> Result<Event> {
        let done = Event::new(Owned::new(create!(clCreateUserEvent(self.context.raw()))?));
        let signal = done.share()?;
        let run = move || {
            task.run();
            let _ = cl!(clSetUserEventStatus(signal.raw(), CL_COMPLETE));
        };
        let ready = order.step(Order::marker)?;
        order.behind([&done], Order::marker)?;
        // Nothing can fail once the task may start. If this does, the queue must not wait for the task.
        ready
            .notify(
                UR_EXECUTION_INFO_COMPLETE,
                Box::new(|| ur_adapter_sdk::background::run(run)),
            )
            .inspect_err(|_| drop(cl!(clSetUserEventStatus(done.raw(), CL_COMPLETE))))?;
        Ok(ready)
    }

    /// Returns the command's event, if it has got one.
    #[inline]
    fn enqueue_behind(
        &self,
        command: Command<OpenCl>,
        submission: Submission<OpenCl>,
    ) -> Result<Option<Event>> {
        Order::on(self.raw()).behind(submission.after.iter().copied(), |order| {
            if !submission.wants_event
                && !submission.blocking
                && !self.context.is_faster_with_events
            {
                return self.enqueue(command, order).map(|_| None);
            }
            let mut first = None;
            let event =
                order.step(|order| self.enqueue(command, order).map(|made| first = made))?;
            Ok(Some(event.starting_with(first.filter(|_| self.is_timed))))
        })
    }

    /// If the last command's event does not tell, this asks with a marker, so that commands need no event for the
    /// sake of this question.
    fn is_empty(&self) -> Result<bool> {
        let mut tail = self.tail.lock();
        let mut deadline = Instant::now();
        if tail.has_more || self.is_imported {
            tail.event = Some(Order::on(self.raw()).step(Order::marker)?);
            tail.has_more = false;
            deadline += MARKER_LATENCY;
        }
        let Some(last) = tail.event.as_ref().map(Event::share).transpose()? else {
            return Ok(true);
        };
        drop(tail);
        while !matches!(
            last.status()?,
            UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR
        ) {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            std::thread::yield_now();
        }
        Ok(true)
    }

    /// Keeps the driver's queue for a while after its work is over, even past its context's release.
    ///
    /// A worker of Intel's CPU driver holds a queue until just after it has completed a command. If it drops the last
    /// reference to an out-of-order queue, it waits for itself and is gone for good. `clFinish` would wait for the
    /// worker, but it also waits for any other thread's wait, which a release must not.
    fn outlast_workers(&self) -> Result {
        let end = Order::on(self.raw()).step(Order::marker)?;
        let queue = self.handle.share()?;
        ur_adapter_sdk::linger(move || {
            let _kept = &queue;
            end.is_over()
        });
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let was_used = self.tail.get_mut().commands != 0;
        // The program may count the references to a queue of its own.
        if self.context.can_lose_workers && was_used && !self.is_in_order && !self.is_imported {
            let _ = self.outlast_workers();
        }
    }
}

impl backend::Queue<OpenCl> for Queue {
    #[inline]
    fn submit(
        &self,
        command: Command<OpenCl>,
        submission: Submission<OpenCl>,
    ) -> Result<Option<Event>> {
        // A native command runs the program's code, which may use this queue itself.
        let tail = (!matches!(command, Command::Native { .. })).then(|| self.tail.lock());
        let outcome = self.enqueue_behind(command, submission);
        let mut tail = tail.unwrap_or_else(|| self.tail.lock());
        tail.commands += 1;
        tail.has_more = true;
        let (kept, returned) = match outcome? {
            Some(event) if submission.wants_event || submission.blocking => {
                (event.share().ok(), Some(event))
            }
            event => (event, None),
        };
        tail.has_more = !self.is_in_order || kept.is_none();
        let _earlier = std::mem::replace(&mut tail.event, kept);
        drop(tail);
        if submission.blocking {
            returned.iter().try_for_each(Event::wait)?;
        }
        Ok(returned.filter(|_| submission.wants_event))
    }

    fn finish(&self) -> Result {
        let commands = self.tail.lock().commands;
        cl!(clFinish(self.raw()))?;
        let mut tail = self.tail.lock();
        if tail.commands == commands {
            *tail = Tail {
                commands,
                event: None,
                has_more: false,
            };
        }
        Ok(())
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
