//! Kernel launches.
//!
//! libsycl gives all of a launch's arguments in order, and stores none on the kernel. Such a launch
//! with up to 64 arguments and 16 events to wait for neither allocates nor takes a lock. Any other
//! takes the slower path that merges and sorts its arguments.

use super::enqueue::{Enqueue, enqueue_of};
use super::kernel::Kernel;
use super::prelude::*;
use crate::arguments::{self, ON_STACK, OwnedArgument};
use crate::heap::ANY_BLOCK;
use crate::owned_command::{OwnedCommand, OwnedLaunch};
use backend::Kernel as _;
use smallvec::smallvec;
use std::mem::MaybeUninit;

/// No driver takes a larger value as an argument, so a larger size is a mistake.
const LARGEST_VALUE: usize = 1 << 20;

/// One argument as the program gives it, with pointers and handles that are valid during the call.
pub type GivenArgument<'a> = Input<'a, &'a ur_exp_kernel_arg_properties_t>;

/// Checks a launch's sizes, and pads them to three dimensions. A list is empty if it is not given.
#[inline(always)]
pub fn range(
    dimensions: u32,
    offset: &[usize],
    global: &[usize],
    local: &[usize],
) -> Result<Range> {
    ensure!(
        (1..=3).contains(&dimensions),
        UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
        "a range has 1, 2 or 3 dimensions, not {dimensions}"
    );
    let padded = |sizes: &[usize], unused| match *sizes {
        [] => [unused; 3],
        [x] => [x, unused, unused],
        [x, y] => [x, y, unused],
        [x, y, z, ..] => [x, y, z],
    };
    let local = (!local.is_empty()).then(|| padded(local, 1));
    ensure!(
        local.is_none_or(|local: [usize; 3]| local.iter().all(|&size| size != 0)),
        UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
        "a local size is 0; pass null to have one chosen"
    );
    Ok(Range {
        dimensions,
        offset: padded(offset, 0),
        global: padded(global, 1),
        local,
    })
}

/// Reads the range of a call that launches a kernel or records a launch.
macro_rules! range_of {
    ($call:ident) => {
        crate::api::launch::range(
            $call.workDim,
            $call.pGlobalWorkOffset().items(),
            $call.pGlobalWorkSize().items(),
            $call.pLocalWorkSize().items(),
        )
    };
}

pub(super) use range_of;

/// Checks the value of the argument with this index.
#[inline(always)]
pub fn value_bytes(index: u32, value: InputList<'_, c_void>) -> Result<&[u8]> {
    ensure!(
        !value.is_null(),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "the value of argument {index} is null"
    );
    let bytes = value.length();
    ensure!(
        (1..=LARGEST_VALUE).contains(&bytes),
        UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        "argument {index} cannot have {bytes} bytes"
    );
    Ok(value.bytes())
}

#[inline(always)]
fn borrow_argument<'a, B: Backend>(
    kernel: &Kernel<B>,
    argument: GivenArgument<'a>,
) -> Result<Argument<'a, B>> {
    let given = argument.raw();
    match given.r#type {
        UR_EXP_KERNEL_ARG_TYPE_VALUE => {
            // SAFETY: this type selects the member `value`, which points to `size` bytes.
            let value = unsafe { InputList::new(given.value.value, given.size) };
            Ok(Argument::Value(value_bytes(given.index, value)?))
        }
        UR_EXP_KERNEL_ARG_TYPE_POINTER => {
            // SAFETY: this type selects the member `pointer`.
            let pointer = unsafe { given.value.pointer };
            Ok(Argument::Pointer(Address::of(pointer)))
        }
        _ => borrow_rare_argument(kernel, argument),
    }
}

/// These are kept apart, so that a launch with only values and pointers needs no jump table.
#[inline(never)]
fn borrow_rare_argument<'a, B: Backend>(
    kernel: &Kernel<B>,
    argument: GivenArgument<'a>,
) -> Result<Argument<'a, B>> {
    let given = argument.raw();
    match given.r#type {
        UR_EXP_KERNEL_ARG_TYPE_LOCAL => Ok(Argument::Local(given.size)),
        UR_EXP_KERNEL_ARG_TYPE_SAMPLER => {
            // SAFETY: this type selects the member `sampler`, a handle that lives during the call.
            let handle = unsafe { Input::new(given.value.sampler) };
            Ok(Argument::Sampler(&*handle.object::<B>()?.backend))
        }
        _ => {
            // SAFETY: the one type that is left selects the member `memObjTuple`.
            let tuple = unsafe { given.value.memObjTuple };
            // SAFETY: the handle of an argument is null or lives during the call.
            let memory = kernel.memory_argument(unsafe { Input::new(tuple.hMem) })?;
            let memory = memory.map(|memory| &memory.backend);
            Ok(Argument::Buffer(memory, tuple.flags))
        }
    }
}

