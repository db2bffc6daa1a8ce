//! A call as one line of text.

use crate::walk::{Cut, Group, Outputs, Printer, Value, Walk, flag_names};
use ur_api::reflect::{Arguments, Record, Reflect, Type};
use ur_api::*;

/// Room for nearly every line, in a size that allocators keep at hand.
const USUAL_BYTES: usize = 1000;

pub struct Text {
    pub line: Vec<u8>,
    /// Upstream's format has no quotes around strings.
    pub quote: &'static str,
}

const BOLD: &str = "\x1b[1m";
const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";

const HEX: &[u8; 16] = b"0123456789abcdef";

impl Text {
    pub fn new(quote: &'static str) -> Self {
        Self {
            line: Vec::with_capacity(USUAL_BYTES),
            quote,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) {
        self.line.extend_from_slice(text.as_bytes());
    }

    /// Spreads the digits over bytes and turns them into text all at once, because a line is mostly addresses.
    fn hex(&mut self, number: usize) {
        const EACH: u64 = 0x0101_0101_0101_0101;
        let text = |half: u32| {
            let pairs = (u64::from(half) | u64::from(half) << 16) & 0x0000_ffff_0000_ffff;
            let bytes = (pairs | pairs << 8) & 0x00ff_00ff_00ff_00ff;
            let digits = (bytes | bytes << 4) & (15 * EACH);
            (digits + 48 * EACH + 39 * ((digits + 6 * EACH) >> 4 & EACH)).to_be_bytes()
        };
        let unused = (number | 1).leading_zeros() / 4;
        let first = number << (4 * unused);
        self.push("0x");
        self.line
            .extend_from_slice([text((first >> 32) as u32), text(first as u32)].as_flattened());
        self.line.truncate(self.line.len() - unused as usize);
    }

    /// Escapes whatever could end the string, end the line or steer a terminal.
    fn string(&mut self, bytes: &[u8]) {
        self.push(self.quote);
        if bytes
            .iter()
            .all(|byte| matches!(byte, b' '..=b'~') && !b"\"\\".contains(byte))
        {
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
        let Type::Enum(names) = ur_result_t::TYPE else {
            return;
        };
        let colour = colour.then_some(if result == UR_RESULT_SUCCESS {
            GREEN
        } else {
            RED
        });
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
                self.line.extend(
                    bytes
                        .iter()
                        .flat_map(|byte| [byte >> 4, byte & 15])
                        .map(|n| HEX[n as usize]),
                );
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
            Group::Struct(name) => ["(struct ", name, "){"]
                .into_iter()
                .for_each(|part| self.push(part)),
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

/// The arguments of a call that may not have been made, without quotes.
///
/// # Safety
/// `arguments` is a `record` whose pointers are null or valid as the table describes them.
pub unsafe fn inputs(record: &Record, arguments: &[u8]) -> String {
    let mut text = Text::new("");
    // SAFETY: the caller's promise.
    unsafe { Walk::new(&mut text, Outputs::Unwritten).fields(record, arguments.as_ptr()) };
    String::from_utf8_lossy(&text.line).into()
}

/// A call that has just succeeded, with its arguments.
pub fn describe(call: Arguments) -> String {
    let mut text = Text::new("\"");
    text.open_call("", call.function.name, false);
    // SAFETY: whoever made `call` vouches for it.
    unsafe {
        Walk::new(&mut text, Outputs::Written(None)).fields(call.function.arguments, call.as_ptr())
    };
    String::from_utf8_lossy(&text.line).into_owned() + ")"
}
