//! When each translated kernel is compiled, and what its user can see of that.
//!
//! The CUDA adapter runs with the real NVRTC on the fake driver, whose loads wait for all work as
//! NVIDIA's do. The suite's `translated_kernel` cases check the kernels' results on real devices.

use crate::fake_cuda::live_resources;
use crate::spirv::{WithNvrtc, files_under, logged_times};
use crate::support::*;
use crate::sycl::program;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

tests!(
    only_what_is_used_is_compiled_and_only_once,
    other_kernels_are_compiled_ahead,
    no_compiler_runs_during_exit,
    each_gpu_has_its_own_variables,
    a_native_module_is_given_unless_there_are_variables,
    a_large_launch_is_compiled_again_with_a_cap,
    nothing_is_left_to_load_behind_work_that_waits,
    a_program_of_only_refused_kernels_fails_to_build,
    a_kernel_that_nvrtc_rejects_fails_alone,
    options_reach_nvrtc,
    the_dump_has_source_registers_and_time,
    the_dump_has_opencl_c,
    fast_math_reaches_the_translator,
    a_sycl_program_is_told_why_its_kernel_is_refused,
    source_lines_reach_nvrtc,
    urinfo_names_refused_kernels
);

const BASIC: &[u8] = include_bytes!("../programs/kernels/generated/basic.spv");
const LAUNCHES: &[u8] = include_bytes!("../programs/kernels/generated/launches.spv");
const LARGE_PARAMETER: &[u8] = include_bytes!("../programs/kernels/generated/large_parameter.spv");
const ONLY_REFUSED: &[u8] = include_bytes!("../programs/kernels/generated/refused.spv");
const REFUSALS: &[u8] = include_bytes!("../programs/spvasm/generated/refusals.spv");

fn kernel(program: ur_program_handle_t, name: &CStr) -> ur_kernel_handle_t {
    make!(urKernelCreate(program, name.as_ptr()))
}

fn compilations(output: &Output) -> usize {
    logged_times(&output.stderr, "compiled").len()
}

/// The contents of the files with this extension that `UR_SPIRV_DUMP` has kept.
fn dumped(folder: &Path, extension: &str) -> Vec<String> {
    let mut files = files_under(folder);
    files.retain(|file| file.extension() == Some(extension.as_ref()));
    let read = |file| fs::read_to_string(file).unwrap();
    files.iter().map(read).collect()
}

fn only_what_is_used_is_compiled_and_only_once() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let before = live_resources();
        let program = rig.build(LAUNCHES);
        std::thread::scope(|scope| {
            for name in [c"deposit", c"report", c"deposit", c"report"] {
                scope.spawn(move || ok!(urKernelRelease(kernel(program, name))));
            }
        });
        ok!(urProgramRelease(program));
        assert_eq!(live_resources(), before);
    };
    let cache = scratch();
    let output = WithNvrtc::new().runs(child(body), cache.path());
    assert_eq!(compilations(&output), 2);
    assert_eq!(files_under(cache.path()).len(), 2);
}

fn other_kernels_are_compiled_ahead() {
    let body = || {
        let program = Rig::new(open()[0]).build(LAUNCHES);
        kernel(program, c"report");
        let cache = std::env::var_os("UR_CUDA_CACHE_DIR").unwrap();
        eventually(|| files_under(cache.as_ref()).len() == 6);
        kernel(program, c"crowded");
    };
    let output = WithNvrtc::new().runs_compiling_ahead(child(body), scratch().path(), "2");
    assert_eq!(compilations(&output), 6);
    lacks(&output.stderr, "found a kernel in the cache");
}

/// The handler is newer than all of NVRTC's, so it runs before them. `crowded` follows the kernel
/// that is made, and takes longer to compile.
fn no_compiler_runs_during_exit() {
    extern "C" fn mark_the_log() {
        eprintln!("the first exit handler runs");
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    let body = || {
        kernel(Rig::new(open()[0]).build(LAUNCHES), c"wait_for_flag");
        // SAFETY: the function is part of this program, and takes no arguments.
        unsafe { libc::atexit(mark_the_log) };
    };
    let output = WithNvrtc::new().runs_compiling_ahead(child(body), scratch().path(), "1");
    assert!(compilations(&output) > 1);
    let log = output.stderr;
    assert!(log.ends_with("the first exit handler runs\n"), "{log}");
}

fn each_gpu_has_its_own_variables() {
    let body = || {
        let rigs = Rig::sharing_a_context(&open()[..2]);
        let program = rigs[0].build(LAUNCHES);
        let balance_on = |rig: &Rig| {
            let name = c"balance".as_ptr();
            let start: *mut c_void = make!(urProgramGetGlobalVariablePointer(
                rig.device, program, name, &mut 0
            ));
            Pointer::of(start)
        };
        let [first, second] = [&rigs[0], &rigs[1]].map(balance_on);
        enqueue_copy(rigs[0].queue, first, Pointer::leak(vec![7]), 4);
        rigs[0].holds(first, &[7]);
        rigs[1].holds(second, &[100]);
    };
    let output = WithNvrtc::new().runs(child(body), scratch().path());
    assert_eq!(compilations(&output), 0);
}

fn a_native_module_is_given_unless_there_are_variables() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let mut module = Default::default();
        ok!(urProgramGetNativeHandle(rig.build(BASIC), &mut module));
        assert_ne!(module, Default::default());
        let message = fails!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            urProgramGetNativeHandle(rig.build(LAUNCHES), &mut module)
        );
        contains(&message, "urProgramGetGlobalVariablePointer");
    };
    WithNvrtc::new().runs(child(body), scratch().path());
}

