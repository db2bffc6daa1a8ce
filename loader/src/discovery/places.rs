//! Where adapters are looked for.

use crate::release::{CLIENT, SERVES_2025_3};
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use ur_api::setting;

const PREFIX: &str = "libur_adapter_";

/// The paths in a variable. A separator that is part of an existing path separates nothing.
pub fn list(variable: &str) -> Vec<PathBuf> {
    fn split(text: &str, separators: &[char], paths: &mut Vec<PathBuf>) {
        match separators {
            [separator, weaker @ ..] if !Path::new(text).exists() => {
                setting::parts(text, &[*separator]).for_each(|part| split(part, weaker, paths));
            }
            _ => paths.push(text.into()),
        }
    }
    let mut paths = Vec::new();
    setting::get(variable).inspect(|text| split(text, &[',', ';', ':'], &mut paths));
    paths
}

/// The folder of the installed libraries, which holds this one.
fn own_folder() -> Option<PathBuf> {
    // SAFETY: `dladdr` fills `about` with the name of the library that holds this function.
    let own = unsafe {
        let mut about = std::mem::zeroed();
        (libc::dladdr(own_folder as *const _, &mut about) != 0)
            .then(|| CStr::from_ptr(about.dli_fname))?
    };
    let own = Path::new(OsStr::from_bytes(own.to_bytes()))
        .canonicalize()
        .ok()?;
    own.ancestors()
        .nth(if SERVES_2025_3.load(Relaxed) { 2 } else { 1 })
        .map(Into::into)
}

/// The folders in which the dynamic linker's cache knows an adapter.
fn cached_folders() -> Vec<PathBuf> {
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    let paths = cache
        .split(|&byte| byte == 0)
        .map(|text| Path::new(OsStr::from_bytes(text)));
    paths
        .filter(|path| path.is_absolute() && is_adapter(path))
        .filter_map(|path| path.parent().map(Into::into))
        .collect()
}

/// Each folder once, in the order of the search, with where it comes from.
pub fn folders() -> Vec<(PathBuf, &'static str)> {
    let library_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let sources = [
        (list("UR_ADAPTERS_SEARCH_PATH"), "UR_ADAPTERS_SEARCH_PATH"),
        (own_folder().into_iter().collect(), "the loader's folder"),
        (
            std::env::split_paths(&library_path).collect(),
            "LD_LIBRARY_PATH",
        ),
        (
            CLIENT
                .iter()
                .filter_map(|client| client.0.parent().map(Into::into))
                .collect(),
            "libsycl's folder",
        ),
        (cached_folders(), "the system's library cache"),
        (
            vec!["/usr/lib64".into(), "/usr/lib".into()],
            "the system's libraries",
        ),
    ];
    let mut folders = Vec::<(PathBuf, _)>::new();
    for (paths, source) in sources {
        for path in paths
            .into_iter()
            .filter(|path| !path.as_os_str().is_empty())
        {
            let path = path.canonicalize().unwrap_or(path);
            if folders.iter().all(|known| known.0 != path) {
                folders.push((path, source));
            }
        }
    }
    folders
}

/// Whether the name is `libur_adapter_NAME.so` with nothing but a version after it.
fn is_adapter(path: &Path) -> bool {
    let name = path
        .file_name()
        .and_then(OsStr::to_str)
        .and_then(|name| name.strip_prefix(PREFIX));
    let version = name
        .and_then(|name| name.split_once(".so"))
        .map(|parts| parts.1);
    version.is_some_and(|version| version.chars().all(|c| c == '.' || c.is_ascii_digit()))
}

/// Sorted by name; of one adapter's files, `.so.0` comes first.
pub fn adapters_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| is_adapter(path))
        .collect();
    paths.sort_by_cached_key(|path| {
        (
            adapter_name(path),
            path.extension() != Some("0".as_ref()),
            path.clone(),
        )
    });
    paths
}

pub fn adapter_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    file.trim_start_matches(PREFIX)
        .split(".so")
        .next()
        .unwrap_or_default()
        .to_lowercase()
}

/// A forced adapter may also be one of the optional ones.
pub(crate) fn folders_for_names() -> Vec<PathBuf> {
    folders()
        .into_iter()
        .map(|folder| folder.0)
        .chain(own_folder().map(|own| own.join("optional")))
        .collect()
}

/// The file for a forced adapter. A bare name is searched for in `folders`.
pub fn resolve(given: &Path, folders: &[PathBuf]) -> PathBuf {
    if given.components().count() > 1 || given.is_file() {
        return given.into();
    }
    let mut files = folders.iter().flat_map(|folder| adapters_in(folder));
    files
        .find(|file| adapter_name(file) == adapter_name(given))
        .unwrap_or(given.into())
}
