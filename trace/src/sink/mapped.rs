//! A regular file, written through a mapping: no system call for a line, and nothing lost in a crash.
//!
//! While the process runs, the file is its lines, then filler, then the notes. Exit cuts it after the lines.

use super::slots::{AREA_BYTES, Slot, Slots};
use crate::output::Output;
use crate::settings::{Format, SETTINGS};
use memmap2::{Advice, MmapMut, MmapOptions};
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The file grows to a multiple of this, which lets the kernel use large pages for it.
const GROWTH: usize = 256 << 10;

/// Opens `path` to append to it, and says whether it is a regular file that this process has to itself.
/// If another process is writing there, this one takes `path.PID`.
pub fn claim(path: &Path) -> io::Result<(Output, bool)> {
    if path.metadata().is_ok_and(|about| !about.is_file())
        || path.starts_with("/dev/fd")
        || path.parent() == Some("/dev".as_ref())
    {
        return Ok((Output::new(File::options().append(true).open(path)?), false));
    }
    let file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            claim(&path.with_added_extension(std::process::id().to_string()))
        }
        locked => Ok((Output::new(file), locked.is_ok())),
    }
}

/// Takes the end off a timeline that an earlier process left. Returns false if the file is empty.
pub fn reopen_timeline(file: &File) -> bool {
    let (length, mut end) = (
        file.metadata().map_or(0, |about| about.len()),
        [0; crate::chrome::END.len()],
    );
    let at = length.saturating_sub(end.len() as u64);
    if file.read_exact_at(&mut end, at).is_ok() && end == *crate::chrome::END.as_bytes() {
        let _ = file.set_len(at);
    }
    length > 0
}

pub struct Mapped {
    output: &'static Output,
    /// From `start` to the end of the file.
    window: MmapMut,
    start: u64,
    /// How much of the window is lines.
    used: usize,
    slots: Slots,
    /// One step of growth.
    filler: Vec<u8>,
}

/// Appends at least `bytes` of filler to the file's `length`, and maps it from `start`.
/// Space that has been written cannot run out later.
fn extend(
    output: &Output,
    start: u64,
    length: u64,
    filler: &[u8],
    bytes: usize,
) -> io::Result<MmapMut> {
    let mut length = length as usize;
    let wanted = length + bytes;
    while length < wanted {
        let step = &filler[length % GROWTH..];
        output.try_write(step)?;
        length += step.len();
    }
    // SAFETY: the lock on the file keeps other tracers from changing its length.
    let window = unsafe { MmapOptions::new().offset(start).map_mut(&*output.file)? };
    let _ = window.advise(Advice::PopulateWrite);
    Ok(window)
}

impl Mapped {
    /// `None` if the file cannot grow or be mapped.
    pub fn start(output: &'static Output) -> Option<Self> {
        // A terminal shows nothing for the one, and a JSON reader skips the other.
        let filler = if SETTINGS.format == Format::Text {
            b'\r'
        } else {
            b' '
        };
        let (slots, filler) = (Slots::new(filler), vec![filler; GROWTH]);
        let start = output.file.metadata().ok()?.len();
        let window = extend(output, start, start, &filler, 2 * AREA_BYTES)
            .inspect_err(|_| _ = output.file.set_len(start))
            .ok()?;
        Some(Self {
            output,
            window,
            start,
            used: 0,
            slots,
            filler,
        })
    }

    #[inline]
    fn notes_at(&self) -> usize {
        self.window.len() - AREA_BYTES
    }

    #[inline]
    pub fn begin(&mut self, note: &[u8]) -> Slot {
        let at = self.notes_at();
        self.slots.put(&mut self.window[at..], note)
    }

    #[inline]
    pub fn end(&mut self, slot: Slot, lines: &[u8]) -> io::Result<()> {
        if self.used + lines.len() > self.notes_at() {
            self.grow(lines.len())?;
        }
        self.window[self.used..][..lines.len()].copy_from_slice(lines);
        self.used += lines.len();
        let at = self.notes_at();
        self.slots.clear(&mut self.window[at..], slot);
        Ok(())
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> io::Result<()> {
        let (start, old) = (self.start + self.used as u64, self.notes_at() - self.used);
        self.window = extend(
            self.output,
            start,
            self.start + self.window.len() as u64,
            &self.filler,
            AREA_BYTES + needed,
        )?;
        (self.start, self.used) = (start, 0);
        let new = self.notes_at();
        for (_, place) in self.slots.notes() {
            let from = old + place.start..old + place.end;
            self.window.copy_within(from.clone(), new + place.start);
            self.window[from].fill(self.slots.filler);
        }
        Ok(())
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let _ = self.output.file.set_len(self.start + self.used as u64);
    }
}
