//! Loads every kernel from SPIR-V before the GPU is given work that may wait for the host.
//!
//! Each of the driver's ways to load code blocks its thread until the GPU is idle. A kernel is
//! loaded long after its program was built, and if a host task or a spinning kernel were waiting
//! for that thread by then, neither would ever go on. So such work is queued only when no built
//! program has anything left to load. That holds across GPUs, since their queues wait for each
//! other.

use super::compile::compiler_thread;
use super::{Code, Variant};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::thread;
use ur_adapter_sdk::host_tasks_are_pending;

/// The programs that may have a kernel left to load. This is locked while they are being loaded.
static INCOMPLETE: Mutex<Vec<Weak<Code>>> = Mutex::new(Vec::new());
/// This is false only if that list is empty, and spares a launch the lock.
static ANY_IS_INCOMPLETE: AtomicBool = AtomicBool::new(false);

/// Takes note of a program that has just been built. With a host task pending, it loads the program
/// at once, since that task may be about to use it.
pub fn register(code: &Arc<Code>) {
    if host_tasks_are_pending() {
        return load(std::slice::from_ref(code));
    }
    let mut incomplete = INCOMPLETE.lock();
    incomplete.retain(|other| other.strong_count() != 0);
    incomplete.push(Arc::downgrade(code));
    ANY_IS_INCOMPLETE.store(true, SeqCst);
    drop(incomplete);
    // Another thread may have queued a task since the first check.
    if host_tasks_are_pending() {
        load_all();
    }
}

/// Makes it safe to queue work that may wait for the host.
#[inline(always)]
pub fn load_all() {
    if ANY_IS_INCOMPLETE.load(SeqCst) {
        load_incomplete();
    }
}

#[cold]
#[inline(never)]
fn load_incomplete() {
    // A program that is incomplete while a task runs is still being built, and that waits for it.
    if ur_adapter_sdk::in_host_task() {
        return;
    }
    let mut incomplete = INCOMPLETE.lock();
    let programs: Vec<_> = incomplete
        .drain(..)
        .filter_map(|code| code.upgrade())
        .collect();
    load(&programs);
    // This may be a program's last owner, and its release waits for the GPU too.
    drop(programs);
    ANY_IS_INCOMPLETE.store(false, SeqCst);
}

/// A variant of a kernel of a program.
#[derive(Clone, Copy)]
struct Job<'a> {
    code: &'a Code,
    kernel: usize,
    variant: Variant,
}

/// A kernel that fails here fails again when it is used, and the program learns of it then.
fn load(programs: &[Arc<Code>]) {
    let mut uncapped = Vec::new();
    for code in programs {
        uncapped.extend((0..code.translation.kernel_count()).map(|kernel| Job {
            code,
            kernel,
            variant: Variant::Uncapped,
        }));
    }
    compile_in_parallel(&uncapped);

    let mut capped = Vec::new();
    for job in uncapped {
        let variants = job.code.variants_in_reach(job.kernel).unwrap_or_default();
        capped.extend(variants.into_iter().map(|variant| Job { variant, ..job }));
    }
    compile_in_parallel(&capped);
    for job in capped {
        let _ = job.code.function(job.kernel, job.variant);
    }
}

/// The threads end with this call. The caller works too, so it does not matter if none can start.
fn compile_in_parallel(jobs: &[Job]) {
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)) {
            let _ = job.code.binaries.get(job.kernel, job.variant, || ());
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 1..cores.min(jobs.len()) {
            let _ = compiler_thread().spawn_scoped(scope, work);
        }
        work();
    });
}
