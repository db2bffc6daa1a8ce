//! Kernels: making and querying them, and what `urKernelSet*` stores on them for later launches.

use super::interop::{self, Reported};
use super::launch;
use super::memory::Memory;
use super::prelude::*;
use super::program::Program;
use crate::arguments::{OwnedArgument, Snapshot, StoredArguments};
use crate::command::ensure_argument_exists;
use crate::heap::{ANY_BLOCK, LOWEST_ADDRESS};
use crate::missing_kernel::no_such_kernel;
use backend::{Context as _, FreeWaits, Hint, Kernel as _, Program as _};
use parking_lot::{Mutex, MutexGuard};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Kernel<B: Backend> {
    pub backend: B::Kernel,
    /// This is unset until the program stores something, so that other launches take no lock.
    stored: OnceLock<Mutex<StoredArguments<B>>>,
    /// Whether the kernel may follow any pointer, on a driver whose own free would wait for it.
    names_any_block: AtomicBool,
    hints: Mutex<Hints>,
    /// This is held while the kernel is built again with specialization constants.
    pub specializing: Mutex<()>,
    pub program: Ref<Program<B>>,
}

/// The hints that the program has given, other than the pointers that the kernel follows.
#[derive(Default)]
struct Hints {
    indirect_access: Option<bool>,
    cache: Option<ur_kernel_cache_config_t>,
}

impl<B: Backend> Kernel<B> {
    fn new(program: &Object<Program<B>>, backend: B::Kernel) -> Ref<Self> {
        Object::new(Self {
            backend,
            stored: OnceLock::new(),
            names_any_block: AtomicBool::new(false),
            hints: Mutex::default(),
            specializing: Mutex::new(()),
            program: program.share(),
        })
    }

    pub fn create(program: &Object<Program<B>>, name: &CStr) -> Result<Ref<Self>> {
        // libsycl reads the build log only after a build, so a kernel that fails later needs
        // another way to tell why.
        let show_late_failure = |error: Error| match error.code() {
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE => crate::show_to_libsycl(error),
            _ => error,
        };
        let created = program.use_backend().create_kernel(name);
        let Some(kernel) = created.map_err(show_late_failure)? else {
            let present = program.backend().kernel_names().ok();
            return Err(no_such_kernel(&name.to_string_lossy(), present));
        };
        Ok(Self::new(program, kernel))
    }

    /// The kernel that runs in this one's place, if it has been given specialization constants.
    pub fn specialized(&self) -> Option<Ref<Self>> {
        self.stored.get()?.lock().specialized.clone()
    }

    /// Has later launches run another kernel, which takes over the hints that this one has had.
    pub fn replace_by(&self, specialized: Ref<Self>) -> Result {
        let hints = self.hints.lock();
        if let Some(is_indirect) = hints.indirect_access {
            specialized
                .backend
                .hint(Hint::IndirectAccess(is_indirect))?;
        }
        if let Some(config) = hints.cache {
            specialized.backend.hint(Hint::Cache(config))?;
        }
        let mut stored = self.lock_stored();
        if !stored.declared.is_empty() {
            specialized.backend.hint(Hint::Pointers(&stored.declared))?;
        }
        let replaced = stored.specialized.replace(specialized);
        // Letting go of a program may wait for the device.
        drop((stored, hints));
        drop(replaced);
        Ok(())
    }

    /// Gives a hint to the back end's kernel, and to the one that runs in its place.
    fn hint(&self, hint: Hint) -> Result {
        self.backend.hint(hint)?;
        match self.specialized() {
            Some(specialized) => specialized.backend.hint(hint),
            None => Ok(()),
        }
    }

