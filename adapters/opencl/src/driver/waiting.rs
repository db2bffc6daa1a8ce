//! How threads wait for a driver in which only one may wait at a time.
//!
//! A thread that waits in Intel's CPU driver helps to run commands. If the driver's pool has no
//! room for it, another thread of the pool does the wait in its place. That thread may be in the
//! middle of the very work that is waited for, and then it waits for itself for ever. The pool
//! always has room for one thread of the program's. So one thread has the turn to wait in the
//! driver, and the others sleep until their event calls back or the turn is free.

use super::event::{Event, Status};
use parking_lot::{Mutex, MutexGuard};
use std::sync::mpsc;
use std::time::Duration;
use ur_adapter_sdk::prelude::*;
use ur_trace::PerProcess;

/// How often a sleeping thread tries for the turn, with which its core joins in the work.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// How the threads that use a context wait for its commands.
#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    Together,
    InTurns,
}

/// The right to wait in the driver, unless another thread has it. All contexts share the driver's
/// pool, so they share the turn. A forked child lacks the thread that had it, and gets its own.
pub(super) fn try_take_turn() -> Option<MutexGuard<'static, ()>> {
    static TURN: PerProcess<Mutex<()>> = PerProcess::new();
    TURN.get_or_init(Mutex::default).try_lock()
}

/// Waits for `event`, and enters the driver's wait only with the turn.
pub(super) fn wait_in_turn(event: &Event) -> Result {
    if let Some(_turn) = try_take_turn() {
        return event.wait_in_driver();
    }

    let (sender, called_back) = mpsc::channel();
    let wake = move || {
        // The receiver is gone if its thread has got the turn meanwhile.
        let _ = sender.send(());
    };
    event.on_status(Status::Complete, Box::new(wake))?;
    while called_back.recv_timeout(RETRY_INTERVAL).is_err() {
        if let Some(_turn) = try_take_turn() {
            return event.wait_in_driver();
        }
    }

    match event.poll()? {
        Status::Complete => Ok(()),
        // Only the driver's wait gives the error of a command that has failed.
        _ => event.wait_in_driver(),
    }
}
