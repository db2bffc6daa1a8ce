//! The validation layers, in front of our adapter and of Intel's.
//!
//! Our adapters make many of these checks themselves, so a broken layer could pass on them. Intel's
//! adapter checks little, and a refusal there can only be the layer's.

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

const INVALID_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;
const NON_BLOCKING: ur_bool_t = ur_bool_t(0);
const ORIGIN: ur_rect_offset_t = ur_rect_offset_t { x: 0, y: 0, z: 0 };

/// Runs `body` in a child on each OpenCL adapter, with this layer on. Returns each child's stderr.
fn on_both_adapters(layer: &str, body: fn()) -> [String; 2] {
    let adapters = [
        dist("lib/libur_adapter_opencl.so.0"),
        oneapi("2026.1", "lib/libur_adapter_opencl.so.0"),
    ];
    adapters.map(|adapter| {
        child(body)
            .on(Driver::Intel)
            .env("UR_ADAPTERS_FORCE_LOAD", adapter)
            .env("UR_ENABLE_LAYERS", layer)
            .succeeds()
            .stderr
    })
}

/// Makes an enqueue with no wait list and no event, which must fail with this code.
macro_rules! refused {
    ($code:expr, $function:ident($($argument:expr),*)) => {
        fails!($code, $function($($argument,)* 0, null(), null_mut()))
    };
}

fn rectangle(width: u64, height: u64) -> ur_rect_region_t {
    ur_rect_region_t {
        width,
        height,
        depth: 1,
    }
}

fn bad_sizes_of_usm_commands_are_refused(rig: &Rig) {
    let queue = rig.queue;
    let usm = rig.allocate(96).raw();
    let host = zeroes().raw();
    // The copy is empty.
    refused!(
        INVALID_SIZE,
        urEnqueueUSMMemcpy(queue, NON_BLOCKING, usm, host, 0)
    );
    // The pattern does not divide the size.
    refused!(INVALID_SIZE, urEnqueueUSMFill(queue, usm, 5, host, 96));
    // The pattern's size is not a power of two.
    refused!(
        INVALID_SIZE,
        urEnqueueUSMFill2D(queue, usm, 6, 3, host, 6, 2)
    );
    // A pitch is less than the width.
    refused!(
        INVALID_SIZE,
        urEnqueueUSMMemcpy2D(queue, NON_BLOCKING, usm, 4, host, 8, 8, 2)
    );
}

fn bad_sizes_of_buffer_commands_are_refused(rig: &Rig) {
    let queue = rig.queue;
    let buffer = rig.buffer(&[0u8; 96]);
    let host = zeroes().raw();
    // The pattern's size is not a power of two.
    refused!(
        INVALID_SIZE,
        urEnqueueMemBufferFill(queue, buffer, host, 3, 0, 96)
    );
    // The pattern does not divide the offset.
    refused!(
        INVALID_SIZE,
        urEnqueueMemBufferFill(queue, buffer, host, 4, 2, 8)
    );
    // The region is empty.
    refused!(
        INVALID_SIZE,
        urEnqueueMemBufferReadRect(
            queue,
            buffer,
            NON_BLOCKING,
            ORIGIN,
            ORIGIN,
            rectangle(0, 2),
            0,
            0,
            0,
            0,
            host
        )
    );
    // A row pitch is less than the width.
    refused!(
        INVALID_SIZE,
        urEnqueueMemBufferWriteRect(
            queue,
            buffer,
            NON_BLOCKING,
            ORIGIN,
            ORIGIN,
            rectangle(8, 2),
            4,
            0,
            0,
            0,
            host
        )
    );
    // A row pitch does not divide its slice pitch.
    refused!(
        INVALID_SIZE,
        urEnqueueMemBufferCopyRect(
            queue,
            buffer,
            buffer,
            ORIGIN,
            ORIGIN,
            rectangle(8, 2),
            8,
            20,
            0,
            0
        )
    );
}

