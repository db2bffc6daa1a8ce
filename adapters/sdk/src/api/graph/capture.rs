//! Capturing: a queue's commands go into a graph, with the order that the queue would give them.
//!
//! A queue that waits for a captured event joins the capture, as a stream does in CUDA, and stays in
//! it until it ends. A command that cannot be captured is refused, and the capture goes on.
//!
//! A graph's lock comes before that of a queue's membership. No queue is let go of under either,
//! since its end may wait for its work.

use super::{Contents, Graph};
use crate::api::enqueue::Enqueue;
use crate::api::event::{Binding, Event, Role};
use crate::api::prelude::*;
use crate::owned_command::OwnedCommand;
use crate::recording::Recorded;
use crate::transfer::Chain;
use derive_where::derive_where;
use smallvec::smallvec;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// How many queues are capturing. While there are none, a submission looks no further.
static CAPTURING_QUEUES: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub fn is_any_queue_capturing() -> bool {
    CAPTURING_QUEUES.load(Relaxed) != 0
}

/// A queue holds this while it is capturing.
pub struct Membership<B: Backend>(Ref<Graph<B>>);

impl<B: Backend> Membership<B> {
    fn of(graph: &Object<Graph<B>>) -> Self {
        CAPTURING_QUEUES.fetch_add(1, Relaxed);
        Self(graph.share())
    }
}

impl<B: Backend> Drop for Membership<B> {
    fn drop(&mut self) {
        CAPTURING_QUEUES.fetch_sub(1, Relaxed);
    }
}

/// What the event of a captured command stands for.
#[derive_where(Clone)]
pub struct CapturedCommand<B: Backend> {
    graph: Weak<Object<Graph<B>>>,
    capture: u64,
    index: usize,
}

pub struct Capture<B: Backend> {
    /// Tells this capture's events from those of any other.
    number: u64,
    /// The last commands of earlier captures into the graph, which all of this one's come after.
    earlier: Vec<usize>,
    members: Vec<Member<B>>,
}

struct Member<B: Backend> {
    queue: Weak<Object<Queue<B>>>,
    /// The program has begun the capture on this queue. The others have joined it through events.
    is_origin: bool,
    /// What each later command waits for: the last barrier, or in order the last command.
    barrier: Option<usize>,
    /// The commands that a later barrier waits for, which no earlier one has.
    unfenced: Vec<usize>,
}

/// How a command is ordered with the others of an out-of-order queue.
#[derive(Clone, Copy, PartialEq)]
enum Ordering {
    Free,
    /// Without a wait list, it waits for all earlier commands.
    Marker,
    /// It is a marker that all later commands wait for.
    Barrier,
}

/// A command's wait list, sorted into what lies inside the graph and what does not.
struct Dependencies<B: Backend> {
    captured: Vec<CapturedCommand<B>>,
    external: Vec<Ref<Event<B>>>,
}

impl<B: Backend> Queue<B> {
    fn capturing_into(&self) -> Option<Ref<Graph<B>>> {
        let membership = self.capture.lock();
        membership.as_ref().map(|Membership(graph)| graph.clone())
    }
}

impl<B: Backend> Contents<B> {
    /// The commands that no other waits for.
    fn last_commands(&self) -> Vec<usize> {
        let mut is_last = vec![true; self.commands.len()];
        for &earlier in self.commands.iter().flat_map(|command| &command.after) {
            is_last[earlier] = false;
        }
        (0..is_last.len()).filter(|&index| is_last[index]).collect()
    }

