//! Driver objects that are kept for a while after their work is over, because the driver's threads
//! may still hold them.
//!
//! One background thread sweeps the list while it has anything in it.

use crate::{background, process};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::time::Duration;
use ur_trace::PerProcess;

/// An object goes at the second sweep that finds its work over.
const BETWEEN_SWEEPS: Duration = Duration::from_secs(1);

/// Past this many objects the oldest go early, which bounds the memory of a program that releases
/// them quickly.
const MOST_KEPT: usize = 1024;

#[derive(Default)]
struct Lingering {
    /// The oldest is first.
    objects: VecDeque<Kept>,
    has_sweeper: bool,
}

struct Kept {
    is_over: Box<dyn Fn() -> bool + Send>,
    /// What `is_over` said at the last sweep.
    was_over: bool,
}

/// Keeps what `is_over` owns until a second or two after it first returns true. Nothing is dropped
/// once the process exits.
///
/// `is_over` is called on any thread. It must not block or call this function.
pub fn linger(is_over: impl Fn() -> bool + Send + 'static) {
    static LINGERING: PerProcess<Mutex<Lingering>> = PerProcess::new();
    let shared = LINGERING.get_or_init(Mutex::default);
    let mut lingering = shared.lock();
    let mut leaving = Vec::new();
    while lingering.objects.len() >= MOST_KEPT && (lingering.objects[0].is_over)() {
        leaving.extend(lingering.objects.pop_front());
    }
    lingering.objects.push_back(Kept {
        is_over: Box::new(is_over),
        was_over: false,
    });
    if !lingering.has_sweeper {
        lingering.has_sweeper = true;
        background::run(|| sweep_until_empty(shared));
    }
    // A driver may call the program when it destroys an object, so that happens outside the lock.
    drop(lingering);
    drop(leaving);
}

fn sweep_until_empty(shared: &Mutex<Lingering>) {
    loop {
        std::thread::sleep(BETWEEN_SWEEPS);
        let has_more = process::unless_exiting(|| sweep(shared)).unwrap_or(false);
        if !has_more {
            return;
        }
    }
}

/// Returns whether any object is left for another sweep.
fn sweep(shared: &Mutex<Lingering>) -> bool {
    let mut lingering = shared.lock();
    let mut leaving = Vec::new();
    for mut kept in std::mem::take(&mut lingering.objects) {
        if kept.was_over {
            leaving.push(kept);
        } else {
            kept.was_over = (kept.is_over)();
            lingering.objects.push_back(kept);
        }
    }
    let has_more = !lingering.objects.is_empty();
    lingering.has_sweeper = has_more;
    drop(lingering);
    drop(leaving);
    has_more
}
