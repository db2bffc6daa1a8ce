//! The modules of `programs/spvasm`, each of which is a case.
//!
//! A module's comments say how its kernels are launched and what they must give. The same holds
//! whether the driver compiles the module or the adapter translates it, so a driver that takes
//! SPIR-V checks the expectations themselves.

mod script;

use super::spirv::{is_translated, need_translation, opencl_answer};
use super::*;
use script::{Expected, KernelRun, Refusal, Script};
use std::ffi::CString;
use std::os::fd::AsRawFd;

/// A work-item's row of results has this many words. The first counts the others.
const ROW_WORDS: usize = 128;

const CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: u32 = 0x1065;
const CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT: u32 = 0x1069;

macro_rules! text {
    ($name:ident) => {
        include_str!(concat!(
            "../../../programs/spvasm/",
            stringify!($name),
            ".spvasm"
        ))
    };
}

macro_rules! binary {
    ($name:ident) => {
        include_bytes!(concat!(
            "../../../programs/spvasm/generated/",
            stringify!($name),
            ".spv"
        ))
    };
}

macro_rules! modules {
    ($($name:ident),*) => {
        pub const CASES: &[(&str, fn(Target))] = &[$(
            (stringify!($name), |target| check(&Rig::new(target), text!($name), binary!($name)))
        ),*];
    };
}

modules!(
    atomic_flags,
    atomics,
    bool_vectors,
    by_value,
    calls,
    checked_casts,
    comparisons,
    compiler_faults,
    composites,
    continued,
    control_flow,
    conversions,
    divergence,
    doubles,
    floats,
    generic_pointers,
    geometry,
    halves,
    hints,
    initial_addresses,
    integers,
    intrinsics,
    large_calls,
    linking,
    memory,
    non_uniform,
    non_uniform_in_a_branch,
    odd_integers,
    operands_by_id,
    packed_structs,
    pointers,
    printf,
    printf_of_choices,
    refusals,
    rewritten_arithmetic,
    short_groups,
    small_atomics,
    specialization,
    sub_groups,
    unused_results,
    variables,
    wide_integers,
    work_groups
);

fn library(name: &str) -> &'static [u8] {
    match name {
        "linking_library" => binary!(linking_library),
        _ => panic!("no library is named {name}"),
    }
}

