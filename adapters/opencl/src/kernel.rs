use crate::context::Shared;
use crate::prelude::*;
use crate::program::Translated;
use crate::queue::{Order, Queue};
use crate::usm::{Model, SvmList};
use backend::Hint;
use parking_lot::{Mutex, RwLockReadGuard};
use std::ffi::CString;

pub struct Kernel {
    handle: Owned<Self>,
    name: CString,
    argument_count: usize,
    /// Absent unless the kernel is translated.
    source: Option<Source>,
    /// The driver keeps arguments on the kernel, so a launch holds this from its first to its enqueue.
    turn: Mutex<SvmAccess>,
    context: Arc<Shared>,
}

/// What a translated kernel keeps of its SPIR-V.
#[derive(Clone)]
pub struct Source {
    pub facts: ur_adapter_sdk::spirv::Kernel,
    /// Holds the global variables, if the kernel takes them after its arguments.
    pub variables: Option<Arc<Translated>>,
}

#[derive(Default)]
struct SvmAccess {
    /// The kernel may follow pointers that are not its arguments.
    is_indirect: bool,
    /// The generation of the context's list that the driver has.
    told: Option<u64>,
    /// A bit for each argument that has been an SVM pointer, by its index modulo 64.
    pointers: u64,
}

impl SvmAccess {
    /// NVIDIA's driver loses a buffer argument that was an SVM pointer before, and may only say so in the event.
    fn swaps_pointer_for_buffer(&mut self, launch: &Launch<OpenCl>) -> bool {
        let (before, mut buffers) = (self.pointers, 0);
        for (index, argument) in launch.arguments {
            match argument {
                Argument::Pointer(_) => self.pointers |= 1 << (index % 64),
                Argument::Buffer(..) => buffers |= 1 << (index % 64),
                _ => {}
            }
        }
        before & buffers != 0
    }
}

counted!(Kernel.handle, clRetainKernel, clReleaseKernel);

impl Kernel {
    pub fn new(context: &Arc<Shared>, handle: Owned<Self>) -> Result<Self> {
        let id = handle.raw();
        let ask = |name| info!(clGetKernelInfo(id, name));
        let name = CString::new(ask(CL_KERNEL_FUNCTION_NAME).text()?).unwrap_or_default();
        let argument_count = ask(CL_KERNEL_NUM_ARGS).number()? as usize;
        Ok(Self {
            handle,
            name,
            argument_count,
            source: None,
            turn: Mutex::default(),
            context: context.clone(),
        })
    }

    /// Makes a kernel of a translation look like the one in the SPIR-V.
    pub fn translated(self, name: &CStr, source: Source) -> Self {
        let argument_count = self.argument_count - usize::from(source.variables.is_some());
        Self {
            name: name.into(),
            argument_count,
            source: Some(source),
            ..self
        }
    }

    #[inline]
    pub fn launch(&self, launch: &Launch<OpenCl>, order: Order) -> Result {
        let mut access = self.turn.lock();
        if matches!(self.context.usm, Model::Svm(_)) && access.swaps_pointer_for_buffer(launch) {
            let fresh = self.afresh(access.is_indirect)?;
            return fresh.attempt(&mut fresh.turn.lock(), launch, order);
        }
        self.attempt(&mut access, launch, order)
    }

    /// The same kernel, with no argument set.
    #[cold]
    fn afresh(&self, is_indirect: bool) -> Result<Self> {
        let ask = |name| info!(clGetKernelInfo(self.raw(), name));
        let (program, symbol) = (
            ask(CL_KERNEL_PROGRAM).value::<Id>()?,
            ask(CL_KERNEL_FUNCTION_NAME).list()?,
        );
        let kernel = Self::new(
            &self.context,
            Owned::new(create!(clCreateKernel(program.raw(), symbol.as_ptr()))?),
        )?;
        kernel.turn.lock().is_indirect = is_indirect;
        Ok(match self.source.clone() {
            Some(source) => kernel.translated(&self.name, source),
            None => kernel,
        })
    }

