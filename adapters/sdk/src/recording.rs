//! The contents of a command buffer, and their replay on a back end that has no graphs of its own.
//!
//! A sync point is the index of a node. A node only waits for earlier ones, so the order of
//! recording satisfies every dependency, and a replay can run the nodes as one chain.

use crate::Result;
use crate::api::queue::{EventSpan, Queue};
use crate::backend::{Backend, Context as _, Graph, Queue as _};
use crate::command::{Address, Command, Submission};
use crate::owned_command::{self, OwnedCommand, OwnedLaunch, OwnedNode};
use crate::tracked_queue::for_each_address;
use std::collections::BTreeSet;
use std::sync::Arc;
use ur_api::*;

/// What orders the commands of a recording.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Each command waits for the one before it.
    Sequential,
    /// Each command waits for the sync points that it was given.
    BySyncPoints,
}

pub struct Recording<B: Backend> {
    /// This is declared first, so that the driver lets go of what the nodes own before they do.
    graph: Option<Box<dyn Graph<B>>>,
    /// The end of the last replay, which the next one waits for.
    last_replay: Option<B::Event>,
    nodes: Vec<OwnedNode<B>>,
    /// The addresses that a run names without showing them to its queue, or `None` until they are
    /// next needed.
    hidden_addresses: Option<Vec<Address>>,
    order: Order,
}

impl<B: Backend> Recording<B> {
    pub fn new(order: Order) -> Self {
        Self {
            graph: None,
            last_replay: None,
            nodes: Vec::new(),
            hidden_addresses: None,
            order,
        }
    }

    pub fn graph(&self) -> Option<&dyn Graph<B>> {
        self.graph.as_deref()
    }

    /// Adds at least one command, each after the one before, and returns the last one's sync point.
    pub fn append(
        &mut self,
        commands: impl IntoIterator<Item = OwnedCommand<B>>,
        sync_points: &[u32],
    ) -> Result<u32> {
        let recorded = self.nodes.len();
        let mut after: Vec<usize> = match self.order {
            Order::Sequential => recorded.checked_sub(1).into_iter().collect(),
            Order::BySyncPoints => sync_points.iter().map(|&point| point as usize).collect(),
        };
        if let Some(unknown) = after.iter().find(|&&point| point >= recorded) {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP,
                "no command of this command buffer has the sync point {unknown}"
            ));
        }
        after.sort_unstable();
        after.dedup();
        for command in commands {
            self.nodes.push(OwnedNode { command, after });
            after = vec![self.nodes.len() - 1];
        }
        Ok(self.nodes.len() as u32 - 1)
    }

    /// Offers the nodes to the back end, which may turn them into a graph.
    pub fn finalize(&mut self, context: &B::Context, device: &B::Device) -> Result {
        if let Ok(graphs) = context.graphs() {
            self.graph =
                owned_command::lend_nodes(&self.nodes, |nodes| graphs.compile(device, nodes))?;
        }
        Ok(())
    }

    pub fn launch_at(&self, index: usize) -> Option<&OwnedLaunch<B>> {
        self.nodes.get(index)?.command.as_launch()
    }

    pub fn replace_launch(&mut self, index: usize, launch: OwnedLaunch<B>) -> Result {
        if let Some(graph) = &self.graph {
            launch.lend(|launch| graph.update(index, launch))?;
        }
        self.nodes[index].command = OwnedCommand::Launch(Box::new(launch));
        self.hidden_addresses = None;
        Ok(())
    }

    pub fn run(
        &mut self,
        queue: &Queue<B>,
        submission: Submission<B>,
    ) -> Result<Option<EventSpan<B>>> {
        let outcome = match &self.graph {
            Some(graph) => queue.submit_one(Command::Graph(&**graph), submission),
            None => self.replay(queue, submission),
        };
        // Part of a replay that has failed may be queued, so this is needed after an error too.
        if self.hidden_addresses.is_none() {
            self.hidden_addresses = Some(self.find_hidden_addresses());
        }
        for &address in self.hidden_addresses.iter().flatten() {
            queue.tracked.ledger.note(address);
        }
        outcome
    }

    fn replay(
        &mut self,
        queue: &Queue<B>,
        submission: Submission<B>,
    ) -> Result<Option<EventSpan<B>>> {
        let mut after = submission.after.to_vec();
        after.extend(&self.last_replay);
        // The chain's last event stays here. A timed chain needs a second command, so that there
        // is another event for the caller to read its start from.
        let needs_padding = queue.is_timed() && self.nodes.len() == 1;
        let padding = needs_padding.then_some(OwnedCommand::Marker);
        let commands = self.nodes.iter().map(|node| &node.command).chain(&padding);
        let chain = queue.submit_chain(commands, Submission::after(&after).with_event())?;
        let Some(EventSpan { first, last }) = chain else {
            return Ok(None);
        };
        let last = &*self.last_replay.insert(last);
        // The next run may be on another queue, and would wait for ever for work that this one
        // holds back.
        queue.backend().flush()?;
        if !submission.wants_event {
            return Ok(None);
        }
        let end = queue.submit(Command::Marker, Submission::after(&[last]).with_event())?;
        Ok(end.map(|last| EventSpan { first, last }))
    }

    /// A graph hides all its nodes from the queue, and a launch its kernel's declared pointers.
    fn find_hidden_addresses(&self) -> Vec<Address> {
        let mut addresses = BTreeSet::new();
        let mut add = |address| {
            addresses.insert(address);
        };
        for node in &self.nodes {
            if self.graph.is_some() {
                node.command
                    .lend(|command, _| for_each_address(command, &mut add));
            }
            if let Some(launch) = node.command.as_launch() {
                launch.kernel.for_each_declared(&mut add);
            }
        }
        addresses.into_iter().collect()
    }

    /// The bytes of ours that pending runs may still read.
    pub fn sources(&self) -> impl Iterator<Item = Arc<[u8]>> {
        self.nodes.iter().filter_map(|node| node.command.source())
    }
}
