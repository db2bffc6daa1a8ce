//! What a libsycl's file says of its release, and what lies beside it.
//!
//! Several releases give libsycl the same file name, so a file is recognised by the functions that
//! it imports. That cannot tell a release from a later one that this code has never seen, so the
//! number in the name and the compiler's stamp are asked first.

use crate::files::files_in;
use crate::release::Release;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache};
use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use ur_api::release::oneapi::{self, Linkage, NEWEST_SERVED, OLDEST_SERVED};
use ur_api::release::{is_libsycl, loaded_libsycl};

/// A libsycl's file, which has been read and not loaded.
pub struct Libsycl {
    pub path: PathBuf,
    pub release: Release,
    /// The number in its name, such as the 8 of `libsycl.so.8`.
    abi: Option<u32>,
    /// The year and update of the compiler that built it, which only Intel's builds state.
    stamp: Option<[u32; 2]>,
}

/// Why a libsycl is not served.
pub struct Objection {
    pub cause: String,
    pub advice: String,
}

impl Libsycl {
    /// `None` if the file cannot be read as a library.
    pub fn read(path: &Path) -> Option<Self> {
        let file = ReadCache::new(File::open(path).ok()?);
        let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
        let imports: Vec<_> = elf
            .dynamic_symbols()
            .filter(|symbol| symbol.is_undefined())
            .filter_map(|symbol| symbol.name().ok())
            .collect();
        let comment = elf.section_by_name(".comment");
        let comment = comment.and_then(|section| section.data().ok());
        let comment = String::from_utf8_lossy(comment.unwrap_or_default());
        Some(Self::recognise(path, &imports, &comment))
    }

    /// The first that this process has loaded. If it is newer than any that is known, it counts as
    /// the release that the user has named.
    pub fn of_process() -> Option<Self> {
        let mut libsycl = Self::read(&std::path::absolute(loaded_libsycl()?).ok()?)?;
        if libsycl.is_newer()
            && let Ok(Some(named)) = Release::from_environment()
        {
            libsycl.release = named;
        }
        Some(libsycl)
    }

    /// One of each release that the folder holds, oldest first.
    pub fn in_folder(folder: &Path) -> Vec<Self> {
        let mut paths = files_in(folder);
        // A bare `.so` is a link for the linker, and its name lacks the number.
        paths.retain(|path| is_libsycl(path) && path.extension() != Some("so".as_ref()));
        paths.sort();
        let mut found: Vec<_> = paths.iter().filter_map(|path| Self::read(path)).collect();
        found.sort_by_key(|libsycl| (libsycl.abi, libsycl.release));
        found.dedup_by_key(|libsycl| (libsycl.abi, libsycl.release));
        found
    }

