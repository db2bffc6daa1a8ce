pub mod append;
pub mod update;

use super::enqueue::{Enqueue, enqueue};
use super::prelude::*;
use crate::heap::Heap;
use crate::recording::Recording;
use backend::{Context as _, Graph};
use parking_lot::{Mutex, MutexGuard};

pub struct CommandBuffer<B: Backend> {
    state: Mutex<State<B>>,
    options: [ur_bool_t; 3],
    device: Ref<Device<B>>,
    context: Ref<Context<B>>,
}

struct State<B: Backend> {
    recording: Recording<B>,
    /// What the program has added through the native handle since the last native command.
    native: Option<Box<dyn Graph<B>>>,
    /// The objects behind the command handles, which last as long as the command buffer.
    commands: Vec<Ref<CommandHandle>>,
    is_final: bool,
}

/// The index of a step.
struct CommandHandle(usize);

impl<B: Backend> CommandBuffer<B> {
    fn is_updatable(&self) -> bool {
        self.options[0].into()
    }

    fn lock(&self, must_be_final: bool) -> Result<MutexGuard<'_, State<B>>> {
        let state = self.state.lock();
        let advice = if must_be_final {
            "finalize the command buffer first"
        } else {
            "the command buffer is finalized"
        };
        ensure!(
            state.is_final == must_be_final,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "{advice}"
        );
        Ok(state)
    }
}

impl<B: Backend> Drop for CommandBuffer<B> {
    fn drop(&mut self) {
        self.state
            .get_mut()
            .recording
            .sources()
            .for_each(|source| Heap::get().keep(source));
    }
}

pub unsafe fn create<B: Backend>(a: urCommandBufferCreateExp) -> Result {
    let (context, how) = (
        Object::<Context<B>>::get(a.hContext)?,
        &*a.pCommandBufferDesc,
    );
    let state = State {
        recording: Recording::new(how.isInOrder.into()),
        native: None,
        commands: Vec::new(),
        is_final: false,
    };
    let (options, device) = (
        [how.isUpdatable, how.isInOrder, how.enableProfiling],
        context.device(a.hDevice)?.share(),
    );
    put(
        a.phCommandBuffer,
        Object::publish(CommandBuffer {
            state: state.into(),
            options,
            device,
            context: context.share(),
        }),
    )
}

pub unsafe fn finalize<B: Backend>(a: urCommandBufferFinalizeExp) -> Result {
    let buffer = Object::<CommandBuffer<B>>::get(a.hCommandBuffer)?;
    let mut state = buffer.lock(false)?;
    state
        .recording
        .finalize(buffer.context.backend(), &buffer.device.backend)?;
    state.is_final = true;
    Ok(())
}

pub unsafe fn run<B: Backend>(a: urEnqueueCommandBufferExp) -> Result {
    let (on, buffer) = (
        enqueue!(a),
        Object::<CommandBuffer<B>>::get(a.hCommandBuffer)?,
    );
    on.queue
        .context
        .ensure_owns("command buffer", &buffer.context)?;
    ensure!(
        on.queue.device.is(&buffer.device),
        UR_RESULT_ERROR_INVALID_DEVICE,
        "the command buffer is for another device"
    );
    on.run_with(UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP, |submission| {
        buffer.lock(true)?.recording.run(on.queue, submission)
    })
}

pub unsafe fn get_info<B: Backend>(a: urCommandBufferGetInfoExp) -> Result {
    let buffer = Object::<CommandBuffer<B>>::get(a.hCommandBuffer)?;
    let mut how = ur_exp_command_buffer_desc_t::empty();
    [how.isUpdatable, how.isInOrder, how.enableProfiling] = buffer.options;
    answer!(a, |reply| match a.propName {
        UR_EXP_COMMAND_BUFFER_INFO_REFERENCE_COUNT => reply.number(buffer.references()),
        UR_EXP_COMMAND_BUFFER_INFO_DESCRIPTOR => reply.value(how),
        _ => Ok(()),
    })
}

pub unsafe fn get_native_handle<B: Backend>(a: urCommandBufferGetNativeHandleExp) -> Result {
    let buffer = Object::<CommandBuffer<B>>::get(a.hCommandBuffer)?;
    buffer.context.for_interop()?;
    let state = &mut *buffer.state.lock();
    let graph = match (state.recording.graph(), &mut state.native) {
        (Some(graph), _) => graph,
        (None, Some(graph)) => &**graph,
        (None, empty) => &**empty.insert(
            buffer
                .context
                .backend()
                .create_native_graph(&buffer.device.backend)?,
        ),
    };
    put_native(a.phNativeCommandBuffer, graph.native())
}
