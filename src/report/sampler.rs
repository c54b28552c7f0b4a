//! [`MetricSampler`], which computes the metrics that Prometheus would have scraped while a log was written.
//!
//! It samples the totals on the log's wall clock: 1 ms before the first event, then at every step, and at
//! the last event. The timestamps of the samples are strictly increasing.
//!
//! A *gap* is the time between two events in which a sample is due. Its samples are taken only after further events
//! have been read, so that one date that is far ahead of its neighbours moves no sample.

use std::collections::VecDeque;
use std::sync::Arc;

use super::read::LogContents;
use super::window::{TimeWindow, WindowPosition, get_event_timestamp};
use super::window_aggregator::WindowAggregator;
use super::{Error, Input};
use crate::analysis::jdk::JdkInfo;
use crate::config::MetricsConfig;
use crate::event::{Event, MILLISECOND, Nanos};
use crate::metrics::LabeledSnapshot;
use crate::render::openmetrics::MetricHistory;
use crate::render::spool::Spool;
use crate::stats::Snapshot;

/// The limit of consecutive samples between two events of a run. A damaged timestamp can jump by decades.
const MAX_IDLE_SAMPLES: u64 = 1000;
/// The limit of consecutive samples before a JVM's start. Between two runs there was no JVM to scrape, so
/// one sample is enough to show the final totals of the previous run.
const MAX_SAMPLES_BETWEEN_RUNS: u64 = 1;

/// How many gaps can still be disproved. One wrong date can end two: those before the start and the end of its pause.
const MAX_PENDING_GAPS: usize = 2;

/// The sampler's progress, in wall-clock time.
#[derive(Clone, Copy, Default)]
struct SamplerClock {
    /// The time of the latest sample, which can be pending. `None` until an event has had a wall-clock time.
    sample_time: Option<Nanos>,
    /// The highest time of the events inside the window.
    event_time: Nanos,
}

/// A gap whose samples have not been taken.
struct PendingGap {
    /// The clock before the gap.
    start: SamplerClock,
    /// The time of the event after the gap.
    end_time: Nanos,
    max_sample_count: u64,
    /// The totals during the gap.
    aggregator: WindowAggregator,
}

impl PendingGap {
    /// Returns the last time before `end_time` that is a whole number of `step`s after the previous sample. Without a
    /// previous sample, returns 1 ms before `end_time`.
    fn get_last_sample_time(&self, step: Nanos) -> Nanos {
        match self.start.sample_time {
            Some(previous_time) => previous_time + (self.end_time - previous_time - 1) / step * step,
            // The first sample has zero counters, so that `increase()` includes the first event.
            None => self.end_time.saturating_sub(MILLISECOND),
        }
    }
}

/// The sampler of one input. Record all of its events, and then call [`MetricSampler::into_history`].
pub struct MetricSampler<'a> {
    aggregator: WindowAggregator,
    metrics_config: &'a MetricsConfig,
    labels: Arc<[(String, String)]>,
    /// The interval between two samples.
    step: Nanos,
    clock: SamplerClock,
    /// The latest gaps, oldest first.
    pending_gaps: VecDeque<PendingGap>,
    /// Whether an event of GC activity inside the window had no wall-clock time.
    has_event_without_wall_clock: bool,
    history: MetricHistory,
}

