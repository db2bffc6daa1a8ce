//! Command buffers: commands that are recorded once, finalized, and then run many times.
//!
//! The SDK does the recording for every back end. One lock guards each command buffer's state, and
//! is held while a run is submitted, so an update never changes a run halfway.

pub mod append;
pub mod update;

use super::enqueue::{Enqueue, enqueue_of};
use super::prelude::*;
use crate::recording::Recording;
use backend::{Context as _, Graph};
use parking_lot::{Mutex, MutexGuard};
use std::sync::Weak;

pub struct CommandBuffer<B: Backend> {
    state: Mutex<State<B>>,
    options: Options,
    device: Ref<Device<B>>,
    context: Ref<Context<B>>,
}

/// What the program asked for, kept as it gave it so that it can be read back.
struct Options {
    is_updatable: ur_bool_t,
    is_in_order: ur_bool_t,
    enables_profiling: ur_bool_t,
}

struct State<B: Backend> {
    recording: Recording<B>,
    /// What the program has added through the native handle since the last native command.
    native: Option<Box<dyn Graph<B>>>,
    /// The objects behind the command handles, which last as long as the command buffer.
    commands: Vec<Ref<CommandHandle<B>>>,
    is_final: bool,
}

/// What the handle of a recorded command points to.
pub struct CommandHandle<B: Backend> {
    buffer: Weak<Object<CommandBuffer<B>>>,
    /// The command's index in the recording, which is also its sync point.
    index: usize,
}

impl<B: Backend> CommandBuffer<B> {
    fn is_updatable(&self) -> bool {
        self.options.is_updatable.into()
    }

    /// Locks the state of a command buffer that is still being recorded.
    fn lock_unfinalized(&self) -> Result<MutexGuard<'_, State<B>>> {
        let state = self.state.lock();
        ensure!(
            !state.is_final,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "the command buffer is finalized"
        );
        Ok(state)
    }

    fn lock_finalized(&self) -> Result<MutexGuard<'_, State<B>>> {
        let state = self.state.lock();
        ensure!(
            state.is_final,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "finalize the command buffer first"
        );
        Ok(state)
    }
}

pub fn create<B: Backend>(call: &Checked<urCommandBufferCreateExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let device = context.device(call.hDevice())?;
    let description = call.pCommandBufferDesc().required()?;
    let buffer = CommandBuffer {
        state: Mutex::new(State {
            recording: Recording::new(),
            native: None,
            commands: Vec::new(),
            is_final: false,
        }),
        options: Options {
            is_updatable: description.isUpdatable,
            is_in_order: description.isInOrder,
            enables_profiling: description.enableProfiling,
        },
        device: device.share(),
        context: context.share(),
    };
    call.phCommandBuffer().set(Object::publish(buffer));
    Ok(())
}

pub fn finalize<B: Backend>(call: &Checked<urCommandBufferFinalizeExp>) -> Result {
    let buffer = call.hCommandBuffer().object::<B>()?;
    let mut state = buffer.lock_unfinalized()?;
    let context = buffer.context.backend();
    state.recording.finalize(context, &buffer.device.backend)?;
    state.is_final = true;
    Ok(())
}

pub fn run<B: Backend>(call: &Checked<urEnqueueCommandBufferExp>) -> Result {
    let enqueue = enqueue_of!(call)?;
    let buffer = call.hCommandBuffer().object::<B>()?;
    let queue = enqueue.queue;
    queue
        .context
        .ensure_owns("command buffer", &buffer.context)?;
    ensure!(
        queue.device.is(&buffer.device),
        UR_RESULT_ERROR_INVALID_DEVICE,
        "the command buffer is for another device"
    );
    if enqueue.is_captured() {
        let commands = buffer.lock_finalized()?.recording.commands().to_vec();
        return enqueue.capture_recording(UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP, commands);
    }
    enqueue.submit_with(UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP, |submission| {
        buffer.lock_finalized()?.recording.run(queue, submission)
    })
}

pub fn get_info<B: Backend>(call: &Checked<urCommandBufferGetInfoExp>) -> Result {
    let buffer = call.hCommandBuffer().object::<B>()?;
    let description = ur_exp_command_buffer_desc_t {
        isUpdatable: buffer.options.is_updatable,
        isInOrder: buffer.options.is_in_order,
        enableProfiling: buffer.options.enables_profiling,
        ..ur_exp_command_buffer_desc_t::empty()
    };
    answer!(call, |reply| match call.propName {
        UR_EXP_COMMAND_BUFFER_INFO_REFERENCE_COUNT => reply.number(buffer.references()),
        UR_EXP_COMMAND_BUFFER_INFO_DESCRIPTOR => reply.value(description),
        _ => Ok(()),
    })
}

/// Gives the finalized graph if there is one, and otherwise a graph for the program to fill, which
/// the next native command takes in.
pub fn get_native_handle<B: Backend>(call: &Checked<urCommandBufferGetNativeHandleExp>) -> Result {
    let buffer = call.hCommandBuffer().object::<B>()?;
    buffer.context.begin_interop()?;
    let state = &mut *buffer.state.lock();
    let graph = match (state.recording.single_graph(), &mut state.native) {
        (Ok(finalized), _) => finalized,
        (Err(error), _) if state.is_final => return Err(error),
        (_, Some(native)) => &**native,
        (_, native) => {
            let graphs = buffer.context.backend().graphs()?;
            &**native.insert(graphs.create_empty(&buffer.device.backend)?)
        }
    };
    call.phNativeCommandBuffer().set_native(graph)
}
