//! A regular file, written through a mapping: no system call for a line, and nothing lost in a
//! crash.
//!
//! While it is mapped, the file is its lines, then filler, then the area of notes. It grows by real
//! writes, because a full disk would otherwise show only as a fatal signal at a store.
//!
//! That is safe only while nobody else writes to the file or cuts it. So it is mapped only under a
//! lease: the kernel grants one if no other descriptor is open on the file, and makes whoever opens
//! it next wait until the lease is given back.

use super::slots::{AREA_BYTES, Area, Slots};
use crate::descriptor::{Checked, Descriptor};
use crate::output::write_all;
use memmap2::{Advice, MmapMut, MmapOptions};
use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

/// The file grows to a multiple of this, which lets the kernel use large pages for it.
const GROWTH_BYTES: usize = 256 << 10;

/// How the kernel asks for a lease back. Linux never raises it otherwise, so it is not the host's.
pub const LEASE_SIGNAL: c_int = libc::SIGSTKFLT;

/// ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. A lease on a network's file system might know
/// only of this machine.
const LOCAL_FILE_SYSTEMS: [i64; 7] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0x2fc1_2fc1,
    0xf2f5_2010,
    0x0102_1994,
    0x794c_7630,
];

pub struct MappedFile {
    descriptor: &'static Descriptor,
    /// The file from `window_start` to its end.
    window: MmapMut,
    window_start: u64,
    /// How many bytes at the front of the window are lines.
    used: usize,
    /// Filler for one step of growth.
    filler: Vec<u8>,
}

impl MappedFile {
    /// `None` if the file cannot be leased, grow or be mapped. The thread `keeper` must have
    /// [`LEASE_SIGNAL`] blocked, and call [`Self::finish`] when it comes.
    pub fn start(descriptor: &'static Descriptor, filler: u8, keeper: u32) -> Option<Self> {
        let Checked { file, .. } = descriptor.get().ok()?;
        if !is_local(&file) || !take_lease(&file, keeper) {
            return None;
        }
        let filler = vec![filler; GROWTH_BYTES];
        let started = file.metadata().and_then(|metadata| {
            Ok(Self {
                descriptor,
                window: extend(&file, &filler, metadata.len(), AREA_BYTES)?,
                window_start: metadata.len(),
                used: 0,
                filler,
            })
        });
        started.inspect_err(|_| give_lease_back(&file)).ok()
    }

    /// Where in the window the area of notes starts.
    #[inline]
    fn area_start(&self) -> usize {
        self.window.len() - AREA_BYTES
    }

    #[inline]
    pub fn area(&mut self) -> Area<'_> {
        let area_start = self.area_start();
        Area {
            bytes: &mut self.window[area_start..],
            filler: self.filler[0],
        }
    }

    #[inline]
    pub fn append(&mut self, lines: &[u8], slots: &Slots) -> io::Result<()> {
        if self.used + lines.len() > self.area_start() {
            self.grow(lines.len(), slots)?;
        }
        self.window[self.used..][..lines.len()].copy_from_slice(lines);
        self.used += lines.len();
        Ok(())
    }

    /// Makes room for this many more bytes of lines, with a new window that starts after the last
    /// one.
    #[cold]
    fn grow(&mut self, needed: usize, slots: &Slots) -> io::Result<()> {
        // A new descriptor would have to wait for our own lease.
        let intact = self.descriptor.if_intact();
        let Checked { file, .. } = intact.ok_or(io::ErrorKind::NotConnected)?;
        let lines_end = self.window_start + self.used as u64;
        let window = extend(&file, &self.filler, lines_end, AREA_BYTES + needed)?;

        // The notes move to the new end of the file.
        let mut old_window = std::mem::replace(&mut self.window, window);
        let old_area_start = old_window.len() - AREA_BYTES;
        let old_area = Area {
            bytes: &mut old_window[old_area_start..],
            filler: self.filler[0],
        };
        slots.move_contents(old_area, self.area());
        self.window_start = lines_end;
        self.used = 0;
        Ok(())
    }

    /// Cuts the file after its lines, gives the lease back, and returns the length of the lines.
    pub fn finish(self) -> u64 {
        let lines_end = self.window_start + self.used as u64;
        let file_end = self.window_start + self.window.len() as u64;
        // If the host has closed the descriptor, the lease ends with the mapping.
        drop(self.window);
        if let Ok(Checked { file, metadata }) = self.descriptor.get() {
            // Otherwise the filler stays, as it does after a crash, and readers skip it.
            if metadata.len() == file_end {
                let _ = file.set_len(lines_end);
            }
            give_lease_back(&file);
        }
        lines_end
    }
}

/// Appends at least `bytes` of filler, and maps the file from `offset` to its new end. After a
/// failure the file is as it was.
fn extend(file: &File, filler: &[u8], offset: u64, bytes: usize) -> io::Result<MmapMut> {
    let old_length = file.metadata()?.len();
    let append_and_map = || {
        let mut length = old_length as usize;
        while length < old_length as usize + bytes {
            let up_to_next_multiple = &filler[length % GROWTH_BYTES..];
            write_all(file, up_to_next_multiple)?;
            length += up_to_next_multiple.len();
        }
        // SAFETY: this process holds the file's lease, so nobody else can change its length.
        let window = unsafe { MmapOptions::new().offset(offset).map_mut(file) }?;
        // A child's copy of the mapping would keep the lease, with nobody to give it back.
        window.advise(Advice::DontFork)?;
        // This only saves page faults, and older kernels lack it.
        let _ = window.advise(Advice::PopulateWrite);
        Ok(window)
    };
    append_and_map().inspect_err(|_| {
        let _ = file.set_len(old_length);
    })
}

fn is_local(file: &File) -> bool {
    let mut description = MaybeUninit::<libc::statfs>::zeroed();
    // SAFETY: the call only fills the struct, for which zeroes are valid too.
    let kind = unsafe {
        libc::fstatfs(file.as_raw_fd(), description.as_mut_ptr());
        description.assume_init().f_type
    };
    LOCAL_FILE_SYSTEMS.contains(&kind)
}

fn take_lease(file: &File, keeper: u32) -> bool {
    // The libc crate lacks these, and `struct f_owner_ex`, which is two integers.
    const F_SETSIG: c_int = 10;
    const F_SETOWN_EX: c_int = 15;
    const F_OWNER_TID: c_int = 0;
    let owner = [F_OWNER_TID, keeper as c_int];
    let number = file.as_raw_fd();
    // Without the first two, the host would be sent SIGIO.
    // SAFETY: the only pointer is to a local of the layout that its command takes.
    unsafe {
        libc::fcntl(number, F_SETOWN_EX, &owner) == 0
            && libc::fcntl(number, F_SETSIG, LEASE_SIGNAL) == 0
            && libc::fcntl(number, libc::F_SETLEASE, libc::F_WRLCK) == 0
    }
}

fn give_lease_back(file: &File) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_UNLCK) };
}
