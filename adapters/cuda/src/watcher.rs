//! One thread that watches for the moments at which host code is due.
//!
//! The driver's own callbacks will not do: they all share one thread, so a slow one holds up every
//! queue, and they may not call CUDA. The watcher polls instead, ever less often while nothing
//! happens. Its thread ends when there is nothing left to watch, and must never block before that.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::time::Duration;
use ur_adapter_sdk::background;

const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_micros(500);

struct Watch {
    is_due: Box<dyn Fn() -> bool + Send>,
    then: Box<dyn FnOnce() + Send>,
}

struct Watcher {
    /// The watches that the thread has not taken yet.
    added: Vec<Watch>,
    is_running: bool,
    /// Something may just have become due.
    is_nudged: bool,
}

static WATCHER: Mutex<Watcher> = Mutex::new(Watcher {
    added: Vec::new(),
    is_running: false,
    is_nudged: false,
});
static NUDGED: Condvar = Condvar::new();

/// Runs `then` once `is_due` holds.
///
/// Neither may block, and destroying an object of the driver's can. So `then` must hand whatever it
/// owns to another thread. `is_due` is dropped first, and so may share what `then` keeps alive.
pub fn watch(is_due: impl Fn() -> bool + Send + 'static, then: Box<dyn FnOnce() + Send>) {
    let mut watcher = WATCHER.lock();
    watcher.added.push(Watch {
        is_due: Box::new(is_due),
        then,
    });
    if !watcher.is_running {
        watcher.is_running = true;
        background::run(poll_until_done);
    }
    drop(watcher);
    nudge();
}

/// Makes the watcher look again soon.
pub fn nudge() {
    WATCHER.lock().is_nudged = true;
    NUDGED.notify_one();
}

fn poll_until_done() {
    let mut watches = Vec::new();
    let mut pause = SHORTEST_PAUSE;
    let mut watcher = WATCHER.lock();
    loop {
        watches.append(&mut watcher.added);
        if watches.is_empty() {
            watcher.is_running = false;
            return;
        }
        let was_nudged = std::mem::take(&mut watcher.is_nudged);
        pause = if was_nudged {
            SHORTEST_PAUSE
        } else {
            LONGEST_PAUSE.min(2 * pause)
        };
        MutexGuard::unlocked(&mut watcher, || run_due(&mut watches));
        if !watcher.is_nudged {
            NUDGED.wait_for(&mut watcher, pause);
        }
    }
}

fn run_due(watches: &mut Vec<Watch>) {
    for Watch { is_due, then } in watches.extract_if(.., |watch| (watch.is_due)()) {
        drop(is_due);
        then();
    }
}
