//! The contents of a command buffer, and their replay on a back end that has no graphs of its own.

use crate::Result;
use crate::api::kernel::Kernel;
use crate::api::queue::{Queue, Span};
use crate::arguments::{Arguments, Owned};
use crate::backend::{Backend, Context as _, Graph, Queue as _};
use crate::command::{Address, Command, Launch, LaunchOptions, Node, Range, Submission};
use crate::object::Ref;
use crate::stream::for_each_address;
use crate::transfer::Transfer;
use std::collections::BTreeSet;
use ur_api::*;

pub enum Step<B: Backend> {
    Transfer(Transfer<B>),
    Launch(RecordedLaunch<B>),
    Native(Box<dyn Graph<B>>),
    Nothing,
}

pub struct RecordedLaunch<B: Backend> {
    pub kernel: Ref<Kernel<B>>,
    /// The kernels that an update may choose from.
    pub choices: Vec<Ref<Kernel<B>>>,
    pub range: Range,
    pub arguments: Vec<(u32, Owned<B>)>,
}

pub struct Recording<B: Backend> {
    /// Declared first, so that the driver lets go of what the steps own before they do.
    graph: Option<Box<dyn Graph<B>>>,
    /// The end of the last replay, which the next one waits for.
    last_run: Option<B::Event>,
    steps: Vec<(Step<B>, Vec<usize>)>,
    /// What a run names that its commands do not show to the queue, or `None` until that is next needed.
    hidden_addresses: Option<Vec<Address>>,
    in_order: bool,
}

impl<B: Backend> RecordedLaunch<B> {
    fn borrow_arguments(&self) -> Arguments<'_, B> {
        self.arguments
            .iter()
            .map(|(index, argument)| (*index, argument.borrow()))
            .collect()
    }

    fn launch<'a>(&'a self, arguments: &'a Arguments<B>) -> Launch<'a, B> {
        Launch {
            kernel: &self.kernel.backend,
            range: self.range,
            arguments,
            options: LaunchOptions::default(),
        }
    }
}

impl<B: Backend> Clone for RecordedLaunch<B> {
    fn clone(&self) -> Self {
        let Self {
            kernel,
            choices,
            range,
            arguments,
        } = self;
        Self {
            kernel: kernel.clone(),
            choices: choices.clone(),
            range: *range,
            arguments: arguments.clone(),
        }
    }
}

impl<B: Backend> Recording<B> {
    pub fn new(in_order: bool) -> Self {
        Self {
            graph: None,
            last_run: None,
            steps: Vec::new(),
            hidden_addresses: None,
            in_order,
        }
    }

    pub fn graph(&self) -> Option<&dyn Graph<B>> {
        self.graph.as_deref()
    }

    /// Adds steps that run one after another, and returns the sync point of the last.
    pub fn append(
        &mut self,
        steps: impl IntoIterator<Item = Step<B>>,
        sync_points: &[u32],
    ) -> Result<u32> {
        let mut after: Vec<_> = sync_points.iter().map(|&point| point as usize).collect();
        if self.in_order {
            after = self.steps.len().checked_sub(1).into_iter().collect();
        }
        if let Some(unknown) = after.iter().find(|&&point| point >= self.steps.len()) {
            let code = UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP;
            return Err(error!(
                code,
                "no command of this command buffer has the sync point {unknown}"
            ));
        }
        after.sort_unstable();
        after.dedup();
        for step in steps {
            let after = std::mem::replace(&mut after, vec![self.steps.len()]);
            self.steps.push((step, after));
        }
        Ok(self.steps.len() as u32 - 1)
    }