fn queries_with_no_room_are_refused(rig: &Rig) {
    let output = zeroes().raw();
    let event = event!(urEnqueueEventsWait(rig.queue));
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_END, 0, output, null_mut())
    );
    fails!(
        INVALID_SIZE,
        urDeviceGet(
            rig.platform,
            UR_DEVICE_TYPE_ALL,
            0,
            output.cast(),
            null_mut()
        )
    );
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urPlatformGet(rig.adapter, 0, null_mut(), null_mut())
    );
}

fn bad_new_objects_are_refused(rig: &Rig) {
    let context = rig.context;
    let output = zeroes().raw();
    fails!(
        INVALID_SIZE,
        urProgramCreateWithIL(context, zeroes().raw(), 0, null(), output.cast())
    );
    fails!(
        INVALID_SIZE,
        urProgramLink(context, 0, &rig.program(), null(), output.cast())
    );
    fails!(
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 0, null(), output.cast())
    );
    fails!(
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        urMemBufferCreate(
            context,
            UR_MEM_FLAG_USE_HOST_POINTER,
            4,
            null(),
            output.cast()
        )
    );
    for (code, align, size) in [
        (UR_RESULT_ERROR_INVALID_VALUE, 3, 8),
        (UR_RESULT_ERROR_INVALID_USM_SIZE, 0, 0),
        (UR_RESULT_ERROR_INVALID_USM_SIZE, 0, 1 << 50),
    ] {
        let description = ur_usm_desc_t {
            align,
            ..ur_usm_desc_t::empty()
        };
        let pool = Default::default();
        fails!(
            code,
            urUSMDeviceAlloc(context, rig.device, &description, pool, size, output.cast())
        );
    }
    let both_priorities = ur_queue_properties_t {
        flags: UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH,
        ..ur_queue_properties_t::empty()
    };
    fails!(
        UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
        urQueueCreate(context, rig.device, &both_priorities, output.cast())
    );
}

fn empty_launches_are_refused(rig: &Rig) {
    let data = rig.allocate(96);
    rig.affine(data, 0, 1, 1)
        .fails(UR_RESULT_ERROR_INVALID_WORK_DIMENSION);
    rig.affine(data, 1, 1, 1)
        .in_groups(&[0])
        .fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
}

fn the_header_s_conditions_get_their_codes() {
    on_both_adapters("UR_LAYER_PARAMETER_VALIDATION", || {
        let rig = Rig::new(open()[0]);
        bad_sizes_of_usm_commands_are_refused(&rig);
        bad_sizes_of_buffer_commands_are_refused(&rig);
        queries_with_no_room_are_refused(&rig);
        bad_new_objects_are_refused(&rig);
        empty_launches_are_refused(&rig);
    });
}

/// Each command reaches exactly one byte past its memory, except the 2-D fill, whose pitch does.
fn copies_and_fills_past_the_end_are_refused() {
    on_both_adapters("UR_LAYER_BOUNDS_CHECKING", || {
        let rig = Rig::new(open()[0]);
        let queue = rig.queue;
        let small_block = rig.allocate(100);
        let small = small_block.raw();
        let last_40 = small_block.plus(60).raw();
        let large = rig.allocate(1000).raw();
        let buffer = rig.buffer(&[0u8; 200]);
        let pattern = [0u8].as_ptr().cast();

        let message = refused!(
            INVALID_SIZE,
            urEnqueueUSMMemcpy(queue, NON_BLOCKING, large, small, 101)
        );
        contains(&message, "it came from urUSMDeviceAlloc(");
        refused!(
            INVALID_SIZE,
            urEnqueueUSMMemcpy(queue, NON_BLOCKING, last_40, large, 41)
        );
        refused!(
            INVALID_SIZE,
            urEnqueueUSMFill(queue, small, 1, pattern, 101)
        );
        refused!(
            INVALID_SIZE,
            urEnqueueUSMMemcpy2D(queue, NON_BLOCKING, small, 50, large, 50, 1, 3)
        );
        refused!(
            INVALID_SIZE,
            urEnqueueUSMFill2D(queue, small, 101, 1, pattern, 16, 1)
        );
        refused!(
            INVALID_SIZE,
            urEnqueueMemBufferRead(queue, buffer, NON_BLOCKING, 0, 101, small)
        );
        refused!(
            INVALID_SIZE,
            urEnqueueMemBufferWrite(queue, buffer, NON_BLOCKING, 100, 101, large)
        );
        refused!(
            INVALID_SIZE,
            urEnqueueMemBufferReadRect(
                queue,
                buffer,
                NON_BLOCKING,
                ORIGIN,
                ORIGIN,
                rectangle(1, 3),
                100,
                0,
                0,
                0,
                large
            )
        );
        // A copy that ends at the last byte is accepted.
        enqueue!(urEnqueueUSMMemcpy(queue, true.into(), last_40, large, 40));
    });
}

