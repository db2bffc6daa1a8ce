//! A CUDA graph, built node by node, and its executable form.
//!
//! A node is named by its position in the graph, so no handle of one can outlive the graph or be
//! given to another. The graph keeps neither the kernels nor the device memory of its nodes alive:
//! its owner must, or a run fails on the GPU.

use super::api::cuda;
use super::context::Context;
use super::copy::Rows;
use super::launch::{KernelLaunch, LaunchAttributes};
use super::pixel_copy::PixelCopy;
use super::span::Span;
use super::stream::Stream;
use cudarc::driver::sys::{
    CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode,
};
use parking_lot::Mutex;
use std::ptr::{null, null_mut};
use ur_adapter_sdk::prelude::*;

/// The most bytes that a memset node repeats.
const ELEMENT_BYTES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(usize);

pub struct Graph {
    raw: CUgraph,
    /// This is null until the graph is instantiated, and the driver refuses null. The lock is there
    /// because the driver has none for graphs.
    executable: Mutex<CUgraphExec>,
    nodes: Vec<CUgraphNode>,
    context: Context,
}

// SAFETY: a graph is tied to no thread.
unsafe impl Send for Graph {}
// SAFETY: through a shared reference the graph is only read, and the executable is locked.
unsafe impl Sync for Graph {}

/// The nodes that a new one waits for.
struct Dependencies(Vec<CUgraphNode>);

impl Dependencies {
    fn start(&self) -> *const CUgraphNode {
        if self.0.is_empty() {
            null()
        } else {
            self.0.as_ptr()
        }
    }

    fn count(&self) -> usize {
        self.0.len()
    }
}