    /// Adds a queue to the capture, which starts with the first, and gives its place there.
    fn admit(
        &mut self,
        graph: &Object<Graph<B>>,
        queue: &Object<Queue<B>>,
        is_origin: bool,
    ) -> Result<usize> {
        static BEGUN: AtomicU64 = AtomicU64::new(0);
        queue.context.ensure_owns("graph", &graph.context)?;
        ensure!(
            self.device.as_ref().is_none_or(|own| own.is(&queue.device)),
            UR_RESULT_ERROR_INVALID_DEVICE,
            "the graph has the commands of another device; capture a graph for each"
        );
        let mut membership = queue.capture.lock();
        ensure!(
            membership.is_none(),
            UR_RESULT_ERROR_INVALID_OPERATION,
            "the queue is capturing already"
        );
        *membership = Some(Membership::of(graph));
        self.device = Some(queue.device.clone());

        if self.capture.is_none() {
            self.capture = Some(Capture {
                number: BEGUN.fetch_add(1, Relaxed),
                earlier: self.last_commands(),
                members: Vec::new(),
            });
        }
        let capture = self.capture.as_mut().expect("the capture has begun");
        capture.members.push(Member {
            queue: Arc::downgrade(&queue.share()),
            is_origin,
            barrier: None,
            unfenced: Vec::new(),
        });
        Ok(capture.members.len() - 1)
    }

    /// Whether a queue that joined has work which no queue that began the capture waits for.
    fn has_unjoined_work(&self, capture: &Capture<B>) -> bool {
        let mut is_awaited = vec![false; self.commands.len()];
        let origins = capture.members.iter().filter(|member| member.is_origin);
        let ends = origins.flat_map(|member| member.unfenced.iter().chain(&member.barrier));
        for &index in ends.chain(&capture.earlier) {
            is_awaited[index] = true;
        }
        for (index, command) in self.commands.iter().enumerate().rev() {
            if is_awaited[index] {
                command.after.iter().for_each(|&at| is_awaited[at] = true);
            } else if !command.is_marker() {
                return true;
            }
        }
        false
    }
}

impl<B: Backend> Capture<B> {
    fn place_of(&self, queue: &Object<Queue<B>>) -> Option<usize> {
        let is_this = |member: &Member<B>| std::ptr::eq(member.queue.as_ptr(), queue);
        self.members.iter().position(is_this)
    }

    /// Has every queue of the capture run its commands again.
    fn dismiss(self) {
        for queue in self.members.iter().filter_map(|each| each.queue.upgrade()) {
            let membership = queue.capture.lock().take();
            drop(membership);
        }
    }
}

impl<B: Backend> Graph<B> {
    pub(super) fn abandon_capture(&self) {
        let capture = self.contents.lock().capture.take();
        if let Some(capture) = capture {
            capture.dismiss();
        }
    }
}

pub fn outside_its_capture() -> Error {
    error!(
        UR_RESULT_ERROR_GRAPH_INTERNAL_EVENT,
        "the event is of a captured command, and only orders the commands of that capture; wait \
         for the event of urEnqueueGraphExp instead"
    )
}

#[cold]
pub fn cannot_be_captured(kind: ur_command_t) -> Error {
    error!(
        UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
        "the queue is capturing a graph, which cannot hold this {kind:?}; queue it before the \
         capture or on another queue"
    )
}

