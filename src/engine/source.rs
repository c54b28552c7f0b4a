//! One source in the daemon: its discovery, its directory watches, and which target each of its logs belongs to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::error_counters::{ActiveWarnings, ErrorCounterKey, Warning};
use super::labeling::LabelChoices;
use super::process_source::{create_scan_context, list_scan_warnings};
use super::registry::TargetRegistry;
use super::schedule::ThrottledTask;
use super::short_runs::{CloseTimes, FilterOutcome, ShortRunFilter};
use super::sweep::WatchCoverage;
use super::target::BacklogPolicy;
use super::task::Services;
use super::watcher::{DirectorySubscriber, Subscription, WatchEvent};
use crate::config::{Config, Source, SourceKind};
use crate::discovery::process::{JvmScanner, ScanResult};
use crate::discovery::{
    DirectoryVersion, DiscoveredTarget, Discovery, Freshness, ProcessStatus, read_link_target,
};
use crate::event::Nanos;
use crate::fs_util::get_parent_directory;
use crate::platform::FileEventKind;
use crate::tail::TargetId;

/// The logs of a target with more runs than this are not examined for symbolic links.
const MAX_LINKED_LOGS_PER_TARGET: usize = 16;

type DirectoryVersions = BTreeMap<PathBuf, DirectoryVersion>;

/// The state of one source.
pub struct SourceState {
    /// The text of its log pattern.
    pub pattern: Arc<Path>,
    /// How the targets of its next discovery treat the lines that their logs already have.
    pub backlog_policy: BacklogPolicy,
    /// Whether a discovery has finished since the configuration was loaded.
    pub is_discovered: bool,
    /// The discovery that a notification has requested.
    pub discovery: ThrottledTask,
    pub is_queued: bool,
    /// The time up to which every new log has been found.
    pub discovery_time: Nanos,
    directories: Arc<DirectoryVersions>,
    pub watches: HashMap<Arc<Path>, Subscription<DirectorySubscriber>>,
    /// The directories that are not watched until some time, because unrelated files change in them all the time.
    pub noisy_directories: HashMap<Arc<Path>, Instant>,
    /// For the path of each log, and of each linked log's target: its target and the log's path.
    pub logs: HashMap<Arc<Path>, (TargetId, Arc<Path>)>,
    /// Its targets as of the last discovery. Before the first, those that a source with its pattern has matched.
    target_ids: Vec<TargetId>,
    pub warnings: ActiveWarnings,
    /// Exists if the source has a minimum run duration. Only the source's discovery task locks it.
    short_run_filter: Option<Arc<Mutex<ShortRunFilter>>>,
    /// Empty unless the source has a `short_run_filter`.
    close_times: CloseTimes,
}

/// The file access of one discovery.
pub struct DiscoveryTask {
    pub source_index: usize,
    /// Finds the targets if the source is of the kind `Processes`.
    pub scanner: Option<Arc<Mutex<JvmScanner>>>,
    /// The directories of the previous discovery, if it is sufficient to verify that they have not changed.
    known_directories: Option<Arc<DirectoryVersions>>,
    freshness: Freshness,
    noisy_directories: HashSet<Arc<Path>>,
    short_run_filter: Option<Arc<Mutex<ShortRunFilter>>>,
    close_times: CloseTimes,
}

/// What a [`DiscoveryTask`] found if the directories had changed.
pub struct DiscoveryResult {
    discovery: Discovery,
    /// The rest of a scanner's result.
    pub scan: Option<ScanResult>,
    filter_outcome: FilterOutcome,
    /// The target of each log that is a symbolic link.
    link_targets: HashMap<PathBuf, PathBuf>,
    watches: HashMap<Arc<Path>, Subscription<DirectorySubscriber>>,
}

/// What the engine has to do after a discovery.
#[derive(Default)]
pub struct DiscoveryOutcome {
    /// The targets whose paths have changed.
    pub rebound_ids: Vec<TargetId>,
    /// The targets whose files have to be closed, because a configured source has taken over their logs.
    pub released_ids: Vec<TargetId>,
    /// The targets with a log in a directory that has a new watch, and so can have changed unnoticed.
    pub unwatched_ids: HashSet<TargetId>,
    pub has_new_watch: bool,
    /// When another discovery is needed, even if no directory changes.
    pub next_discovery_time: Option<Instant>,
}

