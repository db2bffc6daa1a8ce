//! What reaches a back end's queue: lowered fills, merged arguments, and host tasks.

use crate::client::*;
use crate::mock::{LAST_TASK, REFUSES_TASKS, take_log};
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use ur_adapter_sdk::host_tasks_are_pending;
use ur_adapter_sdk::prelude::*;

const UNTOUCHED: u8 = 0xee;

fn value_argument(index: u32, value: &u8) -> ur_exp_kernel_arg_properties_t {
    let mut argument = ur_exp_kernel_arg_properties_t::empty();
    argument.r#type = UR_EXP_KERNEL_ARG_TYPE_VALUE;
    argument.index = index;
    argument.size = 1;
    argument.value.value = pointer_to(value);
    argument
}

fn launch(
    queue: ur_queue_handle_t,
    kernel: ur_kernel_handle_t,
    arguments: &[ur_exp_kernel_arg_properties_t],
) -> ur_result_t {
    attempt!(urEnqueueKernelLaunchWithArgsExp {
        hQueue: queue,
        hKernel: kernel,
        workDim: 2,
        pGlobalWorkSize: [3, 4].as_slice().as_ptr(),
        numArgs: arguments.len() as u32,
        pArgs: arguments.as_ptr(),
    })
}

#[test]
fn a_back_end_that_only_sets_bytes_fills_with_any_pattern() {
    // The largest fill is longer than the part that is uploaded, so copies must double it.
    let cases: [(&[u8], usize); 4] = [(&[1], 5), (&[2, 2], 3), (&[1, 2, 3], 7), (&[4, 5], 20_001)];
    Client::new().with_queue(|_, queue| {
        for (pattern, repeats) in cases {
            let mut expected = pattern.repeat(repeats);
            let mut memory = vec![UNTOUCHED; expected.len() + 1];
            succeed!(urEnqueueUSMFill {
                hQueue: queue,
                pMem: memory.as_mut_ptr().cast(),
                patternSize: pattern.len(),
                pPattern: pointer_to(pattern),
                size: expected.len(),
            });
            expected.push(UNTOUCHED);
            assert!(memory == expected, "{repeats} times {pattern:?}");
        }
    });
}

#[test]
fn a_pattern_runs_on_from_row_to_row() {
    const PITCH: usize = 5;
    const HEIGHT: usize = 9;
    let pattern = [1u8, 2, 3];
    Client::new().with_queue(|_, queue| {
        for width in 1..=PITCH {
            let mut memory = [UNTOUCHED; PITCH * HEIGHT];
            succeed!(urEnqueueUSMFill2D {
                hQueue: queue,
                pMem: memory.as_mut_ptr().cast(),
                pitch: PITCH,
                patternSize: pattern.len(),
                pPattern: pointer_to(&pattern),
                width: width,
                height: HEIGHT,
            });
            let expected = std::array::from_fn(|index| match (index / PITCH, index % PITCH) {
                (row, column) if column < width => pattern[(row * width + column) % 3],
                _ => UNTOUCHED,
            });
            assert_eq!(memory, expected, "width {width}");
        }
    });
}

#[test]
fn arguments_arrive_sorted_and_the_latest_of_each_index_wins() {
    Client::new().with_queue(|context, queue| {
        let kernel = new_kernel(context);
        let in_order = [value_argument(0, &1), value_argument(1, &2)];
        assert_eq!(launch(queue, kernel, &in_order), UR_RESULT_SUCCESS);
        assert_eq!(take_log(), ["[3, 4, 1] 0=[1] 1=[2]"]);

        for index in [0, 2] {
            succeed!(urKernelSetArgValue {
                hKernel: kernel,
                argIndex: index,
                argSize: 1,
                pArgValue: pointer_to(&9u8),
            });
        }
        let mixed = [
            value_argument(1, &3),
            value_argument(0, &4),
            value_argument(1, &5),
        ];
        assert_eq!(launch(queue, kernel, &mixed), UR_RESULT_SUCCESS);
        assert_eq!(take_log(), ["[3, 4, 1] 0=[4] 1=[5] 2=[9]"]);
        succeed!(urKernelRelease { hKernel: kernel });
    });
}

