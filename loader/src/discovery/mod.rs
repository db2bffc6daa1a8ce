//! Finds and loads adapters. One that cannot be used is skipped, and the reason is kept.

mod intel;
mod library;
pub mod places;
mod plugin;

use crate::adapter::Adapter;
use crate::report::{Candidate, Place, Report};
use crate::selector::Selector;
use std::path::{Path, PathBuf};
use ur_api::*;

struct Search {
    /// Adapters for back ends that this rules out are not started.
    filter: Option<Selector>,
    adapters: Vec<&'static Adapter>,
    report: Report,
}

pub fn discover() -> (Vec<&'static Adapter>, Report) {
    let mut search = Search {
        filter: None,
        adapters: Vec::new(),
        report: Report::default(),
    };
    let forced = places::list("UR_ADAPTERS_FORCE_LOAD");
    if forced.is_empty() {
        let filters = setting::parse("UR_LOADER_PRELOAD_FILTER", setting::switch)
            .inspect_err(|problem| tracing::warn!("{problem}"));
        search.filter = Selector::from_environment()
            .ok()
            .flatten()
            .filter(|_| filters != Ok(Some(false)));
        search.folders();
    }
    for path in forced {
        let path = places::resolve(&path, &places::folders_for_names());
        if let Some(reason) = search.consider(&path, false) {
            tracing::warn!(
                "UR_ADAPTERS_FORCE_LOAD names {}, but {reason}",
                path.display()
            );
        }
    }
    (search.adapters, search.report)
}

impl Search {
    fn folders(&mut self) {
        let mut seen = Vec::<PathBuf>::new();
        for (folder, source) in places::folders() {
            tracing::info!("searching {} ({source})", folder.display());
            self.report.searched.push(Place {
                folder: folder.display().to_string(),
                source: source.into(),
            });
            // The usual links to a library, and the copies that a wheel has instead, are one candidate.
            let mut names_here = Vec::new();
            for path in places::adapters_in(&folder) {
                let (file, name) = (
                    path.canonicalize().unwrap_or(path.clone()),
                    places::adapter_name(&path),
                );
                if seen.contains(&file) || names_here.contains(&name) {
                    continue;
                }
                seen.push(file);
                names_here.push(name);
                if let Some(reason) = self.consider(&path, true) {
                    tracing::info!("skipped {}: {reason}", path.display());
                }
            }
        }
    }

    /// Returns the reason if the adapter is skipped.
    fn consider(&mut self, path: &Path, one_per_name: bool) -> Option<String> {
        let name = places::adapter_name(path);
        let earlier = self
            .report
            .candidates
            .iter()
            .find(|other| one_per_name && other.name == name && other.skipped.is_none());
        let outcome = match earlier {
            Some(earlier) => Err(format!("{} was found first", earlier.path)),
            None => self.load(path, &name),
        };
        if let Ok(adapter) = outcome {
            tracing::info!("loaded {}", path.display());
            self.adapters.push(adapter);
        }
        let skipped = outcome.err();
        self.report.candidates.push(Candidate {
            name,
            path: path.display().to_string(),
            skipped: skipped.clone(),
        });
        skipped
    }

    fn load(&self, path: &Path, name: &str) -> Result<&'static Adapter, String> {
        let is_wanted = |backend: ur_backend_t| match &self.filter {
            Some(selector) if !selector.may_select(backend) => Err(format!(
                "ONEAPI_DEVICE_SELECTOR selects no {} device",
                backend.label()
            )),
            _ => Ok(()),
        };
        let adapter = match library::examine(path)? {
            library::Kind::Plugin => Adapter::register(
                name,
                plugin::start(&*library::open(path)?, is_wanted)?,
                None,
            )?,
            library::Kind::Intel(release) => {
                // It says what it is only after it has started, so its file name must do.
                let named = ur_backend_t::KNOWN
                    .iter()
                    .find(|backend| name.starts_with(&backend.label()));
                named.copied().map_or(Ok(()), is_wanted)?;
                Adapter::register(
                    name,
                    intel::start(&*library::open(path)?, release)?,
                    Some(release),
                )?
            }
        };
        match self
            .adapters
            .iter()
            .any(|loaded| std::ptr::eq(*loaded, adapter))
        {
            true => Err("it is already loaded".into()),
            false => Ok(adapter),
        }
    }
}
