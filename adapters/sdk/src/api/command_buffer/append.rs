//! The `urCommandBufferAppend*` functions. Each checks its command as the queue's form does, and
//! records it.

use super::{CommandBuffer, CommandHandle};
use crate::api::enqueue::awaited_event;
use crate::api::event::{Event, Role};
use crate::api::kernel::Kernel;
use crate::api::launch::{self, range_of};
use crate::api::memory::Memory;
use crate::api::prelude::*;
use crate::backend::Kernel as _;
use crate::callback::{self, ProgramCallback};
use crate::owned_command::{OwnedCommand, OwnedLaunch, OwnedPlace};
use crate::recording::Recorded;
use crate::transfer::{self, RectSide};
use std::sync::Arc;

/// The arguments that all of these functions have.
struct Append<'a, B: Backend> {
    buffer: &'a Object<CommandBuffer<B>>,
    /// The type of the command's event.
    kind: ur_command_t,
    sync_points: &'a [u32],
    wait_list: InputList<'a, ur_event_handle_t>,
    sync_point: Output<'a, u32>,
    event: Output<'a, ur_event_handle_t>,
    command: Output<'a, ur_exp_command_buffer_command_handle_t>,
}

/// Makes the [`Append`] of a call. It is a macro because the calls share their parameters' names,
/// but no type.
macro_rules! append_of {
    ($call:ident, $kind:ident) => {
        Append::<B> {
            buffer: $call.hCommandBuffer().object::<B>()?,
            kind: $kind,
            sync_points: $call.pSyncPointWaitList().items(),
            wait_list: $call.phEventWaitList(),
            sync_point: $call.pSyncPoint(),
            event: $call.phEvent(),
            command: $call.phCommand(),
        }
    };
}

/// Looks up the events that a recorded command waits for.
pub(super) fn awaited_events<B: Backend>(
    buffer: &CommandBuffer<B>,
    wait_list: &InputList<ur_event_handle_t>,
) -> Result<Vec<Ref<Event<B>>>> {
    let mut events = Vec::new();
    for handle in wait_list.inputs() {
        let event = awaited_event::<B>(handle)?;
        buffer.context.ensure_owns("event", event.context())?;
        // This refuses the event of a captured command.
        event.current()?;
        events.push(event.share());
    }
    Ok(events)
}

impl<B: Backend> Append<'_, B> {
    /// Records commands that run one after another, and count as one.
    fn record(&self, chain: impl IntoIterator<Item = OwnedCommand<B>>) -> Result {
        let waits = awaited_events(self.buffer, &self.wait_list)?;
        let mut state = self.buffer.lock_unfinalized()?;
        let after = self.earlier_commands(state.recording.commands().len())?;
        let new_event = || Event::changing(&self.buffer.context, self.kind, Role::Recorded);
        let signal = self.event.is_wanted().then(new_event);
        if let Some(signal) = &signal {
            self.event.set(signal.retained_handle());
        }
        let index = state.recording.push(Recorded {
            chain: chain.into_iter().collect(),
            after,
            waits,
            signal,
        });
        if self.command.is_wanted() {
            let buffer = Arc::downgrade(&self.buffer.share());
            let command = Object::new(CommandHandle { buffer, index });
            self.command.set(command.handle());
            state.commands.push(command);
        }
        self.sync_point.set(index as u32);
        Ok(())
    }

    /// Which of the commands that are `recorded` so far this one waits for.
    fn earlier_commands(&self, recorded: usize) -> Result<Vec<usize>> {
        if self.buffer.options.is_in_order.into() {
            return Ok(recorded.checked_sub(1).into_iter().collect());
        }
        let mut after = Vec::from_iter(self.sync_points.iter().map(|&point| point as usize));
        after.sort_unstable();
        after.dedup();
        if let Some(unknown) = after.last().filter(|&&point| point >= recorded) {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP,
                "no command of this command buffer has the sync point {unknown}"
            ));
        }
        Ok(after)
    }

    fn place(&self, handle: Input<ur_mem_handle_t>, offset: usize) -> Result<OwnedPlace<B>> {
        OwnedPlace::buffer(Memory::look_up_in(&self.buffer.context, handle)?, offset)
    }

    /// Looks up a launch's kernel, and then the alternatives that an update may choose.
    fn kernel_choices(
        &self,
        kernel: Input<ur_kernel_handle_t>,
        alternatives: InputList<ur_kernel_handle_t>,
    ) -> Result<Vec<Ref<Kernel<B>>>> {
        ensure!(
            alternatives.is_null() == (alternatives.length() == 0),
            UR_RESULT_ERROR_INVALID_VALUE,
            "pass phKernelAlternatives and its length, or neither"
        );
        ensure!(
            !alternatives.items().contains(&kernel.raw()),
            UR_RESULT_ERROR_INVALID_VALUE,
            "the kernel is among its own alternatives"
        );
        ensure!(
            !self.command.is_wanted() || self.buffer.is_updatable(),
            UR_RESULT_ERROR_INVALID_OPERATION,
            "only an updatable command buffer has command handles"
        );
        std::iter::once(kernel)
            .chain(alternatives.inputs())
            .map(|handle| Ok(Kernel::look_up_in(&self.buffer.context, handle)?.share()))
            .collect()
    }

    fn record_launch(&self, launch: OwnedLaunch<B>, choices: Vec<Ref<Kernel<B>>>) -> Result {
        let launch = OwnedLaunch { choices, ..launch };
        self.record([OwnedCommand::Launch(Box::new(launch))])
    }
}

