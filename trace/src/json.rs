//! A call's arguments as JSON.
//!
//! The text is written as the walk goes, with no tree in between. A pointer that was followed
//! becomes an object with its `address` and its `value`. Whatever the walk cut short ends in `...`.

use crate::walk::{Cut, Group, Outputs, Printer, Value, Walk, flag_names};
use serde_json::json;
use serde_json::value::RawValue;
use std::fmt::{self, Write};
use ur_api::reflect::Arguments;

struct Json {
    text: String,
}

impl Json {
    fn push_formatted(&mut self, arguments: fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = self.text.write_fmt(arguments);
    }
}

fn string(mut text: String, cut: Cut) -> serde_json::Value {
    if cut.0 {
        text += "...";
    }
    json!(text)
}

impl Printer for Json {
    fn value(&mut self, value: Value) {
        let value = match value {
            Value::Address(0) => json!(null),
            // A JSON number does not hold 64 bits in every reader.
            Value::Address(address) => json!(format!("{address:#x}")),
            Value::Bool(value) => json!(value),
            Value::Unsigned(number) => json!(number),
            Value::Signed(number) => json!(number),
            Value::Float(number) => json!(number),
            Value::Enum(number, names) => match (names.name)(number) {
                Some(name) => json!(name),
                None => json!(number),
            },
            Value::Flags(bits, names) => flag_names(bits, names)
                .map(|flag| match flag {
                    Ok(name) => json!(name),
                    Err(unnamed_bits) => json!(unnamed_bits),
                })
                .collect(),
            Value::String(bytes, cut) => string(String::from_utf8_lossy(bytes).into(), cut),
            Value::Bytes(bytes, cut) => {
                let digits = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                string(digits, cut)
            }
        };
        self.push_formatted(format_args!("{value}"));
    }

    fn open(&mut self, group: Group) {
        match group {
            Group::Pointee { address, .. } => {
                self.push_formatted(format_args!(r#"{{"address":"{address:#x}","value":"#));
            }
            Group::List(_) => self.text.push('['),
            Group::Struct(_) | Group::Union => self.text.push('{'),
        }
    }

    fn close(&mut self, group: Group) {
        self.text += match group {
            Group::List(Cut(true)) => r#","..."]"#,
            Group::List(Cut(false)) => "]",
            Group::Pointee { .. } | Group::Struct(_) | Group::Union => "}",
        };
    }

    fn member(&mut self, name: Option<&'static str>, first: bool) {
        if !first {
            self.text.push(',');
        }
        if let Some(name) = name {
            self.push_formatted(format_args!(r#""{name}":"#));
        }
    }
}

/// One object, with a member for each parameter.
pub fn arguments(call: Arguments, outputs: Outputs) -> Option<Box<RawValue>> {
    let mut json = Json { text: "{".into() };
    // SAFETY: `Arguments::of` requires a live record of this function, whose pointers are null or
    // valid as the table describes them.
    unsafe { Walk::new(&mut json, outputs).fields(call.function.arguments, call.as_ptr()) };
    RawValue::from_string(json.text + "}").ok()
}
