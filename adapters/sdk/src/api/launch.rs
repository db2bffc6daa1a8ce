//! Kernel launches. With up to 64 arguments and 16 events to wait for, none allocates or takes a lock.

use super::enqueue::{Enqueue, enqueue};
use super::kernel::Kernel;
use super::memory::Memory;
use super::prelude::*;
use super::sampler::Sampler;
use crate::arguments::{Arguments, ON_STACK, Owned, normalize};
use crate::heap::ANY_BLOCK;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

#[inline(always)]
pub unsafe fn range(
    dimensions: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<Range> {
    let is_known = (1..=3).contains(&dimensions);
    ensure!(
        is_known,
        UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
        "a range has 1, 2 or 3 dimensions, not {dimensions}"
    );
    let padded = |sizes: *const usize, pad| match dimensions {
        _ if sizes.is_null() => [pad; 3],
        1 => [*sizes, pad, pad],
        2 => [*sizes, *sizes.add(1), pad],
        _ => *sizes.cast(),
    };
    let local = (!local.is_null()).then(|| padded(local, 1));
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

#[inline(always)]
pub unsafe fn value<'a>(index: u32, start: *const c_void, bytes: usize) -> Result<&'a [u8]> {
    ensure!(
        !start.is_null(),
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "the value of argument {index} is null"
    );
    let is_possible = (1..=1 << 20).contains(&bytes);
    ensure!(
        is_possible,
        UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        "argument {index} cannot have {bytes} bytes"
    );
    Ok(items(start.cast(), bytes))
}

#[inline(always)]
unsafe fn borrowed<'a, B: Backend>(
    kernel: &Kernel<B>,
    given: &ur_exp_kernel_arg_properties_t,
) -> Result<Argument<'a, B>> {
    match given.r#type {
        UR_EXP_KERNEL_ARG_TYPE_VALUE => Ok(Argument::Value(value(
            given.index,
            given.value.value,
            given.size,
        )?)),
        UR_EXP_KERNEL_ARG_TYPE_POINTER => Ok(Argument::Pointer(Address::of(given.value.pointer))),
        _ => borrowed_other(kernel, given),
    }
}

/// Apart from the rest, so that a launch with only values and pointers needs no jump table.
#[inline(never)]
unsafe fn borrowed_other<'a, B: Backend>(
    kernel: &Kernel<B>,
    given: &ur_exp_kernel_arg_properties_t,
) -> Result<Argument<'a, B>> {
    Ok(match given.r#type {
        UR_EXP_KERNEL_ARG_TYPE_LOCAL => Argument::Local(given.size),
        UR_EXP_KERNEL_ARG_TYPE_SAMPLER => {
            Argument::Sampler(&*Object::<Sampler<B>>::get(given.value.sampler)?.backend)
        }
        _ => match given.value.memObjTuple {
            tuple if tuple.hMem.0.is_null() => Argument::Buffer(None, tuple.flags),
            tuple => Argument::Buffer(
                Some(&Memory::get_in(&kernel.program.context, tuple.hMem)?.backend),
                tuple.flags,
            ),
        },
    })
}

pub unsafe fn owned<B: Backend>(
    kernel: &Kernel<B>,
    given: &ur_exp_kernel_arg_properties_t,
) -> Result<Owned<B>> {
    Ok(match borrowed(kernel, given)? {
        Argument::Value(bytes) => Owned::Value(bytes.into()),
        Argument::Pointer(address) => Owned::Pointer(address),
        Argument::Local(bytes) => Owned::Local(bytes),
        Argument::Sampler(_) => {
            Owned::Sampler(Object::<Sampler<B>>::get(given.value.sampler)?.share())
        }
        Argument::Buffer(_, flags) => {
            kernel.buffer_argument(given.value.memObjTuple.hMem, flags)?
        }
    })
}

