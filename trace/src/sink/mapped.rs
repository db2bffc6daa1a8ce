//! A regular file, written through a mapping: no system call for a line, and nothing lost in a
//! crash.
//!
//! While the process runs, the file is its lines, then filler, then the area of notes. Exit cuts it
//! after the lines. The file grows by real writes, because a full disk would otherwise show only as
//! a fatal signal at a store to the mapping.

use super::slots::{AREA_BYTES, Slot, Slots};
use crate::output::Output;
use crate::settings::{Format, SETTINGS};
use memmap2::{Advice, MmapMut, MmapOptions};
use std::io;

/// The file grows to a multiple of this, which lets the kernel use large pages for it.
const GROWTH_BYTES: usize = 256 << 10;

pub struct MappedFile {
    output: &'static Output,
    /// The file from `window_start` to its end.
    window: MmapMut,
    window_start: u64,
    /// How many bytes at the front of the window are lines.
    used: usize,
    slots: Slots,
    /// Filler for one step of growth.
    filler: Vec<u8>,
}

impl MappedFile {
    /// `None` if the file cannot grow or be mapped. This process must hold the file's lock.
    pub fn start(output: &'static Output) -> Option<Self> {
        // A terminal shows nothing for a carriage return, and a JSON reader skips a space.
        let filler_byte = if SETTINGS.format == Format::Text {
            b'\r'
        } else {
            b' '
        };
        let filler = vec![filler_byte; GROWTH_BYTES];
        let length = output.file().metadata().ok()?.len();
        let mapped = append_filler(output, &filler, length, 2 * AREA_BYTES)
            .and_then(|()| map_from(output, length));
        let Ok(window) = mapped else {
            let _ = output.file().set_len(length);
            return None;
        };
        Some(Self {
            output,
            window,
            window_start: length,
            used: 0,
            slots: Slots::new(filler_byte),
            filler,
        })
    }

    /// Where in the window the area of notes starts.
    #[inline]
    fn area_start(&self) -> usize {
        self.window.len() - AREA_BYTES
    }

    #[inline]
    pub fn begin(&mut self, note: &[u8]) -> Slot {
        let area_start = self.area_start();
        self.slots.put(&mut self.window[area_start..], note)
    }

    /// The lines are written before the note is cleared, so a crash in between loses neither.
    #[inline]
    pub fn end(&mut self, slot: Slot, lines: &[u8]) -> io::Result<()> {
        if self.used + lines.len() > self.area_start() {
            self.grow(lines.len())?;
        }
        self.window[self.used..][..lines.len()].copy_from_slice(lines);
        self.used += lines.len();
        let area_start = self.area_start();
        self.slots.clear(&mut self.window[area_start..], slot);
        Ok(())
    }

    /// Makes room for this many more bytes of lines, with a new window that starts after the last
    /// one.
    #[cold]
    fn grow(&mut self, needed: usize) -> io::Result<()> {
        let file_length = self.window_start + self.window.len() as u64;
        let lines_end = self.window_start + self.used as u64;
        let old_area_start = self.area_start() - self.used;
        append_filler(self.output, &self.filler, file_length, AREA_BYTES + needed)?;
        self.window = map_from(self.output, lines_end)?;
        self.window_start = lines_end;
        self.used = 0;

        // The notes move to the new end of the file.
        let new_area_start = self.area_start();
        for note in self.slots.notes() {
            let old = old_area_start + note.range.start..old_area_start + note.range.end;
            self.window
                .copy_within(old.clone(), new_area_start + note.range.start);
            self.window[old].fill(self.slots.filler);
        }
        Ok(())
    }
}

impl Drop for MappedFile {
    fn drop(&mut self) {
        let lines_end = self.window_start + self.used as u64;
        // If this fails the filler stays, as it does after a crash, and readers skip it.
        let _ = self.output.file().set_len(lines_end);
    }
}

/// Appends at least `bytes` of filler to a file that is `file_length` long.
fn append_filler(output: &Output, filler: &[u8], file_length: u64, bytes: usize) -> io::Result<()> {
    let mut length = file_length as usize;
    let wanted_length = length + bytes;
    while length < wanted_length {
        let up_to_next_multiple = &filler[length % GROWTH_BYTES..];
        output.try_write(up_to_next_multiple)?;
        length += up_to_next_multiple.len();
    }
    Ok(())
}

/// Maps the file from this offset to its end.
fn map_from(output: &Output, offset: u64) -> io::Result<MmapMut> {
    // SAFETY: this process holds the file's lock, which keeps other tracers and `urtrace` from
    // changing its length.
    let window = unsafe { MmapOptions::new().offset(offset).map_mut(output.file()) }?;
    // This only saves page faults, and older kernels lack it.
    let _ = window.advise(Advice::PopulateWrite);
    Ok(window)
}
