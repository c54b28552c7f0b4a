//! What scrapes and pages show: immutable views of the targets, which the engine replaces after each save.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::error_counters::{ErrorCounterKey, ErrorCounters, Warning};
use super::labeling::Labels;
use super::registry::TargetSlot;
use super::target::TargetStatistics;
use crate::clock::Now;
use crate::config::Config;
use crate::confinement::get_display_path;
use crate::event::Nanos;
use crate::metrics::{Encoding, ExporterHealth, Exposition, LabeledSnapshot, MetricsSnapshot, PushHealth};
use crate::render::status::{FleetStatus, TargetStatus};
use crate::sorting::CollectMap;
use crate::stats::Snapshot;
use crate::tail::TargetId;

/// One target at one time.
#[derive(PartialEq)]
pub struct TargetView {
    /// For a target without series, the labels that it would prefer.
    labels: Labels,
    has_series: bool,
    retirement_time: Option<Nanos>,
    source_index: usize,
    thresholds: Arc<[(String, f64)]>,
    statistics: TargetStatistics,
    path: Arc<Path>,
    /// Whether its file has content without a GC line, and is not the output of a container.
    has_other_content: bool,
    is_log_deleted: bool,
    active_file: Option<PathBuf>,
    file_count: usize,
    backlog_bytes: u64,
    is_catching_up: bool,
    warnings: Vec<Warning>,
}

impl TargetView {
    /// Creates the view of `slot`. Returns `None` if the target is not polled, or a task has its monitor.
    pub fn from_slot(slot: &TargetSlot, config: &Config) -> Option<TargetView> {
        let binding = slot.binding.as_ref()?;
        let monitor = slot.monitor.as_ref()?;
        let target = &monitor.target;
        Some(TargetView {
            labels: Arc::clone(slot.labels.as_ref().unwrap_or(&binding.label_choices.preferred)),
            has_series: slot.labels.is_some(),
            retirement_time: target.get_retirement_time(),
            source_index: binding.source_index,
            thresholds: Arc::clone(&config.sources.get(binding.source_index)?.thresholds),
            statistics: target.get_statistics(),
            path: Arc::clone(&slot.path),
            has_other_content: !target.has_gc_lines()
                && target.get_current_run().is_some_and(|run| !run.is_container_log()),
            // A discovered JVM's source has its own warning, and loses access to the log at the JVM's exit.
            is_log_deleted: target.has_caught_up()
                && target.is_log_deleted()
                && target.get_process_status().is_none(),
            active_file: target.get_current_file_path().map(get_display_path),
            file_count: target.tailer.get_file_count(),
            backlog_bytes: target.tailer.get_backlog_bytes(),
            is_catching_up: !target.has_caught_up(),
            warnings: monitor.warnings.as_slice().to_vec(),
        })
    }

    fn is_exported(&self, now: Nanos) -> bool {
        self.has_series && self.retirement_time.is_none_or(|time| now < time)
    }

    /// Whether the status page lists it: it is exported, has a backlog or warnings, or has files and is retired or has
    /// content without a GC line.
    fn is_listed(&self, now: Nanos) -> bool {
        let is_retired = self.retirement_time.is_some_and(|time| time <= now);
        self.is_exported(now)
            || self.backlog_bytes > 0
            || !self.warnings.is_empty()
            || self.file_count > 0 && (is_retired || self.has_other_content)
    }

    fn to_snapshot(&self, now: Nanos) -> Snapshot {
        Snapshot { thresholds: Arc::clone(&self.thresholds), ..self.statistics.to_snapshot(now) }
    }

