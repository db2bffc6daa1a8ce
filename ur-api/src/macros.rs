//! What each row of the generated lists expands to.
//!
//! Each macro defines one kind of C type with C's layout, its description (`Reflect`) and its check
//! (`Check`). Every type here must be valid for any bytes: C callers and drivers fill them,
//! `Default` zeroes them, and `PLAIN` says so to safe code.

macro_rules! handle {
    ($name:ident, $invalid:ident) => {
        /// A handle to an object. One of another type or adapter gives
        #[doc = concat!("[`", stringify!($invalid), "`].")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub *mut c_void);

        // SAFETY: a handle is only an address, and the API may be called with it from any thread.
        unsafe impl Send for $name {}
        // SAFETY: sharing a handle shares only its address, which never changes.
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
            const PLAIN: Option<$crate::deprecated::Plain<Self>> = $crate::deprecated::Plain::PROOF;
        }

        impl check::Check for $name {
            #[inline(always)]
            unsafe fn check(
                &self,
                rule: check::Rule,
                owners: &mut impl check::Owners,
            ) -> check::Verdict {
                // SAFETY: a handle that is not null points to an object, which starts with a word.
                unsafe { check::handle(self.0, $invalid, rule, owners) }
            }
        }
    };
}

macro_rules! native_handle {
    ($name:ident) => {
        /// A value of the driver's own, which is passed on unexamined.
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub usize);

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::Address;
            const PLAIN: Option<$crate::deprecated::Plain<Self>> = $crate::deprecated::Plain::PROOF;
        }

        impl check::Check for $name {}
    };
}

macro_rules! callback {
    ($name:ident = $($signature:tt)*) => {
        /// A function of the program that the runtime calls, or null.
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name(pub Option<unsafe extern "C" $($signature)*>);

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::Address;
            const PLAIN: Option<$crate::deprecated::Plain<Self>> = $crate::deprecated::Plain::PROOF;
        }

        impl check::Check for $name {
            #[inline(always)]
            unsafe fn check(&self, rule: check::Rule, _: &mut impl check::Owners) -> check::Verdict {
                match self.0 {
                    Some(_) => Ok(()),
                    None => rule.allow_null(check::Problem::NullPointer),
                }
            }
        }
    };
}

/// What enums and flags share: the newtype, its constants and its description.
macro_rules! named_values {
    ($(#[$doc:meta])* $name:ident $kind:ident {
        $($variant:ident = $value:literal $(=> $payload:ty)?;)*
    }) => {
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        $(
            #[doc = concat!(
                "The value ", stringify!($value), " of [`", stringify!($name), "`]",
                $(", which goes with a `", stringify!($payload), "`",)? "."
            )]
            pub const $variant: $name = $name($value);
        )*

        impl $name {
            /// Every value that this release has a name for.
            pub const KNOWN: &'static [Self] = &[$($variant),*];

            /// The C name of this value, if this release has one.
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
            const PLAIN: Option<$crate::deprecated::Plain<Self>> = $crate::deprecated::Plain::PROOF;
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                match self.name() {
                    Some(name) => out.write_str(name),
                    None => write!(out, "{:#x}", self.0),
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
        named_values!(
            /// The C enum of this name. It may hold values that this release has no name for.
            $name Enum { $($variant = $value $(=> $payload)?;)* }
        );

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
        named_values!(
            /// A set of flags. It may hold bits that this release has no name for.
            $name Flags { $($variant = $value;)* }
        );

        impl $name {
            /// No flag.
            pub const NONE: Self = Self(0);
            /// Every flag that this release has a name for.
            pub const ALL: Self = Self(0 $(| $value)*);

            /// Whether all of `other` are set.
            pub fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any of `other` is set.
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

/// The `Role` with all of these attributes.
macro_rules! role {
    ($($role:ident)*) => {
        $crate::reflect::Role(0 $(| $crate::reflect::Role::$role.0)*)
    };
}

/// The `Sibling` for a field of a record, if a field is named.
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
    ($(#[$doc:meta])* $name:ident {
        $(
            #[$field_doc:meta]
            $field:ident: $ty:ty [$($role:ident)*] $(count=$count:ident)? $(bytes=$bytes:ident)?
                $(tag=$tag:ident)? $(or=$or:ident)? $(size=$size:ident)?;
        )*
    }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            $(#[$field_doc] pub $field: $ty,)*
        }

        zeroed_default!($name);

        impl $name {
            /// The description of this struct.
            pub const RECORD: $crate::reflect::Record = $crate::reflect::Record {
                name: stringify!($name),
                size: size_of::<$name>(),
                fields: &[$($crate::reflect::Field {
                    name: $crate::reflect::plain_name(stringify!($field)),
                    offset: std::mem::offset_of!($name, $field),
                    ty: &<$ty as $crate::reflect::Reflect>::TYPE,
                    role: role!($($role)*),
                    count: sibling!($name $($count)?),
                    bytes: sibling!($name $($bytes)?),
                    tag: sibling!($name $($tag)?),
                    size: sibling!($name $($size)?),
                    member_roles: <$ty as $crate::reflect::Reflect>::MEMBER_ROLES,
                },)*],
            };
        }

        impl $crate::reflect::Reflect for $name {
            const TYPE: $crate::reflect::Type = $crate::reflect::Type::Struct(&Self::RECORD);
            const PLAIN: Option<$crate::deprecated::Plain<Self>> = $crate::deprecated::Plain::PROOF;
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
                        role!($($role)*),
                    );
                    $(rule.count = Some(self.$count as usize);)?
                    $(rule.bytes = Some(self.$bytes as usize);)?
                    $(rule.required = self.$or.is_null();)?
                    // SAFETY: the field is null or points to what the table says, and `rule` has the
                    // length that the table gives it.
                    unsafe { $crate::check::Check::check(&self.$field, rule, owners)? };
                )*
                Ok(())
            }
        }
    };
}

macro_rules! union {
    ($name:ident {
        $(#[$field_doc:meta] $when:ident => $field:ident: $ty:ty [$($role:ident)*];)*
    }) => {
        /// The C union of this name. A field beside it says which member it holds.
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub union $name {
            $(#[$field_doc] pub $field: $ty,)*
        }

        zeroed_default!($name);

        impl reflect::Reflect for $name {
            const TYPE: reflect::Type = reflect::Type::Union {
                size: size_of::<$name>(),
                members: &[$(($when.0, stringify!($field), &<$ty as reflect::Reflect>::TYPE),)*],
            };
            const MEMBER_ROLES: &'static [reflect::Role] = &[$(role!($($role)*),)*];
            const PLAIN: Option<$crate::deprecated::Plain<Self>> = $crate::deprecated::Plain::PROOF;
        }

        impl check::Check for $name {}
    };
}
