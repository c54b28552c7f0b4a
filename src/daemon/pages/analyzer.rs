//! [`ExcerptAnalyzer`], which runs the analyses for the status pages on tokio's blocking pool, and caches them.
//!
//! Invariants:
//! - A source has at most one read in progress, so a hung mount occupies one thread and delays no other source.
//! - A request waits for at most [`ANALYSIS_TIMEOUT`]. The targets that were not reached keep their last analysis, and
//!   come first in the next request.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{timeout, timeout_at};

use super::excerpt_analysis::{analyze_details, analyze_recent_window};
use crate::engine::ExcerptTask;
use crate::render::status::{LogContent, RecentAnalysis, TargetDetails};
use crate::sorting::CompactSort;
use crate::tail::TargetId;

/// How long a page waits for its analyses.
const ANALYSIS_TIMEOUT: Duration = Duration::from_secs(3);
/// If the reads of one source take longer than this, those of the next begin on another thread.
const SOURCE_TIMEOUT: Duration = Duration::from_millis(400);

/// The last analysis of one target.
struct CacheEntry {
    /// The hash of the excerpt that was analysed.
    excerpt_hash: u64,
    analysis_time: Instant,
    analysis: Arc<RecentAnalysis>,
}

/// The analyses of the listed targets. Without it, each update of a list would read every idle log again.
#[derive(Default)]
struct AnalysisCache(Mutex<BTreeMap<TargetId, CacheEntry>>);

impl AnalysisCache {
    fn insert_analysis(&self, task: &ExcerptTask, analysis: RecentAnalysis) {
        let entry = CacheEntry {
            excerpt_hash: hash_excerpt(task),
            analysis_time: Instant::now(),
            analysis: Arc::new(analysis),
        };
        self.0.lock().insert(task.target_id, entry);
    }
}

fn hash_excerpt(task: &ExcerptTask) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(&task.excerpt)
}

/// Analyses excerpts without blocking its caller's thread. It is empty until the first page is requested.
#[derive(Default)]
pub struct ExcerptAnalyzer {
    cache: Arc<AnalysisCache>,
    /// One lock for each source's index, which is held while its files are read.
    source_locks: Mutex<BTreeMap<usize, Arc<tokio::sync::Mutex<()>>>>,
}

impl ExcerptAnalyzer {
    /// Returns the last analysis of the recent window of `target_id`.
    pub fn get_analysis(&self, target_id: TargetId) -> Option<Arc<RecentAnalysis>> {
        self.cache.0.lock().get(&target_id).map(|entry| Arc::clone(&entry.analysis))
    }

    /// Removes the analyses of the targets other than `target_ids`.
    pub fn retain_targets(&self, target_ids: &HashSet<TargetId>) {
        self.cache.0.lock().retain(|id, _| target_ids.contains(id));
    }

    /// Analyses and caches the recent windows of those `tasks` whose cached analysis is missing or outdated. Returns
    /// how many were not analysed within [`ANALYSIS_TIMEOUT`].
    pub async fn update_analyses(&self, tasks: Vec<ExcerptTask>) -> usize {
        let start_time = Instant::now();
        let deadline = start_time + ANALYSIS_TIMEOUT;
        let outdated_tasks = self.group_outdated_tasks(tasks);
        let outdated_ids: Vec<TargetId> =
            outdated_tasks.values().flatten().map(|task| task.target_id).collect();
        // Dropping the set cancels the jobs that still wait for their source's lock.
        let mut jobs = JoinSet::new();
        let run_jobs = async {
            for (source_index, tasks) in outdated_tasks {
                let cache = Arc::clone(&self.cache);
                let analyze_tasks = move || {
                    for task in tasks.iter().take_while(|_| Instant::now() < deadline) {
                        cache.insert_analysis(task, analyze_recent_window(task));
                    }
                    None
                };
                jobs.spawn(self.run_for_source(source_index, Box::new(analyze_tasks)));
                _ = timeout(SOURCE_TIMEOUT, jobs.join_next()).await;
            }
            while jobs.join_next().await.is_some() {}
        };
        _ = timeout_at(deadline.into(), run_jobs).await;
        let entries = self.cache.0.lock();
        outdated_ids
            .iter()
            .filter(|id| entries.get(id).is_none_or(|entry| entry.analysis_time < start_time))
            .count()
    }

    /// Analyses the history of the target of `task`, and updates its recent window. Returns `None` if the target has no
    /// readable GC log, or after the timeout.
    pub async fn analyze_details(&self, task: ExcerptTask) -> Option<TargetDetails> {
        let cache = Arc::clone(&self.cache);
        let source_index = task.source_index;
        let analyze_task = move || {
            let (analysis, details) = analyze_details(&task);
            cache.insert_analysis(&task, analysis);
            details
        };
        // The lock can be held by a list for its whole timeout.
        timeout(2 * ANALYSIS_TIMEOUT, self.run_for_source(source_index, Box::new(analyze_task))).await.ok()?
    }

    /// Groups the tasks that need an analysis by their source's index, the least recently analysed first. A cached
    /// analysis is current only if it is of a GC log and the excerpt is unchanged.
    fn group_outdated_tasks(&self, mut tasks: Vec<ExcerptTask>) -> BTreeMap<usize, Vec<ExcerptTask>> {
        let entries = self.cache.0.lock();
        // A file without GC lines can change without a change of its excerpt, and an error can be transient.
        let is_current = |task: &ExcerptTask| {
            entries.get(&task.target_id).is_some_and(|entry| {
                entry.analysis.content == LogContent::GcLog && entry.excerpt_hash == hash_excerpt(task)
            })
        };
        tasks.retain(|task| !is_current(task));
        tasks.sort_compactly_by_key(|task| entries.get(&task.target_id).map(|entry| entry.analysis_time));
        let mut groups = BTreeMap::<usize, Vec<ExcerptTask>>::new();
        for task in tasks {
            groups.entry(task.source_index).or_default().push(task);
        }
        groups
    }

    /// Returns a future that waits for the lock of the source `source_index`, and runs `job` on a blocking thread.
    fn run_for_source(
        &self,
        source_index: usize,
        job: Box<dyn FnOnce() -> Option<TargetDetails> + Send>,
    ) -> impl Future<Output = Option<TargetDetails>> + use<> {
        let lock = Arc::clone(self.source_locks.lock().entry(source_index).or_default());
        async move {
            let guard = lock.lock_owned().await;
            let run_job = move || {
                let _guard = guard;
                job()
            };
            spawn_blocking(run_job).await.ok()?
        }
    }
}