    /// Returns the status at `now`, without an analysis. Omits `NOT_A_GC_LOG` warnings, and adds one for a deleted log
    /// unless a file is unreadable.
    fn to_status(&self, id: TargetId, now: Nanos) -> TargetStatus {
        // The page examines a file without GC lines itself, which also covers small ones.
        let warnings =
            self.warnings.iter().filter(|warning| warning.key != Some(ErrorCounterKey::NOT_A_GC_LOG));
        let has_unreadable_file = self.warnings.iter().any(Warning::is_unreadable_file);
        let is_deleted = self.is_log_deleted && !has_unreadable_file;
        let deletion_warning = is_deleted.then(|| {
            format!(
                "the log {:?} has been deleted; if its JVM still runs, restart that to get a new log",
                self.path
            )
        });
        TargetStatus {
            id,
            labels: Arc::clone(&self.labels),
            path: Arc::clone(&self.path),
            is_exported: self.is_exported(now),
            snapshot: self.to_snapshot(now),
            pause_start: self.statistics.pause_start,
            active_file: self.active_file.clone(),
            backlog_bytes: self.backlog_bytes,
            is_catching_up: self.is_catching_up,
            has_unreadable_file,
            warnings: warnings.map(|warning| warning.message.clone()).chain(deletion_warning).collect(),
            analysis: None,
        }
    }
}

/// The engine itself at one time.
#[derive(Clone)]
pub struct EngineView {
    pub config: Arc<Config>,
    /// The warnings that are not about one target.
    pub warnings: Vec<Warning>,
    pub is_config_current: bool,
    /// Why the state could not be used at the start.
    pub state_load_error: Option<Arc<str>>,
    /// Why the last write of the state failed.
    pub state_save_error: Option<Arc<str>>,
    pub is_state_saved: bool,
    pub is_inotify_complete: bool,
    /// `None` without `discover`.
    pub uninspectable_jvm_count: Option<u64>,
    /// The time up to which every source has been polled.
    pub poll_time: Instant,
}

/// The views that replace the published ones. `None` removes a target's view.
pub struct ViewUpdate {
    pub engine: EngineView,
    pub targets: Vec<(TargetId, Option<Arc<TargetView>>)>,
}

#[derive(Clone, Default)]
struct Views {
    engine: Option<EngineView>,
    targets: BTreeMap<TargetId, Arc<TargetView>>,
    push_health: Option<PushHealth>,
}

/// The latest views. Reading them never waits for a file system.
#[derive(Default)]
pub struct Published {
    views: Mutex<Views>,
    is_ready: AtomicBool,
}

impl Published {
    pub(super) fn apply_update(&self, update: ViewUpdate) {
        let mut views = self.views.lock();
        views.engine = Some(update.engine);
        for (id, view) in update.targets {
            match view {
                Some(view) => views.targets.insert(id, view),
                None => views.targets.remove(&id),
            };
        }
    }

    /// Returns `view` in shared form: the published view of the target `id` if that is equal. A scrape polls every
    /// target, and would otherwise hold a second copy of each view until it publishes them.
    pub(super) fn share_view(&self, id: TargetId, view: TargetView) -> Arc<TargetView> {
        match self.views.lock().targets.get(&id) {
            Some(published_view) if **published_view == view => Arc::clone(published_view),
            _ => Arc::new(view),
        }
    }

    pub(super) fn set_ready(&self) {
        self.is_ready.store(true, Ordering::Relaxed);
    }

