//! Kernel arguments that outlive the call that gave them.
//!
//! A plain launch borrows its arguments from the caller. Those of `urKernelSetArg*` and of a
//! recorded launch must be kept, so they are copied into [`OwnedArgument`]s. Every list of
//! arguments here is sorted by index, and has each index once.

use crate::Result;
use crate::api::kernel::Kernel;
use crate::api::memory::Memory;
use crate::api::sampler::Sampler;
use crate::backend::Backend;
use crate::command::{Address, Argument};
use crate::object::{Object, Ref};
use smallvec::SmallVec;
use std::sync::{Arc, Weak};
use ur_api::*;

/// A launch with up to this many arguments needs no allocation.
pub const ON_STACK: usize = 64;

/// The arguments of a launch, each with its index.
pub type Arguments<'a, B> = SmallVec<[(u32, Argument<'a, B>); ON_STACK]>;

/// A copy of a kernel's stored arguments, each with its index.
pub type Snapshot<B> = SmallVec<[(u32, OwnedArgument<B>); 16]>;

/// An [`Argument`] that keeps alive what it refers to.
pub enum OwnedArgument<B: Backend> {
    Value(SmallVec<[u8; 16]>),
    Pointer(Address),
    Buffer(Option<Ref<Memory<B>>>, ur_mem_flags_t),
    Local(usize),
    Sampler(Ref<Sampler<B>>),
}

impl<B: Backend> OwnedArgument<B> {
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

impl<B: Backend> Clone for OwnedArgument<B> {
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

/// What `urKernelSetArg*` leaves on a kernel. A buffer is held weakly, because a kernel that lives
/// on must not keep a released buffer's memory.
enum StoredArgument<B: Backend> {
    Buffer(Weak<Object<Memory<B>>>, ur_mem_flags_t),
    Other(OwnedArgument<B>),
}

/// What the program has set on a kernel for its later launches.
pub struct StoredArguments<B: Backend> {
    arguments: Vec<(u32, StoredArgument<B>)>,
    /// The pointers that the kernel follows without having them as arguments.
    pub declared: Vec<Address>,
    /// What runs in the kernel's place, once it has specialization constants of its own.
    pub specialized: Option<Ref<Kernel<B>>>,
}

impl<B: Backend> StoredArguments<B> {
    pub fn new() -> Self {
        Self {
            arguments: Vec::new(),
            declared: Vec::new(),
            specialized: None,
        }
    }

    pub fn set(&mut self, index: u32, argument: OwnedArgument<B>) {
        let stored = match argument {
            OwnedArgument::Buffer(Some(memory), flags) => {
                StoredArgument::Buffer(Arc::downgrade(&memory), flags)
            }
            other => StoredArgument::Other(other),
        };
        set_at_index(&mut self.arguments, index, stored);
    }

    /// A copy of the arguments, but for those that a launch gives itself.
    pub fn snapshot(&self, given: &[ur_exp_kernel_arg_properties_t]) -> Result<Snapshot<B>> {
        let mut snapshot = Snapshot::new();
        for &(index, ref stored) in &self.arguments {
            if given.iter().any(|argument| argument.index == index) {
                continue;
            }
            let argument = match stored {
                StoredArgument::Buffer(memory, flags) => {
                    let Some(memory) = memory.upgrade() else {
                        return Err(error!(
                            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                            "argument {index} is a released buffer"
                        ));
                    };
                    OwnedArgument::Buffer(Some(memory), *flags)
                }
                StoredArgument::Other(other) => other.clone(),
            };
            snapshot.push((index, argument));
        }
        Ok(snapshot)
    }
}

/// Borrows a list of arguments for a launch.
pub fn borrow_all<B: Backend>(arguments: &[(u32, OwnedArgument<B>)]) -> Arguments<'_, B> {
    arguments
        .iter()
        .map(|(index, argument)| (*index, argument.borrow()))
        .collect()
}

/// Adds or replaces an entry of a list that is sorted by index.
pub fn set_at_index<T>(list: &mut Vec<(u32, T)>, index: u32, value: T) {
    match list.binary_search_by_key(&index, |&(index, _)| index) {
        Ok(position) => list[position] = (index, value),
        Err(position) => list.insert(position, (index, value)),
    }
}

/// Sorts by index. Of two arguments with one index, the later stays.
#[inline]
pub fn normalize<B: Backend>(arguments: &mut Arguments<B>) {
    if !arguments.is_sorted_by(|(earlier, _), (later, _)| earlier < later) {
        // The sort is stable and `dedup` keeps the first of equals, so the later must come first.
        arguments.reverse();
        arguments.sort_by_key(|&(index, _)| index);
        arguments.dedup_by_key(|&mut (index, _)| index);
    }
}
