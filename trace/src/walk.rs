//! Decodes the arguments of a call, by the API table, and hands each value to a [`Printer`].

use std::ffi::{c_char, c_void};
use ur_api::reflect::{Field, Names, Record, Reflect, Role, Type};
use ur_api::{ur_base_desc_t, ur_structure_type_t};

/// Longer lists, byte runs and strings, and deeper structs, are cut and marked as cut.
const LIST_LIMIT: usize = 64;
const BYTES_LIMIT: usize = 32;
const STRING_LIMIT: usize = 4096;
const DEPTH_LIMIT: usize = 8;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Address(usize),
    Bool(bool),
    Unsigned(u64),
    Signed(i32),
    Float(f32),
    Enum(u32, &'static Names),
    Flags(u32, &'static Names),
    String(&'a [u8], Cut),
    Bytes(&'a [u8], Cut),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Cut(pub bool);

#[derive(Clone, Copy)]
pub enum Group {
    /// What lies at this address: one value, or one list.
    Pointee {
        address: usize,
        is_list: bool,
    },
    Struct(&'static str),
    Union,
    List(Cut),
}

pub trait Printer {
    fn value(&mut self, value: Value);
    fn open(&mut self, group: Group);
    fn close(&mut self, group: Group);
    /// Announces the next field of a struct, or with no name the next entry of a list.
    fn member(&mut self, name: Option<&'static str>, first: bool);
}

/// Which outputs hold something.
#[derive(Clone, Copy)]
pub enum Outputs {
    Unwritten,
    /// With the number of entries or bytes that the call had to give, if it said so.
    Written(Option<usize>),
    /// No pointer may be followed, not even an input's.
    Unreachable,
}

pub struct Walk<'a, P> {
    printer: &'a mut P,
    outputs: Outputs,
    depth: usize,
}

/// What other fields say of a value.
#[derive(Clone, Copy, Default)]
struct Extent {
    count: Option<usize>,
    bytes: Option<usize>,
    tag: u32,
    payload: Option<&'static Type>,
}

/// # Safety
/// `at` points to a `T`, perhaps unaligned.
unsafe fn read<T>(at: *const u8) -> T {
    // SAFETY: the caller's promise.
    unsafe { at.cast::<T>().read_unaligned() }
}

impl<'a, P: Printer> Walk<'a, P> {
    pub fn new(printer: &'a mut P, outputs: Outputs) -> Self {
        Self {
            printer,
            outputs,
            depth: 0,
        }
    }

    /// # Safety
    /// `at` points to a `record` whose pointers are null or valid as the table describes them.
    pub unsafe fn fields(&mut self, record: &Record, at: *const u8) {
        // SAFETY: the caller's promise.
        unsafe { self.some_fields(record.fields, at) };
    }

    /// # Safety
    /// As for [`Self::fields`].
    #[inline]
    pub unsafe fn some_fields(&mut self, fields: &[Field], at: *const u8) {
        for field in fields {
            self.printer.member(Some(field.name), field.offset == 0);
            // SAFETY: the caller's promise.
            unsafe { self.field(field, at) };
        }
    }

    /// # Safety
    /// `bytes` is what a query of the type `ty` returned.
    pub unsafe fn answer(&mut self, ty: &Type, bytes: &[u8]) {
        if bytes.len() >= ty.size() || matches!(ty, Type::Array(_, None)) {
            // SAFETY: the bytes hold a whole value.
            unsafe {
                self.value(
                    ty,
                    bytes.as_ptr(),
                    Extent {
                        bytes: Some(bytes.len()),
                        ..Extent::default()
                    },
                )
            };
        }
    }

    unsafe fn field(&mut self, field: &Field, record: *const u8) {
        // SAFETY: the field and its siblings lie inside the record.
        unsafe {
            let at = record.add(field.offset);
            match (field.ty, self.outputs) {
                (Type::Pointer(_), Outputs::Unreachable) => {
                    return self.printer.value(Value::Address(read(at)));
                }
                (Type::Pointer(_) | Type::Union { .. }, _) => {}
                (plain, _) => return self.value(plain, at, Extent::default()),
            }
            let mut extent = Extent {
                count: field.count.map(|count| count.read(record)),
                bytes: field.bytes.map(|bytes| bytes.read(record)),
                ..Extent::default()
            };
            if let Some(tag) = field.tag
                && let Type::Enum(names) = tag.ty
            {
                extent.tag = tag.read(record) as u32;
                extent.payload = (names.payload)(extent.tag);
            }
            let limit = match self.outputs {
                _ if field.role.has(Role::DIMENSIONS) && !field.role.has(Role::OUT) => 3,
                _ if !field.role.has(Role::OUT) => usize::MAX,
                Outputs::Written(available) => available.unwrap_or(usize::MAX),
                _ => return self.printer.value(Value::Address(read(at))),
            };
            extent.count = extent.count.map(|count| count.min(limit));
            extent.bytes = extent.bytes.map(|bytes| bytes.min(limit));
            if field.role.has(Role::CHAIN) {
                self.chain(read(at))
            } else {
                self.value(field.ty, at, extent)
            }
        }
    }

    unsafe fn value(&mut self, ty: &Type, at: *const u8, extent: Extent) {
        // SAFETY: `at` points to a value of type `ty`.
        unsafe {
            let value = match *ty {
                Type::Bool => Value::Bool(read::<u8>(at) != 0),
                Type::Unsigned(1) => Value::Unsigned(read::<u8>(at).into()),
                Type::Unsigned(4) => Value::Unsigned(read::<u32>(at).into()),
                Type::Unsigned(_) => Value::Unsigned(read(at)),
                Type::Int32 => Value::Signed(read(at)),
                Type::Float => Value::Float(read(at)),
                Type::Enum(names) => Value::Enum(read(at), names),
                Type::Flags(names) => Value::Flags(read(at), names),
                Type::Pointer(pointee) => return self.pointer(pointee, read(at), extent),
                Type::Struct(record) => {
                    return self.group(Group::Struct(record.name), |walk| walk.fields(record, at));
                }
                Type::Union { members, .. } => return self.union(members, at, extent),
                Type::Array(Type::Char, _) => string(at, extent.bytes.unwrap_or(0)),
                Type::Array(element, length) => {
                    return self.list(
                        element,
                        at,
                        length.unwrap_or(extent.bytes.unwrap_or(0) / element.size()),
                    );
                }
                _ => Value::Address(read(at)),
            };
            self.printer.value(value);
        }
    }

    unsafe fn pointer(&mut self, pointee: &Type, to: *const u8, extent: Extent) {
        let address = to.addr();
        let pointee = extent.payload.unwrap_or(pointee);
        let is_raw = matches!(pointee, Type::Void | Type::Unsigned(1));
        let too_short = extent.bytes.is_some_and(|bytes| bytes < pointee.size());
        if address < 0x10000
            || self.depth >= DEPTH_LIMIT
            || too_short
            || (is_raw && extent.bytes.is_none())
        {
            return self.printer.value(Value::Address(address));
        }
        // SAFETY: `to` points to as much as the table and `extent` say.
        self.group(
            Group::Pointee {
                address,
                is_list: extent.count.is_some(),
            },
            |walk| unsafe {
                match (pointee, extent.count, extent.bytes) {
                    (_, Some(count), _) => walk.list(pointee, to, count),
                    (Type::Char, _, bytes) => {
                        walk.printer.value(string(to, bytes.unwrap_or(usize::MAX)))
                    }
                    (_, _, Some(bytes)) if is_raw => {
                        let shown = std::slice::from_raw_parts(to, bytes.min(BYTES_LIMIT));
                        walk.printer
                            .value(Value::Bytes(shown, Cut(bytes > BYTES_LIMIT)));
                    }
                    (Type::Array(..), _, bytes) => walk.value(
                        pointee,
                        to,
                        Extent {
                            bytes,
                            ..Extent::default()
                        },
                    ),
                    _ => walk.value(pointee, to, Extent::default()),
                }
            },
        );
    }

    unsafe fn list(&mut self, element: &Type, first: *const u8, count: usize) {
        self.group(Group::List(Cut(count > LIST_LIMIT)), |walk| {
            for index in 0..count.min(LIST_LIMIT) {
                walk.printer.member(None, index == 0);
                // SAFETY: the list has `count` entries.
                unsafe {
                    walk.value(
                        element,
                        first.add(index * element.size()),
                        Extent::default(),
                    )
                };
            }
        });
    }

    unsafe fn union(
        &mut self,
        members: &[(u32, &'static str, &'static Type)],
        at: *const u8,
        extent: Extent,
    ) {
        self.group(Group::Union, |walk| {
            if let Some(&(_, name, ty)) = members.iter().find(|member| member.0 == extent.tag) {
                // A kernel's pointer argument is a device address, which the host cannot follow.
                let bytes = extent
                    .bytes
                    .filter(|_| !matches!(name, "pointer" | "pString"));
                walk.printer.member(Some(name), true);
                // SAFETY: the tag selects this member.
                unsafe {
                    walk.value(
                        ty,
                        at,
                        Extent {
                            bytes,
                            ..Extent::default()
                        },
                    )
                };
            }
        });
    }

    unsafe fn chain(&mut self, next: *const c_void) {
        // SAFETY: a link of a chain starts with its structure type, which says what the rest is.
        unsafe {
            let stype =
                ur_api::check::is_plausible(next).then(|| read::<ur_structure_type_t>(next.cast()));
            let link = stype.map_or(&Type::Void, |stype| {
                stype.payload().unwrap_or(&ur_base_desc_t::TYPE)
            });
            self.pointer(link, next.cast(), Extent::default());
        }
    }

    fn group(&mut self, group: Group, contents: impl FnOnce(&mut Self)) {
        let step = usize::from(matches!(group, Group::Struct(_)));
        self.printer.open(group);
        self.depth += step;
        contents(self);
        self.depth -= step;
        self.printer.close(group);
    }
}

/// # Safety
/// `at` points to `room` bytes, or to fewer that end in a NUL.
unsafe fn string<'a>(at: *const u8, room: usize) -> Value<'a> {
    // SAFETY: the caller's promise.
    unsafe {
        let length = libc::strnlen(at.cast::<c_char>(), room.min(STRING_LIMIT + 1));
        Value::String(
            std::slice::from_raw_parts(at, length.min(STRING_LIMIT)),
            Cut(length > STRING_LIMIT),
        )
    }
}

/// The names of the flags in `bits`, and last, if there are any, the bits that have none.
pub fn flag_names(bits: u32, names: &Names) -> impl Iterator<Item = Result<&'static str, u32>> {
    let set = move || {
        (0..32)
            .map(|bit| 1 << bit)
            .filter(move |flag| bits & flag != 0)
    };
    let name = names.name;
    let unnamed: u32 = set().filter(|&flag| name(flag).is_none()).sum();
    set()
        .filter_map(name)
        .map(Ok)
        .chain((unnamed != 0).then_some(Err(unnamed)))
}
