//! The oneAPI installations in reach, and whether their releases agree.
//!
//! The releases share their libraries' names but not their ABIs, so a program that takes libraries
//! from two of them fails in ways that name neither.

use super::{Finding, fact, problem};
use std::collections::BTreeSet;
use std::path::Path;
use ur_api::release::oneapi;
use ur_locate::files::files_in;
use ur_locate::libsycl::{Libsycl, library_folders};

/// Each libsycl of `python3`'s environment, of the active one, and of the library path.
pub fn installations() -> Vec<Libsycl> {
    let python = Vec::from_iter(which::which("python3").ok());
    let mut seen = BTreeSet::new();
    let mut installations = Vec::new();
    for folder in library_folders(&python) {
        if let Ok(folder) = folder.canonicalize()
            && seen.insert(folder.clone())
        {
            installations.extend(Libsycl::in_folder(&folder));
        }
    }
    installations
}

pub fn findings(installations: &[Libsycl]) -> Vec<Finding> {
    let Some(first) = installations.first() else {
        return vec![fact(
            "no libsycl in the active environment or on LD_LIBRARY_PATH; only SYCL programs need \
             one",
        )];
    };
    let mut findings = Vec::new();
    for libsycl in installations {
        let folder = libsycl.folder();
        findings.push(match libsycl.objection() {
            Some(objection) => problem(objection.cause, objection.advice),
            None => fact(format!(
                "libsycl of {} in {}",
                libsycl.origin(),
                folder.display()
            )),
        });
        findings.extend(mixed_packages(folder));
    }
    if installations
        .iter()
        .any(|other| other.release != first.release)
    {
        findings.push(problem(
            "mixed oneAPI releases are in reach, and a program may take a library from each",
            "leave one on LD_LIBRARY_PATH and in the active environment",
        ));
    }
    findings
}

/// One of Intel's runtime packages. The order of the fields sorts packages by release.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Package {
    release: String,
    name: String,
}

impl Package {
    /// Reads a name such as `intel_sycl_rt-2026.1.2.dist-info`, if it is a runtime package's.
    fn from_record(record: &Path) -> Option<Self> {
        let file_name = record.file_name()?.to_str()?.replace('_', "-");
        // The version starts with a year.
        let version_dash = file_name.find("-20")?;
        let name = &file_name[..version_dash];
        let version = &file_name[version_dash + 1..];
        let mut prefixes = oneapi::RUNTIME_PACKAGE_PREFIXES.iter();
        if !prefixes.any(|prefix| name.starts_with(prefix)) {
            return None;
        }
        let year_and_update: Vec<_> = version.split('.').take(2).collect();
        Some(Self {
            release: year_and_update.join("."),
            name: name.into(),
        })
    }
}

/// A problem if pip or conda has put packages of several releases into this `lib` folder.
fn mixed_packages(libraries: &Path) -> Option<Finding> {
    let mut records = files_in(&libraries.with_file_name("conda-meta"));
    for python in files_in(libraries) {
        records.extend(files_in(&python.join("site-packages")));
    }
    let packages: BTreeSet<_> = records
        .iter()
        .filter_map(|record| Package::from_record(record))
        .collect();
    if packages.first()?.release == packages.last()?.release {
        return None;
    }
    let listed: Vec<_> = packages
        .iter()
        .map(|package| format!("{} {}", package.name, package.release))
        .collect();
    Some(problem(
        format!("its packages are of mixed releases: {}", listed.join(", ")),
        "install all of them at one release",
    ))
}
