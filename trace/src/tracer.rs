//! Watches calls, in whichever ways the settings and the tracing layer ask for.

use crate::chrome::Timeline;
use crate::device::{Calls, Link, Timer};
use crate::log::Log;
use crate::output::Output;
use crate::process::{self, PerProcess};
use crate::record::{Kind, Record};
use crate::settings::{Format, SETTINGS, Settings};
use crate::sink::{self, Slot};
use crate::summary::{self, Summary};
use crate::text::Text;
use crate::walk::{Outputs, Walk};
use crate::{json, recorder};
use parking_lot::Mutex;
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use ur_api::call::Call;
use ur_api::reflect::{Arguments, Role, Type};
use ur_api::*;

/// Each bit is a reason to send calls through [`observe`].
static WATCHED: AtomicU8 = AtomicU8::new(SETTINGS_MAY_ASK);
const SETTINGS_MAY_ASK: u8 = 1;
const A_LAYER_IS_ON: u8 = 2;

static LAYER: OnceLock<Output> = OnceLock::new();
static TIMER: PerProcess<Timer> = PerProcess::new();
static TIMELINE: PerProcess<Timeline> = PerProcess::new();
static SUMMARY: PerProcess<Mutex<Summary>> = PerProcess::new();

/// Whether a call may skip [`observe`].
#[inline(always)]
pub fn is_off() -> bool {
    WATCHED.load(Relaxed) == 0
}

/// Makes [`is_off`] false for good, for the sake of a layer behind the tracer.
pub fn keep_watching() {
    WATCHED.fetch_or(A_LAYER_IS_ON, Relaxed);
}

/// Turns on upstream's `UR_LAYER_TRACING`, which writes upstream's format where `UR_LOG_TRACING` says.
pub fn enable_layer() {
    let log = Log::of("tracing");
    if log
        .level
        .is_none_or(|level| level.0 <= UR_LOGGER_LEVEL_INFO.0)
    {
        LAYER.get_or_init(|| Output::open(&log.destination));
        keep_watching();
    }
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
    let mut changed = call;
    let changed = &raw mut changed;
    let thrown = Cell::new(None);
    // SAFETY: the caller's promise; both records outlive the calls below. The functions that may throw are
    // `extern "C-unwind"` from here up to the program.
    unsafe {
        let run = &|| {
            if !C::FUNCTION.may_throw() {
                return U::call(*changed);
            }
            // The exception waits until the call has been written down.
            exception::catch(|| U::call(*changed)).unwrap_or_else(|exception| {
                thrown.set(Some(exception));
                error!(
                    UR_RESULT_ERROR_UNKNOWN,
                    "the callback threw an exception to the caller"
                )
                .report()
            })
        };
        let result = Watched {
            given: Arguments::of(&raw mut call),
            made: Arguments::of(changed),
            run,
        }
        .trace(const { &Calls::of::<U>() });
        if let Some(exception) = thrown.take() {
            exception.rethrow();
        }
        result
    }
}

struct Watched<'a> {
    given: Arguments,
    /// A copy, which may be changed before `run` makes the call with it.
    made: Arguments,
    run: &'a dyn Fn() -> ur_result_t,
}

