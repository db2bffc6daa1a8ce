//! The cases, in a file for each subject. A case fails by panicking, crashing or hanging.
//!
//! A case's name is `subject::function`. Filters, the lists of expected skips and the support table
//! use these names, so they stay as they are. Each case has a process and a context to itself, and
//! need not release what it makes.
//!
//! No case asserts on how long a call takes. To show that a command waits, it puts `Rig::slow`
//! before it and checks the values. To show that a call does not wait, it closes a [`Gate`].

use gate::{CloseGate, Gate};
use ur_conformance::prelude::*;

pub struct Case {
    pub name: String,
    pub run: fn(Target),
}

impl Case {
    /// Other processes would disturb a case that measures the device's free memory or faults it.
    pub fn runs_alone(&self) -> bool {
        self.name.starts_with("footprint::")
    }

    /// Such a case's SPIR-V is translated for every driver, unless the user has chosen a route.
    pub fn is_about_the_translator(&self) -> bool {
        self.name.starts_with("spvasm::")
    }

    /// The word that a filter must have for this case to run, if it does not run by default. A soak
    /// takes minutes, and the reference page speaks only of this project's adapters.
    pub fn keyword(&self) -> Option<&'static str> {
        if self.name.contains("::soak") {
            Some("soak")
        } else if self.name.starts_with("reference::") {
            Some("reference")
        } else {
            None
        }
    }
}

/// Lists a file's cases. Each takes a [`Rig`] or, after `;`, a [`Target`] that has no context yet.
macro_rules! cases {
    ($($with_rig:ident),* $(; $($with_target:ident),*)?) => {
        pub const CASES: &[(&str, fn(Target))] = &[
            $((stringify!($with_rig), |target| $with_rig(&Rig::new(target))),)*
            $($((stringify!($with_target), $with_target),)*)?
        ];
    };
}

/// Defines `all`, which gives the cases of these files.
macro_rules! subjects {
    ($($subject:ident),*) => {
        pub fn all() -> Vec<Case> {
            let mut cases = Vec::new();
            for (subject, functions) in [$((stringify!($subject), $subject::CASES)),*] {
                for &(function, run) in functions {
                    let name = format!("{subject}::{function}");
                    cases.push(Case { name, run });
                }
            }
            cases
        }
    };
}

/// Checks that retain and release change a reference count, and then releases the object.
macro_rules! counts_references {
    ($handle:expr, $retain:ident, $release:ident, $get_info:ident, $query:ident) => {{
        let handle = $handle;
        let before: u32 = ask!($get_info(handle, $query)).value();
        ok!($retain(handle));
        ask!($get_info(handle, $query)).is(before + 1);
        ok!($release(handle));
        ask!($get_info(handle, $query)).is(before);
        ok!($release(handle));
    }};
}

mod accuracy;
mod arguments;
mod bindless;
mod buffer;
mod callback;
mod command_buffer;
mod command_events;
mod copy;
mod cuda;
mod device;
mod dynamic_link;
mod errors;
mod event;
mod footprint;
mod free;
mod gate;
mod graph;
mod image;
mod kernel;
mod native;
mod pool;
mod process;
mod program;
mod queries;
mod queue;
mod random;
mod reference;
mod reusable_event;
mod sampling;
mod scale;
mod sharing;
mod spirv;
mod spvasm;
mod threads;
mod translated_kernel;
mod usm;

subjects!(
    accuracy,
    arguments,
    bindless,
    buffer,
    callback,
    command_buffer,
    command_events,
    copy,
    cuda,
    device,
    dynamic_link,
    errors,
    event,
    footprint,
    free,
    graph,
    image,
    kernel,
    native,
    pool,
    process,
    program,
    queries,
    queue,
    random,
    reference,
    reusable_event,
    sampling,
    scale,
    sharing,
    spirv,
    spvasm,
    threads,
    translated_kernel,
    usm
);

/// The flags for both kinds of queue.
const ORDERS: [ur_queue_flags_t; 2] = [IN_ORDER, OUT_OF_ORDER];

/// No device builds this image. It starts as PTX does, so that CUDA hands it to its compiler.
const BROKEN_IMAGE: &[u8] = b".version 7.0\nnonsense here;\n";

/// No enum or set of flags has this value.
const UNKNOWN_ENUMERATOR: usize = 0x7fff_fff0;

/// The numbers from 0 up.
fn counting(count: usize) -> Vec<i32> {
    (0..count as i32).collect()
}

/// The same count gives the same bytes.
fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(count as u64).fill(&mut bytes);
    bytes
}

/// Whole pages of zeroes in ordinary host memory, which last as long as the process.
fn host_pages(count: usize) -> Pointer {
    const PAGE: usize = 4096;
    let unaligned = Pointer::leak(vec![0u8; (count + 1) * PAGE]);
    Pointer(unaligned.0.next_multiple_of(PAGE))
}

/// Runs `work` on this many threads, each with its index, and waits for them all.
fn in_threads(count: usize, work: impl Fn(usize) + Sync) {
    let all_started = &std::sync::Barrier::new(count);
    let work = &work;
    std::thread::scope(|scope| {
        for index in 0..count {
            scope.spawn(move || {
                all_started.wait();
                work(index);
            });
        }
    });
}

/// Carries the bytes of an IPC handle to another process, as JSON.
const TOKEN_VARIABLE: &str = "UR_CONFORMANCE_TOKEN";

/// Starts the case again in another process, which must pass.
fn run_again_with_token(token: &[u8]) {
    let status = std::process::Command::new(std::env::current_exe().unwrap())
        .args(std::env::args_os().skip(1))
        .env(TOKEN_VARIABLE, serde_json::to_string(token).unwrap())
        .status();
    assert!(status.unwrap().success());
}

/// The token, in the process that [`run_again_with_token`] has started.
fn token_from_parent() -> Option<Vec<u8>> {
    let json = std::env::var(TOKEN_VARIABLE).ok()?;
    Some(serde_json::from_str(&json).unwrap())
}

#[track_caller]
fn mentions(message: impl AsRef<str>, part: &str) {
    let message = message.as_ref();
    assert!(!part.is_empty(), "every message mentions the empty string");
    assert!(
        message.contains(part),
        "{message:?} does not mention {part:?}"
    );
}
