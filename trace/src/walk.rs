//! Decodes the arguments of a call, by the API table, and hands each value to a [`Printer`].
//!
//! The text and JSON formats share this walk, and differ only in their printers. It must never read
//! more than the call itself would: a pointer is followed only as far as the table's lengths say, an
//! output only once the call has written it, and a device's address not at all.

use std::ffi::{c_char, c_void};
use ur_api::reflect::{Field, Member, Names, Record, Reflect, Role, Type};
use ur_api::{ur_base_desc_t, ur_structure_type_t};

/// Longer lists, byte runs and strings, and deeper structs, are cut and marked as cut.
const LIST_LIMIT: usize = 64;
const BYTES_LIMIT: usize = 32;
const STRING_LIMIT: usize = 4096;
const DEPTH_LIMIT: usize = 8;

/// No object lies below this address, so a pointer there is shown and never followed.
const LOWEST_ADDRESS: usize = 0x10000;

/// A value with no parts.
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

/// Whether there was more than is shown.
#[derive(Clone, Copy, PartialEq)]
pub struct Cut(pub bool);

/// A value with parts, which come between its `open` and its `close`.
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
    /// How many structs are open, which ends a chain that is a cycle.
    depth: usize,
}

/// What other fields say of the length of a value, or of what it points to.
#[derive(Clone, Copy, Default)]
struct Extent {
    count: Option<usize>,
    bytes: Option<usize>,
}

impl Extent {
    fn of_bytes(bytes: Option<usize>) -> Self {
        Self { count: None, bytes }
    }
}

