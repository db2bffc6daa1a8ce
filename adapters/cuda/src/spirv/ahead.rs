//! Compiles a few more of a program's kernels on spare cores, while one that is not in the cache is
//! being compiled. An algorithm such as a sort asks for its kernels one after another.
//!
//! NVRTC cannot be stopped, and must not be running when `exit` destroys its static objects. It
//! makes those as it goes, so no exit handler of ours is sure to come before them. The destructors
//! of the exiting thread's own variables do. So only the main thread starts these threads, and such
//! a destructor of its waits for them. An exit handler stands in if another thread calls `exit`.

use super::binaries::{Binaries, Variant};
use super::compile::compiler_thread;
use crate::driver;
use parking_lot::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, LazyLock, Weak};
use std::thread::{self, JoinHandle};
use ur_adapter_sdk::prelude::setting;

/// This bounds the work that is wasted on a program which uses few of its kernels.
const MOST_KERNELS: usize = 16;
const MOST_THREADS_BY_DEFAULT: usize = 8;

static MOST_THREADS: LazyLock<usize> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let parse = |text: &str| {
        text.parse()
            .map_err(|_| format!("{text:?} is not a number of threads"))
    };
    let given = setting::parse("UR_CUDA_COMPILE_AHEAD_THREADS", parse)
        .inspect_err(|problem| tracing::warn!("{problem}"));
    given
        .ok()
        .flatten()
        .unwrap_or((cores / 2).min(MOST_THREADS_BY_DEFAULT))
});

static THREADS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());
/// The process that has the threads. A forked child has only their handles.
static OWNER: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Ends the threads when the main thread ends or calls `exit`.
struct ExitGuard;

impl Drop for ExitGuard {
    fn drop(&mut self) {
        end_threads();
    }
}

thread_local!(static EXIT_GUARD: ExitGuard = const { ExitGuard });

extern "C" fn end_threads() {
    if OWNER.load(SeqCst) == std::process::id() {
        IS_EXITING.store(true, SeqCst);
        for thread in THREADS.lock().drain(..) {
            let _ = thread.join();
        }
    }
}

/// Whether threads that are started now will be ended in time.
fn prepare_for_exit() -> bool {
    static HAS_HANDLER: LazyLock<bool> = LazyLock::new(|| {
        OWNER.store(std::process::id(), SeqCst);
        driver::call_at_exit(end_threads)
    });
    driver::is_main_thread() && EXIT_GUARD.try_with(|_| ()).is_ok() && *HAS_HANDLER
}

/// Starts to compile the kernels that follow this one, going round to the first.
pub fn compile_after(binaries: &Arc<Binaries>, kernel: usize) {
    let count = binaries.kernel_count();
    let others = (1..count).take(MOST_KERNELS);
    let work = Arc::new(Work {
        binaries: Arc::downgrade(binaries),
        kernels: others.map(|step| (kernel + step) % count).collect(),
        next: AtomicUsize::new(0),
    });
    let wanted = work.kernels.len().min(*MOST_THREADS);
    if wanted == 0 || !prepare_for_exit() {
        return;
    }
    let mut threads = THREADS.lock();
    threads.retain(|thread| !thread.is_finished());
    for _ in 0..wanted.min(*MOST_THREADS - threads.len()) {
        let work = work.clone();
        threads.extend(compiler_thread().spawn(move || work.run()));
    }
}

struct Work {
    binaries: Weak<Binaries>,
    kernels: Vec<usize>,
    next: AtomicUsize,
}

impl Work {
    /// A kernel that fails here fails again when it is used, and the program learns of it then.
    fn run(&self) {
        while !IS_EXITING.load(SeqCst)
            && let Some(binaries) = self.binaries.upgrade()
            && let Some(&kernel) = self.kernels.get(self.next.fetch_add(1, SeqCst))
        {
            let _ = binaries.get(kernel, Variant::Uncapped, || ());
        }
    }
}
