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

/// Changes the constant of the kernel `stamp` to 0x22222222, in whichever way the image spells it.
fn restamp(image: &mut [u8]) {
    let spellings: [(&[u8], &[u8]); 3] = [
        (b"0x11111111", b"0x22222222"),
        (b"286331153", b"572662306"),
        (&[0x11; 4], &[0x22; 4]),
    ];
    let find = |&(old, new): &(&[u8], &'static [u8])| {
        Some((
            image.windows(old.len()).position(|bytes| bytes == old)?,
            new,
        ))
    };
    let (at, new) = spellings.iter().find_map(find).unwrap();
    image[at..at + new.len()].copy_from_slice(new);
}

fn run_first(rig: &Rig, program: ur_program_handle_t, name: &CStr, value: i32) -> i32 {
    let (kernel, out) = (
        make!(urKernelCreate(program, name.as_ptr())),
        rig.buffer(&[0]),
    );
    rig.launch(kernel, [Arg::Buffer(out), value.into(), 0.into()])
        .run();
    ok!(urKernelRelease(kernel));
    rig.read(out)[0]
}

fn images_at_one_address_keep_their_own_kernels(rig: &Rig) {
    let mut image = rig.image(Module::Basic);
    let (released, unbuilt) = (rig.build(&image), rig.program_from(&image));
    assert_eq!(run_first(rig, released, c"stamp", 0), 0x1111_1111);
    ok!(urProgramRelease(released));
    restamp(&mut image);
    let second = rig.build(&image);
    image.fill(0);
    ok!(urProgramBuild(rig.context, unbuilt, null()));
    assert_eq!(
        [second, unbuilt].map(|program| run_first(rig, program, c"stamp", 0)),
        [0x2222_2222, 0x1111_1111]
    );
}

fn a_missing_kernel_names_the_nearest(rig: &Rig) {
    let missing = |name: &CStr| {
        fails!(
            UR_RESULT_ERROR_INVALID_KERNEL_NAME,
            urKernelCreate(rig.program(), name.as_ptr(), &mut Default::default())
        )
    };
    mentions(
        missing(c"afine"),
        "no kernel `afine`; the nearest of its 9 are `affine`",
    );
    mentions(missing(c"_ZTSN3app6SmoothIfEE"), "`app::Smooth<float>`");
    mentions(missing(c""), "-fsycl");
}

fn kernel_names_are_listed(rig: &Rig) {
    let names = ask!(urProgramGetInfo(
        rig.program(),
        UR_PROGRAM_INFO_KERNEL_NAMES
    ))
    .text();
    let mut names: Vec<_> = names.split(';').collect();
    names.sort();
    assert_eq!(
        names,
        [
            "add",
            "affine",
            "hold",
            "position",
            "reverse",
            "slow",
            "slow_indirect",
            "stamp",
            "unpack"
        ]
    );
    ask!(urProgramGetInfo(rig.program(), UR_PROGRAM_INFO_NUM_KERNELS)).is(9usize);
}

fn programs_describe_themselves(rig: &Rig) {
    let (image, mut device) = (rig.image(Module::Basic), rig.device);
    let program = rig.program_from(&image);
    ask!(urProgramGetBuildInfo(
        program,
        device,
        UR_PROGRAM_BUILD_INFO_STATUS
    ))
    .is(UR_PROGRAM_BUILD_STATUS_NONE);
    ok!(urProgramBuildExp(
        program,
        1,
        &mut device,
        Default::default(),
        null()
    ));
    ask!(urProgramGetBuildInfo(
        program,
        device,
        UR_PROGRAM_BUILD_INFO_STATUS
    ))
    .is(UR_PROGRAM_BUILD_STATUS_SUCCESS);
    ask!(urProgramGetBuildInfo(
        program,
        device,
        UR_PROGRAM_BUILD_INFO_BINARY_TYPE
    ))
    .is(UR_PROGRAM_BINARY_TYPE_EXECUTABLE);
    ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_CONTEXT)).is(rig.context);
    ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_DEVICES)).is(device);
    assert_eq!(
        ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_IL)).list::<u8>() == image,
        rig.takes_spirv() && rig.backend != UR_BACKEND_CUDA
    );
    counts_references!(
        program,
        urProgramRetain,
        urProgramRelease,
        urProgramGetInfo,
        UR_PROGRAM_INFO_REFERENCE_COUNT
    );
}

fn a_binary_can_be_read_back_and_run(rig: &Rig) {
    let mut binary = vec![
        0u8;
        ask!(urProgramGetInfo(
            rig.program(),
            UR_PROGRAM_INFO_BINARY_SIZES
        ))
        .value()
    ];
    ok!(urProgramGetInfo(
        rig.program(),
        UR_PROGRAM_INFO_BINARIES,
        8,
        [binary.as_mut_ptr()].as_mut_ptr().cast(),
        null_mut()
    ));
    assert_eq!(run_first(rig, rig.build(&binary), c"stamp", 0), 0x1111_1111);
}

fn a_broken_image_is_an_error(rig: &Rig) {
    let program = rig.program_from(b".version 7.0\nnonsense here;\n");
    let sentence = fails!(
        UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
        urProgramBuild(rig.context, program, null())
    );
    ask!(urProgramGetBuildInfo(
        program,
        rig.device,
        UR_PROGRAM_BUILD_INFO_STATUS
    ))
    .is(UR_PROGRAM_BUILD_STATUS_ERROR);
    let log = ask!(urProgramGetBuildInfo(
        program,
        rig.device,
        UR_PROGRAM_BUILD_INFO_LOG
    ))
    .text();
    mentions(sentence, log.trim().lines().next().expect("there is a log"));
}

