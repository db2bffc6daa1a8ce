//! Installs the real drivers and clients that tests use, under `target/tools`.

use crate::root;
use anyhow::{Context, Result};
use std::path::PathBuf;
use xshell::{Shell, cmd};

pub const COMPILER: &str = "target/tools/oneapi-2025.3";
const ICD_LOADER: &str = "target/tools/icd-loader";

/// Runs `install` unless `folder` already holds exactly these packages.
fn once(
    sh: &Shell,
    folder: &str,
    packages: &[String],
    install: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (stamp, wanted) = (
        format!("{folder}/.installed"),
        format!("{}\n{}", root().display(), packages.join("\n")),
    );
    if sh.read_file(&stamp).ok().as_ref() != Some(&wanted) {
        eprintln!("installing {folder}");
        sh.remove_path(folder)?;
        install()?;
        sh.write_file(stamp, wanted)?;
    }
    Ok(())
}

/// Makes a folder for `OCL_ICD_VENDORS` that names this driver alone.
fn register_driver(sh: &Shell, name: &str, library: &str) -> Result<()> {
    Ok(sh.write_file(
        format!("target/tools/icd/{name}/{name}.icd"),
        format!("{}\n", root().join(library).display()),
    )?)
}

/// Intel's CPU OpenCL driver, headers, loader and libsycl, and dpctl, in one virtual environment a release. One has NVRTC.
pub fn install_oneapi(sh: &Shell) -> Result<()> {
    for (release, version) in [("2026.1", "2026.1.2"), ("2026.2", "2026.2.1")] {
        let folder = format!("target/tools/oneapi-{release}");
        let intel = ["sycl-rt", "opencl-rt", "cmplr-lib-ur", "cmplr-lib-rt"]
            .map(|part| format!("intel-{part}=={version}"));
        let mut packages = [
            &intel[..],
            &["dpctl==0.22.1", "pytest", "cython", "setuptools"].map(String::from),
        ]
        .concat();
        packages.extend((release == "2026.1").then(|| "nvidia-cuda-nvrtc==13.0.88".into()));
        once(sh, &folder, &packages, || {
            let packages = &packages;
            cmd!(sh, "python3 -m venv {folder}")
                .run()
                .context("the tests need Python 3 with its venv module")?;
            Ok(cmd!(
                sh,
                "{folder}/bin/python -m pip install --no-compile {packages...}"
            )
            .run()?)
        })?;
    }
    // Only for the SPIR-V in its libraries.
    let (folder, dpnp) = ("target/tools/dpnp", "dpnp==0.20.0");
    once(sh, folder, &[dpnp.into()], || {
        Ok(cmd!(sh, "target/tools/oneapi-2026.1/bin/python -m pip install --no-deps --no-compile --target {folder} {dpnp}").run()?)
    })?;
    // An ICD loader for machines that have none, apart from Intel's adapters. It has no RPATH.
    sh.create_dir(ICD_LOADER)?;
    for library in [
        "libOpenCL.so.1",
        "libsvml.so",
        "libimf.so",
        "libirng.so",
        "libintlc.so.5",
    ] {
        let link = format!("{ICD_LOADER}/{library}");
        sh.remove_path(&link)?;
        sh.hard_link(format!("target/tools/oneapi-2026.1/lib/{library}"), link)?;
    }
    if let Ok(library) = sh.read_file("/etc/OpenCL/vendors/pocl.icd") {
        sh.write_file("target/tools/icd/pocl/pocl.icd", library)?;
    }
    register_driver(sh, "intel", "target/tools/oneapi-2026.1/lib/libintelocl.so")
}

/// Intel's SYCL compiler with what it needs to target NVIDIA GPUs, and PoCL 7.1.
pub fn install_sycl(sh: &Shell) -> Result<()> {
    let cuda = [
        "nvcc-tools",
        "nvvm-impl",
        "nvvm-tools",
        "cudart-dev_linux-64",
    ]
    .map(|part| format!("cuda-{part}=12.9"));
    let compiler = [
        &cuda[..],
        &[
            "dpcpp_linux-64=2025.3".into(),
            "intel-opencl-rt=2025.3".into(),
        ],
    ]
    .concat();
    for (folder, packages) in [
        (COMPILER, &compiler),
        ("target/tools/pocl-7.1", &vec!["pocl-cpu=7.1".into()]),
    ] {
        let prefix = root().join(folder);
        once(sh, folder, packages, || {
            cmd!(sh, "micromamba create --yes --quiet --prefix {prefix} --channel conda-forge {packages...}")
                .run()
                .context("the SYCL compiler is installed with micromamba, which must be on PATH")
        })?;
    }
    // The compiler wants the layout of a CUDA toolkit.
    let toolkit = root().join(COMPILER).join("cuda");
    sh.remove_path(&toolkit)?;
    sh.create_dir(&toolkit)?;
    for (link, to) in [
        ("bin", "../bin"),
        ("nvvm", "../nvvm"),
        ("include", "../targets/x86_64-linux/include"),
        ("lib64", "../targets/x86_64-linux/lib"),
    ] {
        std::os::unix::fs::symlink(to, toolkit.join(link))?;
    }
    register_driver(sh, "pocl-7.1", "target/tools/pocl-7.1/lib/libpocl.so.2")
}

/// Lets later commands find Intel's CPU driver too, and returns the folder of Intel's libraries.
pub fn use_cpu_driver(sh: &Shell) -> Result<PathBuf> {
    install_oneapi(sh)?;
    let libraries = root().join("target/tools/oneapi-2026.1/lib");
    let path = sh.var("LD_LIBRARY_PATH").unwrap_or_default();
    sh.set_var(
        "LD_LIBRARY_PATH",
        format!("{}:{path}", root().join(ICD_LOADER).display()).trim_end_matches(':'),
    );
    sh.set_var("OCL_ICD_FILENAMES", libraries.join("libintelocl.so"));
    Ok(libraries)
}
