//! What the program owns through a plain number or an address, and not through a handle of ours.
//!
//! Such a number cannot be followed, so it is looked up here. That turns a wrong or a stale one into
//! an error. What the program does not release goes with its context.

use crate::command::Address;
use parking_lot::Mutex;
use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use ur_trace::PerProcess;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    /// The memory of a bindless image.
    ImageMemory(usize),
    /// A kernel's handle for such an image, which is unique only among its kind on its device.
    ImageHandle {
        context: usize,
        device: usize,
        is_sampled: bool,
        handle: usize,
    },
    /// A mapping of another API's memory.
    Mapping(Address),
    Exportable(Address),
    /// Ordinary host memory that is prepared for copies.
    Imported(Address),
    /// The bytes with which another process opens something.
    Token(Address),
}

type Value = Arc<dyn Any + Send + Sync>;

struct Entry {
    /// The number that the heap knows the context by.
    context: usize,
    value: Value,
}

/// No value is dropped under this lock, since that may wait for a device.
static OWNED: PerProcess<Mutex<HashMap<Key, Entry>>> = PerProcess::new();

/// The value must not keep the SDK's context alive, or it would never go with it.
pub fn insert(context: usize, key: Key, value: Value) {
    let owned = OWNED.get_or_init(Mutex::default);
    let replaced = owned.lock().insert(key, Entry { context, value });
    drop(replaced);
}

pub fn find<T: Any + Send + Sync>(key: Key) -> Option<Arc<T>> {
    let value = OWNED.get()?.lock().get(&key)?.value.clone();
    value.downcast().ok()
}

/// Lets go of a value, and says whether there was one.
pub fn remove(key: Key) -> bool {
    let removed = OWNED.get().and_then(|owned| owned.lock().remove(&key));
    removed.is_some()
}

pub fn close_context(context: usize) {
    if let Some(owned) = OWNED.get() {
        let is_its_own = |_: &Key, entry: &mut Entry| entry.context == context;
        let removed: Vec<_> = owned.lock().extract_if(is_its_own).collect();
        drop(removed);
    }
}

/// An object of the back end's, with its context, which must be dropped after it.
pub struct InContext<T> {
    pub _object: T,
    pub _context: Arc<dyn Any + Send + Sync>,
}
