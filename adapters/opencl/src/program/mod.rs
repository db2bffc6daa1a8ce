//! Programs. SPIR-V goes to the driver, or is translated to OpenCL C if the driver will not have
//! it.
//!
//! A program has the driver's program, or SPIR-V, or both. With both, each step (a build, a
//! compilation or a link) is offered to the driver first. Once a step has been taken with the
//! SPIR-V instead, the SPIR-V stands for the program for good, and answers every query.

mod native;
mod translated;

use crate::context_state::ContextState;
use crate::device::Device;
use crate::kernel::{Kernel, SpirvKernel};
use crate::spirv_route::SpirvRoute;
use crate::variables::Storage;
use crate::{OpenCl, driver};
use native::NativeProgram;
use opencl_sys::*;
use parking_lot::Mutex;
use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};
use translated::TranslatedProgram;
use ur_adapter_sdk::backend::{DeviceGlobal, ImportedProgram, Linked, NativeHandle};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::Spirv;

pub struct Program {
    context: Arc<ContextState>,
    device_count: usize,
    native: Option<NativeProgram>,
    spirv: Option<Spirv>,
    /// This is set once a translation has been built.
    translated: OnceLock<TranslatedProgram>,
    /// The last step that was taken with the SPIR-V. It is locked for the length of such a step.
    last_spirv_step: Mutex<Option<SpirvStep>>,
}

#[derive(Clone)]
struct SpirvStep {
    options: CString,
    outcome: Result,
}

/// A global variable of a translated program, on one device.
pub struct TranslatedVariable {
    pub storage: Arc<Storage>,
    pub offset: usize,
    pub bytes: usize,
}

impl Program {
    fn new(
        context: &Arc<ContextState>,
        device_count: usize,
        native: Option<NativeProgram>,
        spirv: Option<Spirv>,
    ) -> Self {
        Self {
            context: context.clone(),
            device_count,
            native,
            spirv,
            translated: OnceLock::new(),
            last_spirv_step: Mutex::default(),
        }
    }

    pub fn from_il(context: &Arc<ContextState>, devices: &[&Device], il: &[u8]) -> Result<Self> {
        let mut program = Self::new(context, devices.len(), None, None);
        match SpirvRoute::get() {
            SpirvRoute::Native => {
                program.native = Some(NativeProgram::from_il(context, devices, il)?);
            }
            SpirvRoute::Translate => program.spirv = Some(Spirv::new(il)?),
            // Either one is enough. If neither takes the module, our own reason is the clearer.
            SpirvRoute::Auto => {
                program.native = NativeProgram::from_il(context, devices, il).ok();
                match Spirv::new(il) {
                    Err(error) if program.native.is_none() => return Err(error),
                    spirv => program.spirv = spirv.ok(),
                }
            }
        }
        Ok(program)
    }

    pub fn from_binaries(
        context: &Arc<ContextState>,
        devices: &[&Device],
        binaries: &[&[u8]],
    ) -> Result<Self> {
        if let Some(spirv) = Spirv::from_binary(binaries[0]) {
            return Ok(Self::new(context, devices.len(), None, Some(spirv?)));
        }
        let native = NativeProgram::from_binaries(context, devices, binaries)?;
        Ok(Self::new(context, devices.len(), Some(native), None))
    }

    pub fn import(
        context: &Arc<ContextState>,
        native: NativeHandle<ur_program_handle_t>,
    ) -> Result<ImportedProgram<OpenCl>> {
        let handle = driver::Program::import(&context.handle, native)?;
        let native_devices = handle.native_devices()?;
        let native = NativeProgram { handle };
        Ok(ImportedProgram {
            program: Self::new(context, native_devices.len(), Some(native), None),
            native_devices,
        })
    }

