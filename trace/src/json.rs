//! A call's arguments as JSON.

use crate::walk::{Cut, Group, Outputs, Printer, Value, Walk, flag_names};
use serde_json::json;
use serde_json::value::RawValue;
use std::fmt::Write;
use ur_api::reflect::Arguments;

struct Json(String);

impl Printer for Json {
    fn value(&mut self, value: Value) {
        let mark = |text: String, cut: Cut| if cut.0 { text + "..." } else { text };
        let value = match value {
            Value::Address(0) => json!(null),
            // A JSON number does not hold 64 bits in every reader.
            Value::Address(address) => json!(format!("{address:#x}")),
            Value::Bool(value) => json!(value),
            Value::Unsigned(number) => json!(number),
            Value::Signed(number) => json!(number),
            Value::Float(number) => json!(number),
            Value::Enum(number, names) => {
                (names.name)(number).map_or(json!(number), |name| json!(name))
            }
            Value::Flags(bits, names) => flag_names(bits, names)
                .map(|flag| flag.map_or_else(|bits| json!(bits), |name| json!(name)))
                .collect(),
            Value::String(bytes, cut) => json!(mark(String::from_utf8_lossy(bytes).into(), cut)),
            Value::Bytes(bytes, cut) => {
                json!(mark(
                    bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
                    cut
                ))
            }
        };
        let _ = write!(self.0, "{value}");
    }

    fn open(&mut self, group: Group) {
        let _ = match group {
            Group::Pointee { address, .. } => {
                write!(self.0, r#"{{"address":"{address:#x}","value":"#)
            }
            Group::List(_) => self.0.write_char('['),
            _ => self.0.write_char('{'),
        };
    }

    fn close(&mut self, group: Group) {
        self.0 += match group {
            Group::List(Cut(true)) => r#","..."]"#,
            Group::List(_) => "]",
            _ => "}",
        };
    }

    fn member(&mut self, name: Option<&'static str>, first: bool) {
        self.0 += if first { "" } else { "," };
        name.inspect(|name| _ = write!(self.0, r#""{name}":"#));
    }
}

pub fn arguments(call: Arguments, outputs: Outputs) -> Option<Box<RawValue>> {
    let mut json = Json("{".into());
    // SAFETY: whoever made `call` vouches for it.
    unsafe { Walk::new(&mut json, outputs).fields(call.function.arguments, call.as_ptr()) };
    RawValue::from_string(json.0 + "}").ok()
}
