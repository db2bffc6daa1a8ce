//! A command buffer, or a captured graph, as a CUDA graph.
//!
//! The graph is built node by node. Capturing a stream would be shorter, but a capture fails as
//! soon as any thread waits for the whole context, as every free does. The driver knows nothing of
//! buffers that move or of hazards, so each run sees to those for all of its commands.

use crate::Cuda;
use crate::device_context::DeviceContext;
use crate::driver::{self, LaunchAttributes, NodeId, ParameterRoom};
use crate::memory::MemoryUse;
use crate::operands::{Operands, memory_uses, uploads_ordinary_memory, writes_ordinary_memory};
use crate::spirv::preload;
use crate::stream::{Hazard, Stream};
use parking_lot::Mutex;
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

pub struct Graph {
    handle: driver::Graph,
    /// For each command, the nodes that those after it wait for.
    last_nodes: Vec<Vec<NodeId>>,
    /// The attributes of each launch, which an update cannot change.
    attributes: BTreeMap<NodeId, LaunchAttributes>,
    /// What a run must know, by the index of the command. Most commands need no entry, and so cost
    /// a run nothing.
    effects: Mutex<BTreeMap<usize, Effects>>,
    /// A graph of the program's cannot run outside this one.
    has_children: bool,
    context: Arc<DeviceContext>,
}

/// What a run must know of one command.
struct Effects {
    buffers: Vec<MemoryUse>,
    /// It is a copy from ordinary host memory.
    uploads: bool,
    /// It is a copy to such memory.
    downloads: bool,
    writes_ordinary_memory: bool,
    may_wait_for_host: bool,
}

impl Effects {
    fn of(context: &DeviceContext, command: Command<Cuda>) -> Option<Self> {
        let writes_ordinary_memory = writes_ordinary_memory(context, command);
        let effects = Self {
            buffers: memory_uses(command),
            uploads: uploads_ordinary_memory(command),
            downloads: writes_ordinary_memory && !matches!(command, Command::Launch(_)),
            writes_ordinary_memory,
            may_wait_for_host: match command {
                Command::Launch(launch) => !launch.kernel.requirements.never_polls,
                // Nothing is known of what the program has put into a graph of its own.
                Command::Graph(_) => true,
                _ => false,
            },
        };
        let matters = !effects.buffers.is_empty()
            || effects.uploads
            || effects.writes_ordinary_memory
            || effects.may_wait_for_host;
        matters.then_some(effects)
    }
}

