//! Where the trace goes, such that it also names the calls that never return.
//!
//! A call that is under way has a note in a slot of shared memory, which outlives the process.

mod mapped;
mod slots;
mod witness;

use crate::output::{Destination, Output, warn};
use crate::process::PerProcess;
use crate::settings::{Format, SETTINGS, expand};
use mapped::Mapped;
use parking_lot::Mutex;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use witness::Witness;

pub use slots::{NOTE_BYTES, Slot};

struct Sink {
    output: &'static Output,
    /// Present for a regular file, until exit.
    mapped: Mutex<Option<Mapped>>,
    /// Present for anything else.
    witness: Option<&'static Witness>,
    is_closed: AtomicBool,
}

static SINK: PerProcess<Sink> = PerProcess::new();

impl Sink {
    fn open() -> Self {
        let standard = |which| (Output::open(&which), false);
        let (output, is_file) = match SETTINGS.file.as_deref() {
            None => standard(Destination::Stderr),
            Some("-") => standard(Destination::Stdout),
            Some(pattern) => mapped::claim(&expand(pattern)).unwrap_or_else(|error| {
                warn(&format!(
                    "UR_TRACE_FILE: cannot write to {pattern:?}: {error}; using stderr"
                ));
                standard(Destination::Stderr)
            }),
        };
        let output = &*Box::leak(Box::new(output));
        if SETTINGS.format == Format::Chrome && !(is_file && mapped::reopen_timeline(&output.file))
        {
            output.write(crate::chrome::START.as_bytes());
        }
        let has_notes = SETTINGS.format != Format::Summary && SETTINGS.last == 0;
        let mapped = (is_file && has_notes)
            .then(|| Mapped::start(output))
            .flatten();
        let witness = (mapped.is_none() && has_notes)
            .then(|| Witness::start(output))
            .flatten();
        Self {
            output,
            mapped: mapped.into(),
            witness,
            is_closed: false.into(),
        }
    }

    fn begin(&self, note: &[u8]) -> Slot {
        match self.witness {
            Some(witness) => witness.begin(note),
            None => self
                .mapped
                .lock()
                .as_mut()
                .map_or(Slot::NONE, |mapped| mapped.begin(note)),
        }
    }

    fn end(&self, slot: Slot, lines: &[u8]) {
        if let Some(witness) = self.witness {
            self.append(lines);
            return witness.end(slot);
        }
        let mut mapped = self.mapped.lock();
        match mapped.as_mut().map(|mapped| mapped.end(slot, lines)) {
            Some(Ok(())) => {}
            Some(Err(error)) => {
                *mapped = None;
                self.output.give_up(&error);
            }
            None => self.append(lines),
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
    let mut mapped = sink.mapped.lock();
    *mapped = None;
    if SETTINGS.format == Format::Chrome {
        sink.is_closed.store(true, Relaxed);
        sink.output.write(crate::chrome::END.as_bytes());
    }
}

/// Under Intel's loader each adapter traces itself. All of them write through the first one's port.
#[repr(C)]
struct Port {
    begin: unsafe extern "C" fn(*const u8, usize) -> Slot,
    end: unsafe extern "C" fn(Slot, *const u8, usize),
}

#[unsafe(export_name = "urxTracePort1")]
static OWN_PORT: Port = {
    unsafe extern "C" fn begin(note: *const u8, length: usize) -> Slot {
        // SAFETY: the two are a slice.
        SINK.get_or_init(Sink::open)
            .begin(unsafe { std::slice::from_raw_parts(note, length) })
    }
    unsafe extern "C" fn end(slot: Slot, lines: *const u8, length: usize) {
        // SAFETY: the two are a slice.
        SINK.get_or_init(Sink::open)
            .end(slot, unsafe { std::slice::from_raw_parts(lines, length) });
    }
    Port { begin, end }
};

static PORT: LazyLock<&Port> = LazyLock::new(|| {
    let mut libraries = ur_api::release::loaded_files()
        .into_iter()
        .filter(|file| file.to_string_lossy().contains("libur_adapter_"))
        .filter_map(ur_api::release::loaded_library);
    // SAFETY: the name stands for this layout, and adapters stay mapped.
    libraries
        .find_map(|library| unsafe { library.get::<*const Port>("urxTracePort1").ok()?.as_ref() })
        .unwrap_or(&OWN_PORT)
});

/// Leaves a note, of at most [`NOTE_BYTES`], that is shown if the call does not end.
#[inline]
pub fn begin(note: &[u8]) -> Slot {
    // SAFETY: the arguments are a slice.
    unsafe { (PORT.begin)(note.as_ptr(), note.len()) }
}

/// Writes whole lines, and takes the note away.
#[inline]
pub fn end(slot: Slot, lines: &[u8]) {
    // SAFETY: the arguments are a slice.
    unsafe { (PORT.end)(slot, lines.as_ptr(), lines.len()) }
}

pub fn write(lines: &[u8]) {
    end(Slot::NONE, lines);
}
