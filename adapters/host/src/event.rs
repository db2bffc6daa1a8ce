//! Events. An event is the times at which its command was queued, started and ended.
//!
//! The queue's thread sets the last two, and waiting for the command is waiting for its end time.

use std::sync::{Arc, Mutex, OnceLock};
use ur_adapter_sdk::host_clock;
use ur_adapter_sdk::prelude::*;

#[derive(Clone)]
pub struct Event(Arc<State>);

struct State {
    queued: u64,
    started: OnceLock<u64>,
    ended: OnceLock<u64>,
    callbacks: Mutex<Vec<Callback>>,
}

struct Callback {
    /// The status that the callback waits for.
    status: ur_execution_info_t,
    run: Box<dyn FnOnce() + Send>,
}

impl Event {
    pub fn new() -> Self {
        Self(Arc::new(State {
            queued: host_clock(),
            started: OnceLock::new(),
            ended: OnceLock::new(),
            callbacks: Mutex::default(),
        }))
    }

    /// Runs the event's command, and notes its start and end.
    pub fn record(&self, work: impl FnOnce()) {
        self.0.started.get_or_init(host_clock);
        self.run_due_callbacks();
        work();
        self.0.ended.get_or_init(host_clock);
        self.run_due_callbacks();
    }

    pub fn wait_for_end(&self) {
        self.0.ended.wait();
    }

    fn has_reached(&self, status: ur_execution_info_t) -> bool {
        match status {
            UR_EXECUTION_INFO_COMPLETE => self.0.ended.get().is_some(),
            UR_EXECUTION_INFO_RUNNING => self.0.started.get().is_some(),
            _ => true,
        }
    }

    fn run_due_callbacks(&self) {
        let mut callbacks = self.0.callbacks.lock().unwrap();
        let due: Vec<_> = callbacks
            .extract_if(.., |callback| self.has_reached(callback.status))
            .collect();
        drop(callbacks);
        for callback in due {
            (callback.run)();
        }
    }
}

impl backend::Native for Event {}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        if self.0.ended.get().is_some() {
            Ok(UR_EVENT_STATUS_COMPLETE)
        } else if self.0.started.get().is_some() {
            Ok(UR_EVENT_STATUS_RUNNING)
        } else {
            Ok(UR_EVENT_STATUS_SUBMITTED)
        }
    }

    fn wait(&self) -> Result {
        self.wait_for_end();
        Ok(())
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        Ok(match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED | UR_PROFILING_INFO_COMMAND_SUBMIT => self.0.queued,
            UR_PROFILING_INFO_COMMAND_START => *self.0.started.wait(),
            _ => *self.0.ended.wait(),
        })
    }

    fn notify(&self, status: ur_execution_info_t, then: Box<dyn FnOnce() + Send>) -> Result {
        let callback = Callback { status, run: then };
        self.0.callbacks.lock().unwrap().push(callback);
        // The command may be past that status already.
        self.run_due_callbacks();
        Ok(())
    }

    fn share(&self) -> Result<Self> {
        Ok(self.clone())
    }
}
