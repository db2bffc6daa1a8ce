//! The commands that change a scenario's memories: on the model, in a queue, and in a command buffer.

use super::memory::{Kind, Memory, View};
use crate::calls::first;
use crate::prelude::*;

const FACTOR: i32 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// The `affine` kernel, with this term.
    Launch(View, i32),
    Fill(View, i32),
    Copy {
        to: View,
        from: View,
    },
}

/// A view as the API takes it.
enum Place {
    Pointer(*mut c_void),
    Buffer(ur_mem_handle_t),
}

fn place(memories: &[Memory], view: View) -> Place {
    let memory = &memories[view.memory];
    match memory.kind {
        Kind::Buffer => Place::Buffer(memory.buffers[view.part as usize]),
        _ => Place::Pointer(memory.pointer(view.part).raw()),
    }
}

impl Operation {
    pub fn target(self) -> View {
        let (Self::Launch(to, _) | Self::Fill(to, _) | Self::Copy { to, .. }) = self;
        to
    }

    /// Each view, and whether it is written.
    pub fn uses(self) -> Vec<(View, bool)> {
        match self {
            Self::Copy { to, from } => vec![(from, false), (to, true)],
            _ => vec![(self.target(), true)],
        }
    }

    pub fn conflicts_with(self, other: Self) -> bool {
        let touches =
            |operation: Self, view: View| operation.uses().iter().any(|used| used.0.overlaps(view));
        touches(self, other.target()) || touches(other, self.target())
    }

    /// Whether the API has this command for a queue of this device, or for a command buffer.
    pub fn is_possible(self, memories: &[Memory], device: usize, is_recorded: bool) -> bool {
        let kind = |view: View| memories[view.memory].kind;
        let is_local =
            |view| [Kind::Device(device), Kind::Pinned, Kind::Buffer].contains(&kind(view));
        let Self::Copy { to, from } = self else {
            return is_local(self.target());
        };
        let has_command = match (kind(to), kind(from)) {
            (Kind::Buffer, Kind::Buffer) => true,
            (Kind::Buffer, other) | (other, Kind::Buffer) => {
                !is_recorded && !matches!(other, Kind::Device(_))
            }
            _ => !is_recorded || (is_local(to) && is_local(from)),
        };
        has_command
            && to.memory != from.memory
            && to.part.halves().len() == from.part.halves().len()
    }

    pub fn apply(self, memories: &mut [Memory]) {
        let to = self.target();
        let elements = memories[to.memory].elements(to.part);
        match self {
            Self::Launch(_, term) => {
                for value in &mut memories[to.memory].expected[elements] {
                    *value = value.wrapping_mul(FACTOR).wrapping_add(term);
                }
            }
            Self::Fill(_, value) => memories[to.memory].expected[elements].fill(value),
            Self::Copy { from, .. } => {
                let [target, source] = memories.get_disjoint_mut([to.memory, from.memory]).unwrap();
                target.expected[elements]
                    .copy_from_slice(&source.expected[source.elements(from.part)]);
            }
        }
    }

    fn count(self, memories: &[Memory]) -> usize {
        memories[self.target().memory]
            .elements(self.target().part)
            .len()
    }

    fn launch(self, rig: &Rig, memories: &[Memory], term: i32) -> Launch {
        let mut launch = rig.affine(Pointer(0), self.count(memories), FACTOR, term);
        launch.arguments[0] = match place(memories, self.target()) {
            Place::Pointer(data) => Arg::Pointer(Pointer::of(data)),
            Place::Buffer(buffer) => Arg::Buffer(buffer),
        };
        launch
    }

    pub fn enqueue(
        self,
        rig: &Rig,
        memories: &[Memory],
        queue: ur_queue_handle_t,
        after: &[ur_event_handle_t],
    ) -> ur_event_handle_t {
        let bytes = size_of::<i32>() * self.count(memories);
        let (count, list, no) = (after.len() as u32, first(after), ur_bool_t(0));
        match (self, place(memories, self.target())) {
            (Self::Launch(_, term), _) => Launch {
                queue,
                after: after.into(),
                ..self.launch(rig, memories, term)
            }
            .event(),
            (Self::Fill(_, value), Place::Pointer(to)) => {
                make!(urEnqueueUSMFill(
                    queue,
                    to,
                    4,
                    Pointer::of(&value).raw(),
                    bytes,
                    count,
                    list
                ))
            }
            (Self::Fill(_, value), Place::Buffer(to)) => {
                make!(urEnqueueMemBufferFill(
                    queue,
                    to,
                    Pointer::of(&value).raw(),
                    4,
                    0,
                    bytes,
                    count,
                    list
                ))
            }
            (Self::Copy { from, .. }, to) => match (to, place(memories, from)) {
                (Place::Pointer(to), Place::Pointer(from)) => {
                    make!(urEnqueueUSMMemcpy(queue, no, to, from, bytes, count, list))
                }
                (Place::Pointer(to), Place::Buffer(from)) => {
                    make!(urEnqueueMemBufferRead(
                        queue, from, no, 0, bytes, to, count, list
                    ))
                }
                (Place::Buffer(to), Place::Pointer(from)) => {
                    make!(urEnqueueMemBufferWrite(
                        queue, to, no, 0, bytes, from, count, list
                    ))
                }
                (Place::Buffer(to), Place::Buffer(from)) => {
                    make!(urEnqueueMemBufferCopy(
                        queue, from, to, 0, 0, bytes, count, list
                    ))
                }
            },
        }
    }

    /// Records the command behind sync points, and gives its own.
    pub fn append(
        self,
        rig: &Rig,
        memories: &[Memory],
        commands: ur_exp_command_buffer_handle_t,
        after: &[u32],
    ) -> u32 {
        let bytes = size_of::<i32>() * self.count(memories);
        match (self, place(memories, self.target())) {
            (Self::Launch(_, term), _) => {
                self.launch(rig, memories, term)
                    .append(commands, after, &[], None)
            }
            (Self::Fill(_, value), Place::Pointer(to)) => {
                append!(urCommandBufferAppendUSMFillExp(commands, to, Pointer::of(&value).raw(), 4, bytes); after)
            }
            (Self::Fill(_, value), Place::Buffer(to)) => {
                append!(urCommandBufferAppendMemBufferFillExp(commands, to, Pointer::of(&value).raw(), 4, 0, bytes); after)
            }
            (Self::Copy { from, .. }, to) => match (to, place(memories, from)) {
                (Place::Pointer(to), Place::Pointer(from)) => {
                    append!(urCommandBufferAppendUSMMemcpyExp(commands, to, from, bytes); after)
                }
                (Place::Buffer(to), Place::Buffer(from)) => {
                    append!(urCommandBufferAppendMemBufferCopyExp(commands, from, to, 0, 0, bytes); after)
                }
                _ => unreachable!("no such copy is recorded"),
            },
        }
    }
}
