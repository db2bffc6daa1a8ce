//! Living beside a host's own CUDA code, and what SYCL's NVIDIA binaries expect.
//!
//! The host is the program that loads the runtime. The cases play its part with `bare!`.

use super::command_buffer::Recording;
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

pub const CU_STREAM_NON_BLOCKING: u32 = 1;

/// Makes a context of the host's own, which becomes this thread's current one.
fn own_context(rig: &Rig) -> usize {
    let ordinal: ur_native_handle_t = make!(urDeviceGetNativeHandle(rig.device));
    let mut context = 0usize;
    bare!(cuCtxCreate_v2(&mut context, 0u32, ordinal.0 as i32));
    context
}

fn the_host_s_current_context_is_left_alone(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let own = own_context(rig);

    let data = rig.upload(&[20]);
    let queue = rig.new_queue(OUT_OF_ORDER | UR_QUEUE_FLAG_PROFILING_ENABLE);
    wait(rig.affine(data, 1, 2, 2).on(queue).event());
    rig.holds(data, &[42]);
    ok!(urMemRelease(rig.buffer(&[0])));

    let mut current = 0usize;
    bare!(cuCtxGetCurrent(&mut current));
    assert_eq!(current, own);
    bare!(cuMemAlloc_v2(&mut 0usize, 4usize));
}

/// A launch takes its place in the host's stream, and the stream outlives the queue that wraps it.
fn the_host_s_context_stream_and_memory_are_shared(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let own = own_context(rig);
    let mut stream = 0usize;
    let mut memory = 0usize;
    bare!(cuStreamCreate(&mut stream, CU_STREAM_NON_BLOCKING));
    bare!(cuMemAlloc_v2(&mut memory, 16usize));

    let guest = native::wrap_context(rig, ur_native_handle_t(own));
    let queue = make!(urQueueCreateWithNativeHandle(
        ur_native_handle_t(stream),
        guest.context,
        Default::default(),
        null()
    ));
    let data = Pointer(memory);
    let query = UR_USM_ALLOC_INFO_TYPE;
    ask!(urUSMGetMemAllocInfo(guest.context, data.raw(), query)).is(UR_USM_TYPE_DEVICE);

    bare!(cuMemsetD32Async(memory, 20u32, 4usize, stream));
    guest.affine(data, 4, 2, 2).on(queue).run();
    ok!(urQueueRelease(queue));
    bare!(cuStreamSynchronize(stream));
    let mut result = [0; 4];
    bare!(cuMemcpyDtoH_v2(result.as_mut_ptr(), memory, 16usize));
    assert_eq!(result, [42; 4]);
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
struct MemsetNode {
    start: usize,
    pitch: usize,
    value: u32,
    element_size: u32,
    width: usize,
    height: usize,
}

/// A node that the host adds to the graph runs between the launches that are recorded around it.
fn a_native_graph_is_part_of_a_command_buffer(rig: &Rig) {
    struct Task {
        child: ur_exp_command_buffer_handle_t,
        context: ur_native_handle_t,
        memory: Pointer,
    }
    extern "C" fn add_memset(task: *mut c_void) {
        let task: &Task = &Pointer::of(task).on_host(1)[0];
        let graph: ur_native_handle_t = make!(urCommandBufferGetNativeHandleExp(task.child));
        let memset = MemsetNode {
            start: task.memory.0,
            pitch: 0,
            value: 20,
            element_size: 4,
            width: 1,
            height: 1,
        };
        bare!(cuGraphAddMemsetNode(
            &mut 0usize,
            graph,
            0usize,
            0usize,
            &memset,
            task.context
        ));
    }
    rig.need_backend(UR_BACKEND_CUDA);
    let commands = command_buffer::create(rig, Recording::InOrder);
    let task = Task {
        child: command_buffer::create(rig, Recording::InOrder),
        memory: rig.upload(&[0]),
        context: make!(urContextGetNativeHandle(rig.context)),
    };

    rig.slow(task.memory, 1).append(commands);
    ok!(urCommandBufferAppendNativeCommandExp(
        commands,
        ur_exp_command_buffer_native_command_function_t(Some(add_memset)),
        Pointer::of(&task).raw(),
        task.child,
        0,
        null(),
        &mut 0
    ));
    rig.affine(task.memory, 1, 2, 2).append(commands);
    ok!(urCommandBufferFinalizeExp(commands));

    enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
    rig.holds(task.memory, &[42]);
}

/// Builds the basic module with one byte array of metadata.
fn build_with_metadata(rig: &Rig, name: &CStr, value: &[u8]) -> ur_program_handle_t {
    // SYCL puts eight bytes of length before a byte array, which the adapter passes over.
    let mut bytes = [&[0; 8], value].concat();
    let entry = ur_program_metadata_t {
        pName: name.as_ptr(),
        r#type: UR_PROGRAM_METADATA_TYPE_BYTE_ARRAY,
        size: bytes.len(),
        value: ur_program_metadata_value_t {
            pData: bytes.as_mut_ptr().cast(),
        },
    };
    let properties = ur_program_properties_t {
        count: 1,
        pMetadatas: &entry,
        ..ur_program_properties_t::empty()
    };
    let image = rig.image(Module::Basic);
    let program = rig.program_from_binary(&image, Some(&properties));
    ok!(urProgramBuild(rig.context, program, null()));
    program
}

/// A required work-group size is used when a launch gives none, and any other size is refused.
fn metadata_binds_launches(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let program = build_with_metadata(rig, c"reverse@reqd_work_group_size", &2u32.to_ne_bytes());
    let kernel = make!(urKernelCreate(program, c"reverse".as_ptr()));
    let data = rig.upload(&[1, 2, 3, 4]);
    let query = UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE;
    ask!(urKernelGetGroupInfo(kernel, rig.device, query)).is([2usize, 1, 1]);

    let arguments = [data.into(), Arg::Local(16), Arg::Local(16)];
    let launch = rig.launch(kernel, arguments).over(&[4]);
    launch.run();
    rig.holds(data, &[6, 3, 12, 9]);

    let in_one_group = launch.in_groups(&[4]);
    let message = in_one_group.fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
    mentions(message, "requires");
}

fn device_globals_are_found_by_their_mapped_names(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    // The module has `int counters[4] = {1, 2, 3, 4}`.
    let program = build_with_metadata(rig, c"tally@global_id_mapping", b"counters");
    let name = c"tally".as_ptr();
    let mut bytes = 0;
    let start: *mut c_void = make!(urProgramGetGlobalVariablePointer(
        rig.device, program, name, &mut bytes
    ));

    let from = [20].as_ptr().cast();
    enqueue!(urEnqueueDeviceGlobalVariableWrite(
        rig.queue, program, name, BLOCKING, 4, 4, from
    ));
    rig.affine(Pointer::of(start), 4, 2, 0).run();
    let mut values = [0; 4];
    let to = values.as_mut_ptr().cast();
    enqueue!(urEnqueueDeviceGlobalVariableRead(
        rig.queue, program, name, BLOCKING, bytes, 0, to
    ));
    assert_eq!(values, [2, 40, 6, 8]);

    let unknown = c"lost".as_ptr();
    let message = fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urProgramGetGlobalVariablePointer(rig.device, program, unknown, &mut 0, &mut null_mut())
    );
    mentions(message, "lost");
}