pub fn launch<B: Backend>(call: &Checked<urCommandBufferAppendKernelLaunchExp>) -> Result {
    let range = range_of!(call)?;
    let append = append_of!(call, UR_COMMAND_KERNEL_LAUNCH);
    let choices = append.kernel_choices(call.hKernel(), call.phKernelAlternatives())?;
    let launch = launch::own_launch(&choices[0], range, InputList::empty())?;
    append.record_launch(launch, choices)
}

pub fn launch_with_args<B: Backend>(
    call: &Checked<urCommandBufferAppendKernelLaunchWithArgsExp>,
) -> Result {
    let range = range_of!(call)?;
    let append = append_of!(call, UR_COMMAND_KERNEL_LAUNCH);
    let choices = append.kernel_choices(call.hKernel(), call.phKernelAlternatives())?;
    let launch = launch::own_launch(&choices[0], range, call.pArgs())?;
    if let Some(count) = launch.kernel.backend.argument_count() {
        let given = launch.arguments.len();
        ensure!(
            given == count,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
            "the launch gives {given} arguments, and the kernel takes {count}"
        );
    }
    append.record_launch(launch, choices)
}

pub fn usm_memcpy<B: Backend>(call: &Checked<urCommandBufferAppendUSMMemcpyExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_USM_MEMCPY);
    let to = OwnedPlace::Pointer(call.pDst().memory());
    let from = OwnedPlace::Pointer(call.pSrc().memory());
    append.record([transfer::copy(to, from, call.size)?])
}

pub fn usm_fill<B: Backend>(call: &Checked<urCommandBufferAppendUSMFillExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_USM_FILL);
    if let Some(ticket) = ur_api::routine::Ticket::at(call.pMemory.addr()) {
        return Err(crate::api::routine::cannot_be_recorded(ticket));
    }
    let to = OwnedPlace::Pointer(call.pMemory().memory());
    let pattern = call.pPattern().bytes();
    let chain = transfer::fill(&append.buffer.context, to, pattern, call.size)?;
    append.record(chain)
}

pub fn usm_prefetch<B: Backend>(call: &Checked<urCommandBufferAppendUSMPrefetchExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_USM_PREFETCH);
    let hint = transfer::prefetch(call.pMemory().memory(), call.size, call.flags)?;
    append.record([hint])
}

pub fn usm_advise<B: Backend>(call: &Checked<urCommandBufferAppendUSMAdviseExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_USM_ADVISE);
    let hint = transfer::advise(call.pMemory().memory(), call.size, call.advice)?;
    append.record([hint])
}

pub fn buffer_copy<B: Backend>(call: &Checked<urCommandBufferAppendMemBufferCopyExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_MEM_BUFFER_COPY);
    let to = append.place(call.hDstMem(), call.dstOffset)?;
    let from = append.place(call.hSrcMem(), call.srcOffset)?;
    append.record([transfer::buffer_copy(to, from, call.size)?])
}

pub fn buffer_write<B: Backend>(call: &Checked<urCommandBufferAppendMemBufferWriteExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_MEM_BUFFER_WRITE);
    let to = append.place(call.hBuffer(), call.offset)?;
    let from = OwnedPlace::Pointer(call.pSrc().memory());
    append.record([transfer::buffer_copy(to, from, call.size)?])
}

pub fn buffer_read<B: Backend>(call: &Checked<urCommandBufferAppendMemBufferReadExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_MEM_BUFFER_READ);
    let to = OwnedPlace::Pointer(call.pDst().memory());
    let from = append.place(call.hBuffer(), call.offset)?;
    append.record([transfer::buffer_copy(to, from, call.size)?])
}

