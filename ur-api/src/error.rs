//! A failure, and the per-thread slot that `urAdapterGetLastError` reads.
//!
//! Rust code passes an [`Error`] up to the C function's [`boundary`], which leaves the sentence in
//! the slot and returns the code. Each library that links this crate has a slot of its own.

use crate::*;
use std::cell::RefCell;
use std::ffi::CString;
use std::fmt;

/// A result whose error is, by default, this module's [`Error`].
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
    /// An error with no driver's code. [`error!`](crate::error!) also formats the message.
    #[cold]
    pub fn new(code: ur_result_t, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            code,
            message: message.into(),
            cause_end: None,
            driver_code: 0,
        }))
    }

    /// The error for a feature that the adapter lacks. `what` is a noun phrase, such as "images".
    #[cold]
    pub fn unsupported(what: &str) -> Self {
        Self::new(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            format!("this adapter does not support {what}"),
        )
    }

    /// The error for a panic that `catch_unwind` has stopped.
    pub fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        let text = match payload.downcast_ref::<String>() {
            Some(formatted) => formatted.as_str(),
            None => payload.downcast_ref().copied().unwrap_or("no message"),
        };
        let cause = format!("internal error (a panic: {text})");
        Self::new(UR_RESULT_ERROR_UNKNOWN, cause).with_advice("please report it")
    }

    /// Attaches the driver's own code, which `urAdapterGetLastError` gives with the sentence.
    pub fn with_driver_code(mut self, code: i32) -> Self {
        self.0.driver_code = code;
        self
    }

    /// Replaces the result code, and keeps the sentence.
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

    /// What the C function returns.
    pub fn code(&self) -> ur_result_t {
        self.0.code
    }

    /// The driver's own code, or 0 if there is none.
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
        let message = CString::new(message.replace('\0', "\u{fffd}")).unwrap_or_default();
        let reported = Reported {
            message,
            driver_code,
        };
        // The slot is gone while the thread exits; the code still reaches the caller.
        let _ = LAST.try_with(|last| last.replace(Some(reported)));
        code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

struct Reported {
    message: CString,
    driver_code: i32,
}

thread_local!(static LAST: RefCell<Option<Reported>> = const { RefCell::new(None) });

/// Reads this thread's last error. There is none while the thread exits.
fn read_last<T>(read: impl FnOnce(&Reported) -> T) -> Option<T> {
    LAST.try_with(|last| last.borrow().as_ref().map(read))
        .ok()?
}

/// The sentence and driver code last reported on this thread, valid until the next one is.
pub fn last() -> Option<(*const c_char, i32)> {
    read_last(|last| (last.message.as_ptr(), last.driver_code))
}

/// A copy of what [`last`] points to.
pub fn last_sentence() -> Option<(String, i32)> {
    read_last(|last| (last.message.to_string_lossy().into(), last.driver_code))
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

/// Returns an [`error!`](crate::error!) unless the condition holds.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_becomes_the_last_error_of_its_thread_alone() {
        let error = Error::new(UR_RESULT_ERROR_INVALID_SIZE, "a\0b").with_driver_code(3);
        assert_eq!(boundary(|| Err(error)), UR_RESULT_ERROR_INVALID_SIZE);
        assert_eq!(boundary(|| Ok(())), UR_RESULT_SUCCESS);
        assert_eq!(last_sentence(), Some(("a\u{fffd}b".into(), 3)));
        assert_eq!(std::thread::spawn(last_sentence).join().unwrap(), None);
    }

    #[test]
    fn a_panic_stops_at_the_boundary_with_its_message() {
        let literal: fn() -> Result = || panic!("seven");
        let formatted: fn() -> Result = || std::panic::panic_any(String::from("seven"));
        for body in [literal, formatted] {
            assert_eq!(boundary(body), UR_RESULT_ERROR_UNKNOWN);
            assert!(last_sentence().unwrap().0.contains("(a panic: seven)"));
        }
    }
}
