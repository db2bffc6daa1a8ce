//! A call to any function, held as a record of its arguments that a case can change by name.
//!
//! The API table describes each function's record, so one case can try a kind of misuse on every
//! function. Records and what they point to are leaked, so a copy of a call stays valid. A name
//! that is not an argument of the function is a panic.

use crate::calls::{current, expect};
use crate::prelude::*;
use ur_api::call::{Call, Function};
use ur_api::reflect::{Field, Names};

#[derive(Clone, Copy)]
pub struct AnyCall {
    pub function: &'static Function,
    /// The function's struct of `ur_api::call`.
    pub record: Pointer,
    invoke: fn(Pointer) -> ur_result_t,
}

/// 4 KiB of new zeroes that last as long as the process. Any struct of the API fits in them.
pub fn zeroes() -> Pointer {
    Pointer::leak(vec![0u64; 512])
}

/// Puts a value where it lasts as long as the process, and gives its address.
pub fn leaked<T>(value: T) -> usize {
    Pointer::leak(vec![value]).0
}

/// Writes an integer, an enum or an address of `bytes` bytes.
pub fn put(at: Pointer, bytes: usize, value: usize) {
    at.on_host(bytes)
        .copy_from_slice(&value.to_le_bytes()[..bytes]);
}

/// The lowest value that an enum has a name for.
pub fn first_enumerator(names: &Names) -> usize {
    let has_name = |&value: &u32| (names.name)(value).is_some();
    (0..).find(has_name).unwrap() as usize
}

fn invoke<C: Call>(record: Pointer) -> ur_result_t {
    let arguments = record.on_host::<C>(1)[0];
    // SAFETY: the case has made the arguments valid, or such that the runtime must refuse them. If
    // either is wrong, the harm stays in the case's own process.
    unsafe { current().call(arguments) }
}

impl AnyCall {
    fn blank<C: Call>() -> Self {
        Self {
            function: C::FUNCTION,
            record: zeroes(),
            invoke: invoke::<C>,
        }
    }

    /// A call with all arguments 0, for each exported function that goes to an adapter.
    pub fn all() -> impl Iterator<Item = Self> {
        macro_rules! blanks {
            ($($name:ident = $id:ident $fields:tt)*) => {
                [$(Self::blank::<ur_api::call::$name>()),*]
            };
        }
        ur_api::for_each_function!(blanks)
            .into_iter()
            .filter(|call| call.goes_to_an_adapter() && current().has(call.function.id))
    }

    fn goes_to_an_adapter(&self) -> bool {
        let name = self.function.name;
        !name.starts_with("urLoader") && name != "urAdapterGet"
    }

    pub fn fields(&self) -> &'static [Field] {
        self.function.arguments.fields
    }

    pub fn field(&self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// Where the record holds this argument.
    pub fn place_of(&self, name: &str) -> Pointer {
        self.record.plus(self.field(name).expect(name).offset)
    }

    /// Whether the function's name contains one of these words, which spaces separate.
    pub fn name_has_any(&self, words: &str) -> bool {
        words
            .split_whitespace()
            .any(|word| self.function.name.contains(word))
    }

    /// A copy of the call with another value for one argument, or for the first word of a struct.
    pub fn with(&self, name: &str, value: usize) -> Self {
        let copy = Self {
            record: zeroes(),
            ..*self
        };
        let record_bytes = self.function.arguments.size;
        let original = self.record.on_host::<u8>(record_bytes);
        copy.record.on_host(record_bytes).copy_from_slice(original);

        let field_bytes = self.field(name).expect(name).ty.size();
        put(
            copy.place_of(name),
            field_bytes.min(size_of::<usize>()),
            value,
        );
        copy
    }

    pub fn run(&self) -> ur_result_t {
        (self.invoke)(self.record)
    }

    /// Asserts that the call gives this code and a new message. `bad` names the wrong argument.
    #[track_caller]
    pub fn fails(&self, code: ur_result_t, bad: &str) {
        let description = format!("{} with a bad {bad}", self.function.name);
        let earlier_message = leave_a_message();
        expect(code, self.run(), &description);
        let message = last_message();
        let is_new = !message.is_empty() && message != earlier_message;
        // Intel's loader refuses this one without the adapter, which is what holds its messages.
        let may_be_silent = self.function.name == "urDeviceGetSelected";
        assert!(
            is_new || may_be_silent,
            "{description} gives no message of its own"
        );
    }
}

/// Makes a call fail in a way that no case does, and gives its message. A thread's last message
/// stays until the next, so a failure that sets none would otherwise seem to have one.
fn leave_a_message() -> String {
    let mut adapter = Default::default();
    ok!(urAdapterGet(1, &mut adapter, null_mut()));
    let mut two_bytes = 0u16;
    let value = (&raw mut two_bytes).cast();
    let message = fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urAdapterGetInfo(adapter, UR_ADAPTER_INFO_BACKEND, 2, value, null_mut())
    );
    ok!(urAdapterRelease(adapter));
    message
}
