//! The limits and statistics of one pool.
//!
//! The counters only change under the heap's lock, so a change needs no atomic read and write in
//! one. They are atomics so that a query can read them without that lock.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Account {
    /// The pool's handle while it lives, or 0.
    pub handle: AtomicUsize,
    /// A larger block goes back to the driver when it is freed.
    pub largest_cached: Option<usize>,
    /// Whether no page may hold memory of this pool and of another.
    pub is_isolated: bool,
    /// The most that the program may hold at once.
    pub most_used: Option<usize>,
    /// A pool with a threshold keeps freed blocks until the program next waits, and then up to this
    /// much in all. Other pools share the heap's bound.
    pub threshold: Option<AtomicUsize>,
    /// What the program holds.
    pub used: Gauge,
    /// What the program holds, and the freed blocks that have not gone back to the driver.
    pub reserved: Gauge,
}

impl Account {
    pub fn is_over_threshold(&self) -> bool {
        self.threshold
            .as_ref()
            .is_some_and(|threshold| self.reserved.now() > threshold.load(Relaxed))
    }
}

/// A number of bytes, and the highest that it has been.
#[derive(Default)]
pub struct Gauge {
    now: AtomicUsize,
    high: AtomicUsize,
}

impl Gauge {
    pub fn now(&self) -> usize {
        self.now.load(Relaxed)
    }

    pub fn high(&self) -> usize {
        self.high.load(Relaxed)
    }

    pub fn reset_high(&self) {
        self.high.store(self.now(), Relaxed);
    }

    pub(super) fn add(&self, bytes: usize) {
        let now = self.now() + bytes;
        self.now.store(now, Relaxed);
        self.high.store(now.max(self.high()), Relaxed);
    }

    pub(super) fn subtract(&self, bytes: usize) {
        self.now.store(self.now() - bytes, Relaxed);
    }
}
