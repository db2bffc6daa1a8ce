//! What a back end's event says about the work ahead of it.

use super::*;
use crate::backend::{Event, Native};

/// An event that always gives the same status, and whose wait ends as that status does.
struct FixedEvent(Result<ur_event_status_t>);

impl Native for FixedEvent {}

impl Event for FixedEvent {
    fn status(&self) -> Result<ur_event_status_t> {
        self.0.clone()
    }

    fn wait(&self) -> Result {
        self.0.clone().map(drop)
    }
}

fn failure(code: ur_result_t) -> Result<ur_event_status_t> {
    Err(Error::new(code, "no status"))
}

#[test]
fn a_fence_has_passed_only_if_its_work_is_known_to_be_over() {
    loom::model(|| {
        let is_passed = |status| EventFence::of(FixedEvent(status)).is_passed();
        assert!(is_passed(Ok(UR_EVENT_STATUS_COMPLETE)));
        assert!(is_passed(Ok(UR_EVENT_STATUS_ERROR)));
        assert!(is_passed(failure(UR_RESULT_ERROR_DEVICE_LOST)));
        assert!(!is_passed(Ok(UR_EVENT_STATUS_RUNNING)));
        assert!(!is_passed(failure(UR_RESULT_ERROR_INVALID_OPERATION)));
    });
}

#[test]
fn only_a_wait_that_succeeds_passes_a_fence() {
    loom::model(|| {
        let is_passed_after_wait = |status| {
            let fence = EventFence::of(FixedEvent(status));
            fence.wait();
            fence.is_passed()
        };
        assert!(is_passed_after_wait(Ok(UR_EVENT_STATUS_RUNNING)));
        let refusal = failure(UR_RESULT_ERROR_INVALID_OPERATION);
        assert!(!is_passed_after_wait(refusal));
    });
}
