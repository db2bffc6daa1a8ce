//! The variables that lead each oneAPI release to this runtime.
//!
//! A libsycl that imports the API gets our loader preloaded. One that has Intel's loader inside it
//! is given our adapters. Both get the library that takes over oneMKL's routines. What the user has
//! set is extended or left alone, and never lost.

use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use ur_api::client::Client;
use ur_api::release::oneapi::{self, Linkage, LoaderBuild};
use ur_api::routine::MKL_LIBRARY;
use ur_loader::places;
use ur_loader::release::Release;

pub struct Variable {
    pub name: &'static str,
    pub value: OsString,
}

impl Variable {
    fn new(name: &'static str, value: impl Into<OsString>) -> Self {
        Self {
            name,
            value: value.into(),
        }
    }

    /// The variable with one more entry at the front of its list.
    fn with_first(name: &'static str, first: impl Into<OsString>) -> Self {
        let mut value = first.into();
        if let Some(rest) = env::var_os(name)
            && !rest.is_empty()
        {
            value.push(":");
            value.push(rest);
        }
        Self { name, value }
    }
}

pub fn variables(release: Option<Release>, libsycl: Option<&Path>) -> Result<Vec<Variable>> {
    let our_libraries = Client::installed_libraries()?;
    let oneapi_libraries = libsycl.and_then(Path::parent);
    let linkage = release.and_then(Release::facts).map(|facts| &facts.linkage);
    let loader = match linkage {
        Some(Linkage::Static) => None,
        Some(Linkage::Dynamic { build, .. }) => Some(*build),
        None => Some(&oneapi::MAIN_BUILD),
    };
    let mut variables = preload(&our_libraries, loader)?;
    if loader.is_none() {
        variables.push(force_adapters(&our_libraries, oneapi_libraries));
    }
    let Some(oneapi_libraries) = oneapi_libraries else {
        return Ok(variables);
    };

    let is_unset = |name| env::var_os(name).is_none();
    // pip's copy of Intel's CPU driver is registered nowhere.
    let cpu_driver = oneapi_libraries.join(oneapi::CPU_DRIVER);
    if cpu_driver.exists() && is_unset("OCL_ICD_FILENAMES") && is_unset("OCL_ICD_VENDORS") {
        variables.push(Variable::new("OCL_ICD_FILENAMES", cpu_driver));
    }
    // The configuration that Intel ships is an allowlist, which hides PoCL and other vendors' GPUs.
    let configuration = oneapi_libraries.join(oneapi::SYCL_CONFIGURATION);
    if is_stock_configuration(&configuration) && is_unset("SYCL_CONFIG_FILE_NAME") {
        variables.push(Variable::new("SYCL_CONFIG_FILE_NAME", "/dev/null"));
    }
    Ok(variables)
}

/// Whether the file does nothing but allow devices with Intel's vendor id.
fn is_stock_configuration(file: &Path) -> bool {
    let Ok(text) = std::fs::read_to_string(file) else {
        return false;
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .all(|line| line.starts_with("SYCL_DEVICE_ALLOWLIST=") && line.contains("0x8086"))
}

/// The library path alone would lose to an RPATH, which conda's libsycl has. Preloading does not.
fn preload(our_libraries: &Path, loader: Option<&LoaderBuild>) -> Result<Vec<Variable>> {
    let folder_text = our_libraries.to_string_lossy();
    ensure!(
        !folder_text.contains([':', ';']),
        "the dynamic linker cannot take the path {folder_text}; move the runtime"
    );
    // LD_PRELOAD is also split at spaces. It can then give names that only our folders have, which
    // the library path finds.
    let has_space = folder_text.contains(' ');
    let mut folders = Vec::new();
    let mut preloaded = Vec::new();
    let mut add = |file: PathBuf, unique_name: &str| {
        ensure!(
            file.exists(),
            "{} is missing; install the runtime again",
            file.display()
        );
        preloaded.push(if has_space { unique_name.into() } else { file });
        Ok(())
    };
    if let Some(build) = loader {
        let mut folder = our_libraries.to_owned();
        folder.extend(build.subfolder);
        add(folder.join(oneapi::LOADER), oneapi::PRELOAD_LINK)?;
        folders.push(folder);
    }
    add(our_libraries.join(MKL_LIBRARY), MKL_LIBRARY)?;
    if has_space {
        folders.push(our_libraries.to_owned());
        folders.dedup();
    }

    let mut variables = vec![
        Variable::with_first("LD_PRELOAD", env::join_paths(preloaded)?),
        // AddressSanitizer wants to be the first library, in case another replaces `malloc`. Ours
        // do not.
        Variable::with_first("ASAN_OPTIONS", "verify_asan_link_order=0"),
    ];
    if !folders.is_empty() {
        let folders = env::join_paths(folders)?;
        variables.push(Variable::with_first("LD_LIBRARY_PATH", folders));
    }
    Ok(variables)
}

/// Forcing is the one way past the OpenCL adapter inside such a libsycl. It ends the search, so the
/// list also names what else a search would find, such as Intel's Level Zero adapters.
fn force_adapters(our_libraries: &Path, oneapi_libraries: Option<&Path>) -> Variable {
    let mut folders = places::list("UR_ADAPTERS_SEARCH_PATH");
    folders.push(our_libraries.into());
    folders.extend(oneapi_libraries.map(Path::to_owned));

    let mut adapters = places::list("UR_ADAPTERS_FORCE_LOAD");
    if adapters.is_empty() {
        let mut names = HashSet::new();
        for folder in &folders {
            for file in places::adapters_in(folder) {
                if names.insert(places::adapter_name(&file)) {
                    adapters.push(file);
                }
            }
        }
    }
    // Intel's loader takes only paths, so the user's bare names are resolved as ours would.
    folders.push(our_libraries.join(places::OPTIONAL_FOLDER));
    let files: Vec<_> = adapters
        .iter()
        .map(|given| places::resolve(given, &folders).into_os_string())
        .collect();
    Variable::new("UR_ADAPTERS_FORCE_LOAD", files.join(OsStr::new(",")))
}
