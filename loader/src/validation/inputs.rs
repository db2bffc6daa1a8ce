//! Finds the objects and the memory that a call names, by the types and roles in the API table.
//!
//! Nothing here reads the object behind a handle, so it may run on a call whose handles are gone.
//! It follows only input pointers, which the contract of `Arguments::of` makes null or valid.

use super::objects::{Key, kind_of};
use ur_api::reflect::{Arguments, Field, Record, Reflect, Role, Type};
use ur_api::{Handle, check};

/// A handle or an address that a call is given.
#[derive(Clone, Copy)]
pub struct Input {
    /// The name of its parameter or field, for sentences.
    pub name: &'static str,
    pub role: Role,
    pub key: Key,
}

/// Every handle and every address that may be USM, also inside the call's lists and structs.
pub fn all(call: Arguments) -> Vec<Input> {
    let mut found = Vec::new();
    // SAFETY: the record is the one that the function describes, and its pointers are null or valid.
    unsafe { in_record(call.function.arguments, call.as_ptr(), &mut found) };
    found
}

/// The handle or address that is itself the argument for a parameter with this role.
pub fn with_role(call: Arguments, role: Role) -> Option<Key> {
    parameters(call)
        .find(|input| input.role.has(role))
        .map(|input| input.key)
}

/// The first argument that is a handle of this type.
pub fn first_handle<H: Handle + Reflect>(call: Arguments) -> Option<H> {
    let input = parameters(call).find(|input| input.key.kind == kind_of::<H>())?;
    let pointer = std::ptr::with_exposed_provenance_mut(input.key.address);
    Some(H::from_ptr(pointer))
}

/// The handles and addresses among the arguments themselves.
fn parameters(call: Arguments) -> impl Iterator<Item = Input> {
    let fields = call.function.arguments.fields.iter();
    fields.filter_map(move |field| {
        // SAFETY: the field lies in the call's record.
        unsafe { Place::of(field, call.as_ptr()).input() }
    })
}

/// A value in the program's memory, with what the table says of it.
#[derive(Clone, Copy)]
struct Place {
    name: &'static str,
    role: Role,
    ty: &'static Type,
    address: *const u8,
}

impl Place {
    fn of(field: &Field, record: *const u8) -> Self {
        Self {
            name: field.name,
            role: field.role,
            ty: field.ty,
            address: record.wrapping_add(field.offset),
        }
    }

    /// The value as an input, if it is a handle or may be USM.
    ///
    /// # Safety
    /// A value of its type lies at its address.
    unsafe fn input(self) -> Option<Input> {
        let Self { name, role, .. } = self;
        let may_be_usm = [Role::USM, Role::USM_ONLY, Role::KERNEL_ARGUMENT]
            .into_iter()
            .any(|kind| role.has(kind));
        let kind = match *self.ty {
            _ if role.has(Role::OUT) => return None,
            Type::Handle(kind) => kind,
            Type::Pointer(_) if may_be_usm => Key::MEMORY,
            _ => return None,
        };
        // SAFETY: a handle or a pointer lies there, which is one word.
        let address = unsafe { self.address.cast::<usize>().read_unaligned() };
        let key = Key { kind, address };
        Some(Input { name, role, key })
    }
}

/// # Safety
/// `start` points to a `record` whose plausible pointers are valid as the table describes them.
unsafe fn in_record(record: &Record, start: *const u8, found: &mut Vec<Input>) {
    for field in record.fields {
        if field.role.has(Role::OUT) {
            continue;
        }
        let mut place = Place::of(field, start);
        // SAFETY: the field and its siblings lie in the record, and a union's tag names its member.
        unsafe {
            if let Some(member) = field.member(start) {
                place.ty = member.ty;
                place.role = member.role;
            }
            let count = field.count.map_or(1, |count| count.read(start));
            in_value(place, count, found);
        }
    }
}

/// # Safety
/// A value of its type lies at the place. If it is a plausible pointer, `count` values lie there.
unsafe fn in_value(place: Place, count: usize, found: &mut Vec<Input>) {
    match *place.ty {
        // SAFETY: the struct lies at the place, and its pointers are the call's inputs.
        Type::Struct(record) => unsafe { in_record(record, place.address, found) },
        Type::Pointer(element @ (Type::Handle(_) | Type::Struct(_))) => {
            // SAFETY: a pointer lies at the place.
            let first = unsafe { place.address.cast::<*const u8>().read_unaligned() };
            if !check::is_plausible(first.cast()) {
                return;
            }
            for index in 0..count {
                let entry = Place {
                    ty: element,
                    address: first.wrapping_add(index * element.size()),
                    ..place
                };
                // SAFETY: the pointer is plausible, so `count` entries lie there.
                unsafe { in_value(entry, 1, found) };
            }
        }
        // SAFETY: a value of its type lies at the place.
        _ => found.extend(unsafe { place.input() }),
    }
}
