//! Programs, made from NVIDIA's binaries or from SPIR-V.
//!
//! A program has code of its own for each of its GPUs, which is built for each separately. What is
//! known of its kernels and globals comes from the metadata of a binary, or else from the SPIR-V.
//! Building SPIR-V only links it, and each kernel is compiled when it is first created.

mod device_program;
mod metadata;

use crate::Cuda;
use crate::device::Device;
use crate::device_context::{DeviceContext, DeviceContexts};
use crate::driver::{Binary, Function, Gpu, Span, nvrtc};
use crate::kernel::{Instance, Kernel, Requirements};
use crate::spirv::Variant;
use device_program::{DeviceProgram, jit_options};
use metadata::Metadata;
use std::ffi::CStr;
use std::sync::Arc;
use ur_adapter_sdk::backend::{DeviceGlobal, Linked, NativeHandle};
use ur_adapter_sdk::prelude::*;
use ur_adapter_sdk::spirv::Spirv;

pub struct Program {
    /// There is one for each of the program's GPUs, and at least one.
    parts: Vec<DeviceProgram>,
    metadata: Metadata,
    spirv: Option<Spirv>,
}

impl Program {
    pub fn from_binaries(
        contexts: &DeviceContexts,
        devices: &[&Device],
        binaries: &[&[u8]],
        metadata: &backend::Metadata,
    ) -> Result<Self> {
        let mut parts = Vec::new();
        for (device, binary) in devices.iter().zip(binaries) {
            let context = contexts.on(device.gpu)?;
            parts.push(DeviceProgram::new(context, Some(Binary::new(binary)?)));
        }
        Ok(Self {
            parts,
            metadata: Metadata::parse(metadata)?,
            spirv: None,
        })
    }

    pub fn from_spirv(
        contexts: &DeviceContexts,
        devices: &[&Device],
        spirv: Spirv,
    ) -> Result<Self> {
        // Without NVRTC the program could never be built.
        nvrtc::library_file()?;
        let mut parts = Vec::new();
        for device in devices {
            parts.push(DeviceProgram::new(contexts.on(device.gpu)?, None));
        }
        Ok(Self {
            parts,
            metadata: Metadata::default(),
            spirv: Some(spirv),
        })
    }

    pub fn import(context: &Arc<DeviceContext>, native: NativeHandle<ur_program_handle_t>) -> Self {
        Self {
            parts: vec![DeviceProgram::import(context, native)],
            metadata: Metadata::default(),
            spirv: None,
        }
    }

    pub fn link(
        contexts: &DeviceContexts,
        devices: &[&Device],
        inputs: &[&Self],
        options: &CStr,
    ) -> Result<Linked<Cuda>> {
        let Linked { program, outcome } = if inputs.iter().any(|input| input.spirv.is_some()) {
            Self::link_spirv(contexts, devices, inputs, options)?
        } else {
            Self::link_binaries(contexts, devices, inputs, options)?
        };
        let outcome =
            outcome.map_err(|error| error.with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE));
        Ok(Linked { program, outcome })
    }

    fn link_spirv(
        contexts: &DeviceContexts,
        devices: &[&Device],
        inputs: &[&Self],
        options: &CStr,
    ) -> Result<Linked<Cuda>> {
        let modules: Vec<_> = inputs
            .iter()
            .filter_map(|input| input.spirv.as_ref())
            .collect();
        ensure!(
            modules.len() == inputs.len(),
            UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
            "SPIR-V can be linked only with other SPIR-V"
        );
        let program = Self::from_spirv(contexts, devices, Spirv::link(&modules))?;
        let outcome = backend::Program::build(&program, devices, options);
        Ok(Linked { program, outcome })
    }

    /// Links for every device, even after a failure, so that each has its log.
    fn link_binaries(
        contexts: &DeviceContexts,
        devices: &[&Device],
        inputs: &[&Self],
        options: &CStr,
    ) -> Result<Linked<Cuda>> {
        let mut parts = Vec::new();
        let mut outcome = Ok(());
        for device in devices {
            let context = contexts.on(device.gpu)?;
            let mut binaries = Vec::new();
            for input in inputs {
                binaries.push(input.part_on(device.gpu)?.require_binary()?.clone());
            }
            let linked = link_for(context, &binaries, options);
            let part = DeviceProgram::new(context, linked.as_ref().ok().cloned());
            let built = match linked {
                Ok(_) => part.build(None, options),
                Err(error) => part.attempt(options, || Err(error)),
            };
            outcome = outcome.and(built);
            parts.push(part);
        }
        let mut metadata = Metadata::default();
        for input in inputs {
            metadata.merge(&input.metadata);
        }
        Ok(Linked {
            program: Self {
                parts,
                metadata,
                spirv: None,
            },
            outcome,
        })
    }

    fn part_on(&self, gpu: Gpu) -> Result<&DeviceProgram> {
        let part = self.parts.iter().find(|part| part.context.gpu() == gpu);
        part.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_DEVICE,
                "the program has no binary for {gpu}"
            )
        })
    }

    /// The parts that are built. If none is, it is the first, whose use then gives the error.
    fn built_parts(&self) -> Vec<&DeviceProgram> {
        let built: Vec<_> = self.parts.iter().filter(|part| part.is_built()).collect();
        if built.is_empty() {
            vec![&self.parts[0]]
        } else {
            built
        }
    }

    /// The memory of a global variable on one GPU.
    pub fn global(&self, gpu: Gpu, name: &CStr) -> Result<Span<'_>> {
        let part = self.part_on(gpu)?;
        if let Some(spirv) = &self.spirv {
            return part.code()?.variable(spirv.variable(name)?);
        }
        let symbol = self.metadata.symbol(name);
        let module = part.module()?;
        let current = part.context.enter()?;
        module.global(&current, symbol)?.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "the program has no global variable {name:?}"
            )
        })
    }

    fn kernel_from_binary(&self, name: &CStr) -> Result<Option<Kernel>> {
        let mut instances = Vec::new();
        for part in self.built_parts() {
            let current = part.context.enter()?;
            let Some(function) = part.function(&current, name)? else {
                return Ok(None);
            };
            instances.push(part.instance(&current, name, function)?);
        }
        let requirements = self.metadata.requirements(name);
        Kernel::new(name.into(), requirements, instances).map(Some)
    }

    fn kernel_from_spirv(&self, name: &CStr) -> Result<Option<Kernel>> {
        let parts = self.built_parts();
        let first = parts[0].code()?;
        let Some(index) = first.translation.index_of(name) else {
            return Ok(None);
        };
        let requirements = Requirements::from(first.description(index)?);
        let mut instances = Vec::new();
        for part in parts {
            instances.push(Instance::translated(&part.context, part.code()?, index)?);
        }
        Kernel::new(name.into(), requirements, instances).map(Some)
    }

    pub fn import_kernel(&self, native: NativeHandle<ur_kernel_handle_t>) -> Result<Kernel> {
        ensure!(
            self.spirv.is_none(),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "a kernel from SPIR-V cannot be imported"
        );
        let part = self.built_parts()[0];
        let current = part.context.enter()?;
        let function = Function::import(native);
        let name = function.name()?;
        let requirements = self.metadata.requirements(&name);
        let instance = part.instance(&current, &name, function)?;
        Kernel::new(name, requirements, vec![instance])
    }
}

