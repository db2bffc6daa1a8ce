//! The variables that libsycl and the OpenCL ICD loader read, set for this process's release.
//!
//! What the user has set is extended or left alone. A child inherits the variables but may be of
//! another release, so each is set with a record that lets the child undo it.

use std::collections::HashSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use ur_api::release::oneapi;
use ur_locate::files;
use ur_locate::libsycl::is_stock_configuration;

const DRIVERS: &str = "OCL_ICD_FILENAMES";
const CONFIGURATION: &str = "SYCL_CONFIG_FILE_NAME";
const FORCED_ADAPTERS: &str = "UR_ADAPTERS_FORCE_LOAD";

/// The variable that records what we set `name` to.
fn ours(name: &str) -> String {
    format!("URX_SET_{name}")
}

/// The variable that records what `name` was before.
fn earlier(name: &str) -> String {
    format!("URX_WAS_{name}")
}

fn change(name: &str, value: Option<OsString>) {
    // SAFETY: nothing can make this safe against another thread's `getenv`, and nothing else
    // reaches libsycl. It happens while libsycl or the loader starts, when libsycl sets variables
    // too.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}

fn set(name: &str, value: OsString) {
    change(&earlier(name), env::var_os(name));
    change(&ours(name), Some(value.clone()));
    change(name, Some(value));
}

fn is_unset(name: &str) -> bool {
    env::var_os(name).is_none()
}

/// Takes back what was set for an ancestor, unless somebody has changed it since.
pub fn undo_inherited() {
    for name in [DRIVERS, CONFIGURATION, FORCED_ADAPTERS] {
        let Some(set_by_us) = env::var_os(ours(name)) else {
            continue;
        };
        if env::var_os(name) == Some(set_by_us) {
            change(name, env::var_os(earlier(name)));
        }
        change(&ours(name), None);
        change(&earlier(name), None);
    }
}

/// pip's copy of Intel's CPU driver is registered nowhere.
pub fn register_cpu_driver(oneapi_libraries: &Path) {
    let driver = oneapi_libraries.join(oneapi::CPU_DRIVER);
    if driver.exists() && is_unset(DRIVERS) && is_unset("OCL_ICD_VENDORS") {
        set(DRIVERS, without_separators(driver).into());
    }
}

/// The configuration that Intel ships is an allowlist, which hides PoCL and other vendors' GPUs.
pub fn lift_stock_allowlist(oneapi_libraries: &Path) {
    let configuration = oneapi_libraries.join(oneapi::SYCL_CONFIGURATION);
    if is_stock_configuration(&configuration) && is_unset(CONFIGURATION) {
        set(CONFIGURATION, "/dev/null".into());
    }
}

/// Forcing is the one way past the OpenCL adapter inside a libsycl. It ends the search, so the list
/// also names what else a search would find, such as Intel's Level Zero adapters.
pub fn force_adapters(our_libraries: &Path, oneapi_libraries: &Path) {
    let mut folders = files::list("UR_ADAPTERS_SEARCH_PATH");
    folders.push(our_libraries.into());
    folders.push(oneapi_libraries.into());

    let mut adapters = files::list(FORCED_ADAPTERS);
    if adapters.is_empty() {
        let mut names = HashSet::new();
        adapters.extend(folders.iter().flat_map(|folder| files::adapters_in(folder)));
        adapters.retain(|file| names.insert(files::adapter_name(file)));
    }
    // Intel's loader takes only paths, so the user's bare names are resolved as ours would.
    folders.push(our_libraries.join(files::OPTIONAL_FOLDER));
    let paths: Vec<_> = adapters
        .iter()
        .map(|given| without_separators(files::resolve(given, &folders)).into_os_string())
        .collect();
    set(FORCED_ADAPTERS, paths.join(OsStr::new(",")));
}

/// A list has no way to quote its separators, so a file in such a folder is named through a
/// descriptor of the folder, which stays open.
fn without_separators(file: PathBuf) -> PathBuf {
    if file.to_string_lossy().contains([',', ';', ':'])
        && let (Some(folder), Some(name)) = (file.parent(), file.file_name())
        && let Ok(folder) = File::open(folder)
    {
        return Path::new(&format!("/proc/self/fd/{}", folder.into_raw_fd())).join(name);
    }
    file
}
