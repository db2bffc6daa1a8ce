//! A command that keeps alive what it refers to.
//!
//! A [`Command`] only borrows, which is all that a single call needs. A transfer that becomes
//! several commands, and anything that a command buffer records, is an [`OwnedCommand`] first and
//! is lent to the back end from there.
//!
//! Its addresses are [`ProgramMemory`], and its sizes stay within what the program's call spans.
//! That is why lending one can vouch for them.

use crate::api::bindless::ImageMemory;
use crate::api::external::Semaphore;
use crate::api::kernel::Kernel;
use crate::api::memory::Memory;
use crate::api::program::Program;
use crate::arguments::{self, Arguments, OwnedArgument};
use crate::backend::{Backend, Graph};
use crate::callback::RepeatedCallback;
use crate::checked::ProgramMemory;
use crate::command::*;
use crate::object::Ref;
use derive_where::derive_where;
use smallvec::SmallVec;
use std::ffi::CString;
use std::sync::Arc;
use ur_api::*;

/// The owning form of each [`Command`] that can be recorded.
#[derive_where(Clone)]
pub enum OwnedCommand<B: Backend> {
    Marker,
    Copy {
        to: OwnedPlace<B>,
        from: OwnedPlace<B>,
        bytes: usize,
    },
    /// A copy from bytes of our own, which must be kept until it has run.
    Upload {
        to: OwnedPlace<B>,
        source: Arc<[u8]>,
    },
    CopyRect {
        to: OwnedRect<B>,
        from: OwnedRect<B>,
        size: [usize; 3],
    },
    Fill {
        to: OwnedPlace<B>,
        pattern: SmallVec<[u8; 16]>,
        bytes: usize,
    },
    Prefetch {
        start: ProgramMemory,
        bytes: usize,
        to_host: bool,
    },
    Advise {
        start: ProgramMemory,
        bytes: usize,
        advice: ur_usm_advice_flags_t,
    },
    /// One of no work-items is lent as a marker.
    Launch(Box<OwnedLaunch<B>>),
    Graph(Arc<dyn Graph<B>>),
    ImageTransfer {
        image: OwnedPixels<B>,
        size: [usize; 3],
        host: ProgramMemory,
        pitches: [usize; 2],
        to_host: bool,
    },
    ImageCopy {
        to: OwnedPixels<B>,
        from: OwnedPixels<B>,
        size: [usize; 3],
    },
    BindlessCopy {
        to: OwnedImageEnd<B>,
        from: OwnedImageEnd<B>,
        size: [usize; 3],
    },
    Variable {
        program: Ref<Program<B>>,
        name: CString,
        offset: usize,
        bytes: usize,
        host: ProgramMemory,
        to_host: bool,
    },
    Semaphore {
        semaphore: Ref<Semaphore<B>>,
        action: SemaphoreAction,
        value: Option<u64>,
    },
    /// Only a queue makes a task of it, so it is lent as a marker.
    HostTask(RepeatedCallback),
}

/// The owning form of [`Pixels`].
#[derive_where(Clone)]
pub struct OwnedPixels<B: Backend> {
    pub image: Ref<Memory<B>>,
    pub origin: [usize; 3],
}

/// The owning form of an [`ImageEnd`].
#[derive_where(Clone)]
pub enum OwnedImageEnd<B: Backend> {
    Image(Arc<ImageMemory>, [usize; 3]),
    Linear(OwnedRect<B>),
}

/// The owning form of a [`Place`].
#[derive_where(Clone)]
pub enum OwnedPlace<B: Backend> {
    Pointer(ProgramMemory),
    /// A buffer and an offset into it.
    Buffer(Ref<Memory<B>>, usize),
}

/// The owning form of a [`Rect`].
#[derive_where(Clone)]
pub struct OwnedRect<B: Backend> {
    pub start: OwnedPlace<B>,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// The owning form of a [`Launch`].
#[derive_where(Clone)]
pub struct OwnedLaunch<B: Backend> {
    pub kernel: Ref<Kernel<B>>,
    /// What runs in the kernel's place, if it had specialization constants when this was recorded.
    pub specialized: Option<Ref<Kernel<B>>>,
    /// The kernels that an update may choose from.
    pub choices: Vec<Ref<Kernel<B>>>,
    pub range: Range,
    pub arguments: Vec<(u32, OwnedArgument<B>)>,
    pub options: LaunchOptions,
}

/// What a [`Node`] is lent from.
pub struct OwnedNode<'a, B: Backend> {
    pub command: &'a OwnedCommand<B>,
    pub after: Vec<usize>,
}

impl<B: Backend> OwnedPlace<B> {
    fn borrow(&self) -> Place<'_, B> {
        match self {
            Self::Pointer(memory) => Place::Pointer(memory.address()),
            Self::Buffer(memory, offset) => Place::Buffer(&memory.backend, *offset),
        }
    }
}

impl<B: Backend> OwnedRect<B> {
    /// Where a rectangle of this size ends, as an address or an offset into its buffer.
    pub fn end(&self, size: [usize; 3]) -> Address {
        let start = match &self.start {
            OwnedPlace::Pointer(memory) => memory.address(),
            &OwnedPlace::Buffer(_, offset) => Address(offset),
        };
        start.offset(self.borrow().extent(size))
    }

    fn borrow(&self) -> Rect<'_, B> {
        Rect {
            start: self.start.borrow(),
            row_pitch: self.row_pitch,
            slice_pitch: self.slice_pitch,
        }
    }
}

impl<B: Backend> OwnedPixels<B> {
    fn borrow(&self) -> Pixels<'_, B> {
        Pixels(&self.image.backend, self.origin)
    }
}

