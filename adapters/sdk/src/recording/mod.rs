//! The contents of a command buffer or of an executable graph, and their runs.
//!
//! A command only waits for earlier ones. Finalizing cuts the commands into [segments](plan), and
//! offers each to the back end as a graph. A segment that it does not take is replayed as a chain.

mod plan;

use crate::api::event::{Binding, Current, Event};
use crate::api::queue::{EventSpan, Queue};
use crate::backend::{Backend, Context as _, Graph, Queue as _};
use crate::command::{Address, Command, Submission};
use crate::heap::Heap;
use crate::object::{Object, Ref};
use crate::owned_command::{self, OwnedCommand, OwnedLaunch, OwnedNode};
use crate::tracked_queue::for_each_address;
use crate::transfer::Chain;
use crate::{Error, Result};
use derive_where::derive_where;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use ur_api::*;

/// What the program sees as one command.
#[derive_where(Clone)]
pub struct Recorded<B: Backend> {
    /// Its parts, of which there is at least one.
    pub chain: Chain<B>,
    /// The indices of the earlier commands that it waits for, each once.
    pub after: Vec<usize>,
    /// The events that each run of it waits for, as they stand when that run is queued.
    pub waits: Vec<Ref<Event<B>>>,
    /// The event that each run binds to this command.
    pub signal: Option<Ref<Event<B>>>,
}

impl<B: Backend> Recorded<B> {
    pub fn of(chain: Chain<B>) -> Self {
        Self {
            chain,
            after: Vec::new(),
            waits: Vec::new(),
            signal: None,
        }
    }

    pub fn is_marker(&self) -> bool {
        matches!(self.chain[..], [OwnedCommand::Marker])
    }

    pub fn as_launch(&self) -> Option<&OwnedLaunch<B>> {
        self.chain[0].as_launch()
    }

    fn fits_a_graph(&self) -> bool {
        !matches!(
            self.chain[0],
            OwnedCommand::HostTask(_) | OwnedCommand::Semaphore { .. }
        )
    }

    fn may_wait_for_host(&self) -> bool {
        !self.waits.is_empty() || !self.fits_a_graph()
    }
}

struct Segment<B: Backend> {
    /// The indices of its commands, which rise. Only the first waits for events, and one that
    /// signals an event is alone.
    commands: Vec<usize>,
    /// The graph's node at which each command starts.
    first_nodes: Vec<usize>,
    graph: Option<Box<dyn Graph<B>>>,
}

pub struct Recording<B: Backend> {
    /// These are declared first, so that the driver lets go of what the commands own before they do.
    segments: Vec<Segment<B>>,
    /// What the next run waits for, unless the driver keeps the runs in order itself.
    last_run: Option<Arc<EventSpan<B>>>,
    /// The queue of the last run that the driver has kept in order.
    last_queue: Weak<Object<Queue<B>>>,
    commands: Vec<Recorded<B>>,
    /// The addresses that a run names without showing them to its queue, or `None` until they are
    /// next needed.
    hidden_addresses: Option<Vec<Address>>,
}

impl<B: Backend> Recording<B> {
    pub fn new() -> Self {
        Self {
            segments: Vec::new(),
            last_run: None,
            last_queue: Weak::new(),
            commands: Vec::new(),
            hidden_addresses: None,
        }
    }

    pub fn commands(&self) -> &[Recorded<B>] {
        &self.commands
    }

    /// Adds a command before the recording is finalized, and returns its index.
    pub fn push(&mut self, command: Recorded<B>) -> usize {
        self.commands.push(command);
        self.commands.len() - 1
    }

