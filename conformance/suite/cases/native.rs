//! Native handles, out of the runtime and back in.
//!
//! An object that is made from a native handle does not own it, unless its properties say so.

use super::cuda::CU_STREAM_NON_BLOCKING;
use super::*;

cases!(
    devices_come_back_as_themselves,
    platforms_come_back_as_themselves,
    a_second_context_wraps_the_same_objects,
    opencl_objects_are_shared,
    imported_events_keep_their_queue,
    an_unbuilt_program_answers_with_a_listed_code,
    a_block_is_safe_from_the_program_s_own_queue,
    native_commands_keep_their_place
);

pub fn need_handles(rig: &Rig) {
    let result = call!(urContextGetNativeHandle(
        rig.context,
        &mut Default::default()
    ));
    if result == UR_RESULT_ERROR_UNSUPPORTED_FEATURE {
        skip("the adapter has no native handles");
    }
}

/// A rig for the same device, in a context that wraps this native one.
pub fn wrap_context(rig: &Rig, native: ur_native_handle_t) -> Rig {
    let context = make!(urContextCreateWithNativeHandle(
        native,
        rig.adapter,
        1,
        &rig.device,
        null()
    ));
    Rig::within(rig.target(), context)
}

/// A second handle to the event, by way of the driver's.
fn reimport_event(rig: &Rig, event: ur_event_handle_t) -> ur_event_handle_t {
    let native = make!(urEventGetNativeHandle(event));
    make!(urEventCreateWithNativeHandle(native, rig.context, null()))
}

fn devices_come_back_as_themselves(rig: &Rig) {
    need_handles(rig);
    let native = make!(urDeviceGetNativeHandle(rig.device));
    let imported = make!(urDeviceCreateWithNativeHandle(native, rig.adapter, null()));
    assert_eq!(rig.device, imported);
}

fn platforms_come_back_as_themselves(rig: &Rig) {
    rig.need_backend(UR_BACKEND_OPENCL);
    need_handles(rig);
    let native = make!(urPlatformGetNativeHandle(rig.platform));
    let imported = make!(urPlatformCreateWithNativeHandle(
        native,
        rig.adapter,
        null()
    ));
    assert_eq!(rig.platform, imported);
}

/// A launch that uses only wrappers changes the original buffer, and releasing the wrappers leaves
/// the originals working.
fn a_second_context_wraps_the_same_objects(rig: &Rig) {
    need_handles(rig);
    let original_buffer = rig.buffer(&[20; 128]);
    let original = rig.affine(original_buffer, 128, 1, 1);

    // With no list of devices, the context must find its own.
    let native = make!(urContextGetNativeHandle(rig.context));
    let context = make!(urContextCreateWithNativeHandle(
        native,
        rig.adapter,
        0,
        null(),
        null()
    ));
    ask!(urContextGetInfo(context, UR_CONTEXT_INFO_DEVICES)).is(rig.device);
    let native = make!(urQueueGetNativeHandle(rig.queue, null_mut()));
    let queue = make!(urQueueCreateWithNativeHandle(
        native,
        context,
        rig.device,
        null()
    ));
    let native = make!(urProgramGetNativeHandle(rig.program()));
    let program = make!(urProgramCreateWithNativeHandle(native, context, null()));
    let native = make!(urKernelGetNativeHandle(original.kernel));
    let kernel = make!(urKernelCreateWithNativeHandle(
        native,
        context,
        program,
        null()
    ));
    let native = make!(urMemGetNativeHandle(original_buffer, rig.device));
    let buffer = make!(urMemBufferCreateWithNativeHandle(native, context, null()));

    let launch = rig.launch(kernel, [Arg::Buffer(buffer), 2.into(), 1.into()]);
    let event = launch.over(&[128]).on(queue).event();
    let imported_event = reimport_event(rig, event);
    wait(imported_event);

    // A kernel can also be wrapped without its program. It then has the driver's name, which is
    // another one if the kernel is translated.
    let native = make!(urKernelGetNativeHandle(original.kernel));
    let no_program = Default::default();
    let alone = make!(urKernelCreateWithNativeHandle(
        native,
        context,
        no_program,
        null()
    ));
    let name = ask!(urKernelGetInfo(alone, UR_KERNEL_INFO_FUNCTION_NAME)).text();
    assert!(name == "affine" || name == "kernel1", "{name}");

    ok!(urKernelRelease(alone));
    ok!(urEventRelease(imported_event));
    ok!(urEventRelease(event));
    ok!(urMemRelease(buffer));
    ok!(urKernelRelease(kernel));
    ok!(urProgramRelease(program));
    ok!(urQueueRelease(queue));
    ok!(urContextRelease(context));
    original.run();
    assert_eq!(rig.read::<i32>(original_buffer), [42; 128]);
}

