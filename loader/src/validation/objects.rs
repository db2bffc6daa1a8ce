//! The objects and allocations that the program holds, and those that it has lately let go.
//!
//! This is only the bookkeeping: `lifetimes` tells it what each call does. An object that it has not
//! seen being made is unknown to it, and no layer may refuse one of those.

use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use ur_api::reflect::{Reflect, Type};
use ur_api::*;

/// How many released objects are remembered.
const MOST_RELEASED: usize = 1 << 16;

/// How many freed allocations a search for a live one passes over.
const MOST_PASSED_OVER: usize = 64;

/// Identifies an object for as long as its address is not reused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The name of a handle type, or [`Self::MEMORY`].
    pub kind: &'static str,
    pub address: usize,
}

/// The kind of a [`Key`] for a handle of this type.
pub const fn kind_of<H: Reflect>() -> &'static str {
    match H::TYPE {
        Type::Handle(name) => name,
        _ => panic!("not a handle"),
    }
}

const fn counted<H: Handle + Reflect>() -> (&'static str, ur_result_t) {
    (kind_of::<H>(), H::INVALID)
}

/// The kinds that are tracked, with the code for using one that is gone.
const COUNTED: &[(&str, ur_result_t)] = &[
    (Key::MEMORY, UR_RESULT_ERROR_INVALID_MEM_OBJECT),
    counted::<ur_adapter_handle_t>(),
    counted::<ur_device_handle_t>(),
    counted::<ur_context_handle_t>(),
    counted::<ur_queue_handle_t>(),
    counted::<ur_event_handle_t>(),
    counted::<ur_mem_handle_t>(),
    counted::<ur_sampler_handle_t>(),
    counted::<ur_program_handle_t>(),
    counted::<ur_kernel_handle_t>(),
    counted::<ur_usm_pool_handle_t>(),
    counted::<ur_physical_mem_handle_t>(),
    counted::<ur_exp_command_buffer_handle_t>(),
];

impl Key {
    pub const MEMORY: &str = "USM allocation";

    pub fn of<H: Handle + Reflect>(handle: H) -> Self {
        Self {
            kind: kind_of::<H>(),
            address: handle.as_ptr().addr(),
        }
    }

    pub fn memory(address: usize) -> Self {
        Self {
            kind: Self::MEMORY,
            address,
        }
    }

    pub fn is_memory(self) -> bool {
        self.kind == Self::MEMORY
    }

    pub fn is_adapter(self) -> bool {
        self.kind == kind_of::<ur_adapter_handle_t>()
    }

    /// The code for using it after its release, or `None` if its kind is not tracked.
    pub fn code_when_gone(self) -> Option<ur_result_t> {
        let (_, code) = COUNTED.iter().find(|(kind, _)| *kind == self.kind)?;
        Some(*code)
    }
}

#[derive(Clone)]
pub struct Object {
    /// 0 once it is released.
    references: u32,
    /// The size, if it is an allocation.
    bytes: Option<usize>,
    /// The call that made it, as a trace shows it.
    made_by: String,
    /// Its place among all that were made, which tells it from a later one at its address.
    number: u64,
    /// A callback will be given this event, whether or not the program still holds it.
    is_lent: bool,
}

pub struct Objects {
    known: BTreeMap<Key, Object>,
    /// The keys and numbers of released objects, oldest first.
    released: VecDeque<(Key, u64)>,
    made: u64,
}

pub static OBJECTS: Mutex<Objects> = Mutex::new(Objects {
    known: BTreeMap::new(),
    released: VecDeque::new(),
    made: 0,
});

impl Objects {
    /// Notes a reference that a call has given the program. `made_by` describes that call.
    pub fn receive(&mut self, key: Key, bytes: Option<usize>, made_by: impl FnOnce() -> String) {
        // Each `urAdapterGet` gives a further reference to the same adapter. Anything else is new.
        if key.is_adapter()
            && let Some(adapter) = self.known.get_mut(&key)
            && adapter.references > 0
        {
            adapter.references += 1;
            return;
        }
        self.made += 1;
        let object = Object {
            references: 1,
            bytes,
            made_by: made_by(),
            number: self.made,
            is_lent: false,
        };
        self.known.insert(key, object);
    }

    /// Notes a handle that a call has given with no reference. The object is alive, so if the program
    /// has released it, then something else holds it or its address has been reused.
    pub fn borrow(&mut self, key: Key) {
        if self.origin_if_released(key).is_some() {
            self.known.remove(&key);
        }
    }

    pub fn retain(&mut self, key: Key) {
        if let Some(object) = self.known.get_mut(&key) {
            object.references += 1;
        }
    }

    /// Notes that a callback will be given this object, and may use it after the program's release.
    pub fn lend(&mut self, key: Key) {
        if let Some(object) = self.known.get_mut(&key) {
            object.is_lent = true;
        }
    }

    /// Drops a reference, and returns the object as it was, for [`Self::restore`].
    pub fn release(&mut self, key: Key) -> Option<Object> {
        let object = self.known.get_mut(&key)?;
        if object.references == 0 {
            return None;
        }
        let before = object.clone();
        object.references -= 1;
        if object.references == 0 {
            if object.is_lent {
                self.known.remove(&key);
            } else {
                self.remember_release(key, before.number);
            }
        }
        Some(before)
    }

    fn remember_release(&mut self, key: Key, number: u64) {
        self.released.push_back((key, number));
        if self.released.len() > MOST_RELEASED
            && let Some((oldest, number)) = self.released.pop_front()
            && let Some(object) = self.known.get(&oldest)
            && object.number == number
        {
            self.known.remove(&oldest);
        }
    }

    /// Undoes a release that the adapter has refused.
    pub fn restore(&mut self, key: Key, before: Object) {
        self.known.insert(key, before);
    }

    /// Forgets the released objects of one kind, when a new one may have been made unseen.
    pub fn forget_released(&mut self, kind: &str) {
        self.known
            .retain(|key, object| key.kind != kind || object.references != 0);
    }

    pub fn is_held(&self, key: Key) -> bool {
        let object = self.known.get(&key);
        object.is_some_and(|object| object.references > 0)
    }

    /// The call that made an object, if the program has released it.
    pub fn origin_if_released(&self, key: Key) -> Option<&str> {
        let object = self.known.get(&key)?;
        (object.references == 0).then_some(&object.made_by)
    }
}

pub struct Allocation {
    pub bytes: usize,
    /// From the address that was asked about to the end.
    pub room: usize,
    pub made_by: String,
}

/// The live allocation that holds `address`.
pub fn allocation_at(address: usize) -> Option<Allocation> {
    let objects = OBJECTS.lock();
    let below = objects.known.range(Key::memory(0)..=Key::memory(address));
    let (start, object) = below
        .rev()
        .take(MOST_PASSED_OVER)
        .find(|(_, object)| object.references > 0)?;
    let bytes = object.bytes?;
    let offset = address - start.address;
    if offset >= bytes {
        return None;
    }
    Some(Allocation {
        bytes,
        room: bytes - offset,
        made_by: object.made_by.clone(),
    })
}

/// A line for each object that the program still holds, oldest first.
pub fn take_leaks() -> Vec<String> {
    let mut leaks: Vec<_> = OBJECTS
        .lock()
        .known
        .extract_if(.., |_, object| object.references > 0)
        .collect();
    leaks.sort_by_key(|(_, object)| object.number);
    let line = |(Key { kind, address }, object): (Key, Object)| {
        format!(
            "leak: the {kind} {address:#x} has {} reference(s) at teardown; it came from {}",
            object.references, object.made_by
        )
    };
    leaks.into_iter().map(line).collect()
}
