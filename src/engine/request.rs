//! The requests that the engine accepts, and the work that each one schedules.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::error_counters::ErrorCounterKey;
use super::excerpt_task::ExcerptTask;
use super::round::RoundAction;
use super::scheduler::{Engine, EngineState};
use super::target::BacklogPolicy;
use crate::clock::Now;
use crate::config::Config;
use crate::tail::TargetId;

/// Is signaled when a request has been carried out.
pub type Completion = oneshot::Sender<()>;

/// What the engine is asked to do.
pub enum Request {
    /// Read what is new, save it and publish it, because a scrape is waiting.
    Refresh(Completion),
    /// Describe what these targets have read, because a status page is waiting.
    CreateExcerpts(Vec<TargetId>, oneshot::Sender<Vec<ExcerptTask>>),
    /// Poll every file of every log.
    Sweep,
    /// Use this configuration, and keep the counters.
    Reload(Box<Config>),
    /// Report that the configuration file has become invalid.
    ReportFailedReload(String),
    /// Read every log to its end, because the exporter is about to exit.
    Drain(Completion),
    /// Log each target's summary and save the state durably. No task follows.
    Stop(Completion),
}

impl Engine {
    /// Schedules the work for `request`. `CreateExcerpts` is answered at once. A `Stop` before the state has been
    /// loaded stops without a save.
    pub fn handle_request(&mut self, request: Request, now: Now) {
        match request {
            Request::Refresh(completion) => {
                self.waiting_refreshes.retain(|completion| !completion.is_closed());
                self.waiting_refreshes.push(completion);
            }
            Request::CreateExcerpts(target_ids, sender) => {
                _ = sender
                    .send(target_ids.into_iter().filter_map(|id| self.create_excerpt_task(id)).collect());
            }
            Request::Sweep => self.start_round(RoundAction::Sweep, now),
            Request::Reload(config) => {
                let known_patterns =
                    self.sources.iter().filter(|source| source.backlog_policy == BacklogPolicy::CountAsNew);
                let known_patterns = known_patterns.map(|source| source.pattern.to_path_buf()).collect();
                self.config = Arc::from(config);
                self.is_config_current = true;
                if !matches!(self.state, EngineState::NotStarted | EngineState::LoadingState) {
                    self.start_sources(&known_patterns, BacklogPolicy::CountIfStartIsPresent, now);
                }
            }
            Request::ReportFailedReload(error) => {
                self.is_config_current = false;
                let message = format_args!("keeping the old configuration: {error}");
                self.services.counters.report_error(ErrorCounterKey::CONFIG, message);
            }
            Request::Drain(completion) => {
                self.read_notifications(now);
                self.start_round(RoundAction::Drain(completion), now);
            }
            // Without the loaded state, a save would overwrite it.
            Request::Stop(_) if matches!(self.state, EngineState::NotStarted | EngineState::LoadingState) => {
                self.state = EngineState::Stopped;
            }
            Request::Stop(completion) => self.state = EngineState::Stopping(completion),
        }
    }
}