    fn recognise(path: &Path, imports: &[&str], comment: &str) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let after_name = name.split_once(".so.").unwrap_or_default().1;
        let after_stamp = comment.split_once(oneapi::COMPILER_STAMP);
        let mut libsycl = Self {
            path: path.into(),
            release: Release::Unserved,
            abi: leading_numbers(after_name).map(|[abi]| abi),
            stamp: after_stamp.and_then(|(_, rest)| leading_numbers(rest)),
        };
        if libsycl.is_newer() {
            return libsycl;
        }
        // A release also imports the markers of those before it, so the newest is tried first.
        let found = Release::served()
            .rev()
            .find(|(_, facts)| match facts.linkage {
                Linkage::Dynamic { marker, .. } => imports.contains(&marker),
                // One from before the Unified Runtime imports nothing of the API either.
                Linkage::Static => {
                    !imports.contains(&oneapi::COMMON_IMPORT)
                        && libsycl.abi == Some(facts.libsycl_version)
                }
            });
        if let Some((release, _)) = found {
            libsycl.release = release;
        }
        libsycl
    }

    fn is_newer(&self) -> bool {
        self.abi > Some(NEWEST_SERVED.libsycl_version)
            || self.stamp > leading_numbers(NEWEST_SERVED.name)
    }

    /// The folder that holds it, and the rest of its release.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Its release in words, such as "oneAPI 2026.1".
    pub fn origin(&self) -> String {
        match (self.release.facts(), self.stamp) {
            (Some(facts), _) => format!("oneAPI {}", facts.name),
            (None, Some([year, update])) => format!("oneAPI {year}.{update}"),
            (None, None) if self.is_newer() => {
                format!("a release newer than oneAPI {}", NEWEST_SERVED.name)
            }
            (None, None) => format!("oneAPI {}", oneapi::UNSERVED),
        }
    }

    /// Why this runtime does not serve it, if it does not.
    pub fn objection(&self) -> Option<Objection> {
        if self.release != Release::Unserved {
            return None;
        }
        let oldest = OLDEST_SERVED.name;
        let newest = NEWEST_SERVED.name;
        let advice = if self.is_newer() {
            format!("install a newer unified-runtime-rs, or use oneAPI {newest}")
        } else if self.abi == Some(OLDEST_SERVED.libsycl_version) {
            format!(
                "the same binary runs on the libsycl of {oldest} with no rebuild, so install that \
                 (pip install 'intel-sycl-rt=={oldest}.*') and put its lib folder first on \
                 LD_LIBRARY_PATH"
            )
        } else {
            format!("build the program again with oneAPI {oldest} or later")
        };
        let cause = format!(
            "{} is from {}, and this runtime serves {oldest} to {newest}",
            self.path
                .canonicalize()
                .as_ref()
                .unwrap_or(&self.path)
                .display(),
            self.origin()
        );
        Some(Objection { cause, advice })
    }
}

/// The first numbers of a text such as `2026.1.2 (build 5)`.
fn leading_numbers<const COUNT: usize>(text: &str) -> Option<[u32; COUNT]> {
    let numbers = text.split('.').map_while(|part| part.parse().ok());
    Vec::from_iter(numbers.take(COUNT)).try_into().ok()
}

/// Whether a configuration file of libsycl's does nothing but allow devices with Intel's vendor id,
/// as the one that Intel ships does.
pub fn is_stock_configuration(file: &Path) -> bool {
    let Ok(text) = std::fs::read_to_string(file) else {
        return false;
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .all(|line| line.starts_with("SYCL_DEVICE_ALLOWLIST=") && line.contains("0x8086"))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn recognise(name: &str, imports: &[&str], stamp: &str) -> Libsycl {
        let comment = format!("GCC: 8.5\0Intel(R) {}{stamp}", oneapi::COMPILER_STAMP);
        Libsycl::recognise(name.as_ref(), imports, &comment)
    }

    #[test]
    fn a_libsycl_is_of_the_newest_release_whose_marker_it_imports() {
        let mut imports = vec![oneapi::COMMON_IMPORT];
        let release_of = |imports: &[&str]| recognise("libsycl.so.9", imports, "").release;
        assert_eq!(release_of(&imports), Release::Unserved);
        for (release, facts) in Release::served() {
            if let Linkage::Dynamic { marker, .. } = facts.linkage {
                imports.push(marker);
                assert_eq!(release_of(&imports), release);
            }
        }
    }

    #[test]
    fn a_libsycl_that_imports_nothing_is_known_by_its_name() {
        let release_of = |name| recognise(name, &[], "").release;
        assert_eq!(release_of("libsycl.so.9.0.0"), Release::V2026_2);
        assert_eq!(release_of("libsycl.so.8"), Release::Unserved);
    }

    #[test]
    fn each_unserved_release_has_its_own_advice() {
        for (name, stamp, origin, advice) in [
            ("libsycl.so.7", "2024.2.1", "oneAPI 2024.2", "build"),
            ("libsycl.so.8", "2025.1.1", "oneAPI 2025.1", "no rebuild"),
            ("libsycl.so.9", "2026.10.0", "oneAPI 2026.10", "newer"),
            ("libsycl.so.90", "", "newer than oneAPI 2026.2", "newer"),
        ] {
            let objection = recognise(name, &[], stamp).objection().unwrap();
            assert!(objection.cause.contains(origin), "{}", objection.cause);
            assert!(objection.advice.contains(advice), "{}", objection.advice);
        }
    }
}
