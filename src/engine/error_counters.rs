//! Counts and logs errors and limit hits. A condition that lasts is counted and logged once.

use std::collections::BTreeMap;
use std::fmt::Display;

use parking_lot::Mutex;

use super::target::ReadError;
use crate::fs_util::FileError;
use crate::sorting::CompactSort;

/// Selects a series of `gclog_exporter_errors_total` or `gclog_exporter_limit_hits_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ErrorCounterKey {
    /// An error, with the value of the label `kind`.
    Error(&'static str),
    /// A limit hit, with the value of the label `limit`.
    Limit(&'static str),
}

/// Declares the keys as constants, and lists them in `ENGINE_KEYS`.
macro_rules! declare_keys {
    ($($name:ident = $variant:ident($label:literal),)*) => {
        impl ErrorCounterKey {
            $(
                #[doc = concat!("The series with the label value `", $label, "`.")]
                pub const $name: ErrorCounterKey = ErrorCounterKey::$variant($label);
            )*
        }

        const ENGINE_KEYS: &[ErrorCounterKey] = &[$(ErrorCounterKey::$name),*];
    };
}

declare_keys! {
    READ = Error("read"),
    NOT_A_FILE = Error("not_a_file"),
    NOT_A_GC_LOG = Error("not_a_gc_log"),
    DECOMPRESS = Error("decompress"),
    DISK_FULL = Error("disk_full"),
    TIMEOUT = Error("timeout"),
    CALLERS = Error("callers"),
    SAME_SERIES = Error("same_series"),
    STATE_LOAD = Error("state_load"),
    STATE_SAVE = Error("state_save"),
    INOTIFY = Error("inotify"),
    CONFIG = Error("config"),
    LINE_BYTES = Limit("line_bytes"),
    LABEL_VALUES = Limit("label_values"),
    JVMS = Limit("jvms"),
    OPEN_FILES = Limit("open_files"),
    DECOMPRESSED_BYTES = Limit("decompressed_bytes"),
    LOG_LINES = Limit("log_lines"),
}

/// The counters of errors and limit hits. Every series exists from the start.
pub struct ErrorCounters(Mutex<BTreeMap<ErrorCounterKey, u64>>);

impl Default for ErrorCounters {
    fn default() -> ErrorCounters {
        ErrorCounters(Mutex::new(ENGINE_KEYS.iter().map(|key| (*key, 0)).collect()))
    }
}

impl ErrorCounters {
    /// Adds `count` to the series of `key`, which is created if it does not exist.
    pub fn add_count(&self, key: ErrorCounterKey, count: u64) {
        *self.0.lock().entry(key).or_default() += count;
    }

    /// Counts and logs one error.
    pub fn report_error(&self, key: ErrorCounterKey, message: impl Display) {
        self.add_count(key, 1);
        tracing::warn!("{message}");
    }

    pub(super) fn get_counts(&self) -> BTreeMap<ErrorCounterKey, u64> {
        self.0.lock().clone()
    }
}

/// A condition that needs attention, and can last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    pub message: String,
    /// The counter that is incremented when the condition begins, if any.
    pub key: Option<ErrorCounterKey>,
}

impl Warning {
    pub fn with_counter(key: ErrorCounterKey, message: String) -> Warning {
        Warning { message, key: Some(key) }
    }

    pub fn without_counter(message: String) -> Warning {
        Warning { message, key: None }
    }

    /// Whether it is about a path that cannot be read, is not a regular file, or is on a hung file system.
    pub fn is_unreadable_file(&self) -> bool {
        matches!(
            self.key,
            Some(ErrorCounterKey::READ | ErrorCounterKey::NOT_A_FILE | ErrorCounterKey::TIMEOUT)
        )
    }
}

impl From<&FileError> for Warning {
    fn from(error: &FileError) -> Warning {
        let key = match error {
            FileError::Io { .. } => ErrorCounterKey::READ,
            FileError::NotRegular(_) => ErrorCounterKey::NOT_A_FILE,
            FileError::Decompression { .. } => ErrorCounterKey::DECOMPRESS,
            FileError::TooLarge { .. } => ErrorCounterKey::DECOMPRESSED_BYTES,
        };
        Warning::with_counter(key, error.to_string())
    }
}

impl From<&ReadError> for Warning {
    fn from(error: &ReadError) -> Warning {
        match error {
            ReadError::Log(error) => error.into(),
            ReadError::Callers(error) => Warning::with_counter(ErrorCounterKey::CALLERS, error.to_string()),
        }
    }
}

/// The warnings that currently apply to one subject, sorted.
#[derive(Debug, Default)]
pub struct ActiveWarnings(Vec<Warning>);

impl ActiveWarnings {
    /// Replaces the warnings with `warnings`, and reports those that are new.
    pub fn replace_all(&mut self, mut warnings: Vec<Warning>, counters: &ErrorCounters) {
        warnings.sort_compactly();
        warnings.dedup();
        for warning in warnings.iter().filter(|warning| self.0.binary_search(warning).is_err()) {
            match warning.key {
                Some(key) => counters.report_error(key, &warning.message),
                None => tracing::warn!("{}", warning.message),
            }
        }
        self.0 = warnings;
    }

    pub fn as_slice(&self) -> &[Warning] {
        &self.0
    }
}
