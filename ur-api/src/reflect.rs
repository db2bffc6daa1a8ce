//! The API's types as data, for code that handles every function alike, such as the trace printers.
//!
//! Such code finds what it needs by a field's [`Type`] and [`Role`]. Code that concerns one function
//! uses [`Arguments::downcast`] instead. Neither compares names, which are only for showing.
//!
//! Descriptions are plain data, which safe code can copy, change or make up. So no safe function
//! here reads memory by a description, unless it knows that description to be this crate's own.

use crate::call::{Call, Function};
use crate::deprecated::Plain;
use crate::{ur_bool_t, ur_function_t};
use std::any::TypeId;
use std::ffi::{c_char, c_void};

/// A type that has a description.
///
/// This is a safe trait, so unsafe code must not rely on the `TYPE` of a type that it does not know.
pub trait Reflect {
    /// The description.
    const TYPE: Type;

    /// For a union, the role of each member, in their order.
    #[doc(hidden)]
    const MEMBER_ROLES: &'static [Role] = &[];

    #[doc(hidden)]
    const PLAIN: Option<Plain<Self>> = None;
}

/// The description of a C type.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Type {
    /// What a `void *` points to.
    Void,
    /// A byte that is true unless it is 0.
    Bool,
    /// A byte of a string.
    Char,
    /// An unsigned integer of this many bytes.
    Unsigned(usize),
    /// A signed integer of four bytes.
    Int32,
    /// A floating-point number of four bytes.
    Float,
    /// A native handle or a callback.
    Address,
    /// A handle, with the name of its C type.
    Handle(&'static str),
    /// One named value, in four bytes.
    Enum(&'static Names),
    /// A set of named bits, in four bytes.
    Flags(&'static Names),
    /// A struct.
    Struct(&'static Record),
    /// A union, whose member is selected by a field beside it. See [`Field::member`].
    Union {
        /// The size in bytes.
        size: usize,
        /// For each member, the value of the tag that selects it, its name and its type.
        members: &'static [(u32, &'static str, &'static Type)],
    },
    /// A pointer to one or more values of this type.
    Pointer(&'static Type),
    /// An array of a fixed length, or one that fills the space given to it.
    Array(&'static Type, Option<usize>),
}

impl Type {
    /// The size in bytes; for an array of no fixed length, that of one element.
    pub fn size(&self) -> usize {
        match *self {
            Self::Void | Self::Bool | Self::Char => 1,
            Self::Int32 | Self::Float | Self::Enum(_) | Self::Flags(_) => 4,
            Self::Address | Self::Handle(_) | Self::Pointer(_) => size_of::<usize>(),
            Self::Unsigned(size) | Self::Union { size, .. } => size,
            Self::Struct(record) => record.size,
            Self::Array(element, length) => element.size() * length.unwrap_or(1),
        }
    }
}

/// What is known of the values of an enum, or of single flags.
#[non_exhaustive]
pub struct Names {
    /// Gives the C name of a value.
    pub name: fn(u32) -> Option<&'static str>,
    /// Gives the type of the answer to a query, or of the struct that a structure type announces.
    pub payload: fn(u32) -> Option<&'static Type>,
}

/// A struct, or the arguments of a function.
#[non_exhaustive]
pub struct Record {
    /// The C name of the struct or function.
    pub name: &'static str,
    /// The size in bytes, with padding.
    pub size: usize,
    /// The fields, in C's order.
    pub fields: &'static [Field],
}

/// A field of a struct, or a parameter of a function.
#[non_exhaustive]
pub struct Field {
    /// The C name.
    pub name: &'static str,
    /// Where it lies in its record, in bytes.
    pub offset: usize,
    /// Its type.
    pub ty: &'static Type,
    /// Its attributes.
    pub role: Role,
    /// Holds the number of elements that this field points to.
    pub count: Option<Sibling>,
    /// Holds the number of bytes that this field points to.
    pub bytes: Option<Sibling>,
    /// Holds the enum that selects this field's type.
    pub tag: Option<Sibling>,
    /// Holds the size of the allocation that this output receives.
    pub size: Option<Sibling>,
    pub(crate) member_roles: &'static [Role],
}

/// One member of a union.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Member {
    /// The C name.
    pub name: &'static str,
    /// Its type.
    pub ty: &'static Type,
    /// Its attributes.
    pub role: Role,
}

impl Field {
    /// If this field is a union, the member that its tag selects.
    ///
    /// # Safety
    /// `record` points to the record that this field belongs to.
    #[inline]
    pub unsafe fn member(&self, record: *const u8) -> Option<Member> {
        let Type::Union { members, .. } = self.ty else {
            return None;
        };
        // SAFETY: the tag belongs to the same record as this field.
        let tag = unsafe { self.tag?.read(record) };
        for (&(when, name, ty), &role) in members.iter().zip(self.member_roles) {
            if when as usize == tag {
                return Some(Member { name, ty, role });
            }
        }
        None
    }

    /// If this field points to the answer or the value of a query, the type that the query gives it.
    ///
    /// # Safety
    /// `record` points to the record that this field belongs to.
    #[inline]
    pub unsafe fn payload(&self, record: *const u8) -> Option<&'static Type> {
        let tag = self.tag?;
        let Type::Enum(names) = tag.ty else {
            return None;
        };
        // SAFETY: the tag belongs to the same record as this field.
        (names.payload)(unsafe { tag.read(record) } as u32)
    }
}

/// Another field of the same record, which is an integer or an enum.
#[derive(Clone, Copy)]
pub struct Sibling {
    offset: usize,
    /// Whether it has eight bytes and not four. `ty` says so too, but anyone can change that.
    is_wide: bool,
    /// Its type.
    pub ty: &'static Type,
}

impl Sibling {
    /// The function is never called. It lets the compiler infer the field's type.
    pub(crate) const fn new<R, F: Reflect>(offset: usize, _field: fn(&R) -> &F) -> Self {
        assert!(matches!(size_of::<F>(), 4 | 8));
        Self {
            offset,
            is_wide: size_of::<F>() == 8,
            ty: const { &F::TYPE },
        }
    }

    /// Its value in one record.
    ///
    /// # Safety
    /// `record` points to the record that this field belongs to.
    #[inline]
    pub unsafe fn read(self, record: *const u8) -> usize {
        // SAFETY: `new` took the offset and the width from a field of this record.
        unsafe {
            let place = record.add(self.offset);
            if self.is_wide {
                place.cast::<usize>().read_unaligned()
            } else {
                place.cast::<u32>().read_unaligned() as usize
            }
        }
    }
}

/// The attributes of a field, as `table/api.txt` gives them.
#[derive(Clone, Copy)]
pub struct Role(pub(crate) u32);

impl Role {
    /// The call writes what it points to.
    pub const OUT: Self = Self(1);
    /// It may be null.
    pub const OPTIONAL: Self = Self(1 << 1);
    /// It points to a work size, which has at most three entries whatever its count says.
    pub const DIMENSIONS: Self = Self(1 << 2);
    /// It lists events to wait for, and has an error code of its own.
    pub const WAIT_LIST: Self = Self(1 << 3);
    /// It lists sync points to wait for, and has an error code of its own.
    pub const SYNC_POINTS: Self = Self(1 << 4);
    /// It starts a `pNext` chain.
    pub const CHAIN: Self = Self(1 << 5);
    /// It is passed on unexamined.
    pub const UNCHECKED: Self = Self(1 << 6);
    /// The call adds a reference to it.
    pub const RETAIN: Self = Self(1 << 7);
    /// The call drops a reference to it, or frees it.
    pub const RELEASE: Self = Self(1 << 8);
    /// It is a function of the program.
    pub const CALLBACK: Self = Self(1 << 9);
    /// It is an output that gives the caller no reference to release.
    pub const BORROWED: Self = Self(1 << 10);
    /// It is an address that may be USM, or an output that receives one.
    pub const USM: Self = Self(1 << 11);
    /// It is an address that cannot be anything but USM.
    pub const USM_ONLY: Self = Self(1 << 12);
    /// It is an address that is handed to a kernel, which may never follow it.
    pub const KERNEL_ARGUMENT: Self = Self(1 << 13);
    /// It is a member of a union to which the union's length in bytes does not apply.
    pub const NO_LENGTH: Self = Self(1 << 14);

    /// Whether the attribute `other` is among these.
    #[inline(always)]
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// The arguments of a call to any function.
///
/// Code that takes this in place of a [`Call`] is compiled once, and not once for each function.
#[derive(Clone, Copy)]
pub struct Arguments {
    /// The function that is called. After it is replaced by another, the methods panic.
    pub function: &'static Function,
    /// The function that `record` really is a call to.
    id: ur_function_t,
    record: *mut u8,
}

impl Arguments {
    /// A view of `call`.
    ///
    /// # Safety
    /// `call` outlives the result and its copies, and its pointers are null or valid as the table
    /// describes them.
    ///
    /// # Panics
    /// If `C` is another crate's type, which can only claim a function that is not its own.
    #[inline(always)]
    pub unsafe fn of<C: Call>(call: *mut C) -> Self {
        assert!(C::FUNCTION.call_type == TypeId::of::<C>());
        Self {
            function: C::FUNCTION,
            id: C::FUNCTION.id,
            record: call.cast(),
        }
    }

    /// The address of the record that `function.arguments` describes.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut u8 {
        // Every reader of the record comes through here, and then relies on `function`. No other
        // crate can make a `Function`, so the same id means the same description.
        assert!(self.function.id == self.id, "`function` was replaced");
        self.record
    }

    /// The address of the call, if it is a `C`.
    #[inline]
    pub fn downcast_ptr<C: Call>(self) -> Option<*mut C> {
        if self.function.call_type != TypeId::of::<C>() {
            return None;
        }
        Some(self.as_ptr().cast())
    }

    /// A copy of the call, if it is a `C`.
    #[inline]
    pub fn downcast<C: Call>(self) -> Option<C> {
        let call = self.downcast_ptr::<C>()?;
        // SAFETY: the record is a `C`, which outlives this view by the contract of `of`.
        Some(unsafe { *call })
    }
}

/// A field's name in C, which lacks the `r#` that Rust needs before a keyword.
pub(crate) const fn plain_name(name: &'static str) -> &'static str {
    match name.as_bytes() {
        [b'r', b'#', ..] => name.split_at(2).1,
        _ => name,
    }
}

macro_rules! primitives {
    ($($ty:ty => $description:expr,)*) => {$(
        impl Reflect for $ty {
            const TYPE: Type = $description;
            const PLAIN: Option<Plain<Self>> = Plain::PROOF;
        }

        impl crate::check::Check for $ty {}
    )*};
}

primitives! {
    c_char => Type::Char,
    ur_bool_t => Type::Bool,
    u8 => Type::Unsigned(1),
    u32 => Type::Unsigned(4),
    u64 => Type::Unsigned(8),
    usize => Type::Unsigned(size_of::<usize>()),
    i32 => Type::Int32,
    f32 => Type::Float,
}

// Rust's `c_void` is an enum with two values, so it is not plain.
impl Reflect for c_void {
    const TYPE: Type = Type::Void;
}

impl crate::check::Check for c_void {}

impl<T: Reflect> Reflect for *const T {
    const TYPE: Type = Type::Pointer(&T::TYPE);
    const PLAIN: Option<Plain<Self>> = Plain::PROOF;
}

impl<T: Reflect> Reflect for *mut T {
    const TYPE: Type = Type::Pointer(&T::TYPE);
    const PLAIN: Option<Plain<Self>> = Plain::PROOF;
}

impl<T: Reflect> Reflect for [T] {
    const TYPE: Type = Type::Array(&T::TYPE, None);
}

impl<T: Reflect, const N: usize> Reflect for [T; N] {
    const TYPE: Type = Type::Array(&T::TYPE, Some(N));
    const PLAIN: Option<Plain<Self>> = match T::PLAIN {
        Some(_) => Plain::PROOF,
        None => None,
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::{Entry, Handler, urDeviceGet, urQueueFinish, urQueueFlush};
    use crate::check::Check;
    use crate::*;

    #[test]
    fn a_call_is_downcast_only_to_its_own_struct() {
        let hQueue = ur_queue_handle_t(std::ptr::without_provenance_mut(8));
        let mut call = urQueueFinish { hQueue };
        // SAFETY: `call` outlives the view, and nothing follows its handle.
        let arguments = unsafe { Arguments::of(&raw mut call) };
        assert_eq!(
            arguments.downcast::<urQueueFinish>().unwrap().hQueue,
            hQueue
        );
        assert!(arguments.downcast::<urQueueFlush>().is_none());
    }

    #[test]
    #[should_panic = "`function` was replaced"]
    fn a_replaced_function_does_not_widen_the_record() {
        let mut call = urQueueFinish::default();
        // SAFETY: `call` outlives the view, and its handle is null.
        let mut arguments = unsafe { Arguments::of(&raw mut call) };
        arguments.function = urDeviceGet::FUNCTION;
        arguments.downcast::<urDeviceGet>();
    }

    #[test]
    #[should_panic = "call_type"]
    fn a_foreign_struct_cannot_pose_as_a_call() {
        #[derive(Clone, Copy)]
        struct Empty;
        impl Check for Empty {}
        impl Call for Empty {
            const FUNCTION: &'static Function = urDeviceGet::FUNCTION;
            fn entry<H: Handler<Self>>() -> Entry {
                unreachable!()
            }
            unsafe fn invoke(self, _: Entry) -> ur_result_t {
                unreachable!()
            }
        }
        // SAFETY: the view is dropped at once, and the struct has no pointers.
        unsafe { Arguments::of(&mut Empty) };
    }

    #[test]
    fn a_sibling_keeps_its_width_when_its_type_is_replaced() {
        let mut count = urDeviceGet::RECORD.fields[3].count.unwrap();
        count.ty = &Type::Unsigned(8);
        // Four more bytes would show in the value.
        let mut record = [0xffu8; size_of::<urDeviceGet>()];
        record[std::mem::offset_of!(urDeviceGet, NumEntries)..][..4].fill(0);
        // SAFETY: the bytes have the size of the record, and only an integer is read.
        assert_eq!(unsafe { count.read(record.as_ptr()) }, 0);
    }

    #[test]
    fn a_union_s_tag_selects_its_member_and_role() {
        let field = ur_exp_kernel_arg_properties_t::RECORD
            .fields
            .last()
            .unwrap();
        let member = |tag| {
            let mut argument = ur_exp_kernel_arg_properties_t::empty();
            argument.r#type = tag;
            // SAFETY: the field is one of this struct's.
            let member = unsafe { field.member((&raw const argument).cast()) }?;
            Some((member.name, member.role.has(Role::KERNEL_ARGUMENT)))
        };
        assert_eq!(member(UR_EXP_KERNEL_ARG_TYPE_VALUE), Some(("value", false)));
        assert_eq!(
            member(UR_EXP_KERNEL_ARG_TYPE_POINTER),
            Some(("pointer", true))
        );
        assert_eq!(member(UR_EXP_KERNEL_ARG_TYPE_LOCAL), None);
    }
}
