//! `urinfo --doctor` and `urinfo --inspect`.
//!
//! Each test sets up one of the mistakes that users make, and checks that the report names it and
//! says what to do next. Where a report could name a mistake that is not there, the test also tries
//! the sound set-up.

use crate::fake_cuda::FakeDriver;
use crate::support::*;
use crate::sycl::program;

tests!(
    a_bare_machine_gets_advice,
    a_broken_icd_and_a_broken_adapter_are_named,
    what_the_selector_hides_is_named,
    what_an_allowlist_hides_is_named,
    mixed_releases_are_named,
    kernels_are_listed_without_loading_the_file,
    a_program_linked_without_fsycl_is_told_so,
    nvidia_images_are_matched_to_devices,
    other_files_get_a_plain_answer
);

fn doctor() -> Run {
    tool("urinfo").arg("--doctor")
}

fn inspect(file: &Path) -> Run {
    tool("urinfo").arg("--inspect").arg(file)
}

/// Checks that the report has all of these parts, and returns it.
#[track_caller]
fn says(urinfo: Run, parts: &[&str]) -> String {
    let report = urinfo.succeeds().stdout;
    contains_all(&report, parts);
    report
}

#[track_caller]
fn lists_the_cpu_and_hides_nothing(doctor: Run) {
    let report = says(doctor, &["    [opencl:cpu][opencl:0]"]);
    lacks(&report, "hidden");
}

fn a_bare_machine_gets_advice() {
    says(
        doctor(),
        &[
            "dist/lib (the loader's folder)",
            "! opencl: ",
            "! cuda: ",
            "has no .icd file\n      next: install an OpenCL driver",
            "CUDA_VISIBLE_DEVICES is \"\"",
            "Devices\n  ! none",
        ],
    );
    let as_json = doctor().arg("--json").succeeds().stdout;
    serde_json::from_str::<serde_json::Value>(&as_json).unwrap();
}

fn a_broken_icd_and_a_broken_adapter_are_named() {
    let folder = scratch();
    fs::write(folder.path().join("libur_adapter_cut.so"), "\x7fELF").unwrap();
    // The .icd file in Intel's wheel names a path that the wheel does not install.
    let placeholder = oneapi("2026.1", "etc/OpenCL/vendors/intel-cpu.icd");
    fs::copy(placeholder, folder.path().join("placeholder.icd")).unwrap();
    let search_path = format!("{},/nowhere", folder.path().display());
    says(
        doctor()
            .on(Driver::Intel)
            .env("OCL_ICD_VENDORS", folder.path())
            .env("VIRTUAL_ENV", oneapi("2026.1", ""))
            .env("UR_ADAPTERS_SEARCH_PATH", search_path),
        &[
            "! cut: ",
            "next: install it again",
            "/nowhere is no folder",
            "placeholder.icd names /opt/",
            "which does not load",
        ],
    );
    says(
        doctor().env("VIRTUAL_ENV", oneapi("2026.1", "")),
        &["libintelocl.so is not registered\n      next: start programs with `urrun --`"],
    );
}

fn what_the_selector_hides_is_named() {
    let with_selector = |selector| {
        doctor()
            .on(Driver::Intel)
            .env("ONEAPI_DEVICE_SELECTOR", selector)
    };
    let hidden =
        "is hidden by ONEAPI_DEVICE_SELECTOR=\"cuda:*\"\n      next: unset it, or add opencl:cpu";
    says(with_selector("cuda:*"), &[hidden]);
    says(
        with_selector("opencl"),
        &["a colon is missing", "[opencl:cpu][opencl:0]"],
    );
    lists_the_cpu_and_hides_nothing(with_selector("opencl:*"));
}

fn what_an_allowlist_hides_is_named() {
    let with_allowlist = |list| {
        doctor()
            .on(Driver::Intel)
            .env("SYCL_DEVICE_ALLOWLIST", list)
    };
    says(
        with_allowlist("BackendName:opencl,DeviceType:gpu|DeviceName:{{(a|b),c}}"),
        &["is hidden from SYCL programs by SYCL_DEVICE_ALLOWLIST"],
    );
    says(
        with_allowlist("Colour:red"),
        &["by a malformed SYCL_DEVICE_ALLOWLIST"],
    );
    let allows_intel = "BackendName:cuda|DeviceVendorId:0x8086,PlatformName:{{Intel.*}}";
    lists_the_cpu_and_hides_nothing(with_allowlist(allows_intel));

    // Conda's libsycl comes with a sycl.conf that hides PoCL. It is lifted, unless the user names
    // it.
    let in_conda = || {
        doctor()
            .on(Driver::Pocl7)
            .env("CONDA_PREFIX", oneapi("2025.3", ""))
    };
    lacks(&says(in_conda(), &["Portable Computing"]), "hidden");
    says(
        in_conda().env("SYCL_CONFIG_FILE_NAME", oneapi("2025.3", "lib/sycl.conf")),
        &["oneapi-2025.3/lib/sycl.conf\n      next: change that file"],
    );
}

