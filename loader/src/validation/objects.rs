//! The objects and allocations that the program holds, and those that it has lately let go.
//!
//! What the layer has not seen being made is never refused.

use super::addresses;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use ur_api::call::*;
use ur_api::error::Result;
use ur_api::reflect::{Arguments, Field, Record, Role, Type};
use ur_api::*;

/// How many released objects are remembered.
const MOST_RELEASED: usize = 1 << 16;

const MEMORY: &str = "USM allocation";
const KERNEL_ARGUMENT: &str = "a kernel argument";
const ADAPTER: &str = "ur_adapter_handle_t";

/// The kinds that count references, with the code for one that is gone.
const COUNTED: &[(&str, ur_result_t)] = &[
    (MEMORY, UR_RESULT_ERROR_INVALID_MEM_OBJECT),
    (ADAPTER, ur_adapter_handle_t::INVALID),
    ("ur_device_handle_t", ur_device_handle_t::INVALID),
    ("ur_context_handle_t", ur_context_handle_t::INVALID),
    ("ur_queue_handle_t", ur_queue_handle_t::INVALID),
    ("ur_event_handle_t", ur_event_handle_t::INVALID),
    ("ur_mem_handle_t", ur_mem_handle_t::INVALID),
    ("ur_sampler_handle_t", ur_sampler_handle_t::INVALID),
    ("ur_program_handle_t", ur_program_handle_t::INVALID),
    ("ur_kernel_handle_t", ur_kernel_handle_t::INVALID),
    ("ur_usm_pool_handle_t", ur_usm_pool_handle_t::INVALID),
    (
        "ur_physical_mem_handle_t",
        ur_physical_mem_handle_t::INVALID,
    ),
    (
        "ur_exp_command_buffer_handle_t",
        ur_exp_command_buffer_handle_t::INVALID,
    ),
];