    /// Looks up a kernel, which must be this context's.
    #[inline]
    pub fn look_up_in<'a>(
        context: &Object<Context<B>>,
        handle: Input<'a, ur_kernel_handle_t>,
    ) -> Result<&'a Object<Self>> {
        let kernel = handle.object::<B>()?;
        context.ensure_owns("kernel", &kernel.program.context)?;
        Ok(kernel)
    }

    #[inline(always)]
    pub fn has_stored_state(&self) -> bool {
        self.stored.get().is_some()
    }

    #[inline(always)]
    pub fn names_any_block(&self) -> bool {
        self.names_any_block.load(Relaxed)
    }

    fn lock_stored(&self) -> MutexGuard<'_, StoredArguments<B>> {
        let stored = self.stored.get_or_init(|| StoredArguments::new().into());
        stored.lock()
    }

    /// A copy of the stored arguments, but for those that a launch gives itself.
    pub fn stored_arguments(
        &self,
        given: &[ur_exp_kernel_arg_properties_t],
    ) -> Result<Snapshot<B>> {
        match self.stored.get() {
            Some(stored) => stored.lock().snapshot(given),
            None => Ok(Snapshot::new()),
        }
    }

    /// Calls `visit` with each address that `urKernelSetExecInfo` has said a launch may use.
    pub fn for_each_declared(&self, mut visit: impl FnMut(Address)) {
        if let Some(stored) = self.stored.get() {
            for &address in &stored.lock().declared {
                visit(address);
            }
        }
        if self.names_any_block() {
            visit(ANY_BLOCK);
        }
    }

    /// Checks an argument that is kept for a later launch, so that the call that gives it is the
    /// one that fails.
    pub fn check_argument(&self, index: u32, argument: &OwnedArgument<B>) -> Result {
        ensure_argument_exists(index, self.backend.argument_count().unwrap_or(usize::MAX))?;
        match argument {
            OwnedArgument::Value(value) => self.backend.check_value(index, value),
            _ => Ok(()),
        }
    }

    fn store(&self, index: u32, argument: OwnedArgument<B>) -> Result {
        self.check_argument(index, &argument)?;
        self.lock_stored().set(index, argument);
        Ok(())
    }

    /// Looks up the memory object of an argument, which is null or of this kernel's context.
    pub fn memory_argument<'a>(
        &self,
        handle: Input<'a, ur_mem_handle_t>,
    ) -> Result<Option<&'a Object<Memory<B>>>> {
        if handle.raw().0.is_null() {
            return Ok(None);
        }
        Memory::look_up_in(&self.program.context, handle).map(Some)
    }

    pub fn owned_memory_argument(
        &self,
        handle: Input<ur_mem_handle_t>,
        properties: Option<&ur_kernel_arg_mem_obj_properties_t>,
    ) -> Result<OwnedArgument<B>> {
        let memory = self.memory_argument(handle)?.map(Object::share);
        let access = properties.map_or(UR_MEM_FLAG_READ_WRITE, |given| given.memoryAccess);
        Ok(OwnedArgument::Buffer(memory, access))
    }
}

impl<B: Backend> Object<Kernel<B>> {
    /// The kernel that a launch would run now.
    fn running(&self) -> Ref<Kernel<B>> {
        self.specialized().unwrap_or_else(|| self.share())
    }
}

pub fn create<B: Backend>(call: &Checked<urKernelCreate>) -> Result {
    let program = call.hProgram().object::<B>()?;
    let kernel = Kernel::create(program, call.pKernelName().text())?;
    call.phKernel().set(kernel.retained_handle());
    Ok(())
}

pub fn create_with_native_handle<B: Backend>(
    call: &Checked<urKernelCreateWithNativeHandle>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    context.begin_interop()?;
    let properties = call.pProperties().optional();
    let ownership = interop::ownership(properties.map(|given| given.isNativeHandleOwned));
    let native = call.hNativeKernel().native(ownership)?;
    let imports = context.backend().imports()?;
    let program = match call.hProgram().optional_object::<B>()? {
        Some(program) => program.share(),
        None => {
            let native_program = Reported(imports.program_of_kernel(native.borrowed())?);
            Program::import(context, native_program.borrowed())?
        }
    };
    context.ensure_owns("program", &program.context)?;
    let kernel = imports.import_kernel(program.use_backend(), native)?;
    call.phKernel()
        .set(Kernel::new(&program, kernel).retained_handle());
    Ok(())
}

pub fn set_arg_value<B: Backend>(call: &Checked<urKernelSetArgValue>) -> Result {
    let value = launch::value_bytes(call.argIndex, call.pArgValue())?;
    let kernel = call.hKernel().object::<B>()?;
    kernel.store(call.argIndex, OwnedArgument::Value(value.into()))
}

pub fn set_arg_local<B: Backend>(call: &Checked<urKernelSetArgLocal>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    kernel.store(call.argIndex, OwnedArgument::Local(call.argSize))
}

pub fn set_arg_pointer<B: Backend>(call: &Checked<urKernelSetArgPointer>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let address = Address::of(call.pArgValue);
    kernel.store(call.argIndex, OwnedArgument::Pointer(address))
}

pub fn set_arg_memory<B: Backend>(call: &Checked<urKernelSetArgMemObj>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let argument = kernel.owned_memory_argument(call.hArgValue(), call.pProperties().optional())?;
    kernel.store(call.argIndex, argument)
}

pub fn set_arg_sampler<B: Backend>(call: &Checked<urKernelSetArgSampler>) -> Result {
    let sampler = call.hArgValue().object::<B>()?.share();
    let kernel = call.hKernel().object::<B>()?;
    kernel.store(call.argIndex, OwnedArgument::Sampler(sampler))
}

