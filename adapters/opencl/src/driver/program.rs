//! Programs: creating, building and linking them, and what can be asked of them.
//!
//! There is no query by an arbitrary name here, because `CL_PROGRAM_BINARIES` makes the driver
//! follow pointers in the space for its answer.

use super::context::Context;
use super::device::Device;
use super::enqueue::Enqueue;
use super::error::Check;
use super::functions::{Extensions, core};
use super::handle::{CountFunction, Importable, Object, Owned, RawHandle};
use super::info::Info;
use opencl_sys::*;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;
use ur_adapter_sdk::backend::{DeviceGlobal, NativeHandle};
use ur_adapter_sdk::prelude::*;

/// Stands in for opencl3's `Program`, which cannot be made from a handle.
struct ProgramObject(cl_program);

impl Object for ProgramObject {
    const NAME: &str = "Program";
    const RETAIN: CountFunction = cl3::program::retain_program;
    const RELEASE: CountFunction = cl3::program::release_program;

    fn wrap(raw: RawHandle) -> Self {
        Self(raw)
    }

    fn raw(&self) -> RawHandle {
        self.0
    }
}

impl Importable for ProgramObject {
    type UrHandle = ur_program_handle_t;
}

pub struct Program {
    object: Owned<ProgramObject>,
    extensions: Arc<Extensions>,
}

/// What `clLinkProgram` gives. A link that fails may still make a program, to hold its log.
pub struct Link {
    pub program: Option<Program>,
    pub outcome: Result,
}

impl Program {
    /// # Safety
    ///
    /// `raw` must be a program that the driver has just created.
    unsafe fn from_raw(context: &Context, raw: cl_program) -> Self {
        Self {
            // SAFETY: a new program has one reference, which is its creator's.
            object: unsafe { Owned::from_raw(raw) },
            extensions: context.extensions.clone(),
        }
    }

    /// Uses OpenCL 2.1's function.
    pub fn from_il(context: &Context, il: &[u8]) -> Result<Self> {
        let raw = cl3::program::create_program_with_il(context.raw(), il);
        let raw = raw.check("clCreateProgramWithIL")?;
        // SAFETY: the driver has just created the program.
        Ok(unsafe { Self::from_raw(context, raw) })
    }

    /// Uses the function of `cl_khr_il_program`.
    pub fn from_il_khr(context: &Context, il: &[u8]) -> Result<Self> {
        let function = &context.extensions.clCreateProgramWithILKHR;
        // SAFETY: the pointer and the length are those of one slice.
        let raw = function.create(|create, status| unsafe {
            create(context.raw(), il.as_ptr().cast(), il.len(), status)
        })?;
        // SAFETY: the driver has just created the program.
        Ok(unsafe { Self::from_raw(context, raw) })
    }

    pub fn from_source(context: &Context, source: &str) -> Result<Self> {
        // To the driver a length of 0 means that the string ends in a NUL.
        let mut start = match source {
            "" => c"".as_ptr(),
            _ => source.as_ptr().cast(),
        };
        let length = source.len();
        let function = &core()?.clCreateProgramWithSource;
        // SAFETY: there is one string, which has `length` bytes or else ends in a NUL.
        let raw = function.create(|create, status| unsafe {
            create(context.raw(), 1, &mut start, &length, status)
        })?;
        // SAFETY: the driver has just created the program.
        Ok(unsafe { Self::from_raw(context, raw) })
    }

