//! The `urCommandBufferAppend*` functions.

use super::super::kernel::Kernel;
use super::super::launch;
use super::super::memory::Memory;
use super::super::prelude::*;
use super::super::transfer::extent;
use super::{CommandBuffer, CommandHandle};
use crate::arguments;
use crate::backend::Kernel as _;
use crate::recording::{RecordedLaunch, Step};
use crate::transfer::{Location, Transfer};

/// The arguments that all of them have.
struct Append<'a, B: Backend> {
    to: &'a Object<CommandBuffer<B>>,
    after: &'a [u32],
    sync_point: *mut u32,
    command: *mut ur_exp_command_buffer_command_handle_t,
}

macro_rules! append {
    ($call:ident) => {{
        if $call.numEventsInWaitList != 0 || !$call.phEvent.is_null() {
            return Err(Error::unsupported("events inside a command buffer").and("use sync points"));
        }
        Append::<B> {
            to: Object::get($call.hCommandBuffer)?,
            after: items($call.pSyncPointWaitList, $call.numSyncPointsInWaitList),
            sync_point: $call.pSyncPoint,
            command: $call.phCommand,
        }
    }};
}

impl<B: Backend> Append<'_, B> {
    unsafe fn steps(&self, steps: impl IntoIterator<Item = Step<B>>) -> Result {
        let mut state = self.to.lock(false)?;
        let index = state.recording.append(steps, self.after)?;
        if !self.command.is_null() {
            let command = Object::new(CommandHandle(index as usize));
            put(self.command, command.handle())?;
            state.commands.push(command);
        }
        put(self.sync_point, index)
    }

    unsafe fn transfers(&self, transfers: impl IntoIterator<Item = Transfer<B>>) -> Result {
        let mut steps = transfers.into_iter().map(Step::Transfer);
        // A command that moves nothing still has a sync point.
        self.steps(
            [steps.next().unwrap_or(Step::Nothing)]
                .into_iter()
                .chain(steps),
        )
    }

    unsafe fn buffer(&self, handle: ur_mem_handle_t, offset: usize) -> Result<Location<B>> {
        Location::buffer(Memory::get_in(&self.to.context, handle)?, offset)
    }

    unsafe fn launch(
        &self,
        kernel: ur_kernel_handle_t,
        alternatives: &[ur_kernel_handle_t],
        range: Range,
        given: Option<&[ur_exp_kernel_arg_properties_t]>,
    ) -> Result {
        ensure!(
            !alternatives.contains(&kernel),
            UR_RESULT_ERROR_INVALID_VALUE,
            "the kernel is among its own alternatives"
        );
        let may_update = self.command.is_null() || self.to.is_updatable();
        ensure!(
            may_update,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "only an updatable command buffer has command handles"
        );
        let (must_be_complete, given) = (given.is_some(), given.unwrap_or_default());
        let look_up = |&handle| Ok(Kernel::get_in(&self.to.context, handle)?.share());
        let choices = [kernel]
            .iter()
            .chain(alternatives)
            .map(look_up)
            .collect::<Result<Vec<_>>>()?;
        let kernel = choices[0].clone();
        let mut arguments = Vec::new();
        if let Some(stored) = kernel.stored.get() {
            arguments.extend(
                stored
                    .lock()
                    .snapshot(|index| given.iter().any(|argument| argument.index == index))?,
            );
        }
        for argument in given {
            arguments::put(
                &mut arguments,
                argument.index,
                launch::owned(&kernel, argument)?,
            );
        }
        arguments
            .iter()
            .try_for_each(|(index, argument)| kernel.check(*index, argument))?;
        if let Some(count) = kernel.backend.argument_count().filter(|_| must_be_complete) {
            let (given, code) = (
                arguments.len(),
                UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
            );
            ensure!(
                given == count,
                code,
                "the launch gives {given} arguments, and the kernel takes {count}"
            );
        }
        let launch = RecordedLaunch {
            kernel,
            choices,
            range,
            arguments,
        };
        self.steps([if range.global.contains(&0) {
            Step::Nothing
        } else {
            Step::Launch(launch)
        }])
    }
}

unsafe fn alternatives<'a>(
    first: *const ur_kernel_handle_t,
    count: u32,
) -> Result<&'a [ur_kernel_handle_t]> {
    let code = UR_RESULT_ERROR_INVALID_VALUE;
    ensure!(
        first.is_null() == (count == 0),
        code,
        "pass phKernelAlternatives and its length, or neither"
    );
    Ok(items(first, count))
}

pub unsafe fn launch<B: Backend>(a: urCommandBufferAppendKernelLaunchExp) -> Result {
    let range = launch::range(
        a.workDim,
        a.pGlobalWorkOffset,
        a.pGlobalWorkSize,
        a.pLocalWorkSize,
    )?;
    append!(a).launch(
        a.hKernel,
        alternatives(a.phKernelAlternatives, a.numKernelAlternatives)?,
        range,
        None,
    )
}

pub unsafe fn launch_with_args<B: Backend>(
    a: urCommandBufferAppendKernelLaunchWithArgsExp,
) -> Result {
    let range = launch::range(
        a.workDim,
        a.pGlobalWorkOffset,
        a.pGlobalWorkSize,
        a.pLocalWorkSize,
    )?;
    append!(a).launch(
        a.hKernel,
        alternatives(a.phKernelAlternatives, a.numKernelAlternatives)?,
        range,
        Some(items(a.pArgs, a.numArgs)),
    )
}

