//! The validation layers, in front of our adapter and of Intel's, which checks little itself.

use crate::support::*;

tests!(
    the_header_s_conditions_get_their_codes,
    copies_and_fills_past_the_end_are_refused,
    every_enqueue_refuses_a_failed_event,
    use_after_release_and_double_release_are_refused,
    ordinary_memory_at_a_freed_address_is_accepted,
    checks_run_in_the_header_s_order,
    leaks_are_listed_with_the_calls_that_made_them,
    sound_programs_draw_no_complaint
);

/// Gives what each run writes to stderr.
fn on_both(layer: &str, body: fn()) -> [String; 2] {
    [
        dist("lib/libur_adapter_opencl.so.0"),
        oneapi("2026.1", "lib/libur_adapter_opencl.so.0"),
    ]
    .map(|adapter| {
        child(body)
            .on(Driver::Intel)
            .env("UR_ADAPTERS_FORCE_LOAD", adapter)
            .env("UR_ENABLE_LAYERS", layer)
            .succeeds()
            .err
    })
}

/// An enqueue with no wait list that must fail with this code.
macro_rules! refused {
    ($code:expr, $function:ident($($argument:expr),*)) => {
        fails!($code, $function($($argument,)* 0, null(), null_mut()))
    };
}

const SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;
const ORIGIN: ur_rect_offset_t = ur_rect_offset_t { x: 0, y: 0, z: 0 };

fn the_header_s_conditions_get_their_codes() {
    on_both("UR_LAYER_PARAMETER_VALIDATION", || {
        let rig = Rig::new(open()[0]);
        let (Rig { context, queue, .. }, device) = (&rig, rig.device);
        let (context, queue, data, buffer) = (
            *context,
            *queue,
            rig.allocate(96).raw(),
            rig.buffer(&[0u8; 96]),
        );
        let (host, no) = (
            vec![0u8; 96].leak().as_mut_ptr().cast::<c_void>(),
            ur_bool_t(0),
        );
        let region = |width| ur_rect_region_t {
            width,
            height: 2,
            depth: 1,
        };
        refused!(SIZE, urEnqueueUSMMemcpy(queue, no, data, host, 0));
        refused!(SIZE, urEnqueueUSMFill(queue, data, 5, host, 96));
        refused!(SIZE, urEnqueueUSMFill2D(queue, data, 6, 3, host, 6, 2));
        refused!(
            SIZE,
            urEnqueueUSMMemcpy2D(queue, no, data, 4, host, 8, 8, 2)
        );
        refused!(SIZE, urEnqueueMemBufferFill(queue, buffer, host, 3, 0, 96));
        refused!(SIZE, urEnqueueMemBufferFill(queue, buffer, host, 4, 2, 8));
        refused!(
            SIZE,
            urEnqueueMemBufferReadRect(
                queue,
                buffer,
                no,
                ORIGIN,
                ORIGIN,
                region(0),
                0,
                0,
                0,
                0,
                host
            )
        );
        refused!(
            SIZE,
            urEnqueueMemBufferWriteRect(
                queue,
                buffer,
                no,
                ORIGIN,
                ORIGIN,
                region(8),
                4,
                0,
                0,
                0,
                host
            )
        );
        refused!(
            SIZE,
            urEnqueueMemBufferCopyRect(
                queue,
                buffer,
                buffer,
                ORIGIN,
                ORIGIN,
                region(8),
                8,
                20,
                0,
                0
            )
        );
        let (event, moment) = (
            event!(urEnqueueEventsWait(queue)),
            UR_PROFILING_INFO_COMMAND_END,
        );
        fails!(
            UR_RESULT_ERROR_INVALID_VALUE,
            urEventGetProfilingInfo(event, moment, 0, host, null_mut())
        );
        fails!(
            SIZE,
            urProgramCreateWithIL(context, host, 0, null(), host.cast())
        );
        fails!(
            SIZE,
            urProgramLink(context, 0, &rig.program(), null(), host.cast())
        );
        fails!(
            SIZE,
            urDeviceGet(rig.platform, UR_DEVICE_TYPE_ALL, 0, host.cast(), null_mut())
        );
        fails!(
            UR_RESULT_ERROR_INVALID_VALUE,
            urPlatformGet(rig.adapter, 0, null_mut(), null_mut())
        );
        fails!(
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
            urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 0, null(), host.cast())
        );
        fails!(
            UR_RESULT_ERROR_INVALID_HOST_PTR,
            urMemBufferCreate(
                context,
                UR_MEM_FLAG_USE_HOST_POINTER,
                4,
                null(),
                host.cast()
            )
        );
        for (code, align, size) in [
            (UR_RESULT_ERROR_INVALID_VALUE, 3, 8),
            (UR_RESULT_ERROR_INVALID_USM_SIZE, 0, 0),
            (UR_RESULT_ERROR_INVALID_USM_SIZE, 0, 1 << 50),
        ] {
            fails!(
                code,
                urUSMDeviceAlloc(
                    context,
                    device,
                    &ur_usm_desc_t {
                        align,
                        ..ur_usm_desc_t::empty()
                    },
                    Default::default(),
                    size,
                    host.cast()
                )
            );
        }
        let both = ur_queue_properties_t {
            flags: UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH,
            ..ur_queue_properties_t::empty()
        };
        fails!(
            UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
            urQueueCreate(context, device, &both, host.cast())
        );
        rig.affine(Pointer::of(data), 0, 1, 1)
            .fails(UR_RESULT_ERROR_INVALID_WORK_DIMENSION);
        rig.affine(Pointer::of(data), 1, 1, 1)
            .in_groups(&[0])
            .fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
    });
}

