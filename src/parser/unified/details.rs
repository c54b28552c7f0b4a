//! Parses the messages around a pause that give the heap's spaces, metaspace, CPU times and the tenuring threshold.
//!
//! The spaces precede the end line of their pause, and CPU times follow it. [`PauseDetails`] holds what
//! connects them.

use super::subphases;
use crate::event::{Collector, Event, GcKind, GcSetting, HeapSpace, MetaspaceUsage, Sink};
use crate::framing::byte_search::{find_any, find_text_after};
use crate::parser::digits::parse_integer;
use crate::parser::duration::parse_cpu_times;
use crate::parser::gc_state::GcState;
use crate::parser::size::{SizeChange, parse_size};
use crate::parser::young_collection::parse_tenuring_threshold;

#[derive(Clone, Debug, Default)]
pub struct PauseDetails {
    /// G1's region size, from the header.
    pub region_bytes: Option<u64>,
    /// The old generation's growth in the current pause.
    pub old_growth_bytes: Option<u64>,
    /// The GC id of the pause whose CPU times are logged next.
    pub cpu_times_gc_id: Option<u32>,
}

impl PauseDetails {
    /// Parses a `message` of the collection `gc_id` that is neither a pause nor a phase.
    ///
    /// Emits CPU times, metaspace usage, the maximum heap size, the tenuring threshold or the number of workers, or
    /// `UnrecognizedLine` for malformed CPU times. Stores spaces and subphases in `gc` until the pause ends. Ignores
    /// any other message.
    #[inline]
    pub fn parse_message(&mut self, gc_id: u32, message: &[u8], gc: &mut GcState, sink: &mut impl Sink) {
        match message.first() {
            Some(b'U') if self.cpu_times_gc_id == Some(gc_id) => {
                if let Some((cpu, _)) = parse_cpu_times(message, [b"User=", b"s Sys=", b"s Real="]) {
                    self.cpu_times_gc_id = None;
                    sink.handle_event(Event::Cpu(cpu));
                } else if message.starts_with(b"User=") {
                    sink.handle_event(Event::UnrecognizedLine);
                }
            }
            Some(b'U') if gc_id == 0 => parse_worker_count(message, sink),
            Some(b'M') if let Some(sizes) = message.strip_prefix(b"Metaspace: ") => {
                parse_metaspace_sizes(sizes, sink)
            }
            Some(b'M')
                if let Some((bytes, _)) = message.strip_prefix(b"Max Capacity: ").and_then(parse_size) =>
            {
                gc.exhaustion.record_max_heap(bytes, sink)
            }
            Some(b'E') if let Some(counts) = message.strip_prefix(b"Eden regions: ") => {
                self.record_regions(HeapSpace::Young, counts, gc)
            }
            Some(b'S') if let Some(counts) = message.strip_prefix(b"Survivor regions: ") => {
                self.record_regions(HeapSpace::Survivor, counts, gc)
            }
            Some(b'O') if let Some(counts) = message.strip_prefix(b"Old regions: ") => {
                self.record_regions(HeapSpace::Old, counts, gc)
            }
            Some(b'H') if let Some(counts) = message.strip_prefix(b"Humongous regions: ") => {
                self.record_regions(HeapSpace::Humongous, counts, gc)
            }
            Some(b'D') if message.starts_with(b"Desired survivor size ") => {
                if let Some(index) = find_any(message, 0, *b"(") {
                    parse_tenuring_threshold(&message[..index], &message[index + 1..], sink);
                }
            }
            Some(b'A') if let Some(text) = message.strip_prefix(b"At end of ") => {
                parse_shenandoah_generation(text, sink)
            }
            Some(b'T' | b'P' | b'C' | b'D')
                if let Some((space, collector, sizes)) = split_generation_label(message) =>
            {
                self.record_generation(space, collector, sizes, gc, sink)
            }
            // The table of `gc+stats` has Shenandoah's steps, and they are not those of one pause.
            Some(b'A' | b'C' | b'F' | b'P' | b'R' | b'S')
                if message.last() == Some(&b's')
                    && !matches!(gc.get_collector(), Some(Collector::Shenandoah | Collector::Zgc)) =>
            {
                subphases::parse_step(message, &mut gc.evidence)
            }
            _ => {}
        }
    }

    /// Records the end of a pause, so that the CPU times of `gc_id` are expected next. Clears the old generation's
    /// growth, and emits it as promoted bytes if the pause was a young collection.
    ///
    /// Any other `kind` also frees old objects, so the old generation's growth is not what it promoted.
    #[inline]
    pub fn record_pause_end(&mut self, gc_id: u32, kind: GcKind, sink: &mut impl Sink) {
        self.cpu_times_gc_id = Some(gc_id);
        if let Some(bytes) = self.old_growth_bytes.take()
            && kind == GcKind::Young
        {
            sink.handle_event(Event::Promoted(bytes));
        }
    }

    /// Stops expecting CPU times for `gc_id`, because one of its concurrent phases has ended.
    ///
    /// CMS logs CPU times for phases too, which must not count as a pause's.
    #[inline]
    pub fn record_phase_end(&mut self, gc_id: Option<u32>) {
        if self.cpu_times_gc_id == gc_id {
            self.cpu_times_gc_id = None;
        }
    }

