//! The formats that are made of [`Record`]s: JSON lines, the timeline and the summary.
//!
//! These also time the work on the device, so a call goes through the [`Timer`] even when the
//! filter hides it. Signals are held meanwhile, except during the call itself.

use super::{Performed, Watched};
use crate::chrome::Timeline;
use crate::device::{self, Calls, Link, Span, Timer};
use crate::probe::{self, is_probe};
use crate::process::{self, PerProcess};
use crate::record::{Kind, Record};
use crate::settings::{Format, SETTINGS, Settings};
use crate::sink::{self, Slot};
use crate::walk::Outputs;
use crate::{json, port, signals};
use serde_json::value::RawValue;
use std::sync::Once;
use ur_api::*;

static TIMER: PerProcess<Timer> = PerProcess::new();
static TIMELINE: PerProcess<Timeline> = PerProcess::new();

impl Watched<'_> {
    #[inline(never)]
    pub(super) fn to_records(&self, settings: &Settings, calls: &'static Calls) -> ur_result_t {
        let is_shown = self.is_shown(settings);
        let has_lines = is_shown && settings.format != Format::Summary;
        let mut record = Record::starting(self.given.function.name);
        if let Some(fill) = self.given.downcast() {
            record.name = device::routine(&fill).map(String::from);
        }
        let slot = if has_lines {
            port::begin(self.note(&record).as_bytes())
        } else {
            Slot::NONE
        };

        let timer = timer(settings, calls);
        let link = Link::default();
        let run_and_time = || {
            let start_ns = process::now();
            let result = (self.run)();
            let duration_ns = process::now() - start_ns;
            link.span.set(Span {
                start_ns,
                duration_ns,
            });
            result
        };
        let run = || signals::released(run_and_time);
        let Performed { result, outputs } = self.perform(&|| match timer {
            // SAFETY: `run` makes the call that `made` holds, with the program's own handles, and
            // sets the span.
            Some(timer) => unsafe { timer.around(self.made, &record, &link, &run) },
            None => run(),
        });
        record.time_ns = link.span.get().start_ns;
        record.duration_ns = link.span.get().duration_ns;
        record.flow = link.flow.get();

        let has_failed = result != UR_RESULT_SUCCESS;
        if is_shown && settings.filter.shows(self.given.function, result) {
            if has_lines {
                record.arguments = self.arguments(outputs);
            }
            record.probe = is_probe(self.given.function, result);
            add_result(&mut record, result);
            emit(slot, &record);
        } else if has_lines {
            port::end(slot, b"");
        }
        if let Some(timer) = timer
            && !has_failed
        {
            if record.flow.is_some() {
                collect_at_exit();
            }
            timer.follow(self.given, &record);
        }
        result
    }

    fn arguments(&self, outputs: Outputs) -> Option<Box<RawValue>> {
        if SETTINGS.options.no_args {
            return None;
        }
        json::arguments(self.given, outputs)
    }

    /// What stands for the call if it never returns. It has the arguments only if they fit.
    fn note(&self, starting: &Record) -> String {
        let mut unfinished = Record {
            kind: Kind::Unfinished,
            arguments: self.arguments(Outputs::Unreachable),
            ..starting.clone()
        };
        let note = lines(&unfinished);
        if note.len() <= sink::NOTE_BYTES {
            return note;
        }
        unfinished.arguments = None;
        lines(&unfinished)
    }
}

/// The timer, if the settings show work on the device.
fn timer(settings: &Settings, calls: &'static Calls) -> Option<&'static Timer> {
    let shows_work = settings.format != Format::Json || settings.options.profiling;
    if !shows_work || settings.filter.failures_only {
        return None;
    }
    Some(TIMER.get_or_init(|| Timer::new(calls, |work| emit(Slot::NONE, work))))
}

fn add_result(record: &mut Record, result: ur_result_t) {
    record.result = Some(match result.name() {
        Some(name) => name.into(),
        None => format!("{result:?}").into(),
    });
    if result != UR_RESULT_SUCCESS
        && let Some((message, driver_code)) = error::last_sentence()
    {
        record.message = Some(if record.probe {
            probe::cause_in(&message).into()
        } else {
            message
        });
        record.driver_code = (driver_code != 0).then_some(driver_code);
    }
}

fn lines(record: &Record) -> String {
    if SETTINGS.format == Format::Chrome {
        let timeline = TIMELINE.get_or_init(|| Timeline::new(*process::BOOT));
        return timeline.events(record);
    }
    record.to_json() + "\n"
}

fn emit(slot: Slot, record: &Record) {
    match SETTINGS.format {
        Format::Summary => port::count(record),
        _ => port::end(slot, lines(record).as_bytes()),
    }
}

/// Has the timer look at its events once more at exit.
///
/// Exit handlers run in reverse. This one is registered only once a command has been queued, so
/// that it runs before the driver's own.
fn collect_at_exit() {
    extern "C" fn collect() {
        if let Some(timer) = TIMER.get() {
            timer.collect(None);
        }
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: this library stays mapped, so the handler is still there at exit.
        unsafe { libc::atexit(collect) };
    });
}
