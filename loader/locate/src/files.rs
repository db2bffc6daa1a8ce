//! How adapters' files are named, listed and chosen.
//!
//! An adapter is any file `libur_adapter_NAME.so`, with or without a version. Our loader's search
//! and the list that Intel's loader is given both come from here, so they agree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use ur_api::setting;

const PREFIX: &str = "libur_adapter_";

/// The folder within the installed `lib` whose adapters are used only when they are asked for.
pub const OPTIONAL_FOLDER: &str = "optional";

/// The paths in a variable. A separator that is part of an existing path separates nothing.
pub fn list(variable: &str) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(value) = setting::path(variable) {
        split_into(&mut paths, value.as_os_str().as_bytes(), b",;:");
    }
    paths
}

/// Splits at the first separator, then each part at the next, until a part is an existing path.
fn split_into(paths: &mut Vec<PathBuf>, bytes: &[u8], separators: &[u8]) {
    let cleaned = str::from_utf8(bytes).map_or(bytes, |text| setting::clean(text).as_bytes());
    let path = Path::new(OsStr::from_bytes(cleaned));
    match separators {
        _ if cleaned.is_empty() => {}
        [separator, weaker @ ..] if !path.exists() => {
            for part in cleaned.split(|byte| byte == separator) {
                split_into(paths, part, weaker);
            }
        }
        _ => paths.push(path.into()),
    }
}

/// The entries of a folder, in no order. A folder that cannot be read has none.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    match folder.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => Vec::new(),
    }
}

/// Whether the name is `libur_adapter_NAME.so` with nothing but a version after it.
pub fn is_adapter(path: &Path) -> bool {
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