/// Copies an argument for a launch that is recorded.
fn own_argument<B: Backend>(
    kernel: &Kernel<B>,
    argument: GivenArgument,
) -> Result<OwnedArgument<B>> {
    let given = argument.raw();
    Ok(match borrow_argument(kernel, argument)? {
        Argument::Value(bytes) => OwnedArgument::Value(bytes.into()),
        Argument::Pointer(address) => OwnedArgument::Pointer(address),
        Argument::Local(bytes) => OwnedArgument::Local(bytes),
        Argument::Sampler(_) => {
            // SAFETY: a sampler has just been read from this member.
            let handle = unsafe { Input::new(given.value.sampler) };
            OwnedArgument::Sampler(handle.object::<B>()?.share())
        }
        Argument::Buffer(_, flags) => {
            // SAFETY: a memory object has just been read from this member.
            let handle = unsafe { Input::new(given.value.memObjTuple.hMem) };
            OwnedArgument::Buffer(kernel.memory_argument(handle)?.map(Object::share), flags)
        }
    })
}

/// Reads a launch's chain of properties, and checks that the device has each.
#[inline(never)]
pub fn read_options<B: Backend>(
    device: &Object<Device<B>>,
    properties: Input<*const ur_kernel_launch_ext_properties_t>,
    range: &Range,
) -> Result<LaunchOptions> {
    let first = properties.required()?;
    // SAFETY: `pNext` of the program's struct is null or starts a chain that lives during the call.
    let cluster = unsafe { find_extension::<ur_kernel_launch_cluster_property_t>(first.pNext) };
    // SAFETY: this walks the same chain, which is still valid.
    let scratch = unsafe { find_extension::<ur_kernel_launch_workgroup_property_t>(first.pNext) };
    let mut options = LaunchOptions {
        cooperative: first.flags.contains(UR_KERNEL_LAUNCH_FLAG_COOPERATIVE),
        cluster: cluster.map(|cluster| cluster.clusterDim),
        scratch_bytes: scratch.map_or(0, |scratch| scratch.workgroup_mem_size),
    };
    // libsycl reverses the dimensions of a range, but passes a cluster's as the program wrote them.
    if let Some(cluster) = &mut options.cluster {
        cluster[..range.dimensions as usize].reverse();
    }

    let capabilities = device.number(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES);
    let capabilities = ur_kernel_launch_properties_flags_t(capabilities as u32);
    let require = |needed| -> Result {
        ensure!(
            capabilities.contains(needed),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "this device lacks {needed:?}"
        );
        Ok(())
    };
    let cooperative = UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE;
    if options.cooperative && !capabilities.contains(cooperative) {
        // A work-group that has no others to wait for needs nothing of the device.
        if range.local != Some(range.global) {
            return Err(crate::show_to_libsycl(error!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "this device lacks {cooperative:?}, so its work-groups cannot wait for each \
                 other; launch the kernel as one work-group"
            )));
        }
        options.cooperative = false;
    }
    if options.cluster.is_some() {
        require(UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION)?;
    }
    if options.scratch_bytes != 0 {
        require(UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY)?;
    }
    Ok(options)
}

