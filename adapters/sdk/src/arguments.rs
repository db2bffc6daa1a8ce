//! Kernel arguments that outlive the call that gave them.

use crate::Result;
use crate::api::memory::Memory;
use crate::api::sampler::Sampler;
use crate::backend::Backend;
use crate::command::{Address, Argument};
use crate::object::Ref;
use smallvec::SmallVec;
use std::sync::{Arc, Weak};
use ur_api::*;

/// A launch with up to this many arguments needs no allocation.
pub const ON_STACK: usize = 64;

pub type Arguments<'a, B> = SmallVec<[(u32, Argument<'a, B>); ON_STACK]>;

type Snapshot<B> = SmallVec<[(u32, Owned<B>); 16]>;

pub enum Owned<B: Backend> {
    Value(SmallVec<[u8; 16]>),
    Pointer(Address),
    Buffer(Option<Ref<Memory<B>>>, ur_mem_flags_t),
    Local(usize),
    Sampler(Ref<Sampler<B>>),
}

impl<B: Backend> Owned<B> {
    pub fn borrow(&self) -> Argument<'_, B> {
        match self {
            Self::Value(bytes) => Argument::Value(bytes),
            Self::Pointer(address) => Argument::Pointer(*address),
            Self::Buffer(memory, flags) => {
                Argument::Buffer(memory.as_ref().map(|memory| &memory.backend), *flags)
            }
            Self::Local(bytes) => Argument::Local(*bytes),
            Self::Sampler(sampler) => Argument::Sampler(&*sampler.backend),
        }
    }
}

/// What `urKernelSetArg*` leaves on a kernel. It must not keep a released buffer's memory.
enum Kept<B: Backend> {
    Buffer(Weak<crate::object::Object<Memory<B>>>, ur_mem_flags_t),
    Other(Owned<B>),
}

pub struct Stored<B: Backend> {
    arguments: Vec<(u32, Kept<B>)>,
    /// The pointers that the kernel follows without having them as arguments.
    pub declared: Vec<Address>,
}

impl<B: Backend> Stored<B> {
    pub fn new() -> Self {
        Self {
            arguments: Vec::new(),
            declared: Vec::new(),
        }
    }

    pub fn set(&mut self, index: u32, argument: Owned<B>) {
        let kept = match argument {
            Owned::Buffer(Some(memory), flags) => Kept::Buffer(Arc::downgrade(&memory), flags),
            other => Kept::Other(other),
        };
        put(&mut self.arguments, index, kept);
    }

    /// A copy of the arguments, but for those that the launch replaces.
    pub fn snapshot(&self, is_replaced: impl Fn(u32) -> bool) -> Result<Snapshot<B>> {
        let copy = |(index, kept): &(u32, Kept<B>)| {
            let argument = match kept {
                Kept::Buffer(memory, flags) => {
                    let released = || {
                        error!(
                            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                            "argument {index} is a released buffer"
                        )
                    };
                    Owned::Buffer(Some(memory.upgrade().ok_or_else(released)?), *flags)
                }
                Kept::Other(other) => other.clone(),
            };
            Ok((*index, argument))
        };
        self.arguments
            .iter()
            .filter(|(index, _)| !is_replaced(*index))
            .map(copy)
            .collect()
    }
}

impl<B: Backend> Clone for Owned<B> {
    fn clone(&self) -> Self {
        match self {
            Self::Value(bytes) => Self::Value(SmallVec::from_slice(bytes)),
            Self::Pointer(address) => Self::Pointer(*address),
            Self::Buffer(memory, flags) => Self::Buffer(memory.clone(), *flags),
            Self::Local(bytes) => Self::Local(*bytes),
            Self::Sampler(sampler) => Self::Sampler(sampler.clone()),
        }
    }
}

/// Sets an entry of a list that is sorted by index.
pub fn put<T>(list: &mut Vec<(u32, T)>, index: u32, value: T) {
    match list.binary_search_by_key(&index, |entry| entry.0) {
        Ok(at) => list[at].1 = value,
        Err(at) => list.insert(at, (index, value)),
    }
}

/// Sorts by index. Of two arguments with one index, the later stays.
#[inline]
pub fn normalize<B: Backend>(arguments: &mut Arguments<B>) {
    if !arguments.is_sorted_by(|earlier, later| earlier.0 < later.0) {
        arguments.reverse();
        arguments.sort_by_key(|argument| argument.0);
        arguments.dedup_by_key(|argument| argument.0);
    }
}