/// An event that has ended in an error. The API cannot make one, so it is a user event of OpenCL's.
fn failed_event(rig: &Rig) -> ur_event_handle_t {
    let context: ur_native_handle_t = make!(urContextGetNativeHandle(rig.context));
    let native = bare!(clCreateUserEvent(context, 0usize) -> ur_native_handle_t);
    bare!(clSetUserEventStatus(native, -1i32));
    make!(urEventCreateWithNativeHandle(native, rig.context, null()))
}

fn every_enqueue_refuses_a_failed_event() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let wait_list = leaked(failed_event(&rig));
        let calls_that_wait = rig.samples(|call| {
            call.name_has_any("urEnqueue urEventWait") && call.field("phEventWaitList").is_some()
        });
        let mut tried = 0;
        for call in calls_that_wait {
            let count_parameter = match call.function.name {
                "urEventWait" => "numEvents",
                _ => "numEventsInWaitList",
            };
            call.with(count_parameter, 1)
                .with("phEventWaitList", wait_list)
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
    // The layer's name is typed loosely on purpose.
    let logs = on_both_adapters("lifetime_validation", || {
        let rig = Rig::new(open()[0]);
        let queue = rig.new_queue(Default::default());
        let event = event!(urEnqueueEventsWait(rig.queue));
        let buffer = rig.buffer(&[0]);
        let data = rig.allocate(4);
        let arguments = [Arg::Buffer(buffer), 1.into(), 1.into()];
        let launch = rig.launch(rig.kernel(c"affine"), arguments);

        // A release that is not the last leaves the object alive.
        ok!(urQueueRetain(queue));
        ok!(urQueueRelease(queue));
        ok!(urQueueFinish(queue));

        ok!(urQueueRelease(queue));
        ok!(urEventRelease(event));
        ok!(urMemRelease(buffer));
        rig.free(data);

        let message = fails!(UR_RESULT_ERROR_INVALID_QUEUE, urQueueFinish(queue));
        contains(&message, "use after release: hQueue");
        let message = fails!(UR_RESULT_ERROR_INVALID_QUEUE, urQueueRelease(queue));
        contains(&message, "double release");
        let message = fails!(UR_RESULT_ERROR_INVALID_EVENT, urEventWait(1, &event));
        contains(&message, "it came from urEnqueueEventsWait(");

        let invalid_memory = UR_RESULT_ERROR_INVALID_MEM_OBJECT;
        launch.fails(invalid_memory);
        let pattern = [0u8].as_ptr().cast();
        refused!(
            invalid_memory,
            urEnqueueUSMFill(rig.queue, data.raw(), 1, pattern, 4)
        );
        let message = fails!(invalid_memory, urUSMFree(rig.context, data.raw()));
        contains(&message, "double release");
    });
    for log in logs {
        contains(
            &log,
            "<VALIDATION>[ERROR]: urQueueFinish: use after release",
        );
    }
}