    /// The driver's graph, if there is one for the whole of a finalized recording.
    pub fn single_graph(&self) -> Result<&dyn Graph<B>> {
        match &self.segments[..] {
            [
                Segment {
                    graph: Some(graph), ..
                },
            ] => Ok(&**graph),
            [_] => Err(Error::unsupported(
                "a graph of the driver's for these commands",
            )),
            _ => Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "events, host tasks or semaphores lie between these commands, so the driver has \
                 no one graph for them"
            )),
        }
    }

    pub fn finalize(&mut self, context: &B::Context, device: &B::Device) -> Result {
        let mut planned = plan::segments(&self.commands);
        if planned.is_empty() {
            planned.push(Vec::new());
        }
        let compile = |commands| self.compile(commands, context, device);
        self.segments = planned.into_iter().map(compile).collect::<Result<_>>()?;
        Ok(())
    }

    /// Offers some commands to the back end. What they wait for in earlier segments is over by
    /// the time that they start.
    fn compile(
        &self,
        commands: Vec<usize>,
        context: &B::Context,
        device: &B::Device,
    ) -> Result<Segment<B>> {
        let mut nodes = Vec::new();
        let mut first_nodes = Vec::new();
        let mut last_nodes = HashMap::new();
        for &index in &commands {
            let recorded = &self.commands[index];
            let earlier = recorded.after.iter();
            let mut after: Vec<_> = earlier.flat_map(|at| last_nodes.get(at).copied()).collect();
            first_nodes.push(nodes.len());
            for command in &recorded.chain {
                nodes.push(OwnedNode { command, after });
                after = vec![nodes.len() - 1];
            }
            last_nodes.insert(index, nodes.len() - 1);
        }
        let fits = |&index: &usize| self.commands[index].fits_a_graph();
        let graph = match context.graphs() {
            Ok(graphs) if commands.iter().all(fits) => {
                owned_command::lend_nodes(&nodes, |nodes| graphs.compile(device, nodes))?
            }
            _ => None,
        };
        Ok(Segment {
            commands,
            first_nodes,
            graph,
        })
    }

    /// Changes a launch for later runs. If the driver's graph cannot take the change, it is built
    /// again.
    pub fn replace_launch(
        &mut self,
        index: usize,
        launch: OwnedLaunch<B>,
        context: &B::Context,
        device: &B::Device,
    ) -> Result {
        let (place, position) = self.find(index);
        let segment = &self.segments[place];
        let was_empty = self.commands[index]
            .as_launch()
            .is_some_and(|old| old.range.is_empty());
        let updated = match &segment.graph {
            None => Ok(()),
            Some(_) if was_empty || launch.range.is_empty() => {
                Err(Error::unsupported("adding or removing a node"))
            }
            Some(graph) => {
                launch.lend(|launch| graph.update(segment.first_nodes[position], launch))
            }
        };
        let needs_new_graph = is_declined(&updated);
        if !needs_new_graph {
            updated?;
        }

        let new = OwnedCommand::Launch(Box::new(launch));
        let old = std::mem::replace(&mut self.commands[index].chain[0], new);
        self.hidden_addresses = None;
        if needs_new_graph && let Err(error) = self.compile_again(place, context, device) {
            self.commands[index].chain[0] = old;
            return Err(error);
        }
        Ok(())
    }

    /// The segment of a command, and its position there.
    fn find(&self, index: usize) -> (usize, usize) {
        let mut segments = self.segments.iter().enumerate();
        let found = segments.find_map(|(place, segment)| {
            Some((place, segment.commands.binary_search(&index).ok()?))
        });
        found.expect("each command of a finalized recording is in a segment")
    }

    fn compile_again(&mut self, place: usize, context: &B::Context, device: &B::Device) -> Result {
        let new = self.compile(self.segments[place].commands.clone(), context, device)?;
        self.mark_last_run()?;
        self.segments[place] = new;
        Ok(())
    }

    /// The driver keeps the runs of one graph in order, and nothing else with them. So this comes
    /// before a run that takes another way.
    fn mark_last_run(&mut self) -> Result {
        if let Some(queue) = std::mem::take(&mut self.last_queue).upgrade() {
            let end = queue.submit_one(Command::Marker, Submission::after(&[]).with_event())?;
            self.last_run = end.map(Arc::new);
        }
        Ok(())
    }

    /// Gives a command as many events to wait for as it had.
    pub fn replace_waits(&mut self, index: usize, events: Vec<Ref<Event<B>>>) {
        self.commands[index].waits = events;
    }

    /// Gives a command that signals an event another one.
    pub fn replace_signal(&mut self, index: usize, event: Ref<Event<B>>) {
        self.commands[index].signal = Some(event);
    }

    pub fn run(
        &mut self,
        queue: &Object<Queue<B>>,
        submission: Submission<B>,
    ) -> Result<Option<EventSpan<B>>> {
        let outcome = match self.run_as_one_graph(queue, submission) {
            Some(outcome) if !is_declined(&outcome) => outcome,
            _ => self.run_segments(queue, submission),
        };
        // Part of a run that has failed may be queued, so this is needed after an error too.
        if self.hidden_addresses.is_none() {
            self.hidden_addresses = Some(self.find_hidden_addresses());
        }
        for &address in self.hidden_addresses.iter().flatten() {
            queue.tracked.ledger.note(address);
        }
        outcome
    }

    /// Returns `None` unless one graph of the driver's is the whole recording.
    fn run_as_one_graph(
        &mut self,
        queue: &Object<Queue<B>>,
        submission: Submission<B>,
    ) -> Option<Result<Option<EventSpan<B>>>> {
        let has_events = |first: &Recorded<B>| !first.waits.is_empty() || first.signal.is_some();
        let [only] = &self.segments[..] else {
            return None;
        };
        if self.commands.first().is_some_and(has_events) {
            return None;
        }
        let command = Command::Graph(only.graph.as_deref()?);
        let outcome = match &self.last_run {
            None => queue.submit_one(command, submission),
            Some(earlier) => {
                let after = &[submission.after, &[&earlier.last]].concat();
                queue.submit_one(
                    command,
                    Submission {
                        after,
                        ..submission
                    },
                )
            }
        };
        if outcome.is_ok() {
            self.last_run = None;
            if !std::ptr::eq(self.last_queue.as_ptr(), queue) {
                self.last_queue = Arc::downgrade(&queue.share());
            }
        }
        Some(outcome)
    }

    fn run_segments(
        &mut self,
        queue: &Queue<B>,
        submission: Submission<B>,
    ) -> Result<Option<EventSpan<B>>> {
        self.mark_last_run()?;
        let mut first = None;
        for (place, segment) in self.segments.iter().enumerate() {
            let head = segment.commands.first().map(|&index| &self.commands[index]);
            let mut awaited = Vec::from_iter(self.last_run.clone().map(Current::Bound));
            for event in head.iter().flat_map(|head| &head.waits) {
                awaited.extend(event.current()?);
            }
            let mut after: Vec<_> = awaited.iter().map(|span| &span.last).collect();
            if place == 0 {
                after.extend(submission.after);
            }
            let part = Submission::after(&after).with_event();
            if place == 0 && submission.wants_event && queue.is_timed() {
                first = queue.submit(Command::Marker, part)?.map(Box::new);
            }

            let graph = segment.graph.as_deref();
            let end = match graph.map(|graph| queue.submit_one(Command::Graph(graph), part)) {
                Some(outcome) if !is_declined(&outcome) => outcome?,
                _ => {
                    let commands = segment.commands.iter();
                    let parts = commands.flat_map(|&index| &self.commands[index].chain);
                    queue.submit_chain(parts, part)?
                }
            };
            let end = Arc::new(end.ok_or_else(|| Error::unsupported("events"))?);
            if let Some(signal) = head.and_then(|head| head.signal.as_ref()) {
                signal.bind(Binding::Command(end.clone()));
            }
            self.last_run = Some(end);
        }
        // The next run may be on another queue, and would wait for ever for work that this one
        // holds back.
        queue.backend().flush()?;
        let Some(end) = self.last_run.as_ref().filter(|_| submission.wants_event) else {
            return Ok(None);
        };
        let after = [&end.last];
        let last = queue.submit(Command::Marker, Submission::after(&after).with_event())?;
        Ok(last.map(|last| EventSpan { first, last }))
    }

    /// A graph hides all its commands from the queue, and a launch its kernel's declared pointers.
    fn find_hidden_addresses(&self) -> Vec<Address> {
        let mut addresses = BTreeSet::new();
        let mut add = |address| {
            addresses.insert(address);
        };
        for segment in &self.segments {
            let commands = segment.commands.iter();
            for part in commands.flat_map(|&index| &self.commands[index].chain) {
                if segment.graph.is_some() {
                    part.lend(|command, _| for_each_address(command, &mut add));
                }
                if let Some(launch) = part.as_launch() {
                    launch.kernel.for_each_declared(&mut add);
                }
            }
        }
        addresses.into_iter().collect()
    }
}

/// Whether the back end leaves it to the SDK to do this in another way.
fn is_declined<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(error) if error.code() == UR_RESULT_ERROR_UNSUPPORTED_FEATURE)
}

impl<B: Backend> Drop for Recording<B> {
    /// Pending runs may still read bytes of ours.
    fn drop(&mut self) {
        let parts = self.commands.iter().flat_map(|command| &command.chain);
        for source in parts.filter_map(OwnedCommand::source) {
            Heap::get().keep(source);
        }
    }
}
