//! Programs: making, building, linking and querying them.

pub mod dynamic_link;
pub mod specialization;

use super::prelude::*;
use super::{device, interop};
use backend::{Context as _, Image, NativeHandle, Program as _};
use dynamic_link::StandIn;
use parking_lot::Mutex;
use specialization::Recipe;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Program<B: Backend> {
    /// This is there once the program has been linked dynamically.
    stand_in: OnceLock<Box<StandIn<B>>>,
    own: B::Program,
    recipe: Mutex<Recipe>,
    /// It was built with unresolved symbols allowed, and has not been linked dynamically since.
    awaits_link: AtomicBool,
    /// The program has kernels or variables of it, or has linked it dynamically.
    is_in_use: AtomicBool,
    devices: Vec<Ref<Device<B>>>,
    pub context: Ref<Context<B>>,
}

impl<B: Backend> Program<B> {
    fn new(
        context: &Object<Context<B>>,
        backend: B::Program,
        devices: Vec<Ref<Device<B>>>,
    ) -> Ref<Self> {
        Object::new(Self {
            stand_in: OnceLock::new(),
            own: backend,
            recipe: Mutex::default(),
            awaits_link: AtomicBool::new(false),
            is_in_use: AtomicBool::new(false),
            devices,
            context: context.share(),
        })
    }

    pub fn import(
        context: &Object<Context<B>>,
        native: NativeHandle<ur_program_handle_t>,
    ) -> Result<Ref<Self>> {
        let imported = context.backend().imports()?.import_program(native)?;
        let mut devices = Vec::new();
        for native_device in imported.native_devices {
            devices.push(context.device_from_native(native_device)?);
        }
        Ok(Self::new(context, imported.program, devices))
    }

    /// As [`Self::backend`], for a call after which the program's code and variables must stay.
    pub fn use_backend(&self) -> &B::Program {
        self.is_in_use.store(true, Relaxed);
        self.backend()
    }

