//! Runs the steps of a scan, and spaces the scans so that their share of CPU time stays small.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::jvm::{DiscoveredJvm, Jvm};
use super::process_table::ProcessTable;
use super::target_table::TargetTable;
use crate::discovery::{DirectoryCache, DirectoryVersion, Discovery, Freshness, RotationSet, SourcePatterns};
use crate::fs_util::{FileError, Inode, get_parent_directory};
use crate::platform::{ExitWatcher, read_thread_cpu_time};
use crate::sorting::{CollectMap, CompactSort};

/// The time until the next scan is this multiple of the CPU time that listing the processes took.
const SCAN_INTERVAL_FACTOR: u32 = 4000;
const MIN_SCAN_INTERVAL: Duration = Duration::from_secs(2);
/// This leaves a margin within the 30 s in which a new JVM has to be found.
const MAX_SCAN_INTERVAL: Duration = Duration::from_secs(22);
/// How long a scan that is due can wait for a wake-up that happens anyway.
const SCAN_SLACK: Duration = Duration::from_secs(3);
/// The longest time from an exit to the next scan, which finds a restarted service.
const SCAN_DELAY_AFTER_EXIT: Duration = Duration::from_secs(3);

/// What a scan needs from its caller.
pub struct ScanContext<'a> {
    /// The patterns of the configured sources. A log that one of them matches is left to that source.
    pub configured_patterns: Vec<&'a SourcePatterns>,
    /// The cache for searching those patterns.
    pub directories: &'a DirectoryCache,
    /// Whether some bytes have an event of a GC log.
    pub has_gc_events: fn(&[u8]) -> bool,
}

/// The JVMs at one time.
pub struct ScanResult {
    /// Their targets. The log paths are confined, and stay accessible while the scanner exists.
    pub discovery: Discovery,
    /// The paths of the targets that a configured source has taken over.
    pub removed_paths: Vec<PathBuf>,
    /// The JVMs, in the order of their start.
    pub jvms: Vec<DiscoveredJvm>,
    /// The number of further JVMs that the exporter has no permission to inspect.
    pub uninspectable_count: u64,
    /// Whether `/proc` hides the processes of other users, so that their JVMs cannot even be counted.
    pub has_hidden_processes: bool,
}

/// Keeps track of the host's JVMs.
pub struct JvmScanner {
    processes: ProcessTable,
    /// In the order of their start.
    jvms: Vec<Jvm>,
    targets: TargetTable,
    exit_watcher: Option<Arc<ExitWatcher>>,
    next_scan_time: Instant,
}

impl JvmScanner {
    /// Creates a scanner whose first scan is due at `now`. `saved_captures` has the captures of each target that an
    /// earlier scanner has found. The JVMs that it finds are added to `exit_watcher`.
    pub fn new(
        saved_captures: &[Vec<(String, String)>],
        exit_watcher: Option<Arc<ExitWatcher>>,
        now: Instant,
    ) -> JvmScanner {
        JvmScanner {
            processes: ProcessTable::default(),
            jvms: Vec::new(),
            targets: TargetTable::new(saved_captures),
            exit_watcher,
            next_scan_time: now,
        }
    }

    /// Returns the latest time for the next call of [`JvmScanner::update_jvms`].
    pub fn get_deadline(&self) -> Instant {
        let scan_deadline = self.next_scan_time + SCAN_SLACK;
        self.targets.get_grant_expiry_time().map_or(scan_deadline, |time| time.min(scan_deadline))
    }

    /// Makes the next scan compare the JVMs' logs with the configured sources, because their matches have changed.
    pub fn request_source_check(&mut self) {
        self.jvms.iter_mut().for_each(Jvm::request_source_check);
    }

    /// Removes the JVMs that have exited, ends their grants, and scans the processes, as far as each is due at `now`.
    /// Returns `None` if none is. An exit advances the next scan to within [`SCAN_DELAY_AFTER_EXIT`].
    pub fn update_jvms(&mut self, context: &ScanContext<'_>, now: Instant) -> Option<ScanResult> {
        let old_count = self.jvms.len();
        self.jvms.retain(|jvm| !jvm.has_exit_event());
        let has_exit = self.jvms.len() < old_count;
        let mut errors = Vec::new();
        if self.next_scan_time <= now {
            errors.extend(self.scan_processes(context, now).err());
            self.find_configured_logs(context);
        } else if !has_exit && now < self.get_deadline() {
            return None;
        }
        if has_exit {
            self.next_scan_time = self.next_scan_time.min(now + SCAN_DELAY_AFTER_EXIT);
        }
        let removed_paths = self.targets.assign_labels(&mut self.jvms);
        let targets = self.targets.update_targets(&self.jvms, now);
        let log_directories =
            targets.iter().flat_map(|target| &target.log_paths).map(|path| get_parent_directory(path));
        let directories =
            log_directories.map(|path| (path.to_owned(), DirectoryVersion::from_path(path))).collect_map();
        Some(ScanResult {
            discovery: Discovery { targets, directories, errors, has_ambiguous_callers: false },
            removed_paths,
            jvms: self.jvms.iter().map(Jvm::to_discovered_jvm).collect(),
            uninspectable_count: self.processes.count_uninspectable_jvms(),
            has_hidden_processes: !Path::new("/proc/1/stat").exists(),
        })
    }