fn launch_crowded(rig: &Rig, program: ur_program_handle_t, items: usize) -> Launch {
    let arguments = [Pointer(0).into(), 1.into()];
    let launch = rig.launch(kernel(program, c"crowded"), arguments);
    launch.over(&[items]).in_groups(&[items])
}

/// The fake driver ends the process if a block has more registers than a GPU.
fn a_large_launch_is_compiled_again_with_a_cap() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let program = rig.build(LAUNCHES);
        let desc = ur_exp_command_buffer_desc_t::empty();
        let commands = make!(urCommandBufferCreateExp(rig.context, rig.device, &desc));
        launch_crowded(&rig, program, 1024).append(commands);
        ok!(urCommandBufferFinalizeExp(commands));
        for items in [32, 1024, 1000] {
            launch_crowded(&rig, program, items).run();
        }
        launch_crowded(&rig, program, 1025).fails(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
        rig.finish();
    };
    let cuda = WithNvrtc::new();
    let cache = scratch();
    assert_eq!(compilations(&cuda.runs(child(body), cache.path())), 2);
    assert_eq!(compilations(&cuda.runs(child(body), cache.path())), 0);
}

/// Each round hangs if a module is loaded while the work that it has queued is waiting.
fn nothing_is_left_to_load_behind_work_that_waits() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let hold = rig.kernel(c"hold");

        static IS_OPEN: AtomicBool = AtomicBool::new(false);
        let program = rig.build(LAUNCHES);
        host_task(rig.queue, &[], move || {
            kernel(program, c"report");
            eventually(|| IS_OPEN.load(SeqCst));
        });
        launch_crowded(&rig, program, 1024).run();
        IS_OPEN.store(true, SeqCst);
        rig.finish();

        for is_recorded in [false, true] {
            let flag = rig.host_usm(&[0]);
            let waiting = rig.launch(hold, [flag.into(), 0.into(), 0.into()]);
            let desc = ur_exp_command_buffer_desc_t::empty();
            let commands = make!(urCommandBufferCreateExp(rig.context, rig.device, &desc));
            waiting.append(commands);
            ok!(urCommandBufferFinalizeExp(commands));

            let program = rig.build(LAUNCHES);
            if is_recorded {
                enqueue!(urEnqueueCommandBufferExp(rig.queue, commands));
            } else {
                waiting.run();
            }
            launch_crowded(&rig, program, 1024).run();
            flag.on_host::<i32>(1)[0] = 1;
            rig.finish();
        }
    };
    WithNvrtc::new().runs(child(body), scratch().path());
}

fn a_program_of_only_refused_kernels_fails_to_build() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let program = rig.program_from(ONLY_REFUSED);
        let message = fails!(
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
            urProgramBuild(rig.context, program, null())
        );
        contains(&message, "\"sample\"");
        let query = UR_PROGRAM_BUILD_INFO_LOG;
        let log = ask!(urProgramGetBuildInfo(program, rig.device, query)).text();
        assert_eq!(log, message);
    };
    WithNvrtc::new().runs(child(body), scratch().path());
    child(body).on(Driver::Pocl3).succeeds();
}

fn a_kernel_that_nvrtc_rejects_fails_alone() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let program = rig.build(LARGE_PARAMETER);
        let message = fails!(
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
            urKernelCreate(program, c"look_up".as_ptr(), &mut Default::default())
        );
        contains_all(
            &message,
            &["NVRTC rejects the kernel \"look_up\"", "parameter space"],
        );
        kernel(program, c"clear");
        let query = UR_PROGRAM_BUILD_INFO_LOG;
        let log = ask!(urProgramGetBuildInfo(program, rig.device, query)).text();
        assert_eq!(log, message);
    };
    WithNvrtc::new().runs(child(body), scratch().path());
}

fn options_reach_nvrtc() {
    let cuda = WithNvrtc::new();
    let with_options = |body: fn(), options| {
        cuda.runs(
            child(body).env("UR_CUDA_NVRTC_OPTIONS", options),
            scratch().path(),
        );
    };
    let has_few_registers = || {
        let crowded = kernel(Rig::new(open()[0]).build(LAUNCHES), c"crowded");
        ask!(urKernelGetInfo(crowded, UR_KERNEL_INFO_NUM_REGS)).is(40u32);
    };
    with_options(has_few_registers, " '--fmad=false  --maxrregcount 40' ");

    let names_the_setting = || {
        let program = Rig::new(open()[0]).build(BASIC);
        let message = fails!(
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
            urKernelCreate(program, c"stamp".as_ptr(), &mut Default::default())
        );
        contains_all(
            &message,
            &["unrecognized option --quick", "check UR_CUDA_NVRTC_OPTIONS"],
        );
    };
    with_options(names_the_setting, "--quick");
}

