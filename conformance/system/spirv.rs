//! Translated SPIR-V: real modules, and the CUDA adapter's route with the real NVRTC and a fake driver.

use crate::fake_cuda::faked;
use crate::support::*;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use ur_adapter_sdk::spirv::{Dialect, Spirv};

tests!(
    every_module_of_dpnp_translates,
    a_sample_of_dpnp_compiles_under_nvrtc,
    what_a_driver_rejects_is_translated,
    the_second_platform_needs_nvrtc_and_can_be_chosen,
    the_second_platform_refuses_native_handles,
    the_cache_serves_a_second_run_and_survives_mishaps,
    the_cache_keeps_its_bound
);

const BASIC: &[u8] = include_bytes!("../programs/kernels/generated/basic.spv");
const SECOND: &str = "[opencl:gpu][opencl:0] SPIR-V translated for NVIDIA GPUs";

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    entries.sort();
    entries
        .into_iter()
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// A module has no length. It ends with its last function, or if it is empty with its `OpSource`.
fn module_at(bytes: &[u8]) -> Option<&[u8]> {
    let [0x03, 0x02, 0x23, 0x07, 0, 0..=6, 1, 0, ..] = bytes else {
        return None;
    };
    let (mut at, mut end, mut last) = (20, 0, 0);
    while let Some(&[low, high, short, long]) = bytes.get(at..at + 4) {
        let (opcode, words) = (
            u16::from_le_bytes([low, high]),
            usize::from(u16::from_le_bytes([short, long])),
        );
        if words == 0 || opcode > 6600 || last == 56 && opcode != 54 {
            break;
        }
        (at, last) = (at + 4 * words, opcode);
        end = if matches!(opcode, 3 | 56) { at } else { end };
    }
    bytes.get(..end)
}

/// Those in dpnp's libraries, and the five that come with the dpctl that it requires.
fn modules_of_dpnp() -> Vec<Vec<u8>> {
    let files = [
        need(repository("target/tools/dpnp"), "run `cargo xtask test`"),
        oneapi("2026.1", "lib"),
    ]
    .map(|folder| files_under(&folder));
    let [libraries, inputs] = files;
    let has = |files: Vec<PathBuf>, extension: &'static str| {
        files
            .into_iter()
            .filter(move |file| file.extension() == Some(extension.as_ref()))
    };
    let modules = |file| {
        let bytes = fs::read(file).unwrap();
        Vec::from_iter(
            (0..bytes.len()).filter_map(|start| module_at(&bytes[start..]).map(Vec::from)),
        )
    };
    has(libraries, "so")
        .flat_map(modules)
        .chain(
            has(inputs, "spv")
                .filter(|file| file.to_string_lossy().contains("/dpctl/"))
                .map(|file| fs::read(file).unwrap()),
        )
        .collect()
}

fn every_module_of_dpnp_translates() {
    let modules = modules_of_dpnp();
    assert_eq!(modules.len(), 17_722);
    for dialect in [
        Dialect::Cuda,
        Dialect::OpenCl {
            has_generic_space: true,
            has_sub_groups: true,
            most_sub_groups: 64,
        },
    ] {
        modules
            .iter()
            .for_each(|module| _ = Spirv::new(module).unwrap().translate(dialect).unwrap());
    }
}

/// NVRTC lies in that environment, as pip installs it.
fn with_nvrtc(run: Run, cache: &Path) -> Output {
    faked(
        "-DVERSION=13000",
        run.env("VIRTUAL_ENV", oneapi("2026.1", ""))
            .env("UR_CUDA_CACHE_DIR", cache)
            .env("UR_LOG_CUDA", "level:debug"),
    )
}

/// The times in the log's lines that start with `verb`.
fn microseconds(log: &str, verb: &str) -> Vec<f64> {
    log.lines()
        .filter_map(|line| {
            line.split_once(&format!("{verb} a program in "))?
                .1
                .strip_suffix(" µs")?
                .parse()
                .ok()
        })
        .collect()
}

/// `SPIRV_SAMPLE` sets the sample's size.
fn a_sample_of_dpnp_compiles_under_nvrtc() {
    let body = || {
        let (rig, mut modules) = (Rig::new(open()[0]), modules_of_dpnp());
        fastrand::Rng::with_seed(6).shuffle(&mut modules);
        let count = std::env::var("SPIRV_SAMPLE").map_or(60, |count| count.parse().unwrap());
        modules[..count]
            .iter()
            .for_each(|module| ok!(urProgramRelease(rig.build(module))));
    };
    modules_of_dpnp();
    let log = with_nvrtc(child(body).env("UR_CUDA_CACHE_MIB", "0"), scratch().path()).err;
    let [translating, compiling] = ["translated", "compiled"].map(|verb| microseconds(&log, verb));
    let share = translating.iter().sum::<f64>() / compiling.iter().sum::<f64>();
    println!(
        "{} modules compile, and translating them takes {share:.4} of NVRTC's time",
        compiling.len()
    );
    assert!(!compiling.is_empty() && compiling.len() == translating.len());
}

