//! The heap's locks and atomics. Its unit tests get loom's, which try every interleaving.

#[cfg(not(test))]
pub use parking_lot::{Mutex, MutexGuard};
#[cfg(not(test))]
pub use std::sync::atomic::{AtomicBool, AtomicUsize};

#[cfg(test)]
pub use loom::sync::MutexGuard;
#[cfg(test)]
pub use loom::sync::atomic::{AtomicBool, AtomicUsize};

/// loom's mutex, with the `lock` of parking_lot's.
#[cfg(test)]
#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

#[cfg(test)]
impl<T> Mutex<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}
