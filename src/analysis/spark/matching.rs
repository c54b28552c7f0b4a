//! Assigns a run of a GC log to each executor. Each run belongs to at most one executor.
//!
//! A path that names an executor decides. Another run is matched by time: its lifetime must be compatible with the
//! executor's, and it must fit the tasks' `JVM GC Time` clearly better than any alternative. Otherwise it stays
//! unmatched. If few runs and executors remain, they are compared again at any offset between their clocks.

use std::cmp::Reverse;
use std::io;

use super::clock::{
    ClockOffsetRange, GcTimeSample, MAX_MATCHING_ERROR, MIN_CONTRADICTING_ERROR, are_lifetimes_compatible,
};
use super::log_path::{PathIdentity, PathResolver};
use super::pause_index::PauseIndex;
use super::schema::{MatchMethod, UnmatchedLog, UnmatchedReason};
use super::{LoggedRun, RecordStore};
use crate::event::{Nanos, SECOND};
use crate::sorting::CompactSort;
use crate::spark::Application;

/// The number of executors that remain candidates for one run, which keeps memory linear.
const MAX_CANDIDATES_PER_RUN: usize = 16;
/// A candidate wins if the error of each alternative exceeds this multiple of its own plus [`MIN_ERROR_MARGIN`].
const MIN_ERROR_FACTOR: f64 = 2.0;
const MIN_ERROR_MARGIN: f64 = 0.002;

/// A JVM that was paused for longer than this before an executor registered was already running tasks.
const MAX_STARTUP_PAUSE_TIME: Nanos = 2 * SECOND;
/// The limit on the pairs of a run and an executor for which an offset is searched.
const MAX_SEARCHED_PAIRS: usize = 256;
/// A search tries thousands of offsets, so it needs a larger sample and a closer fit to rule out chance.
const MIN_PAUSED_TASKS_FOR_SEARCH: usize = 8;
const MAX_SEARCHED_ERROR: f64 = 0.01;

/// What matching by time assumes about the clocks of the logs.
#[derive(Clone, Copy)]
enum ClockAssumption {
    Synchronized,
    AnyOffset,
}

/// The run that belongs to an executor.
#[derive(Clone, Copy, Debug)]
pub struct RunMatch {
    pub run_index: usize,
    pub method: MatchMethod,
}

/// The result of matching.
pub struct Matching {
    /// One entry for each executor.
    pub matches: Vec<Option<RunMatch>>,
    /// One entry for each executor.
    pub samples: Vec<GcTimeSample>,
    /// The logs of which no run belongs to an executor.
    pub unmatched_logs: Vec<UnmatchedLog>,
}

/// A pair of an executor and a run whose lifetimes are compatible.
#[derive(Clone, Copy)]
struct MatchCandidate {
    executor_index: usize,
    run_index: usize,
    /// See [`GcTimeSample::compute_error`].
    error: Option<f64>,
}

impl MatchCandidate {
    /// Sorts the best fit first, and candidates without evidence last.
    fn get_sort_key(&self) -> u64 {
        // Non-negative floats have the same order as their bit patterns.
        self.error.map_or(u64::MAX, f64::to_bits)
    }

    /// Whether this error is lower than that of `alternative` by the required factor and margin. If `alternative` has
    /// no error, this one must be at most [`MAX_MATCHING_ERROR`].
    fn is_clearly_better_than(&self, alternative: &MatchCandidate) -> bool {
        self.error.is_some_and(|error| match alternative.error {
            Some(alternative_error) => alternative_error > error * MIN_ERROR_FACTOR + MIN_ERROR_MARGIN,
            None => error <= MAX_MATCHING_ERROR,
        })
    }
}

/// Matches `runs` to the executors of `application`: by path, then by time, and then at any clock offset if at most
/// [`MAX_SEARCHED_PAIRS`] pairs remain.
pub fn match_runs(
    application: &Application,
    runs: &[LoggedRun<'_>],
    store: &dyn RecordStore,
) -> io::Result<Matching> {
    let executor_count = application.executors.len();
    let collect_sample =
        |index| GcTimeSample::collect_from_tasks(|on_task| store.visit_tasks(index, on_task));
    let mut matcher = Matcher {
        application,
        runs,
        store,
        samples: (0..executor_count).map(collect_sample).collect::<io::Result<_>>()?,
        matches: vec![None; executor_count],
        unmatched_reasons: Vec::with_capacity(runs.len()),
    };
    matcher.match_by_path()?;
    matcher.match_by_time(ClockAssumption::Synchronized)?;
    if matcher.count_remaining_pairs() <= MAX_SEARCHED_PAIRS {
        matcher.match_by_time(ClockAssumption::AnyOffset)?;
    }
    Ok(Matching {
        unmatched_logs: matcher.list_unmatched_logs(),
        matches: matcher.matches,
        samples: matcher.samples,
    })
}

struct Matcher<'a> {
    application: &'a Application,
    runs: &'a [LoggedRun<'a>],
    store: &'a dyn RecordStore,
    samples: Vec<GcTimeSample>,
    matches: Vec<Option<RunMatch>>,
    /// One entry for each run, which is `None` once it is matched.
    unmatched_reasons: Vec<Option<UnmatchedReason>>,
}

