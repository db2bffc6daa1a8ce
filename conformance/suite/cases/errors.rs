//! The codes that the header lists, each for all the functions that it concerns: a valid call with one thing spoiled.

use super::*;
use ur_api::reflect::{Role, Type};

cases!(
    the_samples_are_valid,
    each_handle_of_another_type,
    each_wait_list_with_no_event_in_it,
    each_list_of_sync_points,
    each_null_callback,
    each_unknown_value_inside_a_struct,
    each_size_and_count,
    each_alignment,
    each_list_of_alternatives,
    each_list_with_no_room,
    each_way_to_build_a_broken_image,
    each_way_to_compile_a_broken_image
);

const SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;
const VALUE: ur_result_t = UR_RESULT_ERROR_INVALID_VALUE;
const UNSUPPORTED: ur_result_t = UR_RESULT_ERROR_UNSUPPORTED_FEATURE;

/// These need more than a sample gives them, and have cases of their own.
const NOT_VALID: &str = "WithNativeHandle DevicePartition SelectBinary CreateWithIL CreateWithBinary ProgramLink \
    Specialization FunctionPointer GlobalVariable HostPipe VirtualMem PhysicalMemCreate IPCPut IPCOpen IPCClose \
    PeerAccessExp Unregister ArgLocal ArgSampler UpdateKernelLaunch NativeCommand GlobalTimestamps SubGroupInfo";

/// The samples of the functions that the adapter has.
fn supported(rig: &Rig, chosen: impl Fn(&AnyCall) -> bool) -> Vec<AnyCall> {
    let has = |twin: &AnyCall| twin.run() != UNSUPPORTED;
    let pairs = rig.samples(&chosen).zip(rig.samples(&chosen));
    let samples = Vec::from_iter(pairs.filter(|(twin, _)| has(twin)).map(|pair| pair.1));
    assert!(!samples.is_empty());
    samples
}

fn the_samples_are_valid(rig: &Rig) {
    let results = rig
        .samples(|call| !call.name_has_any(NOT_VALID))
        .map(|call| (call.function.name, call.run()));
    let (valid, others): (Vec<_>, _) =
        results.partition(|(_, result)| *result == UR_RESULT_SUCCESS);
    assert_eq!(
        Vec::from_iter(
            others
                .into_iter()
                .filter(|(_, result)| *result != UNSUPPORTED)
        ),
        []
    );
    assert!(valid.len() > 100, "{}", valid.len());
}

fn each_handle_of_another_type(rig: &Rig) {
    let codes = [
        ("ur_platform_handle_t", UR_RESULT_ERROR_INVALID_PLATFORM),
        ("ur_device_handle_t", UR_RESULT_ERROR_INVALID_DEVICE),
        ("ur_context_handle_t", UR_RESULT_ERROR_INVALID_CONTEXT),
        ("ur_queue_handle_t", UR_RESULT_ERROR_INVALID_QUEUE),
        ("ur_event_handle_t", UR_RESULT_ERROR_INVALID_EVENT),
        ("ur_mem_handle_t", UR_RESULT_ERROR_INVALID_MEM_OBJECT),
        ("ur_sampler_handle_t", UR_RESULT_ERROR_INVALID_SAMPLER),
        ("ur_program_handle_t", UR_RESULT_ERROR_INVALID_PROGRAM),
        ("ur_kernel_handle_t", UR_RESULT_ERROR_INVALID_KERNEL),
        (
            "ur_exp_command_buffer_handle_t",
            UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_EXP,
        ),
    ];
    let (other, mut wrong) = (rig.adapter.0.expose_provenance(), Vec::new());
    for call in supported(rig, |call| {
        !call.name_has_any("WithNativeHandle DevicePartition UpdateKernelLaunch")
    }) {
        for field in call.fields() {
            let (kind, bad) = match *field.ty {
                _ if field.role.has(Role::OUT) || field.role.has(Role::OPTIONAL) => continue,
                Type::Handle(kind) => (kind, other),
                Type::Pointer(&Type::Handle(kind)) => (kind, leaked(other)),
                _ => continue,
            };
            let Some(&(_, code)) = codes.iter().find(|(name, _)| *name == kind) else {
                continue;
            };
            let result = call.with(field.name, bad).run();
            wrong.extend((result != code).then_some((call.function.name, field.name, result)));
        }
    }
    assert_eq!(wrong, []);
}