impl DiscoveryTask {
    /// Discovers the targets of the source, resolves linked logs, and watches their directories. Returns `None` if the
    /// matches are certain to be unchanged.
    pub fn search_source(
        &self,
        config: &Config,
        services: &Services,
        now: Instant,
    ) -> Option<DiscoveryResult> {
        let is_current = |directories: &Arc<DirectoryVersions>| {
            directories.iter().all(|(path, version)| version.is_current(path))
        };
        let cache = &services.resources.directories;
        let mut scan = None;
        let mut discovery = if let Some(scanner) = &self.scanner {
            let result = scanner.lock().update_jvms(&create_scan_context(config, cache), now)?;
            std::mem::take(&mut scan.insert(result).discovery)
        } else if self.known_directories.as_ref().is_some_and(is_current) {
            return None;
        } else {
            config.sources.get(self.source_index)?.patterns.discover_targets(cache, self.freshness)
        };
        let filter_outcome = self.short_run_filter.as_ref().map_or_default(|filter| {
            filter.lock().filter_discovery(&mut discovery, &self.close_times, cache, now)
        });
        let targets =
            discovery.targets.iter().filter(|target| target.log_paths.len() <= MAX_LINKED_LOGS_PER_TARGET);
        let log_paths = targets.flat_map(|target| &target.log_paths);
        let link_targets: HashMap<PathBuf, PathBuf> =
            log_paths.filter_map(|path| Some((path.clone(), read_link_target(path)?))).collect();

        let link_directories = link_targets.values().map(|path| get_parent_directory(path));
        let directories = discovery.directories.keys().map(PathBuf::as_path).chain(link_directories);
        let watches = directories.filter(|path| !self.noisy_directories.contains(*path)).filter_map(|path| {
            let path: Arc<Path> = path.into();
            let subscriber = DirectorySubscriber { source_index: self.source_index, path: Arc::clone(&path) };
            Some((path, services.watcher.watch_directory(subscriber)?))
        });
        Some(DiscoveryResult { watches: watches.collect(), discovery, scan, filter_outcome, link_targets })
    }
}

impl SourceState {
    pub fn new(source: &Source, backlog_policy: BacklogPolicy, target_ids: Vec<TargetId>) -> SourceState {
        SourceState {
            pattern: source.patterns.log.as_path().into(),
            backlog_policy,
            is_discovered: false,
            discovery: ThrottledTask::default(),
            is_queued: false,
            discovery_time: 0,
            directories: Arc::default(),
            watches: HashMap::new(),
            noisy_directories: HashMap::new(),
            logs: HashMap::new(),
            target_ids,
            warnings: ActiveWarnings::default(),
            short_run_filter: source
                .min_run_duration
                .map(|duration| Arc::new(Mutex::new(ShortRunFilter::new(duration)))),
            close_times: CloseTimes::default(),
        }
    }

    /// Records `event` if the source discards short runs. Returns whether it needs a discovery for that purpose, because
    /// a run may have ended.
    pub fn record_close_event(&mut self, event: &WatchEvent<'_, DirectorySubscriber>) -> bool {
        let Some(name) = event.name.filter(|_| self.short_run_filter.is_some()) else { return false };
        self.close_times.record_event(event.subscriber.path.join(name), event.kind);
        event.kind == Some(FileEventKind::ClosedByWriter)
    }

    pub fn get_directory_count(&self) -> usize {
        self.directories.len()
    }

    /// Returns `Complete` if the last discovery had no errors, and each of its directories has a local watch.
    pub fn get_watch_coverage(&self) -> WatchCoverage {
        let is_complete = !self.directories.is_empty()
            && self.directories.keys().all(|directory| self.watches.contains_key(directory.as_path()))
            && self.watches.values().all(Subscription::is_local);
        WatchCoverage::from_completeness(is_complete)
    }

