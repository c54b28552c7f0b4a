//! Assigns running JVMs to targets.
//!
//! A target is a label: a JVM's name or, while other JVMs of that name are running, the name with `#2`, `#3` and so on.
//! A target outlasts its JVM, and a later JVM of its name continues its counters. JVMs that write the same log share
//! one target, so that the log is read once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::jvm::Jvm;
use crate::confinement::{CONFINED_ROOT, Grant, build_confined_path};
use crate::discovery::{DiscoveredTarget, ProcessLog, ProcessStatus};
use crate::fs_util::get_parent_directory;
use crate::platform::read_boot_id;
use crate::sorting::CollectMap;

/// The capture of a discovered target that has its label.
pub const NAME_CAPTURE: &str = "name";
/// How long the log of a JVM that has exited stays accessible, for a last poll. Until then, its file system
/// cannot be unmounted.
const GRANT_RETENTION: Duration = Duration::from_millis(100);
/// How many targets without a JVM are remembered.
const MAX_VACANT_TARGETS: usize = 1024;

/// What identifies the last JVM of a target. It is saved with the target, as its captures.
#[derive(Clone, Default, PartialEq)]
struct Affinity {
    /// The boot id, the process id and the start time.
    process: String,
    /// The device and the inode number of the log's directory. Containers can have different directories at one path.
    directory: String,
    /// The JVM's own path of its log, if the evidence for that is conclusive.
    log: String,
}

/// The conditions under which a JVM takes a vacant target of its name, the most specific first.
const AFFINITY_RULES: [fn(&Affinity, &Affinity) -> bool; 3] = [
    |target, jvm| target.directory == jvm.directory && target.log == jvm.log,
    |target, jvm| target.directory == jvm.directory,
    |target, jvm| target.log == jvm.log,
];

#[derive(Default)]
struct TargetEntry {
    affinity: Affinity,
    /// The confined path of its log, and the access to that.
    log: Option<(PathBuf, Grant)>,
    /// `None` while it has a JVM.
    vacant_since: Option<Instant>,
}

/// The targets, by label.
pub struct TargetTable {
    entries: BTreeMap<String, TargetEntry>,
    boot_id: String,
}

impl TargetTable {
    /// Creates a table with the vacant targets whose captures are `saved_captures`.
    pub fn new(saved_captures: &[Vec<(String, String)>]) -> TargetTable {
        let create_entry = |captures: &Vec<(String, String)>| {
            let get_value =
                |key| captures.iter().find(|(name, _)| name == key).map(|(_, value)| value.clone());
            let affinity = Affinity {
                process: get_value("process")?,
                directory: get_value("directory")?,
                log: get_value("log")?,
            };
            Some((get_value(NAME_CAPTURE)?, TargetEntry { affinity, ..TargetEntry::default() }))
        };
        TargetTable {
            entries: saved_captures.iter().filter_map(create_entry).collect_map(),
            boot_id: read_boot_id(),
        }
    }

    /// Sets the label of each of `jvms`, which are in the order of their start. A JVM keeps the label of its process,
    /// or else takes a vacant target by [`AFFINITY_RULES`], or else the first unused label of its name. JVMs with the
    /// same log get the label of the oldest. A JVM whose log a configured source matches loses its label and its
    /// target. Returns the target paths (see [`get_target_path`]) of the targets that are removed for that reason.
    pub fn assign_labels(&mut self, jvms: &mut [Jvm]) -> Vec<PathBuf> {
        let affinities: Vec<Affinity> = jvms.iter().map(|jvm| self.compute_affinity(jvm)).collect();
        let mut removed_paths = Vec::new();
        let mut leader_indices = Vec::new();
        let mut follower_indices = Vec::new();
        let mut leaders_by_log = HashMap::new();
        for (index, (jvm, affinity)) in jvms.iter_mut().zip(&affinities).enumerate() {
            if jvm.label.is_none() {
                let mut entries = self.entries.iter();
                jvm.label = entries
                    .find(|(_, entry)| entry.affinity.process == affinity.process)
                    .map(|(label, _)| label.clone());
            }
            if jvm.has_configured_source {
                if let Some(label) = jvm.label.take() {
                    self.entries.remove(&label);
                    removed_paths.push(get_target_path(&label));
                }
                continue;
            }
            let log_key = jvm
                .log
                .as_ref()
                .ok()
                .map(|log| (log.directory_inode, log.path.file_name().map(PathBuf::from)));
            match log_key.map_or(index, |key| *leaders_by_log.entry(key).or_insert(index)) {
                leader_index if leader_index == index => leader_indices.push(index),
                leader_index => follower_indices.push((index, leader_index)),
            }
        }

        let mut used_labels = HashSet::new();
        for &index in &leader_indices {
            // It has stopped sharing an older JVM's log.
            jvms[index].label.take_if(|label| !used_labels.insert(label.clone()));
        }
        for is_match in AFFINITY_RULES {
            for &index in &leader_indices {
                let Jvm { label: label @ None, name, .. } = &mut jvms[index] else { continue };
                let mut entries =
                    self.entries.range(name.clone()..).take_while(|(label, _)| label.starts_with(&*name));
                let entry = entries.find(|(label, entry)| {
                    is_label_of(label, name)
                        && !used_labels.contains(*label)
                        && is_match(&entry.affinity, &affinities[index])
                });
                *label = entry.map(|(label, _)| label.clone());
                used_labels.extend(label.clone());
            }
        }
        for &index in &leader_indices {
            let Jvm { label: label @ None, name, .. } = &mut jvms[index] else { continue };
            let numbered_labels = (2..=usize::MAX).map(|number| format!("{name}#{number}"));
            *label = std::iter::once(name.clone())
                .chain(numbered_labels)
                .find(|label| used_labels.insert(label.clone()));
        }
        for (index, leader_index) in follower_indices {
            jvms[index].label = jvms[leader_index].label.clone();
        }
        removed_paths
    }