    /// The driver links if it has every part. The SPIR-V is the fallback if every part has some.
    pub fn link(
        context: &Arc<ContextState>,
        devices: &[&Device],
        parts: &[&Self],
        options: &CStr,
    ) -> Result<Linked<OpenCl>> {
        let native_parts: Option<Vec<_>> = parts.iter().map(|part| part.active_native()).collect();
        let spirv_parts: Option<Vec<_>> = parts.iter().map(|part| part.spirv.as_ref()).collect();
        ensure!(
            native_parts.is_some() || spirv_parts.is_some(),
            UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
            "translated SPIR-V can be linked only with other SPIR-V"
        );

        let spirv = spirv_parts.map(|parts| Spirv::link(&parts));
        let mut program = Self::new(context, devices.len(), None, spirv);
        let mut native_outcome = None;
        if let Some(parts) = native_parts {
            match NativeProgram::link(context, devices, &parts, options) {
                Ok(link) => {
                    program.native = Some(link.program);
                    native_outcome = Some(link.outcome);
                }
                // This code means that a part was not compiled, which is the caller's mistake.
                Err(error) if error.driver_code() == CL_INVALID_OPERATION => return Err(error),
                Err(error) if program.spirv.is_none() => return Err(error),
                Err(error) => native_outcome = Some(Err(error)),
            }
        }

        let translate = |spirv: &Spirv| program.build_translation(spirv, devices, options);
        let outcome = program
            .fall_back_to_spirv(native_outcome, options, translate)
            .map_err(|error| error.with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE));
        Ok(Linked { program, outcome })
    }

    /// Takes `step` with the SPIR-V if the driver has not been asked, or has rejected the module.
    fn fall_back_to_spirv(
        &self,
        native_outcome: Option<Result>,
        options: &CStr,
        step: impl FnOnce(&Spirv) -> Result,
    ) -> Result {
        let Some(spirv) = &self.spirv else {
            return native_outcome.unwrap_or(Ok(()));
        };
        let rejection = match native_outcome {
            None => None,
            Some(Err(error)) if rejects_module(&error) => {
                tracing::info!("translating SPIR-V that the driver rejects: {error}");
                Some(error)
            }
            Some(outcome) => return outcome,
        };

        let mut last_step = self.last_spirv_step.lock();
        let outcome = match (step(spirv), rejection) {
            (Err(cause), Some(rejection)) => {
                Err(rejection.and(format_args!("translating it fails too: {cause}")))
            }
            (outcome, _) => outcome,
        };
        *last_step = Some(SpirvStep {
            options: options.into(),
            outcome: outcome.clone(),
        });
        outcome
    }

    fn build_translation(&self, spirv: &Spirv, devices: &[&Device], options: &CStr) -> Result {
        if let Some(translated) = self.translated.get() {
            return translated.build(devices, options);
        }
        let translated = TranslatedProgram::new(&self.context, spirv, devices)?;
        translated.build(devices, options)?;
        // No other thread can have set it, since `last_spirv_step` is locked.
        let _ = self.translated.set(translated);
        Ok(())
    }

    /// The driver's program from the caller's own IL or binary, unless the SPIR-V has taken its
    /// place.
    fn active_native(&self) -> Option<&NativeProgram> {
        let native = self.native.as_ref()?;
        self.last_spirv_step.lock().is_none().then_some(native)
    }

    /// The SPIR-V, if that is what stands for the program.
    fn active_spirv(&self) -> Option<&Spirv> {
        let spirv = self.spirv.as_ref()?;
        self.active_native().is_none().then_some(spirv)
    }

    /// For what only the driver's own program can do.
    pub fn native_program(&self) -> Result<&NativeProgram> {
        self.active_native()
            .ok_or_else(|| Error::unsupported("this for a program whose SPIR-V is translated"))
    }

    fn built_translation(&self) -> Result<&TranslatedProgram> {
        self.translated.get().ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
                "build the program first"
            )
        })
    }

    /// Returns `None` if the program is not translated.
    pub fn translated_variable(
        &self,
        device: &driver::Device,
        name: &CStr,
    ) -> Result<Option<TranslatedVariable>> {
        let Some(spirv) = self.active_spirv() else {
            return Ok(None);
        };
        let variable = spirv.variable(name)?;
        Ok(Some(TranslatedVariable {
            storage: self.built_translation()?.variables.storage_on(device)?,
            offset: variable.offset,
            bytes: variable.bytes,
        }))
    }
}

