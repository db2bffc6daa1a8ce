//! Which oneAPI release a libsycl belongs to, and whether this loader serves it.
//!
//! Several releases give libsycl the same file name, so a file is recognised by the functions that
//! it imports. It is read and never loaded. The facts about each release are in [`oneapi`].

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use std::{env, fmt};
use ur_api::error::Result;
use ur_api::release::oneapi::{self, Linkage, LoaderBuild, OneApi};
use ur_api::{UR_RESULT_ERROR_UNSUPPORTED_VERSION, error, release, setting};

/// The release of a libsycl. The older compares as the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    /// Any release before the oldest that is served.
    Unserved,
    V2025_3,
    V2026_0,
    V2026_1,
    V2026_2,
}

impl Release {
    /// The variant for each entry of [`oneapi::SERVED`], in the same order.
    const SERVED: [Self; oneapi::SERVED.len()] =
        [Self::V2025_3, Self::V2026_0, Self::V2026_1, Self::V2026_2];

    /// Each served release with its facts, oldest first.
    fn served() -> impl DoubleEndedIterator<Item = (Self, &'static OneApi)> {
        Self::SERVED.into_iter().zip(oneapi::SERVED.iter().copied())
    }

    /// What is known of the release, if it is served.
    pub fn facts(self) -> Option<&'static OneApi> {
        let (_, facts) = Self::served().find(|&(release, _)| release == self)?;
        Some(facts)
    }

    /// Reads the name of a served release. It takes a patch version too, such as `2026.1.2`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let year_and_update: Vec<_> = setting::clean(text).split('.').take(2).collect();
        let names: Vec<_> = Self::served()
            .map(|(release, facts)| (facts.name, release))
            .collect();
        setting::choose(&year_and_update.join("."), &names)
    }

    /// One libsycl of each release that the folder holds, oldest first.
    pub fn in_folder(folder: &Path) -> Vec<(Self, PathBuf)> {
        let mut found = Vec::new();
        for path in crate::places::files_in(folder) {
            // A bare `.so` is a link for the linker, and its name lacks the version.
            let is_versioned = path.extension() != Some("so".as_ref());
            if release::is_libsycl(&path)
                && is_versioned
                && let Some(release) = Self::of_libsycl(&path)
            {
                found.push((release, path));
            }
        }
        found.sort();
        found.dedup_by_key(|(release, _)| *release);
        found
    }

    /// The release of this libsycl, or `None` if the file cannot be read as a library.
    pub fn of_libsycl(path: &Path) -> Option<Self> {
        let file = ReadCache::new(File::open(path).ok()?);
        let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
        let imports: Vec<_> = elf
            .dynamic_symbols()
            .filter(|symbol| symbol.is_undefined())
            .filter_map(|symbol| symbol.name().ok())
            .collect();
        let file_name = path.file_name()?.to_string_lossy();
        Some(Self::recognise(&file_name, &imports))
    }

    fn recognise(file_name: &str, imports: &[&str]) -> Self {
        // A release also imports the markers of those before it, so the newest is tried first.
        for (release, facts) in Self::served().rev() {
            if let Linkage::Dynamic { marker, .. } = facts.linkage
                && imports.contains(&marker)
            {
                return release;
            }
        }
        if imports.contains(&oneapi::COMMON_IMPORT) {
            return Self::Unserved;
        }
        // It imports nothing of the API. Either the loader is inside it, or it is older than the
        // Unified Runtime, and only the version in its name tells which.
        for (release, facts) in Self::served().rev() {
            let version = format!(".so.{}", facts.libsycl_version);
            if facts.linkage == Linkage::Static && file_name.contains(&version) {
                return release;
            }
        }
        Self::Unserved
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.facts().map_or(oneapi::UNSERVED, |facts| facts.name))
    }
}

/// Where pip and conda put libsycl for these programs, then where the environment points.
pub fn library_folders(programs: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for program in programs {
        // Links are not followed, because a virtual environment's python links to the system's.
        if let Ok(program) = std::path::absolute(program)
            && let Some(prefix) = program.ancestors().nth(2)
        {
            folders.push(prefix.join("lib"));
        }
    }
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        if let Some(prefix) = env::var_os(variable) {
            folders.push(Path::new(&prefix).join("lib"));
        }
    }
    let library_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    folders.extend(env::split_paths(&library_path));
    if let Some(home) = env::home_dir() {
        folders.push(home.join(".local/lib"));
    }
    folders
}

pub(crate) struct Libsycl {
    pub path: PathBuf,
    pub release: Release,
}

/// The libsycl that was in this process at the first `urLoaderInit`.
pub(crate) static LIBSYCL: LazyLock<Option<Libsycl>> = LazyLock::new(|| {
    let path = release::loaded_libsycl()?;
    let release = Release::of_libsycl(&path)?;
    Some(Libsycl { path, release })
});

/// All builds are linked from one archive, so any but the main one says in its own `urLoaderInit`
/// which it is.
pub(crate) static OLDER_BUILD: OnceLock<&LoaderBuild> = OnceLock::new();

/// The build of the loader that this library is.
pub(crate) fn own_build() -> &'static LoaderBuild {
    OLDER_BUILD.get().copied().unwrap_or(&oneapi::MAIN_BUILD)
}

/// Fails if the process has a libsycl that calls other signatures than this build's.
pub(crate) fn ensure_served() -> Result {
    let Some(Libsycl { path, release }) = &*LIBSYCL else {
        return Ok(());
    };
    let loader = oneapi::LOADER;
    let advice = match release.facts().map(|facts| &facts.linkage) {
        // That libsycl has a loader of its own, so the caller is something else.
        Some(Linkage::Static) => return Ok(()),
        Some(Linkage::Dynamic { build, .. }) if *build == own_build() => return Ok(()),
        Some(Linkage::Dynamic { build, .. }) => {
            let folder = build.folder();
            format!("use {folder}/{loader}, or start the program with `urrun --`")
        }
        None => {
            let oldest = oneapi::OLDEST_SERVED.name;
            format!("use the {loader} that came with it, or oneAPI {oldest} or later")
        }
    };
    Err(error!(
        UR_RESULT_ERROR_UNSUPPORTED_VERSION,
        "{} is from oneAPI {release}, whose calls this loader would misread; {advice}",
        path.display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variant_has_the_facts_of_its_name() {
        for (release, facts) in Release::served() {
            assert_eq!(
                format!("{release:?}"),
                format!("V{}", facts.name.replace('.', "_"))
            );
            assert_eq!(Release::parse(facts.name), Ok(release));
        }
    }

    #[test]
    fn a_libsycl_is_of_the_newest_release_whose_marker_it_imports() {
        let mut imports = vec![oneapi::COMMON_IMPORT];
        assert_eq!(
            Release::recognise("libsycl.so.9", &imports),
            Release::Unserved
        );
        for (release, facts) in Release::served() {
            if let Linkage::Dynamic { marker, .. } = facts.linkage {
                imports.push(marker);
                assert_eq!(Release::recognise("libsycl.so.9", &imports), release);
            }
        }
    }

    #[test]
    fn a_libsycl_that_imports_nothing_is_known_by_its_name() {
        assert_eq!(
            Release::recognise("libsycl.so.9.0.0", &[]),
            Release::V2026_2
        );
        assert_eq!(Release::recognise("libsycl.so.8", &[]), Release::Unserved);
    }
}