#[inline(never)]
unsafe fn options<B: Backend>(
    device: &Object<Device<B>>,
    first: &ur_kernel_launch_ext_properties_t,
    dimensions: u32,
) -> Result<LaunchOptions> {
    // libsycl reverses the dimensions of a range, but passes a cluster's as the program wrote them.
    let reversed = |mut cluster: [u32; 3]| {
        cluster[..dimensions as usize].reverse();
        cluster
    };
    let options = LaunchOptions {
        cooperative: first.flags.contains(UR_KERNEL_LAUNCH_FLAG_COOPERATIVE),
        cluster: find_extension::<ur_kernel_launch_cluster_property_t>(first.pNext)
            .map(|found| reversed(found.clusterDim)),
        scratch_bytes: find_extension::<ur_kernel_launch_workgroup_property_t>(first.pNext)
            .map_or(0, |found| found.workgroup_mem_size),
    };
    let has = ur_kernel_launch_properties_flags_t(
        device.number(UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES) as u32,
    );
    for (is_used, needed) in [
        (
            options.cooperative,
            UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE,
        ),
        (
            options.cluster.is_some(),
            UR_KERNEL_LAUNCH_PROPERTIES_FLAG_CLUSTER_DIMENSION,
        ),
        (
            options.scratch_bytes != 0,
            UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY,
        ),
    ] {
        ensure!(
            !is_used || has.contains(needed),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "this device lacks {needed:?}"
        );
    }
    Ok(options)
}

/// Arguments that the launch does not give are those last set on the kernel.
#[inline]
pub unsafe fn with_args<B: Backend>(a: urEnqueueKernelLaunchWithArgsExp) -> Result {
    let on = enqueue!(a);
    let kernel = Kernel::get_in(&on.queue.context, a.hKernel)?;
    let range = range(
        a.workDim,
        a.pGlobalWorkOffset,
        a.pGlobalWorkSize,
        a.pLocalWorkSize,
    )?;
    if range.global.contains(&0) {
        return on.run(UR_COMMAND_KERNEL_LAUNCH, Command::Marker);
    }
    let options = a
        .launchPropList
        .as_ref()
        .map_or(Ok(LaunchOptions::default()), |first| {
            options(&on.queue.device, first, range.dimensions)
        })?;
    let (given, mut room) = (
        items(a.pArgs, a.numArgs),
        [const { MaybeUninit::uninit() }; ON_STACK],
    );
    let mut launch = Launch {
        kernel: &kernel.backend,
        range,
        arguments: &[],
        options,
    };
    if kernel.stored.get().is_some() || given.len() > ON_STACK {
        return with_merged_args(&on, kernel, given, &launch);
    }
    for (position, (slot, argument)) in room.iter_mut().zip(given).enumerate() {
        if argument.index as usize != position {
            return with_merged_args(&on, kernel, given, &launch);
        }
        slot.write((argument.index, borrowed(kernel, argument)?));
    }
    launch.arguments = room[..given.len()].assume_init_ref();
    on.run_inlined(UR_COMMAND_KERNEL_LAUNCH, Command::Launch(&launch))?;
    if kernel.names_any_block.load(Relaxed) {
        on.queue.stream.ledger.note(ANY_BLOCK);
    }
    Ok(())
}

#[inline(never)]
unsafe fn with_merged_args<B: Backend>(
    on: &Enqueue<B>,
    kernel: &Kernel<B>,
    given: &[ur_exp_kernel_arg_properties_t],
    launch: &Launch<B>,
) -> Result {
    let stored;
    let mut arguments = Arguments::new();
    if let Some(all) = kernel.stored.get() {
        stored = all
            .lock()
            .snapshot(|index| given.iter().any(|argument| argument.index == index))?;
        arguments.extend(
            stored
                .iter()
                .map(|(index, argument)| (*index, argument.borrow())),
        );
    }
    for argument in given {
        arguments.push((argument.index, borrowed(kernel, argument)?));
    }
    normalize(&mut arguments);
    on.run(
        UR_COMMAND_KERNEL_LAUNCH,
        Command::Launch(&Launch {
            arguments: &arguments,
            ..*launch
        }),
    )?;
    kernel.for_each_declared(|address| on.queue.stream.ledger.note(address));
    Ok(())
}

pub unsafe fn with_stored_args<B: Backend>(a: urEnqueueKernelLaunch) -> Result {
    with_args::<B>(urEnqueueKernelLaunchWithArgsExp {
        hQueue: a.hQueue,
        hKernel: a.hKernel,
        workDim: a.workDim,
        pGlobalWorkOffset: a.pGlobalWorkOffset,
        pGlobalWorkSize: a.pGlobalWorkSize,
        pLocalWorkSize: a.pLocalWorkSize,
        numArgs: 0,
        pArgs: std::ptr::null(),
        launchPropList: a.launchPropList,
        numEventsInWaitList: a.numEventsInWaitList,
        phEventWaitList: a.phEventWaitList,
        phEvent: a.phEvent,
    })
}