impl Graph {
    /// The graph that `command` runs, if it runs one.
    #[inline]
    pub fn of<'a>(command: Command<'a, Cuda>) -> Option<&'a Self> {
        match command {
            Command::Graph(graph) => (graph as &dyn Any).downcast_ref(),
            _ => None,
        }
    }

    /// A graph that the program fills itself. It only ever runs as a part of another.
    pub fn empty(context: &Arc<DeviceContext>) -> Result<Self> {
        let _current = context.enter()?;
        Ok(Self {
            handle: driver::Graph::new(&context.handle)?,
            last_nodes: Vec::new(),
            attributes: BTreeMap::new(),
            effects: Mutex::default(),
            has_children: false,
            context: context.clone(),
        })
    }

    pub fn build(context: &Arc<DeviceContext>, nodes: &[Node<Cuda>]) -> Result<Self> {
        let _current = context.enter()?;
        let mut graph = Self::empty(context)?;
        for (index, node) in nodes.iter().enumerate() {
            let last_nodes = graph.add(node)?;
            graph.last_nodes.push(last_nodes);
            if let Some(effects) = Effects::of(context, node.command) {
                graph.effects.get_mut().insert(index, effects);
            }
        }
        graph.handle.instantiate()?;
        Ok(graph)
    }

    /// The driver's nodes that end these earlier commands, each of them once.
    fn nodes_ending(&self, commands: &[usize]) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for &command in commands {
            nodes.extend(&self.last_nodes[command]);
        }
        nodes.sort();
        nodes.dedup();
        nodes
    }

    /// Adds the driver's nodes for one command, and returns those that end it.
    fn add(&mut self, node: &Node<Cuda>) -> Result<Vec<NodeId>> {
        let after = self.nodes_ending(node.after);
        let operands = Operands {
            context: &self.context,
            grant: &node.grant,
        };
        let graph = &mut self.handle;
        match node.command {
            Command::Launch(launch) => {
                let mut room = ParameterRoom::new();
                let prepared = launch.kernel.prepare(&self.context, launch, &mut room)?;
                let kernel = launch.kernel;
                let attributes = kernel.attributes(&self.context, &prepared, &launch.options)?;
                let added = graph.add_kernel(&after, prepared)?;
                graph.set_attributes(added, &attributes)?;
                self.attributes.insert(added, attributes);
                Ok(vec![added])
            }
            Command::Copy { to, from, bytes } => {
                let rows = operands.copy(to, from, bytes)?;
                Ok(vec![graph.add_copy(&after, rows)?])
            }
            Command::CopyRect { to, from, size } => {
                let slices = operands.slices(to, from, size)?;
                slices.map(|rows| graph.add_copy(&after, rows?)).collect()
            }
            Command::Fill { to, pattern, bytes } => {
                graph.add_fill(&after, operands.span(to, bytes)?, pattern)
            }
            Command::Variable { .. } => Ok(vec![
                graph.add_copy(&after, operands.variable(node.command)?)?,
            ]),
            Command::ImageTransfer { .. }
            | Command::ImageCopy { .. }
            | Command::BindlessCopy { .. } => {
                graph.add_pixel_copy(&after, operands.pixels(node.command)?)
            }
            // These need no node, so whatever waits for them waits for what they do.
            Command::Marker | Command::Prefetch { .. } | Command::Advise { .. } => Ok(after),
            command => match Self::of(command) {
                Some(child) => {
                    self.has_children = true;
                    Ok(vec![graph.add_child(&after, &child.handle)?])
                }
                None => Err(command.unsupported()),
            },
        }
    }

    pub fn bring_buffers_to(&self, stream: &Arc<Stream>) -> Result {
        for effects in self.effects.lock().values() {
            for buffer_use in &effects.buffers {
                buffer_use.bring_to(stream)?;
            }
        }
        Ok(())
    }

    pub fn run(&self, stream: &Stream) -> Result {
        let mut is_hazard = false;
        let mut may_wait_for_host = false;
        let mut has_uploads = false;
        let mut has_downloads = false;
        for effects in self.effects.lock().values() {
            has_uploads |= effects.uploads;
            has_downloads |= effects.downloads;
            is_hazard |= effects.writes_ordinary_memory;
            may_wait_for_host |= effects.may_wait_for_host;
        }
        // The launch reads an upload's source and waits for a download, as the call for a copy
        // does. Behind a host task, the SDK therefore queues the commands one by one.
        match stream.hazards.worst() {
            Some(Hazard::Device) if has_uploads => stream.handle.synchronize()?,
            Some(Hazard::Host) if (has_uploads || has_downloads) && !self.has_children => {
                return Err(Error::unsupported("this graph behind a host task"));
            }
            _ => {}
        }
        if may_wait_for_host {
            preload::load_all();
        }
        self.handle.run(&stream.handle)?;
        if is_hazard {
            stream.add_device_hazard()?;
        }
        Ok(())
    }
}

impl backend::Native for Graph {
    fn native(&self) -> Result<usize> {
        Ok(self.handle.native())
    }
}

impl backend::Graph<Cuda> for Graph {
    fn finalize(&mut self) -> Result {
        Ok(())
    }

    fn native_executable(&self) -> Result<usize> {
        Ok(self.handle.native_executable())
    }

    fn update(&self, index: usize, launch: &Launch<Cuda>) -> Result {
        let _current = self.context.enter()?;
        let mut room = ParameterRoom::new();
        let prepared = launch.kernel.prepare(&self.context, launch, &mut room)?;
        let node = self.last_nodes[index][0];
        let kernel = launch.kernel;
        let attributes = kernel.attributes(&self.context, &prepared, &launch.options)?;
        if self.attributes.get(&node) != Some(&attributes) {
            return Err(Error::unsupported("changing the attributes of a node"));
        }
        self.handle.update_kernel(node, prepared)?;

        let replaced = match Effects::of(&self.context, Command::Launch(launch)) {
            Some(effects) => self.effects.lock().insert(index, effects),
            None => self.effects.lock().remove(&index),
        };
        // The old buffers are let go of outside the lock, since that may wait for the GPU.
        drop(replaced);
        Ok(())
    }
}
