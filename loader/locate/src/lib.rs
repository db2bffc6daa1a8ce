//! Finds adapters' files and libsycl, and tells libsycl's oneAPI release.
//!
//! The loader, the preloaded library and the tools must agree on these. Files are only read here,
//! and nothing runs when a library that links this crate is loaded, so it can be in every process.

pub mod files;
pub mod libsycl;
pub mod release;
