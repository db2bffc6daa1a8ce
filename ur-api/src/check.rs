//! The argument checks that are always on: null and foreign handles, null pointers, unknown enum
//! values, and lists that disagree with their lengths.
//!
//! Each type of the API implements [`Check`], and a record passes each of its fields a [`Rule`] made
//! from the table. The checks run on every launch, so all of this is inlined: a rule is a constant,
//! and a sound call pays only for its comparisons. Sentences are made only from a [`Violation`].

mod image;
mod order;
#[cfg(test)]
mod tests;

pub use image::{image_extent, image_region, pixel_bytes};
pub(crate) use order::Stage;

use crate::error::Error;
use crate::reflect::Role;
use crate::*;
use std::any::Any;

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

/// A type whose values can be checked. By default, every value passes.
pub trait Check {
    /// Checks this value, and the inputs that it points to.
    ///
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
    /// The second reference makes this one word, which keeps a `Violation` small.
    name: &'static &'static str,
    role: Role,
    pub(crate) required: bool,
    pub(crate) count: Option<usize>,
    pub(crate) bytes: Option<usize>,
    /// With a stage, the violations of all others are passed over.
    stage: Option<Stage>,
}

/// The outcome of the checks.
pub type Verdict = Result<(), Violation>;

/// A value that fails a check. Converting it to an [`Error`] gives its code and sentence.
#[derive(Clone, Copy)]
pub struct Violation {
    name: &'static &'static str,
    problem: Problem,
    stage: Stage,
}

impl Violation {
    /// Whether it is about the events or sync points that the call waits for.
    pub fn is_in_wait_list(&self) -> bool {
        self.stage == Stage::WaitLists
    }
}

/// What is wrong with a value, with the result code where that varies.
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
    /// The rule for a call's arguments as a whole.
    #[inline(always)]
    pub(crate) fn for_call(stage: Option<Stage>) -> Self {
        Self {
            name: &"",
            role: Role(0),
            required: true,
            count: None,
            bytes: None,
            stage,
        }
    }

    /// The rule for one field of the record that this rule is for.
    #[inline(always)]
    pub(crate) fn for_field(self, name: &'static &'static str, role: Role) -> Self {
        Self {
            name,
            role,
            required: !role.has(Role::OPTIONAL),
            ..Self::for_call(self.stage)
        }
    }

    /// Fails with `problem` unless the condition holds.
    #[inline(always)]
    pub(crate) fn expect(self, holds: bool, problem: Problem) -> Verdict {
        if holds || self.role.has(Role::UNCHECKED) {
            return Ok(());
        }
        unlikely();
        let stage = self.stage_of(problem);
        if self.stage.is_some_and(|wanted| wanted != stage) {
            return Ok(());
        }
        Err(Violation {
            name: self.name,
            problem,
            stage,
        })
    }

    /// Judges a value that is null, which fails with `problem` unless it is optional.
    #[inline(always)]
    pub(crate) fn allow_null(self, problem: Problem) -> Verdict {
        self.expect(!self.required, problem)
    }

    #[inline(always)]
    fn stage_of(self, problem: Problem) -> Stage {
        if self.list_code().is_some() {
            return Stage::WaitLists;
        }
        if self.role.has(Role::OUT) && self.bytes.is_some() {
            return Stage::Answers;
        }
        match problem {
            Problem::NullHandle => Stage::NullHandles,
            Problem::UnknownValue => Stage::Enumerations,
            Problem::ForeignHandle(_) => Stage::ForeignHandles,
            _ => Stage::NullPointers,
        }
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

    /// The length that must be 0 when a pointer is null. An optional work size may be left out at any
    /// number of dimensions, and an output list at any room.
    #[inline(always)]
    fn promised_length(self) -> Option<usize> {
        if self.role.has(Role::OUT) {
            self.bytes
        } else if self.role.has(Role::DIMENSIONS) {
            None
        } else {
            self.count
        }
    }
}

/// A call to this tells the compiler to lay the branch around it out of line.
#[cold]
fn unlikely() {}

/// Whether an object can lie at this address. Small integers and odd addresses are never followed.
#[inline(always)]
pub fn is_plausible(pointer: *const c_void) -> bool {
    pointer.addr() as isize >= 0x10000 && pointer.cast::<usize>().is_aligned()
}