impl<B: Backend> OwnedImageEnd<B> {
    fn borrow(&self) -> ImageEnd<'_, B> {
        match self {
            Self::Image(memory, origin) => ImageEnd::Image(&*memory.backend, *origin),
            Self::Linear(rect) => ImageEnd::Linear(rect.borrow()),
        }
    }
}

impl<B: Backend> OwnedLaunch<B> {
    /// Calls `act` with the borrowed form.
    pub fn lend<T>(&self, act: impl FnOnce(&Launch<B>) -> T) -> T {
        let arguments = arguments::borrow_all(&self.arguments);
        act(&self.with_borrowed(&arguments))
    }

    fn with_borrowed<'a>(&'a self, arguments: &'a Arguments<B>) -> Launch<'a, B> {
        Launch {
            kernel: &self.specialized.as_ref().unwrap_or(&self.kernel).backend,
            range: self.range,
            arguments,
            options: self.options,
        }
    }
}

impl<B: Backend> OwnedCommand<B> {
    /// Calls `act` with the borrowed form, and the grant for its addresses.
    #[inline]
    pub fn lend<T>(&self, act: impl FnOnce(Command<B>, &Grant) -> T) -> T {
        if let Some(launch) = self.as_launch_with_work() {
            return launch.lend(|launch| act(Command::Launch(launch), Grant::NONE));
        }
        let node = self.as_node(&[], &mut [].iter());
        act(node.command, &node.grant)
    }

    pub fn as_launch(&self) -> Option<&OwnedLaunch<B>> {
        match self {
            Self::Launch(launch) => Some(launch),
            _ => None,
        }
    }

    fn as_launch_with_work(&self) -> Option<&OwnedLaunch<B>> {
        self.as_launch().filter(|launch| !launch.range.is_empty())
    }

    /// The bytes that the command reads, if they are ours to keep until it has run.
    pub fn source(&self) -> Option<Arc<[u8]>> {
        match self {
            Self::Upload { source, .. } => Some(source.clone()),
            _ => None,
        }
    }

    /// A [`Command::Launch`] refers to a [`Launch`] that lies elsewhere, so a launch takes the next
    /// of `launches`.
    #[inline]
    fn as_node<'a>(
        &'a self,
        after: &'a [usize],
        launches: &mut std::slice::Iter<'a, Launch<'a, B>>,
    ) -> Node<'a, B> {
        let command = match self {
            Self::Marker | Self::HostTask(_) => Command::Marker,
            Self::Copy { to, from, bytes } => Command::Copy {
                to: to.borrow(),
                from: from.borrow(),
                bytes: *bytes,
            },
            Self::Upload { to, source } => Command::Copy {
                to: to.borrow(),
                from: Place::Pointer(Address::of(source.as_ptr())),
                bytes: source.len(),
            },
            Self::CopyRect { to, from, size } => Command::CopyRect {
                to: to.borrow(),
                from: from.borrow(),
                size: *size,
            },
            Self::Fill { to, pattern, bytes } => Command::Fill {
                to: to.borrow(),
                pattern,
                bytes: *bytes,
            },
            &Self::Prefetch {
                start,
                bytes,
                to_host,
            } => Command::Prefetch {
                start: start.address(),
                bytes,
                to_host,
            },
            &Self::Advise {
                start,
                bytes,
                advice,
            } => Command::Advise {
                start: start.address(),
                bytes,
                advice,
            },
            Self::Launch(launch) if launch.range.is_empty() => Command::Marker,
            Self::Launch(_) => Command::Launch(launches.next().expect("each launch is borrowed")),
            Self::Graph(graph) => Command::Graph(&**graph),
            Self::ImageTransfer {
                image,
                size,
                host,
                pitches,
                to_host,
            } => Command::ImageTransfer {
                image: image.borrow(),
                size: *size,
                host: host.address(),
                pitches: *pitches,
                to_host: *to_host,
            },
            Self::ImageCopy { to, from, size } => Command::ImageCopy {
                to: to.borrow(),
                from: from.borrow(),
                size: *size,
            },
            Self::BindlessCopy { to, from, size } => Command::BindlessCopy {
                to: to.borrow(),
                from: from.borrow(),
                size: *size,
            },
            Self::Variable {
                program,
                name,
                offset,
                bytes,
                host,
                to_host,
            } => Command::Variable {
                program: program.use_backend(),
                name,
                offset: *offset,
                bytes: *bytes,
                host: host.address(),
                to_host: *to_host,
            },
            Self::Semaphore {
                semaphore,
                action,
                value,
            } => Command::Semaphore {
                semaphore: &*semaphore.backend,
                action: *action,
                value: *value,
            },
        };
        // SAFETY: each address is the program's memory for this command, or an upload's source,
        // which the heap keeps until the command has run.
        let grant = unsafe { Grant::of(command) };
        Node {
            command,
            after,
            grant,
        }
    }
}

/// Calls `act` with the borrowed form of all nodes at once.
pub fn lend_nodes<B: Backend, T>(nodes: &[OwnedNode<B>], act: impl FnOnce(&[Node<B>]) -> T) -> T {
    let owned_launches = || {
        nodes
            .iter()
            .filter_map(|node| node.command.as_launch_with_work())
    };
    let arguments: Vec<_> = owned_launches()
        .map(|launch| arguments::borrow_all(&launch.arguments))
        .collect();
    let launches: Vec<_> = owned_launches()
        .zip(&arguments)
        .map(|(launch, arguments)| launch.with_borrowed(arguments))
        .collect();
    let mut launches = launches.iter();
    let borrowed: Vec<_> = nodes
        .iter()
        .map(|node| node.command.as_node(&node.after, &mut launches))
        .collect();
    act(&borrowed)
}