    /// Creates the next discovery, clears its request, and removes the expired entries of `noisy_directories`.
    pub fn create_task(
        &mut self,
        source_index: usize,
        scanner: Option<Arc<Mutex<JvmScanner>>>,
        now: Instant,
    ) -> DiscoveryTask {
        let is_requested = self.discovery.get_due_time().is_some();
        self.discovery.clear_request();
        let noisy_count = self.noisy_directories.len();
        self.noisy_directories.retain(|_, until| now < *until);
        let needs_search =
            is_requested || self.noisy_directories.len() < noisy_count || self.directories.is_empty();
        DiscoveryTask {
            source_index,
            scanner,
            known_directories: (!needs_search).then(|| Arc::clone(&self.directories)),
            freshness: if is_requested { Freshness::Exact } else { Freshness::Recent },
            noisy_directories: self.noisy_directories.keys().cloned().collect(),
            short_run_filter: self.short_run_filter.clone(),
            close_times: self.close_times.clone(),
        }
    }

    /// Binds the targets that a discovery has found, and binds those that it no longer finds without log paths.
    /// Replaces the source's watches and warnings. After a successful search, further targets count as new. Releases
    /// the targets that the scan has removed, and warns about those beyond `limits.jvms`.
    pub fn apply_discovery(
        &mut self,
        source_index: usize,
        result: DiscoveryResult,
        registry: &mut TargetRegistry,
        config: &Config,
        services: &Services,
        now: Nanos,
    ) -> DiscoveryOutcome {
        let mut outcome = DiscoveryOutcome::default();
        let Some(source) = config.sources.get(source_index) else { return outcome };
        let DiscoveryResult { discovery, scan, filter_outcome, link_targets, watches } = result;
        let mut warnings = self.list_warnings(&discovery, scan.as_ref());
        warnings.extend(filter_outcome.warnings);
        outcome.next_discovery_time = filter_outcome.next_due_time;
        for path in scan.iter().flat_map(|scan| &scan.removed_paths) {
            let has_path =
                |id: &mut TargetId| registry.slots.get(id).is_some_and(|slot| *slot.path == **path);
            for id in self.target_ids.extract_if(.., has_path).collect::<Vec<TargetId>>() {
                registry.release_target(id, now);
                outcome.released_ids.push(id);
            }
        }
        let is_searched = discovery.errors.is_empty() || !discovery.targets.is_empty();
        let has_errors = !discovery.errors.is_empty();

        self.logs.clear();
        let mut target_ids = Vec::with_capacity(discovery.targets.len());
        for discovered in discovery.targets {
            let Some(id) = self.find_or_add_target(source_index, source, &discovered, registry, config)
            else {
                let limit = config.metrics_config.limits.max_targets;
                let message = format!(
                    "more than {limit} JVMs match, and the rest are not followed; raise limits.jvms with --limits.jvms"
                );
                warnings.push(Warning::with_counter(ErrorCounterKey::JVMS, message));
                continue;
            };
            for log_path in &discovered.log_paths {
                let target_path =
                    registry.slots.get(&id).map(|slot| &slot.path).filter(|path| ***path == **log_path);
                let shared_path = target_path.map_or_else(|| log_path.as_path().into(), Arc::clone);
                if let Some(link_target) = link_targets.get(log_path) {
                    self.logs.insert(link_target.as_path().into(), (id, Arc::clone(&shared_path)));
                }
                self.logs.insert(Arc::clone(&shared_path), (id, shared_path));
            }
            target_ids.push(id);
            if registry.bind_target(id, source_index, source, &self.pattern, discovered, now) {
                outcome.rebound_ids.push(id);
            }
        }
        // A target whose logs are gone is polled until it has ended, and its files can have been moved.
        for id in self.list_unmatched_targets(&target_ids, source_index, registry, now) {
            let Some(slot) = registry.slots.get(&id) else { continue };
            let discovered = DiscoveredTarget {
                path: slot.path.to_path_buf(),
                captures: slot.captures.clone(),
                process: (source.kind == SourceKind::Processes).then_some(ProcessStatus::Exited),
                ..DiscoveredTarget::default()
            };
            target_ids.push(id);
            if registry.bind_target(id, source_index, source, &self.pattern, discovered, now) {
                outcome.rebound_ids.push(id);
            }
        }
        for id in &outcome.rebound_ids {
            if let Some(monitor) = registry.slots.get_mut(id).and_then(|slot| slot.monitor.as_mut()) {
                monitor.claim_files_if_suspended(services);
            }
        }
        self.target_ids = target_ids;
        self.replace_watches(watches, &mut outcome);

        let listing_times = discovery.directories.values().map(|version| version.listing_time);
        self.discovery_time = listing_times.min().unwrap_or(self.discovery_time);
        // A directory that cannot be listed is tried again by every sweep, and can hold a backlog.
        self.directories =
            Arc::new(if has_errors { DirectoryVersions::new() } else { discovery.directories });
        if is_searched {
            self.backlog_policy = BacklogPolicy::CountAsNew;
        }
        self.is_discovered = true;
        self.warnings.replace_all(warnings, &services.counters);
        outcome
    }

