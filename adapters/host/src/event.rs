use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::{background, host_clock};

#[derive(Clone)]
pub struct Event(Arc<Times>);

struct Times {
    queued: u64,
    started: OnceLock<u64>,
    ended: OnceLock<u64>,
}

impl Event {
    pub fn new() -> Self {
        Self(Arc::new(Times { queued: host_clock(), started: OnceLock::new(), ended: OnceLock::new() }))
    }

    pub fn time(&self, work: impl FnOnce()) {
        self.0.started.get_or_init(host_clock);
        work();
        self.0.ended.get_or_init(host_clock);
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

    fn notify(&self, status: ur_execution_info_t, then: Box<dyn FnOnce() + Send>) -> Result {
        let times = self.0.clone();
        background::run(move || {
            match status {
                UR_EXECUTION_INFO_COMPLETE => _ = times.ended.wait(),
                UR_EXECUTION_INFO_RUNNING => _ = times.started.wait(),
                _ => {}
            }
            then();
        });
        Ok(())
    }
}
