//! A SPIR-V program on one GPU: a module for each kernel that has been needed, and the variables.
//!
//! Each kernel is compiled once and loaded once. Threads wait for each other only if they need the
//! same one. A module stays until the program ends, because kernels point into it.

use super::compile::Request;
use super::globals::Globals;
use crate::device_context::DeviceContext;
use crate::driver::FunctionAttribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
use crate::driver::GpuAttribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK;
use crate::driver::{Binary, Function, JitOptions, Module, Span};
use parking_lot::Mutex;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::memory;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::{self, LazyTranslation, Translation, Variable};

/// One of the ways in which a kernel is compiled. Registers are shared by a block's threads, so a
/// large block may need a kernel that uses fewer than the compiler would like.
#[derive(Clone, Copy)]
pub enum Variant {
    Uncapped,
    For512Threads,
    For1024Threads,
}

impl Variant {
    pub const COUNT: usize = 3;

    /// The capped variant with the most registers that fits a block of this size.
    pub fn capped_for(threads: usize) -> Self {
        match threads {
            ..=512 => Self::For512Threads,
            _ => Self::For1024Threads,
        }
    }

    fn threads(self) -> Option<usize> {
        match self {
            Self::Uncapped => None,
            Self::For512Threads => Some(512),
            Self::For1024Threads => Some(1024),
        }
    }
}

/// A kernel is known here by its index in [`Self::translation`].
pub struct Code {
    pub translation: Arc<LazyTranslation>,
    context: Arc<DeviceContext>,
    build_options: JitOptions,
    globals: Option<Globals>,
    kernels: Vec<[Compilation; Variant::COUNT]>,
    /// See [`Self::native_module`].
    whole: Compilation,
}

#[derive(Default)]
struct Compilation {
    binary: OnceLock<Result<Binary>>,
    /// A failure to load is not kept, since it may come from a lack of memory.
    module: Mutex<Option<Arc<Module>>>,
}

impl Code {
    /// This compiles nothing.
    pub fn new(
        context: &Arc<DeviceContext>,
        translation: &Arc<LazyTranslation>,
        build_options: JitOptions,
    ) -> Result<Self> {
        let kernels = (0..translation.kernel_count()).map(|_| Default::default());
        Ok(Self {
            translation: translation.clone(),
            context: context.clone(),
            build_options,
            globals: Globals::new(context, translation.buffer())?,
            kernels: kernels.collect(),
            whole: Compilation::default(),
        })
    }

    /// What the SPIR-V says of a kernel, or why it is refused.
    pub fn description(&self, kernel: usize) -> Result<&spirv::Kernel> {
        Ok(&self.translation.kernel(kernel)?.kernels[0])
    }

