//! The flight recorder: the last calls, unformatted, in a ring that threads write without a lock.

use crate::settings::SETTINGS;
use crate::text::Text;
use crate::walk::{Outputs, Printer, Value, Walk};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};
use ur_api::call::{FUNCTIONS, Function};
use ur_api::reflect::{Arguments, Role, Type};
use ur_api::*;

/// Room for the largest record of arguments.
const WORDS: usize = {
    let (mut most, mut index) = (0, 0);
    while index < FUNCTIONS.len() {
        if FUNCTIONS[index].arguments.size > most {
            most = FUNCTIONS[index].arguments.size;
        }
        index += 1;
    }
    most.div_ceil(8)
};

#[repr(C, align(64))]
struct Entry {
    /// One more than the number of the call that this holds, or 0 while it is being written.
    stamp: AtomicU64,
    /// The function's id and the thread's.
    caller: AtomicU64,
    /// The handle or memory that the call made, or 0.
    made: AtomicU64,
    arguments: [AtomicU64; WORDS],
}

struct Ring {
    /// A power of two in number.
    entries: Box<[Entry]>,
    written: AtomicU64,
    printed: AtomicU64,
}

static RING: LazyLock<Ring> = LazyLock::new(|| {
    let entry = |_| Entry {
        stamp: 0.into(),
        caller: 0.into(),
        made: 0.into(),
        arguments: std::array::from_fn(|_| 0.into()),
    };
    Ring {
        entries: (0..SETTINGS.last.next_power_of_two()).map(entry).collect(),
        written: 0.into(),
        printed: 0.into(),
    }
});

impl Ring {
    fn entry(&self, number: u64) -> &Entry {
        &self.entries[number as usize & (self.entries.len() - 1)]
    }
}

/// Keeps a call that has succeeded.
#[inline]
pub fn keep(call: Arguments) {
    let (ring, record) = (&*RING, call.function.arguments);
    let number = ring.written.fetch_add(1, Relaxed);
    let entry = ring.entry(number);
    entry.stamp.store(0, Relaxed);
    fence(Release);
    entry.caller.store(
        u64::from(call.function.id.0) << 32 | u64::from(crate::process::thread()),
        Relaxed,
    );
    // SAFETY: a record is whole words, since it holds a pointer, and the call has written its output.
    unsafe {
        for (index, word) in entry.arguments[..record.size / 8].iter().enumerate() {
            word.store(
                call.as_ptr().cast::<u64>().add(index).read_volatile(),
                Relaxed,
            );
        }
        let output = record.fields.last().filter(|last| {
            last.role.has(Role::OUT)
                && matches!(last.ty, Type::Pointer(Type::Handle(_) | Type::Pointer(_)))
        });
        entry.made.store(
            output
                .and_then(|field| (*call.as_ptr().add(field.offset).cast::<*const u64>()).as_ref())
                .copied()
                .unwrap_or(0),
            Relaxed,
        );
    }
    entry.stamp.store(number + 1, Release);
}

/// The kept calls that have not been printed yet. What their pointers led to is gone by now.
pub fn take() -> Vec<u8> {
    let (ring, mut lines) = (&*RING, Vec::new());
    let end = ring.written.load(Relaxed);
    for number in ring
        .printed
        .fetch_max(end, Relaxed)
        .max(end.saturating_sub(SETTINGS.last as u64))..end
    {
        let entry = ring.entry(number);
        let stamp = entry.stamp.load(Acquire);
        let (caller, made) = (entry.caller.load(Relaxed), entry.made.load(Relaxed));
        let arguments = entry.arguments.each_ref().map(|word| word.load(Relaxed));
        fence(Acquire);
        let function = FUNCTIONS
            .iter()
            .find(|function| u64::from(function.id.0) == caller >> 32);
        if let Some(function) =
            function.filter(|_| [stamp, entry.stamp.load(Relaxed)] == [number + 1; 2])
        {
            lines.extend(line(function, &arguments, made, caller as u32).line);
        }
    }
    lines
}

fn line(function: &Function, arguments: &[u64; WORDS], made: u64, thread: u32) -> Text {
    let mut text = Text::new("\"");
    text.open_call("---> ", function.name, SETTINGS.colour);
    // SAFETY: the words are a copy of the function's record, and no pointer in it is followed.
    unsafe {
        Walk::new(&mut text, Outputs::Unreachable)
            .fields(function.arguments, arguments.as_ptr().cast())
    };
    if made != 0 {
        text.push(" (");
        text.value(Value::Address(made as usize));
        text.push(")");
    }
    text.close_call(UR_RESULT_SUCCESS, SETTINGS.colour);
    if thread != crate::process::thread() {
        text.push(&format!(" // on thread {thread}"));
    }
    text.push("\n");
    text
}
