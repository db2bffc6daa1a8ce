//! A SPIR-V program on one GPU: a module for each kernel that has been needed, and the variables.
//!
//! A module is loaded once, and stays until the program ends, because kernels point into it.

use super::ahead;
use super::binaries::{Binaries, Variant};
use super::globals::Globals;
use crate::device_context::DeviceContext;
use crate::driver::FunctionAttribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
use crate::driver::{Binary, Function, JitOptions, Module, Span};
use parking_lot::Mutex;
use std::ffi::CString;
use std::sync::{Arc, Once};
use ur_adapter_sdk::memory;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::{self, LazyTranslation, Variable};

/// A kernel is known here by its index in [`Self::translation`].
pub struct Code {
    pub translation: Arc<LazyTranslation>,
    pub binaries: Arc<Binaries>,
    context: Arc<DeviceContext>,
    globals: Option<Globals>,
    modules: Vec<[ModuleSlot; Variant::COUNT]>,
    /// See [`Self::native_module`].
    whole: ModuleSlot,
    compiling_ahead: Once,
}

/// A failure to load is not kept, since it may come from a lack of memory.
type ModuleSlot = Mutex<Option<Arc<Module>>>;

impl Code {
    /// This compiles nothing.
    pub fn new(
        context: &Arc<DeviceContext>,
        translation: &Arc<LazyTranslation>,
        build_options: JitOptions,
    ) -> Result<Self> {
        let modules = (0..translation.kernel_count()).map(|_| Default::default());
        Ok(Self {
            translation: translation.clone(),
            binaries: Arc::new(Binaries::new(translation, context.gpu(), build_options)?),
            context: context.clone(),
            globals: Globals::new(context, translation.buffer())?,
            modules: modules.collect(),
            whole: ModuleSlot::default(),
            compiling_ahead: Once::new(),
        })
    }

    /// What the SPIR-V says of a kernel, or why it is refused.
    pub fn description(&self, kernel: usize) -> Result<&spirv::Kernel> {
        Ok(&self.translation.kernel(kernel)?.kernels[0])
    }

    fn load(&self, binary: &Binary, slot: &ModuleSlot) -> Result<Arc<Module>> {
        let mut module = slot.lock();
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

    /// The first call for a variant of a kernel waits for all of the GPU's work.
    pub fn function(&self, kernel: usize, variant: Variant) -> Result<Function> {
        let compile_others = || {
            self.compiling_ahead
                .call_once(|| ahead::compile_after(&self.binaries, kernel));
        };
        let binary = self.binaries.get(kernel, variant, compile_others)?;
        let module = self.load(binary, &self.modules[kernel][variant as usize])?;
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
        if let Some(module) = &*self.whole.lock() {
            return Ok(module.clone());
        }
        self.load(&self.binaries.whole_program()?, &self.whole)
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
        let slots = self.modules.iter_mut().flatten().chain([&mut self.whole]);
        let modules: Vec<_> = slots
            .filter_map(|slot| Arc::into_inner(slot.get_mut().take()?))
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
