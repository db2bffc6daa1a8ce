//! `urinfo --doctor` and `urinfo --inspect`.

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

#[track_caller]
fn says(run: Run, parts: &[&str]) -> String {
    let out = run.succeeds().out;
    parts.iter().for_each(|part| contains(&out, part));
    out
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
    serde_json::from_str::<serde_json::Value>(&doctor().arg("--json").succeeds().out).unwrap();
}

fn a_broken_icd_and_a_broken_adapter_are_named() {
    let folder = scratch();
    fs::write(folder.path().join("libur_adapter_cut.so"), "\x7fELF").unwrap();
    fs::copy(
        oneapi("2026.1", "etc/OpenCL/vendors/intel-cpu.icd"),
        folder.path().join("placeholder.icd"),
    )
    .unwrap();
    let broken = doctor()
        .on(Driver::Intel)
        .env("OCL_ICD_VENDORS", folder.path())
        .env("VIRTUAL_ENV", oneapi("2026.1", ""));
    let broken = broken.env(
        "UR_ADAPTERS_SEARCH_PATH",
        format!("{},/nowhere", folder.path().display()),
    );
    says(
        broken,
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
    let with = |selector| {
        doctor()
            .on(Driver::Intel)
            .env("ONEAPI_DEVICE_SELECTOR", selector)
    };
    says(
        with("cuda:*"),
        &[
            "is hidden by ONEAPI_DEVICE_SELECTOR=\"cuda:*\"\n      next: unset it, or add opencl:cpu",
        ],
    );
    says(
        with("opencl"),
        &["a colon is missing", "[opencl:cpu][opencl:0]"],
    );
    lacks(
        &says(with("opencl:*"), &["    [opencl:cpu][opencl:0]"]),
        "hidden",
    );
}

fn what_an_allowlist_hides_is_named() {
    let with = |list| {
        doctor()
            .on(Driver::Intel)
            .env("SYCL_DEVICE_ALLOWLIST", list)
    };
    says(
        with("BackendName:opencl,DeviceType:gpu|DeviceName:{{(a|b),c}}"),
        &["is hidden from SYCL programs by SYCL_DEVICE_ALLOWLIST"],
    );
    says(
        with("Colour:red"),
        &["by a malformed SYCL_DEVICE_ALLOWLIST"],
    );
    lacks(
        &with("BackendName:cuda|DeviceVendorId:0x8086,PlatformName:{{Intel.*}}")
            .succeeds()
            .out,
        "hidden",
    );
    let in_conda = |driver| {
        doctor()
            .on(driver)
            .env("CONDA_PREFIX", oneapi("2025.3", ""))
    };
    says(
        in_conda(Driver::Pocl7),
        &["oneapi-2025.3/lib/sycl.conf\n      next: set SYCL_CONFIG_FILE_NAME=/dev/null"],
    );
    lacks(&in_conda(Driver::Intel).succeeds().out, "hidden");
}

fn mixed_releases_are_named() {
    let both = doctor()
        .env("VIRTUAL_ENV", oneapi("2026.1", ""))
        .env("CONDA_PREFIX", oneapi("2026.2", ""));
    lacks(
        &says(
            both,
            &[
                "libsycl of oneAPI 2026.1 in",
                "libsycl of oneAPI 2026.2 in",
                "! mixed oneAPI releases",
            ],
        ),
        "its packages",
    );
    let folder = scratch();
    for package in ["intel_sycl_rt-2026.1.2", "intel_cmplr_lib_ur-2026.2.1"] {
        fs::create_dir_all(
            folder
                .path()
                .join(format!("lib/python3.12/site-packages/{package}.dist-info")),
        )
        .unwrap();
    }
    std::os::unix::fs::symlink(
        oneapi("2026.1", "lib/libsycl.so.9"),
        folder.path().join("lib/libsycl.so.9"),
    )
    .unwrap();
    says(
        doctor().env("VIRTUAL_ENV", folder.path()),
        &["mixed releases: intel-sycl-rt 2026.1, intel-cmplr-lib-ur 2026.2"],
    );
}

fn inspect(file: PathBuf) -> Run {
    tool("urinfo").arg("--inspect").arg(file)
}

fn kernels_are_listed_without_loading_the_file() {
    says(
        inspect(program("vector_add")).on(Driver::Intel),
        &[
            "spir64: 1 image(s) (SPIR-V)",
            "\n  VectorAdd\n",
            ": runs it (from spir64)",
        ],
    );
    let folder = scratch();
    let stripped = folder.path().join("stripped.so");
    run("strip")
        .arg(program("plugin_1.so"))
        .arg("-o")
        .arg(&stripped)
        .succeeds();
    says(
        inspect(stripped).on(Driver::Host),
        &[
            "1 kernel(s)\n  Stamp\n",
            "cannot run it (no image is for it",
        ],
    );
}

fn a_program_linked_without_fsycl_is_told_so() {
    let folder = scratch();
    let stripped = folder.path().join("stripped");
    run("strip")
        .args("-R .tgtsym")
        .arg(program("unlinked"))
        .arg("-o")
        .arg(&stripped)
        .succeeds();
    for file in [program("unlinked"), stripped] {
        assert_eq!(
            says(inspect(file), &["compiled with -fsycl and linked without"])
                .lines()
                .count(),
            1
        );
    }
    says(
        inspect(oneapi("2025.3", "bin/sycl-ls")),
        &["launches no kernel of its own"],
    );
}

fn nvidia_images_are_matched_to_devices() {
    let program = need(
        repository("target/sycl/nvptx64/vector_add"),
        "run `cargo xtask test --sycl`",
    );
    says(
        inspect(program.clone()).on(Driver::Intel),
        &[
            "nvptx64: 1 image(s) (PTX for sm_80, code for sm_80, fatbin)",
            "add spir64 to -fsycl-targets",
        ],
    );
    for (capability, verdict) in [
        (9, "runs it (from nvptx64)"),
        (7, "cannot run it (it is sm_70"),
    ] {
        contains(
            &crate::fake_cuda::faked(&format!("-DMAJOR={capability}"), inspect(program.clone()))
                .out,
            verdict,
        );
    }
}

fn other_files_get_a_plain_answer() {
    says(inspect(loader()), &["It has no SYCL code"]);
    for (file, cause) in [
        (repository("LICENSE"), "not a whole 64-bit"),
        (repository("xtask"), "not a file"),
        (program("unlinked.o"), "an object file"),
    ] {
        contains(&inspect(file).fails().err, cause);
    }
    let (folder, whole, mut random) = (
        scratch(),
        fs::read(program("plugin_1.so")).unwrap(),
        fastrand::Rng::with_seed(5),
    );
    for _ in 0..100 {
        let (file, mut damaged) = (folder.path().join("damaged"), whole.clone());
        (0..100).for_each(|_| damaged[random.usize(..whole.len())] = random.u8(..));
        fs::write(&file, damaged).unwrap();
        assert!(matches!(inspect(file).output().status.code(), Some(0 | 1)));
    }
}
