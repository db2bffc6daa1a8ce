//! The host tasks that are queued and have not ended.
//!
//! Such a task may wait for any thread of the program, and may call the API. While there is one, nothing may
//! call a driver's function that waits for all work, because the task is part of that work.

use parking_lot::{Condvar, Mutex, RwLock};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use ur_trace::PerProcess;

#[derive(Default)]
struct Tasks {
    pending: AtomicUsize,
    /// A new task takes this alone, and so waits for the calls that have found none pending.
    admission: RwLock<()>,
    waiting: Mutex<()>,
    ended: Condvar,
}

static TASKS: PerProcess<Tasks> = PerProcess::new();

thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });

fn tasks() -> &'static Tasks {
    TASKS.get_or_init(Tasks::default)
}

/// Whether any of this adapter's queues has a host task that has not ended.
#[inline]
pub fn host_tasks_are_pending() -> bool {
    TASKS
        .get()
        .is_some_and(|tasks| tasks.pending.load(SeqCst) != 0)
}

/// Counts a task that is about to be queued.
pub fn add() {
    let _alone = tasks().admission.write();
    tasks().pending.fetch_add(1, SeqCst);
}

/// Forgets a task that has ended, or that could not be queued.
pub fn remove() {
    let _ = tasks()
        .pending
        .fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
    let _waiting = tasks().waiting.lock();
    tasks().ended.notify_all();
}

pub fn run(task: impl FnOnce()) {
    IS_INSIDE.set(true);
    crate::callback::without_exceptions("a host task", task);
    IS_INSIDE.set(false);
    remove();
}

/// Whether this thread is running a host task, which a wait for all work would never get past.
pub fn in_host_task() -> bool {
    IS_INSIDE.get()
}

/// No task is queued while the result lives. It is `None` if one is pending already.
pub fn exclude() -> Option<impl Sized> {
    let admission = tasks().admission.read_recursive();
    (!host_tasks_are_pending()).then_some(admission)
}

/// The caller is not itself a host task.
pub fn wait_for_all() {
    let mut waiting = tasks().waiting.lock();
    while host_tasks_are_pending() {
        tasks().ended.wait(&mut waiting);
    }
}
