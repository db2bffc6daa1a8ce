//! The process's one trace, however many copies of this crate it has loaded.
//!
//! Under Intel's loader each adapter traces itself. All of them write through the ports of the
//! first one, which holds the sink and the summary. Adapters of different releases may meet, so
//! another layout of a port needs another symbol.

use crate::chrome;
use crate::output::warn;
use crate::process::PerProcess;
use crate::record::Record;
use crate::settings::{Format, SETTINGS};
use crate::sink::{Content, Sink, Slot, target};
use crate::summary::{Entry, LiveSummary};
use parking_lot::Mutex;
use std::sync::LazyLock;
use ur_api::release::{loaded_files, loaded_library};

static SINK: PerProcess<&Sink> = PerProcess::new();
static SUMMARY: PerProcess<Mutex<LiveSummary>> = PerProcess::new();

#[inline]
fn own_sink() -> &'static Sink {
    SINK.get_or_init(|| {
        let content = match SETTINGS.format {
            Format::Text if SETTINGS.last != 0 => Content::BareLines,
            Format::Text | Format::Summary => Content::Text,
            Format::Json => Content::JsonLines,
            Format::Chrome => Content::Timeline,
        };
        Sink::start(target::open(), content)
    })
}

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

#[repr(C)]
struct SummaryPort {
    count: extern "C" fn(entry: &Entry),
}

#[unsafe(export_name = "urxSummaryPort1")]
static OWN_SUMMARY_PORT: SummaryPort = SummaryPort {
    count: count_in_own_summary,
};

/// # Safety
/// `note` and `length` are the parts of a slice.
unsafe extern "C" fn begin_in_own_sink(note: *const u8, length: usize) -> Slot {
    // SAFETY: the two are the parts of a slice, which is borrowed for this call.
    own_sink().begin(unsafe { std::slice::from_raw_parts(note, length) })
}

/// # Safety
/// `lines` and `length` are the parts of a slice.
unsafe extern "C" fn end_in_own_sink(slot: Slot, lines: *const u8, length: usize) {
    // SAFETY: the two are the parts of a slice, which is borrowed for this call.
    own_sink().end(slot, unsafe { std::slice::from_raw_parts(lines, length) });
}

extern "C" fn count_in_own_summary(entry: &Entry) {
    let summary = SUMMARY.get_or_init(|| {
        if !own_sink().outlives_a_crash() {
            warn(
                "the summary will be lost if this process does not end by `exit`; name a local \
                 file in UR_TRACE_FILE to keep it",
            );
        }
        Mutex::default()
    });
    summary.lock().add(entry, own_sink());
}

static PORT: LazyLock<&Port> = LazyLock::new(|| {
    // SAFETY: the name stands for this layout.
    unsafe { port_of_first_adapter("urxTracePort1") }.unwrap_or(&OWN_PORT)
});

static SUMMARY_PORT: LazyLock<&SummaryPort> = LazyLock::new(|| {
    // SAFETY: the name stands for this layout.
    unsafe { port_of_first_adapter("urxSummaryPort1") }.unwrap_or(&OWN_SUMMARY_PORT)
});

/// # Safety
/// An adapter's symbol of this name is a static `T`.
unsafe fn port_of_first_adapter<T>(symbol: &str) -> Option<&'static T> {
    for file in loaded_files() {
        if file.to_string_lossy().contains("libur_adapter_")
            && let Some(library) = loaded_library(file)
            // SAFETY: the symbol is a static, so its value is an address.
            && let Ok(port) = unsafe { library.get::<*const T>(symbol) }
        {
            // SAFETY: it is a `T`, and adapters stay mapped.
            return unsafe { port.as_ref() };
        }
    }
    None
}

/// Leaves a note, of at most [`NOTE_BYTES`](crate::sink::NOTE_BYTES), that is shown if the call
/// does not end.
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

/// Adds a record to the summary.
pub fn count(record: &Record) {
    if let Some(entry) = Entry::of(record) {
        (SUMMARY_PORT.count)(&entry);
    }
}

/// Writes what only the end of the process can, and tidies the file.
pub fn close() {
    let Some(sink) = SINK.get() else { return };
    if let Some(summary) = SUMMARY.get() {
        summary.lock().finish(sink);
    }
    match SETTINGS.format {
        Format::Chrome => sink.close(chrome::END.as_bytes()),
        _ => sink.close(b""),
    }
}
