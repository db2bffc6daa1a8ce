//! A seeded random program of queues, copies, kernels, frees, events and callbacks.
//!
//! It is a correct program that orders no more than the API demands, so independent commands can overlap. It checks
//! every memory against a model, and notes all that the host observes, for comparing two runtimes.

mod memory;
mod operation;
mod steps;

use crate::prelude::*;
use memory::{Kind, Memory, Part, Queued, View};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const MEMORIES: usize = 6;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub seed: u64,
    pub steps: usize,
    /// The size of each memory.
    pub bytes: usize,
    /// Also use host tasks, command buffers and queued frees, which Intel's OpenCL adapter lacks, and release
    /// out-of-order queues, which can hang it.
    pub is_extended: bool,
}

impl Scenario {
    pub fn small(seed: u64) -> Self {
        Self {
            seed,
            steps: 400,
            bytes: 8 << 10,
            is_extended: true,
        }
    }

    /// Large enough for the CUDA adapter to stage its copies.
    pub fn large(seed: u64) -> Self {
        Self {
            seed,
            steps: 60,
            bytes: 9 << 20,
            is_extended: true,
        }
    }

    /// Runs the program in one context of these devices, and returns what it observes.
    pub fn run(self, targets: &[Target]) -> Vec<String> {
        let mut program = Program::new(self, targets);
        (0..self.steps).for_each(|_| program.step());
        program.end()
    }
}

#[derive(Clone, Copy)]
struct Queue {
    handle: ur_queue_handle_t,
    number: usize,
    device: usize,
    is_in_order: bool,
}

struct Program {
    scenario: Scenario,
    random: fastrand::Rng,
    /// One for each device.
    rigs: Vec<Rig>,
    queues: Vec<Queue>,
    queues_made: usize,
    memories: Vec<Memory>,
    queued: Vec<Weak<Queued>>,
    callbacks_set: usize,
    callbacks_run: &'static AtomicUsize,
    observed: Vec<String>,
}

impl Program {
    fn new(scenario: Scenario, targets: &[Target]) -> Self {
        let mut program = Self {
            scenario,
            random: fastrand::Rng::with_seed(scenario.seed),
            rigs: Rig::sharing_a_context(targets),
            queues: Vec::new(),
            queues_made: 0,
            memories: Vec::new(),
            queued: Vec::new(),
            callbacks_set: 0,
            callbacks_run: Box::leak(Box::default()),
            observed: Vec::new(),
        };
        // A build may wait for the whole device, which would hide faults of order.
        program
            .rigs
            .iter()
            .for_each(|rig| _ = rig.affine(Pointer(0), 1, 0, 0));
        (0..2 + targets.len()).for_each(|_| program.add_queue());
        (0..MEMORIES).for_each(|_| program.add_memory());
        program
    }

    fn add_queue(&mut self) {
        let (device, is_in_order) = (
            self.random.usize(..self.rigs.len()),
            self.random.u8(..3) != 0,
        );
        let flags = if is_in_order {
            Default::default()
        } else {
            UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE
        };
        let handle = self.rigs[device].new_queue(flags);
        self.queues.push(Queue {
            handle,
            number: self.queues_made,
            device,
            is_in_order,
        });
        self.queues_made += 1;
    }

    fn add_memory(&mut self) {
        let kind = match self.random.u8(..6) {
            0 if self.rigs[0].has(UR_DEVICE_INFO_USM_HOST_SUPPORT) => Kind::Pinned,
            0 | 1 => Kind::Ordinary,
            2 | 3 => Kind::Buffer,
            _ => Kind::Device(self.random.usize(..self.rigs.len())),
        };
        let first = self.random.i32(..1 << 20);
        let values = (first..)
            .take(self.scenario.bytes / size_of::<i32>())
            .collect();
        self.memories.push(Memory::new(&self.rigs, kind, values));
    }

    fn any_view(&mut self) -> View {
        let part = self
            .random
            .choice([Part::FirstHalf, Part::SecondHalf, Part::Whole, Part::Whole])
            .unwrap();
        View {
            memory: self.random.usize(..self.memories.len()),
            part,
        }
    }

    /// The events that a command with these uses must wait for, beyond the order of its queue.
    fn wait_list(&self, queue: Queue, uses: &[(View, bool)]) -> Vec<ur_event_handle_t> {
        let mut events = Vec::new();
        for &(view, writes) in uses {
            for earlier in self.memories[view.memory].conflicts(view.part, writes) {
                let is_ordered =
                    earlier.is_over.get() || (queue.is_in_order && earlier.queue == queue.number);
                if !is_ordered && !events.contains(&earlier.event) {
                    events.push(earlier.event);
                }
            }
        }
        events
    }

    /// Takes over the event of a command that has just been queued.
    fn add_command(
        &mut self,
        queue: Queue,
        event: ur_event_handle_t,
        uses: &[(View, bool)],
    ) -> Rc<Queued> {
        ok!(urQueueFlush(queue.handle));
        let kind: ur_command_t = ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_TYPE)).value();
        ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_QUEUE)).is(queue.handle);
        self.observed
            .push(format!("queue {} gets {kind:?}", queue.number));
        let command = Rc::new(Queued {
            event,
            queue: queue.number,
            kind,
            is_over: false.into(),
        });
        for &(view, writes) in uses {
            self.memories[view.memory].add_user(view.part, writes, &command);
        }
        self.queued.retain(|queued| queued.strong_count() > 0);
        self.queued.push(Rc::downgrade(&command));
        command
    }

    fn compare(&mut self, view: View, found: &[i32]) {
        let memory = &self.memories[view.memory];
        let expected = &memory.expected[memory.elements(view.part)];
        if let Some(at) = found
            .iter()
            .zip(expected)
            .position(|(found, expected)| found != expected)
        {
            let history = self.observed[self.observed.len().saturating_sub(20)..].join("\n");
            let (seed, kind) = (self.scenario.seed, memory.kind);
            panic!(
                "seed {seed}: element {at} of {view:?}, {kind:?}, is {}, not {}, after\n{history}",
                found[at], expected[at]
            );
        }
        self.observed
            .push(format!("{view:?} ends in {}", found[found.len() - 1]));
    }

    fn end(mut self) -> Vec<String> {
        for memory in 0..self.memories.len() {
            self.check(
                self.queues[0],
                View {
                    memory,
                    part: Part::Whole,
                },
            );
        }
        self.queues
            .clone()
            .into_iter()
            .for_each(|queue| self.finish(queue));
        eventually(|| self.callbacks_run.load(SeqCst) >= self.callbacks_set);
        self.memories
            .drain(..)
            .for_each(|memory| memory.free(&self.rigs[0]));
        for queue in self
            .queues
            .iter()
            .filter(|queue| self.scenario.is_extended || queue.is_in_order)
        {
            ok!(urQueueRelease(queue.handle));
        }
        assert_eq!(
            self.callbacks_run.load(SeqCst),
            self.callbacks_set,
            "each callback runs once"
        );
        self.observed
            .push(format!("{} callbacks have run", self.callbacks_set));
        self.observed
    }
}
