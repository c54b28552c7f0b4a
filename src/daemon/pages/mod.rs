//! Builds the status pages on demand.
//!
//! A page combines the published status of its targets with an analysis of the end of their logs, which `analyzer`
//! reads again on another thread. So a daemon whose pages nobody opens does no work for them, and a page is the same
//! after a restart. [`crate::render::status`] ranks the targets and writes the HTML.

mod analyzer;
mod excerpt_analysis;

use std::cmp::Reverse;
use std::time::Duration;

use tokio::sync::oneshot;

use self::analyzer::ExcerptAnalyzer;
use crate::analysis::formatting::format_count;
use crate::clock::get_wall_time;
use crate::engine::{EngineHandle, ExcerptTask, Published, Request};
use crate::render::html::assets::get_status_security_policy;
use crate::render::status::{self, FleetStatus, TargetQuery, TargetStatus};
use crate::server::StatusPage;
use crate::sorting::CompactSort;
use crate::tail::TargetId;

/// How long a page waits for the engine's excerpts. The engine replaces a hung thread well within it.
const EXCERPT_TIMEOUT: Duration = Duration::from_secs(1);
/// How many of the targets without series are listed: those that have left the scrape, and other files.
const MAX_UNEXPORTED_TARGETS: usize = 500;

/// Answers the requests for `/`.
#[derive(Default)]
pub struct PageBuilder {
    analyzer: ExcerptAnalyzer,
}

impl PageBuilder {
    /// Returns the page for the query string `query`: that of the one target that it selects, the list of the several
    /// that it selects, or an error page. Also evicts the cached analyses of the targets that no longer exist.
    pub async fn build_page(&self, query: &str, engine: &EngineHandle, published: &Published) -> StatusPage {
        let mut fleet = published.get_fleet_status(get_wall_time());
        self.analyzer.retain_targets(&fleet.targets.iter().map(|target| target.id).collect());
        let query = TargetQuery::from_query_string(query);
        if let Some(query) = &query {
            query.retain_matches(&mut fleet.targets);
        }
        let is_found = query.is_none() || !fleet.targets.is_empty();
        let html = match (&query, fleet.targets.len()) {
            (Some(query), 0) => status::render_unknown_target(query),
            (Some(_), 1) => self.build_target_page(fleet, engine).await,
            _ => self.build_list_page(fleet, engine).await,
        };
        StatusPage { html, is_found, security_policy: get_status_security_policy() }
    }

    /// Builds the page of the only target of `fleet`.
    async fn build_target_page(&self, mut fleet: FleetStatus, engine: &EngineHandle) -> String {
        let mut details = None;
        if let Some(task) = request_excerpts(engine, &fleet.targets).await.pop() {
            details = self.analyzer.analyze_details(task).await;
        }
        self.attach_analyses(&mut fleet.targets);
        status::render_target(&fleet, details.as_ref(), get_wall_time())
    }

    /// Updates the analyses of the targets of `fleet`, and renders their list. Adds a warning if it omits targets
    /// without series, and one if some analyses did not finish in time.
    async fn build_list_page(&self, mut fleet: FleetStatus, engine: &EngineHandle) -> String {
        if let omitted_count @ 1.. = truncate_unexported_targets(&mut fleet.targets) {
            let logs = format_count(omitted_count as u64, "older log");
            fleet
                .warnings
                .push(format!("The list omits {logs} without metrics. /?jvm=NAME shows any of them."));
        }
        let tasks = request_excerpts(engine, &fleet.targets).await;
        let missing_task_count = fleet.targets.len() - tasks.len();
        if let outdated_count @ 1.. = missing_task_count + self.analyzer.update_analyses(tasks).await {
            let logs = format_count(outdated_count as u64, "log");
            fleet
                .warnings
                .push(format!("The latest lines of {logs} are still being read, so the order can change."));
        }
        self.attach_analyses(&mut fleet.targets);
        status::render_list(&fleet, get_wall_time())
    }

    fn attach_analyses(&self, targets: &mut [TargetStatus]) {
        for target in targets {
            target.analysis = self.analyzer.get_analysis(target.id);
        }
    }
}

/// Returns the excerpts of those of `targets` that the engine can describe within [`EXCERPT_TIMEOUT`].
async fn request_excerpts(engine: &EngineHandle, targets: &[TargetStatus]) -> Vec<ExcerptTask> {
    let target_ids: Vec<TargetId> = targets.iter().map(|target| target.id).collect();
    let (sender, receiver) = oneshot::channel();
    engine.send_request(Request::CreateExcerpts(target_ids, sender));
    tokio::time::timeout(EXCERPT_TIMEOUT, receiver).await.ok().and_then(Result::ok).unwrap_or_default()
}

/// Removes the caught-up targets without series, except the [`MAX_UNEXPORTED_TARGETS`] that wrote last. Reorders
/// `targets`, and returns the number that it removed.
fn truncate_unexported_targets(targets: &mut Vec<TargetStatus>) -> usize {
    let is_optional = |target: &TargetStatus| !target.is_exported && !target.is_catching_up;
    let omitted_count =
        targets.iter().filter(|target| is_optional(target)).count().saturating_sub(MAX_UNEXPORTED_TARGETS);
    targets.sort_compactly_by_key(|target| (is_optional(target), Reverse(target.snapshot.gauges.last_event)));
    targets.truncate(targets.len() - omitted_count);
    omitted_count
}
