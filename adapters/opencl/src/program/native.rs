//! A program as the driver has it.

use crate::context::Shared;
use crate::kernel::Kernel;
use crate::prelude::*;

const SPIRV_MAGIC: [u8; 4] = 0x0723_0203u32.to_le_bytes();

pub struct Native {
    handle: Owned<Self>,
    context: Arc<Shared>,
}

counted!(Native.handle, clRetainProgram, clReleaseProgram);

/// Text that is not PTX, which NVIDIA's driver uses for binaries, is OpenCL C.
fn as_source(binary: &[u8]) -> Option<&str> {
    let text = str::from_utf8(binary).ok()?.trim_end_matches('\0');
    (!text.contains('\0') && !text.lines().any(|line| line.starts_with(".target"))).then_some(text)
}

impl Native {
    pub fn new(context: &Arc<Shared>, handle: Owned<Self>) -> Self {
        Self {
            handle,
            context: context.clone(),
        }
    }

    pub fn from_il(context: &Arc<Shared>, devices: &[&Device], il: &[u8]) -> Result<Self> {
        ensure!(
            il.starts_with(&SPIRV_MAGIC),
            UR_RESULT_ERROR_INVALID_BINARY,
            "the IL is not SPIR-V: it lacks the magic number"
        );
        ensure!(
            devices.iter().all(|device| device.takes_spirv()),
            UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE,
            "this OpenCL driver takes no SPIR-V (cl_khr_il_program); unset UR_OPENCL_SPIRV to have it translated"
        );
        let table = &context.extensions;
        let program = match devices[0].version >= (2, 1) {
            true => create!(clCreateProgramWithIL(
                context.raw(),
                il.as_ptr().cast(),
                il.len()
            )),
            false => create!(table.clCreateProgramWithILKHR(context.raw(), il.as_ptr(), il.len())),
        };
        let program = program.map_err(|error| match error.driver_code() {
            CL_INVALID_VALUE => error.with_code(UR_RESULT_ERROR_INVALID_BINARY),
            _ => error,
        });
        Ok(Self::new(context, Owned::new(program?)))
    }

    pub fn from_source(context: &Arc<Shared>, source: &str) -> Result<Self> {
        let program = create!(clCreateProgramWithSource(
            context.raw(),
            1,
            &source.as_ptr().cast(),
            &source.len()
        ))?;
        Ok(Self::new(context, Owned::new(program)))
    }

    pub fn from_binaries(
        context: &Arc<Shared>,
        devices: &[&Device],
        binaries: &[&[u8]],
    ) -> Result<Self> {
        if let Some(source) = as_source(binaries[0]) {
            return Self::from_source(context, source);
        }
        let (starts, lengths): (Vec<_>, Vec<_>) = binaries
            .iter()
            .map(|binary| (binary.as_ptr(), binary.len()))
            .unzip();
        let ids = Device::raws(devices);
        let program = create!(clCreateProgramWithBinary(
            context.raw(),
            ids.len() as u32,
            ids.as_ptr(),
            lengths.as_ptr(),
            starts.as_ptr(),
            null_mut()
        ))?;
        Ok(Self::new(context, Owned::new(program)))
    }

    pub fn link(
        context: &Arc<Shared>,
        devices: &[&Device],
        parts: &[&Self],
        options: &CStr,
    ) -> Result<(Self, Result)> {
        let (ids, parts) = (
            Device::raws(devices),
            parts.iter().map(|part| part.raw()).collect::<Vec<_>>(),
        );
        let mut status = 0;
        let linked = raw!(clLinkProgram(
            context.raw(),
            ids.len() as u32,
            ids.as_ptr(),
            options.as_ptr(),
            parts.len() as u32,
            parts.as_ptr(),
            None,
            null_mut(),
            &mut status
        ))?;
        let outcome = crate::driver::check(status, "clLinkProgram");
        if linked.is_null() {
            let cause = outcome.err().unwrap_or_else(|| {
                error!(UR_RESULT_ERROR_UNKNOWN, "clLinkProgram returns no program")
            });
            return Err(cause
                .with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE)
                .and("compile each program before linking"));
        }
        let program = Self::new(context, Owned::new(linked));
        let outcome = program.with_log(devices, outcome);
        Ok((program, outcome))
    }

    pub fn ask(
        &self,
        name: cl_program_info,
    ) -> Info<impl Fn(usize, *mut c_void, *mut usize) -> Result> {
        info!(clGetProgramInfo(self.raw(), name))
    }

    fn with_log(&self, devices: &[&Device], outcome: Result) -> Result {
        outcome.map_err(|error| {
            let logs = devices.iter().flat_map(|device| {
                info!(clGetProgramBuildInfo(
                    self.raw(),
                    device.raw(),
                    CL_PROGRAM_BUILD_LOG
                ))
                .text()
            });
            logs.filter(|log| !log.trim().is_empty())
                .fold(error, |error, log| error.and(log.trim()))
        })
    }
}