/// A wrapper that owns its `cl_mem` gives up exactly one reference to it.
fn opencl_objects_are_shared(rig: &Rig) {
    const CL_MEM_READ_WRITE: u64 = 1;
    const CL_MEM_REFERENCE_COUNT: u32 = 0x1105;
    rig.need_backend(UR_BACKEND_OPENCL);
    need_handles(rig);
    let context: ur_native_handle_t = make!(urContextGetNativeHandle(rig.context));
    let flags = CL_MEM_READ_WRITE;
    let native =
        bare!(clCreateBuffer(context, flags, 4usize, 0usize, 0usize) -> ur_native_handle_t);
    bare!(clRetainMemObject(native));

    let owned = ur_mem_native_properties_t {
        isNativeHandleOwned: true.into(),
        ..ur_mem_native_properties_t::empty()
    };
    let buffer = make!(urMemBufferCreateWithNativeHandle(
        native,
        rig.context,
        &owned
    ));
    ask!(urMemGetInfo(buffer, UR_MEM_INFO_SIZE)).is(4usize);
    ok!(urMemRelease(buffer));

    let mut references = 0u32;
    bare!(clGetMemObjectInfo(
        native,
        CL_MEM_REFERENCE_COUNT,
        4usize,
        &mut references,
        0usize
    ));
    assert_eq!(references, 1);
}

/// The driver's work that a native command queues comes after its wait list and before its event.
fn native_commands_keep_their_place(rig: &Rig) {
    struct Task {
        backend: ur_backend_t,
        memory: ur_native_handle_t,
    }
    /// Copies the buffer's first `i32` to its second.
    extern "C" fn copy(queue: ur_queue_handle_t, task: *mut c_void) {
        let task: &Task = &Pointer::of(task).on_host(1)[0];
        let memory = task.memory.0;
        let queue: ur_native_handle_t = make!(urQueueGetNativeHandle(queue, null_mut()));
        if task.backend == UR_BACKEND_CUDA {
            bare!(cuMemcpyDtoDAsync_v2(memory + 4, memory, 4usize, queue));
        } else {
            bare!(clEnqueueCopyBuffer(
                queue, memory, memory, 0usize, 4usize, 4usize, 0u32, 0usize, 0usize
            ));
        }
    }
    rig.need(UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP);
    let function = ur_exp_enqueue_native_command_function_t(Some(copy));
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let buffer = rig.buffer(&[0, 0]);
        let slow = rig.slow(buffer, 7);
        let task = Task {
            backend: rig.backend,
            memory: make!(urMemGetNativeHandle(buffer, rig.device)),
        };
        let user_data = Pointer::of(&task).raw();
        let written = slow.event();
        let copied = event!(
            urEnqueueNativeCommandExp(queue, function, user_data, 1, &buffer, null()),
            written
        );
        wait(copied);
        assert_eq!(rig.read::<i32>(buffer), [7, 7]);
    }
}

fn imported_events_keep_their_queue(rig: &Rig) {
    need_handles(rig);
    // The header does not let the runtime check a native handle, so even 0 is accepted.
    let zero = ur_native_handle_t(0);
    ok!(urEventCreateWithNativeHandle(
        zero,
        rig.context,
        null(),
        &mut Default::default()
    ));

    let imported = reimport_event(rig, event!(urEnqueueEventsWait(rig.queue)));
    ask!(urEventGetInfo(imported, UR_EVENT_INFO_COMMAND_QUEUE)).is(rig.queue);
}

/// A driver may have no object yet for such a program, and the header has one code for that.
fn an_unbuilt_program_answers_with_a_listed_code(rig: &Rig) {
    let program = rig.program_from(&rig.image(Module::Basic));
    let result = call!(urProgramGetNativeHandle(program, &mut Default::default()));
    let listed = [UR_RESULT_SUCCESS, UR_RESULT_ERROR_UNSUPPORTED_FEATURE];
    assert!(listed.contains(&result), "{result:?}");
}

/// Once the program has native handles, a free waits for its streams, as the driver's own does.
fn a_block_is_safe_from_the_program_s_own_queue(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let block = rig.upload(&[0]);
    let slow = rig.slow(rig.allocate(4), 1).on(rig.new_queue(IN_ORDER));
    let context: ur_native_handle_t = make!(urContextGetNativeHandle(rig.context));
    let slow_event: ur_native_handle_t = make!(urEventGetNativeHandle(slow.event()));

    let mut stream = 0usize;
    bare!(cuCtxSetCurrent(context));
    bare!(cuStreamCreateWithPriority(
        &mut stream,
        CU_STREAM_NON_BLOCKING,
        0i32
    ));
    bare!(cuStreamWaitEvent(stream, slow_event, 0u32));
    bare!(cuMemsetD32Async(block.0, 7u32, 1usize, stream));
    rig.free(block);
    // This succeeds only if the stream has no work left.
    bare!(cuStreamQuery(stream));
}
