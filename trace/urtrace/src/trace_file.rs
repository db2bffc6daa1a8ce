//! Makes `--file` replace the trace of an earlier run, although the tracer appends.
//!
//! The file of this process is emptied here. Which other ranks and process ids the run will have is
//! not known, so each process is told when the run began, and empties its file if that is older.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use ur_trace::settings::{expand_path, modified_ns};

/// The coarsest clock of a file system ticks every two seconds.
const MOST_WAITS: u32 = 1000;
const WAIT: Duration = Duration::from_millis(2);

/// The pattern as an absolute path, so that the command may change its folder.
pub fn absolute(pattern: &Path) -> Result<PathBuf> {
    let mut escaped_folder = Vec::new();
    for &byte in std::env::current_dir()?.as_os_str().as_bytes() {
        if byte == b'%' {
            escaped_folder.push(b'%');
        }
        escaped_folder.push(byte);
    }
    Ok(Path::new(&OsString::from_vec(escaped_folder)).join(pattern))
}

/// Empties this process's file, and returns a time that is later than that of any older file.
pub fn clear(pattern: &Path) -> Result<Option<i128>> {
    // The command takes over this process and its id, so `%p` expands here as it will there.
    let path = expand_path(pattern);
    let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
    // The log that the program's output goes to is not ours to empty.
    if is_special || ur_trace::host_stream_at(&path).is_some() {
        return Ok(None);
    }
    let has_other_files = path != pattern;
    let clear = || {
        let file = File::options().append(true).create(true).open(&path)?;
        // A process that is still tracing there keeps its trace.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Ok(None);
        }
        file.set_len(0)?;
        has_other_files.then(|| next_tick(&file)).transpose()
    };
    clear().with_context(|| format!("cannot write to {}", path.display()))
}

/// Empties the file again until the file system's clock has moved on, and returns that time.
fn next_tick(file: &File) -> io::Result<i128> {
    let first = modified_ns(&file.metadata()?);
    for _ in 0..MOST_WAITS {
        std::thread::sleep(WAIT);
        file.set_len(0)?;
        let now = modified_ns(&file.metadata()?);
        if now != first {
            return Ok(now);
        }
    }
    Ok(first)
}