/// A kind and an address.
type Key = (&'static str, usize);

#[derive(Clone)]
struct Object {
    /// 0 once it is released.
    references: u32,
    bytes: Option<usize>,
    made_by: String,
    /// Counts all that were made.
    number: u64,
    /// A callback will be given this event, whether or not the program still holds it.
    is_lent: bool,
}

struct Objects {
    known: BTreeMap<Key, Object>,
    released: VecDeque<(Key, u64)>,
    made: u64,
}

static OBJECTS: Mutex<Objects> = Mutex::new(Objects {
    known: BTreeMap::new(),
    released: VecDeque::new(),
    made: 0,
});

/// Calls `visit` with each handle in a value, through its lists and structs.
unsafe fn handles(
    name: &'static str,
    ty: &Type,
    at: *const u8,
    count: usize,
    visit: &mut dyn FnMut(&'static str, Key),
) {
    // SAFETY: `at` points to a `ty`, and a plausible pointer in it to `count` values.
    unsafe {
        match *ty {
            Type::Handle(kind) => visit(name, (kind, at.cast::<usize>().read_unaligned())),
            Type::Pointer(inner @ (Type::Handle(_) | Type::Struct(_)))
                if check::is_plausible(*at.cast()) =>
            {
                (0..count).for_each(|index| {
                    handles(
                        name,
                        inner,
                        (*at.cast::<*const u8>()).add(index * inner.size()),
                        1,
                        visit,
                    )
                });
            }
            Type::Struct(record) => inputs(record, at, visit),
            _ => {}
        }
    }
}

unsafe fn inputs(record: &Record, at: *const u8, visit: &mut dyn FnMut(&'static str, Key)) {
    for field in record
        .fields
        .iter()
        .filter(|field| !field.role.has(Role::OUT))
    {
        // SAFETY: the field and its siblings lie in the record, and a union's tag names its member.
        unsafe {
            let member = match (field.ty, field.tag) {
                (Type::Union { members, .. }, Some(tag)) => members
                    .iter()
                    .find(|member| member.0 as usize == tag.read(at)),
                _ => None,
            };
            let (ty, place) = (
                member.map_or(field.ty, |member| member.2),
                at.add(field.offset),
            );
            if member.is_some_and(|member| member.1 == "pointer") {
                visit(KERNEL_ARGUMENT, (MEMORY, *place.cast()));
            }
            handles(
                field.name,
                ty,
                place,
                field.count.map_or(1, |count| count.read(at)),
                visit,
            );
        }
    }
}

/// The handles and kernel arguments of a call, each with the name of its parameter.
fn inputs_of(call: Arguments) -> Vec<(&'static str, Key)> {
    let mut used = Vec::new();
    // SAFETY: whoever made `call` vouches for it.
    unsafe {
        inputs(call.function.arguments, call.as_ptr(), &mut |name, key| {
            used.push((name, key))
        })
    };
    used
}

/// The error for using an object that the program has released.
fn misuse(call: Arguments, name: &str, key @ (kind, address): Key) -> Option<error::Error> {
    let made_by = OBJECTS
        .lock()
        .known
        .get(&key)
        .filter(|object| object.references == 0)?
        .made_by
        .clone();
    let fault = if released_by(call) == Some(key) {
        "double release"
    } else {
        "use after release"
    };
    let code = COUNTED.iter().find(|counted| counted.0 == kind)?.1;
    Some(error!(
        code,
        "{fault}: {name} is the {kind} {address:#x}, which is gone; it came from {made_by}"
    ))
}

/// Refuses a handle that is gone. It follows none, so it can come before the table's checks.
pub fn ensure_alive(call: Arguments) -> Result {
    let mut handles = inputs_of(call)
        .into_iter()
        .filter(|(_, key)| ![ADAPTER, MEMORY].contains(&key.0));
    handles
        .find_map(|(name, key)| misuse(call, name, key))
        .map_or(Ok(()), Err)
}

/// Refuses a pointer to freed USM. Unlike a handle's, its address may since have become any other memory.
pub fn ensure_memory_is_alive(call: Arguments) -> Result {
    // Asking what a pointer is does not use it.
    if call.function.id == urUSMGetMemAllocInfo::ID {
        return Ok(());
    }
    let mut used = inputs_of(call);
    used.extend(
        super::bounds::POINTERS
            .iter()
            .filter_map(|&name| Some((name, (MEMORY, call.get(name)?)))),
    );
    if call.function.id == urKernelSetArgPointer::ID {
        used.extend(
            call.get("pArgValue")
                .map(|address| (KERNEL_ARGUMENT, (MEMORY, address))),
        );
    }
    let must_be_usm = ["USMFree", "USMFill"]
        .iter()
        .any(|part| call.function.name.contains(part));
    for (name, key @ (_, address)) in used.into_iter().filter(|(_, key)| key.0 == MEMORY) {
        let Some(error) = misuse(call, name, key) else {
            continue;
        };
        if allocation_at(address).is_some()
            || addresses::is_usm(call, address)
            || !must_be_usm && addresses::is_readable(address)
        {
            continue;
        }
        if name != KERNEL_ARGUMENT {
            return Err(error);
        }
        // A kernel may be handed a pointer that it does not follow.
        super::log(
            UR_LOGGER_LEVEL_WARN,
            &format!("{}: {error}", call.function.name),
        );
    }
    Ok(())
}

fn with_role(call: Arguments, role: Role) -> Option<Key> {
    call.function
        .arguments
        .fields
        .iter()
        .find_map(|field| match field.ty {
            Type::Handle(kind) if field.role.has(role) => Some((*kind, call.get(field.name)?)),
            _ => None,
        })
}

fn released_by(call: Arguments) -> Option<Key> {
    match call.function.id {
        urUSMFree::ID | urEnqueueUSMFreeExp::ID => Some((MEMORY, call.get("pMem")?)),
        urUSMPoolDestroyExp::ID => Some(("ur_usm_pool_handle_t", call.get("hPool")?)),
        _ => with_role(call, Role::RELEASE),
    }
}

/// Makes the call, and notes what it makes, retains and releases.
pub fn follow(call: Arguments, run: &dyn Fn() -> ur_result_t) -> ur_result_t {
    // This comes first, because another thread may get the address as soon as it is free.
    let released = released_by(call).and_then(|key| Some((key, OBJECTS.lock().release(key)?)));
    let result = run();
    let mut objects = OBJECTS.lock();
    if result == UR_RESULT_SUCCESS {
        with_role(call, Role::RETAIN).map(|key| {
            objects
                .known
                .entry(key)
                .and_modify(|object| object.references += 1)
        });
        if let Some(event) = call
            .get("hEvent")
            .filter(|_| call.function.id == urEventSetCallback::ID)
        {
            objects
                .known
                .entry(("ur_event_handle_t", event))
                .and_modify(|event| event.is_lent = true);
        }
        call.function
            .arguments
            .fields
            .iter()
            .filter(|field| field.role.has(Role::OUT))
            .for_each(|field| objects.receive(call, field));
    } else if let Some((key, before)) = released {
        objects.known.insert(key, before);
    } else if call.function.name.starts_with("urProgramLink") {
        // A failed link may still give a program.
        objects
            .known
            .retain(|key, object| key.0 != "ur_program_handle_t" || object.references != 0);
    }
    result
}

impl Objects {
    /// Returns the object as it was.
    fn release(&mut self, key: Key) -> Option<Object> {
        let object = self
            .known
            .get_mut(&key)
            .filter(|object| object.references > 0)?;
        let before = object.clone();
        object.references -= 1;
        if object.references == 0 && object.is_lent {
            self.known.remove(&key);
        } else if object.references == 0 {
            self.released.push_back((key, before.number));
        }
        if self.released.len() > MOST_RELEASED
            && let Some((key, number)) = self.released.pop_front()
            && self
                .known
                .get(&key)
                .is_some_and(|object| object.number == number)
        {
            self.known.remove(&key);
        }
        Some(before)
    }

    /// Takes in an output of a call that has succeeded.
    fn receive(&mut self, call: Arguments, field: &Field) {
        let Some(output) = call
            .get::<*const usize>(field.name)
            .filter(|output| !output.is_null())
        else {
            return;
        };
        let fields = call.function.arguments.fields;
        // SAFETY: the call has written its output, and the tracer has had it write the length of a list.
        let made = unsafe {
            let answer = field.tag.and_then(|tag| {
                if let Type::Enum(names) = tag.ty {
                    (names.payload)(tag.read(call.as_ptr()) as u32)
                } else {
                    None
                }
            });
            let length = || {
                fields
                    .last()
                    .and_then(|last| call.get::<*const u32>(last.name)?.as_ref())
                    .map_or(0, |&length| length as usize)
            };
            let (kind, count) = match (answer, field.ty) {
                (Some(Type::Handle(kind)), _) | (_, Type::Pointer(Type::Handle(kind))) => (
                    *kind,
                    field
                        .count
                        .map_or(1, |room| room.read(call.as_ptr()).min(length())),
                ),
                _ if field.name == "ppMem" => (MEMORY, 1),
                _ => return,
            };
            (0..count).map(move |index| (kind, output.add(index).read_unaligned()))
        };
        let name = call.function.name;
        let is_borrowed = name.contains("Get") && call.function.id != urAdapterGet::ID
            || name.starts_with("urIPC")
            || name == "urDeviceCreateWithNativeHandle";
        for key in made.filter(|key| key.1 != 0 && COUNTED.iter().any(|counted| counted.0 == key.0))
        {
            match self.known.get_mut(&key) {
                Some(object) if object.references == 0 && is_borrowed => {
                    drop(self.known.remove(&key))
                }
                Some(object) if object.references > 0 && key.0 == ADAPTER && !is_borrowed => {
                    object.references += 1
                }
                _ if is_borrowed => {}
                _ => {
                    self.made += 1;
                    let (bytes, made_by) = (allocated_bytes(call), ur_trace::describe(call));
                    self.known.insert(
                        key,
                        Object {
                            references: 1,
                            bytes,
                            made_by,
                            number: self.made,
                            is_lent: false,
                        },
                    );
                }
            }
        }
    }
}

/// The size of what an allocation that has succeeded has made.
fn allocated_bytes(call: Arguments) -> Option<usize> {
    let pitched = || {
        // SAFETY: the call has written its pitch there.
        let pitch = unsafe { *call.get::<*const usize>("pResultPitch")?.as_ref()? };
        pitch.checked_mul(call.get("height")?)
    };
    call.get("size").or_else(pitched)
}

pub struct Allocation {
    pub bytes: usize,
    /// From the address that was asked about to the end.
    pub room: usize,
    pub made_by: String,
}

/// The live allocation that holds `address`.
pub fn allocation_at(address: usize) -> Option<Allocation> {
    let objects = OBJECTS.lock();
    let (&(_, start), object) = objects
        .known
        .range((MEMORY, 0)..=(MEMORY, address))
        .rev()
        .take(64)
        .find(|(_, object)| object.references > 0)?;
    let bytes = object.bytes?;
    let room = bytes
        .checked_sub(address - start)
        .filter(|&room| room > 0)?;
    Some(Allocation {
        bytes,
        room,
        made_by: object.made_by.clone(),
    })
}

/// A line for each object that the program still holds, oldest first.
pub fn take_leaks() -> Vec<String> {
    let mut leaks: Vec<_> = OBJECTS
        .lock()
        .known
        .extract_if(.., |_, object| object.references > 0)
        .collect();
    leaks.sort_by_key(|leak| leak.1.number);
    let line = |((kind, address), object): (Key, Object)| {
        format!(
            "leak: the {kind} {address:#x} has {} reference(s) at teardown; it came from {}",
            object.references, object.made_by
        )
    };
    leaks.into_iter().map(line).collect()
}