impl<'a> MetricSampler<'a> {
    /// Creates a sampler for the events of `input` inside `window`. It takes a sample every `step`, which
    /// must be at least 1 ms, and stores the samples in `spool`.
    pub fn new(
        input: &Input,
        window: TimeWindow,
        metrics_config: &'a MetricsConfig,
        spool: &Spool,
        step: Nanos,
    ) -> MetricSampler<'a> {
        MetricSampler {
            aggregator: WindowAggregator::new(window, metrics_config),
            metrics_config,
            labels: input.labels.clone().into(),
            step,
            clock: SamplerClock::default(),
            pending_gaps: VecDeque::new(),
            has_event_without_wall_clock: false,
            history: MetricHistory::new(spool),
        }
    }

    /// Schedules the samples that are due before `event`, and then counts it.
    #[inline(always)]
    pub fn record_event(&mut self, event: &Event<'_>) {
        let position = self.aggregator.classify_event(event, |_| {});
        if position == WindowPosition::Inside
            && let Some(timestamp) = get_event_timestamp(event)
        {
            let is_jvm_start = matches!(event, Event::JvmStart(_));
            match timestamp.get_wall_time() {
                Some(event_time) => {
                    let max_sample_count =
                        if is_jvm_start { MAX_SAMPLES_BETWEEN_RUNS } else { MAX_IDLE_SAMPLES };
                    self.advance_clock(event_time, max_sample_count);
                }
                // JDK 8's header has no timestamp even if the rest of the log has.
                None => self.has_event_without_wall_clock |= !is_jvm_start,
            }
        }
        self.aggregator.record_event(event, position);
    }

    /// Moves the clock to `event_time`, unless that is earlier, and adds a gap if a sample is due before it. If
    /// `event_time` is earlier by more than one step, first discards the gaps that it disproves.
    #[inline]
    fn advance_clock(&mut self, event_time: Nanos, max_sample_count: u64) {
        if event_time.saturating_add(self.step) < self.clock.event_time {
            self.discard_disproved_gaps(event_time);
        }
        if event_time <= self.clock.event_time {
            return;
        }
        if self.clock.sample_time.is_none_or(|sample_time| event_time - sample_time > self.step) {
            self.add_gap(event_time, max_sample_count);
        }
        self.clock.event_time = event_time;
    }

    /// Discards the pending gap that contains `event_time` plus one step, and those after it, and resets the clock to
    /// that gap's start. The date that ended it was wrong.
    #[cold]
    fn discard_disproved_gaps(&mut self, event_time: Nanos) {
        let is_disproved = |gap: &PendingGap| {
            (gap.start.event_time..gap.end_time).contains(&event_time.saturating_add(self.step))
        };
        if let Some(index) = self.pending_gaps.iter().position(is_disproved) {
            self.clock = self.pending_gaps[index].start;
            self.pending_gaps.truncate(index);
        }
    }

    /// Adds the gap that ends at `end_time`, and advances `sample_time` to its last sample. Takes the samples of the
    /// oldest pending gap if there are too many.
    #[cold]
    fn add_gap(&mut self, end_time: Nanos, max_sample_count: u64) {
        let gap =
            PendingGap { start: self.clock, end_time, max_sample_count, aggregator: self.aggregator.clone() };
        self.clock.sample_time = Some(gap.get_last_sample_time(self.step));
        self.pending_gaps.push_back(gap);
        if self.pending_gaps.len() > MAX_PENDING_GAPS {
            self.sample_oldest_gap();
        }
    }

    /// Removes the oldest pending gap, and takes at most `max_sample_count` of its samples and then its last one.
    fn sample_oldest_gap(&mut self) {
        let Some(gap) = self.pending_gaps.pop_front() else { return };
        let last_sample_time = gap.get_last_sample_time(self.step);
        let step = self.step;
        let sample_times =
            std::iter::successors(gap.start.sample_time, |time| time.checked_add(step)).skip(1);
        for sample_time in
            sample_times.take_while(|time| *time < last_sample_time).take(gap.max_sample_count as usize)
        {
            self.append_sample(sample_time, gap.aggregator.build_snapshot(sample_time));
        }
        self.append_sample(last_sample_time, gap.aggregator.build_snapshot(last_sample_time));
    }

    fn append_sample(&mut self, sample_time: Nanos, snapshot: Snapshot) {
        let subject = LabeledSnapshot::new(Arc::clone(&self.labels), snapshot, self.metrics_config);
        self.history.append_sample(sample_time, &subject);
    }

    /// Takes the last sample, which has the final totals, and returns all samples. `log` is the result of reading
    /// `input` to its end. Fails if the log lacks the window's clock or has GC events but no wall clock, or if the
    /// spool has failed.
    pub fn into_history(mut self, input: &Input, log: &LogContents) -> Result<MetricHistory, Error> {
        self.aggregator.finish_input(input, log)?;
        while !self.pending_gaps.is_empty() {
            self.sample_oldest_gap();
        }
        if let Some(previous_sample_time) = self.clock.sample_time {
            // The output's timestamps have a resolution of 1 ms, and must not repeat.
            let min_sample_time = previous_sample_time.saturating_add(MILLISECOND);
            let sample_time = self.clock.event_time.max(min_sample_time);
            self.append_sample(sample_time, self.aggregator.build_snapshot(sample_time));
        } else if self.has_event_without_wall_clock {
            let jdk = JdkInfo::from_gauges(&log.snapshot.gauges, log.log_format);
            return Err(Error::MissingWallClock {
                input_name: input.get_name().to_owned(),
                recommendation: jdk.get_clock_recommendation(),
            });
        }
        self.history.finish_writing().map_err(Error::Spool)?;
        Ok(self.history)
    }
}
