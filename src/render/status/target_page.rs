//! Renders the page of one target, and the page for a query that selects none.

use askama::Template;

use super::state::{TargetAssessment, format_recent_window, list_warnings};
use super::{FleetStatus, LogContent, TargetDetails, TargetQuery, TargetStatus, format_update_time};
use crate::analysis::formatting::{format_count, format_rounded_duration, format_size, format_timestamp};
use crate::analysis::schema::Severity;
use crate::config::get_jvm_label;
use crate::confinement::is_confined;
use crate::escape;
use crate::event::{Nanos, Time};
use crate::render::html::assets::{self, PageAssets};
use crate::render::html::badge::Tone;
use crate::render::html::jvm_panel::{JvmPanel, StateBanner};

#[derive(Template)]
#[template(path = "status_target.html")]
struct TargetPage<'a> {
    title: &'a str,
    assets: PageAssets,
    update_time: String,
    /// Whether the log could not be read in time. An update does not replace a complete page with such a one.
    is_incomplete: bool,
    /// The state, if there is no panel to show it.
    banner: StateBanner,
    /// `None` if the target has no log that could be analysed.
    panel: Option<JvmPanel<'a>>,
    /// The name and value of each line of the section about the log.
    facts: Vec<(String, String)>,
    /// The problems that are not about this target. They come last, below its findings.
    exporter_warnings: &'a [String],
}

#[derive(Template)]
#[template(path = "status_unknown.html")]
struct UnknownTargetPage<'a> {
    title: &'a str,
    assets: PageAssets,
    name: &'a str,
}

/// Renders the page of the first target of `fleet`. `now` is in nanoseconds since the Unix epoch.
pub fn render_target(fleet: &FleetStatus, details: Option<&TargetDetails>, now: Nanos) -> String {
    let Some(target) = fleet.targets.first() else { return String::new() };
    let assessment = TargetAssessment::new(target, now);
    let banner = StateBanner {
        badge: assessment.build_badge(),
        description: assessment.describe_state(target),
        warnings: list_warnings(target),
    };
    let counted_pauses = target.snapshot.totals.pauses.summary.count;
    let is_gc_log = target.analysis.as_ref().is_none_or(|analysis| analysis.content == LogContent::GcLog);
    let is_incomplete = details.is_none() && is_gc_log;
    // If the log has been deleted, only the counters know of its pauses.
    let details = details.filter(|details| details.chart_data.get_extent().is_some() || counted_pauses == 0);
    let page = TargetPage {
        title: get_jvm_label(&target.labels),
        assets: assets::CHART_ASSETS,
        update_time: format_update_time(now),
        is_incomplete,
        panel: details.map(|details| build_panel(details, &assessment, banner.clone())),
        facts: list_facts(target, &assessment, details),
        banner,
        exporter_warnings: &fleet.warnings,
    };
    page.to_string()
}

/// Renders the page that says that no target matches `query`.
pub fn render_unknown_target(query: &TargetQuery) -> String {
    UnknownTargetPage { title: "No such JVM", assets: assets::LIST_ASSETS, name: &query.name }.to_string()
}

/// Builds the panel of `details`. Its first finding is the one that the list shows, if that is a current problem.
/// During a long pause, it does not begin with a finding of severity `Info`, which can recommend a smaller heap.
fn build_panel<'a>(
    details: &'a TargetDetails,
    assessment: &TargetAssessment,
    banner: StateBanner,
) -> JvmPanel<'a> {
    let is_healthy = matches!(banner.badge.tone, Tone::Good | Tone::Info);
    let mut panel = JvmPanel::new("jvm".to_owned(), &details.summary, &details.chart_data, banner);
    panel.can_be_called_healthy &= is_healthy;
    if assessment.current_finding.is_some_and(|finding| finding.severity > Severity::Info) {
        let period = format!("in the last {} of the log", format_recent_window());
        panel.promote_first_finding_of(&details.recent_summary, period);
    }
    if assessment.state.is_in_long_pause() {
        panel.min_first_severity = Severity::Warning;
    }
    panel
}

/// Lists the target's file and labels. Adds the counters' total if `details` covers other pauses than they do.
fn list_facts(
    target: &TargetStatus,
    assessment: &TargetAssessment,
    details: Option<&TargetDetails>,
) -> Vec<(String, String)> {
    let path = target.active_file.as_deref().unwrap_or(&target.path);
    // The target path of a discovered JVM names no file.
    let file = if is_confined(path) { "none".to_owned() } else { path.to_string_lossy().into_owned() };
    let last_event = assessment.last_event_age.map(|age| format!("{} ago", format_rounded_duration(age)));
    let mut facts = vec![
        ("file".to_owned(), file),
        ("last event".to_owned(), last_event.unwrap_or_else(|| "none yet".to_owned())),
        ("backlog".to_owned(), format_size(target.backlog_bytes)),
    ];
    let counted_pauses = target.snapshot.totals.pauses.summary.count;
    if counted_pauses > details.map_or(0, |details| details.summary.pauses.count) {
        let start = format_timestamp(Time::new(None, target.snapshot.counters_start));
        facts.push((
            "in the metrics".to_owned(),
            format!("{} since {start}", format_count(counted_pauses, "pause")),
        ));
    }
    let other_labels = target.labels.iter().filter(|(key, _)| key != "jvm");
    facts.extend(other_labels.map(|(key, value)| (format!("label {key}"), value.clone())));
    facts
}
