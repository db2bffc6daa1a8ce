//! A program's code for one GPU: its binary, the module that it was loaded as, and how its last
//! build went. A program from SPIR-V has a [`Code`] in place of the first two.
//!
//! A module is loaded once and stays until the program ends, because kernels point into it. So a
//! later build only succeeds, whatever its options.

use crate::device_context::{DeviceContext, ensure_not_in_host_task};
use crate::driver::{Binary, Current, Function, JitOptions, Module};
use crate::kernel::{EntryPoint, Instance};
use crate::spirv::{Code, preload};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::backend::NativeHandle;
use ur_adapter_sdk::memory;
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::{self, Dialect, Spirv};

/// SYCL's compiler gives a kernel that uses the global offset a twin with this suffix.
const WITH_OFFSET: &str = "_with_offset";

pub struct DeviceProgram {
    pub context: Arc<DeviceContext>,
    /// There is none for SPIR-V, or after an import or a failed link.
    pub binary: Option<Binary>,
    module: OnceLock<Arc<Module>>,
    code: OnceLock<Arc<Code>>,
    /// This lock also lets only one build run at a time.
    last_build: Mutex<LastBuild>,
}

/// The last build, compilation or link.
#[derive(Default)]
struct LastBuild {
    options: CString,
    /// This is `None` until there has been one.
    outcome: Option<Result>,
}

impl DeviceProgram {
    pub fn new(context: &Arc<DeviceContext>, binary: Option<Binary>) -> Self {
        Self {
            context: context.clone(),
            binary,
            module: OnceLock::new(),
            code: OnceLock::new(),
            last_build: Mutex::default(),
        }
    }

    /// Wraps a module of the program's, which counts as built.
    pub fn import(context: &Arc<DeviceContext>, native: NativeHandle<ur_program_handle_t>) -> Self {
        let module = Module::import(&context.handle, native);
        Self {
            context: context.clone(),
            binary: None,
            module: Arc::new(module).into(),
            code: OnceLock::new(),
            last_build: Mutex::new(LastBuild {
                options: CString::default(),
                outcome: Some(Ok(())),
            }),
        }
    }

    pub fn is_built(&self) -> bool {
        self.module.get().is_some() || self.code.get().is_some()
    }

    pub fn module(&self) -> Result<&Arc<Module>> {
        self.module.get().ok_or_else(not_built)
    }

    pub fn code(&self) -> Result<&Arc<Code>> {
        self.code.get().ok_or_else(not_built)
    }

    pub fn require_binary(&self) -> Result<&Binary> {
        let code = UR_RESULT_ERROR_INVALID_PROGRAM;
        self.binary
            .as_ref()
            .ok_or_else(|| error!(code, "the program has no binary"))
    }

    /// Runs a step of a build unless one has succeeded, and keeps its outcome for the log.
    pub fn attempt(&self, options: &CStr, step: impl FnOnce() -> Result) -> Result {
        let mut last_build = self.last_build.lock();
        let outcome = if self.is_built() { Ok(()) } else { step() };
        *last_build = LastBuild {
            options: options.into(),
            outcome: Some(outcome.clone()),
        };
        outcome
    }

    /// Links `spirv` if the program is that, and otherwise loads the binary.
    pub fn build(&self, spirv: Option<&Spirv>, options: &CStr) -> Result {
        self.attempt(options, || {
            ensure_not_in_host_task()?;
            match spirv {
                Some(spirv) => self.link(spirv, jit_options(options)),
                None => self.load(jit_options(options)),
            }
        })
    }

    fn link(&self, spirv: &Spirv, options: JitOptions) -> Result {
        let translation = spirv.translate_lazily(spirv::options(Dialect::Cuda))?;
        let code = Arc::new(Code::new(&self.context, translation, options)?);
        preload::register(&code);
        self.code.get_or_init(|| code);
        Ok(())
    }

    fn load(&self, options: JitOptions) -> Result {
        let module = self.context.load_module(self.require_binary()?, options)?;
        self.module.get_or_init(|| Arc::new(module));
        Ok(())
    }

    pub fn build_info(&self, query: ur_program_build_info_t, reply: &mut Reply) -> Result {
        let binary_type = if self.is_built() {
            UR_PROGRAM_BINARY_TYPE_EXECUTABLE
        } else {
            UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT
        };
        let LastBuild { options, outcome } = &*self.last_build.lock();
        ur_adapter_sdk::build_info(outcome.as_ref(), binary_type, options, query, reply)
    }

    pub fn function(&self, current: &Current, symbol: &CStr) -> Result<Option<Function>> {
        Function::find(current, self.module()?, symbol)
    }

    /// The code of the kernel whose function `plain` has this symbol, with its twin if it has one.
    pub fn instance(&self, current: &Current, symbol: &CStr, plain: Function) -> Result<Instance> {
        let plain = EntryPoint::new(plain)?;
        let twin_symbol = [symbol.to_bytes(), WITH_OFFSET.as_bytes()].concat();
        let twin_symbol = CString::new(twin_symbol).unwrap_or_default();
        let with_offset = match self.function(current, &twin_symbol)? {
            Some(twin) => Some(EntryPoint::new(twin)?),
            None => None,
        };
        Ok(Instance {
            context: self.context.clone(),
            plain,
            with_offset,
            translated: None,
        })
    }

    /// The names of the module's kernels, sorted, and without their twins.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let current = self.context.enter()?;
        let mut names = BTreeSet::new();
        for function in Function::all_in(&current, self.module()?)? {
            names.insert(function.name()?.to_string_lossy().into_owned());
        }
        let is_twin = |name: &str| {
            name.strip_suffix(WITH_OFFSET)
                .is_some_and(|plain| names.contains(plain))
        };
        Ok(names
            .iter()
            .filter(|name| !is_twin(name))
            .cloned()
            .collect())
    }
}

impl Drop for DeviceProgram {
    /// The program's kernels are gone, so nothing shares the module. Their launches may be pending.
    fn drop(&mut self) {
        let module = self.module.take().and_then(Arc::into_inner);
        let Some(module) = module.filter(Module::is_owned) else {
            return;
        };
        let context = self.context.clone();
        memory::release(move || match context.enter_when_idle() {
            Some(_current) => drop(module),
            None => module.leak(),
        });
    }
}

fn not_built() -> Error {
    error!(
        UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
        "build the program first"
    )
}

/// Picks out `-maxrregcount=N`, the one build option that means something to the driver.
pub fn jit_options(options: &CStr) -> JitOptions {
    JitOptions {
        max_registers: max_registers(options),
    }
}

fn max_registers(options: &CStr) -> Option<usize> {
    let (_, rest) = options.to_str().ok()?.split_once("maxrregcount")?;
    let number = rest.split(['=', ' ']).find(|word| !word.is_empty())?;
    number.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_register_limit_is_found_among_other_options() {
        assert_eq!(max_registers(c"-O2 --maxrregcount=32 -g"), Some(32));
        assert_eq!(max_registers(c"-maxrregcount 32"), Some(32));
        assert_eq!(max_registers(c"-O2"), None);
    }
}
