//! How threads wait for a driver in which only one may wait at a time.
//!
//! A thread that waits in Intel's CPU driver helps to run commands. If the driver's pool has no
//! room for it, another thread of the pool does the wait in its place. That thread may be in the
//! middle of the very work that is waited for, and then it waits for itself for ever. The pool
//! always has room for one thread of the program's. So one thread has the turn to wait in the
//! driver, and the others sleep until their event calls back or the turn is free.

use super::event::{Event, Status};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, mpsc};
use std::time::Duration;
use ur_adapter_sdk::prelude::*;

/// How often a sleeping thread tries for the turn, with which its core joins in the work.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// All contexts share the driver's pool, so they share the turn.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// How the threads that use a context wait for its commands.
#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    Together,
    InTurns,
}

/// The right to wait in the driver, until this is dropped.
pub(super) struct Turn(());

impl Turn {
    pub fn try_take() -> Option<Self> {
        static FORK_HANDLER: Once = Once::new();
        FORK_HANDLER.call_once(|| {
            // A forked child lacks the thread that had the turn, and also the driver's workers.
            // SAFETY: the handler only stores to an atomic, which a forked child may do.
            unsafe { libc::pthread_atfork(None, None, Some(free_turn)) };
        });
        let was_taken = IS_TAKEN.swap(true, Ordering::Acquire);
        if was_taken { None } else { Some(Self(())) }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        free_turn();
    }
}

extern "C" fn free_turn() {
    IS_TAKEN.store(false, Ordering::Release);
}

/// Waits for `event`, and enters the driver's wait only with the turn.
pub(super) fn wait_in_turn(event: &Event) -> Result {
    if let Some(_turn) = Turn::try_take() {
        return event.wait_in_driver();
    }

    let (sender, called_back) = mpsc::channel();
    let wake = move || {
        // The receiver is gone if its thread has got the turn meanwhile.
        let _ = sender.send(());
    };
    event.on_status(Status::Complete, Box::new(wake))?;
    while called_back.recv_timeout(RETRY_INTERVAL).is_err() {
        if let Some(_turn) = Turn::try_take() {
            return event.wait_in_driver();
        }
    }

    match event.poll()? {
        Status::Complete => Ok(()),
        // Only the driver's wait gives the error of a command that has failed.
        _ => event.wait_in_driver(),
    }
}