    /// Takes one binary for each device.
    pub fn from_binaries(
        context: &Context,
        devices: &[&Device],
        binaries: &[&[u8]],
    ) -> Result<Self> {
        ensure!(
            binaries.len() >= devices.len(),
            UR_RESULT_ERROR_INVALID_VALUE,
            "each device needs a binary"
        );
        let ids = Device::raw_list(devices);
        let mut starts: Vec<_> = binaries.iter().map(|binary| binary.as_ptr()).collect();
        let lengths: Vec<_> = binaries.iter().map(|binary| binary.len()).collect();
        let function = &core()?.clCreateProgramWithBinary;
        // SAFETY: for each device there are the start and length of a slice. The list for each
        // binary's own status may be null.
        let raw = function.create(|create, status| unsafe {
            create(
                context.raw(),
                ids.len() as cl_uint,
                ids.as_ptr(),
                lengths.as_ptr(),
                starts.as_mut_ptr(),
                null_mut(),
                status,
            )
        })?;
        // SAFETY: the driver has just created the program.
        Ok(unsafe { Self::from_raw(context, raw) })
    }

    pub fn import(context: &Context, native: NativeHandle<ur_program_handle_t>) -> Result<Self> {
        Ok(Self {
            object: Owned::import(native)?,
            extensions: context.extensions.clone(),
        })
    }

    pub fn link(
        context: &Context,
        devices: &[&Device],
        parts: &[&Self],
        options: &CStr,
    ) -> Result<Link> {
        let ids = Device::raw_list(devices);
        let parts: Vec<_> = parts.iter().map(|part| part.raw()).collect();
        let function = &core()?.clLinkProgram;
        let link = function.get()?;
        let mut status = CL_SUCCESS;
        // SAFETY: both lists have live objects and their true lengths, and there is no callback.
        let raw = unsafe {
            link(
                context.raw(),
                ids.len() as cl_uint,
                ids.as_ptr(),
                options.as_ptr(),
                parts.len() as cl_uint,
                parts.as_ptr(),
                None,
                null_mut(),
                &mut status,
            )
        };
        let program = if raw.is_null() {
            None
        } else {
            // SAFETY: the driver has just created the program.
            Some(unsafe { Self::from_raw(context, raw) })
        };
        let outcome = function.check(status);
        Ok(Link { program, outcome })
    }

    pub(super) fn raw(&self) -> cl_program {
        self.object.raw()
    }

    pub fn native(&self) -> usize {
        self.object.native()
    }

    pub fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        let ids = Device::raw_list(devices);
        cl3::program::build_program(self.raw(), &ids, options, None, null_mut())
            .check("clBuildProgram")
    }

    pub fn compile(&self, devices: &[&Device], options: &CStr) -> Result {
        let ids = Device::raw_list(devices);
        cl3::program::compile_program(self.raw(), &ids, options, &[], &[], None, null_mut())
            .check("clCompileProgram")
    }

    pub fn set_specialization_constant(&self, id: u32, value: &[u8]) -> Result {
        let start = value.as_ptr().cast();
        // SAFETY: the pointer and the length are those of one slice, which the driver copies.
        let outcome = unsafe {
            cl3::program::set_program_specialization_constant(self.raw(), id, value.len(), start)
        };
        outcome.check("clSetProgramSpecializationConstant")
    }

    pub fn build_info(&self, device: &Device, query: cl_program_build_info) -> Result<Info> {
        let bytes = cl3::program::get_program_build_data(self.raw(), device.raw(), query);
        Ok(Info(bytes.check("clGetProgramBuildInfo")?))
    }

    /// `query` must not be `CL_PROGRAM_BINARIES`.
    fn info(&self, query: cl_program_info) -> Result<Info> {
        let bytes = cl3::program::get_program_data(self.raw(), query);
        Ok(Info(bytes.check("clGetProgramInfo")?))
    }

    pub fn native_devices(&self) -> Result<Vec<usize>> {
        Ok(self.info(CL_PROGRAM_DEVICES)?.words())
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let list = self.info(CL_PROGRAM_KERNEL_NAMES)?.text();
        let names = list.split(';').filter(|name| !name.is_empty());
        Ok(names.map(String::from).collect())
    }

    pub fn il(&self) -> Result<Vec<u8>> {
        Ok(self.info(CL_PROGRAM_IL)?.0)
    }

    /// One for each of the program's devices. It is empty if the program is not built for that one.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let sizes = self.info(CL_PROGRAM_BINARY_SIZES)?.words();
        let mut binaries: Vec<Vec<u8>> = sizes.into_iter().map(|size| vec![0; size]).collect();
        let mut starts = Vec::new();
        for binary in &mut binaries {
            // Null tells the driver to skip a device.
            if binary.is_empty() {
                starts.push(null_mut());
            } else {
                starts.push(binary.as_mut_ptr());
            }
        }
        // SAFETY: each pointer in the list is null or has the room that the driver has asked for.
        core()?.clGetProgramInfo.call(|get| unsafe {
            get(
                self.raw(),
                CL_PROGRAM_BINARIES,
                size_of_val(starts.as_slice()),
                starts.as_mut_ptr().cast(),
                null_mut(),
            )
        })?;
        Ok(binaries)
    }

    pub fn global_variable(&self, device: &Device, name: &CStr) -> Result<DeviceGlobal> {
        let function = &self.extensions.clGetDeviceGlobalVariablePointerINTEL;
        let mut start = null_mut();
        let mut bytes = 0;
        // SAFETY: both objects are live, and the call only writes `bytes` and `start`.
        function.call(|get| unsafe {
            get(
                device.raw(),
                self.raw(),
                name.as_ptr(),
                &mut bytes,
                &mut start,
            )
        })?;
        let start = Address::of(start);
        Ok(DeviceGlobal { start, bytes })
    }

    pub fn function_address(&self, device: &Device, name: &CStr) -> Result<Address> {
        let function = &self.extensions.clGetDeviceFunctionPointerINTEL;
        let mut address = 0;
        function.call(|get| {
            // SAFETY: both objects are live, and the call only writes `address`.
            unsafe { get(device.raw(), self.raw(), name.as_ptr(), &mut address) }
        })?;
        Ok(Address(address as usize))
    }
}

