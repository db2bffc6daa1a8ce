//! Programs: making, building and linking them, and what they say when that fails.
//!
//! An image here is the bytes that a program is made from, in whichever form the device takes.

use super::*;

cases!(
    images_at_one_address_keep_their_own_kernels,
    a_missing_kernel_names_the_nearest,
    kernel_names_are_listed,
    programs_describe_themselves,
    a_binary_can_be_read_back_and_run,
    a_broken_image_is_an_error,
    spirv_works_or_the_error_names_it,
    an_unbuilt_program_has_no_kernels,
    missing_functions_and_pipes_are_errors,
    two_programs_link,
    an_unresolved_call_fails_the_link,
    specialization_constants_take_their_values
);

/// What the kernel `stamp` writes.
const STAMP: i32 = 0x1111_1111;
/// What it writes after [`restamp`].
const NEW_STAMP: i32 = 0x2222_2222;

/// Changes the constant of the kernel `stamp` in place, in whichever way the image spells it.
fn restamp(image: &mut [u8]) {
    let spellings: [fn(i32) -> Vec<u8>; 3] = [
        |value| format!("{value:#x}").into(),
        |value| value.to_string().into(),
        |value| value.to_le_bytes().into(),
    ];
    for spell in spellings {
        let old = spell(STAMP);
        if let Some(at) = image.windows(old.len()).position(|bytes| bytes == old) {
            image[at..at + old.len()].copy_from_slice(&spell(NEW_STAMP));
            return;
        }
    }
    panic!("the image does not have the constant");
}

/// Runs one work-item of a kernel with this value as its second argument, and gives what it writes.
pub fn output_of(rig: &Rig, program: ur_program_handle_t, name: &CStr, value: i32) -> i32 {
    let kernel = make!(urKernelCreate(program, name.as_ptr()));
    let out = rig.buffer(&[0]);
    rig.launch(kernel, [out.into(), value.into(), 0.into()])
        .run();
    ok!(urKernelRelease(kernel));
    rig.read(out)[0]
}

fn stamp_of(rig: &Rig, program: ur_program_handle_t) -> i32 {
    output_of(rig, program, c"stamp", 0)
}

/// The binary of a built program that has one device.
pub fn binary_of(program: ur_program_handle_t) -> Vec<u8> {
    let size = ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_BINARY_SIZES)).value();
    let mut binary = vec![0u8; size];
    let mut destinations = [binary.as_mut_ptr()];
    ok!(urProgramGetInfo(
        program,
        UR_PROGRAM_INFO_BINARIES,
        size_of_val(&destinations),
        destinations.as_mut_ptr().cast(),
        null_mut()
    ));
    binary
}

/// A program copies its image when it is made, and no cache mistakes one image for another that
/// has the same address and length.
fn images_at_one_address_keep_their_own_kernels(rig: &Rig) {
    let mut image = rig.image(Module::Basic);
    let first = rig.build(&image);
    let built_late = rig.program_from(&image);
    assert_eq!(stamp_of(rig, first), STAMP);
    ok!(urProgramRelease(first));

    restamp(&mut image);
    let second = rig.build(&image);
    image.fill(0);
    ok!(urProgramBuild(rig.context, built_late, null()));
    assert_eq!(stamp_of(rig, second), NEW_STAMP);
    assert_eq!(stamp_of(rig, built_late), STAMP);
}

/// The message also demangles a C++ name, and says what an empty one usually means.
fn a_missing_kernel_names_the_nearest(rig: &Rig) {
    let message_for = |name: &CStr| {
        fails!(
            UR_RESULT_ERROR_INVALID_KERNEL_NAME,
            urKernelCreate(rig.program(), name.as_ptr(), &mut Default::default())
        )
    };
    mentions(
        message_for(c"afine"),
        "no kernel `afine`; the nearest of its 9 are `affine`",
    );
    mentions(message_for(c"_ZTSN3app6SmoothIfEE"), "`app::Smooth<float>`");
    mentions(message_for(c""), "-fsycl");
}

