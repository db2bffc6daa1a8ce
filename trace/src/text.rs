//! A call as one line of text.

use crate::walk::{Cut, Group, Outputs, Printer, Value, Walk, flag_names};
use smallvec::SmallVec;
use ur_api::reflect::{Arguments, Reflect, Type};
use ur_api::*;

pub type Line = SmallVec<[u8; 1024]>;

pub struct Text {
    pub line: Line,
    /// Upstream's format has no quotes around strings.
    pub quote: &'static str,
}

const BOLD: &str = "\x1b[1m";
const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";

const HEX: &[u8; 16] = b"0123456789abcdef";

impl Text {
    pub fn new(quote: &'static str) -> Self {
        Self { line: Line::new(), quote }
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.line.extend_from_slice(text.as_bytes());
    }

    fn hex(&mut self, number: usize) {
        let digits = (number | 1).ilog2() / 4 + 1;
        self.push("0x");
        self.line.extend((0..digits).rev().map(|digit| HEX[number >> (4 * digit) & 15]));
    }

    /// Escapes whatever could end the string, end the line or steer a terminal.
    fn string(&mut self, bytes: &[u8]) {
        self.push(self.quote);
        if bytes.iter().all(|byte| matches!(byte, b' '..=b'~') && !b"\"\\".contains(byte)) {
            self.line.extend_from_slice(bytes);
        } else {
            for chunk in bytes.utf8_chunks() {
                self.push(&chunk.valid().escape_debug().to_string().replace("\\'", "'"));
                self.line.extend(chunk.invalid().escape_ascii());
            }
        }
        self.push(self.quote);
    }

    /// The start of a call's line, up to its first argument.
    #[inline]
    pub fn open_call(&mut self, arrow: &str, name: &str, colour: bool) {
        self.push(arrow);
        self.coloured(colour.then_some(BOLD), |text| text.push(name));
        self.push("(");
    }

    /// What follows the last argument.
    #[inline]
    pub fn close_call(&mut self, result: ur_result_t, colour: bool) {
        if result == UR_RESULT_SUCCESS && !colour {
            return self.push(") -> UR_RESULT_SUCCESS;");
        }
        self.push(") -> ");
        let Type::Enum(names) = ur_result_t::TYPE else { return };
        let colour = colour.then_some(if result == UR_RESULT_SUCCESS { GREEN } else { RED });
        self.coloured(colour, |text| text.value(Value::Enum(result.0, names)));
        self.push(";");
    }

    /// Why the call that this thread just made has failed.
    pub fn explain(&mut self) {
        if let Some((message, driver_code)) = error::last_sentence() {
            self.push(" // ");
            self.string(message.as_bytes());
            if driver_code != 0 {
                self.push(&format!(" (driver code {driver_code})"));
            }
        }
    }

    #[inline]
    fn coloured(&mut self, colour: Option<&str>, write: impl FnOnce(&mut Self)) {
        colour.inspect(|colour| self.push(colour));
        write(self);
        colour.inspect(|_| self.push("\x1b[0m"));
    }

    fn mark(&mut self, cut: Cut) {
        if cut.0 {
            self.push("...");
        }
    }
}

impl Printer for Text {
    #[inline]
    fn value(&mut self, value: Value) {
        match value {
            Value::Address(0) => self.push("nullptr"),
            Value::Address(address) => self.hex(address),
            Value::Bool(value) => self.push(if value { "true" } else { "false" }),
            Value::Unsigned(number) => self.push(itoa::Buffer::new().format(number)),
            Value::Signed(number) => self.push(itoa::Buffer::new().format(number)),
            Value::Float(number) => self.push(&number.to_string()),
            Value::Enum(number, names) => match (names.name)(number) {
                Some(name) => self.push(name),
                None => self.hex(number as usize),
            },
            Value::Flags(0, _) => self.push("0"),
            Value::Flags(bits, names) => {
                for (index, flag) in flag_names(bits, names).enumerate() {
                    self.push(if index == 0 { "" } else { " | " });
                    match flag {
                        Ok(name) => self.push(name),
                        Err(unnamed) => self.hex(unnamed as usize),
                    }
                }
            }
            Value::String(bytes, cut) => {
                self.string(bytes);
                self.mark(cut);
            }
            Value::Bytes(bytes, cut) => {
                self.push("bytes ");
                self.line
                    .extend(bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|n| HEX[n as usize]));
                self.mark(cut);
            }
        }
    }

    #[inline]
    fn open(&mut self, group: Group) {
        match group {
            Group::Pointee { address, is_list } => {
                self.hex(address);
                self.push(if is_list { " " } else { " (" });
            }
            Group::Struct(name) => ["(struct ", name, "){"].into_iter().for_each(|part| self.push(part)),
            Group::Union | Group::List(_) => self.push("{"),
        }
    }

    #[inline]
    fn close(&mut self, group: Group) {
        self.push(match group {
            Group::Pointee { is_list: true, .. } => "",
            Group::Pointee { .. } => ")",
            Group::List(Cut(true)) => ", ...}",
            _ => "}",
        });
    }

    #[inline]
    fn member(&mut self, name: Option<&'static str>, first: bool) {
        if !first {
            self.push(", ");
        }
        if let Some(name) = name {
            self.push(".");
            self.push(name);
            self.push(" = ");
        }
    }
}

/// The answer to a query whose type is `ty`, as a trace shows it but without quotes.
///
/// # Safety
/// `answer` is what a query of that type returned.
pub unsafe fn answer(ty: &Type, answer: &[u8]) -> String {
    let mut text = Text::new("");
    // SAFETY: the caller's promise.
    unsafe { Walk::new(&mut text, Outputs::Written(None)).answer(ty, answer) };
    String::from_utf8_lossy(&text.line).into()
}

/// A call that has just succeeded, with its arguments.
pub fn describe(call: Arguments) -> String {
    let mut text = Text::new("\"");
    text.open_call("", call.function.name, false);
    // SAFETY: whoever made `call` vouches for it.
    unsafe { Walk::new(&mut text, Outputs::Written(None)).fields(call.function.arguments, call.as_ptr()) };
    String::from_utf8_lossy(&text.line).into_owned() + ")"
}