impl Matcher<'_> {
    fn record_match(&mut self, executor_index: usize, run_index: usize, method: MatchMethod) {
        self.matches[executor_index] = Some(RunMatch { run_index, method });
        self.unmatched_reasons[run_index] = None;
    }

    /// Matches the runs whose path names an executor, and gives each other run a provisional reason.
    fn match_by_path(&mut self) -> io::Result<()> {
        let resolver = PathResolver::new(self.application);
        let mut run_indices_by_executor = vec![Vec::new(); self.matches.len()];
        for (run_index, log) in self.runs.iter().enumerate() {
            self.unmatched_reasons.push(Some(match resolver.identify_run(log) {
                PathIdentity::Executor(executor_index) => {
                    run_indices_by_executor[executor_index].push(run_index);
                    UnmatchedReason::Duplicate
                }
                PathIdentity::UnknownExecutor => UnmatchedReason::UnknownExecutor,
                PathIdentity::OtherApplication => UnmatchedReason::OtherApplication,
                PathIdentity::Unspecified if log.run.first_event_time.is_none() => {
                    UnmatchedReason::NoWallClock
                }
                PathIdentity::Unspecified => UnmatchedReason::NoExecutorAtThatTime,
            }));
        }
        for (executor_index, run_indices) in run_indices_by_executor.iter().enumerate() {
            if let Some(run_index) = self.select_best_run(executor_index, run_indices)? {
                self.record_match(executor_index, run_index, MatchMethod::Path);
            }
        }
        Ok(())
    }

    /// Chooses among the runs whose paths all name one executor, such as the pods of several applications. Prefers the
    /// best fit among those with a compatible lifetime, or else the start that is nearest to the registration.
    fn select_best_run(&self, executor_index: usize, run_indices: &[usize]) -> io::Result<Option<usize>> {
        if run_indices.len() <= 1 {
            return Ok(run_indices.first().copied());
        }
        let executor = &self.application.executors[executor_index];
        let mut ranked_runs = Vec::new();
        for &run_index in run_indices {
            let log = &self.runs[run_index];
            let pauses = PauseIndex::new(self.store.load_pauses(run_index)?);
            let error = self.samples[executor_index].compute_error(log, &pauses, 0);
            let is_compatible = are_lifetimes_compatible(self.application, executor, log);
            let start_times = log.run.jvm_start_time.zip(executor.added_time);
            let distance = start_times.map_or(u64::MAX, |(start, added)| start.abs_diff(added));
            let fit = MatchCandidate { executor_index, run_index, error }.get_sort_key();
            let rank =
                (!is_compatible, if is_compatible { fit } else { distance }, Reverse(log.run.pause_count));
            ranked_runs.push((rank, run_index));
        }
        Ok(ranked_runs.into_iter().min().map(|(_, run_index)| run_index))
    }

    /// Accepts each candidate that is clearly better than its alternatives. That removes alternatives of other
    /// candidates, so it is repeated until nothing changes. Marks the runs that still have a candidate as ambiguous.
    fn match_by_time(&mut self, clocks: ClockAssumption) -> io::Result<()> {
        let mut candidates_by_run = Vec::with_capacity(self.runs.len());
        let mut candidates_by_executor = vec![Vec::new(); self.matches.len()];
        for run_index in 0..self.runs.len() {
            let candidates = self.list_candidates(run_index, clocks)?;
            for candidate in &candidates {
                candidates_by_executor[candidate.executor_index].push(*candidate);
            }
            candidates_by_run.push(candidates);
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for candidates in &candidates_by_run {
                let Some(best) = candidates.iter().find(|candidate| self.is_available(candidate)) else {
                    continue;
                };
                let mut alternatives =
                    (candidates.iter().chain(&candidates_by_executor[best.executor_index]))
                        .filter(|other| {
                            other.executor_index != best.executor_index || other.run_index != best.run_index
                        })
                        .filter(|other| self.is_available(other));
                if alternatives.all(|alternative| best.is_clearly_better_than(alternative)) {
                    self.record_match(best.executor_index, best.run_index, MatchMethod::Time);
                    has_changed = true;
                }
            }
        }
        for candidate in candidates_by_run.iter().flatten() {
            if self.is_available(candidate) {
                self.unmatched_reasons[candidate.run_index] = Some(UnmatchedReason::Ambiguous);
            }
        }
        Ok(())
    }

    /// Whether neither the executor nor the run of `candidate` has been matched.
    fn is_available(&self, candidate: &MatchCandidate) -> bool {
        self.matches[candidate.executor_index].is_none()
            && self.unmatched_reasons[candidate.run_index].is_some()
    }

    /// Returns the unmatched executors that can have written the run at `run_index`, best fit first. Returns at most
    /// [`MAX_CANDIDATES_PER_RUN`], and none unless the run's reason is `NoExecutorAtThatTime`.
    fn list_candidates(&self, run_index: usize, clocks: ClockAssumption) -> io::Result<Vec<MatchCandidate>> {
        if self.unmatched_reasons[run_index] != Some(UnmatchedReason::NoExecutorAtThatTime) {
            return Ok(Vec::new());
        }
        let pauses = PauseIndex::new(self.store.load_pauses(run_index)?);
        let executor_indices = (0..self.matches.len()).filter(|&index| self.matches[index].is_none());
        let mut candidates: Vec<MatchCandidate> = executor_indices
            .filter_map(|index| self.evaluate_pair(index, run_index, &pauses, clocks))
            .collect();
        candidates.sort_compactly_by_key(|candidate| (candidate.get_sort_key(), candidate.executor_index));
        candidates.truncate(MAX_CANDIDATES_PER_RUN);
        candidates.shrink_to_fit();
        Ok(candidates)
    }

    /// Returns the candidate for an executor and a run, with its error under the assumption `clocks`. Returns `None` if
    /// the executor cannot have written the run, whose pauses are `pauses`, or has too few paused tasks for a search.
    fn evaluate_pair(
        &self,
        executor_index: usize,
        run_index: usize,
        pauses: &PauseIndex,
        clocks: ClockAssumption,
    ) -> Option<MatchCandidate> {
        let log = &self.runs[run_index];
        let executor = &self.application.executors[executor_index];
        let sample = &self.samples[executor_index];
        let error = match clocks {
            ClockAssumption::Synchronized if are_lifetimes_compatible(self.application, executor, log) => {
                let registration_time = executor.added_time.filter(|_| !executor.is_driver()).unwrap_or(0);
                let error = sample.compute_error(log, pauses, 0);
                let startup_pause_time = pauses.compute_overlap(0..registration_time).total;
                if error >= Some(MIN_CONTRADICTING_ERROR) || startup_pause_time > MAX_STARTUP_PAUSE_TIME {
                    return None;
                }
                error
            }
            ClockAssumption::AnyOffset if sample.count_paused_tasks() >= MIN_PAUSED_TASKS_FOR_SEARCH => {
                let (_, error) = sample.search_offset(
                    log,
                    pauses,
                    ClockOffsetRange::new(self.application, executor, log),
                )?;
                Some((error <= MAX_SEARCHED_ERROR).then_some(error)?)
            }
            _ => return None,
        };
        Some(MatchCandidate { executor_index, run_index, error })
    }

    /// Returns the number of unmatched executors times the number of runs that fit none of them.
    fn count_remaining_pairs(&self) -> usize {
        let runs = self
            .unmatched_reasons
            .iter()
            .filter(|reason| **reason == Some(UnmatchedReason::NoExecutorAtThatTime));
        runs.count().saturating_mul(self.matches.iter().filter(|run_match| run_match.is_none()).count())
    }

    /// Returns each log that has no matched run, with the reason of its last run. The runs of a log are consecutive.
    fn list_unmatched_logs(&self) -> Vec<UnmatchedLog> {
        let runs_with_reasons: Vec<_> = self.runs.iter().zip(&self.unmatched_reasons).collect();
        let logs = runs_with_reasons.chunk_by(|(left, _), (right, _)| std::ptr::eq(left.jvm, right.jvm));
        let mut unmatched_logs = Vec::new();
        for log_runs in logs.filter(|log_runs| log_runs.iter().all(|(_, reason)| reason.is_some())) {
            if let Some((log, Some(reason))) = log_runs.last() {
                unmatched_logs.push(UnmatchedLog { jvm: log.jvm.name.clone(), reason: *reason });
            }
        }
        unmatched_logs
    }
}