fn spirv_works_or_the_error_names_it(rig: &Rig) {
    let (il, mut program) = (
        include_bytes!("../../programs/kernels/generated/basic.spv"),
        Default::default(),
    );
    let result = call!(urProgramCreateWithIL(
        rig.context,
        il.as_ptr().cast(),
        il.len(),
        null(),
        &mut program
    ));
    assert_eq!(
        result,
        if rig.takes_spirv() {
            UR_RESULT_SUCCESS
        } else {
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE
        }
    );
    if rig.takes_spirv() {
        ok!(urProgramBuild(rig.context, program, null()));
        assert_eq!(run_first(rig, program, c"stamp", 0), 0x1111_1111);
        fails!(
            UR_RESULT_ERROR_INVALID_BINARY,
            urProgramCreateWithIL(
                rig.context,
                il[4..].as_ptr().cast(),
                64,
                null(),
                &mut program
            )
        );
    }
    mentions(ur_conformance::calls::last_error().0, "SPIR-V");
}

fn an_unbuilt_program_has_no_kernels(rig: &Rig) {
    let program = rig.program_from(&rig.image(Module::Basic));
    let sentence = fails!(
        UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
        urKernelCreate(program, c"add".as_ptr(), &mut Default::default())
    );
    mentions(sentence, "build");
}

fn missing_functions_and_pipes_are_errors(rig: &Rig) {
    let (program, name, data) = (
        rig.program(),
        c"absent".as_ptr(),
        Pointer::of(Box::leak(Box::new(0))).raw(),
    );
    let function = call!(urProgramGetFunctionPointer(
        rig.device,
        program,
        name,
        &mut null_mut()
    ));
    assert!(
        [
            UR_RESULT_ERROR_INVALID_KERNEL_NAME,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE
        ]
        .contains(&function),
        "{function:?}"
    );
    let variable = call!(urProgramGetGlobalVariablePointer(
        rig.device,
        program,
        name,
        &mut 0,
        &mut null_mut()
    ));
    assert!(
        [
            UR_RESULT_ERROR_INVALID_VALUE,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE
        ]
        .contains(&variable),
        "{variable:?}"
    );
    assert_ne!(
        call!(urEnqueueReadHostPipe(
            rig.queue,
            program,
            name,
            true.into(),
            data,
            4,
            0,
            null(),
            null_mut()
        )),
        UR_RESULT_SUCCESS
    );
    assert_ne!(
        call!(urEnqueueWriteHostPipe(
            rig.queue,
            program,
            name,
            true.into(),
            data,
            4,
            0,
            null(),
            null_mut()
        )),
        UR_RESULT_SUCCESS
    );
}

fn compiled(rig: &Rig, module: Module) -> ur_program_handle_t {
    rig.need(UR_DEVICE_INFO_LINKER_AVAILABLE);
    let program = rig.program_from(&rig.image(module));
    match module {
        Module::Callee => {
            ok!(urProgramCompileExp(
                program,
                1,
                &mut { rig.device },
                Default::default(),
                null()
            ))
        }
        _ => ok!(urProgramCompile(rig.context, program, null())),
    }
    program
}

fn two_programs_link(rig: &Rig) {
    let (parts, mut device) = (
        [Module::Caller, Module::Callee].map(|module| compiled(rig, module)),
        rig.device,
    );
    let linked = make!(urProgramLink(rig.context, 2, parts.as_ptr(), null()));
    let again = make!(urProgramLinkExp(
        rig.context,
        1,
        &mut device,
        Default::default(),
        2,
        parts.as_ptr(),
        null()
    ));
    parts
        .into_iter()
        .for_each(|part| ok!(urProgramRelease(part)));
    assert_eq!(
        [linked, again].map(|program| run_first(rig, program, c"call", 14)),
        [42; 2]
    );
}

fn an_unresolved_call_fails_the_link(rig: &Rig) {
    let part = compiled(rig, Module::Caller);
    fails!(
        UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
        urProgramLink(rig.context, 1, &part, null(), &mut Default::default())
    );
    fails!(
        UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
        urProgramLinkExp(
            rig.context,
            1,
            &mut { rig.device },
            Default::default(),
            1,
            &part,
            null(),
            &mut Default::default()
        )
    );
}

fn specialization_constants_take_their_values(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS);
    let (image, value) = (rig.image(Module::Constant), 42i32);
    let program = rig.program_from(&image);
    let constant = ur_specialization_constant_info_t {
        id: 21,
        size: 4,
        pValue: (&raw const value).cast(),
    };
    for (code, bad) in [
        (
            UR_RESULT_ERROR_INVALID_SPEC_ID,
            ur_specialization_constant_info_t { id: 22, ..constant },
        ),
        (
            UR_RESULT_ERROR_INVALID_VALUE,
            ur_specialization_constant_info_t {
                pValue: null(),
                ..constant
            },
        ),
        (
            UR_RESULT_ERROR_INVALID_VALUE,
            ur_specialization_constant_info_t {
                size: 2,
                ..constant
            },
        ),
    ] {
        fails!(code, urProgramSetSpecializationConstants(program, 1, &bad));
    }
    ok!(urProgramSetSpecializationConstants(program, 1, &constant));
    ok!(urProgramBuild(rig.context, program, null()));
    assert_eq!(
        [program, rig.build(&image)].map(|program| run_first(rig, program, c"specialized", 0)),
        [42, 7]
    );
}
