//! Reads what the comments of a `.spvasm` module say about running it.
//!
//! `programs/spvasm/README.md` describes the comments. A comment at the end of an instruction
//! takes names and types from that instruction, so nothing is stated twice.

use super::*;

#[derive(Default)]
pub struct Script {
    pub needs: Vec<&'static str>,
    /// The names of the modules that define what this one imports.
    pub libraries: Vec<&'static str>,
    /// The ID and the value of each specialization constant to set.
    pub constants: Vec<(u32, u32)>,
    pub runs: Vec<KernelRun>,
    pub refusals: Vec<Refusal>,
    pub printed_lines: Vec<&'static str>,
}

pub struct Refusal {
    pub kernel: &'static str,
    pub cause: &'static str,
}

#[derive(Default)]
pub struct KernelRun {
    pub kernel: &'static str,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    /// Those that follow the buffer of results.
    pub arguments: Vec<Arg>,
    pub expectations: Vec<Expectation>,
}

/// One scalar result of every work-item.
pub struct Expectation {
    pub line_number: usize,
    /// The ID of the value that is put.
    pub value: &'static str,
    /// The list repeats if there are more work-items.
    by_item: Vec<Expected>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Expected {
    Bits(u64),
    Anything,
    NotReached,
}

impl Expectation {
    pub fn of_item(&self, item: usize) -> Expected {
        self.by_item[item % self.by_item.len()]
    }
}

impl Script {
    pub fn read(text: &'static str) -> Self {
        let mut script = Self::default();
        for (line_number, line) in (1..).zip(text.lines()) {
            let Some((code, comment)) = line.split_once("; ") else {
                continue;
            };
            let words = code.split_whitespace();
            let words: Vec<_> = words.map(|word| word.trim_start_matches('%')).collect();
            if !words.is_empty() {
                script.read_instruction(line_number, &words, comment);
            } else if let Some(need) = comment.strip_prefix("needs ") {
                script.needs.push(need);
            } else if let Some(library) = comment.strip_prefix("links with ") {
                script.libraries.push(library);
            }
        }
        script
    }

    /// Every comment after an instruction must be understood, so that a typo drops no check.
    fn read_instruction(&mut self, line_number: usize, words: &[&'static str], text: &'static str) {
        let (verb, rest) = text.split_once(' ').unwrap_or_default();
        match (verb, words) {
            ("specialize", ["OpDecorate", _, "SpecId", id]) => {
                let constant = (id.parse().unwrap(), bits("u32", rest) as u32);
                self.constants.push(constant);
            }
            ("launch", [kernel, "=", "OpFunction", ..]) => self.runs.push(launch(kernel, rest)),
            ("refused", [kernel, "=", "OpFunction", ..]) => {
                let cause = rest.trim_start_matches("for ");
                self.refusals.push(Refusal { kernel, cause });
            }
            ("given", [_, "=", "OpFunctionParameter", type_name]) => {
                self.latest_run().arguments.push(argument(type_name, rest));
            }
            ("expect", [_, "=", "OpFunctionCall", _, function, _, value]) => {
                let type_name = component_type(function);
                for component in rest.split(',') {
                    let values = component.split_whitespace();
                    self.latest_run().expectations.push(Expectation {
                        line_number,
                        value,
                        by_item: values.map(|text| expected(type_name, text)).collect(),
                    });
                }
            }
            ("prints", _) => self.printed_lines.push(rest),
            _ => panic!("line {line_number}: the comment does not fit the instruction"),
        }
    }

    fn latest_run(&mut self) -> &mut KernelRun {
        self.runs.last_mut().expect("a launch comes first")
    }
}

/// Reads `6x2 by 3x2 from 10x20`, whose last two parts are optional.
fn launch(kernel: &'static str, text: &str) -> KernelRun {
    let sizes = |text: &str| {
        let sizes = text.split_terminator('x');
        sizes.map(|size| size.parse().unwrap()).collect()
    };
    let (text, offset) = text.split_once(" from ").unwrap_or((text, ""));
    let (global, local) = text.split_once(" by ").unwrap_or((text, ""));
    KernelRun {
        kernel,
        global: sizes(global),
        local: sizes(local),
        offset: sizes(offset),
        ..Default::default()
    }
}

fn argument(type_name: &str, text: &str) -> Arg {
    if type_name.starts_with("local_") {
        return Arg::Local(text.parse().unwrap());
    }
    let bytes = bits(type_name, text).to_le_bytes();
    Arg::Value(bytes[..width(type_name) / 8].into())
}

/// Gives `u32` for both `put_u32` and `put_v4u32`.
fn component_type(function: &str) -> &str {
    let type_name = function.trim_start_matches("put_");
    type_name.trim_start_matches(|letter: char| letter == 'v' || letter.is_ascii_digit())
}

fn expected(type_name: &str, text: &str) -> Expected {
    match text {
        "-" => Expected::NotReached,
        "_" => Expected::Anything,
        _ => Expected::Bits(bits(type_name, text)),
    }
}

fn width(type_name: &str) -> usize {
    match type_name {
        "bool" => 1,
        _ => type_name[1..].parse().unwrap(),
    }
}

/// A hexadecimal number gives the bits themselves, also those of a float.
fn bits(type_name: &str, text: &str) -> u64 {
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).unwrap();
    }
    match type_name {
        "f16" => panic!("write the half {text} as its bits"),
        "f32" => text.parse::<f32>().unwrap().to_bits().into(),
        "f64" => text.parse::<f64>().unwrap().to_bits(),
        _ => text.parse::<i128>().unwrap() as u64 & u64::MAX >> (64 - width(type_name)),
    }
}
