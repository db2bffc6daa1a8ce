//! For back ends that compile SPIR-V by translating it.
//!
//! A [`Spirv`] holds a program's modules until they are built. Specialization constants change the
//! modules, so they are refused once there is a translation.

use crate::{Error, Result};
use parking_lot::Mutex;
use std::ffi::CStr;
use std::sync::OnceLock;
use std::time::Instant;
use ur_api::*;
use ur_spirv::Module;

pub use ur_spirv::{Dialect, Kernel, NVRTC_OPTIONS, Translation, Variable};

/// The answer to `UR_DEVICE_INFO_IL_VERSION` for a device that translates.
pub const VERSIONS: &str = "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4";
/// What a device that translates adds to its extensions.
pub const EXTENSIONS: &str = "cl_khr_il_program cl_intel_devicelib_assert";

/// The modules of one program. Threads may share it; a method waits while another translates.
pub struct Spirv {
    modules: Mutex<Vec<Module>>,
    translation: OnceLock<Translation>,
}

fn as_error(code: ur_result_t) -> impl Fn(ur_spirv::Error) -> Error {
    move |cause| Error::new(code, cause.to_string())
}

impl Spirv {
    fn of(modules: Vec<Module>) -> Self {
        Self {
            modules: Mutex::new(modules),
            translation: OnceLock::new(),
        }
    }

    /// Takes one module, as `urProgramCreateWithIL` gives it.
    pub fn new(il: &[u8]) -> Result<Self> {
        let module = Module::new(il).map_err(as_error(UR_RESULT_ERROR_INVALID_BINARY))?;
        Ok(Self::of(vec![module]))
    }

    /// Takes back what [`Self::binary`] gave, or returns `None` for any other kind of binary.
    pub fn from_binary(binary: &[u8]) -> Option<Result<Self>> {
        let modules = Module::unpack(binary)?.map_err(as_error(UR_RESULT_ERROR_INVALID_BINARY));
        Some(modules.map(Self::of))
    }

    /// A program of all the parts' modules. Their symbols are resolved when it is translated.
    pub fn link(parts: &[&Self]) -> Self {
        let modules = parts.iter().flat_map(|part| part.modules.lock().clone());
        Self::of(modules.collect())
    }

    /// The program's binary, which holds its modules and no device's code.
    pub fn binary(&self) -> Vec<u8> {
        Module::pack(&self.modules.lock())
    }

    /// The program's IL. A linked program has none.
    pub fn il(&self) -> Vec<u8> {
        match self.modules.lock().as_slice() {
            [module] => module.bytes(),
            _ => Vec::new(),
        }
    }

    /// Sets a specialization constant in each module that has it. It fails if none has.
    pub fn specialize(&self, id: u32, value: &[u8]) -> Result {
        let mut modules = self.modules.lock();
        ensure!(
            self.translation.get().is_none(),
            UR_RESULT_ERROR_INVALID_OPERATION,
            "set specialization constants before building"
        );
        if let Some(bytes) = modules.iter().find_map(|module| module.constant_bytes(id)) {
            let given = value.len();
            ensure!(
                given == bytes,
                UR_RESULT_ERROR_INVALID_VALUE,
                "specialization constant {id} has {bytes} bytes, not {given}"
            );
        }
        let outcomes = modules
            .iter_mut()
            .map(|module| module.specialize(id, value));
        let any_success = outcomes.reduce(|earlier, later| earlier.or(later));
        any_success
            .unwrap_or(Ok(()))
            .map_err(as_error(UR_RESULT_ERROR_INVALID_SPEC_ID))
    }

    /// Translates the modules. The first translation that succeeds is the program's for good.
    pub fn translate(&self, dialect: Dialect) -> Result<&Translation> {
        let modules = self.modules.lock();
        if let Some(translation) = self.translation.get() {
            return Ok(translation);
        }
        let start = Instant::now();
        let translation = ur_spirv::translate(&modules, dialect)
            .map_err(as_error(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE))?;
        tracing::debug!("translated a program in {} µs", start.elapsed().as_micros());
        Ok(self.translation.get_or_init(|| translation))
    }

    fn translation(&self) -> Result<&Translation> {
        self.translation.get().ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "build the program first"
            )
        })
    }

    /// The names of the kernels of a translated program.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let kernels = self.translation()?.kernels.iter();
        Ok(kernels.map(|kernel| kernel.name.clone()).collect())
    }

    /// The kernel of this name in a translated program, if there is one.
    pub fn kernel(&self, name: &CStr) -> Result<Option<&Kernel>> {
        let mut kernels = self.translation()?.kernels.iter();
        Ok(kernels.find(|kernel| kernel.name.as_bytes() == name.to_bytes()))
    }

    /// The global variable of this name in a translated program.
    pub fn variable(&self, name: &CStr) -> Result<&Variable> {
        let mut variables = self.translation()?.variables.iter();
        let found = variables.find(|variable| variable.name.as_bytes() == name.to_bytes());
        found.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "the program has no global variable {name:?}"
            )
        })
    }
}
