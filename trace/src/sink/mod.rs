//! Where a trace goes, such that a crash loses nothing and shows the calls that never returned.
//!
//! [`Sink::begin`] leaves a note of a call in shared memory, which outlives the process, and
//! [`Sink::end`] trades the note for the call's lines. That memory is one of two:
//!
//! - A regular file that nobody else has open is [`mapped`], and holds its own notes.
//! - Otherwise the notes lie in a [`relay`]. A regular file's lines wait there too, and are appended
//!   in batches. Those for a terminal, a pipe or the program's own log are written at once, so that
//!   they keep their place among the program's.
//!
//! The [`keeper`] moves a file from the one to the other. Only a mapped file is ever cut.

mod keeper;
mod mapped;
mod relay;
mod slots;
pub mod target;

use crate::descriptor::Descriptor;
use crate::lock::Lock;
use crate::output::{Output, warn, warning_line};
use crate::process;
use mapped::MappedFile;
use relay::Relay;
use slots::{Area, Slots};
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

pub use slots::{AREA_BYTES, NOTE_BYTES, Slot};

/// What a sink is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Lines of text with notes, or the draft of a summary.
    Text,
    JsonLines,
    Timeline,
    /// Lines with no notes, from the tracing layer or the flight recorder.
    BareLines,
}

impl Content {
    /// A terminal shows nothing for a carriage return, and a JSON reader skips a space.
    fn filler(self) -> u8 {
        match self {
            Self::Text | Self::BareLines => b'\r',
            Self::JsonLines | Self::Timeline => b' ',
        }
    }

    /// In a timeline, a call that then returned would be there twice.
    fn shows_long_calls(self) -> bool {
        self != Self::Timeline
    }
}

pub struct Sink {
    output: Output,
    content: Content,
    /// The output, if it is a regular file that may be mapped or written late.
    file: Option<&'static Descriptor>,
    /// The id of the keeper's thread, or 0 if there is none.
    keeper: AtomicU32,
    state: Lock<State>,
    is_closed: AtomicBool,
    has_warned_of_a_gap: AtomicBool,
}

#[derive(Default)]
struct State {
    slots: Slots,
    mapped: Option<MappedFile>,
    /// Started when it is first needed. It is empty while the file is mapped.
    relay: Option<Relay>,
    /// How long the file was when it was last looked at.
    known_length: u64,
}

impl State {
    /// The slots with the memory that holds their notes.
    #[inline]
    fn notes(&mut self) -> Option<(&mut Slots, Area<'_>)> {
        let area = match &mut self.mapped {
            Some(mapped) => mapped.area(),
            None => self.relay.as_mut()?.area(),
        };
        Some((&mut self.slots, area))
    }
}

