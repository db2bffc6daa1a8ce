use std::sync::{Arc, Mutex, OnceLock};
use ur_adapter_sdk::host_clock;
use ur_adapter_sdk::prelude::*;

#[derive(Clone)]
pub struct Event(Arc<Times>);

struct Times {
    queued: u64,
    started: OnceLock<u64>,
    ended: OnceLock<u64>,
    /// Each with the status that it waits for.
    callbacks: Mutex<Vec<(ur_execution_info_t, Callback)>>,
}

type Callback = Box<dyn FnOnce() + Send>;

impl Event {
    pub fn new() -> Self {
        let (started, ended) = Default::default();
        Self(Arc::new(Times {
            queued: host_clock(),
            started,
            ended,
            callbacks: Mutex::default(),
        }))
    }

    pub fn time(&self, work: impl FnOnce()) {
        self.0.started.get_or_init(host_clock);
        self.call_back();
        work();
        self.0.ended.get_or_init(host_clock);
        self.call_back();
    }

    /// Runs the callbacks whose status has been reached.
    fn call_back(&self) {
        let is_reached = |status| match status {
            UR_EXECUTION_INFO_COMPLETE => self.0.ended.get().is_some(),
            UR_EXECUTION_INFO_RUNNING => self.0.started.get().is_some(),
            _ => true,
        };
        let due: Vec<_> = self
            .0
            .callbacks
            .lock()
            .unwrap()
            .extract_if(.., |each| is_reached(each.0))
            .collect();
        due.into_iter().for_each(|(_, callback)| callback());
    }
}

impl backend::Native for Event {}

impl backend::Event for Event {
    fn status(&self) -> Result<ur_event_status_t> {
        Ok(match (self.0.started.get(), self.0.ended.get()) {
            (_, Some(_)) => UR_EVENT_STATUS_COMPLETE,
            (Some(_), _) => UR_EVENT_STATUS_RUNNING,
            _ => UR_EVENT_STATUS_SUBMITTED,
        })
    }

    fn wait(&self) -> Result {
        self.0.ended.wait();
        Ok(())
    }

    fn timestamp(&self, moment: ur_profiling_info_t) -> Result<u64> {
        Ok(match moment {
            UR_PROFILING_INFO_COMMAND_QUEUED | UR_PROFILING_INFO_COMMAND_SUBMIT => self.0.queued,
            UR_PROFILING_INFO_COMMAND_START => *self.0.started.wait(),
            _ => *self.0.ended.wait(),
        })
    }

    fn notify(&self, status: ur_execution_info_t, then: Callback) -> Result {
        self.0.callbacks.lock().unwrap().push((status, then));
        self.call_back();
        Ok(())
    }

    fn share(&self) -> Result<Self> {
        Ok(self.clone())
    }
}
