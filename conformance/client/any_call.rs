//! A call to any function, held as a record of its arguments that a case can change by name.

use crate::calls::{current, expect, last_error};
use crate::prelude::*;
use ur_api::call::{Call, Function};
use ur_api::reflect::Field;

#[derive(Clone, Copy)]
pub struct AnyCall {
    pub function: &'static Function,
    pub record: Pointer,
    invoke: fn(Pointer) -> ur_result_t,
}

/// 4 KiB that last as long as the process.
pub fn zeroes() -> Pointer {
    Pointer::of(vec![0u64; 512].leak().as_ptr())
}

/// Puts a value where it lasts as long as the process.
pub fn leaked<T>(value: T) -> usize {
    Pointer::of(Box::leak(Box::new(value))).0
}

/// Writes an integer, an enum or an address of `bytes` bytes.
pub fn put(at: Pointer, bytes: usize, value: usize) {
    at.on_host(bytes)
        .copy_from_slice(&value.to_le_bytes()[..bytes]);
}

impl AnyCall {
    fn blank<C: Call>() -> Self {
        // SAFETY: the record is a `C`, and a crash fails the case.
        let invoke = |record: Pointer| unsafe { current().call(record.on_host::<C>(1)[0]) };
        Self {
            function: C::FUNCTION,
            record: zeroes(),
            invoke,
        }
    }

    /// One with all arguments 0, for each function that goes to an adapter.
    pub fn all() -> impl Iterator<Item = Self> {
        macro_rules! blanks {
            ($($name:ident = $id:ident $fields:tt)*) => {
                [$(Self::blank::<ur_api::call::$name>()),*]
            };
        }
        let is_routed = |name: &str| !name.starts_with("urLoader") && name != "urAdapterGet";
        ur_api::for_each_function!(blanks)
            .into_iter()
            .filter(move |call| is_routed(call.function.name) && current().has(call.function.id))
    }

    pub fn fields(&self) -> &'static [Field] {
        self.function.arguments.fields
    }

    pub fn field(&self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// Whether the function's name contains one of these words.
    pub fn name_has_any(&self, words: &str) -> bool {
        words
            .split_whitespace()
            .any(|word| self.function.name.contains(word))
    }

    /// The same call with another value for one argument, or for the first word of a struct.
    pub fn with(&self, name: &str, value: usize) -> Self {
        let (field, record) = (self.field(name).expect(name), zeroes());
        let bytes = self.function.arguments.size;
        record
            .on_host::<u8>(bytes)
            .copy_from_slice(self.record.on_host(bytes));
        put(
            record.plus(field.offset),
            field.ty.size().min(size_of::<usize>()),
            value,
        );
        Self { record, ..*self }
    }

    pub fn run(&self) -> ur_result_t {
        (self.invoke)(self.record)
    }

    /// It must give this code and a sentence, because of the argument `bad`.
    #[track_caller]
    pub fn fails(&self, code: ur_result_t, bad: &str) {
        expect(
            code,
            self.run(),
            &format!("{} with a bad {bad}", self.function.name),
        );
        assert!(!last_error().0.is_empty());
    }
}
