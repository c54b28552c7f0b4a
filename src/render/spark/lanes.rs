//! Lays out a [`SparkTimeline`] as SVG rectangles, with one image for each executor.
//!
//! Horizontal coordinates are percentages of the application's time range, so a lane fits any width without a script.
//! Tasks that run at the same time get separate rows, and the pauses are in a strip below them.

use std::ops::Range;

use crate::analysis::formatting::{
    format_count, format_percentage, format_rounded_duration, format_timestamp,
};
use crate::analysis::spark::timeline::{Lane, SparkTimeline, TimelineColumn, TimelineTask};
use crate::analysis::spark::{GC_BOUND_RATIO, format_stage_id};
use crate::escape::escape_unprintable;
use crate::event::{Nanos, Time};
use crate::sorting::CompactSort;

/// Further concurrent tasks are drawn over those of the last row.
const MAX_TASK_ROWS: usize = 8;
const TASK_ROW_PIXELS: usize = 12;
const PAUSE_STRIP_PIXELS: usize = 10;
const AXIS_INTERVAL_COUNT: u64 = 4;

/// One rectangle of a lane.
pub struct LaneMark {
    /// Its class in the style sheet.
    pub class: &'static str,
    pub x_percent: f64,
    pub width_percent: f64,
    pub y_pixels: usize,
    pub height_pixels: usize,
    /// Empty for a mark without a tooltip.
    pub tooltip: String,
}

/// The image of one executor.
pub struct LaneImage {
    pub executor_id: String,
    pub is_measurable: bool,
    pub height_pixels: usize,
    /// In the order of drawing.
    pub marks: Vec<LaneMark>,
}

/// The lanes of all executors, with their axis and caption.
pub struct TimelineChart {
    pub lanes: Vec<LaneImage>,
    /// The elapsed times at equal intervals, from the start to the end.
    pub axis_labels: Vec<String>,
    pub caption: String,
}

impl TimelineChart {
    /// Draws the lanes of `timeline`, with an axis and a caption that says what they omit. `executor_count` includes
    /// the executors that have no lane.
    pub fn new(timeline: &SparkTimeline, executor_count: usize) -> TimelineChart {
        let time_range = &timeline.time_range;
        let lanes = timeline.list_lanes();
        let mut caption = format!("Elapsed time since {}.", format_wall_time(time_range.start));
        if lanes.iter().any(|lane| !lane.columns.is_empty()) {
            let limit = timeline.max_marks_per_lane;
            caption += &format!(
                " A lane shows at most its {limit} most paused tasks and its {limit} longest pauses. Pale bars summarize \
                 the rest."
            );
        }
        if lanes.len() < executor_count {
            let omitted_count = (executor_count - lanes.len()) as u64;
            caption +=
                &format!(" There is no lane for {}.", format_count(omitted_count, "less paused executor"));
        }
        let axis_step = (time_range.end - time_range.start) / AXIS_INTERVAL_COUNT;
        TimelineChart {
            lanes: lanes.into_iter().map(|lane| draw_lane(lane, time_range)).collect(),
            axis_labels: (0..=AXIS_INTERVAL_COUNT)
                .map(|index| format_rounded_duration(index * axis_step))
                .collect(),
            caption,
        }
    }
}

fn format_wall_time(wall: Nanos) -> String {
    format_timestamp(Time::from_wall_time(wall))
}

