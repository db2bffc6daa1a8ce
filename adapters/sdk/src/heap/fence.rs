//! A point in a queue's work that a freed block waits for.
//!
//! A fence that has passed stays so. When in doubt it has not passed, since a block that waits too
//! long only costs memory.

use super::sync::AtomicBool;
use crate::backend::Event;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use ur_api::*;

pub type Fences = smallvec::SmallVec<[Arc<dyn Fence>; 2]>;

pub trait Fence: Send + Sync {
    /// Whether the work is known to be over. It does not block.
    fn is_passed(&self) -> bool;
    /// Blocks until the work is over. It may return early if the driver refuses to wait.
    fn wait(&self);
}

/// A fence that is a back end's event.
pub struct EventFence<E> {
    event: E,
    /// Many blocks share a fence, and one answer from the driver serves them all.
    is_passed: AtomicBool,
}

impl<E: Event> EventFence<E> {
    pub fn of(event: E) -> Arc<dyn Fence> {
        Arc::new(Self {
            event,
            is_passed: AtomicBool::new(false),
        })
    }
}

impl<E: Event> Fence for EventFence<E> {
    fn is_passed(&self) -> bool {
        if self.is_passed.load(Acquire) {
            return true;
        }
        // Work that has failed, or whose device is lost, touches no memory any more. Any other
        // error leaves the question open: CUDA, for one, answers nothing inside a stream's
        // callback.
        let is_passed = match self.event.status() {
            Ok(status) => matches!(status, UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR),
            Err(error) => error.code() == UR_RESULT_ERROR_DEVICE_LOST,
        };
        if is_passed {
            self.is_passed.store(true, Release);
        }
        is_passed
    }

    fn wait(&self) {
        if !self.is_passed.load(Acquire) {
            crate::callback::before_waiting();
            if self.event.wait().is_ok() {
                self.is_passed.store(true, Release);
            }
        }
    }
}
