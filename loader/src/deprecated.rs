//! The public items of release 1.0 that have a successor. Each is exported under its old path.
//!
//! The structs read the same JSON as [`Discovery`](crate::report::Discovery), and see only its
//! sentences. They cannot take the typed fields, because code of 1.0 may build them field by field.

#![allow(deprecated)]

use crate::places;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What a search for adapters did.
#[deprecated = "use `report::Discovery`, which has typed reasons"]
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub searched: Vec<Place>,
    pub candidates: Vec<Candidate>,
}

/// A folder that was searched.
#[deprecated = "use `report::SearchedFolder`"]
#[derive(Serialize, Deserialize)]
pub struct Place {
    pub folder: String,
    pub source: String,
}

/// A file that may be an adapter.
#[deprecated = "use `report::AdapterFile`"]
#[derive(Serialize, Deserialize)]
pub struct Candidate {
    pub name: String,
    pub path: String,
    pub skipped: Option<String>,
}

/// Each folder once, in the order of the search, with where it comes from.
#[deprecated = "use `places::search_order`"]
pub fn folders() -> Vec<(PathBuf, &'static str)> {
    places::search_order()
        .into_iter()
        .map(|folder| (folder.path, folder.origin.description()))
        .collect()
}
