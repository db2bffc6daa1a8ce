//! One thread that watches for the moments at which host code is due.
//!
//! The driver's own callbacks will not do: they all share one thread, so a slow one holds up every queue, and
//! they may not call CUDA. The watcher asks instead, ever less often while nothing happens.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_micros(500);

struct Watch {
    is_due: Box<dyn Fn() -> bool + Send>,
    then: Box<dyn FnOnce() + Send>,
}

struct Watcher {
    new: Vec<Watch>,
    is_running: bool,
    /// Something may just have become due.
    is_nudged: bool,
}

static WATCHER: Mutex<Watcher> = Mutex::new(Watcher {
    new: Vec::new(),
    is_running: false,
    is_nudged: false,
});
static NUDGED: Condvar = Condvar::new();

/// Runs `then` once `is_due` holds. Neither may block, and so neither may own an object of the driver's.
pub fn watch(is_due: impl Fn() -> bool + Send + 'static, then: Box<dyn FnOnce() + Send>) {
    let mut watcher = WATCHER.lock();
    watcher.new.push(Watch {
        is_due: Box::new(is_due),
        then,
    });
    if !std::mem::replace(&mut watcher.is_running, true) {
        ur_adapter_sdk::background::run(run);
    }
    drop(watcher);
    nudge();
}

/// Makes the watcher look again soon.
pub fn nudge() {
    WATCHER.lock().is_nudged = true;
    NUDGED.notify_one();
}

fn run() {
    let mut watched = Vec::new();
    let mut pause = SHORTEST_PAUSE;
    let mut watcher = WATCHER.lock();
    loop {
        watched.append(&mut watcher.new);
        if watched.is_empty() {
            watcher.is_running = false;
            return;
        }
        let was_nudged = std::mem::take(&mut watcher.is_nudged);
        pause = if was_nudged {
            SHORTEST_PAUSE
        } else {
            LONGEST_PAUSE.min(2 * pause)
        };
        MutexGuard::unlocked(&mut watcher, || {
            for due in watched.extract_if(.., |watch| (watch.is_due)()) {
                (due.then)();
            }
        });
        if !watcher.is_nudged {
            NUDGED.wait_for(&mut watcher, pause);
        }
    }
}
