//! A failure, and the per-thread slot that `urAdapterGetLastError` reads.

use crate::*;
use std::cell::RefCell;
use std::ffi::CString;
use std::fmt;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

const CLAUSE_SEPARATOR: &str = "; ";

/// A result code with a sentence that names the cause and what to do.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: ur_result_t,
    message: String,
    /// Where the cause ends in `message`, if advice follows it.
    cause_end: Option<usize>,
    driver_code: i32,
}

impl Error {
    #[cold]
    pub fn new(code: ur_result_t, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            code,
            message: message.into(),
            cause_end: None,
            driver_code: 0,
        }))
    }

    #[cold]
    pub fn unsupported(what: &str) -> Self {
        Self::new(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            format!("this adapter does not support {what}"),
        )
    }

    /// For a caught panic.
    pub fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        let text = text.unwrap_or("no message");
        let cause = format!("internal error (a panic: {text})");
        Self::new(UR_RESULT_ERROR_UNKNOWN, cause).with_advice("please report it")
    }

    pub fn with_driver_code(mut self, code: i32) -> Self {
        self.0.driver_code = code;
        self
    }

    pub fn with_code(mut self, code: ur_result_t) -> Self {
        self.0.code = code;
        self
    }

    /// Adds a further clause to the sentence.
    pub fn and(mut self, more: impl fmt::Display) -> Self {
        self.0.message += &format!("{CLAUSE_SEPARATOR}{more}");
        self
    }

    /// Ends the sentence with what the user should do. `urinfo --doctor` shows that part as the next
    /// step when an adapter cannot start.
    pub fn with_advice(mut self, advice: impl fmt::Display) -> Self {
        self.0.cause_end.get_or_insert(self.0.message.len());
        self.and(advice)
    }

    /// The sentence without what [`Self::with_advice`] added.
    pub fn cause(&self) -> &str {
        let end = self.0.cause_end.unwrap_or(self.0.message.len());
        &self.0.message[..end]
    }

    /// What [`Self::with_advice`] added.
    pub fn advice(&self) -> Option<&str> {
        Some(&self.0.message[self.0.cause_end? + CLAUSE_SEPARATOR.len()..])
    }

    pub fn code(&self) -> ur_result_t {
        self.0.code
    }

    pub fn driver_code(&self) -> i32 {
        self.0.driver_code
    }

    /// Makes this the calling thread's last error in this library, and returns its code.
    #[cold]
    pub fn report(self) -> ur_result_t {
        let Details {
            code,
            message,
            driver_code,
            ..
        } = *self.0;
        let message = CString::new(message.replace('\0', "\u{fffd}")).ok();
        // The slot is gone while the thread exits; the code still reaches the caller.
        let _ = LAST.try_with(|last| last.replace(message.map(|message| (message, driver_code))));
        code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

thread_local!(static LAST: RefCell<Option<(CString, i32)>> = const { RefCell::new(None) });

/// The sentence and driver code last reported on this thread, valid until the next one is.
pub fn last() -> Option<(*const c_char, i32)> {
    LAST.try_with(|last| {
        last.borrow()
            .as_ref()
            .map(|(message, code)| (message.as_ptr(), *code))
    })
    .ok()?
}

/// A copy of what [`last`] points to.
pub fn last_sentence() -> Option<(String, i32)> {
    LAST.try_with(|last| {
        last.borrow()
            .as_ref()
            .map(|(message, code)| (message.to_string_lossy().into(), *code))
    })
    .ok()?
}

/// Runs the body of a C function: no panic leaves it, and a failure becomes the last error.
#[inline(always)]
pub fn boundary(body: impl FnOnce() -> Result) -> ur_result_t {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)) {
        Ok(Ok(())) => UR_RESULT_SUCCESS,
        Ok(Err(error)) => error.report(),
        Err(payload) => Error::from_panic(payload).report(),
    }
}

/// An [`Error`] with a formatted sentence: `error!(UR_RESULT_ERROR_INVALID_SIZE, "{size} is odd")`.
#[macro_export]
macro_rules! error {
    ($code:expr, $($sentence:tt)+) => {
        $crate::error::Error::new($code, format!($($sentence)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error::out_of_line(move || $crate::error!($($error)+)));
        }
    };
}

/// Keeps the formatting of a sentence out of the code that runs when all is well.
#[doc(hidden)]
#[cold]
#[inline(never)]
pub fn out_of_line(make: impl FnOnce() -> Error) -> Error {
    make()
}