impl<B: Backend> Enqueue<'_, B> {
    /// Whether the queue is capturing, or the command waits for a captured one.
    #[cold]
    pub fn belongs_to_a_capture(&self) -> bool {
        self.queue.capture.lock().is_some()
            || self
                .dependencies()
                .is_ok_and(|found| !found.captured.is_empty())
    }

    fn dependencies(&self) -> Result<Dependencies<B>> {
        let mut found = Dependencies {
            captured: Vec::new(),
            external: Vec::new(),
        };
        for event in self.awaited_events() {
            let event = event?;
            match event.captured_command() {
                Some(command) => found.captured.push(command),
                None => found.external.push(event.share()),
            }
        }
        Ok(found)
    }

    /// Adds commands to the queue's graph, or to that of a captured event in the wait list. Each
    /// one's `after` counts from the first of them, and the last stands for all.
    fn add_to_graph(
        &self,
        commands: Vec<Recorded<B>>,
        ordering: Ordering,
    ) -> Result<CapturedCommand<B>> {
        ensure!(
            !self.is_blocking(),
            UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
            "the queue is capturing a graph, so this command will not run now; do not block on it"
        );
        let Dependencies { captured, external } = self.dependencies()?;
        let graph = self
            .queue
            .capturing_into()
            .or_else(|| captured.first()?.graph.upgrade())
            .ok_or_else(outside_its_capture)?;

        let contents = &mut *graph.contents.lock();
        let capture = contents.capture.as_ref().ok_or_else(outside_its_capture)?;
        for command in &captured {
            ensure!(
                std::ptr::eq(command.graph.as_ptr(), &*graph),
                UR_RESULT_ERROR_GRAPH_CAPTURE_MERGE_ATTEMPT,
                "the command would belong to two graphs; wait only for events of one capture"
            );
            if command.capture != capture.number {
                return Err(outside_its_capture());
            }
        }
        let place = match capture.place_of(self.queue) {
            Some(place) => place,
            None => contents.admit(&graph, self.queue, false)?,
        };
        let capture = contents.capture.as_mut().expect("the graph is locked");
        let member = &mut capture.members[place];

        let waits_for_all =
            ordering != Ordering::Free && captured.is_empty() && external.is_empty();
        let mut after: Vec<_> = captured.iter().map(|command| command.index).collect();
        match member.barrier {
            Some(barrier) => after.push(barrier),
            None => after.extend(&capture.earlier),
        }
        if waits_for_all {
            after.append(&mut member.unfenced);
        }
        after.sort_unstable();
        after.dedup();

        let first = contents.commands.len();
        for mut command in commands {
            if command.after.is_empty() {
                command.after = after.clone();
                command.waits.extend(external.iter().cloned());
            } else {
                command.after.iter_mut().for_each(|index| *index += first);
            }
            contents.commands.push(command);
        }
        let index = contents.commands.len() - 1;
        let is_in_order = self.queue.tracked.id.is_some();
        if is_in_order || ordering == Ordering::Barrier {
            member.barrier = Some(index);
        } else {
            member.unfenced.push(index);
        }
        Ok(CapturedCommand {
            graph: Arc::downgrade(&graph),
            capture: capture.number,
            index,
        })
    }

    fn give_captured_event(&self, kind: ur_command_t, command: CapturedCommand<B>) {
        self.give_event(|| {
            let event = Event::changing_in(self.queue, kind, Role::Captured);
            event.bind(Binding::Captured(command));
            event.retained_handle()
        });
    }

    /// Captures commands that run one after another, and count as one.
    #[cold]
    pub fn capture(&self, kind: ur_command_t, chain: Chain<B>) -> Result {
        let command = self.add_to_graph(vec![Recorded::of(chain)], Ordering::Free)?;
        self.give_captured_event(kind, command);
        Ok(())
    }

    /// Captures a command that only orders others, and refuses any other.
    #[cold]
    pub fn capture_marker(&self, kind: ur_command_t, command: Command<B>) -> Result {
        let ordering = match command {
            Command::Marker | Command::Timestamp => Ordering::Marker,
            Command::Barrier => Ordering::Barrier,
            _ => return Err(cannot_be_captured(kind)),
        };
        let command = self.add_to_graph(vec![marker()], ordering)?;
        self.give_captured_event(kind, command);
        Ok(())
    }

    pub fn capture_barrier(&self) -> Result<CapturedCommand<B>> {
        self.add_to_graph(vec![marker()], Ordering::Barrier)
    }

    /// Captures a run of a command buffer or of another graph, as it is now.
    #[cold]
    pub fn capture_recording(&self, kind: ur_command_t, mut commands: Vec<Recorded<B>>) -> Result {
        commands.push(Recorded {
            after: (0..commands.len()).collect(),
            ..marker()
        });
        let command = self.add_to_graph(commands, Ordering::Free)?;
        self.give_captured_event(kind, command);
        Ok(())
    }

    /// Captures a free, which takes place when the graph is destroyed.
    #[cold]
    pub fn capture_free(&self, address: Address) -> Result {
        let command = self.add_to_graph(vec![marker()], Ordering::Marker)?;
        if let Some(graph) = command.graph.upgrade() {
            let freed = &mut graph.contents.lock().freed;
            ensure!(
                !freed.contains(&address),
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                "the graph frees {:#x} already",
                address.0
            );
            freed.push(address);
        }
        self.give_captured_event(UR_COMMAND_ENQUEUE_USM_FREE_EXP, command);
        Ok(())
    }
}

