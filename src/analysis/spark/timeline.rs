//! [`SparkTimeline`]: a bounded sample of each executor's tasks and pauses, for the HTML report.
//!
//! A lane keeps its most paused tasks and its longest pauses individually. If it has more, it also has the totals of
//! equal intervals of time, the *columns*. The limits are divided among the lanes.

use std::ops::Range;

use super::pause_index::{PauseIndex, PauseInterval};
use super::schema::compare_executor_ids;
use super::top_list::TopList;
use crate::event::Nanos;
use crate::sorting::CompactSort;
use crate::spark::{Application, SparkTask};

/// The limit on lanes. Those with the most paused tasks and the longest pauses are kept.
const MAX_LANES: usize = 500;
/// The limit on individual tasks in all lanes. The same limit applies to pauses.
const MAX_TOTAL_MARKS: usize = 4000;
const MAX_MARKS_PER_LANE: usize = 400;
const MAX_TOTAL_COLUMNS: usize = 10_000;
const MAX_COLUMNS_PER_LANE: usize = 300;

/// One task of a lane.
#[derive(Clone, Debug)]
pub struct TimelineTask {
    pub task: SparkTask,
    pub stage_id: i64,
    pub stage_attempt: i64,
    /// `None` if the task is not measured.
    pub paused_time: Option<Nanos>,
}

/// The totals of one interval of a lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimelineColumn {
    pub has_task: bool,
    /// The share of the interval that is in pauses.
    pub paused_ratio: f32,
}

/// The tasks and pauses of one executor.
#[derive(Debug)]
pub struct Lane {
    pub executor_id: String,
    /// Whether the executor's log can show its pauses.
    pub is_measurable: bool,
    pub removal_time: Option<Nanos>,
    /// Most paused first.
    pub tasks: Vec<TimelineTask>,
    /// Longest first.
    pub pauses: Vec<PauseInterval>,
    /// Empty if `tasks` and `pauses` are complete.
    pub columns: Vec<TimelineColumn>,
}

/// The lanes of an application. All timestamps are on the driver's clock.
pub struct SparkTimeline {
    /// It is not empty.
    pub time_range: Range<Nanos>,
    /// The limit on the tasks of one lane, and on its pauses.
    pub max_marks_per_lane: usize,
    column_count: usize,
    lanes: TopList<Lane>,
}

/// The lane of the executor whose tasks are being visited.
pub(super) struct LaneBuilder {
    executor_index: usize,
    time_range: Range<Nanos>,
    task_count: usize,
    tasks: TopList<(SparkTask, Option<Nanos>)>,
    columns: Vec<TimelineColumn>,
}

impl LaneBuilder {
    /// Counts `task`, keeps it if it is among the most paused, and marks the columns that it overlaps.
    pub fn record_task(&mut self, task: &SparkTask, paused_time: Option<Nanos>) {
        self.task_count += 1;
        self.tasks.insert((paused_time.unwrap_or(0), task.get_duration()), (*task, paused_time));
        let indices = self.get_column_index(task.launch_time)..=self.get_column_index(task.finish_time);
        for column in &mut self.columns[indices] {
            column.has_task = true;
        }
    }

    fn get_column_width(&self) -> Nanos {
        (self.time_range.end - self.time_range.start).div_ceil(self.columns.len() as u64)
    }

    fn get_column_index(&self, time: Nanos) -> usize {
        let index = time.saturating_sub(self.time_range.start) / self.get_column_width();
        (index as usize).min(self.columns.len() - 1)
    }

    /// Sets each column's `paused_ratio` from `pauses`.
    fn record_pauses(&mut self, pauses: &PauseIndex) {
        let width = self.get_column_width();
        let mut start = self.time_range.start;
        for column in &mut self.columns {
            let end = start.saturating_add(width);
            column.paused_ratio = pauses.compute_overlap(start..end).total as f32 / width as f32;
            start = end;
        }
    }
}

impl SparkTimeline {
    /// Creates a timeline without lanes, whose limits suit the number of executors of `application`.
    pub fn new(application: &Application) -> SparkTimeline {
        let lane_count = application.executors.len().clamp(1, MAX_LANES);
        let range = application.time_range.clone().unwrap_or_default();
        let end = range.end.max(1);
        SparkTimeline {
            time_range: range.start.min(end - 1)..end,
            max_marks_per_lane: (MAX_TOTAL_MARKS / lane_count).min(MAX_MARKS_PER_LANE),
            column_count: (MAX_TOTAL_COLUMNS / lane_count).min(MAX_COLUMNS_PER_LANE),
            lanes: TopList::new(MAX_LANES),
        }
    }

    pub(super) fn start_lane(&self, executor_index: usize) -> LaneBuilder {
        LaneBuilder {
            executor_index,
            time_range: self.time_range.clone(),
            task_count: 0,
            tasks: TopList::new(self.max_marks_per_lane),
            columns: vec![TimelineColumn::default(); self.column_count],
        }
    }

    /// Adds the longest of `pauses` to the lane of `builder`, and stores the lane if it ranks among the [`MAX_LANES`]
    /// most paused. The lane keeps its columns only if it omits a task or a pause. `pauses` is `None` if they are
    /// unknown.
    pub(super) fn finish_lane(
        &mut self,
        mut builder: LaneBuilder,
        application: &Application,
        pauses: Option<&PauseIndex>,
    ) {
        let mut longest_pauses = TopList::new(self.max_marks_per_lane);
        let mut pause_count = 0;
        if let Some(pauses) = pauses {
            builder.record_pauses(pauses);
            let is_visible = |pause: &&PauseInterval| {
                pause.get_end() > self.time_range.start && pause.start < self.time_range.end
            };
            for pause in pauses.get_pauses().iter().filter(is_visible) {
                longest_pauses.insert((pause.duration, 0), *pause);
                pause_count += 1;
            }
        }
        let is_complete = builder.task_count.max(pause_count) <= self.max_marks_per_lane;
        let convert_task = |(task, paused_time): (SparkTask, Option<Nanos>)| {
            let stage = &application.stages[task.stage_index];
            TimelineTask { task, stage_id: stage.id, stage_attempt: stage.attempt, paused_time }
        };
        let executor = &application.executors[builder.executor_index];
        let lane = Lane {
            executor_id: executor.id.clone(),
            is_measurable: pauses.is_some(),
            removal_time: executor.removal.as_ref().map(|removal| removal.time),
            tasks: builder.tasks.into_items().into_iter().map(convert_task).collect(),
            pauses: longest_pauses.into_items(),
            columns: if is_complete { Vec::new() } else { builder.columns },
        };
        let most_paused_time = lane.tasks.first().and_then(|task| task.paused_time).unwrap_or(0);
        let longest_pause = lane.pauses.first().map_or(0, |pause| pause.duration);
        self.lanes.insert((most_paused_time.max(longest_pause), 0), lane);
    }

    /// Returns the lanes in the order of their executors' ids.
    pub fn list_lanes(&self) -> Vec<&Lane> {
        let mut lanes: Vec<&Lane> = self.lanes.iter().collect();
        lanes.sort_compactly_by(|left, right| compare_executor_ids(&left.executor_id, &right.executor_id));
        lanes
    }
}
