//! Translated SPIR-V: real modules, and the routes by which the adapters use the translator.
//!
//! The real modules are those in dpnp's libraries. The CUDA adapter's route runs with the real
//! NVRTC and the fake driver, so it shows that a translation compiles and is cached, but runs no
//! kernel.

use crate::fake_cuda::FakeDriver;
use crate::support::*;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use ur_adapter_sdk::spirv::{Dialect, Options, Spirv};

tests!(
    every_module_of_dpnp_translates,
    a_sample_of_dpnp_compiles_under_nvrtc,
    what_a_driver_rejects_is_translated,
    the_second_platform_needs_nvrtc_and_can_be_chosen,
    the_second_platform_refuses_native_handles,
    the_cache_serves_a_second_run_and_survives_mishaps,
    the_cache_keeps_its_bound
);

const BASIC_MODULE: &[u8] = include_bytes!("../programs/kernels/generated/basic.spv");
const HEADER_BYTES: usize = 20;

/// The files in a folder and in all folders below it, sorted so that a seed always picks the same.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    entries.sort();
    let mut files = Vec::new();
    for path in entries {
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files
}

/// The module that `bytes` starts with, if any.
///
/// A module does not state its length. It ends with its last function, or with its `OpSource` if it
/// has none, so this walks the instructions until the bytes stop looking like one.
fn module_at(bytes: &[u8]) -> Option<&[u8]> {
    const OP_SOURCE: u16 = 3;
    const OP_FUNCTION: u16 = 54;
    const OP_FUNCTION_END: u16 = 56;
    const HIGHEST_OPCODE: u16 = 6600;
    // This is the magic number, then a version from 1.0 to 1.6.
    let [0x03, 0x02, 0x23, 0x07, 0, 0..=6, 1, 0, ..] = bytes else {
        return None;
    };
    let mut offset = HEADER_BYTES;
    let mut module_end = 0;
    let mut previous_opcode = 0;
    while let Some(word) = bytes.get(offset..offset + 4) {
        let opcode = u16::from_le_bytes([word[0], word[1]]);
        let word_count = u16::from_le_bytes([word[2], word[3]]);
        let is_past_the_functions = previous_opcode == OP_FUNCTION_END && opcode != OP_FUNCTION;
        if word_count == 0 || opcode > HIGHEST_OPCODE || is_past_the_functions {
            break;
        }
        offset += 4 * usize::from(word_count);
        previous_opcode = opcode;
        if matches!(opcode, OP_SOURCE | OP_FUNCTION_END) {
            module_end = offset;
        }
    }
    bytes.get(..module_end)
}

/// The modules in a program or a library, unless they are compressed.
pub fn modules_in(file: &Path) -> Vec<Vec<u8>> {
    let bytes = fs::read(file).unwrap();
    let found = (0..bytes.len()).filter_map(|start| module_at(&bytes[start..]));
    found.map(Vec::from).collect()
}

/// The modules in dpnp's libraries, and the five that come with the dpctl that it requires.
fn modules_of_dpnp() -> Vec<Vec<u8>> {
    let mut modules = Vec::new();
    for file in files_under(&dpnp_folder()) {
        if file.extension() == Some("so".as_ref()) {
            modules.extend(modules_in(&file));
        }
    }
    for file in files_under(&oneapi("2026.1", "lib")) {
        if file.extension() == Some("spv".as_ref()) && file.to_string_lossy().contains("/dpctl/") {
            modules.push(fs::read(file).unwrap());
        }
    }
    modules
}

fn every_module_of_dpnp_translates() {
    let modules = modules_of_dpnp();
    assert_eq!(modules.len(), 17_722);
    let opencl = Dialect::OpenCl {
        has_generic_space: true,
        has_sub_groups: true,
        most_sub_groups: 64,
    };
    for module in &modules {
        // A build succeeds if any kernel translates, and its log names those that do not.
        let for_cuda = Spirv::new(module).unwrap();
        for_cuda
            .translate_lazily(Options::new(Dialect::Cuda))
            .unwrap();
        assert_eq!(for_cuda.build_log(), "");
        let for_opencl = Spirv::new(module).unwrap();
        for_opencl.translate_all(Options::new(opencl)).unwrap();
        assert_eq!(for_opencl.build_log(), "");
    }
}

/// The fake driver, with the real NVRTC beside it.
pub struct WithNvrtc {
    driver: FakeDriver,
}

impl WithNvrtc {
    pub fn new() -> Self {
        // The driver must be as new as NVRTC.
        let driver = FakeDriver::compile("-DDRIVER_VERSION=13000");
        Self { driver }
    }

    /// Runs a program with the adapter's debug log on stderr. It must succeed.
    /// Only the kernels that it asks for are compiled.
    pub fn runs(&self, program: Run, cache: &Path) -> Output {
        self.runs_compiling_ahead(program, cache, "0")
    }

