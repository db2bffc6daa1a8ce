//! Writes lines to stdout, stderr or a file, without harm to the host.
//!
//! Lines are written whole, so threads and processes never split one another's. A failed write ends
//! the output with one warning, and the program goes on. Nothing is closed at exit, because lines
//! are written until the very end of the process.

use crate::descriptor::{Checked, Descriptor, Source};
use crate::lock::Lock;
use crate::process::PerProcess;
use crate::signals;
use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Stdout,
    Stderr,
    File(PathBuf),
}

pub struct Output {
    place: Place,
    has_failed: AtomicBool,
}

enum Place {
    /// The host's stdout or stderr, wherever the host leads it.
    Host(RawFd),
    Own(&'static Descriptor),
}

/// A pipe may split a long write, so the threads of this process take turns on one.
static PIPE_LOCK: PerProcess<Lock<()>> = PerProcess::new();

impl Output {
    /// Falls back to stderr, with a warning, when a file cannot be opened.
    pub fn open(destination: &Destination) -> Self {
        match destination {
            Destination::Stdout => Self::at(Place::Host(libc::STDOUT_FILENO)),
            Destination::Stderr => Self::at(Place::Host(libc::STDERR_FILENO)),
            Destination::File(path) => match Source::at(path).and_then(Descriptor::open) {
                Ok(descriptor) => Self::new(descriptor),
                Err(error) => {
                    warn(&format!("cannot write to {path:?}: {error}; using stderr"));
                    Self::open(&Destination::Stderr)
                }
            },
        }
    }

    pub fn new(descriptor: &'static Descriptor) -> Self {
        Self::at(Place::Own(descriptor))
    }

    fn at(place: Place) -> Self {
        Self {
            place,
            has_failed: AtomicBool::new(false),
        }
    }

    /// The descriptor, if this is a regular file that was opened by its name.
    pub fn own_file(&self) -> Option<&'static Descriptor> {
        match self.place {
            Place::Own(descriptor) if descriptor.regular_path().is_some() => Some(descriptor),
            _ => None,
        }
    }

    pub fn file(&self) -> io::Result<Checked> {
        match self.place {
            Place::Host(number) => Checked::borrow(number),
            Place::Own(descriptor) => descriptor.get(),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// After the first failure there is one warning, and later lines are dropped.
    pub fn write(&self, lines: &[u8]) {
        if let Err(error) = self.write_unless_failed(lines)
            && let Some(warning) = self.give_up(&error)
        {
            warn(&warning);
        }
    }

    pub fn write_unless_failed(&self, lines: &[u8]) -> io::Result<()> {
        if lines.is_empty() || self.has_failed() {
            return Ok(());
        }
        self.try_write(lines)
    }

    /// Ends the output. The first time, it returns the warning for that.
    pub fn give_up(&self, error: &io::Error) -> Option<String> {
        let is_first = !self.has_failed.swap(true, Relaxed);
        is_first.then(|| {
            format!("cannot write the trace or log: {error}; the program goes on without it")
        })
    }

    fn try_write(&self, lines: &[u8]) -> io::Result<()> {
        let file = match self.place {
            // SAFETY: the file is never dropped, so the descriptor stays the host's.
            Place::Host(number) => ManuallyDrop::new(unsafe { File::from_raw_fd(number) }),
            Place::Own(descriptor) => {
                let Checked { file, metadata } = descriptor.get()?;
                if metadata.is_file() {
                    return write_all(&file, lines);
                }
                file
            }
        };
        // The reader may be slow, and the host must get its signals meanwhile.
        signals::released(|| {
            let _turn = PIPE_LOCK.get_or_init(Lock::default).lock();
            write_all(&file, lines)
        })
    }
}

/// Also waits for room in a pipe that the host has made non-blocking.
pub fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    signals::without_write_signals(|| {
        while !bytes.is_empty() {
            match file.write(bytes) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => bytes = &bytes[written..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait_for_room(file),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    })
}

fn wait_for_room(file: &File) {
    let mut request = libc::pollfd {
        fd: file.as_raw_fd(),
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: the pointer is to one request. If the call fails, the next write says why.
    unsafe { libc::poll(&mut request, 1, -1) };
}

/// A message about tracing or logging itself, as a line.
pub fn warning_line(message: &str) -> String {
    format!("<UR>[WARNING]: {message}\n")
}

/// Writes such a message, which goes straight to stderr.
pub fn warn(message: &str) {
    // If stderr fails too, there is nowhere left to say so.
    let _ = Output::open(&Destination::Stderr).try_write(warning_line(message).as_bytes());
}
