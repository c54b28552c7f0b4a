//! [`ReportJob`], which reads one set of inputs in parallel and passes their events to the consumers of a format.
//!
//! An input is read once, unless it has concurrent JVMs, which are analysed separately in a second pass. If `--fail-if`
//! needs the analysis and the format does not, both consume the same events.

use std::path::Path;

use parking_lot::Mutex;

use super::batch::read_gc_logs;
use super::log_analyzer::LogAnalyzer;
use super::read::{LogContents, ReadUpdate};
use super::sampler::MetricSampler;
use super::unread_files::UnreadFileLog;
use super::window::TimeWindow;
use super::window_aggregator::WindowAggregator;
use super::{Error, Input, ReportArguments, ReportFormat};
use crate::analysis::chart::ChartRecorder;
use crate::analysis::comparison::JvmPool;
use crate::analysis::jvm_sequences::{JvmSequenceFinder, JvmSequences};
use crate::analysis::quantiles::QuantileSketch;
use crate::analysis::summary::get_sort_key;
use crate::config::{Limits, MetricsConfig};
use crate::engine::target::{Observer, PollContext};
use crate::event::{Event, Nanos};
use crate::metrics::LabeledSnapshot;
use crate::render::JvmReport;
use crate::render::cycle_spool::CycleSpool;
use crate::render::html::choose_chart_points;
use crate::render::openmetrics::MetricHistory;
use crate::render::pause_spool::PauseSpool;
use crate::render::spool::Spool;
use crate::sorting::CompactSort;

const MIXED_JVMS_NOTE: &str = "Several JVMs wrote to this stream at the same time, and these values mix them. \
    Save the stream to a file and report on that to see each JVM.";

/// The inputs of a report or of its baseline, and the settings and storage that they share.
pub struct ReportJob<'a> {
    arguments: &'a ReportArguments,
    inputs: Vec<Input>,
    metrics_config: MetricsConfig,
    window: TimeWindow,
    spool: Spool,
    unread_files: &'a UnreadFileLog,
    analyses: Mutex<JobAnalyses>,
}

/// The analyses of the inputs of one job.
#[derive(Default)]
pub struct JobAnalyses {
    pub reports: Vec<JvmReport>,
    /// The durations of the pauses of all `reports`.
    pause_durations: QuantileSketch,
}

impl JobAnalyses {
    /// Returns the JVMs as one side of a comparison.
    pub fn to_pool(&self) -> JvmPool<'_> {
        let summaries = self.reports.iter().map(|report| &report.summary).collect();
        JvmPool { summaries, pause_durations: &self.pause_durations }
    }
}