fn link_for(context: &DeviceContext, binaries: &[Binary], options: &CStr) -> Result<Binary> {
    // One binary needs no linker, which would also refuse a cubin that is already linked.
    if let [binary] = binaries {
        return Ok(binary.clone());
    }
    let current = context.enter()?;
    Binary::link(&current, binaries, jit_options(options))
}

impl backend::Native for Program {
    fn native(&self) -> Result<usize> {
        let part = self.built_parts()[0];
        if let Ok(code) = part.code() {
            return Ok(code.native_module()?.native());
        }
        // Before a build there is no module, which the header has no error for.
        Ok(part.module().map_or(0, |module| module.native()))
    }
}

impl backend::Program<Cuda> for Program {
    fn build(&self, devices: &[&Device], options: &CStr) -> Result {
        for device in devices {
            self.part_on(device.gpu)?
                .build(self.spirv.as_ref(), options)?;
        }
        Ok(())
    }

    /// The driver compiles when it links, so this only notes the options.
    fn compile(&self, devices: &[&Device], options: &CStr) -> Result {
        for device in devices {
            self.part_on(device.gpu)?.attempt(options, || Ok(()))?;
        }
        Ok(())
    }

    fn build_info(
        &self,
        device: &Device,
        query: ur_program_build_info_t,
        reply: &mut Reply,
    ) -> Result {
        let part = self.part_on(device.gpu)?;
        match (query, &self.spirv, part.code()) {
            (UR_PROGRAM_BUILD_INFO_LOG, Some(spirv), Ok(code)) => {
                let mut lines: Vec<_> = spirv.build_log().lines().map(String::from).collect();
                lines.extend(code.binaries.rejections().map(Error::to_string));
                reply.text(lines.join("\n"))
            }
            _ => part.build_info(query, reply),
        }
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        match &self.spirv {
            Some(spirv) => spirv.kernel_names(),
            None => self.built_parts()[0].kernel_names(),
        }
    }

    fn create_kernel(&self, name: &CStr) -> Result<Option<Kernel>> {
        match self.spirv {
            Some(_) => self.kernel_from_spirv(name),
            None => self.kernel_from_binary(name),
        }
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let binary_of = |part: &DeviceProgram| match (&part.binary, &self.spirv) {
            (Some(binary), _) => binary.bytes().into(),
            (None, Some(spirv)) => spirv.binary(),
            (None, None) => Vec::new(),
        };
        Ok(self.parts.iter().map(binary_of).collect())
    }

    fn il(&self) -> Result<Vec<u8>> {
        Ok(self.spirv.as_ref().map(Spirv::il).unwrap_or_default())
    }

    fn specialize(&self, id: u32, value: &[u8]) -> Result {
        match &self.spirv {
            Some(spirv) => spirv.specialize(id, value),
            None => Err(Error::unsupported(
                "specialization constants outside SPIR-V",
            )),
        }
    }

    fn device_global(&self, device: &Device, name: &CStr) -> Result<DeviceGlobal> {
        let global = self.global(device.gpu, name)?;
        Ok(DeviceGlobal {
            start: global.start(),
            bytes: global.bytes(),
        })
    }

    fn function(&self, device: &Device, name: &CStr) -> Result<Address> {
        let part = self.part_on(device.gpu)?;
        let function = if self.spirv.is_some() {
            let code = part.code()?;
            let index = code.translation.index_of(name);
            index
                .map(|index| code.function(index, Variant::Uncapped))
                .transpose()?
        } else {
            part.function(&part.context.enter()?, name)?
        };
        match function {
            Some(function) => Ok(Address(function.native())),
            None => Err(error!(
                UR_RESULT_ERROR_INVALID_KERNEL_NAME,
                "the program has no function {name:?}"
            )),
        }
    }
}
