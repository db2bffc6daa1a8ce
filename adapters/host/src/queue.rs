//! A queue is one thread that runs commands in order, which also satisfies an out-of-order queue.

use crate::Host;
use crate::event::Event;
use crate::memory::{self, Buffer};
use backend::Event as _;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use ur_adapter_sdk::prelude::*;

pub type Work = Box<dyn FnOnce() + Send>;

pub struct Queue {
    jobs: mpsc::Sender<(Vec<Event>, Work, Event)>,
    pending: Arc<AtomicUsize>,
}

impl Queue {
    /// The thread ends when the queue is gone and its commands have run.
    pub fn start() -> Result<Self> {
        let (jobs, received) = mpsc::channel();
        let queue = Self {
            jobs,
            pending: Arc::default(),
        };
        let pending = queue.pending.clone();
        let run = move || {
            for (after, work, done) in received {
                after.iter().for_each(|event| drop(event.wait()));
                done.time(|| {
                    work();
                    pending.fetch_sub(1, SeqCst);
                });
            }
        };
        let thread = std::thread::Builder::new()
            .name("ur-host-queue".into())
            .spawn(run);
        thread.map(|_| queue).map_err(|error| {
            error!(
                UR_RESULT_ERROR_OUT_OF_RESOURCES,
                "cannot start a thread: {error}"
            )
        })
    }
}

/// An address, and the buffer that must outlive its use.
fn locate(place: Place<Host>) -> (Address, Option<Buffer>) {
    match place {
        Place::Pointer(address) => (address, None),
        Place::Buffer(buffer, offset) => (buffer.start.offset(offset), Some(buffer.clone())),
    }
}

fn prepare(command: Command<Host>) -> Result<Work> {
    let copy = |to, from, offsets: Vec<(usize, usize)>, bytes| -> Work {
        let places = [locate(to), locate(from)];
        Box::new(move || {
            let [to, from] = &places;
            offsets
                .iter()
                .for_each(|row| memory::copy(to.0.offset(row.0), from.0.offset(row.1), bytes));
        })
    };
    Ok(match command {
        Command::Launch(launch) => launch.kernel.prepare(launch)?,
        Command::Copy { to, from, bytes } => copy(to, from, vec![(0, 0)], bytes),
        Command::CopyRect { to, from, size } => copy(
            to.start,
            from.start,
            to.rows(size).zip(from.rows(size)).collect(),
            size[0],
        ),
        Command::Fill {
            to,
            pattern: &[byte],
            bytes,
        } => {
            let to = locate(to);
            Box::new(move || {
                let (start, _buffer) = &to;
                memory::fill(*start, byte, bytes);
            })
        }
        // The SDK's threads have the stack that the program's code expects.
        Command::HostTask(task) => Box::new(move || {
            let (is_running, ended) = mpsc::channel::<()>();
            ur_adapter_sdk::background::run(move || {
                task.run();
                drop(is_running);
            });
            let _ = ended.recv();
        }),
        Command::Map {
            buffer,
            offset,
            mapped,
            ..
        } => {
            mapped.set(buffer.start.offset(offset));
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
        let (work, event) = (prepare(command)?, Event::new());
        self.pending.fetch_add(1, SeqCst);
        let sent = self.jobs.send((
            submission.after.iter().copied().cloned().collect(),
            work,
            event.clone(),
        ));
        ensure!(
            sent.is_ok(),
            UR_RESULT_ERROR_DEVICE_LOST,
            "the queue's thread has ended; create a new queue"
        );
        if submission.blocking {
            event.wait()?;
        }
        Ok(submission.wants_event.then_some(event))
    }

    fn finish(&self) -> Result {
        self.submit(Command::Marker, Submission::new(&[], false, true))
            .map(drop)
    }

    fn info(&self, query: ur_queue_info_t, reply: &mut Reply) -> Result {
        if query == UR_QUEUE_INFO_EMPTY {
            reply.number(self.pending.load(SeqCst) == 0)
        } else {
            Ok(())
        }
    }
}
