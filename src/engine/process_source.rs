//! Connects the discovery of JVMs through `/proc` to the engine.
//!
//! It is the last source of the configuration, and its discovery task runs a [`JvmScanner`]. Every round offers the
//! scanner an update, and a pidfd or the scanner's deadline starts one between rounds. Without `discover`, the engine
//! has no [`ProcessSource`], and so no descriptor and no timer for it.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::error_counters::Warning;
use super::scheduler::Engine;
use crate::config::{Config, SourceKind};
use crate::discovery::DirectoryCache;
use crate::discovery::process::{JvmScanner, LogState, ScanContext, ScanResult};
use crate::event::Event;
use crate::parser::Parser;
use crate::platform::ExitWatcher;

/// The state of the source that discovers JVMs. A reload replaces it.
pub struct ProcessSource {
    pub source_index: usize,
    /// Only the source's task locks it while that is in progress.
    pub scanner: Arc<Mutex<JvmScanner>>,
    /// `None` if the system has refused it. Scans then find the exits.
    pub exit_watcher: Option<Arc<ExitWatcher>>,
    /// As of the last scan.
    pub uninspectable_count: u64,
    /// Whether the matches of a configured source have changed since the scanner was last told.
    has_changed_matches: bool,
}

impl Engine {
    /// Creates the process source if the configuration has one. Its scanner continues the registry's targets.
    pub(super) fn create_process_source(&self, now: Instant) -> Option<ProcessSource> {
        let source_index =
            self.config.sources.iter().position(|source| source.kind == SourceKind::Processes)?;
        let pattern = self.config.sources[source_index].patterns.log.as_path();
        let slots = self.registry.slots.values().filter(|slot| slot.pattern.as_deref() == Some(pattern));
        let saved_captures: Vec<_> = slots.map(|slot| slot.captures.clone()).collect();
        let exit_watcher = ExitWatcher::new().ok().map(Arc::new);
        let scanner = JvmScanner::new(&saved_captures, exit_watcher.clone(), now);
        Some(ProcessSource {
            source_index,
            scanner: Arc::new(Mutex::new(scanner)),
            exit_watcher,
            uninspectable_count: 0,
            has_changed_matches: false,
        })
    }

    /// Returns the process source if it is the source `source_index`.
    fn get_process_source(&self, source_index: usize) -> Option<&ProcessSource> {
        self.process_source.as_ref().filter(|source| source.source_index == source_index)
    }

    /// Records that the matches of the source `source_index` have changed. A configured source can now have the log of
    /// a discovered JVM.
    pub(super) fn record_changed_matches(&mut self, source_index: usize) {
        if let Some(source) =
            self.process_source.as_mut().filter(|source| source.source_index != source_index)
        {
            source.has_changed_matches = true;
        }
    }

    /// Returns the scanner for the next task of the source `source_index`, if that is the process source, and passes a
    /// change of matches on to it. That source must have no task in progress.
    pub(super) fn prepare_scanner(&mut self, source_index: usize) -> Option<Arc<Mutex<JvmScanner>>> {
        let source = self.process_source.as_mut().filter(|source| source.source_index == source_index)?;
        if std::mem::take(&mut source.has_changed_matches) {
            source.scanner.lock().request_source_check();
        }
        Some(Arc::clone(&source.scanner))
    }

    /// Queues an update of the scanner if a JVM has exited.
    pub(super) fn read_exit_events(&mut self) {
        if let Some(source) = &self.process_source
            && source.exit_watcher.as_ref().is_some_and(|watcher| watcher.take_exit_events())
        {
            self.queue_discovery(source.source_index);
        }
    }

    /// Requests the scanner's next update, if the discovery that has just finished was that of the process source.
    pub(super) fn schedule_next_scan(&mut self, source_index: usize) {
        if let Some(deadline) =
            self.get_process_source(source_index).map(|source| source.scanner.lock().get_deadline())
        {
            self.request_discovery(source_index, deadline);
        }
    }
}

/// Returns the context of a scan beside the sources of `config`.
pub fn create_scan_context<'a>(config: &'a Config, directories: &'a DirectoryCache) -> ScanContext<'a> {
    let configured_sources = config.sources.iter().filter(|source| source.kind == SourceKind::Patterns);
    ScanContext {
        configured_patterns: configured_sources.map(|source| &source.patterns).collect(),
        directories,
        has_gc_events,
    }
}

/// Whether `bytes` name a collector or have a pause or a phase. Other logs of a JVM have the same decorators.
fn has_gc_events(bytes: &[u8]) -> bool {
    let mut has_events = false;
    let mut record_event = |event: Event<'_>| {
        has_events |=
            matches!(event, Event::Collector(_) | Event::Pause(_) | Event::Phase(_) | Event::Cycle(_));
    };
    let sink: &mut dyn FnMut(Event<'_>) = &mut record_event;
    Parser::default().parse_chunk(bytes, &mut { sink });
    has_events
}

/// Returns the warnings about the JVMs of `scan` whose pauses cannot be counted.
pub fn list_scan_warnings(scan: &ScanResult) -> Vec<Warning> {
    let log_messages = scan.jvms.iter().filter_map(|jvm| match &jvm.log_state {
        LogState::Missing(reason) => Some(format!(
            "{:?} shows no pauses: {reason}. `gc-exporter check --discover` says what to do",
            jvm.label
        )),
        LogState::Discovered(_) | LogState::Configured(_) => None,
    });
    log_messages.chain(scan.describe_missing_privileges()).map(Warning::without_counter).collect()
}
