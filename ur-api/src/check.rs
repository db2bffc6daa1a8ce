//! The argument checks that follow from the table. They run on every call, so all of it is inlined.

use crate::error::Error;
use crate::reflect::Role;
use crate::*;

/// Decides whose handles a call may carry.
pub trait Owners {
    /// `word` is the first word of a handle's object, which identifies its adapter.
    fn accept(&mut self, word: usize) -> bool;
}

/// Accepts the handles of one adapter.
pub struct OwnedBy(pub usize);

impl Owners for OwnedBy {
    #[inline(always)]
    fn accept(&mut self, word: usize) -> bool {
        word == self.0
    }
}

pub trait Check {
    /// # Safety
    /// Every pointer and handle in `self` is null or points to what the table says.
    #[inline(always)]
    unsafe fn check(&self, _rule: Rule, _owners: &mut impl Owners) -> Verdict {
        Ok(())
    }
}

/// What the table and the other arguments demand of one value.
#[derive(Clone, Copy)]
pub struct Rule {
    name: &'static &'static str,
    role: Role,
    pub(crate) required: bool,
    pub(crate) count: Option<usize>,
    pub(crate) bytes: Option<usize>,
}

pub type Verdict = Result<(), Violation>;

#[derive(Clone, Copy)]
pub struct Violation {
    name: &'static &'static str,
    problem: Problem,
}

#[derive(Clone, Copy)]
pub(crate) enum Problem {
    NullHandle,
    ForeignHandle(ur_result_t),
    NullPointer,
    UnknownValue,
    LengthWithoutList(ur_result_t),
    ListWithoutLength(ur_result_t),
}

impl Rule {
    #[inline(always)]
    pub(crate) fn new(name: &'static &'static str, role: Role) -> Self {
        Self { name, role, required: !role.has(Role::OPTIONAL), count: None, bytes: None }
    }

    #[inline(always)]
    pub(crate) fn expect(self, holds: bool, problem: Problem) -> Verdict {
        if holds || self.role.has(Role::UNCHECKED) {
            Ok(())
        } else {
            unlikely();
            Err(Violation { name: self.name, problem })
        }
    }

    #[inline(always)]
    pub(crate) fn require(self, present: bool, problem: Problem) -> Verdict {
        self.expect(present || !self.required, problem)
    }

    /// The code that replaces all others for a list of things to wait for.
    #[inline(always)]
    fn list_code(self) -> Option<ur_result_t> {
        if self.role.has(Role::WAIT_LIST) {
            Some(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST)
        } else if self.role.has(Role::SYNC_POINTS) {
            Some(UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP)
        } else {
            None
        }
    }
}

#[cold]
fn unlikely() {}

/// Whether an object can lie at this address. Small integers and odd addresses are never followed.
#[inline(always)]
pub fn is_plausible(pointer: *const c_void) -> bool {
    pointer.addr() as isize >= 0x10000 && pointer.cast::<usize>().is_aligned()
}

#[inline(always)]
pub(crate) unsafe fn handle(
    pointer: *mut c_void,
    invalid: ur_result_t,
    rule: Rule,
    owners: &mut impl Owners,
) -> Verdict {
    // SAFETY: a handle that is not obviously wrong points to an object, whose first word is readable.
    if is_plausible(pointer) && owners.accept(unsafe { *pointer.cast::<usize>() }) {
        return Ok(());
    }
    match rule.list_code() {
        None if pointer.is_null() => rule.require(false, Problem::NullHandle),
        code => rule.expect(false, Problem::ForeignHandle(code.unwrap_or(invalid))),
    }
}

impl<T: Check> Check for *const T {
    #[inline(always)]
    unsafe fn check(&self, rule: Rule, owners: &mut impl Owners) -> Verdict {
        let (out, dimensions) = (rule.role.has(Role::OUT), rule.role.has(Role::DIMENSIONS));
        if self.is_null() {
            let length = if out { rule.bytes } else { rule.count.filter(|_| !dimensions) };
            let code = rule.list_code().unwrap_or(UR_RESULT_ERROR_INVALID_NULL_POINTER);
            rule.require(false, Problem::NullPointer)?;
            return rule.expect(length.unwrap_or(0) == 0, Problem::LengthWithoutList(code));
        }
        if let Some(code) = rule.list_code() {
            rule.expect(rule.count != Some(0), Problem::ListWithoutLength(code))?;
        }
        if out {
            return rule
                .expect(rule.bytes != Some(0), Problem::ListWithoutLength(UR_RESULT_ERROR_INVALID_SIZE));
        }
        let element = Rule { required: true, count: None, bytes: None, ..rule };
        for index in 0..if dimensions { 0 } else { rule.count.unwrap_or(1) } {
            // SAFETY: an input pointer that is not null points to `count` values.
            unsafe { (*self.add(index)).check(element, owners)? };
        }
        Ok(())
    }
}

impl<T: Check> Check for *mut T {
    #[inline(always)]
    unsafe fn check(&self, rule: Rule, owners: &mut impl Owners) -> Verdict {
        // SAFETY: the caller's promise.
        unsafe { self.cast_const().check(rule, owners) }
    }
}

impl<T, const N: usize> Check for [T; N] {}

impl From<Violation> for Error {
    #[cold]
    fn from(Violation { name, problem }: Violation) -> Self {
        let (code, complaint) = match problem {
            Problem::NullHandle => (UR_RESULT_ERROR_INVALID_NULL_HANDLE, "is null; pass a handle"),
            Problem::NullPointer => (UR_RESULT_ERROR_INVALID_NULL_POINTER, "is null; this call needs it"),
            Problem::ForeignHandle(code) => {
                (code, "is not a live handle of the adapter that this call goes to; check where it came from")
            }
            Problem::UnknownValue => (
                UR_RESULT_ERROR_INVALID_ENUMERATION,
                "has a value that ur_api.h does not define for its type",
            ),
            Problem::LengthWithoutList(code) => {
                (code, "is null, but its length is not 0; pass both or neither")
            }
            Problem::ListWithoutLength(code) => {
                (code, "is not null, but its length is 0; pass both or neither")
            }
        };
        Error::new(code, format!("{name} {complaint}"))
    }
}
