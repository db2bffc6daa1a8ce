//! A scenario's memories, with what each should hold and the commands that may still be using it.
//!
//! The model changes as soon as a command is queued, so it holds what the memory will hold once all
//! its commands have run. Each half of a memory has its own users, so that commands on different
//! halves need no order between them.

use crate::prelude::*;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// USM of the device with this index.
    Device(usize),
    /// Host USM.
    Pinned,
    /// Host memory that the runtime does not know.
    Ordinary,
    Buffer,
}

/// The discriminant is the index of the part's buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    FirstHalf,
    SecondHalf,
    Whole,
}

impl Part {
    /// The indices of the halves that it covers.
    pub fn halves(self) -> Range<usize> {
        match self {
            Self::FirstHalf => 0..1,
            Self::SecondHalf => 1..2,
            Self::Whole => 0..2,
        }
    }
}

/// A part of the memory with this index.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub memory: usize,
    pub part: Part,
}

impl View {
    pub fn whole(memory: usize) -> Self {
        let part = Part::Whole;
        Self { memory, part }
    }

    pub fn overlaps(self, other: Self) -> bool {
        let share_a_half =
            self.part == other.part || self.part == Part::Whole || other.part == Part::Whole;
        self.memory == other.memory && share_a_half
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// The command may read as well.
    Write,
}

/// What a command does with a view.
#[derive(Clone, Copy)]
pub struct Use {
    pub view: View,
    pub access: Access,
}

impl Use {
    pub fn read(view: View) -> Self {
        let access = Access::Read;
        Self { view, access }
    }

    pub fn write(view: View) -> Self {
        let access = Access::Write;
        Self { view, access }
    }
}

/// A command that has been queued. It owns its event.
pub struct Queued {
    pub event: ur_event_handle_t,
    /// The number of its queue.
    pub queue: usize,
    pub kind: ur_command_t,
    /// The API's rules say that it has ended, so nothing waits for it any more.
    pub is_over: Cell<bool>,
}

impl Queued {
    pub fn wait(&self) {
        if !self.is_over.get() {
            wait(self.event);
            self.is_over.set(true);
        }
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        ok!(urEventRelease(self.event));
    }
}

/// The last command that writes one half, and those that have read it since.
#[derive(Default)]
struct Users {
    writer: Option<Rc<Queued>>,
    readers: Vec<Rc<Queued>>,
}

pub struct Memory {
    pub kind: Kind,
    /// Null for a buffer.
    pub start: Pointer,
    /// One for each [`Part`] of a buffer.
    buffers: Vec<ur_mem_handle_t>,
    pub expected: Vec<i32>,
    users: [Users; 2],
    /// What `start` points to, if this is ordinary memory.
    ordinary: Vec<i32>,
}

impl Memory {
    /// Makes a memory that holds these values.
    pub fn new(rigs: &[Rig], kind: Kind, values: Vec<i32>) -> Self {
        let mut memory = Self::model(kind, Pointer::NULL, values);
        let values = &memory.expected;
        let rig = &rigs[0];
        match kind {
            Kind::Device(device) => memory.start = rigs[device].upload(values),
            Kind::Pinned => memory.start = rig.host_usm(values),
            Kind::Ordinary => {
                memory.ordinary = values.clone();
                memory.start = Pointer::of(memory.ordinary.as_mut_ptr());
            }
            Kind::Buffer => {
                let half_bytes = size_of_val(&values[..]) / 2;
                let whole = rig.buffer(values);
                let first_half = rig.sub_buffer(whole, 0, half_bytes);
                let second_half = rig.sub_buffer(whole, half_bytes, half_bytes);
                memory.buffers = vec![first_half, second_half, whole];
            }
        }
        memory
    }

    /// Takes over device memory whose contents a command is about to set.
    pub fn allocated(device: usize, start: Pointer, count: usize) -> Self {
        Self::model(Kind::Device(device), start, vec![0; count])
    }

    fn model(kind: Kind, start: Pointer, expected: Vec<i32>) -> Self {
        Self {
            kind,
            start,
            buffers: Vec::new(),
            expected,
            users: Default::default(),
            ordinary: Vec::new(),
        }
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.kind, Kind::Pinned | Kind::Ordinary)
    }

    pub fn elements(&self, part: Part) -> Range<usize> {
        let halves = part.halves();
        let per_half = self.expected.len() / 2;
        halves.start * per_half..halves.end * per_half
    }

    pub fn pointer(&self, part: Part) -> Pointer {
        let offset = size_of::<i32>() * self.elements(part).start;
        self.start.plus(offset)
    }

    pub fn buffer(&self, part: Part) -> ur_mem_handle_t {
        self.buffers[part as usize]
    }

    /// The commands that must end before this access to the part.
    pub fn conflicts(&self, part: Part, access: Access) -> Vec<Rc<Queued>> {
        let mut commands = Vec::new();
        for users in &self.users[part.halves()] {
            commands.extend(users.writer.clone());
            if access == Access::Write {
                commands.extend(users.readers.iter().cloned());
            }
        }
        commands
    }

    /// Waits until the host itself may access a part of host memory, and gives its elements.
    pub fn wait_for_host(&self, part: Part, access: Access) -> &'static mut [i32] {
        for command in self.conflicts(part, access) {
            command.wait();
        }
        self.pointer(part).on_host(self.elements(part).len())
    }

    pub fn add_user(&mut self, part: Part, access: Access, command: &Rc<Queued>) {
        for users in &mut self.users[part.halves()] {
            match access {
                Access::Read => users.readers.push(command.clone()),
                Access::Write => {
                    users.writer = Some(command.clone());
                    users.readers.clear();
                }
            }
        }
    }

    /// Frees the memory. It first waits only for the commands that the runtime cannot know to use
    /// it, and leaves the others to the free.
    pub fn free(self, rig: &Rig) {
        let users = self.conflicts(Part::Whole, Access::Write);
        for user in &users {
            if self.kind == Kind::Ordinary || user.kind == UR_COMMAND_HOST_TASK_EXP {
                user.wait();
            }
        }
        match self.kind {
            Kind::Ordinary => {}
            Kind::Buffer => {
                for &buffer in &self.buffers {
                    ok!(urMemRelease(buffer));
                }
            }
            Kind::Device(_) | Kind::Pinned => {
                rig.free(self.start);
                for user in &users {
                    // Of a command buffer, only the commands that name the block are sure to have
                    // ended.
                    if user.kind != UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP {
                        user.is_over.set(true);
                    }
                }
            }
        }
    }
}