    /// Whether the logs that existed at the start have been read to their end.
    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Relaxed)
    }

    /// Replaces the health of the OTLP push, which is `None` if no push is configured.
    pub fn set_push_health(&self, push_health: Option<PushHealth>) {
        self.views.lock().push_health = push_health;
    }

    /// Returns the encoded metrics at `now`.
    pub fn encode_metrics(&self, encoding: Encoding, counters: &ErrorCounters, now: Now) -> Exposition {
        let MetricsSnapshot { targets, health } = self.take_metrics_snapshot(counters, now);
        Exposition::new(encoding, targets, Some(&health))
    }

    /// Returns the values of the metrics at `now`.
    pub fn take_metrics_snapshot(&self, counters: &ErrorCounters, now: Now) -> MetricsSnapshot {
        let views = self.views.lock();
        let mut subjects = Vec::new();
        if let Some(engine) = &views.engine {
            let exported_targets = views.targets.values().filter(|view| view.is_exported(now.wall));
            subjects.reserve_exact(views.targets.len());
            subjects.extend(exported_targets.map(|view| {
                LabeledSnapshot::new(
                    Arc::clone(&view.labels),
                    view.to_snapshot(now.wall),
                    &engine.config.metrics_config,
                )
            }));
        }
        MetricsSnapshot { targets: subjects, health: views.compute_health(counters, now.instant) }
    }

    /// Returns the targets that the status page lists at `now`, without their analyses, and the engine's warnings.
    pub(crate) fn get_fleet_status(&self, now: Nanos) -> FleetStatus {
        let views = self.views.lock().clone();
        let listed_targets = views.targets.iter().filter(|(_, view)| view.is_listed(now));
        let mut warnings = views.engine.as_ref().map_or_default(EngineView::list_warnings);
        warnings.extend(views.push_health.and_then(|health| health.last_error));
        FleetStatus { targets: listed_targets.map(|(&id, view)| view.to_status(id, now)).collect(), warnings }
    }
}

impl EngineView {
    /// Lists the current problems with the configuration, the state and the sources.
    fn list_warnings(&self) -> Vec<String> {
        let reload_error = (!self.is_config_current)
            .then_some("The last reload failed, so the old configuration is in use.");
        let errors = [reload_error, self.state_load_error.as_deref(), self.state_save_error.as_deref()];
        let warnings = self.warnings.iter().map(|warning| warning.message.as_str());
        errors.into_iter().flatten().chain(warnings).map(str::to_owned).collect()
    }
}

impl Views {
    /// Returns the log pattern of each source, and the number of files that its targets have.
    fn count_source_files(&self) -> Vec<(String, u64)> {
        let sources = self.engine.iter().flat_map(|engine| &engine.config.sources);
        let mut counts: Vec<_> =
            sources.map(|source| (source.format_label_path(source.patterns.log.as_path()), 0)).collect();
        for view in self.targets.values() {
            if let Some((_, count)) = counts.get_mut(view.source_index) {
                *count += view.file_count as u64;
            }
        }
        counts
    }

    /// Returns the exporter's own metrics at `now`. Before the first publication, only `counters` are set.
    fn compute_health(&self, counters: &ErrorCounters, now: Instant) -> ExporterHealth {
        let mut health = ExporterHealth::default();
        for (key, count) in counters.get_counts() {
            match key {
                ErrorCounterKey::Error(kind) => health.errors.insert(kind, count),
                ErrorCounterKey::Limit(limit) => health.limit_hits.insert(limit, count),
            };
        }
        if let Some(push_health) = &self.push_health {
            health.errors.insert("otlp", push_health.failure_count);
            health.push = Some(push_health.clone());
        }
        let Some(engine) = &self.engine else { return health };
        let count_unreadable = |warnings: &[Warning]| {
            warnings.iter().filter(|warning| warning.is_unreadable_file()).count() as u64
        };
        health.unreadable_file_count = count_unreadable(&engine.warnings);
        for view in self.targets.values() {
            health.unreadable_file_count += count_unreadable(&view.warnings);
            health.backlog_bytes = health.backlog_bytes.saturating_add(view.backlog_bytes);
        }
        health.source_files = self.count_source_files().into_iter().collect_map();
        health.uninspectable_jvm_count = engine.uninspectable_jvm_count;
        health.config_is_loaded = engine.is_config_current;
        health.state_was_usable = engine.state_load_error.is_none();
        health.state_is_saved = engine.is_state_saved;
        health.is_inotify_active = engine.is_inotify_complete;
        health.snapshot_age = now.saturating_duration_since(engine.poll_time);
        health
    }
}
