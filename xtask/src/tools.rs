//! Installs the real drivers and clients that tests use, under `target/tools`.
//!
//! Each set of packages has a folder of its own, with a stamp that lists them, so a folder is
//! installed again only when its list changes. Nothing is registered with the system: a test names
//! the driver that it wants in `OCL_ICD_VENDORS`.

use crate::oneapi::{self, OneApi};
use crate::root;
use anyhow::{Context, Result};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// The release whose compiler builds the SYCL programs and the conformance kernels.
pub const COMPILER_RELEASE: &OneApi = &oneapi::V2025_3;
/// The release whose CPU driver and loader the tests and benchmarks use. Its environment has NVRTC.
const DRIVER_RELEASE: &OneApi = &oneapi::V2026_1;

const DPCTL_PACKAGES: &[&str] = &["dpctl==0.22.1", "pytest", "cython", "setuptools"];
const JUPYTER_PACKAGE: &str = "ipykernel==7.4.0";
/// The libsycl and the loader of a release that is not served, with the libraries that they need.
const UNSERVED_PACKAGES: &[&str] = &[
    "intel-sycl-rt==2025.1.1",
    "intel-cmplr-lib-ur==2025.1.1",
    "intel-cmplr-lib-rt==2025.1.1",
    "umf==0.10.0",
    "tcmlib==1.3.0",
];
const NVRTC_PACKAGE: &str = "nvidia-cuda-nvrtc==13.0.88";
/// The last NVRTC that compiles for GPUs before sm_75.
const OLD_NVRTC_PACKAGE: &str = "nvidia-cuda-nvrtc-cu12==12.9.86";
const SPIRV_TOOLS_PACKAGE: &str = "spirv-tools=2026.4";
const VULKAN_PACKAGES: [&str; 2] = ["libvulkan-headers=1.4", "libvulkan-loader=1.4"];
const DPNP_PACKAGE: &str = "dpnp==0.20.0";
const ONEMKL_PACKAGES: &[&str] = &[
    "mkl",
    "mkl-include",
    "onemkl-sycl-include",
    "onemkl-sycl-blas",
    "onemkl-sycl-dft",
    "onemkl-sycl-lapack",
    "onemkl-sycl-rng",
    "onemkl-sycl-sparse",
    "onemkl-sycl-vm",
];
/// What the SYCL compiler needs to target NVIDIA GPUs.
const CUDA_PACKAGES: &[&str] = &[
    "cuda-nvcc-tools=12.9",
    "cuda-nvvm-impl=12.9",
    "cuda-nvvm-tools=12.9",
    "cuda-cudart-dev_linux-64=12.9",
];

const ICD_LOADER_FOLDER: &str = "target/tools/icd-loader";

/// Where a release is installed.
pub fn prefix(release: &OneApi) -> PathBuf {
    root().join(format!("target/tools/oneapi-{}", release.name))
}

/// Where a release's oneMKL is installed, with nothing that it depends on.
pub fn onemkl_prefix(release: &OneApi) -> PathBuf {
    root().join(format!("target/tools/onemkl-{}", release.name))
}

/// Runs `install` unless `folder` already holds exactly these packages.
fn install_once(
    sh: &Shell,
    folder: &Path,
    packages: &[String],
    install: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let stamp_file = folder.join(".installed");
    // An environment holds its own absolute path, so it does not survive a move of the checkout.
    let stamp = format!("{}\n{}", root().display(), packages.join("\n"));
    if sh.read_file(&stamp_file).is_ok_and(|found| found == stamp) {
        return Ok(());
    }
    eprintln!("installing {}", folder.display());
    sh.remove_path(folder)?;
    install()?;
    sh.write_file(stamp_file, stamp)?;
    Ok(())
}

/// Makes a folder for `OCL_ICD_VENDORS` that names this driver alone.
fn register_driver(sh: &Shell, name: &str, library: &Path) -> Result<()> {
    let icd_file = format!("target/tools/icd/{name}/{name}.icd");
    sh.write_file(icd_file, format!("{}\n", library.display()))?;
    Ok(())
}

/// Installs Intel's CPU driver, headers, loader and libsycl, with dpctl, in a virtual environment
/// for each release that the tests take from pip.
pub fn install_oneapi(sh: &Shell) -> Result<()> {
    for release in oneapi::SERVED {
        if let Some(version) = release.pip_version {
            install_environment(sh, release, version)?;
        }
    }
    install_without_dependencies(sh, "dpnp", DPNP_PACKAGE)?;
    install_without_dependencies(sh, "nvrtc-12", OLD_NVRTC_PACKAGE)?;
    let unserved = Vec::from_iter(UNSERVED_PACKAGES.iter().map(ToString::to_string));
    install_libraries(sh, &root().join("target/tools/oneapi-2025.1"), &unserved)?;

    // A machine may have no ICD loader. Intel's gets a folder of its own, so that putting it on the
    // library path does not put Intel's adapters there too.
    let libraries = prefix(DRIVER_RELEASE).join("lib");
    let icd_loader = sh.create_dir(ICD_LOADER_FOLDER)?;
    for library in oneapi::ICD_LOADER_LIBRARIES {
        let link = icd_loader.join(library);
        sh.remove_path(&link)?;
        sh.hard_link(libraries.join(library), link)?;
    }

    if let Ok(system_pocl) = sh.read_file("/etc/OpenCL/vendors/pocl.icd") {
        sh.write_file("target/tools/icd/pocl/pocl.icd", system_pocl)?;
    }
    register_driver(sh, "intel", &libraries.join(oneapi::CPU_DRIVER))
}

