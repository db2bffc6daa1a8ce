//! Living beside a host's own CUDA code, and what SYCL's NVIDIA binaries expect.

use super::*;

cases!(
    the_host_s_current_context_is_left_alone,
    the_host_s_context_stream_and_memory_are_shared,
    a_native_graph_is_part_of_a_command_buffer,
    metadata_binds_launches,
    device_globals_are_found_by_their_mapped_names,
    cubins_load,
    a_value_of_the_wrong_size_is_refused,
    too_much_local_memory_names_the_limit,
    opencl_runs_side_by_side
);

/// Makes a context of the host's own current.
fn own_context(rig: &Rig) -> usize {
    rig.need_backend(UR_BACKEND_CUDA);
    let (ordinal, mut context): (ur_native_handle_t, usize) =
        (make!(urDeviceGetNativeHandle(rig.device)), 0);
    bare!(cuCtxCreate_v2(&mut context, 0u32, ordinal.0 as i32));
    context
}

fn the_host_s_current_context_is_left_alone(rig: &Rig) {
    let (own, mut current, mut memory) = (own_context(rig), 0usize, 0usize);
    let data = rig.upload(&[20]);
    wait(
        rig.affine(data, 1, 2, 2)
            .on(rig.new_queue(OUT_OF_ORDER | UR_QUEUE_FLAG_PROFILING_ENABLE))
            .event(),
    );
    rig.holds(data, &[42]);
    ok!(urMemRelease(rig.buffer(&[0])));
    bare!(cuCtxGetCurrent(&mut current));
    assert_eq!(current, own);
    bare!(cuMemAlloc_v2(&mut memory, 4usize));
}

fn the_host_s_context_stream_and_memory_are_shared(rig: &Rig) {
    let (own, mut stream, mut memory, mut result) = (own_context(rig), 0usize, 0usize, [0; 4]);
    bare!(cuStreamCreate(&mut stream, 1u32));
    bare!(cuMemAlloc_v2(&mut memory, 16usize));
    let guest = Rig::within(
        **rig,
        make!(urContextCreateWithNativeHandle(
            ur_native_handle_t(own),
            rig.adapter,
            1,
            &rig.device,
            null()
        )),
    );
    let queue = make!(urQueueCreateWithNativeHandle(
        ur_native_handle_t(stream),
        guest.context,
        Default::default(),
        null()
    ));
    ask!(urUSMGetMemAllocInfo(
        guest.context,
        Pointer(memory).raw(),
        UR_USM_ALLOC_INFO_TYPE
    ))
    .is(UR_USM_TYPE_DEVICE);
    bare!(cuMemsetD32Async(memory, 20u32, 4usize, stream));
    guest.affine(Pointer(memory), 4, 2, 2).on(queue).run();
    ok!(urQueueRelease(queue));
    bare!(cuStreamSynchronize(stream));
    bare!(cuMemcpyDtoH_v2(result.as_mut_ptr(), memory, 16usize));
    assert_eq!(result, [42; 4]);
}

fn a_native_graph_is_part_of_a_command_buffer(rig: &Rig) {
    extern "C" fn record(data: *mut c_void) {
        let (child, context, Pointer(memory)): (_, ur_native_handle_t, _) =
            Pointer::of(data).on_host(1)[0];
        let graph: ur_native_handle_t = make!(urCommandBufferGetNativeHandleExp(child));
        // CUDA_MEMSET_NODE_PARAMS: where, pitch, value and element size, width, height.
        bare!(cuGraphAddMemsetNode(
            &mut 0usize,
            graph,
            0usize,
            0usize,
            &[memory, 0, 20 | 4 << 32, 1, 1],
            context
        ));
    }
    rig.need_backend(UR_BACKEND_CUDA);
    let ([commands, child], memory) = (
        [(); 2].map(|()| command_buffer::create(rig, true, false)),
        rig.upload(&[0]),
    );
    let data: (_, ur_native_handle_t, _) =
        (child, make!(urContextGetNativeHandle(rig.context)), memory);
    rig.slow(memory, 1).append(commands, &[], &[], None);
    let function = ur_exp_command_buffer_native_command_function_t(Some(record));
    ok!(urCommandBufferAppendNativeCommandExp(
        commands,
        function,
        Pointer::of(&data).raw(),
        child,
        0,
        null(),
        &mut 0
    ));
    rig.affine(memory, 1, 2, 2).append(commands, &[], &[], None);
    ok!(urCommandBufferFinalizeExp(commands));
    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(memory, &[42]);
}

