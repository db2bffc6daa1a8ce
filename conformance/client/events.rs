//! Waiting, and closures as host tasks and callbacks.

use crate::calls::first;
use crate::prelude::*;

type Closure = Box<dyn FnOnce() + Send>;

pub fn wait(event: ur_event_handle_t) {
    ok!(urEventWait(1, &event));
}

pub fn is_complete(event: ur_event_handle_t) -> bool {
    let status = ask!(urEventGetInfo(
        event,
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS
    ));
    status.value::<ur_event_status_t>() == UR_EVENT_STATUS_COMPLETE
}

/// Waits for something that must come about. If it does not, the runner's time limit ends the case.
pub fn eventually(holds: impl Fn() -> bool) {
    while !holds() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

fn into_data(closure: impl FnOnce() + Send + 'static) -> *mut c_void {
    Box::into_raw(Box::<Closure>::new(Box::new(closure))).cast()
}

extern "C" fn call_once(data: *mut c_void) {
    // SAFETY: this comes from `into_data`, and the runtime calls back once.
    unsafe { Box::from_raw(data.cast::<Closure>())() }
}

pub fn host_task(
    queue: ur_queue_handle_t,
    after: &[ur_event_handle_t],
    task: impl FnOnce() + Send + 'static,
) -> ur_event_handle_t {
    let (function, data) = (
        ur_exp_host_task_function_t(Some(call_once)),
        into_data(task),
    );
    make!(urEnqueueHostTaskExp(
        queue,
        function,
        data,
        null(),
        after.len() as u32,
        first(after)
    ))
}

pub fn when_complete(event: ur_event_handle_t, then: impl FnOnce() + Send + 'static) {
    extern "C" fn callback(_: ur_event_handle_t, _: ur_execution_info_t, data: *mut c_void) {
        call_once(data);
    }
    let (function, data) = (ur_event_callback_t(Some(callback)), into_data(then));
    ok!(urEventSetCallback(
        event,
        UR_EXECUTION_INFO_COMPLETE,
        function,
        data
    ));
}
