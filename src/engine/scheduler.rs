//! Decides which task runs next.
//!
//! All work goes through one queue, so a target with a backlog delays the others by one poll at a time. The
//! modules `request`, `round`, `polling` and `notifications` fill that queue.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::error_counters::ActiveWarnings;
use super::monitor::PollScope;
use super::notifications::NotificationThrottle;
use super::persistence::create_owner_record;
use super::process_source::ProcessSource;
use super::registry::TargetRegistry;
use super::request::Completion;
use super::round::RoundAction;
use super::schedule::ThrottledTask;
use super::source::SourceState;
use super::sweep::SweepSchedule;
use super::target::BacklogPolicy;
use super::task::{Services, Task, Work};
use crate::clock::Now;
use crate::config::{Config, get_jvm_label};
use crate::state::{Durability, StateStore};
use crate::tail::TargetId;

/// How long a change can stay unsaved without a scrape. Rotation soon deletes what a restart would read again.
pub(super) const SAVE_DELAY: Duration = Duration::from_secs(5);
pub(super) const SAVE_DELAY_AFTER_ROTATION: Duration = Duration::from_millis(100);

pub(super) enum QueueItem {
    Discover(usize),
    Poll(TargetId),
    PollAllTargets(RoundAction),
    FinishRound(RoundAction),
}

pub(super) enum EngineState {
    NotStarted,
    LoadingState,
    /// The logs that existed at the start are being read.
    CatchingUp,
    Running,
    /// The last save is due.
    Stopping(Completion),
    Stopped,
}

/// A source whose task is in progress.
pub(super) struct BusySource {
    pub start_time: Instant,
    /// Its work that came up in the meantime.
    deferred_items: Vec<QueueItem>,
}

/// All targets, and the schedule of their tasks.
///
/// Call [`Engine::take_task`] until it returns `None`, and then wait for a request, a notification or
/// [`Engine::get_next_deadline`].
pub struct Engine {
    pub(super) config: Arc<Config>,
    /// Identifies this exporter in the state file. A reload does not change it.
    pub(super) listen_address: String,
    pub(super) services: Arc<Services>,
    pub(super) state: EngineState,
    /// One for each source of `config`.
    pub(super) sources: Vec<SourceState>,
    /// `None` without `discover`.
    pub(super) process_source: Option<ProcessSource>,
    pub(super) registry: TargetRegistry,
    /// `None` while a task has it.
    pub(super) store: Option<Box<StateStore>>,
    pub(super) queue: VecDeque<QueueItem>,
    pub(super) poll_timers: BTreeSet<(Instant, TargetId)>,
    /// By log pattern, which unlike a source's index outlasts a reload.
    pub(super) busy_sources: HashMap<Arc<Path>, BusySource>,
    /// The scrapes that wait for the next round.
    pub(super) waiting_refreshes: Vec<Completion>,
    pub(super) is_refreshing: bool,
    /// The drain that continues once no slow task is in progress.
    pub(super) waiting_drain: Option<Completion>,
    pub(super) sweep: SweepSchedule,
    /// The earliest due time among the sources' discoveries.
    next_discovery_time: Option<Instant>,
    pub(super) saving: ThrottledTask,
    pub(super) throttle: NotificationThrottle,
    pub(super) warnings: ActiveWarnings,
    /// When the last round that was published began.
    pub(super) refresh_time: Option<Instant>,
    pub(super) publish_sequence_number: u64,
    pub(super) is_config_current: bool,
    pub(super) state_load_error: Option<Arc<str>>,
    pub(super) is_state_saved: bool,
    /// Unlike `is_state_saved`, this does not change while a save is only slow.
    pub(super) state_save_error: Option<Arc<str>>,
}

