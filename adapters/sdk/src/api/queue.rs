use super::prelude::*;
use crate::heap::Stream;
use backend::{Context as _, Queue as _};
use std::sync::Arc;

pub struct Queue<B: Backend> {
    stream: Arc<Stream<B>>,
    pub flags: ur_queue_flags_t,
    pub device: Ref<Device<B>>,
    pub context: Ref<Context<B>>,
}

impl<B: Backend> Queue<B> {
    pub fn backend(&self) -> &B::Queue {
        &self.stream.queue
    }

    #[inline(never)]
    pub fn submit(&self, command: Command<B>, submission: Submission<B>) -> Result<Option<B::Event>> {
        self.submit_inlined(command, submission)
    }

    #[inline(always)]
    pub fn submit_inlined(&self, command: Command<B>, submission: Submission<B>) -> Result<Option<B::Event>> {
        self.stream.submit(&self.context.heap, command, submission)
    }

    /// Submits commands so that each runs after the one before. They count as one.
    #[inline]
    pub fn submit_chain<'a>(
        &self,
        mut commands: impl Iterator<Item = Command<'a, B>>,
        whole: Submission<B>,
    ) -> Result<Option<B::Event>> {
        let mut command = commands.next().unwrap_or(Command::Marker);
        let Some(second) = commands.next() else { return self.submit(command, whole) };
        let needs_events = self.flags.contains(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let mut previous = self.submit(command, Submission::new(whole.after, needs_events, false))?;
        command = second;
        for next in commands {
            let command = std::mem::replace(&mut command, next);
            previous =
                self.submit(command, Submission::new(previous.as_ref().as_slice(), needs_events, false))?;
        }
        self.submit(command, Submission { after: previous.as_ref().as_slice(), ..whole })
    }
}

impl<B: Backend> Drop for Queue<B> {
    fn drop(&mut self) {
        self.stream.retire(&self.context.heap);
    }
}

pub unsafe fn create<B: Backend>(a: urQueueCreate) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    let device = context.device(a.hDevice)?;
    let flags = a.pProperties.as_ref().map(|properties| properties.flags).unwrap_or_default();
    for (one, other) in [
        (UR_QUEUE_FLAG_PRIORITY_LOW, UR_QUEUE_FLAG_PRIORITY_HIGH),
        (UR_QUEUE_FLAG_SUBMISSION_BATCHED, UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE),
    ] {
        ensure!(
            !flags.contains(one | other),
            UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
            "choose {one:?} or {other:?}"
        );
    }
    let stream = Stream::new(context.backend().create_queue(&device.backend, flags)?);
    put(a.phQueue, Object::publish(Queue { stream, flags, device: device.share(), context: context.share() }))
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urQueueCreateWithNativeHandle) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?.for_interop()?;
    let device = Object::<Device<B>>::optional(a.hDevice)?;
    // A native queue may be 0: that is CUDA's default stream.
    let owned = a.pProperties.as_ref().is_some_and(|properties| properties.isNativeHandleOwned.into());
    let import = backend::Import { native: a.hNativeQueue.0, owned };
    let (queue, device, flags) =
        context.backend().import_queue(import, device.map(|device| &device.backend))?;
    let (stream, device) = (Stream::new(queue), context.device_from_native(device)?);
    stream.expose(&context.heap);
    put(a.phQueue, Object::publish(Queue { stream, flags, device, context: context.share() }))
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
    queue.stream.expose(&queue.context.heap);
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
