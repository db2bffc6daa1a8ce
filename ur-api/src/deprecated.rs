//! Released items that have been replaced. They keep working, and nothing in this workspace uses them.

use crate::reflect::{Arguments, Reflect};
use std::marker::PhantomData;

/// Proof that any initialised bytes are a valid `T`.
///
/// `Reflect` is a safe trait, so another crate's `TYPE` may say anything. Only this crate can make
/// a `Plain`, and the type parameter keeps the proof for one type from serving for another.
pub struct Plain<T: ?Sized>(PhantomData<*mut T>);

impl<T: ?Sized> Plain<T> {
    pub(crate) const PROOF: Option<Self> = Some(Self(PhantomData));
}

impl Arguments {
    fn place<T>(self, name: &str) -> Option<*mut T> {
        let fields = self.function.arguments.fields;
        let field = fields.iter().find(|field| field.name == name)?;
        if field.ty.size() != size_of::<T>() {
            return None;
        }
        Some(self.as_ptr().wrapping_add(field.offset).cast())
    }

    /// The argument of this name, if there is one and it has the size of a `T`.
    ///
    /// The result is `None` unless `T` is a number, a raw pointer, a type of the API, or an array of
    /// these.
    #[deprecated(note = "a misspelt name goes unnoticed; use `Arguments::downcast`")]
    pub fn get<T: Reflect>(self, name: &str) -> Option<T> {
        T::PLAIN?;
        let place = self.place::<T>(name)?;
        // SAFETY: the place is one whole argument, no argument's type has padding, and `PLAIN` proves
        // that any bytes are a `T`.
        Some(unsafe { place.read_unaligned() })
    }

    /// Replaces the argument of this name, if there is one and it has the size of a `T`.
    ///
    /// # Safety
    /// The value is valid for the argument of this name.
    #[deprecated(note = "a misspelt name goes unnoticed; use `Arguments::downcast_ptr`")]
    pub unsafe fn set<T: Reflect + Copy>(self, name: &str, value: T) {
        if let Some(place) = self.place::<T>(name) {
            // SAFETY: the place is one whole argument, in a record that `of` was given to write to.
            unsafe { place.write_unaligned(value) };
        }
    }
}

#[cfg(test)]
#[allow(deprecated)]
mod tests {
    use crate::call::{urDeviceGetInfo, urEnqueueUSMMemcpy};
    use crate::reflect::{Arguments, Reflect, Type};
    use crate::*;

    #[test]
    fn an_argument_is_read_and_written_as_any_plain_type_of_its_size() {
        let mut call = urDeviceGetInfo::default();
        // SAFETY: `call` outlives the view, and its pointers are null.
        let arguments = unsafe { Arguments::of(&raw mut call) };
        // SAFETY: any number is a size.
        unsafe { arguments.set("propSize", 8usize) };
        assert_eq!(arguments.get("propSize"), Some(8u64));
        assert_eq!(arguments.get("propSize"), Some([8u32, 0]));
        assert_eq!(
            arguments.get("hDevice"),
            Some(ur_device_handle_t::default())
        );
        assert_eq!(arguments.get::<u32>("propSize"), None);
        assert_eq!(arguments.get::<u64>("propsize"), None);
    }

    #[test]
    fn a_type_with_invalid_values_is_never_read() {
        struct Reference(#[allow(dead_code)] &'static u64);
        impl Reflect for Reference {
            const TYPE: Type = Type::Unsigned(8);
        }
        let mut call = urEnqueueUSMMemcpy {
            size: 8,
            ..Default::default()
        };
        // SAFETY: `call` outlives the view, and its pointers are null.
        let arguments = unsafe { Arguments::of(&raw mut call) };
        assert!(arguments.get::<Reference>("size").is_none());
        assert!(arguments.get::<[Reference; 1]>("size").is_none());
        assert!(arguments.get::<c_void>("blocking").is_none());
    }
}
