//! What a scenario does in one step.

use super::memory::{Kind, Memory, Part, View};
use super::operation::Operation;
use super::{Program, Queue};
use crate::calls::first;
use crate::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

impl Program {
    pub(super) fn step(&mut self) {
        let (index, view) = (self.random.usize(..self.queues.len()), self.any_view());
        let (queue, is_extended) = (self.queues[index], self.scenario.is_extended);
        let memory = &self.memories[view.memory];
        match self.random.u8(..24) {
            0 | 1 => self.check(queue, view),
            2 | 3 => {
                self.observed
                    .push(format!("memory {} is freed", view.memory));
                self.memories.swap_remove(view.memory).free(&self.rigs[0]);
                self.add_memory();
            }
            4 => self.finish(queue),
            5 if is_extended || queue.is_in_order => {
                self.observed
                    .push(format!("queue {} is released", queue.number));
                ok!(urQueueRelease(self.queues.swap_remove(index).handle));
                self.add_queue();
            }
            6 => {
                _ = self.add_command(
                    queue,
                    event!(urEnqueueEventsWaitWithBarrier(queue.handle)),
                    &[],
                )
            }
            7 => self.set_callback(),
            8 | 9 if memory.is_on_host() => self.write_on_host(view),
            8 if memory.kind == Kind::Buffer => self.write_through_a_mapping(queue, view),
            10..=13 if is_extended && memory.is_on_host() => self.add_host_task(queue, view),
            10 | 11 if is_extended && memory.kind == Kind::Device(queue.device) => {
                self.replace_in_order(queue, view.memory)
            }
            14 if is_extended => self.replay(queue),
            _ => {
                if let Some(operation) = self.any_operation(queue, false) {
                    self.enqueue(queue, operation);
                }
            }
        }
    }

    fn any_operation(&mut self, queue: Queue, is_recorded: bool) -> Option<Operation> {
        for _ in 0..20 {
            let (to, from, value) = (self.any_view(), self.any_view(), self.random.i32(..));
            let operation = match self.random.u8(..8) {
                0 => Operation::Fill(to, value),
                1 | 2 => Operation::Launch(to, value),
                _ => Operation::Copy { to, from },
            };
            if operation.is_possible(&self.memories, queue.device, is_recorded) {
                return Some(operation);
            }
        }
        None
    }

    fn enqueue(&mut self, queue: Queue, operation: Operation) {
        self.observed.push(format!("{operation:?}"));
        let after = self.wait_list(queue, &operation.uses());
        let event = operation.enqueue(
            &self.rigs[queue.device],
            &self.memories,
            queue.handle,
            &after,
        );
        operation.apply(&mut self.memories);
        self.add_command(queue, event, &operation.uses());
    }

    pub(super) fn check(&mut self, queue: Queue, view: View) {
        let (memory, after) = (
            &self.memories[view.memory],
            self.wait_list(queue, &[(view, false)]),
        );
        let mut found = vec![0; memory.elements(view.part).len()];
        let (to, bytes, yes) = (
            found.as_mut_ptr().cast(),
            size_of_val(&found[..]),
            ur_bool_t(1),
        );
        let (count, list) = (after.len() as u32, first(&after));
        match memory.kind {
            Kind::Pinned | Kind::Ordinary => {
                memory
                    .conflicts(view.part, false)
                    .iter()
                    .for_each(|writer| writer.wait());
                found = memory.pointer(view.part).on_host(found.len()).to_vec();
            }
            Kind::Device(_) => {
                let from = memory.pointer(view.part).raw();
                ok!(urEnqueueUSMMemcpy(
                    queue.handle,
                    yes,
                    to,
                    from,
                    bytes,
                    count,
                    list,
                    null_mut()
                ));
            }
            Kind::Buffer => {
                let from = memory.buffers[view.part as usize];
                ok!(urEnqueueMemBufferRead(
                    queue.handle,
                    from,
                    yes,
                    0,
                    bytes,
                    to,
                    count,
                    list,
                    null_mut()
                ));
            }
        }
        self.compare(view, &found);
    }

    pub(super) fn finish(&mut self, queue: Queue) {
        ok!(urQueueFinish(queue.handle));
        for command in self.queued.iter().filter_map(|command| command.upgrade()) {
            if command.queue == queue.number {
                command.is_over.set(true);
                assert!(
                    is_complete(command.event),
                    "a command of a finished queue is not complete"
                );
            }
        }
        self.observed
            .push(format!("queue {} is finished", queue.number));
    }

