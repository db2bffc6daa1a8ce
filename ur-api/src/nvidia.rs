//! Finds the libraries of NVIDIA's that are no part of the driver, and so may be in many places, or
//! in none.
//!
//! The search only looks at file names. The adapters and the tools share it, so that `urinfo
//! --doctor` lists the files that a program will load.

use crate::{release, setting};
use std::env;
use std::path::{Path, PathBuf};

const OLDEST_CUDA: i32 = 12;

/// One library, in all of its versions.
#[derive(Debug, PartialEq)]
pub struct Library {
    /// As NVIDIA spells it.
    pub title: &'static str,
    stem: &'static str,
    /// The wheel for CUDA 13 and later. That for CUDA 12 has a suffix.
    wheel: &'static str,
    /// How far the number in its soname lies behind CUDA's major version, or `None` if it is 12.
    version_lag: Option<i32>,
}

/// The compiler for CUDA C++.
pub const NVRTC: Library = Library {
    title: "NVRTC",
    stem: "nvrtc",
    wheel: "nvidia-cuda-nvrtc",
    version_lag: Some(0),
};

/// Dense products.
pub const CUBLAS: Library = Library {
    title: "cuBLAS",
    stem: "cublas",
    wheel: "nvidia-cublas",
    version_lag: Some(0),
};

/// Dense factorisations.
pub const CUSOLVER: Library = Library {
    title: "cuSOLVER",
    stem: "cusolver",
    wheel: "nvidia-cusolver",
    version_lag: Some(1),
};

/// Fourier transforms.
pub const CUFFT: Library = Library {
    title: "cuFFT",
    stem: "cufft",
    wheel: "nvidia-cufft",
    version_lag: Some(1),
};

/// Sparse products.
pub const CUSPARSE: Library = Library {
    title: "cuSPARSE",
    stem: "cusparse",
    wheel: "nvidia-cusparse",
    version_lag: None,
};

impl Library {
    fn version(&self, cuda: i32) -> i32 {
        self.version_lag.map_or(OLDEST_CUDA, |lag| cuda - lag)
    }

    /// Its file's name in this major version of CUDA.
    pub fn soname(&self, cuda: i32) -> String {
        format!("lib{}.so.{}", self.stem, self.version(cuda))
    }

    /// The command that installs it for a driver of this major version of CUDA.
    pub fn install_command(&self, cuda: i32) -> String {
        match cuda {
            OLDEST_CUDA => format!("pip install {}-cu12", self.wheel),
            _ => format!("pip install '{}=={}.*'", self.wheel, self.version(cuda)),
        }
    }

    /// Its file in a folder. A driver runs the libraries of its own major version and of earlier
    /// ones.
    pub fn in_folder(&self, folder: &Path, cuda: i32) -> Option<PathBuf> {
        (OLDEST_CUDA..=cuda)
            .rev()
            .map(|major| folder.join(self.soname(major)))
            .find(|file| file.is_file())
    }

    /// Its file in the first place that has one for such a driver. `beside` are the `lib` folders
    /// of further environments.
    pub fn find(&self, cuda: i32, beside: &[PathBuf]) -> Option<PathBuf> {
        folders(beside).find_map(|folder| self.in_folder(&folder, cuda))
    }
}

/// The setting that names NVRTC's library or its folder, and turns the search for it off.
pub const NVRTC_SETTING: &str = "UR_CUDA_NVRTC";

/// NVRTC's file for a driver of this major version of CUDA.
pub fn find_nvrtc(cuda: i32) -> Option<PathBuf> {
    match setting::path(NVRTC_SETTING) {
        Some(given) if given.is_file() => Some(given),
        Some(given) => NVRTC.in_folder(&given, cuda),
        None => NVRTC.find(cuda, &[]),
    }
}

/// Whether the user lets the CUDA adapter offer its platform for SPIR-V, or why that is not clear.
pub fn wants_spirv_platform() -> Result<bool, String> {
    let switch = setting::parse("UR_CUDA_SPIRV_PLATFORM", setting::switch)?;
    Ok(switch != Some(false))
}

/// The major version of CUDA in a platform's version, such as `OpenCL 3.0 CUDA 13.0`.
pub fn cuda_version_in(platform_version: &str) -> Option<i32> {
    let (_, version) = platform_version.split_once("CUDA ")?;
    version.split('.').next()?.parse().ok()
}

/// The folders to try, best first. The environments are only listed once the search gets to them.
fn folders(beside: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    library_path()
        .into_iter()
        .chain(
            environments(beside)
                .into_iter()
                .flat_map(folders_of_environment),
        )
        .chain(toolkits())
        .chain(["/usr/lib/x86_64-linux-gnu".into()])
}

/// Relative entries are left out, so that the working directory cannot supply a library.
fn library_path() -> Vec<PathBuf> {
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// The `lib` folders of libsycl's own environment, and of those that pip or conda may install to.
fn environments(beside: &[PathBuf]) -> Vec<PathBuf> {
    let mut prefixes = paths_in(["VIRTUAL_ENV", "CONDA_PREFIX"]);
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes.push("/usr/local".into());

    let mut folders = beside.to_vec();
    if let Some(libsycl) = release::loaded_libsycl() {
        folders.extend(libsycl.parent().map(Path::to_owned));
    }
    folders.extend(prefixes.iter().map(|prefix| prefix.join("lib")));
    folders
}

/// The folders of NVIDIA's wheels under an environment's `lib`, and then that folder itself.
fn folders_of_environment(lib: PathBuf) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for entry in entries(&lib) {
        let name = entry.file_name().unwrap_or_default();
        if !name.as_encoded_bytes().starts_with(b"python") {
            continue;
        }
        for packages in ["site-packages", "dist-packages"] {
            let wheels = entries(&entry.join(packages).join("nvidia"));
            folders.extend(wheels.iter().map(|wheel| wheel.join("lib")));
        }
    }
    folders.push(lib);
    folders
}

fn toolkits() -> Vec<PathBuf> {
    let mut roots = paths_in(["CUDA_HOME", "CUDA_PATH"]);
    roots.extend(["/usr/local/cuda".into(), "/usr".into()]);
    roots.iter().map(|root| root.join("lib64")).collect()
}

fn paths_in(variables: [&str; 2]) -> Vec<PathBuf> {
    variables
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from)
        .collect()
}

/// A folder that cannot be read has no entries.
fn entries(folder: &Path) -> Vec<PathBuf> {
    match folder.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => Vec::new(),
    }
}
