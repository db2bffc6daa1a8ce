//! Looks at a file before any of its code runs, then loads it.

use crate::release::Release;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment, ObjectSymbol, ReadCache};
use std::error::Error;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::path::Path;
use ur_api::plugin::abi_stable::library::ROOT_MODULE_LOADER_NAME;

pub enum Kind {
    Plugin,
    Intel(Release),
}

pub fn examine(path: &Path) -> Result<Kind, String> {
    let unreadable = |error| format!("it cannot be read: {error}");
    let about = path.metadata().map_err(unreadable)?;
    if !about.is_file() {
        return Err("it is not a file".into());
    }
    let file = ReadCache::new(File::open(path).map_err(unreadable)?);
    let elf = ElfFile64::<Endianness, _>::parse(&file);
    let elf = elf.map_err(|error| {
        format!("it is not a whole 64-bit shared library ({error}); install it again")
    })?;
    // The dynamic linker would map what is missing, and the first access would kill the process.
    if elf
        .segments()
        .map(|segment| segment.file_range())
        .any(|(start, length)| start.saturating_add(length) > about.len())
    {
        return Err("it is truncated; install it again".into());
    }
    let exports = |name| {
        elf.dynamic_symbols()
            .any(|symbol| symbol.is_definition() && symbol.name() == Ok(name))
    };
    if exports(ROOT_MODULE_LOADER_NAME) {
        Ok(Kind::Plugin)
    } else if exports("urGetEventExpProcAddrTable") {
        Ok(Kind::Intel(Release::V2026_2))
    } else if exports("urGetGraphExpProcAddrTable") {
        // Or 2026.0, which only the length of a table gives away.
        Ok(Kind::Intel(Release::V2026_1))
    } else if exports("urGetPlatformProcAddrTable") {
        Err(super::intel::too_old("2025.3 or older"))
    } else {
        Err("it is a shared library, but not an adapter".into())
    }
}

/// Resolves every symbol now, so that a missing one is an error here and not a crash later. It stays loaded.
pub fn open(path: &Path) -> Result<ManuallyDrop<Library>, String> {
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    // SAFETY: running an adapter's initialisers is what the user asked for by installing it.
    match unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) } {
        Ok(library) => Ok(ManuallyDrop::new(library)),
        Err(error) => Err(match error.source() {
            Some(source) => format!("it does not load: {error}: {source}"),
            None => format!("it does not load: {error}"),
        }),
    }
}
