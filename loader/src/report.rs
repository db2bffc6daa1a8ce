//! What a search for adapters did. `urxLoaderGetReport` returns it as JSON.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub searched: Vec<Place>,
    pub candidates: Vec<Candidate>,
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    pub folder: String,
    /// Why this folder was searched.
    pub source: String,
}

#[derive(Serialize, Deserialize)]
pub struct Candidate {
    pub name: String,
    pub path: String,
    /// Why it is not in use, if it is not.
    pub skipped: Option<String>,
}
