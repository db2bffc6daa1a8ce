//! `UR_TRACE` and `UR_LOG_<COMPONENT>`.

use crate::output::{Destination, warn};
use std::sync::LazyLock;
use ur_api::setting::{self, choose, clean, parts};
use ur_api::*;

/// Reads a variable. A bad value gets a warning and counts as unset.
pub fn read<T>(name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
    setting::parse(name, parse).inspect_err(|problem| warn(problem)).ok()?
}

#[derive(Clone, Copy, Default)]
pub struct Trace(i32);

pub static TRACE: LazyLock<Trace> = LazyLock::new(|| read("UR_TRACE", Trace::parse).unwrap_or_default());

impl Trace {
    fn parse(text: &str) -> Result<Self, String> {
        let number = text.replace(['−', '–'], "-").parse().ok().filter(|bits| (-1..=3).contains(bits));
        number
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not one of 0 (off), 1 (discovery), 2 (calls), -1 (all)"))
    }

    pub fn calls(self) -> bool {
        self.0 & 2 != 0
    }

    fn log_level(self) -> ur_logger_level_t {
        match self.0 {
            -1 => UR_LOGGER_LEVEL_DEBUG,
            1 | 3 => UR_LOGGER_LEVEL_INFO,
            _ => UR_LOGGER_LEVEL_WARN,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Log {
    pub level: Option<ur_logger_level_t>,
    pub destination: Destination,
}

const LEVELS: &[(&str, ur_logger_level_t)] = &[
    ("debug", UR_LOGGER_LEVEL_DEBUG),
    ("info", UR_LOGGER_LEVEL_INFO),
    ("warning", UR_LOGGER_LEVEL_WARN),
    ("warn", UR_LOGGER_LEVEL_WARN),
    ("error", UR_LOGGER_LEVEL_ERROR),
    ("quiet", UR_LOGGER_LEVEL_QUIET),
];

impl Log {
    const UNSET: Self = Self { level: None, destination: Destination::Stderr };

    pub fn of(component: &str) -> Self {
        read(&format!("UR_LOG_{}", component.to_uppercase()), Self::parse).unwrap_or(Self::UNSET)
    }

    pub fn effective_level(&self) -> ur_logger_level_t {
        self.level.unwrap_or(TRACE.log_level())
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut log = Self::UNSET;
        for part in parts(text, &[';']) {
            let (key, value) = part.split_once([':', '=']).unwrap_or((part, ""));
            match choose(key, &["level", "flush", "output", "fileline"].map(|key| (key, key)))? {
                "level" => log.level = Some(choose(value, LEVELS)?),
                // Every line is written at once, so there is nothing left to flush.
                "flush" => _ = choose(value, LEVELS)?,
                "output" => log.destination = Self::destination(value)?,
                _ => {}
            }
        }
        Ok(log)
    }

    fn destination(text: &str) -> Result<Destination, String> {
        let (kind, path) = text.split_once([',', ':']).unwrap_or((text, ""));
        match choose(kind, &["stdout", "stderr", "file"].map(|kind| (kind, kind)))? {
            "stdout" => Ok(Destination::Stdout),
            "stderr" => Ok(Destination::Stderr),
            _ if clean(path).is_empty() => Err("a file needs a path, as in `output:file,ur.log`".into()),
            _ => Ok(Destination::File(clean(path).into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_settings_read_the_same_however_they_are_typed() {
        let clean = Log::parse("level:info;output:file,My Log.txt;flush:info").unwrap();
        assert_eq!(
            clean,
            Log { level: Some(UR_LOGGER_LEVEL_INFO), destination: Destination::File("My Log.txt".into()) }
        );
        for typed in
            [" Level : INFO ;; Output: File, 'My Log.txt' ;", "output=file:My Log.txt;level=\"info\""]
        {
            assert_eq!(Log::parse(typed).unwrap(), clean, "{typed}");
        }
    }

    #[test]
    fn a_mistake_lists_what_is_valid() {
        assert!(Log::parse("level:loud").unwrap_err().contains("debug, info, warning"));
        assert!(Log::parse("info").unwrap_err().contains("level, flush, output"));
        assert!(Log::parse("output:file").unwrap_err().contains("needs a path"));
        assert!(Trace::parse("yes").err().unwrap().contains("2 (calls)"));
    }
}
