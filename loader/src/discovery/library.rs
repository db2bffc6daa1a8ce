//! Looks at a file before any of its code runs, then loads it.
//!
//! `dlopen` runs a library's initialisers, and kills the process on a truncated file. So a file is
//! first read as ELF, and is loaded only if it is whole and exports what an adapter does.

use super::intel;
use crate::report::{SkipKind, SkipReason};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment, ObjectSymbol, ReadCache};
use std::error::Error;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::path::Path;
use ur_api::plugin::abi_stable::library::ROOT_MODULE_LOADER_NAME;
use ur_api::release::oneapi::{self, OneApi};

/// The way in which an adapter offers its functions.
pub enum Abi {
    Plugin,
    /// Intel's dispatch tables, in the layout of this release.
    Intel(&'static OneApi),
}

/// Tells from the file's exports what kind of adapter it is.
pub fn examine(path: &Path) -> Result<Abi, SkipReason> {
    let unreadable =
        |error| SkipReason::new(SkipKind::Unreadable, format!("it cannot be read: {error}"));
    let damaged = |cause| SkipReason::new(SkipKind::Damaged, cause).with_advice("install it again");

    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(SkipReason::new(SkipKind::Unreadable, "it is not a file"));
    }
    let file = ReadCache::new(File::open(path).map_err(unreadable)?);
    let elf = ElfFile64::<Endianness, _>::parse(&file)
        .map_err(|error| damaged(format!("it is not a whole 64-bit shared library ({error})")))?;
    // The dynamic linker would map what is missing, and the first access would kill the process.
    for segment in elf.segments() {
        let (start, length) = segment.file_range();
        if start.saturating_add(length) > metadata.len() {
            return Err(damaged("it is truncated".into()));
        }
    }

    let exports = |name| {
        elf.dynamic_symbols()
            .any(|symbol| symbol.is_definition() && symbol.name() == Ok(name))
    };
    // Our adapters export Intel's tables too.
    if exports(ROOT_MODULE_LOADER_NAME) {
        return Ok(Abi::Plugin);
    }
    let mut newest_first = oneapi::SERVED.iter().rev();
    match newest_first.find(|release| exports(release.adapter_marker)) {
        Some(release) if release.has_usable_adapters => Ok(Abi::Intel(release)),
        Some(release) => Err(intel::too_old(&format!("{} or older", release.name))),
        None => Err(SkipReason::new(
            SkipKind::NotAnAdapter,
            "it is a shared library, but not an adapter",
        )),
    }
}

/// Loads a library for good. Every symbol is resolved now, so that a missing one is an error here
/// and not a crash later.
///
/// # Safety
/// [`examine`] has accepted the file.
pub unsafe fn open(path: &Path) -> Result<ManuallyDrop<Library>, SkipReason> {
    // `dlopen` would search its own folders for a name that has no slash.
    let path = std::path::absolute(path)
        .map_err(|error| SkipReason::new(SkipKind::Unreadable, error.to_string()))?;
    // SAFETY: the file is a whole adapter, and running its initialisers is what the user asked for
    // by installing it.
    match unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) } {
        Ok(library) => Ok(ManuallyDrop::new(library)),
        Err(error) => {
            let cause = match error.source() {
                Some(source) => format!("it does not load: {error}: {source}"),
                None => format!("it does not load: {error}"),
            };
            Err(SkipReason::new(SkipKind::LoadFailed, cause))
        }
    }
}
