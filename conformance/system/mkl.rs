//! `adapters/mkl`, with the real libsycl and oneMKL of each release.
//!
//! The programs are in `conformance/programs/mkl`. Their GPU is the fake driver's, and its
//! libraries are `fixtures/fake_libraries`, whose work runs late. What they compute is compared
//! with what oneMKL computes on the CPU without our library. `gpu-checks.sh mkl` runs the same on a
//! real GPU.

use crate::fake_cuda::FakeDriver;
use crate::support::*;

tests!(
    results_are_onemkl_s_on_2025_3,
    results_are_onemkl_s_on_2026_1,
    results_are_onemkl_s_on_2026_2,
    calls_keep_their_order_and_throw_on_2025_3,
    calls_keep_their_order_and_throw_on_2026,
    calls_for_the_cpu_are_passed_on,
    dpnp_on_the_cpu_is_unchanged,
    python_s_activate_takes_onemkl_over,
    sycl_sees_each_gpu_through_the_cuda_adapter_alone,
    every_entry_point_is_taken_over,
    a_missing_library_names_its_package,
    a_trace_names_each_routine,
    urinfo_names_the_routines_that_are_lacking
);

const SONAMES: [&str; 4] = [
    "libcublas.so.12",
    "libcusolver.so.11",
    "libcufft.so.11",
    "libcusparse.so.12",
];

fn onemkl(release: &str) -> PathBuf {
    let folder = repository(&format!("target/tools/onemkl-{release}/lib"));
    need(folder, "run `cargo xtask test --sycl`")
}

fn program(release: &str, name: &str) -> PathBuf {
    let file = repository(&format!("target/mkl/{release}/{name}"));
    need(file, "run `cargo xtask test --sycl`")
}

/// The libraries of a release.
struct Installation {
    release: &'static str,
}

impl Installation {
    fn of(release: &'static str) -> Self {
        Self { release }
    }

    fn with_libraries(&self, command: Run, more: &[&Path]) -> Run {
        let own = [onemkl(self.release), oneapi(self.release, "lib")];
        let folders = more.iter().copied().chain(own.iter().map(PathBuf::as_path));
        command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())
    }

    fn on_cpu(&self, command: Run) -> Run {
        self.with_libraries(command.on(Driver::Intel), &[])
            .env("ONEAPI_DEVICE_SELECTOR", "opencl:cpu")
    }

    fn on_gpu(&self, gpu: &FakeDriver, command: Run) -> Run {
        self.with_libraries(command, &[gpu.folder()])
            .env("ONEAPI_DEVICE_SELECTOR", "cuda:0")
    }

    fn started_by(&self, tool: Run, name: &str) -> Run {
        tool.arg("--").arg(program(self.release, name))
    }
}

fn gpu_with_libraries() -> FakeDriver {
    let gpu = FakeDriver::compile("-Wl,-soname,libcuda.so.1");
    let library = gpu.folder().join("libraries.so");
    run("cc")
        .args("-O1 -shared -fPIC")
        .args_of(fixture_sources("fake_libraries"))
        .arg(gpu.folder().join("libcuda.so.1"))
        .args("-lm -o")
        .arg(&library)
        .succeeds();
    for soname in SONAMES {
        std::os::unix::fs::symlink(&library, gpu.folder().join(soname)).unwrap();
    }
    gpu
}

fn results_are_onemkl_s(release: &'static str, programs: &[&str]) {
    let installation = Installation::of(release);
    let gpu = gpu_with_libraries();
    let results = scratch();
    for name in programs {
        let on_intel_s_runtime = installation.on_cpu(run(program(release, name)));
        on_intel_s_runtime
            .env("RECORD_RESULTS", results.path())
            .succeeds();
        let output = installation
            .on_gpu(&gpu, installation.started_by(tool("urrun"), name))
            .env("EXPECTED_RESULTS", results.path())
            .succeeds();
        contains_all(&output.stdout, &["Fake GPU 0", " 0 wrong, 0 skipped"]);
    }
}

fn results_are_onemkl_s_on_2025_3() {
    results_are_onemkl_s("2025.3", &["blas", "lapack", "transforms"]);
}

fn results_are_onemkl_s_on_2026_1() {
    results_are_onemkl_s("2026.1", &["transforms"]);
}

fn results_are_onemkl_s_on_2026_2() {
    results_are_onemkl_s("2026.2", &["blas", "lapack", "transforms"]);
}

