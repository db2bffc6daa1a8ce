//! What a scenario does in one step.
//!
//! Every step keeps the model true. One that queues a command asks `wait_list` what it must wait
//! for, changes the model, and hands the command's event to `add_command`.

use super::memory::{Access, Kind, Memory, Use, View};
use super::operation::{Operation, Route};
use super::{Program, Queue};
use crate::calls::list_pointer;
use crate::prelude::*;
use std::rc::Weak;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

impl Program {
    /// A step that does not suit its queue or memory becomes an ordinary operation.
    pub(super) fn step(&mut self) {
        let queue_index = self.random.usize(..self.queues.len());
        let queue = self.queues[queue_index];
        let view = self.any_view();
        let memory = &self.memories[view.memory];
        let is_extended = self.scenario.is_extended;
        match self.random.u8(..24) {
            0 | 1 => self.check(queue, view),
            2 | 3 => self.replace_memory(view.memory),
            4 => self.finish(queue),
            5 if self.may_release(queue) => self.replace_queue(queue_index),
            6 => {
                let barrier = event!(urEnqueueEventsWaitWithBarrier(queue.handle));
                self.add_command(queue, barrier, &[]);
            }
            7 => self.set_callback(),
            8 | 9 if memory.is_on_host() => self.write_on_host(view),
            8 if memory.kind == Kind::Buffer => self.write_through_a_mapping(queue, view),
            10..=13 if is_extended && memory.is_on_host() => self.add_host_task(queue, view),
            10 | 11 if is_extended && memory.kind == Kind::Device(queue.device) => {
                self.replace_memory_in_order(queue, view.memory);
            }
            14 if is_extended => self.record_and_replay(queue),
            _ => {
                if let Some(operation) = self.any_operation(queue, Route::Queue) {
                    self.enqueue(queue, operation);
                }
            }
        }
    }

    /// Gives up after a few tries, since the present memories may allow no operation.
    fn any_operation(&mut self, queue: Queue, route: Route) -> Option<Operation> {
        for _ in 0..20 {
            let to = self.any_view();
            let from = self.any_view();
            let value = self.random.i32(..);
            let operation = match self.random.u8(..8) {
                0 => Operation::Fill(to, value),
                1 | 2 => Operation::Launch(to, value),
                _ => Operation::Copy { to, from },
            };
            if operation.is_possible(&self.memories, queue.device, route) {
                return Some(operation);
            }
        }
        None
    }

    fn enqueue(&mut self, queue: Queue, operation: Operation) {
        self.observe(format!("{operation:?}"));
        let uses = operation.uses();
        let after = self.wait_list(queue, &uses);
        let rig = &self.rigs[queue.device];
        let event = operation.enqueue(rig, &self.memories, queue.handle, &after);
        operation.apply(&mut self.memories);
        self.add_command(queue, event, &uses);
    }

    fn replace_memory(&mut self, index: usize) {
        self.observe(format!("memory {index} is freed"));
        self.memories.swap_remove(index).free(&self.rigs[0]);
        self.add_memory();
    }

    fn replace_queue(&mut self, index: usize) {
        let queue = self.queues.swap_remove(index);
        self.observe(format!("queue {} is released", queue.number));
        ok!(urQueueRelease(queue.handle));
        self.add_queue();
    }

    /// Reads a view on the host, and compares it with the model.
    pub(super) fn check(&mut self, queue: Queue, view: View) {
        let memory = &self.memories[view.memory];
        let found = if memory.is_on_host() {
            memory.wait_for_host(view.part, Access::Read).to_vec()
        } else {
            self.download(queue, view)
        };
        self.compare(view, &found);
    }

    /// Reads device memory or a buffer, with a blocking command that has no event.
    fn download(&self, queue: Queue, view: View) -> Vec<i32> {
        let memory = &self.memories[view.memory];
        let after = self.wait_list(queue, &[Use::read(view)]);
        let mut found = vec![0; memory.elements(view.part).len()];
        let bytes = size_of_val(&found[..]);
        let to = found.as_mut_ptr().cast();
        if memory.kind == Kind::Buffer {
            ok!(urEnqueueMemBufferRead(
                queue.handle,
                memory.buffer(view.part),
                BLOCKING,
                0,
                bytes,
                to,
                after.len() as u32,
                list_pointer(&after),
                null_mut()
            ));
        } else {
            ok!(urEnqueueUSMMemcpy(
                queue.handle,
                BLOCKING,
                to,
                memory.pointer(view.part).raw(),
                bytes,
                after.len() as u32,
                list_pointer(&after),
                null_mut()
            ));
        }
        found
    }

    pub(super) fn finish(&mut self, queue: Queue) {
        ok!(urQueueFinish(queue.handle));
        for command in self.queued.iter().filter_map(Weak::upgrade) {
            if command.queue == queue.number {
                command.is_over.set(true);
                assert!(
                    is_complete(command.event),
                    "a command of a finished queue is not complete"
                );
            }
        }
        self.observe(format!("queue {} is finished", queue.number));
    }