fn what_a_driver_rejects_is_translated() {
    let body = || {
        // An extension that no driver knows, of which the module uses nothing. Intel's driver would exit.
        let (rig, extension) = (
            Rig::new(open()[0]),
            [&[10, 0, 3, 0], &b"SPV_new\0"[..]].concat(),
        );
        let (module, out, mut program) = (
            [&BASIC[..20], &extension, &BASIC[20..]].concat(),
            rig.buffer(&[0]),
            Default::default(),
        );
        let created = call!(urProgramCreateWithIL(
            rig.context,
            module.as_ptr().cast(),
            module.len(),
            null(),
            &mut program
        ));
        assert!(
            created == UR_RESULT_SUCCESS
                && call!(urProgramBuild(rig.context, program, null())) == UR_RESULT_SUCCESS,
            "rejected"
        );
        rig.launch(
            make!(urKernelCreate(program, c"stamp".as_ptr())),
            [Arg::Buffer(out), 0.into(), 0.into()],
        )
        .run();
        rig.read::<i32>(out)
            .iter()
            .for_each(|&stamp| assert_eq!(stamp, 0x1111_1111));
    };
    contains(
        &child(body)
            .on(Driver::Pocl7)
            .env("UR_OPENCL_SPIRV", " Native ")
            .fails()
            .err,
        "rejected",
    );
    let mistyped = child(body)
        .on(Driver::Pocl7)
        .env("UR_OPENCL_SPIRV", "both")
        .env("UR_LOG_OPENCL", "level:debug")
        .succeeds()
        .err;
    [
        "is not one of auto, native, translate",
        "translated a program",
    ]
    .iter()
    .for_each(|part| contains(&mistyped, part));
}

fn the_second_platform_needs_nvrtc_and_can_be_chosen() {
    let (cache, urinfo) = (scratch(), |name, value| tool("urinfo").env(name, value));
    let listed = |name, value| with_nvrtc(urinfo(name, value), cache.path()).out;
    assert_eq!(listed("ONEAPI_DEVICE_SELECTOR", "*:gpu").lines().count(), 4);
    assert!(listed("ONEAPI_DEVICE_SELECTOR", "opencl:0").starts_with(SECOND));
    [
        ("ONEAPI_DEVICE_SELECTOR", "cuda:*"),
        ("UR_CUDA_SPIRV_PLATFORM", "off"),
        ("UR_CUDA_NVRTC", "/nowhere"),
    ]
    .iter()
    .for_each(|(name, value)| {
        let out = listed(name, value);
        assert!(
            out.starts_with("[cuda:gpu]") && !out.contains("SPIR-V"),
            "{out}"
        );
    });
    let doctor = |name, value| with_nvrtc(urinfo(name, value).arg("--doctor"), cache.path()).out;
    contains(
        &doctor("UR_CUDA_NVRTC", "/nowhere"),
        "next: run `pip install nvidia-cuda-nvrtc`",
    );
    contains(
        &doctor("UR_CUDA_SPIRV_PLATFORM", "0"),
        "! UR_CUDA_SPIRV_PLATFORM hides",
    );
}

fn the_second_platform_refuses_native_handles() {
    let body = || {
        let (rig, native) = (Rig::new(open()[0]), &mut Default::default());
        let code = UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
        for sentence in [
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
            contains(&sentence, "oneMKL");
        }
    };
    with_nvrtc(
        child(body).env("ONEAPI_DEVICE_SELECTOR", "opencl:*"),
        scratch().path(),
    );
}

fn the_cache_serves_a_second_run_and_survives_mishaps() {
    let folder = scratch();
    let compiles_in = |cache: &Path| {
        microseconds(
            &with_nvrtc(child(|| _ = Rig::new(open()[0]).build(BASIC)), cache).err,
            "compiled",
        )
        .len()
    };
    let compiles = || compiles_in(folder.path());
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(compiles))));
    assert_eq!(compiles(), 0);
    let [file] = &files_under(folder.path())[..] else {
        panic!("the cache is not one file")
    };
    let (root, mut contents) = (file.ancestors().nth(2).unwrap(), fs::read(file).unwrap());
    assert_eq!(root.metadata().unwrap().mode() & 0o777, 0o700);
    contents[100] ^= 1;
    for damaged in [&contents[..], &contents[..9]] {
        fs::write(file, damaged).unwrap();
        assert_eq!([compiles(), compiles()], [1, 0]);
    }
    fs::set_permissions(root, fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(compiles(), 1);
    assert_eq!(compiles_in("/proc/unwritable".as_ref()), 1);
}

fn the_cache_keeps_its_bound() {
    let (folder, run) = (scratch(), || {
        child(|| _ = Rig::new(open()[0]).build(BASIC)).env("UR_CUDA_CACHE_MIB", "1")
    });
    with_nvrtc(run(), folder.path());
    let newest = files_under(folder.path()).remove(0);
    fs::remove_file(&newest).unwrap();
    (0..100).for_each(|old| fs::write(newest.with_file_name(old.to_string()), [0; 4096]).unwrap());
    with_nvrtc(run(), folder.path());
    let bytes: u64 = files_under(folder.path())
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .sum();
    assert!(newest.exists() && bytes <= (1 << 20) / 16, "{bytes}");
}
