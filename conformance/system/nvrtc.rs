//! The translation of each module in `programs/spvasm`, and of the kernels that use images, compiles
//! under the real NVRTC.
//!
//! NVRTC needs no GPU, so this is as far as CI can follow CUDA C++. The oldest architectures lack
//! instructions that the library uses elsewhere, and each needs its own release of NVRTC.

use crate::support::*;
use libloading::Library;
use std::ffi::{CString, c_char, c_int};
use ur_spirv::{Dialect, Module, NVRTC_OPTIONS, Options, Program, Translation};

tests!(
    modules_compile_for_sm_90,
    modules_compile_for_the_oldest_gpus_of_cuda_13,
    modules_compile_for_the_oldest_gpus_of_cuda_12,
    kernels_with_images_compile,
    kernels_with_bindless_images_compile,
    every_module_is_a_case_of_the_suite
);

const MODULES: &str = "conformance/programs/spvasm";

struct Nvrtc(Library);

/// Calls a function of NVRTC whose parameters have these types, and gives its result code.
macro_rules! nvrtc {
    ($nvrtc:expr, $function:ident($($argument:expr => $type:ty),*)) => {
        // SAFETY: the types are those of nvrtc.h, and each use passes pointers to live memory of
        // the size that the function asks for.
        unsafe {
            let name = stringify!($function);
            let function = $nvrtc.0.get::<unsafe extern "C" fn($($type),*) -> c_int>(name);
            function.unwrap()($($argument),*)
        }
    };
}

impl Nvrtc {
    fn open(file: PathBuf) -> Self {
        let file = need(file, "run `cargo xtask test`");
        // SAFETY: NVRTC's initialisers need nothing of the process.
        let library = unsafe { Library::new(file) };
        Self(library.unwrap())
    }

    fn of_cuda_13() -> Self {
        let mut folders = oneapi("2026.1", "lib").read_dir().unwrap();
        let python = folders.find_map(|entry| {
            let packages = entry.unwrap().path().join("site-packages");
            packages.exists().then_some(packages)
        });
        let folder = python.unwrap().join("nvidia/cu13/lib");
        // This NVRTC does not look beside itself for its built-ins, so they must be loaded already.
        std::mem::forget(Self::open(folder.join("libnvrtc-builtins.so.13.0")));
        Self::open(folder.join("libnvrtc.so.13"))
    }

    fn of_cuda_12() -> Self {
        Self::open(nvrtc_12_folder().join("libnvrtc.so.12"))
    }

    /// Compiles to machine code, so that inline PTX is checked too. The error is NVRTC's log.
    fn compile(&self, translation: &Translation, architecture: &str) -> Result<(), String> {
        type Handle = *mut c_void;
        type Text = *const c_char;
        let target = format!("--gpu-architecture={architecture}");
        let options = [NVRTC_OPTIONS, &translation.compiler_options, &[&target]].concat();
        let options = Vec::from_iter(options.iter().map(|&text| CString::new(text).unwrap()));
        let options = Vec::from_iter(options.iter().map(|text| text.as_ptr()));
        let source = CString::new(&*translation.source).unwrap();

        let mut program = null_mut();
        let created = nvrtc!(self, nvrtcCreateProgram(
            &mut program => *mut Handle, source.as_ptr() => Text, null() => Text,
            0 => c_int, null() => *const Text, null() => *const Text
        ));
        assert_eq!(created, 0);
        let compiled = nvrtc!(self, nvrtcCompileProgram(
            program => Handle, options.len() as c_int => c_int, options.as_ptr() => *const Text
        ));
        let mut bytes = 0;
        nvrtc!(self, nvrtcGetProgramLogSize(program => Handle, &mut bytes => *mut usize));
        let mut log = vec![0; bytes];
        nvrtc!(self, nvrtcGetProgramLog(program => Handle, log.as_mut_ptr() => *mut u8));
        nvrtc!(self, nvrtcDestroyProgram(&mut program => *mut Handle));
        match compiled {
            0 => Ok(()),
            _ => Err(String::from_utf8_lossy(&log).into()),
        }
    }
}

