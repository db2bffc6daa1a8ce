//! The work that a queue runs.
//!
//! All work reaches [`Queue::submit`](crate::backend::Queue::submit) as one [`Command`], and a
//! [`Submission`] that says what it waits for. The SDK has checked sizes and the bounds of buffers,
//! and has lowered what the back end lacks, such as a fill with a long pattern, to what it has.

mod launch;
mod region;
mod routine;

pub use crate::host_task::HostTask;
pub(crate) use launch::ensure_argument_exists;
pub use launch::{Argument, Launch, LaunchOptions, Range};
pub use region::{Address, Grant, Region};
#[doc(hidden)]
pub use routine::Routine;

use crate::Error;
use crate::backend::{Backend, Graph, Native};
use std::cell::Cell;
use std::ffi::CStr;
use ur_api::*;

/// When a command starts, and what its caller wants back.
#[non_exhaustive]
pub struct Submission<'a, B: Backend> {
    /// The command starts after these events, which may be of any queue.
    pub after: &'a [&'a B::Event],
    /// Whether `submit` returns an event.
    pub wants_event: bool,
    /// Whether `submit` returns only once the command is complete.
    pub blocking: bool,
    /// Turns the command's addresses into regions.
    pub grant: &'a Grant,
}

impl<'a, B: Backend> Submission<'a, B> {
    /// A submission that waits for these events, returns none, and does not block.
    #[inline(always)]
    pub fn after(events: &'a [&'a B::Event]) -> Self {
        Self {
            after: events,
            wants_event: false,
            blocking: false,
            grant: Grant::NONE,
        }
    }

    /// The same submission, which returns an event.
    #[inline(always)]
    pub fn with_event(self) -> Self {
        Self {
            wants_event: true,
            ..self
        }
    }

    /// The same submission, which returns only once the command is complete.
    #[inline(always)]
    pub fn blocking(self) -> Self {
        Self {
            blocking: true,
            ..self
        }
    }
}

