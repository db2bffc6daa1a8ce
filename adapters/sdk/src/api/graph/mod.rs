//! Graphs: commands that are captured from queues, and then run as a command buffer's are.
//!
//! A capture never reaches the driver, so nothing that another thread does can break it. An
//! executable graph is a [`Recording`] of the commands that its graph had when it was made.

pub mod capture;
mod dump;

use super::enqueue::{Enqueue, enqueue_of};
use super::prelude::*;
use crate::callback::{self, ProgramCallback};
use crate::heap::{Free, Heap};
use crate::recording::{Recorded, Recording};
use capture::Capture;
use parking_lot::Mutex;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Graph<B: Backend> {
    contents: Mutex<Contents<B>>,
    id: u64,
    context: Ref<Context<B>>,
}

struct Contents<B: Backend> {
    /// The driver's form of the commands, once the program has asked for a native handle. Earlier
    /// forms are kept, since the program may still hold their handles.
    native_forms: Vec<Recording<B>>,
    commands: Vec<Recorded<B>>,
    /// The device of the queues that the commands come from.
    device: Option<Ref<Device<B>>>,
    capture: Option<Capture<B>>,
    /// Whether the program has been given the graph, which it must then destroy.
    is_published: bool,
    /// The USM whose frees were captured. Every run uses it, so it goes with the graph.
    freed: Vec<Address>,
    callbacks: Vec<ProgramCallback>,
}

pub struct ExecutableGraph<B: Backend> {
    recording: Mutex<Recording<B>>,
    device: Option<Ref<Device<B>>>,
    graph: Ref<Graph<B>>,
}

impl<B: Backend> Graph<B> {
    fn new(context: &Object<Context<B>>) -> Ref<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Object::new(Self {
            contents: Mutex::new(Contents {
                native_forms: Vec::new(),
                commands: Vec::new(),
                device: None,
                capture: None,
                is_published: false,
                freed: Vec::new(),
                callbacks: Vec::new(),
            }),
            id: 1 + MADE.fetch_add(1, Relaxed),
            context: context.share(),
        })
    }

    /// Offers the commands that there are now to the back end.
    fn compile(&self, contents: &Contents<B>) -> Result<Recording<B>> {
        ensure!(
            contents.capture.is_none(),
            UR_RESULT_ERROR_INVALID_OPERATION,
            "a queue is still capturing into this graph; end the capture first"
        );
        let mut recording = Recording::new();
        for command in &contents.commands {
            let mut command = command.clone();
            // A wait would keep the commands around it from being one graph of the driver's.
            command.waits.retain(|event| !event.is_over_for_good());
            recording.push(command);
        }
        let device = contents.device.as_ref();
        let device = device.unwrap_or(&self.context.devices[0]);
        recording.finalize(self.context.backend(), &device.backend)?;
        Ok(recording)
    }
}

impl<B: Backend> Drop for Graph<B> {
    fn drop(&mut self) {
        let contents = self.contents.get_mut();
        for &address in &contents.freed {
            Heap::get().free(address, Free::Queued(None), |_| true);
        }
        for destroyed in contents.callbacks.drain(..) {
            callback::without_exceptions("a graph's callback", || destroyed.call());
        }
    }
}

pub fn create<B: Backend>(call: &Checked<urGraphCreateExp>) -> Result {
    let graph = Graph::new(call.hContext().object::<B>()?);
    graph.contents.lock().is_published = true;
    call.phGraph().set(graph.retained_handle());
    Ok(())
}

/// The queues that are capturing into the graph run their commands again.
pub fn destroy<B: Backend>(call: &Checked<urGraphDestroyExp>) -> Result {
    if let Some(graph) = call.hGraph().object_for_release::<B>()? {
        ensure!(
            graph.contents.lock().is_published,
            UR_RESULT_ERROR_INVALID_GRAPH,
            "the graph is its queue's until urQueueEndGraphCaptureExp gives it"
        );
        graph.abandon_capture();
    }
    // SAFETY: the handle is this call's, and nothing borrows the graph any more.
    unsafe { Object::<Graph<B>>::release(call.hGraph) }
}

