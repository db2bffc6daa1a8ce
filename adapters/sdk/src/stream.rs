//! A back end's queue, with the ledger that tells the heap what its commands may touch.

use crate::backend::{Backend, Event as _, Queue as _};
use crate::command::{Address, Argument, Command, Place, Submission};
use crate::heap::{ANY_WORK, EventFence, Fence, Heap, LOWEST_ADDRESS, Ledger, Marker, QueueId};
use crate::{Result, callback, host_task};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// No process has memory from here on, so such a word is a floating-point number or a negative one.
const BEYOND_ADDRESSES: Address = Address(1 << 56);

pub struct Stream<B: Backend> {
    queue: Arc<Marked<B>>,
    pub ledger: Arc<Ledger>,
    /// Only a queue that runs in order has one.
    pub id: Option<QueueId>,
}

struct Marked<B: Backend>(B::Queue);

impl<B: Backend> Marker for Marked<B> {
    fn mark(&self) -> Result<Arc<dyn Fence>> {
        let event = self
            .0
            .submit(Command::Marker, Submission::new(&[], true, false))?;
        event
            .map(EventFence::of)
            .ok_or_else(|| crate::Error::unsupported("events"))
    }
}

impl<B: Backend> Stream<B> {
    pub fn new(queue: B::Queue, is_in_order: bool) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let queue = Arc::new(Marked(queue));
        let ledger = Heap::get().new_ledger(Arc::downgrade(&queue) as _);
        Self {
            queue,
            ledger,
            id: is_in_order.then(|| QueueId(MADE.fetch_add(1, Relaxed))),
        }
    }

    #[inline(always)]
    pub fn backend(&self) -> &B::Queue {
        &self.queue.0
    }

    #[inline(always)]
    pub fn submit(
        &self,
        command: Command<B>,
        submission: Submission<B>,
    ) -> Result<Option<B::Event>> {
        if submission.blocking {
            return self.submit_and_wait(command, submission);
        }
        let may_wait_for_host =
            !submission.after.is_empty() || matches!(command, Command::HostTask(_));
        if may_wait_for_host && host_task::host_tasks_are_pending() {
            self.ledger.close_named();
        }
        if B::SHARES_EVENTS {
            return self.submit_with_fence(command, submission);
        }
        let event = self.backend().submit(command, submission);
        self.ledger.note(ANY_WORK);
        for_each_address(
            command,
            #[inline(always)]
            |address| self.ledger.note(address),
        );
        event
    }

    /// The command's own event tells when it is done with its memory, so a free waits for nothing else.
    #[inline(always)]
    fn submit_with_fence(
        &self,
        command: Command<B>,
        submission: Submission<B>,
    ) -> Result<Option<B::Event>> {
        let mut addresses = SmallVec::<[Address; 8]>::new();
        for_each_address(command, |address| addresses.push(address));
        let wants_event = submission.wants_event || !addresses.is_empty();
        let follows = if self.id.is_some() && !addresses.is_empty() {
            self.ledger.position()
        } else {
            0
        };
        let outcome = self.backend().submit(
            command,
            Submission {
                wants_event,
                ..submission
            },
        );
        self.ledger.note(ANY_WORK);
        match outcome? {
            Some(event) if !addresses.is_empty() => {
                let shared = submission.wants_event.then(|| event.share()).transpose();
                self.ledger
                    .note_fenced(&addresses, EventFence::of(event), follows);
                shared
            }
            event => Ok(event),
        }
    }

    /// A command that has completed needs no note, and in an in-order queue neither do those before it.
    #[inline(never)]
    fn submit_and_wait(
        &self,
        command: Command<B>,
        submission: Submission<B>,
    ) -> Result<Option<B::Event>> {
        callback::before_waiting();
        if host_task::host_tasks_are_pending() {
            self.ledger.close_named();
        }
        let submit = || self.backend().submit(command, submission);
        let event = if self.id.is_some() {
            self.ledger.finish(submit)
        } else {
            submit()
        };
        if event.is_err() {
            self.ledger.note(ANY_WORK);
        }
        Heap::get().after_wait();
        event
    }

    pub fn finish(&self) -> Result {
        callback::before_waiting();
        self.ledger.finish(|| self.backend().finish())?;
        Heap::get().after_wait();
        Ok(())
    }
}

impl<B: Backend> Drop for Stream<B> {
    fn drop(&mut self) {
        self.ledger.retire(|| drop(self.backend().finish()));
    }
}

/// Calls `visit` with each address that a command names, which may or may not be USM.
#[inline(always)]
pub fn for_each_address<B: Backend>(command: Command<B>, mut visit: impl FnMut(Address)) {
    let mut visit = |address| {
        if (LOWEST_ADDRESS..BEYOND_ADDRESSES).contains(&address) {
            visit(address);
        }
    };
    let mut visit_place = |place: Place<B>| {
        if let Place::Pointer(address) = place {
            visit(address);
        }
    };
    match command {
        Command::Launch(launch) => {
            for (_, argument) in launch.arguments {
                match *argument {
                    Argument::Pointer(address) => visit(address),
                    // SYCL passes a struct by value, with the pointers that it holds.
                    Argument::Value(bytes) if bytes.len() >= size_of::<usize>() => bytes
                        .as_chunks()
                        .0
                        .iter()
                        .for_each(|&word| visit(Address(usize::from_ne_bytes(word)))),
                    _ => {}
                }
            }
        }
        Command::Copy { to, from, .. } => [to, from].into_iter().for_each(visit_place),
        Command::CopyRect { to, from, .. } => {
            [to.start, from.start].into_iter().for_each(visit_place)
        }
        Command::Fill { to, .. } => visit_place(to),
        Command::Prefetch { start, .. } | Command::Advise { start, .. } => visit(start),
        Command::ImageTransfer { host, .. }
        | Command::Variable { host, .. }
        | Command::Pipe { host, .. } => visit(host),
        _ => {}
    }
}
