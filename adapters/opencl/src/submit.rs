//! Turns each command into the driver's, on a queue.
//!
//! A command gets an event only if the caller needs one or the driver is faster for it. One that
//! becomes several of the driver's gives the caller's event to the last of them, and returns the
//! event of the first, which a timed queue keeps for the command's start.

use crate::driver::{self, Enqueue, EventId, Status};
use crate::event::Event;
use crate::graph::Graph;
use crate::query::forward;
use crate::queue::Queue;
use crate::timestamp::Stamper;
use crate::{OpenCl, transfer};
use opencl_sys::CL_QUEUE_SIZE;
use smallvec::SmallVec;
use std::any::Any;
use ur_adapter_sdk::backend::Event as _;
use ur_adapter_sdk::background;
use ur_adapter_sdk::prelude::*;

impl backend::Queue<OpenCl> for Queue {
    #[inline]
    fn submit(
        &self,
        command: Command<OpenCl>,
        submission: Submission<OpenCl>,
    ) -> Result<Option<Event>> {
        // A native command runs the program's code, which may use this queue itself.
        let held_tail = match command {
            Command::Native { .. } => None,
            _ => Some(self.tail.lock()),
        };
        let outcome = enqueue_submission(self, command, submission);
        let mut tail = held_tail.unwrap_or_else(|| self.tail.lock());

        // A command that fails may have queued some of its parts, so it counts too.
        tail.command_count += 1;
        tail.has_other_work = true;
        let mut event = outcome?;
        let kept = match &event {
            Some(event) if submission.wants_event || submission.blocking => event.share().ok(),
            _ => event.take(),
        };
        tail.has_other_work = !self.is_in_order || kept.is_none();
        // The earlier event is released when this function returns, outside the lock.
        let _earlier = std::mem::replace(&mut tail.event, kept);
        drop(tail);

        if submission.blocking
            && let Some(event) = &event
        {
            event.wait()?;
        }
        Ok(event.filter(|_| submission.wants_event))
    }

    fn finish(&self) -> Result {
        self.wait_until_idle()
    }

    fn flush(&self) -> Result {
        self.handle.flush()
    }

    fn info(&self, query: ur_queue_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_QUEUE_INFO_EMPTY => reply.number(self.is_empty()?),
            UR_QUEUE_INFO_SIZE => forward(self.handle.info(CL_QUEUE_SIZE), reply),
            _ => Ok(()),
        }
    }
}

/// Returns the command's event, if it has got one.
#[inline]
fn enqueue_submission(
    queue: &Queue,
    command: Command<OpenCl>,
    submission: Submission<OpenCl>,
) -> Result<Option<Event>> {
    let wait_list: SmallVec<[EventId; 16]> = submission
        .after
        .iter()
        .map(|event| event.handle.id())
        .collect();
    let enqueue = Enqueue::on(&queue.handle).after(&wait_list);

    if let Command::Timestamp = command {
        return enqueue_timestamp(queue, enqueue).map(Some);
    }
    let needs_event = submission.wants_event || submission.blocking;
    if !needs_event && !queue.context.is_faster_with_events {
        enqueue_command(queue, command, submission.grant, enqueue)?;
        return Ok(None);
    }

    let mut first = None;
    let last = enqueue.with_event(|enqueue| {
        first = enqueue_command(queue, command, submission.grant, enqueue)?;
        Ok(())
    })?;
    let first = first.filter(|_| queue.is_timed);
    Ok(Some(Event::spanning(first, last)))
}

/// Returns the event of the first of the driver's commands, if there are several.
#[inline]
fn enqueue_command(
    queue: &Queue,
    command: Command<OpenCl>,
    grant: &Grant,
    enqueue: Enqueue,
) -> Result<Option<driver::Event>> {
    let context = &queue.context;
    match command {
        Command::Launch(launch) => launch.kernel.launch(launch, enqueue)?,
        // OpenCL migrates on its own, and no driver acts on the extension's advice.
        Command::Marker | Command::Prefetch { .. } | Command::Advise { .. } => enqueue.marker()?,
        Command::Barrier => enqueue.barrier()?,
        Command::HostTask(task) => return enqueue_host_task(queue, task, enqueue).map(Some),
        Command::Native { enqueue: work, .. } => return enqueue_native(queue, work, enqueue),
        Command::Graph(graph) => {
            return match (graph as &dyn Any).downcast_ref::<Graph>() {
                Some(graph) => graph.run(enqueue).map(Some),
                None => Err(command.unsupported()),
            };
        }
        _ => {
            let transfer = |enqueue: Enqueue| transfer::enqueue(context, command, grant, enqueue);
            return match &context.downloads {
                Some(downloads) => {
                    downloads.keep_order(&context.handle, command, enqueue, transfer)
                }
                None => transfer(enqueue),
            };
        }
    }
    Ok(None)
}

fn enqueue_timestamp(queue: &Queue, enqueue: Enqueue) -> Result<Event> {
    let mut stamper = queue.stamper.lock();
    let stamper = match &mut *stamper {
        Some(stamper) => stamper,
        None => stamper.insert(Stamper::create(queue)?),
    };
    stamper.enqueue(enqueue).map(Event::new)
}

/// A host task is two markers. The first starts the task on a thread of ours, and the second waits
/// for a user event that the task sets at its end. Returns the event of the first.
fn enqueue_host_task(queue: &Queue, task: HostTask, enqueue: Enqueue) -> Result<driver::Event> {
    let done = driver::Event::create_user(&queue.context.handle)?;
    let signal = done.share()?;
    let run_task = move || {
        task.run();
        let _ = signal.set_complete();
    };
    let ready = enqueue.marker_event()?;
    enqueue.after(&[done.id()]).marker()?;

    // This comes last, since nothing may fail once the task can start.
    let start_task = Box::new(|| background::run(run_task));
    if let Err(error) = ready.on_status(Status::Complete, start_task) {
        // The task will never run, so the queue must not wait for it.
        let _ = done.set_complete();
        return Err(error);
    }
    Ok(ready)
}

/// Lets the program queue its own work, and ends that with a marker. Returns the event that comes
/// before the work, if there is one.
fn enqueue_native(
    queue: &Queue,
    work: &dyn Fn(),
    enqueue: Enqueue,
) -> Result<Option<driver::Event>> {
    // With no wait list a barrier would wait for all earlier work, which nobody has asked for.
    let first = if enqueue.has_wait_list() {
        Some(enqueue.with_event(|enqueue| enqueue.barrier())?)
    } else if queue.is_timed {
        Some(enqueue.marker_event()?)
    } else {
        None
    };
    work();
    enqueue.after(&[]).marker()?;
    Ok(first)
}