impl Graph {
    /// Creates an empty graph for `context`, which must be current.
    pub fn new(context: &Context) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the call only writes `raw`.
        unsafe { cuda().cuGraphCreate(&mut raw, 0) }.check()?;
        Ok(Self {
            raw,
            executable: Mutex::new(null_mut()),
            nodes: Vec::new(),
            context: context.clone(),
        })
    }

    pub fn native(&self) -> usize {
        Address::of(self.raw).0
    }

    pub fn native_executable(&self) -> usize {
        Address::of(*self.executable.lock()).0
    }

    fn dependencies(&self, after: &[NodeId]) -> Dependencies {
        Dependencies(after.iter().map(|node| self.nodes[node.0]).collect())
    }

    fn keep(&mut self, node: CUgraphNode) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    /// Adds a launch. Here and in the other methods, `after` must name no node twice.
    pub fn add_kernel(&mut self, after: &[NodeId], launch: KernelLaunch) -> Result<NodeId> {
        let after = self.dependencies(after);
        let mut node = null_mut();
        // SAFETY: the dependencies are nodes of this graph, and the driver copies what `launch`
        // borrows during the call.
        let outcome = unsafe {
            cuda().cuGraphAddKernelNode_v2(
                &mut node,
                self.raw,
                after.start(),
                after.count(),
                &launch.as_node(),
            )
        };
        outcome.check()?;
        Ok(self.keep(node))
    }

    /// Gives the launch at `node` its attributes. Later updates of it keep them.
    pub fn set_attributes(&mut self, node: NodeId, attributes: &LaunchAttributes) -> Result {
        let node = self.nodes[node.0];
        for attribute in attributes.as_list() {
            // SAFETY: the node is one of this graph's, and the call only reads the value.
            unsafe { cuda().cuGraphKernelNodeSetAttribute(node, attribute.id, &attribute.value) }
                .check()?;
        }
        Ok(())
    }

    pub fn add_copy(&mut self, after: &[NodeId], rows: Rows) -> Result<NodeId> {
        self.add_checked_copy(after, rows.as_node()?)
    }

    /// Adds the nodes of a copy to or from an array, side by side.
    pub fn add_pixel_copy(&mut self, after: &[NodeId], pixels: PixelCopy) -> Result<Vec<NodeId>> {
        let parts = pixels.as_nodes()?.into_iter();
        parts
            .map(|part| self.add_checked_copy(after, part))
            .collect()
    }

    /// The copy comes from `Rows` or `PixelCopy`.
    fn add_checked_copy(&mut self, after: &[NodeId], copy: CUDA_MEMCPY3D) -> Result<NodeId> {
        let after = self.dependencies(after);
        let mut node = null_mut();
        // SAFETY: the dependencies are nodes of this graph, and the copy's maker has checked that
        // every row lies inside a span or an array at each end.
        let outcome = unsafe {
            cuda().cuGraphAddMemcpyNode(
                &mut node,
                self.raw,
                after.start(),
                after.count(),
                &copy,
                self.context.raw,
            )
        };
        outcome.check()?;
        Ok(self.keep(node))
    }

    /// Adds the nodes that repeat `pattern` over `target`, side by side.
    pub fn add_fill(
        &mut self,
        after: &[NodeId],
        target: Span,
        pattern: &[u8],
    ) -> Result<Vec<NodeId>> {
        let after = self.dependencies(after);
        let mut added = Vec::new();
        for fill in memsets(target.lasting_start()?, target.bytes(), pattern) {
            let mut node = null_mut();
            // SAFETY: the dependencies are nodes of this graph, and `memsets` stays within the
            // bytes of the span.
            let outcome = unsafe {
                cuda().cuGraphAddMemsetNode(
                    &mut node,
                    self.raw,
                    after.start(),
                    after.count(),
                    &fill,
                    self.context.raw,
                )
            };
            outcome.check()?;
            added.push(self.keep(node));
        }
        Ok(added)
    }

    /// Adds a copy of `child` as one node.
    pub fn add_child(&mut self, after: &[NodeId], child: &Self) -> Result<NodeId> {
        let after = self.dependencies(after);
        let mut node = null_mut();
        // SAFETY: the dependencies are nodes of this graph, and the driver clones `child` during
        // the call.
        let outcome = unsafe {
            cuda().cuGraphAddChildGraphNode(
                &mut node,
                self.raw,
                after.start(),
                after.count(),
                child.raw,
            )
        };
        outcome.check()?;
        Ok(self.keep(node))
    }

    /// Makes the graph ready to run, with the nodes that it has now.
    pub fn instantiate(&mut self) -> Result {
        let mut executable = null_mut();
        // SAFETY: the graph lives as long as `self`, and the call only writes `executable`.
        unsafe { cuda().cuGraphInstantiateWithFlags(&mut executable, self.raw, 0) }.check()?;
        self.replace_executable(executable);
        Ok(())
    }

    /// The driver lets the queued runs of the old executable finish.
    fn replace_executable(&mut self, new: CUgraphExec) {
        let old = std::mem::replace(self.executable.get_mut(), new);
        if !old.is_null() {
            // SAFETY: the executable is ours, and its only handle has just been replaced.
            let _ = unsafe { cuda().cuGraphExecDestroy(old) }.check();
        }
    }

    /// Replaces the launch at `node` for later runs.
    pub fn update_kernel(&self, node: NodeId, launch: KernelLaunch) -> Result {
        let node = self.nodes[node.0];
        let executable = self.executable.lock();
        // SAFETY: the executable is locked, the node is one of this graph's, and the driver copies
        // what `launch` borrows during the call.
        unsafe { cuda().cuGraphExecKernelNodeSetParams_v2(*executable, node, &launch.as_node()) }
            .check()
    }

    pub fn run(&self, stream: &Stream) -> Result {
        let executable = self.executable.lock();
        // SAFETY: the executable is locked, and the stream is borrowed.
        unsafe { cuda().cuGraphLaunch(*executable, stream.raw) }.check()
    }
}

/// A pattern of up to four bytes fills one row. With a longer one, each repeat is a row and each
/// word a column.
fn memsets(start: Address, bytes: usize, pattern: &[u8]) -> Vec<CUDA_MEMSET_NODE_PARAMS> {
    let repeats = bytes / pattern.len();
    let is_one_row = pattern.len() <= ELEMENT_BYTES;
    let width = if is_one_row { repeats } else { 1 };
    let height = if is_one_row { 1 } else { repeats };
    let mut memsets = Vec::new();
    for (column, element) in pattern.chunks(ELEMENT_BYTES).enumerate() {
        let mut value = [0; ELEMENT_BYTES];
        value[..element.len()].copy_from_slice(element);
        memsets.push(CUDA_MEMSET_NODE_PARAMS {
            dst: start.offset(ELEMENT_BYTES * column).0 as u64,
            pitch: if height == 1 { 0 } else { pattern.len() },
            value: u32::from_le_bytes(value),
            elementSize: element.len() as u32,
            width,
            height,
        });
    }
    memsets
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.replace_executable(null_mut());
        // SAFETY: the graph is ours, and this is its only handle.
        let _ = unsafe { cuda().cuGraphDestroy(self.raw) }.check();
    }
}