fn create_a_kernel() {
    kernel(Rig::new(open()[0]).build(BASIC), c"stamp");
}

fn the_dump_has_source_registers_and_time() {
    let cuda = WithNvrtc::new();
    let cache = scratch();
    for cache_line in ["cache: not found", "cache: found"] {
        let folder = scratch();
        let dump = folder.path().join("not yet/there");
        cuda.runs(
            child(create_a_kernel).env("UR_SPIRV_DUMP", &dump),
            cache.path(),
        );
        contains(&dumped(&dump, "cu").concat(), "__global__");
        let [report] = &dumped(&dump, "txt")[..] else {
            panic!("there is not one report");
        };
        let parts = [
            "kernel: stamp",
            cache_line,
            "compile time: ",
            " registers",
            " spill stores",
        ];
        contains_all(report, &parts);
    }

    // Neither a folder that cannot be written nor a mistyped setting stops the program.
    let mistaken = child(create_a_kernel)
        .env("UR_SPIRV_DUMP", loader())
        .env("UR_SPIRV_FAST_MATH", "very");
    contains_all(
        &cuda.runs(mistaken, cache.path()).stderr,
        &[
            "UR_SPIRV_DUMP: cannot write",
            "UR_SPIRV_FAST_MATH: \"very\" is not one of",
        ],
    );
}

fn the_dump_has_opencl_c() {
    let dump = scratch();
    child(|| _ = Rig::new(open()[0]).build(REFUSALS))
        .on(Driver::Translated)
        .env("UR_SPIRV_DUMP", dump.path())
        .succeeds();
    contains(&dumped(dump.path(), "cl").concat(), "kernel");
    let report = dumped(dump.path(), "txt").concat();
    contains_all(
        &report,
        &["kernel: innocent is the function ", "refused: ", "OpDPdx"],
    );
}

fn fast_math_reaches_the_translator() {
    let cuda = WithNvrtc::new();
    for (value, is_fast) in [("", false), ("0", false), (" On ", true)] {
        let dump = scratch();
        let program = child(create_a_kernel)
            .env("UR_SPIRV_FAST_MATH", value)
            .env("UR_SPIRV_DUMP", dump.path());
        cuda.runs(program, scratch().path());
        let report = dumped(dump.path(), "txt").concat();
        assert_eq!(report.contains("--prec-div=false"), is_fast, "{report}");
    }
}

fn mistakes(mistake: &str) -> Run {
    tool("urrun")
        .arg("--")
        .arg(program("mistakes"))
        .arg(mistake)
}

fn a_sycl_program_is_told_why_its_kernel_is_refused() {
    let output = mistakes("refused").on(Driver::Translated).succeeds();
    contains_all(
        &output.stdout,
        &[
            "the bundle has 4 kernels",
            "caught: ",
            "WithAssembly",
            "Asm",
        ],
    );
}

/// `gpu-checks.sh` shows that compute-sanitizer then names the line.
fn source_lines_reach_nvrtc() {
    let dump = scratch();
    let program = mistakes("past_the_end").env("UR_SPIRV_DUMP", dump.path());
    WithNvrtc::new().runs(program, scratch().path());
    contains(&dumped(dump.path(), "txt").concat(), "--generate-line-info");
    let source = dumped(dump.path(), "cu").concat();
    let is_the_write = |line: &str| line.starts_with("#line 31 ") && line.contains("mistakes.cpp");
    assert!(source.lines().any(is_the_write), "{source}");
}

/// The program's one image is compressed.
fn urinfo_names_refused_kernels() {
    let inspect = || tool("urinfo").arg("--inspect").arg(program("mistakes"));
    let report = WithNvrtc::new().runs(inspect(), scratch().path()).stdout;
    contains_all(
        &report,
        &[
            "(compressed)",
            "  for NVIDIA GPUs: 3 of 4 kernel(s)\n    refused: WithAssembly: ",
            "  for OpenCL drivers: 3 of 4 kernel(s)\n    refused: WithAssembly: ",
            "runs it (from spir64, but for 1 refused kernel(s))",
        ],
    );
    for (driver, verdict) in [
        (Driver::Pocl3, "(from spir64, but for 1 refused kernel(s))"),
        (Driver::Intel, "runs it (from spir64)"),
    ] {
        contains(&inspect().on(driver).succeeds().stdout, verdict);
    }
    let json = inspect().arg("--json").succeeds().stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let refused = &json["translations"][0]["refused"][0];
    assert_eq!(refused["kernel"], "_ZTS12WithAssembly");
    contains(refused["reason"].as_str().unwrap(), "Asm");
}
