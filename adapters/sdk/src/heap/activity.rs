//! Knowing which queues may have work, so that a free on an idle context needs no driver call.

use super::{Heap, Parked, State};
use crate::Result;
use crate::backend::{Backend, Queue as _};
use crate::command::{Command, Submission};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// The heap does not list the queue, and has a fence behind all of its work.
const FENCED: u64 = 0;
const BUSY: u64 = 1;
/// Listed, but all of its work is complete.
const IDLE: u64 = 2;
/// From here on, each value stands for one call of `finish` that is under way.
const FINISHING: u64 = 3;

/// A back end's queue, with what the heap knows of its work.
pub struct Stream<B: Backend> {
    pub queue: B::Queue,
    activity: AtomicU64,
    finishes: AtomicU64,
    /// The program has the native queue, so there may be work that we have not seen.
    exposed: AtomicBool,
}

impl<B: Backend> Stream<B> {
    pub fn new(queue: B::Queue) -> Arc<Self> {
        Arc::new(Self { queue, activity: FENCED.into(), finishes: FINISHING.into(), exposed: false.into() })
    }

    #[inline(always)]
    pub fn submit(
        self: &Arc<Self>,
        heap: &Heap<B>,
        command: Command<B>,
        how: Submission<B>,
    ) -> Result<Option<B::Event>> {
        let event = self.queue.submit(command, how);
        // This follows the submission, so a fence that takes the mark away lies behind the command.
        if self.activity.load(SeqCst) != BUSY {
            self.mark_busy(heap);
        }
        event
    }

    #[inline(never)]
    fn mark_busy(self: &Arc<Self>, heap: &Heap<B>) {
        if self.activity.fetch_update(SeqCst, SeqCst, |now| (now != FENCED).then_some(BUSY)).is_err() {
            let mut state = heap.state.lock();
            state.active.insert(Arc::as_ptr(self).addr(), self.clone());
            self.activity.store(BUSY, SeqCst);
        }
    }

    pub fn finish(&self) -> Result {
        let this_call = self.finishes.fetch_add(1, Relaxed);
        let _ = self.activity.compare_exchange(BUSY, this_call, SeqCst, SeqCst);
        self.queue.finish()?;
        let _ = self.activity.compare_exchange(this_call, IDLE, SeqCst, SeqCst);
        Ok(())
    }

    pub fn expose(self: &Arc<Self>, heap: &Heap<B>) {
        self.exposed.store(true, SeqCst);
        self.mark_busy(heap);
    }

    /// For a queue that is going away: its work may still be running.
    pub fn retire(self: &Arc<Self>, heap: &Heap<B>) {
        let mut state = heap.state.lock();
        if let Some(stream) = state.active.remove(&Arc::as_ptr(self).addr()) {
            state.fence(&stream);
        }
        heap.settle(state, usize::MAX);
    }
}

impl<B: Backend> State<B> {
    /// Puts a fence behind the work of every queue that may have some.
    #[inline]
    pub(super) fn fence_all(&mut self) {
        if !self.active.is_empty() {
            let mut active = std::mem::take(&mut self.active);
            active.retain(|_, stream| self.fence(stream));
            self.active = active;
        }
    }

    /// Returns whether the queue must stay listed.
    fn fence(&mut self, stream: &Stream<B>) -> bool {
        let exposed = stream.exposed.load(SeqCst);
        if exposed || stream.activity.swap(FENCED, SeqCst) != IDLE {
            match stream.queue.submit(Command::Marker, Submission::new(&[], true, false)) {
                Ok(Some(marker)) => self.parked.push_back(Parked::Fence(Arc::new(marker))),
                _ => drop(stream.queue.finish()),
            }
        }
        exposed
    }
}
