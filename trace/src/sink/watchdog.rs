//! For a terminal or a pipe, where a line cannot be taken back: the notes wait in a memory file.
//!
//! A thread prints a note whose call is taking long. A shell, which waits for this process to end,
//! prints those that are left. So a crash shows its call, and no signal handler is ours.

use super::slots::{AREA_BYTES, SLOTS, Slot, Slots};
use crate::output::{Output, harmlessly, signals, with_mask};
use crate::settings::{Format, SETTINGS};
use memmap2::MmapMut;
use parking_lot::Mutex;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::time::Duration;

/// A call is printed once it has been under way for one to two times this long.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Witness(Mutex<(Slots, MmapMut)>);

impl Witness {
    pub fn start(output: &'static Output) -> Option<&'static Self> {
        // SAFETY: the descriptor is new, and only this process writes to its file.
        let (notes, area) = unsafe {
            let descriptor = Some(libc::memfd_create(c"ur-trace".as_ptr(), libc::MFD_CLOEXEC))
                .filter(|&made| made >= 0)?;
            let notes = File::from_raw_fd(descriptor);
            harmlessly(|| notes.set_len(AREA_BYTES as u64)).ok()?;
            let area = MmapMut::map_mut(&notes).ok()?;
            (notes, area)
        };
        let (watched, held) = std::io::pipe().ok()?;
        std::mem::forget(held);
        start_shell([
            watched.as_raw_fd(),
            output.file.as_raw_fd(),
            notes.as_raw_fd(),
        ]);
        let witness = &*Box::leak(Box::new(Self(Mutex::new((Slots::new(0), area)))));
        // In a timeline, a call that then returned would be there twice.
        if SETTINGS.format != Format::Chrome {
            let thread = std::thread::Builder::new().name("ur-trace".into());
            let all = signals(&(1..=libc::SIGRTMAX()).collect::<Vec<_>>());
            drop(with_mask(&all, || {
                thread.spawn(|| witness.report_long_calls(output))
            }));
        }
        Some(witness)
    }

    pub fn begin(&self, note: &[u8]) -> Slot {
        let (slots, area) = &mut *self.0.lock();
        slots.put(area, note)
    }

    pub fn end(&self, slot: Slot) {
        let (slots, area) = &mut *self.0.lock();
        slots.clear(area, slot);
    }

    fn report_long_calls(&self, output: &Output) {
        let (mut seen, mut reported) = ([0; SLOTS], [0; SLOTS]);
        loop {
            std::thread::sleep(PATIENCE);
            let (guard, mut lines) = (self.0.lock(), Vec::new());
            let (slots, area) = &*guard;
            for (index, place) in slots
                .notes()
                .filter(|&(index, _)| slots.turns[index] == seen[index])
            {
                if std::mem::replace(&mut reported[index], seen[index]) != seen[index] {
                    lines.extend(&area[place]);
                }
            }
            seen = slots.turns;
            drop(guard);
            output.write(&lines);
        }
    }
}

/// Its descriptors 0, 1 and 2 are these, and it holds no other of the host's. It is no child of the host,
/// and not in its process group.
fn start_shell(descriptors: [RawFd; 3]) {
    let words = [
        c"sh",
        c"-c",
        c"exec 3<&0; { read _ <&3; exec tr -d '\\000' <&2; } &",
    ];
    let (words, environment) = (
        words.map(|word| word.as_ptr().cast_mut()),
        c"PATH=/usr/bin:/bin".as_ptr().cast_mut(),
    );
    let (words, environment) = (
        [&words[..], &[std::ptr::null_mut()]].concat(),
        [environment, std::ptr::null_mut()],
    );
    let open = std::fs::read_dir("/proc/self/fd")
        .into_iter()
        .flatten()
        .flatten();
    let open: Vec<RawFd> = open
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    // SAFETY: both structs are initialised before use and destroyed after, and both lists end in null.
    unsafe {
        let (mut actions, mut attributes, mut shell) = (std::mem::zeroed(), std::mem::zeroed(), 0);
        libc::posix_spawn_file_actions_init(&mut actions);
        libc::posix_spawnattr_init(&mut attributes);
        libc::posix_spawnattr_setflags(&mut attributes, libc::POSIX_SPAWN_SETPGROUP as _);
        (0..).zip(descriptors).for_each(|(to, from)| {
            _ = libc::posix_spawn_file_actions_adddup2(&mut actions, from, to)
        });
        open.iter()
            .filter(|&&other| other > 2)
            .for_each(|&other| _ = libc::posix_spawn_file_actions_addclose(&mut actions, other));
        if libc::posix_spawn(
            &mut shell,
            c"/bin/sh".as_ptr(),
            &actions,
            &attributes,
            words.as_ptr(),
            environment.as_ptr(),
        ) == 0
        {
            libc::waitpid(shell, &mut 0, 0);
        }
        libc::posix_spawn_file_actions_destroy(&mut actions);
        libc::posix_spawnattr_destroy(&mut attributes);
    }
}
