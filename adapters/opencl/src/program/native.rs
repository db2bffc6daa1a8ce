//! A program as the driver has it, whether from IL, from binaries or from source.
//!
//! This adds to the driver's errors what the user needs: the build log, and the codes that our API
//! has for each case.

use crate::context_state::ContextState;
use crate::device::Device;
use crate::driver;
use crate::query::forward;
use opencl_sys::*;
use std::ffi::CStr;
use ur_adapter_sdk::backend::DeviceGlobal;
use ur_adapter_sdk::prelude::*;

const SPIRV_MAGIC: [u8; 4] = 0x0723_0203u32.to_le_bytes();

pub struct NativeProgram {
    pub handle: driver::Program,
}

/// A program from a link, which is there to hold the log even if the link has failed.
pub struct NativeLink {
    pub program: NativeProgram,
    pub outcome: Result,
}

impl NativeProgram {
    pub fn from_il(context: &ContextState, devices: &[&Device], il: &[u8]) -> Result<Self> {
        ensure!(
            il.starts_with(&SPIRV_MAGIC),
            UR_RESULT_ERROR_INVALID_BINARY,
            "the IL is not SPIR-V: it lacks the magic number"
        );
        ensure!(
            devices.iter().all(|device| device.takes_spirv()),
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
            "this OpenCL driver takes no SPIR-V (cl_khr_il_program); unset UR_OPENCL_SPIRV to \
             have it translated"
        );
        let created = if devices[0].is_at_least(2, 1) {
            driver::Program::from_il(&context.handle, il)
        } else {
            driver::Program::from_il_khr(&context.handle, il)
        };
        match created {
            Ok(handle) => Ok(Self { handle }),
            Err(error) if error.driver_code() == CL_INVALID_VALUE => {
                Err(error.with_code(UR_RESULT_ERROR_INVALID_BINARY))
            }
            Err(error) => Err(error),
        }
    }

    pub fn from_source(context: &ContextState, source: &str) -> Result<Self> {
        let handle = driver::Program::from_source(&context.handle, source)?;
        Ok(Self { handle })
    }

    /// The first "binary" may also be OpenCL C.
    pub fn from_binaries(
        context: &ContextState,
        devices: &[&Device],
        binaries: &[&[u8]],
    ) -> Result<Self> {
        if let Some(source) = as_source(binaries[0]) {
            return Self::from_source(context, source);
        }
        let devices = Device::handles(devices);
        let handle = driver::Program::from_binaries(&context.handle, &devices, binaries)?;
        Ok(Self { handle })
    }

