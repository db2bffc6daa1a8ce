//! The commands that change a scenario's memories.
//!
//! Each has three forms, which must do the same: on the model, in a queue, and in a command buffer.

use super::memory::{Kind, Memory, Use, View};
use crate::prelude::*;

/// The factor of every launch.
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

/// How an operation reaches the device.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Queue,
    CommandBuffer,
}

/// A view as the API takes it.
enum Place {
    Pointer(*mut c_void),
    Buffer(ur_mem_handle_t),
}

fn place(memories: &[Memory], view: View) -> Place {
    let memory = &memories[view.memory];
    match memory.kind {
        Kind::Buffer => Place::Buffer(memory.buffer(view.part)),
        _ => Place::Pointer(memory.pointer(view.part).raw()),
    }
}

impl Operation {
    /// The view that it writes.
    fn destination(self) -> View {
        match self {
            Self::Launch(to, _) | Self::Fill(to, _) | Self::Copy { to, .. } => to,
        }
    }

    pub fn uses(self) -> Vec<Use> {
        match self {
            Self::Copy { to, from } => vec![Use::read(from), Use::write(to)],
            _ => vec![Use::write(self.destination())],
        }
    }

    fn touches(self, view: View) -> bool {
        self.uses().iter().any(|used| used.view.overlaps(view))
    }

    pub fn conflicts_with(self, other: Self) -> bool {
        self.touches(other.destination()) || other.touches(self.destination())
    }

    /// Whether the API has this command, for the device with this index.
    pub fn is_possible(self, memories: &[Memory], device: usize, route: Route) -> bool {
        let kind = |view: View| memories[view.memory].kind;
        let device_reaches =
            |view| [Kind::Device(device), Kind::Pinned, Kind::Buffer].contains(&kind(view));
        let Self::Copy { to, from } = self else {
            return device_reaches(self.destination());
        };
        let has_command = match (kind(to), kind(from)) {
            (Kind::Buffer, Kind::Buffer) => true,
            (Kind::Buffer, other) | (other, Kind::Buffer) => {
                route == Route::Queue && !matches!(other, Kind::Device(_))
            }
            _ => route == Route::Queue || (device_reaches(to) && device_reaches(from)),
        };
        let sizes_match = to.part.halves().len() == from.part.halves().len();
        has_command && to.memory != from.memory && sizes_match
    }

    /// Changes the model.
    pub fn apply(self, memories: &mut [Memory]) {
        let to = self.destination();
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
                let values = &source.expected[source.elements(from.part)];
                target.expected[elements].copy_from_slice(values);
            }
        }
    }

    fn element_count(self, memories: &[Memory]) -> usize {
        let to = self.destination();
        memories[to.memory].elements(to.part).len()
    }

    fn launch(self, rig: &Rig, memories: &[Memory], term: i32) -> Launch {
        let data = match place(memories, self.destination()) {
            Place::Pointer(data) => Arg::Pointer(Pointer::of(data)),
            Place::Buffer(buffer) => Arg::Buffer(buffer),
        };
        rig.affine(data, self.element_count(memories), FACTOR, term)
    }

    /// Queues the command behind these events, and gives its own.
    pub fn enqueue(
        self,
        rig: &Rig,
        memories: &[Memory],
        queue: ur_queue_handle_t,
        after: &[ur_event_handle_t],
    ) -> ur_event_handle_t {
        let bytes = size_of::<i32>() * self.element_count(memories);
        let to = place(memories, self.destination());
        match self {
            Self::Launch(_, term) => {
                let mut launch = self.launch(rig, memories, term).on(queue);
                launch.after = after.into();
                launch.event()
            }
            Self::Fill(_, value) => {
                let pattern = Pointer::of(&value).raw();
                match to {
                    Place::Pointer(to) => {
                        event!(urEnqueueUSMFill(queue, to, 4, pattern, bytes); after)
                    }
                    Place::Buffer(to) => {
                        event!(urEnqueueMemBufferFill(queue, to, pattern, 4, 0, bytes); after)
                    }
                }
            }
            Self::Copy { from, .. } => match (to, place(memories, from)) {
                (Place::Pointer(to), Place::Pointer(from)) => {
                    event!(urEnqueueUSMMemcpy(queue, NON_BLOCKING, to, from, bytes); after)
                }
                (Place::Pointer(to), Place::Buffer(from)) => {
                    event!(urEnqueueMemBufferRead(queue, from, NON_BLOCKING, 0, bytes, to); after)
                }
                (Place::Buffer(to), Place::Pointer(from)) => {
                    event!(urEnqueueMemBufferWrite(queue, to, NON_BLOCKING, 0, bytes, from); after)
                }
                (Place::Buffer(to), Place::Buffer(from)) => {
                    event!(urEnqueueMemBufferCopy(queue, from, to, 0, 0, bytes); after)
                }
            },
        }
    }

    /// Records the command behind these sync points, and gives its own.
    pub fn append(
        self,
        rig: &Rig,
        memories: &[Memory],
        commands: ur_exp_command_buffer_handle_t,
        after: &[u32],
    ) -> u32 {
        let bytes = size_of::<i32>() * self.element_count(memories);
        let to = place(memories, self.destination());
        match self {
            Self::Launch(_, term) => {
                let launch = self.launch(rig, memories, term);
                launch.append_after(commands, after)
            }
            Self::Fill(_, value) => {
                let pattern = Pointer::of(&value).raw();
                match to {
                    Place::Pointer(to) => append!(
                        urCommandBufferAppendUSMFillExp(commands, to, pattern, 4, bytes);
                        after
                    ),
                    Place::Buffer(to) => append!(
                        urCommandBufferAppendMemBufferFillExp(commands, to, pattern, 4, 0, bytes);
                        after
                    ),
                }
            }
            Self::Copy { from, .. } => match (to, place(memories, from)) {
                (Place::Pointer(to), Place::Pointer(from)) => append!(
                    urCommandBufferAppendUSMMemcpyExp(commands, to, from, bytes);
                    after
                ),
                (Place::Buffer(to), Place::Buffer(from)) => append!(
                    urCommandBufferAppendMemBufferCopyExp(commands, from, to, 0, 0, bytes);
                    after
                ),
                _ => unreachable!("`is_possible` lets no such copy be recorded"),
            },
        }
    }
}