    fn compile<'a>(
        &self,
        translation: &Translation,
        variant: Variant,
        compilation: &'a Compilation,
    ) -> Result<&'a Binary> {
        let gpu = self.context.gpu();
        let registers = gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?;
        let request = Request {
            translation,
            gpu,
            build_options: self.build_options,
            register_cap: variant.threads().map(|threads| registers / threads),
        };
        let outcome = compilation.binary.get_or_init(|| request.compile());
        outcome.as_ref().map_err(Error::clone)
    }

    fn load(&self, binary: &Binary, compilation: &Compilation) -> Result<Arc<Module>> {
        let mut module = compilation.module.lock();
        if let Some(loaded) = &*module {
            return Ok(loaded.clone());
        }
        // A limit on registers is in the binary already, also if that is PTX.
        let options = JitOptions {
            max_registers: None,
        };
        let loaded = self.context.load_module(binary, options)?;
        Ok(module.insert(Arc::new(loaded)).clone())
    }

    /// Compiles a kernel unless that has been tried. It does not wait for the GPU.
    pub fn binary(&self, kernel: usize, variant: Variant) -> Result<&Binary> {
        let compilation = &self.kernels[kernel][variant as usize];
        self.compile(self.translation.kernel(kernel)?, variant, compilation)
    }

    /// The first call for a variant of a kernel waits for all of the GPU's work.
    pub fn function(&self, kernel: usize, variant: Variant) -> Result<Function> {
        let compilation = &self.kernels[kernel][variant as usize];
        let module = self.load(self.binary(kernel, variant)?, compilation)?;
        let symbol = CString::new(&*self.description(kernel)?.symbol).unwrap_or_default();
        let current = self.context.enter()?;
        Function::find(&current, &module, &symbol)?.ok_or_else(|| {
            let code = UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
            error!(code, "the compiled kernel has no function {symbol:?}")
        })
    }

    /// The most threads of a block that the GPU and the kernel's source allow, with whichever
    /// variant that takes.
    pub fn max_threads(&self, kernel: usize) -> Result<usize> {
        let description = self.description(kernel)?;
        let required = description.required_size;
        let required = required.map(|size| size.into_iter().fold(1, usize::saturating_mul));
        let bounds = required.into_iter().chain(description.most_items());
        Ok(bounds.fold(self.context.limits.block[0], usize::min))
    }

    /// Loads a kernel, and returns the capped variants that some launch of it could need.
    pub fn variants_in_reach(&self, kernel: usize) -> Result<Vec<Variant>> {
        let function = self.function(kernel, Variant::Uncapped)?;
        let _current = self.context.enter()?;
        let fitting = function.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let too_large = fitting + 1..=self.max_threads(kernel)?;
        let mut variants: Vec<_> = too_large.map(Variant::capped_for).collect();
        variants.dedup_by_key(|variant| variant.threads());
        Ok(variants)
    }

    /// One module with all kernels, for a program that asks for the native handle. Its kernels could
    /// not find the global variables by themselves, so it is refused if there are any.
    pub fn native_module(&self) -> Result<Arc<Module>> {
        ensure!(
            self.globals.is_none(),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the global variables of a program from SPIR-V lie in no module, so it has no native \
             handle; find them with urProgramGetGlobalVariablePointer"
        );
        let binary = self.compile(
            &self.translation.all_kernels()?,
            Variant::Uncapped,
            &self.whole,
        )?;
        self.load(binary, &self.whole)
    }

    /// Why NVRTC has rejected kernels so far.
    pub fn rejections(&self) -> impl Iterator<Item = &Error> {
        let compilations = self.kernels.iter().flatten();
        compilations.filter_map(|compilation| compilation.binary.get()?.as_ref().err())
    }

    /// What a launch passes as the address of the global variables.
    pub fn globals_address(&self) -> Result<Address> {
        match &self.globals {
            Some(globals) => Ok(globals.slice(0, 0)?.start()),
            None => Ok(Address(0)),
        }
    }

    pub fn variable(&self, variable: &Variable) -> Result<Span<'_>> {
        let Some(globals) = &self.globals else {
            let code = UR_RESULT_ERROR_INVALID_VALUE;
            return Err(error!(
                code,
                "the global variable {:?} is empty", variable.name
            ));
        };
        globals.slice(variable.offset, variable.bytes)
    }
}

impl Drop for Code {
    /// The program's kernels are gone, so nothing shares a module. Their launches may be pending.
    fn drop(&mut self) {
        let compilations = self
            .kernels
            .drain(..)
            .flatten()
            .chain([std::mem::take(&mut self.whole)]);
        let modules: Vec<_> = compilations
            .filter_map(|compilation| Arc::into_inner(compilation.module.into_inner()?))
            .collect();
        let globals = self.globals.take();
        if modules.is_empty() && globals.is_none() {
            return;
        }
        let context = self.context.clone();
        memory::release(move || match context.enter_when_idle() {
            Some(_current) => drop((modules, globals)),
            None => {
                modules.into_iter().for_each(Module::leak);
                globals.into_iter().for_each(Globals::leak);
            }
        });
    }
}
