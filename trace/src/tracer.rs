//! Watches calls, in whichever ways the settings and the tracing layer ask for.
//!
//! Only [`observe`] is generic over the function. It wraps the call in a [`Watched`], which picks
//! the format: text lines and the flight recorder are here, and the formats made of records are in
//! `records`. Each makes the call exactly once, through [`Watched::perform`] or `pass_on`.

mod records;

use crate::device::Calls;
use crate::probe::is_probe;
use crate::settings::{Format, SETTINGS, Settings};
use crate::sink::Slot;
use crate::text::{Style, Text};
use crate::walk::{Outputs, Walk};
use crate::{layer, port, process, recorder, signals, summary};
use std::cell::Cell;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use ur_api::call::Call;
use ur_api::reflect::{Arguments, Field, Role, Type};
use ur_api::*;

/// Each bit is a reason to send calls through [`observe`].
static WATCHED: AtomicU8 = AtomicU8::new(SETTINGS_MAY_ASK);
/// This is set until the first call has read the settings and found that they trace nothing.
const SETTINGS_MAY_ASK: u8 = 1;
const A_LAYER_IS_ON: u8 = 2;

/// Whether a call may skip [`observe`].
#[inline(always)]
pub fn is_off() -> bool {
    WATCHED.load(Relaxed) == 0
}

/// Makes [`is_off`] false for good, for the sake of a layer behind the tracer.
pub fn keep_watching() {
    WATCHED.fetch_or(A_LAYER_IS_ON, Relaxed);
}

/// What lies behind the tracer.
pub trait Untraced {
    /// Leaves any failure's sentence as the last error.
    ///
    /// # Safety
    /// The call's pointers are null or valid as the table describes them.
    unsafe fn call<C: Call>(call: C) -> ur_result_t;
}

/// Makes a call through `U`, and traces it.
///
/// # Safety
/// As for [`Untraced::call`].
#[inline]
pub unsafe fn observe<U: Untraced, C: Call>(mut call: C) -> ur_result_t {
    let mut copy = call;
    let copy = &raw mut copy;
    let thrown = Cell::new(None);
    // SAFETY: the copy has the call's pointers, or ones that the tracer keeps valid while it runs.
    let make_call = || unsafe { U::call(*copy) };
    let run = &|| {
        if !C::FUNCTION.may_throw() {
            return make_call();
        }
        // The exception waits until the call has been written down.
        exception::catch(make_call).unwrap_or_else(|exception| {
            thrown.set(Some(exception));
            let code = UR_RESULT_ERROR_UNKNOWN;
            error!(code, "the callback threw an exception to the caller").report()
        })
    };
    // SAFETY: both records outlive `watched`, and their pointers are null or valid.
    let watched = unsafe {
        Watched {
            given: Arguments::of(&raw mut call),
            made: Arguments::of(copy),
            run,
        }
    };
    let result = watched.trace(const { &Calls::of::<U>() });
    if let Some(exception) = thrown.take() {
        // SAFETY: the functions that may throw are `extern "C-unwind"` from here up to the program.
        unsafe { exception.rethrow() };
    }
    result
}

/// A call that is about to be made. Only [`observe`] makes one, so its pointers are null or valid.
struct Watched<'a> {
    /// The call as the program made it, which is what a trace shows.
    given: Arguments,
    /// A copy, which may be changed before `run` makes the call with it.
    made: Arguments,
    run: &'a dyn Fn() -> ur_result_t,
}

/// How a call has ended.
struct Performed {
    result: ur_result_t,
    outputs: Outputs,
}

/// Where a call writes the true length of its output list.
enum Length {
    Entries(*const u32),
    Bytes(*const usize),
}