    pub fn runs_compiling_ahead(&self, program: Run, cache: &Path, threads: &str) -> Output {
        // NVRTC lies in that environment, where pip has put it.
        let program = program
            .env("VIRTUAL_ENV", oneapi("2026.1", ""))
            .env("UR_CUDA_CACHE_DIR", cache)
            .env("UR_CUDA_COMPILE_AHEAD_THREADS", threads)
            .env("UR_LOG_CUDA", "level:debug");
        self.driver.runs(program)
    }
}

/// The microseconds that each kernel took for one step: "translated" or "compiled".
pub fn logged_times(log: &str, step: &str) -> Vec<f64> {
    let line = regex::Regex::new(&format!(r"(?m){step} a kernel in (\S+) µs$")).unwrap();
    line.captures_iter(log)
        .map(|found| found[1].parse().unwrap())
        .collect()
}

/// This kernel keeps pointers in a private struct, on which NVRTC can loop for ever.
const HISTOGRAM_KERNEL: &str = "HistogramFunctorIlN10statistics9histogram19HistWithLocalCopiesISt7complexIdES7_\
    EEN12_GLOBAL__N_17EdgesDdINS4_12UncachedDataIKlLi1EEENS4_10CachedDataIKmLi1EEEEENS4_7WeightsIKS7_";

/// `SPIRV_SAMPLE` sets the sample's size.
fn a_sample_of_dpnp_compiles_under_nvrtc() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let mut modules = modules_of_dpnp();
        fastrand::Rng::with_seed(6).shuffle(&mut modules);
        let name = regex::bytes::Regex::new(HISTOGRAM_KERNEL).unwrap();
        let histogram = modules.iter().find(|module| name.is_match(module)).unwrap();
        let sample = &modules[..setting("SPIRV_SAMPLE", 60)];
        for module in sample.iter().chain([histogram]) {
            let program = rig.build(module);
            let names = ask!(urProgramGetInfo(program, UR_PROGRAM_INFO_KERNEL_NAMES)).text();
            for name in names.split_terminator(';') {
                let name = std::ffi::CString::new(name).unwrap();
                ok!(urKernelRelease(make!(urKernelCreate(
                    program,
                    name.as_ptr()
                ))));
            }
            ok!(urProgramRelease(program));
        }
    };
    // Only the parent can tell the harness that dpnp is missing.
    dpnp_folder();
    let uncached = child(body).env("UR_CUDA_CACHE_MIB", "0");
    let log = WithNvrtc::new().runs(uncached, scratch().path()).stderr;
    let translating = logged_times(&log, "translated");
    let compiling = logged_times(&log, "compiled");
    assert!(!compiling.is_empty());
    assert_eq!(compiling.len(), translating.len());
    let share = translating.iter().sum::<f64>() / compiling.iter().sum::<f64>();
    println!(
        "{} kernels compile, and translating them takes {share:.4} of NVRTC's time",
        compiling.len()
    );
}

/// In a child: runs a module that declares an extension which no driver knows, and uses none of it.
fn run_a_module_with_an_unknown_extension() {
    // The first word is that of an `OpExtension` of three words.
    const EXTENSION: &[u8] = b"\x0a\x00\x03\x00SPV_new\0";
    let (header, instructions) = BASIC_MODULE.split_at(HEADER_BYTES);
    let module = [header, EXTENSION, instructions].concat();

    let rig = Rig::new(open()[0]);
    let mut program = Default::default();
    let mut result = call!(urProgramCreateWithIL(
        rig.context,
        module.as_ptr().cast(),
        module.len(),
        null(),
        &mut program
    ));
    if result == UR_RESULT_SUCCESS {
        result = call!(urProgramBuild(rig.context, program, null()));
    }
    assert_eq!(result, UR_RESULT_SUCCESS, "the module is rejected");

    let kernel = make!(urKernelCreate(program, c"stamp".as_ptr()));
    let stamped = rig.buffer(&[0]);
    rig.launch(kernel, [Arg::Buffer(stamped), 0.into(), 0.into()])
        .run();
    assert_eq!(rig.read::<i32>(stamped), [0x1111_1111]);
}

/// This runs on PoCL, because Intel's driver would end the process.
fn what_a_driver_rejects_is_translated() {
    let with_route = |route| {
        child(run_a_module_with_an_unknown_extension)
            .on(Driver::Pocl7)
            .env("UR_OPENCL_SPIRV", route)
    };
    let untranslated = with_route(" Native ").fails();
    contains(&untranslated.stderr, "the module is rejected");

    // A mistyped route draws a warning, and leaves the choice to the adapter.
    let mistyped = with_route("both")
        .env("UR_LOG_OPENCL", "level:debug")
        .succeeds();
    contains(&mistyped.stderr, "is not one of auto, native, translate");
    contains(&mistyped.stderr, "translated a program");
}

