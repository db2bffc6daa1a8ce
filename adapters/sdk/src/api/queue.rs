//! Queues, and the submission of one command of the program's as several of the back end's.

use super::graph::capture::Membership;
use super::interop;
use super::prelude::*;
use crate::owned_command::OwnedCommand;
use crate::tracked_queue::TrackedQueue;
use backend::{Context as _, NativeHandle, Queue as _};
use parking_lot::Mutex;
use std::sync::Arc;

/// The pairs of queue flags that contradict each other.
const OPPOSITE_FLAGS: [[ur_queue_flags_t; 2]; 2] = [
    [UR_QUEUE_FLAG_PRIORITY_LOW, UR_QUEUE_FLAG_PRIORITY_HIGH],
    [
        UR_QUEUE_FLAG_SUBMISSION_BATCHED,
        UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
    ],
];

pub struct Queue<B: Backend> {
    pub tracked: TrackedQueue<B>,
    pub flags: ur_queue_flags_t,
    /// This is there while the queue's commands go into a graph.
    pub capture: Mutex<Option<Membership<B>>>,
    pub device: Ref<Device<B>>,
    pub context: Ref<Context<B>>,
}

/// The back end's events for what the program sees as one command.
pub struct EventSpan<B: Backend> {
    /// The event of the first part, if there are several parts and they are timed.
    pub first: Option<Box<B::Event>>,
    pub last: B::Event,
}

impl<B: Backend> EventSpan<B> {
    /// The span of a command that has one part.
    #[inline(always)]
    pub fn of(event: B::Event) -> Self {
        Self {
            first: None,
            last: event,
        }
    }
}

impl<B: Backend> Queue<B> {
    fn new(
        context: &Object<Context<B>>,
        device: Ref<Device<B>>,
        backend: B::Queue,
        flags: ur_queue_flags_t,
    ) -> Ref<Self> {
        let native = backend.native();
        let queue = Object::new(Self {
            tracked: TrackedQueue::new(backend, flags),
            flags,
            capture: Mutex::default(),
            device,
            context: context.share(),
        });
        if let Ok(native) = native {
            let mut queues = context.queues.lock();
            queues
                .entry(native)
                .or_insert_with(|| Arc::downgrade(&queue));
        }
        queue
    }

    pub fn import(
        context: &Object<Context<B>>,
        native: NativeHandle<ur_queue_handle_t>,
        device: Option<&B::Device>,
    ) -> Result<Ref<Self>> {
        let imported = context.backend().imports()?.import_queue(native, device)?;
        let device = context.device_from_native(imported.native_device)?;
        let queue = Self::new(context, device, imported.queue, imported.flags);
        queue.tracked.ledger.expose();
        Ok(queue)
    }

    pub fn backend(&self) -> &B::Queue {
        self.tracked.backend()
    }

    pub fn is_timed(&self) -> bool {
        self.flags.contains(UR_QUEUE_FLAG_PROFILING_ENABLE)
    }

    /// All but the hottest entry points share this one copy of the back end's `submit`.
    #[inline(never)]
    pub fn submit(
        &self,
        command: Command<B>,
        submission: Submission<B>,
    ) -> Result<Option<B::Event>> {
        self.tracked.submit(command, submission)
    }

    /// Submits a command that is all of what the program sees as one.
    #[inline]
    pub fn submit_one(
        &self,
        command: Command<B>,
        submission: Submission<B>,
    ) -> Result<Option<EventSpan<B>>> {
        Ok(self.submit(command, submission)?.map(EventSpan::of))
    }

    #[inline(never)]
    fn submit_owned(
        &self,
        command: &OwnedCommand<B>,
        submission: Submission<B>,
    ) -> Result<Option<B::Event>> {
        if let OwnedCommand::HostTask(function) = command {
            let task = HostTask::new(function.for_one_run());
            let outcome = self.submit(Command::HostTask(task), submission);
            if outcome.is_err() {
                task.cancel();
            }
            return outcome;
        }
        command.lend(|command, grant| {
            let granted = Submission {
                grant,
                ..submission
            };
            self.submit(command, granted)
        })
    }

