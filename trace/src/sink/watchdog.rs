//! For a terminal or a pipe, where a line cannot be taken back: the notes wait in a memory file.
//!
//! A thread prints a note whose call is taking long. A shell, which waits for this process to end,
//! prints those that are left. So a crash shows its call, and no signal handler is ours.

use super::slots::{AREA_BYTES, SLOT_COUNT, Slot, Slots};
use crate::output::Output;
use crate::settings::{Format, SETTINGS};
use crate::signals;
use memmap2::MmapMut;
use parking_lot::Mutex;
use std::ffi::CStr;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::ptr::null_mut;
use std::time::Duration;

/// A call is printed once it has been under way for one to two times this long.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Its stdin is a pipe that only the traced process can write to, and its stderr is the memory
/// file. In the background, it waits for the pipe to close, then prints that file without its
/// filler.
const SHELL_SCRIPT: &CStr = c"exec 3<&0; { read _ <&3; exec tr -d '\\000' <&2; } &";

pub struct Watchdog {
    notes: Mutex<Notes>,
}

struct Notes {
    slots: Slots,
    area: MmapMut,
}

impl Watchdog {
    pub fn start(output: &'static Output) -> Option<&'static Self> {
        let memory_file = create_memory_file()?;
        // SAFETY: the file has no name, and the shell only reads it, after this process has ended.
        let area = unsafe { MmapMut::map_mut(&memory_file) }.ok()?;
        let (pipe_reader, pipe_writer) = std::io::pipe().ok()?;
        // The kernel closes this end however the process ends, which wakes the shell.
        std::mem::forget(pipe_writer);
        start_shell(ShellStreams {
            stdin: pipe_reader.as_raw_fd(),
            stdout: output.file().as_raw_fd(),
            stderr: memory_file.as_raw_fd(),
        });

        let slots = Slots::new(0);
        let notes = Mutex::new(Notes { slots, area });
        let watchdog = &*Box::leak(Box::new(Self { notes }));
        // In a timeline, a call that then returned would be there twice.
        if SETTINGS.format != Format::Chrome {
            let thread = std::thread::Builder::new().name("ur-trace".into());
            // Without the thread, a call that hangs is still shown when the process ends.
            let _ =
                signals::with_all_blocked(|| thread.spawn(|| watchdog.report_long_calls(output)));
        }
        Some(watchdog)
    }

    pub fn begin(&self, note: &[u8]) -> Slot {
        let Notes { slots, area } = &mut *self.notes.lock();
        slots.put(area, note)
    }

    pub fn end(&self, slot: Slot) {
        let Notes { slots, area } = &mut *self.notes.lock();
        slots.clear(area, slot);
    }

    /// Prints, once, each note that is still there a whole interval after it was first seen.
    fn report_long_calls(&self, output: &Output) {
        let mut seen_generations = [0; SLOT_COUNT];
        let mut reported_generations = [0; SLOT_COUNT];
        loop {
            std::thread::sleep(CHECK_INTERVAL);
            let mut lines = Vec::new();
            let notes = self.notes.lock();
            for note in notes.slots.notes() {
                let index = note.slot_index;
                let generation = notes.slots.generations[index];
                if generation == seen_generations[index]
                    && generation != reported_generations[index]
                {
                    reported_generations[index] = generation;
                    lines.extend(&notes.area[note.range]);
                }
            }
            seen_generations = notes.slots.generations;
            // A write may block, and must not hold up the calls.
            drop(notes);
            output.write(&lines);
        }
    }
}

fn create_memory_file() -> Option<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"ur-trace".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return None;
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    // A limit on file sizes applies to this file too.
    signals::without_write_signals(|| file.set_len(AREA_BYTES as u64)).ok()?;
    Some(file)
}

struct ShellStreams {
    stdin: RawFd,
    stdout: RawFd,
    stderr: RawFd,
}

/// Starts [`SHELL_SCRIPT`]. The shell exits at once and leaves its background job, which is thus no
/// child of the host. The job holds no other descriptor of the host's, and has a process group of
/// its own, so that Ctrl-C spares it.
fn start_shell(streams: ShellStreams) {
    let arguments = [
        c"sh".as_ptr(),
        c"-c".as_ptr(),
        SHELL_SCRIPT.as_ptr(),
        std::ptr::null(),
    ];
    let environment = [c"PATH=/usr/bin:/bin".as_ptr(), std::ptr::null()];
    let other_descriptors = descriptors_above_stderr();

    let mut actions = MaybeUninit::zeroed();
    let actions = actions.as_mut_ptr();
    // SAFETY: `actions` points to a local, which the first call initialises.
    unsafe {
        libc::posix_spawn_file_actions_init(actions);
        libc::posix_spawn_file_actions_adddup2(actions, streams.stdin, libc::STDIN_FILENO);
        libc::posix_spawn_file_actions_adddup2(actions, streams.stdout, libc::STDOUT_FILENO);
        libc::posix_spawn_file_actions_adddup2(actions, streams.stderr, libc::STDERR_FILENO);
        for descriptor in other_descriptors {
            libc::posix_spawn_file_actions_addclose(actions, descriptor);
        }
    }
    let mut attributes = MaybeUninit::zeroed();
    let attributes = attributes.as_mut_ptr();
    // SAFETY: `attributes` points to a local, which the first call initialises.
    unsafe {
        libc::posix_spawnattr_init(attributes);
        libc::posix_spawnattr_setflags(attributes, libc::POSIX_SPAWN_SETPGROUP as _);
    }

    let mut shell = 0;
    // SAFETY: both structs are initialised, and both lists are C strings that end in a null
    // pointer.
    let status = unsafe {
        libc::posix_spawn(
            &mut shell,
            c"/bin/sh".as_ptr(),
            actions,
            attributes,
            arguments.as_ptr().cast(),
            environment.as_ptr().cast(),
        )
    };
    if status == 0 {
        // SAFETY: the process is our own child, and the pointer for its status may be null.
        unsafe { libc::waitpid(shell, null_mut(), 0) };
    }
    // SAFETY: both structs are initialised, and neither is used again.
    unsafe {
        libc::posix_spawn_file_actions_destroy(actions);
        libc::posix_spawnattr_destroy(attributes);
    }
}

fn descriptors_above_stderr() -> Vec<RawFd> {
    let Ok(entries) = std::fs::read_dir("/proc/self/fd") else {
        return Vec::new();
    };
    entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&descriptor| descriptor > libc::STDERR_FILENO)
        .collect()
}