#[test]
fn a_stored_argument_does_not_keep_a_released_buffer() {
    Client::new().with_queue(|context, queue| {
        let kernel = new_kernel(context);
        let buffer = new_buffer(context);
        succeed!(urKernelSetArgMemObj {
            hKernel: kernel,
            hArgValue: buffer
        });
        assert_eq!(launch(queue, kernel, &[]), UR_RESULT_SUCCESS);
        succeed!(urMemRelease { hMem: buffer });
        assert_eq!(take_log(), ["[3, 4, 1] 0=buffer", "drop buffer"]);
        let code = launch(queue, kernel, &[]);
        assert_eq!(code, UR_RESULT_ERROR_INVALID_MEM_OBJECT);
        succeed!(urKernelRelease { hKernel: kernel });
    });
}

#[test]
fn a_command_buffer_keeps_its_kernel_and_a_copy_of_its_arguments() {
    let client = Client::new();
    client.with_queue(|context, queue| {
        let kernel = new_kernel(context);
        let commands = output!(urCommandBufferCreateExp {
            hContext: context,
            hDevice: client.device,
            pCommandBufferDesc: &ur_exp_command_buffer_desc_t::empty(),
        } -> phCommandBuffer);
        let value = Box::new(7);
        succeed!(urCommandBufferAppendKernelLaunchWithArgsExp {
            hCommandBuffer: commands,
            hKernel: kernel,
            workDim: 1,
            pGlobalWorkSize: &2,
            numArgs: 1,
            pArgs: &value_argument(0, &value),
        });
        drop(value);
        succeed!(urKernelRelease { hKernel: kernel });
        succeed!(urCommandBufferFinalizeExp {
            hCommandBuffer: commands
        });
        succeed!(urEnqueueCommandBufferExp {
            hQueue: queue,
            hCommandBuffer: commands
        });
        assert_eq!(take_log(), ["[2, 1, 1] 0=[7]"]);
        succeed!(urCommandBufferReleaseExp {
            hCommandBuffer: commands
        });
        assert_eq!(take_log(), ["drop kernel", "drop program"]);
    });
}

/// Queues a task that counts its runs.
fn enqueue_task(queue: ur_queue_handle_t, runs: &AtomicUsize) -> ur_result_t {
    unsafe extern "C" fn count(runs: *mut c_void) {
        // SAFETY: the task's data is the test's counter, which outlives it.
        unsafe { &*runs.cast::<AtomicUsize>() }.fetch_add(1, SeqCst);
    }
    attempt!(urEnqueueHostTaskExp {
        hQueue: queue,
        pfnHostTask: ur_exp_host_task_function_t(Some(count)),
        data: pointer_to(runs).cast_mut(),
    })
}

#[test]
#[cfg_attr(miri, ignore = "catching the program's exceptions takes assembly")]
fn a_host_task_runs_once_however_often_the_back_end_runs_it() {
    Client::new().with_queue(|_, queue| {
        let runs = AtomicUsize::new(0);
        assert_eq!(enqueue_task(queue, &runs), UR_RESULT_SUCCESS);
        assert!(host_tasks_are_pending());
        let task = LAST_TASK.take().unwrap();
        task.run();
        task.run();
        assert_eq!(runs.load(SeqCst), 1);
        assert!(!host_tasks_are_pending());
    });
}

#[test]
fn a_host_task_whose_call_has_failed_never_runs() {
    Client::new().with_queue(|_, queue| {
        let runs = AtomicUsize::new(0);
        REFUSES_TASKS.set(true);
        let code = enqueue_task(queue, &runs);
        REFUSES_TASKS.set(false);
        assert_eq!(code, UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
        assert!(!host_tasks_are_pending());
        LAST_TASK.take().unwrap().run();
        assert_eq!(runs.load(SeqCst), 0);
    });
}

#[test]
fn a_region_cannot_be_enlarged() {
    let memory = [0u8; 8];
    let start = Address::of(memory.as_ptr());
    // SAFETY: the array has these bytes, and outlives the region.
    let region = unsafe { Region::new(start, 8) };
    assert_eq!(region.slice(2, 6).unwrap().start(), start.offset(2));
    for (offset, bytes) in [(2, 7), (9, 0), (usize::MAX, 2), (2, usize::MAX)] {
        assert!(region.slice(offset, bytes).is_err(), "{bytes} at {offset}");
    }
    assert!(Grant::NONE.region(start, 1).is_err());
}
