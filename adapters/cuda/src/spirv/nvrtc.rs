//! NVIDIA's run-time compiler. It is looked for at start-up, and loaded when a program needs it.

use crate::prelude::*;
use libloading::Library;
use std::ffi::{CString, c_char};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

const VARIABLE: &str = "UR_CUDA_NVRTC";

/// A driver loads what NVRTC of its own major version, or of an earlier one, has compiled.
pub static FILE: LazyLock<Result<PathBuf>> = LazyLock::new(|| {
    let newest = get!(cuDriverGetVersion())? / 1000;
    let within = |folder: PathBuf| {
        (12..=newest)
            .rev()
            .map(move |major| folder.join(format!("libnvrtc.so.{major}")))
    };
    let found = match setting::get(VARIABLE).map(PathBuf::from) {
        Some(given) => [given.clone()]
            .into_iter()
            .chain(within(given))
            .find(|file| file.is_file()),
        None => folders().flat_map(within).find(|file| file.is_file()),
    };
    found.ok_or_else(|| {
        let package = if newest == 12 { "nvidia-cuda-nvrtc-cu12".into() } else { format!("'nvidia-cuda-nvrtc=={newest}.*'") };
        error!(
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
            "SPIR-V needs NVRTC, and there is no libnvrtc.so.{newest}; run `pip install {package}`, or name its folder in {VARIABLE}"
        )
    })
});

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The library path, the environments of pip and conda, and toolkits.
fn folders() -> impl Iterator<Item = PathBuf> {
    let named =
        |names: [&'static str; 2]| names.into_iter().filter_map(env::var_os).map(PathBuf::from);
    let of_libsycl = release::loaded_libsycl().and_then(|file| Some(file.parent()?.to_owned()));
    let active = named(["VIRTUAL_ENV", "CONDA_PREFIX"])
        .chain(env::home_dir().map(|home| home.join(".local")));
    let environments = of_libsycl.into_iter().chain(
        active
            .chain(["/usr/local".into()])
            .map(|prefix| prefix.join("lib")),
    );
    let with_wheels = |libraries: PathBuf| {
        let pythons = entries(&libraries).filter(|entry| {
            entry
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
        });
        let packages = pythons.flat_map(|python| {
            ["site-packages", "dist-packages"].map(|site| python.join(site).join("nvidia"))
        });
        packages
            .flat_map(|nvidia| entries(&nvidia))
            .map(|package| package.join("lib"))
            .chain([libraries])
    };
    let toolkits = named(["CUDA_HOME", "CUDA_PATH"])
        .chain(["/usr/local/cuda".into(), "/usr".into()])
        .map(|toolkit| toolkit.join("lib64"));
    let library_path: Vec<_> =
        env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect();
    library_path
        .into_iter()
        .chain(environments.flat_map(with_wheels))
        .chain(toolkits)
        .chain(["/usr/lib/x86_64-linux-gnu".into()])
}

pub struct Compiler {
    library: Library,
    /// Changes whenever the compiler does.
    pub identity: String,
}

/// Calls a function of NVRTC, whose parameters have the types given.
macro_rules! nvrtc {
    ($library:expr, $function:ident($($argument:expr => $ty:ty),*)) => {
        // SAFETY: the types are those in nvrtc.h, and each pointer is valid for what the function does with it.
        match unsafe { $library.get::<unsafe extern "C" fn($($ty),*) -> i32>(stringify!($function)).map(|function| function($($argument),*)) } {
            Ok(0) => Ok(()),
            Ok(status) => Err(error!(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "{} fails", stringify!($function)).with_driver_code(status)),
            Err(_) => Err(error!(UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE, "NVRTC has no {}", stringify!($function))),
        }
    };
}

/// Fetches one of a program's outputs.
macro_rules! output {
    ($library:expr, $program:expr, $size:ident, $contents:ident) => {{
        let mut length = 0;
        nvrtc!($library, $size($program => usize, &mut length => *mut usize)).and_then(|()| {
            let mut bytes = vec![0; length];
            nvrtc!($library, $contents($program => usize, bytes.as_mut_ptr() => *mut u8)).map(|()| bytes)
        })
    }};
}

impl Compiler {
    pub fn get() -> Result<&'static Self> {
        static LOADED: LazyLock<Result<Compiler>> = LazyLock::new(Compiler::load);
        LOADED.as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        let file = FILE.as_ref().map_err(Error::clone)?;
        let open = |file: &Path| {
            // SAFETY: these are NVIDIA's libraries, which stay loaded.
            unsafe { Library::new(file) }.map_err(|cause| {
                error!(
                    UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
                    "cannot load {}: {cause:?}; install NVRTC again",
                    file.display()
                )
            })
        };
        let (library, mut major, mut minor) = (open(file)?, 0, 0);
        nvrtc!(library, nvrtcVersion(&mut major => *mut i32, &mut minor => *mut i32))?;
        // NVRTC asks for this one by name, which the dynamic linker cannot find in a wheel.
        let _ = open(&file.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")))
            .map(std::mem::forget);
        // Patch releases report the same version.
        let bytes = fs::metadata(file).map_or(0, |about| about.len());
        Ok(Self {
            library,
            identity: format!("NVRTC {major}.{minor}, {bytes} bytes"),
        })
    }

    /// The option that selects a GPU's architecture, such as 90.
    pub fn target(&self, architecture: usize) -> Result<String> {
        let mut count = 0;
        nvrtc!(self.library, nvrtcGetNumSupportedArchs(&mut count => *mut u32))?;
        let mut known = vec![0; count as usize];
        nvrtc!(self.library, nvrtcGetSupportedArchs(known.as_mut_ptr() => *mut u32))?;
        match known
            .into_iter()
            .map(|known| known as usize)
            .filter(|&known| known <= architecture)
            .max()
        {
            Some(nearest) if nearest == architecture => {
                Ok(format!("--gpu-architecture=sm_{nearest}"))
            }
            Some(nearest) => Ok(format!("--gpu-architecture=compute_{nearest}")),
            None => Err(error!(
                UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
                "this NVRTC cannot compile for sm_{architecture}; install nvidia-cuda-nvrtc-cu12, and name its folder in {VARIABLE}"
            )),
        }
    }

    /// The first option is from [`Self::target`].
    pub fn compile(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        type Text = *const c_char;
        let text = |text: &str| CString::new(text).unwrap_or_default();
        let (library, source, mut program) = (&self.library, text(source), 0);
        let owned: Vec<_> = options.iter().map(|option| text(option)).collect();
        let starts: Vec<_> = owned.iter().map(|option| option.as_ptr()).collect();
        nvrtc!(library, nvrtcCreateProgram(
            &mut program => *mut usize, source.as_ptr() => Text, c"spirv.cu".as_ptr() => Text,
            0 => i32, null() => *const Text, null() => *const Text
        ))?;
        let binary = match nvrtc!(library, nvrtcCompileProgram(program => usize, starts.len() as i32 => i32, starts.as_ptr() => *const Text))
        {
            Ok(()) if options[0].contains("sm_") => {
                output!(library, program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
            }
            Ok(()) => output!(library, program, nvrtcGetPTXSize, nvrtcGetPTX),
            Err(error) => {
                let log = output!(library, program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)
                    .unwrap_or_default();
                Err(error.and(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n'])))
            }
        };
        nvrtc!(library, nvrtcDestroyProgram(&mut program => *mut usize)).and(binary)
    }
}
