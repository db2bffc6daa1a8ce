//! Which oneAPI release a libsycl belongs to, and whether this loader serves it.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fmt};
use ur_api::error::Result;
use ur_api::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    /// 2025.2 or older.
    Unserved,
    V2025_3,
    V2026_0,
    V2026_1,
    V2026_2,
}

impl Release {
    const NAMES: [(&str, Self); 4] = [
        ("2025.3", Self::V2025_3),
        ("2026.0", Self::V2026_0),
        ("2026.1", Self::V2026_1),
        ("2026.2", Self::V2026_2),
    ];

    /// Takes a patch version too, such as `2026.1.2`.
    pub fn parse(text: &str) -> Result<Self, String> {
        setting::choose(
            &setting::clean(text)
                .split('.')
                .take(2)
                .collect::<Vec<_>>()
                .join("."),
            &Self::NAMES,
        )
    }

    /// One libsycl of each release that the folder holds, oldest first.
    pub fn in_folder(folder: &Path) -> Vec<(Self, PathBuf)> {
        let files = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut found: Vec<_> = files
            .filter(|path| release::is_libsycl(path) && path.extension() != Some("so".as_ref()))
            .filter_map(|path| Some((Self::of_libsycl(&path)?, path)))
            .collect();
        found.sort();
        found.dedup_by_key(|found| found.0);
        found
    }

    /// Tells by the functions that a libsycl imports: the file's name is the same for several releases.
    pub fn of_libsycl(path: &Path) -> Option<Self> {
        let file = ReadCache::new(File::open(path).ok()?);
        let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
        let undefined = elf.dynamic_symbols().filter(|symbol| symbol.is_undefined());
        let imports: Vec<_> = undefined.filter_map(|symbol| symbol.name().ok()).collect();
        let markers = [
            ("urGraphGetIdExp", Self::V2026_1),
            ("urEnqueueKernelLaunchWithArgsExp", Self::V2026_0),
            ("urMemoryExportAllocExportableMemoryExp", Self::V2025_3),
            ("urDeviceGet", Self::Unserved),
        ];
        let marked = markers
            .into_iter()
            .find(|(function, _)| imports.contains(function))
            .map(|marker| marker.1);
        // Without any, the loader is linked in, or the library is from before the Unified Runtime.
        let is_recent = path.file_name()?.to_string_lossy().contains(".so.9");
        Some(marked.unwrap_or(if is_recent {
            Self::V2026_2
        } else {
            Self::Unserved
        }))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            Self::NAMES
                .iter()
                .find(|name| name.1 == *self)
                .map_or("2025.2 or older", |name| name.0),
        )
    }
}

/// Where pip and conda put libsycl for these programs, then where the environment points.
pub fn library_folders(programs: &[PathBuf]) -> Vec<PathBuf> {
    let own_prefixes = programs.iter().filter_map(|program| {
        Some(
            std::path::absolute(program)
                .ok()?
                .parent()?
                .parent()?
                .to_owned(),
        )
    });
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    let library_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let prefixes = own_prefixes.chain(active).map(|prefix| prefix.join("lib"));
    prefixes
        .chain(env::split_paths(&library_path))
        .chain(env::home_dir().map(|home| home.join(".local/lib")))
        .collect()
}

/// The libsycl that was in this process at the first `urLoaderInit`.
pub(crate) static CLIENT: LazyLock<Option<(PathBuf, Release)>> = LazyLock::new(|| {
    let path = release::loaded_libsycl()?;
    Release::of_libsycl(&path).map(|release| (path, release))
});

/// Set by the `urLoaderInit` of the build that has oneAPI 2025.3's signatures.
pub(crate) static SERVES_2025_3: AtomicBool = AtomicBool::new(false);

pub(crate) fn ensure_served() -> Result {
    let Some((libsycl, release)) = &*CLIENT else {
        return Ok(());
    };
    let advice = match (release, SERVES_2025_3.load(Relaxed)) {
        // 2026.2's libsycl has its own loader, so the caller is something else.
        (Release::V2026_2, _)
        | (Release::V2025_3, true)
        | (Release::V2026_0 | Release::V2026_1, false) => {
            return Ok(());
        }
        (Release::Unserved, _) => {
            "use the libur_loader.so.0 that came with it, or oneAPI 2025.3 or later"
        }
        (Release::V2025_3, _) => {
            "use lib/oneapi-2025.3/libur_loader.so.0, or start the program with `urrun --`"
        }
        _ => "use lib/libur_loader.so.0, or start the program with `urrun --`",
    };
    Err(error!(
        UR_RESULT_ERROR_UNSUPPORTED_VERSION,
        "{} is from oneAPI {release}, whose calls this loader would misread; {advice}",
        libsycl.display()
    ))
}
