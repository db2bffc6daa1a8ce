//! Where earlier oneAPI releases differ from the API table.
//!
//! [`oneapi`](ur_api::release::oneapi) says which release differs in what. The code here turns such
//! a call into the table's form, so the rest of the loader knows only one API.

pub mod queries;
mod v2025_3;
