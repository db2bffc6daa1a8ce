//! The codes that the header lists, each for all the functions that it concerns.
//!
//! A case takes the valid calls of `Rig::samples`, and spoils one thing in each. A function that
//! the adapter does not support may say so in place of the code. Whether it is supported is the
//! business of that function's own case.

use super::*;
use ur_api::reflect::{Field, Role, Type};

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
const NOT_VALID: &str = "WithNativeHandle DevicePartition SelectBinary CreateWithIL \
    CreateWithBinary ProgramLink Specialization FunctionPointer GlobalVariable HostPipe VirtualMem \
    PhysicalMemCreate IPCPut IPCOpen IPCClose PeerAccessExp Unregister ArgLocal ArgSampler \
    UpdateKernelLaunch NativeCommand GlobalTimestamps SubGroupInfo IPCGetPhys IPCGetEvent \
    BindlessImages MemoryExportFree MemoryExportExport";

/// The samples of the chosen functions that the adapter has. There must be some.
fn supported(rig: &Rig, chosen: impl Fn(&AnyCall) -> bool) -> Vec<AnyCall> {
    let mut samples = Vec::new();
    // Running a sample may use its objects up, so a second one is made to find out.
    for (trial, sample) in rig.samples(&chosen).zip(rig.samples(&chosen)) {
        if trial.run() != UNSUPPORTED {
            samples.push(sample);
        }
    }
    assert!(!samples.is_empty());
    samples
}

/// If a sample failed by itself, the other cases would prove nothing by spoiling it.
fn the_samples_are_valid(rig: &Rig) {
    let mut valid = 0;
    let mut wrong = Vec::new();
    for call in rig.samples(|call| !call.name_has_any(NOT_VALID)) {
        match call.run() {
            UR_RESULT_SUCCESS => valid += 1,
            UNSUPPORTED => {}
            result => wrong.push((call.function.name, result)),
        }
    }
    assert_eq!(wrong, []);
    assert!(valid > 100, "only {valid} samples succeed");
}

/// The code for a wrong handle of this type, if the header has one.
fn invalid_handle_code(handle_type: &str) -> Option<ur_result_t> {
    let code = match handle_type {
        "ur_platform_handle_t" => UR_RESULT_ERROR_INVALID_PLATFORM,
        "ur_device_handle_t" => UR_RESULT_ERROR_INVALID_DEVICE,
        "ur_context_handle_t" => UR_RESULT_ERROR_INVALID_CONTEXT,
        "ur_queue_handle_t" => UR_RESULT_ERROR_INVALID_QUEUE,
        "ur_event_handle_t" => UR_RESULT_ERROR_INVALID_EVENT,
        "ur_mem_handle_t" => UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "ur_sampler_handle_t" => UR_RESULT_ERROR_INVALID_SAMPLER,
        "ur_program_handle_t" => UR_RESULT_ERROR_INVALID_PROGRAM,
        "ur_kernel_handle_t" => UR_RESULT_ERROR_INVALID_KERNEL,
        "ur_exp_command_buffer_handle_t" => UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_EXP,
        _ => return None,
    };
    Some(code)
}

/// An adapter in place of any required handle, alone or in a list, gives the code for that type.
fn each_handle_of_another_type(rig: &Rig) {
    let adapter = rig.adapter.0.expose_provenance();
    let left_out = "WithNativeHandle DevicePartition UpdateKernelLaunch";
    let mut tried = 0;
    let mut wrong = Vec::new();
    for call in supported(rig, |call| !call.name_has_any(left_out)) {
        for field in call.fields() {
            if field.role.has(Role::OUT) || field.role.has(Role::OPTIONAL) {
                continue;
            }
            let (handle_type, bad) = match *field.ty {
                Type::Handle(handle_type) => (handle_type, adapter),
                Type::Pointer(&Type::Handle(handle_type)) => (handle_type, leaked(adapter)),
                _ => continue,
            };
            let Some(code) = invalid_handle_code(handle_type) else {
                continue;
            };
            let result = call.with(field.name, bad).run();
            if result != code {
                wrong.push((call.function.name, field.name, result));
            }
            tried += 1;
        }
    }
    assert_eq!(wrong, []);
    assert!(tried > 100, "only {tried} handles were tried");
}

