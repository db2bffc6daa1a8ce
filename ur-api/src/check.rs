//! The argument checks that follow from the table. They run on every call, so all of it is inlined.

use crate::error::Error;
use crate::reflect::{Field, Record, Role, Type};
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
    /// With a stage, the violations of all others are passed over.
    stage: Option<Stage>,
}

/// The groups in which the header lists a function's conditions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    NullHandles,
    NullPointers,
    Enumerations,
    /// The size of a query's answer, and then where it goes.
    Answers,
    ForeignHandles,
    WaitLists,
}

impl Stage {
    /// Of null pointers and unknown values, the header lists first whichever an earlier parameter can be.
    pub(crate) fn in_order(arguments: &Record) -> [Self; 6] {
        let is_named = |field: &Field| {
            matches!(field.ty, Type::Enum(_) | Type::Flags(_)) && !field.role.has(Role::UNCHECKED)
        };
        let first_stage = |field: &Field| match field.ty {
            Type::Pointer(_) if !field.role.has(Role::OPTIONAL) => Some(Self::NullPointers),
            Type::Address if field.name.starts_with("pfn") => Some(Self::NullPointers),
            Type::Pointer(Type::Struct(record)) if record.fields.iter().any(is_named) => {
                Some(Self::Enumerations)
            }
            _ => is_named(field).then_some(Self::Enumerations),
        };
        let [second, third] = match arguments.fields.iter().find_map(first_stage) {
            Some(Self::Enumerations) => [Self::Enumerations, Self::NullPointers],
            _ => [Self::NullPointers, Self::Enumerations],
        };
        [
            Self::NullHandles,
            second,
            third,
            Self::Answers,
            Self::ForeignHandles,
            Self::WaitLists,
        ]
    }
}

pub type Verdict = Result<(), Violation>;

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

    #[inline(always)]
    fn stage_of(self, problem: Problem) -> Stage {
        match problem {
            _ if self.list_code().is_some() => Stage::WaitLists,
            _ if self.role.has(Role::OUT) && self.bytes.is_some() => Stage::Answers,
            Problem::NullHandle => Stage::NullHandles,
            Problem::UnknownValue => Stage::Enumerations,
            Problem::ForeignHandle(_) => Stage::ForeignHandles,
            _ => Stage::NullPointers,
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
            let length = if out {
                rule.bytes
            } else {
                rule.count.filter(|_| !dimensions)
            };
            let code = rule
                .list_code()
                .unwrap_or(UR_RESULT_ERROR_INVALID_NULL_POINTER);
            rule.require(false, Problem::NullPointer)?;
            return rule.expect(length.unwrap_or(0) == 0, Problem::LengthWithoutList(code));
        }
        if let Some(code) = rule.list_code() {
            rule.expect(rule.count != Some(0), Problem::ListWithoutLength(code))?;
        }
        if out {
            return rule.expect(
                rule.bytes != Some(0),
                Problem::ListWithoutLength(UR_RESULT_ERROR_INVALID_SIZE),
            );
        }
        let element = Rule {
            required: true,
            count: None,
            bytes: None,
            ..rule
        };
        for index in 0..if dimensions {
            0
        } else {
            rule.count.unwrap_or(1)
        } {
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

/// A link that fails must leave null or a program in its output, also when it never reaches the adapter.
///
/// # Safety
/// The call's output pointer is null or valid.
pub unsafe fn clear_linked_program<C: call::Call>(call: &C) {
    let call = call as &dyn std::any::Any;
    let plain = call
        .downcast_ref::<call::urProgramLink>()
        .map(|link| link.phProgram);
    let for_devices = call
        .downcast_ref::<call::urProgramLinkExp>()
        .map(|link| link.phProgram);
    // SAFETY: the caller vouches for the pointer.
    if let Some(output) = plain
        .or(for_devices)
        .and_then(|output| unsafe { output.as_mut() })
    {
        *output = ur_program_handle_t::default();
    }
}

/// An image's size along the three axes of a region, from its answers to `ask`.
pub fn image_extent(ask: impl Fn(ur_image_info_t) -> Option<usize>) -> Option<[usize; 3]> {
    // An image answers 0 for a dimension that it lacks. The layers of an array take the first such axis.
    let layers = ask(UR_IMAGE_INFO_ARRAY_SIZE).unwrap_or(0).max(1);
    Some(
        match [
            ask(UR_IMAGE_INFO_WIDTH)?,
            ask(UR_IMAGE_INFO_HEIGHT)?,
            ask(UR_IMAGE_INFO_DEPTH)?,
        ] {
            [width, 0, _] => [width, layers, 1],
            // Some drivers answer 1 instead, which leaves open whether the layers are rows or planes.
            [width, 1, 0 | 1] if layers > 1 => [width, layers, layers],
            [width, height, depth] => [width, height, depth.max(layers)],
        },
    )
}

/// Checks that a region lies inside an image of this extent.
pub fn image_region(origin: [usize; 3], size: [usize; 3], extent: [usize; 3]) -> error::Result {
    ensure!(
        (0..3).all(|axis| origin[axis].saturating_add(size[axis]) <= extent[axis]),
        UR_RESULT_ERROR_INVALID_SIZE,
        "the region {size:?} at {origin:?} passes the edge of the image, whose size is {extent:?}"
    );
    Ok(())
}
