//! For back ends that compile SPIR-V by translating it.
//!
//! A [`Spirv`] holds a program's modules until they are built. Specialization constants change the
//! modules, so they are refused once there is a translation.
//!
//! A back end builds a program in one of three ways, and the first that succeeds stands for good:
//!
//! | Method | Source | A kernel that cannot be translated |
//! |---|---|---|
//! | [`Spirv::translate_lazily`] | One for each kernel, when it is asked for | Fails alone |
//! | [`Spirv::translate_all`] | One for the program | Fails alone |
//! | [`Spirv::translate`] | One for the program | Fails the build |

mod dump;
pub mod image;
mod lazy;

pub use dump::Dump;
pub use lazy::LazyTranslation;

use crate::{Error, Result};
use parking_lot::Mutex;
use std::ffi::CStr;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;
use ur_api::*;
use ur_spirv::{Module, Program};

pub use ur_spirv::{
    Buffer, Dialect, GENERIC_SPACE_EXTENSION, Kernel, NVRTC_OPTIONS, Options, Refusal,
    TRANSLATED_EXTENSION, Translation, Variable,
};

/// The answer to `UR_DEVICE_INFO_IL_VERSION` for a device that translates.
pub const VERSIONS: &str = "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4";
/// What a device that translates adds to its extensions.
pub const EXTENSIONS: &str = "cl_khr_il_program cl_intel_devicelib_assert";

/// The modules of one program. Threads may share it; a method waits while another translates.
pub struct Spirv {
    modules: Mutex<Vec<Module>>,
    translation: OnceLock<Translation>,
    lazy_translation: OnceLock<Arc<LazyTranslation>>,
}

/// The options for a dialect, with the user's choice in `UR_SPIRV_FAST_MATH`.
pub fn options(dialect: Dialect) -> Options {
    static PREFERS_SPEED: LazyLock<bool> = LazyLock::new(|| {
        setting::parse("UR_SPIRV_FAST_MATH", setting::switch)
            .inspect_err(|problem| tracing::warn!("{problem}"))
            == Ok(Some(true))
    });
    let mut options = Options::new(dialect);
    options.prefers_speed = *PREFERS_SPEED;
    options
}

/// Whether the kernels of a module may keep anything between launches. One that cannot be read
/// counts as if they may.
pub(crate) fn has_mutable_variables(il: &[u8]) -> bool {
    let link = |module| Program::link(&[module], Options::new(Dialect::Cuda));
    let program = Module::new(il).and_then(link);
    !program.is_ok_and(|program| !program.has_mutable_variables())
}

fn as_error(code: ur_result_t) -> impl Fn(ur_spirv::Error) -> Error {
    move |cause| Error::new(code, cause.to_string())
}

fn build_failure(cause: ur_spirv::Error) -> Error {
    as_error(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE)(cause)
}

/// Joins the reasons for which kernels are refused, a line for each.
fn one_to_a_line(reasons: impl IntoIterator<Item = impl ToString>) -> String {
    let lines: Vec<_> = reasons.into_iter().map(|line| line.to_string()).collect();
    lines.join("\n")
}

fn log_of(refusals: &[Refusal]) -> String {
    one_to_a_line(refusals.iter().map(|refusal| &refusal.error))
}

impl Spirv {
    fn of(modules: Vec<Module>) -> Self {
        Self {
            modules: Mutex::new(modules),
            translation: OnceLock::new(),
            lazy_translation: OnceLock::new(),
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
            self.translation.get().is_none() && self.lazy_translation.get().is_none(),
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
        self.translate_once(|modules| ur_spirv::translate(modules, dialect).map_err(build_failure))
    }

    /// Like [`Self::translate`], but it leaves out the kernels that are refused, and fails only if
    /// that is all of them.
    pub fn translate_all(&self, options: Options) -> Result<&Translation> {
        self.translate_once(|modules| {
            let program = Program::link(modules, options).map_err(build_failure)?;
            let mut translation = program.translate_all().map_err(build_failure)?;
            if translation.kernels.is_empty() && !translation.refusals.is_empty() {
                let log = log_of(&translation.refusals);
                return Err(Error::new(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, log));
            }
            translation.variables = program.variables().into();
            Ok(translation)
        })
    }

    fn translate_once(
        &self,
        translate: impl FnOnce(&[Module]) -> Result<Translation>,
    ) -> Result<&Translation> {
        let modules = self.modules.lock();
        if let Some(translation) = self.translation.get() {
            return Ok(translation);
        }
        let start = Instant::now();
        let translation = translate(&modules)?;
        tracing::debug!("translated a program in {} µs", start.elapsed().as_micros());
        Ok(self.translation.get_or_init(|| translation))
    }

    /// Links the modules, and leaves each kernel to be translated when it is needed. It fails if
    /// all kernels are refused.
    pub fn translate_lazily(&self, options: Options) -> Result<&Arc<LazyTranslation>> {
        let modules = self.modules.lock();
        if let Some(translation) = self.lazy_translation.get() {
            return Ok(translation);
        }
        let translation = LazyTranslation::new(&modules, options)?;
        Ok(self.lazy_translation.get_or_init(|| Arc::new(translation)))
    }

    fn translation(&self) -> Result<&Translation> {
        self.translation.get().ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "build the program first"
            )
        })
    }

    /// The names of the kernels of a translated program, with those that are refused.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        if let Some(lazy) = self.lazy_translation.get() {
            return Ok(lazy.kernel_names().map(Into::into).collect());
        }
        let translation = self.translation()?;
        let translated = translation.kernels.iter().map(|kernel| &kernel.name);
        let refused = translation.refusals.iter().map(|refusal| &refusal.kernel);
        Ok(translated.chain(refused).cloned().collect())
    }

    /// The kernel of this name in a translated program, if there is one. For one that is refused,
    /// the error says why.
    pub fn kernel(&self, name: &CStr) -> Result<Option<&Kernel>> {
        if let Some(lazy) = self.lazy_translation.get() {
            let Some(index) = lazy.index_of(name) else {
                return Ok(None);
            };
            return Ok(lazy.kernel(index)?.kernels.first());
        }
        let translation = self.translation()?;
        let is_wanted = |other: &str| other.as_bytes() == name.to_bytes();
        let mut refusals = translation.refusals.iter();
        if let Some(refusal) = refusals.find(|refusal| is_wanted(&refusal.kernel)) {
            return Err(build_failure(refusal.error.clone()));
        }
        let mut kernels = translation.kernels.iter();
        Ok(kernels.find(|kernel| is_wanted(&kernel.name)))
    }

    /// The log of a build that has succeeded: a line for each kernel that is refused. After
    /// [`Self::translate_lazily`], it translates every kernel to find out.
    pub fn build_log(&self) -> String {
        match (self.lazy_translation.get(), self.translation.get()) {
            (Some(lazy), _) => lazy.build_log(),
            (None, Some(translation)) => log_of(&translation.refusals),
            (None, None) => String::new(),
        }
    }

    /// The global variable of this name in a translated program.
    pub fn variable(&self, name: &CStr) -> Result<&Variable> {
        let variables = match self.lazy_translation.get() {
            Some(lazy) => lazy.variables(),
            None => &self.translation()?.variables,
        };
        let mut variables = variables.iter();
        let found = variables.find(|variable| variable.name.as_bytes() == name.to_bytes());
        found.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "the program has no global variable {name:?}"
            )
        })
    }
}