    /// Updates the entry of each labelled JVM with its affinity and a new grant for its log. Marks the other entries as
    /// vacant, ends their expired grants, and evicts those beyond [`MAX_VACANT_TARGETS`]. Returns the targets that have
    /// a JVM or a grant.
    pub fn update_targets(&mut self, jvms: &[Jvm], now: Instant) -> Vec<DiscoveredTarget> {
        let mut statuses = HashMap::new();
        for jvm in jvms {
            let Some(label) = jvm.label.as_ref().filter(|label| !statuses.contains_key(label)) else {
                continue;
            };
            let affinity = self.compute_affinity(jvm);
            let log = jvm.log.as_ref().ok().and_then(|log| {
                // With the name in the scope, the grant does not cover the target's earlier logs in this directory,
                // which other JVMs can be writing by now.
                let scope = format!("{label}:{}", log.path.file_name()?.display());
                let path = build_confined_path(&scope, &log.path);
                let grant = Grant::new(get_parent_directory(&path).to_owned(), &log.directory).ok()?;
                Some((path, grant))
            });
            let process_log = match log {
                None => ProcessLog::Missing,
                Some(_) if jvm.has_overlapping_log => ProcessLog::Overlapping,
                Some(_) => ProcessLog::Distinct,
            };
            statuses.insert(label, ProcessStatus::Running { start_time: jvm.start_time, log: process_log });
            self.entries.insert(label.clone(), TargetEntry { affinity, log, vacant_since: None });
        }
        let mut targets = Vec::new();
        for (label, entry) in &mut self.entries {
            let status = statuses.get(label).copied().unwrap_or(ProcessStatus::Exited);
            if status == ProcessStatus::Exited {
                let vacant_since = *entry.vacant_since.get_or_insert(now);
                entry.log.take_if(|_| now - vacant_since >= GRANT_RETENTION);
            }
            if status != ProcessStatus::Exited || entry.log.is_some() {
                targets.push(entry.to_discovered_target(label, status));
            }
        }
        self.evict_vacant_targets();
        targets
    }

    /// Returns the log that a target had last for the process of `jvm`.
    pub fn find_saved_log_path(&self, jvm: &Jvm) -> Option<PathBuf> {
        let process = self.compute_affinity(jvm).process;
        let entry = self.entries.values().find(|entry| entry.affinity.process == process)?;
        Some(&entry.affinity.log).filter(|log| !log.is_empty()).map(PathBuf::from)
    }

    /// Returns when the first grant of a target without a JVM expires.
    pub fn get_grant_expiry_time(&self) -> Option<Instant> {
        let granted_entries = self.entries.values().filter(|entry| entry.log.is_some());
        granted_entries.filter_map(|entry| Some(entry.vacant_since? + GRANT_RETENTION)).min()
    }

    /// Returns the affinity of `jvm`. Its `directory` and `log` are empty if it has no log.
    fn compute_affinity(&self, jvm: &Jvm) -> Affinity {
        let log = jvm.log.as_ref().ok();
        Affinity {
            process: format!("{}/{}/{}", self.boot_id, jvm.process_id, jvm.start_ticks),
            directory: log.map_or_default(|log| {
                format!("{}/{}", log.directory_inode.device, log.directory_inode.number)
            }),
            log: jvm.preferred_log_path.as_ref().map_or_default(|path| path.to_string_lossy().into_owned()),
        }
    }

    /// Removes the targets that have been vacant the longest, so that at most [`MAX_VACANT_TARGETS`] remain.
    fn evict_vacant_targets(&mut self) {
        let mut times: Vec<Instant> = self.entries.values().filter_map(|entry| entry.vacant_since).collect();
        if let Some(excess_count) = times.len().checked_sub(MAX_VACANT_TARGETS + 1) {
            let (_, &mut newest_evicted_time, _) = times.select_nth_unstable(excess_count);
            self.entries.retain(|_, entry| entry.vacant_since.is_none_or(|time| time > newest_evicted_time));
        }
    }
}

impl TargetEntry {
    /// Converts the entry of the target `label`. The captures hold the label and the affinity, so that they are saved.
    fn to_discovered_target(&self, label: &str, status: ProcessStatus) -> DiscoveredTarget {
        let Affinity { process, directory, log } = &self.affinity;
        let captures = [(NAME_CAPTURE, label), ("process", process), ("directory", directory), ("log", log)];
        DiscoveredTarget {
            path: get_target_path(label),
            captures: captures
                .iter()
                .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
                .collect(),
            log_paths: self.log.iter().map(|(path, _)| path.clone()).collect(),
            process: Some(status),
            ..DiscoveredTarget::default()
        }
    }
}

/// Returns the target path of the target `label`, which identifies it. It names no file, and is not its log's path.
fn get_target_path(label: &str) -> PathBuf {
    Path::new(CONFINED_ROOT).join(label)
}

/// Whether `label` is `name`, with or without a number.
fn is_label_of(label: &str, name: &str) -> bool {
    label.strip_prefix(name).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('#'))
}
