//! Memory whose contents a helper process writes to the trace when this process ends.
//!
//! It holds the notes where no file can be mapped, and the lines that wait to be written together.
//! So a crash loses neither, and no signal handler is ours.
//!
//! The helper waits for a lock on the memory, which only this process's mapping holds. The host
//! thus has no descriptor of it to close or to pass on. Nor is the helper the host's child: a
//! go-between that raises no SIGCHLD starts it and exits. A process that adopts orphans would get
//! it all the same, and so has no helper.

use super::slots::{AREA_BYTES, Area};
use crate::descriptor::Descriptor;
use crate::output::Output;
use crate::signals;
use memmap2::{Advice, MmapMut};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;

/// The memory is the waiting lines, and then the area of notes.
const WAITING_BYTES: usize = 256 << 10;

/// Its stdin is the memory. It appends to the file `$1`, or else writes to stdout. A batch system
/// signals all of a job's processes, and this one must outlast the others.
const SCRIPT: &CStr = c"trap '' HUP INT TERM; cd /; flock 0 || exit
text=$(tr -d '\\000'); [ -n \"$text\" ] || exit
[ -z \"$1\" ] || exec >>\"$1\"; printf '%s\\n' \"$text\"";

pub struct Relay {
    memory: MmapMut,
    waiting_length: usize,
    pub has_helper: bool,
}

impl Relay {
    /// `None` if there is no memory. Without a helper, the notes still show the calls that hang.
    pub fn start(output: &Output) -> Option<Self> {
        let with_helper = start_helper(output).ok();
        Some(Self {
            has_helper: with_helper.is_some(),
            memory: with_helper.or_else(|| MmapMut::map_anon(WAITING_BYTES + AREA_BYTES).ok())?,
            waiting_length: 0,
        })
    }

    #[inline]
    pub fn area(&mut self) -> Area<'_> {
        Area {
            bytes: &mut self.memory[WAITING_BYTES..],
            filler: 0,
        }
    }

    /// Keeps lines for later, if they fit and a crash would not lose them.
    #[inline]
    pub fn keep(&mut self, lines: &[u8]) -> bool {
        let end = self.waiting_length + lines.len();
        if !self.has_helper || end > WAITING_BYTES {
            return false;
        }
        self.memory[self.waiting_length..end].copy_from_slice(lines);
        self.waiting_length = end;
        true
    }

    /// Hands the waiting lines to `write`, and forgets them.
    pub fn flush(&mut self, write: impl FnOnce(&[u8])) {
        let lines = &mut self.memory[..std::mem::take(&mut self.waiting_length)];
        if !lines.is_empty() {
            write(lines);
            lines.fill(0);
        }
    }
}

/// Returns the memory that the helper watches.
fn start_helper(output: &Output) -> io::Result<MmapMut> {
    let has_flock = ["/usr/bin/flock", "/bin/flock"].map(|path| Path::new(path).exists());
    if adopts_orphans() || !has_flock.contains(&true) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let memory_file = create_memory_file()?;
    memory_file.lock()?;
    // SAFETY: the file has no name, and the helper only reads it, after this process has ended.
    let memory = unsafe { MmapMut::map_mut(&memory_file) }?;
    memory.advise(Advice::DontFork)?;

    // A copy of the descriptor would share the lock, so the helper's is opened anew.
    let reader = File::open(format!("/proc/self/fd/{}", memory_file.as_raw_fd()))?;
    let discard = File::options().write(true).open("/dev/null")?;
    // A helper that kept a file open would stand in the way of its lease.
    let (stdout, path) = match output.own_file().and_then(Descriptor::regular_path) {
        Some(path) => (discard.as_raw_fd(), path),
        None => (output.file()?.file.as_raw_fd(), Path::new("")),
    };
    let streams = [reader.as_raw_fd(), stdout, discard.as_raw_fd()];
    if !spawn_shell(streams, &CString::new(path.as_os_str().as_bytes())?) {
        return Err(io::ErrorKind::Other.into());
    }
    Ok(memory)
}

fn adopts_orphans() -> bool {
    let mut is_subreaper: c_int = 0;
    // SAFETY: the call only writes the integer.
    unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &mut is_subreaper) };
    is_subreaper != 0 || std::process::id() == 1
}

