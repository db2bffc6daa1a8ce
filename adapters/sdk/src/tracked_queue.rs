//! A back end's queue, with the ledger that tells the heap what its commands may touch.
//!
//! Every command of the program's passes through here. It is noted in the ledger only after it has
//! been submitted, which the ledger relies on.

use crate::backend::{Backend, Event as _, Queue as _};
use crate::command::{Address, Argument, Command, ImageEnd, Place, Submission};
use crate::heap::{
    ANY_BLOCK, ANY_WORK, EventFence, Fence, Heap, LOWEST_ADDRESS, Ledger, MarkerQueue, QueueId,
};
use crate::{Error, Result, callback, host_task};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use ur_api::*;

/// No process has memory from here on, so such a word is a floating-point number or a negative one.
const BEYOND_ADDRESSES: Address = Address(1 << 56);

pub struct TrackedQueue<B: Backend> {
    /// The ledger holds this weakly, to queue its markers.
    queue: Arc<BackendQueue<B>>,
    pub ledger: Arc<Ledger>,
    /// Only a queue that runs in order has one.
    pub id: Option<QueueId>,
}

struct BackendQueue<B: Backend>(B::Queue);

impl<B: Backend> MarkerQueue for BackendQueue<B> {
    fn queue_marker(&self) -> Result<Arc<dyn Fence>> {
        let submission = Submission::after(&[]).with_event();
        match self.0.submit(Command::Marker, submission)? {
            Some(event) => Ok(EventFence::of(event)),
            None => Err(Error::unsupported("events")),
        }
    }
}

impl<B: Backend> TrackedQueue<B> {
    pub fn new(queue: B::Queue, flags: ur_queue_flags_t) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let is_in_order = !flags.contains(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let queue = Arc::new(BackendQueue(queue));
        let ledger = Heap::get().new_ledger(Arc::<BackendQueue<B>>::downgrade(&queue));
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
        let outcome = self.backend().submit(command, submission);
        self.ledger.note(ANY_WORK);
        for_each_address(
            command,
            #[inline(always)]
            |address| self.ledger.note(address),
        );
        outcome
    }

    /// The command's own event tells when it is done with its memory, so a free waits for nothing
    /// else.
    #[inline(always)]
    fn submit_with_fence(
        &self,
        command: Command<B>,
        submission: Submission<B>,
    ) -> Result<Option<B::Event>> {
        let mut addresses = SmallVec::<[Address; 8]>::new();
        for_each_address(command, |address| addresses.push(address));
        let names_memory = !addresses.is_empty();
        // In an in-order queue, this command's fence will also stand for the earlier ones.
        let follows = if self.id.is_some() && names_memory {
            self.ledger.position()
        } else {
            0
        };
        let with_fence = Submission {
            wants_event: submission.wants_event || names_memory,
            ..submission
        };
        let outcome = self.backend().submit(command, with_fence);
        self.ledger.note(ANY_WORK);
        match outcome? {
            Some(event) if names_memory => {
                let for_caller = if submission.wants_event {
                    event.share().map(Some)
                } else {
                    Ok(None)
                };
                let fence = EventFence::of(event);
                self.ledger.note_fenced(&addresses, fence, follows);
                for_caller
            }
            event => Ok(event),
        }
    }

    /// A command that has completed needs no note, and in an in-order queue neither do those before
    /// it.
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
        let outcome = if self.id.is_some() {
            self.ledger.finish(submit)
        } else {
            submit()
        };
        if outcome.is_err() {
            self.ledger.note(ANY_WORK);
        }
        Heap::get().after_wait();
        outcome
    }

    /// Runs `submit`, which queues work that the SDK knows nothing about. That work counts as
    /// naming every block.
    pub fn submit_unknown<T>(&self, submit: impl FnOnce(&B::Queue) -> T) -> T {
        if host_task::host_tasks_are_pending() {
            self.ledger.close_named();
        }
        let outcome = submit(self.backend());
        self.ledger.note(ANY_WORK);
        self.ledger.note(ANY_BLOCK);
        outcome
    }

    pub fn finish(&self) -> Result {
        callback::before_waiting();
        self.ledger.finish(|| self.backend().finish())?;
        Heap::get().after_wait();
        Ok(())
    }
}

impl<B: Backend> Drop for TrackedQueue<B> {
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
                    Argument::Value(bytes) if bytes.len() >= size_of::<usize>() => {
                        let (words, _) = bytes.as_chunks();
                        for &word in words {
                            visit(Address(usize::from_ne_bytes(word)));
                        }
                    }
                    _ => {}
                }
            }
        }
        Command::Copy { to, from, .. } => {
            visit_place(to);
            visit_place(from);
        }
        Command::CopyRect { to, from, .. } => {
            visit_place(to.start);
            visit_place(from.start);
        }
        Command::BindlessCopy { to, from, .. } => {
            for end in [to, from] {
                if let ImageEnd::Linear(rect) = end {
                    visit_place(rect.start);
                }
            }
        }
        Command::Fill { to, .. } => visit_place(to),
        Command::Prefetch { start, .. } | Command::Advise { start, .. } => visit(start),
        Command::ImageTransfer { host, .. }
        | Command::Variable { host, .. }
        | Command::Pipe { host, .. } => visit(host),
        _ => {}
    }
}
