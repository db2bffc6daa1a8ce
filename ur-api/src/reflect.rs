//! The API's types as data, for code that handles every function alike, such as the trace printers.

use crate::call::{Call, Function};
use crate::ur_bool_t;
use std::ffi::{c_char, c_void};

pub trait Reflect {
    const TYPE: Type;
}

#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Type {
    Void,
    Bool,
    Char,
    /// An unsigned integer of this many bytes.
    Unsigned(usize),
    Int32,
    Float,
    /// A native handle or a callback.
    Address,
    Handle(&'static str),
    Enum(&'static Names),
    Flags(&'static Names),
    Struct(&'static Record),
    /// Each member comes with the value of the tag that selects it.
    Union {
        size: usize,
        members: &'static [(u32, &'static str, &'static Type)],
    },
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

#[non_exhaustive]
pub struct Names {
    pub name: fn(u32) -> Option<&'static str>,
    pub payload: fn(u32) -> Option<&'static Type>,
}

/// A struct, or the arguments of a function.
#[non_exhaustive]
pub struct Record {
    pub name: &'static str,
    pub size: usize,
    pub fields: &'static [Field],
}

#[non_exhaustive]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub ty: &'static Type,
    pub role: Role,
    /// Holds the number of elements that this field points to.
    pub count: Option<Sibling>,
    /// Holds the number of bytes that this field points to.
    pub bytes: Option<Sibling>,
    /// Holds the enum that selects this field's type.
    pub tag: Option<Sibling>,
}

/// Another field of the same record, which is an integer or an enum.
#[derive(Clone, Copy)]
pub struct Sibling {
    offset: usize,
    pub ty: &'static Type,
}

impl Sibling {
    pub(crate) const fn new<R, F: Reflect>(offset: usize, _: fn(&R) -> &F) -> Self {
        Self {
            offset,
            ty: const { &F::TYPE },
        }
    }

    /// # Safety
    /// `record` points to the record that this field belongs to.
    #[inline]
    pub unsafe fn read(self, record: *const u8) -> usize {
        // SAFETY: the field lies inside the record and is four or eight bytes long.
        unsafe {
            match self.ty {
                Type::Unsigned(8) => record.add(self.offset).cast::<usize>().read_unaligned(),
                _ => record.add(self.offset).cast::<u32>().read_unaligned() as usize,
            }
        }
    }
}

/// The attributes of a field. The head of `table/api.txt` explains them.
#[derive(Clone, Copy)]
pub struct Role(pub(crate) u16);

impl Role {
    pub const OUT: Self = Self(1);
    pub const OPTIONAL: Self = Self(1 << 1);
    pub const DIMENSIONS: Self = Self(1 << 2);
    pub const WAIT_LIST: Self = Self(1 << 3);
    pub const SYNC_POINTS: Self = Self(1 << 4);
    pub const CHAIN: Self = Self(1 << 5);
    pub const UNCHECKED: Self = Self(1 << 6);
    pub const RETAIN: Self = Self(1 << 7);
    pub const RELEASE: Self = Self(1 << 8);

    #[inline(always)]
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// The arguments of a call to any function, by name.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub function: &'static Function,
    record: *mut u8,
}

impl Arguments {
    /// # Safety
    /// `call` outlives the result and its copies, and its pointers are null or valid as the table describes them.
    #[inline(always)]
    pub unsafe fn of<C: Call>(call: *mut C) -> Self {
        Self {
            function: C::FUNCTION,
            record: call.cast(),
        }
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut u8 {
        self.record
    }

    fn place<T>(self, name: &str) -> Option<*mut T> {
        let field = self
            .function
            .arguments
            .fields
            .iter()
            .find(|field| field.name == name)?;
        (field.ty.size() == size_of::<T>()).then(|| self.record.wrapping_add(field.offset).cast())
    }

    /// The argument of this name, if there is one and it has the size of a `T`.
    pub fn get<T: Reflect>(self, name: &str) -> Option<T> {
        // SAFETY: the place lies in the record, and any bytes are a value of any type of the API.
        self.place(name)
            .map(|place: *mut T| unsafe { place.read_unaligned() })
    }

    /// # Safety
    /// The value is valid for the argument of this name.
    pub unsafe fn set<T: Reflect + Copy>(self, name: &str, value: T) {
        // SAFETY: the place lies in the record.
        self.place(name)
            .into_iter()
            .for_each(|place: *mut T| unsafe { place.write_unaligned(value) });
    }
}

/// A field's name in C.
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
        }

        impl crate::check::Check for $ty {}
    )*};
}

primitives! {
    c_void => Type::Void,
    c_char => Type::Char,
    ur_bool_t => Type::Bool,
    u8 => Type::Unsigned(1),
    u32 => Type::Unsigned(4),
    u64 => Type::Unsigned(8),
    usize => Type::Unsigned(size_of::<usize>()),
    i32 => Type::Int32,
    f32 => Type::Float,
}

impl<T: Reflect> Reflect for *const T {
    const TYPE: Type = Type::Pointer(&T::TYPE);
}

impl<T: Reflect> Reflect for *mut T {
    const TYPE: Type = Type::Pointer(&T::TYPE);
}

impl<T: Reflect> Reflect for [T] {
    const TYPE: Type = Type::Array(&T::TYPE, None);
}

impl<T: Reflect, const N: usize> Reflect for [T; N] {
    const TYPE: Type = Type::Array(&T::TYPE, Some(N));
}
