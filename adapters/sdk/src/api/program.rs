use super::device;
use super::prelude::*;
use backend::{Context as _, Image, Program as _};
use std::ffi::c_char;

pub struct Program<B: Backend> {
    pub backend: B::Program,
    devices: Vec<Ref<Device<B>>>,
    pub context: Ref<Context<B>>,
}

impl<B: Backend> Program<B> {
    fn publish(
        context: &Object<Context<B>>,
        backend: B::Program,
        devices: Vec<Ref<Device<B>>>,
    ) -> ur_program_handle_t {
        Object::publish(Self {
            backend,
            devices,
            context: context.share(),
        })
    }

    pub fn import(context: &Object<Context<B>>, import: backend::Import) -> Result<Ref<Self>> {
        let (backend, devices) = context.backend().import_program(import)?;
        let devices = devices
            .into_iter()
            .map(|native| context.device_from_native(native));
        Ok(Object::new(Self {
            backend,
            devices: devices.collect::<Result<_>>()?,
            context: context.share(),
        }))
    }
}

unsafe fn options<'a>(text: *const c_char) -> &'a CStr {
    if text.is_null() {
        c""
    } else {
        CStr::from_ptr(text)
    }
}

/// Looks up devices, which must be the context's and at least one.
unsafe fn devices_in<B: Backend>(
    context: &Context<B>,
    first: *const ur_device_handle_t,
    count: u32,
) -> Result<Vec<Ref<Device<B>>>> {
    ensure!(
        count != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "the list of devices is empty"
    );
    items(first, count)
        .iter()
        .map(|&handle| Ok(context.device(handle)?.share()))
        .collect()
}

unsafe fn create<B: Backend>(
    context: &Object<Context<B>>,
    devices: Vec<Ref<Device<B>>>,
    image: Image,
    properties: *const ur_program_properties_t,
) -> Result<ur_program_handle_t> {
    let entries = properties.as_ref().map_or(&[][..], |properties| {
        items(properties.pMetadatas, properties.count)
    });
    let metadata = entries.iter().map(|entry| {
        let bytes = match entry.r#type {
            UR_PROGRAM_METADATA_TYPE_UINT32 => items((&raw const entry.value).cast(), 4),
            UR_PROGRAM_METADATA_TYPE_UINT64 => items((&raw const entry.value).cast(), 8),
            UR_PROGRAM_METADATA_TYPE_STRING => options(entry.value.pString).to_bytes(),
            _ => items(entry.value.pData.cast(), entry.size),
        };
        (CStr::from_ptr(entry.pName), bytes)
    });
    let backend = context.backend().create_program(
        &device::backends(&devices),
        image,
        &metadata.collect::<Vec<_>>(),
    )?;
    Ok(Program::publish(context, backend, devices))
}

pub unsafe fn create_with_il<B: Backend>(a: urProgramCreateWithIL) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    ensure!(
        a.length != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "the IL is empty"
    );
    put(
        a.phProgram,
        create(
            context,
            context.devices.clone(),
            Image::Il(items(a.pIL.cast(), a.length)),
            a.pProperties,
        )?,
    )
}

pub unsafe fn create_with_binary<B: Backend>(a: urProgramCreateWithBinary) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    let devices = devices_in(context, a.phDevices, a.numDevices)?;
    let pairs = items(a.ppBinaries, a.numDevices)
        .iter()
        .zip(items(a.pLengths, a.numDevices));
    let binaries: Vec<_> = pairs
        .map(|(&start, &length)| items(start, length))
        .collect();
    ensure!(
        binaries.iter().all(|binary| !binary.is_empty()),
        UR_RESULT_ERROR_INVALID_SIZE,
        "a binary is empty"
    );
    put(
        a.phProgram,
        create(context, devices, Image::Binaries(&binaries), a.pProperties)?,
    )
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urProgramCreateWithNativeHandle) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?.for_interop()?;
    let import = import::<ur_program_handle_t>(
        a.hNativeProgram,
        a.pProperties
            .as_ref()
            .map(|properties| properties.isNativeHandleOwned),
    )?;
    let program = Program::import(context, import)?;
    program.retain();
    put(a.phProgram, program.handle())
}

pub unsafe fn build<B: Backend>(a: urProgramBuild) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    Object::<Context<B>>::get(a.hContext)?.ensure_owns("program", &program.context)?;
    program
        .backend
        .build(&device::backends(&program.devices), options(a.pOptions))
}

pub unsafe fn build_for_devices<B: Backend>(a: urProgramBuildExp) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    let devices = devices_in(&program.context, a.phDevices, a.numDevices)?;
    program
        .backend
        .build(&device::backends(&devices), options(a.pOptions))
}

pub unsafe fn compile<B: Backend>(a: urProgramCompile) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    Object::<Context<B>>::get(a.hContext)?.ensure_owns("program", &program.context)?;
    program
        .backend
        .compile(&device::backends(&program.devices), options(a.pOptions))
}

pub unsafe fn compile_for_devices<B: Backend>(a: urProgramCompileExp) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    let devices = devices_in(&program.context, a.phDevices, a.numDevices)?;
    program
        .backend
        .compile(&device::backends(&devices), options(a.pOptions))
}