/// The seeds choose how late the work runs. The second platform is the one for SPIR-V.
fn calls_keep_their_order_and_throw(release: &'static str) {
    let installation = Installation::of(release);
    let gpu = gpu_with_libraries();
    let platforms = [("cuda:*", "CUDA BACKEND"), ("opencl:gpu", "SPIR-V")];
    let layers = ["", "UR_LAYER_PARAMETER_VALIDATION,UR_LAYER_BOUNDS_CHECKING"];
    for seed in 0..4 * setting("SCHEDULES", 1) {
        let (selector, platform) = platforms[seed % 2];
        let output = installation
            .on_gpu(&gpu, installation.started_by(tool("urrun"), "calls"))
            .env("ONEAPI_DEVICE_SELECTOR", selector)
            .env("UR_CUDA_NVRTC", nvrtc_12_folder())
            .env("FAKE_CUDA_SEED", seed.to_string())
            .env("UR_ENABLE_LAYERS", layers[seed / 2 % 2])
            .succeeds();
        let only_skip = "skipped sizes_pass_32_bits";
        contains_all(
            &output.stdout,
            &[platform, only_skip, " 0 wrong, 1 skipped"],
        );
        contains(&output.stderr, "lapack::orgqr: unimplemented functionality");
    }
}

fn calls_keep_their_order_and_throw_on_2025_3() {
    calls_keep_their_order_and_throw("2025.3");
}

fn calls_keep_their_order_and_throw_on_2026() {
    calls_keep_their_order_and_throw("2026.1");
    calls_keep_their_order_and_throw("2026.2");
}

/// This also shows that the checks of order and of exceptions describe oneMKL itself.
fn calls_for_the_cpu_are_passed_on() {
    let installation = Installation::of("2026.2");
    let calls = installation.started_by(tool("urrun"), "calls");
    let output = installation.on_cpu(calls).succeeds();
    contains(&output.stdout, "11 right, 0 wrong, 7 skipped");

    // Every kind of argument arrives as it was, so the results are the same bit for bit.
    let checks = ["level_1", "level_1_in_halves", "products"];
    let results = |blas: Run| {
        let folder = scratch();
        installation
            .on_cpu(blas.args(&checks.join(" ")))
            .env("RECORD_RESULTS", folder.path())
            .env("MKL_CBWR", "AUTO")
            .succeeds();
        checks.map(|check| fs::read(folder.path().join(format!("blas.{check}"))).unwrap())
    };
    let on_ours = results(installation.started_by(tool("urrun"), "blas"));
    assert!(on_ours.iter().all(|recorded| !recorded.is_empty()));
    assert!(on_ours == results(run(program("2026.2", "blas"))));
}

fn dpnp_on_the_cpu_is_unchanged() {
    let installation = Installation::of("2026.2");
    let python = oneapi("2026.2", "bin/python");
    let digests = |python: Run| {
        installation
            .on_cpu(python.arg(repository("conformance/programs/python/dpnp_routines.py")))
            .env("PYTHONPATH", dpnp_folder())
            // Otherwise the order of oneMKL's sums depends on where the arrays lie.
            .env("MKL_CBWR", "AUTO")
            .succeeds()
            .stdout
    };
    let on_ours = digests(tool("urrun").arg("--").arg(&python));
    contains(&on_ours, "raises LinAlgError");
    assert_eq!(on_ours, digests(run(&python)));
}

/// Our library for oneMKL is loaded by the first call that is led to it.
fn python_s_activate_takes_onemkl_over() {
    const SCRIPT: &str = "
import unified_runtime
unified_runtime.activate()
import dpnp
is_loaded = lambda: 'libur_mkl' in open('/proc/self/maps').read()
ones = dpnp.ones((8, 8))
print(is_loaded(), (ones @ ones).sum(), is_loaded())";
    let environment = crate::python::Environment::new("2026.2");
    let python = environment.python(SCRIPT).env("PYTHONPATH", dpnp_folder());
    let output = Installation::of("2026.2").on_cpu(python).succeeds();
    assert_eq!(output.stdout, "False 512. True\n");
}

/// The CPU driver poses as NVIDIA's OpenCL here.
fn sycl_sees_each_gpu_through_the_cuda_adapter_alone() {
    const POSING: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
int clGetPlatformInfo(void *platform, int query, size_t room, char *to, size_t *size) {
  const char *text = query == 0x902 ? "NVIDIA CUDA" : query == 0x901 ? "OpenCL 3.0 CUDA 12.0" : 0;
  int (*real)() = dlsym(RTLD_NEXT, "clGetPlatformInfo");
  if (!text) return real(platform, query, room, to, size);
  if (to) strcpy(to, text);
  if (size) *size = strlen(text) + 1;
  return 0;
}"#;
    let installation = Installation::of("2026.2");
    let gpu = FakeDriver::compile("");
    let lists_it = |command: Run, name: &str, value: &str| {
        let command = installation
            .with_libraries(
                command.on(Driver::Intel),
                &[gpu.folder(), &repository("target/tools/icd-loader")],
            )
            .env("UR_CUDA_NVRTC", nvrtc_12_folder())
            .env(name, value);
        let listing = with_opencl_shim(command, gpu.folder(), POSING)
            .succeeds()
            .stdout;
        contains(&listing, "NVIDIA CUDA BACKEND");
        listing.contains("NVIDIA CUDA,")
    };
    let dpctl = || {
        let script = "import dpctl; print(*(f'{each.name},' for each in dpctl.get_platforms()))";
        tool("urrun")
            .arg(oneapi("2026.2", "bin/python"))
            .arg("-c")
            .arg(script)
    };
    assert!(!lists_it(dpctl(), "UR_CUDA_SPIRV_PLATFORM", "1"));
    assert!(lists_it(dpctl(), "UR_CUDA_SPIRV_PLATFORM", "0"));
    assert!(lists_it(dpctl(), "UR_CUDA_NVRTC", "/nowhere"));
    assert!(lists_it(tool("urinfo"), "UR_CUDA_SPIRV_PLATFORM", "1"));
}