    fn build(&self, devices: &[Ref<Device<B>>], options: &CStr, step: Step) -> Result {
        let devices = &device::backends(devices);
        match step {
            Step::Compile => self.own.compile(devices, options)?,
            Step::Build => self.backend().build(devices, options)?,
            Step::BuildIncomplete => self.build_incomplete(devices, options)?,
        }
        let mut recipe = self.recipe.lock();
        recipe.options = options.into();
        recipe.is_only_compiled = step != Step::Build;
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Compile,
    Build,
    /// A build that allows unresolved symbols.
    BuildIncomplete,
}

/// Looks up devices, which must be the context's and at least one.
fn devices_in<B: Backend>(
    context: &Context<B>,
    handles: InputList<ur_device_handle_t>,
) -> Result<Vec<Ref<Device<B>>>> {
    ensure!(
        !handles.items().is_empty(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "the list of devices is empty"
    );
    handles
        .inputs()
        .map(|handle| Ok(context.device(handle)?.share()))
        .collect()
}

/// The name and the bytes of each entry of a program's metadata.
fn read_metadata(properties: Input<'_, *const ur_program_properties_t>) -> Vec<(&CStr, &[u8])> {
    let Some(properties) = properties.optional() else {
        return Vec::new();
    };
    // SAFETY: the table says that `pMetadatas` of the program's struct has `count` items.
    let entries = unsafe { InputList::new(properties.pMetadatas, properties.count as usize) };
    let mut metadata = Vec::new();
    for entry in entries.items() {
        let inline = (&raw const entry.value).cast::<c_void>();
        // SAFETY: the entry's type says which member of the union is set: an integer, which lies in
        // the union itself, a C string, or a pointer to `size` bytes.
        let value = unsafe {
            match entry.r#type {
                UR_PROGRAM_METADATA_TYPE_UINT32 => InputList::new(inline, 4).bytes(),
                UR_PROGRAM_METADATA_TYPE_UINT64 => InputList::new(inline, 8).bytes(),
                UR_PROGRAM_METADATA_TYPE_STRING => {
                    let text = Input::new(entry.value.pString.cast_const()).text();
                    text.to_bytes()
                }
                _ => InputList::new(entry.value.pData, entry.size).bytes(),
            }
        };
        // SAFETY: an entry's name is a C string.
        let name = unsafe { Input::new(entry.pName) }.text();
        metadata.push((name, value));
    }
    metadata
}

fn create<B: Backend>(
    context: &Object<Context<B>>,
    devices: Vec<Ref<Device<B>>>,
    image: Image,
    properties: Input<*const ur_program_properties_t>,
) -> Result<ur_program_handle_t> {
    let metadata = read_metadata(properties);
    let backend =
        context
            .backend()
            .create_program(&device::backends(&devices), image, &metadata)?;
    Ok(Program::new(context, backend, devices).retained_handle())
}

pub fn create_with_il<B: Backend>(call: &Checked<urProgramCreateWithIL>) -> Result {
    let context = call.hContext().object::<B>()?;
    ensure!(
        call.length != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "the IL is empty"
    );
    // SAFETY: the program has `length` bytes at `pIL`.
    let il = unsafe { InputList::new(call.pIL, call.length) }.bytes();
    let devices = context.devices.clone();
    let handle = create(context, devices, Image::Il(il), call.pProperties())?;
    call.phProgram().set(handle);
    Ok(())
}

pub fn create_with_binary<B: Backend>(call: &Checked<urProgramCreateWithBinary>) -> Result {
    let context = call.hContext().object::<B>()?;
    let devices = devices_in(context, call.phDevices())?;
    let mut binaries = Vec::new();
    for (&start, &length) in std::iter::zip(call.ppBinaries().items(), call.pLengths().items()) {
        // SAFETY: each of `ppBinaries` has the length that `pLengths` gives at the same index.
        let binary = unsafe { InputList::new(start, length) }.items();
        ensure!(
            !binary.is_empty(),
            UR_RESULT_ERROR_INVALID_SIZE,
            "a binary is empty"
        );
        binaries.push(binary);
    }
    let image = Image::Binaries(&binaries);
    let handle = create(context, devices, image, call.pProperties())?;
    call.phProgram().set(handle);
    Ok(())
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urProgramCreateWithNativeHandle>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    context.begin_interop()?;
    let properties = call.pProperties().optional();
    let ownership = interop::ownership(properties.map(|given| given.isNativeHandleOwned));
    let program = Program::import(context, call.hNativeProgram().native(ownership)?)?;
    call.phProgram().set(program.retained_handle());
    Ok(())
}

pub fn build<B: Backend>(call: &Checked<urProgramBuild>) -> Result {
    let program = call.hProgram().object::<B>()?;
    let context = call.hContext().object::<B>()?;
    context.ensure_owns("program", &program.context)?;
    program.build(&program.devices, call.pOptions().text(), Step::Build)
}

pub fn build_for_devices<B: Backend>(call: &Checked<urProgramBuildExp>) -> Result {
    let program = call.hProgram().object::<B>()?;
    let chosen = devices_in(&program.context, call.phDevices())?;
    let allows_unresolved = UR_EXP_PROGRAM_FLAG_ALLOW_UNRESOLVED_SYMBOLS;
    let step = if call.flags.contains(allows_unresolved) {
        Step::BuildIncomplete
    } else {
        Step::Build
    };
    program.build(&chosen, call.pOptions().text(), step)
}

pub fn compile<B: Backend>(call: &Checked<urProgramCompile>) -> Result {
    let program = call.hProgram().object::<B>()?;
    let context = call.hContext().object::<B>()?;
    context.ensure_owns("program", &program.context)?;
    program.build(&program.devices, call.pOptions().text(), Step::Compile)
}

pub fn compile_for_devices<B: Backend>(call: &Checked<urProgramCompileExp>) -> Result {
    let program = call.hProgram().object::<B>()?;
    let chosen = devices_in(&program.context, call.phDevices())?;
    program.build(&chosen, call.pOptions().text(), Step::Compile)
}

/// Links, and gives the program the result even if the link fails, since it holds the log.
fn link_parts<B: Backend>(
    context: &Object<Context<B>>,
    devices: Vec<Ref<Device<B>>>,
    handles: InputList<ur_program_handle_t>,
    options: &CStr,
    result: Output<ur_program_handle_t>,
) -> Result {
    ensure!(
        !handles.items().is_empty(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "there are no programs to link"
    );
    let mut parts = Vec::new();
    for handle in handles.inputs() {
        let part = handle.object::<B>()?;
        context.ensure_owns("program", &part.context)?;
        parts.push(&part.own);
    }
    let linker = context.backend().linker()?;
    let linked = linker.link(&device::backends(&devices), &parts, options)?;
    result.set(Program::new(context, linked.program, devices).retained_handle());
    linked.outcome
}

pub fn link<B: Backend>(call: &Checked<urProgramLink>) -> Result {
    // A link that fails before there is a program must leave null.
    call.phProgram().set(ur_program_handle_t::default());
    let context = call.hContext().object::<B>()?;
    let devices = context.devices.clone();
    let options = call.pOptions().text();
    link_parts(
        context,
        devices,
        call.phPrograms(),
        options,
        call.phProgram(),
    )
}

pub fn link_for_devices<B: Backend>(call: &Checked<urProgramLinkExp>) -> Result {
    // A link that fails before there is a program must leave null.
    call.phProgram().set(ur_program_handle_t::default());
    let context = call.hContext().object::<B>()?;
    let devices = devices_in(context, call.phDevices())?;
    let options = call.pOptions().text();
    link_parts(
        context,
        devices,
        call.phPrograms(),
        options,
        call.phProgram(),
    )
}

pub fn get_function_pointer<B: Backend>(call: &Checked<urProgramGetFunctionPointer>) -> Result {
    let program = call.hProgram().object::<B>()?;
    let device = program.context.device(call.hDevice())?;
    let name = call.pFunctionName().text();
    let address = program.use_backend().function(&device.backend, name)?;
    call.ppFunctionPointer().set(address.as_ptr());
    Ok(())
}

pub fn get_variable_pointer<B: Backend>(
    call: &Checked<urProgramGetGlobalVariablePointer>,
) -> Result {
    let program = call.hProgram().object::<B>()?;
    let device = program.context.device(call.hDevice())?;
    let name = call.pGlobalVariableName().text();
    let global = program.use_backend().device_global(&device.backend, name)?;
    call.pGlobalVariableSizeRet().set(global.bytes);
    call.ppGlobalVariablePointerRet().set(global.start.as_ptr());
    Ok(())
}

/// Answers the one query whose output is also an input: an array with a buffer for each device. The
/// binaries go into those buffers, and the array itself stays as it is.
fn answer_binaries<B: Backend>(
    program: &Program<B>,
    call: &Checked<urProgramGetInfo>,
    reply: &mut Reply,
) -> Result {
    let array = call.pPropValue.cast::<*mut u8>();
    // SAFETY: for this query, the program has filled its `propSize` bytes with pointers.
    let array = unsafe { InputList::new(array, call.propSize / size_of::<*mut u8>()) };
    let mut buffers = array.items().to_vec();
    if buffers.len() >= program.devices.len() {
        for (buffer, binary) in buffers.iter().zip(program.backend().binaries()?) {
            if !buffer.is_null() {
                // SAFETY: the program has sized each buffer by UR_PROGRAM_INFO_BINARY_SIZES, which
                // the back end keeps the same.
                unsafe { buffer.copy_from_nonoverlapping(binary.as_ptr(), binary.len()) };
            }
        }
    }
    buffers.resize(program.devices.len(), std::ptr::null_mut());
    reply.list(&buffers)
}

pub fn get_info<B: Backend>(call: &Checked<urProgramGetInfo>) -> Result {
    let program = call.hProgram().object::<B>()?;
    answer!(call, |reply| match call.propName {
        UR_PROGRAM_INFO_REFERENCE_COUNT => reply.number(program.references()),
        UR_PROGRAM_INFO_CONTEXT => reply.value::<ur_context_handle_t>(program.context.handle()),
        UR_PROGRAM_INFO_NUM_DEVICES => reply.number(program.devices.len()),
        UR_PROGRAM_INFO_DEVICES => reply.list(&device::handles(&program.devices)),
        UR_PROGRAM_INFO_IL => reply.list(&program.own.il()?),
        UR_PROGRAM_INFO_NUM_KERNELS => reply.number(program.backend().kernel_names()?.len()),
        UR_PROGRAM_INFO_KERNEL_NAMES => reply.text(program.backend().kernel_names()?.join(";")),
        UR_PROGRAM_INFO_BINARY_SIZES => {
            let sizes: Vec<_> = program.backend().binaries()?.iter().map(Vec::len).collect();
            reply.list(&sizes)
        }
        UR_PROGRAM_INFO_BINARIES => answer_binaries(program, call, reply),
        _ => Ok(()),
    })
}

pub fn get_build_info<B: Backend>(call: &Checked<urProgramGetBuildInfo>) -> Result {
    let program = call.hProgram().object::<B>()?;
    let device = &program.context.device(call.hDevice())?.backend;
    answer!(call, |reply| {
        program.backend().build_info(device, call.propName, reply)
    })
}

pub fn get_native_handle<B: Backend>(call: &Checked<urProgramGetNativeHandle>) -> Result {
    let program = call.hProgram().object::<B>()?;
    program.context.begin_interop()?;
    call.phNativeProgram().set_native(program.use_backend())
}