unsafe fn link_on<B: Backend>(
    devices: Option<(*mut ur_device_handle_t, u32)>,
    a: urProgramLink,
) -> Result {
    put(a.phProgram, ur_program_handle_t::default())?;
    let context = Object::<Context<B>>::get(a.hContext)?;
    let devices = devices.map_or(Ok(context.devices.clone()), |(first, count)| {
        devices_in(context, first, count)
    })?;
    ensure!(
        a.count != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no programs to link"
    );
    let mut parts = Vec::new();
    for &handle in items(a.phPrograms, a.count) {
        let part = Object::<Program<B>>::get(handle)?;
        context.ensure_owns("program", &part.context)?;
        parts.push(&part.backend);
    }
    let (backend, outcome) =
        context
            .backend()
            .link(&device::backends(&devices), &parts, options(a.pOptions))?;
    put(a.phProgram, Program::publish(context, backend, devices))?;
    outcome
}

pub unsafe fn link<B: Backend>(a: urProgramLink) -> Result {
    link_on::<B>(None, a)
}

pub unsafe fn link_for_devices<B: Backend>(a: urProgramLinkExp) -> Result {
    let urProgramLinkExp {
        hContext,
        count,
        phPrograms,
        pOptions,
        phProgram,
        ..
    } = a;
    link_on::<B>(
        Some((a.phDevices, a.numDevices)),
        urProgramLink {
            hContext,
            count,
            phPrograms,
            pOptions,
            phProgram,
        },
    )
}

pub unsafe fn set_specialization_constants<B: Backend>(
    a: urProgramSetSpecializationConstants,
) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    ensure!(
        a.count != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no constants to set"
    );
    items(a.pSpecConstants, a.count)
        .iter()
        .try_for_each(|constant| {
            ensure!(
                !constant.pValue.is_null(),
                UR_RESULT_ERROR_INVALID_VALUE,
                "constant {} has no value",
                constant.id
            );
            program
                .backend
                .specialize(constant.id, items(constant.pValue.cast(), constant.size))
        })
}

pub unsafe fn get_function_pointer<B: Backend>(a: urProgramGetFunctionPointer) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    let address = program.backend.function(
        &program.context.device(a.hDevice)?.backend,
        CStr::from_ptr(a.pFunctionName),
    )?;
    put(a.ppFunctionPointer, address.as_ptr())
}

pub unsafe fn get_variable_pointer<B: Backend>(a: urProgramGetGlobalVariablePointer) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    let device = program.context.device(a.hDevice)?;
    let (address, bytes) = program
        .backend
        .variable(&device.backend, CStr::from_ptr(a.pGlobalVariableName))?;
    put(a.pGlobalVariableSizeRet, bytes)?;
    put(a.ppGlobalVariablePointerRet, address.as_ptr())
}

pub unsafe fn get_info<B: Backend>(a: urProgramGetInfo) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    answer!(a, |reply| match a.propName {
        UR_PROGRAM_INFO_REFERENCE_COUNT => reply.number(program.references()),
        UR_PROGRAM_INFO_CONTEXT => reply.value::<ur_context_handle_t>(program.context.handle()),
        UR_PROGRAM_INFO_NUM_DEVICES => reply.number(program.devices.len()),
        UR_PROGRAM_INFO_DEVICES => reply.list(&device::handles(&program.devices)),
        UR_PROGRAM_INFO_IL => reply.list(&program.backend.il()?),
        UR_PROGRAM_INFO_NUM_KERNELS => reply.number(program.backend.kernel_names()?.len()),
        UR_PROGRAM_INFO_KERNEL_NAMES => reply.text(program.backend.kernel_names()?.join(";")),
        UR_PROGRAM_INFO_BINARY_SIZES => reply.list(
            &program
                .backend
                .binaries()?
                .iter()
                .map(Vec::len)
                .collect::<Vec<_>>()
        ),
        UR_PROGRAM_INFO_BINARIES => {
            // The caller's array holds one buffer for each device, and is itself left as it is.
            let mut buffers = items(
                a.pPropValue.cast::<*mut u8>(),
                a.propSize / size_of::<usize>(),
            )
            .to_vec();
            if buffers.len() >= program.devices.len() {
                for (buffer, binary) in buffers
                    .iter()
                    .zip(program.backend.binaries()?)
                    .filter(|(to, _)| !to.is_null())
                {
                    buffer.copy_from_nonoverlapping(binary.as_ptr(), binary.len());
                }
            }
            buffers.resize(program.devices.len(), std::ptr::null_mut());
            reply.list(&buffers)
        }
        _ => Ok(()),
    })
}

pub unsafe fn get_build_info<B: Backend>(a: urProgramGetBuildInfo) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    let device = program.context.device(a.hDevice)?;
    answer!(a, |reply| program.backend.build_info(
        &device.backend,
        a.propName,
        reply
    ))
}

pub unsafe fn get_native_handle<B: Backend>(a: urProgramGetNativeHandle) -> Result {
    let program = Object::<Program<B>>::get(a.hProgram)?;
    program.context.for_interop()?;
    put_native(a.phNativeProgram, program.backend.native())
}