pub fn is_empty<B: Backend>(call: &Checked<urGraphIsEmptyExp>) -> Result {
    let contents = call.hGraph().object::<B>()?.contents.lock();
    let is_empty = contents.commands.iter().all(Recorded::is_marker);
    call.pResult().set(is_empty.into());
    Ok(())
}

pub fn get_id<B: Backend>(call: &Checked<urGraphGetIdExp>) -> Result {
    call.pGraphId().set(call.hGraph().object::<B>()?.id);
    Ok(())
}

pub fn set_destruction_callback<B: Backend>(
    call: &Checked<urGraphSetDestructionCallbackExp>,
) -> Result {
    let graph = call.hGraph().object::<B>()?;
    if let Some(function) = call.pfnCallback.0 {
        // SAFETY: the program gives this function and its data to be called when the graph goes.
        let destroyed = unsafe { ProgramCallback::new(function, call.pUserData) };
        graph.contents.lock().callbacks.push(destroyed);
    }
    Ok(())
}

pub fn dump_contents<B: Backend>(call: &Checked<urGraphDumpContentsExp>) -> Result {
    let graph = call.hGraph().object::<B>()?;
    let text = dump::as_dot(&graph.contents.lock().commands);
    let path = Path::new(std::ffi::OsStr::from_bytes(
        call.filePath().text().to_bytes(),
    ));
    std::fs::write(path, text).map_err(|cause| {
        error!(
            UR_RESULT_ERROR_INVALID_VALUE,
            "cannot write the graph to {path:?}: {cause}"
        )
    })
}

pub fn get_native_handle<B: Backend>(call: &Checked<urGraphGetNativeHandleExp>) -> Result {
    let graph = call.hGraph().object::<B>()?;
    graph.context.begin_interop()?;
    let mut contents = graph.contents.lock();
    let latest = contents.native_forms.last();
    if latest.is_none_or(|form| form.commands().len() != contents.commands.len()) {
        let form = graph.compile(&contents)?;
        form.single_graph()?;
        contents.native_forms.push(form);
    }
    let latest = &contents.native_forms[contents.native_forms.len() - 1];
    call.phNativeGraph().set_native(latest.single_graph()?)
}

pub fn instantiate<B: Backend>(call: &Checked<urGraphInstantiateGraphExp>) -> Result {
    let graph = call.hGraph().object::<B>()?;
    let contents = graph.contents.lock();
    let executable = ExecutableGraph {
        recording: Mutex::new(graph.compile(&contents)?),
        device: contents.device.clone(),
        graph: graph.share(),
    };
    call.phExecGraph().set(Object::publish(executable));
    Ok(())
}

pub fn destroy_executable<B: Backend>(call: &Checked<urGraphExecutableGraphDestroyExp>) -> Result {
    // SAFETY: the handle is this call's, and nothing here borrows its object.
    unsafe { Object::<ExecutableGraph<B>>::release(call.hExecutableGraph) }
}

pub fn get_native_executable<B: Backend>(
    call: &Checked<urGraphExecutableGraphGetNativeHandleExp>,
) -> Result {
    let executable = call.hExecutableGraph().object::<B>()?;
    executable.graph.context.begin_interop()?;
    let recording = executable.recording.lock();
    let native = recording.single_graph()?.native_executable()?;
    call.phNativeExecutableGraph()
        .set(ur_native_handle_t(native));
    Ok(())
}

pub fn run<B: Backend>(call: &Checked<urEnqueueGraphExp>) -> Result {
    const KIND: ur_command_t = UR_COMMAND_ENQUEUE_GRAPH_EXP;
    let enqueue = enqueue_of!(call)?;
    let executable = call.hGraph().object::<B>()?;
    let queue = enqueue.queue;
    let context = &queue.context;
    context.ensure_owns("graph", &executable.graph.context)?;
    let Some(device) = &executable.device else {
        return enqueue.submit(KIND, Command::Marker);
    };
    ensure!(
        queue.device.is(device),
        UR_RESULT_ERROR_INVALID_DEVICE,
        "the graph was captured on another device"
    );
    if enqueue.is_captured() {
        let commands = executable.recording.lock().commands().to_vec();
        return enqueue.capture_recording(KIND, commands);
    }
    enqueue.submit_with(KIND, |submission| {
        executable.recording.lock().run(queue, submission)
    })
}
