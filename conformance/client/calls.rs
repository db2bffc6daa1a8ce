//! Calls to the loader. A result that a case does not expect is a panic.
//!
//! The macros hide `unsafe`: each case is a C program in Rust's syntax, and has a process to itself.

use crate::prelude::*;
use std::path::Path;
use std::sync::RwLock;
use ur_api::client::{self, Client, Query};

/// The exit status of a case that the device cannot run.
pub const SKIPPED: i32 = 77;

/// Comes before the reason in the output of such a case.
pub const SKIP_PREFIX: &str = "the case is skipped: ";

static CURRENT: RwLock<Option<&'static Client>> = RwLock::new(None);

/// Opens and initialises a loader, and makes it the one that the macros call.
pub fn open(path: &Path) -> anyhow::Result<&'static Client> {
    // SAFETY: the user names this file as a loader.
    let client = &*Box::leak(Box::new(unsafe { Client::open(path)? }));
    choose(client);
    let started = call!(urLoaderInit(Default::default(), Default::default()));
    anyhow::ensure!(
        started == UR_RESULT_SUCCESS,
        "urLoaderInit of {} returns {started:?}",
        path.display()
    );
    Ok(client)
}

pub fn choose(client: &'static Client) {
    *CURRENT.write().unwrap() = Some(client);
}

pub fn current() -> &'static Client {
    CURRENT.read().unwrap().expect("a loader is open")
}

/// Ends a case that the device cannot run.
pub fn skip(reason: &str) -> ! {
    println!("{SKIP_PREFIX}{reason}");
    std::process::exit(SKIPPED)
}

/// The sentence for this thread's last failure, and the driver's code.
pub fn last_error() -> (String, i32) {
    let (mut adapter, mut message, mut code) = (Default::default(), c"".as_ptr(), 0);
    call!(urAdapterGet(1, &mut adapter, null_mut()));
    call!(urAdapterGetLastError(adapter, &mut message, &mut code));
    // SAFETY: the message is a C string until this thread fails again.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy().into();
    call!(urAdapterRelease(adapter));
    (message, code)
}

#[track_caller]
pub fn expect(expected: ur_result_t, result: ur_result_t, call: &str) {
    assert!(
        result == expected,
        "{call} returns {result:?}, not {expected:?}: {}",
        last_error().0
    );
}

/// Makes a call, and gives its result.
#[macro_export]
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let client = $crate::calls::current();
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        // SAFETY: see the module's comment.
        let result = unsafe { client.$function($($argument),*) };
        result
    }};
}

use crate::call;

/// Makes a call that must succeed.
#[macro_export]
macro_rules! ok {
    ($function:ident $arguments:tt) => {
        $crate::calls::expect(UR_RESULT_SUCCESS, call!($function $arguments), stringify!($function))
    };
}

/// Makes a call that must fail with this code, and gives the sentence.
#[macro_export]
macro_rules! fails {
    ($code:expr, $function:ident $arguments:tt) => {{
        $crate::calls::expect($code, call!($function $arguments), stringify!($function));
        $crate::calls::last_error().0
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

/// Supplies an empty wait list, and asks for no event.
#[macro_export]
macro_rules! enqueue {
    ($function:ident($($argument:expr),* $(,)?)) => {
        ok!($function($($argument,)* 0, null(), null_mut()))
    };
}

/// Supplies a wait list, and gives the command's event.
#[macro_export]
macro_rules! event {
    ($function:ident($($argument:expr),* $(,)?) $(, $after:expr)*) => {{
        let after: &[ur_event_handle_t] = &[$($after),*];
        make!($function($($argument,)* after.len() as u32, $crate::calls::first(after)))
    }};
}

/// Appends a command to a command buffer, behind some sync points or after `;` a slice of them, and gives its own.
#[macro_export]
macro_rules! append {
    ($function:ident($($argument:expr),*); $after:expr) => {{
        let (after, mut point): (&[u32], u32) = ($after, 0);
        let list = $crate::calls::first(after);
        ok!($function($($argument,)* after.len() as u32, list, 0, null(), &mut point, null_mut(), null_mut()));
        point
    }};
    ($function:ident $arguments:tt $(, $after:expr)*) => {
        append!($function $arguments; &[$($after),*])
    };
}

/// Binds the leading arguments of a query.
#[macro_export]
macro_rules! ask {
    ($function:ident($($argument:expr),* $(,)?)) => {
        Ask(stringify!($function), |room: usize, to: *mut c_void, size: *mut usize| {
            call!($function($($argument,)* room, to, size))
        })
    };
}

/// An empty list is a null pointer.
pub fn first<T>(list: &[T]) -> *const T {
    if list.is_empty() {
        null()
    } else {
        list.as_ptr()
    }
}

pub struct Ask<F>(pub &'static str, pub F);

impl<F: Query> Ask<F> {
    pub fn bytes(&self) -> Result<Vec<u8>, ur_result_t> {
        client::array(&self.1)
    }

    #[track_caller]
    pub fn list<T: Default + Clone>(&self) -> Vec<T> {
        let answer = client::array(&self.1);
        expect(
            UR_RESULT_SUCCESS,
            answer.as_ref().err().copied().unwrap_or(UR_RESULT_SUCCESS),
            self.0,
        );
        answer.unwrap_or_default()
    }

    #[track_caller]
    pub fn value<T: Default + Clone>(&self) -> T {
        assert_eq!(
            self.list::<u8>().len(),
            size_of::<T>(),
            "the size of the answer from {}",
            self.0
        );
        self.list().remove(0)
    }

    #[track_caller]
    pub fn is<T: Default + Clone + PartialEq + std::fmt::Debug>(&self, expected: T) {
        assert_eq!(self.value::<T>(), expected, "the answer from {}", self.0);
    }

    /// An integer, boolean or set of flags of any width.
    #[track_caller]
    pub fn number(&self) -> u64 {
        self.list()[0]
    }

    #[track_caller]
    pub fn text(&self) -> String {
        CStr::from_bytes_until_nul(&self.list())
            .expect("a string ends in NUL")
            .to_string_lossy()
            .into()
    }
}
