//! Passes a concurrent phase of a unified log to the rules of its collector.

use super::line_kind::is_zgc_subphase;
use crate::event::{Collector, Generation, Nanos, Phase, Sink, Time};
use crate::parser::gc_state::{GcState, is_shenandoah_cycle_name};
use crate::parser::title::Title;

/// Records the phase or G1 cycle with the title `title_text`, which lasted `duration` and ended at `end`.
///
/// Infers the collector if it is unknown, and passes the phase to that collector's rules in `gc`, which emit its
/// events. Ignores statistics, ZGC's subphases and G1's `Undo Cycle`.
pub fn record_phase(
    gc_id: Option<u32>,
    generation: Option<Generation>,
    title_text: &[u8],
    end: Time,
    duration: Nanos,
    gc: &mut GcState,
    sink: &mut impl Sink,
) {
    let title = Title::parse(title_text);
    // Statistics at debug level can end like a phase: `Concurrent refinement times: … HCC time: 0.00ms`.
    if !matches!(title.rest.first(), None | Some(b'(' | b'0'..=b'9')) {
        return;
    }
    let phase = Phase { end, duration, generation, name: title.name };
    if gc.get_collector().is_none()
        && let Some(collector) = identify_collector(&phase)
    {
        gc.set_collector(collector, sink);
    }
    match (gc.get_collector(), phase.name) {
        (Some(Collector::Shenandoah), _) => gc.record_shenandoah_phase(gc_id, title, end, duration, sink),
        (Some(Collector::Zgc), _) if is_zgc_subphase(title_text) => {}
        (Some(Collector::Zgc), _) => gc.record_zgc_phase(gc_id, phase, sink),
        (Some(Collector::Cms), _) => gc.record_cms_phase(gc_id, phase, sink),
        (_, b"Cycle" | b"Mark Cycle") => gc.end_g1_cycle(gc_id, end, Some(duration), sink),
        (_, b"Undo Cycle") => {}
        _ => gc.record_g1_phase(gc_id, phase, sink),
    }
}

/// Returns the collector, if only one can have logged `phase`.
fn identify_collector(phase: &Phase<'_>) -> Option<Collector> {
    match phase.name {
        [b'a'..=b'z', ..] => Some(Collector::Shenandoah),
        name if is_shenandoah_cycle_name(name) => Some(Collector::Shenandoah),
        b"Abortable Preclean" | b"Sweep" | b"Reset" => Some(Collector::Cms),
        b"Mark From Roots" | b"Scan Root Regions" | b"Clear Claimed Marks" => Some(Collector::G1),
        name if phase.generation.is_some()
            || name.starts_with(b"Relocate")
            || name.ends_with(b"Relocation Set") =>
        {
            Some(Collector::Zgc)
        }
        _ => None,
    }
}
