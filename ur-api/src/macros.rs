//! What each row of the generated lists expands to.

macro_rules! handle {
    ($name:ident, $invalid:ident) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub *mut c_void);

        // SAFETY: a handle is only an address, and the API may be called with it from any thread.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl Handle for $name {
            const INVALID: ur_result_t = $invalid;
            #[inline(always)]
            fn from_ptr(pointer: *mut c_void) -> Self {
                Self(pointer)
            }
            #[inline(always)]
            fn as_ptr(self) -> *mut c_void {
                self.0
            }
        }

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::Handle(stringify!($name));
        }

        impl check::Check for $name {
            #[inline(always)]
            unsafe fn check(
                &self,
                rule: check::Rule,
                owners: &mut impl check::Owners,
            ) -> check::Verdict {
                // SAFETY: the caller's promise.
                unsafe { check::handle(self.0, $invalid, rule, owners) }
            }
        }
    };
}

macro_rules! native_handle {
    ($name:ident) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub usize);

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::Address;
        }

        impl check::Check for $name {}
    };
}

macro_rules! callback {
    ($name:ident = $($signature:tt)*) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name(pub Option<unsafe extern "C" $($signature)*>);

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::Address;
        }

        impl check::Check for $name {
            #[inline(always)]
            unsafe fn check(&self, rule: check::Rule, _: &mut impl check::Owners) -> check::Verdict {
                rule.require(self.0.is_some(), check::Problem::NullPointer)
            }
        }
    };
}

/// What enums and flags share: the newtype, its constants and its description.
macro_rules! named_values {
    ($name:ident $kind:ident { $($variant:ident = $value:literal $(=> $payload:ty)?;)* }) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        $(pub const $variant: $name = $name($value);)*

        impl $name {
            /// Every value that this release has a name for.
            pub const KNOWN: &'static [Self] = &[$($variant),*];

            #[allow(unreachable_patterns)]
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($value => Some(stringify!($variant)),)*
                    _ => None,
                }
            }

            /// The type of the answer to this query, or of the struct that this value announces.
            #[allow(unreachable_patterns, clippy::match_single_binding)]
            pub fn payload(self) -> Option<&'static reflect::Type> {
                match self.0 {
                    $($($value => Some(const { &<$payload as reflect::Reflect>::TYPE }),)?)*
                    _ => None,
                }
            }
        }

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::$kind(&reflect::Names {
                name: |value| $name(value).name(),
                payload: |value| $name(value).payload(),
            });
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(name),
                    None => write!(f, "{:#x}", self.0),
                }
            }
        }
    };
}

macro_rules! enumeration {
    (ur_structure_type_t { $($variant:ident = $value:literal => $payload:ty;)* }) => {
        enumeration!(@any ur_structure_type_t { $($variant = $value => $payload;)* });
        $(
            // SAFETY: the table pairs each structure type with its struct.
            unsafe impl Extension for $payload {
                const STYPE: ur_structure_type_t = $variant;
            }

            impl $payload {
                /// All zeroes but for the structure type.
                pub fn empty() -> Self {
                    Self { stype: $variant, ..Self::default() }
                }
            }
        )*
    };
    ($name:ident $body:tt) => {
        enumeration!(@any $name $body);
    };
    (@any $name:ident { $($variant:ident = $value:literal $(=> $payload:ty)?;)* }) => {
        named_values!($name Enum { $($variant = $value $(=> $payload)?;)* });

        impl check::Check for $name {
            #[inline(always)]
            #[allow(unreachable_patterns, clippy::manual_range_patterns)]
            unsafe fn check(&self, rule: check::Rule, _: &mut impl check::Owners) -> check::Verdict {
                rule.expect(matches!(self.0, $($value)|*), check::Problem::UnknownValue)
            }
        }
    };
}

macro_rules! flags {
    ($name:ident { $($variant:ident = $value:literal;)* }) => {
        named_values!($name Flags { $($variant = $value;)* });

        impl $name {
            pub const NONE: Self = Self(0);
            pub const ALL: Self = Self(0 $(| $value)*);

            pub fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            pub fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// These flags if `condition` holds, and otherwise none.
            pub fn when(self, condition: bool) -> Self {
                if condition { self } else { Self::NONE }
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl check::Check for $name {
            #[inline(always)]
            unsafe fn check(&self, rule: check::Rule, _: &mut impl check::Owners) -> check::Verdict {
                rule.expect(Self::ALL.contains(*self), check::Problem::UnknownValue)
            }
        }
    };
}

macro_rules! zeroed_default {
    ($name:ident) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a raw pointer or an optional function pointer.
                unsafe { std::mem::zeroed() }
            }
        }
    };
}

macro_rules! sibling {
    ($record:ident) => {
        None
    };
    ($record:ident $field:ident) => {
        Some($crate::reflect::Sibling::new(
            std::mem::offset_of!($record, $field),
            |all: &$record| &all.$field,
        ))
    };
}

/// A C struct, or the arguments of a function.
macro_rules! record {
    ($name:ident {
        $($field:ident: $ty:ty [$($role:ident)*] $(count=$count:ident)? $(bytes=$bytes:ident)?
            $(tag=$tag:ident)? $(or=$or:ident)?;)*
    }) => {
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            $(pub $field: $ty,)*
        }

        zeroed_default!($name);

        impl $name {
            pub const RECORD: $crate::reflect::Record = $crate::reflect::Record {
                name: stringify!($name),
                size: size_of::<$name>(),
                fields: &[$($crate::reflect::Field {
                    name: $crate::reflect::plain_name(stringify!($field)),
                    offset: std::mem::offset_of!($name, $field),
                    ty: &<$ty as $crate::reflect::Reflect>::TYPE,
                    role: $crate::reflect::Role(0 $(| $crate::reflect::Role::$role.0)*),
                    count: sibling!($name $($count)?),
                    bytes: sibling!($name $($bytes)?),
                    tag: sibling!($name $($tag)?),
                },)*],
            };
        }

        impl $crate::reflect::Reflect for $name {
            const TYPE: $crate::reflect::Type = $crate::reflect::Type::Struct(&Self::RECORD);
        }

        impl $crate::check::Check for $name {
            #[inline(always)]
            #[allow(unused_variables, unused_mut, clippy::unnecessary_cast)]
            unsafe fn check(
                &self,
                whole: $crate::check::Rule,
                owners: &mut impl $crate::check::Owners,
            ) -> $crate::check::Verdict {
                $(
                    let mut rule = whole.for_field(
                        const { &$crate::reflect::plain_name(stringify!($field)) },
                        $crate::reflect::Role(0 $(| $crate::reflect::Role::$role.0)*),
                    );
                    $(rule.count = Some(self.$count as usize);)?
                    $(rule.bytes = Some(self.$bytes as usize);)?
                    $(rule.required = self.$or.is_null();)?
                    // SAFETY: the caller's promise covers every field.
                    unsafe { $crate::check::Check::check(&self.$field, rule, owners)? };
                )*
                Ok(())
            }
        }
    };
}

macro_rules! union {
    ($name:ident { $($when:ident => $field:ident: $ty:ty;)* }) => {
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub union $name {
            $(pub $field: $ty,)*
        }

        zeroed_default!($name);

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::Union {
                size: size_of::<$name>(),
                members: &[$(($when.0, stringify!($field), &<$ty as reflect::Reflect>::TYPE),)*],
            };
        }

        impl check::Check for $name {}
    };
}