impl Engine {
    /// Creates an engine, whose first task loads the state.
    pub fn new(config: Config, services: Arc<Services>) -> Engine {
        let patterns = config.sources.iter().map(|source| source.patterns.log.as_path());
        let owner = create_owner_record(&config.listen_address, patterns);
        let store = StateStore::new(config.state_dir.clone(), owner);
        Engine {
            listen_address: config.listen_address.clone(),
            config: Arc::new(config),
            services,
            state: EngineState::NotStarted,
            sources: Vec::new(),
            process_source: None,
            registry: TargetRegistry::default(),
            store: Some(Box::new(store)),
            queue: VecDeque::new(),
            poll_timers: BTreeSet::new(),
            busy_sources: HashMap::new(),
            waiting_refreshes: Vec::new(),
            is_refreshing: false,
            waiting_drain: None,
            sweep: SweepSchedule::default(),
            next_discovery_time: None,
            saving: ThrottledTask::default(),
            throttle: NotificationThrottle::default(),
            warnings: ActiveWarnings::default(),
            refresh_time: None,
            publish_sequence_number: 0,
            is_config_current: true,
            state_load_error: None,
            is_state_saved: true,
            state_save_error: None,
        }
    }

    /// Returns the next task, or `None` if nothing is due at `now`.
    pub fn take_task(&mut self, now: Now) -> Option<Task> {
        let (work, pattern) = self.take_work(now)?;
        if let Some(pattern) = &pattern {
            self.busy_sources.insert(
                Arc::clone(pattern),
                BusySource { start_time: now.instant, deferred_items: Vec::new() },
            );
        }
        Some(Task { work, pattern, config: Arc::clone(&self.config), duration: Duration::ZERO })
    }

    /// Applies the result of a task that has been run, and queues the work that its source had deferred. The result of
    /// a discovery from before a reload is discarded.
    pub fn finish_task(&mut self, task: Task, now: Now) {
        if let Some(busy) = task.pattern.and_then(|pattern| self.busy_sources.remove(&pattern)) {
            self.queue.extend(busy.deferred_items);
        }
        match task.work {
            Work::LoadState { store, result } => {
                self.store = Some(store);
                if matches!(self.state, EngineState::LoadingState) {
                    self.state = EngineState::CatchingUp;
                    self.restore_targets(result, now);
                }
            }
            Work::Save(save) => {
                self.saving.record_run(task.duration, now.instant);
                self.finish_save(*save);
            }
            Work::Discover { .. } if !Arc::ptr_eq(&task.config, &self.config) => {}
            Work::Discover { task: discovery, start_time, result } => {
                let index = discovery.source_index;
                self.schedule_next_scan(index);
                let Some(source) = self.sources.get_mut(index) else { return };
                // A scanner limits its own share of CPU time.
                if discovery.scanner.is_none() {
                    source.discovery.record_run(task.duration, now.instant);
                }
                let Some(result) = result else {
                    source.discovery_time = start_time;
                    self.sweep.record_coverage(source.get_watch_coverage());
                    return;
                };
                if let Some((process_source, scan)) = self.process_source.as_mut().zip(result.scan.as_ref()) {
                    process_source.uninspectable_count = scan.uninspectable_count;
                }
                let outcome = source.apply_discovery(
                    index,
                    *result,
                    &mut self.registry,
                    &self.config,
                    &self.services,
                    now.wall,
                );
                self.sweep.record_coverage(source.get_watch_coverage());
                if !outcome.rebound_ids.is_empty() {
                    self.record_changed_matches(index);
                }
                outcome.rebound_ids.into_iter().for_each(|id| self.request_poll(id, PollScope::RecentLogs));
                outcome
                    .released_ids
                    .into_iter()
                    .for_each(|id| self.request_poll(id, PollScope::NotifiedLogs));
                outcome.unwatched_ids.into_iter().for_each(|id| self.request_poll(id, PollScope::AllLogs));
                if let Some(time) = outcome.next_discovery_time {
                    self.request_discovery(index, time);
                }
                if outcome.has_new_watch {
                    // A file can have appeared between the listing and the watch.
                    self.queue_discovery(index);
                }
            }
            Work::Poll(poll) => self.finish_poll(*poll, now),
        }
    }