    /// Sets a callback on the newest command whose event is still held, if there is one.
    fn set_callback(&mut self) {
        extern "C" fn count(_: ur_event_handle_t, status: ur_execution_info_t, runs: *mut c_void) {
            assert_eq!(status, UR_EXECUTION_INFO_COMPLETE);
            Pointer::of(runs).on_host::<AtomicUsize>(1)[0].fetch_add(1, SeqCst);
        }
        let Some(command) = self.queued.iter().rev().find_map(Weak::upgrade) else {
            return;
        };
        let callback = ur_event_callback_t(Some(count));
        let runs = Pointer::of(self.callbacks_run).raw();
        let status = UR_EXECUTION_INFO_COMPLETE;
        ok!(urEventSetCallback(command.event, status, callback, runs));
        self.callbacks_set += 1;
    }

    fn write_on_host(&mut self, view: View) {
        let value = self.random.i32(..);
        let memory = &self.memories[view.memory];
        memory.wait_for_host(view.part, Access::Write).fill(value);
        Operation::Fill(view, value).apply(&mut self.memories);
        self.observe(format!("the host fills {view:?}"));
    }

    fn write_through_a_mapping(&mut self, queue: Queue, view: View) {
        let uses = [Use::write(view)];
        let after = self.wait_list(queue, &uses);
        let memory = &self.memories[view.memory];
        let buffer = memory.buffer(view.part);
        let count = memory.elements(view.part).len();
        let mapped: *mut c_void = make!(urEnqueueMemBufferMap(
            queue.handle,
            buffer,
            BLOCKING,
            UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE,
            0,
            size_of::<i32>() * count,
            after.len() as u32,
            list_pointer(&after),
            null_mut()
        ));
        let values = Pointer::of(mapped).on_host(count);
        self.compare(view, values);

        let value = self.random.i32(..);
        values.fill(value);
        Operation::Fill(view, value).apply(&mut self.memories);
        let unmapped = event!(urEnqueueMemUnmap(queue.handle, buffer, mapped));
        self.add_command(queue, unmapped, &uses);
    }

    fn add_host_task(&mut self, queue: Queue, view: View) {
        fn invert(values: &mut [i32]) {
            for value in values {
                *value = !*value;
            }
        }
        let memory = &mut self.memories[view.memory];
        let start = memory.pointer(view.part);
        let elements = memory.elements(view.part);
        let count = elements.len();
        invert(&mut memory.expected[elements]);

        let uses = [Use::write(view)];
        let after = self.wait_list(queue, &uses);
        let event = host_task(queue.handle, &after, move || invert(start.on_host(count)));
        self.add_command(queue, event, &uses);
    }

    /// Frees device memory and allocates its replacement, both in the queue's order.
    fn replace_memory_in_order(&mut self, queue: Queue, index: usize) {
        let whole = View::whole(index);
        let uses = [Use::write(whole)];
        let after = self.wait_list(queue, &uses);
        ok!(urEnqueueUSMFreeExp(
            queue.handle,
            NO_POOL,
            self.memories[index].start.raw(),
            after.len() as u32,
            list_pointer(&after),
            null_mut()
        ));

        let bytes = self.scenario.bytes;
        let mut start = null_mut();
        let allocated = make!(urEnqueueUSMDeviceAllocExp(
            queue.handle,
            NO_POOL,
            bytes,
            null(),
            0,
            null(),
            &mut start
        ));
        let count = bytes / size_of::<i32>();
        self.memories[index] = Memory::allocated(queue.device, Pointer::of(start), count);
        self.add_command(queue, allocated, &uses);

        let value = self.random.i32(..);
        self.enqueue(queue, Operation::Fill(whole, value));
    }

    /// Records a few commands, runs them twice, and releases the recording while they are pending.
    fn record_and_replay(&mut self, queue: Queue) {
        let operations: Vec<_> = (0..4)
            .filter_map(|_| self.any_operation(queue, Route::CommandBuffer))
            .collect();
        let commands = self.record(&self.rigs[queue.device], &operations);
        self.observe(format!("{operations:?} are recorded"));

        let uses: Vec<_> = operations
            .iter()
            .copied()
            .flat_map(Operation::uses)
            .collect();
        for _ in 0..2 {
            let after = self.wait_list(queue, &uses);
            let event = event!(urEnqueueCommandBufferExp(queue.handle, commands); &after);
            for operation in &operations {
                operation.apply(&mut self.memories);
            }
            self.add_command(queue, event, &uses);
        }
        ok!(urCommandBufferReleaseExp(commands));
    }

    /// Makes a command buffer in which only the operations that conflict are ordered.
    fn record(&self, rig: &Rig, operations: &[Operation]) -> ur_exp_command_buffer_handle_t {
        let desc = ur_exp_command_buffer_desc_t::empty();
        let commands = make!(urCommandBufferCreateExp(rig.context, rig.device, &desc));
        let mut sync_points = Vec::new();
        for &operation in operations {
            let mut after = Vec::new();
            for (earlier, &sync_point) in operations.iter().zip(&sync_points) {
                if earlier.conflicts_with(operation) {
                    after.push(sync_point);
                }
            }
            sync_points.push(operation.append(rig, &self.memories, commands, &after));
        }
        ok!(urCommandBufferFinalizeExp(commands));
        commands
    }
}