fn text_of(name: &str) -> String {
    fs::read_to_string(repository(&format!("{MODULES}/{name}.spvasm"))).unwrap()
}

/// The modules that have kernels.
fn names() -> Vec<String> {
    let mut names = Vec::new();
    for entry in repository(MODULES).read_dir().unwrap() {
        let file_name = entry.unwrap().file_name().into_string().unwrap();
        names.extend(file_name.strip_suffix(".spvasm").map(String::from));
    }
    names.retain(|name| text_of(name).contains("OpEntryPoint"));
    names.sort();
    names
}

/// The module with this name, and those that it links with.
fn modules(name: &str) -> Vec<Module> {
    let binary = fs::read(repository(&format!("{MODULES}/generated/{name}.spv"))).unwrap();
    let mut all = vec![Module::new(&binary).unwrap()];
    for line in text_of(name).lines() {
        if let Some(library) = line.strip_prefix("; links with ") {
            all.extend(modules(library));
        }
    }
    all
}

fn compile_module(nvrtc: &Nvrtc, name: &str, architecture: &str) -> Result<(), String> {
    let translation = Program::link(&modules(name), Options::new(Dialect::Cuda))
        .and_then(|program| program.translate_all())
        .map_err(|error| error.to_string())?;
    if translation.refusals.len() != text_of(name).matches("; refused for ").count() {
        return Err(format!("the refusals are {:?}", translation.refusals));
    }
    nvrtc.compile(&translation, architecture)
}

fn modules_compile(nvrtc: Nvrtc, architecture: &str) {
    let mut faults = Vec::new();
    for name in names() {
        if let Err(fault) = compile_module(&nvrtc, &name, architecture) {
            faults.push(format!("{name}: {fault}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn modules_compile_for_sm_90() {
    modules_compile(Nvrtc::of_cuda_13(), "sm_90");
}

fn modules_compile_for_the_oldest_gpus_of_cuda_13() {
    modules_compile(Nvrtc::of_cuda_13(), "sm_75");
}

fn modules_compile_for_the_oldest_gpus_of_cuda_12() {
    modules_compile(Nvrtc::of_cuda_12(), "sm_50");
}

fn all_kernels_compile(nvrtc: &Nvrtc, file: &Path, architecture: &str) {
    let modules = crate::spirv::modules_in(file);
    let mut kernel_count = 0;
    for module in modules {
        let module = Module::new(&module).unwrap();
        let program = Program::link(&[module], Options::new(Dialect::Cuda)).unwrap();
        let translation = program.translate_all().unwrap();
        assert!(
            translation.refusals.is_empty(),
            "{:?}",
            translation.refusals
        );
        kernel_count += translation.kernels.len();
        if let Err(log) = nvrtc.compile(&translation, architecture) {
            panic!("{log}");
        }
    }
    assert!(kernel_count > 10, "{file:?} has {kernel_count} kernels");
}

fn kernels_with_images_compile() {
    let module = repository("conformance/programs/kernels/generated/images.spv");
    all_kernels_compile(&Nvrtc::of_cuda_13(), &module, "sm_90");
    all_kernels_compile(&Nvrtc::of_cuda_12(), &module, "sm_50");
}

fn kernels_with_bindless_images_compile() {
    let program = crate::sycl::program("bindless");
    all_kernels_compile(&Nvrtc::of_cuda_13(), &program, "sm_90");
}

/// The suite lists the modules by hand, so one could be forgotten there.
fn every_module_is_a_case_of_the_suite() {
    let listing = tool("ur-conformance").args("--list spvasm::").succeeds();
    let cases = listing.stdout.replace("spvasm::", "");
    assert_eq!(Vec::from_iter(cases.lines()), names());
}
