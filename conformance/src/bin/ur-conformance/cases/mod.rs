//! The cases, in a file for each subject. A case fails by panicking, crashing or hanging.

use ur_conformance::prelude::*;

pub struct Case {
    pub name: String,
    pub run: fn(Target),
}

impl Case {
    /// Other processes would disturb a case that measures time or the device's free memory, or that faults it.
    pub fn runs_alone(&self) -> bool {
        self.name.starts_with("footprint::") || self.name.starts_with("scale::")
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
mod command_buffer;
mod cuda;
mod device;
mod errors;
mod event;
mod footprint;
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
    command_buffer,
    cuda,
    device,
    errors,
    event,
    footprint,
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

fn wait(event: ur_event_handle_t) {
    ok!(urEventWait(1, &event));
}

fn is_complete(event: ur_event_handle_t) -> bool {
    let status = ask!(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS));
    status.value::<ur_event_status_t>() == UR_EVENT_STATUS_COMPLETE
}

/// Waits for something that must come about. If it does not, the runner's time limit ends the case.
fn eventually(holds: impl Fn() -> bool) {
    while !holds() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

#[track_caller]
fn mentions(sentence: impl AsRef<str>, part: &str) {
    assert!(sentence.as_ref().contains(part), "{:?} does not mention {part:?}", sentence.as_ref());
}

/// Holds a queue up, in a host task, until it is opened.
struct Gate {
    opened: &'static std::sync::OnceLock<()>,
    event: ur_event_handle_t,
}

impl Gate {
    fn close(rig: &Rig, queue: ur_queue_handle_t) -> Self {
        extern "C" fn hold(opened: *mut c_void) {
            Pointer::of(opened).on_host::<std::sync::OnceLock<()>>(1)[0].wait();
        }
        rig.need(UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP);
        let (task, opened) = (ur_exp_host_task_function_t(Some(hold)), &*Box::leak(Box::default()));
        Self { opened, event: event!(urEnqueueHostTaskExp(queue, task, Pointer::of(opened).raw(), null())) }
    }

    fn open(self) {
        self.opened.get_or_init(|| ());
    }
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
