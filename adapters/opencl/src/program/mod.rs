//! Programs. SPIR-V goes to the driver, or is translated to OpenCL C if the driver will not have it.

mod native;
mod translated;
mod variables;

pub use translated::Translated;

use crate::context::Shared;
use crate::kernel::{Kernel, Source};
use crate::prelude::*;
use native::Native;
use parking_lot::Mutex;
use std::ffi::CString;
use std::sync::{LazyLock, OnceLock};
use ur_adapter_sdk::spirv::{Spirv, Variable};
use variables::Variables;

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Auto,
    Native,
    Translate,
}

pub static ROUTE: LazyLock<Route> = LazyLock::new(|| {
    let routes = [
        ("auto", Route::Auto),
        ("native", Route::Native),
        ("translate", Route::Translate),
    ];
    let given = setting::parse("UR_OPENCL_SPIRV", |text| setting::choose(text, &routes));
    given
        .inspect_err(|problem| tracing::warn!("{problem}"))
        .ok()
        .flatten()
        .unwrap_or(Route::Auto)
});

/// It has the driver's program, or SPIR-V, or both.
pub struct Program {
    context: Arc<Shared>,
    device_count: usize,
    native: Option<Native>,
    spirv: Option<Spirv>,
    translated: OnceLock<Arc<Translated>>,
    /// The options and outcome of the last step that the driver's program had no part in.
    last: Mutex<Option<(CString, Result)>>,
}

impl Program {
    fn new(
        context: &Arc<Shared>,
        devices: usize,
        native: Option<Native>,
        spirv: Option<Spirv>,
    ) -> Self {
        Self {
            context: context.clone(),
            device_count: devices,
            native,
            spirv,
            translated: OnceLock::new(),
            last: None.into(),
        }
    }

    pub fn from_il(context: &Arc<Shared>, devices: &[&Device], il: &[u8]) -> Result<Self> {
        let native = || Native::from_il(context, devices, il);
        let (native, spirv) = match *ROUTE {
            Route::Native => (Some(native()?), None),
            Route::Translate => (None, Some(Spirv::new(il)?)),
            Route::Auto => match (native(), Spirv::new(il)) {
                (Err(_), Err(cause)) => return Err(cause),
                (native, spirv) => (native.ok(), spirv.ok()),
            },
        };
        Ok(Self::new(context, devices.len(), native, spirv))
    }

    pub fn from_binaries(
        context: &Arc<Shared>,
        devices: &[&Device],
        binaries: &[&[u8]],
    ) -> Result<Self> {
        Ok(match Spirv::from_binary(binaries[0]) {
            Some(spirv) => Self::new(context, devices.len(), None, Some(spirv?)),
            None => Self::new(
                context,
                devices.len(),
                Some(Native::from_binaries(context, devices, binaries)?),
                None,
            ),
        })
    }

    /// Also returns the native handles of its devices.
    pub fn import(context: &Arc<Shared>, import: Import) -> Result<(Self, Vec<usize>)> {
        let native = Native::new(context, Owned::import(import)?);
        let devices: Vec<_> = native.ask(CL_PROGRAM_DEVICES).list()?;
        Ok((
            Self::new(context, devices.len(), Some(native), None),
            devices,
        ))
    }

    pub fn link(
        context: &Arc<Shared>,
        devices: &[&Device],
        parts: &[&Self],
        options: &CStr,
    ) -> Result<(Self, Result)> {
        let natives: Option<Vec<_>> = parts.iter().map(|part| part.driver_s().ok()).collect();
        let spirv = parts
            .iter()
            .map(|part| part.spirv.as_ref())
            .collect::<Option<Vec<_>>>()
            .map(|parts| Spirv::link(&parts));
        let (native, outcome) =
            match natives.map(|parts| Native::link(context, devices, &parts, options)) {
                Some(Ok((native, outcome))) => (Some(native), Some(outcome)),
                Some(Err(refusal))
                    if spirv.is_none() || refusal.driver_code() == CL_INVALID_OPERATION =>
                {
                    return Err(refusal);
                }
                None if spirv.is_none() => {
                    return Err(error!(
                        UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
                        "translated SPIR-V can be linked only with other SPIR-V"
                    ));
                }
                refusal => (None, refusal.map(|refusal| refusal.map(drop))),
            };
        let program = Self::new(context, devices.len(), native, spirv);
        let outcome = program.or_else(outcome, options, |spirv| {
            program.translate(spirv, devices, options)
        });
        Ok((
            program,
            outcome.map_err(|error| error.with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE)),
        ))
    }

    /// Takes the step with the SPIR-V if the driver has not done it, or has rejected the module.
    fn or_else(
        &self,
        native: Option<Result>,
        options: &CStr,
        step: impl FnOnce(&Spirv) -> Result,
    ) -> Result {
        let is_rejected = |error: &Error| {
            matches!(
                error.driver_code(),
                CL_BUILD_PROGRAM_FAILURE
                    | CL_COMPILE_PROGRAM_FAILURE
                    | CL_LINK_PROGRAM_FAILURE
                    | CL_INVALID_BINARY
            )
        };
        let (spirv, rejection) = match (&self.spirv, native) {
            (Some(spirv), None) => (spirv, None),
            (Some(spirv), Some(Err(error))) if is_rejected(&error) => (spirv, Some(error)),
            (_, outcome) => return outcome.unwrap_or(Ok(())),
        };
        rejection.iter().for_each(|error| {
            tracing::info!("translating SPIR-V that the driver rejects: {error}")
        });
        let mut last = self.last.lock();
        let outcome = step(spirv).map_err(|cause| {
            rejection.map_or(cause.clone(), |error| {
                error.and(format_args!("translating it fails too: {cause}"))
            })
        });
        *last = Some((options.into(), outcome.clone()));
        outcome
    }

    fn translate(&self, spirv: &Spirv, devices: &[&Device], options: &CStr) -> Result {
        match self.translated.get() {
            Some(translated) => translated.build(devices, options),
            None => {
                let translated = Translated::new(&self.context, spirv, devices)?;
                translated
                    .build(devices, options)
                    .map(|()| _ = self.translated.set(translated.into()))
            }
        }
    }

    /// The driver's program from the caller's own IL or binary, unless the SPIR-V has taken its place.
    pub fn driver_s(&self) -> Result<&Native> {
        let native = self.native.as_ref().filter(|_| self.last.lock().is_none());
        native.ok_or_else(|| Error::unsupported("this for a program whose SPIR-V is translated"))
    }

    /// The SPIR-V, if it is what counts.
    fn own(&self) -> Option<&Spirv> {
        self.spirv.as_ref().filter(|_| self.driver_s().is_err())
    }

    fn translated(&self) -> Result<&Arc<Translated>> {
        self.translated.get().ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "build the program first"
            )
        })
    }

    /// For a translated program, a variable and the memory that holds it on a device.
    pub fn find_variable(
        &self,
        device: Id,
        name: &CStr,
    ) -> Result<Option<(Arc<Variables>, &Variable)>> {
        let Some(variable) = self.own().map(|spirv| spirv.variable(name)).transpose()? else {
            return Ok(None);
        };
        Ok(Some((self.translated()?.variables_on(device)?, variable)))
    }
}

