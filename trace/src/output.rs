//! Writes lines to stdout, stderr or a file, without harm to the host.
//!
//! Each line is one `write`, so threads and processes never split one another's. A failed write
//! ends the output with one warning, and the program goes on. Nothing is ever closed, because lines
//! are written until the very end of the process.

use crate::signals::without_write_signals;
use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Stdout,
    Stderr,
    File(PathBuf),
}

pub struct Output {
    file: ManuallyDrop<File>,
    is_pipe: bool,
    has_failed: AtomicBool,
}

/// A pipe may split a long write, so the threads of this process take turns on one.
static PIPE_LOCK: Mutex<()> = Mutex::new(());
/// The wait for that lock is bounded, because its holder may be a thread that a fork left behind.
const PIPE_LOCK_TIMEOUT: Duration = Duration::from_secs(1);

impl Output {
    /// Falls back to stderr, with a warning, when a file cannot be opened.
    pub fn open(destination: &Destination) -> Self {
        let path = match destination {
            Destination::Stdout => return Self::standard(libc::STDOUT_FILENO),
            Destination::Stderr => return Self::standard(libc::STDERR_FILENO),
            Destination::File(path) => path,
        };
        match File::options().create(true).append(true).open(path) {
            Ok(file) => Self::new(file),
            Err(error) => {
                warn(&format!("cannot write to {path:?}: {error}; using stderr"));
                Self::open(&Destination::Stderr)
            }
        }
    }

    fn standard(descriptor: RawFd) -> Self {
        // SAFETY: an `Output` never drops its file, so the descriptor stays the host's.
        Self::new(unsafe { File::from_raw_fd(descriptor) })
    }

    pub fn new(file: File) -> Self {
        let is_pipe = file.metadata().is_ok_and(|metadata| {
            let file_type = metadata.file_type();
            file_type.is_fifo() || file_type.is_socket()
        });
        Self {
            file: ManuallyDrop::new(file),
            is_pipe,
            has_failed: AtomicBool::new(false),
        }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// After the first failure there is one warning, and later lines are dropped.
    pub fn write(&self, line: &[u8]) {
        if !self.has_failed.load(Relaxed)
            && let Err(error) = self.try_write(line)
        {
            self.give_up(&error);
        }
    }

    pub fn give_up(&self, error: &io::Error) {
        if !self.has_failed.swap(true, Relaxed) {
            warn(&format!(
                "cannot write the trace or log: {error}; the program goes on without it"
            ));
        }
    }

    pub fn try_write(&self, line: &[u8]) -> io::Result<()> {
        let _pipe_guard = if self.is_pipe {
            PIPE_LOCK.try_lock_for(PIPE_LOCK_TIMEOUT)
        } else {
            None
        };
        without_write_signals(|| self.file().write_all(line))
    }
}

/// Writes a message about tracing or logging itself, which therefore goes straight to stderr.
pub fn warn(message: &str) {
    let line = format!("<UR>[WARNING]: {message}\n");
    // If stderr fails too, there is nowhere left to say so.
    let _ = Output::open(&Destination::Stderr).try_write(line.as_bytes());
}
