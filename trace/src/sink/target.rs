//! Opens what `UR_TRACE_FILE` names.
//!
//! Several processes may be given the same name, as under MPI. A lock on the file decides which one
//! has it, and each of the others takes a file of its own beside it. Where locks know of one
//! machine only, processes may share a file after all, and then they all append whole lines.

use crate::chrome;
use crate::descriptor::{Checked, Descriptor, Source};
use crate::output::{Destination, Output, warn};
use crate::settings::{Format, SETTINGS, STDOUT, expand_path, modified_ns};
use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Falls back to stderr, with a warning, when the file cannot be opened.
pub fn open() -> Output {
    let output = match SETTINGS.file.as_deref() {
        None => host_stream(libc::STDERR_FILENO),
        Some(name) if name == STDOUT => host_stream(libc::STDOUT_FILENO),
        Some(pattern) => claim(&expand_path(pattern)).unwrap_or_else(|error| {
            warn(&format!(
                "UR_TRACE_FILE: cannot write to {pattern:?}: {error}; using stderr"
            ));
            host_stream(libc::STDERR_FILENO)
        }),
    };
    if SETTINGS.format == Format::Chrome {
        start_timeline(&output);
    }
    output
}

/// The trace keeps to what the stream is now, since the host may later give its number to a file.
fn host_stream(number: RawFd) -> Output {
    match Descriptor::open(Source::Host(number)) {
        Ok(descriptor) => Output::new(descriptor),
        Err(_) => Output::open(&Destination::File("/dev/null".into())),
    }
}

/// Opens `path` to append to it. If another process is writing there, this one takes `path.PID`.
fn claim(path: &Path) -> io::Result<Output> {
    let descriptor = Descriptor::open(Source::at(path)?)?;
    let output = Output::new(descriptor);
    if output.own_file().is_none() {
        return Ok(output);
    }
    let Checked { file, .. } = descriptor.get()?;
    // Any other error means that the file system has no locks.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        descriptor.close();
        return claim(&path.with_added_extension(std::process::id().to_string()));
    }
    if Some(modified_ns(&file.metadata()?)) < SETTINGS.replace_before_ns {
        file.set_len(0)?;
    }
    Ok(output)
}

/// Writes a timeline's first line, or else takes the last line off one that an earlier process
/// left.
fn start_timeline(output: &Output) {
    match output.file() {
        Ok(Checked { file, metadata }) if output.own_file().is_some() && metadata.len() > 0 => {
            reopen_timeline(&file, metadata.len());
        }
        _ => output.write(chrome::START.as_bytes()),
    }
}

fn reopen_timeline(file: &File, length: u64) {
    let mut ending = [0; chrome::END.len()];
    let ending_start = length.saturating_sub(ending.len() as u64);
    if file.read_exact_at(&mut ending, ending_start).is_ok() && ending == chrome::END.as_bytes() {
        let _ = file.set_len(ending_start);
    }
}
