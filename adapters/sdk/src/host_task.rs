//! The host tasks that are queued and have not ended.
//!
//! Such a task may wait for any thread of the program, and may call the API. While there is one,
//! nothing may call a driver's function that waits for all work, because the task is part of that
//! work. Such a call holds an [`exclude`] guard, which keeps new tasks out until it is over.
//!
//! The program's function stays here, and an adapter gets only a ticket for it. So no safe code can
//! run a task twice, or after its call has failed, when the program may have freed its data.

use crate::callback::{self, ProgramCallback};
use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};
use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use ur_trace::PerProcess;

#[derive(Default)]
struct Tasks {
    /// The tasks that have not started, by their tickets.
    unstarted: Mutex<HashMap<u64, ProgramCallback>>,
    /// How many tasks have not ended.
    pending: AtomicUsize,
    /// A new task takes this alone, and so waits for the calls that have found none pending.
    admission: RwLock<()>,
    /// The lock that goes with `ended`.
    waiting: Mutex<()>,
    ended: Condvar,
}

static TASKS: PerProcess<Tasks> = PerProcess::new();

thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });

fn tasks() -> &'static Tasks {
    TASKS.get_or_init(Tasks::default)
}

/// A function of the program's, to be run once on a host thread.
#[derive(Clone, Copy)]
pub struct HostTask {
    ticket: u64,
}

impl HostTask {
    /// Counts a task that is about to be queued. It is pending until it has run or is cancelled.
    pub(crate) fn new(function: ProgramCallback) -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let ticket = ISSUED.fetch_add(1, Relaxed);
        tasks().unstarted.lock().insert(ticket, function);
        let _alone = tasks().admission.write();
        tasks().pending.fetch_add(1, SeqCst);
        Self { ticket }
    }

    /// Runs the function, unless this task or a copy of it has been run before.
    ///
    /// The function may call the API and may block, so this thread should be one of
    /// [`crate::background`]'s.
    pub fn run(self) {
        let Some(function) = self.take_function() else {
            return;
        };
        IS_INSIDE.set(true);
        callback::without_exceptions("a host task", || function.call());
        IS_INSIDE.set(false);
        count_as_ended();
    }

    /// Forgets a task that could not be queued.
    pub(crate) fn cancel(self) {
        if self.take_function().is_some() {
            count_as_ended();
        }
    }

    fn take_function(self) -> Option<ProgramCallback> {
        tasks().unstarted.lock().remove(&self.ticket)
    }
}

fn count_as_ended() {
    // A task that forks ends in the child too, whose count starts at 0.
    let one_less = |count: usize| count.checked_sub(1);
    let _ = tasks().pending.fetch_update(SeqCst, SeqCst, one_less);
    let _waiting = tasks().waiting.lock();
    tasks().ended.notify_all();
}

/// Whether any of this adapter's queues has a host task that has not ended.
#[inline]
pub fn host_tasks_are_pending() -> bool {
    TASKS
        .get()
        .is_some_and(|tasks| tasks.pending.load(SeqCst) != 0)
}

/// Whether this thread is running a host task, which a wait for all work would never get past.
pub fn in_host_task() -> bool {
    IS_INSIDE.get()
}

/// No host task is pending, and none is queued, while this lives.
pub struct Exclusion {
    _admission: RwLockReadGuard<'static, ()>,
}

/// Keeps host tasks out, or returns `None` if one is pending already.
pub fn exclude() -> Option<Exclusion> {
    let exclusion = Exclusion {
        _admission: tasks().admission.read_recursive(),
    };
    (!host_tasks_are_pending()).then_some(exclusion)
}

/// Blocks until no host task is pending. The caller must not itself be one.
pub fn wait_for_all() {
    let mut waiting = tasks().waiting.lock();
    while host_tasks_are_pending() {
        tasks().ended.wait(&mut waiting);
    }
}