fn create_memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"ur-trace".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    // A limit on file sizes applies to this file too.
    signals::without_write_signals(|| file.set_len((WAITING_BYTES + AREA_BYTES) as u64))?;
    Ok(file)
}

/// What the go-between passes to `posix_spawn`.
struct Spawn {
    actions: *mut libc::posix_spawn_file_actions_t,
    attributes: *mut libc::posix_spawnattr_t,
    arguments: [*const c_char; 6],
}

/// Starts [`SCRIPT`] with these three streams and no other descriptor, in a session of its own.
/// Returns whether it has started.
fn spawn_shell(streams: [c_int; 3], path: &CStr) -> bool {
    let mut actions = MaybeUninit::zeroed();
    let mut attributes = MaybeUninit::zeroed();
    let spawn = Spawn {
        actions: actions.as_mut_ptr(),
        attributes: attributes.as_mut_ptr(),
        arguments: [
            c"sh".as_ptr(),
            c"-c".as_ptr(),
            SCRIPT.as_ptr(),
            c"ur-trace".as_ptr(),
            path.as_ptr(),
            null(),
        ],
    };
    // SAFETY: both pointers are to locals, which are initialised first and destroyed last. The
    // arguments are C strings that outlive the go-between.
    unsafe {
        libc::posix_spawn_file_actions_init(spawn.actions);
        for (number, stream) in (0..).zip(streams) {
            libc::posix_spawn_file_actions_adddup2(spawn.actions, stream, number);
        }
        libc::posix_spawn_file_actions_addclosefrom_np(spawn.actions, libc::STDERR_FILENO + 1);
        libc::posix_spawnattr_init(spawn.attributes);
        libc::posix_spawnattr_setflags(spawn.attributes, libc::POSIX_SPAWN_SETSID);
        let has_started = signals::with_all_blocked(|| run_go_between(&spawn));
        libc::posix_spawn_file_actions_destroy(spawn.actions);
        libc::posix_spawnattr_destroy(spawn.attributes);
        has_started
    }
}

/// Calls `posix_spawn` in a process that borrows this one's memory, as after `vfork`. Its end
/// raises no signal, so the host's `wait` never sees it.
///
/// # Safety
/// The pointers in `spawn` are valid for `posix_spawn`, and every signal is blocked.
unsafe fn run_go_between(spawn: &Spawn) -> bool {
    const STACK_BYTES: usize = 256 << 10;
    type Body = extern "C" fn(*mut c_void) -> c_int;
    unsafe extern "C" {
        /// glibc's other name for `clone`. ThreadSanitizer takes the first for a fork.
        fn __clone(body: Body, stack: *mut c_void, flags: c_int, data: *mut c_void, ...) -> c_int;
    }
    extern "C" fn go_between(spawn: *mut c_void) -> c_int {
        let environment = [c"PATH=/usr/bin:/bin".as_ptr(), null()];
        // SAFETY: the struct is that of the thread which waits for this process to end.
        unsafe {
            let spawn = &*spawn.cast::<Spawn>();
            libc::posix_spawn(
                &mut 0,
                c"/bin/sh".as_ptr(),
                spawn.actions,
                spawn.attributes,
                spawn.arguments.as_ptr().cast(),
                environment.as_ptr().cast(),
            )
        }
    }
    let mut stack = vec![0u128; STACK_BYTES / size_of::<u128>()];
    let top = stack.as_mut_ptr_range().end.cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK;
    let mut status = 0;
    // SAFETY: this thread sleeps until the go-between has ended, so its stack and `spawn` outlive
    // it.
    unsafe {
        let process = __clone(
            go_between,
            top,
            flags,
            std::ptr::from_ref(spawn).cast_mut().cast(),
        );
        process > 0 && libc::waitpid(process, &mut status, libc::__WCLONE) == process && status == 0
    }
}