    fn with_nodes<T>(&self, act: impl FnOnce(&[Node<B>]) -> T) -> T {
        let recorded = || {
            self.steps.iter().filter_map(|(step, _)| {
                if let Step::Launch(l) = step {
                    Some(l)
                } else {
                    None
                }
            })
        };
        let arguments: Vec<_> = recorded().map(RecordedLaunch::borrow_arguments).collect();
        let launches: Vec<_> = recorded()
            .zip(&arguments)
            .map(|(launch, arguments)| launch.launch(arguments))
            .collect();
        let mut launches = launches.iter();
        let nodes = self.steps.iter().map(|(step, after)| {
            let command = match step {
                Step::Transfer(transfer) => transfer.command(),
                Step::Launch(_) => launches.next().map_or(Command::Marker, Command::Launch),
                Step::Native(graph) => Command::Graph(&**graph),
                Step::Nothing => Command::Marker,
            };
            Node { command, after }
        });
        act(&nodes.collect::<Vec<_>>())
    }

    pub fn finalize(&mut self, context: &B::Context, device: &B::Device) -> Result {
        self.graph = self.with_nodes(|nodes| context.compile_graph(device, nodes))?;
        Ok(())
    }

    pub fn launch_at(&self, index: usize) -> Option<&RecordedLaunch<B>> {
        if let (Step::Launch(launch), _) = self.steps.get(index)? {
            Some(launch)
        } else {
            None
        }
    }

    pub fn replace_launch(&mut self, index: usize, launch: RecordedLaunch<B>) -> Result {
        if let Some(graph) = &self.graph {
            graph.update(index, &launch.launch(&launch.borrow_arguments()))?;
        }
        self.steps[index].0 = Step::Launch(launch);
        self.hidden_addresses = None;
        Ok(())
    }

    pub fn run(&mut self, queue: &Queue<B>, submission: Submission<B>) -> Result<Option<Span<B>>> {
        let span = match &self.graph {
            Some(graph) => queue
                .submit(Command::Graph(&**graph), submission)
                .map(|event| event.map(Span::of)),
            None => self.replay(queue, submission),
        };
        let addresses = self
            .hidden_addresses
            .take()
            .unwrap_or_else(|| self.find_hidden_addresses());
        addresses
            .iter()
            .for_each(|&address| queue.stream.ledger.note(address));
        self.hidden_addresses = Some(addresses);
        span
    }

    /// The order of recording satisfies every dependency, so the steps run as one chain.
    fn replay(&mut self, queue: &Queue<B>, submission: Submission<B>) -> Result<Option<Span<B>>> {
        let after: Vec<_> = submission
            .after
            .iter()
            .copied()
            .chain(&self.last_run)
            .collect();
        // The last event stays here, so a timed chain needs a second command for its start to have one too.
        let padding = (queue.is_timed() && self.steps.len() == 1).then_some(Command::Marker);
        let chain = self.with_nodes(|nodes| {
            let commands = nodes.iter().map(|node| node.command).chain(padding);
            queue.submit_chain(commands, Submission::new(&after, true, false))
        })?;
        let Some(Span { first, last }) = chain else {
            return Ok(None);
        };
        let last = &*self.last_run.insert(last);
        // The next run may be on another queue, and would wait for ever for work that this one holds back.
        queue.backend().flush()?;
        if !submission.wants_event {
            return Ok(None);
        }
        let end = queue.submit(Command::Marker, Submission::new(&[last], true, false))?;
        Ok(end.map(|last| Span { first, last }))
    }

    fn find_hidden_addresses(&self) -> Vec<Address> {
        let mut addresses = BTreeSet::new();
        let mut add = |address| _ = addresses.insert(address);
        if self.graph.is_some() {
            self.with_nodes(|nodes| {
                nodes
                    .iter()
                    .for_each(|node| for_each_address(node.command, &mut add))
            });
        }
        for index in 0..self.steps.len() {
            self.launch_at(index)
                .inspect(|launch| launch.kernel.for_each_declared(&mut add));
        }
        addresses.into_iter().collect()
    }

    /// The bytes that queued replays may still read.
    pub fn sources(&self) -> impl Iterator<Item = std::sync::Arc<[u8]>> {
        self.steps.iter().filter_map(|(step, _)| match step {
            Step::Transfer(transfer) => transfer.source(),
            _ => None,
        })
    }
}