/// The CPU driver's USM comes from `malloc`, which hands the addresses out again.
fn ordinary_memory_at_a_freed_address_is_accepted() {
    const BLOCK_BYTES: usize = 1024;
    on_both_adapters("UR_LAYER_FULL_VALIDATION", || {
        let target = open()[0];
        let rig = Rig::new(target);
        let other = Rig::new(target);
        let source = rig.upload(&[7u8; 64]);
        let blocks: Vec<_> = (0..64).map(|_| other.allocate(BLOCK_BYTES)).collect();
        for &block in &blocks {
            other.free(block);
        }
        // Our adapter caches the blocks until their context is gone.
        ok!(urQueueRelease(other.queue));
        ok!(urContextRelease(other.context));

        let was_usm = |pointer: &Pointer| {
            blocks
                .iter()
                .any(|block| (block.0..block.0 + BLOCK_BYTES).contains(&pointer.0))
        };
        let ordinary = (0..100_000)
            .map(|_| Pointer::of(vec![0u8; 64].leak().as_mut_ptr()))
            .find(was_usm)
            .expect("malloc gives one of the addresses out again");
        enqueue!(urEnqueueUSMMemcpy(
            rig.queue,
            true.into(),
            ordinary.raw(),
            source.raw(),
            64
        ));
        assert_eq!(ordinary.on_host::<u8>(64), [7; 64]);
    });
}

/// Each call breaks several conditions, and must get the code of the one that the header lists
/// first.
fn checks_run_in_the_header_s_order() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let bad_filter = ur_sampler_desc_t {
            filterMode: ur_sampler_filter_mode_t(99),
            ..sampling()
        };
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            urSamplerCreate(rig.context, &bad_filter, null_mut())
        );
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            urSamplerCreate(Default::default(), &bad_filter, null_mut())
        );
        fails!(
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            urEnqueueUSMMemcpy(
                rig.queue,
                NON_BLOCKING,
                null_mut(),
                null(),
                0,
                1,
                null(),
                null_mut()
            )
        );
        // A link clears its output before any check can fail.
        let mut linked = rig.program();
        fails!(
            INVALID_SIZE,
            urProgramLink(rig.context, 0, &rig.program(), null(), &mut linked)
        );
        assert_eq!(linked, Default::default());
    };
    on_both_adapters("UR_LAYER_FULL_VALIDATION", body);
    // The order is the same with no layer.
    child(body).on(Driver::Intel).succeeds();
}

fn leaks_are_listed_with_the_calls_that_made_them() {
    let logs = on_both_adapters("UR_LAYER_LEAK_CHECKING", || {
        let rig = Rig::new(open()[0]);
        ok!(urMemRelease(rig.buffer(&[0])));
        rig.free(rig.allocate(8));
        // Only this block and the queue leak.
        rig.allocate(1234);
        ok!(urQueueRetain(rig.queue));
        ok!(urContextRelease(rig.context));
        ok!(urAdapterRelease(rig.adapter));
        ok!(urLoaderTearDown());
    });
    for log in logs {
        let lines: Vec<_> = log.lines().collect();
        let [queue, memory] = lines[..] else {
            panic!("{log}");
        };
        contains(
            queue,
            "has 2 reference(s) at teardown; it came from urQueueCreate(.hContext = 0x",
        );
        contains_all(memory, &["leak: the USM allocation", ".size = 1234"]);
    }
}

fn sound_programs_draw_no_complaint() {
    let validated = |program: Run| {
        program
            .on(Driver::Intel)
            .env("UR_ENABLE_LAYERS", "UR_LAYER_FULL_VALIDATION")
    };
    // For a timeline the tracer creates events of its own, which must not count as the program's.
    let folder = scratch();
    for format in ["text", "chrome"] {
        let output = validated(vector_add(folder.path(), &dist("include"), &loader()))
            .env("UR_TRACE_FORMAT", format)
            .env("UR_TRACE_FILE", folder.path().join(format))
            .succeeds();
        assert_eq!(output.stderr, "");
    }
    validated(tool("ur-conformance"))
        .args("threads:: event:: native:: command_buffer:: program::")
        .succeeds();
}
