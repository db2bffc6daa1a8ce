//! Seeded random programs, checked against a model of each memory's contents.
//!
//! A [`Sequence`] chains all its commands, mixes in calls that must be refused, and runs on several
//! threads at once. The client's [`Scenario`] is the opposite: one thread, only valid calls, and as
//! little order as the API allows.

use super::*;
use ur_conformance::scenario::Scenario;

cases!(
    sequences_match_their_model;
    overlapping_commands_match_their_model,
    large_copies_match_their_model
);

const THREADS: usize = 4;
const STEPS: usize = 2000;
const MEMORIES: usize = 6;
/// The `i32`s in each memory.
const ELEMENTS: usize = 64;
const BYTES: usize = 4 * ELEMENTS;

#[derive(Clone, Copy)]
enum Storage {
    Usm(Pointer),
    Buffer(ur_mem_handle_t),
}

struct Memory {
    storage: Storage,
    expected: Vec<i32>,
}

/// One thread's random calls.
struct Sequence<'a> {
    rig: &'a Rig,
    random: fastrand::Rng,
    queues: [ur_queue_handle_t; 2],
    memories: Vec<Memory>,
    /// Each command waits for the one before, on whichever queue that was.
    last: ur_event_handle_t,
}

/// A command on the first `count` elements of the memory with this index.
#[derive(Clone, Copy)]
struct Write {
    queue: ur_queue_handle_t,
    memory: usize,
    count: usize,
}

impl<'a> Sequence<'a> {
    fn run(rig: &'a Rig, seed: u64) {
        let mut sequence = Self {
            rig,
            random: fastrand::Rng::with_seed(seed),
            queues: ORDERS.map(|order| rig.new_queue(order)),
            memories: Vec::new(),
            last: event!(urEnqueueEventsWait(rig.queue)),
        };
        for _ in 0..MEMORIES {
            sequence.add_memory();
        }
        for _ in 0..STEPS {
            sequence.step();
        }
        for memory in 0..MEMORIES {
            sequence.check(sequence.queues[0], memory);
        }
    }

    fn step(&mut self) {
        let queue = self.queues[self.random.usize(..2)];
        let memory = self.random.usize(..MEMORIES);
        let source = self.random.usize(..MEMORIES);
        let value = self.random.i32(..);
        let write = Write {
            queue,
            memory,
            count: self.random.usize(1..=ELEMENTS),
        };
        match self.random.usize(..10) {
            0 => self.check(queue, memory),
            1 => self.misuse(queue, self.memories[memory].storage),
            2 => self.replace_memory(memory),
            3 => self.submit(
                queue,
                event!(urEnqueueEventsWaitWithBarrier(queue), self.last),
            ),
            4 => self.fill(write, value),
            5 | 6 if self.can_copy(memory, source) => self.copy(write, source),
            _ => self.launch(write, value),
        }
    }

    /// Makes a command that has just been queued the one that the next waits for.
    fn set_last(&mut self, event: ur_event_handle_t) {
        ok!(urEventRelease(self.last));
        self.last = event;
    }

    /// As [`Self::set_last`], and flushes the queue, since another queue may wait for the event.
    fn submit(&mut self, queue: ur_queue_handle_t, event: ur_event_handle_t) {
        ok!(urQueueFlush(queue));
        self.set_last(event);
    }

    fn add_memory(&mut self) {
        let expected = vec![self.random.i32(..); ELEMENTS];
        let storage = if self.random.bool() {
            Storage::Usm(self.rig.upload(&expected))
        } else {
            Storage::Buffer(self.rig.buffer(&expected))
        };
        self.memories.push(Memory { storage, expected });
    }

    /// Frees a memory whose commands may still be running.
    fn replace_memory(&mut self, memory: usize) {
        match self.memories.swap_remove(memory).storage {
            Storage::Usm(block) => self.rig.free(block),
            Storage::Buffer(buffer) => ok!(urMemRelease(buffer)),
        }
        self.add_memory();
    }

    fn check(&mut self, queue: ur_queue_handle_t, memory: usize) {
        let memory = &self.memories[memory];
        let mut found = vec![0; ELEMENTS];
        let to = found.as_mut_ptr().cast();
        let blocking = self.random.bool().into();
        let last = self.last;
        let event = match memory.storage {
            Storage::Usm(from) => event!(
                urEnqueueUSMMemcpy(queue, blocking, to, from.raw(), BYTES),
                last
            ),
            Storage::Buffer(from) => event!(
                urEnqueueMemBufferRead(queue, from, blocking, 0, BYTES, to),
                last
            ),
        };
        wait(event);
        assert_eq!(found, memory.expected);
        self.set_last(event);
    }

