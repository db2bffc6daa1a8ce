//! A seeded random program of queues, copies, kernels, frees, events and callbacks.
//!
//! It is a correct program that orders no more than the API demands, so independent commands can
//! overlap. It checks every memory against a model, and logs all that the host observes, so that
//! two runtimes can be compared. The seed alone decides the program: no choice may depend on timing
//! or on an address.
//!
//! This file has the program's state, `steps` what it does, `operation` the commands that change
//! memory, and `memory` the model.

mod memory;
mod operation;
mod steps;

use crate::memory::first_difference;
use crate::prelude::*;
use memory::{Kind, Memory, Part, Queued, Use, View};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const MEMORIES: usize = 6;
/// How much of the log a failure shows.
const HISTORY_LINES: usize = 20;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub seed: u64,
    pub steps: usize,
    /// The size of each memory.
    pub bytes: usize,
    /// Also use host tasks, command buffers and queued frees, which Intel's OpenCL adapter lacks,
    /// and release out-of-order queues, which can hang it.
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
        for _ in 0..self.steps {
            program.step();
        }
        program.end()
    }
}

#[derive(Clone, Copy)]
struct Queue {
    handle: ur_queue_handle_t,
    /// Unlike a handle, a number is never reused, and is the same on every run.
    number: usize,
    /// An index into the program's rigs.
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
    /// The commands that some memory still remembers, oldest first.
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
        // Describing a launch builds its kernel. A later build could wait for the whole device,
        // which would hide faults of order.
        for rig in &program.rigs {
            let _ = rig.affine(Pointer::NULL, 1, 0, 0);
        }
        for _ in 0..2 + targets.len() {
            program.add_queue();
        }
        for _ in 0..MEMORIES {
            program.add_memory();
        }
        program
    }

    fn add_queue(&mut self) {
        let device = self.random.usize(..self.rigs.len());
        let is_in_order = self.random.u8(..3) != 0;
        let flags = if is_in_order { IN_ORDER } else { OUT_OF_ORDER };
        self.queues.push(Queue {
            handle: self.rigs[device].new_queue(flags),
            number: self.queues_made,
            device,
            is_in_order,
        });
        self.queues_made += 1;
    }

    fn may_release(&self, queue: Queue) -> bool {
        self.scenario.is_extended || queue.is_in_order
    }

    fn add_memory(&mut self) {
        let kind = match self.random.u8(..6) {
            0 if self.rigs[0].has(UR_DEVICE_INFO_USM_HOST_SUPPORT) => Kind::Pinned,
            0 | 1 => Kind::Ordinary,
            2 | 3 => Kind::Buffer,
            _ => Kind::Device(self.random.usize(..self.rigs.len())),
        };
        let first = self.random.i32(..1 << 20);
        let count = self.scenario.bytes / size_of::<i32>();
        let values = (first..).take(count).collect();
        self.memories.push(Memory::new(&self.rigs, kind, values));
    }

    fn any_view(&mut self) -> View {
        let parts = [Part::FirstHalf, Part::SecondHalf, Part::Whole, Part::Whole];
        let part = self.random.choice(parts).unwrap();
        let memory = self.random.usize(..self.memories.len());
        View { memory, part }
    }

    /// The events that a command with these uses must wait for, beyond the order of its queue.
    fn wait_list(&self, queue: Queue, uses: &[Use]) -> Vec<ur_event_handle_t> {
        let mut events = Vec::new();
        for &Use { view, access } in uses {
            for earlier in self.memories[view.memory].conflicts(view.part, access) {
                let queue_orders_it = queue.is_in_order && earlier.queue == queue.number;
                let is_ordered = earlier.is_over.get() || queue_orders_it;
                if !is_ordered && !events.contains(&earlier.event) {
                    events.push(earlier.event);
                }
            }
        }
        events
    }

    /// Takes over the event of a command that has just been queued. It is released when no memory
    /// remembers the command any more.
    fn add_command(&mut self, queue: Queue, event: ur_event_handle_t, uses: &[Use]) {
        ok!(urQueueFlush(queue.handle));
        let kind: ur_command_t = ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_TYPE)).value();
        ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_QUEUE)).is(queue.handle);
        self.observe(format!("queue {} gets {kind:?}", queue.number));
        let command = Rc::new(Queued {
            event,
            queue: queue.number,
            kind,
            is_over: false.into(),
        });
        for &Use { view, access } in uses {
            self.memories[view.memory].add_user(view.part, access, &command);
        }
        self.queued.retain(|queued| queued.strong_count() > 0);
        self.queued.push(Rc::downgrade(&command));
    }

    fn observe(&mut self, line: String) {
        self.observed.push(line);
    }

    /// Asserts that the host has found what the model holds.
    fn compare(&mut self, view: View, found: &[i32]) {
        let memory = &self.memories[view.memory];
        let expected = &memory.expected[memory.elements(view.part)];
        if let Some(at) = first_difference(found, expected) {
            let history_start = self.observed.len().saturating_sub(HISTORY_LINES);
            let history = self.observed[history_start..].join("\n");
            panic!(
                "seed {}: element {at} of {view:?}, {:?}, is {}, not {}, after\n{history}",
                self.scenario.seed, memory.kind, found[at], expected[at]
            );
        }
        self.observe(format!("{view:?} ends in {}", found[found.len() - 1]));
    }

    /// Checks and frees every memory, and returns the log.
    fn end(mut self) -> Vec<String> {
        for memory in 0..self.memories.len() {
            self.check(self.queues[0], View::whole(memory));
        }
        for queue in self.queues.clone() {
            self.finish(queue);
        }
        eventually(|| self.callbacks_run.load(SeqCst) >= self.callbacks_set);
        for memory in self.memories.drain(..) {
            memory.free(&self.rigs[0]);
        }
        for &queue in &self.queues {
            if self.may_release(queue) {
                ok!(urQueueRelease(queue.handle));
            }
        }
        let callbacks_run = self.callbacks_run.load(SeqCst);
        assert_eq!(callbacks_run, self.callbacks_set, "each callback runs once");
        self.observe(format!("{callbacks_run} callbacks have run"));
        self.observed
    }
}