impl Watched<'_> {
    #[inline(never)]
    fn trace(&self, calls: &'static Calls) -> ur_result_t {
        let settings = &*SETTINGS;
        if !settings.calls && WATCHED.load(Relaxed) & SETTINGS_MAY_ASK != 0 {
            WATCHED.fetch_and(!SETTINGS_MAY_ASK, Relaxed);
        }
        let is_shown = settings.calls && settings.filter.has(self.given.function);
        match settings.format {
            Format::Text if is_shown && settings.last != 0 => self.to_recorder(settings),
            Format::Text if is_shown => self.to_text(settings),
            Format::Json | Format::Chrome | Format::Summary if settings.calls => {
                self.to_records(settings, is_shown, calls)
            }
            _ => self.pass_on(),
        }
    }

    /// For a call whose outputs only the tracing layer may want.
    #[inline]
    fn pass_on(&self) -> ur_result_t {
        if LAYER.get().is_none() {
            (self.run)()
        } else {
            self.perform(self.run).0
        }
    }

    /// Makes the call, and writes the tracing layer's lines.
    #[inline]
    fn perform(&self, run: &dyn Fn() -> ur_result_t) -> (ur_result_t, Outputs) {
        let (layer, name, mut spare) = (LAYER.get(), self.given.function.name, 0);
        layer.inspect(|output| output.write(format!("   ---> {name}\n").as_bytes()));
        let length = self.ask_for_length(&raw mut spare);
        let result = run();
        let outputs = match (result, length) {
            // SAFETY: the call has written a number of this type there.
            (UR_RESULT_SUCCESS, Some((at, ty))) => Outputs::Written(Some(unsafe {
                if ty.size() == 4 {
                    *at.cast::<u32>() as usize
                } else {
                    *at
                }
            })),
            (UR_RESULT_SUCCESS, None) => Outputs::Written(None),
            _ => Outputs::Unwritten,
        };
        if let Some(output) = layer {
            let mut text = Text::new("");
            text.open_call("   <--- ", name, false);
            self.write_arguments(&mut text, 0.., outputs);
            text.close_call(result, false);
            text.push("\n");
            output.write(&text.line);
        }
        (result, outputs)
    }

    /// An output list is followed by a pointer that receives its true length. Makes sure that it is not
    /// null, so that entries that the call did not write are never printed, and returns it.
    #[inline]
    fn ask_for_length(&self, spare: *mut usize) -> Option<(*mut usize, &'static Type)> {
        let [.., list, length] = self.given.function.arguments.fields else {
            return None;
        };
        let Type::Pointer(ty @ Type::Unsigned(_)) = length.ty else {
            return None;
        };
        if !list.role.has(Role::OUT) || (list.count.is_none() && list.bytes.is_none()) {
            return None;
        }
        // SAFETY: both fields are pointers inside the record.
        unsafe {
            let length = self.made.as_ptr().add(length.offset).cast::<*mut usize>();
            if (*length).is_null() && *self.made.as_ptr().add(list.offset).cast::<usize>() != 0 {
                *length = spare;
            }
            (!(*length).is_null()).then_some((*length, ty))
        }
    }

    #[inline]
    fn write_arguments(
        &self,
        text: &mut Text,
        which: impl std::slice::SliceIndex<[reflect::Field], Output = [reflect::Field]>,
        outputs: Outputs,
    ) {
        // SAFETY: whoever made the call vouches for it.
        unsafe {
            Walk::new(text, outputs).some_fields(
                &self.given.function.arguments.fields[which],
                self.given.as_ptr(),
            )
        };
    }

    #[inline(never)]
    fn to_text(&self, settings: &Settings) -> ur_result_t {
        let (function, options) = (self.given.function, settings.options);
        let count = if options.no_args {
            0
        } else {
            function.arguments.fields.len()
        };
        // The note follows no pointer, so that it is there even if a bad one crashes the call.
        let plain = function.arguments.fields[..count]
            .iter()
            .take_while(|field| !matches!(field.ty, Type::Pointer(_)))
            .count();
        let mut text = Text::new("\"");
        text.open_call("...> ", function.name, settings.colour);
        self.write_arguments(&mut text, ..plain, Outputs::Unreachable);
        let shared = text.line.len();
        self.write_arguments(&mut text, plain..count, Outputs::Unreachable);
        text.push(if options.print_begin {
            ") begins\n"
        } else {
            ") has not returned\n"
        });
        let slot = if options.print_begin {
            sink::write(&text.line);
            Slot::NONE
        } else {
            sink::begin(&text.line)
        };
        let start = options.profiling.then(process::now);
        let (result, outputs) = self.perform(self.run);
        let elapsed = start.map(|start| process::now() - start);
        text.line.truncate(shared);
        text.line[..3].copy_from_slice(b"---");
        if result == UR_RESULT_SUCCESS && settings.filter.failures_only {
            text.line.clear();
        } else {
            self.write_arguments(&mut text, plain..count, outputs);
            finish(&mut text, result, elapsed);
        }
        sink::end(slot, &text.line);
        result
    }

    #[inline]
    fn to_recorder(&self, settings: &Settings) -> ur_result_t {
        let result = self.pass_on();
        if result == UR_RESULT_SUCCESS {
            recorder::keep(self.given)
        } else {
            self.replay(settings, result)
        }
        result
    }

    #[cold]
    fn replay(&self, settings: &Settings, failure: ur_result_t) {
        let mut text = Text::new("\"");
        text.open_call("---> ", self.given.function.name, settings.colour);
        self.write_arguments(&mut text, 0.., Outputs::Unwritten);
        finish(&mut text, failure, None);
        sink::write(&[recorder::take(), text.line].concat());
    }

    #[inline(never)]
    fn to_records(
        &self,
        settings: &Settings,
        is_shown: bool,
        calls: &'static Calls,
    ) -> ur_result_t {
        let has_lines = is_shown && settings.format != Format::Summary;
        let arguments = |outputs| {
            (has_lines && !settings.options.no_args)
                .then(|| json::arguments(self.given, outputs))
                .flatten()
        };
        let mut record = Record::starting(self.given.function.name);
        let note = |arguments| {
            lines(&Record {
                kind: Kind::Unfinished,
                arguments,
                ..record.clone()
            })
        };
        let note = has_lines.then(|| {
            Some(note(arguments(Outputs::Unreachable)))
                .filter(|note| note.len() <= sink::NOTE_BYTES)
                .unwrap_or_else(|| note(None))
        });
        let slot = note.map_or(Slot::NONE, |note| sink::begin(note.as_bytes()));
        let is_timed = (settings.format != Format::Json || settings.options.profiling)
            && !settings.filter.failures_only;
        let timer = is_timed
            .then(|| TIMER.get_or_init(|| Timer::new(calls, |work| emit(Slot::NONE, work))));
        let link = Link::default();
        let run = &|| {
            let start = process::now();
            let result = (self.run)();
            link.span.set([start, process::now()]);
            result
        };
        // SAFETY: whoever made the call vouches for it.
        let timed = |timer: &Timer| unsafe { timer.around(self.made, &record, &link, run) };
        let (result, outputs) = self.perform(&|| timer.map_or_else(run, timed));
        let [start, end] = link.span.get();
        (record.time_ns, record.duration_ns, record.flow) = (start, end - start, link.flow.get());
        let has_failed = result != UR_RESULT_SUCCESS;
        if is_shown && (has_failed || !settings.filter.failures_only) {
            (record.result, record.arguments) = (
                Some(
                    result
                        .name()
                        .map_or_else(|| format!("{result:?}").into(), Into::into),
                ),
                arguments(outputs),
            );
            if let Some((message, code)) = error::last_sentence().filter(|_| has_failed) {
                (record.message, record.driver_code) = (Some(message), (code != 0).then_some(code));
            }
            emit(slot, &record);
        } else if has_lines {
            sink::end(slot, b"");
        }
        if let Some(timer) = timer.filter(|_| !has_failed) {
            collect_at_exit(self.given);
            // SAFETY: the call has succeeded.
            unsafe { timer.follow(self.given, &record) };
        }
        result
    }
}

