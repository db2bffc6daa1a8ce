//! A call or a piece of device work as data.
//!
//! A [`Record`] is one line of a `json` trace, and the `args` of a timeline's slice. It is a stored
//! format, so no field is ever renamed or given another meaning.

use crate::process;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::borrow::Cow;

/// The version of the format. Fields may be added within one, and every later release reads every
/// earlier version.
pub const VERSION: u32 = 1;

/// What a record is of.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A call that has returned.
    #[default]
    Call,
    /// A call that had not returned.
    Unfinished,
    /// A kernel's run on a device.
    Kernel,
    /// A copy on a device.
    Copy,
    /// A fill on a device.
    Fill,
    /// A command buffer's run on a device.
    Commands,
}

impl Kind {
    /// Whether it is work that a call queued, and not a call.
    pub fn is_on_device(self) -> bool {
        !matches!(self, Self::Call | Self::Unfinished)
    }
}

/// One call, or one piece of device work.
#[derive(Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// [`VERSION`] when it was written, or 0 if it was read from a text trace.
    pub version: u32,
    pub kind: Kind,
    /// For device work, the function that queued it.
    pub function: Cow<'static, str>,
    pub process: u32,
    /// The process's rank under MPI or Slurm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    pub thread: u32,
    /// When it started, in nanoseconds since 1970.
    pub time_ns: u64,
    pub duration_ns: u64,
    /// An object with a member for each parameter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Box<RawValue>>,
    /// The name of the call's result code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Cow<'static, str>>,
    /// Why the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver_code: Option<i32>,
    /// Whether libsycl only made the call to ask for something, and took its failure for a no.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub probe: bool,
    /// A number that a call shares with the work that it queued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<u64>,
    /// A kernel's or a library routine's name, or a copy's direction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The size of a copy or a fill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The name of the queue that ran the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    /// Work of one queue that overlaps lies in different lanes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
}

impl Record {
    /// A call that this thread is starting.
    pub(crate) fn starting(function: &'static str) -> Self {
        Self {
            version: VERSION,
            function: function.into(),
            process: std::process::id(),
            rank: *process::RANK,
            thread: process::thread(),
            time_ns: process::now(),
            ..Self::default()
        }
    }

    /// What a timeline or a summary calls it.
    pub(crate) fn title(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.function)
    }

    /// The record as one line, without the line's end.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// When it ended, in nanoseconds since 1970.
    pub fn end_ns(&self) -> u64 {
        self.time_ns.saturating_add(self.duration_ns)
    }
}
