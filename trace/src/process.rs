//! Who is calling, and when. A forked child starts afresh.

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{LazyLock, Once, OnceLock};
use ur_api::setting;

static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local!(static THREAD: Cell<u32> = const { Cell::new(0) });

fn watch_forks() {
    extern "C" fn forked() {
        FORKS.fetch_add(1, Relaxed);
        THREAD.set(0);
    }
    static WATCHING: Once = Once::new();
    // SAFETY: the handler only sets two numbers, and this library stays mapped.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forked)) });
}

/// A value that each process makes for itself. A child never touches its parent's, whose locks may be held.
pub struct PerProcess<T>(AtomicPtr<(u32, OnceLock<T>)>);

impl<T: Send + Sync> PerProcess<T> {
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    #[inline]
    fn cell(&self) -> Result<&OnceLock<T>, *mut (u32, OnceLock<T>)> {
        let current = self.0.load(Acquire);
        // SAFETY: the pointer is null or a leaked box.
        unsafe { current.as_ref() }
            .filter(|own| own.0 == FORKS.load(Relaxed))
            .map(|own| &own.1)
            .ok_or(current)
    }

    pub fn get(&self) -> Option<&T> {
        self.cell().ok()?.get()
    }

    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        loop {
            match self.cell() {
                Ok(cell) => return cell.get_or_init(make),
                Err(stale) => {
                    watch_forks();
                    let fresh = Box::into_raw(Box::new((FORKS.load(Relaxed), OnceLock::new())));
                    let _ = self.0.compare_exchange(stale, fresh, AcqRel, Acquire);
                }
            }
        }
    }
}

#[inline]
pub fn thread() -> u32 {
    if THREAD.get() == 0 {
        watch_forks();
        // SAFETY: the call has no arguments and cannot fail.
        THREAD.set(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
    }
    THREAD.get()
}

/// This process's rank under Open MPI, MPICH, Intel MPI, MVAPICH, PALS or Slurm.
pub static RANK: LazyLock<Option<u32>> = LazyLock::new(|| {
    [
        "OMPI_COMM_WORLD_RANK",
        "PMIX_RANK",
        "PMI_RANK",
        "MV2_COMM_WORLD_RANK",
        "PALS_RANKID",
        "SLURM_PROCID",
    ]
    .into_iter()
    .find_map(|name| setting::get(name)?.parse().ok())
});

fn clock(which: libc::clockid_t) -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call only fills `now`.
    unsafe { libc::clock_gettime(which, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// When the monotonic clock was 0, in nanoseconds since 1970.
pub static BOOT: LazyLock<u64> =
    LazyLock::new(|| clock(libc::CLOCK_REALTIME).saturating_sub(clock(libc::CLOCK_MONOTONIC)));

/// Nanoseconds since 1970, which compare between machines and never step back.
pub fn now() -> u64 {
    *BOOT + clock(libc::CLOCK_MONOTONIC)
}
