use super::prelude::*;
use crate::stream::Stream;
use backend::{Context as _, Queue as _};
use std::sync::Arc;

pub struct Queue<B: Backend> {
    pub stream: Stream<B>,
    pub flags: ur_queue_flags_t,
    pub device: Ref<Device<B>>,
    pub context: Ref<Context<B>>,
}

/// The events of what the program sees as one command.
pub struct Span<B: Backend> {
    /// The first part's, if there are several and they are timed.
    pub first: Option<Box<B::Event>>,
    pub last: B::Event,
}

impl<B: Backend> Span<B> {
    #[inline(always)]
    pub fn of(last: B::Event) -> Self {
        Self { first: None, last }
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
        let stream = Stream::new(
            backend,
            !flags.contains(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        );
        let queue = Object::new(Self {
            stream,
            flags,
            device,
            context: context.share(),
        });
        if let Ok(native) = native {
            context
                .queues
                .lock()
                .entry(native)
                .or_insert_with(|| Arc::downgrade(&queue));
        }
        queue
    }

    pub fn import(
        context: &Object<Context<B>>,
        import: backend::Import,
        device: Option<&B::Device>,
    ) -> Result<Ref<Self>> {
        let (backend, device, flags) = context.backend().import_queue(import, device)?;
        let queue = Self::new(context, context.device_from_native(device)?, backend, flags);
        queue.stream.ledger.expose();
        Ok(queue)
    }

    pub fn backend(&self) -> &B::Queue {
        self.stream.backend()
    }

    pub fn is_timed(&self) -> bool {
        self.flags.contains(UR_QUEUE_FLAG_PROFILING_ENABLE)
    }

    #[inline(never)]
    pub fn submit(
        &self,
        command: Command<B>,
        submission: Submission<B>,
    ) -> Result<Option<B::Event>> {
        self.stream.submit(command, submission)
    }

    /// Submits commands so that each runs after the one before. They count as one.
    #[inline]
    pub fn submit_chain<'a>(
        &self,
        mut commands: impl Iterator<Item = Command<'a, B>>,
        whole: Submission<B>,
    ) -> Result<Option<Span<B>>> {
        let mut command = commands.next().unwrap_or(Command::Marker);
        let Some(second) = commands.next() else {
            return Ok(self.submit(command, whole)?.map(Span::of));
        };
        let needs_events = self
            .flags
            .contains(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let times_start = whole.wants_event && self.is_timed();
        let first = self.submit(
            command,
            Submission::new(whole.after, needs_events || times_start, false),
        )?;
        let mut previous = None;
        command = second;
        for next in commands {
            let after = previous
                .as_ref()
                .or(first.as_ref())
                .filter(|_| needs_events);
            previous = self.submit(
                command,
                Submission::new(after.as_slice(), needs_events, false),
            )?;
            command = next;
        }
        let after = previous
            .as_ref()
            .or(first.as_ref())
            .filter(|_| needs_events);
        let last = self.submit(
            command,
            Submission {
                after: after.as_slice(),
                ..whole
            },
        )?;
        Ok(last.map(|last| Span {
            first: first.filter(|_| times_start).map(Box::new),
            last,
        }))
    }
}

impl<B: Backend> Drop for Queue<B> {
    fn drop(&mut self) {
        if let Ok(native) = self.backend().native() {
            let mut queues = self.context.queues.lock();
            if queues
                .get(&native)
                .is_some_and(|queue| queue.strong_count() == 0)
            {
                queues.remove(&native);
            }
        }
        self.context.retire(&self.stream.ledger);
    }
}

pub unsafe fn create<B: Backend>(a: urQueueCreate) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    let device = context.device(a.hDevice)?;
    let flags = a
        .pProperties
        .as_ref()
        .map(|properties| properties.flags)
        .unwrap_or_default();
    for (one, other) in [
        (UR_QUEUE_FLAG_PRIORITY_LOW, UR_QUEUE_FLAG_PRIORITY_HIGH),
        (
            UR_QUEUE_FLAG_SUBMISSION_BATCHED,
            UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
        ),
    ] {
        ensure!(
            !flags.contains(one | other),
            UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
            "choose {one:?} or {other:?}"
        );
    }
    let queue = Queue::new(
        context,
        device.share(),
        context.backend().create_queue(&device.backend, flags)?,
        flags,
    );
    queue.retain();
    put(a.phQueue, queue.handle())
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urQueueCreateWithNativeHandle) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?.for_interop()?;
    let device = Object::<Device<B>>::optional(a.hDevice)?;
    // A native queue may be 0: that is CUDA's default stream.
    let owned = a
        .pProperties
        .as_ref()
        .is_some_and(|properties| properties.isNativeHandleOwned.into());
    let import = backend::Import {
        native: a.hNativeQueue.0,
        owned,
    };
    let queue = Queue::import(context, import, device.map(|device| &device.backend))?;
    queue.retain();
    put(a.phQueue, queue.handle())
}

pub unsafe fn get_info<B: Backend>(a: urQueueGetInfo) -> Result {
    let queue = Object::<Queue<B>>::get(a.hQueue)?;
    answer!(a, |reply| match a.propName {
        UR_QUEUE_INFO_CONTEXT => reply.value::<ur_context_handle_t>(queue.context.handle()),
        UR_QUEUE_INFO_DEVICE => reply.value::<ur_device_handle_t>(queue.device.handle()),
        UR_QUEUE_INFO_FLAGS => reply.value(queue.flags),
        UR_QUEUE_INFO_REFERENCE_COUNT => reply.number(queue.references()),
        UR_QUEUE_INFO_DEVICE_DEFAULT if queue.flags.contains(UR_QUEUE_FLAG_ON_DEVICE_DEFAULT) =>
            reply.value(a.hQueue),
        UR_QUEUE_INFO_DEVICE_DEFAULT => reply.value(ur_queue_handle_t::default()),
        query => queue.backend().info(query, reply),
    })
}

pub unsafe fn get_native_handle<B: Backend>(a: urQueueGetNativeHandle) -> Result {
    let queue = Object::<Queue<B>>::get(a.hQueue)?;
    queue.context.for_interop()?;
    put_native(a.phNativeQueue, queue.backend().native())?;
    queue.stream.ledger.expose();
    Ok(())
}

pub unsafe fn finish<B: Backend>(a: urQueueFinish) -> Result {
    Object::<Queue<B>>::get(a.hQueue)?.stream.finish()
}

pub unsafe fn flush<B: Backend>(a: urQueueFlush) -> Result {
    Object::<Queue<B>>::get(a.hQueue)?.backend().flush()
}

/// No queue of ours captures graphs, and libsycl asks before each submission.
pub unsafe fn is_graph_capture_enabled<B: Backend>(a: urQueueIsGraphCaptureEnabledExp) -> Result {
    Object::<Queue<B>>::get(a.hQueue)?;
    put(a.pResult, false.into())
}

/// Events keep a queue alive, so its last release cannot leave the flush to the driver.
pub unsafe fn release<B: Backend>(a: urQueueRelease) -> Result {
    if let Some(queue) = Object::<Queue<B>>::get_for_release(a.hQueue)? {
        // The queue's work has failed if this does, and the release must still succeed.
        let _ = queue.backend().flush();
    }
    Object::<Queue<B>>::release(a.hQueue)
}

pub unsafe fn retain<B: Backend>(a: urQueueRetain) -> Result {
    Object::<Queue<B>>::get(a.hQueue).map(Object::retain)
}