pub fn buffer_fill<B: Backend>(call: &Checked<urCommandBufferAppendMemBufferFillExp>) -> Result {
    let append = append_of!(call, UR_COMMAND_MEM_BUFFER_FILL);
    let to = append.place(call.hBuffer(), call.offset)?;
    let pattern = call.pPattern().bytes();
    let chain = transfer::fill(&append.buffer.context, to, pattern, call.size)?;
    append.record(chain)
}

pub fn buffer_copy_rect<B: Backend>(
    call: &Checked<urCommandBufferAppendMemBufferCopyRectExp>,
) -> Result {
    let append = append_of!(call, UR_COMMAND_MEM_BUFFER_COPY_RECT);
    let size = transfer::region_size(call.region);
    let target = RectSide {
        base: append.place(call.hDstMem(), 0)?,
        origin: call.dstOrigin,
        row_pitch: call.dstRowPitch,
        slice_pitch: call.dstSlicePitch,
    };
    let to = target.resolve(size)?;
    let source = RectSide {
        base: append.place(call.hSrcMem(), 0)?,
        origin: call.srcOrigin,
        row_pitch: call.srcRowPitch,
        slice_pitch: call.srcSlicePitch,
    };
    let from = source.resolve(size)?;
    append.record([OwnedCommand::CopyRect { to, from, size }])
}

pub fn buffer_write_rect<B: Backend>(
    call: &Checked<urCommandBufferAppendMemBufferWriteRectExp>,
) -> Result {
    let append = append_of!(call, UR_COMMAND_MEM_BUFFER_WRITE_RECT);
    let size = transfer::region_size(call.region);
    let buffer = RectSide {
        base: append.place(call.hBuffer(), 0)?,
        origin: call.bufferOffset,
        row_pitch: call.bufferRowPitch,
        slice_pitch: call.bufferSlicePitch,
    };
    let host = RectSide {
        base: OwnedPlace::Pointer(call.pSrc().memory()),
        origin: call.hostOffset,
        row_pitch: call.hostRowPitch,
        slice_pitch: call.hostSlicePitch,
    };
    append.record([OwnedCommand::CopyRect {
        to: buffer.resolve(size)?,
        from: host.resolve(size)?,
        size,
    }])
}

pub fn buffer_read_rect<B: Backend>(
    call: &Checked<urCommandBufferAppendMemBufferReadRectExp>,
) -> Result {
    let append = append_of!(call, UR_COMMAND_MEM_BUFFER_READ_RECT);
    let size = transfer::region_size(call.region);
    let buffer = RectSide {
        base: append.place(call.hBuffer(), 0)?,
        origin: call.bufferOffset,
        row_pitch: call.bufferRowPitch,
        slice_pitch: call.bufferSlicePitch,
    };
    let host = RectSide {
        base: OwnedPlace::Pointer(call.pDst().memory()),
        origin: call.hostOffset,
        row_pitch: call.hostRowPitch,
        slice_pitch: call.hostSlicePitch,
    };
    append.record([OwnedCommand::CopyRect {
        from: buffer.resolve(size)?,
        to: host.resolve(size)?,
        size,
    }])
}

/// The program's function records through the native handle of the child, or else of the command
/// buffer itself.
pub fn native_command<B: Backend>(call: &Checked<urCommandBufferAppendNativeCommandExp>) -> Result {
    let buffer = call.hCommandBuffer().object::<B>()?;
    let child = call.hChildCommandBuffer().optional_object::<B>()?;
    // The function will ask for the native handle, so the lock cannot be held across it.
    drop(buffer.lock_unfinalized()?);

    let mut outcome = Ok(());
    if let Some(function) = call.pfnNativeCommand.0 {
        // SAFETY: the program gives this function and its data to be called during this call.
        let record = unsafe { ProgramCallback::new(function, call.pData) };
        outcome = callback::keeping_exceptions(|| record.call());
    }
    // What a function that threw has recorded is dropped, so that no later command takes it in.
    let recorded = child.unwrap_or(buffer).state.lock().native.take();
    outcome?;

    let command = match recorded {
        Some(mut graph) => {
            graph.finalize()?;
            OwnedCommand::Graph(graph.into())
        }
        None => OwnedCommand::Marker,
    };
    let append = Append {
        buffer,
        kind: UR_COMMAND_ENQUEUE_NATIVE_EXP,
        sync_points: call.pSyncPointWaitList().items(),
        wait_list: InputList::empty(),
        sync_point: call.pSyncPoint(),
        event: Output::unwanted(),
        command: Output::unwanted(),
    };
    append.record([command])
}