impl<'a> ReportJob<'a> {
    /// Creates a job that selects the events of `inputs` inside `window`, and adds their errors to `unread_files`.
    /// Fails if a limit in `arguments` is out of range.
    pub fn new(
        arguments: &'a ReportArguments,
        inputs: Vec<Input>,
        window: TimeWindow,
        unread_files: &'a UnreadFileLog,
    ) -> Result<ReportJob<'a>, Error> {
        let limits = arguments.limits.override_limits(Limits::default());
        Ok(ReportJob {
            arguments,
            inputs,
            metrics_config: MetricsConfig::new(arguments.detail, None, limits)?,
            window,
            spool: Spool::default(),
            unread_files,
            analyses: Mutex::default(),
        })
    }

    /// Reads and analyses every input. [`Self::into_analyses`] returns the results.
    pub fn analyze_inputs(&self) -> Result<(), Error> {
        read_gc_logs(
            &self.inputs,
            &self.metrics_config,
            self.unread_files,
            |input, context, on_progress| self.analyze_input(input, context, None, on_progress).map(drop),
        )?;
        Ok(())
    }

    /// Reads every input, and returns its metrics at the end of the log or of the window.
    pub fn aggregate_inputs(&self) -> Result<Vec<LabeledSnapshot>, Error> {
        read_gc_logs(&self.inputs, &self.metrics_config, self.unread_files, |input, context, on_progress| {
            let snapshot = match self.create_aggregator_if_bounded() {
                Some(mut aggregator) => {
                    let mut on_event = |event: &Event<'_>| {
                        let position = aggregator.classify_event(event, |_| {});
                        aggregator.record_event(event, position);
                    };
                    let log = self.read_for_metrics(input, context, Some(&mut on_event), on_progress)?;
                    aggregator.build_final_snapshot(input, &log)?
                }
                None => self.read_for_metrics(input, context, None, on_progress)?.snapshot,
            };
            Ok(LabeledSnapshot::new(input.labels.clone().into(), snapshot, &self.metrics_config))
        })
    }

    /// Reads every input, and returns its metrics at intervals of `--step`.
    pub fn sample_inputs(&self) -> Result<Vec<MetricHistory>, Error> {
        let step = Nanos::try_from(self.arguments.step.as_nanos()).unwrap_or(Nanos::MAX);
        read_gc_logs(&self.inputs, &self.metrics_config, self.unread_files, |input, context, on_progress| {
            let mut sampler = MetricSampler::new(input, self.window, &self.metrics_config, &self.spool, step);
            let log = self.read_for_metrics(
                input,
                context,
                Some(&mut |event| sampler.record_event(event)),
                on_progress,
            )?;
            sampler.into_history(input, &log)
        })
    }

    /// Returns the analyses of the inputs that have been read, with the worst JVM first.
    pub fn into_analyses(self) -> JobAnalyses {
        let mut analyses = self.analyses.into_inner();
        // The name breaks ties, because the threads finish in any order.
        analyses
            .reports
            .sort_compactly_by_key(|report| (get_sort_key(&report.summary), report.summary.name.clone()));
        analyses
    }

    /// Reads `input` as [`Input::read_log`] does. With `--fail-if`, also analyses it.
    fn read_for_metrics(
        &self,
        input: &Input,
        context: &mut PollContext,
        observer: Option<&mut Observer<'_>>,
        on_progress: &dyn Fn(ReadUpdate),
    ) -> Result<LogContents, Error> {
        if self.arguments.conditions.is_empty() {
            input.read_log(context, observer, on_progress)
        } else {
            self.analyze_input(input, context, observer, on_progress)
        }
    }

    /// Reads `input` as [`Input::read_log`] does, and adds its analysis to `analyses`. If it has concurrent JVMs, reads
    /// it again and adds one analysis for each sequence. If it cannot be read again, adds the mixed analysis with
    /// [`MIXED_JVMS_NOTE`].
    fn analyze_input(
        &self,
        input: &Input,
        context: &mut PollContext,
        mut observer: Option<&mut Observer<'_>>,
        on_progress: &dyn Fn(ReadUpdate),
    ) -> Result<LogContents, Error> {
        let mut analyzer = self.create_analyzer(self.create_aggregator_if_bounded());
        let mut finder = JvmSequenceFinder::default();
        let mut on_event = |event: &Event<'_>| {
            analyzer.record_event(event);
            finder.record_event(event);
            if let Some(observer) = &mut observer {
                observer(event);
            }
        };
        let log = input.read_log(context, Some(&mut on_event), on_progress)?;
        match finder.into_sequences() {
            None => self.add_report(analyzer, input, log.clone(), None)?,
            Some(sequences) if input.can_be_read_again() => {
                self.analyze_sequences(input, context, sequences)?
            }
            Some(_) => self.add_report(analyzer, input, log.clone(), Some(MIXED_JVMS_NOTE))?,
        }
        Ok(log)
    }

    /// Reads `input` again, and adds an analysis of each of its `sequences` to `analyses`.
    fn analyze_sequences(
        &self,
        input: &Input,
        context: &mut PollContext,
        mut sequences: JvmSequences,
    ) -> Result<(), Error> {
        let names = sequences.list_names();
        let create_analyzer =
            |_| self.create_analyzer(Some(WindowAggregator::new(self.window, &self.metrics_config)));
        let mut analyzers: Vec<LogAnalyzer> = names.iter().map(create_analyzer).collect();
        let mut on_event = |event: &Event<'_>| {
            if let Some(index) = sequences.assign_event(event) {
                analyzers[index].record_event(event);
            }
        };
        let log = input.read_log(context, Some(&mut on_event), &|_| {})?;
        for (index, (analyzer, name)) in analyzers.into_iter().zip(names).enumerate() {
            let endings =
                log.jvm_endings.iter().filter(|ending| sequences.find_sequence(ending.id) == Some(index));
            let ending = endings.max_by_key(|ending| ending.id);
            let sequence_log = LogContents {
                log_format: ending.map(|ending| ending.log_format).or(log.log_format),
                exit: ending.map(|ending| ending.exit),
                unfinished_pause_start: log
                    .unfinished_pause_start
                    .filter(|_| index == sequences.final_sequence_index),
                ..log.clone()
            };
            self.add_report(analyzer, &input.locate_child(Path::new(&name)), sequence_log, None)?;
        }
        Ok(())
    }

    /// Creates an analyzer that records what the report's format needs, and counts with `aggregator` if there is one.
    fn create_analyzer(&self, aggregator: Option<WindowAggregator>) -> LogAnalyzer {
        let has_charts = self.arguments.format == ReportFormat::Html;
        let chart = has_charts.then(|| ChartRecorder::new(choose_chart_points(self.inputs.len())));
        let cycle_spool = self.arguments.cycles.then(|| CycleSpool::new(&self.spool));
        let pause_spool = self.arguments.spark_events.is_some().then(|| PauseSpool::new(&self.spool));
        LogAnalyzer::new(aggregator, cycle_spool, chart, pause_spool)
    }

    /// Adds the report of `analyzer`, which has received the events of `input`, to `analyses`. `note` is its first
    /// note. Also merges its pause durations into those of the job.
    fn add_report(
        &self,
        analyzer: LogAnalyzer,
        input: &Input,
        log: LogContents,
        note: Option<&str>,
    ) -> Result<(), Error> {
        self.analyses.lock().pause_durations.merge_from(&analyzer.merge_pause_durations());
        let mut report = analyzer.into_report(input, log)?;
        report.summary.notes.splice(..0, note.map(str::to_owned));
        self.analyses.lock().reports.push(report);
        Ok(())
    }

    /// Creates an aggregator for the window, or returns `None` without `--since` and `--until`. The totals that reading
    /// an input returns are then those of the report, and events need not be counted a second time.
    fn create_aggregator_if_bounded(&self) -> Option<WindowAggregator> {
        self.window.is_bounded().then(|| WindowAggregator::new(self.window, &self.metrics_config))
    }
}
