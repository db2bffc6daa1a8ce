//! A call as one line of text.
//!
//! This runs for every traced call, and its speed is measured. So a line is bytes in one buffer
//! that is allocated once, and the usual values are written without `fmt`. Whatever comes from the
//! program is escaped, so that a call is always one line.

use crate::probe;
use crate::walk::{Cut, Group, Outputs, Printer, Value, Walk, flag_names};
use ur_api::reflect::{Arguments, Record, Reflect, Type};
use ur_api::routine::Ticket;
use ur_api::*;

/// Room for nearly every line, in a size that allocators keep at hand.
const USUAL_BYTES: usize = 1000;

pub struct Text {
    pub line: Vec<u8>,
    style: Style,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Strings have no quotes, as in upstream's format.
    Bare,
    Quoted,
    /// Strings have quotes, and the function and its result stand out on a terminal.
    Coloured,
}

const BOLD: &str = "\x1b[1m";
const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";
const PLAIN: &str = "\x1b[0m";

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

/// The eight hexadecimal digits of a number. All are worked out at once, each in a byte of one
/// word, because a line is mostly addresses.
#[inline]
fn hex_digits(number: u32) -> [u8; 8] {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    // Each step moves the upper half of every group into the room beside it.
    let number = u64::from(number);
    let byte_pairs = (number | (number << 16)) & 0x0000_ffff_0000_ffff;
    let bytes = (byte_pairs | (byte_pairs << 8)) & 0x00ff_00ff_00ff_00ff;
    let digits = (bytes | (bytes << 4)) & (0xf * EACH_BYTE);
    // Adding 6 carries into a byte's upper half just when its digit is 10 or more.
    let is_letter = ((digits + 6 * EACH_BYTE) >> 4) & EACH_BYTE;
    let gap_to_letters = u64::from(b'a' - b'9' - 1);
    (digits + u64::from(b'0') * EACH_BYTE + gap_to_letters * is_letter).to_be_bytes()
}

