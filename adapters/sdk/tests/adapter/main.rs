//! The SDK between its C entry points and a mock back end, with no loader and no driver.
//!
//! These tests cover what a real driver cannot show, such as the order of drops or a back end that
//! misuses what it is given. They call no foreign code, so Miri can run them.

mod client;
mod commands;
mod extension;
mod handles;
mod mock;
mod release_1_0;
