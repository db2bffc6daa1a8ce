//! Threads for work that must not run on a driver's own: callbacks, host tasks and anything that
//! blocks.
//!
//! The threads have the stack that the program's code expects, and a job that panics harms no
//! other. A forked child starts with none.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use ur_trace::PerProcess;

const IDLE_LIFETIME: Duration = Duration::from_secs(2);

/// What `ulimit -s` usually gives a thread of a C program.
const USUAL_STACK_BYTES: usize = 8 << 20;

/// Runs `job` soon. No job waits for another: a thread starts whenever none is idle.
pub fn run(job: impl FnOnce() + Send + 'static) {
    static POOL: PerProcess<ThreadPool> = PerProcess::new();
    let pool = POOL.get_or_init(|| ThreadPool::new("ur-background", usize::MAX));
    pool.run(Box::new(job));
}

/// Threads that start when they are needed, and end when they have been idle for a while.
pub(crate) struct ThreadPool {
    name: &'static str,
    most_threads: usize,
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    /// How many of the threads are waiting for a job.
    idle: usize,
}

impl ThreadPool {
    pub fn new(name: &'static str, most_threads: usize) -> Self {
        Self {
            name,
            most_threads,
            state: Mutex::default(),
            arrived: Condvar::new(),
        }
    }

    pub fn run(&'static self, job: Box<dyn FnOnce() + Send>) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        if state.jobs.len() <= state.idle {
            self.arrived.notify_one();
        } else if state.threads < self.most_threads {
            let thread = std::thread::Builder::new()
                .name(self.name.into())
                .stack_size(stack_bytes());
            match thread.spawn(|| self.work()) {
                Ok(_) => state.threads += 1,
                Err(error) => {
                    tracing::warn!(
                        "cannot start a thread ({error}); a callback waits for one to become free"
                    )
                }
            }
        }
    }

    /// Runs jobs on this thread until none has come for a while.
    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            while let Some(job) = state.jobs.pop_front() {
                MutexGuard::unlocked(&mut state, || drop(catch_unwind(AssertUnwindSafe(job))));
            }
            state.idle += 1;
            let timed_out = self.arrived.wait_for(&mut state, IDLE_LIFETIME).timed_out();
            state.idle -= 1;
            if timed_out && state.jobs.is_empty() {
                state.threads -= 1;
                return;
            }
        }
    }
}

/// The program's code expects the stack that its own threads get, which is more than Rust's 2 MiB.
fn stack_bytes() -> usize {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointer is to a local of the type that the call fills.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    match limit.rlim_cur {
        libc::RLIM_INFINITY => USUAL_STACK_BYTES,
        bytes => USUAL_STACK_BYTES.max(bytes as usize),
    }
}