/// Every command refuses a wait list that holds a context.
fn each_wait_list_with_no_event_in_it(rig: &Rig) {
    let has_wait_list = |call: &AnyCall| {
        call.name_has_any("urEnqueue")
            && call.has_field("numEventsInWaitList")
            && !call.name_has_any(NOT_VALID)
    };
    for call in supported(rig, has_wait_list) {
        call.with("numEventsInWaitList", 1)
            .with("phEventWaitList", leaked(rig.context))
            .fails(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST, "event");
    }
}

/// Every recorded command refuses a count alone, a list alone, and a sync point that is not there.
fn each_list_of_sync_points(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP);
    let bad_list = UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP;
    let bad_point = UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP;
    let unknown_point = leaked(7u32);
    let appends =
        |call: &AnyCall| call.name_has_any("CommandBufferAppend") && call.has_field("pSyncPoint");
    let mut tried = 0;
    for call in rig.samples(appends) {
        let count_alone = call.with("numSyncPointsInWaitList", 1);
        count_alone.fails(bad_list, "count");
        let list_alone = call.with("pSyncPointWaitList", unknown_point);
        list_alone.fails(bad_list, "list");
        // Only the adapter knows the sync points, so it must have the function.
        if call.run() != UNSUPPORTED {
            let both = count_alone.with("pSyncPointWaitList", unknown_point);
            both.fails(bad_point, "sync point");
            tried += 1;
        }
    }
    assert!(tried > 10, "only {tried} functions were tried");
}

/// Every function that takes a callback refuses a null one.
fn each_null_callback(rig: &Rig) {
    let is_callback = |field: &&Field| field.name.starts_with("pfn");
    let callback_of = |call: &AnyCall| call.fields().iter().find(is_callback);
    let mut tried = 0;
    for call in rig.samples(|call| callback_of(call).is_some()) {
        let callback = callback_of(&call).unwrap();
        call.with(callback.name, 0)
            .fails(UR_RESULT_ERROR_INVALID_NULL_POINTER, "callback");
        tried += 1;
    }
    assert!(tried >= 5, "only {tried} functions were tried");
}

fn is_checked_enum(member: &Field) -> bool {
    matches!(member.ty, Type::Enum(_) | Type::Flags(_))
        && member.name != "stype"
        && !member.role.has(Role::UNCHECKED)
}

/// Enums and flags are checked inside the structs that a function reads, too.
fn each_unknown_value_inside_a_struct(rig: &Rig) {
    let mut tried = 0;
    for sample in rig.samples(|call| !call.name_has_any("DevicePartition")) {
        for field in sample.fields() {
            let Type::Pointer(Type::Struct(record)) = field.ty else {
                continue;
            };
            if field.role.has(Role::OUT) {
                continue;
            }
            let call = match field.name {
                "pArgs" => sample.with("numArgs", 1),
                _ => sample,
            };
            for member in record
                .fields
                .iter()
                .filter(|member| is_checked_enum(member))
            {
                let bad = zeroes();
                put(bad.plus(member.offset), 4, UNKNOWN_ENUMERATOR);
                call.with(field.name, bad.0)
                    .fails(UR_RESULT_ERROR_INVALID_ENUMERATION, member.name);
                tried += 1;
            }
        }
    }
    assert!(tried > 15, "only {tried} members were tried");
}

/// Those of the `functions` that have this argument must give `code` for this value of it.
struct Rule {
    /// Parts of the functions' names.
    functions: &'static str,
    argument: &'static str,
    value: usize,
    code: ur_result_t,
}

impl Rule {
    fn concerns(&self, call: &AnyCall) -> bool {
        call.name_has_any(self.functions) && call.has_field(self.argument)
    }
}

