//! [`ExcerptTask`], which lets another thread analyse the end of a target's logs for the status pages.
//!
//! The engine creates a task only when a page is requested, and makes no system call for it.

use std::path::Path;
use std::sync::Arc;

use super::labeling::Labels;
use super::scheduler::Engine;
use super::target::{LogExcerpt, Run};
use crate::callers::CallerInputPaths;
use crate::config::Config;
use crate::discovery::DiscoveredTarget;
use crate::parser::GcLogFormat;
use crate::stats::Gauges;
use crate::tail::TargetId;

/// Everything that the analysis of one target's logs needs, as owned data.
pub struct ExcerptTask {
    /// The target.
    pub target_id: TargetId,
    /// The index of its source in `config`.
    pub source_index: usize,
    /// The configuration when the task was created.
    pub config: Arc<Config>,
    /// The labels under which it is listed.
    pub labels: Labels,
    /// The gauges of its current run. They have the values of a header that has been rotated away.
    pub gauges: Gauges,
    /// The format of its current run's log.
    pub log_format: Option<GcLogFormat>,
    /// What it has read.
    pub(crate) excerpt: LogExcerpt,
    /// Its file, if it has had no GC line.
    pub unidentified_file: Option<Arc<Path>>,
    /// `None` if its source has no pattern for recordings or profiles.
    caller_paths: Option<Arc<DiscoveredTarget>>,
}

impl ExcerptTask {
    /// Returns the target's recordings and profiles.
    pub fn get_caller_inputs(&self) -> Option<CallerInputPaths<'_>> {
        let paths = self.caller_paths.as_ref()?;
        Some(CallerInputPaths { jfr: &paths.jfr_paths, profiles: &paths.profile_paths })
    }
}

impl Engine {
    /// Creates the task for the target `target_id`. Returns `None` if that is not polled, or a task of its source is in
    /// progress.
    pub(super) fn create_excerpt_task(&self, target_id: TargetId) -> Option<ExcerptTask> {
        let slot = self.registry.slots.get(&target_id)?;
        if slot.pattern.as_ref().is_some_and(|pattern| self.busy_sources.contains_key(pattern)) {
            return None;
        }
        let binding = slot.binding.as_ref()?;
        let target = slot.get_target()?;
        let run = target.get_current_run();
        Some(ExcerptTask {
            target_id,
            source_index: binding.source_index,
            config: Arc::clone(&self.config),
            labels: Arc::clone(slot.labels.as_ref().unwrap_or(&binding.label_choices.preferred)),
            gauges: run.map_or_default(|run| run.get_gauges().clone()),
            log_format: run.and_then(Run::get_log_format),
            excerpt: target.create_excerpt(),
            unidentified_file: target
                .get_current_file_path()
                .filter(|_| !target.has_gc_lines())
                .map(Arc::from),
            caller_paths: binding.has_callers.then(|| Arc::clone(&binding.discovered)),
        })
    }
}
