//! Finds NVRTC's library, which is no part of the driver and so may be in many places, or in none.
//!
//! The search only looks at file names, and is cheap enough for start-up. It comes out the same for
//! the rest of the process.

use crate::driver::api;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use ur_adapter_sdk::prelude::*;

/// The setting that names the library or its folder, and turns the search off.
pub const PATH_SETTING: &str = "UR_CUDA_NVRTC";

const OLDEST_MAJOR_VERSION: i32 = 12;

/// The library's file, or an error that says how to install it.
pub fn library_file() -> Result<&'static Path> {
    static FILE: LazyLock<Result<PathBuf>> = LazyLock::new(search);
    FILE.as_deref().map_err(Error::clone)
}

fn search() -> Result<PathBuf> {
    // A driver loads what NVRTC of its own major version, or of an earlier one, has compiled.
    let newest = api::version()? / 1000;
    let library_in = |folder: &Path| {
        (OLDEST_MAJOR_VERSION..=newest)
            .rev()
            .map(|major| folder.join(format!("libnvrtc.so.{major}")))
            .find(|file| file.is_file())
    };
    let found = match setting::get(PATH_SETTING).map(PathBuf::from) {
        Some(given) if given.is_file() => Some(given),
        Some(given) => library_in(&given),
        None => folders().find_map(|folder| library_in(&folder)),
    };
    found.ok_or_else(|| not_installed(newest))
}

fn not_installed(major: i32) -> Error {
    let package = match major {
        12 => "nvidia-cuda-nvrtc-cu12".into(),
        _ => format!("'nvidia-cuda-nvrtc=={major}.*'"),
    };
    error!(
        UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
        "SPIR-V needs NVRTC, and there is no libnvrtc.so.{major}; run `pip install {package}`, or \
         name its folder in {PATH_SETTING}"
    )
}

/// The folders to try, best first. The environments are only listed once the search gets to them.
fn folders() -> impl Iterator<Item = PathBuf> {
    library_path()
        .into_iter()
        .chain(environments().into_iter().flat_map(folders_of_environment))
        .chain(toolkits())
        .chain(["/usr/lib/x86_64-linux-gnu".into()])
}

/// Relative entries are left out, so that the working directory cannot supply the compiler.
fn library_path() -> Vec<PathBuf> {
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// The `lib` folders of libsycl's own environment, and of those that pip or conda may install to.
fn environments() -> Vec<PathBuf> {
    let mut prefixes = paths_in(["VIRTUAL_ENV", "CONDA_PREFIX"]);
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes.push("/usr/local".into());

    let mut folders = Vec::new();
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
