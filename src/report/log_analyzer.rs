//! [`LogAnalyzer`], which turns the events of one input into a [`JvmReport`] for the text, JSON and HTML formats.
//!
//! It passes each event to the parts of [`crate::analysis`]. With `--since` or `--until`, the statistics
//! and findings are computed only from the events inside the window.

use super::read::LogContents;
use super::window::WindowPosition;
use super::window_aggregator::WindowAggregator;
use super::{Error, Input};
use crate::analysis::TargetAnalysis;
use crate::analysis::chart::ChartRecorder;
use crate::analysis::cycles::CycleTracker;
use crate::analysis::pause_statistics::PauseStatistics;
use crate::analysis::quantiles::QuantileSketch;
use crate::analysis::summary::{SummaryInputs, build_summary};
use crate::event::Event;
use crate::render::JvmReport;
use crate::render::cycle_spool::CycleSpool;
use crate::render::pause_spool::PauseSpool;

/// The analysis of one input. Record all of its events, and then call [`LogAnalyzer::into_report`].
pub struct LogAnalyzer {
    /// `None` if the totals of the whole input are those of the report.
    window_aggregator: Option<WindowAggregator>,
    analysis: TargetAnalysis,
    pause_statistics: PauseStatistics,
    cycle_tracker: CycleTracker,
    /// `None` without `--cycles`.
    cycle_spool: Option<CycleSpool>,
    /// `None` if the output format has no charts.
    chart: Option<ChartRecorder>,
    /// `None` without `--spark-events`.
    pause_spool: Option<PauseSpool>,
}

impl LogAnalyzer {
    pub fn new(
        window_aggregator: Option<WindowAggregator>,
        cycle_spool: Option<CycleSpool>,
        chart: Option<ChartRecorder>,
        pause_spool: Option<PauseSpool>,
    ) -> LogAnalyzer {
        LogAnalyzer {
            window_aggregator,
            analysis: TargetAnalysis::default(),
            pause_statistics: PauseStatistics::default(),
            cycle_tracker: CycleTracker::default(),
            cycle_spool,
            chart,
            pause_spool,
        }
    }

    /// Passes the next event of the input to the window aggregator, the pause spool and the cycle tracker. Only an
    /// event inside the window updates the statistics and the chart, or adds a cycle to the spool. An event that begins
    /// a run ends the current one in any case.
    pub fn record_event(&mut self, event: &Event<'_>) {
        let mut position = WindowPosition::Inside;
        if let Some(aggregator) = &mut self.window_aggregator {
            // If the JVM was running at a bound of the window, the covered time extends to that bound.
            position = aggregator.classify_event(event, |bound| self.analysis.extend_coverage(bound));
            aggregator.record_event(event, position);
        }
        if let Some(pause_spool) = &mut self.pause_spool {
            pause_spool.record_event(event);
        }
        // The tracker needs every event, because a cycle that ends inside the window can start before it.
        if let Some(cycle_spool) = &mut self.cycle_spool
            && let Some(cycle) = self.cycle_tracker.record_event(event)
            && position == WindowPosition::Inside
        {
            cycle_spool.append_cycle(&cycle);
        }
        if let Some(chart) = &mut self.chart {
            match event {
                _ if position == WindowPosition::Inside => chart.record_event(event),
                _ if event.begins_run() => chart.end_run(),
                _ => {}
            }
        }
        if position == WindowPosition::Inside {
            self.pause_statistics.record_event(event, &self.analysis);
            self.analysis.record_event(event);
        } else if event.begins_run() {
            self.analysis.end_run();
        }
    }

    /// Returns the durations of the pauses that have been recorded inside the window.
    pub fn merge_pause_durations(&self) -> QuantileSketch {
        self.pause_statistics.merge_durations()
    }

    /// Builds the report of `input`, after recording the exit of `log`, which is the result of reading it to its end.
    /// Adds notes about the window and about damage. Fails if the cycles or pauses could not be spooled, or if the log
    /// lacks the window's clock.
    pub fn into_report(mut self, input: &Input, log: LogContents) -> Result<JvmReport, Error> {
        if let Some(cycle_spool) = &mut self.cycle_spool {
            cycle_spool.finish_writing().map_err(Error::Spool)?;
        }
        // The parser emits no exit at the end of a log without exit lines, because the JVM may still be running.
        if let Some((timestamp, reason)) = log.exit {
            self.record_event(&Event::JvmExit(timestamp, reason));
        }
        let snapshot = match &mut self.window_aggregator {
            Some(aggregator) => aggregator.build_final_snapshot(input, &log)?,
            None => log.snapshot,
        };
        let mut summary = build_summary(&SummaryInputs {
            labels: &input.labels,
            log_format: log.log_format,
            snapshot: &snapshot,
            analysis: &self.analysis,
            pause_statistics: &self.pause_statistics,
        });
        if let Some(note) = self.window_aggregator.as_ref().and_then(WindowAggregator::describe_window) {
            summary.notes.insert(0, note);
        }
        if log.is_damaged {
            summary.notes.insert(
                0,
                "A file of this log is damaged, so the values cover only a part of it.".to_owned(),
            );
        }
        let chart_data = self.chart.map(ChartRecorder::into_data);
        let runs = match self.pause_spool {
            Some(pause_spool) => {
                pause_spool.finish_writing(log.unfinished_pause_start).map_err(Error::Spool)?
            }
            None => Vec::new(),
        };
        Ok(JvmReport { summary, cycles: self.cycle_spool, chart_data, runs })
    }
}
