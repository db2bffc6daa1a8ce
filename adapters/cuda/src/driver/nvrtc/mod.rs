//! NVIDIA's run-time compiler for CUDA C++.
//!
//! Its library is looked for at start-up, but only loaded when a program needs it, and it then
//! stays loaded. Any number of threads may compile at once, since each has a program of its own.

mod search;

pub use search::library_file;

use super::table::{SUCCESS, Status, checked_function_table};
use cudarc::nvrtc::sys::{self, nvrtcProgram};
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use ur_adapter_sdk::prelude::*;

checked_function_table! { Api matches sys with nvrtcResult {
    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    fn nvrtcGetNumSupportedArchs(count: *mut c_int);
    fn nvrtcGetSupportedArchs(architectures: *mut c_int);
    fn nvrtcCreateProgram(
        program: *mut nvrtcProgram, source: *const c_char, name: *const c_char,
        header_count: c_int, headers: *const *const c_char, header_names: *const *const c_char,
    );
    fn nvrtcDestroyProgram(program: *mut nvrtcProgram);
    fn nvrtcCompileProgram(program: nvrtcProgram, count: c_int, options: *const *const c_char);
    fn nvrtcGetCUBINSize(program: nvrtcProgram, bytes: *mut usize);
    fn nvrtcGetCUBIN(program: nvrtcProgram, cubin: *mut c_char);
    fn nvrtcGetPTXSize(program: nvrtcProgram, bytes: *mut usize);
    fn nvrtcGetPTX(program: nvrtcProgram, ptx: *mut c_char);
    fn nvrtcGetProgramLogSize(program: nvrtcProgram, bytes: *mut usize);
    fn nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
}}

#[must_use]
pub struct Outcome {
    function: &'static str,
    /// This is `None` if the library lacks the function.
    status: Option<Status>,
}

impl Outcome {
    fn check(self) -> Result {
        let function = self.function;
        match self.status {
            Some(SUCCESS) => Ok(()),
            Some(status) => {
                let error = error!(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "{function} fails");
                Err(error.with_driver_code(status))
            }
            None => Err(error!(
                UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
                "NVRTC has no {function}"
            )),
        }
    }
}

pub struct Compiler {
    api: Api,
    identity: String,
    major_version: c_int,
}

/// What a compilation leaves.
pub struct Compiled {
    pub code: Vec<u8>,
    pub log: String,
}

impl Compiler {
    pub fn get() -> Result<&'static Self> {
        static LOADED: LazyLock<Result<Compiler>> = LazyLock::new(Compiler::load);
        LOADED.as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        let file = library_file()?;
        // SAFETY: the file has NVRTC's name, or the user has named it as NVRTC.
        let library = unsafe { open_for_good(file) }?;
        // SAFETY: the library is NVRTC, and the signatures are those that cudarc has from nvrtc.h.
        let api = unsafe { Api::find(library) };
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: the call only writes the two numbers.
        unsafe { api.nvrtcVersion(&mut major, &mut minor) }.check()?;

        // NVRTC asks for this library by name, which the dynamic linker cannot find in a wheel
        // unless it is loaded already. Elsewhere NVRTC finds it by itself.
        let builtins = file.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"));
        // SAFETY: the file is NVRTC's companion, by its name and its place.
        let _ = unsafe { open_for_good(&builtins) };

        // Patch releases report the same version, so the file's size tells them apart.
        let bytes = file.metadata().map_or(0, |metadata| metadata.len());
        Ok(Self {
            api,
            identity: format!("NVRTC {major}.{minor}, {bytes} bytes"),
            major_version: major,
        })
    }

    /// A text that changes whenever the compiler does.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Whether it takes `--no-cache`, without which it keeps its output in the driver's cache.
    pub fn has_own_cache(&self) -> bool {
        self.major_version >= 13
    }

    /// The architectures that this NVRTC compiles for, such as 90 for `sm_90`.
    pub fn architectures(&self) -> Result<Vec<usize>> {
        let mut count = 0;
        // SAFETY: the call only writes `count`.
        unsafe { self.api.nvrtcGetNumSupportedArchs(&mut count) }.check()?;
        let mut all = vec![0; count as usize];
        // SAFETY: `all` has room for as many numbers as NVRTC has just said.
        unsafe { self.api.nvrtcGetSupportedArchs(all.as_mut_ptr()) }.check()?;
        Ok(all.into_iter().map(|number| number as usize).collect())
    }

    /// Compiles `source`. A failure carries the compiler's log.
    pub fn compile(&self, source: &str, options: &[String], output: Output) -> Result<Compiled> {
        let mut program = Program::new(&self.api, &c_string(source))?;
        let outcome = program.compile(options);
        let log = program.log().unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let log = log.trim_end_matches(['\0', '\n']).to_owned();
        outcome.map_err(|error| error.and(&log))?;
        let code = match output {
            Output::Cubin => program.cubin()?,
            Output::Ptx => program.ptx()?,
        };
        Ok(Compiled { code, log })
    }
}