    /// Removes the JVMs that no longer run, inspects those for which that is due, adds the new ones, and schedules the
    /// next scan. Fails only if `/proc` cannot be listed.
    fn scan_processes(&mut self, context: &ScanContext<'_>, now: Instant) -> Result<(), FileError> {
        self.jvms.retain(Jvm::is_running);
        for jvm in self.jvms.iter_mut().filter(|jvm| jvm.is_inspection_due(now)) {
            if let Err(error) = jvm.inspect_files(context.has_gc_events) {
                tracing::debug!(%error, process_id = jvm.process_id, "cannot inspect a JVM");
            }
        }
        let start_cpu_time = read_thread_cpu_time();
        let known_ids: HashSet<u32> = self.jvms.iter().map(|jvm| jvm.process_id).collect();
        let mut inspection_cpu_time = Duration::ZERO;
        let result = self.processes.scan_processes(&|id| known_ids.contains(&id), &mut |process_id, kind| {
            let start_cpu_time = read_thread_cpu_time();
            if let Some(mut jvm) = Jvm::from_process(process_id, kind, self.exit_watcher.as_deref())? {
                jvm.preferred_log_path = self.targets.find_saved_log_path(&jvm);
                jvm.inspect_files(context.has_gc_events)?;
                self.jvms.push(jvm);
            }
            inspection_cpu_time += read_thread_cpu_time().saturating_sub(start_cpu_time);
            Ok(())
        });
        self.jvms.sort_compactly_by_key(|jvm| (jvm.start_ticks, jvm.process_id));
        let cpu_time = read_thread_cpu_time().saturating_sub(start_cpu_time + inspection_cpu_time);
        let interval = cpu_time.saturating_mul(SCAN_INTERVAL_FACTOR);
        self.next_scan_time = now + interval.clamp(MIN_SCAN_INTERVAL, MAX_SCAN_INTERVAL);
        result.map_err(|error| FileError::from_io(Path::new("/proc"), error))
    }

    /// Takes the `unchecked_inodes` of each JVM that has any, and sets `has_configured_source` if a configured
    /// source matches one of them under any path.
    fn find_configured_logs(&mut self, context: &ScanContext<'_>) {
        let mut configured_inodes = None;
        for jvm in self.jvms.iter_mut().filter(|jvm| !jvm.unchecked_inodes.is_empty()) {
            let inodes = configured_inodes.get_or_insert_with(|| list_configured_inodes(context));
            let unchecked_inodes = std::mem::take(&mut jvm.unchecked_inodes);
            jvm.has_configured_source |= unchecked_inodes.iter().any(|inode| inodes.contains(inode));
        }
    }
}

impl ScanResult {
    /// Returns a sentence about the JVMs that the exporter cannot inspect, if there can be any.
    pub fn describe_missing_privileges(&self) -> Option<String> {
        let problem = match self.uninspectable_count {
            0 if !self.has_hidden_processes => return None,
            0 => "/proc hides the processes of other users".to_owned(),
            1 => "cannot inspect 1 JVM of another user or group".to_owned(),
            count => format!("cannot inspect {count} JVMs of other users or groups"),
        };
        Some(format!(
            "{problem}; run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH as in the systemd drop-in discover.conf"
        ))
    }
}

/// Returns the inodes of all files that the configured sources match.
fn list_configured_inodes(context: &ScanContext<'_>) -> HashSet<Inode> {
    let discoveries = context
        .configured_patterns
        .iter()
        .map(|patterns| patterns.discover_targets(context.directories, Freshness::Exact));
    let log_paths = discoveries.flat_map(|discovery| discovery.targets).flat_map(|target| target.log_paths);
    let rotation_sets = log_paths.filter_map(|path| {
        RotationSet::from_log_path(&path, &[], context.directories, Freshness::Exact).ok()
    });
    rotation_sets.flat_map(|set| set.files).map(|file| file.stat.inode).collect()
}