fn check(rig: &Rig, text: &'static str, binary: &[u8]) {
    if !rig.takes_spirv() {
        skip("the device takes no SPIR-V");
    }
    let script = Script::read(text);
    assert!(!script.runs.is_empty(), "the module launches nothing");
    for need in &script.needs {
        need_feature(rig, need);
    }
    let program = build(rig, &script, binary);
    for refusal in &script.refusals {
        is_refused(program, refusal);
    }

    let mut faults = Vec::new();
    let mut run_all = || {
        for run in &script.runs {
            let rows = launch(rig, kernel(rig, &script, program, run.kernel), run);
            faults.extend(compare(run, &rows));
        }
    };
    if script.printed_lines.is_empty() {
        run_all();
    } else {
        let printed = standard_output_of(run_all);
        assert_eq!(Vec::from_iter(printed.lines()), script.printed_lines);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn need_feature(rig: &Rig, need: &str) {
    match need {
        "translation" => need_translation(rig),
        "doubles" => rig.need(UR_DEVICE_INFO_DOUBLE_FP_CONFIG),
        // The translator computes with halves where the driver cannot.
        "halves" if is_translated(rig) => {}
        "halves" => rig.need(UR_DEVICE_INFO_HALF_FP_CONFIG),
        // The CUDA platform lists only the size that PTX has.
        "sub-groups of 8" if rig.backend == UR_BACKEND_CUDA => {}
        "sub-groups of 8" => {
            let sizes = rig.ask(UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL).list::<u32>();
            if !sizes.contains(&8) {
                skip("the device has no sub-groups of 8");
            }
        }
        "short work-groups" => {
            if !opencl_driver_has(rig, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) {
                skip("the device's work-groups must all have one size");
            }
        }
        "distinct address spaces" => {
            if !rig.is_gpu() && opencl_driver_has(rig, CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT) {
                skip("a CPU driver's generic pointers lead to every address space");
            }
        }
        // No query tells this, so `kernel` finds it out.
        "divergence" => {}
        _ => panic!("{need:?} is no known need"),
    }
}

fn opencl_driver_has(rig: &Rig, query: u32) -> bool {
    opencl_answer(rig, query).is_some_and(|answer| answer[0] != 0)
}

fn build(rig: &Rig, script: &Script, binary: &[u8]) -> ur_program_handle_t {
    let program = rig.program_from(binary);
    for (id, value) in &script.constants {
        let constant = ur_specialization_constant_info_t {
            id: *id,
            size: size_of_val(value),
            pValue: std::ptr::from_ref(value).cast(),
        };
        ok!(urProgramSetSpecializationConstants(program, 1, &constant));
    }
    if script.libraries.is_empty() {
        // OpenCL C 1.2, which is the default, allows no short work-groups.
        let has_short_groups = script.needs.contains(&"short work-groups");
        let options = if has_short_groups {
            c"-cl-std=CL3.0"
        } else {
            c""
        };
        // The build fails if all of the module's kernels are refused.
        if call!(urProgramBuild(rig.context, program, options.as_ptr())) != UR_RESULT_SUCCESS {
            skip_or_fail(rig, script, &last_message());
        }
        return program;
    }

    let mut parts = vec![program];
    for name in &script.libraries {
        parts.push(rig.program_from(library(name)));
    }
    for &part in &parts {
        ok!(urProgramCompile(rig.context, part, null()));
    }
    let count = parts.len() as u32;
    make!(urProgramLink(rig.context, count, parts.as_ptr(), null()))
}

/// Gives the runtime's message if the kernel cannot be made.
fn try_kernel(program: ur_program_handle_t, name: &str) -> Result<ur_kernel_handle_t, String> {
    let name = CString::new(name).unwrap();
    let mut kernel = Default::default();
    match call!(urKernelCreate(program, name.as_ptr(), &mut kernel)) {
        UR_RESULT_SUCCESS => Ok(kernel),
        _ => Err(last_message()),
    }
}

fn is_refused(program: ur_program_handle_t, refusal: &Refusal) {
    let Err(message) = try_kernel(program, refusal.kernel) else {
        panic!("{} is not refused", refusal.kernel);
    };
    mentions(&message, refusal.kernel);
    mentions(&message, refusal.cause);
}

fn kernel(
    rig: &Rig,
    script: &Script,
    program: ur_program_handle_t,
    name: &str,
) -> ur_kernel_handle_t {
    try_kernel(program, name).unwrap_or_else(|message| skip_or_fail(rig, script, &message))
}

/// A driver whose lanes cannot part may have such a kernel refused. The lists of expected skips
/// say which drivers those are.
fn skip_or_fail(rig: &Rig, script: &Script, message: &str) -> ! {
    let may_be_refused = script.needs.contains(&"divergence") && is_translated(rig);
    if may_be_refused && message.contains("cannot translate") {
        skip("the driver's sub-groups cannot diverge");
    }
    panic!("{message}")
}

/// Gives the rows of results.
fn launch(rig: &Rig, kernel: ur_kernel_handle_t, run: &KernelRun) -> Vec<u64> {
    let item_count: usize = run.global.iter().product();
    let rows = rig.buffer(&vec![0u64; item_count * ROW_WORDS]);
    let arguments = [&[rows.into()], &run.arguments[..]].concat();
    rig.launch(kernel, arguments)
        .over(&run.global)
        .in_groups(&run.local)
        .with_offset(&run.offset)
        .run();
    rig.finish();
    rig.read(rows)
}

/// Describes the faults of the first work-item that has any.
fn compare(run: &KernelRun, rows: &[u64]) -> Vec<String> {
    let mut faults = Vec::new();
    for (item, row) in rows.chunks(ROW_WORDS).enumerate() {
        let mut reached = Vec::from_iter(&run.expectations);
        reached.retain(|expectation| expectation.of_item(item) != Expected::NotReached);
        if row[0] != reached.len() as u64 {
            faults.push(format!(
                "item {item} of {} puts {} results, not {}",
                run.kernel,
                row[0],
                reached.len()
            ));
        }
        for (expectation, &found) in reached.iter().zip(&row[1..]) {
            if let Expected::Bits(expected) = expectation.of_item(item)
                && found != expected
            {
                faults.push(format!(
                    "line {}: in item {item}, %{} is {found:#x}, not {expected:#x}",
                    expectation.line_number, expectation.value
                ));
            }
        }
        if !faults.is_empty() {
            break;
        }
    }
    faults
}

/// What the drivers print meanwhile, through C's `stdout` or its descriptor.
fn standard_output_of(work: impl FnOnce()) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    // SAFETY: both descriptors are open, and the case has the process to itself.
    let original = unsafe {
        let original = libc::dup(libc::STDOUT_FILENO);
        libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO);
        original
    };
    work();
    // SAFETY: a null stream means all streams, and `original` is still open.
    unsafe {
        libc::fflush(null_mut());
        libc::dup2(original, libc::STDOUT_FILENO);
    }
    std::fs::read_to_string(file).unwrap()
}
