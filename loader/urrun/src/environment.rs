//! The variables that bring the preloaded library into every process of a tree.
//!
//! They are the same for every oneAPI release. What the user has set is extended and never lost,
//! and setting them twice changes nothing. The Python module sets the same ones.

use anyhow::{Result, ensure};
use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use ur_api::client::Client;
use ur_api::release::oneapi;
use ur_locate::release::{self, Release};

pub struct Variable {
    pub name: &'static str,
    pub value: OsString,
}

impl Variable {
    /// The variable with this entry at the front of its list.
    fn with_first(name: &'static str, first: impl Into<OsString>) -> Self {
        let mut value = first.into();
        let rest = env::var_os(name).unwrap_or_default();
        if rest.as_bytes().split(|&byte| byte == b':').next() == Some(value.as_bytes()) {
            value = rest;
        } else if !rest.is_empty() {
            value.push(":");
            value.push(rest);
        }
        Self { name, value }
    }
}

pub fn variables(release: Option<Release>) -> Result<Vec<Variable>> {
    let folder = Client::installed_libraries()?;
    let library = folder.join(oneapi::PRELOAD_LINK);
    ensure!(
        library.exists(),
        "{} is missing; install the runtime again",
        library.display()
    );
    let text = folder.to_string_lossy();
    // LD_PRELOAD is split at spaces and colons, and LD_LIBRARY_PATH at semicolons and colons.
    let has_space = text.contains(' ');
    ensure!(
        !(text.contains(':') || has_space && text.contains(';')),
        "the dynamic linker cannot take the path {text}; move the runtime to one with no colon or \
         semicolon"
    );
    let mut variables = Vec::new();
    if has_space {
        variables.push(Variable::with_first("LD_PRELOAD", oneapi::PRELOAD_LINK));
        variables.push(Variable::with_first("LD_LIBRARY_PATH", folder));
    } else {
        variables.push(Variable::with_first("LD_PRELOAD", library));
    }
    // AddressSanitizer wants to be the first library, in case another replaces `malloc`. Ours does
    // not.
    let link_order = "verify_asan_link_order=0";
    variables.push(Variable::with_first("ASAN_OPTIONS", link_order));
    if let Some(release) = release {
        variables.push(Variable {
            name: release::VARIABLE,
            value: release.to_string().into(),
        });
    }
    Ok(variables)
}
