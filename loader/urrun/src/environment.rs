//! The variables that lead each oneAPI release to this runtime.

use anyhow::{Result, ensure};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use ur_api::client::Client;
use ur_loader::places;
use ur_loader::release::Release;

pub type Settings = Vec<(&'static str, OsString)>;

pub fn settings(release: Option<Release>, libsycl: Option<&Path>) -> Result<Settings> {
    let (ours, theirs) = (
        Client::installed_libraries()?,
        libsycl.and_then(Path::parent),
    );
    let mut settings = match release {
        Some(Release::V2026_2) => vec![("UR_ADAPTERS_FORCE_LOAD", adapters(&ours, theirs))],
        Some(Release::V2025_3) => preload(&ours.join("oneapi-2025.3"))?,
        _ => preload(&ours)?,
    };
    let is_unset = |name| env::var_os(name).is_none();
    // pip's copy of Intel's CPU driver is registered nowhere.
    if let Some(driver) = theirs
        .map(|folder| folder.join("libintelocl.so"))
        .filter(|driver| driver.exists())
        && is_unset("OCL_ICD_FILENAMES")
        && is_unset("OCL_ICD_VENDORS")
    {
        settings.push(("OCL_ICD_FILENAMES", driver.into()));
    }
    // The configuration that Intel ships is an allowlist, which hides PoCL and other vendors' GPUs.
    if theirs.is_some_and(|folder| is_stock_configuration(&folder.join("sycl.conf")))
        && is_unset("SYCL_CONFIG_FILE_NAME")
    {
        settings.push(("SYCL_CONFIG_FILE_NAME", "/dev/null".into()));
    }
    Ok(settings)
}

fn is_stock_configuration(file: &Path) -> bool {
    std::fs::read_to_string(file).is_ok_and(|text| {
        let mut lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.all(|line| line.starts_with("SYCL_DEVICE_ALLOWLIST=") && line.contains("0x8086"))
    })
}

/// Preloading also beats an RPATH, which conda's libsycl has.
fn preload(folder: &Path) -> Result<Settings> {
    let (loader, shown) = (folder.join("libur_loader.so.0"), folder.to_string_lossy());
    ensure!(
        loader.exists(),
        "{} is missing; install the runtime again",
        loader.display()
    );
    ensure!(
        !shown.contains([':', ';']),
        "the dynamic linker cannot take the path {shown}; move the runtime"
    );
    // LD_PRELOAD is also split at spaces, but can name a link that no other folder has.
    let preloaded = if shown.contains(' ') {
        Path::new("libur_preload.so")
    } else {
        &loader
    };
    Ok(vec![
        prepend("LD_PRELOAD", preloaded.as_ref()),
        prepend("LD_LIBRARY_PATH", folder.as_ref()),
    ])
}

fn prepend(variable: &'static str, first: &OsStr) -> (&'static str, OsString) {
    let rest = env::var_os(variable).filter(|rest| !rest.is_empty());
    (
        variable,
        [first]
            .into_iter()
            .chain(rest.as_deref())
            .collect::<Vec<_>>()
            .join(OsStr::new(":")),
    )
}

/// Forcing is the one way past the OpenCL adapter inside 2026.2's libsycl. It ends the search, so the
/// list also names what else a search would find, such as Intel's Level Zero adapters.
fn adapters(ours: &Path, theirs: Option<&Path>) -> OsString {
    let mut folders = places::list("UR_ADAPTERS_SEARCH_PATH");
    folders.extend([ours].into_iter().chain(theirs).map(Path::to_owned));
    let mut files = places::list("UR_ADAPTERS_FORCE_LOAD");
    if files.is_empty() {
        files.extend(
            folders
                .iter()
                .flat_map(|folder| places::adapters_in(folder)),
        );
        let mut names = std::collections::HashSet::new();
        files.retain(|file| names.insert(places::adapter_name(file)));
    }
    folders.push(ours.join("optional"));
    let files = files
        .iter()
        .map(|given| places::resolve(given, &folders).into_os_string());
    files.collect::<Vec<_>>().join(OsStr::new(","))
}