/// Whether the fault is in the module, so that a translation of it may do better.
fn rejects_module(error: &Error) -> bool {
    matches!(
        error.driver_code(),
        CL_BUILD_PROGRAM_FAILURE
            | CL_COMPILE_PROGRAM_FAILURE
            | CL_LINK_PROGRAM_FAILURE
            | CL_INVALID_BINARY
    )
}

impl backend::Native for Program {
    fn native(&self) -> Result<usize> {
        let program = match self.translated.get() {
            Some(translated) => &translated.native,
            None => self.native_program()?,
        };
        Ok(program.handle.native())
    }
}

impl backend::Program<OpenCl> for Program {
    fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        let native = self.active_native();
        let native_outcome = native.map(|native| native.build(devices, options));
        self.fall_back_to_spirv(native_outcome, options, |spirv| {
            self.build_translation(spirv, devices, options)
        })
    }

    /// With the SPIR-V there is nothing to do yet, as it is translated when it is linked.
    fn compile(&self, devices: &[&Device], options: &CStr) -> Result {
        let native = self.active_native();
        let native_outcome = native.map(|native| native.compile(devices, options));
        self.fall_back_to_spirv(native_outcome, options, |_| Ok(()))
    }

    fn build_info(
        &self,
        device: &Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result {
        if let Some(native) = self.active_native() {
            return native.build_info(device, query, reply);
        }
        let binary_type = match self.translated.get() {
            Some(_) => UR_PROGRAM_BINARY_TYPE_EXECUTABLE,
            None => UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        };
        let last_step = self.last_spirv_step.lock().clone();
        let outcome = last_step.as_ref().map(|step| &step.outcome);
        if let (UR_PROGRAM_BUILD_INFO_LOG, Some(Ok(())), Some(spirv)) =
            (query, outcome, &self.spirv)
        {
            return reply.text(spirv.build_log());
        }
        let options = last_step.as_ref().map_or(c"", |step| &step.options);
        ur_adapter_sdk::build_info(outcome, binary_type, options, query, reply)
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        match self.active_spirv() {
            Some(spirv) => spirv.kernel_names(),
            None => self.native_program()?.handle.kernel_names(),
        }
    }

    fn create_kernel(&self, name: &CStr) -> Result<Option<Kernel>> {
        let Some(spirv) = self.active_spirv() else {
            return Kernel::create(&self.context, &self.native_program()?.handle, name);
        };
        let translated = self.built_translation()?;
        let Some(description) = spirv.kernel(name)? else {
            return Ok(None);
        };
        let symbol = CString::new(description.symbol.as_str()).unwrap_or_default();
        let Some(kernel) = Kernel::create(&self.context, &translated.native.handle, &symbol)?
        else {
            return Ok(None);
        };
        let original = SpirvKernel {
            description: description.clone(),
            variables: description
                .takes_buffer
                .then(|| translated.variables.clone()),
        };
        Ok(Some(kernel.translated_from(name, original)))
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        match self.active_spirv() {
            Some(spirv) => Ok(vec![spirv.binary(); self.device_count]),
            None => self.native_program()?.handle.binaries(),
        }
    }

    fn il(&self) -> Result<Vec<u8>> {
        match self.active_spirv() {
            Some(spirv) => Ok(spirv.il()),
            None => Ok(self.native_program()?.il()),
        }
    }

    /// The SPIR-V gets the value too, in case the driver rejects the module later.
    fn specialize(&self, id: u32, value: &[u8]) -> Result {
        let spirv_outcome = match &self.spirv {
            Some(spirv) => spirv.specialize(id, value),
            None => Ok(()),
        };
        match self.active_native() {
            Some(native) => native.specialize(id, value),
            None => spirv_outcome,
        }
    }

    fn device_global(&self, device: &Device, name: &CStr) -> Result<DeviceGlobal> {
        match self.translated_variable(&device.handle, name)? {
            Some(variable) => Ok(DeviceGlobal {
                start: variable.storage.address()?.offset(variable.offset),
                bytes: variable.bytes,
            }),
            None => self.native_program()?.device_global(device, name),
        }
    }

    fn function(&self, device: &Device, name: &CStr) -> Result<Address> {
        self.native_program()?.function(device, name)
    }
}
