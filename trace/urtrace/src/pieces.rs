//! Cuts a stored trace into the pieces that may be records.
//!
//! As the tracer writes it, a trace has a record on each line. A tool that has saved it again may
//! have compressed it, spread each record over many lines, or put all on one. Such JSON is read one
//! object at a time, whatever the size of the file.

use anyhow::{Result, ensure};
use flate2::bufread::MultiGzDecoder;
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;
use ur_trace::chrome;

/// This bounds the memory that a file with no line ends can take.
const LONGEST_PIECE: usize = 16 << 20;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Enough of a file's start to tell its layout.
const HEAD_BYTES: u64 = 256;

/// The start of JSON that is not a record on each line: a list of objects, perhaps in the object
/// that trace viewers put around it, or an object that goes on in the next line.
static SAVED_AGAIN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^\s*(?:(?<wrapper>\{\s*"traceEvents"\s*:)|\[\s*\{|\{\s*\n)"#;
    Regex::new(pattern).expect("the pattern is right")
});

pub struct Pieces {
    reader: Box<dyn BufRead>,
    has_lines: bool,
    /// Whether the list of events is one member of an object, whose other members mean nothing
    /// here.
    is_wrapped: bool,
}

impl Pieces {
    pub fn of(file: File) -> io::Result<Self> {
        let mut reader: Box<dyn BufRead> = Box::new(BufReader::new(file));
        if reader.fill_buf()?.starts_with(GZIP_MAGIC) {
            reader = Box::new(BufReader::new(MultiGzDecoder::new(reader)));
        }
        let mut head = Vec::new();
        reader.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if head.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            head.drain(..BYTE_ORDER_MARK.len());
        }
        let text = String::from_utf8_lossy(&head);
        let is_as_written = text.lines().next() == chrome::START.lines().next();
        let layout = SAVED_AGAIN.captures(&text).filter(|_| !is_as_written);
        let has_lines = layout.is_none();
        let wrapper = layout.and_then(|layout| Some(layout.name("wrapper")?.end()));
        head.drain(..wrapper.unwrap_or(0));
        Ok(Self {
            reader: Box::new(io::Cursor::new(head).chain(reader)),
            has_lines,
            is_wrapped: wrapper.is_some(),
        })
    }

    /// The next piece as one line, with no space around it.
    pub fn next(&mut self) -> Result<Option<String>> {
        if self.has_lines {
            self.next_line()
        } else {
            self.next_object()
        }
    }

    fn next_line(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        let mut limited = self.reader.by_ref().take(LONGEST_PIECE as u64);
        let length = limited.read_until(b'\n', &mut line)?;
        ensure!(
            length < LONGEST_PIECE,
            "a line is longer than {} MiB, so it is no trace",
            LONGEST_PIECE >> 20
        );
        // Files that were joined may each have begun with a byte order mark.
        let text = String::from_utf8_lossy(&line);
        Ok((length > 0).then(|| text.trim_start_matches(BYTE_ORDER_MARK).trim().into()))
    }

    fn next_object(&mut self) -> Result<Option<String>> {
        loop {
            match self.reader.fill_buf()?.first() {
                None => return Ok(None),
                Some(b']') if self.is_wrapped => return Ok(None),
                Some(b'[' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n') => self.reader.consume(1),
                Some(b'{') => break,
                // What is no JSON, such as the program's own output, goes by lines.
                Some(_) => return self.next_line(),
            }
        }
        let mut limited = self.reader.by_ref().take(LONGEST_PIECE as u64);
        let mut parser = serde_json::Deserializer::from_reader(&mut limited);
        match Box::<RawValue>::deserialize(&mut parser) {
            // JSON has line ends only between its tokens.
            Ok(object) => Ok(Some(object.get().lines().map(str::trim).collect())),
            Err(error) if error.is_io() => Err(error.into()),
            Err(error) => {
                ensure!(
                    limited.limit() > 0,
                    "an object is longer than {} MiB, so it is no trace",
                    LONGEST_PIECE >> 20
                );
                // The reader counts this as a piece that is no record.
                Ok(Some(error.to_string()))
            }
        }
    }
}
