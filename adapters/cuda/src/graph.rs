//! A command buffer as a CUDA graph, made by capturing its commands.

use crate::buffer::{self, Buffer};
use crate::prelude::*;
use crate::queue::{Lane, issue_directly};
use std::any::Any;

pub struct Graph {
    graph: Id,
    /// Absent from a graph that is only recorded to be part of another.
    executable: Option<Id>,
    /// For each command, the nodes that those after it wait for.
    ends: Vec<Vec<Id>>,
    /// For each command, its buffers and whether it may write to them.
    buffers: Mutex<Vec<Vec<(Buffer, bool)>>>,
    site: Arc<Site>,
}

fn buffers_of(command: Command<Cuda>) -> Vec<(Buffer, bool)> {
    buffer::used_by(command).into_iter().map(|(buffer, writes)| (buffer.clone(), writes)).collect()
}

impl Graph {
    #[inline]
    pub fn of<'a>(command: Command<'a, Cuda>) -> Option<&'a Self> {
        if let Command::Graph(graph) = command { (graph as &dyn Any).downcast_ref() } else { None }
    }

    fn wrap(site: &Arc<Site>, graph: Id) -> Self {
        Self { graph, executable: None, ends: Vec::new(), buffers: Mutex::default(), site: site.clone() }
    }

    pub fn empty(site: &Arc<Site>) -> Result<Self> {
        Ok(Self::wrap(site, site.run(|| get!(cuGraphCreate(0)))?))
    }

    pub fn capture(site: &Arc<Site>, nodes: &[Node<Cuda>]) -> Result<Self> {
        let _entered = site.enter()?;
        let (lane, mut captured) = (Lane::new(site, ur_queue_flags_t::NONE)?, Id(0));
        cu!(cuStreamBeginCapture_v2(lane.stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED))?;
        let mut ends = Vec::new();
        let recorded = nodes.iter().try_for_each(|node| record(&lane, node, &ends).map(|end| ends.push(end)));
        let ended = cu!(cuStreamEndCapture(lane.stream, &mut captured));
        let mut graph = Self::wrap(site, captured);
        recorded.and(ended)?;
        graph.executable = Some(get!(cuGraphInstantiateWithFlags(captured, 0))?);
        (graph.ends, graph.buffers) =
            (ends, Mutex::new(nodes.iter().map(|node| buffers_of(node.command)).collect()));
        Ok(graph)
    }

    pub fn bring_buffers_to(&self, lane: &Lane) -> Result {
        self.buffers.lock().iter().flatten().try_for_each(|(buffer, writes)| buffer.bring_to(lane, *writes))
    }

    pub fn launch(&self, stream: Id) -> Result {
        cu!(cuGraphLaunch(self.executable.unwrap_or_default(), stream))
    }
}

/// Adds one command to a capture, and returns the nodes that end it.
fn record(lane: &Lane, node: &Node<Cuda>, ends: &[Vec<Id>]) -> Result<Vec<Id>> {
    let mut after: Vec<_> = node.after.iter().flat_map(|&earlier| &ends[earlier]).copied().collect();
    after.sort_by_key(|node| node.0);
    after.dedup();
    let replace = sys::CUstreamUpdateCaptureDependencies_flags::CU_STREAM_SET_CAPTURE_DEPENDENCIES as u32;
    let start = if after.is_empty() { null() } else { after.as_ptr() };
    cu!(cuStreamUpdateCaptureDependencies(lane.stream, start, after.len(), replace))?;
    let child = Graph::of(node.command);
    if child.is_none() {
        issue_directly(&lane.site, lane.stream, node.command)?;
    }
    let (mut graph, mut first, mut count) = (Id(0), null(), 0);
    cu!(cuStreamGetCaptureInfo_v2(lane.stream, &mut 0, &mut 0, &mut graph, &mut first, &mut count))?;
    match child {
        Some(child) => Ok(vec![get!(cuGraphAddChildGraphNode(graph, start, after.len(), child.graph))?]),
        // SAFETY: the driver's list has `count` nodes, and stays until the next call on the stream.
        None => Ok((0..count).map(|index| unsafe { *first.add(index) }).collect()),
    }
}

impl backend::Native for Graph {
    fn native(&self) -> Result<usize> {
        Ok(self.graph.0)
    }
}

impl backend::Graph<Cuda> for Graph {
    fn finalize(&mut self) -> Result {
        Ok(())
    }

    fn update(&self, index: usize, launch: &Launch<Cuda>) -> Result {
        let _entered = self.site.enter()?;
        launch.kernel.prepare(&self.site, launch, |ready| {
            let parameters = sys::CUDA_KERNEL_NODE_PARAMS {
                func: Address(ready.function.0).as_ptr(),
                gridDimX: ready.grid[0],
                gridDimY: ready.grid[1],
                gridDimZ: ready.grid[2],
                blockDimX: ready.block[0],
                blockDimY: ready.block[1],
                blockDimZ: ready.block[2],
                sharedMemBytes: ready.shared_bytes,
                kernelParams: ready.parameters.cast_mut().cast(),
                extra: null_mut(),
                kern: null_mut(),
                ctx: null_mut(),
            };
            cu!(cuGraphExecKernelNodeSetParams_v2(
                self.executable.unwrap_or_default(),
                self.ends[index][0],
                &parameters
            ))
        })?;
        self.buffers.lock()[index] = buffers_of(Command::Launch(launch));
        Ok(())
    }
}

impl Drop for Graph {
    /// The driver lets runs that are already queued finish.
    fn drop(&mut self) {
        let _ = self.executable.map(|executable| cu!(cuGraphExecDestroy(executable)));
        if self.graph != Id(0) {
            let _ = cu!(cuGraphDestroy(self.graph));
        }
    }
}