/// # Safety
///
/// The file is one of NVIDIA's libraries, whose initialisers may run in any process.
unsafe fn open_for_good(file: &Path) -> Result<&'static Library> {
    // SAFETY: the initialisers may run, by this function's contract, and the finalisers never do.
    match unsafe { Library::new(file) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(cause) => Err(error!(
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
            "cannot load {}: {cause:?}; install NVRTC again",
            file.display()
        )),
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

#[derive(Clone, Copy)]
pub enum Output {
    /// Machine code, which needs the option for an `sm_` architecture.
    Cubin,
    Ptx,
}

struct Program<'a> {
    api: &'a Api,
    raw: nvrtcProgram,
}

impl<'a> Program<'a> {
    fn new(api: &'a Api, source: &CStr) -> Result<Self> {
        let name = c"spirv.cu";
        let mut raw = null_mut();
        // SAFETY: NVRTC copies the two C strings, and there are no headers.
        unsafe {
            api.nvrtcCreateProgram(&mut raw, source.as_ptr(), name.as_ptr(), 0, null(), null())
        }
        .check()?;
        Ok(Self { api, raw })
    }

    fn compile(&mut self, options: &[String]) -> Result {
        let options: Vec<_> = options.iter().map(|option| c_string(option)).collect();
        let starts: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let count = starts.len() as c_int;
        // SAFETY: the program lives as long as `self`, and `starts` has `count` live C strings.
        unsafe {
            self.api
                .nvrtcCompileProgram(self.raw, count, starts.as_ptr())
        }
        .check()
    }

    fn cubin(&self) -> Result<Vec<u8>> {
        let mut bytes = 0;
        // SAFETY: the program lives as long as `self`, and the call only writes `bytes`.
        unsafe { self.api.nvrtcGetCUBINSize(self.raw, &mut bytes) }.check()?;
        let mut cubin = vec![0u8; bytes];
        // SAFETY: `cubin` has the size that NVRTC has just given.
        unsafe { self.api.nvrtcGetCUBIN(self.raw, cubin.as_mut_ptr().cast()) }.check()?;
        Ok(cubin)
    }

    fn ptx(&self) -> Result<Vec<u8>> {
        let mut bytes = 0;
        // SAFETY: the program lives as long as `self`, and the call only writes `bytes`.
        unsafe { self.api.nvrtcGetPTXSize(self.raw, &mut bytes) }.check()?;
        let mut ptx = vec![0u8; bytes];
        // SAFETY: `ptx` has the size that NVRTC has just given.
        unsafe { self.api.nvrtcGetPTX(self.raw, ptx.as_mut_ptr().cast()) }.check()?;
        Ok(ptx)
    }

    fn log(&self) -> Result<Vec<u8>> {
        let mut bytes = 0;
        // SAFETY: the program lives as long as `self`, and the call only writes `bytes`.
        unsafe { self.api.nvrtcGetProgramLogSize(self.raw, &mut bytes) }.check()?;
        let mut log = vec![0u8; bytes];
        // SAFETY: `log` has the size that NVRTC has just given.
        unsafe {
            self.api
                .nvrtcGetProgramLog(self.raw, log.as_mut_ptr().cast())
        }
        .check()?;
        Ok(log)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and this is its only handle.
        let _ = unsafe { self.api.nvrtcDestroyProgram(&mut self.raw) }.check();
    }
}
