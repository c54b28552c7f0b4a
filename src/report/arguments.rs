//! [`ReportArguments`], the command line of `report`. The doc comments of its fields are the `--help` text.

use std::path::PathBuf;
use std::time::Duration;

use super::Error;
use super::condition::Condition;
use super::window::WindowBound;
use crate::config::{Detail, LimitFlags, Limits};
use crate::import::ImportLimits;

const MIN_STEP: Duration = Duration::from_millis(10);

/// The output format of `report`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportFormat {
    /// Statistics and findings, for a terminal
    Text,
    /// Statistics and findings, as one JSON document
    Json,
    /// Statistics, findings and charts, as one self-contained page
    Html,
    /// The daemon's metrics at the end of the log
    Prometheus,
    /// The daemon's metrics over time, for `promtool tsdb create-blocks-from openmetrics`
    Openmetrics,
}

/// The arguments of `report`.
#[derive(Clone, Debug, clap::Args)]
pub struct ReportArguments {
    /// A GC log with its rotated files, a pattern, a directory, a tar or zip bundle, a log store's CSV or JSON export,
    /// or `-` for standard input
    #[arg(value_name = "LOG", required = true)]
    pub logs: Vec<PathBuf>,
    /// The output format
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    /// Add a row for each concurrent cycle, with its cause, duration and pauses
    #[arg(long)]
    pub cycles: bool,
    /// Exclude events that ended before TIME: a date and time (UTC unless it has an offset), an uptime
    /// such as 90s, or "2h ago"
    #[arg(long, value_name = "TIME")]
    pub since: Option<WindowBound>,
    /// Exclude events that ended after TIME, which has the same forms as for --since
    #[arg(long, value_name = "TIME")]
    pub until: Option<WindowBound>,
    /// An earlier log to compare with, in any form that LOG can have. A pattern must be quoted. Can be repeated
    #[arg(long, value_name = "LOG")]
    pub baseline: Vec<PathBuf>,
    /// Exit with status 3 if CONDITION holds, or with 1 if it cannot be evaluated. Can be repeated
    ///
    /// p50, p90, p99 and max take a duration ('p99>200ms'), overhead a percentage ('overhead>5%'), and full_gcs a count
    /// ('full_gcs>0'). With --baseline, each also takes a change ('overhead>+20%'). 'finding=ID' tests for one finding,
    /// and 'severity=warning' for any finding of at least that severity
    #[arg(long = "fail-if", value_name = "CONDITION")]
    pub conditions: Vec<Condition>,
    /// The interval between the samples of --format openmetrics
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_step)]
    pub step: Duration,
    /// A JFR repository or recording, to identify the callers of System.gc(). Requires a single LOG
    #[arg(long, value_name = "PATH")]
    pub jfr: Option<PathBuf>,
    /// async-profiler output, to identify the callers of System.gc() on JDK 8 and 11. Requires a single LOG
    #[arg(long, value_name = "PATTERN")]
    pub profile: Option<PathBuf>,
    /// A Spark event log, as a file or an eventlog_v2_* directory. The LOGs are those of its executors. Adds the paused
    /// time of each stage, the reason for each lost executor, and the Spark settings to change
    #[arg(long, value_name = "PATH", conflicts_with_all = ["since", "until"])]
    pub spark_events: Option<PathBuf>,
    /// The level of detail of --format prometheus and openmetrics, which sets the number of series per JVM
    #[arg(long, default_value = "full", env = "GC_EXPORTER_DETAIL")]
    pub detail: Detail,
    /// The limits on reading one log.
    #[command(flatten)]
    pub limits: LimitFlags,
    /// The maximum total size of the entries of a tar or zip bundle, including the bundles inside it
    #[arg(long = "limits.bundle-bytes", value_name = "BYTES", default_value_t = ImportLimits::DEFAULT_BUNDLE_BYTES)]
    pub max_bundle_bytes: u64,
    /// The maximum number of entries of a bundle, including the bundles inside it
    #[arg(long = "limits.bundle-entries", value_name = "COUNT", default_value_t = ImportLimits::DEFAULT_BUNDLE_ENTRIES)]
    pub max_bundle_entries: u64,
    /// The maximum number of bundles that can enclose a log
    #[arg(long = "limits.bundle-depth", value_name = "COUNT", default_value_t = ImportLimits::DEFAULT_BUNDLE_DEPTH)]
    pub max_bundle_depth: u64,
}

impl ReportArguments {
    pub(super) fn get_import_limits(&self) -> ImportLimits {
        ImportLimits {
            bundle_bytes: self.max_bundle_bytes,
            bundle_entries: self.max_bundle_entries,
            bundle_depth: self.max_bundle_depth,
            decompressed_bytes: self
                .limits
                .decompressed_bytes
                .unwrap_or(Limits::default().decompressed_bytes),
        }
    }

    /// Rejects the combinations of arguments that clap cannot check, because they depend on values.
    pub(super) fn check_conflicts(&self) -> Result<(), Error> {
        if let Some(since) = self.since
            && let Some(until) = self.until
            && since.is_later_than(until)
        {
            let message = format!("--since ({since}) is later than --until ({until}); swap the two values");
            return Err(Error::ConflictingArguments(message));
        }
        let has_metrics_format = matches!(self.format, ReportFormat::Prometheus | ReportFormat::Openmetrics);
        if self.spark_events.is_some()
            && matches!(self.format, ReportFormat::Prometheus | ReportFormat::Openmetrics)
        {
            let message = "--spark-events cannot be used with --format prometheus or openmetrics; use --format text, \
                           json or html";
            return Err(Error::ConflictingArguments(message.to_owned()));
        }
        if self.cycles && has_metrics_format {
            let message = "--cycles cannot be used with --format prometheus or openmetrics; remove --cycles, \
                           or use --format text, json or html";
            return Err(Error::ConflictingArguments(message.to_owned()));
        }
        let relative_condition = self.conditions.iter().find(|condition| condition.is_relative());
        if let Some(condition) = relative_condition.filter(|_| self.baseline.is_empty()) {
            let message = format!(
                "--fail-if '{condition}' is relative to a baseline; add --baseline LOG, or remove the sign"
            );
            return Err(Error::ConflictingArguments(message));
        }
        if has_metrics_format && !self.baseline.is_empty() && self.conditions.is_empty() {
            let message = "--format prometheus and openmetrics cannot show the comparison with --baseline; use \
                           --format text, json or html, or add a --fail-if";
            return Err(Error::ConflictingArguments(message.to_owned()));
        }
        let has_stdin = |paths: &[PathBuf]| paths.iter().any(|path| path == "-");
        if has_stdin(&self.logs) && has_stdin(&self.baseline) {
            let message = "LOG and --baseline are both `-`, but standard input can be read only once; save one to a file";
            return Err(Error::ConflictingArguments(message.to_owned()));
        }
        Ok(())
    }
}

/// Parses the value of `--step`. clap adds the flag and the rejected value to the error message.
fn parse_step(text: &str) -> Result<Duration, &'static str> {
    let step = humantime::parse_duration(text).ok().filter(|step| *step >= MIN_STEP);
    step.ok_or("expected a duration of at least 10ms, such as 15s")
}
