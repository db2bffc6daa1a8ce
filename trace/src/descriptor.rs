//! A descriptor of the tracer's own, in a table that belongs to the host.
//!
//! The host may close every descriptor, and open a file of its own under our number. So ours lies
//! far above those that the host is given, and before each use it is checked to be the same file.
//! One that is gone is opened again. A forked child closes its copy, which would otherwise keep its
//! parent's lock and lease.

use std::fs::{File, Metadata};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// This is below the usual limit of 1,024 descriptors.
const LOWEST_NUMBER: RawFd = 900;
const CLOSED: RawFd = -1;

/// Where a descriptor comes from, and so how it is opened again.
pub enum Source {
    /// A copy of one of the host's descriptors, which shares its position in the file.
    Host(RawFd),
    /// An absolute path, opened to append.
    Path(PathBuf),
}

pub struct Descriptor {
    source: Source,
    number: AtomicI32,
    identity: Identity,
    is_regular: bool,
    /// The one that was made after this. None is ever dropped.
    next: OnceLock<&'static Self>,
}

static FIRST: OnceLock<&Descriptor> = OnceLock::new();

/// What tells one file from another.
#[derive(Clone, Copy, PartialEq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
        }
    }
}

/// A descriptor that has just been checked.
pub struct Checked {
    pub file: ManuallyDrop<File>,
    pub metadata: Metadata,
}

impl Checked {
    /// Whatever is open under this number. It is never closed through the result.
    pub fn borrow(number: RawFd) -> io::Result<Self> {
        if number == CLOSED {
            return Err(io::Error::from_raw_os_error(libc::EBADF));
        }
        // SAFETY: the file is never dropped, and a number that is not open only makes calls fail.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(number) });
        let metadata = file.metadata()?;
        Ok(Self { file, metadata })
    }
}

/// The descriptor of this process that a path stands for: the one that it names, as `/dev/fd/3`
/// does, or stdout or stderr if that is the same file.
pub fn host_stream_at(path: &Path) -> Option<RawFd> {
    if let Ok(name) = path.strip_prefix("/dev/fd") {
        return name.to_str()?.parse().ok();
    }
    let wanted = Identity::of(&path.metadata().ok()?);
    let is_wanted = |&number: &RawFd| {
        Checked::borrow(number).is_ok_and(|stream| Identity::of(&stream.metadata) == wanted)
    };
    [libc::STDOUT_FILENO, libc::STDERR_FILENO]
        .into_iter()
        .find(is_wanted)
}

impl Source {
    /// The path, unless the host's output goes there. Two positions in one file would overwrite
    /// each other's lines.
    pub fn at(path: &Path) -> io::Result<Self> {
        match host_stream_at(path) {
            Some(number) => Ok(Self::Host(number)),
            None => Ok(Self::Path(std::path::absolute(path)?)),
        }
    }

    fn open(&self, may_create: bool) -> io::Result<Checked> {
        let opened;
        let number = match self {
            Self::Host(number) => *number,
            Self::Path(path) => {
                // A mapping needs to read too, but a pipe must not be its own reader.
                let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
                opened = File::options()
                    .read(!is_special)
                    .append(true)
                    .create(may_create)
                    .open(path)?;
                opened.as_raw_fd()
            }
        };
        for lowest in [LOWEST_NUMBER, libc::STDERR_FILENO + 1] {
            // SAFETY: the call takes no pointer, and only adds a descriptor.
            let copy = unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, lowest) };
            if copy != CLOSED {
                return Checked::borrow(copy);
            }
        }
        Err(io::Error::last_os_error())
    }
}

impl Descriptor {
    pub fn open(source: Source) -> io::Result<&'static Self> {
        let opened = source.open(true)?;
        let descriptor = &*Box::leak(Box::new(Self {
            source,
            number: AtomicI32::new(opened.file.as_raw_fd()),
            identity: Identity::of(&opened.metadata),
            is_regular: opened.metadata.is_file(),
            next: OnceLock::new(),
        }));
        if FIRST.get().is_none() {
            // SAFETY: the handler makes only system calls, and this library stays mapped.
            unsafe { libc::pthread_atfork(None, None, Some(close_all)) };
        }
        let mut link = &FIRST;
        while link.set(descriptor).is_err() {
            link = &link.wait().next;
        }
        Ok(descriptor)
    }

    /// The path, if it is that of a regular file.
    pub fn regular_path(&self) -> Option<&Path> {
        match &self.source {
            Source::Path(path) if self.is_regular => Some(path),
            _ => None,
        }
    }

    /// The file, unless the host has closed it.
    pub fn if_intact(&self) -> Option<Checked> {
        let checked = Checked::borrow(self.number.load(Relaxed)).ok()?;
        (Identity::of(&checked.metadata) == self.identity).then_some(checked)
    }

    /// The file, opened again if the host has closed it.
    pub fn get(&self) -> io::Result<Checked> {
        if let Some(checked) = self.if_intact() {
            return Ok(checked);
        }
        if let Ok(opened) = self.source.open(false) {
            if Identity::of(&opened.metadata) == self.identity {
                self.number.store(opened.file.as_raw_fd(), Relaxed);
                return Ok(opened);
            }
            drop(ManuallyDrop::into_inner(opened.file));
        }
        let cause = "the program has closed it";
        Err(io::Error::new(io::ErrorKind::NotConnected, cause))
    }

    pub fn close(&self) {
        if let Some(checked) = self.if_intact() {
            self.number.store(CLOSED, Relaxed);
            drop(ManuallyDrop::into_inner(checked.file));
        }
    }
}

extern "C" fn close_all() {
    let mut link = &FIRST;
    while let Some(descriptor) = link.get() {
        descriptor.close();
        link = &descriptor.next;
    }
}
