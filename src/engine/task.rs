//! The engine's file access, as tasks that own what they need and so can run without the engine's lock.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::error_counters::ErrorCounters;
use super::event_log::EventLogLimits;
use super::labeling::Labels;
use super::monitor::{MonitorContext, MonitorOutcome, PollRequest, TargetMonitor};
use super::persistence::SaveTask;
use super::registry::Binding;
use super::snapshot::Published;
use super::source::{DiscoveryResult, DiscoveryTask};
use super::target::PollContext;
use super::watcher::Watcher;
use crate::clock::Now;
use crate::config::{Config, get_jvm_label};
use crate::event::Nanos;
use crate::state::{self, LoadedState, StateStore};
use crate::tail::{TailResources, TargetId};

/// What the engine, its tasks and the server share. Each part has its own lock, which is never held for long.
#[derive(Default)]
pub struct Services {
    /// The counters of errors and limit hits.
    pub counters: Arc<ErrorCounters>,
    /// What scrapes and pages show.
    pub published: Published,
    pub(super) watcher: Watcher,
    pub(super) resources: Arc<TailResources>,
    pub(super) event_log_limits: EventLogLimits,
}

impl Services {
    /// Creates the services of one engine.
    pub fn new(watcher: Watcher, counters: Arc<ErrorCounters>) -> Services {
        Services { counters, watcher, ..Services::default() }
    }
}

/// One piece of work that can block. Run it, and then pass it to [`super::Engine::finish_task`].
pub struct Task {
    pub(super) work: Work,
    /// The configuration when the task was created.
    pub(super) config: Arc<Config>,
    /// The log pattern of the source that has to wait for the task.
    pub(super) pattern: Option<Arc<Path>>,
    pub(super) duration: Duration,
}

/// The input of a task and, once it has run, its output.
pub(super) enum Work {
    LoadState { store: Box<StateStore>, result: Result<Option<LoadedState>, state::Error> },
    Save(Box<SaveTask>),
    Discover { task: DiscoveryTask, start_time: Nanos, result: Option<Box<DiscoveryResult>> },
    Poll(Box<PollTask>),
}

/// The poll of one target.
pub(super) struct PollTask {
    pub target_id: TargetId,
    pub monitor: Box<TargetMonitor>,
    /// `None` to close the target's files.
    pub binding: Option<Binding>,
    pub labels: Option<Labels>,
    pub request: PollRequest,
    pub discovery_time: Nanos,
    pub outcome: MonitorOutcome,
}

/// What one thread reuses for every task.
#[derive(Default)]
pub struct TaskContext(Option<(Arc<Config>, PollContext)>);

impl TaskContext {
    /// Returns the cached context, which is created again if `config` has been reloaded.
    fn get_poll_context(&mut self, config: &Arc<Config>, services: &Services) -> &mut PollContext {
        self.0.take_if(|(known_config, _)| !Arc::ptr_eq(known_config, config));
        let create = || {
            (
                Arc::clone(config),
                PollContext::for_live_logs(&config.metrics_config, Arc::clone(&services.resources)),
            )
        };
        &mut self.0.get_or_insert_with(create).1
    }
}

impl Task {
    /// Performs the file access, and stores its result and duration in the task. A poll without a binding suspends its
    /// monitor.
    pub fn run(&mut self, context: &mut TaskContext, services: &Services, now: Now) {
        let start = Instant::now();
        let config = &self.config;
        match &mut self.work {
            Work::LoadState { store, result } => *result = store.load_state(),
            Work::Save(task) => task.write_batch(),
            Work::Discover { task, result, .. } => {
                *result = task.search_source(config, services, now.instant).map(Box::new);
            }
            Work::Poll(task) => match &task.binding {
                Some(binding) => {
                    let labels = task.labels.as_ref().unwrap_or(&binding.label_choices.preferred);
                    let monitor_context = MonitorContext {
                        target_id: task.target_id,
                        binding,
                        jvm: get_jvm_label(labels),
                        config,
                        services,
                        discovery_time: task.discovery_time,
                        now,
                    };
                    let request = std::mem::take(&mut task.request);
                    let poll_context = context.get_poll_context(config, services);
                    task.outcome = task.monitor.poll_target(request, &monitor_context, poll_context);
                }
                None => task.monitor.suspend_polling(),
            },
        }
        self.duration = start.elapsed();
    }
}