/// Checks a handle whose type gives the code `invalid`.
///
/// # Safety
/// If `pointer` is plausible, a word can be read there.
#[inline(always)]
pub(crate) unsafe fn handle(
    pointer: *mut c_void,
    invalid: ur_result_t,
    rule: Rule,
    owners: &mut impl Owners,
) -> Verdict {
    // SAFETY: the pointer is plausible, so it is aligned and its first word is readable.
    if is_plausible(pointer) && owners.accept(unsafe { *pointer.cast::<usize>() }) {
        return Ok(());
    }
    match rule.list_code() {
        None if pointer.is_null() => rule.allow_null(Problem::NullHandle),
        code => rule.expect(false, Problem::ForeignHandle(code.unwrap_or(invalid))),
    }
}

impl<T: Check> Check for *const T {
    #[inline(always)]
    unsafe fn check(&self, rule: Rule, owners: &mut impl Owners) -> Verdict {
        let list_code = rule.list_code();
        if self.is_null() {
            rule.allow_null(Problem::NullPointer)?;
            let code = list_code.unwrap_or(UR_RESULT_ERROR_INVALID_NULL_POINTER);
            let length = rule.promised_length().unwrap_or(0);
            return rule.expect(length == 0, Problem::LengthWithoutList(code));
        }
        if let Some(code) = list_code {
            rule.expect(rule.count != Some(0), Problem::ListWithoutLength(code))?;
        }
        if rule.role.has(Role::OUT) {
            let problem = Problem::ListWithoutLength(UR_RESULT_ERROR_INVALID_SIZE);
            return rule.expect(rule.bytes != Some(0), problem);
        }
        // A work size may be shorter than its count says, and holds only plain numbers.
        if rule.role.has(Role::DIMENSIONS) {
            return Ok(());
        }
        let element = Rule {
            required: true,
            count: None,
            bytes: None,
            ..rule
        };
        for index in 0..rule.count.unwrap_or(1) {
            // SAFETY: an input pointer that is not null points to `count` values.
            unsafe { (*self.add(index)).check(element, owners) }?;
        }
        Ok(())
    }
}

impl<T: Check> Check for *mut T {
    #[inline(always)]
    unsafe fn check(&self, rule: Rule, owners: &mut impl Owners) -> Verdict {
        // SAFETY: it is the same address, so it is still null or points to what the table says.
        unsafe { self.cast_const().check(rule, owners) }
    }
}

impl<T, const N: usize> Check for [T; N] {}

impl From<Violation> for Error {
    #[cold]
    fn from(Violation { name, problem, .. }: Violation) -> Self {
        let (code, complaint) = match problem {
            Problem::NullHandle => (
                UR_RESULT_ERROR_INVALID_NULL_HANDLE,
                "is null; pass a handle",
            ),
            Problem::NullPointer => (
                UR_RESULT_ERROR_INVALID_NULL_POINTER,
                "is null; this call needs it",
            ),
            Problem::ForeignHandle(code) => (
                code,
                "is not a live handle of the adapter that this call goes to; check where it came from",
            ),
            Problem::UnknownValue => (
                UR_RESULT_ERROR_INVALID_ENUMERATION,
                "has a value that ur_api.h does not define for its type",
            ),
            Problem::LengthWithoutList(code) => (
                code,
                "is null, but its length is not 0; pass both or neither",
            ),
            Problem::ListWithoutLength(code) => (
                code,
                "is not null, but its length is 0; pass both or neither",
            ),
        };
        Error::new(code, format!("{name} {complaint}"))
    }
}

/// A link that fails must leave null or a program in its output, also when it never reaches the
/// adapter. This does nothing for any other call.
///
/// # Safety
/// The call's output pointer is null or valid.
pub unsafe fn clear_linked_program<C: call::Call>(call: &C) {
    let call = call as &dyn Any;
    let output = if let Some(link) = call.downcast_ref::<call::urProgramLink>() {
        link.phProgram
    } else if let Some(link) = call.downcast_ref::<call::urProgramLinkExp>() {
        link.phProgram
    } else {
        return;
    };
    // SAFETY: this is the call's output pointer, which is null or valid.
    if let Some(program) = unsafe { output.as_mut() } {
        *program = ur_program_handle_t::default();
    }
}
