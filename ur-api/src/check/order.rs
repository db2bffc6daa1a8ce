//! Which of several faults of one call is reported.
//!
//! Intel's header lists each function's errors in an order, and its validation layer reports the
//! first. The fast checks go by parameter instead. So a call that has failed them is checked again,
//! once for each [`Stage`].

use crate::reflect::{Field, Record, Role, Type};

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
    /// Of null pointers and unknown values, the header lists first whichever an earlier parameter
    /// can be.
    pub(crate) fn in_order(arguments: &Record) -> [Self; 6] {
        let mut stages = [
            Self::NullHandles,
            Self::NullPointers,
            Self::Enumerations,
            Self::Answers,
            Self::ForeignHandles,
            Self::WaitLists,
        ];
        if arguments.fields.iter().find_map(first_stage) == Some(Self::Enumerations) {
            stages.swap(1, 2);
        }
        stages
    }
}

/// Whether a parameter can first be a null pointer or an unknown value, if it can be either.
fn first_stage(parameter: &Field) -> Option<Stage> {
    match parameter.ty {
        Type::Pointer(_) if !parameter.role.has(Role::OPTIONAL) => Some(Stage::NullPointers),
        _ if parameter.role.has(Role::CALLBACK) => Some(Stage::NullPointers),
        Type::Pointer(Type::Struct(record)) if record.fields.iter().any(is_checked_enum) => {
            Some(Stage::Enumerations)
        }
        _ if is_checked_enum(parameter) => Some(Stage::Enumerations),
        _ => None,
    }
}

fn is_checked_enum(field: &Field) -> bool {
    matches!(field.ty, Type::Enum(_) | Type::Flags(_)) && !field.role.has(Role::UNCHECKED)
}