fn copies_and_fills_past_the_end_are_refused() {
    on_both("UR_LAYER_BOUNDS_CHECKING", || {
        let rig = Rig::new(open()[0]);
        let (queue, small, large, buffer, no) = (
            rig.queue,
            rig.allocate(100),
            rig.allocate(1000).raw(),
            rig.buffer(&[0u8; 200]),
            ur_bool_t(0),
        );
        contains(
            &refused!(SIZE, urEnqueueUSMMemcpy(queue, no, large, small.raw(), 101)),
            "it came from urUSMDeviceAlloc(",
        );
        refused!(
            SIZE,
            urEnqueueUSMMemcpy(queue, no, small.plus(60).raw(), large, 41)
        );
        refused!(
            SIZE,
            urEnqueueUSMFill(queue, small.raw(), 1, [0u8].as_ptr().cast(), 101)
        );
        refused!(
            SIZE,
            urEnqueueUSMMemcpy2D(queue, no, small.raw(), 50, large, 50, 1, 3)
        );
        refused!(
            SIZE,
            urEnqueueUSMFill2D(queue, small.raw(), 101, 1, [0u8].as_ptr().cast(), 16, 1)
        );
        refused!(
            SIZE,
            urEnqueueMemBufferRead(queue, buffer, no, 0, 101, small.raw())
        );
        refused!(
            SIZE,
            urEnqueueMemBufferWrite(queue, buffer, no, 100, 101, large)
        );
        refused!(
            SIZE,
            urEnqueueMemBufferReadRect(
                queue,
                buffer,
                no,
                ORIGIN,
                ORIGIN,
                ur_rect_region_t {
                    width: 1,
                    height: 3,
                    depth: 1
                },
                100,
                0,
                0,
                0,
                large
            )
        );
        enqueue!(urEnqueueUSMMemcpy(
            queue,
            true.into(),
            small.plus(60).raw(),
            large,
            40
        ));
    });
}

fn every_enqueue_refuses_a_failed_event() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let context: ur_native_handle_t = make!(urContextGetNativeHandle(rig.context));
        let native = bare!(clCreateUserEvent(context, 0usize) -> ur_native_handle_t);
        bare!(clSetUserEventStatus(native, -1i32));
        let failed: ur_event_handle_t =
            make!(urEventCreateWithNativeHandle(native, rig.context, null()));
        let mut tried = 0;
        for call in rig.samples(|call| {
            call.name_has_any("urEnqueue urEventWait") && call.field("phEventWaitList").is_some()
        }) {
            let call = call.with(
                if call.name_has_any("urEventWait") {
                    "numEvents"
                } else {
                    "numEventsInWaitList"
                },
                1,
            );
            call.with("phEventWaitList", leaked(failed))
                .fails(UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS, "event");
            tried += 1;
        }
        assert!(tried > 30, "{tried}");
    };
    child(body)
        .on(Driver::Intel)
        .env("UR_ENABLE_LAYERS", "UR_LAYER_PARAMETER_VALIDATION")
        .succeeds();
}

fn use_after_release_and_double_release_are_refused() {
    let logs = on_both("lifetime_validation", || {
        let rig = Rig::new(open()[0]);
        let (queue, event, buffer, data) = (
            rig.new_queue(Default::default()),
            event!(urEnqueueEventsWait(rig.queue)),
            rig.buffer(&[0]),
            rig.allocate(4),
        );
        let launch = rig.launch(
            rig.kernel(c"affine"),
            [Arg::Buffer(buffer), 1.into(), 1.into()],
        );
        ok!(urQueueRetain(queue));
        ok!(urQueueRelease(queue));
        ok!(urQueueFinish(queue));
        ok!(urQueueRelease(queue));
        ok!(urEventRelease(event));
        ok!(urMemRelease(buffer));
        rig.free(data);
        contains(
            &fails!(UR_RESULT_ERROR_INVALID_QUEUE, urQueueFinish(queue)),
            "use after release: hQueue",
        );
        contains(
            &fails!(UR_RESULT_ERROR_INVALID_QUEUE, urQueueRelease(queue)),
            "double release",
        );
        contains(
            &fails!(UR_RESULT_ERROR_INVALID_EVENT, urEventWait(1, &event)),
            "it came from urEnqueueEventsWait(",
        );
        launch.fails(UR_RESULT_ERROR_INVALID_MEM_OBJECT);
        refused!(
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            urEnqueueUSMFill(rig.queue, data.raw(), 1, [0u8].as_ptr().cast(), 4)
        );
        contains(
            &fails!(
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                urUSMFree(rig.context, data.raw())
            ),
            "double release",
        );
    });
    logs.iter()
        .for_each(|log| contains(log, "<VALIDATION>[ERROR]: urQueueFinish: use after release"));
}

