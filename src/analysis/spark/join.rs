//! Computes each task's overlap with the pauses of its executor, and sums the results by stage and by executor.
//!
//! A task is *measured* if its executor's log can show its pauses. The pause time of other tasks is unknown, not zero.
//! All timestamps in the result are on the driver's clock.

use std::io;

use super::clock::{ClockComparison, ClockOffsetRange, Offset, shift_time};
use super::matching::Matching;
use super::pause_index::{PauseIndex, PauseInterval};
use super::schema::MatchMethod;
use super::timeline::SparkTimeline;
use super::{GcRun, LoggedRun, RecordStore};
use crate::event::{ExitReason, Nanos, SECOND};
use crate::spark::{Application, Executor, RemovalCause, SparkTask, TaskOutcome};

/// From this share of its time in pauses, a task or a stage is GC-bound. Spark's UI highlights the same share.
pub const GC_BOUND_RATIO: f64 = 0.1;
/// A task's launch must be this much later than an event in a log to be certainly after it.
const ORDER_TOLERANCE: Nanos = SECOND;

/// A measured task.
#[derive(Clone, Copy, Debug)]
pub struct PausedTask {
    pub task: SparkTask,
    pub paused_time: Nanos,
}

/// The totals of the tasks of one stage or executor.
#[derive(Clone, Debug, Default)]
pub struct TaskTotals {
    pub task_count: u64,
    pub task_time: Nanos,
    /// The sum of Spark's own `JVM GC Time`.
    pub jvm_gc_time: Nanos,
    pub measured_task_count: u64,
    pub measured_task_time: Nanos,
    pub paused_time: Nanos,
    /// The number of tasks that reach [`GC_BOUND_RATIO`].
    pub gc_bound_task_count: u64,
    pub first_launch_time: Option<Nanos>,
    pub last_finish_time: Nanos,
    /// `None` if no task was paused.
    pub most_paused_task: Option<PausedTask>,
}

impl TaskTotals {
    /// Adds `task` to the totals. `paused_time` is `None` if it is not measured.
    fn record_task(&mut self, task: &SparkTask, paused_time: Option<Nanos>) {
        let duration = task.get_duration();
        self.task_count += 1;
        self.task_time = self.task_time.saturating_add(duration);
        self.jvm_gc_time = self.jvm_gc_time.saturating_add(task.jvm_gc_time.unwrap_or(0));
        self.first_launch_time =
            Some(self.first_launch_time.map_or(task.launch_time, |time| time.min(task.launch_time)));
        self.last_finish_time = self.last_finish_time.max(task.finish_time);
        let Some(paused_time) = paused_time else { return };
        self.measured_task_count += 1;
        self.measured_task_time = self.measured_task_time.saturating_add(duration);
        self.paused_time = self.paused_time.saturating_add(paused_time);
        self.gc_bound_task_count += u64::from(paused_time as f64 > duration as f64 * GC_BOUND_RATIO);
        if paused_time > self.most_paused_task.map_or(0, |task| task.paused_time) {
            self.most_paused_task = Some(PausedTask { task: *task, paused_time });
        }
    }

    /// Returns the paused time of the measured tasks, or `None` if no task is measured.
    pub fn get_paused_time(&self) -> Option<Nanos> {
        (self.measured_task_count > 0).then_some(self.paused_time)
    }

    /// Returns the share of the measured tasks' time in pauses, or `None` if they have no time.
    pub fn get_paused_ratio(&self) -> Option<f64> {
        (self.measured_task_time > 0).then(|| self.paused_time as f64 / self.measured_task_time as f64)
    }
}

/// One executor with what its log shows.
pub struct JoinedExecutor<'a> {
    pub executor: &'a Executor,
    pub log: Option<LoggedRun<'a>>,
    pub match_method: Option<MatchMethod>,
    pub clock: ClockComparison,
    /// Whether the log can show the pauses of any task.
    pub is_measurable: bool,
    pub totals: TaskTotals,
    /// The longest of the tasks that failed with the executor.
    pub failed_task: Option<SparkTask>,
    /// The pause time in the period without heartbeats that caused its removal.
    pub silent_pause_time: Option<Nanos>,
}

impl JoinedExecutor<'_> {
    /// Returns how its log ends, or `None` if it has no log.
    pub fn get_exit_reason(&self) -> Option<ExitReason> {
        self.log.map(|log| log.run.exit_reason.unwrap_or(ExitReason::Unknown))
    }
}

/// An application with the pause time of its stages and executors.
pub struct ApplicationJoin<'a> {
    pub application: &'a Application,
    /// In the order of [`Application::executors`].
    pub executors: Vec<JoinedExecutor<'a>>,
    /// In the order of [`Application::stages`].
    pub stage_totals: Vec<TaskTotals>,
    pub totals: TaskTotals,
}