fn marker<B: Backend>() -> Recorded<B> {
    Recorded::of(smallvec![OwnedCommand::Marker])
}

pub fn begin<B: Backend>(call: &Checked<urQueueBeginGraphCaptureExp>) -> Result {
    let queue = call.hQueue().object::<B>()?;
    let graph = Graph::new(&queue.context);
    graph.contents.lock().admit(&graph, queue, true)?;
    Ok(())
}

pub fn begin_into<B: Backend>(call: &Checked<urQueueBeginCaptureIntoGraphExp>) -> Result {
    let queue = call.hQueue().object::<B>()?;
    let graph = call.hGraph().object::<B>()?;
    graph.contents.lock().admit(graph, queue, true)?;
    Ok(())
}

pub fn end<B: Backend>(call: &Checked<urQueueEndGraphCaptureExp>) -> Result {
    let not_capturing = || {
        error!(
            UR_RESULT_ERROR_COMMAND_LIST_NOT_CAPTURING,
            "the queue is not capturing a graph"
        )
    };
    let queue = call.hQueue().object::<B>()?;
    let graph = queue.capturing_into().ok_or_else(not_capturing)?;
    let mut contents = graph.contents.lock();
    let capture = contents.capture.as_ref().ok_or_else(not_capturing)?;
    let place = capture.place_of(queue).ok_or_else(not_capturing)?;
    ensure!(
        capture.members[place].is_origin,
        UR_RESULT_ERROR_INVALID_OPERATION,
        "this queue joined the capture through an event; end it on the queue that began it"
    );

    let is_live_origin = |member: &&Member<B>| member.is_origin && member.queue.strong_count() > 0;
    let is_last = capture.members.iter().filter(is_live_origin).count() == 1;
    let is_joined = !is_last || !contents.has_unjoined_work(capture);
    let ended = contents.capture.take_if(|capture| {
        // If the capture goes on without this queue, its commands still count as joined.
        capture.members[place].queue = Weak::new();
        is_last
    });
    let is_new = is_joined && !std::mem::replace(&mut contents.is_published, true);
    drop(contents);
    let membership = queue.capture.lock().take();
    drop(membership);
    if let Some(ended) = ended {
        ended.dismiss();
    }

    ensure!(
        is_joined,
        UR_RESULT_ERROR_GRAPH_UNJOINED_FORKS,
        "another queue joined the capture, and this one does not wait for its last commands; \
         wait for that queue's last event before ending the capture"
    );
    if is_new {
        graph.retain();
    }
    call.phGraph().set(graph.handle());
    Ok(())
}

/// libsycl asks this before each submission.
pub fn is_enabled<B: Backend>(call: &Checked<urQueueIsGraphCaptureEnabledExp>) -> Result {
    let queue = call.hQueue().object::<B>()?;
    let is_capturing = is_any_queue_capturing() && queue.capture.lock().is_some();
    call.pResult().set(is_capturing.into());
    Ok(())
}

pub fn get_graph<B: Backend>(call: &Checked<urQueueGetGraphExp>) -> Result {
    let graph = call.hQueue().object::<B>()?.capturing_into();
    let handle = graph.as_ref().map(|graph| graph.handle());
    call.phGraph().set(handle.unwrap_or_default());
    ensure!(
        graph.is_some(),
        UR_RESULT_ERROR_INVALID_OPERATION,
        "the queue is not capturing a graph"
    );
    Ok(())
}
