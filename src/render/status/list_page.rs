//! Renders the list of targets, in three tables: running JVMs by urgency, ended JVMs, and other files.

use askama::Template;

use super::query::TargetLinks;
use super::state::{TargetAssessment, TargetState, format_recent_window, list_warnings};
use super::{FleetStatus, TargetStatus, format_update_time};
use crate::analysis::formatting::{format_count, format_rounded_duration, get_collector_name};
use crate::config::get_jvm_label;
use crate::escape;
use crate::event::Nanos;
use crate::render::html::assets::{self, PageAssets};
use crate::render::html::badge::{Badge, Tone};
use crate::render::html::jvm_table::{JvmRow, JvmTable, NumberCell, describe_labels};
use crate::sorting::CompactSort;

#[derive(Template)]
#[template(path = "status_list.html")]
struct ListPage<'a> {
    title: String,
    assets: PageAssets,
    update_time: String,
    warnings: &'a [String],
    running: JvmTable,
    ended: JvmTable,
    other_files: Vec<JvmRow>,
}

/// Renders the page that lists the targets of `fleet`. `now` is in nanoseconds since the Unix epoch.
pub fn render_list(fleet: &FleetStatus, now: Nanos) -> String {
    let mut entries: Vec<_> =
        fleet.targets.iter().map(|target| (TargetAssessment::new(target, now), target)).collect();
    entries.sort_compactly_by_key(|(assessment, target)| {
        (assessment.get_sort_key(), get_jvm_label(&target.labels), &target.labels, &target.path)
    });
    let links = TargetLinks::new(&fleet.targets);
    let mut running_rows = Vec::new();
    let mut ended_rows = Vec::new();
    let mut other_files = Vec::new();
    for (assessment, target) in entries {
        let rows = match assessment.state {
            TargetState::Ended(_) => &mut ended_rows,
            TargetState::NotGcLog => &mut other_files,
            _ => &mut running_rows,
        };
        rows.push(build_row(target, &assessment, links.format_url(target)));
    }
    let page = ListPage {
        title: format_count((running_rows.len() + ended_rows.len()) as u64, "JVM"),
        assets: assets::LIST_ASSETS,
        update_time: format_update_time(now),
        warnings: &fleet.warnings,
        running: JvmTable::new("running", &["Last GC"], running_rows),
        ended: JvmTable::new("ended", &["Last GC"], ended_rows),
        other_files,
    };
    page.to_string()
}

/// Builds the row of `target`, which links to `url`. A frozen target without a current finding shows `Pause in
/// progress` in its place.
fn build_row(target: &TargetStatus, assessment: &TargetAssessment, url: String) -> JvmRow {
    let window = &assessment.window;
    let collector = target.snapshot.gauges.collector.map(get_collector_name);
    let other_labels = target.labels.iter().map(|(key, value)| (key, value));
    let mut overhead = NumberCell::from_ratio(window.overhead_ratio);
    if !assessment.are_pauses_logged && overhead.sort_value <= 0.0 {
        overhead.text = "not logged".to_owned();
    } else if assessment.has_short_window() {
        overhead.note = format!("in {}", assessment.format_window_length());
    }
    let mut last_event = NumberCell::from_duration(assessment.last_event_age);
    if let Some(age) = assessment.last_event_age {
        last_event.text = format!("{} ago", format_rounded_duration(age));
    }
    let current_finding =
        assessment.current_finding.map(|finding| Badge::new(finding.severity.into(), finding.title));
    let earlier_finding = assessment
        .earlier_finding
        .map(|finding| Badge::new(Tone::Info, format!("Earlier: {}", finding.title)));
    let is_frozen = matches!(assessment.state, TargetState::Frozen(_));
    let pause_finding = is_frozen.then(|| Badge::new(Tone::Critical, "Pause in progress"));
    JvmRow {
        id: target.id.0,
        url: Some(url),
        name: get_jvm_label(&target.labels).to_owned(),
        description: describe_labels(collector, other_labels),
        warnings: list_warnings(target),
        state: assessment.build_badge(),
        findings: [current_finding.or(pause_finding), earlier_finding].into_iter().flatten().collect(),
        trend: window.overhead_ratio.map(|_| window.trend),
        overhead,
        longest_pause: NumberCell::from_duration(Some(window.max_pause).filter(|&duration| duration > 0)),
        extra_cells: vec![last_event],
    }
}
