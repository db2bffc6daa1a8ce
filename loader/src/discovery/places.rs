//! The folders in which adapters are looked for, in their order.

use crate::release::{LIBSYCL, own_build};
use crate::report::Origin;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use ur_api::release::own_file;
use ur_locate::files::is_adapter;

#[allow(deprecated)]
pub use crate::deprecated::folders;
pub use ur_locate::files::{OPTIONAL_FOLDER, adapter_name, adapters_in, files_in, list, resolve};

/// A folder to search.
#[non_exhaustive]
pub struct Folder {
    pub path: PathBuf,
    pub origin: Origin,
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

fn libsycl_folder() -> Option<PathBuf> {
    Some(LIBSYCL.as_ref()?.folder().into())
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
