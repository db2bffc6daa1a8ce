//! The CUDA events that a stream keeps for reuse, since creating one costs more than recording it.
//!
//! One untimed event is kept where a single atomic swap reaches it. A program that holds few events
//! at a time never gets further, and so takes no lock.

use crate::driver::{Event, EventKind};
use crossbeam_utils::atomic::AtomicCell;
use parking_lot::Mutex;
use std::sync::Arc;

/// The most events that each list keeps.
const MAX_SPARES: usize = 1024;

type Nearest = AtomicCell<Option<Arc<Event>>>;

// The cell would otherwise fall back on a global lock.
const _: () = assert!(Nearest::is_lock_free());

#[derive(Default)]
pub struct SpareEvents {
    nearest: Nearest,
    untimed: Mutex<Vec<Arc<Event>>>,
    timed: Mutex<Vec<Arc<Event>>>,
}

impl SpareEvents {
    #[inline(always)]
    pub fn take(&self, kind: EventKind) -> Option<Arc<Event>> {
        if kind == EventKind::Untimed
            && let Some(event) = self.nearest.take()
        {
            return Some(event);
        }
        self.take_from_list(kind)
    }

    #[inline(always)]
    pub fn put(&self, event: Arc<Event>, kind: EventKind) {
        let for_list = match kind {
            EventKind::Untimed => self.nearest.swap(Some(event)),
            EventKind::Timed => Some(event),
        };
        if let Some(event) = for_list {
            self.put_in_list(event, kind);
        }
    }

    #[inline(never)]
    fn take_from_list(&self, kind: EventKind) -> Option<Arc<Event>> {
        self.list(kind).lock().pop()
    }

    #[inline(never)]
    fn put_in_list(&self, event: Arc<Event>, kind: EventKind) {
        let mut list = self.list(kind).lock();
        if list.len() < MAX_SPARES {
            list.push(event);
        }
    }

    fn list(&self, kind: EventKind) -> &Mutex<Vec<Arc<Event>>> {
        match kind {
            EventKind::Untimed => &self.untimed,
            EventKind::Timed => &self.timed,
        }
    }
}
