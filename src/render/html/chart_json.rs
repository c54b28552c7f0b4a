//! Encodes a [`ChartData`] for `templates/assets/chart_data.js`, which declares the format as `EncodedChartData`.
//!
//! The JSON becomes the value of an attribute, and never part of a script. Its points are arrays of integers, because
//! a report can have hundreds of thousands.

use serde::Serialize;

use crate::analysis::axis::AxisClock;
use crate::analysis::chart::{ChartData, PauseLabel};
use crate::analysis::formatting::format_cause;
use crate::escape::escape_unprintable;
use crate::event::{GcKind, MILLISECOND, Nanos};

/// Positions are in milliseconds after `origin`, and heap sizes in KiB.
#[derive(Serialize)]
struct EncodedChartData {
    clock: AxisClock,
    origin: u64,
    runs: Vec<[u64; 2]>,
    labels: Vec<EncodedPauseLabel>,
    /// The position, the microseconds, the index in `labels`, the GC id, and the uptime if it is not the position.
    pauses: Vec<[Option<u64>; 5]>,
    /// The position, the occupancy before and after, and the live set.
    heap: Vec<[Option<u64>; 4]>,
    max_heap_bytes: Option<u64>,
    /// The start, the end, and the ratio in parts per million.
    overhead: Vec<[u64; 3]>,
}

#[derive(Serialize)]
struct EncodedPauseLabel {
    kind: GcKind,
    name: String,
    cause: String,
    is_explicit: bool,
    call_site: Option<String>,
}

/// Returns the JSON of `data`, or `None` if it has nothing to draw.
pub fn encode_chart_data(data: &ChartData, max_heap_bytes: Option<u64>) -> Option<String> {
    if data.pauses.points.is_empty() && data.heap.is_empty() && data.overhead.is_empty() {
        return None;
    }
    let origin = data.get_extent()?.start / MILLISECOND;
    let encode_position = |position: Nanos| (position / MILLISECOND).saturating_sub(origin);
    let mut labels = Vec::new();
    let mut pauses = Vec::new();
    for pause in &data.pauses.points {
        let label = (&pause.label, data.pauses.find_call_site(pause.end, pause.duration, &pause.label.cause));
        let label_index = labels.iter().rposition(|known| *known == label).unwrap_or(labels.len());
        if label_index == labels.len() {
            labels.push(label);
        }
        let uptime = pause
            .end
            .get_uptime()
            .filter(|&uptime| data.clock == AxisClock::Uptime && uptime != pause.position);
        pauses.push([
            Some(encode_position(pause.position)),
            Some(pause.duration.saturating_add(500) / 1000),
            Some(label_index as u64),
            pause.gc_id.map(u64::from),
            uptime.map(|uptime| uptime / MILLISECOND),
        ]);
    }
    let heap = data.heap.iter().map(|point| {
        [
            Some(encode_position(point.position)),
            Some(point.max_bytes_before_gc / 1024),
            Some(point.min_bytes_after_gc / 1024),
            point.min_live_bytes.map(|bytes| bytes / 1024),
        ]
    });
    let overhead = data.overhead.iter().map(|bar| {
        [
            encode_position(bar.interval.start),
            encode_position(bar.interval.end),
            (bar.ratio * 1e6).ceil() as u64,
        ]
    });
    let encoded = EncodedChartData {
        clock: data.clock,
        origin,
        runs: data.runs.iter().map(|run| [run.start, run.end].map(encode_position)).collect(),
        labels: labels.into_iter().map(|(label, call_site)| encode_label(label, call_site)).collect(),
        pauses,
        heap: heap.collect(),
        max_heap_bytes,
        overhead: overhead.collect(),
    };
    serde_json::to_string(&encoded).ok()
}

/// Returns the escaped name and cause of `label`, with its kind and the escaped `call_site`.
fn encode_label(label: &PauseLabel, call_site: Option<&str>) -> EncodedPauseLabel {
    let escape_text = |text: &str| escape_unprintable(text).into_owned();
    EncodedPauseLabel {
        kind: label.kind,
        name: escape_text(&label.name),
        cause: if label.cause.is_empty() { String::new() } else { escape_text(&format_cause(&label.cause)) },
        is_explicit: label.is_explicit,
        call_site: call_site.map(escape_text),
    }
}
