//! The work that a queue runs. The SDK has checked sizes, and the bounds of buffers.

use crate::backend::{Backend, Graph, Sampler};
use crate::{Error, Result};
use std::cell::Cell;
use std::ffi::{CStr, c_void};
use ur_api::*;

/// A host or device address, for which the caller of the API vouches.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub usize);

impl Address {
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn as_ptr<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

#[non_exhaustive]
pub struct Submission<'a, B: Backend> {
    /// The command starts after these.
    pub after: &'a [&'a B::Event],
    pub wants_event: bool,
    /// `submit` returns only once the command is complete.
    pub blocking: bool,
}

impl<'a, B: Backend> Submission<'a, B> {
    pub fn new(after: &'a [&'a B::Event], wants_event: bool, blocking: bool) -> Self {
        Self {
            after,
            wants_event,
            blocking,
        }
    }
}

#[non_exhaustive]
pub enum Command<'a, B: Backend> {
    /// Completes after the submission's events or, if it has none, after all earlier commands.
    Marker,
    /// A marker that all later commands wait for.
    Barrier,
    /// A marker whose event has timestamps, even on a queue without profiling.
    Timestamp,
    Launch(&'a Launch<'a, B>),
    Copy {
        to: Place<'a, B>,
        from: Place<'a, B>,
        bytes: usize,
    },
    /// `size` is bytes in a row, rows in a slice, and slices.
    CopyRect {
        to: Rect<'a, B>,
        from: Rect<'a, B>,
        size: [usize; 3],
    },
    /// `to` and `bytes` are multiples of the pattern's size.
    Fill {
        to: Place<'a, B>,
        pattern: &'a [u8],
        bytes: usize,
    },
    Prefetch {
        start: Address,
        bytes: usize,
        to_host: bool,
    },
    Advise {
        start: Address,
        bytes: usize,
        advice: ur_usm_advice_flags_t,
    },
    /// The adapter sets `mapped` before `submit` returns.
    Map {
        buffer: &'a B::Memory,
        offset: usize,
        bytes: usize,
        flags: ur_map_flags_t,
        mapped: &'a Cell<Address>,
    },
    Unmap {
        buffer: &'a B::Memory,
        mapped: Address,
    },
    /// `pitches` are the host's, between rows and between slices; 0 means packed.
    ImageTransfer {
        image: Pixels<'a, B>,
        size: [usize; 3],
        host: Address,
        pitches: [usize; 2],
        to_host: bool,
    },
    ImageCopy {
        to: Pixels<'a, B>,
        from: Pixels<'a, B>,
        size: [usize; 3],
    },
    Variable {
        program: &'a B::Program,
        name: &'a CStr,
        offset: usize,
        bytes: usize,
        host: Address,
        to_host: bool,
    },
    Pipe {
        program: &'a B::Program,
        name: &'a CStr,
        bytes: usize,
        host: Address,
        to_host: bool,
    },
    HostTask(HostTask),
    /// Calls `enqueue` before `submit` returns. What it puts on the native queue is this command.
    Native {
        enqueue: &'a dyn Fn(),
        buffers: &'a [&'a B::Memory],
    },
    Graph(&'a dyn Graph<B>),
}

impl<B: Backend> Command<'_, B> {
    /// The error for a command that an adapter does not run.
    pub fn unsupported(&self) -> Error {
        Error::unsupported(match self {
            Self::Timestamp => "recording timestamps",
            Self::Map { .. } | Self::Unmap { .. } => "mapping buffers",
            Self::ImageTransfer { .. } | Self::ImageCopy { .. } => "images",
            Self::Variable { .. } => "device globals",
            Self::Pipe { .. } => "host pipes",
            Self::HostTask(_) => "host tasks",
            Self::Native { .. } => "native commands",
            _ => "this kind of command",
        })
    }
}

pub enum Place<'a, B: Backend> {
    /// USM or ordinary host memory.
    Pointer(Address),
    /// A buffer and an offset into it.
    Buffer(&'a B::Memory, usize),
}

pub struct Rect<'a, B: Backend> {
    pub start: Place<'a, B>,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl<B: Backend> Rect<'_, B> {
    /// The offset from `start` of each row of a rectangle.
    pub fn rows(&self, [_, rows, slices]: [usize; 3]) -> impl Iterator<Item = usize> + use<B> {
        let (row_pitch, slice_pitch) = (self.row_pitch, self.slice_pitch);
        (0..slices)
            .flat_map(move |slice| (0..rows).map(move |row| slice * slice_pitch + row * row_pitch))
    }
}