    #[inline]
    fn attempt(&self, access: &mut SvmAccess, launch: &Launch<OpenCl>, order: Order) -> Result {
        for &(index, argument) in launch.arguments {
            self.set(index, argument).map_err(|error| {
                error.and(format_args!("see argument {index} of {:?}", self.name))
            })?;
        }
        let variables = match self
            .source
            .as_ref()
            .and_then(|source| source.variables.as_ref())
        {
            Some(all) => Some(all.variables_on(
                info!(clGetCommandQueueInfo(order.queue, CL_QUEUE_DEVICE)).value()?,
            )?),
            None => None,
        };
        let _declared = access
            .is_indirect
            .then(|| self.declare_svm(access))
            .transpose()?;
        let Some(variables) = variables else {
            return self.enqueue(launch, order);
        };
        variables.set_as_argument(self.raw(), self.argument_count as u32)?;
        variables.lend(order, |order| self.enqueue(launch, order))
    }

    #[inline]
    fn enqueue(&self, launch: &Launch<OpenCl>, order: Order) -> Result {
        let Range {
            dimensions,
            offset,
            global,
            local,
        } = &launch.range;
        let (offset, local) = (
            if *offset == [0; 3] {
                null()
            } else {
                offset.as_ptr()
            },
            local.as_ref().map_or(null(), |local| local.as_ptr()),
        );
        cl!(clEnqueueNDRangeKernel(
            order.queue,
            self.raw(),
            *dimensions,
            offset,
            global.as_ptr(),
            local,
            order.count,
            order.after,
            order.event
        ))
        .map_err(|error| self.explain(error, &launch.range, order))
    }

    #[cold]
    fn explain(&self, error: Error, range: &Range, order: Order) -> Error {
        let device = info!(clGetCommandQueueInfo(order.queue, CL_QUEUE_DEVICE))
            .value::<Id>()
            .unwrap_or_default();
        let most = self
            .ask_group(device.raw(), CL_KERNEL_WORK_GROUP_SIZE)
            .number()
            .unwrap_or(0);
        match error.driver_code() {
            CL_INVALID_KERNEL_ARGS => {
                error.and(format_args!("set all {} arguments of {:?}", self.argument_count, self.name))
            }
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => error.and(format_args!(
                "the local size must divide the global size {:?}, and have at most {most} work-items",
                range.global
            )),
            _ => error,
        }
    }

    #[inline]
    fn set(&self, index: u32, argument: Argument<OpenCl>) -> Result {
        let set =
            |bytes, value: *const c_void| cl!(clSetKernelArg(self.raw(), index, bytes, value));
        let set_handle = |handle: usize| set(size_of::<usize>(), (&raw const handle).cast());
        match argument {
            Argument::Value(bytes) => set(bytes.len(), bytes.as_ptr().cast()),
            Argument::Local(bytes) => set(bytes, null()),
            Argument::Pointer(address) => self.context.set_pointer(self.raw(), index, address),
            Argument::Buffer(buffer, _) => {
                set_handle(buffer.map_or(0, |buffer| buffer.raw().expose_provenance()))
            }
            Argument::Sampler(sampler) => set_handle(sampler.native()?),
            _ => Err(Error::unsupported("this kind of kernel argument")),
        }
    }

    fn set_exec_info<T>(&self, name: cl_kernel_exec_info, values: &[T]) -> Result {
        cl!(clSetKernelExecInfo(
            self.raw(),
            name,
            size_of_val(values),
            values.as_ptr().cast()
        ))
    }

    /// Tells the driver of all SVM allocations. None of them is freed while the result lives.
    fn declare_svm(&self, access: &mut SvmAccess) -> Result<RwLockReadGuard<'_, SvmList>> {
        let list = self.context.svm_list()?;
        if access.told != Some(list.generation) {
            self.set_exec_info(
                CL_KERNEL_EXEC_INFO_SVM_PTRS,
                &Vec::from_iter(list.addresses.keys().copied()),
            )?;
            access.told = Some(list.generation);
        }
        Ok(list)
    }

    fn ask_group(
        &self,
        device: cl_device_id,
        name: cl_kernel_work_group_info,
    ) -> Info<impl Fn(usize, *mut c_void, *mut usize) -> Result> {
        info!(clGetKernelWorkGroupInfo(self.raw(), device, name))
    }
}

impl backend::Kernel<OpenCl> for Kernel {
    fn name(&self) -> &CStr {
        &self.name
    }

    fn argument_count(&self) -> Option<usize> {
        Some(self.argument_count)
    }

    fn check_value(&self, index: u32, value: &[u8]) -> Result {
        let _turn = self.turn.lock();
        self.set(index, Argument::Value(value))
    }