fn rules() -> Vec<Rule> {
    const BUFFERS: &str = "MemBufferRead MemBufferWrite MemBufferCopy MemBufferFill MemBufferMap";
    const ALLOCATIONS: &str = "urUSMHostAlloc urUSMDeviceAlloc urUSMSharedAlloc USMPitched";
    const BUFFER_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_BUFFER_SIZE;
    const DIMENSION: ur_result_t = UR_RESULT_ERROR_INVALID_WORK_DIMENSION;
    const GROUP_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE;
    const HOST_PTR: ur_result_t = UR_RESULT_ERROR_INVALID_HOST_PTR;
    const INDEX: ur_result_t = UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
    const OPERATION: ur_result_t = UR_RESULT_ERROR_INVALID_OPERATION;
    const USM_SIZE: ur_result_t = UR_RESULT_ERROR_INVALID_USM_SIZE;
    let past_the_end = SAMPLE_BYTES + 1;
    let pointer_to_zero = leaked(0usize);
    let use_host = UR_MEM_FLAG_USE_HOST_POINTER.0 as usize;
    let rule = |functions, argument, value, code| Rule {
        functions,
        argument,
        value,
        code,
    };
    vec![
        rule(BUFFERS, "size", past_the_end, SIZE),
        rule(BUFFERS, "offset", past_the_end, SIZE),
        rule(BUFFERS, "srcOffset", past_the_end, SIZE),
        rule(BUFFERS, "dstOffset", usize::MAX, SIZE),
        rule(BUFFERS, "region", past_the_end, SIZE),
        rule("Rect Image", "region", 0, SIZE),
        rule("Fill Memcpy USMPrefetch USMAdvise", "size", 0, SIZE),
        rule("Fill", "patternSize", 0, SIZE),
        // A sample's sizes and pitches are 8 bytes.
        rule("Fill", "patternSize", 16, SIZE),
        rule("2D", "width", 9, SIZE),
        rule("2D", "width", 0, SIZE),
        rule("2D", "height", 0, SIZE),
        rule(ALLOCATIONS, "size", 0, USM_SIZE),
        rule(ALLOCATIONS, "size", usize::MAX, USM_SIZE),
        rule(ALLOCATIONS, "widthInBytes", 0, USM_SIZE),
        rule("MemBufferCreate", "size", 0, BUFFER_SIZE),
        // A sample gives no host memory.
        rule(
            "MemBufferCreate MemImageCreate",
            "flags",
            use_host,
            HOST_PTR,
        ),
        rule("Kernel", "workDim", 0, DIMENSION),
        rule("Kernel", "workDim", 4, DIMENSION),
        rule("Kernel", "numWorkDim", 4, DIMENSION),
        rule(
            "KernelLaunch",
            "pLocalWorkSize",
            pointer_to_zero,
            GROUP_SIZE,
        ),
        // A sample's command buffer is not updatable, so it has no handles for its commands.
        rule("AppendKernelLaunch", "phCommand", zeroes().0, OPERATION),
        rule("KernelSetArg", "argIndex", 3, INDEX),
        rule("ProgramCreateWithIL", "length", 0, SIZE),
        rule("ProgramCreateWithBinary", "numDevices", 0, SIZE),
        rule("ProgramLink Specialization", "count", 0, SIZE),
        rule("SelectBinary", "NumBinaries", 0, SIZE),
        rule("UpdateKernelLaunch", "numKernelUpdates", 0, SIZE),
        rule("urEventWait", "numEvents", 0, VALUE),
    ]
}

/// Every size, count and index that is out of its range gives the code that [`rules`] has for it.
fn each_size_and_count(rig: &Rig) {
    let mut wrong = Vec::new();
    for rule in rules() {
        assert!(
            AnyCall::all().any(|call| rule.concerns(&call)),
            "none of {} has an argument {}",
            rule.functions,
            rule.argument
        );
        // Registering memory is no allocation, although its name starts as one's does.
        for call in rig.samples(|call| rule.concerns(call) && !call.name_has_any("Register")) {
            let result = call.with(rule.argument, rule.value).run();
            if result != rule.code && call.run() != UNSUPPORTED {
                wrong.push((call.function.name, rule.argument, rule.value, result));
            }
        }
    }
    assert_eq!(wrong, []);
}

/// Every allocation refuses an alignment that is no power of two.
fn each_alignment(rig: &Rig) {
    let desc = leaked(ur_usm_desc_t {
        align: 3,
        ..ur_usm_desc_t::empty()
    });
    for call in supported(rig, |call| call.has_field("pUSMDesc")) {
        call.with("pUSMDesc", desc).fails(VALUE, "align");
    }
}

/// A recorded launch cannot have its own kernel as an alternative.
fn each_list_of_alternatives(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP);
    let kernel = rig.kernel(c"add");
    for call in supported(rig, |call| call.has_field("phKernelAlternatives")) {
        call.with("hKernel", kernel.0.expose_provenance())
            .with("numKernelAlternatives", 1)
            .with("phKernelAlternatives", leaked(kernel))
            .fails(VALUE, "list");
    }
}

/// A function that lists handles refuses a list of no entries, or having no output at all.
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

/// Every function that builds a program reports a build failure.
fn each_way_to_build_a_broken_image(rig: &Rig) {
    refuses_a_broken_image(rig, "ProgramBuild");
}

/// Every function that compiles a program for linking reports a build failure.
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
        let broken = rig.program_from(BROKEN_IMAGE);
        call.with("hProgram", broken.0.expose_provenance())
            .fails(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "image");
    }
}