fn each_wait_list_with_no_event_in_it(rig: &Rig) {
    let waits = |call: &AnyCall| {
        call.name_has_any("urEnqueue") && call.field("numEventsInWaitList").is_some()
    };
    for call in supported(rig, |call| waits(call) && !call.name_has_any(NOT_VALID)) {
        let call = call
            .with("numEventsInWaitList", 1)
            .with("phEventWaitList", leaked(rig.context));
        call.fails(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST, "event");
    }
}

fn each_list_of_sync_points(rig: &Rig) {
    const LIST: ur_result_t = UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP;
    rig.need(UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP);
    for call in rig.samples(|call| {
        call.name_has_any("CommandBufferAppend") && call.field("pSyncPoint").is_some()
    }) {
        let counted = call.with("numSyncPointsInWaitList", 1);
        counted.fails(LIST, "count");
        call.with("pSyncPointWaitList", leaked(7u32))
            .fails(LIST, "list");
        if call.run() != UNSUPPORTED {
            let unknown = counted.with("pSyncPointWaitList", leaked(7u32));
            unknown.fails(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP,
                "sync point",
            );
        }
    }
}

fn each_null_callback(rig: &Rig) {
    let callback = |call: &AnyCall| {
        call.fields()
            .iter()
            .find(|field| field.name.starts_with("pfn"))
    };
    for call in rig.samples(|call| callback(call).is_some()) {
        call.with(callback(&call).unwrap().name, 0)
            .fails(UR_RESULT_ERROR_INVALID_NULL_POINTER, "callback");
    }
}

fn each_unknown_value_inside_a_struct(rig: &Rig) {
    let mut tried = 0;
    for call in rig.samples(|call| !call.name_has_any("DevicePartition")) {
        for field in call
            .fields()
            .iter()
            .filter(|field| !field.role.has(Role::OUT))
        {
            let Type::Pointer(Type::Struct(record)) = field.ty else {
                continue;
            };
            let is_named = |ty: &Type| matches!(ty, Type::Enum(_) | Type::Flags(_));
            for inner in record
                .fields
                .iter()
                .filter(|inner| is_named(inner.ty) && inner.name != "stype")
            {
                if inner.role.has(Role::UNCHECKED) {
                    continue;
                }
                let bad = zeroes();
                put(bad.plus(inner.offset), 4, 0x7fff_fff0);
                let call = if field.name == "pArgs" {
                    call.with("numArgs", 1)
                } else {
                    call
                };
                call.with(field.name, bad.0)
                    .fails(UR_RESULT_ERROR_INVALID_ENUMERATION, inner.name);
                tried += 1;
            }
        }
    }
    assert!(tried > 15, "{tried}");
}

