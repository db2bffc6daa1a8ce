//! What a condition is given, and what it gives back.
//!
//! The table's `p` arrives as a [`Named`] value, `*p` as an `Option` of a reference, and `p[]` as a
//! slice. A condition only says what is wrong, because the result code stands in the table.

use ur_api::error::{Error, Result};
use ur_api::ur_result_t;

/// An argument with its parameter's name, which is only for sentences.
#[derive(Clone, Copy)]
pub struct Named<T> {
    pub name: &'static str,
    pub value: T,
}

pub fn named<T>(name: &'static str, value: T) -> Named<T> {
    Named { name, value }
}

/// A pointer that a condition may compare but not follow.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Address(pub usize);

impl Address {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

/// The entries of a list. A null one has none, whatever its count.
///
/// # Safety
/// `first` is null or points to `count` values that live for `'a`.
pub unsafe fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() {
        return &[];
    }
    // SAFETY: the pointer is not null, so `count` values lie there.
    unsafe { std::slice::from_raw_parts(first, count as usize) }
}

/// The error is a sentence that says what is wrong.
pub type Outcome = Result<(), String>;

/// Gives a failed condition its result code.
#[inline(never)]
pub fn or_else(outcome: Outcome, code: ur_result_t) -> Result {
    outcome.map_err(|sentence| Error::new(code, sentence))
}

/// Returns from a condition with a formatted sentence, unless the expression is true.
macro_rules! require {
    ($holds:expr, $($sentence:tt)+) => {
        if !$holds {
            return Err(format!($($sentence)+));
        }
    };
}
pub(super) use require;
