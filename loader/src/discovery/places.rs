//! Where adapters are looked for, and how their files are named.
//!
//! An adapter is any file `libur_adapter_NAME.so`, with or without a version. `urrun` uses these
//! functions too, so that Intel's loader is given the adapters that ours would find.

use crate::release::{LIBSYCL, own_build};
use crate::report::Origin;
use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use ur_api::setting;

#[allow(deprecated)]
pub use crate::deprecated::folders;

const PREFIX: &str = "libur_adapter_";

/// The folder within the installed `lib` whose adapters are used only when they are asked for.
pub const OPTIONAL_FOLDER: &str = "optional";

/// A folder to search.
#[non_exhaustive]
pub struct Folder {
    pub path: PathBuf,
    pub origin: Origin,
}

/// The paths in a variable. A separator that is part of an existing path separates nothing.
pub fn list(variable: &str) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(text) = setting::get(variable) {
        split_into(&mut paths, &text, &[',', ';', ':']);
    }
    paths
}

/// Splits at the first separator, then each part at the next, until a part is an existing path.
fn split_into(paths: &mut Vec<PathBuf>, text: &str, separators: &[char]) {
    match separators {
        [separator, weaker @ ..] if !Path::new(text).exists() => {
            for part in setting::parts(text, &[*separator]) {
                split_into(paths, part, weaker);
            }
        }
        _ => paths.push(text.into()),
    }
}

/// Each folder once, in the order of the search.
pub fn search_order() -> Vec<Folder> {
    let library_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let sources = [
        (Origin::SearchPath, list("UR_ADAPTERS_SEARCH_PATH")),
        (Origin::LoaderFolder, Vec::from_iter(installed_libraries())),
        (
            Origin::LibraryPath,
            std::env::split_paths(&library_path).collect(),
        ),
        (Origin::LibsyclFolder, Vec::from_iter(libsycl_folder())),
        (Origin::LinkerCache, cached_folders()),
        (
            Origin::SystemLibraries,
            vec!["/usr/lib64".into(), "/usr/lib".into()],
        ),
    ];
    let mut folders = Vec::<Folder>::new();
    for (origin, paths) in sources {
        for path in paths {
            if path.as_os_str().is_empty() {
                continue;
            }
            let path = path.canonicalize().unwrap_or(path);
            if folders.iter().all(|known| known.path != path) {
                folders.push(Folder { path, origin });
            }
        }
    }
    folders
}

/// The folders of the search, and then that of the optional adapters.
pub(crate) fn folders_for_forced_names() -> Vec<PathBuf> {
    let mut folders: Vec<_> = search_order()
        .into_iter()
        .map(|folder| folder.path)
        .collect();
    if let Some(installed) = installed_libraries() {
        folders.push(installed.join(OPTIONAL_FOLDER));
    }
    folders
}

/// The `lib` folder of the installed tree that holds this library.
fn installed_libraries() -> Option<PathBuf> {
    let own_file = own_file()?.canonicalize().ok()?;
    let own_folder = own_file.parent()?;
    match own_build().subfolder {
        Some(_) => Some(own_folder.parent()?.into()),
        None => Some(own_folder.into()),
    }
}

fn own_file() -> Option<PathBuf> {
    let mut library = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` only compares the address, and writes to `library`.
    if unsafe { libc::dladdr(own_file as *const _, library.as_mut_ptr()) } == 0 {
        return None;
    }
    // SAFETY: `dladdr` has succeeded, so it has filled `library`, and the name is a C string that
    // lives as long as this code is mapped.
    let name = unsafe { CStr::from_ptr(library.assume_init().dli_fname) };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

fn libsycl_folder() -> Option<PathBuf> {
    Some(LIBSYCL.as_ref()?.path.parent()?.into())
}

/// The folders in which the dynamic linker's cache knows an adapter. Every version of the cache's
/// format holds its paths as C strings, so the rest of it need not be parsed.
fn cached_folders() -> Vec<PathBuf> {
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    cache
        .split(|&byte| byte == 0)
        .map(|text| Path::new(OsStr::from_bytes(text)))
        .filter(|path| path.is_absolute() && is_adapter(path))
        .filter_map(|path| path.parent().map(Into::into))
        .collect()
}

/// The entries of a folder, in no order. A folder that cannot be read has none.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    match folder.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => Vec::new(),
    }
}

/// Whether the name is `libur_adapter_NAME.so` with nothing but a version after it.
fn is_adapter(path: &Path) -> bool {
    if let Some(file_name) = path.file_name().and_then(OsStr::to_str)
        && let Some(rest) = file_name.strip_prefix(PREFIX)
        && let Some((_, version)) = rest.split_once(".so")
    {
        version
            .bytes()
            .all(|byte| byte == b'.' || byte.is_ascii_digit())
    } else {
        false
    }
}

/// The adapters' files in a folder, sorted by name. Of one adapter's files, `.so.0` comes first.
pub fn adapters_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths = files_in(folder);
    paths.retain(|path| is_adapter(path));
    paths.sort_by_cached_key(|path| {
        let is_soname = path.extension() == Some("0".as_ref());
        (adapter_name(path), !is_soname, path.clone())
    });
    paths
}

/// The `NAME` of `libur_adapter_NAME.so.0`, in lower case. A bare name stands for itself.
pub fn adapter_name(path: &Path) -> String {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let rest = file_name.trim_start_matches(PREFIX);
    let (name, _version) = rest.split_once(".so").unwrap_or((rest, ""));
    name.to_lowercase()
}

/// The file for a forced adapter. A bare name is searched for in `folders`.
pub fn resolve(given: &Path, folders: &[PathBuf]) -> PathBuf {
    if given.components().count() > 1 || given.is_file() {
        return given.into();
    }
    let name = adapter_name(given);
    folders
        .iter()
        .flat_map(|folder| adapters_in(folder))
        .find(|file| adapter_name(file) == name)
        .unwrap_or_else(|| given.into())
}
