//! `printf` and failed assertions.

use super::memory::place;
use super::prelude::*;

/// Any byte that could mean something to a compiler is written as a number.
fn literal(text: &[u8]) -> String {
    let escaped = |&byte: &u8| match byte {
        b' ' | b'%' | b'.' | b',' | b':' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.iter().map(escaped).collect::<String>())
}

impl Body<'_, '_> {
    /// A vector's conversion becomes one for each component, and each length comes from its argument's type.
    pub fn printf(&mut self, call: Instruction) -> Result {
        let string = |body: &Self, id| {
            body.linked
                .string(id)
                .map_err(|cause| crate::Error(format!("in printf, {cause}")))
        };
        let (given, mut ids) = (string(self, call.id(0)?)?, call.skip(1).ids()?.into_iter());
        let (mut rest, mut format, mut arguments) = (&given[..], Vec::new(), String::new());
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'%' {
                format.push(byte);
                continue;
            }
            let mut take = |allowed: &[u8]| {
                rest.split_off(
                    ..rest
                        .iter()
                        .take_while(|byte| allowed.contains(byte))
                        .count(),
                )
                .unwrap_or_default()
            };
            let (flags, _, length) = (
                take(b"-+ #0123456789."),
                take(b"v0123456789"),
                take(b"hlzjt"),
            );
            let conversion = rest.split_off_first().copied().unwrap_or(0);
            if conversion == b'%' {
                format.extend(b"%%");
                continue;
            }
            let Some(id) = ids
                .next()
                .filter(|_| b"diouxXfFeEgGaAcsp".contains(&conversion))
            else {
                bail!(
                    "the printf format {:?} does not fit its arguments",
                    String::from_utf8_lossy(&given)
                );
            };
            for (index, leaf) in self.known(id)?.into_iter().enumerate() {
                let view = if b"di".contains(&conversion) {
                    View::Signed
                } else {
                    View::Unsigned
                };
                let (argument, is_long) = match (conversion, leaf.ty, length) {
                    (b's', ..) => (literal(&string(self, id)?), false),
                    (b'p', ..) => (format!("(GLOBAL void*)(u64){leaf}"), false),
                    (_, Scalar::Float(_), _) => (leaf.seen(view), false),
                    (_, _, b"h" | b"hh") => (
                        format!(
                            "(i32)({}){leaf}",
                            Scalar::Int(32 >> length.len()).seen(view)
                        ),
                        false,
                    ),
                    (_, ty, _) => (leaf.seen(view), ty.bits() == 64),
                };
                format.extend(
                    [
                        if index == 0 { &b"%"[..] } else { b",%" },
                        flags,
                        if is_long { b"l" } else { b"" },
                        &[conversion],
                    ]
                    .concat(),
                );
                arguments += &format!(", {argument}");
            }
        }
        self.line(&format!("printf({}{arguments});", literal(&format)))?;
        self.set(call, &["0".into()])
    }

    /// The operands start with the expression, the file, the line and the function.
    pub fn assertion_fails(&mut self, operands: &[Id]) -> Result {
        let &[expression, file, line, function, ..] = operands else {
            return Err(self.malformed());
        };
        let ([expression, file, function], line) = (
            [
                self.pointer(expression)?.0,
                self.pointer(file)?.0,
                self.pointer(function)?.0,
            ],
            self.scalar(line)?,
        );
        if self.program.dialect == Dialect::Cuda {
            return self.line(&format!(
                "__assertfail({expression}, {file}, {line}, {function}, 1);"
            ));
        }
        // OpenCL C prints only literal strings, and cannot stop a kernel.
        for (text, after) in [
            (file, format!("\":%u: \", {line}")),
            (function, "\": Assertion `\"".into()),
            (expression, "\"` failed.\\n\"".into()),
        ] {
            let letter = place(&text, "at", "u8", false);
            self.line(&format!(
                "for (u32 at = 0; {letter}; at++) printf(\"%c\", {letter});\n  printf({after});"
            ))?;
        }
        Ok(())
    }
}