    /// Returns when [`Engine::take_task`] has work, unless a request or notification comes first.
    pub fn get_next_deadline(&self) -> Option<Instant> {
        if !matches!(self.state, EngineState::CatchingUp | EngineState::Running) {
            return None;
        }
        let poll_time = self.poll_timers.first().map(|(time, _)| *time);
        let save_time = self.saving.get_due_time();
        [poll_time, save_time, self.next_discovery_time, self.sweep.get_deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    /// Binds the targets to the sources of the configuration again.
    ///
    /// A log that one of `known_patterns` newly matches has appeared since its last search, and so counts in full. The
    /// logs of other patterns get `policy`. Also recreates the process source, queues each source's discovery first,
    /// starts a sweep and requests a save.
    pub(super) fn start_sources(
        &mut self,
        known_patterns: &HashSet<PathBuf>,
        policy: BacklogPolicy,
        now: Now,
    ) {
        self.registry.unbind_all_targets();
        let mut ids_by_pattern: HashMap<&Path, Vec<TargetId>> = HashMap::new();
        for (id, slot) in &self.registry.slots {
            slot.pattern.iter().for_each(|pattern| ids_by_pattern.entry(pattern).or_default().push(*id));
        }
        let sources = self.config.sources.iter().map(|source| {
            let pattern = source.patterns.log.as_path();
            let policy = if known_patterns.contains(pattern) { BacklogPolicy::Count } else { policy };
            SourceState::new(source, policy, ids_by_pattern.get(pattern).cloned().unwrap_or_default())
        });
        self.sources = sources.collect();
        self.process_source = self.create_process_source(now.instant);
        // The queued polls have to wait for the discovery that binds their targets again.
        for index in (0..self.sources.len()).rev() {
            self.sources[index].is_queued = true;
            self.queue.push_front(QueueItem::Discover(index));
        }
        self.start_round(RoundAction::Sweep, now);
        self.saving.request_run(now.instant + SAVE_DELAY_AFTER_ROTATION);
    }

    /// Requests a search of the source `index` at `time`, or after its rest.
    pub(super) fn request_discovery(&mut self, index: usize, time: Instant) {
        let Some(source) = self.sources.get_mut(index) else { return };
        source.discovery.request_run(time);
        self.next_discovery_time =
            self.next_discovery_time.into_iter().chain(source.discovery.get_due_time()).min();
    }

    /// Queues a discovery of the source `index`, unless one is queued.
    pub(super) fn queue_discovery(&mut self, index: usize) {
        if self.sources.get_mut(index).is_some_and(|source| !std::mem::replace(&mut source.is_queued, true)) {
            self.queue.push_back(QueueItem::Discover(index));
        }
    }

    /// Processes the queue until an item needs file access. Returns that work, and the log pattern of the source that
    /// it occupies. Items of a busy source are deferred. The state's load, the final save and a due save come first.
    /// Also queues the due work, starts a round for waiting scrapes with the sweep that is due, and updates readiness
    /// once the queue is empty.
    fn take_work(&mut self, now: Now) -> Option<(Work, Option<Arc<Path>>)> {
        match std::mem::replace(&mut self.state, EngineState::Stopped) {
            EngineState::NotStarted => {
                self.state = EngineState::LoadingState;
                return Some((Work::LoadState { store: self.store.take()?, result: Ok(None) }, None));
            }
            // A slow save can still have the store.
            EngineState::Stopping(completion) if self.store.is_some() => {
                self.log_summaries(now);
                return self
                    .create_save_task(Durability::Synced, vec![completion], now)
                    .map(|work| (work, None));
            }
            state => self.state = state,
        }
        if !matches!(self.state, EngineState::CatchingUp | EngineState::Running) {
            return None;
        }
        self.queue_due_work(now);
        if self.saving.get_due_time().is_some_and(|time| time <= now.instant)
            && let Some(work) = self.create_save_task(Durability::Cached, Vec::new(), now)
        {
            return Some((work, None));
        }
        loop {
            if !self.is_refreshing && !self.waiting_refreshes.is_empty() {
                self.is_refreshing = true;
                self.read_notifications(now);
                if self.sweep.is_due(now.instant) {
                    self.start_round(RoundAction::Sweep, now);
                }
                let completions = std::mem::take(&mut self.waiting_refreshes);
                self.start_round(RoundAction::Publish { completions, start_time: now.instant }, now);
            }
            let Some(item) = self.queue.pop_front() else {
                self.update_readiness(now);
                return None;
            };
            let pattern = self.get_item_pattern(&item);
            if let Some(busy) = pattern.as_ref().and_then(|pattern| self.busy_sources.get_mut(pattern)) {
                busy.deferred_items.push(item);
            } else if let Some(work) = self.start_item(item, now) {
                return Some((work, pattern));
            }
        }
    }

    /// Queues the waiting drain, and the sweep, discoveries and polls whose timers have expired at `now`.
    fn queue_due_work(&mut self, now: Now) {
        if self.waiting_drain.is_some()
            && !self.has_slow_task(now)
            && let Some(completion) = self.waiting_drain.take()
        {
            self.start_round(RoundAction::Drain(completion), now);
        }
        if self.sweep.get_deadline().is_some_and(|time| time <= now.instant) {
            self.start_round(RoundAction::Sweep, now);
        }
        if self.next_discovery_time.take_if(|time| *time <= now.instant).is_some() {
            for index in 0..self.sources.len() {
                match self.sources[index].discovery.get_due_time() {
                    Some(time) if time <= now.instant => self.queue_discovery(index),
                    Some(time) => self.request_discovery(index, time),
                    None => {}
                }
            }
        }
        while let Some(&(time, id)) = self.poll_timers.first()
            && time <= now.instant
        {
            self.poll_timers.pop_first();
            self.request_poll(id, PollScope::RecentLogs);
        }
    }

    /// Returns the log pattern of the source whose file system `item` accesses.
    fn get_item_pattern(&self, item: &QueueItem) -> Option<Arc<Path>> {
        match item {
            QueueItem::Discover(index) => self.sources.get(*index).map(|source| Arc::clone(&source.pattern)),
            QueueItem::Poll(id) => self.registry.slots.get(id)?.pattern.clone(),
            QueueItem::PollAllTargets(_) | QueueItem::FinishRound(_) => None,
        }
    }

    /// Starts `item`, and returns the file access that it needs, if any. The steps of a round are performed here.
    fn start_item(&mut self, item: QueueItem, now: Now) -> Option<Work> {
        match item {
            QueueItem::Discover(index) => {
                let scanner = self.prepare_scanner(index);
                let source = self.sources.get_mut(index)?;
                source.is_queued = false;
                Some(Work::Discover {
                    task: source.create_task(index, scanner, now.instant),
                    start_time: now.wall,
                    result: None,
                })
            }
            QueueItem::Poll(id) => self.create_poll_task(id).map(|task| Work::Poll(Box::new(task))),
            QueueItem::PollAllTargets(action) => {
                self.poll_all_targets(&action, now);
                self.queue.push_back(QueueItem::FinishRound(action));
                None
            }
            QueueItem::FinishRound(action) => self.finish_round(action, now),
        }
    }

    fn log_summaries(&mut self, now: Now) {
        for slot in self.registry.slots.values_mut() {
            if let Some((labels, monitor)) = slot.labels.as_ref().zip(slot.monitor.as_mut()) {
                monitor.log_summary(get_jvm_label(labels), &self.services, now.wall);
            }
        }
    }
}