/// One piece of work. An adapter answers those that it does not know with [`Self::unsupported`].
#[non_exhaustive]
pub enum Command<'a, B: Backend> {
    /// Completes after the submission's events or, if it has none, after all earlier commands.
    Marker,
    /// A marker that all later commands wait for.
    Barrier,
    /// A marker whose event has timestamps, even on a queue without profiling.
    Timestamp,
    /// Runs a kernel.
    Launch(&'a Launch<'a, B>),
    /// Copies bytes.
    Copy {
        /// The target.
        to: Place<'a, B>,
        /// The source.
        from: Place<'a, B>,
        /// How many bytes to copy, which is never 0.
        bytes: usize,
    },
    /// Copies a box of rows.
    CopyRect {
        /// The target.
        to: Rect<'a, B>,
        /// The source.
        from: Rect<'a, B>,
        /// The bytes in a row, the rows in a slice, and the slices. None is 0.
        size: [usize; 3],
    },
    /// Repeats a pattern.
    Fill {
        /// The target, whose address or offset is a multiple of the pattern's size.
        to: Place<'a, B>,
        /// A pattern of a size that [`Context::fills_with`](crate::backend::Context::fills_with)
        /// takes.
        pattern: &'a [u8],
        /// How many bytes to fill, which is a multiple of the pattern's size.
        bytes: usize,
    },
    /// Moves shared memory ahead of its use. It is a hint, and may be given for any memory.
    Prefetch {
        /// Where the memory starts.
        start: Address,
        /// The size of the memory.
        bytes: usize,
        /// Whether it moves to the host, and not to the queue's device.
        to_host: bool,
    },
    /// Says how shared memory will be used. It is a hint, and may be given for any memory.
    Advise {
        /// Where the memory starts.
        start: Address,
        /// The size of the memory.
        bytes: usize,
        /// The advice, about the queue's device unless it names the host.
        advice: ur_usm_advice_flags_t,
    },
    /// Makes part of a buffer visible to the host.
    Map {
        /// The buffer.
        buffer: &'a B::Memory,
        /// Where the part starts in the buffer.
        offset: usize,
        /// The size of the part.
        bytes: usize,
        /// Whether the host reads or writes it.
        flags: ur_map_flags_t,
        /// The adapter sets this to the host's address before `submit` returns.
        mapped: &'a Cell<Address>,
    },
    /// Ends a mapping.
    Unmap {
        /// The buffer.
        buffer: &'a B::Memory,
        /// What the program gives as the mapping's address. The SDK has not checked it.
        mapped: Address,
    },
    /// Copies pixels between an image and the host.
    ImageTransfer {
        /// The image, and the first pixel.
        image: Pixels<'a, B>,
        /// The number of pixels along each axis.
        size: [usize; 3],
        /// The host's memory.
        host: Address,
        /// The host's pitches, between rows and between slices. 0 means packed.
        pitches: [usize; 2],
        /// Whether the host is the target, and not the source.
        to_host: bool,
    },
    /// Copies pixels between images.
    ImageCopy {
        /// The target.
        to: Pixels<'a, B>,
        /// The source.
        from: Pixels<'a, B>,
        /// The number of pixels along each axis.
        size: [usize; 3],
    },
    /// Copies between a program's global variable and the host.
    Variable {
        /// The program.
        program: &'a B::Program,
        /// The variable's name.
        name: &'a CStr,
        /// Where the bytes start in the variable. The adapter checks that they lie inside it.
        offset: usize,
        /// How many bytes to copy.
        bytes: usize,
        /// The host's memory.
        host: Address,
        /// Whether the host is the target, and not the source.
        to_host: bool,
    },
    /// Moves bytes between a program's pipe and the host.
    Pipe {
        /// The program.
        program: &'a B::Program,
        /// The pipe's name.
        name: &'a CStr,
        /// How many bytes to move.
        bytes: usize,
        /// The host's memory.
        host: Address,
        /// Whether the host is the target, and not the source.
        to_host: bool,
    },
    /// Runs a function of the program's. Once `submit` has succeeded, the adapter must run it.
    HostTask(HostTask),
    /// Lets the program put work on the native queue, which then counts as this command.
    Native {
        /// The adapter calls this once, before `submit` returns. It may call the API.
        enqueue: &'a dyn Fn(),
        /// The buffers that the work uses.
        buffers: &'a [&'a B::Memory],
    },
    /// Runs a graph that this adapter has made. After `UR_RESULT_ERROR_UNSUPPORTED_FEATURE`, the SDK
    /// queues the graph's commands for this run instead.
    Graph(&'a dyn Graph<B>),
    /// Copies a box of pixels, of which at least one end is the memory of a bindless image. The box
    /// lies inside that memory, and holds whole pixels.
    BindlessCopy {
        /// The target.
        to: ImageEnd<'a, B>,
        /// The source.
        from: ImageEnd<'a, B>,
        /// The bytes in a row, the rows in a slice, and the slices or layers. None is 0.
        size: [usize; 3],
    },
    /// Waits for a semaphore of another API, or signals it.
    Semaphore {
        /// What [`ExternalObjects::import_semaphore`](crate::backend::ExternalObjects) has made.
        semaphore: &'a dyn Native,
        /// Which of the two it is.
        action: SemaphoreAction,
        /// The value, if and only if it is a timeline semaphore.
        value: Option<u64>,
    },
    /// Makes an event of [`SharedEvents`](crate::backend::SharedEvents) stand for this command.
    Signal(&'a B::Event),
    /// Lets a library put a routine's work on a stream. Only the CUDA adapter runs it.
    #[doc(hidden)]
    Routine(&'a Routine),
}

/// What a command does with a semaphore.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SemaphoreAction {
    /// The command is complete once the semaphore is signalled, or has reached the value.
    Wait,
    /// It signals the semaphore, or gives it the value.
    Signal,
}

/// One end of a [`Command::BindlessCopy`].
pub enum ImageEnd<'a, B: Backend> {
    /// Memory of [`BindlessImages`](crate::backend::BindlessImages), and a position in it: the
    /// byte in a row, the row, and the slice or layer.
    Image(&'a dyn Native, [usize; 3]),
    /// USM or ordinary host memory.
    Linear(Rect<'a, B>),
}

impl<B: Backend> Command<'_, B> {
    /// The error for a command that an adapter does not run.
    pub fn unsupported(&self) -> Error {
        Error::unsupported(match self {
            Self::Timestamp => "recording timestamps",
            Self::Map { .. } | Self::Unmap { .. } => "mapping buffers",
            Self::ImageTransfer { .. } | Self::ImageCopy { .. } => "images",
            Self::BindlessCopy { .. } => "bindless images",
            Self::Semaphore { .. } => "semaphores",
            Self::Variable { .. } => "device globals",
            Self::Pipe { .. } => "host pipes",
            Self::HostTask(_) => "host tasks",
            Self::Native { .. } => "native commands",
            _ => "this kind of command",
        })
    }
}

/// Where a copy or a fill starts.
pub enum Place<'a, B: Backend> {
    /// USM or ordinary host memory.
    Pointer(Address),
    /// A buffer and an offset into it.
    Buffer(&'a B::Memory, usize),
}

/// One side of a rectangle copy.
pub struct Rect<'a, B: Backend> {
    /// The first byte of the first row.
    pub start: Place<'a, B>,
    /// The distance from one row to the next, which is at least a row's size.
    pub row_pitch: usize,
    /// The distance from one slice to the next, which is a multiple of the row pitch.
    pub slice_pitch: usize,
}

impl<B: Backend> Rect<'_, B> {
    /// The offset from `start` of each row of a rectangle of this size.
    pub fn rows(&self, [_, rows, slices]: [usize; 3]) -> impl Iterator<Item = usize> + use<B> {
        let row_pitch = self.row_pitch;
        let slice_pitch = self.slice_pitch;
        (0..slices)
            .flat_map(move |slice| (0..rows).map(move |row| slice * slice_pitch + row * row_pitch))
    }

    /// The distance from `start` to the end of the last row of a rectangle of this size.
    pub fn extent(&self, [width, rows, slices]: [usize; 3]) -> usize {
        let last_slice = slices.saturating_sub(1).saturating_mul(self.slice_pitch);
        let last_row = rows.saturating_sub(1).saturating_mul(self.row_pitch);
        last_slice.saturating_add(last_row).saturating_add(width)
    }
}

/// An image and a position in it.
pub struct Pixels<'a, B: Backend>(
    /// The image.
    pub &'a B::Memory,
    /// The position, in pixels along each axis.
    pub [usize; 3],
);

/// One command of a command buffer.
#[non_exhaustive]
pub struct Node<'a, B: Backend> {
    /// The command.
    pub command: Command<'a, B>,
    /// The indices of the earlier nodes that it waits for.
    pub after: &'a [usize],
    /// Turns the command's addresses into regions, which are valid for every run.
    pub grant: Grant,
}

/// A derived `Copy` would ask that `B` be `Copy` too.
macro_rules! copyable {
    ($($name:ident)*) => {$(
        impl<B: Backend> Copy for $name<'_, B> {}

        impl<B: Backend> Clone for $name<'_, B> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

copyable!(Submission Command Place Rect Pixels ImageEnd Argument);