impl Text {
    pub fn new(style: Style) -> Self {
        Self {
            line: Vec::with_capacity(USUAL_BYTES),
            style,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) {
        self.line.extend_from_slice(text.as_bytes());
    }

    /// Writes all sixteen digits with the leading zeros shifted to the end, then cuts those off,
    /// since a copy of a fixed size is faster than one of the true size.
    fn hex(&mut self, number: usize) {
        let leading_zero_digits = (number | 1).leading_zeros() / 4;
        let shifted = number << (4 * leading_zero_digits);
        let digits = [
            hex_digits((shifted >> 32) as u32),
            hex_digits(shifted as u32),
        ];
        self.push("0x");
        self.line.extend_from_slice(digits.as_flattened());
        self.line
            .truncate(self.line.len() - leading_zero_digits as usize);
    }

    /// Escapes whatever could end the string, end the line or steer a terminal.
    fn string(&mut self, bytes: &[u8]) {
        let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        self.quote();
        if bytes.iter().all(is_plain) {
            self.line.extend_from_slice(bytes);
        } else {
            for chunk in bytes.utf8_chunks() {
                let escaped = chunk.valid().escape_debug().to_string();
                // An apostrophe ends nothing here, and messages are full of them.
                self.push(&escaped.replace("\\'", "'"));
                self.line.extend(chunk.invalid().escape_ascii());
            }
        }
        self.quote();
    }

    /// Writes the start of a call's line, up to its first argument.
    #[inline]
    pub fn open_call(&mut self, arrow: &str, name: &str) {
        self.push(arrow);
        self.coloured(BOLD, |text| text.push(name));
        self.push("(");
    }

    /// Writes what follows the last argument.
    #[inline]
    pub fn close_call(&mut self, result: ur_result_t) {
        if result == UR_RESULT_SUCCESS && self.style != Style::Coloured {
            return self.push(") -> UR_RESULT_SUCCESS;");
        }
        self.push(") -> ");
        let Type::Enum(names) = ur_result_t::TYPE else {
            return;
        };
        let colour = if result == UR_RESULT_SUCCESS {
            GREEN
        } else {
            RED
        };
        self.coloured(colour, |text| text.value(Value::Enum(result.0, names)));
        self.push(";");
    }

    /// Writes why the call that this thread just made has failed.
    pub fn explain(&mut self) {
        if let Some((message, driver_code)) = error::last_sentence() {
            self.push(" // ");
            self.string(message.as_bytes());
            if driver_code != 0 {
                self.push(&format!(" (driver code {driver_code})"));
            }
        }
    }

    /// Says that the call that this thread just made was a probe, and what it found.
    pub fn mark_as_probe(&mut self) {
        let (sentence, _driver_code) = error::last_sentence().unwrap_or_default();
        self.push(" // probe: ");
        self.string(probe::cause_in(&sentence).as_bytes());
    }

    #[inline]
    fn coloured(&mut self, colour: &str, write: impl FnOnce(&mut Self)) {
        let is_coloured = self.style == Style::Coloured;
        if is_coloured {
            self.push(colour);
        }
        write(self);
        if is_coloured {
            self.push(PLAIN);
        }
    }

    fn quote(&mut self) {
        if self.style != Style::Bare {
            self.push("\"");
        }
    }

    fn mark_if_cut(&mut self, cut: Cut) {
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
            Value::Address(address) => {
                self.hex(address);
                if let Some(routine) = Ticket::at(address).and_then(Ticket::name) {
                    self.push(" (");
                    self.string(routine.as_bytes());
                    self.push(")");
                }
            }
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
                    if index != 0 {
                        self.push(" | ");
                    }
                    match flag {
                        Ok(name) => self.push(name),
                        Err(unnamed) => self.hex(unnamed as usize),
                    }
                }
            }
            Value::String(bytes, cut) => {
                self.string(bytes);
                self.mark_if_cut(cut);
            }
            Value::Bytes(bytes, cut) => {
                self.push("bytes ");
                let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
                self.line
                    .extend(digits.map(|digit| HEX_DIGITS[usize::from(digit)]));
                self.mark_if_cut(cut);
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
            Group::Struct(name) => {
                self.push("(struct ");
                self.push(name);
                self.push("){");
            }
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
    let mut text = Text::new(Style::Bare);
    // SAFETY: the bytes are a query's answer of this type, so any pointer in them is valid.
    unsafe { Walk::new(&mut text, Outputs::Written(None)).answer(ty, answer) };
    String::from_utf8_lossy(&text.line).into()
}

/// The arguments of a call that may not have been made, without quotes.
///
/// # Safety
/// `arguments` is a `record` whose pointers are null or valid as the table describes them.
pub unsafe fn inputs(record: &Record, arguments: &[u8]) -> String {
    let mut text = Text::new(Style::Bare);
    // SAFETY: the bytes are such a record, and the walk reads none of its outputs.
    unsafe { Walk::new(&mut text, Outputs::Unwritten).fields(record, arguments.as_ptr()) };
    String::from_utf8_lossy(&text.line).into()
}

/// A call that has just succeeded, with its arguments.
pub fn describe(call: Arguments) -> String {
    let mut text = Text::new(Style::Quoted);
    text.open_call("", call.function.name);
    // SAFETY: `Arguments::of` requires a live record of this function, whose pointers are null or
    // valid as the table describes them.
    unsafe {
        Walk::new(&mut text, Outputs::Written(None)).fields(call.function.arguments, call.as_ptr())
    };
    String::from_utf8_lossy(&text.line).into_owned() + ")"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_reads_as_fmt_would_write_it() {
        let every_digit = 0xfedc_ba98_7654_3210_usize;
        for bits in 0..usize::BITS {
            for number in [
                every_digit >> bits,
                every_digit.rotate_left(bits),
                (1 << bits) - 1,
            ] {
                let mut text = Text::new(Style::Bare);
                text.hex(number);
                assert_eq!(
                    String::from_utf8(text.line).unwrap(),
                    format!("{number:#x}")
                );
            }
        }
    }
}