    /// Returns the target for `discovered`: a bound one, else an unbound one with its path, else a new one. Returns
    /// `None` if none is bound and `limits.jvms` has been reached.
    fn find_or_add_target(
        &self,
        source_index: usize,
        source: &Source,
        discovered: &DiscoveredTarget,
        registry: &mut TargetRegistry,
        config: &Config,
    ) -> Option<TargetId> {
        if let Some(id) = registry.find_bound_target(&discovered.path, source_index) {
            return Some(id);
        }
        if registry.get_bound_count() >= config.metrics_config.limits.max_targets {
            return None;
        }
        let labels = LabelChoices::new(source, discovered).preferred;
        let unbound_id = registry.find_unbound_target(&discovered.path, &labels);
        Some(unbound_id.unwrap_or_else(|| registry.add_target(&discovered.path, self.backlog_policy)))
    }

    /// Returns the targets that this source has matched before, that are not in `matched_ids`, and that are
    /// still shown or can have moved files.
    fn list_unmatched_targets(
        &self,
        matched_ids: &[TargetId],
        source_index: usize,
        registry: &TargetRegistry,
        now: Nanos,
    ) -> Vec<TargetId> {
        let matched_ids: HashSet<&TargetId> = matched_ids.iter().collect();
        let is_unmatched = |id: &&TargetId| {
            !matched_ids.contains(id)
                && registry.slots.get(id).is_some_and(|slot| match &slot.binding {
                    Some(binding) => binding.source_index == source_index,
                    None => {
                        let has_files = slot.get_target().is_some_and(|target| target.tailer.has_own_files());
                        !self.is_discovered && (has_files || !slot.is_retired(now))
                    }
                })
        };
        self.target_ids.iter().filter(is_unmatched).copied().collect()
    }

    /// Replaces the directory watches, and records in `outcome` whether one is new and which targets that affects.
    fn replace_watches(
        &mut self,
        watches: HashMap<Arc<Path>, Subscription<DirectorySubscriber>>,
        outcome: &mut DiscoveryOutcome,
    ) {
        let is_new = |(path, watch): &(&Arc<Path>, &Subscription<DirectorySubscriber>)| {
            self.watches.get(*path).is_none_or(|old_watch| old_watch.get_watch_id() != watch.get_watch_id())
        };
        let new_directories: HashSet<&Path> =
            watches.iter().filter(is_new).map(|(path, _)| &**path).collect();
        outcome.has_new_watch = !new_directories.is_empty();
        if outcome.has_new_watch && self.is_discovered {
            let logs =
                self.logs.iter().filter(|(path, _)| new_directories.contains(get_parent_directory(path)));
            outcome.unwatched_ids.extend(logs.map(|(_, (id, _))| *id));
        }
        self.watches = watches;
    }

    /// Lists the warnings of a discovery: its errors, those of `scan` or else the lack of any match, and ambiguous
    /// caller patterns.
    fn list_warnings(&self, discovery: &Discovery, scan: Option<&ScanResult>) -> Vec<Warning> {
        let pattern = &self.pattern;
        let mut warnings: Vec<Warning> = discovery.errors.iter().map(Warning::from).collect();
        if let Some(scan) = scan {
            warnings.extend(list_scan_warnings(scan));
        } else if discovery.targets.is_empty() && discovery.errors.is_empty() {
            let message =
                format!("no log matches {pattern:?} yet; waiting for it. `gc-exporter check` says why");
            warnings.push(Warning::without_counter(message));
        }
        if discovery.has_ambiguous_callers {
            let message = format!(
                "{pattern:?} matches several JVMs; put a {{label}} in it and in its jfr or profile pattern"
            );
            warnings.push(Warning::with_counter(ErrorCounterKey::CALLERS, message));
        }
        warnings
    }
}
