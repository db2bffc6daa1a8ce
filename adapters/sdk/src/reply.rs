//! The answer to a `ur*GetInfo` query.
//!
//! A back end names a value, and never sees the program's buffer. The API table knows each query's
//! type, so a number gets the right width by itself, and the SDK checks that the answer fits.

use crate::Result;
use std::fmt::Debug;
use ur_api::reflect::{Reflect, Type};
use ur_api::*;

/// Receives one answer. A method's error means that the program has too little room for it, so pass
/// that on.
pub struct Reply<'a> {
    ty: &'static Type,
    sink: &'a mut dyn FnMut(&[u8]) -> Result,
    is_answered: bool,
}

impl<'a> Reply<'a> {
    /// Runs `ask`, and fails as an unsupported query if it leaves the reply unused.
    #[inline]
    pub(crate) fn collect(
        query: &dyn Debug,
        ty: Option<&'static Type>,
        sink: &'a mut dyn FnMut(&[u8]) -> Result,
        ask: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let mut reply = Self {
            ty: ty.unwrap_or(&Type::Void),
            sink,
            is_answered: false,
        };
        ask(&mut reply)?;
        ensure!(
            reply.is_answered,
            UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
            "this device or its driver has no {query:?}"
        );
        Ok(())
    }

    /// Runs `ask` for a query whose answer is one size.
    pub(crate) fn size(query: &dyn Debug, ask: impl FnOnce(&mut Reply) -> Result) -> Result<usize> {
        let mut size = 0;
        let mut keep = |bytes: &[u8]| {
            size = bytes.try_into().map_or(0, usize::from_ne_bytes);
            Ok(())
        };
        Reply::collect(query, Some(&Type::Unsigned(8)), &mut keep, ask)?;
        Ok(size)
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.is_answered
    }

    /// The type that the API gives this answer.
    pub fn expected(&self) -> &'static Type {
        self.ty
    }

    /// Answers with any integer, boolean, enum or flags. A number that the answer's type cannot
    /// hold saturates.
    #[inline]
    pub fn number(&mut self, number: impl TryInto<u64>) -> Result {
        let number = number.try_into().unwrap_or(0);
        match self.ty {
            Type::Bool => self.value(u8::from(number != 0)),
            Type::Unsigned(8) => self.value(number),
            _ => self.value(u32::try_from(number).unwrap_or(u32::MAX)),
        }
    }

    /// Answers with one value of the query's type.
    #[inline]
    pub fn value<T: Reflect + Copy>(&mut self, value: T) -> Result {
        self.list(&[value])
    }

    /// Answers with an array of the query's type.
    #[inline]
    pub fn list<T: Reflect + Copy>(&mut self, values: &[T]) -> Result {
        self.is_answered = true;
        let start = values.as_ptr().cast::<u8>();
        // SAFETY: the slice covers exactly the memory of `values`. Nothing depends on what
        // `Reflect` claims: a sink copies the bytes, or reads a query's own number from them.
        let bytes = unsafe { std::slice::from_raw_parts(start, size_of_val(values)) };
        (self.sink)(bytes)
    }

    /// Answers with a string, to which this adds the final zero.
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> Result {
        self.list(&[text.as_ref(), b"\0"].concat())
    }
}
