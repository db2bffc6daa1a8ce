//! Pending work that may still write ordinary host memory.
//!
//! The driver reads the source of an upload at the time of the call, so it would miss what such work writes.
//! Each lane therefore knows which of it lies ahead, in its own stream or in those that it waits for.

use crate::event::{Mark, is_over};
use crate::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    /// A kernel or a graph, which ends by itself. A copy can wait for it.
    Device,
    /// Code on the host, which may be waiting for the caller. A copy must get in line behind it.
    Host,
}

#[derive(Default)]
pub struct Hazards {
    /// Spares nearly every command the lock.
    may_have_any: AtomicBool,
    /// Each with a mark behind the work.
    pending: Mutex<Vec<(Hazard, Arc<Mark>)>>,
}

impl Hazards {
    #[inline(always)]
    pub fn may_have_any(&self) -> bool {
        self.may_have_any.load(Relaxed)
    }

    /// `end` lies in the lane's own stream, and so behind all hazards that the lane had before.
    pub fn add(&self, hazard: Hazard, end: Arc<Mark>) {
        let mut pending = self.pending.lock();
        pending.retain(|earlier| earlier.0 > hazard);
        pending.push((hazard, end));
        self.may_have_any.store(true, Relaxed);
    }

    /// For a lane that waits for another.
    #[cold]
    pub fn inherit(&self, other: &Self) {
        if other.worst().is_none() {
            return;
        }
        let theirs = other.pending.lock().clone();
        let mut pending = self.pending.lock();
        pending.retain(|own| {
            !is_over(own.1.0) && !theirs.iter().any(|their| Arc::ptr_eq(&their.1, &own.1))
        });
        pending.extend(theirs);
        self.may_have_any.store(true, Relaxed);
    }

    /// The worst of those that are not over.
    pub fn worst(&self) -> Option<Hazard> {
        if !self.may_have_any() {
            return None;
        }
        let mut pending = self.pending.lock();
        pending.retain(|(_, end)| !is_over(end.0));
        self.may_have_any.store(!pending.is_empty(), Relaxed);
        pending.iter().map(|&(hazard, _)| hazard).max()
    }
}
