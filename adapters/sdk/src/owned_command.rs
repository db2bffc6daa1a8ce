//! A command that keeps alive what it refers to.
//!
//! A [`Command`] only borrows, which is all that a single call needs. A transfer that becomes
//! several commands, and anything that a command buffer records, is an [`OwnedCommand`] first and
//! is lent to the back end from there.
//!
//! Its addresses are [`ProgramMemory`], and its sizes stay within what the program's call spans.
//! That is why lending one can vouch for them.

use crate::api::kernel::Kernel;
use crate::api::memory::Memory;
use crate::arguments::{self, Arguments, OwnedArgument};
use crate::backend::{Backend, Graph};
use crate::checked::ProgramMemory;
use crate::command::{Address, Command, Grant, Launch, LaunchOptions, Node, Place, Range, Rect};
use crate::object::Ref;
use smallvec::SmallVec;
use std::sync::Arc;
use ur_api::*;

/// The owning form of each [`Command`] that can be recorded.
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
    Launch(Box<OwnedLaunch<B>>),
    Graph(Box<dyn Graph<B>>),
}

/// The owning form of a [`Place`].
pub enum OwnedPlace<B: Backend> {
    Pointer(ProgramMemory),
    /// A buffer and an offset into it.
    Buffer(Ref<Memory<B>>, usize),
}

/// The owning form of a [`Rect`].
pub struct OwnedRect<B: Backend> {
    pub start: OwnedPlace<B>,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// The owning form of a [`Launch`].
pub struct OwnedLaunch<B: Backend> {
    pub kernel: Ref<Kernel<B>>,
    /// The kernels that an update may choose from.
    pub choices: Vec<Ref<Kernel<B>>>,
    pub range: Range,
    pub arguments: Vec<(u32, OwnedArgument<B>)>,
}

/// The owning form of a [`Node`].
pub struct OwnedNode<B: Backend> {
    pub command: OwnedCommand<B>,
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
    fn borrow(&self) -> Rect<'_, B> {
        Rect {
            start: self.start.borrow(),
            row_pitch: self.row_pitch,
            slice_pitch: self.slice_pitch,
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
            kernel: &self.kernel.backend,
            range: self.range,
            arguments,
            options: LaunchOptions::default(),
        }
    }
}

impl<B: Backend> Clone for OwnedLaunch<B> {
    fn clone(&self) -> Self {
        Self {
            kernel: self.kernel.clone(),
            choices: self.choices.clone(),
            range: self.range,
            arguments: self.arguments.clone(),
        }
    }
}

impl<B: Backend> OwnedCommand<B> {
    /// Calls `act` with the borrowed form, and the grant for its addresses.
    #[inline]
    pub fn lend<T>(&self, act: impl FnOnce(Command<B>, &Grant) -> T) -> T {
        if let Self::Launch(launch) = self {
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
            Self::Marker => Command::Marker,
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
            Self::Launch(_) => Command::Launch(launches.next().expect("each launch is borrowed")),
            Self::Graph(graph) => Command::Graph(&**graph),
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
    let owned_launches = || nodes.iter().filter_map(|node| node.command.as_launch());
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