/// A program can be made from a cubin. The case gets one by linking.
fn cubins_load(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let parts = [Module::Basic, Module::Callee].map(|module| rig.program_from(&rig.image(module)));
    let linked = make!(urProgramLink(rig.context, 2, parts.as_ptr(), null()));
    let cubin = program::binary_of(linked);
    assert!(cubin.starts_with(b"\x7fELF"));

    let kernel = make!(urKernelCreate(rig.build(&cubin), c"affine".as_ptr()));
    let data = rig.upload(&[20]);
    rig.launch(kernel, [data.into(), 2.into(), 2.into()]).run();
    rig.holds(data, &[42]);
}

fn a_value_of_the_wrong_size_is_refused(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let kernel = rig.kernel(c"unpack");
    let int_for_a_struct = Arg::from(0);
    let arguments = [
        rig.allocate(16).into(),
        Arg::Value(vec![0]),
        int_for_a_struct,
    ];
    let launch = rig.launch(kernel, arguments);
    let message = launch.fails(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
    mentions(message, "the kernel takes 32");
}

fn too_much_local_memory_names_the_limit(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let kernel = rig.kernel(c"reverse");
    let arguments = [rig.allocate(4).into(), Arg::Local(4), Arg::Local(1 << 30)];
    let launch = rig.launch(kernel, arguments);
    let message = launch.fails(UR_RESULT_ERROR_OUT_OF_RESOURCES);
    let limit = rig.ask(UR_DEVICE_INFO_LOCAL_MEM_SIZE).number();
    mentions(message, &limit.to_string());
}

/// One thread can take turns between the CUDA adapter and the OpenCL adapter on the same GPU.
fn opencl_runs_side_by_side(rig: &Rig) {
    rig.need_backend(UR_BACKEND_CUDA);
    let name = |target: &Target| target.ask(UR_DEVICE_INFO_NAME).text();
    let is_same_gpu = |other: &Target| other.adapter != rig.adapter && name(other) == name(rig);
    let Some(target) = Target::all().into_iter().find(is_same_gpu) else {
        skip("no OpenCL platform has this GPU");
    };
    let opencl = Rig::new(target);
    let cuda_data = rig.upload(&[0; 64]);
    let opencl_data = opencl.upload(&[0; 64]);
    for _ in 0..100 {
        rig.affine(cuda_data, 64, 1, 1).run();
        opencl.affine(opencl_data, 64, 1, 1).run();
    }
    rig.holds(cuda_data, &[100; 64]);
    opencl.holds(opencl_data, &[100; 64]);
}
