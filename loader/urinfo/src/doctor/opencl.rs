//! The OpenCL drivers that are registered, and whether each loads.
//!
//! An ICD loader skips a broken driver in silence. So this reads the same files and variables, and
//! loads each library itself to learn the dynamic linker's reason.

use super::{Finding, fact, problem};
use std::path::{Path, PathBuf};
use ur_api::release::{loaded_library, oneapi};
use ur_api::setting;
use ur_loader::places::files_in;
use ur_locate::libsycl::Libsycl;

pub struct Registry {
    /// The folder of `.icd` files, or one such file.
    vendors: PathBuf,
    drivers: Vec<Driver>,
}

struct Driver {
    /// The file or the variable that registers it.
    source: String,
    library: String,
}

impl Registry {
    pub fn read() -> Self {
        let vendors = setting::get("OCL_ICD_VENDORS");
        let vendors = PathBuf::from(vendors.as_deref().unwrap_or("/etc/OpenCL/vendors"));
        let mut files = files_in(&vendors);
        files.push(vendors.clone());
        files.retain(|file| file.extension() == Some("icd".as_ref()));
        files.sort();

        let mut drivers: Vec<_> = files.iter().map(|file| Driver::in_file(file)).collect();
        let named = setting::get("OCL_ICD_FILENAMES").unwrap_or_default();
        for library in setting::parts(&named, &[':']) {
            drivers.push(Driver {
                source: "OCL_ICD_FILENAMES".into(),
                library: library.into(),
            });
        }
        Self { vendors, drivers }
    }

    /// The OpenCL adapter must have started, so that the drivers which work are loaded.
    pub fn findings(&self, installations: &[Libsycl]) -> Vec<Finding> {
        let mut findings: Vec<_> = self.drivers.iter().map(Driver::finding).collect();
        if self.drivers.is_empty() {
            findings.push(problem(
                format!("{} has no .icd file", self.vendors.display()),
                "install an OpenCL driver, or name the folder of its .icd file in OCL_ICD_VENDORS",
            ));
        }
        if !self.has_intel_cpu_driver() {
            for installation in installations {
                let driver = installation.folder().join(oneapi::CPU_DRIVER);
                if driver.exists() {
                    findings.push(problem(
                        format!("{} is not registered", driver.display()),
                        "start programs with `urrun --`, or write that path into an .icd file",
                    ));
                }
            }
        }
        findings
    }

    fn has_intel_cpu_driver(&self) -> bool {
        let stem = oneapi::CPU_DRIVER.trim_end_matches(".so");
        self.drivers
            .iter()
            .any(|driver| driver.library.contains(stem))
    }
}

impl Driver {
    fn in_file(file: &Path) -> Self {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        let first_line = text.lines().next().unwrap_or_default();
        Self {
            source: file.display().to_string(),
            library: first_line.trim().into(),
        }
    }

    fn finding(&self) -> Finding {
        let Self { source, library } = self;
        if library.is_empty() {
            return problem(
                format!("{source} names no library"),
                "write the driver's path into it",
            );
        }
        if loaded_library(library).is_some() {
            return fact(format!("{source}: {library}"));
        }
        // SAFETY: the user has registered this library as a driver, which any OpenCL program loads.
        match unsafe { libloading::Library::new(library.as_str()) } {
            Ok(loaded) => {
                // A driver may have started threads, which would crash if it were unloaded.
                std::mem::forget(loaded);
                problem(
                    format!("{source} names {library}, which loads but offers no platform here"),
                    "check the opencl adapter above and the driver's hardware; an ICD loader may \
                     ignore OCL_ICD_FILENAMES, but all read .icd files",
                )
            }
            Err(error) => {
                let error = anyhow::Error::new(error);
                problem(
                    format!("{source} names {library}, which does not load: {error:#}"),
                    "correct the path there, or install the driver again",
                )
            }
        }
    }
}
