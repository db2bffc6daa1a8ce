//! The flight recorder: the last calls, unformatted, in a ring that threads write without a lock.
//!
//! Keeping a call only copies its argument words, and they become text only after a failure. Each
//! entry is a sequence lock: a reader that does not find the same stamp before and after its copy
//! has raced with a writer, and drops that entry.

use crate::process;
use crate::settings::SETTINGS;
use crate::text::Text;
use crate::walk::{Outputs, Printer, Value, Walk};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};
use ur_api::call::{FUNCTIONS, Function};
use ur_api::reflect::{Arguments, Role, Type};
use ur_api::*;

const WORD_BYTES: usize = size_of::<u64>();

/// Room for the largest record of arguments.
const ARGUMENT_WORDS: usize = {
    let mut most_bytes = 0;
    let mut index = 0;
    while index < FUNCTIONS.len() {
        if FUNCTIONS[index].arguments.size > most_bytes {
            most_bytes = FUNCTIONS[index].arguments.size;
        }
        index += 1;
    }
    most_bytes.div_ceil(WORD_BYTES)
};

/// It starts a cache line, so that two threads never write to the same one.
#[derive(Default)]
#[repr(C, align(64))]
struct Entry {
    /// One more than the number of the call that this holds, or 0 while it is being written.
    stamp: AtomicU64,
    /// The function's id in the high half, and the thread's in the low.
    function_and_thread: AtomicU64,
    /// The handle or memory that the call made, or 0.
    made: AtomicU64,
    arguments: [AtomicU64; ARGUMENT_WORDS],
}

/// A consistent copy of an [`Entry`].
struct KeptCall {
    function: &'static Function,
    thread: u32,
    made: u64,
    arguments: [u64; ARGUMENT_WORDS],
}

struct Ring {
    /// A power of two in number.
    entries: Box<[Entry]>,
    /// How many calls have been kept.
    kept: AtomicU64,
    /// The calls before this number have been printed or overwritten.
    printed: AtomicU64,
}

static RING: LazyLock<Ring> = LazyLock::new(|| {
    let length = SETTINGS.last.next_power_of_two();
    Ring {
        entries: (0..length).map(|_| Entry::default()).collect(),
        kept: AtomicU64::new(0),
        printed: AtomicU64::new(0),
    }
});

impl Ring {
    fn entry(&self, number: u64) -> &Entry {
        &self.entries[number as usize & (self.entries.len() - 1)]
    }

    /// The call with this number, unless its entry is being written or holds a later one.
    fn read(&self, number: u64) -> Option<KeptCall> {
        let entry = self.entry(number);
        let stamp_before = entry.stamp.load(Acquire);
        let function_and_thread = entry.function_and_thread.load(Relaxed);
        let made = entry.made.load(Relaxed);
        let arguments = entry.arguments.each_ref().map(|word| word.load(Relaxed));
        fence(Acquire);
        let stamp_after = entry.stamp.load(Relaxed);
        if stamp_before != number + 1 || stamp_after != number + 1 {
            return None;
        }
        let id = ur_function_t((function_and_thread >> 32) as u32);
        Some(KeptCall {
            function: FUNCTIONS.iter().find(|function| function.id == id)?,
            thread: function_and_thread as u32,
            made,
            arguments,
        })
    }
}

/// Keeps a call that has succeeded.
#[inline]
pub fn keep(call: Arguments) {
    let ring = &*RING;
    let number = ring.kept.fetch_add(1, Relaxed);
    let entry = ring.entry(number);
    entry.stamp.store(0, Relaxed);
    fence(Release);

    let function_and_thread = (u64::from(call.function.id.0) << 32) | u64::from(process::thread());
    entry
        .function_and_thread
        .store(function_and_thread, Relaxed);
    let words = call.as_ptr().cast::<u64>();
    let word_count = call.function.arguments.size / WORD_BYTES;
    for (index, word) in entry.arguments[..word_count].iter().enumerate() {
        // SAFETY: the word lies in the live record, which is aligned for the pointers in it. The
        // read is volatile because the word may include padding, which is copied and never shown.
        let value = unsafe { words.add(index).read_volatile() };
        word.store(value, Relaxed);
    }
    entry.made.store(made_by(call), Relaxed);

    entry.stamp.store(number + 1, Release);
}

/// The handle or memory that a call has returned through its last parameter, or 0.
#[inline]
fn made_by(call: Arguments) -> u64 {
    if let Some(last) = call.function.arguments.fields.last()
        && last.role.has(Role::OUT)
        && let Type::Pointer(Type::Handle(_) | Type::Pointer(_)) = last.ty
    {
        // SAFETY: the field lies in the live record, and its type is a pointer.
        let output = unsafe { *call.as_ptr().add(last.offset).cast::<*const u64>() };
        // SAFETY: `Arguments::of` requires each pointer to be null or valid, and this one is to a
        // word.
        unsafe { output.as_ref() }.copied().unwrap_or(0)
    } else {
        0
    }
}

/// The lines of the kept calls that have not been printed yet.
pub fn take() -> Vec<u8> {
    let ring = &*RING;
    let end = ring.kept.load(Relaxed);
    let first_unprinted = ring.printed.fetch_max(end, Relaxed);
    let first_wanted = end.saturating_sub(SETTINGS.last as u64);
    let mut lines = Vec::new();
    for number in first_unprinted.max(first_wanted)..end {
        if let Some(call) = ring.read(number) {
            lines.extend(call.to_line());
        }
    }
    lines
}

impl KeptCall {
    /// What the pointers led to is gone by now, so they are shown as addresses.
    fn to_line(&self) -> Vec<u8> {
        let mut text = Text::new(SETTINGS.style);
        text.open_call("---> ", self.function.name);
        let record = self.arguments.as_ptr().cast();
        // SAFETY: the words are a copy of the function's record, and no pointer in it is followed.
        unsafe {
            Walk::new(&mut text, Outputs::Unreachable).fields(self.function.arguments, record)
        };
        if self.made != 0 {
            text.push(" (");
            text.value(Value::Address(self.made as usize));
            text.push(")");
        }
        text.close_call(UR_RESULT_SUCCESS);
        if self.thread != process::thread() {
            text.push(&format!(" // on thread {}", self.thread));
        }
        text.push("\n");
        text.line
    }
}