/// Lays out the marks of `lane` within `time_range`: its columns, then its tasks, its pauses and its removal.
fn draw_lane(lane: &Lane, time_range: &Range<Nanos>) -> LaneImage {
    let create_mark = |class, time: Range<Nanos>, pixels: Range<usize>, tooltip| {
        let convert_time = |time: Nanos| {
            let elapsed = time.clamp(time_range.start, time_range.end) - time_range.start;
            100.0 * elapsed as f64 / (time_range.end - time_range.start) as f64
        };
        let x_percent = convert_time(time.start);
        let width_percent = convert_time(time.end) - x_percent;
        LaneMark {
            class,
            x_percent,
            width_percent,
            y_pixels: pixels.start,
            height_pixels: pixels.len(),
            tooltip,
        }
    };
    let tasks_with_rows = assign_rows(&lane.tasks);
    let row_count = tasks_with_rows.iter().map(|(_, row)| row + 1).max().unwrap_or(1);
    let strip_top = row_count * TASK_ROW_PIXELS;
    let height_pixels = strip_top + PAUSE_STRIP_PIXELS;

    let mut marks = draw_columns(&lane.columns, strip_top);
    for (shown, row) in tasks_with_rows {
        let is_gc_bound = shown
            .paused_time
            .is_some_and(|time| time as f64 > shown.task.get_duration() as f64 * GC_BOUND_RATIO);
        let class = if is_gc_bound { "bound-task" } else { "task" };
        let pixels = row * TASK_ROW_PIXELS..(row + 1) * TASK_ROW_PIXELS - 1;
        marks.push(create_mark(
            class,
            shown.task.launch_time..shown.task.finish_time,
            pixels,
            describe_task(shown),
        ));
    }
    // The longest pauses are drawn last, so that their tooltips are reachable.
    for pause in lane.pauses.iter().rev() {
        let tooltip = format!(
            "Pause of {} at {}",
            format_rounded_duration(pause.duration),
            format_wall_time(pause.start)
        );
        marks.push(create_mark("pause", pause.start..pause.get_end(), strip_top..height_pixels, tooltip));
    }
    if let Some(time) = lane.removal_time {
        let tooltip = format!("Removed at {}", format_wall_time(time));
        marks.push(create_mark("removal", time..time, 0..height_pixels, tooltip));
    }
    let executor_id = escape_unprintable(&lane.executor_id).into_owned();
    LaneImage { executor_id, is_measurable: lane.is_measurable, height_pixels, marks }
}

/// Returns `tasks` in order of their launch, each with the first row that is free at that time. If none is free, a task
/// gets the last row.
fn assign_rows(tasks: &[TimelineTask]) -> Vec<(&TimelineTask, usize)> {
    let mut tasks: Vec<&TimelineTask> = tasks.iter().collect();
    tasks.sort_compactly_by_key(|shown| (shown.task.launch_time, shown.task.id));
    let mut row_ends = [0; MAX_TASK_ROWS];
    let assign_row = |shown: &TimelineTask| {
        let task = &shown.task;
        // The driver launches a core's next task slightly before it records the finish of the previous one.
        let tolerance = task.get_duration() / 10;
        let free_row = row_ends.iter().position(|&end| end <= task.launch_time.saturating_add(tolerance));
        let row = free_row.unwrap_or(MAX_TASK_ROWS - 1);
        row_ends[row] = task.finish_time;
        row
    };
    let rows: Vec<usize> = tasks.iter().copied().map(assign_row).collect();
    tasks.into_iter().zip(rows).collect()
}

/// Draws a bar for each sequence of columns with tasks, and a bar in the pause strip whose height is a column's
/// paused share.
fn draw_columns(columns: &[TimelineColumn], strip_top: usize) -> Vec<LaneMark> {
    let column_percent = 100.0 / columns.len() as f64;
    let mut marks = Vec::new();
    let mut draw_bars = |class, bottom: usize, get_height: &dyn Fn(&TimelineColumn) -> usize| {
        let mut x_percent = 0.0;
        for group in columns.chunk_by(|left, right| get_height(left) == get_height(right)) {
            let width_percent = group.len() as f64 * column_percent;
            if let height_pixels @ 1.. = get_height(&group[0]) {
                let y_pixels = bottom - height_pixels;
                marks.push(LaneMark {
                    class,
                    x_percent,
                    width_percent,
                    y_pixels,
                    height_pixels,
                    tooltip: String::new(),
                });
            }
            x_percent += width_percent;
        }
    };
    draw_bars("other-tasks", strip_top - 1, &|column| if column.has_task { strip_top - 1 } else { 0 });
    draw_bars("other-pauses", strip_top + PAUSE_STRIP_PIXELS, &|column| {
        (column.paused_ratio.min(1.0) * PAUSE_STRIP_PIXELS as f32).ceil() as usize
    });
    marks
}

/// Returns the tooltip of a task: its id, stage and duration, and its paused time if it is measured.
fn describe_task(shown: &TimelineTask) -> String {
    let duration = shown.task.get_duration();
    let pauses = shown.paused_time.map_or_default(|time| {
        let ratio = time as f64 / duration.max(1) as f64;
        format!(", paused for {} ({})", format_rounded_duration(time), format_percentage(ratio))
    });
    let stage_id = format_stage_id(shown.stage_id, shown.stage_attempt);
    format!("Task {} of stage {stage_id}: {}{pauses}", shown.task.id, format_rounded_duration(duration))
}
