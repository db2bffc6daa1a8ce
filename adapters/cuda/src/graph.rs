//! A command buffer as a CUDA graph.
//!
//! The graph is built node by node. Capturing a stream would be shorter, but a capture fails as
//! soon as any thread waits for the whole context, as every free does. The driver knows nothing of
//! buffers that move or of hazards, so each run sees to those for all of its commands.

use crate::Cuda;
use crate::buffer::BufferUse;
use crate::device_context::DeviceContext;
use crate::driver::{self, NodeId, ParameterRoom};
use crate::operands::{Operands, buffer_uses, writes_ordinary_memory};
use crate::spirv::preload;
use crate::stream::Stream;
use parking_lot::Mutex;
use std::any::Any;
use std::sync::Arc;
use ur_adapter_sdk::prelude::*;

pub struct Graph {
    handle: driver::Graph,
    /// For each command, the nodes that those after it wait for.
    last_nodes: Vec<Vec<NodeId>>,
    /// The launches that are cooperative, which an update cannot change.
    cooperative_nodes: Vec<NodeId>,
    /// There is one for each command.
    effects: Mutex<Vec<Effects>>,
    context: Arc<DeviceContext>,
}

/// What a run must know of one command.
struct Effects {
    buffers: Vec<BufferUse>,
    writes_ordinary_memory: bool,
    may_wait_for_host: bool,
}

impl Effects {
    fn of(context: &DeviceContext, command: Command<Cuda>) -> Self {
        Self {
            buffers: buffer_uses(command),
            writes_ordinary_memory: writes_ordinary_memory(context, command),
            may_wait_for_host: match command {
                Command::Launch(launch) => !launch.kernel.requirements.never_polls,
                // Nothing is known of what the program has put into a graph of its own.
                Command::Graph(_) => true,
                _ => false,
            },
        }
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
            cooperative_nodes: Vec::new(),
            effects: Mutex::default(),
            context: context.clone(),
        })
    }

    pub fn build(context: &Arc<DeviceContext>, nodes: &[Node<Cuda>]) -> Result<Self> {
        let _current = context.enter()?;
        let mut graph = Self::empty(context)?;
        for node in nodes {
            let last_nodes = graph.add(node)?;
            graph.last_nodes.push(last_nodes);
            graph
                .effects
                .get_mut()
                .push(Effects::of(context, node.command));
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
                let added = graph.add_kernel(&after, prepared)?;
                if launch
                    .kernel
                    .needs_cooperative(&self.context, prepared.shape)?
                {
                    graph.make_cooperative(added)?;
                    self.cooperative_nodes.push(added);
                }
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
            // These need no node, so whatever waits for them waits for what they do.
            Command::Marker | Command::Prefetch { .. } | Command::Advise { .. } => Ok(after),
            command => match Self::of(command) {
                Some(child) => Ok(vec![graph.add_child(&after, &child.handle)?]),
                None => Err(command.unsupported()),
            },
        }
    }

    pub fn bring_buffers_to(&self, stream: &Arc<Stream>) -> Result {
        for effects in self.effects.lock().iter() {
            for buffer_use in &effects.buffers {
                buffer_use.bring_to(stream)?;
            }
        }
        Ok(())
    }

    pub fn run(&self, stream: &Stream) -> Result {
        let mut is_hazard = false;
        let mut may_wait_for_host = false;
        for effects in self.effects.lock().iter() {
            is_hazard |= effects.writes_ordinary_memory;
            may_wait_for_host |= effects.may_wait_for_host;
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

    fn update(&self, index: usize, launch: &Launch<Cuda>) -> Result {
        let _current = self.context.enter()?;
        let mut room = ParameterRoom::new();
        let prepared = launch.kernel.prepare(&self.context, launch, &mut room)?;
        let node = self.last_nodes[index][0];
        ensure!(
            !launch
                .kernel
                .needs_cooperative(&self.context, prepared.shape)?
                || prepared.shape.grid == [1; 3]
                || self.cooperative_nodes.contains(&node),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "{:?} has a barrier across work-groups, so it can only replace a kernel that has one",
            launch.kernel.name
        );
        self.handle.update_kernel(node, prepared)?;

        let effects = Effects::of(&self.context, Command::Launch(launch));
        let replaced = std::mem::replace(&mut self.effects.lock()[index], effects);
        // The old buffers are let go of outside the lock, since that may wait for the GPU.
        drop(replaced);
        Ok(())
    }
}