impl backend::Native for Program {
    fn native(&self) -> Result<usize> {
        self.translated
            .get()
            .map_or_else(|| self.driver_s(), |translated| Ok(&translated.program))?
            .native()
    }
}

impl backend::Program<OpenCl> for Program {
    fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        let native = self
            .driver_s()
            .ok()
            .map(|native| native.build(devices, options));
        self.or_else(native, options, |spirv| {
            self.translate(spirv, devices, options)
        })
    }

    /// Translating waits for the link.
    fn compile(&self, devices: &[&Device], options: &CStr) -> Result {
        self.or_else(
            self.driver_s()
                .ok()
                .map(|native| native.compile(devices, options)),
            options,
            |_| Ok(()),
        )
    }

    fn build_info(
        &self,
        device: &Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result {
        if let Ok(native) = self.driver_s() {
            return native.build_info(device, query, reply);
        }
        let built = if self.translated.get().is_some() {
            UR_PROGRAM_BINARY_TYPE_EXECUTABLE
        } else {
            UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT
        };
        let (options, outcome) = self.last.lock().clone().unzip();
        ur_adapter_sdk::build_info(
            outcome.as_ref(),
            built,
            &options.unwrap_or_default(),
            query,
            reply,
        )
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        self.own()
            .map_or_else(|| self.driver_s()?.kernel_names(), Spirv::kernel_names)
    }

    fn create_kernel(&self, name: &CStr) -> Result<Option<Kernel>> {
        let Some(spirv) = self.own() else {
            return self.driver_s()?.create_kernel(name);
        };
        let (translated, Some(facts)) = (self.translated()?, spirv.kernel(name)?) else {
            return Ok(None);
        };
        let kernel = translated
            .program
            .create_kernel(&CString::new(&*facts.symbol).unwrap_or_default())?;
        Ok(kernel.map(|kernel| {
            let variables = facts.takes_buffer.then(|| translated.clone());
            kernel.translated(
                name,
                Source {
                    facts: facts.clone(),
                    variables,
                },
            )
        }))
    }

    fn import_kernel(&self, import: Import) -> Result<Kernel> {
        Kernel::new(&self.context, Owned::import(import)?)
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        self.own().map_or_else(
            || self.driver_s()?.binaries(),
            |spirv| Ok(vec![spirv.binary(); self.device_count]),
        )
    }

    fn il(&self) -> Result<Vec<u8>> {
        self.own()
            .map_or_else(|| self.driver_s()?.il(), |spirv| Ok(spirv.il()))
    }

    fn specialize(&self, id: u32, value: &[u8]) -> Result {
        let own = self
            .spirv
            .as_ref()
            .map_or(Ok(()), |spirv| spirv.specialize(id, value));
        self.driver_s()
            .map_or(own, |native| native.specialize(id, value))
    }

    fn variable(&self, device: &Device, name: &CStr) -> Result<(Address, usize)> {
        match self.find_variable(Id::of(device.raw()), name)? {
            Some((variables, variable)) => {
                Ok((variables.address()?.offset(variable.offset), variable.bytes))
            }
            None => self.driver_s()?.variable(device, name),
        }
    }

    fn function(&self, device: &Device, name: &CStr) -> Result<Address> {
        self.driver_s()?.function(device, name)
    }
}