    /// An error means that the driver has made no program at all.
    pub fn link(
        context: &ContextState,
        devices: &[&Device],
        parts: &[&Self],
        options: &CStr,
    ) -> Result<NativeLink> {
        let parts: Vec<_> = parts.iter().map(|part| &part.handle).collect();
        let handles = Device::handles(devices);
        let link = driver::Program::link(&context.handle, &handles, &parts, options)?;
        let Some(handle) = link.program else {
            let cause = match link.outcome {
                Err(cause) => cause,
                Ok(()) => error!(UR_RESULT_ERROR_UNKNOWN, "clLinkProgram returns no program"),
            };
            let error = cause.with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE);
            return Err(error.and("compile each program before linking"));
        };
        let program = Self { handle };
        let outcome = link
            .outcome
            .map_err(|error| program.add_logs(error, devices));
        Ok(NativeLink { program, outcome })
    }

    pub fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        let outcome = self.handle.build(&Device::handles(devices), options);
        outcome.map_err(|error| self.add_logs(error, devices))
    }

    pub fn compile(&self, devices: &[&Device], options: &CStr) -> Result {
        let outcome = self.handle.compile(&Device::handles(devices), options);
        outcome.map_err(|error| self.add_logs(error, devices))
    }

    fn add_logs(&self, mut error: Error, devices: &[&Device]) -> Error {
        for device in devices {
            let Ok(log) = self.handle.build_info(&device.handle, CL_PROGRAM_BUILD_LOG) else {
                continue;
            };
            let log = log.text();
            if !log.trim().is_empty() {
                error = error.and(log.trim());
            }
        }
        error
    }

    pub fn build_info(
        &self,
        device: &Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result {
        let ask = |name| self.handle.build_info(&device.handle, name);
        match query {
            UR_PROGRAM_BUILD_INFO_OPTIONS => forward(ask(CL_PROGRAM_BUILD_OPTIONS), reply),
            UR_PROGRAM_BUILD_INFO_LOG => forward(ask(CL_PROGRAM_BUILD_LOG), reply),
            UR_PROGRAM_BUILD_INFO_STATUS => {
                let [status] = ask(CL_PROGRAM_BUILD_STATUS)?.fields();
                reply.value(match status.cast_signed() {
                    CL_BUILD_SUCCESS => UR_PROGRAM_BUILD_STATUS_SUCCESS,
                    CL_BUILD_ERROR => UR_PROGRAM_BUILD_STATUS_ERROR,
                    CL_BUILD_IN_PROGRESS => UR_PROGRAM_BUILD_STATUS_IN_PROGRESS,
                    _ => UR_PROGRAM_BUILD_STATUS_NONE,
                })
            }
            UR_PROGRAM_BUILD_INFO_BINARY_TYPE => {
                let [binary_type] = ask(CL_PROGRAM_BINARY_TYPE)?.fields();
                reply.value(match binary_type {
                    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT => {
                        UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT
                    }
                    CL_PROGRAM_BINARY_TYPE_LIBRARY => UR_PROGRAM_BINARY_TYPE_LIBRARY,
                    CL_PROGRAM_BINARY_TYPE_EXECUTABLE => UR_PROGRAM_BINARY_TYPE_EXECUTABLE,
                    _ => UR_PROGRAM_BINARY_TYPE_NONE,
                })
            }
            _ => Ok(()),
        }
    }

    /// This is empty if the program is not from IL, or the driver is too old to know of IL.
    pub fn il(&self) -> Vec<u8> {
        self.handle.il().unwrap_or_default()
    }

    pub fn specialize(&self, id: u32, value: &[u8]) -> Result {
        ensure!(
            !self.il().is_empty(),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "only a program from SPIR-V has specialization constants"
        );
        self.handle.set_specialization_constant(id, value)
    }

    pub fn device_global(&self, device: &Device, name: &CStr) -> Result<DeviceGlobal> {
        let found = self.handle.global_variable(&device.handle, name);
        found.map_err(|error| error.and(format_args!("the variable asked for is {name:?}")))
    }

    /// The driver gives one code for a name that it does not know and for a kernel, which has no
    /// address. Our API has one for each.
    pub fn function(&self, device: &Device, name: &CStr) -> Result<Address> {
        let error = match self.handle.function_address(&device.handle, name) {
            Err(error) if error.driver_code() != CL_SUCCESS => error,
            // An error without a code of the driver's means that it lacks the extension.
            outcome => return outcome,
        };
        let kernels = self.handle.kernel_names().unwrap_or_default();
        if kernels.contains(&name.to_string_lossy().into()) {
            return Err(error.with_code(UR_RESULT_ERROR_FUNCTION_ADDRESS_NOT_AVAILABLE));
        }
        let error = error.with_code(UR_RESULT_ERROR_INVALID_KERNEL_NAME);
        Err(error.and(format_args!("the program has no function {name:?}")))
    }
}

/// Text is taken for OpenCL C unless it is PTX, which NVIDIA's driver uses for its binaries.
fn as_source(binary: &[u8]) -> Option<&str> {
    let text = str::from_utf8(binary).ok()?.trim_end_matches('\0');
    if text.contains('\0') {
        return None;
    }
    let is_ptx = text.lines().any(|line| line.starts_with(".target"));
    (!is_ptx).then_some(text)
}
