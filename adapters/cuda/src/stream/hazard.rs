//! Pending work that may still write ordinary host memory.
//!
//! The driver reads the source of an upload at the time of the call, so it would miss what such
//! work writes. Each stream therefore knows which of it lies ahead, in the stream itself or in
//! those that it waits for. A hazard is only forgotten once its work is known to be over.

use crate::driver::Event;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The kinds of such work, the milder one first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    /// A kernel or a graph, which ends by itself. A copy can wait for it.
    Device,
    /// Code on the host, which may be waiting for the caller. A copy must get in line behind it.
    Host,
}

#[derive(Clone)]
struct Pending {
    hazard: Hazard,
    /// This lies behind the work.
    end: Arc<Event>,
}

#[derive(Default)]
pub struct Hazards {
    /// This flag spares nearly every command the lock.
    may_have_any: AtomicBool,
    pending: Mutex<Vec<Pending>>,
}

impl Hazards {
    #[inline(always)]
    pub fn may_have_any(&self) -> bool {
        self.may_have_any.load(Relaxed)
    }

    /// Adds work of the stream's own. Its `end` lies behind all earlier hazards, and so stands for
    /// those that are no worse.
    pub fn add(&self, hazard: Hazard, end: Arc<Event>) {
        let mut pending = self.pending.lock();
        pending.retain(|earlier| earlier.hazard > hazard);
        pending.push(Pending { hazard, end });
        self.may_have_any.store(true, Relaxed);
    }

    /// Adds the hazards of a stream that this one waits for.
    #[cold]
    pub fn inherit(&self, other: &Self) {
        if other.worst().is_none() {
            return;
        }
        // The other lock is let go of first, since that stream may be inheriting from this one.
        let inherited = other.pending.lock().clone();
        let is_inherited = |own: &Pending| {
            inherited
                .iter()
                .any(|theirs| Arc::ptr_eq(&theirs.end, &own.end))
        };
        let mut pending = self.pending.lock();
        pending.retain(|own| !own.end.is_over() && !is_inherited(own));
        pending.extend(inherited);
        self.may_have_any.store(true, Relaxed);
    }

    /// The worst of the hazards that are not over.
    pub fn worst(&self) -> Option<Hazard> {
        if !self.may_have_any() {
            return None;
        }
        let mut pending = self.pending.lock();
        pending.retain(|work| !work.end.is_over());
        self.may_have_any.store(!pending.is_empty(), Relaxed);
        pending.iter().map(|work| work.hazard).max()
    }
}