fn kernel_names_are_listed(rig: &Rig) {
    let program = rig.program();
    let list = ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_KERNEL_NAMES)).text();
    let mut names: Vec<_> = list.split(';').collect();
    names.sort();
    let expected = "add;affine;hold;position;reverse;slow;slow_indirect;stamp;unpack";
    assert_eq!(names.join(";"), expected);
    ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_NUM_KERNELS)).is(9usize);
}

fn programs_describe_themselves(rig: &Rig) {
    let image = rig.image(Module::Basic);
    let program = rig.program_from(&image);
    let build_info = |query| ask_build_info(rig, program, query);
    build_info(UR_PROGRAM_BUILD_INFO_STATUS).is(UR_PROGRAM_BUILD_STATUS_NONE);

    let mut device = rig.device;
    ok!(urProgramBuildExp(
        program,
        1,
        &mut device,
        Default::default(),
        null()
    ));
    build_info(UR_PROGRAM_BUILD_INFO_STATUS).is(UR_PROGRAM_BUILD_STATUS_SUCCESS);
    build_info(UR_PROGRAM_BUILD_INFO_BINARY_TYPE).is(UR_PROGRAM_BINARY_TYPE_EXECUTABLE);
    ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_CONTEXT)).is(rig.context);
    ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_DEVICES)).is(rig.device);

    let il = ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_IL)).list::<u8>();
    let is_from_spirv = rig.takes_spirv() && rig.backend != UR_BACKEND_CUDA;
    assert_eq!(il == image, is_from_spirv);
    counts_references!(
        program,
        urProgramRetain,
        urProgramRelease,
        urProgramGetInfo,
        UR_PROGRAM_INFO_REFERENCE_COUNT
    );
}

fn ask_build_info(
    rig: &Rig,
    program: ur_program_handle_t,
    query: ur_program_build_info_t,
) -> InfoQuery<impl client::Query> {
    InfoQuery::new("urProgramGetBuildInfo", move |capacity, value, size| {
        call!(urProgramGetBuildInfo(
            program, rig.device, query, capacity, value, size
        ))
    })
}

fn a_binary_can_be_read_back_and_run(rig: &Rig) {
    let binary = binary_of(rig.program());
    assert_eq!(stamp_of(rig, rig.build(&binary)), STAMP);
}

/// The error's message carries the start of the build log.
fn a_broken_image_is_an_error(rig: &Rig) {
    let program = rig.program_from(BROKEN_IMAGE);
    let message = fails!(
        UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
        urProgramBuild(rig.context, program, null())
    );
    ask_build_info(rig, program, UR_PROGRAM_BUILD_INFO_STATUS).is(UR_PROGRAM_BUILD_STATUS_ERROR);
    let log = ask_build_info(rig, program, UR_PROGRAM_BUILD_INFO_LOG).text();
    mentions(message, log.trim().lines().next().expect("there is a log"));
}

/// A device that claims SPIR-V runs it, and refuses other bytes. Any other refuses SPIR-V by name.
fn spirv_works_or_the_error_names_it(rig: &Rig) {
    let spirv = include_bytes!("../../programs/kernels/generated/basic.spv");
    let refuses = |il: &[u8], code| {
        let start = il.as_ptr().cast();
        let mut program = Default::default();
        let message = fails!(
            code,
            urProgramCreateWithIL(rig.context, start, il.len(), null(), &mut program)
        );
        mentions(message, "SPIR-V");
    };
    if rig.takes_spirv() {
        assert_eq!(stamp_of(rig, rig.build(spirv)), STAMP);
        let without_magic_number = &spirv[4..68];
        refuses(without_magic_number, UR_RESULT_ERROR_INVALID_BINARY);
    } else {
        refuses(spirv, UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE);
    }
}

fn an_unbuilt_program_has_no_kernels(rig: &Rig) {
    let program = rig.program_from(&rig.image(Module::Basic));
    let message = fails!(
        UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
        urKernelCreate(program, c"add".as_ptr(), &mut Default::default())
    );
    mentions(message, "build");
}

