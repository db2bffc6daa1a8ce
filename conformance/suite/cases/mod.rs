//! The cases, in a file for each subject. A case fails by panicking, crashing or hanging.

use gate::{CloseGate, Gate};
use ur_conformance::prelude::*;

pub struct Case {
    pub name: String,
    pub run: fn(Target),
}

impl Case {
    /// Other processes would disturb a case that measures the device's free memory, or that faults it.
    pub fn runs_alone(&self) -> bool {
        self.name.starts_with("footprint::")
    }

    /// It takes minutes, and runs only when a filter names it.
    pub fn is_long(&self) -> bool {
        self.name.contains("::soak")
    }
}

/// Lists a file's cases. Each takes a [`Rig`] or, after `;`, a [`Target`] that has no context yet.
macro_rules! cases {
    ($($with_rig:ident),* $(; $($without:ident),*)?) => {
        pub const CASES: &[(&str, fn(Target))] = &[
            $((stringify!($with_rig), |target| $with_rig(&Rig::new(target))),)*
            $($((stringify!($without), $without),)*)?
        ];
    };
}

macro_rules! subjects {
    ($($subject:ident),*) => {
        pub fn all() -> Vec<Case> {
            let subjects = [$((stringify!($subject), $subject::CASES)),*];
            let named = |subject, &(name, run)| Case { name: format!("{subject}::{name}"), run };
            subjects.into_iter().flat_map(|(subject, cases)| cases.iter().map(move |case| named(subject, case))).collect()
        }
    };
}

mod arguments;
mod buffer;
mod callback;
mod command_buffer;
mod copy;
mod cuda;
mod device;
mod errors;
mod event;
mod footprint;
mod free;
mod gate;
mod image;
mod kernel;
mod native;
mod pool;
mod process;
mod program;
mod queries;
mod queue;
mod random;
mod scale;
mod spirv;
mod threads;
mod usm;

subjects!(
    arguments,
    buffer,
    callback,
    command_buffer,
    copy,
    cuda,
    device,
    errors,
    event,
    footprint,
    free,
    image,
    kernel,
    native,
    pool,
    process,
    program,
    queries,
    queue,
    random,
    scale,
    spirv,
    threads,
    usm
);

const OUT_OF_ORDER: ur_queue_flags_t = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE;

/// Both kinds of queue.
const ORDERS: [ur_queue_flags_t; 2] = [ur_queue_flags_t::NONE, OUT_OF_ORDER];

fn counting(count: usize) -> Vec<i32> {
    (0..count as i32).collect()
}

fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(count as u64).fill(&mut bytes);
    bytes
}

#[track_caller]
fn mentions(sentence: impl AsRef<str>, part: &str) {
    assert!(!part.is_empty(), "every sentence mentions the empty string");
    assert!(
        sentence.as_ref().contains(part),
        "{:?} does not mention {part:?}",
        sentence.as_ref()
    );
}

/// Checks that retain and release change a reference count, then releases the object.
macro_rules! counts_references {
    ($handle:expr, $retain:ident, $release:ident, $query:ident, $name:ident) => {{
        let handle = $handle;
        let before: u32 = ask!($query(handle, $name)).value();
        ok!($retain(handle));
        ask!($query(handle, $name)).is(before + 1);
        ok!($release(handle));
        ask!($query(handle, $name)).is(before);
        ok!($release(handle));
    }};
}

use counts_references;
