//! A lock that an exit from a signal handler cannot hang on.
//!
//! A handler may call `exit` while its thread is inside the tracer. The exit handlers then make
//! calls, or wait for threads that do, and the interrupted code never gives its lock back. So this
//! lock knows its holder, and fails for a wait that could not end.

use crate::process;
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

const NOBODY: u32 = 0;
const SPINS: u32 = 100;
const NAP: Duration = Duration::from_micros(100);
/// A holder that keeps the lock for at least five seconds has left it. The naps are counted and not
/// timed, so that the time for which a process is stopped does not count.
const MOST_NAPS: u32 = 50_000;

#[derive(Default)]
pub struct Lock<T> {
    /// The id of the thread that holds it.
    holder: AtomicU32,
    /// Set when a waiter has given up, so that later ones need not wait too, until it is released.
    is_abandoned: AtomicBool,
    /// Goes up each time that the lock is taken.
    turns: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: only the thread that holds the lock reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

pub struct Guard<'a, T>(&'a Lock<T>);

impl<T> Lock<T> {
    /// `None` if this thread holds the lock already, or if its holder has left it.
    #[inline]
    pub fn lock(&self) -> Option<Guard<'_, T>> {
        self.try_lock().or_else(|| self.wait())
    }

    #[inline]
    fn try_lock(&self) -> Option<Guard<'_, T>> {
        self.holder
            .compare_exchange(NOBODY, process::thread(), Acquire, Relaxed)
            .ok()?;
        self.turns
            .store(self.turns.load(Relaxed).wrapping_add(1), Relaxed);
        self.is_abandoned.store(false, Relaxed);
        Some(Guard(self))
    }

    #[cold]
    fn wait(&self) -> Option<Guard<'_, T>> {
        if self.holder.load(Relaxed) == process::thread() {
            return None;
        }
        let mut turn = self.turns.load(Relaxed);
        let mut naps_in_turn = 0;
        loop {
            for _ in 0..SPINS {
                if self.holder.load(Relaxed) == NOBODY
                    && let Some(guard) = self.try_lock()
                {
                    return Some(guard);
                }
                std::hint::spin_loop();
            }
            if std::mem::replace(&mut turn, self.turns.load(Relaxed)) != turn {
                naps_in_turn = 0;
            }
            if naps_in_turn == MOST_NAPS || self.is_abandoned.load(Relaxed) {
                self.is_abandoned.store(true, Relaxed);
                return None;
            }
            std::thread::sleep(NAP);
            naps_in_turn += 1;
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard of the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard of the lock, and it is borrowed mutably.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.holder.store(NOBODY, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_does_not_wait_for_itself() {
        let lock = Lock::<u32>::default();
        let guard = lock.lock();
        assert!(guard.is_some());
        assert!(lock.lock().is_none());
        drop(guard);
        assert!(lock.lock().is_some());
    }

    #[test]
    fn threads_take_turns() {
        let lock = Lock::<u32>::default();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..10_000).for_each(|_| *lock.lock().unwrap() += 1));
            }
        });
        assert_eq!(*lock.lock().unwrap(), 40_000);
    }
}