#[inline]
fn finish(text: &mut Text, result: ur_result_t, elapsed: Option<u64>) {
    text.close_call(result, SETTINGS.colour);
    elapsed.inspect(|&elapsed| {
        text.push(&format!(
            " ({})",
            summary::duration(elapsed, SETTINGS.options.time_unit)
        ))
    });
    if result != UR_RESULT_SUCCESS {
        text.explain();
    }
    text.push("\n");
}

fn lines(record: &Record) -> String {
    match SETTINGS.format {
        Format::Chrome => TIMELINE
            .get_or_init(|| Timeline::new(*process::BOOT))
            .events(record),
        _ => record.to_json() + "\n",
    }
}

fn emit(slot: Slot, record: &Record) {
    match SETTINGS.format {
        Format::Summary => SUMMARY.get_or_init(Mutex::default).lock().add(record),
        _ => sink::end(slot, lines(record).as_bytes()),
    }
}

/// The handler is registered once there is a queue, so that it runs before the driver's own.
fn collect_at_exit(call: Arguments) {
    extern "C" fn collect() {
        // SAFETY: the timer holds its events.
        TIMER.get().inspect(|timer| unsafe { timer.collect(None) });
    }
    static REGISTERED: std::sync::Once = std::sync::Once::new();
    if call.function.name.starts_with("urEnqueue") {
        // SAFETY: this library stays mapped.
        REGISTERED.call_once(|| _ = unsafe { libc::atexit(collect) });
    }
}

/// Runs after all exit handlers, and after the destructors of the libraries that use this one.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_THE_VERY_END: extern "C" fn() = {
    extern "C" fn finish() {
        SUMMARY
            .get()
            .inspect(|summary| sink::write(format!("\n{}", summary.lock()).as_bytes()));
        sink::close();
    }
    finish
};
