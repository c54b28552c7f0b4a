//! The errors of loading a configuration. Each message names the file, key or flag, and the fix.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::discovery::PatternError;
use crate::escape::abbreviate_text;
use crate::suggestion::format_suggestion;
use crate::yaml;

/// The reason why a configuration is invalid.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be read.
    #[error("cannot read the configuration {path:?}: {source}; check the path given to --config")]
    Read {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// The file exceeds the size limit, so it is probably not a configuration.
    #[error(
        "{path:?} is larger than {max_bytes} bytes; pass a YAML file to --config, and a log as a positional argument"
    )]
    TooLarge {
        /// The file.
        path: PathBuf,
        /// The size limit.
        max_bytes: u64,
    },
    /// The file is not valid YAML, exceeds a limit, or has an unknown key or a value of the wrong type.
    #[error("{}: {source}", path.display())]
    Yaml {
        /// The file.
        path: PathBuf,
        /// The line and the problem.
        source: yaml::Error,
    },
    /// The configuration has no sources.
    #[error("no sources: list one under `sources:` as `- log: /path/to/gc.log`, or set `discover: true`")]
    NoSources,
    /// A path is not a valid pattern.
    #[error("invalid pattern {:?}: {source}", abbreviate_text(&pattern.to_string_lossy()))]
    Pattern {
        /// The pattern, as it was written.
        pattern: PathBuf,
        /// The syntax error.
        source: PatternError,
    },
    /// A source's label has an invalid or reserved name.
    #[error("source {log:?}: the label {name:?} {problem}; rename it")]
    Label {
        /// The source's pattern.
        log: PathBuf,
        /// The label name.
        name: String,
        /// The rule that the name violates, as the predicate of a sentence.
        problem: &'static str,
    },
    /// A key under `thresholds` is not the name of a per-JVM alert threshold.
    #[error(
        "source {log:?}: `thresholds` has the unknown key `{name}`{}; expected one of {}",
        format_suggestion(name, valid_names),
        valid_names.join(", ")
    )]
    UnknownThreshold {
        /// The source's pattern.
        log: PathBuf,
        /// The key.
        name: String,
        /// The names of all such thresholds.
        valid_names: &'static [&'static str],
    },
    /// A value under `thresholds` is negative, infinite or NaN.
    #[error("source {log:?}: `thresholds.{name}` is {value}; set it to a finite number that is 0 or greater")]
    InvalidThreshold {
        /// The source's pattern.
        log: PathBuf,
        /// The key.
        name: String,
        /// The value.
        value: f64,
    },
    /// Two sources would yield the same series.
    #[error("sources {0:?} and {1:?} would yield the same series; give each its own `name` or labels")]
    SameSeries(PathBuf, PathBuf),
    /// A `jfr` or `profile` pattern lacks a label of the `log` pattern, so several targets would share its files.
    #[error(
        "{pattern:?} must use {{{label}}} as its source's `log` does, so that each JVM gets its own callers"
    )]
    SharedCallers {
        /// The `jfr` or `profile` pattern.
        pattern: PathBuf,
        /// The missing label.
        label: String,
    },
    /// `--jfr` or `--profile` was given without exactly one log.
    #[error(
        "--jfr and --profile need exactly one LOG; for several, list them as sources in a configuration file"
    )]
    CallersNeedOneLog,
    /// A value under `limits` is below its minimum.
    #[error("limits.{key} is {value}; set it to at least {minimum}")]
    LimitTooLow {
        /// The key under `limits`.
        key: &'static str,
        /// The configured value.
        value: usize,
        /// The minimum.
        minimum: usize,
    },
    /// `limits.http_client_timeout` is zero.
    #[error("limits.http_client_timeout is zero; set it to a longer duration, such as 10s")]
    ZeroClientTimeout,
    /// `otlp.endpoint` is invalid, for the given reason. The URL can have a secret, so it is not quoted.
    #[error("otlp.endpoint {0}; set it to a URL such as http://localhost:4318/v1/metrics")]
    OtlpEndpoint(&'static str),
    /// `otlp.interval` is zero or too long.
    #[error("otlp.interval is {}; set it to more than zero and at most 24h", humantime::format_duration(*.0))]
    OtlpInterval(Duration),
    /// An entry of `otlp.headers` is invalid, for the given reason. It can be a secret, so it is not quoted.
    #[error("an entry of otlp.headers {0}; write each one like `Authorization: Bearer TOKEN`")]
    OtlpHeader(&'static str),
    /// `otlp.headers` has too many entries.
    #[error("otlp.headers has more than {max_count} entries; remove some")]
    TooManyOtlpHeaders {
        /// The maximum number of entries.
        max_count: usize,
    },
    /// `--otlp.labels` is not a list of pairs.
    #[error("--otlp.labels has an entry without a name or `=`; write it like cluster=east,team=data")]
    OtlpLabelSyntax,
    /// A label of `otlp.labels` has an invalid or reserved name.
    #[error("otlp.labels: the label {name:?} {problem}; rename it")]
    OtlpLabel {
        /// The label name.
        name: String,
        /// The rule that the name violates, as the predicate of a sentence.
        problem: &'static str,
    },
    /// `pause_buckets` is empty, too long, not ascending or not positive.
    #[error(
        "pause_buckets is {actual:?}; set it to between 1 and {max_count} ascending numbers of seconds above zero, \
         such as [0.05, 0.2, 1]"
    )]
    InvalidPauseBuckets {
        /// The configured bounds.
        actual: Vec<f64>,
        /// The maximum number of bounds.
        max_count: usize,
    },
}