/// The commands that name a part of a program.
impl Enqueue<'_> {
    pub fn read_variable(
        self,
        program: &Program,
        name: &CStr,
        offset: usize,
        to: Region,
    ) -> Result {
        let function = &program.extensions.clEnqueueReadGlobalVariableINTEL;
        // SAFETY: the driver writes only the region, and checks the bounds of the variable.
        self.call(function, |read, raw| unsafe {
            read(
                raw.queue,
                program.raw(),
                name.as_ptr(),
                CL_FALSE,
                to.bytes(),
                offset,
                to.start().as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn write_variable(
        self,
        program: &Program,
        name: &CStr,
        offset: usize,
        from: Region,
    ) -> Result {
        let function = &program.extensions.clEnqueueWriteGlobalVariableINTEL;
        // SAFETY: the driver reads only the region, and checks the bounds of the variable.
        self.call(function, |write, raw| unsafe {
            write(
                raw.queue,
                program.raw(),
                name.as_ptr(),
                CL_FALSE,
                from.bytes(),
                offset,
                from.start().as_ptr(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn read_pipe(self, program: &Program, name: &CStr, to: Region) -> Result {
        let function = &program.extensions.clEnqueueReadHostPipeINTEL;
        // SAFETY: the program is live, and the driver writes only the region.
        self.call(function, |read, raw| unsafe {
            read(
                raw.queue,
                program.raw(),
                name.as_ptr(),
                CL_FALSE,
                to.start().as_ptr(),
                to.bytes(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }

    pub fn write_pipe(self, program: &Program, name: &CStr, from: Region) -> Result {
        let function = &program.extensions.clEnqueueWriteHostPipeINTEL;
        // SAFETY: the program is live, and the driver reads only the region.
        self.call(function, |write, raw| unsafe {
            write(
                raw.queue,
                program.raw(),
                name.as_ptr(),
                CL_FALSE,
                from.start().as_ptr(),
                from.bytes(),
                raw.wait_count,
                raw.wait_list,
                raw.event,
            )
        })
    }
}
