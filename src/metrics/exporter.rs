//! The metric families of the exporter itself.
//!
//! [`EXPORTER_FAMILIES`] reads them from an [`ExporterHealth`], which the daemon fills in for each scrape.

use std::collections::BTreeMap;

use prometheus::proto::MetricType::{COUNTER, GAUGE};

use super::family::{Family, SeriesSink, declare_families};

/// The values of the exporter's own metrics.
#[derive(Clone, Debug, Default)]
pub struct ExporterHealth {
    /// The number of files that each source's pattern matches.
    pub source_files: BTreeMap<String, u64>,
    /// The number of errors, by kind.
    pub errors: BTreeMap<&'static str, u64>,
    /// The number of times that each limit was reached, by its key under `limits`.
    pub limit_hits: BTreeMap<&'static str, u64>,
    /// The number of files and directories that currently cannot be read.
    pub unreadable_file_count: u64,
    /// The number of JVMs that discovery has no permission to inspect. `None` without `discover`.
    pub uninspectable_jvm_count: Option<u64>,
    /// The number of bytes of log that have not been read yet.
    pub backlog_bytes: u64,
    /// Whether the last reload of the configuration succeeded.
    pub config_is_loaded: bool,
    /// Whether the state file was loaded at startup, or did not exist.
    pub state_was_usable: bool,
    /// Whether the last write of the state succeeded.
    pub state_is_saved: bool,
    /// Whether every log has an inotify watch.
    pub is_inotify_active: bool,
    /// The time since every source was last polled.
    pub snapshot_age: std::time::Duration,
    /// The health of the OTLP push. `None` if no push is configured.
    pub push: Option<PushHealth>,
}

/// The values of the metrics about the OTLP push.
#[derive(Clone, Debug, Default)]
pub struct PushHealth {
    /// Whether further pushes will follow. `None` if the settings cannot be used, so that there are no pushes.
    pub is_active: Option<bool>,
    /// The number of requests that failed, and of configurations that could not be used.
    pub failure_count: u64,
    /// The number of data points that partial successes have reported as rejected.
    pub rejected_point_count: u64,
    /// The last failure, until a whole push has been accepted.
    pub last_error: Option<String>,
}

fn add_labeled_counts(counts: &BTreeMap<impl AsRef<str>, u64>, sink: &mut SeriesSink<'_>) {
    for (label, count) in counts {
        sink.add_number(&[label.as_ref()], *count as f64);
    }
}

/// The exporter's metric families, except the standard `process_*`. `report` exports only the first.
pub static EXPORTER_FAMILIES: &[Family<ExporterHealth>] = declare_families! {
    GAUGE "gclog_exporter_build_info" ["version"]
        "Always 1. The label gives the exporter's version."
        => |_, sink| sink.add_number(&[env!("CARGO_PKG_VERSION")], 1.0);
    GAUGE "gclog_exporter_source_files" ["source"]
        "Number of log files that each source matches, including rotated files."
        => |health, sink| add_labeled_counts(&health.source_files, sink);
    GAUGE "gclog_exporter_unreadable_files" []
        "Number of the sources' files and directories that currently cannot be read."
        => |health, sink| sink.add_integer(health.unreadable_file_count);
    GAUGE "gclog_exporter_uninspectable_jvms" []
        "Number of JVMs that --discover has no permission to inspect."
        => |health, sink| health.uninspectable_jvm_count.into_iter().for_each(|count| sink.add_integer(count));
    GAUGE "gclog_exporter_backlog_bytes" []
        "Bytes of log that are waiting to be read."
        => |health, sink| sink.add_integer(health.backlog_bytes);
    COUNTER "gclog_exporter_errors_total" ["kind"]
        "Number of errors. An error that persists for one file counts once."
        => |health, sink| add_labeled_counts(&health.errors, sink);
    COUNTER "gclog_exporter_limit_hits_total" ["limit"]
        "Number of times that a limit was exceeded."
        => |health, sink| add_labeled_counts(&health.limit_hits, sink);
    GAUGE "gclog_exporter_config_last_reload_successful" []
        "0 if the last reload failed, so that the previous configuration is still in use."
        => |health, sink| sink.add_integer(u64::from(health.config_is_loaded));
    GAUGE "gclog_exporter_state_usable" []
        "0 if the saved state could not be used at startup, so that the counters began at zero."
        => |health, sink| sink.add_integer(u64::from(health.state_was_usable));
    GAUGE "gclog_exporter_state_last_save_successful" []
        "0 while the state cannot be saved, so that a restart would reset the counters."
        => |health, sink| sink.add_integer(u64::from(health.state_is_saved));
    GAUGE "gclog_exporter_snapshot_age_seconds" []
        "Time since all sources were last polled. It rises while a file system does not respond."
        => |health, sink| sink.add_number(&[], health.snapshot_age.as_secs_f64());
    GAUGE "gclog_exporter_inotify_active" []
        "0 if inotify has failed, so that only a timer polls some logs."
        => |health, sink| sink.add_integer(u64::from(health.is_inotify_active));
    GAUGE "gclog_exporter_otlp_active" []
        "With OTLP: 1 while further pushes will follow, and 0 in the final one."
        => |health, sink| sink.add_integer(health.push.as_ref().and_then(|push| push.is_active).map(u64::from));
    GAUGE "gclog_exporter_otlp_last_push_successful" []
        "With OTLP: 0 from a failed request until a whole push has been accepted."
        => |health, sink| sink.add_integer(health.push.as_ref().map(|push| u64::from(push.last_error.is_none())));
    COUNTER "gclog_exporter_otlp_rejected_points_total" []
        "With OTLP: data points that the receiver rejected in requests that it accepted in part."
        => |health, sink| sink.add_integer(health.push.as_ref().map(|push| push.rejected_point_count));
};