impl Watched<'_> {
    #[inline(never)]
    fn trace(&self, calls: &'static Calls) -> ur_result_t {
        let settings = &*SETTINGS;
        if !settings.calls && WATCHED.load(Relaxed) & SETTINGS_MAY_ASK != 0 {
            WATCHED.fetch_and(!SETTINGS_MAY_ASK, Relaxed);
        }
        match settings.format {
            Format::Json | Format::Chrome | Format::Summary if settings.calls => {
                signals::held(|| self.to_records(settings, calls))
            }
            Format::Text if self.is_shown(settings) => match settings.last {
                0 => self.to_text(settings),
                _ => self.to_recorder(settings),
            },
            _ => self.pass_on(),
        }
    }

    #[inline]
    fn is_shown(&self, settings: &Settings) -> bool {
        settings.calls && settings.filter.has(self.given.function)
    }

    #[inline]
    fn parameters(&self) -> &'static [Field] {
        self.given.function.arguments.fields
    }

    /// Makes a call whose outputs only the tracing layer may want.
    #[inline]
    fn pass_on(&self) -> ur_result_t {
        if layer::sink().is_none() {
            (self.run)()
        } else {
            self.perform(self.run).result
        }
    }

    /// Makes the call with `run`, and writes the tracing layer's lines around it.
    #[inline]
    fn perform(&self, run: &dyn Fn() -> ur_result_t) -> Performed {
        let name = self.given.function.name;
        let mut layer = layer::sink().map(|sink| (sink, Text::new(Style::Bare)));
        if let Some((sink, text)) = &mut layer {
            text.push("   ---> ");
            text.push(name);
            text.push("\n");
            sink.write(&text.line);
            text.line.clear();
        }
        let mut spare = 0;
        // SAFETY: `spare` lives until `run` has returned, and the call is not made again.
        let length = unsafe { self.ask_for_length(&raw mut spare) };
        let result = run();
        let outputs = match length {
            _ if result != UR_RESULT_SUCCESS => Outputs::Unwritten,
            // SAFETY: the call has succeeded, so it has written the number there.
            Some(Length::Entries(entries)) => Outputs::Written(Some(unsafe { *entries } as usize)),
            // SAFETY: the call has succeeded, so it has written the number there.
            Some(Length::Bytes(bytes)) => Outputs::Written(Some(unsafe { *bytes })),
            None => Outputs::Written(None),
        };
        if let Some((sink, mut text)) = layer {
            text.open_call("   <--- ", name);
            // SAFETY: these are the call's parameters, and `outputs` is from its result.
            unsafe { self.write_arguments(&mut text, self.parameters(), outputs) };
            text.close_call(result);
            text.push("\n");
            sink.write(&text.line);
        }
        Performed { result, outputs }
    }

    /// An output list is followed by a pointer that receives its true length. This points that to
    /// `spare` if it is null, so that entries that the call did not write are never printed.
    ///
    /// # Safety
    /// `spare` is writable for as long as the call may be made.
    #[inline]
    unsafe fn ask_for_length(&self, spare: *mut usize) -> Option<Length> {
        let [.., list, length] = self.parameters() else {
            return None;
        };
        let Type::Pointer(&Type::Unsigned(width)) = *length.ty else {
            return None;
        };
        if !list.role.has(Role::OUT) || (list.count.is_none() && list.bytes.is_none()) {
            return None;
        }
        let record = self.made.as_ptr();
        // SAFETY: both fields are pointers in the copy's record, which nothing else is using.
        let place = unsafe {
            let list = *record.add(list.offset).cast::<*const u8>();
            let length = &mut *record.add(length.offset).cast::<*mut usize>();
            if length.is_null() && !list.is_null() {
                *length = spare;
            }
            *length
        };
        match width {
            _ if place.is_null() => None,
            4 => Some(Length::Entries(place.cast())),
            _ => Some(Length::Bytes(place)),
        }
    }

    /// # Safety
    /// `parameters` are among the call's, and `outputs` claims no more than the call has written.
    #[inline]
    unsafe fn write_arguments(&self, text: &mut Text, parameters: &[Field], outputs: Outputs) {
        // SAFETY: the fields belong to the given record, whose pointers are null or valid.
        unsafe { Walk::new(text, outputs).some_fields(parameters, self.given.as_ptr()) };
    }

    /// Leaves a note before the call, for the case that it never returns, and a line after it.
    #[inline(never)]
    fn to_text(&self, settings: &Settings) -> ur_result_t {
        let options = settings.options;
        let parameters = if options.no_args {
            &[]
        } else {
            self.parameters()
        };
        // Up to the first pointer, the note and the line are the same, so that part is written
        // once.
        let is_pointer = |field: &Field| matches!(field.ty, Type::Pointer(_));
        let first_pointer = parameters.iter().position(is_pointer);
        let (shared, rest) = parameters.split_at(first_pointer.unwrap_or(parameters.len()));
        let mut text = Text::new(settings.style);
        text.open_call("...> ", self.given.function.name);
        // The note follows no pointer, so that it is there even if a bad one crashes the call.
        // SAFETY: these are among the call's parameters, and no pointer is followed.
        unsafe { self.write_arguments(&mut text, shared, Outputs::Unreachable) };
        let shared_length = text.line.len();
        // SAFETY: these are among the call's parameters, and no pointer is followed.
        unsafe { self.write_arguments(&mut text, rest, Outputs::Unreachable) };
        let slot = if options.print_begin {
            text.push(") begins\n");
            port::write(&text.line);
            Slot::NONE
        } else {
            text.push(") has not returned\n");
            port::begin(&text.line)
        };

        let start = options.profiling.then(process::now);
        let Performed { result, outputs } = self.perform(self.run);
        let elapsed = start.map(|start| process::now() - start);

        if !settings.filter.shows(self.given.function, result) {
            text.line.clear();
        } else {
            text.line.truncate(shared_length);
            text.line[..3].copy_from_slice(b"---");
            // SAFETY: these are among the call's parameters, and `outputs` is from its result.
            unsafe { self.write_arguments(&mut text, rest, outputs) };
            self.finish_line(&mut text, result, elapsed);
        }
        port::end(slot, &text.line);
        result
    }

    #[inline]
    fn to_recorder(&self, settings: &Settings) -> ur_result_t {
        let result = self.pass_on();
        if result == UR_RESULT_SUCCESS {
            recorder::keep(self.given);
        } else if settings.filter.shows(self.given.function, result) {
            self.replay(settings, result);
        }
        result
    }

    /// Writes the calls that the flight recorder holds, and then this one, which has failed.
    #[cold]
    fn replay(&self, settings: &Settings, failure: ur_result_t) {
        let mut text = Text::new(settings.style);
        text.open_call("---> ", self.given.function.name);
        // SAFETY: these are the call's parameters, and no output is read.
        unsafe { self.write_arguments(&mut text, self.parameters(), Outputs::Unwritten) };
        self.finish_line(&mut text, failure, None);
        port::write(&[recorder::take(), text.line].concat());
    }

    #[inline]
    fn finish_line(&self, text: &mut Text, result: ur_result_t, elapsed_ns: Option<u64>) {
        text.close_call(result);
        if let Some(elapsed_ns) = elapsed_ns {
            let elapsed = summary::duration(elapsed_ns, SETTINGS.options.time_unit);
            text.push(&format!(" ({elapsed})"));
        }
        if is_probe(self.given.function, result) {
            text.mark_as_probe();
        } else if result != UR_RESULT_SUCCESS {
            text.explain();
        }
        text.push("\n");
    }
}