    /// Stores G1's region `counts` as the sizes of `space`, if the region size is known.
    ///
    /// The survivor regions are added to the young generation, which has only eden until then.
    #[inline]
    fn record_regions(&mut self, space: HeapSpace, counts: &[u8], gc: &mut GcState) {
        let Some(sizes) = self.region_bytes.and_then(|bytes| parse_region_counts(counts, bytes)) else {
            return;
        };
        match space {
            HeapSpace::Old => self.old_growth_bytes = Some(sizes.after.saturating_sub(sizes.before)),
            HeapSpace::Survivor if let Some(eden) = gc.evidence.get_space(HeapSpace::Young) => {
                gc.evidence.record_space(HeapSpace::Young, eden.saturating_add(sizes))
            }
            _ => {}
        }
        gc.evidence.record_space(space, sizes);
    }

    /// Stores the sizes in `text`, such as `23825K->42400K(73728K)`, as those of the generation `space` of `collector`.
    ///
    /// The old generation's sizes also set `old_growth_bytes`, are passed to `gc.exhaustion`, and infer the collector.
    fn record_generation(
        &mut self,
        space: HeapSpace,
        collector: Collector,
        text: &[u8],
        gc: &mut GcState,
        sink: &mut impl Sink,
    ) {
        let Some(sizes) = SizeChange::parse_prefix(text) else { return };
        gc.evidence.record_space(space, sizes);
        if space == HeapSpace::Old {
            gc.infer_collector(collector, sink);
            gc.exhaustion.record_old_generation(sizes);
            self.old_growth_bytes = Some(sizes.after.saturating_sub(sizes.before));
        } else if let Some(survivor) = find_text_after(text, b"From: ").and_then(SizeChange::parse_prefix) {
            gc.evidence.record_space(HeapSpace::Survivor, survivor);
        }
    }
}

/// If `message` starts with the name of a generation, returns that generation, its collector and the text of its sizes.
#[inline]
fn split_generation_label(message: &[u8]) -> Option<(HeapSpace, Collector, &[u8])> {
    let split = |label: &[u8], space, collector| Some((space, collector, message.strip_prefix(label)?));
    match message.get(..3)? {
        b"Def" => split(b"DefNew: ", HeapSpace::Young, Collector::Serial),
        b"Ten" => split(b"Tenured: ", HeapSpace::Old, Collector::Serial),
        b"PSY" => split(b"PSYoungGen: ", HeapSpace::Young, Collector::Parallel),
        b"PSO" => split(b"PSOldGen: ", HeapSpace::Old, Collector::Parallel),
        b"Par" => split(b"ParOldGen: ", HeapSpace::Old, Collector::Parallel)
            .or_else(|| split(b"ParNew: ", HeapSpace::Young, Collector::Cms)),
        b"CMS" => split(b"CMS: ", HeapSpace::Old, Collector::Cms),
        _ => None,
    }
}

/// Parses G1's region counts, such as `12->0(10)` or `2->4`, and converts them to bytes.
#[inline]
fn parse_region_counts(text: &[u8], region_bytes: u64) -> Option<SizeChange> {
    let (count_before, rest) = parse_integer(text)?;
    let (count_after, rest) = parse_integer(rest.strip_prefix(b"->")?)?;
    let target_count = rest.strip_prefix(b"(").and_then(parse_integer);
    Some(SizeChange {
        before: count_before.checked_mul(region_bytes)?,
        after: count_after.checked_mul(region_bytes)?,
        capacity: target_count.and_then(|(count, _)| count.checked_mul(region_bytes)),
    })
}

/// Emits the maximum of `Using 2 workers of 8 for evacuation`. The header of JDK 11 does not have it.
#[cold]
fn parse_worker_count(message: &[u8], sink: &mut impl Sink) {
    if let Some((_, rest)) = message.strip_prefix(b"Using ").and_then(parse_integer)
        && let Some((count, b" for evacuation")) = rest.strip_prefix(b" workers of ").and_then(parse_integer)
        && let Ok(count) = count.try_into()
    {
        sink.handle_event(Event::Setting(GcSetting::ParallelWorkers(count)));
    }
}

/// Emits the usage in generational Shenandoah's `Concurrent Young GC: Old generation used: 6656K, …`.
#[inline(never)]
fn parse_shenandoah_generation(text: &[u8], sink: &mut impl Sink) {
    let Some(usage) = find_text_after(text, b": ") else { return };
    let (space, rest) = match usage.strip_prefix(b"Young") {
        Some(rest) => (HeapSpace::Young, rest),
        None => (HeapSpace::Old, usage.trim_prefix(b"Old")),
    };
    if let Some((bytes, _)) = rest.strip_prefix(b" generation used: ").and_then(parse_size) {
        sink.handle_event(Event::HeapSpaceUsed(space, bytes));
    }
}

/// Emits the usage of metaspace. `text` is like `3172K(3328K)->3172K(3328K) …`, or ZGC's `3M used, 4M committed, …`.
///
/// The older form `3172K->3172K(1056768K)` has the reserved size instead of the committed one.
pub fn parse_metaspace_sizes(text: &[u8], sink: &mut impl Sink) {
    let Some((first_bytes, rest)) = parse_size(text) else { return };
    let usage = if rest.starts_with(b" used") {
        let mut fields =
            rest.split(|&byte| byte == b',').filter_map(|field| parse_size(field.trim_prefix(b" ")));
        let committed = fields.find(|(_, name)| name == b" committed").map(|(bytes, _)| bytes);
        MetaspaceUsage { before: None, after: first_bytes, committed }
    } else {
        let Some(sizes) = SizeChange::parse_after_first_size(first_bytes, rest) else { return };
        let committed = sizes.capacity.filter(|_| rest.starts_with(b"("));
        MetaspaceUsage { committed, ..sizes.to_metaspace_usage() }
    };
    sink.handle_event(Event::Metaspace(usage));
}
