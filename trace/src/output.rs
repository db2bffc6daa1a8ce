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
    file: ManuallyDrop<File>,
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

    fn new(file: File) -> Self {
        let is_pipe =
            file.metadata().is_ok_and(|about| about.file_type().is_fifo() || about.file_type().is_socket());
        Self { file: ManuallyDrop::new(file), is_pipe, failed: AtomicBool::new(false) }
    }

    /// After the first failure there is one warning, and later lines are dropped.
    pub fn write(&self, line: &[u8]) {
        if !self.failed.load(Relaxed)
            && let Err(error) = self.try_write(line)
            && !self.failed.swap(true, Relaxed)
        {
            warn(&format!("cannot write the trace or log: {error}; the program goes on without it"));
        }
    }

    fn try_write(&self, line: &[u8]) -> io::Result<()> {
        if !self.is_pipe {
            return (&*self.file).write_all(line);
        }
        // The wait is bounded because the holder may be a thread that a fork left behind.
        let _turn = PIPE_TURN.try_lock_for(std::time::Duration::from_secs(1));
        without_sigpipe(|| (&*self.file).write_all(line))
    }
}

/// A closed pipe must not kill the host, and the host's signal handlers are not ours to change.
fn without_sigpipe(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // SAFETY: the sets are initialised before use, and this thread's mask is put back.
    unsafe {
        let (mut sigpipe, mut before) = (zeroed(), zeroed());
        libc::sigemptyset(&mut sigpipe);
        libc::sigaddset(&mut sigpipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &sigpipe, &mut before);
        let result = write();
        if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            libc::sigtimedwait(&sigpipe, std::ptr::null_mut(), &zeroed());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

/// A message about tracing or logging itself, which therefore goes straight to stderr.
pub fn warn(message: &str) {
    let _ = Output::open(&Destination::Stderr).try_write(format!("<UR>[WARNING]: {message}\n").as_bytes());
}