/// An image and a position in it.
pub struct Pixels<'a, B: Backend>(pub &'a B::Memory, pub [usize; 3]);

/// A function of the program's, to be run once on a host thread.
#[derive(Clone, Copy)]
pub struct HostTask {
    pub(crate) function: Callback,
    pub(crate) data: Address,
}

impl HostTask {
    /// The task may call the API and may block, so this thread should be one of [`crate::background`]'s.
    pub fn run(self) {
        // SAFETY: the program gave this function and its data to be called together.
        crate::host_task::run(|| unsafe { (self.function)(self.data.as_ptr()) });
    }
}

/// A function of the program's that takes its data, and may throw.
pub(crate) type Callback = unsafe extern "C-unwind" fn(*mut c_void);

pub(crate) fn may_throw(function: unsafe extern "C" fn(*mut c_void)) -> Callback {
    // SAFETY: the two ABIs differ only in whether an exception may leave the function.
    unsafe { std::mem::transmute(function) }
}

#[non_exhaustive]
pub struct Launch<'a, B: Backend> {
    pub kernel: &'a B::Kernel,
    pub range: Range,
    /// Sorted by index, each index once.
    pub arguments: &'a [(u32, Argument<'a, B>)],
    pub options: LaunchOptions,
}

impl<B: Backend> Launch<'_, B> {
    /// Checks that the arguments are exactly those of a kernel that has `count`.
    #[inline(always)]
    pub fn ensure_arguments(&self, count: usize) -> Result {
        self.arguments
            .last()
            .map_or(Ok(()), |last| ensure_argument_exists(last.0, count))?;
        ensure!(
            self.arguments.len() == count,
            UR_RESULT_ERROR_INVALID_KERNEL_ARGS,
            "argument {} of the kernel's {count} has not been set",
            self.arguments
                .iter()
                .zip(0..)
                .take_while(|(argument, index)| argument.0 == *index)
                .count()
        );
        Ok(())
    }
}

#[inline]
pub(crate) fn ensure_argument_exists(index: u32, count: usize) -> Result {
    let code = UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
    ensure!(
        (index as usize) < count,
        code,
        "there is no argument {index}: the kernel has {count}"
    );
    Ok(())
}

#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct LaunchOptions {
    pub cooperative: bool,
    /// Work-groups in a cluster, in the order of the range's dimensions.
    pub cluster: Option<[u32; 3]>,
    /// Local memory that no argument names.
    pub scratch_bytes: usize,
}

#[non_exhaustive]
pub enum Argument<'a, B: Backend> {
    Value(&'a [u8]),
    Pointer(Address),
    Buffer(Option<&'a B::Memory>, ur_mem_flags_t),
    /// This many bytes of local memory.
    Local(usize),
    Sampler(&'a dyn Sampler),
}

/// Unused dimensions have size 1 and offset 0. No size of a launch is 0.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

impl Range {
    /// A local size that divides the range, with at most `items` work-items and `limits` in each dimension.
    pub fn divide(&self, mut items: usize, limits: [usize; 3]) -> [usize; 3] {
        std::array::from_fn(|axis| {
            let (global, most) = (
                self.global[axis],
                items.min(limits[axis]).min(self.global[axis]),
            );
            let size = (2..=most)
                .rev()
                .find(|size| global.is_multiple_of(*size))
                .unwrap_or(1);
            items /= size;
            size
        })
    }

    /// The number of work-groups in each dimension, for a device whose groups all have one size.
    #[inline(always)]
    pub fn groups(&self, local: [usize; 3]) -> Result<[usize; 3]> {
        let groups: [usize; 3] = std::array::from_fn(|axis| match local[axis] {
            size if size.is_power_of_two() => self.global[axis] >> size.trailing_zeros(),
            size => self.global[axis] / size,
        });
        ensure!(
            (0..3).all(|axis| groups[axis] * local[axis] == self.global[axis]),
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} does not divide the global size {:?}; round the global size up",
            self.global
        );
        Ok(groups)
    }
}

/// One command of a command buffer.
#[non_exhaustive]
pub struct Node<'a, B: Backend> {
    pub command: Command<'a, B>,
    /// The earlier nodes that it waits for.
    pub after: &'a [usize],
}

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

copyable!(Submission Command Place Rect Pixels Argument);
