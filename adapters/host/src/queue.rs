//! Queues. A queue is one thread that runs commands in order, which also satisfies an out-of-order
//! queue.
//!
//! A command only borrows, so `submit` checks it and turns it into a closure that owns what it
//! needs. That closure cannot fail.

use crate::driver::Span;
use crate::event::Event;
use crate::{Host, kernel};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use ur_adapter_sdk::prelude::*;

/// A command, ready to run on the queue's thread.
pub type Work = Box<dyn FnOnce() + Send>;

struct Job {
    after: Vec<Event>,
    work: Work,
    event: Event,
}

pub struct Queue {
    jobs: mpsc::Sender<Job>,
    /// The number of commands that have not ended.
    pending: Arc<AtomicUsize>,
}

impl Queue {
    /// Starts the thread, which ends when the queue is gone and its commands have run.
    pub fn start() -> Result<Self> {
        let (jobs, received) = mpsc::channel();
        let queue = Self {
            jobs,
            pending: Arc::default(),
        };
        let pending = queue.pending.clone();
        let thread = std::thread::Builder::new().name("ur-host-queue".into());
        match thread.spawn(move || run_jobs(received, &pending)) {
            Ok(_) => Ok(queue),
            Err(error) => Err(error!(
                UR_RESULT_ERROR_OUT_OF_RESOURCES,
                "cannot start a thread: {error}"
            )),
        }
    }
}

fn run_jobs(jobs: mpsc::Receiver<Job>, pending: &AtomicUsize) {
    for Job { after, work, event } in jobs {
        for earlier in &after {
            earlier.wait_for_end();
        }
        event.record(|| {
            work();
            // This comes before the event's end, so that a finished queue is seen to be empty.
            pending.fetch_sub(1, SeqCst);
        });
    }
}

/// The memory of one side of a transfer.
fn span_at(place: Place<Host>, bytes: usize, grant: &Grant) -> Result<Span> {
    match place {
        Place::Pointer(address) => Ok(Span::of_program(grant.region(address, bytes)?)),
        Place::Buffer(buffer, offset) => buffer.slice(offset, bytes),
    }
}

/// The memory of each row of a rectangle.
fn rows_of(rect: Rect<Host>, size: [usize; 3], grant: &Grant) -> Result<Vec<Span>> {
    let [width, ..] = size;
    let whole = span_at(rect.start, rect.extent(size), grant)?;
    rect.rows(size)
        .map(|offset| whole.slice(offset, width))
        .collect()
}

/// Runs a host task on one of the SDK's threads, which have the stack that the program's code
/// expects, and waits for it.
fn run_host_task(task: HostTask) {
    let (is_running, ended) = mpsc::channel::<()>();
    ur_adapter_sdk::background::run(move || {
        task.run();
        drop(is_running);
    });
    let _ = ended.recv();
}

fn prepare(command: Command<Host>, grant: &Grant) -> Result<Work> {
    Ok(match command {
        Command::Launch(launch) => kernel::prepare(launch)?,
        Command::Copy { to, from, bytes } => {
            let to = span_at(to, bytes, grant)?;
            let from = span_at(from, bytes, grant)?;
            Box::new(move || to.copy_from(&from))
        }
        Command::CopyRect { to, from, size } => {
            let rows = std::iter::zip(rows_of(to, size, grant)?, rows_of(from, size, grant)?);
            Box::new(move || {
                for (to, from) in rows {
                    to.copy_from(&from);
                }
            })
        }
        Command::Fill {
            to,
            pattern: &[byte],
            bytes,
        } => {
            let to = span_at(to, bytes, grant)?;
            Box::new(move || to.fill(byte))
        }
        Command::HostTask(task) => Box::new(move || run_host_task(task)),
        // A buffer is host memory already, so mapping it moves nothing.
        Command::Map {
            buffer,
            offset,
            mapped,
            ..
        } => {
            mapped.set(buffer.start().offset(offset));
            Box::new(|| ())
        }
        Command::Marker
        | Command::Barrier
        | Command::Timestamp
        | Command::Unmap { .. }
        | Command::Prefetch { .. }
        | Command::Advise { .. } => Box::new(|| ()),
        other => return Err(other.unsupported()),
    })
}

impl backend::Native for Queue {}

impl backend::Queue<Host> for Queue {
    fn submit(
        &self,
        command: Command<Host>,
        submission: Submission<Host>,
    ) -> Result<Option<Event>> {
        let work = prepare(command, submission.grant)?;
        let event = Event::new();
        let job = Job {
            after: submission.after.iter().copied().cloned().collect(),
            work,
            event: event.clone(),
        };
        self.pending.fetch_add(1, SeqCst);
        ensure!(
            self.jobs.send(job).is_ok(),
            UR_RESULT_ERROR_DEVICE_LOST,
            "the queue's thread has ended; create a new queue"
        );
        if submission.blocking {
            event.wait_for_end();
        }
        Ok(submission.wants_event.then_some(event))
    }

    fn finish(&self) -> Result {
        self.submit(Command::Marker, Submission::after(&[]).blocking())?;
        Ok(())
    }

    fn info(&self, query: ur_queue_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_QUEUE_INFO_EMPTY => reply.number(self.pending.load(SeqCst) == 0),
            _ => Ok(()),
        }
    }
}
