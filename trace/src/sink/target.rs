//! Opens what `UR_TRACE_FILE` names.
//!
//! Several processes may be given the same name, as under MPI. A lock on the file decides which one
//! has it, and each of the others takes a file of its own beside it.

use crate::chrome;
use crate::output::{Destination, Output, warn};
use crate::settings::{SETTINGS, STDOUT, expand};
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub struct Target {
    pub output: Output,
    /// Whether it is a regular file that this process has locked, and so may map and cut.
    pub is_own_file: bool,
}

impl Target {
    /// Falls back to stderr, with a warning, when the file cannot be opened.
    pub fn open() -> Self {
        let pattern = match SETTINGS.file.as_deref() {
            None => return Self::stream(Output::open(&Destination::Stderr)),
            Some(STDOUT) => return Self::stream(Output::open(&Destination::Stdout)),
            Some(pattern) => pattern,
        };
        Self::claim(&expand(pattern)).unwrap_or_else(|error| {
            warn(&format!(
                "UR_TRACE_FILE: cannot write to {pattern:?}: {error}; using stderr"
            ));
            Self::stream(Output::open(&Destination::Stderr))
        })
    }

    fn stream(output: Output) -> Self {
        Self {
            output,
            is_own_file: false,
        }
    }

    /// Opens `path` to append to it. If another process is writing there, this one takes
    /// `path.PID`.
    fn claim(path: &Path) -> io::Result<Self> {
        let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
        // A name such as `/dev/stdout` may lead to a regular file, which the host writes to as
        // well.
        let is_descriptor = path.starts_with("/dev/fd") || path.parent() == Some("/dev".as_ref());
        if is_special || is_descriptor {
            let file = File::options().append(true).open(path)?;
            return Ok(Self::stream(Output::new(file)));
        }
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Self {
                output: Output::new(file),
                is_own_file: true,
            }),
            Err(TryLockError::WouldBlock) => {
                Self::claim(&path.with_added_extension(std::process::id().to_string()))
            }
            // The file system has no locks.
            Err(TryLockError::Error(_)) => Ok(Self::stream(Output::new(file))),
        }
    }

    /// Writes a timeline's first line, or else takes the last line off one that an earlier process
    /// left.
    pub fn start_timeline(&self) {
        let file = self.output.file();
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        if !self.is_own_file || length == 0 {
            self.output.write(chrome::START.as_bytes());
            return;
        }
        let mut ending = [0; chrome::END.len()];
        let ending_start = length.saturating_sub(ending.len() as u64);
        if file.read_exact_at(&mut ending, ending_start).is_ok() && ending == chrome::END.as_bytes()
        {
            let _ = file.set_len(ending_start);
        }
    }
}
