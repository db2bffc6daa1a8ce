//! SPIR-V, whether the driver compiles it or the adapter translates it.
//!
//! The kernels of `programs/kernels/builtins.cl` check themselves, and write the line of a check
//! that fails to their first argument.

use super::*;

cases!(
    conversions_round_and_saturate,
    vectors_and_halves_work,
    packed_structs_and_calls_work,
    groups_copy_and_count,
    a_translated_variable_has_an_address,
    a_translated_kernel_knows_its_largest_group
);

const BUILTINS: &[u8] = include_bytes!("../../programs/kernels/generated/builtins.spv");

/// Has `int tally[4] = {1, 2, 3, 4}`, and a kernel `count` that increments one of them.
const VARIABLE: &[u8] = include_bytes!("../../programs/kernels/generated/variable.spv");

/// A launch of a kernel of `builtins.cl`.
struct SelfTest {
    launch: Launch,
    failed_line: ur_mem_handle_t,
}

impl SelfTest {
    fn new(rig: &Rig, name: &CStr) -> Self {
        if !rig.takes_spirv() {
            skip("the device takes no SPIR-V");
        }
        let program = rig.build(BUILTINS);
        let failed_line = rig.buffer(&[0]);
        let kernel = make!(urKernelCreate(program, name.as_ptr()));
        Self {
            launch: rig.launch(kernel, [failed_line.into(), 1.into()]),
            failed_line,
        }
    }

    fn passes(self, rig: &Rig) {
        self.launch.run();
        let line = rig.read::<i32>(self.failed_line)[0];
        assert!(line == 0, "line {line} of builtins.cl fails");
    }
}

fn conversions_round_and_saturate(rig: &Rig) {
    SelfTest::new(rig, c"conversions").passes(rig);
}

fn vectors_and_halves_work(rig: &Rig) {
    SelfTest::new(rig, c"vectors").passes(rig);
}

fn packed_structs_and_calls_work(rig: &Rig) {
    SelfTest::new(rig, c"layouts").passes(rig);
}

/// A work-group's IDs, asynchronous copies, barriers and atomics work.
fn groups_copy_and_count(rig: &Rig) {
    let mut test = SelfTest::new(rig, c"groups");
    test.launch
        .arguments
        .push(rig.buffer(&counting(128)).into());
    test.launch = test.launch.over(&[64]).in_groups(&[64]).with_offset(&[5]);
    test.passes(rig);
}

/// The start of the OpenCL driver's own answer to a query, or `None` if there is no such driver.
/// It is all zeroes if the driver does not know the query.
pub fn opencl_answer(rig: &Rig, query: u32) -> Option<[u8; 1024]> {
    let mut device = Default::default();
    let result = call!(urDeviceGetNativeHandle(rig.device, &mut device));
    if rig.backend != UR_BACKEND_OPENCL || result != UR_RESULT_SUCCESS {
        return None;
    }
    let mut answer = [0; 1024];
    bare!(clGetDeviceInfo(device, query, answer.len(), answer.as_mut_ptr(), 0usize) -> i32);
    Some(answer)
}

/// Whether the adapter translates every module, as it does unless an OpenCL driver takes SPIR-V.
pub fn is_translated(rig: &Rig) -> bool {
    const CL_DEVICE_IL_VERSION: u32 = 0x105b;
    let is_told_to = std::env::var("UR_OPENCL_SPIRV").is_ok_and(|choice| choice == "translate");
    let versions = opencl_answer(rig, CL_DEVICE_IL_VERSION);
    let driver_takes_spirv = versions.is_some_and(|text| text.starts_with(b"SPIR-V"));
    rig.takes_spirv() && (is_told_to || !driver_takes_spirv)
}

pub fn need_translation(rig: &Rig) {
    if !is_translated(rig) {
        skip("the device's SPIR-V is not known to be translated");
    }
}

/// Copies through that address and the program's kernels see the same variable.
fn a_translated_variable_has_an_address(rig: &Rig) {
    need_translation(rig);
    let program = rig.build(VARIABLE);
    let name = c"tally".as_ptr();
    let mut bytes = 0;
    let start: *mut c_void = make!(urProgramGetGlobalVariablePointer(
        rig.device, program, name, &mut bytes
    ));
    assert_eq!(bytes, 16);

    let tally = Pointer::of(start);
    let out = rig.upload(&[0]);
    let second = tally.plus(4).raw();
    enqueue!(urEnqueueUSMMemcpy(
        rig.queue,
        BLOCKING,
        second,
        [41].as_ptr().cast(),
        4
    ));
    let count = make!(urKernelCreate(program, c"count".as_ptr()));
    rig.launch(count, [out.into(), 1.into(), 0.into()]).run();
    rig.holds(out, &[42]);
    rig.holds(tally, &[1, 42, 3, 4]);
}

/// Gives a module's first kernel the execution mode `MaxWorkgroupSizeINTEL`, which OpenCL C cannot
/// express.
fn with_largest_group(module: &[u8], [x, y, z]: [u32; 3]) -> Vec<u8> {
    const HEADER_WORDS: usize = 5;
    const OP_ENTRY_POINT: u32 = 15;
    const OP_EXECUTION_MODE: u32 = 16;
    const MAX_WORKGROUP_SIZE_INTEL: u32 = 5893;
    // An instruction's first word has its length in the high half, and its opcode in the low one.
    let length = |word: u32| (word >> 16) as usize;
    let opcode = |word: u32| word & 0xffff;

    let (chunks, _) = module.as_chunks();
    let mut words: Vec<u32> = chunks.iter().copied().map(u32::from_le_bytes).collect();
    let mut entry_point = HEADER_WORDS;
    while opcode(words[entry_point]) != OP_ENTRY_POINT {
        entry_point += length(words[entry_point]);
    }
    let kernel_id = words[entry_point + 2];
    let next = entry_point + length(words[entry_point]);
    let first_word = 6 << 16 | OP_EXECUTION_MODE;
    let mode = [first_word, kernel_id, MAX_WORKGROUP_SIZE_INTEL, x, y, z];
    words.splice(next..next, mode);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn a_translated_kernel_knows_its_largest_group(rig: &Rig) {
    need_translation(rig);
    let program = rig.build(&with_largest_group(VARIABLE, [8, 4, 2]));
    let kernel = make!(urKernelCreate(program, c"count".as_ptr()));
    let query = UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE;
    ask!(urKernelGetGroupInfo(kernel, rig.device, query)).is([8usize, 4, 2]);
    let query = UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE;
    ask!(urKernelGetGroupInfo(kernel, rig.device, query)).is(64usize);
}