    /// Submits commands so that each runs after the one before. Together they count as `whole`: the
    /// first waits for its events, and the last blocks or gives its event.
    #[inline]
    pub fn submit_chain<'a>(
        &self,
        commands: impl IntoIterator<Item = &'a OwnedCommand<B>>,
        whole: Submission<B>,
    ) -> Result<Option<EventSpan<B>>> {
        let mut commands = commands.into_iter().peekable();
        let Some(first_command) = commands.next() else {
            return self.submit_one(Command::Marker, whole);
        };
        if commands.peek().is_none() {
            return Ok(self.submit_owned(first_command, whole)?.map(EventSpan::of));
        }

        // Only events keep the parts in order on an out-of-order queue.
        let links_by_events = self.tracked.id.is_none();
        let times_start = whole.wants_event && self.is_timed();
        let start = Submission {
            wants_event: links_by_events || times_start,
            ..Submission::after(whole.after)
        };
        let first = self.submit_owned(first_command, start)?;
        let mut latest = None;
        while let Some(command) = commands.next() {
            let previous = latest.as_ref().or(first.as_ref());
            let previous = previous.filter(|_| links_by_events);
            let after = previous.as_slice();
            let submission = match commands.peek() {
                Some(_) => Submission {
                    wants_event: links_by_events,
                    ..Submission::after(after)
                },
                None => Submission { after, ..whole },
            };
            latest = self.submit_owned(command, submission)?;
        }
        let first = first.filter(|_| times_start).map(Box::new);
        Ok(latest.map(|last| EventSpan { first, last }))
    }
}

impl<B: Backend> Drop for Queue<B> {
    fn drop(&mut self) {
        if let Ok(native) = self.backend().native() {
            // The entry may be that of another wrapper of the same native queue, which lives on.
            let mut queues = self.context.queues.lock();
            let listed = queues.get(&native);
            if listed.is_some_and(|queue| queue.strong_count() == 0) {
                queues.remove(&native);
            }
        }
        self.context.retire(&self.tracked.ledger);
    }
}

pub fn create<B: Backend>(call: &Checked<urQueueCreate>) -> Result {
    let context = call.hContext().object::<B>()?;
    let device = context.device(call.hDevice())?;
    let properties = call.pProperties().optional();
    let flags = properties.map(|given| given.flags).unwrap_or_default();
    for [one, other] in OPPOSITE_FLAGS {
        ensure!(
            !flags.contains(one | other),
            UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
            "choose {one:?} or {other:?}"
        );
    }
    let backend = context.backend().create_queue(&device.backend, flags)?;
    let queue = Queue::new(context, device.share(), backend, flags);
    call.phQueue().set(queue.retained_handle());
    Ok(())
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urQueueCreateWithNativeHandle>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    context.begin_interop()?;
    let device = call.hDevice().optional_object::<B>()?;
    let properties = call.pProperties().optional();
    let ownership = interop::ownership(properties.map(|given| given.isNativeHandleOwned));
    let native = call.hNativeQueue().native_or_zero(ownership);
    let queue = Queue::import(context, native, device.map(|device| &device.backend))?;
    call.phQueue().set(queue.retained_handle());
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urQueueGetInfo>) -> Result {
    let queue = call.hQueue().object::<B>()?;
    let is_device_default = queue.flags.contains(UR_QUEUE_FLAG_ON_DEVICE_DEFAULT);
    answer!(call, |reply| match call.propName {
        UR_QUEUE_INFO_CONTEXT => reply.value::<ur_context_handle_t>(queue.context.handle()),
        UR_QUEUE_INFO_DEVICE => reply.value::<ur_device_handle_t>(queue.device.handle()),
        UR_QUEUE_INFO_FLAGS => reply.value(queue.flags),
        UR_QUEUE_INFO_REFERENCE_COUNT => reply.number(queue.references()),
        UR_QUEUE_INFO_DEVICE_DEFAULT if is_device_default => reply.value(call.hQueue),
        UR_QUEUE_INFO_DEVICE_DEFAULT => reply.value(ur_queue_handle_t::default()),
        query => queue.backend().info(query, reply),
    })
}

pub fn get_native_handle<B: Backend>(call: &Checked<urQueueGetNativeHandle>) -> Result {
    let queue = call.hQueue().object::<B>()?;
    queue.context.begin_interop()?;
    call.phNativeQueue().set_native(queue.backend())?;
    queue.tracked.ledger.expose();
    Ok(())
}

pub fn finish<B: Backend>(call: &Checked<urQueueFinish>) -> Result {
    call.hQueue().object::<B>()?.tracked.finish()
}

pub fn flush<B: Backend>(call: &Checked<urQueueFlush>) -> Result {
    call.hQueue().object::<B>()?.backend().flush()
}

pub fn retain<B: Backend>(call: &Checked<urQueueRetain>) -> Result {
    call.hQueue().object::<B>()?.retain();
    Ok(())
}

/// Events keep a queue alive, so its last release cannot leave the flush to the driver.
pub fn release<B: Backend>(call: &Checked<urQueueRelease>) -> Result {
    if let Some(queue) = call.hQueue().object_for_release::<B>()? {
        // The queue's work has failed if this does, and the release must still succeed.
        let _ = queue.backend().flush();
    }
    // SAFETY: the handle is this call's, and nothing borrows the queue any more.
    unsafe { Object::<Queue<B>>::release(call.hQueue) }
}
