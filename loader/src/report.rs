//! What a search for adapters did. `urxLoaderGetReport` returns a [`Discovery`] as JSON.
//!
//! Each fact is there twice: as a sentence for people, and as a type for tools, which never need to
//! match text. The JSON is released, so fields and variants are only added. A reader takes a
//! variant that it does not know as `Unknown`.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;
use ur_api::ur_result_t;

#[allow(deprecated)]
pub use crate::deprecated::{Candidate, Place, Report};

/// The folders and files of one search, in its order.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Discovery {
    /// Empty if `UR_ADAPTERS_FORCE_LOAD` named the adapters.
    pub searched: Vec<SearchedFolder>,
    pub candidates: Vec<AdapterFile>,
}

/// A folder that was searched, whether it exists or not.
#[derive(Serialize, Deserialize)]
#[non_exhaustive]
pub struct SearchedFolder {
    pub folder: String,
    /// `origin`, in words.
    pub source: String,
    #[serde(default)]
    pub origin: Origin,
}

impl SearchedFolder {
    pub(crate) fn new(path: &Path, origin: Origin) -> Self {
        Self {
            folder: path.display().to_string(),
            source: origin.description().into(),
            origin,
        }
    }
}

/// Why a folder is searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    SearchPath,
    LoaderFolder,
    LibraryPath,
    LibsyclFolder,
    LinkerCache,
    SystemLibraries,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Origin {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::SearchPath => "UR_ADAPTERS_SEARCH_PATH",
            Self::LoaderFolder => "the loader's folder",
            Self::LibraryPath => "LD_LIBRARY_PATH",
            Self::LibsyclFolder => "libsycl's folder",
            Self::LinkerCache => "the system's library cache",
            Self::SystemLibraries => "the system's libraries",
            Self::Unknown => "unknown",
        }
    }
}

/// A file that has an adapter's name, or that `UR_ADAPTERS_FORCE_LOAD` names.
#[derive(Serialize, Deserialize)]
#[non_exhaustive]
pub struct AdapterFile {
    /// The `NAME` of `libur_adapter_NAME.so`.
    pub name: String,
    pub path: String,
    /// `reason`, as one sentence.
    pub skipped: Option<String>,
    /// Why it is not in use, if it is not.
    pub reason: Option<SkipReason>,
}

impl AdapterFile {
    pub(crate) fn new(name: String, path: &Path, reason: Option<SkipReason>) -> Self {
        Self {
            name,
            path: path.display().to_string(),
            skipped: reason.as_ref().map(SkipReason::to_string),
            reason,
        }
    }
}

/// Why an adapter is not in use. It displays as the cause followed by the advice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkipReason {
    pub kind: SkipKind,
    /// What is wrong. From an adapter that gives only a sentence, this is all of it.
    pub cause: String,
    /// What the user should do, if that is known.
    pub advice: Option<String>,
    /// The name of the `ur_result_t` with which the adapter failed, if it gave one.
    pub result: Option<String>,
    /// The code with which the adapter's driver failed, if it did.
    pub driver_code: Option<i32>,
}

/// The step of loading an adapter at which it was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipKind {
    /// An adapter of the same name was found earlier, and is in use.
    Shadowed,
    /// The path is missing, may not be read, or is not a file.
    Unreadable,
    /// The file is not a whole shared library.
    Damaged,
    /// The library exports neither our plugin ABI nor Intel's tables.
    NotAnAdapter,
    /// `ONEAPI_DEVICE_SELECTOR` rules out its back end.
    NotSelected,
    /// The dynamic linker refuses it, as when a library that it needs is missing.
    LoadFailed,
    /// Its ABI is not one that this loader speaks.
    Incompatible,
    /// It ran and reported a failure, as when its driver is missing.
    StartFailed,
    /// The same library is in use under another path or name.
    AlreadyLoaded,
    /// The loader has no room for another adapter.
    TooMany,
    #[serde(other)]
    Unknown,
}

impl SkipReason {
    pub(crate) fn new(kind: SkipKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            advice: None,
            result: None,
            driver_code: None,
        }
    }

    pub(crate) fn with_advice(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }

    pub(crate) fn with_result(mut self, result: ur_result_t) -> Self {
        self.result = Some(format!("{result:?}"));
        self
    }
}

impl fmt::Display for SkipReason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.advice {
            Some(advice) => write!(formatter, "{}; {advice}", self.cause),
            None => formatter.write_str(&self.cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    #[allow(deprecated)]
    fn a_reader_from_release_1_0_finds_its_sentences() {
        let reason = SkipReason::new(SkipKind::Damaged, "it is cut").with_advice("mend it");
        let discovery = Discovery {
            searched: vec![SearchedFolder::new("/a".as_ref(), Origin::SearchPath)],
            candidates: vec![AdapterFile::new("x".into(), "/a/x".as_ref(), Some(reason))],
        };
        let report: Report = serde_json::from_value(json!(discovery)).unwrap();
        let expected = json!({
            "searched": [{"folder": "/a", "source": "UR_ADAPTERS_SEARCH_PATH"}],
            "candidates": [{"name": "x", "path": "/a/x", "skipped": "it is cut; mend it"}],
        });
        assert_eq!(json!(report), expected);
    }

    #[test]
    fn the_variants_of_a_later_loader_read_as_unknown() {
        let later = json!({
            "searched": [{"folder": "/a", "source": "new", "origin": "new"}],
            "candidates": [{"name": "x", "path": "/a/x", "reason": {"kind": "new", "cause": "c"}}],
        });
        let discovery: Discovery = serde_json::from_value(later).unwrap();
        assert_eq!(discovery.searched[0].origin, Origin::Unknown);
        let expected = SkipReason::new(SkipKind::Unknown, "c");
        assert_eq!(discovery.candidates[0].reason, Some(expected));
    }
}
