//! Follows what each call makes, retains and releases, and refuses the use of what is gone.
//!
//! The roles in the API table say which of these a call does. Following is on with any layer, since
//! the leak and bounds checks read the same record. A sound program must never be refused, so every
//! doubt, such as an address that may have been reused, goes in the program's favour.

use super::inputs::{self, Input};
use super::objects::{Key, OBJECTS, Objects, allocation_at, kind_of};
use super::{addresses, log};
use ur_api::call::*;
use ur_api::error::{Error, Result};
use ur_api::reflect::{Arguments, Field, Role, Type};
use ur_api::*;

/// Refuses a handle that is gone. It follows none, so it can come before the table's checks.
pub fn ensure_handles_are_alive(call: Arguments) -> Result {
    for input in inputs::all(call) {
        // An adapter's handle stays valid after its last release.
        if input.key.is_memory() || input.key.is_adapter() {
            continue;
        }
        if let Some(error) = misuse(call, input) {
            return Err(error);
        }
    }
    Ok(())
}

/// Refuses a pointer to freed USM. Unlike a handle's, its address may since have become any other
/// memory.
///
/// # Safety
/// The call's handles are live.
pub unsafe fn ensure_memory_is_alive(call: Arguments) -> Result {
    for input in inputs::all(call) {
        if !input.key.is_memory() {
            continue;
        }
        let Some(error) = misuse(call, input) else {
            continue;
        };
        let address = input.key.address;
        let is_reused = allocation_at(address).is_some()
            // SAFETY: the call's handles are live.
            || unsafe { addresses::is_usm(call, address) }
            || (!input.role.has(Role::USM_ONLY) && addresses::is_readable(address));
        if is_reused {
            continue;
        }
        if !input.role.has(Role::KERNEL_ARGUMENT) {
            return Err(error);
        }
        // A kernel may be handed a pointer that it does not follow, so this is only a warning.
        let message = format!("{}: {error}", call.function.name);
        log(UR_LOGGER_LEVEL_WARN, &message);
    }
    Ok(())
}

/// The error for using this input, if the program has released it.
fn misuse(call: Arguments, input: Input) -> Option<Error> {
    let made_by = OBJECTS.lock().origin_if_released(input.key)?.to_owned();
    let fault = if released_by(call) == Some(input.key) {
        "double release"
    } else {
        "use after release"
    };
    let name = if input.role.has(Role::KERNEL_ARGUMENT) {
        "a kernel argument"
    } else {
        input.name
    };
    let Key { kind, address } = input.key;
    Some(error!(
        input.key.code_when_gone()?,
        "{fault}: {name} is the {kind} {address:#x}, which is gone; it came from {made_by}"
    ))
}

fn released_by(call: Arguments) -> Option<Key> {
    inputs::with_role(call, Role::RELEASE)
}

/// Makes the call, and notes what it makes, retains and releases.
///
/// # Safety
/// `run` makes this call, so that its outputs are written if it succeeds.
pub unsafe fn follow(call: Arguments, run: &dyn Fn() -> ur_result_t) -> ur_result_t {
    // This comes first, because another thread may get the address as soon as it is free.
    let released = released_by(call);
    let before_release = released.and_then(|key| OBJECTS.lock().release(key));
    let result = run();
    let mut objects = OBJECTS.lock();
    if result == UR_RESULT_SUCCESS {
        // SAFETY: the call has succeeded.
        unsafe { note_success(call, &mut objects) };
    } else if let Some((key, before)) = released.zip(before_release) {
        objects.restore(key, before);
    } else if matches!(call.function.id, urProgramLink::ID | urProgramLinkExp::ID) {
        // A failed link may still give a program, at the address of one that is gone.
        objects.forget_released(kind_of::<ur_program_handle_t>());
    }
    result
}

