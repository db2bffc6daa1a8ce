//! Seeded sequences of valid and invalid calls, from several threads, against a model of each memory's contents.

use super::*;
use ur_conformance::scenario::Scenario;

cases!(sequences_match_their_model; overlapping_commands_match_their_model, large_copies_match_their_model);

const THREADS: u64 = 4;
const STEPS: usize = 2000;
/// Elements in each memory.
const SIZE: usize = 64;

#[derive(Clone, Copy)]
enum Memory {
    Usm(Pointer),
    Buffer(ur_mem_handle_t),
}

struct Walker<'a> {
    rig: &'a Rig,
    random: fastrand::Rng,
    queues: [ur_queue_handle_t; 2],
    memories: Vec<(Memory, Vec<i32>)>,
    /// Each command waits for the one before, on whichever queue that was.
    last: ur_event_handle_t,
}

impl Walker<'_> {
    fn follow(&mut self, event: ur_event_handle_t) {
        ok!(urEventRelease(std::mem::replace(&mut self.last, event)));
    }

    fn create(&mut self) {
        let values = vec![self.random.i32(..); SIZE];
        let memory = if self.random.bool() {
            Memory::Usm(self.rig.upload(&values))
        } else {
            Memory::Buffer(self.rig.buffer(&values))
        };
        self.memories.push((memory, values));
    }

    fn check(&mut self, which: usize, queue: ur_queue_handle_t) {
        let ((memory, model), mut found) = (&self.memories[which], vec![0; SIZE]);
        let (to, blocking) = (found.as_mut_ptr().cast(), self.random.bool().into());
        let event = match *memory {
            Memory::Usm(from) => {
                event!(
                    urEnqueueUSMMemcpy(queue, blocking, to, from.raw(), 4 * SIZE),
                    self.last
                )
            }
            Memory::Buffer(from) => {
                event!(
                    urEnqueueMemBufferRead(queue, from, blocking, 0, 4 * SIZE, to),
                    self.last
                )
            }
        };
        wait(event);
        assert_eq!(found, *model);
        self.follow(event);
    }

    /// A refused call changes nothing.
    fn misuse(&mut self, memory: Memory, queue: ur_queue_handle_t) {
        let (rig, word) = (self.rig, Pointer::of(&7).raw());
        let refused = match (self.random.usize(..5), memory) {
            (0, Memory::Usm(inside)) => call!(urUSMFree(rig.context, inside.plus(4).raw())),
            (0, Memory::Buffer(buffer)) => {
                call!(urEnqueueMemBufferFill(
                    queue,
                    buffer,
                    word,
                    4,
                    4,
                    4 * SIZE,
                    0,
                    null(),
                    null_mut()
                ))
            }
            (1, Memory::Usm(to)) => {
                call!(urEnqueueUSMFill(
                    queue,
                    to.raw(),
                    4,
                    word,
                    6,
                    0,
                    null(),
                    null_mut()
                ))
            }
            (1, Memory::Buffer(buffer)) => call!(urQueueFinish(ur_queue_handle_t(buffer.0))),
            (2, _) => {
                call!(urEnqueueEventsWait(
                    queue,
                    2,
                    [self.last, Default::default()].as_ptr(),
                    null_mut()
                ))
            }
            (3, _) => rig
                .launch(rig.affine(Pointer(0), 1, 0, 0).kernel, [1.into()])
                .on(queue)
                .try_run(),
            _ => rig
                .affine(Pointer(0), SIZE, 0, 0)
                .in_groups(&[0])
                .on(queue)
                .try_run(),
        };
        assert_ne!(refused, UR_RESULT_SUCCESS);
    }

    fn step(&mut self) {
        let (rig, last, queue) = (self.rig, self.last, self.queues[self.random.usize(..2)]);
        let [which, other] = [(); 2].map(|()| self.random.usize(..self.memories.len()));
        let (value, count, source) = (
            self.random.i32(..),
            self.random.usize(1..=SIZE),
            self.memories[other].clone(),
        );
        let (memory, model) = (self.memories[which].0, &mut self.memories[which].1[..count]);
        let (pattern, bytes) = (Pointer::of(&value).raw(), 4 * count);
        let event = match (self.random.usize(..10), memory, source.0) {
            (0, ..) => return self.check(which, queue),
            (1, ..) => return self.misuse(memory, queue),
            (2, ..) => {
                // Its commands may still be running.
                match self.memories.swap_remove(which).0 {
                    Memory::Usm(memory) => rig.free(memory),
                    Memory::Buffer(buffer) => ok!(urMemRelease(buffer)),
                }
                return self.create();
            }
            (3, ..) => event!(urEnqueueEventsWaitWithBarrier(queue), last),
            (4, ..) => {
                model.fill(value);
                match memory {
                    Memory::Usm(to) => {
                        event!(urEnqueueUSMFill(queue, to.raw(), 4, pattern, bytes), last)
                    }
                    Memory::Buffer(to) => {
                        event!(
                            urEnqueueMemBufferFill(queue, to, pattern, 4, 0, bytes),
                            last
                        )
                    }
                }
            }
            (5 | 6, Memory::Usm(to), Memory::Usm(from)) if which != other => {
                model.copy_from_slice(&source.1[..count]);
                event!(
                    urEnqueueUSMMemcpy(queue, false.into(), to.raw(), from.raw(), bytes),
                    last
                )
            }
            (5 | 6, Memory::Buffer(to), Memory::Buffer(from)) if which != other => {
                model.copy_from_slice(&source.1[..count]);
                event!(urEnqueueMemBufferCopy(queue, from, to, 0, 0, bytes), last)
            }
            _ => {
                // Few sizes, because PoCL compiles a kernel for each.
                let (count, mut launch) = (1 << count.ilog2(), rig.affine(Pointer(0), 0, 3, value));
                model[..count]
                    .iter_mut()
                    .for_each(|element| *element = element.wrapping_mul(3).wrapping_add(value));
                launch.arguments[0] = match memory {
                    Memory::Usm(data) => data.into(),
                    Memory::Buffer(buffer) => Arg::Buffer(buffer),
                };
                launch.over(&[count]).on(queue).after(last).event()
            }
        };
        ok!(urQueueFlush(queue));
        self.follow(event);
    }
}

fn sequences_match_their_model(rig: &Rig) {
    let walk = |seed| {
        let (queues, last) = (
            ORDERS.map(|order| rig.new_queue(order)),
            event!(urEnqueueEventsWait(rig.queue)),
        );
        let mut walker = Walker {
            rig,
            random: fastrand::Rng::with_seed(seed),
            queues,
            memories: Vec::new(),
            last,
        };
        (0..6).for_each(|_| walker.create());
        (0..STEPS).for_each(|_| walker.step());
        (0..6).for_each(|which| walker.check(which, queues[0]));
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|seed| drop(scope.spawn(move || walk(seed)))));
}

/// The device, with the other GPUs of its platform.
fn with_peers(target: Target) -> Vec<Target> {
    target.need(UR_DEVICE_INFO_USM_DEVICE_SUPPORT);
    let is_peer =
        |other: &Target| target.backend == UR_BACKEND_CUDA && other.platform == target.platform;
    Target::all()
        .into_iter()
        .filter(|other| other.device == target.device || is_peer(other))
        .collect()
}

fn overlapping_commands_match_their_model(target: Target) {
    (0..10).for_each(|seed| _ = Scenario::small(seed).run(&with_peers(target)));
}

fn large_copies_match_their_model(target: Target) {
    (0..3).for_each(|seed| _ = Scenario::large(seed).run(&with_peers(target)));
}