pub fn set_exec_info<B: Backend>(call: &Checked<urKernelSetExecInfo>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let setting = call.propName;
    let value = call.pPropValue().bytes();
    let needed = setting.payload().map_or(0, |ty| ty.size());
    ensure!(
        value.len() >= needed,
        UR_RESULT_ERROR_INVALID_SIZE,
        "{setting:?} takes {needed} bytes"
    );
    let mut hints = kernel.hints.lock();
    match setting {
        UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS => {
            let is_indirect = value[0] != 0;
            kernel.hint(Hint::IndirectAccess(is_indirect))?;
            hints.indirect_access = Some(is_indirect);
            let free_waits = kernel.program.context.backend().free_waits();
            let names_any_block = is_indirect && free_waits == FreeWaits::ForAllWork;
            kernel.names_any_block.store(names_any_block, Relaxed);
        }
        UR_KERNEL_EXEC_INFO_USM_PTRS => {
            let (words, _) = value.as_chunks();
            let to_address = |&word| Address(usize::from_ne_bytes(word));
            let mut pointers: Vec<_> = words.iter().map(to_address).collect();
            kernel.hint(Hint::Pointers(&pointers))?;
            // The ledger gives the smallest addresses meanings of its own.
            pointers.retain(|&pointer| pointer >= LOWEST_ADDRESS);
            kernel.lock_stored().declared = pointers;
        }
        _ => {
            let (words, _) = value.as_chunks();
            let config = ur_kernel_cache_config_t(u32::from_ne_bytes(words[0]));
            kernel.hint(Hint::Cache(config))?;
            hints.cache = Some(config);
        }
    }
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urKernelGetInfo>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let program = &kernel.program;
    answer!(call, |reply| match call.propName {
        UR_KERNEL_INFO_FUNCTION_NAME => reply.list(kernel.backend.name().to_bytes_with_nul()),
        UR_KERNEL_INFO_REFERENCE_COUNT => reply.number(kernel.references()),
        UR_KERNEL_INFO_CONTEXT => reply.value::<ur_context_handle_t>(program.context.handle()),
        UR_KERNEL_INFO_PROGRAM => reply.value::<ur_program_handle_t>(program.handle()),
        UR_KERNEL_INFO_NUM_ARGS => match kernel.backend.argument_count() {
            Some(count) => reply.number(count),
            None => Ok(()),
        },
        query => {
            kernel.backend.info(query, reply)?;
            if query == UR_KERNEL_INFO_ATTRIBUTES && !reply.is_answered() {
                return reply.text("");
            }
            Ok(())
        }
    })
}

pub fn get_group_info<B: Backend>(call: &Checked<urKernelGetGroupInfo>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let device = &kernel.program.context.device(call.hDevice())?.backend;
    let kernel = kernel.running();
    answer!(call, |reply| {
        kernel.backend.group_info(device, call.propName, reply)
    })
}

pub fn get_sub_group_info<B: Backend>(call: &Checked<urKernelGetSubGroupInfo>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let device = &kernel.program.context.device(call.hDevice())?.backend;
    let kernel = kernel.running();
    answer!(call, |reply| {
        kernel.backend.sub_group_info(device, call.propName, reply)
    })
}

pub fn get_native_handle<B: Backend>(call: &Checked<urKernelGetNativeHandle>) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    kernel.program.context.begin_interop()?;
    call.phNativeKernel().set_native(&kernel.running().backend)
}

/// The body of both functions that suggest a local size. The arguments make no difference to it.
macro_rules! suggest_local_size {
    ($call:ident) => {{
        let queue = $call.hQueue().object::<B>()?;
        let kernel = Kernel::look_up_in(&queue.context, $call.hKernel())?;
        let offset = $call.pGlobalWorkOffset().items();
        let global = $call.pGlobalWorkSize().items();
        let range = launch::range($call.numWorkDim, offset, global, &[])?;
        let mut local = [1; 3];
        if !range.is_empty() {
            let running = kernel.running();
            local = running
                .backend
                .suggest_local_size(queue.backend(), &range)?;
        }
        for (axis, size) in local.into_iter().enumerate() {
            $call.pSuggestedLocalWorkSize().set(axis, size);
        }
        Ok(())
    }};
}

pub fn suggest_local_size<B: Backend>(call: &Checked<urKernelGetSuggestedLocalWorkSize>) -> Result {
    suggest_local_size!(call)
}

pub fn suggest_local_size_with_args<B: Backend>(
    call: &Checked<urKernelGetSuggestedLocalWorkSizeWithArgs>,
) -> Result {
    suggest_local_size!(call)
}

pub fn suggest_cooperative_groups<B: Backend>(
    call: &Checked<urKernelSuggestMaxCooperativeGroupCount>,
) -> Result {
    let kernel = call.hKernel().object::<B>()?;
    let device = &kernel.program.context.device(call.hDevice())?.backend;
    let kernel = kernel.running();
    // A range of one work-group checks the local size, and pads it to three dimensions.
    let local = call.pLocalWorkSize().items();
    let one_group = launch::range(call.workDim, &[], local, local)?;
    let local_bytes = call.dynamicSharedMemorySize;
    let groups = kernel
        .backend
        .max_cooperative_groups(device, one_group.global, local_bytes)?;
    call.pGroupCountRet().set(groups);
    Ok(())
}
