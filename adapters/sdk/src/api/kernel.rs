use super::launch;
use super::memory::Memory;
use super::prelude::*;
use super::program::Program;
use super::sampler::Sampler;
use crate::arguments::{Owned, Stored};
use crate::command::ensure_argument_exists;
use crate::heap::{ANY_BLOCK, LOWEST_ADDRESS};
use backend::{Context as _, FreeWaits, Hint, Kernel as _, Program as _};
use parking_lot::{Mutex, MutexGuard};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Kernel<B: Backend> {
    pub backend: B::Kernel,
    /// Unset until `urKernelSetArg*` is used, so that other launches take no lock.
    pub stored: OnceLock<Mutex<Stored<B>>>,
    /// It may follow any pointer, on a driver whose own free would wait for it.
    pub names_any_block: AtomicBool,
    pub program: Ref<Program<B>>,
}

impl<B: Backend> Kernel<B> {
    fn publish(program: &Object<Program<B>>, backend: B::Kernel) -> ur_kernel_handle_t {
        let program = program.share();
        Object::publish(Self {
            backend,
            stored: OnceLock::new(),
            names_any_block: false.into(),
            program,
        })
    }

    fn stored(&self) -> MutexGuard<'_, Stored<B>> {
        self.stored.get_or_init(|| Stored::new().into()).lock()
    }

    /// Calls `visit` with each address that `urKernelSetExecInfo` has said a launch may use.
    pub fn for_each_declared(&self, mut visit: impl FnMut(Address)) {
        if let Some(stored) = self.stored.get() {
            stored.lock().declared.iter().copied().for_each(&mut visit);
        }
        if self.names_any_block.load(Relaxed) {
            visit(ANY_BLOCK);
        }
    }

    #[inline]
    pub unsafe fn get_in<'a>(
        context: &Object<Context<B>>,
        handle: ur_kernel_handle_t,
    ) -> Result<&'a Object<Self>> {
        let kernel = Object::<Self>::get(handle)?;
        context.ensure_owns("kernel", &kernel.program.context)?;
        Ok(kernel)
    }

    /// For an argument that is kept for a later launch, so that the call that gives it is the one that fails.
    pub fn check(&self, index: u32, argument: &Owned<B>) -> Result {
        ensure_argument_exists(index, self.backend.argument_count().unwrap_or(usize::MAX))?;
        if let Owned::Value(value) = argument {
            self.backend.check_value(index, value)
        } else {
            Ok(())
        }
    }

    fn store(&self, index: u32, argument: Owned<B>) -> Result {
        self.check(index, &argument)?;
        self.stored().set(index, argument);
        Ok(())
    }

    pub unsafe fn buffer_argument(
        &self,
        handle: ur_mem_handle_t,
        flags: ur_mem_flags_t,
    ) -> Result<Owned<B>> {
        let memory = (!handle.0.is_null())
            .then(|| Memory::get_in(&self.program.context, handle))
            .transpose()?;
        Ok(Owned::Buffer(memory.map(Object::share), flags))
    }
}

pub unsafe fn access(properties: *const ur_kernel_arg_mem_obj_properties_t) -> ur_mem_flags_t {
    properties
        .as_ref()
        .map_or(UR_MEM_FLAG_READ_WRITE, |properties| properties.memoryAccess)
}

pub unsafe fn create<B: Backend>(a: urKernelCreate) -> Result {
    let (program, name) = (
        Object::<Program<B>>::get(a.hProgram)?,
        CStr::from_ptr(a.pKernelName),
    );
    match program.backend.create_kernel(name)? {
        Some(kernel) => put(a.phKernel, Kernel::publish(program, kernel)),
        None => Err(crate::names::no_such_kernel(
            &name.to_string_lossy(),
            program.backend.kernel_names().ok(),
        )),
    }
}

