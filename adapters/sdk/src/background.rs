//! Threads for work that must not run on a driver's own: callbacks, host tasks and anything that blocks.

use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

const IDLE_LIFETIME: Duration = Duration::from_secs(2);

struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), idle: 0 });
static ARRIVED: Condvar = Condvar::new();

/// Runs `job` soon. No job waits for another: a thread starts whenever none is idle.
pub fn run(job: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    pool.jobs.push_back(Box::new(job));
    if pool.jobs.len() <= pool.idle {
        ARRIVED.notify_one();
    } else if let Err(error) = std::thread::Builder::new().name("ur-background".into()).spawn(work) {
        tracing::warn!("cannot start a thread ({error}); a callback waits for one to become free");
    }
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        while let Some(job) = pool.jobs.pop_front() {
            parking_lot::MutexGuard::unlocked(&mut pool, || drop(catch_unwind(AssertUnwindSafe(job))));
        }
        pool.idle += 1;
        let timed_out = ARRIVED.wait_for(&mut pool, IDLE_LIFETIME).timed_out();
        pool.idle -= 1;
        if timed_out && pool.jobs.is_empty() {
            return;
        }
    }
}
