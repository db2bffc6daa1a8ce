//! Where the trace goes, such that it also names the calls that never return.
//!
//! [`begin`] leaves a note of a call in shared memory, which outlives the process, and [`end`]
//! trades the note for the call's lines. A regular file holds its own notes and is [`mapped`].
//! Anything else gets a [`watchdog`]. A process has one sink, however many copies of this crate it
//! has loaded.

mod mapped;
mod slots;
mod target;
mod watchdog;

use crate::chrome;
use crate::output::Output;
use crate::process::PerProcess;
use crate::settings::{Format, SETTINGS};
use mapped::MappedFile;
use parking_lot::Mutex;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use target::Target;
use ur_api::release::{loaded_files, loaded_library};
use watchdog::Watchdog;

pub use slots::{NOTE_BYTES, Slot};

struct Sink {
    output: &'static Output,
    /// Present for a regular file, until exit or a failure.
    mapped: Mutex<Option<MappedFile>>,
    /// Present for anything else.
    watchdog: Option<&'static Watchdog>,
    /// Whether a timeline has been given its last line.
    is_closed: AtomicBool,
}

static SINK: PerProcess<Sink> = PerProcess::new();

impl Sink {
    fn open() -> Self {
        let target = &*Box::leak(Box::new(Target::open()));
        let output = &target.output;
        if SETTINGS.format == Format::Chrome {
            target.start_timeline();
        }
        // A summary and the flight recorder write no line for each call, and so leave no notes.
        let has_notes = SETTINGS.format != Format::Summary && SETTINGS.last == 0;
        let mut mapped = None;
        let mut watchdog = None;
        if has_notes && target.is_own_file {
            mapped = MappedFile::start(output);
        }
        if has_notes && mapped.is_none() {
            watchdog = Watchdog::start(output);
        }
        Self {
            output,
            mapped: Mutex::new(mapped),
            watchdog,
            is_closed: AtomicBool::new(false),
        }
    }

    fn begin(&self, note: &[u8]) -> Slot {
        if let Some(watchdog) = self.watchdog {
            return watchdog.begin(note);
        }
        match &mut *self.mapped.lock() {
            Some(file) => file.begin(note),
            None => Slot::NONE,
        }
    }

    fn end(&self, slot: Slot, lines: &[u8]) {
        if let Some(watchdog) = self.watchdog {
            self.append(lines);
            watchdog.end(slot);
            return;
        }
        let mut mapped = self.mapped.lock();
        let Some(file) = &mut *mapped else {
            self.append(lines);
            return;
        };
        if let Err(error) = file.end(slot, lines) {
            *mapped = None;
            self.output.give_up(&error);
        }
    }

    fn append(&self, lines: &[u8]) {
        if !lines.is_empty() && !self.is_closed.load(Relaxed) {
            self.output.write(lines);
        }
    }
}

/// Tidies the file at exit. Later lines are appended, except to a timeline.
pub fn close() {
    let Some(sink) = SINK.get() else { return };
    // The lock is held to the end, so that no line gets in after a timeline's last.
    let mut mapped = sink.mapped.lock();
    *mapped = None;
    if SETTINGS.format == Format::Chrome {
        sink.is_closed.store(true, Relaxed);
        sink.output.write(chrome::END.as_bytes());
    }
}

/// A sink, as other libraries can call it. Under Intel's loader each adapter traces itself, and all
/// of them write through the first one's port. Adapters of different releases may meet, so another
/// layout needs another symbol.
#[repr(C)]
struct Port {
    begin: unsafe extern "C" fn(note: *const u8, length: usize) -> Slot,
    end: unsafe extern "C" fn(slot: Slot, lines: *const u8, length: usize),
}

#[unsafe(export_name = "urxTracePort1")]
static OWN_PORT: Port = Port {
    begin: begin_in_own_sink,
    end: end_in_own_sink,
};

/// # Safety
/// `note` and `length` are the parts of a slice.
unsafe extern "C" fn begin_in_own_sink(note: *const u8, length: usize) -> Slot {
    // SAFETY: the two are the parts of a slice, which is borrowed for this call.
    let note = unsafe { std::slice::from_raw_parts(note, length) };
    SINK.get_or_init(Sink::open).begin(note)
}

/// # Safety
/// `lines` and `length` are the parts of a slice.
unsafe extern "C" fn end_in_own_sink(slot: Slot, lines: *const u8, length: usize) {
    // SAFETY: the two are the parts of a slice, which is borrowed for this call.
    let lines = unsafe { std::slice::from_raw_parts(lines, length) };
    SINK.get_or_init(Sink::open).end(slot, lines);
}

static PORT: LazyLock<&Port> = LazyLock::new(|| first_adapter_port().unwrap_or(&OWN_PORT));

fn first_adapter_port() -> Option<&'static Port> {
    for file in loaded_files() {
        if file.to_string_lossy().contains("libur_adapter_")
            && let Some(library) = loaded_library(file)
            // SAFETY: the symbol is a static, so its value is an address.
            && let Ok(port) = unsafe { library.get::<*const Port>("urxTracePort1") }
        {
            // SAFETY: the name stands for this layout, and adapters stay mapped.
            return unsafe { port.as_ref() };
        }
    }
    None
}

/// Leaves a note, of at most [`NOTE_BYTES`], that is shown if the call does not end.
#[inline]
pub fn begin(note: &[u8]) -> Slot {
    // SAFETY: the arguments are the parts of a slice.
    unsafe { (PORT.begin)(note.as_ptr(), note.len()) }
}

/// Writes whole lines, and takes the note away.
#[inline]
pub fn end(slot: Slot, lines: &[u8]) {
    // SAFETY: the last two arguments are the parts of a slice.
    unsafe { (PORT.end)(slot, lines.as_ptr(), lines.len()) }
}

/// Writes whole lines that had no note.
pub fn write(lines: &[u8]) {
    end(Slot::NONE, lines);
}