fn leaks_are_listed_with_the_calls_that_made_them() {
    let logs = on_both("UR_LAYER_LEAK_CHECKING", || {
        let rig = Rig::new(open()[0]);
        ok!(urMemRelease(rig.buffer(&[0])));
        rig.free(rig.allocate(8));
        rig.allocate(1234);
        ok!(urQueueRetain(rig.queue));
        ok!(urContextRelease(rig.context));
        ok!(urAdapterRelease(rig.adapter));
        ok!(urLoaderTearDown());
    });
    for log in logs {
        let [queue, memory] = log.lines().collect::<Vec<_>>()[..] else {
            panic!("{log}")
        };
        contains(
            queue,
            "has 2 reference(s) at teardown; it came from urQueueCreate(.hContext = 0x",
        );
        ["leak: the USM allocation", ".size = 1234"]
            .iter()
            .for_each(|part| contains(memory, part));
    }
}

fn sound_programs_draw_no_complaint() {
    let (folder, layer) = (scratch(), "UR_LAYER_FULL_VALIDATION");
    for format in ["text", "chrome"] {
        let add = vector_add(folder.path(), &dist("include"), &loader())
            .on(Driver::Intel)
            .env("UR_ENABLE_LAYERS", layer);
        assert_eq!(
            add.env("UR_TRACE_FORMAT", format)
                .env("UR_TRACE_FILE", folder.path().join(format))
                .succeeds()
                .err,
            ""
        );
    }
    let suite = tool("ur-conformance")
        .args("threads:: event:: native:: command_buffer:: program::")
        .on(Driver::Intel);
    suite.env("UR_ENABLE_LAYERS", layer).succeeds();
}

/// The CPU driver's USM comes from `malloc`, which hands the addresses out again.
fn ordinary_memory_at_a_freed_address_is_accepted() {
    on_both("UR_LAYER_FULL_VALIDATION", || {
        let target = open()[0];
        let (rig, other) = (Rig::new(target), Rig::new(target));
        let (source, blocks) = (
            rig.upload(&[7u8; 64]),
            Vec::from_iter((0..64).map(|_| other.allocate(1024))),
        );
        blocks.iter().for_each(|&block| other.free(block));
        ok!(urQueueRelease(other.queue));
        ok!(urContextRelease(other.context));
        let was_usm = |at: &Pointer| {
            blocks
                .iter()
                .any(|block| (block.0..block.0 + 1024).contains(&at.0))
        };
        let fresh = (0..100_000)
            .map(|_| Pointer::of(vec![0u8; 64].leak().as_mut_ptr()))
            .find(was_usm)
            .unwrap();
        enqueue!(urEnqueueUSMMemcpy(
            rig.queue,
            true.into(),
            fresh.raw(),
            source.raw(),
            64
        ));
        assert_eq!(fresh.on_host::<u8>(64), [7; 64]);
    });
}

fn checks_run_in_the_header_s_order() {
    let body = || {
        let (rig, null_pointer) = (Rig::new(open()[0]), UR_RESULT_ERROR_INVALID_NULL_POINTER);
        let bad = ur_sampler_desc_t {
            filterMode: ur_sampler_filter_mode_t(99),
            ..sampling()
        };
        fails!(null_pointer, urSamplerCreate(rig.context, &bad, null_mut()));
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            urSamplerCreate(Default::default(), &bad, null_mut())
        );
        fails!(
            null_pointer,
            urEnqueueUSMMemcpy(
                rig.queue,
                ur_bool_t(0),
                null_mut(),
                null(),
                0,
                1,
                null(),
                null_mut()
            )
        );
        let mut linked = rig.program();
        fails!(
            SIZE,
            urProgramLink(rig.context, 0, &rig.program(), null(), &mut linked)
        );
        assert_eq!(
            linked,
            Default::default(),
            "a failed link leaves its output"
        );
    };
    on_both("UR_LAYER_FULL_VALIDATION", body);
    child(body).on(Driver::Intel).succeeds();
}
