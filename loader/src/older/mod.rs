//! Where earlier oneAPI releases differ from the API table.

pub mod queries;
mod v2025_3;