/// # Safety
/// `at` points to a `T`, perhaps unaligned.
unsafe fn read<T>(at: *const u8) -> T {
    // SAFETY: a `T` lies there, and this read needs no alignment.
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
        // SAFETY: these are the fields of the record at `at`.
        unsafe { self.some_fields(record.fields, at) };
    }

    /// # Safety
    /// As for [`Self::fields`], and `fields` are among that record's.
    #[inline]
    pub unsafe fn some_fields(&mut self, fields: &[Field], at: *const u8) {
        for field in fields {
            self.printer.member(Some(field.name), field.offset == 0);
            // SAFETY: the field belongs to the record at `at`.
            unsafe { self.field(field, at) };
        }
    }

    /// # Safety
    /// `bytes` is what a query of the type `ty` returned.
    pub unsafe fn answer(&mut self, ty: &Type, bytes: &[u8]) {
        if bytes.len() >= ty.size() || matches!(ty, Type::Array(_, None)) {
            // SAFETY: the bytes hold a whole value, or an array that is only read as far as they go.
            unsafe { self.value(ty, bytes.as_ptr(), Extent::of_bytes(Some(bytes.len()))) };
        }
    }

    /// # Safety
    /// `record` points to the field's record, whose pointers are null or valid.
    unsafe fn field(&mut self, field: &Field, record: *const u8) {
        // SAFETY: the field and its siblings lie in the record, and together they say what the field
        // holds or points to.
        unsafe {
            let at = record.add(field.offset);
            match field.ty {
                Type::Pointer(pointee) => self.pointer_field(field, pointee, record),
                Type::Union { .. } => {
                    let bytes = field.bytes.map(|bytes| bytes.read(record));
                    self.union(field.member(record), at, bytes);
                }
                plain => self.value(plain, at, Extent::default()),
            }
        }
    }

    /// # Safety
    /// As for [`Self::field`], and the field is a pointer to `pointee`.
    unsafe fn pointer_field(&mut self, field: &Field, pointee: &Type, record: *const u8) {
        // SAFETY: the field is a pointer in the record.
        let to: *const u8 = unsafe { read(record.add(field.offset)) };
        let Some(limit) = self.readable_length(field.role) else {
            return self.printer.value(Value::Address(to.addr()));
        };
        // SAFETY: the siblings lie in the record. The pointer is null or valid for the type and the
        // lengths that they give, and `limit` leaves out what a call has not written.
        unsafe {
            if field.role.has(Role::CHAIN) {
                return self.chain(to.cast());
            }
            let extent = Extent {
                count: field.count.map(|count| count.read(record).min(limit)),
                bytes: field.bytes.map(|bytes| bytes.read(record).min(limit)),
            };
            self.pointer(field.payload(record).unwrap_or(pointee), to, extent);
        }
    }

    /// The most entries or bytes that can be read behind a pointer with this role, if any can.
    fn readable_length(&self, role: Role) -> Option<usize> {
        match self.outputs {
            Outputs::Unreachable => None,
            Outputs::Unwritten if role.has(Role::OUT) => None,
            Outputs::Written(length) if role.has(Role::OUT) => Some(length.unwrap_or(usize::MAX)),
            _ if role.has(Role::DIMENSIONS) => Some(3),
            _ => Some(usize::MAX),
        }
    }

    /// # Safety
    /// `at` points to a `ty`. An array or a pointer in it is valid for `extent`.
    unsafe fn value(&mut self, ty: &Type, at: *const u8, extent: Extent) {
        let bytes = extent.bytes.unwrap_or(0);
        // SAFETY: each arm reads the type that `ty` describes, and no more than `extent` allows.
        let value = unsafe {
            match *ty {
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
                // Without the field that holds its tag, nothing says which member a union has.
                Type::Union { .. } => return self.union(None, at, None),
                Type::Array(Type::Char, _) => string(at, bytes),
                Type::Array(element, length) => {
                    return self.list(element, at, length.unwrap_or(bytes / element.size()));
                }
                _ => Value::Address(read(at)),
            }
        };
        self.printer.value(value);
    }

    /// # Safety
    /// `to` is below [`LOWEST_ADDRESS`], or points to as much as `pointee` and `extent` say.
    unsafe fn pointer(&mut self, pointee: &Type, to: *const u8, extent: Extent) {
        let address = to.addr();
        let is_readable = match extent.bytes {
            Some(bytes) => bytes >= pointee.size(),
            None => !is_raw(pointee),
        };
        if address < LOWEST_ADDRESS || self.depth >= DEPTH_LIMIT || !is_readable {
            return self.printer.value(Value::Address(address));
        }
        let is_list = extent.count.is_some();
        self.group(Group::Pointee { address, is_list }, |walk| {
            // SAFETY: the address is not a small integer, and any length in bytes holds a whole value.
            unsafe { walk.pointee(pointee, to, extent) }
        });
    }

    /// # Safety
    /// `at` points to as much as `ty` and `extent` say.
    unsafe fn pointee(&mut self, ty: &Type, at: *const u8, extent: Extent) {
        // SAFETY: each arm reads no more than the count, the bytes, or else one value or C string.
        unsafe {
            match (ty, extent.count, extent.bytes) {
                (_, Some(count), _) => self.list(ty, at, count),
                (Type::Char, _, bytes) => {
                    self.printer.value(string(at, bytes.unwrap_or(usize::MAX)))
                }
                (_, _, Some(bytes)) if is_raw(ty) => {
                    let shown = std::slice::from_raw_parts(at, bytes.min(BYTES_LIMIT));
                    let cut = Cut(bytes > BYTES_LIMIT);
                    self.printer.value(Value::Bytes(shown, cut));
                }
                (Type::Array(..), _, bytes) => self.value(ty, at, Extent::of_bytes(bytes)),
                _ => self.value(ty, at, Extent::default()),
            }
        }
    }

    /// # Safety
    /// `first` points to `count` values of the type `element`.
    unsafe fn list(&mut self, element: &Type, first: *const u8, count: usize) {
        self.group(Group::List(Cut(count > LIST_LIMIT)), |walk| {
            for index in 0..count.min(LIST_LIMIT) {
                walk.printer.member(None, index == 0);
                let entry = first.wrapping_add(index * element.size());
                // SAFETY: the index is below `count`.
                unsafe { walk.value(element, entry, Extent::default()) };
            }
        });
    }

    /// # Safety
    /// `at` points to a union that holds `member`, and `bytes` is the length that its record gives.
    unsafe fn union(&mut self, member: Option<Member>, at: *const u8, bytes: Option<usize>) {
        self.group(Group::Union, |walk| {
            let Some(member) = member else {
                return;
            };
            // With no length, a string is read up to its NUL, and a kernel's pointer, which may be a
            // device's address, is not followed.
            let bytes = bytes.filter(|_| !member.role.has(Role::NO_LENGTH));
            walk.printer.member(Some(member.name), true);
            // SAFETY: the union holds this member.
            unsafe { walk.value(member.ty, at, Extent::of_bytes(bytes)) };
        });
    }

    /// # Safety
    /// If `next` is plausible, it starts a `pNext` chain.
    unsafe fn chain(&mut self, next: *const c_void) {
        if !ur_api::check::is_plausible(next) {
            return self.printer.value(Value::Address(next.addr()));
        }
        // SAFETY: a link of a chain starts with its structure type, which says what the rest is.
        unsafe {
            let stype: ur_structure_type_t = read(next.cast());
            let link = stype.payload().unwrap_or(&ur_base_desc_t::TYPE);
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

/// Whether a pointer to this type is to plain bytes, of which only a length says how many there are.
fn is_raw(pointee: &Type) -> bool {
    matches!(pointee, Type::Void | Type::Unsigned(1))
}

/// # Safety
/// `at` points to `room` bytes, or to fewer that end in a NUL.
unsafe fn string<'a>(at: *const u8, room: usize) -> Value<'a> {
    // SAFETY: `strnlen` stops at a NUL or after `room` bytes.
    let length = unsafe { libc::strnlen(at.cast::<c_char>(), room.min(STRING_LIMIT + 1)) };
    // SAFETY: `strnlen` has just read at least these bytes.
    let shown = unsafe { std::slice::from_raw_parts(at, length.min(STRING_LIMIT)) };
    Value::String(shown, Cut(length > STRING_LIMIT))
}

/// The names of the flags in `bits`, and last, if there are any, the bits that have none.
pub fn flag_names(bits: u32, names: &Names) -> impl Iterator<Item = Result<&'static str, u32>> {
    let name_of = names.name;
    let flags = (0..32)
        .map(|bit| 1 << bit)
        .filter(move |flag| bits & flag != 0);
    let unnamed: u32 = flags.clone().filter(|&flag| name_of(flag).is_none()).sum();
    let rest = (unnamed != 0).then_some(Err(unnamed));
    flags.filter_map(name_of).map(Ok).chain(rest)
}