fn install_environment(sh: &Shell, release: &OneApi, version: &str) -> Result<()> {
    let mut packages = Vec::new();
    for package in oneapi::PIP_PACKAGES {
        packages.push(format!("{package}=={version}"));
    }
    packages.extend(DPCTL_PACKAGES.iter().map(ToString::to_string));
    if release == DRIVER_RELEASE {
        packages.push(NVRTC_PACKAGE.into());
    } else {
        packages.push(JUPYTER_PACKAGE.into());
    }
    let folder = &prefix(release);
    let packages = &packages;
    install_once(sh, folder, packages, || {
        cmd!(sh, "python3 -m venv {folder}")
            .run()
            .context("the tests need Python 3 with its venv module")?;
        cmd!(
            sh,
            "{folder}/bin/python -m pip install --no-compile {packages...}"
        )
        .run()?;
        Ok(())
    })
}

fn install_without_dependencies(sh: &Shell, name: &str, package: &str) -> Result<()> {
    let folder = &root().join("target/tools").join(name);
    let python = prefix(DRIVER_RELEASE).join("bin/python");
    install_once(sh, folder, &[package.into()], || {
        cmd!(
            sh,
            "{python} -m pip install --no-deps --no-compile --target {folder} {package}"
        )
        .run()?;
        Ok(())
    })
}

/// Installs the first oneMKL of a release, whose version is the release's own.
pub fn install_onemkl(sh: &Shell, release: &OneApi) -> Result<()> {
    let versioned = |package| format!("{package}=={}.0", release.name);
    let packages: Vec<_> = ONEMKL_PACKAGES.iter().map(versioned).collect();
    install_libraries(sh, &onemkl_prefix(release), &packages)
}

/// Installs wheels of native libraries into a prefix, with nothing that they depend on.
fn install_libraries(sh: &Shell, folder: &Path, packages: &[String]) -> Result<()> {
    let python = prefix(DRIVER_RELEASE).join("bin/python");
    install_once(sh, folder, packages, || {
        cmd!(
            sh,
            "{python} -m pip install --quiet --no-deps --ignore-installed --prefix {folder} {packages...}"
        )
        .run()?;
        Ok(())
    })
}

/// Installs Intel's SYCL compiler with what it needs to target NVIDIA GPUs, and PoCL 7.1.
pub fn install_sycl(sh: &Shell) -> Result<()> {
    let compiler = prefix(COMPILER_RELEASE);
    let mut packages: Vec<_> = CUDA_PACKAGES.iter().map(ToString::to_string).collect();
    for package in oneapi::CONDA_COMPILER_PACKAGES {
        packages.push(format!("{package}={}", COMPILER_RELEASE.name));
    }
    install_from_conda_forge(sh, &compiler, &packages)?;
    let pocl = root().join("target/tools/pocl-7.1");
    install_from_conda_forge(sh, &pocl, &["pocl-cpu=7.1".into()])?;

    // The compiler wants the layout of a CUDA toolkit.
    let toolkit = compiler.join("cuda");
    sh.remove_path(&toolkit)?;
    sh.create_dir(&toolkit)?;
    symlink("../bin", toolkit.join("bin"))?;
    symlink("../nvvm", toolkit.join("nvvm"))?;
    symlink("../targets/x86_64-linux/include", toolkit.join("include"))?;
    symlink("../targets/x86_64-linux/lib", toolkit.join("lib64"))?;

    register_driver(sh, "pocl-7.1", &pocl.join("lib/libpocl.so.2"))
}

/// Installs the SPIR-V assembler, and returns its path. Debian's knows too few extensions.
pub fn install_assembler(sh: &Shell) -> Result<PathBuf> {
    let folder = root().join("target/tools/spirv-tools");
    install_from_conda_forge(sh, &folder, &[SPIRV_TOOLS_PACKAGE.into()])?;
    Ok(folder.join("bin/spirv-as"))
}

/// Installs Vulkan's headers and loader, and returns their prefix.
pub fn install_vulkan(sh: &Shell) -> Result<PathBuf> {
    let folder = root().join("target/tools/vulkan");
    install_from_conda_forge(sh, &folder, &VULKAN_PACKAGES.map(String::from))?;
    Ok(folder)
}

fn install_from_conda_forge(sh: &Shell, folder: &Path, packages: &[String]) -> Result<()> {
    install_once(sh, folder, packages, || {
        cmd!(
            sh,
            "micromamba create --yes --quiet --prefix {folder} --channel conda-forge"
        )
        .args(packages)
        .run()
        .context("these tools are installed with micromamba, which must be on PATH")
    })
}

/// Lets later commands find Intel's CPU driver too, and returns the folder of Intel's libraries.
pub fn use_cpu_driver(sh: &Shell) -> Result<PathBuf> {
    install_oneapi(sh)?;
    let mut library_path = root().join(ICD_LOADER_FOLDER).into_os_string();
    if let Some(rest) = sh.var_os("LD_LIBRARY_PATH")
        && !rest.is_empty()
    {
        library_path.push(":");
        library_path.push(rest);
    }
    sh.set_var("LD_LIBRARY_PATH", library_path);
    let libraries = prefix(DRIVER_RELEASE).join("lib");
    sh.set_var("OCL_ICD_FILENAMES", libraries.join(oneapi::CPU_DRIVER));
    Ok(libraries)
}
