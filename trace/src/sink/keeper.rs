//! The thread that looks after a sink while the program runs.
//!
//! It gives the file back when somebody opens it, and maps it again when they have closed it. While
//! nothing is mapped, it writes the lines that wait, and shows the calls that are taking long. It
//! ends when the program's own threads have, so that it keeps no process alive.

use super::Sink;
use super::mapped::LEASE_SIGNAL;
use super::slots::SLOT_COUNT;
use crate::process::{self, PerProcess};
use crate::signals;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

/// No line waits longer than this.
const TICK: Duration = Duration::from_millis(100);
/// A call is shown once it has been under way for one to two times this many ticks.
const TICKS_BETWEEN_LOOKS: u32 = 10;
/// Whoever opens a mapped file is shown the calls that last this long after that.
const LOOK_FOR_A_READER: Duration = Duration::from_millis(20);

/// How many keepers have been started. The trace and the tracing layer may each have one.
static KEEPERS: PerProcess<AtomicU32> = PerProcess::new();

/// Whether the main thread has left by `pthread_exit`, and only keepers remain.
fn is_the_program_over() -> bool {
    let keepers = KEEPERS.get_or_init(AtomicU32::default).load(Relaxed);
    // Linux still counts the main thread.
    let threads = || process::status("Threads")?.parse::<u32>().ok();
    process::status("State").is_some_and(|state| state.starts_with('Z'))
        && threads().is_some_and(|threads| threads <= 1 + keepers)
}

/// Starts the thread, and waits until the sink has its id.
///
/// The first call may come from a library's constructor. A thread of Rust's would then wait for the
/// dynamic linker's lock before it ran, so this one is made with libc.
pub fn start(sink: &'static Sink) {
    extern "C" fn run(sink: *mut c_void) -> *mut c_void {
        // SAFETY: the argument is the sink, which is never dropped, and the system call has none.
        let (sink, id) = unsafe { (&*sink.cast::<Sink>(), libc::gettid()) };
        sink.keeper.store(id as u32, Release);
        Keeper::new(sink).run();
        null_mut()
    }
    let argument = std::ptr::from_ref(sink).cast_mut().cast();
    let mut thread = 0;
    // SAFETY: the thread is given what it expects, and this library stays mapped.
    let create = || unsafe { libc::pthread_create(&mut thread, null(), run, argument) };
    if signals::with_all_blocked(create) == 0 {
        KEEPERS
            .get_or_init(AtomicU32::default)
            .fetch_add(1, Relaxed);
        // SAFETY: the thread has been made and is never joined, and the name is a short C string.
        unsafe { libc::pthread_setname_np(thread, c"ur-trace".as_ptr()) };
        while sink.keeper.load(Acquire) == 0 {
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

struct Keeper {
    sink: &'static Sink,
    /// The generation of each slot at the last look.
    seen: [u64; SLOT_COUNT],
    /// The generation of each slot whose note was last written to the trace.
    shown: [u64; SLOT_COUNT],
}

impl Keeper {
    fn new(sink: &'static Sink) -> Self {
        Self {
            sink,
            seen: [0; SLOT_COUNT],
            shown: [0; SLOT_COUNT],
        }
    }

    fn run(&mut self) {
        while !is_the_program_over() {
            for _ in 0..TICKS_BETWEEN_LOOKS {
                if signals::take(LEASE_SIGNAL, TICK) {
                    self.give_the_file_back();
                }
                self.sink.tidy();
            }
            let notes = self.long_calls(false);
            self.sink.write(&notes);
            self.sink.try_to_map();
        }
        // The exit handlers are still to come, and nobody could give the lease back for them.
        self.sink.keeper.store(0, Release);
        self.give_the_file_back();
    }

    fn give_the_file_back(&mut self) {
        if let Some(state) = self.sink.state.lock() {
            self.seen = state.slots.generations;
        }
        std::thread::sleep(LOOK_FOR_A_READER);
        let notes = self.long_calls(true);
        self.sink.write(&notes);
        if let Some(mut state) = self.sink.state.lock() {
            self.sink.unmap(&mut state);
        }
    }

    /// The notes that were there at the last look too, each once. A mapped file holds its notes
    /// already, so they are taken from it only for a reader.
    fn long_calls(&mut self, has_reader: bool) -> Vec<u8> {
        let mut notes = Vec::new();
        let Some(mut state) = self.sink.state.lock() else {
            return notes;
        };
        let generations = state.slots.generations;
        let seen = std::mem::replace(&mut self.seen, generations);
        if !self.sink.content.shows_long_calls() || (state.mapped.is_some() && !has_reader) {
            return notes;
        }
        let Some((slots, area)) = state.notes() else {
            return notes;
        };
        for index in slots.taken() {
            if generations[index] == seen[index] && generations[index] != self.shown[index] {
                self.shown[index] = generations[index];
                notes.extend(&area.bytes[slots.range(index)]);
            }
        }
        notes
    }
}
