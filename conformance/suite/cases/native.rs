//! Native handles, out of the runtime and back in.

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
    if call!(urContextGetNativeHandle(
        rig.context,
        &mut Default::default()
    )) == UR_RESULT_ERROR_UNSUPPORTED_FEATURE
    {
        skip("the adapter has no native handles");
    }
}

fn devices_come_back_as_themselves(rig: &Rig) {
    need_handles(rig);
    let native = make!(urDeviceGetNativeHandle(rig.device));
    assert_eq!(
        rig.device,
        make!(urDeviceCreateWithNativeHandle(native, rig.adapter, null()))
    );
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

fn a_second_context_wraps_the_same_objects(rig: &Rig) {
    need_handles(rig);
    let (buffer, kernel) = (rig.buffer(&[20; 128]), rig.kernel(c"affine"));
    let context = make!(urContextCreateWithNativeHandle(
        make!(urContextGetNativeHandle(rig.context)),
        rig.adapter,
        0,
        null(),
        null()
    ));
    ask!(urContextGetInfo(context, UR_CONTEXT_INFO_DEVICES)).is(rig.device);
    let queue = make!(urQueueCreateWithNativeHandle(
        make!(urQueueGetNativeHandle(rig.queue, null_mut())),
        context,
        rig.device,
        null()
    ));
    let program = make!(urProgramCreateWithNativeHandle(
        make!(urProgramGetNativeHandle(rig.program())),
        context,
        null()
    ));
    let wrapped = make!(urKernelCreateWithNativeHandle(
        make!(urKernelGetNativeHandle(kernel)),
        context,
        program,
        null()
    ));
    let memory = make!(urMemBufferCreateWithNativeHandle(
        make!(urMemGetNativeHandle(buffer, rig.device)),
        context,
        null()
    ));
    let event = rig
        .launch(wrapped, [Arg::Buffer(memory), 2.into(), 1.into()])
        .over(&[128])
        .on(queue)
        .event();
    let imported = make!(urEventCreateWithNativeHandle(
        make!(urEventGetNativeHandle(event)),
        rig.context,
        null()
    ));
    wait(imported);
    let alone = make!(urKernelCreateWithNativeHandle(
        make!(urKernelGetNativeHandle(kernel)),
        context,
        Default::default(),
        null()
    ));
    // The driver has another name for a kernel that is translated.
    let name = ask!(urKernelGetInfo(alone, UR_KERNEL_INFO_FUNCTION_NAME)).text();
    assert!(["affine", "kernel1"].contains(&name.as_str()), "{name}");
    ok!(urKernelRelease(alone));
    // None of these was owned, so the originals go on.
    ok!(urEventRelease(imported));
    ok!(urEventRelease(event));
    ok!(urMemRelease(memory));
    ok!(urKernelRelease(wrapped));
    ok!(urProgramRelease(program));
    ok!(urQueueRelease(queue));
    ok!(urContextRelease(context));
    rig.launch(kernel, [Arg::Buffer(buffer), 1.into(), 1.into()])
        .over(&[128])
        .run();
    assert_eq!(rig.read::<i32>(buffer), [42; 128]);
}

fn opencl_objects_are_shared(rig: &Rig) {
    const REFERENCE_COUNT: u32 = 0x1105;
    rig.need_backend(UR_BACKEND_OPENCL);
    need_handles(rig);
    let context: ur_native_handle_t = make!(urContextGetNativeHandle(rig.context));
    let native = bare!(clCreateBuffer(context, 1u64, 4usize, 0usize, 0usize) -> ur_native_handle_t);
    bare!(clRetainMemObject(native));
    let owned = ur_mem_native_properties_t {
        isNativeHandleOwned: true.into(),
        ..ur_mem_native_properties_t::empty()
    };
    let (buffer, mut count) = (
        make!(urMemBufferCreateWithNativeHandle(
            native,
            rig.context,
            &owned
        )),
        0u32,
    );
    ask!(urMemGetInfo(buffer, UR_MEM_INFO_SIZE)).is(4usize);
    ok!(urMemRelease(buffer));
    bare!(clGetMemObjectInfo(
        native,
        REFERENCE_COUNT,
        4usize,
        &mut count,
        0usize
    ));
    assert_eq!(count, 1);
}

fn native_commands_keep_their_place(rig: &Rig) {
    extern "C" fn copy(queue: ur_queue_handle_t, data: *mut c_void) {
        let (backend, ur_native_handle_t(memory)) = Pointer::of(data).on_host(1)[0];
        let queue: ur_native_handle_t = make!(urQueueGetNativeHandle(queue, null_mut()));
        match backend {
            UR_BACKEND_CUDA => bare!(cuMemcpyDtoDAsync_v2(memory + 4, memory, 4usize, queue)),
            _ => bare!(clEnqueueCopyBuffer(
                queue, memory, memory, 0usize, 4usize, 4usize, 0u32, 0usize, 0usize
            )),
        }
    }
    rig.need(UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP);
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        let (buffer, mut slow) = (rig.buffer(&[0, 0]), rig.slow(Pointer(0), 7));
        slow.arguments[0] = Arg::Buffer(buffer);
        let data: (_, ur_native_handle_t) =
            (rig.backend, make!(urMemGetNativeHandle(buffer, rig.device)));
        let function = ur_exp_enqueue_native_command_function_t(Some(copy));
        wait(event!(
            urEnqueueNativeCommandExp(
                queue,
                function,
                Pointer::of(&data).raw(),
                1,
                &buffer,
                null()
            ),
            slow.event()
        ));
        assert_eq!(rig.read::<i32>(buffer), [7, 7]);
    }
}

fn imported_events_keep_their_queue(rig: &Rig) {
    need_handles(rig);
    // The header does not let the runtime check a native handle.
    ok!(urEventCreateWithNativeHandle(
        ur_native_handle_t(0),
        rig.context,
        null(),
        &mut Default::default()
    ));
    let event = event!(urEnqueueEventsWait(rig.queue));
    let imported = make!(urEventCreateWithNativeHandle(
        make!(urEventGetNativeHandle(event)),
        rig.context,
        null()
    ));
    ask!(urEventGetInfo(imported, UR_EVENT_INFO_COMMAND_QUEUE)).is(rig.queue);
}

fn an_unbuilt_program_answers_with_a_listed_code(rig: &Rig) {
    let result = call!(urProgramGetNativeHandle(
        rig.program_from(&rig.image(Module::Basic)),
        &mut Default::default()
    ));
    assert!(
        [UR_RESULT_SUCCESS, UR_RESULT_ERROR_UNSUPPORTED_FEATURE].contains(&result),
        "{result:?}"
    );
}

/// The free waits for that queue, as the driver's own does.
fn a_block_is_safe_from_the_program_s_own_queue(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let (block, slow) = (
        rig.upload(&[0]),
        rig.slow(rig.allocate(4), 1)
            .on(rig.new_queue(Default::default())),
    );
    let (context, mut stream): (ur_native_handle_t, usize) =
        (make!(urContextGetNativeHandle(rig.context)), 0);
    let event: ur_native_handle_t = make!(urEventGetNativeHandle(slow.event()));
    bare!(cuCtxSetCurrent(context));
    bare!(cuStreamCreateWithPriority(&mut stream, 1u32, 0i32));
    bare!(cuStreamWaitEvent(stream, event, 0u32));
    bare!(cuMemsetD32Async(block.0, 7u32, 1usize, stream));
    rig.free(block);
    bare!(cuStreamQuery(stream));
}