impl backend::Program<OpenCl> for Native {
    fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        let ids = Device::raws(devices);
        self.with_log(
            devices,
            cl!(clBuildProgram(
                self.raw(),
                ids.len() as u32,
                ids.as_ptr(),
                options.as_ptr(),
                None,
                null_mut()
            )),
        )
    }

    fn compile(&self, devices: &[&Device], options: &CStr) -> Result {
        let ids = Device::raws(devices);
        let outcome = cl!(clCompileProgram(
            self.raw(),
            ids.len() as u32,
            ids.as_ptr(),
            options.as_ptr(),
            0,
            null(),
            null(),
            None,
            null_mut()
        ));
        self.with_log(devices, outcome)
    }

    fn build_info(
        &self,
        device: &Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result {
        let ask = |name| info!(clGetProgramBuildInfo(self.raw(), device.raw(), name));
        match query {
            UR_PROGRAM_BUILD_INFO_OPTIONS => ask(CL_PROGRAM_BUILD_OPTIONS).forward(reply),
            UR_PROGRAM_BUILD_INFO_LOG => ask(CL_PROGRAM_BUILD_LOG).forward(reply),
            UR_PROGRAM_BUILD_INFO_STATUS => {
                reply.value(match ask(CL_PROGRAM_BUILD_STATUS).value()? {
                    CL_BUILD_SUCCESS => UR_PROGRAM_BUILD_STATUS_SUCCESS,
                    CL_BUILD_ERROR => UR_PROGRAM_BUILD_STATUS_ERROR,
                    CL_BUILD_IN_PROGRESS => UR_PROGRAM_BUILD_STATUS_IN_PROGRESS,
                    _ => UR_PROGRAM_BUILD_STATUS_NONE,
                })
            }
            UR_PROGRAM_BUILD_INFO_BINARY_TYPE => {
                reply.value(match ask(CL_PROGRAM_BINARY_TYPE).value()? {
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

    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self
            .ask(CL_PROGRAM_KERNEL_NAMES)
            .text()?
            .split(';')
            .filter(|name| !name.is_empty())
            .map(Into::into)
            .collect())
    }

    fn create_kernel(&self, name: &CStr) -> Result<Option<Kernel>> {
        match create!(clCreateKernel(self.raw(), name.as_ptr())) {
            Err(error) if error.driver_code() == CL_INVALID_KERNEL_NAME => Ok(None),
            Err(error) if error.driver_code() == CL_INVALID_PROGRAM_EXECUTABLE => {
                Err(error.and("build the program first"))
            }
            kernel => Kernel::new(&self.context, Owned::new(kernel?)).map(Some),
        }
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let mut binaries: Vec<_> = self
            .ask(CL_PROGRAM_BINARY_SIZES)
            .list()?
            .into_iter()
            .map(|bytes| vec![0; bytes])
            .collect();
        let mut starts: Vec<_> = binaries
            .iter_mut()
            .map(|binary| {
                if binary.is_empty() {
                    null_mut()
                } else {
                    binary.as_mut_ptr()
                }
            })
            .collect();
        cl!(clGetProgramInfo(
            self.raw(),
            CL_PROGRAM_BINARIES,
            size_of_val(&starts[..]),
            starts.as_mut_ptr().cast(),
            null_mut()
        ))?;
        Ok(binaries)
    }

    fn il(&self) -> Result<Vec<u8>> {
        Ok(self.ask(CL_PROGRAM_IL).list().unwrap_or_default())
    }

    fn specialize(&self, id: u32, value: &[u8]) -> Result {
        ensure!(
            !self.il()?.is_empty(),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "only a program from SPIR-V has specialization constants"
        );
        cl!(clSetProgramSpecializationConstant(
            self.raw(),
            id,
            value.len(),
            value.as_ptr().cast()
        ))
    }

    fn variable(&self, device: &Device, name: &CStr) -> Result<(Address, usize)> {
        let (table, mut start, mut bytes) = (&self.context.extensions, null_mut(), 0);
        cl!(table.clGetDeviceGlobalVariablePointerINTEL(
            device.raw(),
            self.raw(),
            name.as_ptr(),
            &mut bytes,
            &mut start
        ))
        .map_err(|error| error.and(format_args!("the variable asked for is {name:?}")))?;
        Ok((Address::of(start), bytes))
    }

    fn function(&self, device: &Device, name: &CStr) -> Result<Address> {
        let (table, mut address) = (&self.context.extensions, 0);
        let outcome = cl!(table.clGetDeviceFunctionPointerINTEL(
            device.raw(),
            self.raw(),
            name.as_ptr(),
            &mut address
        ));
        outcome
            .map(|()| Address(address))
            .map_err(|error| match error.driver_code() {
                0 => error,
                _ if self
                    .kernel_names()
                    .is_ok_and(|names| names.contains(&name.to_string_lossy().into())) =>
                {
                    error.with_code(UR_RESULT_ERROR_FUNCTION_ADDRESS_NOT_AVAILABLE)
                }
                _ => error
                    .with_code(UR_RESULT_ERROR_INVALID_KERNEL_NAME)
                    .and(format_args!("the program has no function {name:?}")),
            })
    }
}
