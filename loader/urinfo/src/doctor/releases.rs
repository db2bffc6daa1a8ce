//! The oneAPI installations in reach, and whether their releases agree.

use super::{Finding, fact, problem};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use ur_loader::release::{Release, library_folders};

pub struct Installation {
    pub folder: PathBuf,
    release: Release,
}

/// In the order in which `urrun` looks for a `python3` command.
pub fn installations() -> Vec<Installation> {
    let mut seen = BTreeSet::new();
    let folders = library_folders(&Vec::from_iter(which::which("python3")))
        .into_iter()
        .filter_map(|folder| folder.canonicalize().ok());
    let within = |folder: PathBuf| {
        Release::in_folder(&folder)
            .into_iter()
            .map(move |(release, _)| Installation {
                folder: folder.clone(),
                release,
            })
    };
    folders
        .filter(|folder| seen.insert(folder.clone()))
        .flat_map(within)
        .collect()
}

/// Intel's runtime packages that pip or conda has put there, each with its release.
fn packages(libraries: &Path) -> BTreeSet<(String, String)> {
    let entries = |folder: &Path| {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let lists = entries(libraries)
        .map(|python| python.join("site-packages"))
        .chain([libraries.with_file_name("conda-meta")]);
    let package = |path: PathBuf| {
        let file = path.file_name()?.to_str()?.replace('_', "-");
        let (name, version) = file.split_at(file.find("-20")?);
        let is_runtime = ["intel-sycl", "intel-cmplr", "intel-opencl", "onemkl-sycl"]
            .iter()
            .any(|start| name.starts_with(start));
        is_runtime.then(|| {
            (
                version[1..]
                    .split('.')
                    .take(2)
                    .collect::<Vec<_>>()
                    .join("."),
                name.to_owned(),
            )
        })
    };
    lists
        .flat_map(|list| entries(&list))
        .filter_map(package)
        .collect()
}

pub fn findings(installations: &[Installation]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Installation { folder, release } in installations {
        let text = format!("libsycl of oneAPI {release} in {}", folder.display());
        findings.push(if *release == Release::Unserved {
            problem(text, "this runtime serves 2025.3 and later")
        } else {
            fact(text)
        });
        let packages = packages(folder);
        if packages.first().map(|package| &package.0) != packages.last().map(|package| &package.0) {
            let listed: Vec<_> = packages
                .iter()
                .map(|(release, name)| format!("{name} {release}"))
                .collect();
            findings.push(problem(
                format!("its packages are of mixed releases: {}", listed.join(", ")),
                "install all of them at one release",
            ));
        }
    }
    if installations
        .iter()
        .any(|other| other.release != installations[0].release)
    {
        let advice = "leave one on LD_LIBRARY_PATH and in the active environment, or choose with `urrun --oneapi`";
        findings.push(problem(
            "mixed oneAPI releases are in reach, and a program may take a library from each",
            advice,
        ));
    }
    if findings.is_empty() {
        findings.push(fact(
            "no libsycl in the active environment or on LD_LIBRARY_PATH; only SYCL programs need one",
        ));
    }
    findings
}