fn mixed_releases_are_named() {
    // Two environments are active, and each is whole.
    let report = says(
        doctor()
            .env("VIRTUAL_ENV", oneapi("2026.1", ""))
            .env("CONDA_PREFIX", oneapi("2026.2", "")),
        &[
            "libsycl of oneAPI 2026.1 in",
            "libsycl of oneAPI 2026.2 in",
            "! mixed oneAPI releases",
        ],
    );
    lacks(&report, "its packages");

    // One environment holds packages of two releases.
    let environment = scratch();
    let libraries = environment.path().join("lib");
    for package in ["intel_sycl_rt-2026.1.2", "intel_cmplr_lib_ur-2026.2.1"] {
        let record = format!("python3.12/site-packages/{package}.dist-info");
        fs::create_dir_all(libraries.join(record)).unwrap();
    }
    let libsycl = oneapi("2026.1", "lib/libsycl.so.9");
    std::os::unix::fs::symlink(libsycl, libraries.join("libsycl.so.9")).unwrap();
    says(
        doctor().env("VIRTUAL_ENV", environment.path()),
        &["mixed releases: intel-sycl-rt 2026.1, intel-cmplr-lib-ur 2026.2"],
    );
}

/// Writes a stripped copy of `file` into `folder`.
fn stripped(file: &Path, flags: &str, folder: &Path) -> PathBuf {
    let copy = folder.join(file.file_name().unwrap());
    run("strip")
        .args(flags)
        .arg(file)
        .arg("-o")
        .arg(&copy)
        .succeeds();
    copy
}

fn kernels_are_listed_without_loading_the_file() {
    says(
        inspect(&program("vector_add")).on(Driver::Intel),
        &[
            "spir64: 1 image(s) (SPIR-V)",
            "\n  VectorAdd\n",
            ": runs it (from spir64)",
        ],
    );
    let folder = scratch();
    let plugin = stripped(&program("plugin_1.so"), "", folder.path());
    says(
        inspect(&plugin).on(Driver::Host),
        &[
            "1 kernel(s)\n  Stamp\n",
            "cannot run it (no image is for it",
        ],
    );
}

fn a_program_linked_without_fsycl_is_told_so() {
    let folder = scratch();
    let whole = program("unlinked");
    let without_symbols = stripped(&whole, "-R .tgtsym", folder.path());
    for file in [whole, without_symbols] {
        let report = says(inspect(&file), &["compiled with -fsycl and linked without"]);
        assert_eq!(report.lines().count(), 1);
    }
    // This program uses libsycl and has no images either, but that is no mistake.
    says(
        inspect(&oneapi("2025.3", "bin/sycl-ls")),
        &["launches no kernel of its own"],
    );
}

fn nvidia_images_are_matched_to_devices() {
    let program = need(
        repository("target/sycl/nvptx64/vector_add"),
        "run `cargo xtask test --sycl`",
    );
    says(
        inspect(&program).on(Driver::Intel),
        &[
            "nvptx64: 1 image(s) (PTX for sm_80, code for sm_80, fatbin)",
            "add spir64 to -fsycl-targets",
        ],
    );
    for (capability, verdict) in [
        (9, "runs it (from nvptx64)"),
        (7, "cannot run it (it is sm_70"),
    ] {
        let driver = FakeDriver::compile(&format!("-DCOMPUTE_CAPABILITY={capability}"));
        contains(&driver.runs(inspect(&program)).stdout, verdict);
    }
}

fn other_files_get_a_plain_answer() {
    says(inspect(&loader()), &["It has no SYCL code"]);
    for (file, cause) in [
        (repository("LICENSE"), "not a whole 64-bit"),
        (repository("xtask"), "not a file"),
        (program("unlinked.o"), "an object file"),
    ] {
        contains(&inspect(&file).fails().stderr, cause);
    }

    // A damaged file may get an answer or an error, but must cause no panic or crash.
    let folder = scratch();
    let file = folder.path().join("damaged");
    let whole = fs::read(program("plugin_1.so")).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let mut damaged = whole.clone();
        for _ in 0..100 {
            damaged[random.usize(..whole.len())] = random.u8(..);
        }
        fs::write(&file, damaged).unwrap();
        let status = inspect(&file).output().status;
        assert!(matches!(status.code(), Some(0 | 1)), "{status}");
    }
}
