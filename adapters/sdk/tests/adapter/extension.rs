//! Entry points that the mock adapter supplies itself.

use crate::client::*;
use crate::mock::{Mock, log, take_log};
use ur_adapter_sdk::extension::{self, Entry, QueueArguments, Serve};
use ur_adapter_sdk::prelude::*;
use ur_api::call::{urBindlessImagesSignalExternalSemaphoreExp, urQueueFlush, urUSMImportExp};

pub fn entry_point(function: ur_function_t) -> Option<Entry> {
    match function {
        // The second of these is a mistake, which the SDK must not follow.
        urUSMImportExp::ID | UR_FUNCTION_USM_RELEASE_EXP => {
            Some(Entry::new::<urUSMImportExp, Mock>())
        }
        urQueueFlush::ID => Some(Entry::new::<urQueueFlush, Mock>()),
        Signal::ID => Some(Entry::new::<Signal, Mock>()),
        _ => None,
    }
}

impl Serve<urUSMImportExp> for Mock {
    unsafe fn serve(call: urUSMImportExp) -> Result {
        // SAFETY: the handle is an argument of this call, and is not used after it.
        let context = unsafe { extension::context::<Mock>(call.hContext)? };
        assert!(call.size != 0, "nothing to import");
        log(format!("{} imports {}", context.0, call.size));
        Ok(())
    }
}

impl Serve<urQueueFlush> for Mock {
    unsafe fn serve(_: urQueueFlush) -> Result {
        log("own flush");
        Ok(())
    }
}

type Signal = urBindlessImagesSignalExternalSemaphoreExp;

impl Serve<Signal> for Mock {
    unsafe fn serve(call: Signal) -> Result {
        let arguments = QueueArguments {
            queue: call.hQueue,
            wait_count: call.numEventsInWaitList,
            wait_list: call.phEventWaitList,
            event: call.phEvent,
        };
        let submit = |_: &_, submission: Submission<Mock>| {
            log(format!("signal after {}", submission.after.len()));
            Ok(submission.wants_event.then_some(Mock))
        };
        let kind = UR_COMMAND_EXTERNAL_SEMAPHORE_SIGNAL_EXP;
        // SAFETY: the arguments are this call's.
        unsafe { extension::enqueue::<Mock>(arguments, kind, submit) }
    }
}

#[test]
fn an_adapter_serves_a_function_with_the_sdks_lookups() {
    Client::new().with_queue(|context, queue| {
        let import = |context, size| {
            attempt!(urUSMImportExp {
                hContext: context,
                size: size
            })
        };
        assert_eq!(import(context, 8), UR_RESULT_SUCCESS);
        assert_eq!(take_log(), ["context imports 8"]);
        let not_a_context = ur_context_handle_t(queue.0);
        assert_eq!(import(not_a_context, 8), UR_RESULT_ERROR_INVALID_CONTEXT);
        // That entry panics, and the boundary catches it.
        assert_eq!(import(context, 0), UR_RESULT_ERROR_UNKNOWN);
    });
}

#[test]
fn an_adapters_entry_wins_over_the_sdks() {
    Client::new().with_queue(|_, queue| {
        succeed!(urQueueFlush { hQueue: queue });
        assert_eq!(take_log(), ["own flush"]);
    });
}

#[test]
fn an_entry_with_another_functions_signature_is_ignored() {
    // The SDK's own function is in its place, and that logs nothing.
    Client::new().with_queue(|context, _| {
        succeed!(urUSMReleaseExp { hContext: context });
        assert!(take_log().is_empty());
    });
}

#[test]
fn an_adapters_own_command_has_a_wait_list_and_an_event() {
    Client::new().with_queue(|_, queue| {
        let earlier = output!(urEnqueueEventsWait { hQueue: queue } -> phEvent);
        let event = output!(urBindlessImagesSignalExternalSemaphoreExp {
            hQueue: queue,
            numEventsInWaitList: 1,
            phEventWaitList: &earlier,
        } -> phEvent);
        assert_eq!(take_log(), ["signal after 1"]);
        let kind =
            query!(urEventGetInfo { hEvent: event }, UR_EVENT_INFO_COMMAND_TYPE => ur_command_t);
        assert_eq!(kind, UR_COMMAND_EXTERNAL_SEMAPHORE_SIGNAL_EXP);
        succeed!(urEventRelease { hEvent: earlier });
        succeed!(urEventRelease { hEvent: event });
    });
}