fn each_size_and_count(rig: &Rig) {
    const BUFFERS: &str = "MemBufferRead MemBufferWrite MemBufferCopy MemBufferFill MemBufferMap";
    const ALLOCATIONS: &str = "urUSMHostAlloc urUSMDeviceAlloc urUSMSharedAlloc USMPitched";
    const DIMENSION: ur_result_t = UR_RESULT_ERROR_INVALID_WORK_DIMENSION;
    const USM_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_USM_SIZE;
    let (past, zero) = (SAMPLE_BYTES + 1, leaked(0usize));
    // The functions, an argument that some of them have, its value, and the code.
    let rules = [
        (BUFFERS, "size", past, SIZE),
        (BUFFERS, "offset", past, SIZE),
        (BUFFERS, "srcOffset", past, SIZE),
        (BUFFERS, "dstOffset", usize::MAX, SIZE),
        (BUFFERS, "region", past, SIZE),
        ("Rect Image", "region", 0, SIZE),
        ("Fill Memcpy USMPrefetch USMAdvise", "size", 0, SIZE),
        ("Fill", "patternSize", 0, SIZE),
        ("Fill", "patternSize", 16, SIZE),
        ("2D", "width", 0, SIZE),
        ("2D", "width", 9, SIZE),
        ("2D", "height", 0, SIZE),
        (ALLOCATIONS, "size", 0, USM_SIZE),
        (ALLOCATIONS, "size", usize::MAX, USM_SIZE),
        (ALLOCATIONS, "widthInBytes", 0, USM_SIZE),
        (
            "MemBufferCreate",
            "size",
            0,
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        ),
        (
            "MemBufferCreate MemImageCreate",
            "flags",
            8,
            UR_RESULT_ERROR_INVALID_HOST_PTR,
        ),
        ("Kernel", "workDim", 0, DIMENSION),
        ("Kernel", "workDim", 4, DIMENSION),
        ("Kernel", "numWorkDim", 4, DIMENSION),
        (
            "KernelLaunch",
            "pLocalWorkSize",
            zero,
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
        ),
        (
            "AppendKernelLaunch",
            "phCommand",
            zero,
            UR_RESULT_ERROR_INVALID_OPERATION,
        ),
        (
            "KernelSetArg",
            "argIndex",
            3,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
        ),
        ("ProgramCreateWithIL", "length", 0, SIZE),
        ("ProgramCreateWithBinary", "numDevices", 0, SIZE),
        ("ProgramLink Specialization", "count", 0, SIZE),
        ("SelectBinary", "NumBinaries", 0, SIZE),
        ("UpdateKernelLaunch", "numKernelUpdates", 0, SIZE),
        ("urEventWait", "numEvents", 0, VALUE),
    ];
    let mut wrong = Vec::new();
    for (functions, name, value, code) in rules {
        let chosen = |call: &AnyCall| call.name_has_any(functions) && call.field(name).is_some();
        assert!(
            AnyCall::all().any(|call| chosen(&call)),
            "{functions} {name}"
        );
        for call in rig.samples(|call| chosen(call) && !call.name_has_any("Register")) {
            let result = call.with(name, value).run();
            let is_wrong = result != code && call.run() != UNSUPPORTED;
            wrong.extend(is_wrong.then_some((call.function.name, name, value, result)));
        }
    }
    assert_eq!(wrong, []);
}

fn each_alignment(rig: &Rig) {
    for call in supported(rig, |call| call.field("pUSMDesc").is_some()) {
        call.with(
            "pUSMDesc",
            leaked(ur_usm_desc_t {
                align: 3,
                ..ur_usm_desc_t::empty()
            }),
        )
        .fails(VALUE, "align");
    }
}

fn each_list_of_alternatives(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP);
    let kernel = rig.kernel(c"add");
    for call in supported(rig, |call| call.field("phKernelAlternatives").is_some()) {
        let call = call
            .with("hKernel", kernel.0.expose_provenance())
            .with("numKernelAlternatives", 1);
        call.with("phKernelAlternatives", leaked(kernel))
            .fails(VALUE, "list");
    }
}

fn each_list_with_no_room(rig: &Rig) {
    let list = zeroes().raw();
    fails!(SIZE, urAdapterGet(0, list.cast(), &mut 0));
    fails!(SIZE, urPlatformGet(rig.adapter, 0, list.cast(), &mut 0));
    fails!(
        SIZE,
        urDeviceGet(rig.platform, UR_DEVICE_TYPE_ALL, 0, list.cast(), &mut 0)
    );
    fails!(VALUE, urPlatformGet(rig.adapter, 0, null_mut(), null_mut()));
}

fn each_way_to_build_a_broken_image(rig: &Rig) {
    refuses_a_broken_image(rig, "ProgramBuild");
}

fn each_way_to_compile_a_broken_image(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_LINKER_AVAILABLE);
    let driver = rig.ask(UR_DEVICE_INFO_DRIVER_VERSION).text();
    if driver.starts_with("CUDA") {
        skip("CUDA reads PTX only when it links it");
    }
    refuses_a_broken_image(rig, "ProgramCompile");
}

fn refuses_a_broken_image(rig: &Rig, functions: &str) {
    for call in supported(rig, |call| call.name_has_any(functions)) {
        let broken = rig.program_from(b".version 7.0\nnonsense here;\n");
        call.with("hProgram", broken.0.expose_provenance())
            .fails(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "image");
    }
}
