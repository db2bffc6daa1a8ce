//! SPIR-V, whether the driver compiles it or the adapter translates it.

use super::*;

cases!(
    conversions_round_and_saturate,
    vectors_and_halves_work,
    packed_structs_and_calls_work,
    groups_copy_and_count,
    a_translated_variable_has_an_address,
    a_translated_kernel_knows_its_largest_group
);

/// Launches a kernel of `kernels/builtins.cl`, after `prepare` has had its say.
fn holds(rig: &Rig, name: &CStr, prepare: impl FnOnce(Launch) -> Launch) {
    if !rig.takes_spirv() {
        skip("the device takes no SPIR-V");
    }
    let (program, wrong) = (
        rig.build(include_bytes!(
            "../../programs/kernels/generated/builtins.spv"
        )),
        rig.buffer(&[0]),
    );
    prepare(rig.launch(
        make!(urKernelCreate(program, name.as_ptr())),
        [Arg::Buffer(wrong), 1.into()],
    ))
    .run();
    assert_eq!(
        rig.read::<i32>(wrong),
        [0],
        "that line of builtins.cl fails"
    );
}

fn conversions_round_and_saturate(rig: &Rig) {
    holds(rig, c"conversions", |launch| launch);
}

fn vectors_and_halves_work(rig: &Rig) {
    holds(rig, c"vectors", |launch| launch);
}

fn packed_structs_and_calls_work(rig: &Rig) {
    holds(rig, c"layouts", |launch| launch);
}

fn groups_copy_and_count(rig: &Rig) {
    holds(rig, c"groups", |mut launch| {
        launch
            .arguments
            .push(Arg::Buffer(rig.buffer(&Vec::from_iter(0..128))));
        Launch {
            offset: vec![5],
            ..launch.over(&[64]).in_groups(&[64])
        }
    });
}

fn need_translation(rig: &Rig) {
    let platform = ask!(urPlatformGetInfo(rig.platform, UR_PLATFORM_INFO_NAME)).text();
    let is_translated = rig.backend == UR_BACKEND_CUDA
        || platform.contains("translated")
        || std::env::var("UR_OPENCL_SPIRV").is_ok_and(|choice| choice == "translate");
    if !rig.takes_spirv() || !is_translated {
        skip("the device's SPIR-V is not known to be translated");
    }
}

fn a_translated_variable_has_an_address(rig: &Rig) {
    need_translation(rig);
    let (program, mut bytes) = (
        rig.build(include_bytes!(
            "../../programs/kernels/generated/variable.spv"
        )),
        0,
    );
    let start: *mut c_void = make!(urProgramGetGlobalVariablePointer(
        rig.device,
        program,
        c"tally".as_ptr(),
        &mut bytes
    ));
    let (tally, out) = (Pointer::of(start), rig.upload(&[0]));
    assert_eq!(bytes, 16);
    enqueue!(urEnqueueUSMMemcpy(
        rig.queue,
        true.into(),
        tally.plus(4).raw(),
        [41].as_ptr().cast(),
        4
    ));
    rig.launch(
        make!(urKernelCreate(program, c"count".as_ptr())),
        [out.into(), 1.into(), 0.into()],
    )
    .run();
    rig.holds(out, &[42]);
    rig.holds(tally, &[1, 42, 3, 4]);
}

/// Gives a module's first kernel the execution mode `MaxWorkgroupSizeINTEL`, which OpenCL C cannot express.
fn with_largest_group(module: &[u8], size: [u32; 3]) -> Vec<u8> {
    const HEADER_WORDS: usize = 5;
    const ENTRY_POINT: u32 = 15;
    const EXECUTION_MODE: u32 = 16;
    const MAX_WORKGROUP_SIZE: u32 = 5893;
    let mut words: Vec<u32> = module
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect();
    let next = |at: &usize| Some(at + (words[*at] >> 16) as usize);
    let entry = std::iter::successors(Some(HEADER_WORDS), next)
        .find(|&at| words[at] & 0xffff == ENTRY_POINT)
        .unwrap();
    let (kernel, end) = (words[entry + 2], next(&entry).unwrap());
    words.splice(
        end..end,
        [6 << 16 | EXECUTION_MODE, kernel, MAX_WORKGROUP_SIZE]
            .into_iter()
            .chain(size),
    );
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn a_translated_kernel_knows_its_largest_group(rig: &Rig) {
    need_translation(rig);
    let module = with_largest_group(
        include_bytes!("../../programs/kernels/generated/variable.spv"),
        [8, 4, 2],
    );
    let kernel = make!(urKernelCreate(rig.build(&module), c"count".as_ptr()));
    ask!(urKernelGetGroupInfo(
        kernel,
        rig.device,
        UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE
    ))
    .is([8usize, 4, 2]);
    ask!(urKernelGetGroupInfo(
        kernel,
        rig.device,
        UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE
    ))
    .is(64usize);
}