pub unsafe fn create_with_native_handle<B: Backend>(a: urKernelCreateWithNativeHandle) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?.for_interop()?;
    let import = import::<ur_kernel_handle_t>(
        a.hNativeKernel,
        a.pProperties
            .as_ref()
            .map(|properties| properties.isNativeHandleOwned),
    )?;
    let program = match Object::<Program<B>>::optional(a.hProgram)? {
        Some(program) => program.share(),
        None => {
            let native = context.backend().program_of_kernel(import.native)?;
            Program::import(
                context,
                backend::Import {
                    native,
                    owned: false,
                },
            )?
        }
    };
    context.ensure_owns("program", &program.context)?;
    put(
        a.phKernel,
        Kernel::publish(&program, program.backend.import_kernel(import)?),
    )
}

pub unsafe fn set_arg_value<B: Backend>(a: urKernelSetArgValue) -> Result {
    let value = launch::value(a.argIndex, a.pArgValue, a.argSize)?;
    Object::<Kernel<B>>::get(a.hKernel)?.store(a.argIndex, Owned::Value(value.into()))
}

pub unsafe fn set_arg_local<B: Backend>(a: urKernelSetArgLocal) -> Result {
    Object::<Kernel<B>>::get(a.hKernel)?.store(a.argIndex, Owned::Local(a.argSize))
}

pub unsafe fn set_arg_pointer<B: Backend>(a: urKernelSetArgPointer) -> Result {
    Object::<Kernel<B>>::get(a.hKernel)?.store(a.argIndex, Owned::Pointer(Address::of(a.pArgValue)))
}

pub unsafe fn set_arg_memory<B: Backend>(a: urKernelSetArgMemObj) -> Result {
    let kernel = Object::<Kernel<B>>::get(a.hKernel)?;
    kernel.store(
        a.argIndex,
        kernel.buffer_argument(a.hArgValue, access(a.pProperties))?,
    )
}

pub unsafe fn set_arg_sampler<B: Backend>(a: urKernelSetArgSampler) -> Result {
    let sampler = Object::<Sampler<B>>::get(a.hArgValue)?.share();
    Object::<Kernel<B>>::get(a.hKernel)?.store(a.argIndex, Owned::Sampler(sampler))
}

pub unsafe fn set_exec_info<B: Backend>(a: urKernelSetExecInfo) -> Result {
    let (kernel, needed) = (
        Object::<Kernel<B>>::get(a.hKernel)?,
        a.propName.payload().map_or(0, |ty| ty.size()),
    );
    ensure!(
        a.propSize >= needed,
        UR_RESULT_ERROR_INVALID_SIZE,
        "{:?} takes {needed} bytes",
        a.propName
    );
    match a.propName {
        UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS => {
            let is_indirect = *a.pPropValue.cast::<u8>() != 0;
            kernel.backend.hint(Hint::IndirectAccess(is_indirect))?;
            let driver_waits =
                kernel.program.context.backend().free_waits() == FreeWaits::ForAllWork;
            kernel
                .names_any_block
                .store(is_indirect && driver_waits, Relaxed);
        }
        UR_KERNEL_EXEC_INFO_USM_PTRS => {
            let pointers = items(a.pPropValue.cast(), a.propSize / needed);
            kernel.backend.hint(Hint::Pointers(pointers))?;
            kernel.stored().declared = pointers
                .iter()
                .copied()
                .filter(|&at| at >= LOWEST_ADDRESS)
                .collect();
        }
        _ => kernel.backend.hint(Hint::Cache(*a.pPropValue.cast()))?,
    }
    Ok(())
}