/// Arguments that the launch does not give are those last set on the kernel.
#[inline]
pub fn with_args<B: Backend>(call: &Checked<urEnqueueKernelLaunchWithArgsExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let kernel = Kernel::look_up_in(&enqueue.queue.context, call.hKernel())?;
    let range = range_of!(call)?;
    if range.is_empty() {
        return enqueue.submit(UR_COMMAND_KERNEL_LAUNCH, Command::Marker);
    }
    let mut launch = Launch {
        kernel: &kernel.backend,
        range,
        arguments: &[],
        options: LaunchOptions::default(),
    };
    if !call.launchPropList.is_null() {
        let device = &enqueue.queue.device;
        launch.options = read_options(device, call.launchPropList(), &range)?;
    }

    let given = call.pArgs();
    if enqueue.is_captured() {
        return capture(&enqueue, kernel, given, &launch);
    }
    let count = given.items().len();
    if kernel.has_stored_state() || count > ON_STACK {
        return with_merged_args(&enqueue, kernel, given, &launch);
    }
    let mut slots = [const { MaybeUninit::uninit() }; ON_STACK];
    for (position, (slot, argument)) in slots.iter_mut().zip(given.structs()).enumerate() {
        let index = argument.raw().index;
        if index as usize != position {
            return with_merged_args(&enqueue, kernel, given, &launch);
        }
        slot.write((index, borrow_argument(kernel, argument)?));
    }
    // SAFETY: the loop has written one slot for each of the `count` arguments.
    launch.arguments = unsafe { slots[..count].assume_init_ref() };

    let command = Command::Launch(&launch);
    enqueue.submit_inlined(UR_COMMAND_KERNEL_LAUNCH, command, Grant::NONE)?;
    if kernel.names_any_block() {
        enqueue.queue.tracked.ledger.note(ANY_BLOCK);
    }
    Ok(())
}

/// Makes a launch that can be recorded, with the kernel's stored arguments and the given ones.
pub fn own_launch<B: Backend>(
    kernel: &Object<Kernel<B>>,
    range: Range,
    given: InputList<ur_exp_kernel_arg_properties_t>,
) -> Result<OwnedLaunch<B>> {
    let mut arguments = kernel.stored_arguments(given.items())?.into_vec();
    for argument in given.structs() {
        let owned = own_argument(kernel, argument)?;
        arguments::set_at_index(&mut arguments, argument.raw().index, owned);
    }
    for (index, argument) in &arguments {
        kernel.check_argument(*index, argument)?;
    }
    Ok(OwnedLaunch {
        kernel: kernel.share(),
        specialized: kernel.specialized(),
        choices: Vec::new(),
        range,
        arguments,
        options: LaunchOptions::default(),
    })
}

#[cold]
fn capture<B: Backend>(
    enqueue: &Enqueue<B>,
    kernel: &Object<Kernel<B>>,
    given: InputList<ur_exp_kernel_arg_properties_t>,
    launch: &Launch<B>,
) -> Result {
    let owned = OwnedLaunch {
        options: launch.options,
        ..own_launch(kernel, launch.range, given)?
    };
    if let Some(count) = kernel.backend.argument_count() {
        owned.lend(|launch| launch.ensure_arguments(count))?;
    }
    let command = OwnedCommand::Launch(Box::new(owned));
    enqueue.capture(UR_COMMAND_KERNEL_LAUNCH, smallvec![command])
}

#[inline(never)]
fn with_merged_args<B: Backend>(
    enqueue: &Enqueue<B>,
    kernel: &Kernel<B>,
    given: InputList<ur_exp_kernel_arg_properties_t>,
    launch: &Launch<B>,
) -> Result {
    let stored = kernel.stored_arguments(given.items())?;
    let mut merged = arguments::borrow_all(&stored);
    for argument in given.structs() {
        merged.push((argument.raw().index, borrow_argument(kernel, argument)?));
    }
    arguments::normalize(&mut merged);
    let specialized = kernel.specialized();
    let launch = Launch {
        kernel: specialized
            .as_ref()
            .map_or(launch.kernel, |own| &own.backend),
        arguments: &merged,
        ..*launch
    };
    enqueue.submit(UR_COMMAND_KERNEL_LAUNCH, Command::Launch(&launch))?;
    kernel.for_each_declared(|address| enqueue.queue.tracked.ledger.note(address));
    Ok(())
}

pub fn with_stored_args<B: Backend>(call: &Checked<urEnqueueKernelLaunch>) -> Result {
    let without_args = urEnqueueKernelLaunchWithArgsExp {
        hQueue: call.hQueue,
        hKernel: call.hKernel,
        workDim: call.workDim,
        pGlobalWorkOffset: call.pGlobalWorkOffset,
        pGlobalWorkSize: call.pGlobalWorkSize,
        pLocalWorkSize: call.pLocalWorkSize,
        numArgs: 0,
        pArgs: std::ptr::null(),
        launchPropList: call.launchPropList,
        numEventsInWaitList: call.numEventsInWaitList,
        phEventWaitList: call.phEventWaitList,
        phEvent: call.phEvent,
    };
    // SAFETY: each parameter is this call's own, in the same role, and the one new list is empty.
    with_args::<B>(&unsafe { Checked::new(without_args) })
}