    fn fill(
        &mut self,
        Write {
            queue,
            memory,
            count,
        }: Write,
        value: i32,
    ) {
        let memory = &mut self.memories[memory];
        memory.expected[..count].fill(value);
        let pattern = Pointer::of(&value).raw();
        let bytes = 4 * count;
        let last = self.last;
        let event = match memory.storage {
            Storage::Usm(to) => event!(urEnqueueUSMFill(queue, to.raw(), 4, pattern, bytes), last),
            Storage::Buffer(to) => event!(
                urEnqueueMemBufferFill(queue, to, pattern, 4, 0, bytes),
                last
            ),
        };
        self.submit(queue, event);
    }

    fn can_copy(&self, to: usize, from: usize) -> bool {
        let is_usm = |memory: usize| matches!(self.memories[memory].storage, Storage::Usm(_));
        to != from && is_usm(to) == is_usm(from)
    }

    fn copy(
        &mut self,
        Write {
            queue,
            memory,
            count,
        }: Write,
        source: usize,
    ) {
        let [to, from] = self.memories.get_disjoint_mut([memory, source]).unwrap();
        to.expected[..count].copy_from_slice(&from.expected[..count]);
        let bytes = 4 * count;
        let last = self.last;
        let event = match (to.storage, from.storage) {
            (Storage::Usm(to), Storage::Usm(from)) => {
                event!(
                    urEnqueueUSMMemcpy(queue, NON_BLOCKING, to.raw(), from.raw(), bytes),
                    last
                )
            }
            (Storage::Buffer(to), Storage::Buffer(from)) => {
                event!(urEnqueueMemBufferCopy(queue, from, to, 0, 0, bytes), last)
            }
            _ => unreachable!("`can_copy` allows no copy between USM and a buffer"),
        };
        self.submit(queue, event);
    }

    fn launch(
        &mut self,
        Write {
            queue,
            memory,
            count,
        }: Write,
        term: i32,
    ) {
        // Only powers of two are used, because PoCL compiles a kernel for each size.
        let count = 1 << count.ilog2();
        let memory = &mut self.memories[memory];
        for element in &mut memory.expected[..count] {
            *element = element.wrapping_mul(3).wrapping_add(term);
        }
        let data = match memory.storage {
            Storage::Usm(block) => Arg::Pointer(block),
            Storage::Buffer(buffer) => Arg::Buffer(buffer),
        };
        let launch = self.rig.affine(data, count, 3, term);
        self.submit(queue, launch.on(queue).after(self.last).event());
    }

    /// Makes a call that must be refused. The later checks show that it has changed nothing.
    fn misuse(&mut self, queue: ur_queue_handle_t, storage: Storage) {
        let pattern = Pointer::of(&7).raw();
        let mut launch = self.rig.affine(Pointer::NULL, ELEMENTS, 0, 0).on(queue);
        let result = match (self.random.usize(..5), storage) {
            (0, Storage::Usm(block)) => {
                let inside = block.plus(4).raw();
                call!(urUSMFree(self.rig.context, inside))
            }
            (0, Storage::Buffer(buffer)) => {
                // With an offset, the whole size reaches past the end.
                try_enqueue!(urEnqueueMemBufferFill(queue, buffer, pattern, 4, 4, BYTES))
            }
            (1, Storage::Usm(block)) => {
                // The size is no multiple of the pattern's.
                try_enqueue!(urEnqueueUSMFill(queue, block.raw(), 4, pattern, 6))
            }
            (1, Storage::Buffer(buffer)) => call!(urQueueFinish(ur_queue_handle_t(buffer.0))),
            (2, _) => {
                let with_null = [self.last, Default::default()];
                call!(urEnqueueEventsWait(
                    queue,
                    2,
                    with_null.as_ptr(),
                    null_mut()
                ))
            }
            (3, _) => {
                launch.arguments = vec![1.into()];
                launch.over(&[1]).try_run()
            }
            _ => launch.in_groups(&[0]).try_run(),
        };
        assert_ne!(result, UR_RESULT_SUCCESS);
    }
}

fn sequences_match_their_model(rig: &Rig) {
    in_threads(THREADS, |index| Sequence::run(rig, index as u64));
}

/// The device, and on CUDA the other GPUs of its platform, so that memory moves between them.
fn with_peers(target: Target) -> Vec<Target> {
    target.need(UR_DEVICE_INFO_USM_DEVICE_SUPPORT);
    let mut targets = Target::all();
    if target.backend == UR_BACKEND_CUDA {
        targets.retain(|other| other.platform == target.platform);
    } else {
        targets.retain(|other| other.device == target.device);
    }
    targets
}

fn overlapping_commands_match_their_model(target: Target) {
    for seed in 0..10 {
        Scenario::small(seed).run(&with_peers(target));
    }
}

fn large_copies_match_their_model(target: Target) {
    for seed in 0..3 {
        Scenario::large(seed).run(&with_peers(target));
    }
}