pub unsafe fn get_info<B: Backend>(a: urKernelGetInfo) -> Result {
    let kernel = Object::<Kernel<B>>::get(a.hKernel)?;
    answer!(a, |reply| match a.propName {
        UR_KERNEL_INFO_FUNCTION_NAME => reply.list(kernel.backend.name().to_bytes_with_nul()),
        UR_KERNEL_INFO_REFERENCE_COUNT => reply.number(kernel.references()),
        UR_KERNEL_INFO_CONTEXT =>
            reply.value::<ur_context_handle_t>(kernel.program.context.handle()),
        UR_KERNEL_INFO_PROGRAM => reply.value::<ur_program_handle_t>(kernel.program.handle()),
        UR_KERNEL_INFO_NUM_ARGS => kernel
            .backend
            .argument_count()
            .map_or(Ok(()), |count| reply.number(count)),
        query => {
            kernel.backend.info(query, reply)?;
            if query == UR_KERNEL_INFO_ATTRIBUTES && !reply.is_answered() {
                reply.text("")
            } else {
                Ok(())
            }
        }
    })
}

unsafe fn on_device<'a, B: Backend>(
    kernel: ur_kernel_handle_t,
    device: ur_device_handle_t,
) -> Result<(&'a B::Kernel, &'a B::Device)> {
    let kernel = Object::<Kernel<B>>::get(kernel)?;
    Ok((
        &kernel.backend,
        &kernel.program.context.device(device)?.backend,
    ))
}

pub unsafe fn get_group_info<B: Backend>(a: urKernelGetGroupInfo) -> Result {
    let (kernel, device) = on_device::<B>(a.hKernel, a.hDevice)?;
    answer!(a, |reply| kernel.group_info(device, a.propName, reply))
}

pub unsafe fn get_sub_group_info<B: Backend>(a: urKernelGetSubGroupInfo) -> Result {
    let (kernel, device) = on_device::<B>(a.hKernel, a.hDevice)?;
    answer!(a, |reply| kernel.sub_group_info(device, a.propName, reply))
}

pub unsafe fn get_native_handle<B: Backend>(a: urKernelGetNativeHandle) -> Result {
    let kernel = Object::<Kernel<B>>::get(a.hKernel)?;
    kernel.program.context.for_interop()?;
    put_native(a.phNativeKernel, kernel.backend.native())
}

pub unsafe fn suggest_local_size<B: Backend>(a: urKernelGetSuggestedLocalWorkSize) -> Result {
    let queue = Object::<Queue<B>>::get(a.hQueue)?;
    let kernel = Kernel::get_in(&queue.context, a.hKernel)?;
    let range = launch::range(
        a.numWorkDim,
        a.pGlobalWorkOffset,
        a.pGlobalWorkSize,
        std::ptr::null(),
    )?;
    let local = if range.global.contains(&0) {
        [1; 3]
    } else {
        kernel.backend.suggest_local_size(queue.backend(), &range)?
    };
    a.pSuggestedLocalWorkSize
        .copy_from_nonoverlapping(local.as_ptr(), a.numWorkDim as usize);
    Ok(())
}

pub unsafe fn suggest_local_size_with_args<B: Backend>(
    a: urKernelGetSuggestedLocalWorkSizeWithArgs,
) -> Result {
    suggest_local_size::<B>(urKernelGetSuggestedLocalWorkSize {
        hKernel: a.hKernel,
        hQueue: a.hQueue,
        numWorkDim: a.numWorkDim,
        pGlobalWorkOffset: a.pGlobalWorkOffset,
        pGlobalWorkSize: a.pGlobalWorkSize,
        pSuggestedLocalWorkSize: a.pSuggestedLocalWorkSize,
    })
}

pub unsafe fn suggest_cooperative_groups<B: Backend>(
    a: urKernelSuggestMaxCooperativeGroupCount,
) -> Result {
    let (kernel, device) = on_device::<B>(a.hKernel, a.hDevice)?;
    let local = launch::range(
        a.workDim,
        std::ptr::null(),
        a.pLocalWorkSize,
        a.pLocalWorkSize,
    )?
    .global;
    put(
        a.pGroupCountRet,
        kernel.max_cooperative_groups(device, local, a.dynamicSharedMemorySize)?,
    )
}
