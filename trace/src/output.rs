//! Where lines go. Each line is one `write`, so threads and processes never split one another's.

use std::fs::File;
use std::io::{self, Write};
use std::mem::{ManuallyDrop, zeroed};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Stdout,
    Stderr,
    File(PathBuf),
}

pub struct Output {
    pub file: ManuallyDrop<File>,
    is_pipe: bool,
    failed: AtomicBool,
}

/// A pipe may split a long write, so the threads of this process take turns on one.
static PIPE_TURN: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

impl Output {
    /// Falls back to stderr, with a warning, when a file cannot be opened.
    pub fn open(destination: &Destination) -> Self {
        match destination {
            Destination::Stdout => Self::standard(libc::STDOUT_FILENO),
            Destination::Stderr => Self::standard(libc::STDERR_FILENO),
            Destination::File(path) => match File::options().create(true).append(true).open(path) {
                Ok(file) => Self::new(file),
                Err(error) => {
                    warn(&format!("cannot write to {path:?}: {error}; using stderr"));
                    Self::open(&Destination::Stderr)
                }
            },
        }
    }

    fn standard(descriptor: RawFd) -> Self {
        // SAFETY: the file is never dropped, so the descriptor stays the host's.
        Self::new(unsafe { File::from_raw_fd(descriptor) })
    }

    pub fn new(file: File) -> Self {
        let is_pipe = file
            .metadata()
            .is_ok_and(|about| about.file_type().is_fifo() || about.file_type().is_socket());
        Self {
            file: ManuallyDrop::new(file),
            is_pipe,
            failed: AtomicBool::new(false),
        }
    }

    /// After the first failure there is one warning, and later lines are dropped.
    pub fn write(&self, line: &[u8]) {
        if !self.failed.load(Relaxed) {
            self.try_write(line)
                .unwrap_or_else(|error| self.give_up(&error));
        }
    }

    pub fn give_up(&self, error: &io::Error) {
        if !self.failed.swap(true, Relaxed) {
            warn(&format!(
                "cannot write the trace or log: {error}; the program goes on without it"
            ));
        }
    }

    pub fn try_write(&self, line: &[u8]) -> io::Result<()> {
        // The wait is bounded because the holder may be a thread that a fork left behind.
        let _turn = self
            .is_pipe
            .then(|| PIPE_TURN.try_lock_for(std::time::Duration::from_secs(1)));
        harmlessly(|| (&*self.file).write_all(line))
    }
}

/// A closed pipe or a size limit must not kill the host, and the host's signal handlers are not ours to change.
pub fn harmlessly(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    with_mask(&signals(&[libc::SIGPIPE, libc::SIGXFSZ]), || {
        write().inspect_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => discard(libc::SIGPIPE),
            io::ErrorKind::FileTooLarge => discard(libc::SIGXFSZ),
            _ => {}
        })
    })
}

/// Blocks these signals on this thread, and on any that `work` starts.
pub fn with_mask<T>(blocked: &libc::sigset_t, work: impl FnOnce() -> T) -> T {
    // SAFETY: the first call fills `before`, and the second puts it back.
    unsafe {
        let mut before = zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

pub fn signals(numbers: &[i32]) -> libc::sigset_t {
    // SAFETY: all zeroes is the empty set.
    unsafe {
        let mut set = zeroed();
        numbers
            .iter()
            .for_each(|&number| _ = libc::sigaddset(&mut set, number));
        set
    }
}

fn discard(signal: i32) {
    // SAFETY: with a time limit of 0 the call only takes a signal that is already waiting.
    unsafe { libc::sigtimedwait(&signals(&[signal]), std::ptr::null_mut(), &zeroed()) };
}

/// A message about tracing or logging itself, which therefore goes straight to stderr.
pub fn warn(message: &str) {
    let _ = Output::open(&Destination::Stderr)
        .try_write(format!("<UR>[WARNING]: {message}\n").as_bytes());
}
