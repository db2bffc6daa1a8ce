//! Who is calling, and when. A forked child starts afresh.
//!
//! A child has only the thread that forked, so any lock of its parent may be held for ever. A
//! handler counts forks, and whatever was made under an earlier count is left untouched and made
//! again.

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{LazyLock, Once, OnceLock};
use ur_api::setting;

/// How many forks lie between this process and the one that loaded the library.
static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// This thread's id, or 0 if it has not been asked for. It has no destructor, so it can be read
    /// while the thread exits.
    static THREAD_ID: Cell<u32> = const { Cell::new(0) };
}

fn watch_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        THREAD_ID.set(0);
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: the handler only sets two numbers, and this library stays mapped.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    });
}

/// A value that each process makes for itself, and never drops. A child never touches its parent's.
pub struct PerProcess<T>(AtomicPtr<Instance<T>>);

struct Instance<T> {
    /// The value of [`FORKS`] in the process that it belongs to.
    forks: u32,
    value: OnceLock<T>,
}

impl<T: Send + Sync> PerProcess<T> {
    /// One that has no value yet.
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// This process's cell, or else the pointer that is there in its place.
    #[inline]
    fn own_cell(&self) -> Result<&OnceLock<T>, *mut Instance<T>> {
        let current = self.0.load(Acquire);
        // SAFETY: the pointer is null or a leaked box.
        match unsafe { current.as_ref() } {
            Some(instance) if instance.forks == FORKS.load(Relaxed) => Ok(&instance.value),
            _ => Err(current),
        }
    }

    /// The value, if this process has made it.
    pub fn get(&self) -> Option<&T> {
        self.own_cell().ok()?.get()
    }

    /// The value, which `make` makes the first time in each process.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        loop {
            match self.own_cell() {
                Ok(cell) => return cell.get_or_init(make),
                Err(stale) => {
                    watch_forks();
                    let fresh = Box::into_raw(Box::new(Instance {
                        forks: FORKS.load(Relaxed),
                        value: OnceLock::new(),
                    }));
                    // If another thread wins, its cell serves, and this empty one is leaked.
                    let _ = self.0.compare_exchange(stale, fresh, AcqRel, Acquire);
                }
            }
        }
    }
}

/// The id that Linux gives this thread.
#[inline]
pub fn thread() -> u32 {
    if THREAD_ID.get() == 0 {
        watch_forks();
        // SAFETY: the call has no arguments and cannot fail.
        let id = unsafe { libc::syscall(libc::SYS_gettid) };
        THREAD_ID.set(id as u32);
    }
    THREAD_ID.get()
}

/// A field of `/proc/self/status`.
pub fn status(field: &str) -> Option<String> {
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let mut fields = status.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|&(name, _)| name == field)?;
    Some(value.trim().into())
}

/// Where Open MPI, MPICH, Intel MPI, MVAPICH, PALS and Slurm put a rank. Slurm's comes last,
/// because an MPI launcher may run inside one of its tasks.
const RANK_VARIABLES: &[&str] = &[
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "SLURM_PROCID",
];

/// This process's rank in a parallel job.
pub static RANK: LazyLock<Option<u32>> = LazyLock::new(|| {
    RANK_VARIABLES
        .iter()
        .find_map(|name| setting::get(name)?.parse().ok())
});

fn nanoseconds_on(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call only fills `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// When the monotonic clock was 0, in nanoseconds since 1970.
pub static BOOT: LazyLock<u64> = LazyLock::new(|| {
    nanoseconds_on(libc::CLOCK_REALTIME).saturating_sub(nanoseconds_on(libc::CLOCK_MONOTONIC))
});

/// Nanoseconds since 1970, which compare between machines and never step back.
pub fn now() -> u64 {
    *BOOT + nanoseconds_on(libc::CLOCK_MONOTONIC)
}
