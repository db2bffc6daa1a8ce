//! A call or a piece of device work as data: one line of a `json` trace, and the `args` of a timeline's slice.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::borrow::Cow;

/// Fields may be added within a version. Every later release reads every earlier version.
pub const VERSION: u32 = 1;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Call,
    /// A call that had not returned.
    Unfinished,
    Kernel,
    Copy,
    Fill,
    /// A command buffer.
    Commands,
}

impl Kind {
    pub fn is_on_device(self) -> bool {
        !matches!(self, Self::Call | Self::Unfinished)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    pub version: u32,
    pub kind: Kind,
    /// For device work, the function that queued it.
    pub function: Cow<'static, str>,
    pub process: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    pub thread: u32,
    /// The start, since 1970.
    pub time_ns: u64,
    pub duration_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Cow<'static, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver_code: Option<i32>,
    /// The same in a call and in the work that it queued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<u64>,
    /// A kernel's name, or a copy's direction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    /// Work of one queue that overlaps lies in different lanes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
}

impl Record {
    /// A call that this thread is starting.
    pub(crate) fn starting(function: &'static str) -> Self {
        use crate::process::{RANK, now, thread};
        let (function, process) = (function.into(), std::process::id());
        Self {
            version: VERSION,
            function,
            process,
            rank: *RANK,
            thread: thread(),
            time_ns: now(),
            ..Self::default()
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn end_ns(&self) -> u64 {
        self.time_ns.saturating_add(self.duration_ns)
    }
}