/// The second platform is the one that shows each GPU again, as an OpenCL device that takes SPIR-V.
fn the_second_platform_needs_nvrtc_and_can_be_chosen() {
    let cuda = WithNvrtc::new();
    let cache = scratch();
    let urinfo = |flags, name, value| {
        let program = tool("urinfo").args(flags).env(name, value);
        cuda.runs(program, cache.path()).stdout
    };
    let both_platforms = urinfo("", "ONEAPI_DEVICE_SELECTOR", "*:gpu");
    assert_eq!(both_platforms.lines().count(), 4);
    let second = urinfo("", "ONEAPI_DEVICE_SELECTOR", "opencl:0");
    let start = "[opencl:gpu][opencl:0] SPIR-V translated for NVIDIA GPUs";
    assert!(second.starts_with(start), "{second}");
    for (name, value) in [
        ("ONEAPI_DEVICE_SELECTOR", "cuda:*"),
        ("UR_CUDA_SPIRV_PLATFORM", "off"),
        ("UR_CUDA_NVRTC", "/nowhere"),
    ] {
        let listing = urinfo("", name, value);
        assert!(listing.starts_with("[cuda:gpu]"), "{listing}");
        lacks(&listing, "SPIR-V");
    }
    contains(
        &urinfo("--doctor", "UR_CUDA_NVRTC", "/nowhere"),
        "next: run `pip install 'nvidia-cuda-nvrtc==13.*'`",
    );
    contains(
        &urinfo("--doctor", "UR_CUDA_SPIRV_PLATFORM", "0"),
        "! UR_CUDA_SPIRV_PLATFORM hides",
    );
}

/// A caller would take them for OpenCL's, and they are CUDA's.
fn the_second_platform_refuses_native_handles() {
    let body = || {
        let rig = Rig::new(open()[0]);
        let native = &mut Default::default();
        let code = UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
        for message in [
            fails!(code, urDeviceGetNativeHandle(rig.device, native)),
            fails!(code, urContextGetNativeHandle(rig.context, native)),
            fails!(code, urQueueGetNativeHandle(rig.queue, null_mut(), native)),
            fails!(code, urProgramGetNativeHandle(rig.program(), native)),
            fails!(
                code,
                urQueueCreateWithNativeHandle(
                    *native,
                    rig.context,
                    rig.device,
                    null(),
                    &mut Default::default()
                )
            ),
        ] {
            contains(&message, "oneMKL");
        }
    };
    let program = child(body).env("ONEAPI_DEVICE_SELECTOR", "opencl:*");
    WithNvrtc::new().runs(program, scratch().path());
}

fn create_a_kernel() {
    let program = Rig::new(open()[0]).build(BASIC_MODULE);
    make!(urKernelCreate(program, c"stamp".as_ptr()));
}

fn the_cache_serves_a_second_run_and_survives_mishaps() {
    let cuda = WithNvrtc::new();
    let compilations_with = |cache: &Path| {
        let log = cuda.runs(child(create_a_kernel), cache).stderr;
        logged_times(&log, "compiled").len()
    };
    let cache = scratch();
    let compilations = || compilations_with(cache.path());

    // Four processes race to fill the cache, and leave one whole entry. The scope would hide from
    // the harness that NVRTC's environment is missing, so that is checked first.
    oneapi("2026.1", "");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(compilations);
        }
    });
    assert_eq!(compilations(), 0);
    let [entry] = &files_under(cache.path())[..] else {
        panic!("the cache is not one file");
    };

    // A damaged entry is compiled again, once.
    let mut contents = fs::read(entry).unwrap();
    contents[100] ^= 1;
    for damaged in [&contents[..], &contents[..9]] {
        fs::write(entry, damaged).unwrap();
        assert_eq!(compilations(), 1);
        assert_eq!(compilations(), 0);
    }

    // The cache holds code that will run, so it is not read if others can write to it.
    let private_folder = entry.ancestors().nth(2).unwrap();
    assert_eq!(private_folder.metadata().unwrap().mode() & 0o777, 0o700);
    fs::set_permissions(private_folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(compilations(), 1);

    assert_eq!(compilations_with(Path::new("/proc/unwritable")), 1);
}

fn the_cache_keeps_its_bound() {
    let cuda = WithNvrtc::new();
    let cache = scratch();
    let build = || {
        let program = child(create_a_kernel).env("UR_CUDA_CACHE_MIB", "1");
        cuda.runs(program, cache.path());
    };
    // The first build only shows where the entry goes. Old entries then fill that folder.
    build();
    let entry = files_under(cache.path()).remove(0);
    fs::remove_file(&entry).unwrap();
    for number in 0..100 {
        fs::write(entry.with_file_name(number.to_string()), [0; 4096]).unwrap();
    }
    build();
    assert!(entry.exists());
    let bytes: u64 = files_under(cache.path())
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .sum();
    // The cache has 16 folders, and each keeps to its share of the bound.
    assert!(bytes <= (1 << 20) / 16, "{bytes}");
}