pub unsafe fn usm_memcpy<B: Backend>(a: urCommandBufferAppendUSMMemcpyExp) -> Result {
    append!(a).transfers([Transfer::copy(
        Location::pointer(a.pDst),
        Location::pointer(a.pSrc),
        a.size,
    )?])
}

pub unsafe fn usm_fill<B: Backend>(a: urCommandBufferAppendUSMFillExp) -> Result {
    let (append, pattern) = (append!(a), items(a.pPattern.cast(), a.patternSize));
    append.transfers(Transfer::fill(
        &append.to.context,
        Location::pointer(a.pMemory),
        pattern,
        a.size,
    )?)
}

pub unsafe fn usm_prefetch<B: Backend>(a: urCommandBufferAppendUSMPrefetchExp) -> Result {
    append!(a).transfers([Transfer::prefetch(Address::of(a.pMemory), a.size, a.flags)?])
}

pub unsafe fn usm_advise<B: Backend>(a: urCommandBufferAppendUSMAdviseExp) -> Result {
    append!(a).transfers([Transfer::advise(Address::of(a.pMemory), a.size, a.advice)?])
}

pub unsafe fn buffer_copy<B: Backend>(a: urCommandBufferAppendMemBufferCopyExp) -> Result {
    let append = append!(a);
    append.transfers(Transfer::buffer_copy(
        append.buffer(a.hDstMem, a.dstOffset)?,
        append.buffer(a.hSrcMem, a.srcOffset)?,
        a.size,
    )?)
}

pub unsafe fn buffer_write<B: Backend>(a: urCommandBufferAppendMemBufferWriteExp) -> Result {
    let append = append!(a);
    append.transfers(Transfer::buffer_copy(
        append.buffer(a.hBuffer, a.offset)?,
        Location::pointer(a.pSrc),
        a.size,
    )?)
}

pub unsafe fn buffer_read<B: Backend>(a: urCommandBufferAppendMemBufferReadExp) -> Result {
    let append = append!(a);
    append.transfers(Transfer::buffer_copy(
        Location::pointer(a.pDst),
        append.buffer(a.hBuffer, a.offset)?,
        a.size,
    )?)
}

pub unsafe fn buffer_fill<B: Backend>(a: urCommandBufferAppendMemBufferFillExp) -> Result {
    let (append, pattern) = (append!(a), items(a.pPattern.cast(), a.patternSize));
    append.transfers(Transfer::fill(
        &append.to.context,
        append.buffer(a.hBuffer, a.offset)?,
        pattern,
        a.size,
    )?)
}

pub unsafe fn buffer_copy_rect<B: Backend>(a: urCommandBufferAppendMemBufferCopyRectExp) -> Result {
    let (append, size) = (append!(a), extent(a.region));
    let to = append.buffer(a.hDstMem, 0)?.pitched(
        a.dstOrigin,
        size,
        [a.dstRowPitch, a.dstSlicePitch],
    )?;
    let from = append.buffer(a.hSrcMem, 0)?.pitched(
        a.srcOrigin,
        size,
        [a.srcRowPitch, a.srcSlicePitch],
    )?;
    append.transfers([Transfer::Rect { to, from, size }])
}

pub unsafe fn buffer_write_rect<B: Backend>(
    a: urCommandBufferAppendMemBufferWriteRectExp,
) -> Result {
    let (append, size) = (append!(a), extent(a.region));
    let to = append.buffer(a.hBuffer, 0)?.pitched(
        a.bufferOffset,
        size,
        [a.bufferRowPitch, a.bufferSlicePitch],
    )?;
    let from = Location::pointer(a.pSrc).pitched(
        a.hostOffset,
        size,
        [a.hostRowPitch, a.hostSlicePitch],
    )?;
    append.transfers([Transfer::Rect { to, from, size }])
}

pub unsafe fn buffer_read_rect<B: Backend>(a: urCommandBufferAppendMemBufferReadRectExp) -> Result {
    let (append, size) = (append!(a), extent(a.region));
    let from = append.buffer(a.hBuffer, 0)?.pitched(
        a.bufferOffset,
        size,
        [a.bufferRowPitch, a.bufferSlicePitch],
    )?;
    let to = Location::pointer(a.pDst).pitched(
        a.hostOffset,
        size,
        [a.hostRowPitch, a.hostSlicePitch],
    )?;
    append.transfers([Transfer::Rect { to, from, size }])
}

/// The callback records through the native handle of the child, or else of the command buffer itself.
pub unsafe fn native_command<B: Backend>(a: urCommandBufferAppendNativeCommandExp) -> Result {
    let to = Object::<CommandBuffer<B>>::get(a.hCommandBuffer)?;
    let source = Object::<CommandBuffer<B>>::optional(a.hChildCommandBuffer)?.unwrap_or(to);
    drop(to.lock(false)?);
    let record = a.pfnNativeCommand.0.map(may_throw);
    let outcome = record.map_or(Ok(()), |record| {
        crate::callback::keeping_exceptions(|| record(a.pData))
    });
    let recorded = source.state.lock().native.take();
    outcome?;
    let step = recorded.map_or(Ok(Step::Nothing), |mut graph| {
        graph.finalize().map(|()| Step::Native(graph))
    })?;
    let after = items(a.pSyncPointWaitList, a.numSyncPointsInWaitList);
    Append {
        to,
        after,
        sync_point: a.pSyncPoint,
        command: std::ptr::null_mut(),
    }
    .steps([step])
}
