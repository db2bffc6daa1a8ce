//! Runs code on the host in its place in a stream, on a thread of ours that may call the API.
//!
//! Each step is a stop at the stream's gate. The watcher sees the stream reach it and starts the
//! code, and the step ends by opening the stop. A step holds up its own stream and nothing else.
//! Once a stop is queued it must be opened, whatever else fails.
//!
//! A step keeps its device context until after it has ended, because dropping that frees pinned
//! memory, which would wait for the step.

use super::hazard::{Hazard, Hazards};
use crate::device_context::DeviceContext;
use crate::driver::{Event, EventKind, Stream};
use crate::gate::{Gate, Stop};
use crate::watcher;
use parking_lot::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use ur_adapter_sdk::{Result, background};

#[derive(Default)]
pub struct HostSteps {
    /// The gate is taken for the stream's first step.
    gate: Mutex<Option<Arc<Gate>>>,
}

impl HostSteps {
    /// Queues `work` in `stream`, whose context is current, and adds it to the stream's `hazards`.
    pub fn queue(
        &self,
        context: &Arc<DeviceContext>,
        stream: &Stream,
        hazards: &Hazards,
        work: impl FnOnce() + Send + 'static,
    ) -> Result {
        let end = Arc::new(Event::new(&context.handle, EventKind::Untimed)?);
        let add_hazard = || {
            // The stream already waits for the step, so a failure here must not call that off.
            let _ = stream.record(&end);
            hazards.add(Hazard::Host, end.clone());
        };
        match self.stop(context, stream)? {
            Some(stop) => {
                add_hazard();
                run_at(stop, end, context.clone(), work);
            }
            None => {
                run_in_callback(stream, context.clone(), work)?;
                add_hazard();
            }
        }
        Ok(())
    }

    /// Returns `None` if the driver or the GPU cannot stop a stream at a gate.
    fn stop(&self, context: &DeviceContext, stream: &Stream) -> Result<Option<Stop>> {
        if !Stream::can_signal_and_wait() {
            return Ok(None);
        }
        self.gate(context)?.stop(stream)
    }

    fn gate(&self, context: &DeviceContext) -> Result<Arc<Gate>> {
        let mut gate = self.gate.lock();
        if let Some(gate) = &*gate {
            return Ok(gate.clone());
        }
        let taken = context.gates.take(&context.handle)?;
        Ok(gate.insert(Arc::new(taken)).clone())
    }
}

/// Runs `work` once the stream has reached `stop`, or never will. `end` lies behind the stop.
fn run_at(
    stop: Stop,
    end: Arc<Event>,
    context: Arc<DeviceContext>,
    work: impl FnOnce() + Send + 'static,
) {
    let is_due = {
        let stop = stop.clone();
        let end = end.clone();
        move || stop.is_reached() || has_faulted(&end)
    };
    let job = move || {
        drop(catch_unwind(AssertUnwindSafe(work)));
        stop.open();
        watcher::nudge();
        // The job owns these so that the watcher's thread is never the one to destroy them.
        drop(end);
        drop(context);
    };
    watcher::watch(is_due, Box::new(|| background::run(job)));
}

/// An event behind a step that has not run is over only if the stream will never get there, or if
/// the event could not be recorded. Only the former is an error.
fn has_faulted(end: &Event) -> bool {
    end.is_over() && end.is_complete().is_err()
}

/// The way without a gate. The driver's one thread for callbacks may not call CUDA, so it only
/// waits for a thread of ours. The steps of all queues therefore take turns.
fn run_in_callback(
    stream: &Stream,
    context: Arc<DeviceContext>,
    work: impl FnOnce() + Send + 'static,
) -> Result {
    stream.add_callback(move || {
        // Nothing is sent. Dropping the sender ends the wait, also after a panic.
        let (is_running, ended) = mpsc::channel::<()>();
        background::run(move || {
            let _context = context;
            let _is_running = is_running;
            work();
        });
        let _ = ended.recv();
    })
}
