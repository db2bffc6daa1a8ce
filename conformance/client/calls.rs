//! Calls to the loader. A result that a case does not expect is a panic.
//!
//! Each macro takes a call as C would write it, and calls the current loader. Most supply the last
//! arguments themselves:
//!
//! | Macro | Supplies | Expects | Gives |
//! |---|---|---|---|
//! | `call!` | | | The result |
//! | `ok!` | | Success | |
//! | `fails!` | | The given code | The error's message |
//! | `make!` | The output | Success | The output |
//! | `try_enqueue!` | No wait list and no event | | The result |
//! | `enqueue!` | No wait list and no event | Success | |
//! | `enqueue_fails!` | No wait list and no event | The given code | The error's message |
//! | `event!` | A wait list and the event | Success | The event |
//! | `append!` | Sync points and the rest | Success | The command's sync point |
//! | `ask!` | A query's buffer and sizes | | An [`InfoQuery`] |

use crate::prelude::*;
use std::path::Path;
use std::sync::RwLock;
use ur_api::client::Client;

/// The exit status of a case that the device cannot run.
pub const SKIPPED: i32 = 77;

/// Comes before the reason in the output of such a case.
pub const SKIP_PREFIX: &str = "the case is skipped: ";

/// For a command's `blocking` argument.
pub const BLOCKING: ur_bool_t = ur_bool_t(1);
/// For a command's `blocking` argument.
pub const NON_BLOCKING: ur_bool_t = ur_bool_t(0);

static CURRENT: RwLock<Option<&'static Client>> = RwLock::new(None);

/// Opens and initialises a loader, and makes it the one that the macros call.
pub fn open(path: &Path) -> anyhow::Result<&'static Client> {
    // SAFETY: the path is the installed loader's, or one that the user has named as a loader, so
    // its functions have the API's signatures.
    let client = unsafe { Client::open(path)? };
    let client = &*Box::leak(Box::new(client));
    choose(client);
    let result = call!(urLoaderInit(Default::default(), Default::default()));
    anyhow::ensure!(
        result == UR_RESULT_SUCCESS,
        "urLoaderInit of {} returns {result:?}",
        path.display()
    );
    Ok(client)
}

/// Makes an open loader the one that the macros call, on every thread.
pub fn choose(client: &'static Client) {
    *CURRENT.write().unwrap() = Some(client);
}

pub fn current() -> &'static Client {
    CURRENT.read().unwrap().expect("a loader is open")
}

/// Ends a case that the device cannot run. The lists of expected skips quote the reason.
pub fn skip(reason: &str) -> ! {
    println!("{SKIP_PREFIX}{reason}");
    std::process::exit(SKIPPED)
}

/// What `urAdapterGetLastError` says of this thread's last failure.
pub struct LastError {
    pub message: String,
    pub driver_code: i32,
}

pub fn last_error() -> LastError {
    let mut adapter = Default::default();
    let mut message = c"".as_ptr();
    let mut driver_code = 0;
    call!(urAdapterGet(1, &mut adapter, null_mut()));
    call!(urAdapterGetLastError(
        adapter,
        &mut message,
        &mut driver_code
    ));
    // SAFETY: the pointer is the empty literal's or the runtime's, which keeps its C string until
    // this thread fails again.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy().into();
    call!(urAdapterRelease(adapter));
    LastError {
        message,
        driver_code,
    }
}

pub fn last_message() -> String {
    last_error().message
}

/// Panics, with the runtime's message, if `call` has not given the expected result.
#[track_caller]
pub fn expect(expected: ur_result_t, result: ur_result_t, call: &str) {
    assert!(
        result == expected,
        "{call} returns {result:?}, not {expected:?}: {}",
        last_message()
    );
}

/// A slice as the API takes it, which wants a null pointer for an empty list.
pub fn list_pointer<T>(list: &[T]) -> *const T {
    if list.is_empty() {
        null()
    } else {
        list.as_ptr()
    }
}

/// Makes a call, and gives its result.
#[macro_export]
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let client = $crate::calls::current();
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        // SAFETY: the case passes arguments that are valid, or that the runtime must refuse. If
        // either is wrong, the harm stays in the case's own process.
        let result = unsafe { client.$function($($argument),*) };
        result
    }};
}

use crate::call;

/// Makes a call that must succeed.
#[macro_export]
macro_rules! ok {
    ($function:ident $arguments:tt) => {{
        let result = call!($function $arguments);
        $crate::calls::expect(UR_RESULT_SUCCESS, result, stringify!($function))
    }};
}

/// Makes a call that must fail with this code, and gives the error's message.
#[macro_export]
macro_rules! fails {
    ($code:expr, $function:ident $arguments:tt) => {{
        $crate::calls::expect($code, call!($function $arguments), stringify!($function));
        $crate::calls::last_message()
    }};
}

/// Supplies the last argument, an output, and gives its value.
#[macro_export]
macro_rules! make {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut made = Default::default();
        ok!($function($($argument,)* &raw mut made));
        made
    }};
}

/// Supplies an empty wait list, asks for no event, and gives the result.
#[macro_export]
macro_rules! try_enqueue {
    ($function:ident($($argument:expr),* $(,)?)) => {
        call!($function($($argument,)* 0, null(), null_mut()))
    };
}

/// As [`try_enqueue`], for a command that must be accepted.
#[macro_export]
macro_rules! enqueue {
    ($function:ident($($argument:expr),* $(,)?)) => {
        ok!($function($($argument,)* 0, null(), null_mut()))
    };
}

/// As [`try_enqueue`], for a command that must fail with this code. Gives the error's message.
#[macro_export]
macro_rules! enqueue_fails {
    ($code:expr, $function:ident($($argument:expr),* $(,)?)) => {
        fails!($code, $function($($argument,)* 0, null(), null_mut()))
    };
}

/// Queues a command, and gives its event. The events to wait for follow the call, either one by
/// one or as a slice after `;`.
#[macro_export]
macro_rules! event {
    ($function:ident($($argument:expr),* $(,)?); $after:expr) => {{
        let after: &[ur_event_handle_t] = $after;
        make!($function($($argument,)* after.len() as u32, $crate::calls::list_pointer(after)))
    }};
    ($function:ident $arguments:tt $(, $after:expr)*) => {
        event!($function $arguments; &[$($after),*])
    };
}

/// Appends a command to a command buffer, and gives its sync point. The sync points to wait for
/// follow the call, either one by one or as a slice after `;`.
#[macro_export]
macro_rules! append {
    ($function:ident($($argument:expr),* $(,)?); $after:expr) => {{
        let after: &[u32] = $after;
        let mut sync_point = 0u32;
        ok!($function(
            $($argument,)*
            after.len() as u32,
            $crate::calls::list_pointer(after),
            0,
            null(),
            &mut sync_point,
            null_mut(),
            null_mut()
        ));
        sync_point
    }};
    ($function:ident $arguments:tt $(, $after:expr)*) => {
        append!($function $arguments; &[$($after),*])
    };
}

/// Binds the leading arguments of a `ur*GetInfo` function.
#[macro_export]
macro_rules! ask {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::prelude::InfoQuery::new(
            stringify!($function),
            |capacity: usize, value: *mut c_void, size: *mut usize| {
                call!($function($($argument,)* capacity, value, size))
            },
        )
    };
}
