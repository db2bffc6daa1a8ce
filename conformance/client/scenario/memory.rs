//! A scenario's memories, with what each should hold and the commands that may still be using it.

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
    pub fn overlaps(self, other: Self) -> bool {
        self.memory == other.memory
            && self
                .part
                .halves()
                .any(|half| other.part.halves().contains(&half))
    }
}

/// A command that has been queued.
pub struct Queued {
    pub event: ur_event_handle_t,
    /// The number of its queue, which no later queue gets.
    pub queue: usize,
    pub kind: ur_command_t,
    /// The API's rules say that it has ended, so nothing waits for it any more.
    pub is_over: Cell<bool>,
}

impl Queued {
    pub fn wait(&self) {
        if !self.is_over.replace(true) {
            ok!(urEventWait(1, &self.event));
        }
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        ok!(urEventRelease(self.event));
    }
}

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
    pub buffers: Vec<ur_mem_handle_t>,
    pub expected: Vec<i32>,
    users: [Users; 2],
    /// The storage of ordinary memory.
    _ordinary: Vec<i32>,
}

impl Memory {
    pub fn new(rigs: &[Rig], kind: Kind, expected: Vec<i32>) -> Self {
        let (rig, bytes) = (&rigs[0], size_of_val(&expected[..]));
        let (mut start, mut buffers, mut ordinary) = (Pointer(0), Vec::new(), Vec::new());
        match kind {
            Kind::Device(device) => start = rigs[device].upload(&expected),
            Kind::Pinned => start = rig.host_usm(&expected),
            Kind::Ordinary => {
                ordinary = expected.clone();
                start = Pointer::of(ordinary.as_mut_ptr());
            }
            Kind::Buffer => {
                let whole = rig.buffer(&expected);
                buffers
                    .extend([0, bytes / 2].map(|origin| rig.sub_buffer(whole, origin, bytes / 2)));
                buffers.push(whole);
            }
        }
        Self {
            kind,
            start,
            buffers,
            expected,
            users: Default::default(),
            _ordinary: ordinary,
        }
    }

    /// For device memory whose contents a command is about to set.
    pub fn allocated(device: usize, start: Pointer, count: usize) -> Self {
        let (kind, expected) = (Kind::Device(device), vec![0; count]);
        Self {
            kind,
            start,
            buffers: Vec::new(),
            expected,
            users: Default::default(),
            _ordinary: Vec::new(),
        }
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.kind, Kind::Pinned | Kind::Ordinary)
    }

    pub fn elements(&self, part: Part) -> Range<usize> {
        let (halves, half) = (part.halves(), self.expected.len() / 2);
        halves.start * half..halves.end * half
    }

    pub fn pointer(&self, part: Part) -> Pointer {
        self.start
            .plus(size_of::<i32>() * self.elements(part).start)
    }

    /// The commands that must end before this part is read, or written.
    pub fn conflicts(&self, part: Part, writes: bool) -> Vec<Rc<Queued>> {
        let mut all = Vec::new();
        for users in &self.users[part.halves()] {
            all.extend(users.writer.clone());
            if writes {
                all.extend(users.readers.iter().cloned());
            }
        }
        all
    }

    pub fn add_user(&mut self, part: Part, writes: bool, command: &Rc<Queued>) {
        for users in &mut self.users[part.halves()] {
            if writes {
                *users = Users {
                    writer: Some(command.clone()),
                    readers: Vec::new(),
                };
            } else {
                users.readers.push(command.clone());
            }
        }
    }

    /// Frees the memory, and waits beforehand only for the commands that the runtime cannot know to use it.
    pub fn free(self, rig: &Rig) {
        let users = self.conflicts(Part::Whole, true);
        users
            .iter()
            .filter(|user| self.kind == Kind::Ordinary || user.kind == UR_COMMAND_HOST_TASK_EXP)
            .for_each(|user| user.wait());
        match self.kind {
            Kind::Ordinary => {}
            Kind::Buffer => self
                .buffers
                .iter()
                .for_each(|&buffer| ok!(urMemRelease(buffer))),
            Kind::Device(_) | Kind::Pinned => {
                rig.free(self.start);
                // Of a command buffer, only the commands that name the block are sure to have ended.
                let ended = users
                    .iter()
                    .filter(|user| user.kind != UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP);
                ended.for_each(|user| user.is_over.set(true));
            }
        }
    }
}