/// Joins the tasks of each executor with the run that `matching` assigns to it. Corrects the run's clock if necessary,
/// and adds a lane for each executor to `timeline` if there is one.
pub fn join_application<'a>(
    application: &'a Application,
    runs: &[LoggedRun<'a>],
    matching: &Matching,
    store: &dyn RecordStore,
    mut timeline: Option<&mut SparkTimeline>,
) -> io::Result<ApplicationJoin<'a>> {
    let mut join = ApplicationJoin {
        application,
        executors: Vec::with_capacity(application.executors.len()),
        stage_totals: vec![TaskTotals::default(); application.stages.len()],
        totals: TaskTotals::default(),
    };
    for (index, executor) in application.executors.iter().enumerate() {
        let run_match = matching.matches[index];
        let mut clock = ClockComparison::Agrees;
        let mut pauses = None;
        if let Some(run_match) = run_match
            && let log = &runs[run_match.run_index]
            && log.jvm.pauses_are_logged
            && !log.run.lacks_wall_clock()
        {
            let logged_pauses = PauseIndex::new(store.load_pauses(run_match.run_index)?);
            let bounds = ClockOffsetRange::new(application, executor, log);
            clock = matching.samples[index].compare_clocks(log, &logged_pauses, bounds);
            pauses = clock
                .get_offset()
                .map(|offset| ExecutorPauses::new(executor, log.run, logged_pauses, offset));
        }
        let mut joined = JoinedExecutor {
            executor,
            log: run_match.map(|run_match| runs[run_match.run_index]),
            match_method: run_match.map(|run_match| run_match.method),
            clock,
            is_measurable: pauses.is_some(),
            totals: TaskTotals::default(),
            failed_task: None,
            silent_pause_time: pauses.as_ref().and_then(|pauses| pauses.compute_silent_pause_time(executor)),
        };
        let mut lane = timeline.as_ref().map(|timeline| timeline.start_lane(index));
        store.visit_tasks(index, &mut |task| {
            let paused_time = pauses.as_ref().and_then(|pauses| pauses.compute_paused_time(task));
            join.totals.record_task(task, paused_time);
            join.stage_totals[task.stage_index].record_task(task, paused_time);
            joined.totals.record_task(task, paused_time);
            let is_longest_failure =
                joined.failed_task.is_none_or(|other| other.get_duration() < task.get_duration());
            if task.outcome == TaskOutcome::ExecutorFailed && is_longest_failure {
                joined.failed_task = Some(*task);
            }
            if let Some(lane) = &mut lane {
                lane.record_task(task, paused_time);
            }
        })?;
        if let Some((timeline, lane)) = timeline.as_deref_mut().zip(lane) {
            timeline.finish_lane(lane, application, pauses.as_ref().map(|pauses| &pauses.index));
        }
        join.executors.push(joined);
    }
    Ok(join)
}

/// The pauses of one executor, on the driver's clock.
struct ExecutorPauses {
    index: PauseIndex,
    /// The pauses before this time are not in the log. It is 0 if the log has the JVM's start.
    logged_from: Nanos,
    /// The time of the log's last event, unless it is the JVM's exit.
    logged_until: Option<Nanos>,
}

impl ExecutorPauses {
    /// Subtracts `offset` from the times of `logged_pauses`, and adds the pause in which `executor` was lost.
    fn new(executor: &Executor, run: &GcRun, logged_pauses: PauseIndex, offset: Offset) -> ExecutorPauses {
        let convert_time = |log_time| shift_time(log_time, -offset);
        let mut pauses = logged_pauses.into_pauses();
        for pause in &mut pauses {
            pause.start = convert_time(pause.start);
        }
        let unfinished_start =
            run.unfinished_pause_start.and_then(|start| start.get_wall_time()).map(convert_time);
        // A log that was copied during a pause also ends in one, but its executor then goes on to run tasks.
        if let Some((start, removal)) = unfinished_start.zip(executor.removal.as_ref())
            && executor.last_success_launch_time <= Some(start.saturating_add(ORDER_TOLERANCE))
        {
            let duration = removal.last_report_time.saturating_sub(start);
            pauses.push(PauseInterval { start, duration, is_cycle_pause: false });
        }
        ExecutorPauses {
            index: PauseIndex::new(pauses),
            logged_from: run.first_event_time.filter(|_| !run.has_start).map_or(0, convert_time),
            logged_until: run
                .last_event_time
                .filter(|_| run.exit_reason != Some(ExitReason::CleanExit))
                .map(convert_time),
        }
    }

    /// Returns the overlap of `task` with the pauses, or `None` if the log does not cover the task.
    fn compute_paused_time(&self, task: &SparkTask) -> Option<Nanos> {
        // A log is silent while there is no GC. Only a task that reports GC shows that the log has ended early.
        let is_after_log =
            self.logged_until.is_some_and(|end| task.launch_time > end.saturating_add(ORDER_TOLERANCE))
                && task.jvm_gc_time > Some(0);
        let is_covered = task.finish_time >= self.logged_from && !is_after_log;
        is_covered.then(|| self.index.compute_overlap(task.launch_time..task.finish_time).total)
    }

    /// Returns the pause time in the period without heartbeats before the removal of `executor`, or `None` unless a
    /// heartbeat timeout removed it.
    fn compute_silent_pause_time(&self, executor: &Executor) -> Option<Nanos> {
        let removal = executor.removal.as_ref()?;
        let RemovalCause::HeartbeatTimeout(silence) = removal.cause else { return None };
        Some(self.index.compute_overlap(removal.time.saturating_sub(silence)..removal.time).total)
    }
}