/// The basic module with one byte array of metadata.
fn with_metadata(rig: &Rig, name: &CStr, value: &[u8]) -> ur_program_handle_t {
    rig.need_backend(UR_BACKEND_CUDA);
    let (image, mut bytes) = (rig.image(Module::Basic), [&[0; 8], value].concat());
    let value = ur_program_metadata_value_t {
        pData: bytes.as_mut_ptr().cast(),
    };
    let entry = ur_program_metadata_t {
        pName: name.as_ptr(),
        r#type: UR_PROGRAM_METADATA_TYPE_BYTE_ARRAY,
        size: bytes.len(),
        value,
    };
    let properties = ur_program_properties_t {
        count: 1,
        pMetadatas: &entry,
        ..ur_program_properties_t::empty()
    };
    let (mut device, mut length, mut start) = (rig.device, image.len(), image.as_ptr());
    let program = make!(urProgramCreateWithBinary(
        rig.context,
        1,
        &mut device,
        &mut length,
        &mut start,
        &properties
    ));
    ok!(urProgramBuild(rig.context, program, null()));
    program
}

fn metadata_binds_launches(rig: &Rig) {
    let program = with_metadata(rig, c"reverse@reqd_work_group_size", &2u32.to_ne_bytes());
    let (kernel, data) = (
        make!(urKernelCreate(program, c"reverse".as_ptr())),
        rig.upload(&[1, 2, 3, 4]),
    );
    ask!(urKernelGetGroupInfo(
        kernel,
        rig.device,
        UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE
    ))
    .is([2usize, 1, 1]);
    let launch = rig
        .launch(kernel, [data.into(), Arg::Local(16), Arg::Local(16)])
        .over(&[4]);
    launch.run();
    rig.holds(data, &[6, 3, 12, 9]);
    mentions(
        launch
            .in_groups(&[4])
            .fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE),
        "requires",
    );
}

fn device_globals_are_found_by_their_mapped_names(rig: &Rig) {
    let (program, name) = (
        with_metadata(rig, c"tally@global_id_mapping", b"counters"),
        c"tally".as_ptr(),
    );
    let (mut bytes, mut values) = (0, [0; 4]);
    let start: *mut c_void = make!(urProgramGetGlobalVariablePointer(
        rig.device, program, name, &mut bytes
    ));
    enqueue!(urEnqueueDeviceGlobalVariableWrite(
        rig.queue,
        program,
        name,
        true.into(),
        4,
        4,
        [20].as_ptr().cast()
    ));
    rig.affine(Pointer::of(start), 4, 2, 0).run();
    enqueue!(urEnqueueDeviceGlobalVariableRead(
        rig.queue,
        program,
        name,
        true.into(),
        bytes,
        0,
        values.as_mut_ptr().cast()
    ));
    assert_eq!(values, [2, 40, 6, 8]);
    mentions(
        fails!(
            UR_RESULT_ERROR_INVALID_VALUE,
            urProgramGetGlobalVariablePointer(
                rig.device,
                program,
                c"lost".as_ptr(),
                &mut 0,
                &mut null_mut()
            )
        ),
        "lost",
    );
}

/// Linking makes a cubin.
fn cubins_load(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let parts = [Module::Basic, Module::Callee].map(|module| rig.program_from(&rig.image(module)));
    let linked = make!(urProgramLink(rig.context, 2, parts.as_ptr(), null()));
    let mut cubin = vec![0u8; ask!(urProgramGetInfo(linked, UR_PROGRAM_INFO_BINARY_SIZES)).value()];
    ok!(urProgramGetInfo(
        linked,
        UR_PROGRAM_INFO_BINARIES,
        8,
        [cubin.as_mut_ptr()].as_mut_ptr().cast(),
        null_mut()
    ));
    assert!(cubin.starts_with(b"\x7fELF"));
    let (kernel, data) = (
        make!(urKernelCreate(rig.build(&cubin), c"affine".as_ptr())),
        rig.upload(&[20]),
    );
    rig.launch(kernel, [data.into(), 2.into(), 2.into()]).run();
    rig.holds(data, &[42]);
}

fn a_value_of_the_wrong_size_is_refused(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let launch = rig.launch(
        rig.kernel(c"unpack"),
        [rig.allocate(16).into(), Arg::Value(vec![0]), 0.into()],
    );
    mentions(
        launch.fails(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE),
        "the kernel takes 32",
    );
}

fn too_much_local_memory_names_the_limit(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let launch = rig.launch(
        rig.kernel(c"reverse"),
        [rig.allocate(4).into(), Arg::Local(4), Arg::Local(1 << 30)],
    );
    mentions(
        launch.fails(UR_RESULT_ERROR_OUT_OF_RESOURCES),
        &rig.ask(UR_DEVICE_INFO_LOCAL_MEM_SIZE).number().to_string(),
    );
}

fn opencl_runs_side_by_side(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let name = |target: &Target| target.ask(UR_DEVICE_INFO_NAME).text();
    let twin = Target::all()
        .into_iter()
        .find(|other| other.adapter != rig.adapter && name(other) == name(rig));
    let twin = Rig::new(twin.unwrap_or_else(|| skip("no OpenCL platform has this GPU")));
    let sides = [rig, &twin].map(|side| (side, side.upload(&[0; 64])));
    (0..100).for_each(|_| {
        sides
            .iter()
            .for_each(|(side, data)| side.affine(*data, 64, 1, 1).run())
    });
    sides
        .iter()
        .for_each(|(side, data)| side.holds(*data, &[100; 64]));
}