    fn info(&self, query: ur_kernel_info_t, reply: &mut Reply) -> Result {
        if query == UR_KERNEL_INFO_ATTRIBUTES {
            info!(clGetKernelInfo(self.raw(), CL_KERNEL_ATTRIBUTES)).forward(reply)
        } else {
            Ok(())
        }
    }

    fn group_info(
        &self,
        device: &Device,
        query: ur_kernel_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        let facts = self.source.as_ref().map(|source| &source.facts);
        let name = match query {
            UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE => {
                return facts.map_or(Ok(()), |facts| {
                    reply.list(&facts.most_size.unwrap_or_default())
                });
            }
            UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE => {
                return facts.map_or(Ok(()), |facts| {
                    reply.number(facts.most_items().unwrap_or(0))
                });
            }
            UR_KERNEL_GROUP_INFO_GLOBAL_WORK_SIZE => CL_KERNEL_GLOBAL_WORK_SIZE,
            UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE => CL_KERNEL_WORK_GROUP_SIZE,
            UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE => CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
            UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE => CL_KERNEL_LOCAL_MEM_SIZE,
            UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
            }
            UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE => CL_KERNEL_PRIVATE_MEM_SIZE,
            _ => return Ok(()),
        };
        self.ask_group(device.raw(), name).forward(reply)
    }

    fn sub_group_info(
        &self,
        device: &Device,
        query: ur_kernel_sub_group_info_t,
        reply: &mut Reply,
    ) -> Result {
        let most = self
            .ask_group(device.raw(), CL_KERNEL_WORK_GROUP_SIZE)
            .value::<usize>()?;

        // The query, its input, and the answer for a device whose work-items each stand alone.
        let (name, input, alone) = match query {
            UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE => (
                CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                &[most, 1, 1][..],
                1,
            ),
            UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS => {
                (CL_KERNEL_MAX_NUM_SUB_GROUPS, &[][..], most)
            }
            UR_KERNEL_SUB_GROUP_INFO_COMPILE_NUM_SUB_GROUPS => {
                (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, &[][..], 0)
            }
            _ if !device.has("cl_intel_required_subgroup_size") => return reply.number(0),
            _ => (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, &[][..], 0),
        };
        let start = if input.is_empty() {
            null()
        } else {
            input.as_ptr().cast()
        };
        let ask = info!(clGetKernelSubGroupInfo(
            self.raw(),
            device.raw(),
            name,
            size_of_val(input),
            start
        ));
        match if device.has_sub_groups() {
            ask.value()
        } else {
            Ok(alone)
        } {
            // PoCL claims Intel's extension, and does not know its query.
            Err(error) if error.driver_code() == CL_INVALID_VALUE => Ok(()),
            answer => reply.number(answer?),
        }
    }

    fn suggest_local_size(&self, queue: &Queue, range: &Range) -> Result<[usize; 3]> {
        let (table, mut local, _turn) = (&self.context.extensions, [1; 3], self.turn.lock());
        let (offset, global) = (range.offset.as_ptr(), range.global.as_ptr());
        if cl!(table.clGetKernelSuggestedLocalWorkSizeKHR(
            queue.raw(),
            self.raw(),
            range.dimensions,
            offset,
            global,
            local.as_mut_ptr()
        ))
        .is_ok()
        {
            return Ok(local);
        }
        let device = queue.ask(CL_QUEUE_DEVICE).value::<Id>()?.raw();
        let required = self
            .ask_group(device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
            .value::<[usize; 3]>()?;
        let limits = info!(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)).value()?;
        Ok(if required[0] != 0 {
            required
        } else {
            range.divide(
                self.ask_group(device, CL_KERNEL_WORK_GROUP_SIZE).value()?,
                limits,
            )
        })
    }

    fn hint(&self, hint: Hint) -> Result {
        let mut access = self.turn.lock();
        match (hint, self.context.usm) {
            (Hint::IndirectAccess(is_on), Model::Intel) => [
                CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
            ]
            .into_iter()
            .try_for_each(|name| self.set_exec_info(name, &[cl_bool::from(is_on)])),
            (Hint::Pointers(pointers), Model::Intel) => {
                self.set_exec_info(CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, pointers)
            }
            // The driver must never keep a list with freed memory in it, so a kernel that has had one always
            // gets the context's current list.
            (Hint::IndirectAccess(true) | Hint::Pointers(_), Model::Svm(_)) => {
                access.is_indirect = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