/// One that we left to oneMKL would ask for native handles, and the next call would hang.
fn every_entry_point_is_taken_over() {
    let ours = &exports(&dist("lib/libur_mkl.so.0")) & &exports(&dist("lib/libur_preload.so"));
    let public = r"^_ZN6oneapi3mkl(4blas(12column|9row)_major|6lapack\d+[a-z_]+(I.*)?[El]RN4sycl3_V15queue|3dft\d+compute_(for|back)wardI)";
    let public = regex::Regex::new(public).unwrap();
    let nested = regex::Regex::new(r"6lapack(8internal|3omp|3ucf)").unwrap();
    for (release, version) in [("2026.1", 6), ("2026.2", 6), ("2025.3", 5)] {
        for domain in ["blas", "lapack", "dft"] {
            let library = onemkl(release).join(format!("libmkl_sycl_{domain}.so.{version}"));
            let mut theirs = exports(&library);
            theirs.retain(|symbol| public.is_match(symbol) && !nested.is_match(symbol));
            assert!(theirs.len() > 50, "{}", library.display());
            assert_eq!(theirs.difference(&ours).next(), None);
        }
    }
}

fn a_missing_library_names_its_package() {
    let installation = Installation::of("2026.2");
    let gpu = gpu_with_libraries();
    fs::remove_file(gpu.folder().join("libcusolver.so.11")).unwrap();
    fs::remove_file(gpu.folder().join("libcufft.so.11")).unwrap();
    fs::write(gpu.folder().join("libcufft.so.11"), "no library").unwrap();

    let calls = installation.started_by(tool("urrun"), "calls");
    let checks = "single_precision_is_whole an_unfit_matrix_throws_its_info \
                  a_descriptor_keeps_its_plan_until_it_changes";
    let output = installation.on_gpu(&gpu, calls.args(checks)).fails();
    let parts = [
        "ok      single_precision_is_whole",
        "lapack::getrf: it needs cuSOLVER",
        "`pip install nvidia-cusolver-cu12`",
        "commit: cuFFT does not load",
        "`pip install nvidia-cufft-cu12`",
    ];
    contains_all(&output.stdout, &parts);

    let doctor = installation.on_gpu(&gpu, tool("urinfo").arg("--doctor"));
    let cublas = format!("cuBLAS: {}/libcublas.so.12", gpu.folder().display());
    let parts = [&cublas, "cuSOLVER is not found", "nvidia-cusolver-cu12"];
    contains_all(&doctor.output().stdout, &parts);
}

fn a_trace_names_each_routine() {
    let gpu = gpu_with_libraries();
    for release in ["2026.1", "2026.2"] {
        let installation = Installation::of(release);
        let trace = |options: &str| {
            let file = gpu.folder().join("trace");
            let urtrace = tool("urtrace").args(options).arg("--file").arg(&file);
            let calls = installation.started_by(urtrace, "calls");
            let check = calls.arg("a_call_returns_before_its_dependencies_end");
            installation.on_gpu(&gpu, check).succeeds();
            fs::read_to_string(file).unwrap()
        };
        contains(&trace(""), "(\"oneapi::mkl::blas::gemm\"), .patternSize");
        let work = "\"kind\":\"kernel\",\"function\":\"urEnqueueUSMFill\"";
        let timeline = trace("--format chrome");
        let slices: Vec<_> = timeline
            .lines()
            .filter(|line| line.contains(work))
            .collect();
        assert_eq!(slices.len(), 4);
        contains(slices[0], "\"name\":\"oneapi::mkl::blas::gemm\"");
        contains(
            &trace("--format summary"),
            "oneapi::mkl::dft::compute_forward",
        );
    }
}

fn urinfo_names_the_routines_that_are_lacking() {
    let inspect = |file: PathBuf| tool("urinfo").arg("--inspect").arg(file).succeeds().stdout;
    let report = inspect(program("2026.2", "calls"));
    let lacking = [
        "  oneapi::mkl::blas::scal, on buffers\n",
        "  oneapi::mkl::lapack::potri\n",
        "  oneapi::mkl::sparse::sort_matrix\n",
    ];
    contains_all(&report, &lacking);
    lacks(&report, "gemm");

    let extensions = dpnp_folder().join("dpnp/backend/extensions");
    for domain in ["blas", "lapack", "fft"] {
        let files = fs::read_dir(extensions.join(domain)).unwrap();
        let mut files = files.map(|entry| entry.unwrap().path());
        let module = files.find(|file| file.extension() == Some("so".as_ref()));
        contains(
            &inspect(module.unwrap()),
            "oneMKL routines all run on NVIDIA GPUs",
        );
    }
}
