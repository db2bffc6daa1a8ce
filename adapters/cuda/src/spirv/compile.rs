//! From one kernel's source to its binary, by NVRTC or from the cache.
//!
//! The cache's key covers the compiler, its options and the whole source, so a stale entry is never
//! found. An entry keeps the compiler's report too, so that `UR_SPIRV_DUMP` can always show it.

use super::cache;
use crate::driver::nvrtc::{Compiler, Output};
use crate::driver::{Binary, Gpu, JitOptions};
use crate::limits::ComputeCapability;
use std::sync::LazyLock;
use std::time::Instant;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::{Dump, NVRTC_OPTIONS, Translation};

const OPTIONS_SETTING: &str = "UR_CUDA_NVRTC_OPTIONS";

static USER_OPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let text = setting::get(OPTIONS_SETTING).unwrap_or_default();
    let words = setting::parts(&text, &[' ', '\t', '\n']);
    words.map(Into::into).collect()
});

/// Makes a thread on which NVRTC can run. It recurses deeply, and expects a C program's stack.
pub fn compiler_thread() -> std::thread::Builder {
    let builder = std::thread::Builder::new().name("ur-cuda-compile".into());
    builder.stack_size(8 << 20)
}

/// What NVRTC is to compile for.
struct Target {
    option: String,
    output: Output,
}

impl Target {
    /// Machine code for the GPU, or if it is newer than NVRTC, PTX for the driver to compile.
    fn of(compiler: &Compiler, gpu: Gpu) -> Result<Self> {
        let architecture = ComputeCapability::of(gpu)?.architecture();
        let supported = compiler.architectures()?;
        match supported
            .into_iter()
            .filter(|&known| known <= architecture)
            .max()
        {
            Some(nearest) if nearest == architecture => Ok(Self {
                option: format!("--gpu-architecture=sm_{nearest}"),
                output: Output::Cubin,
            }),
            Some(nearest) => Ok(Self {
                option: format!("--gpu-architecture=compute_{nearest}"),
                output: Output::Ptx,
            }),
            None => Err(error!(
                UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
                "this NVRTC cannot compile for sm_{architecture}; install nvidia-cuda-nvrtc-cu12, \
                 and name its folder in {}",
                nvidia::NVRTC_SETTING
            )),
        }
    }
}

/// A source, and all else that decides its binary.
pub struct Request<'a> {
    pub translation: &'a Translation,
    pub gpu: Gpu,
    /// What the program's build options ask for.
    pub build_options: JitOptions,
    /// The most registers with which the launch at hand fits the GPU.
    pub register_cap: Option<usize>,
}

impl Request<'_> {
    /// Of an option that is given twice, NVRTC takes the last.
    fn options(&self, compiler: &Compiler, target: &Target) -> Vec<String> {
        let mut fixed = NVRTC_OPTIONS.to_vec();
        fixed.extend(&self.translation.compiler_options);
        // This has the log tell of registers and spills.
        fixed.push("--ptxas-options=--verbose");
        if self.translation.has_lines {
            fixed.push("--generate-line-info");
        }
        if compiler.has_own_cache() {
            fixed.push("--no-cache");
        }
        let limit_option = |limit| format!("--maxrregcount={limit}");
        let mut options = vec![target.option.clone()];
        options.extend(fixed.into_iter().map(String::from));
        options.extend(self.build_options.max_registers.map(limit_option));
        options.extend(USER_OPTIONS.iter().cloned());
        options.extend(self.register_cap.map(limit_option));
        options
    }

    /// `on_miss` is called before NVRTC is.
    pub fn compile(&self, on_miss: impl FnOnce()) -> Result<Binary> {
        let source = &self.translation.source;
        let first_kernel = self.translation.kernels.first();
        let name = first_kernel.map_or("", |kernel| &kernel.name);
        let compiler = Compiler::get()?;
        let target = Target::of(compiler, self.gpu)?;
        let options = self.options(compiler, &target);
        let command_line = options.join(" ");
        let key = cache::Key::of(&[Entry::LAYOUT, compiler.identity(), &command_line, source]);

        // The source is kept first, since the compiler may crash on it.
        let dump = Dump::new(name, &key);
        if let Some(dump) = &dump {
            dump.write("cu", source);
        }
        let report = |outcome: &str| {
            if let Some(dump) = &dump {
                let compiler = compiler.identity();
                let head = format!("kernel: {name}\ncompiler: {compiler}\noptions: {command_line}");
                dump.write("txt", &format!("{head}\n{outcome}\n"));
            }
        };

        if let Some(entry) = cache::read(&key).and_then(|bytes| Entry::parse(&bytes)) {
            tracing::debug!("found a kernel in the cache");
            report(&format!(
                "cache: found, so an earlier run compiled it\n{}",
                entry.report
            ));
            return Binary::new(&entry.code);
        }
        on_miss();
        let entry = Entry::compile(compiler, source, &options, target.output)
            .map_err(|cause| rejection(name, &cause))
            .inspect_err(|error| report(&error.to_string()))?;
        report(&format!("cache: not found\n{}", entry.report));
        cache::write(&key, &entry.to_bytes());
        Binary::new(&entry.code)
    }
}

fn rejection(kernel: &str, cause: &Error) -> Error {
    let error = error!(cause.code(), "NVRTC rejects the kernel {kernel:?}: {cause}")
        .with_driver_code(cause.driver_code());
    if USER_OPTIONS.is_empty() {
        error
    } else {
        let given = USER_OPTIONS.join(" ");
        error.with_advice(format_args!(
            "check {OPTIONS_SETTING}, which adds {given:?}"
        ))
    }
}

/// A compiled kernel, as the cache keeps it.
struct Entry {
    /// The compile time, and the compiler's own words on registers and spills.
    report: String,
    code: Vec<u8>,
}

impl Entry {
    /// This is part of the key, so that releases which share a cache never read each other's layout.
    const LAYOUT: &str = "report, NUL, code";

    fn compile(
        compiler: &Compiler,
        source: &str,
        options: &[String],
        output: Output,
    ) -> Result<Self> {
        let start = Instant::now();
        let compiled = compiler.compile(source, options, output)?;
        let time = start.elapsed();
        tracing::debug!("compiled a kernel in {} µs", time.as_micros());
        let log = match output {
            Output::Cubin => &compiled.log.replace('\0', ""),
            Output::Ptx => "registers and spills: unknown, since the driver compiles this PTX",
        };
        Ok(Self {
            report: format!("compile time: {} ms\n{log}", time.as_millis()),
            code: compiled.code,
        })
    }

    fn to_bytes(&self) -> Vec<u8> {
        [self.report.as_bytes(), b"\0", &self.code].concat()
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let nul = bytes.iter().position(|&byte| byte == 0)?;
        Some(Self {
            report: String::from_utf8_lossy(&bytes[..nul]).into(),
            code: bytes[nul + 1..].into(),
        })
    }
}
