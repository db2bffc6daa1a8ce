//! Waiting, and closures as host tasks and callbacks.
//!
//! A closure travels through the C ABI as a boxed pointer, which its one call frees. A panic in it
//! cannot unwind into the runtime, so it aborts the process and fails the case.

use crate::prelude::*;
use std::time::Duration;

type Closure = Box<dyn FnOnce() + Send>;

pub fn wait(event: ur_event_handle_t) {
    ok!(urEventWait(1, &event));
}

pub fn is_complete(event: ur_event_handle_t) -> bool {
    let query = UR_EVENT_INFO_COMMAND_EXECUTION_STATUS;
    let status: ur_event_status_t = ask!(urEventGetInfo(event, query)).value();
    status == UR_EVENT_STATUS_COMPLETE
}

/// Waits for something that must come about. If it does not, the runner's time limit ends the case.
pub fn eventually(holds: impl Fn() -> bool) {
    while !holds() {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn into_user_data(closure: Closure) -> *mut c_void {
    Box::into_raw(Box::new(closure)).cast()
}

extern "C" fn call_once(user_data: *mut c_void) {
    // SAFETY: the pointer comes from `into_user_data`, and the runtime calls back once with it.
    let closure = unsafe { Box::from_raw(user_data.cast::<Closure>()) };
    closure();
}

/// Queues a host task behind these events, and gives its own.
pub fn host_task(
    queue: ur_queue_handle_t,
    after: &[ur_event_handle_t],
    task: impl FnOnce() + Send + 'static,
) -> ur_event_handle_t {
    let function = ur_exp_host_task_function_t(Some(call_once));
    let user_data = into_user_data(Box::new(task));
    event!(urEnqueueHostTaskExp(queue, function, user_data, null()); after)
}

/// Sets a callback for the event's completion.
pub fn when_complete(event: ur_event_handle_t, then: impl FnOnce() + Send + 'static) {
    extern "C" fn callback(_: ur_event_handle_t, _: ur_execution_info_t, user_data: *mut c_void) {
        call_once(user_data);
    }
    let function = ur_event_callback_t(Some(callback));
    let user_data = into_user_data(Box::new(then));
    let status = UR_EXECUTION_INFO_COMPLETE;
    ok!(urEventSetCallback(event, status, function, user_data));
}
