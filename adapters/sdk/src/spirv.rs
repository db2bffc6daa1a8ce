//! For back ends that compile SPIR-V by translating it.

use crate::{Error, Result};
use parking_lot::Mutex;
use std::ffi::CStr;
use std::sync::OnceLock;
use ur_api::*;
use ur_spirv::Module;

pub use ur_spirv::{Dialect, Kernel, NVRTC_OPTIONS, Translation, Variable};

/// For `UR_DEVICE_INFO_IL_VERSION`.
pub const VERSIONS: &str = "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4";
/// What a device that translates adds to its extensions.
pub const EXTENSIONS: &str = "cl_khr_il_program cl_intel_devicelib_assert";

/// The modules of one program.
pub struct Spirv {
    modules: Mutex<Vec<Module>>,
    translation: OnceLock<Translation>,
}

fn as_error(code: ur_result_t) -> impl Fn(ur_spirv::Error) -> Error {
    move |cause| Error::new(code, cause.to_string())
}

impl Spirv {
    fn of(modules: ur_spirv::Result<Vec<Module>>) -> Result<Self> {
        let modules = modules.map_err(as_error(UR_RESULT_ERROR_INVALID_BINARY))?;
        Ok(Self {
            modules: modules.into(),
            translation: OnceLock::new(),
        })
    }

    pub fn new(il: &[u8]) -> Result<Self> {
        Self::of(Module::new(il).map(|module| vec![module]))
    }

    /// `None` unless `binary` is from [`Self::binary`].
    pub fn from_binary(binary: &[u8]) -> Option<Result<Self>> {
        Module::unpack(binary).map(Self::of)
    }

    pub fn link(parts: &[&Self]) -> Self {
        let modules = parts.iter().flat_map(|part| part.modules.lock().clone());
        Self {
            modules: Vec::from_iter(modules).into(),
            translation: OnceLock::new(),
        }
    }

    pub fn binary(&self) -> Vec<u8> {
        Module::pack(&self.modules.lock())
    }

    pub fn il(&self) -> Vec<u8> {
        if let [module] = &self.modules.lock()[..] {
            module.bytes()
        } else {
            Vec::new()
        }
    }

    pub fn specialize(&self, id: u32, value: &[u8]) -> Result {
        let mut modules = self.modules.lock();
        ensure!(
            self.translation.get().is_none(),
            UR_RESULT_ERROR_INVALID_OPERATION,
            "set specialization constants before building"
        );
        if let Some(bytes) = modules.iter().find_map(|module| module.constant_bytes(id)) {
            let given = value.len();
            let code = UR_RESULT_ERROR_INVALID_VALUE;
            ensure!(
                given == bytes,
                code,
                "specialization constant {id} has {bytes} bytes, not {given}"
            );
        }
        let outcome = modules
            .iter_mut()
            .map(|module| module.specialize(id, value))
            .reduce(|one, other| one.or(other));
        outcome
            .unwrap_or(Ok(()))
            .map_err(as_error(UR_RESULT_ERROR_INVALID_SPEC_ID))
    }

    /// The first translation that succeeds is the program's for good.
    pub fn translate(&self, dialect: Dialect) -> Result<&Translation> {
        let modules = self.modules.lock();
        if let Some(translation) = self.translation.get() {
            return Ok(translation);
        }
        let start = std::time::Instant::now();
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

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self
            .translation()?
            .kernels
            .iter()
            .map(|kernel| kernel.name.clone())
            .collect())
    }

    pub fn kernel(&self, name: &CStr) -> Result<Option<&Kernel>> {
        Ok(self
            .translation()?
            .kernels
            .iter()
            .find(|kernel| kernel.name.as_bytes() == name.to_bytes()))
    }

    pub fn variable(&self, name: &CStr) -> Result<&Variable> {
        let found = self
            .translation()?
            .variables
            .iter()
            .find(|variable| variable.name.as_bytes() == name.to_bytes());
        found.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "the program has no global variable {name:?}"
            )
        })
    }
}