impl Sink {
    pub fn start(output: Output, content: Content) -> &'static Self {
        // A debugger stops the keeper too, and the file must be whole and free to read meanwhile.
        let file = output.own_file().filter(|_| !is_being_debugged());
        let sink = &*Box::leak(Box::new(Self {
            file,
            output,
            content,
            keeper: AtomicU32::new(0),
            state: Lock::default(),
            is_closed: AtomicBool::new(false),
            has_warned_of_a_gap: AtomicBool::new(false),
        }));
        if sink.file.is_some() || content != Content::BareLines {
            keeper::start(sink);
            sink.try_to_map();
            if let Some(mut state) = sink.state.lock()
                && state.mapped.is_none()
            {
                state.relay = Relay::start(&sink.output);
            }
        }
        sink
    }

    /// Whether what is in the notes' memory is written if the process dies.
    pub fn outlives_a_crash(&self) -> bool {
        self.state.lock().is_some_and(|state| {
            state.mapped.is_some() || state.relay.as_ref().is_some_and(|relay| relay.has_helper)
        })
    }

    /// Leaves a note, of at most [`NOTE_BYTES`], that is shown if the call does not end.
    #[inline]
    pub fn begin(&self, note: &[u8]) -> Slot {
        match self.state.lock().as_mut().and_then(|state| state.notes()) {
            Some((slots, area)) => slots.put(area, note),
            None => Slot::NONE,
        }
    }

    /// Writes whole lines, and then takes the note away, so that a crash in between loses neither.
    #[inline]
    pub fn end(&self, slot: Slot, lines: &[u8]) {
        // A write to a stream may block, and must not hold up the notes of other calls.
        if self.file.is_none() {
            self.write_now(lines);
        }
        let Some(mut state) = self.state.lock() else {
            if self.file.is_some() && !lines.is_empty() {
                self.warn_of_a_gap("a signal's handler has interrupted the tracer");
            }
            return;
        };
        if self.file.is_some() {
            self.append(&mut state, lines);
        }
        if let Some((slots, area)) = state.notes() {
            slots.clear(area, slot);
        }
    }

    /// Writes whole lines that had no note.
    #[inline]
    pub fn write(&self, lines: &[u8]) {
        self.end(Slot::NONE, lines);
    }

    /// Replaces the text, of at most [`AREA_BYTES`], that is shown if the process dies.
    pub fn set_draft(&self, draft: &[u8]) {
        if let Some((slots, area)) = self.state.lock().as_mut().and_then(|state| state.notes()) {
            slots.set_draft(area, draft);
        }
    }

    /// Replaces a part of the draft.
    pub fn amend_draft(&self, offset: usize, part: &[u8]) {
        if let Some((_, area)) = self.state.lock().as_mut().and_then(|state| state.notes()) {
            area.bytes[offset..][..part.len()].copy_from_slice(part);
        }
    }

    /// Tidies the file at exit, and writes its last line. Later lines are appended, except to a
    /// timeline.
    pub fn close(&self, last_line: &[u8]) {
        // The lock is held to the end, so that no line gets in after a timeline's last.
        let Some(mut state) = self.state.lock() else {
            return;
        };
        if let Some(mapped) = state.mapped.take() {
            state.known_length = mapped.finish();
        }
        self.flush(&mut state);
        self.write_now(last_line);
        self.is_closed.store(true, Relaxed);
        if self.file.is_some() || self.content == Content::Timeline {
            // The calls of other threads are not shown, as they would not be in a mapped file.
            if let Some((_, area)) = state.notes() {
                area.bytes.fill(area.filler);
            }
            // Unmapping the memory would wake the helper, so it is only put out of reach.
            std::mem::forget(state.relay.take());
        }
    }

    #[inline]
    fn append(&self, state: &mut State, lines: &[u8]) {
        let State { mapped, slots, .. } = state;
        if let Some(mapped) = mapped {
            match mapped.append(lines, slots) {
                Ok(()) => return,
                // The file is opened again below.
                Err(error) if error.kind() == ErrorKind::NotConnected => {}
                Err(error) => self.give_up(&error),
            }
        }
        self.append_unmapped(state, lines);
    }

    fn append_unmapped(&self, state: &mut State, lines: &[u8]) {
        self.unmap(state);
        if self.output.has_failed() {
            return;
        }
        let has_keeper = self.keeper.load(Relaxed) != 0;
        if has_keeper && state.relay.as_mut().is_some_and(|relay| relay.keep(lines)) {
            return;
        }
        self.flush(state);
        self.write_now(lines);
    }

    /// Writes the lines that wait in the relay, and warns if somebody has cut the file.
    fn flush(&self, state: &mut State) {
        let Some(descriptor) = self.file else {
            return;
        };
        let length = || descriptor.get().map(|checked| checked.metadata.len());
        if length().is_ok_and(|length| length < state.known_length) {
            self.warn_of_a_gap("the file has been cut short by somebody else");
        }
        if let Some(relay) = &mut state.relay {
            relay.flush(|lines| self.write_now(lines));
        }
        state.known_length = length().unwrap_or(0);
    }

    fn write_now(&self, lines: &[u8]) {
        if self.content == Content::Timeline && self.is_closed.load(Relaxed) {
            return;
        }
        if let Err(error) = self.output.write_unless_failed(lines) {
            self.give_up(&error);
        }
    }

    #[cold]
    fn give_up(&self, error: &io::Error) {
        let Some(warning) = self.output.give_up(error) else {
            return;
        };
        if self.file.is_none() && error.kind() == ErrorKind::NotConnected {
            // The number of stderr may now be that of the program's data, but the helper still has
            // the stream.
            self.begin(warning_line(&warning).as_bytes());
        } else {
            warn(&warning);
        }
    }

    #[cold]
    fn warn_of_a_gap(&self, cause: &str) {
        if !self.has_warned_of_a_gap.swap(true, Relaxed) {
            warn(&format!("the trace lacks calls, because {cause}"));
        }
    }

    /// Maps the file, if nobody else has it open.
    fn try_to_map(&self) {
        let keeper = self.keeper.load(Relaxed);
        let (Some(descriptor), Some(mut state)) = (self.file, self.state.lock()) else {
            return;
        };
        let is_over = self.is_closed.load(Relaxed) || self.output.has_failed();
        if state.mapped.is_some() || keeper == 0 || is_over {
            return;
        }
        self.flush(&mut state);
        let state = &mut *state;
        state.mapped = MappedFile::start(descriptor, self.content.filler(), keeper);
        if let (Some(mapped), Some(relay)) = (&mut state.mapped, &mut state.relay) {
            state.slots.move_contents(relay.area(), mapped.area());
        }
    }

    /// Leaves the file as plain lines, for anybody to open.
    fn unmap(&self, state: &mut State) {
        let Some(mut mapped) = state.mapped.take() else {
            return;
        };
        if state.relay.is_none() {
            state.relay = Relay::start(&self.output);
        }
        if let Some(relay) = &mut state.relay {
            state.slots.move_contents(mapped.area(), relay.area());
        }
        state.known_length = mapped.finish();
    }

    /// What the keeper does several times a second.
    fn tidy(&self) {
        let (Some(descriptor), Some(mut state)) = (self.file, self.state.lock()) else {
            return;
        };
        // Some file systems end the lease with the descriptor.
        if descriptor.if_intact().is_none() {
            self.unmap(&mut state);
        }
        if state.mapped.is_none() {
            self.flush(&mut state);
        }
    }
}

fn is_being_debugged() -> bool {
    process::status("TracerPid").is_some_and(|tracer| tracer != "0")
}