/// # Safety
/// The call has succeeded.
unsafe fn note_success(call: Arguments, objects: &mut Objects) {
    if let Some(key) = inputs::with_role(call, Role::RETAIN) {
        objects.retain(key);
    }
    if let Some(callback) = call.downcast::<urEventSetCallback>() {
        objects.lend(Key::of(callback.hEvent));
    }
    for field in call.function.arguments.fields {
        if !field.role.has(Role::OUT) {
            continue;
        }
        // The answer to a query never carries a reference.
        let is_borrowed = field.role.has(Role::BORROWED) || field.tag.is_some();
        // SAFETY: the field is an output of the call, which has succeeded.
        for key in unsafe { outputs(call, field, objects) } {
            if is_borrowed || is_signalled(call, key, objects) {
                objects.borrow(key);
            } else {
                // SAFETY: the field is an output of the call, which has succeeded.
                let bytes = unsafe { allocated_bytes(call, field) };
                objects.receive(key, bytes, || ur_trace::describe(call));
            }
        }
    }
}

/// Whether a barrier has signalled an event that the program holds. It leaves a reusable event in
/// its output, and a new event cannot have the address of one that is held.
fn is_signalled(call: Arguments, event: Key, objects: &Objects) -> bool {
    call.function.id == urEnqueueEventsWaitWithBarrierExt::ID && objects.is_held(event)
}

/// The tracked objects that a call has written to one of its outputs.
///
/// # Safety
/// `field` is an output of the call, which has succeeded.
unsafe fn outputs(call: Arguments, field: &Field, objects: &mut Objects) -> Vec<Key> {
    let record = call.as_ptr();
    // SAFETY: the field belongs to the call's record.
    let kind = match (unsafe { field.payload(record) }, field.ty) {
        (Some(Type::Handle(kind)), _) | (_, Type::Pointer(Type::Handle(kind))) => *kind,
        _ if field.role.has(Role::USM) => Key::MEMORY,
        _ => return Vec::new(),
    };
    // SAFETY: the field is a pointer in the call's record.
    let first = unsafe { *record.add(field.offset).cast::<*const usize>() };
    if first.is_null() {
        return Vec::new();
    }
    let mut count = 1;
    if let Some(room) = field.count {
        // SAFETY: the field is an output list of handles, and the call has succeeded.
        let Some(length) = (unsafe { list_length(call) }) else {
            // Nothing says which entries were written, and any may reuse a released address.
            objects.forget_released(kind);
            return Vec::new();
        };
        // SAFETY: the count belongs to the call's record.
        count = length.min(unsafe { room.read(record) });
    }
    let mut keys = Vec::new();
    for index in 0..count {
        // SAFETY: the call has written this many handles or addresses there.
        let address = unsafe { first.add(index).read_unaligned() };
        let key = Key { kind, address };
        if address != 0 && key.code_when_gone().is_some() {
            keys.push(key);
        }
    }
    keys
}

/// How many entries the call had for its output list, if it was asked.
///
/// # Safety
/// The call has an output list of handles, and has succeeded.
unsafe fn list_length(call: Arguments) -> Option<usize> {
    let last = call.function.arguments.fields.last()?;
    if !matches!(last.ty, Type::Pointer(Type::Unsigned(4))) {
        return None;
    }
    // SAFETY: the field is a pointer in the record, to a number that the call has written.
    let length = unsafe { (*call.as_ptr().add(last.offset).cast::<*const u32>()).as_ref() };
    length.map(|&length| length as usize)
}

/// The size of the allocation that an output has received.
///
/// # Safety
/// `field` is an output of the call, which has succeeded.
unsafe fn allocated_bytes(call: Arguments, field: &Field) -> Option<usize> {
    if let Some(pitched) = call.downcast::<urUSMPitchedAllocExp>() {
        // SAFETY: the call has written its pitch there.
        let pitch = unsafe { pitched.pResultPitch.as_ref() }?;
        return pitch.checked_mul(pitched.height);
    }
    // SAFETY: the size belongs to the call's record.
    Some(unsafe { field.size?.read(call.as_ptr()) })
}