    fn set_callback(&mut self) {
        extern "C" fn count(_: ur_event_handle_t, status: ur_execution_info_t, run: *mut c_void) {
            assert_eq!(status, UR_EXECUTION_INFO_COMPLETE);
            Pointer::of(run).on_host::<AtomicUsize>(1)[0].fetch_add(1, SeqCst);
        }
        let Some(command) = self
            .queued
            .iter()
            .rev()
            .find_map(|command| command.upgrade())
        else {
            return;
        };
        let (callback, run) = (
            ur_event_callback_t(Some(count)),
            Pointer::of(self.callbacks_run).raw(),
        );
        ok!(urEventSetCallback(
            command.event,
            UR_EXECUTION_INFO_COMPLETE,
            callback,
            run
        ));
        self.callbacks_set += 1;
    }

    fn write_on_host(&mut self, view: View) {
        let (memory, value) = (&self.memories[view.memory], self.random.i32(..));
        memory
            .conflicts(view.part, true)
            .iter()
            .for_each(|user| user.wait());
        memory
            .pointer(view.part)
            .on_host(memory.elements(view.part).len())
            .fill(value);
        Operation::Fill(view, value).apply(&mut self.memories);
        self.observed.push(format!("the host fills {view:?}"));
    }

    fn write_through_a_mapping(&mut self, queue: Queue, view: View) {
        let (memory, after) = (
            &self.memories[view.memory],
            self.wait_list(queue, &[(view, true)]),
        );
        let (buffer, count) = (
            memory.buffers[view.part as usize],
            memory.elements(view.part).len(),
        );
        let mapped: *mut c_void = make!(urEnqueueMemBufferMap(
            queue.handle,
            buffer,
            true.into(),
            UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE,
            0,
            size_of::<i32>() * count,
            after.len() as u32,
            first(&after),
            null_mut()
        ));
        let (values, value) = (Pointer::of(mapped).on_host(count), self.random.i32(..));
        self.compare(view, values);
        values.fill(value);
        Operation::Fill(view, value).apply(&mut self.memories);
        self.add_command(
            queue,
            event!(urEnqueueMemUnmap(queue.handle, buffer, mapped)),
            &[(view, true)],
        );
    }

    fn add_host_task(&mut self, queue: Queue, view: View) {
        let memory = &mut self.memories[view.memory];
        let (start, elements) = (memory.pointer(view.part), memory.elements(view.part));
        let invert = |values: &mut [i32]| values.iter_mut().for_each(|value| *value = !*value);
        invert(&mut memory.expected[elements.clone()]);
        let after = self.wait_list(queue, &[(view, true)]);
        let event = host_task(queue.handle, &after, move || {
            invert(start.on_host(elements.len()))
        });
        self.add_command(queue, event, &[(view, true)]);
    }

    /// Frees device memory and allocates its replacement, both in the queue's order.
    fn replace_in_order(&mut self, queue: Queue, memory: usize) {
        let whole = View {
            memory,
            part: Part::Whole,
        };
        let (after, pool, bytes) = (
            self.wait_list(queue, &[(whole, true)]),
            Default::default(),
            self.scenario.bytes,
        );
        let old = self.memories[memory].start.raw();
        ok!(urEnqueueUSMFreeExp(
            queue.handle,
            pool,
            old,
            after.len() as u32,
            first(&after),
            null_mut()
        ));
        let mut new = null_mut();
        let event = make!(urEnqueueUSMDeviceAllocExp(
            queue.handle,
            pool,
            bytes,
            null(),
            0,
            null(),
            &mut new
        ));
        self.memories[memory] =
            Memory::allocated(queue.device, Pointer::of(new), bytes / size_of::<i32>());
        self.add_command(queue, event, &[(whole, true)]);
        let value = self.random.i32(..);
        self.enqueue(queue, Operation::Fill(whole, value));
    }

    /// Records a few commands, runs them twice, and releases the recording while they are pending.
    fn replay(&mut self, queue: Queue) {
        let operations: Vec<_> = (0..4)
            .filter_map(|_| self.any_operation(queue, true))
            .collect();
        let rig = &self.rigs[queue.device];
        let commands = make!(urCommandBufferCreateExp(
            rig.context,
            rig.device,
            &ur_exp_command_buffer_desc_t::empty()
        ));
        let mut points = Vec::new();
        for &operation in &operations {
            let earlier = operations
                .iter()
                .zip(&points)
                .filter(|(other, _)| other.conflicts_with(operation));
            let after: Vec<u32> = earlier.map(|(_, &point)| point).collect();
            points.push(operation.append(rig, &self.memories, commands, &after));
        }
        ok!(urCommandBufferFinalizeExp(commands));
        self.observed.push(format!("{operations:?} are recorded"));
        let uses: Vec<_> = operations
            .iter()
            .flat_map(|operation| operation.uses())
            .collect();
        for _ in 0..2 {
            let after = self.wait_list(queue, &uses);
            let event = make!(urEnqueueCommandBufferExp(
                queue.handle,
                commands,
                after.len() as u32,
                first(&after)
            ));
            operations
                .iter()
                .for_each(|operation| operation.apply(&mut self.memories));
            self.add_command(queue, event, &uses);
        }
        ok!(urCommandBufferReleaseExp(commands));
    }
}
