//! Finds and loads adapters. One that cannot be used is skipped, and the reason is kept.
//!
//! `UR_ADAPTERS_FORCE_LOAD` names the adapters outright. Otherwise each folder of [`places`] is
//! searched, and of several adapters with one name the first that starts is used. No fault of an
//! adapter fails the search: the others must still work.

mod intel;
mod library;
pub mod places;
mod plugin;

use crate::adapter::Adapter;
use crate::report::{AdapterFile, Discovery, SearchedFolder, SkipKind, SkipReason};
use crate::selector::Selector;
use library::Abi;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use ur_api::{setting, ur_backend_t};

/// The outcome of a search.
#[derive(Default)]
pub struct Found {
    pub adapters: Vec<&'static Adapter>,
    pub report: Discovery,
}

pub fn discover() -> Found {
    let forced = places::list("UR_ADAPTERS_FORCE_LOAD");
    if forced.is_empty() {
        search_folders()
    } else {
        load_forced(&forced)
    }
}

fn load_forced(forced: &[PathBuf]) -> Found {
    let mut found = Found::default();
    let folders = places::folders_for_forced_names();
    for given in forced {
        let path = places::resolve(given, &folders);
        let name = places::adapter_name(&path);
        let outcome = load(&path, &name, None);
        if let Err(reason) = found.add(name, &path, outcome) {
            tracing::warn!(
                "UR_ADAPTERS_FORCE_LOAD names {}, but {reason}",
                path.display()
            );
        }
    }
    found
}

fn search_folders() -> Found {
    let mut found = Found::default();
    let selector = preload_filter();
    let mut seen_files = HashSet::new();
    for folder in places::search_order() {
        let searched = SearchedFolder::new(&folder.path, folder.origin);
        tracing::info!("searching {} ({})", searched.folder, searched.source);
        found.report.searched.push(searched);

        // The usual links to a library, and the copies that a wheel has instead, are one candidate.
        let mut names_in_folder = HashSet::new();
        for path in places::adapters_in(&folder.path) {
            let file = path.canonicalize().unwrap_or_else(|_| path.clone());
            let name = places::adapter_name(&path);
            if seen_files.contains(&file) || names_in_folder.contains(&name) {
                continue;
            }
            seen_files.insert(file);
            names_in_folder.insert(name.clone());

            let outcome = match found.file_in_use(&name) {
                Some(earlier) => {
                    let cause = format!("{} was found first", earlier.path);
                    Err(SkipReason::new(SkipKind::Shadowed, cause))
                }
                None => load(&path, &name, selector.as_ref()),
            };
            if let Err(reason) = found.add(name, &path, outcome) {
                tracing::info!("skipped {}: {reason}", path.display());
            }
        }
    }
    found
}

/// The selector, if adapters for the back ends that it rules out are not to be started.
fn preload_filter() -> Option<Selector> {
    match setting::parse("UR_LOADER_PRELOAD_FILTER", setting::switch) {
        Ok(Some(false)) => return None,
        Ok(_) => {}
        Err(problem) => tracing::warn!("{problem}"),
    }
    // `urDeviceGetSelected` reports a malformed selector.
    Selector::from_environment().unwrap_or(None)
}

impl Found {
    fn file_in_use(&self, name: &str) -> Option<&AdapterFile> {
        let mut files = self.report.candidates.iter();
        files.find(|file| file.name == name && file.reason.is_none())
    }

    /// Records what came of a file. It is an error if the file adds no adapter.
    fn add(
        &mut self,
        name: String,
        path: &Path,
        outcome: Result<&'static Adapter, SkipReason>,
    ) -> Result<(), SkipReason> {
        let added = match outcome {
            Ok(adapter) if self.adapters.iter().any(|known| known.word == adapter.word) => Err(
                SkipReason::new(SkipKind::AlreadyLoaded, "it is already loaded"),
            ),
            Ok(adapter) => {
                tracing::info!("loaded {}", path.display());
                self.adapters.push(adapter);
                Ok(())
            }
            Err(reason) => Err(reason),
        };
        let file = AdapterFile::new(name, path, added.clone().err());
        self.report.candidates.push(file);
        added
    }
}

fn load(
    path: &Path,
    name: &str,
    selector: Option<&Selector>,
) -> Result<&'static Adapter, SkipReason> {
    let ensure_wanted = |backend: ur_backend_t| match selector {
        Some(selector) if !selector.may_select(backend) => {
            let cause = format!(
                "ONEAPI_DEVICE_SELECTOR selects no {} device",
                backend.label()
            );
            Err(SkipReason::new(SkipKind::NotSelected, cause))
        }
        _ => Ok(()),
    };
    match library::examine(path)? {
        Abi::Plugin => {
            // SAFETY: `examine` has accepted the file.
            let library = unsafe { library::open(path) }?;
            // SAFETY: `examine` has found abi_stable's header, and the library is never dropped.
            let entries = unsafe { plugin::start(&library, ensure_wanted) }?;
            Adapter::register(name, entries, None)
        }
        Abi::Intel(release) => {
            // It names its back end only after it has started, so its file name must do.
            let mut backends = ur_backend_t::KNOWN.iter();
            if let Some(&backend) = backends.find(|backend| name.starts_with(&backend.label())) {
                ensure_wanted(backend)?;
            }
            // SAFETY: `examine` has accepted the file.
            let library = unsafe { library::open(path) }?;
            // SAFETY: `examine` has found this release's marker, and the library is never dropped.
            let entries = unsafe { intel::start(&library, release) }?;
            Adapter::register(name, entries, Some(release))
        }
    }
}