/// So is a missing variable. A device may instead say that it has no such things at all.
fn missing_functions_and_pipes_are_errors(rig: &Rig) {
    let unsupported = UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
    let program = rig.program();
    let name = c"absent".as_ptr();
    let mut found = null_mut();

    let function = call!(urProgramGetFunctionPointer(
        rig.device, program, name, &mut found
    ));
    let allowed = [UR_RESULT_ERROR_INVALID_KERNEL_NAME, unsupported];
    assert!(allowed.contains(&function), "{function:?}");

    let variable = call!(urProgramGetGlobalVariablePointer(
        rig.device, program, name, &mut 0, &mut found
    ));
    let allowed = [UR_RESULT_ERROR_INVALID_VALUE, unsupported];
    assert!(allowed.contains(&variable), "{variable:?}");

    let data = zeroes().raw();
    let read = try_enqueue!(urEnqueueReadHostPipe(
        rig.queue, program, name, BLOCKING, data, 4
    ));
    assert_ne!(read, UR_RESULT_SUCCESS);
    let write = try_enqueue!(urEnqueueWriteHostPipe(
        rig.queue, program, name, BLOCKING, data, 4
    ));
    assert_ne!(write, UR_RESULT_SUCCESS);
}

fn compiled_caller(rig: &Rig) -> ur_program_handle_t {
    rig.need(UR_DEVICE_INFO_LINKER_AVAILABLE);
    let caller = rig.program_from(&rig.image(Module::Caller));
    ok!(urProgramCompile(rig.context, caller, null()));
    caller
}

/// Both forms of compiling and of linking work, and the result outlives its parts.
fn two_programs_link(rig: &Rig) {
    let mut device = rig.device;
    let no_flags = Default::default();
    let caller = compiled_caller(rig);
    let callee = rig.program_from(&rig.image(Module::Callee));
    ok!(urProgramCompileExp(
        callee,
        1,
        &mut device,
        no_flags,
        null()
    ));

    let parts = [caller, callee];
    let linked = make!(urProgramLink(rig.context, 2, parts.as_ptr(), null()));
    let linked_for_device = make!(urProgramLinkExp(
        rig.context,
        1,
        &mut device,
        no_flags,
        2,
        parts.as_ptr(),
        null()
    ));
    ok!(urProgramRelease(caller));
    ok!(urProgramRelease(callee));
    for program in [linked, linked_for_device] {
        assert_eq!(output_of(rig, program, c"call", 14), 42);
    }
}

fn an_unresolved_call_fails_the_link(rig: &Rig) {
    let caller = compiled_caller(rig);
    let code = UR_RESULT_ERROR_PROGRAM_LINK_FAILURE;
    let mut linked = Default::default();
    fails!(
        code,
        urProgramLink(rig.context, 1, &caller, null(), &mut linked)
    );
    let mut device = rig.device;
    let no_flags = Default::default();
    fails!(
        code,
        urProgramLinkExp(
            rig.context,
            1,
            &mut device,
            no_flags,
            1,
            &caller,
            null(),
            &mut linked
        )
    );
}

/// A value holds for one program only, and one with a wrong ID, pointer or size is refused.
fn specialization_constants_take_their_values(rig: &Rig) {
    type Constant = ur_specialization_constant_info_t;
    rig.need(UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS);
    // The module's constant has the ID 21, and is 7 unless it is set.
    let image = rig.image(Module::Constant);
    let program = rig.program_from(&image);
    let value = 42i32;
    let valid = Constant {
        id: 21,
        size: 4,
        pValue: (&raw const value).cast(),
    };
    let refuses = |constant: Constant, code| {
        fails!(
            code,
            urProgramSetSpecializationConstants(program, 1, &constant)
        );
    };
    let no_value = Constant {
        pValue: null(),
        ..valid
    };
    refuses(
        Constant { id: 22, ..valid },
        UR_RESULT_ERROR_INVALID_SPEC_ID,
    );
    refuses(no_value, UR_RESULT_ERROR_INVALID_VALUE);
    refuses(Constant { size: 2, ..valid }, UR_RESULT_ERROR_INVALID_VALUE);

    ok!(urProgramSetSpecializationConstants(program, 1, &valid));
    ok!(urProgramBuild(rig.context, program, null()));
    let unspecialized = rig.build(&image);
    assert_eq!(output_of(rig, program, c"specialized", 0), 42);
    assert_eq!(output_of(rig, unspecialized, c"specialized", 0), 7);
}
